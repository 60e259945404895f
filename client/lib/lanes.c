#include "lanes.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/util.h"
#include "proto/sizes.h"

enum {
    MIN_ROOM = 1 << 20,       // pages that are never touched cost nothing
    MAX_KEPT_BUFFER = 1 << 18 // of a lane's private request and reply
};

// How long to do without new shared memory after failing to get some.
#define RETRY_NS ((int64_t)1000 * 1000 * 1000)

// Descriptors and mappings change under the process lock, so that a child of fork can drop them.
struct PooledLane {
    Lane lane;
    int sockets[2]; // this end, and the daemon's until it is sent
    Region mailbox;
    Region room;
    size_t room_wanted;
    Writer request; // kept between calls, to spare them allocating
    Frame frame;
    bool busy;
};

typedef struct Lanes {
    PooledLane *slots[MAX_LANES];
    _Atomic int64_t retry_time;
} Lanes;

static bool may_grow(const Lanes *lanes) {
    return monotonic_ns() >= lanes->retry_time;
}

static void replace_region(Connection *connection, Region *region, Region fresh) {
    process_lock();
    Region old = *region;
    *region = fresh;
    process_unlock();
    connection_delete(connection, old.id);
    mapping_done(&old.mapping);
}

bool share_region(Connection *connection, size_t size, Region *region) {
    Region fresh = {.id = connection_new_id(connection)};
    int descriptor = -1;
    if (region_create(size, &fresh.mapping, &descriptor) < 0)
        return false;
    CLEANUP(call_done) Call call = {.connection = connection};
    bool shared = call_ask(&call, tfd_Request_new_region_tag, tfd_NewRegion_fields,
                           &(tfd_NewRegion){.region = fresh.id, .size = size}, descriptor, NULL);
    close(descriptor);
    if (shared)
        replace_region(connection, region, fresh);
    else
        mapping_done(&fresh.mapping);
    return shared;
}

static void close_socket(int *socket) {
    if (*socket >= 0)
        close(*socket);
    *socket = -1;
}

static bool open_lane(Connection *connection, PooledLane *lane) {
    if (!share_region(connection, LANE_MAILBOX_SIZE, &lane->mailbox))
        return false;
    process_lock();
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, lane->sockets) == 0)
        lane->sockets[0] = above_standard_streams(lane->sockets[0]);
    process_unlock();
    CLEANUP(call_done) Call call = {.connection = connection};
    bool opened = lane->sockets[0] >= 0 &&
                  call_ask(&call, tfd_Request_new_lane_tag, tfd_NewLane_fields,
                           &(tfd_NewLane){.region = lane->mailbox.id}, lane->sockets[1], NULL);
    process_lock();
    close_socket(&lane->sockets[1]);
    process_unlock();
    lane_init(&lane->lane, LANE_CLIENT, lane->mailbox.mapping.data, lane->sockets[0]);
    return opened;
}

static void free_lane(PooledLane **slot) {
    PooledLane *lane = take_pointer(slot);
    if (!lane)
        return;
    close_socket(&lane->sockets[0]);
    close_socket(&lane->sockets[1]);
    mapping_done(&lane->mailbox.mapping);
    mapping_done(&lane->room.mapping);
    writer_done(&lane->request);
    frame_done(&lane->frame);
    free(lane);
}

// With the lock. The first idle lane, so that few are kept warm, or else one yet to be opened.
static PooledLane **claim_slot(Connection *connection) {
    if (!connection->lanes)
        connection->lanes = calloc(1, sizeof(Lanes));
    Lanes *lanes = connection->lanes;
    PooledLane **vacant = NULL;
    for (int i = 0; lanes && i < MAX_LANES; i++) {
        PooledLane **slot = &lanes->slots[i];
        if (*slot && !(*slot)->busy) {
            (*slot)->busy = true;
            return slot;
        }
        if (!*slot && !vacant)
            vacant = slot;
    }
    if (!vacant || !may_grow(lanes))
        return NULL;
    *vacant = malloc(sizeof **vacant);
    if (!*vacant)
        return NULL;
    **vacant = (PooledLane){.sockets = {-1, -1}, .busy = true};
    return vacant;
}

static void abandon_slot(Connection *connection, PooledLane **slot) {
    connection->lanes->retry_time = monotonic_ns() + RETRY_NS;
    connection_delete(connection, (*slot)->mailbox.id);
    process_lock();
    free_lane(slot);
    process_unlock();
}

PooledLane *lanes_borrow(Call *call) {
    Connection *connection = call->connection;
    if (!connection->passes_descriptors)
        return NULL;
    process_lock();
    // The lanes of a broken connection may have been left in the daemon's turn.
    PooledLane **slot = connection->broken ? NULL : claim_slot(connection);
    PooledLane *lane = slot ? *slot : NULL;
    if (lane) {
        call->request = (Writer){take_pointer(&lane->request.data), 0, lane->request.capacity};
        call->frame = lane->frame;
        lane->frame = (Frame){0};
    }
    process_unlock();
    if (lane && !lane->mailbox.id && !open_lane(connection, lane)) {
        abandon_slot(connection, slot);
        return NULL;
    }
    call->lane = lane ? &lane->lane : NULL;
    return lane;
}

void lanes_return(PooledLane *lane, Call *call, size_t room_wanted) {
    if (call->request.capacity > MAX_KEPT_BUFFER)
        writer_done(&call->request);
    if (call->frame.capacity > MAX_KEPT_BUFFER)
        frame_done(&call->frame);
    process_lock();
    lane->request = call->request;
    lane->frame = call->frame;
    lane->room_wanted = room_wanted;
    lane->busy = false;
    process_unlock();
    *call = (Call){.connection = call->connection};
}

const Region *lanes_room(PooledLane *lane, Connection *connection, size_t size) {
    if (size < lane->room_wanted)
        size = lane->room_wanted;
    if (size > lane->room.mapping.size && may_grow(connection->lanes) &&
        !share_region(connection, align_up(size + size / 2, MIN_ROOM), &lane->room))
        connection->lanes->retry_time = monotonic_ns() + RETRY_NS;
    return lane->room.id ? &lane->room : NULL;
}

void lanes_trim(Connection *connection) {
    Region rooms[MAX_LANES];
    int count = 0;
    process_lock();
    for (int i = 0; connection->lanes && i < MAX_LANES; i++) {
        PooledLane *lane = connection->lanes->slots[i];
        if (lane && !lane->busy) {
            rooms[count++] = lane->room;
            lane->room = (Region){0};
            lane->room_wanted = 0;
        }
    }
    process_unlock();
    for (int i = 0; i < count; i++)
        replace_region(connection, &rooms[i], (Region){0});
}

void lanes_free(Connection *connection) {
    for (int i = 0; connection->lanes && i < MAX_LANES; i++)
        free_lane(&connection->lanes->slots[i]);
    free(take_pointer(&connection->lanes));
}
