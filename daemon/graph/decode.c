#include "graph/decode.h"

#include "base/util.h"
#include "graph/internal.h"
#include "graph/signature_text.h"
#include "graph/tensor_proto.h"
#include "graph/unpack.h"

enum {
    MAX_ATTRS = 1024, // they are found by linear search; no op declares more than a few dozen
    PADDING_BUDGET = 1 << 30,
    MESSAGE_BATCH_SIZE = 16 * 1024, // serialized bytes whose messages are freed together
};

// Map entries of one layout, though protobuf-c gives each map's a type of its own.
typedef Tensorflow__NodeDef__AttrEntry AttrEntry;

// Values of one kind, as protobuf-c holds them.
typedef struct Values {
    AttrKind kind;
    const void *items;
    size_t count;
} Values;

static Status *decode_attrs(Decoder *decoder, AttrEntry *const *entries, size_t count, Attrs *ret);

Decoder decoder_init(Arena *arena, const Attrs *bindings) {
    return (Decoder){.arena = arena, .bindings = bindings, .padding_budget = PADDING_BUDGET};
}

void decoder_done(Decoder *decoder) {
    arena_done(&decoder->messages);
    decoder->message_bytes = 0;
}

// The result lasts until the next call.
static Status *unpack(Decoder *decoder, const ProtobufCMessageDescriptor *type, Wire bytes,
                      void *ret) {
    if (decoder->message_bytes > MESSAGE_BATCH_SIZE)
        decoder_done(decoder);
    decoder->message_bytes += bytes.size + 1;
    return proto_unpack(type, bytes, &decoder->messages, ret);
}

static Status *keep_text(Decoder *decoder, const char *text, const char **ret) {
    *ret = *text ? arena_strdup(decoder->arena, text) : "";
    return *ret ? NULL : status_no_memory();
}

static Status *keep_string(Decoder *decoder, const void *data, size_t size, AttrString *ret) {
    *ret = (AttrString){arena_strndup(decoder->arena, data, size), size};
    return ret->data ? NULL : status_no_memory();
}

// Attributes

static Status *decode_type(Tensorflow__DataType type, DType *ret) {
    if (type <= 0 || type >= TENSORFLOW__DATA_TYPE__DT_FLOAT_REF ||
        !protobuf_c_enum_descriptor_get_value(&tensorflow__data_type__descriptor, type))
        return status_invalid("%d is not the data type of a value", (int)type);
    *ret = (DType)type;
    return NULL;
}

static Status *decode_tensor(Decoder *decoder, const Tensorflow__TensorProto *proto, Tensor *ret) {
    CLEANUP(tensor_done) Tensor tensor = {0};
    TRY(tensor_from_proto(proto, &decoder->padding_budget, &tensor));
    if (!tensor.data) {
        TRY(buffer_new(protobuf_c_message_get_packed_size(&proto->base), &tensor.buffer));
        protobuf_c_message_pack(&proto->base, tensor.buffer->data);
    }
    if (!arena_hold(decoder->arena, (Object *)tensor.buffer))
        return status_no_memory();
    *ret = tensor;
    return NULL;
}

static Status *decode_function(Decoder *decoder, const Tensorflow__NameAttrList *proto,
                               AttrFunction *ret) {
    TRY(keep_text(decoder, proto->name, &ret->name));
    return decode_attrs(decoder, (AttrEntry *const *)proto->attr, proto->n_attr, &ret->attrs);
}

static Status *decode_item(Decoder *decoder, Values values, size_t i, void *ret) {
    void *const *pointers = values.items;
    const ProtobufCBinaryData *strings = values.items;
    switch (values.kind) {
    case ATTR_STRING:
        return keep_string(decoder, strings[i].data, strings[i].len, ret);
    case ATTR_PLACEHOLDER:
        return keep_string(decoder, pointers[i], strlen(pointers[i]), ret);
    case ATTR_TYPE:
        return decode_type(((const Tensorflow__DataType *)values.items)[i], ret);
    case ATTR_SHAPE:
        return shape_from_proto(pointers[i], ret);
    case ATTR_TENSOR:
        return decode_tensor(decoder, pointers[i], ret);
    case ATTR_FUNCTION:
        return decode_function(decoder, pointers[i], ret);
    case ATTR_INT:
        *(int64_t *)ret = ((const int64_t *)values.items)[i];
        return NULL;
    case ATTR_FLOAT:
        *(float *)ret = ((const float *)values.items)[i];
        return NULL;
    default:
        *(bool *)ret = ((const protobuf_c_boolean *)values.items)[i] != 0;
        return NULL;
    }
}

