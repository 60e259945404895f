// A lane: a mailbox in shared memory and a socket pair, between one client thread at a time and one
// thread of the daemon. It carries the same messages as the connection's socket, with no system
// call but a yield while both ends are awake.
//
// The ends take strict turns, and the client starts: request, then (event, answer) any number of
// times, then reply. Sending passes the turn. A whole call is therefore
//
//     lane_send(request); lane_receive(); while (it is an event) { lane_send(answer); receive }
//
// To open one: region_create() at least LANE_MAILBOX_SIZE bytes and send NewRegion; socketpair()
// and send NewLane with one end, then close that end; lane_init() with the other.
//
// All of the shared state is one word, which changes in two ways:
//
//   The end that has the turn writes its message, then EXCHANGES the word (release) for the peer's
//   turn and the message's size. If the old word had LANE_ASLEEP, it sends an empty frame on the
//   socket to wake the peer. A message that does not fit, or has a descriptor, is given size 0 and
//   is then sent as a frame on the socket, which wakes the peer by itself.
//
//   The other end watches the word (acquire), soon yielding the CPU between looks. Then it
//   sets LANE_ASLEEP by COMPARE-AND-SWAP, which fails if the turn has come meanwhile, and blocks
//   reading the socket. So each sleep is ended by exactly one frame, or by the peer's death.
//
// As a receipt, the daemon zeroes the first byte of `message` when it starts on a request. That is
// advice: it tells a client whether a daemon that has died ever did.
//
// Neither end trusts the mailbox: the size is checked, and the message is copied out before use.
#pragma once

#include <stdatomic.h>

#include "proto/frame.h"
#include "proto/spin.h"

typedef enum LaneEnd {
    LANE_CLIENT = 0,
    LANE_DAEMON = 1,
} LaneEnd;

enum {
    LANE_TURN = 1 << 0,   // the LaneEnd that may send
    LANE_ASLEEP = 1 << 1, // the other end is blocked on the socket
    LANE_CROWD =
        1 << 2, // advice from the daemon: it is briskly serving many lanes, so keep yielding
    LANE_SIZE_SHIFT = 8, // the bits from here up are the size of `message`

    LANE_MAILBOX_SIZE = 65536,
    LANE_MESSAGE_OFFSET = 64,
    LANE_CAPACITY = LANE_MAILBOX_SIZE - LANE_MESSAGE_OFFSET,
};

typedef struct Mailbox {
    _Atomic uint32_t state;
    // Written by the end that has the turn. It starts a cache line, which the watcher leaves alone.
    _Alignas(LANE_MESSAGE_OFFSET) uint8_t message[LANE_CAPACITY];
} Mailbox;

// One end's private view. It owns neither the mailbox nor the socket, which is a blocking one.
typedef struct Lane {
    Mailbox *mailbox;
    int socket;
    LaneEnd end;
    bool may_spin; // false on one CPU, where the peer cannot run meanwhile
    Spinner spinner;
} Lane;

void lane_init(Lane *lane, LaneEnd end, void *mailbox, int socket);

// In this end's turn. `size` is not 0; `descriptor` is -1 for none, and stays the caller's.
// After -EMSGSIZE nothing was sent; any other error of these calls ends the lane.
int lane_send(Lane *lane, const void *message, size_t size, int descriptor);

// Waits for the peer's message, and replaces `frame` with a private copy. -ECONNRESET if the peer
// has gone, or shutdown() was called on the socket; -EPROTO if it broke the rules.
int lane_receive(Lane *lane, Frame *frame);

// For the daemon, in its turn.
void lane_give_receipt(Lane *lane);
// For the client, after sending. False may only mean "not yet".
bool lane_was_received(const Lane *lane);

// The parts of lane_receive(), for an end that watches several lanes at once.
bool lane_has_turn(const Lane *lane);
void lane_spin(Lane *lane);
int lane_receive_without_spinning(Lane *lane, Frame *frame);
