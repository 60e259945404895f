#include "graph/encode.h"

#include <stdio.h>

#include "base/util.h"
#include "graph/signature_text.h"
#include "proto/tensorflow_fields.h"

enum {
    MAX_SMALL_SIZE = 1024
};

void encode_number(Writer *writer, uint32_t number, uint64_t value) {
    if (value == 0)
        return;
    writer_tag(writer, number, WIRE_VARINT);
    writer_varint(writer, value);
}

void encode_bytes(Writer *writer, uint32_t number, const void *data, size_t size) {
    writer_tag(writer, number, WIRE_BYTES);
    writer_varint(writer, size);
    writer_append(writer, data, size);
}

void encode_text(Writer *writer, uint32_t number, const char *text) {
    if (text)
        encode_bytes(writer, number, text, strlen(text));
}

// Tensors

void encode_shape(Writer *writer, uint32_t number, const Shape *shape) {
    size_t start = writer_begin(writer, number);
    for (int i = 0; i < shape->rank; i++) {
        size_t dim = writer_begin(writer, SHAPE_DIM);
        encode_number(writer, DIM_SIZE, (uint64_t)shape->dims[i]);
        writer_end(writer, dim);
    }
    encode_number(writer, SHAPE_UNKNOWN_RANK, shape->rank == UNKNOWN);
    writer_end(writer, start);
}

// As a list of one value, which stands for any number of that value.
static void encode_first_element(Writer *writer, const Tensor *tensor) {
    DTypeClass class = dtype_class(tensor->dtype);
    size_t width = dtype_size(tensor->dtype);
    size_t start = writer_begin(writer, tensor_list_field(tensor->dtype));
    if (class == CLASS_FLOAT && width == sizeof(uint16_t))
        writer_varint(writer, *(const uint16_t *)tensor->data);
    else if (class == CLASS_FLOAT || class == CLASS_COMPLEX)
        writer_append(writer, tensor->data, width);
    else
        writer_varint(writer, (uint64_t)tensor_int(tensor, 0));
    writer_end(writer, start);
}

static bool is_one_value(const Tensor *tensor) {
    size_t size = tensor_bytes(tensor), width = dtype_size(tensor->dtype);
    if (dtype_class(tensor->dtype) == CLASS_QUANTIZED)
        return false;
    return size == width || (size > MAX_SMALL_SIZE &&
                             memcmp(tensor->data, (char *)tensor->data + width, size - width) == 0);
}

static void encode_elements(Writer *writer, const Tensor *tensor) {
    int64_t count = tensor_count(tensor);
    if (tensor->dtype == DT_STRING) {
        const TString *strings = tensor->data;
        for (int64_t i = 0; i < count; i++)
            encode_bytes(writer, TENSOR_STRINGS, strings[i].data, strings[i].size);
    } else if (is_one_value(tensor)) {
        encode_first_element(writer, tensor);
    } else if (count > 0) {
        encode_bytes(writer, TENSOR_CONTENT, tensor->data, tensor_bytes(tensor));
    }
}

static void encode_tensor(Writer *writer, uint32_t number, const Tensor *tensor, bool abridged) {
    size_t start = writer_begin(writer, number);
    if (!tensor->data && tensor->buffer) {
        writer_append(writer, tensor->buffer->data, tensor->buffer->size); // see decode.h
    } else {
        encode_number(writer, TENSOR_DTYPE, tensor->dtype);
        encode_shape(writer, TENSOR_SHAPE, &tensor->shape);
        if (tensor->data && !abridged)
            encode_elements(writer, tensor);
    }
    writer_end(writer, start);
}

bool attr_is_bulky(const Attr *attr) {
    size_t size = 0;
    for (int i = 0; attr->kind == ATTR_TENSOR && i < attr->count && size <= MAX_SMALL_SIZE; i++) {
        const Tensor *tensor = &attr->tensors[i];
        int64_t count = tensor->data ? tensor_count(tensor) : 0;
        size += (size_t)count * dtype_size(tensor->dtype);
        for (int64_t k = 0; tensor->dtype == DT_STRING && k < count && size <= MAX_SMALL_SIZE; k++)
            size += ((const TString *)tensor->data)[k].size;
    }
    return size > MAX_SMALL_SIZE;
}

// Attributes

static void encode_attr_field(Writer *writer, uint32_t number, const Attr *attr) {
    if (!attr)
        return;
    size_t start = writer_begin(writer, number);
    encode_attr_value(writer, attr, false);
    writer_end(writer, start);
}

static void encode_function(Writer *writer, uint32_t number, const AttrFunction *function) {
    size_t start = writer_begin(writer, number);
    encode_text(writer, NAMED_ATTRS_NAME, function->name);
    for (int i = 0; i < function->attrs.count; i++) {
        size_t entry = writer_begin(writer, NAMED_ATTRS_ATTR);
        encode_text(writer, ENTRY_KEY, function->attrs.items[i].name);
        encode_attr_field(writer, ENTRY_VALUE, &function->attrs.items[i]);
        writer_end(writer, entry);
    }
    writer_end(writer, start);
}

