#include "ops/list/sequence.h"

#include <inttypes.h>

#include "base/util.h"

enum {
    MAX_DEPTH = 64 // freeing a sequence recurses into those that it holds
};

static const ObjectClass temporary_class = {"sequence", sequence_destroy};

void sequence_destroy(Object *object) {
    Sequence *sequence = (Sequence *)object;
    for (int64_t i = 0; i < sequence->count; i++)
        tensor_done(&sequence->items[i].tensor);
    buffer_unref(sequence->storage);
    free(sequence);
}

Status *sequence_new(const ObjectClass *class, size_t size, Sequence **ret) {
    Sequence *sequence = calloc(1, size);
    if (!sequence)
        return status_no_memory();
    object_init(&sequence->object, class);
    sequence->element_shape = shape_unknown();
    sequence->limit = -1;
    *ret = sequence;
    return NULL;
}

Status *sequence_new_temporary(Sequence **ret) {
    return sequence_new(&temporary_class, sizeof(Sequence), ret);
}

static Status *reserve(Sequence *sequence, int64_t count) {
    size_t capacity = sequence->storage ? sequence->storage->size : 0, needed = 0;
    if (__builtin_mul_overflow(count, sizeof(Item), &needed))
        return status_no_memory();
    if (needed <= capacity)
        return NULL;
    Buffer *storage = NULL;
    TRY(buffer_new(needed > 2 * capacity ? needed : 2 * capacity, &storage));
    if (sequence->count > 0)
        memcpy(storage->data, sequence->items, (size_t)sequence->count * sizeof(Item));
    buffer_unref(sequence->storage);
    sequence->storage = storage;
    sequence->items = storage->data;
    return NULL;
}

Status *sequence_resize(Sequence *sequence, int64_t count) {
    if (count < 0)
        return status_invalid("a %s cannot have %" PRId64 " items", sequence->object.class->name,
                              count);
    TRY(reserve(sequence, count));
    for (int64_t i = count; i < sequence->count; i++)
        tensor_done(&sequence->items[i].tensor);
    for (int64_t i = sequence->count; i < count; i++)
        sequence->items[i] = (Item){0};
    sequence->count = count;
    return NULL;
}

// A handle of the string kind keeps its sequence alive through the owner of its bytes.
static void release_named(void *sequence) {
    object_unref(sequence);
}

static Object *named_by(const TString *string) {
    const Buffer *owner = string->owner;
    return owner && owner->release == release_named ? owner->context : NULL;
}

// Arrays and stacks change while shared, so holding their handles could form a cycle.
static Status *admit(Sequence *sequence, const Tensor *tensor) {
    if (dtype_is_plain(tensor->dtype))
        return NULL;
    for (int64_t i = 0, count = tensor_count(tensor); i < count; i++) {
        const Object *object = tensor->dtype == DT_STRING
                                   ? named_by((const TString *)tensor->data + i)
                                   : ((Object *const *)tensor->data)[i];
        if (!object || object->class->destroy != sequence_destroy)
            continue;
        if (tensor->dtype != DT_VARIANT)
            return status_unimplemented("a %s cannot hold the handle of a %s",
                                        sequence->object.class->name, object->class->name);
        int depth = ((const Sequence *)object)->depth + 1;
        if (depth > MAX_DEPTH)
            return status_unimplemented("variants cannot nest more than %d deep", MAX_DEPTH);
        sequence->depth = (int)max64(sequence->depth, depth);
    }
    return NULL;
}

Status *sequence_set(Sequence *sequence, int64_t index, const Tensor *tensor) {
    Tensor shared = {0};
    if (tensor->data) {
        TRY(admit(sequence, tensor));
        TRY(tensor_share(tensor, &shared));
    }
    tensor_done(&sequence->items[index].tensor);
    sequence->items[index].tensor = shared;
    return NULL;
}

