// Taking apart the ops that stand for several.
#include "ops/chain.h"
#include "ops/kernel.h"
#include "runtime/lower/scope.h"

static Status *emit_link(Site *site, const Chain *chain, const Link *link, Value **result) {
    Program *program = site->builder->program;
    Value *in[MAX_LINK_INPUTS] = {*result};
    for (int i = 0; i < link->input_count; i++)
        in[1 + i] = site->in[link->first_input + i].value;
    DType types[MAX_LINK_OUTPUTS];
    for (int i = 0; i < MAX_LINK_OUTPUTS; i++)
        types[i] = link->dtype;
    Instr wanted = {
        .op = link->op,
        .name = site->name,
        .type = link->op->name,
        .attrs = chain->attrs,
        .guard = site->guard,
        .in = in,
        .in_count = 1 + link->input_count,
        .out_count = link->output_count,
    };
    Instr *instr = NULL;
    TRY(program_emit(program, wanted, types, &instr));
    *result = instr->out[0];
    return NULL;
}

Status *lower_chain(Site *site) {
    const Node *node = site->node;
    Chain chain = {0};
    TRY(blame_node(chain_of(node->op, &node->attrs, node->input_count,
                            node->outputs[0].tensor.dtype, &site->builder->program->lasting,
                            &chain),
                   site->name, node->type));
    Value *result = site->in[0].value;
    for (int i = 0; i < chain.count; i++)
        TRY(emit_link(site, &chain, &chain.links[i], &result));
    site->out[0] = (Operand){result, site->guard};
    return NULL;
}