static Status *list_values(const Tensorflow__AttrValue__ListValue *list, Values *ret) {
    const Values fields[] = {
        {ATTR_STRING, list->s, list->n_s},
        {ATTR_INT, list->i, list->n_i},
        {ATTR_FLOAT, list->f, list->n_f},
        {ATTR_BOOL, list->b, list->n_b},
        {ATTR_TYPE, list->type, list->n_type},
        {ATTR_SHAPE, list->shape, list->n_shape},
        {ATTR_TENSOR, list->tensor, list->n_tensor},
        {ATTR_FUNCTION, list->func, list->n_func},
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (fields[i].count == 0)
            continue;
        if (ret->count > 0)
            return status_invalid("the list holds values of several kinds");
        *ret = fields[i];
    }
    return NULL;
}

// ATTR_NONE for a list, or for no value at all, which TensorFlow reads as an empty list.
static AttrKind single_kind(const Tensorflow__AttrValue *value) {
    static const AttrKind kinds[] = {
        [TENSORFLOW__ATTR_VALUE__VALUE_S] = ATTR_STRING,
        [TENSORFLOW__ATTR_VALUE__VALUE_I] = ATTR_INT,
        [TENSORFLOW__ATTR_VALUE__VALUE_F] = ATTR_FLOAT,
        [TENSORFLOW__ATTR_VALUE__VALUE_B] = ATTR_BOOL,
        [TENSORFLOW__ATTR_VALUE__VALUE_TYPE] = ATTR_TYPE,
        [TENSORFLOW__ATTR_VALUE__VALUE_SHAPE] = ATTR_SHAPE,
        [TENSORFLOW__ATTR_VALUE__VALUE_TENSOR] = ATTR_TENSOR,
        [TENSORFLOW__ATTR_VALUE__VALUE_PLACEHOLDER] = ATTR_PLACEHOLDER,
        [TENSORFLOW__ATTR_VALUE__VALUE_FUNC] = ATTR_FUNCTION,
    };
    return value ? kinds[value->value_case] : ATTR_NONE;
}

static Status *substitute(const Attrs *bindings, const char *placeholder, Attr *attr) {
    const Attr *bound = attr_find(bindings, placeholder);
    if (!bound)
        return status_invalid("the function has no attribute '%s'", placeholder);
    const char *name = attr->name;
    *attr = *bound;
    attr->name = name;
    return NULL;
}

// Fills in everything but the name.
static Status *decode_value(Decoder *decoder, const Tensorflow__AttrValue *value, Attr *attr) {
    Values values = {single_kind(value)};
    if (values.kind == ATTR_PLACEHOLDER && decoder->bindings)
        return substitute(decoder->bindings, value->placeholder, attr);
    bool is_list = values.kind == ATTR_NONE;
    if (!is_list)
        values = (Values){values.kind, &value->s, 1}; // the members of a oneof share one address
    else if (value && value->value_case == TENSORFLOW__ATTR_VALUE__VALUE_LIST)
        TRY(list_values(value->list, &values));

    size_t item_size = attr_item_size(values.kind);
    void *items = arena_alloc(decoder->arena, values.count, item_size);
    if (!items)
        return status_no_memory();
    for (size_t i = 0; i < values.count; i++)
        TRY(decode_item(decoder, values, i, (char *)items + i * item_size));
    *attr = (Attr){attr->name, values.kind, is_list, (int)values.count, {items}};
    return NULL;
}

static Status *check_attr_count(size_t count) {
    return count > MAX_ATTRS ? status_invalid("there are more than %d attributes", MAX_ATTRS)
                             : NULL;
}

static Status *decode_attrs(Decoder *decoder, AttrEntry *const *entries, size_t count, Attrs *ret) {
    TRY(check_attr_count(count));
    Attr *items = arena_alloc(decoder->arena, count, sizeof *items);
    if (!items)
        return status_no_memory();
    Attrs attrs = {items, 0};
    for (size_t i = 0; i < count; i++) {
        // Of two entries with one key, the later counts.
        const Attr *earlier = attr_find(&attrs, entries[i]->key);
        Attr *attr = &items[earlier ? earlier - items : attrs.count++];
        TRY(keep_text(decoder, entries[i]->key, &attr->name));
        TRY(status_prefix(decode_value(decoder, entries[i]->value, attr), "attribute '%s'",
                          entries[i]->key));
    }
    *ret = attrs;
    return NULL;
}

Status *decode_attr(Decoder *decoder, const char *name, Wire bytes, Attr *ret) {
    Tensorflow__AttrValue *value = NULL;
    TRY(unpack(decoder, &tensorflow__attr_value__descriptor, bytes, &value));
    TRY(keep_text(decoder, name, &ret->name));
    return status_prefix(decode_value(decoder, value, ret), "attribute '%s'", name);
}

// Nodes

