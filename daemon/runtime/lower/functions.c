// Inlining: calls, and the If, Case and While ops, whose branches and bodies are functions.
#include "base/util.h"
#include "runtime/flow.h"
#include "runtime/lower/scope.h"

// Also what stops a recursive function.
enum {
    MAX_CALL_DEPTH = 100
};

typedef struct OperandList {
    Operand *items;
    int count;
} OperandList;

static Status *bind_arguments(Scope *scope, const FunctionBody *body, OperandList args) {
    if (args.count != body->arg_count)
        return status_invalid("node '%s' passes %d arguments to function %s, which takes %d",
                              scope->prefix, args.count, body->name, body->arg_count);
    Operand *bound = NULL;
    TRY(scope_new_operands(scope, args.count, &bound));
    for (int i = 0; i < args.count; i++) {
        DType given = args.items[i].value->tensor.dtype;
        DType wanted = body->nodes[i]->outputs[0].tensor.dtype;
        if (given != wanted)
            return status_invalid(
                "node '%s' passes %s as argument %d of function %s, which takes %s", scope->prefix,
                dtype_name(given), i, body->name, dtype_name(wanted));
        bound[i] = (Operand){args.items[i].value, scope->guard};
        scope->nodes[i] = (LoweredNode){&bound[i], scope->guard};
    }
    return NULL;
}

// A function's stateful nodes run whether or not a result depends on them.
static Status *find_roots(const FunctionBody *body, NodeList *roots) {
    for (int i = 0; i < body->result_count; i++)
        TRY(node_list_add(roots, body->results[i].node));
    for (int i = 0; i < body->control_result_count; i++)
        TRY(node_list_add(roots, body->control_results[i]));
    for (int i = body->arg_count; i < body->node_count; i++)
        if (body->nodes[i]->is_stateful)
            TRY(node_list_add(roots, body->nodes[i]));
    return NULL;
}

// State is kept by name, so namesakes in two branches, or in a condition and a body, must differ.
static const char *name_prefix(const Site *site, const AttrFunction *function) {
    if (site->node->is_call || attr_function(&site->node->attrs, "f"))
        return site->name;
    return arena_printf(&site->builder->scratch, "%s/%s", site->name, function->name);
}

// `guard` implies the guards of all the arguments.
static Status *inline_function(Site *site, const AttrFunction *function, OperandList args,
                               Value *guard, OperandList *ret_results) {
    Scope *caller = site->scope;
    if (caller->depth == MAX_CALL_DEPTH)
        return status_unimplemented("function %s is recursive, or called more than %d deep",
                                    function->name, MAX_CALL_DEPTH);
    const FunctionBody *body = NULL;
    TRY(status_prefix(
        graph_instantiate(caller->lowering->graph, function->name, &function->attrs, &body),
        "node '%s'", site->name));

    const char *prefix = name_prefix(site, function);
    if (!prefix)
        return status_no_memory();
    CLEANUP(scope_done) Scope scope = {caller->lowering, prefix, caller->depth + 1, guard};
    CLEANUP(node_list_done) NodeList roots = {0};
    TRY(scope_init(&scope, body->node_count));
    TRY(bind_arguments(&scope, body, args));
    TRY(find_roots(body, &roots));
    TRY(scope_lower(&scope, &roots));

    Operand *results = NULL;
    TRY(scope_new_operands(&scope, body->result_count, &results));
    for (int i = 0; i < body->result_count; i++)
        TRY(scope_operand(&scope, body->results[i], false, &results[i]));
    *ret_results = (OperandList){results, body->result_count};
    return NULL;
}

// Inlines a function whose results have the types of the node's outputs.
static Status *inline_outputs(Site *site, const AttrFunction *function, OperandList args,
                              Value *guard, Operand **ret) {
    const Node *node = site->node;
    OperandList results = {0};
    TRY(inline_function(site, function, args, guard, &results));
    if (results.count != node->output_count)
        return status_invalid("node '%s' has %d outputs, but function %s gives %d", site->name,
                              node->output_count, function->name, results.count);
    for (int i = 0; i < results.count; i++) {
        DType given = results.items[i].value->tensor.dtype;
        if (given != node->outputs[i].tensor.dtype)
            return status_invalid("output %d of node '%s' is %s, but function %s gives %s", i,
                                  site->name, dtype_name(node->outputs[i].tensor.dtype),
                                  function->name, dtype_name(given));
    }
    *ret = results.items;
    return NULL;
}

