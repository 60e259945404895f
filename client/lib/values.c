#include "values.h"

#include <errno.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/util.h"
#include "fields.h"
#include "proto/sizes.h"
#include "tensor.h"
#include "tensorflow/c/tf_tstring.h"

enum {
    SPAN_ALIGNMENT = 64,          // the protocol's
    MIN_UNCACHED_SIZE = 32 << 20, // a copy that would not stay in the cache anyway
};

// More than any process holds, and far from overflow. Only views of the same bytes add up to it.
#define MAX_CONTENT_SIZE ((size_t)PTRDIFF_MAX / 4)

static size_t room_for(size_t content_size) {
    return content_size > MAX_INLINE_SIZE ? align_up(content_size, SPAN_ALIGNMENT) : 0;
}

size_t value_size(const TF_Tensor *tensor) {
    if (tensor->type != TF_STRING)
        return (size_t)tensor->element_count * TF_DataTypeSize(tensor->type);
    const TF_TString *strings = tensor->storage->data;
    size_t size = 0;
    for (int64_t i = 0; i < tensor->element_count && size <= MAX_CONTENT_SIZE; i++)
        size += TF_TString_GetSize(&strings[i]);
    return size;
}

bool value_measure(const TF_Tensor *tensor, int position, size_t *room_size, TF_Status *status) {
    if (!tensor)
        return FAIL(status, TF_INVALID_ARGUMENT, "the tensor of input %d is NULL", position);
    size_t width = tensor->type == TF_STRING ? sizeof(TF_TString) : TF_DataTypeSize(tensor->type);
    if (width == 0)
        return FAIL(status, TF_INVALID_ARGUMENT, "input %d has type %d, which cannot be fed",
                    position, tensor->type);
    size_t needed;
    if (__builtin_mul_overflow(tensor->element_count, width, &needed) ||
        needed > tensor->storage->length)
        return FAIL(status, TF_INVALID_ARGUMENT,
                    "input %d has %zu bytes, too few for its %lld elements of %zu bytes", position,
                    tensor->storage->length, (long long)tensor->element_count, width);
    *room_size += room_for(value_size(tensor));
    return *room_size <= MAX_CONTENT_SIZE || fail_no_memory(status);
}

void span_write(Writer *writer, uint32_t tag, const Region *region, size_t offset, size_t size) {
    size_t opened = write_open(writer, tag);
    write_number(writer, tfd_Span_region_tag, region->id);
    write_number(writer, tfd_Span_offset_tag, offset);
    write_number(writer, tfd_Span_size_tag, size);
    write_close(writer, opened);
}

void value_copy(const TF_Tensor *tensor, size_t size, uint8_t *target) {
    if (tensor->type != TF_STRING) {
        memcpy(target, tensor->storage->data, size);
        return;
    }
    const TF_TString *strings = tensor->storage->data;
    for (int64_t i = 0; i < tensor->element_count; i++) {
        size_t length = TF_TString_GetSize(&strings[i]);
        if (length)
            target = mempcpy(target, TF_TString_GetDataPointer(&strings[i]), length);
    }
}

// Writes the field that holds or locates `size` bytes, and returns where they go; NULL on failure.
static uint8_t *place_content(Writer *writer, size_t size, Room *room) {
    const Region *region = room->region;
    size_t needed = room_for(size);
    if (needed == 0 || !region || needed > region->mapping.size - room->used)
        return write_blank(writer, tfd_Tensor_content_tag, size);
    span_write(writer, tfd_Tensor_span_tag, region, room->used, size);
    room->used += needed;
    return region->mapping.data + room->used - needed;
}

static void write_string_sizes(Writer *writer, const TF_Tensor *tensor) {
    const TF_TString *strings = tensor->storage->data;
    size_t opened = write_open(writer, tfd_Tensor_string_sizes_tag);
    for (int64_t i = 0; i < tensor->element_count; i++)
        write_varint(writer, TF_TString_GetSize(&strings[i]));
    write_close(writer, opened);
}

static void write_description(Writer *writer, const TF_Tensor *tensor) {
    write_number(writer, tfd_Tensor_dtype_tag, tensor->type);
    if (tensor->rank > 0) {
        size_t dims = write_open(writer, tfd_Tensor_dims_tag);
        for (int i = 0; i < tensor->rank; i++)
            write_varint(writer, (uint64_t)tensor->dims[i]);
        write_close(writer, dims);
    }
    if (tensor->type == TF_STRING && tensor->element_count > 0)
        write_string_sizes(writer, tensor);
}

