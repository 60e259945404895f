// Models that come from PyTorch or Caffe pad an image with zeros before they pool it. A pool's own
// padding counts for nothing, so the one that takes the pad's place is told that it is of zeros.
#include "base/util.h"
#include "ops/fused.h"
#include "ops/nn/pool.h"
#include "ops/nn/pool_images.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/rewrite.h"

static bool is_bare_pool(const Instr *pool, Window *ret) {
    if ((!has_type(pool, "MaxPool") && !has_type(pool, "AvgPool")) || !is_fixed(pool) ||
        !is_float(pool->in[0]) || shape_count(shape_of(pool->out[0])) <= 0)
        return false;
    const Tensor *input = &pool->in[0]->tensor;
    return has_channels_last(pool) &&
           succeeds(
               pool_window(&(Inference){pool->op, &pool->attrs, &input, .in_count = 1}, ret)) &&
           ret->padding == PADDING_VALID && pool_images_suits(ret);
}

static Status *visit(void *context, Instr *instr) {
    Program *program = context;
    Window window;
    if (!is_bare_pool(instr, &window))
        return NULL;
    const Instr *pad = instr->in[0]->producer;
    int64_t amounts[8];
    if (!read_margins(pad, window.axes[HEIGHT].size, window.axes[WIDTH].size, amounts) ||
        !run_together(pad, instr))
        return NULL;
    Instr pool = *instr;
    pool.in = pad->in;
    TRY(set_explicit_padding(program, &pool.attrs, amounts));
    TRY(set_attr(program, &pool.attrs, FUSED_ZERO_PADDING, ATTR_BOOL, &(bool){true}, sizeof(bool)));
    Value *result = NULL;
    TRY(insert_instr(program, instr, pool, DT_FLOAT, &result));
    program_replace(program, instr->out[0], result);
    return NULL;
}

Status *pad_pools(Program *program, const Cancel *cancel) {
    return visit_each(program, cancel, visit, program);
}
