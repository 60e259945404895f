// TF_GraphToFunction: writing part of a graph as a FunctionDef, under the names TensorFlow gives.
#include <inttypes.h>
#include <xxhash.h>

#include "base/util.h"
#include "export.h"
#include "function.h"
#include "op_defs.h"

// What the caller asks for.
typedef struct Outline {
    TF_Graph *graph;
    const char *name;
    const char *description;
    const TF_Operation *const *opers;
    const TF_Output *inputs;
    const TF_Output *outputs;
    const char *const *output_names;
    const TF_Operation *const *controls;
    const char *const *control_names;
    int oper_count;
    int input_count;
    int output_count;
    int control_count;
    bool appends_hash;
} Outline;

// What an operation of the graph is to the function.
typedef struct Role {
    const char *name;       // of its node in the body, or else of an argument that it gives
    const char **arguments; // by output, the argument that stands for it; NULL if none does
    bool is_in_body;
} Role;

typedef struct Extraction {
    const Outline *outline;
    TF_Status *status;
    Arena arena;
    Role *roles; // by id
    const TF_Operation **body;
    size_t body_count;
    const char **result_names;
    Map used_names;   // to the suffix that its next namesake tries first
    Writer signature; // the OpDef's fields, but for its name
    Writer results;   // its outputs, until they can follow its inputs
    Exporter rest;    // the FunctionDef's other fields
    bool is_stateful;
} Extraction;

static void extraction_done(Extraction *job) {
    arena_done(&job->arena);
    map_done(&job->used_names);
    writer_done(&job->signature);
    writer_done(&job->results);
    exporter_done(&job->rest);
}

static void *allocate(Extraction *job, size_t count, size_t size) {
    void *items = arena_alloc(&job->arena, count, size);
    if (!items)
        fail_no_memory(job->status);
    return items;
}

// Names

// The first free one of "name", "name_0", "name_1", ... NULL, also as `name`, is no memory.
static const char *claim_name(Extraction *job, const char *name) {
    unsigned *suffix = name ? map_get_text(&job->used_names, name) : NULL;
    const char *unique = name;
    while (suffix && unique && map_get_text(&job->used_names, unique))
        unique = arena_printf(&job->arena, "%s_%u", name, (*suffix)++);
    suffix = arena_alloc(&job->arena, 1, sizeof *suffix);
    if (unique && suffix && map_put_text(&job->used_names, unique, suffix))
        return unique;
    fail_no_memory(job->status);
    return NULL;
}

// An argument's name is a small letter, and then those, digits and underscores.
static const char *claim_argument_name(Extraction *job, const TF_Operation *oper) {
    char *name = arena_strdup(&job->arena, oper->name);
    if (!name)
        return claim_name(job, NULL);
    for (char *c = name; *c; c++) {
        if (*c >= 'A' && *c <= 'Z')
            *c = (char)(*c - 'A' + 'a');
        else if ((*c < 'a' || *c > 'z') && (*c < '0' || *c > '9'))
            *c = '_';
    }
    name += strspn(name, "0123456789_");
    return claim_name(job, *name ? name : "unknown");
}

// Writes "argument" or "node:output:index".
static bool write_value_name(Extraction *job, uint32_t tag, TF_Output value) {
    const Role *role = &job->roles[value.oper->id];
    Writer *writer = &job->rest.writer;
    if (role->arguments && role->arguments[value.index]) {
        write_text(writer, tag, role->arguments[value.index]);
        return true;
    }
    Wire op_def = {0}, arg_def;
    if (role->is_in_body &&
        !op_def_find(job->outline->graph, value.oper->type, &op_def, job->status))
        return false;
    for (int index = value.index; next_bytes(&op_def, OP_DEF_OUTPUT, &arg_def);
         index -= arg_length(value.oper, arg_def)) {
        if (index >= arg_length(value.oper, arg_def))
            continue;
        Wire arg = find_bytes(arg_def, ARG_NAME);
        const char *name =
            arena_printf(&job->arena, "%s:%.*s:%d", role->name, (int)arg.size, arg.data, index);
        write_text(writer, tag, name);
        return name || fail_no_memory(job->status);
    }
    return FAIL(job->status, TF_INVALID_ARGUMENT,
                "'%s:%d' is needed, but is neither an input nor in the body", value.oper->name,
                value.index);
}

