#include "eager_signature.h"

#include "base/util.h"
#include "fields.h"

Signature *signature_ref(Signature *signature) {
    if (signature)
        signature->refs++;
    return signature;
}

void signature_release(Signature **signature) {
    Signature *held = take_pointer(signature);
    if (!held || --held->refs > 0)
        return;
    arena_done(&held->arena);
    free(held);
}

static bool read_name(Arena *arena, Wire message, uint32_t number, const char **ret) {
    Wire text = find_bytes(message, number);
    *ret = arena_strndup(arena, text.size ? (const char *)text.data : "", text.size);
    return *ret;
}

static bool read_optional_name(Arena *arena, Wire message, uint32_t number, const char **ret) {
    return find_bytes(message, number).size == 0 || read_name(arena, message, number, ret);
}

static bool read_parameters(Arena *arena, Wire op_def, uint32_t number, Parameters *ret) {
    ret->items = arena_alloc(arena, count_fields(op_def, number), sizeof *ret->items);
    for (Wire arg; ret->items && next_bytes(&op_def, number, &arg);) {
        Parameter *item = &ret->items[ret->count++];
        item->type = (TF_DataType)find_number(arg, ARG_TYPE);
        if (!read_name(arena, arg, ARG_NAME, &item->name) ||
            !read_optional_name(arena, arg, ARG_TYPE_ATTR, &item->type_attr) ||
            !read_optional_name(arena, arg, ARG_NUMBER_ATTR, &item->number_attr) ||
            !read_optional_name(arena, arg, ARG_TYPE_LIST_ATTR, &item->type_list_attr))
            return false;
    }
    return ret->items;
}

// From "int" or "list(int)".
static void read_attr_type(Wire text, DeclaredAttr *attr) {
    static const char *const names[] = {
        [TF_ATTR_STRING] = "string", [TF_ATTR_INT] = "int",
        [TF_ATTR_FLOAT] = "float",   [TF_ATTR_BOOL] = "bool",
        [TF_ATTR_TYPE] = "type",     [TF_ATTR_SHAPE] = "shape",
        [TF_ATTR_TENSOR] = "tensor", [TF_ATTR_PLACEHOLDER] = "placeholder",
        [TF_ATTR_FUNC] = "func",
    };
    size_t opening = strlen("list(");
    attr->is_list = text.size > opening && memcmp(text.data, "list(", opening) == 0;
    if (attr->is_list)
        text = (Wire){text.data + opening, text.size - opening - 1};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (bytes_equal(text, text_bytes(names[i])))
            attr->type = (TF_AttrType)i;
}

static bool read_attrs(Signature *signature, Wire op_def) {
    Arena *arena = &signature->arena;
    signature->attrs = arena_alloc(arena, count_fields(op_def, OP_DEF_ATTR), sizeof(DeclaredAttr));
    for (Wire def; signature->attrs && next_bytes(&op_def, OP_DEF_ATTR, &def);) {
        DeclaredAttr *attr = &signature->attrs[signature->attr_count++];
        if (!read_name(arena, def, ATTR_DEF_NAME, &attr->name))
            return false;
        read_attr_type(find_bytes(def, ATTR_DEF_TYPE), attr);
        signature->makes_call |= attr->type == TF_ATTR_FUNC;
        attr->fallback = find_bytes(def, ATTR_DEF_DEFAULT);
    }
    return signature->attrs;
}

static Signature *signature_new(Wire message, bool is_function) {
    CLEANUP(signature_release) Signature *signature = calloc(1, sizeof *signature);
    if (!signature)
        return NULL;
    signature->refs = 1;
    Arena *arena = &signature->arena;
    Wire copy = {arena_copy(arena, message.data, message.size, 1), message.size};
    if (!copy.data)
        return NULL;
    Wire op_def = is_function ? find_bytes(copy, FUNCTION_SIGNATURE) : copy;
    signature->function_def = is_function ? copy : (Wire){0};
    signature->makes_call = is_function;
    signature->is_stateful = find_number(op_def, OP_DEF_IS_STATEFUL);
    bool complete = read_name(arena, op_def, OP_DEF_NAME, &signature->name) &&
                    read_parameters(arena, op_def, OP_DEF_INPUT, &signature->inputs) &&
                    read_parameters(arena, op_def, OP_DEF_OUTPUT, &signature->outputs) &&
                    read_attrs(signature, op_def);
    return complete ? take_pointer(&signature) : NULL;
}

Signature *signature_from_op_def(Wire op_def) {
    return signature_new(op_def, false);
}

Signature *signature_from_function_def(Wire function_def) {
    return signature_new(function_def, true);
}

const DeclaredAttr *signature_attr(const Signature *signature, const char *name) {
    for (size_t i = 0; i < signature->attr_count; i++)
        if (streq(signature->attrs[i].name, name))
            return &signature->attrs[i];
    return NULL;
}
