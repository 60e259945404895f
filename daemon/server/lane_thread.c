// The daemon's end of a lane. A thread reads a request, serves it and replies, so a run passes
// through no queue and no other thread. There are as many threads as lanes, so a client that stalls
// holds up only its own.
#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>

#include "server/census.h"
#include "server/closer.h"
#include "server/desk.h"
#include "server/handlers.h"
#include "server/log.h"
#include "server/thread.h"

enum {
    MAX_LANES_IN_WORKER = 1024,
    // A lane goes to a desk while its requests, on the whole, take less than this. Longer ones gain
    // more from a core each than they lose by switching threads.
    QUICK_NS = 10 * 1000,
    // After a pause the caches are cold. Among dozens of lanes that have a thread each they always
    // are, which would keep those lanes from the desk for good.
    PAUSE_NS = 100 * 1000,
    QUICK_WHEN_COLD_NS = 25 * 1000,
    FORGIVEN_NS = 5 * QUICK_NS,
    MAX_OVERTIME_NS = 400 * QUICK_NS,
};

typedef struct ServedLane {
    Task task; // first, so that an exchange finds its lane
    Connection *connection;
    Handle *region;
    Visitor visitor;
    Frame frame;
    bool broken;
    int64_t last_end; // of a request
    int64_t overtime; // by which recent requests have failed to be quick
} ServedLane;

static void served_lane_free(ServedLane *served) {
    connection_remove_lane(served->connection, served->visitor.lane.socket);
    closer_hang_up(served->visitor.lane.socket);
    frame_done(&served->frame);
    handle_unref(served->region);
    census.lanes--;
    connection_unref(served->connection);
    free(served);
}

static bool send_frame(ServedLane *served, const Frame *frame) {
    return frame->size > 0 &&
           lane_send(&served->visitor.lane, frame->data, frame->size, frame_descriptor(frame)) == 0;
}

static Status *exchange(Task *task, Frame *event, Frame *ret_answer) {
    ServedLane *served = (ServedLane *)task;
    if (served->broken || !send_frame(served, event) ||
        lane_receive(&served->visitor.lane, ret_answer)) {
        served->broken = true;
        return status_new(CODE_CANCELLED, "the lane has closed");
    }
    return NULL;
}

static void count_overtime(ServedLane *served, int64_t start) {
    int64_t allowed = start - served->last_end < PAUSE_NS ? QUICK_NS : QUICK_WHEN_COLD_NS;
    served->last_end = monotonic_ns();
    int64_t excess = served->last_end - start - allowed;
    served->overtime = min64(max64(served->overtime + excess, 0), MAX_OVERTIME_NS);
}

static Status *serve_request(ServedLane *served) {
    Task *task = &served->task;
    *task = (Task){.connection = served->connection, .exchange = exchange, .frame = &served->frame};
    TRY(envelope_read(&served->frame, &task->envelope));
    if (task->envelope.id == 0 || task->envelope.kind == TFD__REQUEST__KIND_ANSWER)
        return status_invalid("expected a request with an id on the lane");
    TRY(task_begin(task));
    task_serve(task);
    count_overtime(served, task->ticket.start_time);
    return NULL;
}

// False when the lane has ended.
static bool take_turn(ServedLane *served) {
    Frame *frame = &served->frame;
    if (lane_receive_without_spinning(&served->visitor.lane, frame) < 0 ||
        connection_is_closed(served->connection))
        return false;
    lane_give_receipt(&served->visitor.lane);
    Status *fault = serve_request(served);
    if (fault) {
        failure_pack(0, fault, false, frame);
        send_frame(served, frame);
        return false;
    }
    // A client whose connection has ended must learn that, and not that its run was cancelled.
    if (served->broken || connection_is_closed(served->connection) || !send_frame(served, frame))
        return false;
    if (frame->capacity > LANE_CAPACITY || frame->has_descriptor)
        frame_done(frame);
    return true;
}

// The lane that this thread is to serve next, once that has a request or it is time to sleep.
static ServedLane *await_request(ServedLane *served) {
    Visitor *visitor = &served->visitor;
    if (visitor->lane.may_spin && served->overtime < FORGIVEN_NS)
        return (ServedLane *)((char *)desk_trade(visitor) - offsetof(ServedLane, visitor));
    desk_leave(visitor);
    lane_spin(&visitor->lane);
    return served;
}

static void serve_lane(void *context) {
    ServedLane *served = context;
    while (take_turn(served))
        served = await_request(served);
    desk_leave(&served->visitor);
    served_lane_free(served);
}

static bool socket_has(int socket, int option, int expected) {
    int value = 0;
    socklen_t size = sizeof value;
    return getsockopt(socket, SOL_SOCKET, option, &value, &size) == 0 && value == expected;
}

static Status *prepare_socket(int socket) {
    if (!socket_has(socket, SO_DOMAIN, AF_UNIX) || !socket_has(socket, SO_TYPE, SOCK_STREAM))
        return status_invalid("a lane's descriptor must be a Unix stream socket");
    return fcntl(socket, F_SETFL, 0) < 0 ? status_from_errno(errno, "cannot make it block") : NULL;
}

static Status *start_serving(ServedLane *served) {
    if (++census.lanes > MAX_LANES_IN_WORKER)
        return status_new(CODE_RESOURCE_EXHAUSTED, "a user has at most %d lanes",
                          MAX_LANES_IN_WORKER);
    TRY(connection_add_lane(served->connection, served->visitor.lane.socket));
    return thread_start("tfd-lane", serve_lane, served);
}

Status *handle_new_lane(Task *task) {
    int socket = -1;
    Handle *region = NULL;
    TRY(task_descriptor(task, &socket));
    TRY(prepare_socket(socket));
    TRY(task_find(task, HANDLE_REGION, task->request.new_lane->region, &region));
    if (region->region->size < LANE_MAILBOX_SIZE)
        return status_invalid("a lane's region must have at least %d bytes", LANE_MAILBOX_SIZE);

    ServedLane *served = calloc(1, sizeof *served);
    if (!served)
        return status_no_memory();
    served->connection = connection_ref(task->connection);
    served->region = (Handle *)object_ref(&region->object);
    lane_init(&served->visitor.lane, LANE_DAEMON, region->region->data,
              frame_take_descriptor(task->frame));
    Status *status = start_serving(served);
    if (status)
        served_lane_free(served);
    return status;
}
