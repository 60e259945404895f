#include "proto/lane.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <time.h>

#include "proto/cpus.h"

_Static_assert(sizeof(Mailbox) == LANE_MAILBOX_SIZE, "the layout is part of the protocol");

// The times are from a 2-core EPYC virtual machine.
enum {
    // A yield takes up to 1 µs even with nothing else to run, which is much of a small run. So a
    // wait starts without yielding, for as long as such waits tend to end within this time: they do
    // not if runs are longer, or if the peer has to share a CPU.
    WATCH_NS = 10 * 1000,
    // Longer than it takes to wake a peer on an idle core (70 µs), so that two ends which have both
    // slept find their way back to spinning.
    SPIN_NS = 100 * 1000,
    // Among dozens of clients one yield outlasts that, and the peer may not have had its turn.
    MIN_YIELDS = 4,
    // Yields that last this long gave whole time slices to a thread that computes. A sleeper would
    // have been woken ahead of that thread, so the next waits sleep.
    COSTLY_YIELD_NS = 3000 * 1000,
    MIN_SKIPS = 8,
    MAX_SKIPS = 4096,
};

void lane_init(Lane *lane, LaneEnd end, void *mailbox, int socket) {
    *lane = (Lane){.mailbox = mailbox, .socket = socket, .end = end};
    lane->may_spin = cpus_available() > 1;
}

int lane_send(Lane *lane, const void *message, size_t size, int descriptor) {
    if (size > FRAME_MAX_SIZE)
        return -EMSGSIZE;
    bool fits = size <= LANE_CAPACITY && descriptor < 0;
    uint32_t state = lane->end ^ LANE_TURN;
    if (fits) {
        memcpy(lane->mailbox->message, message, size);
        state |= (uint32_t)size << LANE_SIZE_SHIFT;
    }
    uint32_t old = atomic_exchange_explicit(&lane->mailbox->state, state, memory_order_release);
    if (!fits)
        return frame_send(lane->socket, message, size, descriptor);
    return old & LANE_ASLEEP ? frame_send(lane->socket, NULL, 0, -1) : 0;
}

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static uint32_t load_state(const Lane *lane) {
    return atomic_load_explicit(&lane->mailbox->state, memory_order_acquire);
}

static bool is_my_turn(const Lane *lane, uint32_t state) {
    return (state & LANE_TURN) == lane->end;
}

static bool backoff_allows(Backoff *backoff) {
    if (backoff->skips == 0)
        return true;
    backoff->skips--;
    return false;
}

static void backoff_record(Backoff *backoff, bool paid_off) {
    if (paid_off) {
        backoff->next_skips -= backoff->next_skips > 0;
        return;
    }
    backoff->skips = backoff->next_skips;
    if (backoff->next_skips < MAX_SKIPS)
        backoff->next_skips = 2 * backoff->next_skips + MIN_SKIPS;
}

// Returns how long it waited, which is less than `limit_ns` only if the turn has come.
static int64_t spin_for(const Lane *lane, int64_t limit_ns, bool yielding) {
    int64_t start = now_ns();
    int64_t waited = 0;
    for (int looks = 1; !is_my_turn(lane, load_state(lane)); looks++) {
        if (yielding)
            sched_yield();
        waited = now_ns() - start;
        if (waited >= (yielding && looks < MIN_YIELDS ? COSTLY_YIELD_NS : limit_ns))
            break;
    }
    return waited;
}

// Returns when the turn has come, or it is time to sleep.
static void spin(Lane *lane) {
    if (backoff_allows(&lane->watching)) {
        // A watch that fails costs little, so one that succeeds makes up for any number of those.
        if (spin_for(lane, WATCH_NS, false) < WATCH_NS) {
            lane->watching = (Backoff){0};
            return;
        }
        backoff_record(&lane->watching, false);
    }
    if (backoff_allows(&lane->yielding))
        backoff_record(&lane->yielding, spin_for(lane, SPIN_NS, true) < COSTLY_YIELD_NS);
}

static int copy_message(const Lane *lane, uint32_t state, Frame *frame) {
    size_t size = state >> LANE_SIZE_SHIFT;
    if (!is_my_turn(lane, state) || size == 0 || size > LANE_CAPACITY)
        return -EPROTO;
    int error = frame_reset(frame, size);
    if (!error)
        memcpy(frame->data, lane->mailbox->message, size);
    return error;
}

int lane_receive(Lane *lane, Frame *frame) {
    // A turn that has come already says nothing of whether waiting pays.
    if (lane->may_spin && !is_my_turn(lane, load_state(lane)))
        spin(lane);
    uint32_t state = load_state(lane);
    bool asleep =
        !is_my_turn(lane, state) &&
        atomic_compare_exchange_strong_explicit(&lane->mailbox->state, &state, state | LANE_ASLEEP,
                                                memory_order_acquire, memory_order_acquire);
    if (asleep || state >> LANE_SIZE_SHIFT == 0) {
        int error = frame_receive(lane->socket, 0, frame);
        if (error || frame->size > 0)
            return error;
        state = load_state(lane);
    }
    return copy_message(lane, state, frame);
}
