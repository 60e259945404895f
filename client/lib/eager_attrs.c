// Setting a TFE_Op's attributes, each of which is appended to its NodeDef.
#include "attr_value.h"
#include "base/util.h"
#include "eager_op.h"

Wire op_attr(const TFE_Op *op, const char *name) {
    Wire entry;
    bool found = find_named(written(&op->node_def), NODE_ATTR, text_bytes(name), &entry);
    return found ? find_bytes(entry, ENTRY_VALUE) : (Wire){0};
}

Wire op_attr_or_default(const TFE_Op *op, const char *name) {
    const DeclaredAttr *declared = signature_attr(op->signature, name);
    Wire value = op_attr(op, name);
    return value.size == 0 && declared ? declared->fallback : value;
}

// Writes the fields of an AttrValue.
typedef bool ValueWriter(Writer *writer, const void *value, TF_Status *status);

static void set(TFE_Op *op, const char *name, ValueWriter *write_value, const void *value,
                TF_Status *status) {
    if (!name) {
        status_format(status, TF_INVALID_ARGUMENT, "an attribute's name is NULL");
        return;
    }
    if (op_attr(op, name).data)
        return;
    Writer *writer = &op->node_def;
    size_t old_size = writer->size, entry = write_open(writer, NODE_ATTR);
    write_text(writer, ENTRY_KEY, name);
    size_t opened = write_open(writer, ENTRY_VALUE);
    if (write_value(writer, value, status)) {
        write_end(writer, opened);
        write_end(writer, entry);
    } else {
        writer->size = old_size;
        status_prefix(status, name);
    }
}

static bool write_values(Writer *writer, const void *values, TF_Status *status) {
    return attr_value_write(writer, values, status);
}

static void set_checked(TFE_Op *op, const char *name, AttrValues values, TF_Status *status) {
    if (op_begin(op, status))
        set(op, name, write_values, &values, status);
}

static void set_values(TFE_Op *op, const char *name, AttrValues values) {
    if (op)
        set(op, name, write_values, &values, &op->fault);
}

void TFE_OpSetAttrString(TFE_Op *op, const char *name, const void *value, size_t length) {
    set_values(op, name, (AttrValues){TF_ATTR_STRING, &value, 1, .lengths = &length});
}

void TFE_OpSetAttrInt(TFE_Op *op, const char *name, int64_t value) {
    set_values(op, name, (AttrValues){TF_ATTR_INT, &value, 1});
}

void TFE_OpSetAttrFloat(TFE_Op *op, const char *name, float value) {
    set_values(op, name, (AttrValues){TF_ATTR_FLOAT, &value, 1});
}

void TFE_OpSetAttrBool(TFE_Op *op, const char *name, unsigned char value) {
    set_values(op, name, (AttrValues){TF_ATTR_BOOL, &value, 1});
}

void TFE_OpSetAttrType(TFE_Op *op, const char *name, TF_DataType value) {
    set_values(op, name, (AttrValues){TF_ATTR_TYPE, &value, 1});
}

void TFE_OpSetAttrShape(TFE_Op *op, const char *name, const int64_t *dims, int rank,
                        TF_Status *status) {
    set_checked(op, name, (AttrValues){TF_ATTR_SHAPE, &dims, 1, .ranks = &rank}, status);
}

void TFE_OpSetAttrTensor(TFE_Op *op, const char *name, TF_Tensor *tensor, TF_Status *status) {
    set_checked(op, name, (AttrValues){TF_ATTR_TENSOR, &tensor, 1}, status);
}

void TFE_OpSetAttrFunctionName(TFE_Op *op, const char *name, const char *function, size_t length) {
    set_values(op, name, (AttrValues){TF_ATTR_FUNC, &function, 1, .lengths = &length});
}

void TFE_OpSetAttrStringList(TFE_Op *op, const char *name, const void *const *values,
                             const size_t *lengths, int count) {
    set_values(op, name, (AttrValues){TF_ATTR_STRING, values, count, true, .lengths = lengths});
}

void TFE_OpSetAttrIntList(TFE_Op *op, const char *name, const int64_t *values, int count) {
    set_values(op, name, (AttrValues){TF_ATTR_INT, values, count, true});
}

void TFE_OpSetAttrFloatList(TFE_Op *op, const char *name, const float *values, int count) {
    set_values(op, name, (AttrValues){TF_ATTR_FLOAT, values, count, true});
}

void TFE_OpSetAttrBoolList(TFE_Op *op, const char *name, const unsigned char *values, int count) {
    set_values(op, name, (AttrValues){TF_ATTR_BOOL, values, count, true});
}

