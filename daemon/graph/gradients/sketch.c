#include "graph/gradients/sketch.h"

#include "base/util.h"
#include "graph/internal.h"
#include "graph/link.h"
#include "graph/signature.h"
#include "ops/math/convert.h"

enum {
    MAX_NODES = 1 << 20 // functions that call each other can ask for any number
};

void sketch_done(Sketch *sketch) {
    status_free(sketch->failure);
    free(sketch->nodes);
    arena_done(&sketch->arena);
}

Port sketch_fail(Sketch *sketch, Status *status) {
    if (sketch->failure)
        status_free(status);
    else
        sketch->failure = status;
    return NO_PORT;
}

Status *sketch_check(Sketch *sketch) {
    return take_pointer(&sketch->failure);
}

void *sketch_alloc(Sketch *sketch, size_t count, size_t item_size) {
    void *items = arena_alloc(&sketch->arena, count, item_size);
    if (!items)
        sketch_fail(sketch, status_no_memory());
    return items;
}

static size_t value_size(AttrKind kind) {
    static const size_t sizes[] = {
        [ATTR_STRING] = sizeof(AttrString),
        [ATTR_INT] = sizeof(int64_t),
        [ATTR_FLOAT] = sizeof(float),
        [ATTR_BOOL] = sizeof(bool),
        [ATTR_TYPE] = sizeof(DType),
        [ATTR_SHAPE] = sizeof(Shape),
        [ATTR_TENSOR] = sizeof(Tensor),
        [ATTR_FUNCTION] = sizeof(AttrFunction),
        [ATTR_PLACEHOLDER] = sizeof(AttrString),
    };
    return sizes[kind];
}

// Annotations and what else the op does not declare are left out.
static Status *copy_attrs(const Signature *signature, Attrs given, bool with_types, Arena *arena,
                          Attrs *ret) {
    Attr *items = arena_alloc(arena, (size_t)given.count, sizeof *items);
    if (!items)
        return status_no_memory();
    *ret = (Attrs){items, 0};
    for (int i = 0; i < given.count; i++) {
        Attr attr = given.items[i];
        if (!signature_attr(signature, attr.name) || (attr.kind == ATTR_TYPE && !with_types))
            continue;
        if (attr.count > 0) {
            attr.ints = arena_copy(arena, attr.ints, (size_t)attr.count, value_size(attr.kind));
            if (!attr.ints)
                return status_no_memory();
        }
        items[ret->count++] = attr;
    }
    return NULL;
}

typedef struct Description {
    const char *type;
    Attrs attrs;
    bool with_types;
    const Port *inputs;
    int input_count;
} Description;

static Status *add_node(Sketch *sketch, const Description *description) {
    Arena *arena = &sketch->arena;
    if (sketch->node_count == MAX_NODES)
        return status_new(CODE_RESOURCE_EXHAUSTED, "the gradients take too many nodes");
    Node *node = arena_alloc(arena, 1, sizeof *node);
    NodeInput *inputs = arena_alloc(arena, (size_t)description->input_count, sizeof *inputs);
    if (!node || !inputs ||
        !array_reserve(&sketch->nodes, &sketch->node_capacity, (size_t)sketch->node_count + 1,
                       sizeof *sketch->nodes))
        return status_no_memory();
    *node = (Node){sketch->first_id + sketch->node_count, .inputs = inputs,
                   .input_count = description->input_count};
    for (int i = 0; i < node->input_count; i++) {
        inputs[i].source = description->inputs[i];
        TRY(port_check(inputs[i].source));
    }
    Linker linker = {arena, &sketch->graph->library, sketch->graph->catalog};
    TRY(linker_find_type(&linker, description->type, node));
    Draft draft = {description->type, description->type, ""};
    TRY(copy_attrs(node->signature, description->attrs, description->with_types, arena,
                   &draft.attrs));
    TRY(node_init(node, &draft, arena, &(int64_t){MAX_NODE_PORTS}));
    sketch->nodes[sketch->node_count++] = node;
    return NULL;
}

static Port add(Sketch *sketch, Description description) {
    if (sketch->failure)
        return NO_PORT;
    Status *status = add_node(sketch, &description);
    if (status)
        return sketch_fail(sketch, status_prefix(status, "adding a %s", description.type));
    return (Port){sketch->nodes[sketch->node_count - 1], 0};
}

Port sketch_op(Sketch *sketch, const char *type, Attrs attrs, const Port *inputs, int count) {
    return add(sketch, (Description){type, attrs, true, inputs, count});
}

Port sketch_op_like(Sketch *sketch, const char *type, const Node *model, const Port *inputs,
                    int count) {
    return add(sketch, (Description){type, model->attrs, false, inputs, count});
}

Port sketch_copy(Sketch *sketch, const Node *model, const Port *inputs) {
    return sketch_op(sketch, model->type, model->attrs, inputs, model->input_count);
}

Port sketch_after(Sketch *sketch, Port value, const Node *control) {
    Port port = sketch_op(sketch, "Identity", (Attrs){0}, &value, 1);
    if (!port.node)
        return NO_PORT;
    Status *status =
        node_add_controls(sketch->nodes[sketch->node_count - 1], &control, 1, &sketch->arena);
    return status ? sketch_fail(sketch, status) : port;
}

static Port add_constant(Sketch *sketch, DType dtype, const Tensor *values) {
    if (!dtype_is_plain(dtype))
        return sketch_fail(sketch, status_invalid("%s is not a type of number", dtype_name(dtype)));
    Tensor value = {dtype, sketch_alloc(sketch, (size_t)tensor_count(values), dtype_size(dtype)),
                    .shape = values->shape};
    if (!value.data)
        return NO_PORT;
    elements_convert(dtype, value.data, values->dtype, values->data, tensor_count(values));
    Attr attrs[] = {{"dtype", ATTR_TYPE, false, 1, .types = &dtype},
                    {"value", ATTR_TENSOR, false, 1, .tensors = &value}};
    return sketch_op(sketch, "Const", (Attrs){attrs, COUNT_OF(attrs)}, NULL, 0);
}

Port sketch_scalar(Sketch *sketch, DType dtype, double value) {
    return add_constant(sketch, dtype, &(Tensor){DT_DOUBLE, &value, .shape = shape_scalar()});
}

Port sketch_vector(Sketch *sketch, const int32_t *values, int count) {
    return add_constant(sketch, DT_INT32,
                        &(Tensor){DT_INT32, (void *)values, .shape = shape_vector(count)});
}