// memcpy would see only one slice, so it would use the cache, and first read what it replaces.
static void copy_past_cache(uint8_t *target, const uint8_t *source, size_t size) {
    size_t done = 0;
#ifdef __SSE2__
    const size_t width = sizeof(__m128i);
    size_t whole = (uintptr_t)target % width == 0 ? size - size % width : 0;
    for (; done < whole; done += width)
        _mm_stream_si128((__m128i *)(target + done),
                         _mm_loadu_si128((const __m128i *)(source + done)));
    _mm_sfence();
#endif
    memcpy(target + done, source + done, size - done);
}

static void copy_unless_stopped(const TF_Tensor *tensor, size_t size, uint8_t *target,
                                const Room *room) {
    if (size <= VALUE_COPY_SLICE || tensor->type == TF_STRING || !room->is_stopped) {
        value_copy(tensor, size, target);
        return;
    }
    const uint8_t *source = tensor->storage->data;
    for (size_t at = 0; at < size && !room->is_stopped(room->context); at += VALUE_COPY_SLICE) {
        size_t length = size - at < VALUE_COPY_SLICE ? size - at : VALUE_COPY_SLICE;
        if (size < MIN_UNCACHED_SIZE)
            memcpy(target + at, source + at, length);
        else
            copy_past_cache(target + at, source + at, length);
    }
}

void value_write(Writer *writer, uint32_t tag, const TF_Tensor *tensor, Room *room) {
    size_t opened = write_open(writer, tag);
    write_description(writer, tensor);
    size_t size = value_size(tensor);
    uint8_t *target = size ? place_content(writer, size, room) : NULL;
    if (target && target != tensor->storage->data) // a kernel's output may be there already
        copy_unless_stopped(tensor, size, target, room);
    write_close(writer, opened);
}

void value_write_held(Writer *writer, uint32_t tag, const TF_Tensor *tensor, uint64_t hold,
                      size_t offset) {
    size_t opened = write_open(writer, tag);
    write_description(writer, tensor);
    tfd_Span span = {.hold = hold, .offset = offset, .size = value_size(tensor)};
    write_message(writer, tfd_Tensor_span_tag, tfd_Span_fields, &span);
    write_close(writer, opened);
}

// Where the strings' bytes start, if they are views that lie end to end; or NULL.
static const char *joined_start(const TF_Tensor *tensor) {
    const TF_TString *strings = tensor->storage->data;
    const char *start = NULL, *next = NULL;
    for (int64_t i = 0; i < tensor->element_count; i++) {
        size_t size = TF_TString_GetSize(&strings[i]);
        const char *data = TF_TString_GetDataPointer(&strings[i]);
        if (size == 0)
            continue;
        if (TF_TString_GetType(&strings[i]) != TF_TSTR_VIEW || (start && data != next))
            return NULL;
        start = start ? start : data;
        next = data + size;
    }
    return start;
}

Area *value_area(const TF_Tensor *tensor, size_t *ret_offset) {
    if (!areas_exist())
        return NULL;
    const Storage *storage = tensor->storage;
    const void *start = storage->foreign ? storage->data : NULL;
    if (tensor->type == TF_STRING)
        start = joined_start(tensor);
    size_t size = start ? value_size(tensor) : 0;
    Area *area = size ? area_find(start, size) : NULL;
    if (area)
        *ret_offset = (size_t)((const uint8_t *)start - area->mapping.data);
    return area;
}

Area *value_hold(const TF_Tensor *tensor, const Connection *connection, size_t *ret_offset) {
    if (!areas_exist() || room_for(value_size(tensor)) == 0)
        return NULL;
    Area *area = value_area(tensor, ret_offset);
    if (area && !connection_owns(connection, area->hold))
        area_unref(&area);
    return area;
}

static bool read_dims(Wire packed, Value *value) {
    for (uint64_t dim; value->rank < VALUE_MAX_RANK && wire_varint(&packed, &dim);) {
        if (dim > INT64_MAX ||
            __builtin_mul_overflow(value->element_count, dim, &value->element_count))
            return false;
        value->dims[value->rank++] = (int64_t)dim;
    }
    return packed.size == 0;
}

