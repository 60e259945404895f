#include "attributes.h"

#include "attr_value.h"
#include "base/util.h"
#include "buffer.h"
#include "op_defs.h"
#include "tensor_proto.h"

// As an OpDef names them.
static const char *const type_names[] = {
    [TF_ATTR_STRING] = "string", [TF_ATTR_INT] = "int",
    [TF_ATTR_FLOAT] = "float",   [TF_ATTR_BOOL] = "bool",
    [TF_ATTR_TYPE] = "type",     [TF_ATTR_SHAPE] = "shape",
    [TF_ATTR_TENSOR] = "tensor", [TF_ATTR_PLACEHOLDER] = "placeholder",
    [TF_ATTR_FUNC] = "func",
};

bool attribute_fetch(const TF_Operation *oper, const Attribute *attr, Errand *errand, Wire *ret,
                     TF_Status *status) {
    *ret = attr->value;
    if (!attr->is_abridged)
        return true;
    if (!errand->call.connection && !errand_begin(errand, true, status))
        return false;
    tfd_GetAttr request = {graph_locate(oper->graph, errand->call.connection, status), oper->id,
                           from_bytes(&attr->name)};
    return request.graph && ask_serialized(&errand->call, tfd_Request_get_attr_tag,
                                           tfd_GetAttr_fields, &request, ret, status);
}

// TensorFlow's getters differ in the code that they give when there is no such attribute.
static bool find(TF_Operation *oper, const char *name, TF_Code if_absent, Attribute *ret,
                 TF_Status *status) {
    status_reset(status);
    return operation_check_named(oper, name, status) &&
           (operation_attr(oper, text_bytes(name), ret) ||
            FAIL(status, if_absent, "operation '%s' has no attribute '%s'", oper->name, name));
}

bool attribute_open_as(const Attribute *attr, Wire value, TF_AttrType type, bool is_list,
                       Items *ret, TF_Status *status) {
    AttrReader reader = attr_value_open(value);
    *ret = reader.items;
    if (reader.is_list == is_list && (reader.has_type ? reader.type == type : is_list))
        return true;
    return FAIL(status, TF_INVALID_ARGUMENT, "attribute '%.*s' is not %s %s", (int)attr->name.size,
                (const char *)attr->name.data, is_list ? "a list of" : "a single",
                type_names[type]);
}

static bool get_single(TF_Operation *oper, const char *name, TF_AttrType type, TF_Code if_absent,
                       WireField *ret, TF_Status *status) {
    Attribute attr;
    Items items;
    return find(oper, name, if_absent, &attr, status) &&
           attribute_open_as(&attr, attr.value, type, false, &items, status) &&
           items_next(&items, ret);
}

static bool get_list(TF_Operation *oper, const char *name, TF_AttrType type, TF_Code if_absent,
                     Items *ret, TF_Status *status) {
    Attribute attr;
    return find(oper, name, if_absent, &attr, status) &&
           attribute_open_as(&attr, attr.value, type, true, ret, status);
}

// Names and metadata

int TF_OperationGetNumAttrs(TF_Operation *oper) {
    return oper ? oper->attr_count : 0;
}

static bool attr_at(TF_Operation *oper, int index, Attribute *ret) {
    if (index < 0 || index >= TF_OperationGetNumAttrs(oper))
        return false;
    Wire rest = oper->attrs;
    for (Wire skipped; index > 0; index--)
        next_bytes(&rest, oper->attr_tag, &skipped);
    return operation_next_attr(oper, &rest, ret);
}

int TF_OperationGetAttrNameLength(TF_Operation *oper, int index) {
    Attribute attr;
    return attr_at(oper, index, &attr) ? (int)attr.name.size : -1;
}

void TF_OperationGetAttrName(TF_Operation *oper, int index, char *name, TF_Status *status) {
    status_reset(status);
    Attribute attr;
    if (!oper || !name)
        operation_check_named(oper, name, status);
    else if (!attr_at(oper, index, &attr))
        status_format(status, TF_OUT_OF_RANGE, "the operation has no attribute %d", index);
    else
        memcpy(name, attr.name.data, attr.name.size);
}

// Of an empty list. One that the op does not declare counts as a list of integers.
static TF_AttrType declared_type(TF_Operation *oper, const char *name, TF_Status *status) {
    Wire op_def, attr_def;
    if (!op_def_find(oper->graph, oper->type, &op_def, status) ||
        !find_named(op_def, OP_DEF_ATTR, text_bytes(name), &attr_def))
        return TF_ATTR_INT;
    Wire text = find_bytes(attr_def, ATTR_DEF_TYPE); // such as "list(int)"
    for (TF_AttrType type = 0; type < COUNT_OF(type_names); type++)
        if (memmem(text.data, text.size, type_names[type], strlen(type_names[type])))
            return type;
    return TF_ATTR_INT;
}

