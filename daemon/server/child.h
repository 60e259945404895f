// A worker as the listener has it: a process and a control socket, on which the listener never
// waits. All of it belongs to the loop.
#pragma once

#include <sys/queue.h>
#include <sys/socket.h>
#include <uv.h>

#include "base/status.h"
#include "server/control.h"
#include "server/outbox.h"

enum {
    // Keeps a user whose worker is stuck from using up the listener's descriptors.
    MAX_WAITING = 4096
};

typedef struct Child Child;

typedef struct ChildHooks {
    void (*on_message)(Child *child, ControlHeader header, Wire body);
    void (*on_hangup)(Child *child); // once, when the control socket has been closed
} ChildHooks;

// It is freed once its control socket is closed and its process has exited.
struct Child {
    LIST_ENTRY(Child) link;
    struct ucred user;
    const ChildHooks *hooks;
    pid_t pid;
    bool has_exited;
    uv_poll_t poll;
    bool is_polled;
    int control; // -1 once closed
    Frame incoming;
    Outbox outbox;

    // For the roster.
    bool leaving;
    int waiting[MAX_WAITING]; // a ring of sockets; the first has been offered
    size_t first_waiting;
    size_t waiting_count;
    size_t adopted_count; // of connections that are still open
    bool has_adopted;
    bool has_objects; // when a connection last ended
    int unanswered_pings;

    // For the relay.
    size_t owed_to_root; // answers
};

#define FOR_EACH_CHILD(child)                                                                      \
    for (Child * (child) = child_first(); (child); (child) = LIST_NEXT(child, link))

Child *child_first(void);
// The worker that takes this user's connections, if there is one.
Child *child_serving(uid_t user);

// Each keeps the loop running until it has exited.
Status *child_start(const struct ucred *user, const ChildHooks *hooks, Child **ret);

// A worker that cannot be told is hung up on, though not before this returns.
void child_tell(Child *child, ControlHeader header, Wire body);
// Offers a copy of the socket. False if there is no room for one.
bool child_offer(Child *child, int socket);

void child_kill(Child *child);
