# tfctl, which reaches the daemon through the library's public headers alone.

CLI_PACKAGES := libprotobuf-c minizip yajl
CLI_CFLAGS = -Iclient/include -Iclient/cli $(shell $(PKG_CONFIG) --cflags $(CLI_PACKAGES) | \
             sed "s/-I/-isystem /g")
CLI_MESSAGES := $(BUILD)/gen/client/cli/messages.pb-c
CLI_OBJECTS := $(call objects,$(wildcard client/cli/*.c client/cli/*/*.c) $(CLI_MESSAGES).c \
                               $(addprefix $(BUILD)/gen/proto/,check.pb-c.c tensorflow.pb-c.c))

tidy/client/cli/%: PART_CFLAGS = $(CLI_CFLAGS)
$(BUILD)/obj/client/cli/%.o: PART_CFLAGS = $(CLI_CFLAGS)

$(CLI_MESSAGES).c $(CLI_MESSAGES).h &: client/cli/messages.proto
	@mkdir -p $(@D)
	$(call say,PROTOC) protoc --c_out=$(BUILD)/gen $<
generated: $(CLI_MESSAGES).h

# Base64 is in libresolv. libsndfile is loaded only when a WAV file is read.
$(BUILD)/bin/tfctl: $(CLI_OBJECTS) $(BUILD)/lib/libtfclient.so
	@mkdir -p $(@D)
	$(call say,LINK) $(LINK) $(CLI_OBJECTS) -L$(BUILD)/lib -ltfclient -Wl,-rpath,'$$ORIGIN/../lib' \
	    $(shell $(PKG_CONFIG) --libs $(CLI_PACKAGES)) -lcsv -lresolv -lm -o $@

all: $(BUILD)/bin/tfctl
