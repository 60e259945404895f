# These tests speak the protocol themselves, with protobuf-c and the shared transport.

SERVER_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/server/test_*.c))

$(SERVER_TESTS): $(call objects,tests/server/peer.c tests/server/operator.c $(TRANSPORT_SOURCES) \
                   $(BUILD)/gen/proto/tfd.pb-c.c)
$(SERVER_TESTS): TEST_LIBS = $(shell $(PKG_CONFIG) --libs libprotobuf-c)