// The signature

static bool declare(Extraction *job, uint32_t tag, const char *name, TF_Output value) {
    const OperationOutput *facts = &value.oper->outputs[value.index];
    if (facts->is_ref)
        return FAIL(job->status, TF_INVALID_ARGUMENT, "'%s:%d' is a reference to a variable",
                    value.oper->name, value.index);
    Writer *writer = tag == OP_DEF_OUTPUT ? &job->results : &job->signature;
    size_t opened = write_open(writer, tag);
    write_text(writer, ARG_NAME, name);
    write_number(writer, ARG_TYPE, facts->type);
    write_end(writer, opened);
    return name;
}

static bool declare_results(Extraction *job) {
    const Outline *outline = job->outline;
    for (int i = 0; i < outline->output_count; i++) {
        TF_Output output = outline->outputs[i];
        const char *given = outline->output_names ? outline->output_names[i] : NULL;
        if (!output_check(output, outline->graph, "output", i, job->status))
            return false;
        if (given && map_get_text(&job->used_names, given))
            return FAIL(job->status, TF_INVALID_ARGUMENT, "two outputs are named '%s'", given);
        job->result_names[i] =
            given ? claim_name(job, given) : claim_argument_name(job, output.oper);
        if (!declare(job, OP_DEF_OUTPUT, job->result_names[i], output))
            return false;
    }
    return true;
}

// An argument keeps its node's annotations, and the shape of a placeholder.
static void annotate_argument(Writer *writer, int position, const TF_Operation *oper) {
    CLEANUP(writer_done) Writer attrs = {0};
    Attribute shape;
    if (operation_attr(oper, text_bytes("shape"), &shape) && streq(oper->type, "Placeholder") &&
        oper->outputs[0].type != TF_RESOURCE) {
        CLEANUP(writer_done) Writer list = {0};
        write_wire(&list, VALUE_LIST, shape.value);
        write_entry(&attrs, ARG_ATTRS_ATTR, "_output_shapes", written(&list));
        writer->failed |= list.failed;
    }
    Attribute attr;
    for (Wire rest = oper->attrs; operation_next_attr(oper, &rest, &attr);) {
        if (attr.name.size > 0 && attr.name.data[0] == '_' && !attr.is_abridged)
            write_named(&attrs, ARG_ATTRS_ATTR, attr.name, attr.value);
    }
    writer->failed |= attrs.failed;
    if (attrs.size == 0)
        return;
    size_t entry = write_open(writer, FUNCTION_ARG_ATTRS);
    write_number(writer, ENTRY_KEY, (uint64_t)position);
    write_wire(writer, ENTRY_VALUE, written(&attrs));
    write_end(writer, entry);
}

static bool declare_argument(Extraction *job, int position) {
    TF_Output input = job->outline->inputs[position];
    if (!output_check(input, job->outline->graph, "input", position, job->status))
        return false;
    if (job->outline->oper_count == -1 && input.oper->output_count != 1)
        return FAIL(job->status, TF_INVALID_ARGUMENT,
                    "'%s' has several outputs, so it can be an input only if the body is listed",
                    input.oper->name);
    Role *role = &job->roles[input.oper->id];
    if (!role->arguments)
        role->arguments = allocate(job, (size_t)input.oper->output_count, sizeof *role->arguments);
    if (!role->arguments)
        return false;
    if (role->arguments[input.index])
        return FAIL(job->status, TF_INVALID_ARGUMENT, "'%s:%d' is an input twice", input.oper->name,
                    input.index);
    role->name = role->arguments[input.index] = claim_argument_name(job, input.oper);
    annotate_argument(&job->rest.writer, position, input.oper);
    return declare(job, OP_DEF_INPUT, role->name, input);
}

