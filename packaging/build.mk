# `make install` and `make uninstall`, which honour PREFIX and DESTDIR.

PREFIX ?= /usr/local
ROOT = $(DESTDIR)$(PREFIX)
HEADERS := $(patsubst client/%,%,$(shell find client/include -name '*.h'))
UNITS := $(wildcard systemd/*/*.service systemd/*/*.socket)
PROTOS := proto/tfd.proto proto/check.proto
# The drop-in has a directory of its own, so it never replaces a real libtensorflow.
LIBRARIES := libtfclient.so.$(LIBRARY_ABI) libtfclient.so libtfclient.a tfd/redirect.so \
             $(foreach name,libtensorflow libtensorflow_framework,tfd/$(name).so.2 tfd/$(name).so)
# So do the headers, which have TensorFlow's paths.
INSTALLED = bin/tfd bin/tfctl $(LIBRARIES:%=lib/%) $(HEADERS:include/%=include/tfd/%) \
            $(UNITS:%=lib/%) lib/pkgconfig/tfclient.pc share/man/man1/tfctl.1 share/man/man8/tfd.8 \
            $(PROTOS:proto/%=share/tfd/%) share/bash-completion/completions/tfctl share/tfd/tfd.conf lib/sysusers.d/tfd.conf \
            lib/tfd/pkgconfig/tensorflow.pc

.PHONY: install uninstall
install: all
	install -d $(addprefix $(ROOT)/,$(sort $(dir $(INSTALLED))))
	install $(BUILD)/bin/tfd $(BUILD)/bin/tfctl $(ROOT)/bin
	for file in $(LIBRARIES); do cp -P --remove-destination $(BUILD)/lib/$$file $(ROOT)/lib/$$file; done
	for file in $(HEADERS:include/%=%); do \
	    install -m 644 client/include/$$file $(ROOT)/include/tfd/$$file; done
	for unit in $(UNITS); do sed 's|/usr/local|$(PREFIX)|' $$unit > $(ROOT)/lib/$$unit; done
	sed 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(VERSION)|' packaging/tfclient.pc.in \
	    > $(ROOT)/lib/pkgconfig/tfclient.pc
	sed 's|@PREFIX@|$(PREFIX)|' packaging/tensorflow.pc.in > $(ROOT)/lib/tfd/pkgconfig/tensorflow.pc
	install -m 644 $(PROTOS) systemd/tfd.conf $(ROOT)/share/tfd
	install -m 644 systemd/tfd.sysusers $(ROOT)/lib/sysusers.d/tfd.conf
	install -m 644 client/cli/completion.bash $(ROOT)/share/bash-completion/completions/tfctl
	install -m 644 docs/tfctl.1 $(ROOT)/share/man/man1
	install -m 644 docs/tfd.8 $(ROOT)/share/man/man8
	@if [ -z "$(DESTDIR)" ] && [ "$$(id -u)" = 0 ]; then ldconfig; fi

uninstall:
	rm -f $(INSTALLED:%=$(ROOT)/%)
	-find $(ROOT)/include/tfd $(ROOT)/lib/tfd $(ROOT)/share/tfd -type d -empty -delete
