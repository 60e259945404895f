#include "graph/node_init.h"

#include <inttypes.h>

#include "base/util.h"
#include "graph/custom.h"
#include "graph/signature.h"

static const NodeOutput *source_of(const NodeInput *input) {
    return &input->source.node->outputs[input->source.index];
}

// Attributes that follow from the inputs

// As arg_length, for attributes that nothing has checked. UNKNOWN if they do not say.
static int64_t declared_length(const Node *node, const ArgSpec *arg) {
    const AttrSpec *spec = arg_length_attr(node->signature, arg);
    if (!spec)
        return 1;
    const Attr *attr = attr_find(&node->attrs, spec->name);
    attr = attr ? attr : spec->fallback;
    if (!attr)
        return UNKNOWN;
    int64_t length = attr->kind == ATTR_INT && !attr->is_list ? attr->ints[0] : attr->count;
    return max64(0, min64(length, node->input_count));
}

// The inputs that are left for each list of unknown length; UNKNOWN unless one attribute decides.
static int64_t spare_length(const Node *node) {
    const ArgSpecs *args = &node->signature->inputs;
    const AttrSpec *open = NULL;
    int open_count = 0;
    int64_t spare = node->input_count;
    for (int i = 0; i < args->count; i++) {
        int64_t length = declared_length(node, &args->items[i]);
        if (length != UNKNOWN) {
            spare -= length;
            continue;
        }
        const AttrSpec *spec = arg_length_attr(node->signature, &args->items[i]);
        if (open && open != spec)
            return UNKNOWN;
        open = spec;
        open_count++;
    }
    return open && spare >= 0 ? spare / open_count : UNKNOWN;
}

static Status *deduce_count(Node *node, const char *name, int64_t length, Arena *arena) {
    if (!name || attr_find(&node->attrs, name))
        return NULL;
    Attr attr = {name, ATTR_INT, false, 1, {arena_copy(arena, &length, 1, sizeof length)}};
    return attr.ints ? attrs_set(&node->attrs, arena, attr) : status_no_memory();
}

static Status *deduce_types(Node *node, const char *name, const NodeInput *inputs, int length,
                            Arena *arena) {
    const AttrSpec *spec = name ? signature_attr(node->signature, name) : NULL;
    if (!spec || attr_find(&node->attrs, name))
        return NULL;
    DType *types = arena_alloc(arena, (size_t)length, sizeof *types);
    if (!types)
        return status_no_memory();
    int count = 0;
    for (int i = 0; i < length; i++)
        if (inputs[i].source.node)
            types[count++] = source_of(&inputs[i])->tensor.dtype;
    if (!spec->is_list && count == 0)
        return NULL;
    Attr attr = {name, ATTR_TYPE, spec->is_list, spec->is_list ? count : 1, .types = types};
    return attrs_set(&node->attrs, arena, attr);
}

// Gives up where the inputs do not fit, which the checks that follow then report.
static Status *deduce_attrs(Node *node, const int *known_lengths, Arena *arena) {
    const ArgSpecs *args = &node->signature->inputs;
    int64_t spare = spare_length(node);
    int64_t first = 0;
    for (int i = 0; i < args->count; i++) {
        const ArgSpec *arg = &args->items[i];
        int64_t length = known_lengths ? known_lengths[i] : declared_length(node, arg);
        length = length == UNKNOWN ? spare : length;
        if (length == UNKNOWN || first + length > node->input_count)
            break;
        TRY(deduce_count(node, arg->count_attr, length, arena));
        TRY(deduce_types(node, arg->type_attr, &node->inputs[first], (int)length, arena));
        first += length;
    }
    return NULL;
}

// Inputs and outputs

Status *port_check(Port port) {
    if (port.index >= 0 && port.index < port.node->output_count)
        return NULL;
    return status_new(CODE_OUT_OF_RANGE, "node '%s' (%s) has %d outputs, and no output %d",
                      port.node->name, port.node->type, port.node->output_count, port.index);
}

static bool is_form_of(const char *type, const char *plain) {
    return streq(type + (strncmp(type, "Ref", 3) == 0 ? 3 : 0), plain);
}

bool closes_loop(const char *source_type, const char *target_type) {
    return is_form_of(target_type, "Merge") && is_form_of(source_type, "NextIteration");
}

