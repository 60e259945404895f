#include "server/stream.h"

#include <errno.h>
#include <sys/queue.h>

#include "server/closer.h"
#include "server/handlers.h"
#include "server/log.h"
#include "server/outbox.h"
#include "server/pool.h"
#include "server/thread.h"

enum {
    MAX_ERRANDS = 1024,
    // Beyond this much unsent output, the client's requests are neither read nor started.
    MAX_UNSENT = 16 << 20,
    // Beyond this much in requests that wait for a thread, no more are read.
    MAX_QUEUED = 64 << 20,
    // Then the other clients have their turn.
    FRAMES_PER_TURN = 32,
    // How often waiting requests are looked at, and streams that are draining.
    TICK_MS = 5,
    // How long cancelled requests have to send their replies.
    WIND_DOWN_MS = 1000,
};

// Counted by its two libuv handles, until each has closed, and by its errands.
typedef struct Stream {
    Object object;
    Connection *connection;
    int socket;
    JobGroup jobs;
    atomic_size_t errand_count; // against the limit: until just before the reply
    atomic_size_t unreplied;    // until just after it
    atomic_size_t queued_bytes;

    // For the loop alone.
    uv_poll_t poll;
    int watched_events;
    bool winding_down; // it reads no more, and ends after its last reply
    Frame incoming;
    void (*on_closed)(void);
    LIST_ENTRY(Stream) link;

    pthread_mutex_t lock;
    uv_async_t changed; // makes the loop look at what follows
    Outbox outbox;
    bool broken; // something could not be sent
    bool closed; // written by the loop; `socket` and `changed` are then gone
} Stream;

// A request that goes to the pool.
typedef struct Errand {
    Task task; // first, so that an exchange finds its errand
    Stream *stream;
    Frame frame;
    Job job;
} Errand;

static LIST_HEAD(, Stream) streams;
static uv_timer_t ticker;
static uint64_t grace_end; // by uv_now(); 0 until the streams drain

static void start_ticking(void);

static void stream_destroy(Object *object) {
    Stream *stream = (Stream *)object;
    frame_done(&stream->incoming);
    outbox_done(&stream->outbox);
    pthread_mutex_destroy(&stream->lock);
    connection_unref(stream->connection);
    free(stream);
}

static const ObjectClass stream_class = {"stream", stream_destroy};

// Called under the lock, after the outbox has changed from `old_size`.
static void pace_jobs(Stream *stream, size_t old_size) {
    bool backed_up = stream->outbox.size > MAX_UNSENT;
    if (backed_up != (old_size > MAX_UNSENT))
        pool_pause(&stream->jobs, backed_up);
}

// From any thread. An empty frame stands for a reply that could not be made.
static void stream_send(void *context, Frame *frame) {
    Stream *stream = context;
    LOCKED(&stream->lock);
    if (stream->closed || stream->broken)
        return;
    size_t old_size = stream->outbox.size;
    stream->broken = frame->size == 0 || !outbox_send(&stream->outbox, stream->socket, frame);
    pace_jobs(stream, old_size);
    if (stream->broken || stream->outbox.size > 0)
        uv_async_send(&stream->changed);
}

static void stream_flush(Stream *stream) {
    LOCKED(&stream->lock);
    size_t old_size = stream->outbox.size;
    stream->broken = stream->broken || !outbox_flush(&stream->outbox, stream->socket);
    pace_jobs(stream, old_size);
}

static Status *exchange(Task *task, Frame *event, Frame *ret_answer) {
    Errand *errand = (Errand *)task;
    connection_expect_answer(task->connection, &task->ticket, ret_answer);
    stream_send(errand->stream, event);
    pool_step_aside(&errand->job);
    Status *status = connection_await_answer(task->connection, &task->ticket);
    pool_step_back(&errand->job);
    return status;
}

static void count_unqueued(Stream *stream, size_t bytes) {
    if (atomic_fetch_sub(&stream->queued_bytes, bytes) <= MAX_QUEUED)
        return;
    LOCKED(&stream->lock);
    if (!stream->closed)
        uv_async_send(&stream->changed);
}

static void errand_run(void *context) {
    Errand *errand = context;
    count_unqueued(errand->stream, errand->frame.size);
    if (errand->job.starved && !errand->task.refusal)
        errand->task.refusal = pool_starvation();
    task_serve(&errand->task);
    errand->stream->errand_count--;
    stream_send(errand->stream, &errand->frame);
    errand->stream->unreplied--;
}

static void errand_free(void *context) {
    Errand *errand = context;
    frame_done(&errand->frame);
    object_unref(&errand->stream->object);
    free(errand);
}

