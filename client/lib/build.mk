# libtfclient, and the same code under TensorFlow's names in $(BUILD)/lib/tfd.

OBJCOPY ?= objcopy
LIBRARY_ABI := 1
# The daemon to start when there is none beside the library, as for a statically linked program.
# `make install` replaces it in the copies that it installs.
DAEMON_PATH ?= $(abspath $(BUILD))/bin/tfd
LIBRARY_CFLAGS = -Iclient/include -Idaemon -fPIC -fvisibility=hidden \
                 -ffunction-sections -fdata-sections -DXXH_INLINE_ALL -include client/lib/libc.h \
                 -DDAEMON_PATH='"$(DAEMON_PATH)"'
LIBRARY_SOURCES = $(wildcard client/lib/*.c) $(TRANSPORT_SOURCES) $(NANOPB_SOURCES) \
                  $(addprefix daemon/base/,arena.c huge_pages.c map.c wire.c)
# The library's objects have a tree of their own, as it shares some sources with the daemon.
LIBRARY_OBJECTS = $(patsubst %.c,$(BUILD)/obj/lib/%.o,$(LIBRARY_SOURCES))
DROP_IN := $(BUILD)/lib/tfd

tidy/client/lib/%: PART_CFLAGS = $(LIBRARY_CFLAGS)
$(BUILD)/obj/lib/%.o: PART_CFLAGS = $(LIBRARY_CFLAGS)
$(BUILD)/obj/lib/%.o: %.c | generated
	@mkdir -p $(@D)
	$(call say,CC) $(COMPILE) -c $< -o $@

# Fork handlers cannot be taken back from a thread that is running them, hence nodelete.
LINK_SHARED = $(LINK) -shared -Wl,-soname,$(@F),-z,defs,-z,nodelete,--as-needed
LINK_LIBRARY = $(LINK_SHARED) -Wl,--gc-sections,-Bsymbolic-functions \
               -Wl,--version-script,$(filter %.sym,$^) $(LIBRARY_OBJECTS) -lprotobuf-nanopb -o $@

$(BUILD)/lib/libtfclient.so.$(LIBRARY_ABI): $(LIBRARY_OBJECTS) client/lib/libtfclient.sym
	@mkdir -p $(@D)
	$(call say,LINK) $(LINK_LIBRARY)

$(BUILD)/lib/libtfclient.so: $(BUILD)/lib/libtfclient.so.$(LIBRARY_ABI)
	$(call say,LN) ln -sf $(<F) $@

# One object, nanopb included, in which only the API is global: it cannot clash with a program.
$(BUILD)/obj/lib/tfclient.o: $(LIBRARY_OBJECTS)
	$(call say,LINK) $(CC) -r -nostdlib $^ -lprotobuf-nanopb -o $@
	@$(OBJCOPY) --wildcard -G 'TF_*' -G 'TFE_*' -G 'TFD_*' $@

$(BUILD)/lib/libtfclient.a: $(BUILD)/obj/lib/tfclient.o
	@mkdir -p $(@D) && rm -f $@
	$(call say,AR) $(AR) rcs $@ $<

$(BUILD)/gen/libtensorflow.sym: client/lib/libtfclient.sym
	@mkdir -p $(@D)
	$(call say,GEN) sed 's/^TFCLIENT_1 /VERS_1.0 /' $< > $@

$(DROP_IN)/libtensorflow.so.2: $(LIBRARY_OBJECTS) $(BUILD)/gen/libtensorflow.sym
	@mkdir -p $(@D)
	$(call say,LINK) $(LINK_LIBRARY)

# It is empty, and loads the other for a program or a plugin that was linked against it alone.
$(DROP_IN)/libtensorflow_framework.so.2: $(DROP_IN)/libtensorflow.so.2
	$(call say,LINK) $(LINK_SHARED) -Wl,--no-as-needed,--enable-new-dtags,-rpath,'$$ORIGIN' $< \
	    -x c /dev/null -o $@

$(DROP_IN)/%.so: $(DROP_IN)/%.so.2
	$(call say,LN) ln -sf $(<F) $@

.PHONY: library
library: $(BUILD)/lib/libtfclient.so $(BUILD)/lib/libtfclient.a $(DROP_IN)/libtensorflow.so \
         $(DROP_IN)/libtensorflow_framework.so
all: library
