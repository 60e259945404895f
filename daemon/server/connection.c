#include "server/connection.h"

#include <inttypes.h>
#include <sys/queue.h>
#include <sys/socket.h>

#include "base/map.h"
#include "base/memory_limit.h"
#include "proto/sizes.h"
#include "server/census.h"
#include "server/client_ops.h"
#include "server/settings.h"
#include "server/thread.h"

enum {
    MAX_HANDLES = 1 << 18,
    MAX_REGIONS = 1024,
    REMEMBERED_CANCELS = 4 * MAX_LANES,
};

static const char SHUTTING_DOWN[] = "the daemon is shutting down";
static const char CANCELLED_BY_CLIENT[] = "the request was cancelled";

struct Connection {
    Object object;
    Peer peer;
    uint64_t number;
    LIST_ENTRY(Connection) link;
    Cancel ending; // the parent of every ticket's; fired under the lock
    atomic_bool closed;
    atomic_bool greeted;
    atomic_bool draining;
    atomic_int asking;
    OpCatalog *catalog;
    _Atomic uint64_t notices; // written under the lock

    pthread_mutex_t lock;
    pthread_cond_t changed; // a notice, an answer or a cancellation has come
    Client client;
    Map handles;
    Map tickets;
    size_t region_count;
    int lane_sockets[MAX_LANES];
    size_t lane_count;
    // A ring of the cancellations that found no request: it may still be on its way in a lane.
    uint64_t missed_cancels[REMEMBERED_CANCELS];
    size_t missed_count;
};

// The open connections. This lock is taken before any of theirs.
static struct {
    pthread_mutex_t lock;
    LIST_HEAD(, Connection) open;
    uint64_t last_connection;
    uint64_t last_ticket;
} directory = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void connection_destroy(Object *object) {
    Connection *connection = (Connection *)object;
    map_done(&connection->handles);
    map_done(&connection->tickets);
    object_unref(&connection->catalog->object);
    pthread_cond_destroy(&connection->changed);
    pthread_mutex_destroy(&connection->lock);
    free(connection);
    census.connections--;
}

static const ObjectClass connection_class = {"connection", connection_destroy};

Status *connection_new(Peer peer, Connection **ret) {
    Connection *connection = calloc(1, sizeof *connection);
    if (!connection)
        return status_no_memory();
    Status *status = op_catalog_new(&connection->catalog);
    if (status) {
        free(connection);
        return status;
    }
    object_init(&connection->object, &connection_class);
    pthread_mutex_init(&connection->lock, NULL);
    pthread_cond_init(&connection->changed, NULL);
    census.connections++;
    connection->peer = peer;
    connection->client.pid = peer.pid;
    LOCKED(&directory.lock);
    connection->number = ++directory.last_connection;
    LIST_INSERT_HEAD(&directory.open, connection, link);
    *ret = connection;
    return NULL;
}

Connection *connection_ref(Connection *connection) {
    return (Connection *)object_ref((Object *)connection);
}

void connection_unref(Connection *connection) {
    object_unref((Object *)connection);
}

// With the lock.
static void stop_work(Connection *connection, const char *reason, int lane_directions) {
    cancel_fire(&connection->ending, reason);
    pthread_cond_broadcast(&connection->changed);
    for (size_t i = 0; i < connection->lane_count; i++)
        shutdown(connection->lane_sockets[i], lane_directions);
}

void connection_drain(Connection *connection) {
    connection->draining = true;
}

Status *connection_admit(Connection *connection) {
    if (connection->draining && connection->asking == 0)
        return status_new(CODE_UNAVAILABLE, "%s", SHUTTING_DOWN);
    return NULL;
}

void connection_count_asking(Connection *connection, int change) {
    connection->asking += change;
}

bool connection_has_requests(Connection *connection) {
    LOCKED(&connection->lock);
    return connection->tickets.count > 0;
}

void connection_wind_down(Connection *connection) {
    LOCKED(&connection->lock);
    stop_work(connection, SHUTTING_DOWN, SHUT_RD);
}

static Map close_and_take_handles(Connection *connection) {
    LOCKED(&connection->lock);
    connection->closed = true;
    stop_work(connection, "the connection has closed", SHUT_RDWR);
    Map handles = connection->handles;
    connection->handles = (Map){0};
    return handles;
}

void connection_close(Connection *connection) {
    pthread_mutex_lock(&directory.lock);
    LIST_REMOVE(connection, link);
    pthread_mutex_unlock(&directory.lock);

    Map handles = close_and_take_handles(connection);
    size_t cursor = 0;
    for (Handle *handle; (handle = map_next(&handles, &cursor));)
        handle_unref(handle);
    map_done(&handles);
    store_forget_publisher(connection->number);
}

bool connection_is_closed(Connection *connection) {
    return connection->closed;
}

bool connection_has_lanes(Connection *connection) {
    LOCKED(&connection->lock);
    return connection->lane_count > 0;
}

