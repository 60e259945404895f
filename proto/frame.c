#include "proto/frame.h"

#include <endian.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

// A frame's memory is not kept for a smaller message once it is larger than this.
#define KEPT_CAPACITY ((size_t)1 << 20)
#define GROWTH 4

// The most that Linux passes at once.
#define MAX_PASSED 253

// Has room for them all: the kernel would close the rest on this thread, which may block.
typedef union Control {
    struct cmsghdr header;
    char space[CMSG_SPACE(MAX_PASSED * sizeof(int))];
} Control;

static void close_plainly(int descriptor) {
    close(descriptor);
}

static void (*close_descriptor)(int descriptor) = close_plainly;

void frame_set_closer(void (*closer)(int descriptor)) {
    close_descriptor = closer;
}

static _Atomic size_t allowance = SIZE_MAX, allowance_used;

void frame_set_allowance(size_t size) {
    allowance = size;
}

size_t frame_allowance_used(void) {
    return allowance_used;
}

static bool claim(Frame *frame, size_t size) {
    size_t more = size - frame->claimed;
    frame->claimed = size;
    return atomic_fetch_add(&allowance_used, more) + more <= allowance;
}

static void drop_claim(Frame *frame) {
    if (frame->claimed > 0)
        allowance_used -= frame->claimed;
    frame->claimed = 0;
}

int frame_take_descriptor(Frame *frame) {
    int descriptor = frame->has_descriptor ? frame->descriptor : -1;
    frame->has_descriptor = false;
    return descriptor;
}

static void drop_descriptor(Frame *frame) {
    if (frame->has_descriptor)
        close_descriptor(frame_take_descriptor(frame));
}

void frame_done(Frame *frame) {
    drop_descriptor(frame);
    drop_claim(frame);
    free(frame->data);
    *frame = (Frame){0};
}

static int resize(Frame *frame, size_t size) {
    if (size > FRAME_MAX_SIZE)
        return -EMSGSIZE;
    if (size > frame->capacity || (frame->capacity > KEPT_CAPACITY && size < frame->capacity)) {
        uint8_t *data = malloc(size ? size : 1);
        if (data) {
            free(frame->data);
            frame->data = data;
            frame->capacity = size;
        }
    }
    if (size > frame->capacity)
        return -ENOMEM;
    frame->size = size;
    return 0;
}

int frame_reset(Frame *frame, size_t size) {
    drop_descriptor(frame);
    return resize(frame, size);
}

static int keep_descriptors(struct msghdr *message, Frame *frame) {
    struct cmsghdr *control = CMSG_FIRSTHDR(message);
    if (!control || control->cmsg_level != SOL_SOCKET || control->cmsg_type != SCM_RIGHTS)
        return 0;
    int error = 0;
    for (size_t i = 0; i < (control->cmsg_len - CMSG_LEN(0)) / sizeof(int); i++) {
        if (frame->has_descriptor)
            error = -EPROTO;
        drop_descriptor(frame);
        memcpy(&frame->descriptor, CMSG_DATA(control) + i * sizeof(int), sizeof(int));
        frame->has_descriptor = true;
    }
    return error;
}

// Receives into `part` until the frame has `end` bytes; `part` holds those from `start` on.
static int receive_part(int socket, int flags, Frame *frame, uint8_t *part, size_t start,
                        size_t end) {
    while (frame->received < end) {
        Control control;
        struct iovec rest = {part + (frame->received - start), end - frame->received};
        struct msghdr message = {.msg_iov = &rest,
                                 .msg_iovlen = 1,
                                 .msg_control = &control,
                                 .msg_controllen = sizeof control};
        ssize_t count = TEMP_FAILURE_RETRY(recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC));
        if (count <= 0)
            return count == 0 ? -ECONNRESET : -errno;
        frame->received += (size_t)count;
        int error = keep_descriptors(&message, frame);
        if (error)
            return error;
        if (flags & MSG_DONTWAIT && frame->received < end)
            return -EAGAIN;
    }
    return 0;
}

