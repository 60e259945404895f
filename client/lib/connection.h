// One socket to the daemon, shared by any number of threads.
//
// No thread is set aside to read it. One of those that wait for a response reads, hands each frame
// to the thread that it is for, and passes the job on when its own has come.
#pragma once

#include <stdatomic.h>

#include "base/map.h"
#include "message.h"
#include "process.h"
#include "proto/frame.h"
#include "status.h"

// Where the responses to one request arrive.
typedef struct Inbox Inbox;
struct Inbox {
    uint64_t request;
    Frame *frames; // a cancelled request sends its last events and its reply without waiting
    size_t frame_count;
    size_t capacity;
    pthread_cond_t *sleeper; // while its thread waits for another to read
    Inbox *next;
};

// The first two with the process lock. They are false if there is no memory, or no frame.
bool inbox_put(Inbox *inbox, Frame *frame);
bool inbox_take(Inbox *inbox, Frame *ret);
void inbox_done(Inbox *inbox);

typedef struct Connection {
    int socket;
    char *path;
    bool passes_descriptors; // settled by the hello
    atomic_int refs;
    atomic_bool broken;
    _Atomic uint64_t last_object;
    _Atomic uint64_t last_request;
    _Atomic uint64_t last_notice;
    _Atomic uint64_t last_frame;      // that a thread has begun to send
    _Atomic uint64_t delivered_frame; // the last that the socket took
    _Atomic uint64_t settled_notice;  // the daemon is known to have read this far
    atomic_size_t pending_count;      // changes under the process lock
    pthread_mutex_t sending;

    // Guarded by the process lock.
    Inbox *inboxes;
    Map pending;   // pending.c's, by request
    Frame partial; // what a read that would not wait has left
    bool has_reader;
    bool read_failed; // what is left in the socket may start inside a frame
    char *farewell;   // why the daemon hung up, if it said
    TF_Code farewell_code;
    struct Lanes *lanes; // lanes.c's
} Connection;

// Takes over `socket`, even on failure. Not for two threads at once.
Connection *connection_new(int socket, const char *path, TF_Status *status);
// Closes this process's descriptor, and nothing else: a child of fork may call it.
void connection_free(Connection *connection);

// Fails every call on the connection, now and later.
void connection_break(Connection *connection);

// All below are called without the process lock.

// Sets the status for a negative errno of the transport, and breaks the connection unless nothing
// was sent. False.
bool connection_fail(Connection *connection, int error, TF_Status *status);
// Breaks the connection if the daemon has hung up.
void connection_probe(Connection *connection);

// Ids are unique in the process and tell which connection made them, so one number says both
// whether a handle's object exists in the daemon and what it is called there. 0 is no one's.
uint64_t connection_new_id(Connection *connection);
// The first of `count` in a row.
uint64_t connection_new_ids(Connection *connection, int count);
bool connection_owns(const Connection *connection, uint64_t id);

// These return 0 or a negative errno. An inbox is added before its request is sent.
int connection_send(Connection *connection, const Writer *request, int descriptor);
void connection_add_inbox(Connection *connection, Inbox *inbox, uint64_t request);
int connection_receive(Connection *connection, Inbox *inbox, Frame *frame);
void connection_remove_inbox(Connection *connection, Inbox *inbox);

// Reads what has come, unless another thread is reading. It never waits.
void connection_pump(Connection *connection);

// Sends a request that gets no reply. The daemon and the library would disagree about one that was
// lost, so failure breaks the connection.
void connection_notify(Connection *connection, uint32_t tag, const pb_msgdesc_t *fields,
                       const void *message);
// Deletes the object, if it is this connection's.
void connection_delete(Connection *connection, uint64_t id);
