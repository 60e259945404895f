#include "server/tensor_transfer.h"

#include <inttypes.h>

#include "base/util.h"
#include "proto/sizes.h"

// A tensor's bytes as the client gave them.
typedef struct Content {
    uint8_t *data;
    size_t size;
    Buffer *region; // NULL if they came inline
} Content;

static Status *resolve_span(Task *task, const Tfd__Span *span, Content *ret) {
    Handle *handle = NULL;
    TRY(span->hold ? task_find(task, HANDLE_HOLD, span->hold, &handle)
                   : task_find(task, HANDLE_REGION, span->region, &handle));
    Buffer *region = span->hold ? handle->stored->content : handle->region;
    if (span->offset > region->size || span->size > region->size - span->offset)
        return status_invalid("%" PRIu64 " bytes at %" PRIu64 " are not within a region of %zu",
                              span->size, span->offset, region->size);
    *ret = (Content){(uint8_t *)region->data + span->offset, span->size, region};
    return NULL;
}

Status *room_open(Task *task, const Tfd__Span *span, Room *ret) {
    *ret = (Room){0};
    if (!span)
        return NULL;
    if (span->hold)
        return status_invalid("an object of the store cannot be written to");
    Content content = {0};
    TRY(resolve_span(task, span, &content));
    *ret = (Room){span->region, content.region->data, span->offset, span->offset + span->size};
    return NULL;
}

static Status *check_string_sizes(const Tfd__Tensor *message, int64_t count, size_t total) {
    if (message->n_string_sizes != (size_t)count)
        return status_invalid("%zu sizes were given for %" PRId64 " strings",
                              message->n_string_sizes, count);
    size_t sum = 0;
    bool overflow = false;
    for (int64_t i = 0; i < count; i++)
        overflow |= __builtin_add_overflow(sum, message->string_sizes[i], &sum);
    if (overflow || sum != total)
        return status_invalid("the strings' sizes do not add up to their %zu bytes", total);
    return NULL;
}

// All of the strings share one copy of the content: the store's, if that can never change.
static Status *receive_strings(const Tfd__Tensor *message, const Shape *shape, Content content,
                               Tensor *ret) {
    TRY(tensor_new(DT_STRING, shape, ret));
    if (content.size == 0)
        return NULL;
    CLEANUP(buffer_unrefp) Buffer *copy = NULL;
    const char *next = (const char *)content.data;
    if (content.region && !content.region->shared) {
        copy = buffer_ref(content.region);
    } else {
        TRY(buffer_new(content.size, &copy));
        next = memcpy(copy->data, content.data, content.size);
    }
    TString *strings = ret->data;
    for (size_t i = 0; i < message->n_string_sizes; next += message->string_sizes[i++])
        tstring_view(&strings[i], copy, next, message->string_sizes[i]);
    return NULL;
}

static Status *receive_plain(DType dtype, const Shape *shape, Content content, Tensor *ret) {
    // Kernels take a bool to be 0 or 1, which a client's byte need not be, or stay.
    if (content.region && dtype != DT_BOOL && (uintptr_t)content.data % BUFFER_ALIGNMENT == 0 &&
        content.size > 0) {
        *ret = (Tensor){dtype, content.data, buffer_ref(content.region), *shape};
        return NULL;
    }
    TRY(tensor_new(dtype, shape, ret));
    uint8_t *bytes = ret->data;
    if (dtype == DT_BOOL)
        for (size_t i = 0; i < content.size; i++)
            bytes[i] = content.data[i] != 0;
    else if (content.size > 0)
        memcpy(bytes, content.data, content.size);
    return NULL;
}

static Status *check_travels(DType dtype) {
    if (dtype_class(dtype) == CLASS_OBJECT)
        return status_unimplemented("a %s tensor cannot pass between the daemon and a client",
                                    dtype_name(dtype));
    return NULL;
}

Status *tensor_check(const Tfd__Tensor *message, size_t content_size, Shape *ret) {
    DType dtype = (DType)message->dtype;
    size_t size = 0;
    TRY(check_travels(dtype));
    TRY(shape_from_dims(message->dims, (int64_t)message->n_dims, ret));
    TRY(tensor_measure(dtype, ret, &size));
    if (dtype == DT_STRING)
        return check_string_sizes(message, shape_count(ret), content_size);
    if (content_size != size)
        return status_invalid("a %s tensor of shape %s has %zu bytes, not %zu", dtype_name(dtype),
                              shape_text(ret).text, size, content_size);
    return NULL;
}