static size_t announced_size(const Frame *frame) {
    uint32_t size = 0;
    memcpy(&size, frame->header, sizeof size);
    return le32toh(size);
}

static int receive_header(int socket, int flags, Frame *frame) {
    if (frame->received == 0)
        drop_descriptor(frame);
    int error = receive_part(socket, flags, frame, frame->header, 0, FRAME_HEADER_SIZE);
    if (error)
        return error;
    size_t size = announced_size(frame);
    if (size > FRAME_MAX_SIZE)
        return -EMSGSIZE;
    error = resize(frame, size > frame->capacity && size > KEPT_CAPACITY ? KEPT_CAPACITY : size);
    frame->size = error ? 0 : size;
    return error;
}

// Memory grows with what has come, so that a header alone cannot claim much.
static int receive_message(int socket, int flags, Frame *frame) {
    for (;;) {
        size_t room = frame->size < frame->capacity ? frame->size : frame->capacity;
        int error = receive_part(socket, flags, frame, frame->data, FRAME_HEADER_SIZE,
                                 FRAME_HEADER_SIZE + room);
        if (error || room == frame->size)
            return error;
        room = room < frame->size / GROWTH ? room * GROWTH : frame->size;
        if (!claim(frame, room))
            return -ENOBUFS;
        uint8_t *data = realloc(frame->data, room);
        if (!data)
            return -ENOMEM;
        frame->data = data;
        frame->capacity = room;
    }
}

int frame_receive(int socket, int flags, Frame *frame) {
    int error = frame->received < FRAME_HEADER_SIZE ? receive_header(socket, flags, frame) : 0;
    if (!error)
        error = receive_message(socket, flags, frame);
    if (error != -EAGAIN)
        drop_claim(frame);
    if (error != -EAGAIN && error != -ENOMEM)
        frame->received = 0;
    return error;
}

int frame_skip(int socket, Frame *frame) {
    size_t end = FRAME_HEADER_SIZE + announced_size(frame);
    int error = 0;
    while (!error && frame->received < end) {
        uint8_t part[4096];
        size_t start = frame->received;
        error = receive_part(socket, 0, frame, part, start,
                             end - start < sizeof part ? end : start + sizeof part);
    }
    frame->received = frame->size = 0;
    return error;
}

static void attach(struct msghdr *message, Control *control, int descriptor) {
    *control = (Control){.space = {0}};
    control->header.cmsg_level = SOL_SOCKET;
    control->header.cmsg_type = SCM_RIGHTS;
    control->header.cmsg_len = CMSG_LEN(sizeof descriptor);
    memcpy(control->space + CMSG_LEN(0), &descriptor, sizeof descriptor);
    message->msg_control = control;
    message->msg_controllen = CMSG_SPACE(sizeof descriptor);
}

int frame_send_from(int socket, int flags, const void *message, size_t size, int descriptor,
                    size_t *sent) {
    if (size > FRAME_MAX_SIZE)
        return -EMSGSIZE;
    uint32_t header = htole32((uint32_t)size);
    while (*sent < FRAME_HEADER_SIZE + size) {
        size_t of_header = *sent < FRAME_HEADER_SIZE ? *sent : FRAME_HEADER_SIZE;
        size_t of_message = *sent - of_header;
        struct iovec parts[] = {{(char *)&header + of_header, FRAME_HEADER_SIZE - of_header},
                                {size ? (char *)message + of_message : NULL, size - of_message}};
        struct msghdr rest = {.msg_iov = parts, .msg_iovlen = 2};
        Control control;
        if (descriptor >= 0 && *sent == 0)
            attach(&rest, &control, descriptor);
        ssize_t count = TEMP_FAILURE_RETRY(sendmsg(socket, &rest, flags | MSG_NOSIGNAL));
        if (count < 0)
            return -errno;
        *sent += (size_t)count;
        if (flags & MSG_DONTWAIT && *sent < FRAME_HEADER_SIZE + size)
            return -EAGAIN;
    }
    return 0;
}

int frame_send(int socket, const void *message, size_t size, int descriptor) {
    size_t sent = 0;
    return frame_send_from(socket, 0, message, size, descriptor, &sent);
}