Status *sequence_append(Sequence *sequence, const Tensor *tensor) {
    TRY(sequence_resize(sequence, sequence->count + 1));
    return sequence_set(sequence, sequence->count - 1, tensor);
}

Status *sequence_append_all(Sequence *sequence, const Sequence *source) {
    TRY(reserve(sequence, sequence->count + source->count));
    for (int64_t i = 0; i < source->count; i++) {
        Item *item = &sequence->items[sequence->count++];
        *item = source->items[i];
        buffer_ref(item->tensor.buffer);
    }
    sequence->depth = (int)max64(sequence->depth, source->depth);
    return NULL;
}

Status *sequence_check_index(const Sequence *sequence, int64_t index) {
    if (index < 0 || index >= sequence->count)
        return status_invalid("index %" PRId64 " is outside a %s of %" PRId64 " items", index,
                              sequence->object.class->name, sequence->count);
    return NULL;
}

Status *sequence_check_dtype(const Sequence *sequence, DType dtype) {
    if (dtype != sequence->dtype)
        return status_invalid("the %s holds %s, not %s", sequence->object.class->name,
                              dtype_name(sequence->dtype), dtype_name(dtype));
    return NULL;
}

Status *sequence_check_shape(const Sequence *sequence, const Shape *shape) {
    Shape merged;
    return status_prefix(shape_merge(&sequence->element_shape, shape, &merged),
                         "the item does not fit the %s", sequence->object.class->name);
}

Status *sequence_merge_shapes(const Sequence *sequence, Shape *shape) {
    for (int64_t i = 0; i < sequence->count; i++) {
        const Tensor *item = &sequence->items[i].tensor;
        if (item->data && !shape_equal(shape, &item->shape))
            TRY(status_prefix(shape_merge(shape, &item->shape, shape), "item %" PRId64, i));
    }
    return NULL;
}

Status *sequence_at(const Tensor *tensor, int64_t i, const ObjectClass *class, Sequence **ret) {
    Tensor element = {tensor->dtype, (Object **)tensor->data + i};
    return tensor_object(&element, class, (Object **)ret);
}

Status *sequence_of(const Tensor *tensor, const ObjectClass *class, Sequence **ret) {
    if (tensor->dtype != DT_STRING)
        return tensor_object(tensor, class, (Object **)ret);
    if (tensor_count(tensor) != 2)
        return status_invalid("a handle is two strings, but this has shape %s",
                              shape_text(&tensor->shape).text);
    Object *object = named_by((const TString *)tensor->data + 1);
    if (!object || object->class != class)
        return status_new(CODE_NOT_FOUND, "the handle names no %s of this run", class->name);
    *ret = (Sequence *)object;
    return NULL;
}

static Status *output_name(Call *call, int index, Sequence *sequence) {
    Shape pair = shape_vector(2);
    TRY(call_allocate(call, index, &pair));
    const char *name = sequence->object.class->name;
    CLEANUP(buffer_unrefp) Buffer *owner = NULL;
    TRY(buffer_wrap((void *)name, strlen(name), release_named, sequence, &owner));
    object_ref(&sequence->object);
    tstring_view((TString *)call->out[index]->data + 1, owner, name, owner->size);
    return NULL;
}

Status *sequence_output(Call *call, int index, Sequence *sequence) {
    Tensor *output = call->out[index];
    if (output->dtype == DT_STRING)
        return output_name(call, index, sequence);
    return tensor_new_object(output->dtype, &sequence->object, output);
}

Status *sequence_copy(const Sequence *source, Sequence **ret) {
    CLEANUP(sequence_unrefp) Sequence *copy = NULL;
    TRY(sequence_new(source->object.class, sizeof *copy, &copy));
    copy->dtype = source->dtype;
    copy->element_shape = source->element_shape;
    copy->limit = source->limit;
    TRY(sequence_append_all(copy, source));
    *ret = take_pointer(&copy);
    return NULL;
}
