// A client that speaks the protocol directly, by a socket or by a lane. Errors fail the test.
#pragma once

#include <check.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/lane.h"
#include "proto/region.h"
#include "proto/tfd.pb-c.h"
#include "support/daemon.h"
#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_status.h"

// A pointer to a message: MESSAGE(NewGraph, new_graph, .graph = 1).
#define MESSAGE(Type, type, ...)                                                                   \
    (&(Tfd__##Type){PROTOBUF_C_MESSAGE_INIT(&tfd__##type##__descriptor), __VA_ARGS__})
#define BYTES(text) ((ProtobufCBinaryData){sizeof(text) - 1, (uint8_t *)(text)})
#define SPAN(...) MESSAGE(Span, span, __VA_ARGS__)
#define PORTS(...) ((Tfd__Port *[]){MESSAGE(Port, port, __VA_ARGS__)})
#define TENSORS(...) ((Tfd__Tensor *[]){MESSAGE(Tensor, tensor, __VA_ARGS__)})
// A run of SESSION with one feed and one fetch, and any further fields.
#define RUN(feed, values, fetch, ...)                                                              \
    MESSAGE(Run, run, .session = SESSION, .n_feeds = 1, .feeds = PORTS(.name = (feed)),            \
            .n_feed_values = 1, .feed_values = (values), .n_fetches = 1,                           \
            .fetches = PORTS(.name = (fetch)), __VA_ARGS__)
#define ENDLESS_RUN(...)                                                                           \
    RUN("go", TENSORS(.dtype = TF_BOOL, .content = BYTES("\1")), "never", __VA_ARGS__)

// The ids that peer_open_session() gives to tests/graphs/server.pbtxt.
enum {
    GRAPH = 1,
    SESSION = 2,
};

typedef struct Peer {
    int socket;
    Lane lane; // if it has a mailbox
    Mapping mailbox;
    uint64_t after; // these two go into every request
    uint64_t timeout_us;
    Tfd__Response *response; // the last one
    Frame frame;
} Peer;

// Connected, with nothing sent.
Peer peer_dial(const char *path);
// Connected to the fixture's daemon, past the hello.
Peer peer_connect(void);
// The same, with GRAPH and SESSION.
Peer peer_open_session(void);
void peer_add_session(Peer *peer);
// The same ids, for another graph.
void peer_add_session_on(Peer *peer, const char *graph_path);
Peer peer_open_lane(Peer *connection);
void peer_close(Peer *peer);

// An id that no request or object has had.
uint64_t fresh_id(void);

// `body` is any kind of request, and `descriptor` is -1 for none.
void peer_send(Peer *peer, uint64_t id, const void *body, int descriptor);
// Sends one zero byte, with up to four descriptors.
void peer_send_descriptors(Peer *peer, const int *descriptors, size_t count);
// Sends with a fresh id, and returns that.
uint64_t peer_start(Peer *peer, const void *body);
// NULL if the daemon has closed its end. A response lasts until the peer's next one.
const Tfd__Response *peer_receive(Peer *peer);
// Sends with a fresh id and receives the first response.
const Tfd__Response *peer_call(Peer *peer, const void *body);
const Tfd__Response *peer_call_with(Peer *peer, const void *body, int descriptor);

// Returns the id of a new region.
uint64_t peer_share(Peer *peer, size_t size, Mapping *ret);

#define assert_reply(response, code, text) check_reply(response, code, text, __FILE__, __LINE__)
#define assert_success(response) assert_reply(response, TF_OK, "")
// Returns the response, which has this code, and a message that holds this text.
const Tfd__Response *check_reply(const Tfd__Response *response, TF_Code code, const char *text,
                                 const char *file, int line);

// The daemon gives a reason that holds this text, and closes its end.
void assert_fault(Peer *peer, const char *text);
// SESSION doubles `value`.
void assert_runs(Peer *peer, float value);

Tfd__Stats peer_stats(Peer *peer);
// Waits until the counts are these; the others must be 0.
#define AWAIT_STATS(peer, ...) peer_await_stats(peer, MESSAGE(Stats, stats, __VA_ARGS__))
void peer_await_stats(Peer *peer, const Tfd__Stats *expected);

// Waits until `condition` holds. If it never does, the test's timeout says so.
#define AWAIT(condition)                                                                           \
    while (!(condition))                                                                           \
    usleep(1000)

// A suite of one case, which has a daemon for each test.
Suite *suite_with_daemon(const char *name, TCase **ret);
