// What one client has in the worker, whether it comes by the socket or by a lane: its objects, its
// requests in progress and its lanes. Any thread may call.
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <sys/types.h>

#include "base/cancel.h"
#include "base/wire.h"
#include "proto/frame.h"
#include "server/handle.h"

typedef struct Connection Connection;

enum {
    PROGRAM_SIZE = 32
};

// Who is at the other end, for operators.
typedef struct Client {
    pid_t pid;                  // 0 if it is outside the daemon's pid namespace
    char program[PROGRAM_SIZE]; // what it calls itself in its hello
} Client;

// The client's socket, as a connection sees it.
typedef struct Peer {
    pid_t pid;
    void (*send)(void *context, Frame *frame); // from any thread, until the connection closes
    void *context;
} Peer;

// It must be closed before its last reference goes.
Status *connection_new(Peer peer, Connection **ret);
Connection *connection_ref(Connection *connection);
void connection_unref(Connection *connection);

// Cancels the requests, drops the objects and shuts down the lanes. Nothing can be added later.
void connection_close(Connection *connection);
bool connection_is_closed(Connection *connection);

// The ops that the client has registered. Borrowed.
OpCatalog *connection_catalog(Connection *connection);

// From now on, connection_admit() refuses all but the requests that a callback may be making.
void connection_drain(Connection *connection);
Status *connection_admit(Connection *connection);
// Brackets the time for which an event waits for its answer.
void connection_count_asking(Connection *connection, int change);
bool connection_has_requests(Connection *connection);

// Cancels the requests, now and later, and lets each lane end after its reply.
void connection_wind_down(Connection *connection);
bool connection_has_lanes(Connection *connection);

// Not 0, and never another connection's.
uint64_t connection_number(const Connection *connection);
// Sends a Response with id 0 on that connection, if it is still open. Hold no connection's lock.
void connection_tell(uint64_t number, Frame *frame);

// Whether the hello has been accepted.
bool connection_is_greeted(Connection *connection);
void connection_set_greeted(Connection *connection, Wire program);
// It does not change once the hello has been accepted.
const Client *connection_client(const Connection *connection);
// Over all connections. `visit` runs under their locks.
void connection_each_client(void (*visit)(const Client *client, void *context), void *context);

// ALREADY_EXISTS if an object has that id.
Status *connection_check_unused(Connection *connection, uint64_t id);
// Takes a reference of its own.
Status *connection_add(Connection *connection, Handle *handle);
// Gives the caller a reference.
Status *connection_find(Connection *connection, HandleKind kind, uint64_t id, Handle **ret);
Status *connection_delete(Connection *connection, uint64_t id);

// `socket` is shut down if the connection closes before it is removed.
Status *connection_add_lane(Connection *connection, int socket);
void connection_remove_lane(Connection *connection, int socket);

// A request's entry in the table, by which cancellations and answers find it.
typedef struct Ticket {
    uint64_t id;
    const ProtobufCFieldDescriptor *kind; // NULL for one that operators are not shown
    int64_t start_time;
    _Atomic uint64_t session; // the id of the one whose closing cancels it, or 0
    uint64_t number;          // for operators, given when it is first listed
    Cancel cancel;
    bool is_committed; // the awaited answer decides the outcome, so a cancellation comes too late
    Frame *answer;     // where the awaited answer goes; guarded by the connection
} Ticket;

// ALREADY_EXISTS if that id is in progress. The ticket must not move until it is ended.
Status *connection_begin(Connection *connection, Ticket *ticket);
void connection_end(Connection *connection, Ticket *ticket);
void connection_cancel(Connection *connection, uint64_t id);
void connection_cancel_session(Connection *connection, uint64_t session);

// Over all connections, for the requests that have a kind. `visit` runs under their locks.
typedef Status *TicketVisitor(const Ticket *ticket, const Client *client, void *context);
Status *connection_each_ticket(TicketVisitor *visit, void *context);
Status *connection_stop_ticket(uint64_t number);

// The waits end early, with that error, when the ticket is cancelled or its deadline passes.
// One that is committed waits until the connection ends.

void connection_count_notice(Connection *connection);
Status *connection_await_notice(Connection *connection, Ticket *ticket, uint64_t number);

// Expect the answer before sending the event, and then always await it.
void connection_expect_answer(Connection *connection, Ticket *ticket, Frame *ret);
Status *connection_await_answer(Connection *connection, Ticket *ticket);
// Takes the contents of `frame` if that request expects an answer.
void connection_deliver_answer(Connection *connection, uint64_t id, Frame *frame);