static Status *check_source(const Node *node, int index, DType dtype) {
    const NodeInput *input = &node->inputs[index];
    if (input->source.index >= input->source.node->output_count)
        return status_invalid("input %d is an output that '%s' did not have when it was first run",
                              index, input->source.node->name);
    const NodeOutput *source = source_of(input);
    if (source->tensor.dtype == dtype && (source->is_ref || !input->is_ref))
        return NULL;
    return status_invalid("input %d should be %s%s, but '%s:%d' is %s", index,
                          input->is_ref ? "a reference to " : "", dtype_name(dtype),
                          input->source.node->name, input->source.index,
                          dtype_name(source->tensor.dtype));
}

Status *node_check_input(const Node *node, int index) {
    const ArgSpec *arg = node->signature->inputs.items;
    int64_t offset = index;
    for (; offset >= arg_length(arg, &node->attrs); arg++)
        offset -= arg_length(arg, &node->attrs);
    return check_source(node, index, arg_dtype(arg, &node->attrs, offset));
}

Status *node_check_inputs(Node *node) {
    const ArgSpecs *args = &node->signature->inputs;
    int64_t count = args_length(args, &node->attrs);
    if (count != node->input_count)
        return status_invalid("expected %" PRId64 " inputs, but got %d", count, node->input_count);
    int index = 0;
    for (int i = 0; i < args->count; i++) {
        const ArgSpec *arg = &args->items[i];
        for (int64_t j = 0, length = arg_length(arg, &node->attrs); j < length; j++, index++) {
            node->inputs[index].is_ref = arg->is_ref;
            if (node->inputs[index].source.node)
                TRY(check_source(node, index, arg_dtype(arg, &node->attrs, j)));
        }
    }
    return NULL;
}

Status *port_budget_spend(int64_t *port_budget, int64_t count) {
    if (count > *port_budget)
        return status_new(CODE_RESOURCE_EXHAUSTED, "the graph has too many inputs and outputs");
    *port_budget -= count;
    return NULL;
}

static Status *init_outputs(Node *node, Arena *arena, int64_t *port_budget) {
    const ArgSpecs *args = &node->signature->outputs;
    int64_t count = args_length(args, &node->attrs);
    TRY(port_budget_spend(port_budget, count));
    node->outputs = arena_alloc(arena, (size_t)count, sizeof *node->outputs);
    if (!node->outputs)
        return status_no_memory();
    for (int i = 0; i < args->count; i++) {
        const ArgSpec *arg = &args->items[i];
        for (int64_t j = 0, length = arg_length(arg, &node->attrs); j < length; j++)
            node->outputs[node->output_count++] = (NodeOutput){
                .tensor = {.dtype = arg_dtype(arg, &node->attrs, j), .shape = shape_unknown()},
                .hint = {shape_unknown()},
                .is_ref = arg->is_ref,
            };
    }
    return NULL;
}

static Status *init_constant(Node *node) {
    Tensor *output = &node->outputs[0].tensor;
    const Tensor *value = attr_tensor(&node->attrs, "value");
    if (value->dtype != output->dtype)
        return status_invalid("it is declared as %s, but its value is %s",
                              dtype_name(output->dtype), dtype_name(value->dtype));
    *output = *value;
    output->buffer = value->data ? value->buffer : NULL;
    node->outputs[0].hint.shape = shape_unknown();
    return NULL;
}

static Status *init_value(Node *node) {
    bool is_constant = streq(node->type, "Const") || streq(node->type, "HostConst");
    return is_constant && !node->fault ? init_constant(node) : NULL;
}

// Binding attributes

static bool depends_on(const ArgSpecs *args, const char *attr) {
    for (int at = 0; at < args->count; at++) {
        const ArgSpec *arg = &args->items[at];
        if ((arg->type_attr && streq(arg->type_attr, attr)) ||
            (arg->count_attr && streq(arg->count_attr, attr)))
            return true;
    }
    return false;
}

// Takes out of `signature` the attributes that are given as placeholders.
static Status *omit_placeholders(Node *node, Signature *signature, Arena *arena) {
    for (int i = 0; i < node->attrs.count; i++) {
        const Attr *attr = &node->attrs.items[i];
        const AttrSpec *spec =
            attr->kind == ATTR_PLACEHOLDER ? signature_attr(signature, attr->name) : NULL;
        if (!spec)
            continue;
        if (depends_on(&signature->inputs, attr->name) ||
            depends_on(&signature->outputs, attr->name))
            return status_invalid("attribute '%s' gives a type or a length, so it needs a value",
                                  attr->name);
        AttrSpec *specs =
            arena_copy(arena, signature->attrs, (size_t)signature->attr_count, sizeof *specs);
        node->fault = arena_printf(arena, "attribute '%s' is a placeholder", attr->name);
        if (!specs || !node->fault)
            return status_no_memory();
        specs[spec - signature->attrs] = specs[--signature->attr_count];
        signature->attrs = specs;
    }
    return NULL;
}