static void encode_numbers(Writer *writer, uint32_t number, const Attr *attr) {
    size_t start = attr->is_list ? writer_begin(writer, number) : 0;
    if (!attr->is_list)
        writer_tag(writer, number, attr->kind == ATTR_FLOAT ? WIRE_FIXED32 : WIRE_VARINT);
    for (int i = 0; i < attr->count; i++) {
        if (attr->kind == ATTR_FLOAT)
            writer_append(writer, &attr->floats[i], sizeof(float));
        else if (attr->kind == ATTR_INT)
            writer_varint(writer, (uint64_t)attr->ints[i]);
        else
            writer_varint(writer, attr->kind == ATTR_BOOL ? attr->bools[i] : attr->types[i]);
    }
    if (attr->is_list)
        writer_end(writer, start);
}

static void encode_item(Writer *writer, const Attr *attr, int i, bool abridged) {
    if (attr->kind == ATTR_SHAPE)
        encode_shape(writer, VALUE_SHAPE, &attr->shapes[i]);
    else if (attr->kind == ATTR_TENSOR)
        encode_tensor(writer, VALUE_TENSOR, &attr->tensors[i], abridged);
    else if (attr->kind == ATTR_FUNCTION)
        encode_function(writer, attr->is_list ? LIST_FUNCTION : VALUE_FUNCTION,
                        &attr->functions[i]);
    else
        encode_bytes(writer, attr->kind == ATTR_STRING ? VALUE_STRING : VALUE_PLACEHOLDER,
                     attr->strings[i].data, attr->strings[i].size);
}

void encode_attr_value(Writer *writer, const Attr *attr, bool abridged) {
    static const uint32_t number_fields[ATTR_PLACEHOLDER + 1] = {
        [ATTR_INT] = VALUE_INT,
        [ATTR_FLOAT] = VALUE_FLOAT,
        [ATTR_BOOL] = VALUE_BOOL,
        [ATTR_TYPE] = VALUE_TYPE,
    };
    size_t start = attr->is_list ? writer_begin(writer, VALUE_LIST) : 0;
    if (number_fields[attr->kind] && attr->count > 0)
        encode_numbers(writer, number_fields[attr->kind], attr);
    else
        for (int i = 0; i < attr->count; i++)
            encode_item(writer, attr, i, abridged);
    if (attr->is_list)
        writer_end(writer, start);
}

// Signatures

static void encode_args(Writer *writer, uint32_t number, const Signature *signature,
                        const ArgSpecs *args) {
    for (int at = 0; at < args->count; at++) {
        const ArgSpec *arg = &args->items[at];
        const AttrSpec *type = arg->type_attr ? signature_attr(signature, arg->type_attr) : NULL;
        size_t start = writer_begin(writer, number);
        encode_text(writer, ARG_NAME, arg->name);
        encode_number(writer, ARG_TYPE, arg->type_attr ? DT_INVALID : arg->dtype);
        encode_text(writer, type && type->is_list ? ARG_TYPE_LIST_ATTR : ARG_TYPE_ATTR,
                    arg->type_attr);
        encode_text(writer, ARG_NUMBER_ATTR, arg->count_attr);
        encode_number(writer, ARG_IS_REF, arg->is_ref);
        writer_end(writer, start);
    }
}

static void encode_attr_spec(Writer *writer, const AttrSpec *spec) {
    char type[32];
    snprintf(type, sizeof type, spec->is_list ? "list(%s)" : "%s", attr_kind_name(spec->kind));
    size_t start = writer_begin(writer, OP_DEF_ATTR);
    encode_text(writer, ATTR_DEF_NAME, spec->name);
    encode_text(writer, ATTR_DEF_TYPE, type);
    encode_attr_field(writer, ATTR_DEF_DEFAULT, spec->fallback);
    encode_number(writer, ATTR_DEF_HAS_MINIMUM, spec->has_minimum);
    encode_number(writer, ATTR_DEF_MINIMUM, (uint64_t)spec->minimum);
    encode_attr_field(writer, ATTR_DEF_ALLOWED, spec->allowed);
    writer_end(writer, start);
}

void encode_signature(Writer *writer, const Signature *signature) {
    encode_text(writer, OP_DEF_NAME, signature->name);
    encode_args(writer, OP_DEF_INPUT, signature, &signature->inputs);
    encode_args(writer, OP_DEF_OUTPUT, signature, &signature->outputs);
    for (int i = 0; i < signature->attr_count; i++)
        encode_attr_spec(writer, &signature->attrs[i]);
    if (signature->removal_reason) {
        size_t start = writer_begin(writer, OP_DEF_DEPRECATION);
        encode_number(writer, DEPRECATION_VERSION, (uint64_t)signature->removed_in);
        encode_text(writer, DEPRECATION_EXPLANATION, signature->removal_reason);
        writer_end(writer, start);
    }
    encode_number(writer, OP_DEF_IS_AGGREGATE, signature->is_aggregate);
    encode_number(writer, OP_DEF_IS_STATEFUL, signature->is_stateful);
    encode_number(writer, OP_DEF_IS_COMMUTATIVE, signature->is_commutative);
    encode_number(writer, OP_DEF_ALLOWS_UNINITIALIZED, signature->allows_uninitialized_input);
}
