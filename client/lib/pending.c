#include "pending.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/util.h"
#include "client.h"
#include "tfd/client.h"

enum {
    // One is the current connection. The others are lost, and are looked at once.
    CONNECTIONS_PER_TURN = 4,
    NS_PER_MS = 1000 * 1000,
};

// Guarded by the process lock.
static struct {
    int epoll;
    int bell;
    STAILQ_HEAD(, Pending) due;
    int due_count;
} loop = {.epoll = -1, .bell = -1};

static void close_loop(void) {
    if (loop.epoll >= 0)
        close(loop.epoll);
    if (loop.bell >= 0)
        close(loop.bell);
    loop.epoll = loop.bell = -1;
}

void pending_forget_parent(void) {
    close_loop();
    loop.due_count = 0;
}

static bool watch(int descriptor, Connection *connection) {
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = connection};
    return epoll_ctl(loop.epoll, EPOLL_CTL_ADD, descriptor, &event) == 0;
}

static void unwatch(Connection *connection) {
    epoll_ctl(loop.epoll, EPOLL_CTL_DEL, connection->socket, NULL);
}

static bool fail_to_watch(TF_Status *status) {
    return FAIL(status, TF_RESOURCE_EXHAUSTED, "cannot watch for events: %m");
}

// With the lock.
static bool open_loop(TF_Status *status) {
    if (loop.epoll >= 0)
        return true;
    STAILQ_INIT(&loop.due);
    loop.epoll = above_standard_streams(epoll_create1(EPOLL_CLOEXEC));
    loop.bell = above_standard_streams(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (loop.epoll >= 0 && loop.bell >= 0 && watch(loop.bell, NULL))
        return true;
    fail_to_watch(status);
    close_loop();
    return false;
}

int TFD_EventDescriptor(TF_Status *status) {
    status_reset(status);
    process_lock();
    int descriptor = open_loop(status) ? loop.epoll : -1;
    process_unlock();
    return descriptor;
}

static bool add_locked(Pending *pending, TF_Status *status) {
    Connection *connection = pending->connection;
    if (!open_loop(status))
        return false;
    if (!map_reserve(&connection->pending, 1))
        return fail_no_memory(status);
    if (connection->pending_count == 0 && !connection->read_failed &&
        !watch(connection->socket, connection))
        return fail_to_watch(status);
    connection->pending_count++;
    return map_put(&connection->pending, &pending->inbox.request, sizeof(uint64_t), pending);
}

bool pending_add(Pending *pending, uint64_t request, TF_Status *status) {
    pending->inbox = (Inbox){.request = request};
    process_lock();
    bool added = add_locked(pending, status);
    process_unlock();
    return added;
}

void pending_remove(Pending *pending) {
    Connection *connection = pending->connection;
    process_lock();
    map_remove(&connection->pending, &pending->inbox.request, sizeof(uint64_t));
    if (--connection->pending_count == 0)
        unwatch(connection);
    process_unlock();
    inbox_done(&pending->inbox);
}

// With the lock.
static void queue_if_due(Pending *pending) {
    if (!pending->parked || (pending->inbox.frame_count == 0 && !pending->connection->read_failed))
        return;
    pending->parked = false;
    STAILQ_INSERT_TAIL(&loop.due, pending, link);
    if (loop.due_count++ == 0)
        eventfd_write(loop.bell, 1);
}

void pending_park(Pending *pending) {
    process_lock();
    pending->parked = true;
    queue_if_due(pending);
    process_unlock();
}

bool pending_receive(Pending *pending, Frame *frame) {
    frame_done(frame);
    process_lock();
    bool received = inbox_take(&pending->inbox, frame);
    process_unlock();
    return received;
}

bool pending_deliver(Connection *connection, uint64_t request, Frame *frame) {
    Pending *pending = map_get(&connection->pending, &request, sizeof request);
    if (!pending || !inbox_put(&pending->inbox, frame))
        return false;
    queue_if_due(pending);
    return true;
}

void pending_abandon(Connection *connection) {
    if (connection->pending_count > 0)
        unwatch(connection);
    size_t cursor = 0;
    for (Pending *pending; (pending = map_next(&connection->pending, &cursor));)
        queue_if_due(pending);
}

// A connection that is watched has a request, and so a reference, for as long as the lock is held.
static void read_sockets(void) {
    struct epoll_event events[CONNECTIONS_PER_TURN + 1];
    process_lock();
    int count = epoll_wait(loop.epoll, events, COUNT_OF(events), 0);
    for (int i = 0; i < count; i++)
        if (events[i].data.ptr)
            ((Connection *)events[i].data.ptr)->refs++;
    process_unlock();
    for (int i = 0; i < count; i++) {
        CLEANUP(client_release) Connection *connection = events[i].data.ptr;
        if (connection)
            connection_pump(connection);
    }
}

// `*ret_left` is how many more are due.
static Pending *take_due(int *ret_left) {
    process_lock();
    Pending *pending = loop.due_count > 0 ? STAILQ_FIRST(&loop.due) : NULL;
    if (pending) {
        STAILQ_REMOVE_HEAD(&loop.due, link);
        if (--loop.due_count == 0)
            eventfd_read(loop.bell, &(eventfd_t){0});
    }
    *ret_left = loop.due_count;
    process_unlock();
    return pending;
}

// No more than were due at first, so that callbacks which start runs cannot keep the caller here.
static int resume_due(void) {
    int handled = 0, limit = 1, left = 0;
    for (Pending *pending; handled < limit && (pending = take_due(&left)); handled++) {
        if (handled == 0)
            limit += left;
        pending->resume(pending);
    }
    return handled;
}

static bool wait_readable(int descriptor, int timeout_ms, int64_t start) {
    int64_t left =
        timeout_ms < 0 ? -1 : max64(timeout_ms - (monotonic_ns() - start) / NS_PER_MS, 0);
    return left != 0 &&
           poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, (int)left) > 0;
}

int TFD_DispatchEvents(int timeout_ms, TF_Status *status) {
    int descriptor = TFD_EventDescriptor(status);
    if (descriptor < 0)
        return -1;
    int64_t start = monotonic_ns();
    int handled;
    do {
        read_sockets();
        handled = resume_due();
    } while (handled == 0 && wait_readable(descriptor, timeout_ms, start));
    return handled;
}