static Status *list_undeclared(Node *node, const Attrs *given, Arena *arena) {
    int count = node->attrs.count;
    Attr *listed = NULL;
    for (int at = 0; at < given->count; at++) {
        const Attr *attr = &given->items[at];
        if (attr_find(&node->attrs, attr->name))
            continue;
        if (!listed) {
            listed = arena_alloc(arena, (size_t)count + (size_t)given->count, sizeof *listed);
            if (!listed)
                return status_no_memory();
            memcpy(listed, node->attrs.items, (size_t)count * sizeof *listed);
        }
        listed[count++] = *attr;
    }
    node->listed_attrs = (Attrs){listed, count};
    return NULL;
}

static Status *bind_attrs(Node *node, const Draft *draft, Arena *arena) {
    Signature signature = *node->signature;
    Attrs given = node->attrs;
    if (draft->may_have_placeholders)
        TRY(omit_placeholders(node, &signature, arena));
    TRY(signature_bind(&signature, &given, arena, &node->attrs));
    for (int i = 0; draft->argument_lengths && i < signature.inputs.count; i++) {
        const ArgSpec *arg = &signature.inputs.items[i];
        if (arg_length(arg, &node->attrs) != draft->argument_lengths[i])
            return status_invalid("input '%s' should be %" PRId64 " tensors, but is %d", arg->name,
                                  arg_length(arg, &node->attrs), draft->argument_lengths[i]);
    }
    return list_undeclared(node, &given, arena);
}

Status *node_init(Node *node, const Draft *draft, Arena *arena, int64_t *port_budget) {
    node->name = draft->name;
    node->device = draft->device;
    node->attrs = draft->attrs;
    node->type = node->signature->name;
    node->is_stateful = node->signature->is_stateful;
    if (!node->is_call)
        node->op = node->custom ? node->custom->op : op_find(node->type);
    TRY(deduce_attrs(node, draft->argument_lengths, arena));
    TRY(bind_attrs(node, draft, arena));
    TRY(node_check_inputs(node));
    TRY(init_outputs(node, arena, port_budget));
    return init_value(node);
}

// Editing

// As in TensorFlow, the outputs keep the shapes that they had.
static Status *rebind(Node *node, const Node *before, Arena *arena) {
    TRY(signature_bind(node->signature, &node->listed_attrs, arena, &node->attrs));
    node->output_count = 0;
    TRY(init_outputs(node, arena, &(int64_t){MAX_NODE_PORTS}));
    if (node->output_count < before->output_count)
        return status_invalid("its attributes no longer give %d outputs", before->output_count);
    for (int i = 0; i < before->output_count; i++) {
        node->outputs[i].tensor.shape = before->outputs[i].tensor.shape;
        node->outputs[i].hint = before->outputs[i].hint;
    }
    return init_value(node);
}

Status *node_replace_attrs(Node *node, Attrs attrs, Arena *arena) {
    node->listed_attrs = attrs;
    Node rebound = *node;
    rebound.fault = NULL;
    Status *status = rebind(&rebound, node, arena);
    if (!status) {
        *node = rebound;
        return NULL;
    }
    if (status->code == CODE_RESOURCE_EXHAUSTED)
        return status;
    node->fault = arena_strdup(arena, status->message);
    status_free(status);
    return node->fault ? NULL : status_no_memory();
}

static bool has_control(const Node *node, const Node *control) {
    for (int i = 0; i < node->control_count; i++)
        if (node->controls[i] == control)
            return true;
    return false;
}

Status *node_add_controls(Node *node, const Node *const *controls, int count, Arena *arena) {
    int64_t needed = (int64_t)node->control_count + count;
    if (count > 0 && needed > node->control_capacity) {
        int64_t capacity = max64(needed, 2 * (int64_t)node->control_count);
        const Node **grown =
            capacity <= INT32_MAX ? arena_alloc(arena, (size_t)capacity, sizeof *grown) : NULL;
        if (!grown)
            return status_no_memory();
        for (int i = 0; i < node->control_count; i++)
            grown[i] = node->controls[i];
        node->controls = grown;
        node->control_capacity = (int)capacity;
    }
    // Most lists are in the order of creation, and need no search.
    int newest = -1;
    for (int i = 0; i < node->control_count; i++)
        newest = (int)max64(newest, node->controls[i]->id);
    for (int i = 0; i < count; i++) {
        if (controls[i]->id > newest || !has_control(node, controls[i]))
            node->controls[node->control_count++] = controls[i];
        newest = (int)max64(newest, controls[i]->id);
    }
    return NULL;
}
