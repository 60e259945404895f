#include "server/peer.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

uint64_t fresh_id(void) {
    static _Atomic uint64_t next = 1000;
    return next++;
}

Peer peer_dial(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    Peer peer = {.socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    ck_assert_int_eq(connect(peer.socket, (struct sockaddr *)&address, sizeof address), 0);
    return peer;
}

Peer peer_connect(void) {
    Peer peer = peer_dial(daemon_socket_path());
    assert_success(peer_call(&peer, MESSAGE(Hello, hello, .version = 1)));
    return peer;
}

void peer_add_session(Peer *peer) {
    peer_add_session_on(peer, BUILD_DIR "/tests/graphs/server.pb");
}

void peer_add_session_on(Peer *peer, const char *graph_path) {
    ProtobufCBinaryData bytes;
    bytes.data = (uint8_t *)read_whole_file(graph_path, &bytes.len);
    assert_success(peer_call(peer, MESSAGE(NewGraph, new_graph, .graph = GRAPH)));
    assert_success(peer_call(peer, MESSAGE(ImportGraph, import_graph, GRAPH, bytes)));
    assert_success(peer_call(peer, MESSAGE(NewSession, new_session, SESSION, GRAPH)));
    free(bytes.data);
}

Peer peer_open_session(void) {
    Peer peer = peer_connect();
    peer_add_session(&peer);
    return peer;
}

uint64_t peer_share(Peer *peer, size_t size, Mapping *ret) {
    uint64_t id = fresh_id();
    int descriptor = -1;
    ck_assert_int_eq(region_create(size, ret, &descriptor), 0);
    assert_success(peer_call_with(peer, MESSAGE(NewRegion, new_region, id, size), descriptor));
    close(descriptor);
    return id;
}

Peer peer_open_lane(Peer *connection) {
    int pair[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair), 0);
    Peer peer = {.socket = pair[0]};
    uint64_t region = peer_share(connection, LANE_MAILBOX_SIZE, &peer.mailbox);
    assert_success(peer_call_with(connection, MESSAGE(NewLane, new_lane, region), pair[1]));
    assert_success(peer_call(connection, MESSAGE(Delete, delete, region)));
    close(pair[1]);
    lane_init(&peer.lane, LANE_CLIENT, peer.mailbox.data, peer.socket);
    return peer;
}

static void drop_response(Peer *peer) {
    if (peer->response)
        tfd__response__free_unpacked(peer->response, NULL);
    peer->response = NULL;
}

void peer_close(Peer *peer) {
    close(peer->socket);
    drop_response(peer);
    frame_done(&peer->frame);
    mapping_done(&peer->mailbox);
}

static void set_kind(Tfd__Request *request, const ProtobufCMessage *body) {
    const ProtobufCFieldDescriptor *field = tfd__request__descriptor.fields;
    while (field->descriptor != body->descriptor)
        field++;
    request->kind_case = (Tfd__Request__KindCase)field->id;
    memcpy((char *)request + field->offset, &body, sizeof body);
}

void peer_send(Peer *peer, uint64_t id, const void *body, int descriptor) {
    Tfd__Request *request = MESSAGE(Request, request, id, peer->after, peer->timeout_us);
    set_kind(request, body);
    uint8_t *bytes = malloc(tfd__request__get_packed_size(request));
    size_t size = tfd__request__pack(request, bytes);
    int error = peer->mailbox.data ? lane_send(&peer->lane, bytes, size, descriptor)
                                   : frame_send(peer->socket, bytes, size, descriptor);
    free(bytes);
    ck_assert_int_eq(error, 0);
}

void peer_send_descriptors(Peer *peer, const int *descriptors, size_t count) {
    size_t size = count * sizeof *descriptors;
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(4 * sizeof(int))];
    } control = {.space = {0}};
    control.header = (struct cmsghdr){CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS};
    memcpy(control.space + CMSG_LEN(0), descriptors, size);
    struct msghdr message = {.msg_iov = &(struct iovec){"", 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_SPACE(size)};
    ck_assert_int_eq(sendmsg(peer->socket, &message, 0), 1);
}

uint64_t peer_start(Peer *peer, const void *body) {
    uint64_t id = fresh_id();
    peer_send(peer, id, body, -1);
    return id;
}

const Tfd__Response *peer_receive(Peer *peer) {
    drop_response(peer);
    int error = peer->mailbox.data ? lane_receive(&peer->lane, &peer->frame)
                                   : frame_receive(peer->socket, 0, &peer->frame);
    if (error == -ECONNRESET)
        return NULL;
    ck_assert_int_eq(error, 0);
    peer->response = tfd__response__unpack(NULL, peer->frame.size, peer->frame.data);
    ck_assert_ptr_nonnull(peer->response);
    return peer->response;
}

const Tfd__Response *peer_call_with(Peer *peer, const void *body, int descriptor) {
    uint64_t id = fresh_id();
    peer_send(peer, id, body, descriptor);
    const Tfd__Response *response = peer_receive(peer);
    ck_assert_msg(response && response->id == id, "the request got no response");
    return response;
}

const Tfd__Response *peer_call(Peer *peer, const void *body) {
    return peer_call_with(peer, body, -1);
}

static bool mentions(const Tfd__Response *response, const char *text) {
    const ProtobufCBinaryData *message = &response->message;
    return !*text || (message->data && memmem(message->data, message->len, text, strlen(text)));
}

const Tfd__Response *check_reply(const Tfd__Response *response, TF_Code code, const char *text,
                                 const char *file, int line) {
    ck_assert_msg(response, "%s:%d: the daemon closed its end", file, line);
    ck_assert_msg(response->code == code && mentions(response, text),
                  "%s:%d: expected code %d with \"%s\", got %u: %.*s", file, line, code, text,
                  response->code, (int)response->message.len, response->message.data);
    return response;
}

void assert_fault(Peer *peer, const char *text) {
    const Tfd__Response *response = peer_receive(peer);
    ck_assert_msg(response && response->id == 0 && response->code != TF_OK &&
                      mentions(response, text),
                  "expected a fault with \"%s\"", text);
    char byte = 0;
    ck_assert_int_le(read(peer->socket, &byte, 1), 0);
}

void assert_runs(Peer *peer, float value) {
    Tfd__Tensor **x = TENSORS(.dtype = TF_FLOAT, .content = {sizeof value, (uint8_t *)&value});
    const Tfd__Outputs *outputs = assert_success(peer_call(peer, RUN("x", x, "doubled")))->outputs;
    ck_assert_uint_eq(outputs->values[0]->content.len, sizeof value);
    ck_assert_float_eq(*(float *)outputs->values[0]->content.data, 2 * value);
}

Tfd__Stats peer_stats(Peer *peer) {
    return *assert_success(peer_call(peer, MESSAGE(GetStats, get_stats)))->stats;
}

static bool counts_are(Tfd__Stats stats, const Tfd__Stats *expected) {
    return stats.connections == expected->connections && stats.graphs == expected->graphs &&
           stats.sessions == expected->sessions && stats.regions == expected->regions &&
           stats.lanes == expected->lanes && stats.requests == expected->requests;
}

void peer_await_stats(Peer *peer, const Tfd__Stats *expected) {
    AWAIT(counts_are(peer_stats(peer), expected));
}

Suite *suite_with_daemon(const char *name, TCase **ret) {
    Suite *suite = suite_create(name);
    *ret = tcase_create(name);
    tcase_add_checked_fixture(*ret, daemon_setup, daemon_teardown);
    suite_add_tcase(suite, *ret);
    return suite;
}
