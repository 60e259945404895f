// A client's requests, served one after another as a lane serves them.
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/util.h"
#include "fuzz/inputs.h"
#include "fuzz/mutator.h"
#include "fuzz/target.h"
#include "fuzz/trial.h"
#include "graph/unpack.h"
#include "server/janitor.h"
#include "server/model_cache.h"
#include "server/store.h"
#include "server/task.h"
#include "tests/fuzz/inputs.pb-c.h"

enum {
    GRAPH = 1,
    SESSION = 2,
    MAX_DESCRIPTORS = 4,
};

// The requests not yet read, and the deadline for them all.
static Wire unread;
static Cancel patience;

static bool fill_frame(Frame *frame, Wire bytes) {
    if (bytes.size == 0 || frame_reset(frame, bytes.size) < 0)
        return false;
    memcpy(frame->data, bytes.data, bytes.size);
    return true;
}

static bool read_frame(Frame *frame) {
    for (WireField field; wire_next(&unread, &field);)
        if (field.number == CONVERSATION_REQUESTS && field.type == WIRE_BYTES)
            return fill_frame(frame, field.bytes);
    return false;
}

static Status *exchange(Task *task, Frame *event, Frame *ret_answer) {
    (void)task;
    (void)event;
    return read_frame(ret_answer) ? NULL : status_new(CODE_CANCELLED, "the client has gone");
}

static void discard(void *context, Frame *frame) {
    (void)context;
    (void)frame;
}

// These ask the listener, and there is none.
static bool needs_listener(Tfd__Request__KindCase kind) {
    return kind >= TFD__REQUEST__KIND_LIST_ALL_REQUESTS && kind <= TFD__REQUEST__KIND_GET_HISTORY;
}

static Status *serve(Connection *connection, Frame *frame) {
    Task task = {.connection = connection, .exchange = exchange, .frame = frame};
    TRY(envelope_read(frame, &task.envelope));
    if (needs_listener(task.envelope.kind))
        return NULL;
    task.envelope.after = 0; // no notice could come meanwhile
    task.ticket.cancel.parent = &patience;
    TRY(task_begin(&task));
    task_serve(&task);
    return NULL;
}

static Status *serve_own(Connection *connection, Tfd__Request__KindCase kind, void *body) {
    Tfd__Request request = TFD__REQUEST__INIT;
    request.id = 1;
    request.kind_case = kind;
    request.hello = body; // or whichever member of the union `kind` names
    CLEANUP(frame_done) Frame frame = {0};
    if (frame_reset(&frame, tfd__request__get_packed_size(&request)) < 0)
        return status_no_memory();
    tfd__request__pack(&request, frame.data);
    return serve(connection, &frame);
}

static Status *open_session(Connection *connection, Wire graph_def) {
    Tfd__Hello hello = TFD__HELLO__INIT;
    Tfd__NewGraph graph = TFD__NEW_GRAPH__INIT;
    Tfd__ImportGraph import = TFD__IMPORT_GRAPH__INIT;
    Tfd__NewSession session = TFD__NEW_SESSION__INIT;
    hello.version = TFD__VERSION__VERSION_CURRENT;
    graph.graph = import.graph = session.graph = GRAPH;
    import.graph_def = bytes_of(graph_def.data, graph_def.size);
    session.session = SESSION;
    TRY(serve_own(connection, TFD__REQUEST__KIND_HELLO, &hello));
    TRY(serve_own(connection, TFD__REQUEST__KIND_NEW_GRAPH, &graph));
    TRY(serve_own(connection, TFD__REQUEST__KIND_IMPORT_GRAPH, &import));
    return serve_own(connection, TFD__REQUEST__KIND_NEW_SESSION, &session);
}

static void send_piece(int socket, Wire piece) {
    struct {
        struct cmsghdr header;
        int descriptors[MAX_DESCRIPTORS];
    } control = {{.cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    Wire data = field_bytes(piece, PIECE_DATA, 0);
    size_t count = 0;
    for (WireField field; wire_next(&piece, &field);)
        if (field.number == PIECE_DESCRIPTORS && count < MAX_DESCRIPTORS)
            control.descriptors[count++] = socket;
    control.header.cmsg_len = CMSG_LEN(count * sizeof(int));
    sendmsg(socket,
            &(struct msghdr){.msg_iov = &(struct iovec){(void *)data.data, data.size},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = count ? control.header.cmsg_len : 0},
            MSG_DONTWAIT);
}

// Whether there is more to receive. A size of 16 MiB to 2 GiB ends the stream: it is allowed, but
// allocating it would count as a finding.
static bool may_receive(int socket, const Frame *frame) {
    uint8_t next[FRAME_HEADER_SIZE] = {0};
    if (recv(socket, next, sizeof next, MSG_PEEK | MSG_DONTWAIT) <= 0)
        return false;
    return frame->received >= sizeof next || (int8_t)next[sizeof next - 1 - frame->received] <= 0;
}

static Status *serve_arrivals(Connection *connection, int socket, Frame *frame) {
    while (may_receive(socket, frame)) {
        int error = frame_receive(socket, MSG_DONTWAIT, frame);
        if (error && error != -EAGAIN)
            return status_invalid("the stream is broken");
        if (!error)
            TRY(serve(connection, frame));
    }
    return NULL;
}

static Status *serve_stream(Connection *connection, Wire conversation) {
    CLEANUP(frame_done) Frame frame = {0};
    Status *status = NULL;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        abort();
    for (Wire piece; !status && proto_next(&conversation, CONVERSATION_STREAM, &piece);) {
        send_piece(ends[0], piece);
        status = serve_arrivals(connection, ends[1], &frame);
    }
    close(ends[0]);
    close(ends[1]);
    return status;
}

static Status *converse(Connection *connection) {
    CLEANUP(frame_done) Frame frame = {0};
    Wire conversation = unread;
    TRY(open_session(connection, field_bytes(unread, CONVERSATION_GRAPH, 0)));
    while (read_frame(&frame))
        TRY(serve(connection, &frame));
    return serve_stream(connection, conversation);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    unread = (Wire){data, size};
    patience = trial_begin();
    janitor_stop(); // so that all is freed on this thread
    Connection *connection = NULL;
    if (connection_new((Peer){.send = discard}, &connection))
        abort();
    status_free(converse(connection));
    connection_close(connection);
    connection_unref(connection);
    store_clear();
    model_cache_drop_unused();
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    return mutate_message(&(Mutator){&fuzz__conversation__descriptor}, data, size, max_size, seed);
}