Status *tensor_receive(Task *task, const Tfd__Tensor *message, Tensor *ret) {
    Content content = {message->content.data, message->content.len};
    Shape shape;
    if (message->span)
        TRY(resolve_span(task, message->span, &content));
    TRY(tensor_check(message, content.size, &shape));
    return message->dtype == DT_STRING ? receive_strings(message, &shape, content, ret)
                                       : receive_plain((DType)message->dtype, &shape, content, ret);
}

size_t room_for_tensor(const Tensor *tensor) {
    size_t size = tensor->dtype == DT_STRING ? 0 : tensor_bytes(tensor);
    for (int64_t i = 0; tensor->dtype == DT_STRING && i < tensor_count(tensor); i++)
        size += ((const TString *)tensor->data)[i].size;
    return size > MAX_INLINE_SIZE ? align_up(size, BUFFER_ALIGNMENT) : 0;
}

// Gives the message a span of the room, and `*ret` its address, unless the content goes inline.
static Status *take_room(Task *task, Room *room, size_t size, Tfd__Tensor *message, uint8_t **ret) {
    size_t offset = align_up(room->next, BUFFER_ALIGNMENT);
    if (size <= MAX_INLINE_SIZE || offset > room->end || size > room->end - offset)
        return NULL;
    TRY(task_new_message(task, &tfd__span__descriptor, &message->span));
    message->span->region = room->region;
    message->span->offset = offset;
    message->span->size = size;
    room->next = offset + size;
    *ret = room->base + offset;
    return NULL;
}

static Status *send_strings(Task *task, const Tensor *tensor, Room *room, Tfd__Tensor *ret) {
    const TString *strings = tensor->data;
    size_t count = ret->n_string_sizes = (size_t)tensor_count(tensor);
    ret->string_sizes = arena_alloc(&task->arena, count, sizeof *ret->string_sizes);
    if (!ret->string_sizes)
        return status_no_memory();
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        ret->string_sizes[i] = strings[i].size;
        if (__builtin_add_overflow(total, strings[i].size, &total))
            return status_no_memory();
    }

    uint8_t *target = NULL;
    TRY(take_room(task, room, total, ret, &target));
    if (!target) {
        target = total <= FRAME_MAX_SIZE ? arena_alloc(&task->arena, total, 1) : NULL;
        if (!target)
            return status_new(CODE_RESOURCE_EXHAUSTED, "no room for %zu bytes of strings", total);
        ret->content = bytes_of(target, total);
    }
    for (size_t i = 0; i < count; i++)
        if (strings[i].size > 0)
            target = mempcpy(target, strings[i].data, strings[i].size);
    return NULL;
}

static Status *send_plain(Task *task, const Tensor *tensor, Room *room, Tfd__Tensor *ret) {
    size_t size = tensor_bytes(tensor);
    uint8_t *target = NULL;
    TRY(take_room(task, room, size, ret, &target));
    if (target) {
        memcpy(target, tensor->data, size);
        return NULL;
    }
    ret->content = bytes_of(tensor->data, size);
    return task_hold(task, tensor->buffer);
}

Status *tensor_describe(Task *task, const Tensor *tensor, Tfd__Tensor *ret) {
    ret->dtype = tensor->dtype;
    ret->n_dims = (size_t)tensor->shape.rank;
    ret->dims = arena_copy(&task->arena, tensor->shape.dims, ret->n_dims, sizeof *ret->dims);
    return ret->dims ? NULL : status_no_memory();
}

Status *tensor_send(Task *task, const Tensor *tensor, Room *room, Tfd__Tensor *ret) {
    TRY(check_travels(tensor->dtype));
    TRY(tensor_describe(task, tensor, ret));
    return tensor->dtype == DT_STRING ? send_strings(task, tensor, room, ret)
                                      : send_plain(task, tensor, room, ret);
}

Status *reply_with_tensor(Task *task, const Tensor *tensor, Room *room) {
    Tfd__Outputs *reply = NULL;
    TRY(task_reply_with(task, TFD__RESPONSE__KIND_OUTPUTS, &reply));
    reply->n_values = 1;
    TRY(task_new_messages(task, &tfd__tensor__descriptor, 1, &reply->values));
    return tensor_send(task, tensor, room, reply->values[0]);
}

Status *tensors_init(Tensors *tensors, Task *task, size_t count) {
    tensors->items = arena_alloc(&task->arena, count, sizeof(Tensor));
    tensors->count = tensors->items ? count : 0;
    return tensors->items ? NULL : status_no_memory();
}

void tensors_done(Tensors *tensors) {
    for (size_t i = 0; i < tensors->count; i++)
        tensor_done(&tensors->items[i]);
}