// Each placeholder among a node's attributes becomes an attribute of the function.
static bool declare_placeholders(Extraction *job, const TF_Operation *oper, Wire op_def) {
    Attribute attr;
    for (Wire rest = oper->attrs; operation_next_attr(oper, &rest, &attr);) {
        Wire name = find_bytes(attr.value, VALUE_PLACEHOLDER), attr_def;
        if (name.size == 0 || find_named(written(&job->signature), OP_DEF_ATTR, name, &attr_def))
            continue;
        if (!find_named(op_def, OP_DEF_ATTR, attr.name, &attr_def))
            return FAIL(job->status, TF_UNIMPLEMENTED,
                        "%s does not declare '%.*s', so it cannot be a placeholder", oper->type,
                        (int)attr.name.size, (const char *)attr.name.data);
        size_t opened = write_open(&job->signature, OP_DEF_ATTR);
        write_wire(&job->signature, ATTR_DEF_NAME, name);
        write_wire(&job->signature, ATTR_DEF_TYPE, find_bytes(attr_def, ATTR_DEF_TYPE));
        write_end(&job->signature, opened);
    }
    return true;
}

// The body

static bool choose_body(Extraction *job) {
    const Outline *outline = job->outline;
    const Operations *all = &outline->graph->operations;
    bool is_listed = outline->oper_count >= 0;
    for (size_t i = 0; i < (is_listed ? (size_t)outline->oper_count : all->count); i++) {
        const TF_Operation *oper = is_listed ? outline->opers[i] : all->items[i];
        if (!operation_check(oper, outline->graph, "body node", (int)i, job->status))
            return false;
        Role *role = &job->roles[oper->id];
        if (role->is_in_body || (!is_listed && role->arguments))
            continue;
        role->is_in_body = true;
        role->name = claim_name(job, oper->name);
        if (!role->name)
            return false;
        job->body[job->body_count++] = oper;
    }
    return true;
}

static bool write_node(Extraction *job, const TF_Operation *oper) {
    Writer *writer = &job->rest.writer;
    Wire op_def;
    if (!op_def_find(job->outline->graph, oper->type, &op_def, job->status) ||
        !declare_placeholders(job, oper, op_def))
        return false;
    job->is_stateful |= find_number(op_def, OP_DEF_IS_STATEFUL) != 0;

    size_t opened = write_open(writer, FUNCTION_NODE);
    write_text(writer, NODE_NAME, job->roles[oper->id].name);
    write_text(writer, NODE_OP, oper->type);
    for (int i = 0; i < oper->input_count; i++)
        if (!write_value_name(job, NODE_INPUT, oper->inputs[i].source))
            return false;
    for (int i = 0; i < oper->control_count; i++) {
        const TF_Operation *control = oper->controls[i].source.oper;
        if (!job->roles[control->id].name)
            return FAIL(job->status, TF_INVALID_ARGUMENT,
                        "'%s', a control input of '%s', is not in the body", control->name,
                        oper->name);
        export_input(writer, "", job->roles[control->id].name, -1);
    }
    bool exported = export_settings(&job->rest, oper, "", job->status);
    write_end(writer, opened);
    return exported;
}

static bool write_results(Extraction *job) {
    Writer *writer = &job->rest.writer;
    for (int i = 0; i < job->outline->output_count; i++) {
        size_t entry = write_open(writer, FUNCTION_RESULT);
        write_text(writer, ENTRY_KEY, job->result_names[i]);
        if (!write_value_name(job, ENTRY_VALUE, job->outline->outputs[i]))
            return false;
        write_end(writer, entry);
    }
    return true;
}

static bool write_control_results(Extraction *job) {
    const Outline *outline = job->outline;
    CLEANUP(map_done) Map names = {0};
    for (int i = 0; i < outline->control_count; i++) {
        const TF_Operation *oper = outline->controls[i];
        if (!operation_check(oper, outline->graph, "control output", i, job->status))
            return false;
        const char *given = outline->control_names ? outline->control_names[i] : NULL;
        const char *name = given ? given : oper->name;
        Role *role = &job->roles[oper->id];
        if (!role->is_in_body || map_get_text(&names, name))
            return FAIL(job->status, TF_INVALID_ARGUMENT, "control output '%s' is %s", name,
                        role->is_in_body ? "named twice" : "not in the body");
        if (!map_put_text(&names, name, role))
            return fail_no_memory(job->status);
        write_text(&job->signature, OP_DEF_CONTROL_OUTPUT, name);
        write_entry(&job->rest.writer, FUNCTION_CONTROL_RESULT, name, text_bytes(role->name));
    }
    return true;
}