static bool read_span(Wire message, tfd_Span *span) {
    for (WireField field; wire_next(&message, &field);) {
        if (field.number == tfd_Span_region_tag)
            span->region = field.value;
        else if (field.number == tfd_Span_offset_tag)
            span->offset = field.value;
        else if (field.number == tfd_Span_size_tag)
            span->size = field.value;
    }
    return message.size == 0;
}

bool value_parse(Wire message, Value *value) {
    *value = (Value){.element_count = 1};
    bool good = true;
    for (WireField field; good && wire_next(&message, &field);) {
        if (field.number == tfd_Tensor_dtype_tag)
            value->type = (TF_DataType)field.value;
        else if (field.number == tfd_Tensor_dims_tag)
            good = field.type == WIRE_BYTES && read_dims(field.bytes, value);
        else if (field.number == tfd_Tensor_content_tag)
            value->content = field.bytes;
        else if (field.number == tfd_Tensor_span_tag)
            good = read_span(field.bytes, &value->span);
        else if (field.number == tfd_Tensor_string_sizes_tag)
            value->string_sizes = field.bytes;
    }
    return good && message.size == 0 && !(value->span.size && value->content.size);
}

bool value_locate(Value *value, const Region *region) {
    const tfd_Span *span = &value->span;
    if (span->size == 0)
        return true;
    if (!region || span->region != region->id || span->offset > region->mapping.size ||
        span->size > region->mapping.size - span->offset)
        return false;
    value->content = (Wire){region->mapping.data + span->offset, span->size};
    return true;
}

static int fill_strings(Value *value, Area *area, TF_TString *strings) {
    for (size_t i = 0; i < value->element_count; i++) {
        uint64_t size = 0;
        Wire bytes;
        if (!wire_varint(&value->string_sizes, &size) || !wire_bytes(&value->content, size, &bytes))
            return -EPROTO;
        if (area)
            TF_TString_AssignViewWithOwner(&strings[i], (const char *)bytes.data, size,
                                           &area->owner);
        else
            TF_TString_Copy(&strings[i], (const char *)bytes.data, size);
        if (TF_TString_GetSize(&strings[i]) != size)
            return -ENOMEM;
    }
    return value->content.size || value->string_sizes.size ? -EPROTO : 0;
}

static int make_strings(Value *value, Area *area, TF_Tensor **ret) {
    if (value->element_count > value->string_sizes.size)
        return -EPROTO;
    *ret = TF_AllocateTensor(TF_STRING, value->dims, value->rank,
                             value->element_count * sizeof(TF_TString));
    return *ret ? fill_strings(value, area, (*ret)->storage->data) : -ENOMEM;
}

static int make_numbers(const Value *value, Area *area, TF_Tensor **ret) {
    size_t width = TF_DataTypeSize(value->type), size;
    if (width == 0 || __builtin_mul_overflow(value->element_count, width, &size) ||
        size != value->content.size)
        return -EPROTO;
    *ret = area ? area_tensor(area, value->type, value->dims, value->rank, size)
                : TF_AllocateTensor(value->type, value->dims, value->rank, size);
    if (*ret && size && !area)
        memcpy((*ret)->storage->data, value->content.data, size);
    return *ret ? 0 : -ENOMEM;
}

int value_make(Value *value, Area *area, TF_Tensor **ret) {
    return value->type == TF_STRING ? make_strings(value, area, ret)
                                    : make_numbers(value, area, ret);
}

int value_read(Wire message, const Region *region, size_t *room_size, TF_Tensor **ret) {
    Value value;
    if (!value_parse(message, &value) || !value_locate(&value, region))
        return -EPROTO;
    *room_size += room_for(value.content.size);
    return value_make(&value, NULL, ret);
}

TF_Tensor *value_from_reply(Call *call, const Region *region, size_t *room_size,
                            TF_Status *status) {
    TF_Tensor *tensor = NULL;
    int error = value_read(find_bytes(call->reply.body, tfd_Outputs_values_tag), region, room_size,
                           &tensor);
    if (!error)
        return tensor;
    TF_DeleteTensor(tensor);
    error == -ENOMEM ? fail_no_memory(status) : call_garbled(call, status);
    return NULL;
}