static int64_t total_size(AttrReader reader) {
    if (reader.count == 0 || (reader.type != TF_ATTR_STRING && reader.type != TF_ATTR_SHAPE))
        return -1;
    int64_t total = 0;
    for (WireField item; items_next(&reader.items, &item);) {
        int64_t size = reader.type == TF_ATTR_STRING ? (int64_t)item.bytes.size
                                                     : shape_proto_read(item.bytes, NULL, 0);
        total += reader.is_list ? max64(size, 0) : size;
    }
    return total;
}

TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation *oper, const char *name,
                                            TF_Status *status) {
    Attribute attr;
    if (!find(oper, name, TF_INVALID_ARGUMENT, &attr, status))
        return (TF_AttrMetadata){.list_size = -1, .total_size = -1};
    AttrReader reader = attr_value_open(attr.value);
    if (!reader.has_type)
        reader.type = declared_type(oper, name, status);
    return (TF_AttrMetadata){reader.is_list, reader.is_list ? reader.count : -1, reader.type,
                             total_size(reader)};
}

void TF_OperationGetAttrValueProto(TF_Operation *oper, const char *name, TF_Buffer *value,
                                   TF_Status *status) {
    Attribute attr;
    CLEANUP(errand_done) Errand errand = {0};
    Wire bytes;
    if (find(oper, name, TF_INVALID_ARGUMENT, &attr, status) &&
        check_result_buffer(value, "AttrValue", status) &&
        attribute_fetch(oper, &attr, &errand, &bytes, status))
        buffer_fill(value, bytes.data, bytes.size, status);
}

// Strings

void TF_OperationGetAttrString(TF_Operation *oper, const char *name, void *value, size_t max_length,
                               TF_Status *status) {
    WireField item;
    if (get_single(oper, name, TF_ATTR_STRING, TF_INVALID_ARGUMENT, &item, status) && max_length)
        memcpy(value, item.bytes.data, item.bytes.size < max_length ? item.bytes.size : max_length);
}

static void refuse_storage(const char *name, TF_Status *status) {
    status_format(status, TF_INVALID_ARGUMENT, "the storage is too small for attribute '%s'", name);
}

void TF_OperationGetAttrStringList(TF_Operation *oper, const char *name, void **values,
                                   size_t *lengths, int max_count, void *storage,
                                   size_t storage_size, TF_Status *status) {
    Items items;
    WireField item;
    if (!get_list(oper, name, TF_ATTR_STRING, TF_INVALID_ARGUMENT, &items, status))
        return;
    for (int i = 0; i < max_count && items_next(&items, &item); i++) {
        values[i] = storage;
        lengths[i] = item.bytes.size;
        if (item.bytes.size > storage_size) {
            refuse_storage(name, status);
            return;
        }
        if (item.bytes.size > 0)
            storage = mempcpy(storage, item.bytes.data, item.bytes.size);
        storage_size -= item.bytes.size;
    }
}

// Numbers. On a little-endian machine, the value of each type is the first bytes of its field's.

static void get_number(TF_Operation *oper, const char *name, TF_AttrType type, void *value,
                       size_t size, TF_Status *status) {
    WireField item;
    if (get_single(oper, name, type, TF_NOT_FOUND, &item, status))
        memcpy(value, &item.value, size);
}

static void get_numbers(TF_Operation *oper, const char *name, TF_AttrType type, void *values,
                        size_t size, int max_count, TF_Status *status) {
    Items items;
    WireField item;
    if (get_list(oper, name, type, TF_INVALID_ARGUMENT, &items, status))
        for (int i = 0; i < max_count && items_next(&items, &item); i++)
            memcpy((char *)values + (size_t)i * size, &item.value, size);
}

void TF_OperationGetAttrInt(TF_Operation *oper, const char *name, int64_t *value,
                            TF_Status *status) {
    get_number(oper, name, TF_ATTR_INT, value, sizeof *value, status);
}

void TF_OperationGetAttrIntList(TF_Operation *oper, const char *name, int64_t *values,
                                int max_count, TF_Status *status) {
    get_numbers(oper, name, TF_ATTR_INT, values, sizeof *values, max_count, status);
}

void TF_OperationGetAttrFloat(TF_Operation *oper, const char *name, float *value,
                              TF_Status *status) {
    get_number(oper, name, TF_ATTR_FLOAT, value, sizeof *value, status);
}

