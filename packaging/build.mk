# `make install`, `uninstall`, `deb` and `musl`: see docs/installing.md.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib

INSTALL_FILES = DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)' LIBDIR='$(LIBDIR)' BUILD='$(BUILD)' \
                VERSION=$(VERSION) SONAME=libtfclient.so.$(LIBRARY_ABI) OBJCOPY='$(OBJCOPY)' \
                HEADERS="$$(find client/include -name '*.h')" packaging/install-files.sh

.PHONY: install uninstall deb musl
install: all
	$(call say,COPY) $(INSTALL_FILES) install

uninstall:
	$(call say,RM) $(INSTALL_FILES) uninstall

# ---- Debian packages, in $(BUILD)/deb ----

MAINTAINER ?= tfd developers <tfd@example.org>
DEB_TREE := $(BUILD)/deb/tree
# The last commit's, so that one commit always gives the same packages.
DEB_DATE = $(shell git log -1 --format=%cD 2>/dev/null || date -R)

# debhelper packs what has been built here, rather than building it again.
deb: all
	@rm -rf $(BUILD)/deb && mkdir -p $(DEB_TREE) && cp -R packaging/debian $(DEB_TREE)
	@sed -i 's|@MAINTAINER@|$(MAINTAINER)|; s|@VERSION@|$(VERSION)|; s|@DATE@|$(DEB_DATE)|' \
	    $(DEB_TREE)/debian/control $(DEB_TREE)/debian/changelog
	@$(MAKE) --no-print-directory --old-file=all install DESTDIR=$(DEB_TREE)/debian/tmp \
	    PREFIX=/usr LIBDIR=/usr/lib/$$(dpkg-architecture --query DEB_HOST_MULTIARCH)
	$(call say,PACK) cd $(DEB_TREE) && MAKEFLAGS= DH_QUIET=1 SOURCE_TREE='$(CURDIR)' \
	    dpkg-buildpackage --build=binary --no-sign --no-pre-clean

# ---- The library for musl, in $(BUILD)/musl/lib ----

MUSL_BUILD := $(BUILD)/musl
# musl-gcc sees none of the system's files. These few do not depend on its C library: nanopb's
# archive, too, calls only memcpy, memset, realloc and free.
MUSL_BORROWED := pb.h pb_common.h pb_decode.h pb_encode.h xxhash.h linux/magic.h sys/queue.h
MUSL_CC = musl-gcc -isystem $(MUSL_BUILD)/borrowed -L$(MUSL_BUILD)/borrowed

$(MUSL_BUILD)/borrowed/%.h:
	@mkdir -p $(@D)
	$(call say,LN) ln -sf $(firstword $(wildcard /usr/include/$*.h /usr/include/*/$*.h)) $@

$(MUSL_BUILD)/borrowed/%.a:
	@mkdir -p $(@D)
	$(call say,LN) ln -sf $$($(CC) -print-file-name=$(@F)) $@

musl: $(addprefix $(MUSL_BUILD)/borrowed/,$(MUSL_BORROWED) libprotobuf-nanopb.a)
	@REALGCC='$(CC)' $(MAKE) --no-print-directory BUILD=$(MUSL_BUILD) CC='$(MUSL_CC)' SANITIZE= \
	    DAEMON_PATH=$(DAEMON_PATH) library