static Status *lower_call_of(Site *site, const AttrFunction *function) {
    OperandList args = {site->in, site->node->input_count};
    return inline_outputs(site, function, args, site->guard, &site->out);
}

Status *lower_direct_call(Site *site) {
    return lower_call_of(site, &(AttrFunction){site->node->type, site->node->attrs});
}

static Status *lower_call(Site *site) {
    return lower_call_of(site, attr_function(&site->node->attrs, "f"));
}

// Input 0 chooses one of `branches`, which takes the other inputs.
static Status *lower_choice(Site *site, const Op *op, const AttrFunction *branches, int count) {
    const Node *node = site->node;
    Value *const *guards = NULL;
    TRY(build_branch(site->builder, site->name, op, site->in[0].value, site->guard, count,
                     &guards));

    AUTO_FREE Operand **results = calloc((size_t)count, sizeof(Operand *));
    AUTO_FREE Operand *ways = calloc((size_t)count, sizeof *ways);
    if (!results || !ways)
        return status_no_memory();
    OperandList args = {site->in + 1, node->input_count - 1};
    for (int way = 0; way < count; way++)
        TRY(inline_outputs(site, &branches[way], args, guards[way], &results[way]));
    for (int i = 0; i < node->output_count; i++) {
        for (int way = 0; way < count; way++)
            ways[way] = results[way][i];
        Operand index;
        TRY(build_merge(site->builder, site->name, ways, count, &site->out[i], &index));
    }
    return NULL;
}

static Status *lower_if(Site *site) {
    const AttrFunction branches[] = {
        *attr_function(&site->node->attrs, "else_branch"),
        *attr_function(&site->node->attrs, "then_branch"),
    };
    return lower_choice(site, &if_op, branches, 2);
}

static Status *lower_case(Site *site) {
    const Attr *branches = attr_list(&site->node->attrs, "branches", ATTR_FUNCTION);
    if (branches->count == 0)
        return status_invalid("node '%s' has no branches", site->name);
    return lower_choice(site, &case_op, branches->functions, branches->count);
}

static Status *lower_while(Site *site) {
    const Attrs *attrs = &site->node->attrs;
    Builder *builder = site->builder;
    OperandList carried = {site->in, site->node->input_count};
    TRY(build_loop(builder, site->name, site->guard, carried.items, carried.count));

    OperandList condition = {0};
    TRY(inline_function(site, attr_function(attrs, "cond"), carried, site->guard, &condition));
    if (condition.count != 1)
        return status_invalid("the condition of node '%s' gives %d values, not one", site->name,
                              condition.count);
    Value *const *guards = NULL;
    TRY(build_branch(builder, site->name, &if_op, condition.items[0].value,
                     condition.items[0].guard, 2, &guards));
    for (int i = 0; i < carried.count; i++) {
        site->out[i] = (Operand){carried.items[i].value, guards[false]};
        TRY(build_exit(builder, site->name, &site->out[i]));
    }

    Operand *next = NULL;
    const Instr *loop = NULL;
    TRY(inline_outputs(site, attr_function(attrs, "body"), carried, guards[true], &next));
    TRY(build_repeat(builder, guards[true], next, &loop));
    for (int i = 0; i < carried.count; i++)
        build_after_loop(loop, &site->out[i]);
    return NULL;
}

const SpecialForm function_forms[] = {
    {"PartitionedCall", lower_call},
    {"StatefulPartitionedCall", lower_call},
    {"BatchFunction", lower_call}, // each run is a batch of its own
    {"If", lower_if},
    {"StatelessIf", lower_if},
    {"Case", lower_case},
    {"StatelessCase", lower_case},
    {"While", lower_while},
    {"StatelessWhile", lower_while},
    {0},
};
