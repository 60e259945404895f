// One request, from its frame to its reply, and what its handler may use meanwhile.
#pragma once

#include "server/connection.h"
#include "server/log.h"
#include "server/message.h"

typedef struct Task Task;

// Sends `event` the way that the request came, and waits for the frame that answers it. It may
// take the contents of `event`.
typedef Status *Exchange(Task *task, Frame *event, Frame *ret_answer);

struct Task {
    // Set by the transport, with all else zero.
    Connection *connection;
    Exchange *exchange;
    Envelope envelope;
    Frame *frame; // the request, and then the reply

    Ticket ticket;
    bool unattended; // set by run_preview()
    Status *refusal; // if set before it is served, this is its outcome

    // For the handler. The arena lasts until the response has been packed.
    Arena arena;
    Tfd__Request request;
    Tfd__Response response;
    const int *reply_descriptor; // a copy goes with a successful reply, if one can be made
};

typedef Status *Handler(Task *task);

// Whether a request of this kind is quick enough for the loop, and may be a notice.
bool request_is_immediate(Tfd__Request__KindCase kind);
// Whether it is for looking after the daemon, which must work even for a user at every limit.
bool request_is_urgent(Tfd__Request__KindCase kind);

// Enters the request table and starts the clock. A failure is the client's fault, and leaves
// nothing to serve.
Status *task_begin(Task *task);

// Handles a task that has begun, on this thread, and replaces its frame with the reply. By then it
// holds nothing more. The frame is empty if there was no memory for any reply.
void task_serve(Task *task);

// The rest is for handlers.

// The handle stays valid for the rest of the task.
Status *task_find(Task *task, HandleKind kind, uint64_t id, Handle **ret);

// Logs what has happened, with the name and the pid of the client in front.
void task_log(const Task *task, Incident incident, const char *format, ...) PRINTF_LIKE(3);

// Keeps `buffer`, which the response points into, for the rest of the task.
Status *task_hold(Task *task, Buffer *buffer);

// Brings the deadline forward to `count` units from the request's arrival, unless `count` is 0.
void task_limit_time(Task *task, uint64_t count, int64_t unit_ns);

// The descriptor that came with the request, which stays the frame's.
Status *task_descriptor(const Task *task, int *ret);

// Sets `*ret` to a message of `type` in the arena, with every field at its default.
Status *task_new_message(Task *task, const ProtobufCMessageDescriptor *type, void *ret);
// The same for `count` of them, as the array of pointers that a repeated field is.
Status *task_new_messages(Task *task, const ProtobufCMessageDescriptor *type, size_t count,
                          void *ret);
// The same, as one more of such a field: `array` and `count` point to its two members.
Status *task_append_message(Task *task, const ProtobufCMessageDescriptor *type, void *array,
                            size_t *count, void *ret);
// The same, as the `kind` of the response.
Status *task_reply_with(Task *task, Tfd__Response__KindCase kind, void *ret);