void TF_OperationGetAttrFloatList(TF_Operation *oper, const char *name, float *values,
                                  int max_count, TF_Status *status) {
    get_numbers(oper, name, TF_ATTR_FLOAT, values, sizeof *values, max_count, status);
}

void TF_OperationGetAttrBool(TF_Operation *oper, const char *name, unsigned char *value,
                             TF_Status *status) {
    get_number(oper, name, TF_ATTR_BOOL, value, sizeof *value, status);
}

void TF_OperationGetAttrBoolList(TF_Operation *oper, const char *name, unsigned char *values,
                                 int max_count, TF_Status *status) {
    get_numbers(oper, name, TF_ATTR_BOOL, values, sizeof *values, max_count, status);
}

void TF_OperationGetAttrType(TF_Operation *oper, const char *name, TF_DataType *value,
                             TF_Status *status) {
    get_number(oper, name, TF_ATTR_TYPE, value, sizeof *value, status);
}

void TF_OperationGetAttrTypeList(TF_Operation *oper, const char *name, TF_DataType *values,
                                 int max_count, TF_Status *status) {
    get_numbers(oper, name, TF_ATTR_TYPE, values, sizeof *values, max_count, status);
}

// Shapes

void TF_OperationGetAttrShape(TF_Operation *oper, const char *name, int64_t *dims, int max_count,
                              TF_Status *status) {
    WireField item;
    if (get_single(oper, name, TF_ATTR_SHAPE, TF_NOT_FOUND, &item, status))
        shape_proto_read(item.bytes, dims, max_count);
}

void TF_OperationGetAttrShapeList(TF_Operation *oper, const char *name, int64_t **dims, int *ranks,
                                  int max_count, int64_t *storage, int storage_count,
                                  TF_Status *status) {
    Items items;
    WireField item;
    if (!get_list(oper, name, TF_ATTR_SHAPE, TF_NOT_FOUND, &items, status))
        return;
    for (int i = 0; i < max_count && items_next(&items, &item); i++) {
        dims[i] = storage;
        ranks[i] = shape_proto_read(item.bytes, storage, storage_count);
        if (ranks[i] <= 0)
            continue;
        if (ranks[i] > storage_count) {
            refuse_storage(name, status);
            return;
        }
        storage += ranks[i];
        storage_count -= ranks[i];
    }
}

void TF_OperationGetAttrTensorShapeProto(TF_Operation *oper, const char *name, TF_Buffer *value,
                                         TF_Status *status) {
    WireField item;
    if (get_single(oper, name, TF_ATTR_SHAPE, TF_INVALID_ARGUMENT, &item, status) &&
        check_result_buffer(value, "TensorShapeProto", status))
        buffer_fill(value, item.bytes.data, item.bytes.size, status);
}

void TF_OperationGetAttrTensorShapeProtoList(TF_Operation *oper, const char *name,
                                             TF_Buffer **values, int max_count, TF_Status *status) {
    Items items;
    WireField item;
    if (!get_list(oper, name, TF_ATTR_SHAPE, TF_INVALID_ARGUMENT, &items, status))
        return;
    for (int i = 0; i < max_count && items_next(&items, &item); i++) {
        values[i] = buffer_from(item.bytes, status);
        if (values[i])
            continue;
        while (i > 0)
            TF_DeleteBuffer(take_pointer(&values[--i]));
        return;
    }
}

// Tensors

static void get_tensors(TF_Operation *oper, const char *name, bool is_list, TF_Tensor **values,
                        int max_count, TF_Status *status) {
    Attribute attr;
    CLEANUP(errand_done) Errand errand = {0};
    Wire value;
    Items items;
    WireField item;
    if (!find(oper, name, TF_NOT_FOUND, &attr, status) ||
        !attribute_fetch(oper, &attr, &errand, &value, status) ||
        !attribute_open_as(&attr, value, TF_ATTR_TENSOR, is_list, &items, status))
        return;
    for (int i = 0; i < max_count && items_next(&items, &item); i++) {
        values[i] = tensor_proto_read(item.bytes, status);
        if (values[i])
            continue;
        while (i > 0)
            TF_DeleteTensor(take_pointer(&values[--i]));
        return;
    }
}

void TF_OperationGetAttrTensor(TF_Operation *oper, const char *name, TF_Tensor **value,
                               TF_Status *status) {
    if (!value) {
        status_format(status, TF_INVALID_ARGUMENT, "the place for the tensor is NULL");
        return;
    }
    *value = NULL;
    get_tensors(oper, name, false, value, 1, status);
}

void TF_OperationGetAttrTensorList(TF_Operation *oper, const char *name, TF_Tensor **values,
                                   int max_count, TF_Status *status) {
    get_tensors(oper, name, true, values, max_count, status);
}
