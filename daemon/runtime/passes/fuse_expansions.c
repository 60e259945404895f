#include "base/util.h"
#include "ops/nn/expansion.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/rewrite.h"

static bool read_layer(const Instr *instr, const char *type, ExpansionLayer *ret) {
    if (!read_fused_convolution(instr, type, &ret->convolution))
        return false;
    ret->activator = activator_from_attrs(&instr->attrs);
    return true;
}

// The instruction whose result only this one reads, if the two can become one.
static Instr *source_of(const Instr *instr) {
    const Value *between = instr->in[FUSED_X];
    Instr *source = between->producer;
    bool can_join = source && between->use_count == 1 && run_together(source, instr) &&
                    !source->has_effects && !source->has_addend;
    return can_join ? source : NULL;
}

// `later` becomes the whole, with its own inputs after those of `earlier`.
static Status *join(Program *program, Instr *earlier, Instr *later, const ExpansionRecipe *recipe) {
    int count = earlier->in_count + later->in_count - 1;
    Value **in = arena_alloc(&program->arena, (size_t)count, sizeof(Value *));
    if (!in)
        return status_no_memory();
    for (int i = 0; i < count; i++)
        in[i] = i < earlier->in_count ? earlier->in[i] : later->in[i - earlier->in_count + 1];
    TRY(expansion_new(recipe, &program->lasting, &later->op));
    program_settle(program, earlier);
    later->in = in;
    later->in_count = count;
    later->has_addend = false;
    return NULL;
}

static Status *join_depthwise(void *context, Instr *instr) {
    ExpansionRecipe recipe = {0};
    if (!read_layer(instr, FUSED_DEPTHWISE_CONV, &recipe.depthwise) || instr->has_addend)
        return NULL;
    Instr *source = source_of(instr);
    if (!read_layer(source, FUSED_CONV, &recipe.widening) || !expansion_suits(&recipe))
        return NULL;
    return join(context, source, instr, &recipe);
}

static Status *join_projection(void *context, Instr *instr) {
    Program *program = context;
    Instr *source = has_type(instr, FUSED_CONV) ? source_of(instr) : NULL;
    if (!source || !has_type(source, FUSED_EXPANSION) || expansion_projects(source->in_count))
        return NULL;
    if (instr->has_addend &&
        !shape_equal(shape_of(instr->in[FUSED_ADDEND]), shape_of(instr->out[0])))
        return NULL;
    ExpansionRecipe recipe = *(const ExpansionRecipe *)source->op->data;
    if (!read_layer(instr, FUSED_CONV, &recipe.projection) ||
        !expansion_can_project(&recipe, program->max_threads))
        return NULL;
    return join(program, source, instr, &recipe);
}

// A 1x1 convolution between two depthwise ones gains more by going with the second.
Status *fuse_expansions(Program *program, const Cancel *cancel) {
    TRY(visit_each(program, cancel, join_depthwise, program));
    return visit_each(program, cancel, join_projection, program);
}