void TFE_OpSetAttrTypeList(TFE_Op *op, const char *name, const TF_DataType *values, int count) {
    set_values(op, name, (AttrValues){TF_ATTR_TYPE, values, count, true});
}

void TFE_OpSetAttrShapeList(TFE_Op *op, const char *name, const int64_t **dims, const int *ranks,
                            int count, TF_Status *status) {
    set_checked(op, name, (AttrValues){TF_ATTR_SHAPE, dims, count, true, .ranks = ranks}, status);
}

static bool write_proto(Writer *writer, const void *value, TF_Status *status) {
    const Wire *proto = value;
    if (!proto->data || !is_message(proto->data, proto->size))
        return FAIL(status, TF_INVALID_ARGUMENT, "the bytes are not a serialized AttrValue");
    write_raw(writer, proto->data, proto->size);
    return true;
}

void TFE_OpSetAttrValueProto(const TFE_Op *op, const char *name, const void *proto, size_t length,
                             TF_Status *status) {
    if (op_begin(op, status))
        set((TFE_Op *)op, name, write_proto, &(Wire){proto, length}, status);
}

// Functions, given as the ops that would call them

typedef struct Calls {
    const TFE_Op *const *items;
    int count;
    bool is_list;
} Calls;

// The fields of a NameAttrList.
static void write_named_attrs(Writer *writer, const TFE_Op *op) {
    write_text(writer, NAMED_ATTRS_NAME, op->signature->name);
    for (Wire rest = written(&op->node_def), entry; next_bytes(&rest, NODE_ATTR, &entry);)
        write_wire(writer, NAMED_ATTRS_ATTR, entry);
}

static bool write_calls(Writer *writer, const void *value, TF_Status *status) {
    const Calls *calls = value;
    if (calls->count < 0 || (calls->count > 0 && !calls->items))
        return FAIL(status, TF_INVALID_ARGUMENT, "the list is NULL, or its length negative");
    size_t opened = calls->is_list ? write_open(writer, VALUE_LIST) : 0;
    for (int i = 0; i < calls->count; i++) {
        const TFE_Op *call = calls->items[i];
        if (!call || &call->node_def == writer)
            return FAIL(status, TF_INVALID_ARGUMENT, "function %d is NULL, or the op itself", i);
        if (!op_check_attrs(call, status))
            return false;
        size_t item = write_open(writer, calls->is_list ? LIST_FUNCTION : VALUE_FUNCTION);
        write_named_attrs(writer, call);
        write_end(writer, item);
    }
    if (calls->is_list)
        write_end(writer, opened);
    return true;
}

void TFE_OpSetAttrFunction(TFE_Op *op, const char *name, const TFE_Op *value) {
    if (op)
        set(op, name, write_calls, &(Calls){&value, 1, false}, &op->fault);
}

void TFE_OpSetAttrFunctionList(TFE_Op *op, const char *name, const TFE_Op **values, int count) {
    if (op)
        set(op, name, write_calls, &(Calls){values, count, true}, &op->fault);
}

bool op_check_attrs(const TFE_Op *op, TF_Status *status) {
    if (op->fault.code != TF_OK)
        return FAIL(status, op->fault.code, "%s", TF_Message(&op->fault));
    return writer_check(&op->node_def, status);
}

// An op's attributes are the op under another name.

const TFE_OpAttrs *TFE_OpGetAttrs(const TFE_Op *op) {
    return (const TFE_OpAttrs *)op;
}

void TFE_OpAddAttrs(TFE_Op *op, const TFE_OpAttrs *attrs) {
    const TFE_Op *source = (const TFE_Op *)attrs;
    if (!op || !source || source == op || !op_check_attrs(source, &op->fault))
        return;
    for (Wire rest = written(&source->node_def), entry, own; next_bytes(&rest, NODE_ATTR, &entry);)
        if (!find_named(written(&op->node_def), NODE_ATTR, find_bytes(entry, ENTRY_KEY), &own))
            write_wire(&op->node_def, NODE_ATTR, entry);
}

void TFE_OpAttrsSerialize(const TFE_OpAttrs *attrs, TF_Buffer *buffer, TF_Status *status) {
    const TFE_Op *op = (const TFE_Op *)attrs;
    if (!op_begin(op, status) || !op_check_attrs(op, status) ||
        !check_result_buffer(buffer, "NameAttrList", status))
        return;
    CLEANUP(writer_done) Writer writer = {0};
    write_named_attrs(&writer, op);
    writer_deliver(&writer, buffer, status);
}