Status *decode_node(Decoder *decoder, Wire bytes, Draft *ret) {
    Tensorflow__NodeDef *proto = NULL;
    TRY(unpack(decoder, &tensorflow__node_def__descriptor, bytes, &proto));
    TRY(keep_text(decoder, proto->name, &ret->name));
    TRY(keep_text(decoder, proto->op, &ret->type));
    TRY(keep_text(decoder, proto->device, &ret->device));
    ret->input_count = (int)proto->n_input;
    ret->inputs = arena_alloc(decoder->arena, proto->n_input, sizeof *ret->inputs);
    if (!ret->inputs)
        return status_no_memory();
    for (size_t i = 0; i < proto->n_input; i++)
        TRY(keep_text(decoder, proto->input[i], &ret->inputs[i]));
    return status_prefix(decode_attrs(decoder, proto->attr, proto->n_attr, &ret->attrs),
                         "node '%s'", ret->name);
}

Status *decode_nodes(Decoder *decoder, Wire message, uint32_t number, const Cancel *cancel,
                     Drafts *ret) {
    Wire bytes;
    Drafts drafts = {0};
    for (Wire rest = message; proto_next(&rest, number, &bytes);)
        drafts.count++;
    TRY(check_node_count((size_t)drafts.count));
    drafts.items = arena_alloc(decoder->arena, (size_t)drafts.count, sizeof(Draft));
    if (!drafts.items)
        return status_no_memory();
    for (Draft *draft = drafts.items; proto_next(&message, number, &bytes); draft++) {
        TRY(cancel_check(cancel));
        TRY(decode_node(decoder, bytes, draft));
    }
    *ret = drafts;
    return NULL;
}

// Signatures

static Status *decode_arg(Decoder *decoder, const Tensorflow__OpDef__ArgDef *proto, ArgSpec *ret) {
    const char *type_attr = *proto->type_list_attr ? proto->type_list_attr : proto->type_attr;
    ret->is_ref = proto->is_ref;
    TRY(keep_text(decoder, proto->name, &ret->name));
    if (*proto->number_attr)
        TRY(keep_text(decoder, proto->number_attr, &ret->count_attr));
    return *type_attr ? keep_text(decoder, type_attr, &ret->type_attr)
                      : decode_type(proto->type, &ret->dtype);
}

static Status *decode_args(Decoder *decoder, Tensorflow__OpDef__ArgDef *const *protos, size_t count,
                           ArgSpecs *ret) {
    ArgSpec *args = arena_alloc(decoder->arena, count, sizeof *args);
    if (!args)
        return status_no_memory();
    for (size_t i = 0; i < count; i++)
        TRY(status_prefix(decode_arg(decoder, protos[i], &args[i]), "argument '%s'",
                          protos[i]->name));
    *ret = (ArgSpecs){args, (int)count};
    return NULL;
}

static Status *decode_optional(Decoder *decoder, const char *name,
                               const Tensorflow__AttrValue *value, const Attr **ret) {
    if (!value)
        return NULL;
    Attr attr = {.name = name};
    TRY(decode_value(decoder, value, &attr));
    *ret = arena_copy(decoder->arena, &attr, 1, sizeof attr);
    return *ret ? NULL : status_no_memory();
}

static Status *decode_attr_spec(Decoder *decoder, const Tensorflow__OpDef__AttrDef *proto,
                                AttrSpec *ret) {
    ret->has_minimum = proto->has_minimum;
    ret->minimum = proto->minimum;
    TRY(keep_text(decoder, proto->name, &ret->name));
    TRY(attr_spec_parse_kind(proto->type, decoder->arena, ret));
    TRY(decode_optional(decoder, ret->name, proto->allowed_values, &ret->allowed));
    return decode_optional(decoder, ret->name, proto->default_value, &ret->fallback);
}

static Status *decode_op_def(Decoder *decoder, const Tensorflow__OpDef *proto, Signature *ret) {
    TRY(check_attr_count(proto->n_attr));
    AttrSpec *attrs = arena_alloc(decoder->arena, proto->n_attr, sizeof *attrs);
    if (!attrs)
        return status_no_memory();
    for (size_t i = 0; i < proto->n_attr; i++)
        TRY(status_prefix(decode_attr_spec(decoder, proto->attr[i], &attrs[i]), "attribute '%s'",
                          proto->attr[i]->name));
    *ret = (Signature){
        .attrs = attrs,
        .attr_count = (int)proto->n_attr,
        .is_stateful = proto->is_stateful,
    };
    TRY(keep_text(decoder, proto->name, &ret->name));
    TRY(decode_args(decoder, proto->input_arg, proto->n_input_arg, &ret->inputs));
    return decode_args(decoder, proto->output_arg, proto->n_output_arg, &ret->outputs);
}

Status *decode_signature(Decoder *decoder, Wire bytes, Signature *ret) {
    Tensorflow__OpDef *proto = NULL;
    TRY(unpack(decoder, &tensorflow__op_def__descriptor, bytes, &proto));
    return status_prefix(decode_op_def(decoder, proto, ret), "function '%s'", proto->name);
}