static void send_failure(Stream *stream, uint64_t id, Status *failure) {
    CLEANUP(frame_done) Frame frame = {0};
    failure_pack(id, failure, false, &frame);
    stream_send(stream, &frame);
}

static Status *check_room(const Stream *stream, const Envelope *envelope) {
    if (stream->errand_count >= MAX_ERRANDS)
        return status_new(CODE_RESOURCE_EXHAUSTED, "too many requests are in progress");
    return request_is_urgent(envelope->kind) ? NULL : pool_check_room();
}

// Consumes `refusal`, which may be NULL. A request of any kind can be refused here.
static Status *serve_at_once(Stream *stream, const Envelope *envelope, Status *refusal) {
    Task task = {stream->connection, NULL, *envelope, &stream->incoming};
    Status *fault = task_begin(&task);
    if (fault || task.refusal)
        status_free(refusal);
    else
        task.refusal = refusal;
    TRY(fault);
    task_serve(&task);
    if (envelope->id == 0)
        connection_count_notice(stream->connection);
    else
        stream_send(stream, &stream->incoming);
    return NULL;
}

static Status *start_errand(Stream *stream, const Envelope *envelope) {
    Status *refusal = check_room(stream, envelope);
    Errand *errand = refusal ? NULL : malloc(sizeof *errand);
    if (!errand)
        return serve_at_once(stream, envelope, refusal ? refusal : status_no_memory());
    *errand = (Errand){
        .task = {stream->connection, exchange, *envelope, &errand->frame},
        .stream = (Stream *)object_ref(&stream->object),
        .frame = stream->incoming,
        .job = {&stream->jobs, errand_run, errand_free, errand, &errand->task.ticket.cancel}};
    stream->incoming = (Frame){0};
    Status *fault = task_begin(&errand->task);
    if (fault) {
        errand_free(errand);
        return fault;
    }
    if (envelope->kind == TFD__REQUEST__KIND_RUN)
        run_preview(&errand->task);
    errand->job.unattended = errand->task.unattended;
    errand->job.urgent = request_is_urgent(envelope->kind);
    stream->errand_count++;
    stream->unreplied++;
    stream->queued_bytes += errand->frame.size;
    if (pool_submit(&errand->job))
        start_ticking();
    return NULL;
}

// A failure is a fault that ends the connection.
static Status *accept_frame(Stream *stream) {
    Envelope envelope;
    TRY(envelope_read(&stream->incoming, &envelope));
    envelope.after = 0; // on the socket, every notice that was sent before has taken effect
    if (envelope.kind == TFD__REQUEST__KIND_ANSWER && connection_is_greeted(stream->connection)) {
        connection_deliver_answer(stream->connection, envelope.id, &stream->incoming);
        return NULL;
    }
    return request_is_immediate(envelope.kind) ? serve_at_once(stream, &envelope, NULL)
                                               : start_errand(stream, &envelope);
}

static Status *framing_fault(int error) {
    if (error == -EMSGSIZE)
        return status_invalid("a frame has at most %d bytes", FRAME_MAX_SIZE);
    if (error == -EPROTO)
        return status_invalid("a frame has at most one descriptor");
    if (error == -ENOBUFS)
        return status_new(CODE_RESOURCE_EXHAUSTED,
                          "this user's unfinished frames hold all that the daemon's setting "
                          "user_memory allows them");
    return status_from_errno(error, "cannot receive a frame");
}

// False when the connection should end.
static bool read_frames(Stream *stream) {
    for (int i = 0; i < FRAMES_PER_TURN && stream->queued_bytes <= MAX_QUEUED; i++) {
        int error = frame_receive(stream->socket, MSG_DONTWAIT, &stream->incoming);
        if (error == -EAGAIN || error == -ECONNRESET)
            return error == -EAGAIN;
        Status *fault = error ? framing_fault(error) : accept_frame(stream);
        if (fault) {
            send_failure(stream, 0, fault);
            return false;
        }
    }
    return true;
}

static void on_handle_closed(uv_handle_t *handle) {
    object_unref(handle->data);
}

static void stream_close(Stream *stream) {
    pthread_mutex_lock(&stream->lock);
    stream->closed = true;
    pthread_mutex_unlock(&stream->lock);

    const Client *client = connection_client(stream->connection);
    if (connection_is_greeted(stream->connection))
        log_incident(INCIDENT_DISCONNECTED, "%s[%d]: disconnected", client->program, client->pid);
    connection_close(stream->connection);
    pool_pause(&stream->jobs, false);
    LIST_REMOVE(stream, link);
    uv_close((uv_handle_t *)&stream->poll, on_handle_closed);
    uv_close((uv_handle_t *)&stream->changed, on_handle_closed);
    closer_hang_up(stream->socket);
    stream->on_closed();
}

