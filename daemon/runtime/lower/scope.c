#include "runtime/lower/scope.h"

#include <inttypes.h>

#include "base/memory_limit.h"
#include "base/util.h"
#include "ops/chain.h"

// Inlining can grow a small file exponentially.
#define MAX_LOWERED_NODES INT64_C(4000000)
// It does so faster than the heap is weighed, so each node is charged meanwhile. A call takes 160.
#define BYTES_PER_NODE 256

static Program *program_of(const Scope *scope) {
    return scope->lowering->builder.program;
}

Status *scope_init(Scope *scope, int node_count) {
    scope->lowering->node_total += scope->depth > 0 ? node_count + 1 : 0;
    if (scope->lowering->node_total > MAX_LOWERED_NODES)
        return status_new(CODE_RESOURCE_EXHAUSTED,
                          "inlining the graph's functions gives more than %" PRId64 " nodes",
                          MAX_LOWERED_NODES);
    size_t bytes = scope->depth > 0 ? ((size_t)node_count + 1) * BYTES_PER_NODE : 0;
    TRY(status_prefix(memory_charge(bytes), "inlining the graph's functions"));
    scope->lowering->charged += bytes;
    scope->node_count = node_count;
    scope->nodes = calloc((size_t)node_count + 1, sizeof *scope->nodes);
    return scope->nodes ? NULL : status_no_memory();
}

void scope_done(Scope *scope) {
    if (scope->depth == 0) {
        memory_refund(scope->lowering->charged);
        scope->lowering->charged = 0;
    }
    map_done(&scope->fed);
    free(scope->nodes);
}

Status *scope_new_operands(Scope *scope, int count, Operand **ret) {
    *ret = arena_alloc(&scope->lowering->builder.scratch, (size_t)count, sizeof(Operand));
    return *ret ? NULL : status_no_memory();
}

static Status *read_reference(Scope *scope, Port port, Operand *operand) {
    Instr wanted = {
        .op = op_find("ReadVariableOp"),
        .name = port.node->name,
        .type = port.node->type,
        .guard = operand->guard,
        .in = &operand->value,
        .in_count = 1,
        .out_count = 1,
    };
    Instr *read = NULL;
    DType dtype = port.node->outputs[port.index].tensor.dtype;
    TRY(program_emit(program_of(scope), wanted, &dtype, &read));
    *operand = (Operand){read->out[0], operand->guard};
    return NULL;
}

static Operand operand_at(const Scope *scope, Port port) {
    Value *fed = port_map_get(&scope->fed, port);
    return fed ? (Operand){fed, scope->guard} : scope->nodes[port.node->id].outputs[port.index];
}

Status *scope_operand(Scope *scope, Port port, bool as_ref, Operand *ret) {
    Operand operand = operand_at(scope, port);
    if (as_ref && !operand.is_ref)
        return status_invalid("'%s:%d' is needed as a reference, so it cannot be fed",
                              port.node->name, port.index);
    if (!as_ref && operand.is_ref)
        TRY(read_reference(scope, port, &operand));
    *ret = operand;
    return NULL;
}

static bool has_references(const Node *node) {
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i].is_ref)
            return true;
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i].is_ref)
            return true;
    return false;
}

static Status *choose_kernel(Program *program, const Node *node, const Op **ret) {
    const Op *op = node->op;
    if (op && !op->run && !(op->flags & OP_VIEW))
        op = NULL;
    if (op && has_references(node)) {
        // Its shape function expects the variables' values, where the kernel gets their handles.
        Op on_handles = *op;
        on_handles.infer = infer_unknown;
        on_handles.flags |= OP_SETS_OUTPUTS;
        op = arena_copy(&program->lasting, &on_handles, 1, sizeof on_handles);
        if (!op)
            return status_no_memory();
    }
    *ret = op;
    return NULL;
}

