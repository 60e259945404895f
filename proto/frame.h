// Frames on a Unix stream socket: a size, a message, and at most one descriptor (see tfd.proto).
//
// Like all of proto/, this needs libc alone, returns 0 or a negative errno, retries after EINTR,
// raises no SIGPIPE, and makes every descriptor close-on-exec. With MSG_DONTWAIT, any partial
// transfer gives -EAGAIN, so that a quick peer with a large frame cannot hold an event loop.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    FRAME_HEADER_SIZE = 4,
    FRAME_MAX_SIZE = INT32_MAX,
};

// A received message. All zeros is an empty one, and receiving into it again reuses its memory.
typedef struct Frame {
    uint8_t *data; // malloc'ed
    size_t size;
    size_t capacity;
    size_t received; // of the header and the message, while a frame is incomplete
    size_t claimed;  // of the allowance, meanwhile
    uint8_t header[FRAME_HEADER_SIZE];
    bool has_descriptor;
    int descriptor;
} Frame;

// Replaces `frame` with the socket's next one, and never reads past its end. `flags` is 0 or
// MSG_DONTWAIT; after -EAGAIN, call again with the same `frame` to go on. Other errors leave the
// stream unusable: -ECONNRESET at its end, -EMSGSIZE, -ENOMEM, -ENOBUFS beyond the allowance,
// -EPROTO for a second descriptor. A descriptor that this process has no room for is dropped.
int frame_receive(int socket, int flags, Frame *frame);

// After -ENOMEM on a blocking socket: reads past that frame, which makes the stream usable again.
int frame_skip(int socket, Frame *frame);

// Closes the frame's descriptor, and makes it `size` uninitialised bytes.
int frame_reset(Frame *frame, size_t size);

// Hands over the descriptor, or returns -1. One that is not taken is closed with the frame.
int frame_take_descriptor(Frame *frame);

// The descriptor, which stays the frame's, or -1.
static inline int frame_descriptor(const Frame *frame) {
    return frame->has_descriptor ? frame->descriptor : -1;
}

void frame_done(Frame *frame);

// Has every frame of this process close its descriptor by that call. Before any thread starts.
void frame_set_closer(void (*closer)(int descriptor));

// Limits the memory of this process's incomplete frames together, leaving out those that have no
// more than 1 MiB. There is no limit at first.
void frame_set_allowance(size_t size);
size_t frame_allowance_used(void);

// Sends a whole frame on a blocking socket. `descriptor` is -1 for none, and stays the caller's.
// After -EMSGSIZE nothing was sent; other errors leave the stream unusable.
int frame_send(int socket, const void *message, size_t size, int descriptor);

// The same, in steps: `*sent` starts at 0, and after -EAGAIN says where the next call goes on.
int frame_send_from(int socket, int flags, const void *message, size_t size, int descriptor,
                    size_t *sent);
