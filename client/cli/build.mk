# tfctl, which reaches the daemon through the library's public headers alone.

CLI_PACKAGES := libprotobuf-c yajl
CLI_CFLAGS = -Iclient/include -Iclient/cli $(shell $(PKG_CONFIG) --cflags $(CLI_PACKAGES))
CLI_OBJECTS := $(call objects,$(wildcard client/cli/*.c client/cli/*/*.c) \
                               $(addprefix $(BUILD)/gen/proto/,check.pb-c.c tensorflow.pb-c.c))

tidy/client/cli/%: PART_CFLAGS = $(CLI_CFLAGS)
$(BUILD)/obj/client/cli/%.o: PART_CFLAGS = $(CLI_CFLAGS)

# Base64 is in libresolv.
$(BUILD)/bin/tfctl: $(CLI_OBJECTS) $(BUILD)/lib/libtfclient.so
	@mkdir -p $(@D)
	$(call say,LINK) $(LINK) $(CLI_OBJECTS) -L$(BUILD)/lib -ltfclient -Wl,-rpath,'$$ORIGIN/../lib' \
	    $(shell $(PKG_CONFIG) --libs $(CLI_PACKAGES)) -lresolv -lm -o $@

all: $(BUILD)/bin/tfctl