uint64_t connection_number(const Connection *connection) {
    return connection->number;
}

void connection_tell(uint64_t number, Frame *frame) {
    LOCKED(&directory.lock);
    for (Connection *each = LIST_FIRST(&directory.open); each; each = LIST_NEXT(each, link))
        if (each->number == number)
            each->peer.send(each->peer.context, frame);
}

OpCatalog *connection_catalog(Connection *connection) {
    return connection->catalog;
}

bool connection_is_greeted(Connection *connection) {
    return connection->greeted;
}

void connection_set_greeted(Connection *connection, Wire program) {
    LOCKED(&connection->lock);
    if (program.size > 0)
        memcpy(connection->client.program, program.data,
               (size_t)min64((int64_t)program.size, PROGRAM_SIZE - 1));
    connection->greeted = true;
}

const Client *connection_client(const Connection *connection) {
    return &connection->client;
}

void connection_each_client(void (*visit)(const Client *client, void *context), void *context) {
    LOCKED(&directory.lock);
    for (Connection *each = LIST_FIRST(&directory.open); each; each = LIST_NEXT(each, link)) {
        pthread_mutex_lock(&each->lock);
        visit(&each->client, context);
        pthread_mutex_unlock(&each->lock);
    }
}

static Status *check_unused(Connection *connection, uint64_t id) {
    const Handle *handle = map_get(&connection->handles, &id, sizeof id);
    if (handle)
        return status_new(CODE_ALREADY_EXISTS, "%" PRIu64 " is already the id of a %s", id,
                          handle_kind_name(handle->kind));
    return NULL;
}

Status *connection_check_unused(Connection *connection, uint64_t id) {
    LOCKED(&connection->lock);
    return check_unused(connection, id);
}

// Most objects are made by notices, whose failure nobody hears of. So they are refused only well
// past the limit, at which every request that could use them already fails.
static Status *check_room_for_object(void) {
    return memory_in_use() / 2 > settings.user_memory ? memory_check() : NULL;
}

Status *connection_add(Connection *connection, Handle *handle) {
    TRY(check_room_for_object());
    LOCKED(&connection->lock);
    TRY(cancel_check(&connection->ending));
    TRY(check_unused(connection, handle->id));
    if (connection->handles.count == MAX_HANDLES)
        return status_new(CODE_RESOURCE_EXHAUSTED, "a connection has at most %d handles",
                          MAX_HANDLES);
    bool is_region = handle->kind == HANDLE_REGION;
    if (is_region && connection->region_count == MAX_REGIONS)
        return status_new(CODE_RESOURCE_EXHAUSTED, "a connection has at most %d regions",
                          MAX_REGIONS);
    if (!map_put(&connection->handles, &handle->id, sizeof handle->id, handle))
        return status_no_memory();
    object_ref(&handle->object);
    connection->region_count += is_region;
    return NULL;
}

Status *connection_find(Connection *connection, HandleKind kind, uint64_t id, Handle **ret) {
    LOCKED(&connection->lock);
    Handle *handle = map_get(&connection->handles, &id, sizeof id);
    if (!handle || handle->kind != kind)
        return status_new(CODE_NOT_FOUND, "there is no %s with id %" PRIu64, handle_kind_name(kind),
                          id);
    *ret = (Handle *)object_ref(&handle->object);
    return NULL;
}

Status *connection_delete(Connection *connection, uint64_t id) {
    CLEANUP(handle_unrefp) Handle *handle = NULL; // dropped after the lock
    LOCKED(&connection->lock);
    handle = map_remove(&connection->handles, &id, sizeof id);
    if (!handle)
        return status_new(CODE_NOT_FOUND, "there is no object with id %" PRIu64, id);
    connection->region_count -= handle->kind == HANDLE_REGION;
    return NULL;
}

Status *connection_add_lane(Connection *connection, int socket) {
    LOCKED(&connection->lock);
    TRY(cancel_check(&connection->ending));
    if (connection->lane_count == MAX_LANES)
        return status_new(CODE_RESOURCE_EXHAUSTED, "a connection has at most %d lanes", MAX_LANES);
    if (census.lanes > settings.user_threads / 2)
        return status_new(CODE_RESOURCE_EXHAUSTED,
                          "this user has all the lanes that user_threads allows (half of %" PRIu64
                          ")",
                          settings.user_threads);
    connection->lane_sockets[connection->lane_count++] = socket;
    return NULL;
}

void connection_remove_lane(Connection *connection, int socket) {
    LOCKED(&connection->lock);
    for (size_t i = 0; i < connection->lane_count; i++)
        if (connection->lane_sockets[i] == socket)
            connection->lane_sockets[i] = connection->lane_sockets[--connection->lane_count];
}

static bool cancel_came_first(const Connection *connection, uint64_t id) {
    for (size_t i = 0; i < connection->missed_count && i < REMEMBERED_CANCELS; i++)
        if (connection->missed_cancels[i] == id)
            return true;
    return false;
}