// 0 if the stream is broken. While input is not read, its end must still be noticed.
static int wanted_events(Stream *stream) {
    LOCKED(&stream->lock);
    if (stream->broken)
        return 0;
    bool reading = !stream->winding_down && stream->outbox.size <= MAX_UNSENT &&
                   stream->queued_bytes <= MAX_QUEUED;
    return (reading ? UV_READABLE : UV_DISCONNECT) | (stream->outbox.size > 0 ? UV_WRITABLE : 0);
}

static void on_socket_ready(uv_poll_t *poll, int error, int events);

static void watch_socket(Stream *stream) {
    int events = wanted_events(stream);
    if (events == 0 ||
        (events != stream->watched_events && uv_poll_start(&stream->poll, events, on_socket_ready)))
        stream_close(stream);
    stream->watched_events = events;
}

static void on_socket_ready(uv_poll_t *poll, int error, int events) {
    Stream *stream = poll->data;
    if (events & UV_WRITABLE)
        stream_flush(stream);
    if (error || events & UV_DISCONNECT || (events & UV_READABLE && !read_frames(stream)))
        stream_close(stream);
    else
        watch_socket(stream);
}

static void on_changed(uv_async_t *async) {
    watch_socket(async->data);
}

static pid_t peer_pid(int socket) {
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? peer.pid : 0;
}

static Status *stream_init(Stream *stream, uv_loop_t *loop) {
    TRY(connection_new((Peer){peer_pid(stream->socket), stream_send, stream}, &stream->connection));
    int error = uv_poll_init(loop, &stream->poll, stream->socket);
    if (error) {
        connection_close(stream->connection);
        return status_from_errno(error, "cannot watch a connection");
    }
    // This can fail only for the first in a loop, which is libuv's own.
    uv_async_init(loop, &stream->changed, on_changed);
    stream->poll.data = object_ref(&stream->object);
    stream->changed.data = object_ref(&stream->object);
    LIST_INSERT_HEAD(&streams, stream, link);
    watch_socket(stream);
    return NULL;
}

static Status *stream_start(uv_loop_t *loop, int socket, void (*on_closed)(void)) {
    Stream *stream = malloc(sizeof *stream);
    if (!stream)
        return status_no_memory();
    *stream = (Stream){.socket = socket, .on_closed = on_closed, .lock = PTHREAD_MUTEX_INITIALIZER};
    object_init(&stream->object, &stream_class);
    Status *status = stream_init(stream, loop);
    object_unref(&stream->object);
    return status;
}

void stream_open(uv_loop_t *loop, int socket, void (*on_closed)(void)) {
    Status *status = stream_start(loop, socket, on_closed);
    if (!status)
        return;
    log_outcome(status);
    closer_hang_up(socket);
    on_closed();
}

static bool has_said_all(Stream *stream) {
    if (stream->unreplied > 0 || connection_has_lanes(stream->connection))
        return false;
    LOCKED(&stream->lock);
    return stream->outbox.size == 0;
}

static void drain_further(Stream *stream, uint64_t now) {
    if (!stream->winding_down &&
        (now >= grace_end || !connection_has_requests(stream->connection))) {
        stream->winding_down = true;
        connection_wind_down(stream->connection);
        watch_socket(stream);
    } else if (stream->winding_down && (now >= grace_end + WIND_DOWN_MS || has_said_all(stream))) {
        stream_close(stream);
    }
}

// False when no stream is left.
static bool drain_each(void) {
    for (Stream *stream = LIST_FIRST(&streams), *next; stream; stream = next) {
        next = LIST_NEXT(stream, link);
        drain_further(stream, uv_now(ticker.loop));
    }
    return !LIST_EMPTY(&streams);
}

static void on_tick(uv_timer_t *timer) {
    bool jobs_wait = pool_review();
    if (grace_end ? !drain_each() : !jobs_wait)
        uv_timer_stop(timer);
}

static void start_ticking(void) {
    if (!ticker.loop)
        uv_timer_init(uv_default_loop(), &ticker);
    if (!uv_is_active((uv_handle_t *)&ticker))
        uv_timer_start(&ticker, on_tick, 0, TICK_MS);
}

void stream_drain_all(uint64_t grace_ms) {
    uint64_t end = uv_now(uv_default_loop()) + grace_ms;
    if (!grace_end || end < grace_end)
        grace_end = end;
    for (Stream *stream = LIST_FIRST(&streams); stream; stream = LIST_NEXT(stream, link))
        connection_drain(stream->connection);
    start_ticking();
}

void stream_close_all(void) {
    while (!LIST_EMPTY(&streams))
        stream_close(LIST_FIRST(&streams));
}
