// The socket pair between the listener and a worker. Both are the same program, so its frames hold
// plain structs: a header, and then a body. The listener trusts nothing in a worker's frames.
//
// When the listener closes its end, or dies, the worker cancels its requests and exits.
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/wire.h"
#include "proto/frame.h"

enum {
    CONTROL_DESCRIPTOR = 3,     // in the worker
    CONTROL_MAX_BODY = 4 << 20, // from a worker
};

typedef enum ControlType {
    // To the worker.
    CONTROL_SETTINGS = 1, // Settings: first of all, and after each reload
    CONTROL_CONNECTION,   // with a client's socket. The next is sent only once this one is adopted
    CONTROL_PING,
    CONTROL_DRAIN,    // finish what is in progress, and exit
    CONTROL_CANCEL,   // cancel it, and exit
    CONTROL_QUESTION, // a Question that `user` asks
    CONTROL_ASKED,    // the listener's own answer; those of `number` workers will follow

    // From the worker.
    CONTROL_ADOPTED, // before it reads from that socket. Until then the listener keeps a copy, for
                     // another worker if this one dies
    CONTROL_CLOSED,  // a connection has ended. `number` is 1 if an exit would lose something
    CONTROL_PONG,
    CONTROL_LEAVING,  // it adopts no more
    CONTROL_INCIDENT, // of the kind `number`, with its text
    CONTROL_ASK,      // a Question

    // From a worker that got a question, with `user` the one who asked. The listener passes it on,
    // with `user` the one who answered.
    CONTROL_ANSWER,
} ControlType;

typedef struct ControlHeader {
    ControlType type;
    uid_t user;
    uint64_t token; // the asker's name for a question
    uint64_t number;
} ControlHeader;

typedef enum Topic {
    TOPIC_REQUESTS, // workers answer with RequestRecords
    TOPIC_STOP,     // the worker of `user` answers with a byte if it had the request `number`
    TOPIC_METRICS,  // workers answer with a Snapshot, and the listener with Tallies
    TOPIC_HISTORY,  // the listener answers with the HistoryEntries after the time `number`
} Topic;

// Root's reaches every worker, and anyone else's only their own.
typedef struct Question {
    Topic topic;
    uid_t user;
    uint64_t number;
} Question;

#define CONTROL_BODY(value) ((Wire){(const uint8_t *)&(value), sizeof(value)})

// False if there is no memory.
bool control_pack(ControlHeader header, Wire body, Frame *ret);
// False if the frame is too short. The body points into it, aligned for any of those structs.
bool control_unpack(const Frame *frame, ControlHeader *ret_header, Wire *ret_body);