Status *connection_begin(Connection *connection, Ticket *ticket) {
    LOCKED(&connection->lock);
    if (map_get(&connection->tickets, &ticket->id, sizeof ticket->id))
        return status_new(CODE_ALREADY_EXISTS, "request %" PRIu64 " is already in progress",
                          ticket->id);
    if (!map_put(&connection->tickets, &ticket->id, sizeof ticket->id, ticket))
        return status_no_memory();
    ticket->cancel.parent = &connection->ending;
    if (cancel_came_first(connection, ticket->id))
        cancel_fire(&ticket->cancel, CANCELLED_BY_CLIENT);
    return NULL;
}

void connection_end(Connection *connection, Ticket *ticket) {
    LOCKED(&connection->lock);
    map_remove(&connection->tickets, &ticket->id, sizeof ticket->id);
}

void connection_cancel(Connection *connection, uint64_t id) {
    LOCKED(&connection->lock);
    Ticket *ticket = map_get(&connection->tickets, &id, sizeof id);
    if (ticket)
        cancel_fire(&ticket->cancel, CANCELLED_BY_CLIENT);
    else
        connection->missed_cancels[connection->missed_count++ % REMEMBERED_CANCELS] = id;
    pthread_cond_broadcast(&connection->changed);
}

void connection_cancel_session(Connection *connection, uint64_t session) {
    LOCKED(&connection->lock);
    size_t cursor = 0;
    for (Ticket *ticket; (ticket = map_next(&connection->tickets, &cursor));)
        if (ticket->session == session)
            cancel_fire(&ticket->cancel, "the session has been closed");
    pthread_cond_broadcast(&connection->changed);
}

static Status *visit_tickets(Connection *connection, TicketVisitor *visit, void *context) {
    LOCKED(&connection->lock);
    size_t cursor = 0;
    for (Ticket *ticket; (ticket = map_next(&connection->tickets, &cursor));) {
        if (!ticket->kind)
            continue;
        if (!ticket->number)
            ticket->number = ++directory.last_ticket;
        TRY(visit(ticket, &connection->client, context));
    }
    return NULL;
}

Status *connection_each_ticket(TicketVisitor *visit, void *context) {
    LOCKED(&directory.lock);
    for (Connection *each = LIST_FIRST(&directory.open); each; each = LIST_NEXT(each, link))
        TRY(visit_tickets(each, visit, context));
    return NULL;
}

static bool stop_ticket(Connection *connection, uint64_t number) {
    LOCKED(&connection->lock);
    size_t cursor = 0;
    for (Ticket *ticket; (ticket = map_next(&connection->tickets, &cursor));) {
        if (ticket->number == number) {
            cancel_fire(&ticket->cancel, "an operator cancelled the request");
            pthread_cond_broadcast(&connection->changed);
            return true;
        }
    }
    return false;
}

Status *connection_stop_ticket(uint64_t number) {
    LOCKED(&directory.lock);
    for (Connection *each = LIST_FIRST(&directory.open); each; each = LIST_NEXT(each, link))
        if (number != 0 && stop_ticket(each, number))
            return NULL;
    return status_new(CODE_NOT_FOUND, "no request %" PRIu64 " is in progress", number);
}

static Status *await_change(Connection *connection, const Ticket *ticket) {
    const Cancel *cancel = ticket->is_committed ? &connection->ending : &ticket->cancel;
    TRY(cancel_check(cancel));
    wait_until(&connection->changed, &connection->lock, cancel->deadline);
    return NULL;
}

void connection_count_notice(Connection *connection) {
    LOCKED(&connection->lock);
    connection->notices++;
    pthread_cond_broadcast(&connection->changed);
}

Status *connection_await_notice(Connection *connection, Ticket *ticket, uint64_t number) {
    if (connection->notices >= number)
        return NULL;
    LOCKED(&connection->lock);
    while (connection->notices < number)
        TRY(await_change(connection, ticket));
    return NULL;
}

void connection_expect_answer(Connection *connection, Ticket *ticket, Frame *ret) {
    LOCKED(&connection->lock);
    ticket->answer = ret;
}

Status *connection_await_answer(Connection *connection, Ticket *ticket) {
    LOCKED(&connection->lock);
    Status *status = NULL;
    while (ticket->answer && !status)
        status = await_change(connection, ticket);
    ticket->answer = NULL;
    return status;
}

void connection_deliver_answer(Connection *connection, uint64_t id, Frame *frame) {
    LOCKED(&connection->lock);
    Ticket *ticket = map_get(&connection->tickets, &id, sizeof id);
    if (!ticket || !ticket->answer)
        return;
    *ticket->answer = *frame;
    *frame = (Frame){0};
    ticket->answer = NULL;
    pthread_cond_broadcast(&connection->changed);
}
