#include "proto/lane.h"

#include <errno.h>
#include <string.h>

#include "proto/cpus.h"

_Static_assert(sizeof(Mailbox) == LANE_MAILBOX_SIZE, "the layout is part of the protocol");

enum {
    RECEIPT = 0 // which starts no message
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
    if (lane->end == LANE_DAEMON && lane->spinner.in_crowd)
        state |= LANE_CROWD;
    if (fits) {
        memcpy(lane->mailbox->message, message, size);
        state |= (uint32_t)size << LANE_SIZE_SHIFT;
    } else {
        lane->mailbox->message[0] = !RECEIPT;
    }
    uint32_t old = atomic_exchange_explicit(&lane->mailbox->state, state, memory_order_release);
    if (!fits)
        return frame_send(lane->socket, message, size, descriptor);
    return old & LANE_ASLEEP ? frame_send(lane->socket, NULL, 0, -1) : 0;
}

static uint32_t load_state(const Lane *lane) {
    return atomic_load_explicit(&lane->mailbox->state, memory_order_acquire);
}

static bool is_my_turn(const Lane *lane, uint32_t state) {
    return (state & LANE_TURN) == lane->end;
}

bool lane_has_turn(const Lane *lane) {
    return is_my_turn(lane, load_state(lane));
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

int lane_receive_without_spinning(Lane *lane, Frame *frame) {
    uint32_t state = load_state(lane);
    bool asleep =
        !is_my_turn(lane, state) &&
        atomic_compare_exchange_strong_explicit(&lane->mailbox->state, &state, state | LANE_ASLEEP,
                                                memory_order_acquire, memory_order_acquire);
    if (asleep || state >> LANE_SIZE_SHIFT == 0) {
        int error = frame_receive(lane->socket, 0, frame);
        if (frame->size > 0 && lane->end == LANE_CLIENT)
            lane->spinner.in_crowd = false;
        if (error || frame->size > 0)
            return error;
        state = load_state(lane);
    }
    if (lane->end == LANE_CLIENT)
        lane->spinner.in_crowd = state & LANE_CROWD;
    return copy_message(lane, state, frame);
}

void lane_give_receipt(Lane *lane) {
    lane->mailbox->message[0] = RECEIPT;
}

bool lane_was_received(const Lane *lane) {
    return lane_has_turn(lane) || lane->mailbox->message[0] == RECEIPT;
}

static bool turn_has_come(void *lane) {
    return lane_has_turn(lane);
}

void lane_spin(Lane *lane) {
    if (lane->may_spin)
        spin_until(&lane->spinner, turn_has_come, lane);
}

int lane_receive(Lane *lane, Frame *frame) {
    lane_spin(lane);
    return lane_receive_without_spinning(lane, frame);
}
