// The field numbers of inputs.proto, for the code that walks or writes those messages in place.
#pragma once

#include "base/wire.h"

enum {
    TRIAL_GRAPH = 1,
    TRIAL_RUNS = 2,
    RUN_FEEDS = 1,
    RUN_FETCHES = 2,
    RUN_TARGETS = 3,
    FEED_PORT = 1,
    FEED_VALUE = 2,
    DIRECTORY_SAVED_MODEL = 1,
    DIRECTORY_INDEX = 2,
    DIRECTORY_SHARDS = 3,
    CONVERSATION_GRAPH = 1,
    CONVERSATION_REQUESTS = 2,
    CONVERSATION_STREAM = 3,
    PIECE_DATA = 1,
    PIECE_DESCRIPTORS = 2,
    SCRIPT_REPLIES = 1,
    REPLY_KIND = 1,
    REPLY_RESPONSE = 2,
};

// One of a message's length-delimited fields with that number. No `data` if there are too few.
static inline Wire field_bytes(Wire message, uint32_t number, long index) {
    for (WireField field; wire_next(&message, &field);)
        if (field.number == number && field.type == WIRE_BYTES && index-- == 0)
            return field.bytes;
    return (Wire){0};
}