static Status *lower_kernel(Site *site) {
    const Node *node = site->node;
    Program *program = site->builder->program;
    Value **in = arena_alloc(&site->builder->scratch, (size_t)node->input_count, sizeof(Value *));
    DType *types = arena_alloc(&site->builder->scratch, (size_t)node->output_count, sizeof *types);
    if (!in || !types)
        return status_no_memory();
    for (int i = 0; i < node->input_count; i++)
        in[i] = site->in[i].value;
    for (int i = 0; i < node->output_count; i++)
        types[i] = node->outputs[i].is_ref ? DT_RESOURCE : node->outputs[i].tensor.dtype;
    bool passes_ref = node->output_count == 1 && node->outputs[0].is_ref && node->input_count > 0 &&
                      node->inputs[0].is_ref;
    bool shares_by_name = node->is_stateful && attr_bool(&node->attrs, "use_node_name_sharing");

    Instr wanted = {
        .name = shares_by_name ? node->name : site->name,
        .type = node->type,
        .attrs = node->attrs,
        .guard = site->guard,
        .in = in,
        .in_count = node->input_count,
        .out_count = passes_ref ? 0 : node->output_count,
    };
    TRY(choose_kernel(program, node, &wanted.op));
    wanted.has_effects = wanted.op ? wanted.op->flags & (OP_WRITES_STATE | OP_CHECKS)
                                   : node->is_stateful || passes_ref || node->output_count == 0;
    Instr *instr = NULL;
    TRY(program_emit(program, wanted, types, &instr));
    for (int i = 0; i < node->output_count; i++)
        site->out[i] =
            (Operand){passes_ref ? in[0] : instr->out[i], site->guard, node->outputs[i].is_ref};
    return NULL;
}

static const SpecialForm *find_form(const Node *node) {
    static const SpecialForm call = {"", lower_direct_call};
    static const SpecialForm chain = {"", lower_chain};
    static const SpecialForm kernel = {"", lower_kernel};
    const SpecialForm *const tables[] = {dataflow_forms, function_forms};
    if (node->is_call)
        return &call;
    if (op_is_chain(node->op))
        return &chain;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const SpecialForm *form = tables[i]; form->type; form++)
            if (form->type[0] == node->type[0] && streq(form->type, node->type))
                return form;
    return &kernel;
}

static Status *gather_inputs(Site *site, const SpecialForm *form) {
    const Node *node = site->node;
    for (int i = 0; i < node->input_count; i++) {
        NodeInput input = node->inputs[i];
        bool is_alias = form->aliases && i == 0 && operand_at(site->scope, input.source).is_ref;
        TRY(scope_operand(site->scope, input.source, input.is_ref || is_alias, &site->in[i]));
    }
    if (form->takes_any_input)
        return NULL;
    for (int i = 0; i < node->input_count; i++)
        TRY(build_both(site->builder, &site->guard, site->in[i].guard));
    for (int i = 0; i < node->control_count; i++)
        TRY(build_both(site->builder, &site->guard,
                       site->scope->nodes[node->controls[i]->id].guard));
    return NULL;
}

static Status *lower_node(Scope *scope, const Node *node) {
    if (scope->nodes[node->id].outputs)
        return NULL;
    Site site = {scope, &scope->lowering->builder, node, node->name, scope->guard};
    if (scope->depth > 0)
        site.name = arena_printf(&program_of(scope)->lasting, "%s/%s", scope->prefix, node->name);
    if (!site.name)
        return status_no_memory();
    TRY(scope_new_operands(scope, node->input_count, &site.in));
    TRY(scope_new_operands(scope, node->output_count, &site.out));
    const SpecialForm *form = find_form(node);
    TRY(gather_inputs(&site, form));
    TRY(form->lower(&site));
    scope->nodes[node->id] = (LoweredNode){site.out, site.guard};
    return NULL;
}

static void prefetch_ahead(const Visit *now) {
    prefetch(now[2 * LOOKAHEAD].node, 2);
    const Node *node = now[LOOKAHEAD].kind == VISIT_NODE ? now[LOOKAHEAD].node : NULL;
    if (!node)
        return;
    prefetch(node->inputs, 1);
    prefetch(node->outputs, 2);
    prefetch(node->attrs.items, 2);
}

Status *scope_lower(Scope *scope, const NodeList *roots) {
    CLEANUP(order_done) Order order = {0};
    TRY(order_nodes(&order, roots, scope->node_count, &scope->fed));
    for (size_t i = 0; i < order.visit_count; i++) {
        const Visit *visit = &order.visits[i];
        if (i + 2 * LOOKAHEAD < order.visit_count)
            prefetch_ahead(visit);
        TRY(cancel_check(scope->lowering->cancel));
        if (visit->kind == VISIT_NODE)
            TRY(lower_node(scope, visit->node));
        else if (visit->kind == VISIT_LOOP_BEGIN)
            TRY(lower_loop_begin(scope, visit->frame));
        else
            TRY(lower_loop_end(scope, visit->frame));
    }
    return NULL;
}
