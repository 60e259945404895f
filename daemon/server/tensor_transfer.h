// Tensors into and out of a request, inline or through a region.
#pragma once

#include "server/task.h"

// The part of a region that is still free for results. All zeros is no room.
typedef struct Room {
    uint64_t region;
    uint8_t *base; // of the region
    size_t next;
    size_t end;
} Room;

// `span` may be NULL.
Status *room_open(Task *task, const Tfd__Span *span, Room *ret);

// Checks all but the content, which has `content_size` bytes wherever it lies.
Status *tensor_check(const Tfd__Tensor *message, size_t content_size, Shape *ret);

// Checks a client's tensor. `ret` may lie in its region, and is the caller's to release, also after
// a failure.
Status *tensor_receive(Task *task, const Tfd__Tensor *message, Tensor *ret);

// How much of a room tensor_send would take.
size_t room_for_tensor(const Tensor *tensor);

// Fills in `ret`, which then depends on nothing but the task.
Status *tensor_send(Task *task, const Tensor *tensor, Room *room, Tfd__Tensor *ret);

// Replies with `outputs` that hold this one tensor.
Status *reply_with_tensor(Task *task, const Tensor *tensor, Room *room);

// As tensor_send without the content, for a tensor of any type.
Status *tensor_describe(Task *task, const Tensor *tensor, Tfd__Tensor *ret);

// An array in the task's arena. All zeros is an empty one.
typedef struct Tensors {
    Tensor *items;
    size_t count;
} Tensors;

Status *tensors_init(Tensors *tensors, Task *task, size_t count);
void tensors_done(Tensors *tensors);