// From inside the graph. Results are named first, so that a name which the caller gave is free.
static bool extract(Extraction *job) {
    const Outline *outline = job->outline;
    size_t node_count = outline->graph->operations.count;
    job->roles = allocate(job, node_count, sizeof *job->roles);
    job->body = allocate(job, node_count, sizeof *job->body);
    job->result_names = allocate(job, (size_t)outline->output_count, sizeof *job->result_names);
    bool good = job->roles && job->body && job->result_names && declare_results(job);
    for (int i = 0; good && i < outline->input_count; i++)
        good = declare_argument(job, i);
    write_raw(&job->signature, job->results.data, job->results.size);
    good = good && writer_check(&job->results, job->status) && choose_body(job);
    for (size_t i = 0; good && i < job->body_count; i++)
        good = write_node(job, job->body[i]);
    good = good && write_results(job) && write_control_results(job);
    write_text(&job->signature, OP_DEF_DESCRIPTION, outline->description);
    write_number(&job->signature, OP_DEF_IS_STATEFUL, job->is_stateful);
    return good && writer_check(&job->signature, job->status) &&
           writer_check(&job->rest.writer, job->status);
}

static TF_Function *assemble(Extraction *job) {
    Wire signature = written(&job->signature), rest = written(&job->rest.writer);
    const char *name = job->outline->name;
    if (job->outline->appends_hash) {
        uint64_t hash = XXH64(rest.data, rest.size, XXH64(signature.data, signature.size, 0));
        name = arena_printf(&job->arena, "%s_%016" PRIx64, name, hash);
    }
    CLEANUP(writer_done) Writer definition = {.failed = !name};
    size_t opened = write_open(&definition, FUNCTION_SIGNATURE);
    write_text(&definition, OP_DEF_NAME, name);
    write_raw(&definition, signature.data, signature.size);
    write_end(&definition, opened);
    write_raw(&definition, rest.data, rest.size);
    return writer_check(&definition, job->status) ? function_new(written(&definition), job->status)
                                                  : NULL;
}

static bool is_array(const void *items, int count) {
    return count == 0 || (count > 0 && items);
}

static bool check_outline(const Outline *outline, TF_Status *status) {
    if (!outline->name)
        return FAIL(status, TF_INVALID_ARGUMENT, "the function's name is NULL");
    if ((outline->oper_count != -1 && !is_array(outline->opers, outline->oper_count)) ||
        !is_array(outline->inputs, outline->input_count) ||
        !is_array(outline->outputs, outline->output_count) ||
        !is_array(outline->controls, outline->control_count))
        return FAIL(status, TF_INVALID_ARGUMENT, "an array is NULL, or its length negative");
    return graph_check(outline->graph, status);
}

TF_Function *TF_GraphToFunctionWithControlOutputs(
    const TF_Graph *graph, const char *name, unsigned char append_hash, int oper_count,
    const TF_Operation *const *opers, int input_count, const TF_Output *inputs, int output_count,
    const TF_Output *outputs, const char *const *output_names, int control_count,
    const TF_Operation *const *controls, const char *const *control_names,
    const TF_FunctionOptions *options, const char *description, TF_Status *status) {
    (void)options;
    status_reset(status);
    Outline outline = {.graph = (TF_Graph *)graph,
                       .name = name,
                       .description = description,
                       .opers = opers,
                       .inputs = inputs,
                       .outputs = outputs,
                       .output_names = output_names,
                       .controls = controls,
                       .control_names = control_names,
                       .oper_count = oper_count,
                       .input_count = input_count,
                       .output_count = output_count,
                       .control_count = control_count,
                       .appends_hash = append_hash};
    if (!check_outline(&outline, status))
        return NULL;
    CLEANUP(extraction_done) Extraction job = {&outline, status};
    graph_enter(outline.graph);
    bool extracted = extract(&job);
    graph_leave(outline.graph);
    return extracted ? assemble(&job) : NULL;
}

TF_Function *TF_GraphToFunction(const TF_Graph *graph, const char *name, unsigned char append_hash,
                                int oper_count, const TF_Operation *const *opers, int input_count,
                                const TF_Output *inputs, int output_count, const TF_Output *outputs,
                                const char *const *output_names, const TF_FunctionOptions *options,
                                const char *description, TF_Status *status) {
    return TF_GraphToFunctionWithControlOutputs(
        graph, name, append_hash, oper_count, opers, input_count, inputs, output_count, outputs,
        output_names, 0, NULL, NULL, options, description, status);
}
