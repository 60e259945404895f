#include "base/util.h"
#include "runtime/flow.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/permutation.h"
#include "runtime/passes/rewrite.h"

static Status *simplify_transpose(Program *program, const Instr *transpose,
                                  const Permutation *order) {
    Value *source = transpose->in[0], *simpler = NULL;
    if (!read_permutation(source->producer, &(Permutation){0}) &&
        !permutation_keeps_order(order, shape_of(source)))
        return NULL;
    TRY(insert_transpose(program, transpose, source, order, &simpler));
    program_replace(program, transpose->out[0], simpler);
    return NULL;
}

static bool steps_forward(const Instr *slice) {
    const Tensor *strides = &slice->in[3]->tensor;
    for (int64_t i = 0; i < tensor_count(strides); i++)
        if (tensor_int(strides, i) < 0)
            return false;
    return true;
}

// Whether its one output has every element of input 0, in order.
static bool copies_everything(const Instr *instr) {
    bool may = has_type(instr, "Tile") || has_type(instr, "Slice") || has_type(instr, "Pack") ||
               has_type(instr, "Unpack") || has_type(instr, "StridedSlice");
    if (!may || !is_fixed(instr) || instr->out_count != 1)
        return false;
    int64_t count = shape_count(shape_of(instr->in[0]));
    return count > 0 && count == shape_count(shape_of(instr->out[0])) &&
           (!has_type(instr, "StridedSlice") || steps_forward(instr));
}

static bool is_needless_reshape(const Instr *instr) {
    return is_reshape(instr) && (is_reshape(instr->in[0]->producer) ||
                                 shape_equal(shape_of(instr->in[0]), shape_of(instr->out[0])));
}

// Exported loops count their trips twice: once for the loop, and once for its body.
static void merge_counters(Program *program, const Instr *loop) {
    Value *first = NULL;
    Counter kept = {0}, counter;
    for (int i = 0; i < loop->out_count; i++) {
        Value *carried = loop->out[i];
        if (!read_counter(carried, &counter))
            continue;
        if (!first) {
            first = carried;
            kept = counter;
        } else if (carried->tensor.dtype == first->tensor.dtype && counter.start == kept.start &&
                   counter.step == kept.step) {
            program_replace(program, carried, first);
        }
    }
}

static bool is_filled_with(const Value *value, float number) {
    const float *numbers = value->tensor.data;
    for (int64_t i = 0; numbers && i < tensor_count(&value->tensor); i++)
        if (numbers[i] != number)
            return false;
    return numbers != NULL;
}

// Keras 2 normalises a layer by training a batch normalisation whose channels are the rows.
static bool is_row_normalization(const Instr *norm) {
    if (!has_type(norm, "FusedBatchNormV3") || !is_fixed(norm) || !is_float(norm->in[0]) ||
        !attr_bool(&norm->attrs, "is_training") ||
        !streq(attr_string(&norm->attrs, "data_format"), "NCHW"))
        return false;
    for (int i = 1; i < norm->out_count; i++)
        if (norm->out[i]->use_count > 0)
            return false;
    const Shape *shape = shape_of(norm->in[0]);
    return shape->dims[0] == 1 && shape_count(shape) > 0 && is_filled_with(norm->in[1], 1) &&
           is_filled_with(norm->in[2], 0);
}

static Status *insert_row_mean(Program *program, const Instr *anchor, Value *x, Value **ret) {
    Value *in[] = {x, NULL};
    Instr mean = {op_find("Mean"), .in = in, .in_count = 2};
    TRY(constant_ints(program, &(int64_t){-1}, 1, &in[1]));
    TRY(set_attr(program, &mean.attrs, "keep_dims", ATTR_BOOL, &(bool){true}, sizeof(bool)));
    return insert_instr(program, anchor, mean, DT_FLOAT, ret);
}

// In the shape that the rows had before, so that the ops around can join these.
static Status *spell_out_normalization(Program *program, const Instr *norm) {
    const Shape *given = shape_of(norm->in[0]);
    Shape shape = shape_matrix(given->dims[1], shape_product(given, 2, 4));
    const Instr *reshape = norm->in[0]->producer;
    const Shape *before = is_reshape(reshape) ? shape_of(reshape->in[0]) : &shape;
    if (before->rank > 0 && shape_dim(before, -1) == shape.dims[1])
        shape = *before;

    float number = attr_float(&norm->attrs, "epsilon");
    Value *x = NULL, *mean = NULL, *factor = NULL, *epsilon = NULL;
    TRY(program_constant(program, &(Tensor){DT_FLOAT, &number}, &epsilon));
    TRY(insert_reshape(program, norm, norm->in[0], &shape, &x));
    TRY(insert_row_mean(program, norm, x, &mean));
    TRY(insert_op(program, norm, "Sub", x, mean, &x));
    TRY(insert_op(program, norm, "Square", x, NULL, &factor));
    TRY(insert_row_mean(program, norm, factor, &factor));
    TRY(insert_op(program, norm, "AddV2", factor, epsilon, &factor));
    TRY(insert_op(program, norm, "Rsqrt", factor, NULL, &factor));
    TRY(insert_op(program, norm, "Mul", x, factor, &x));
    return replace_with_reshape(program, norm, x);
}

static Status *visit(void *context, Instr *instr) {
    Program *program = context;
    Permutation order;
    if (instr->op == &loop_op)
        merge_counters(program, instr);
    else if (has_type(instr, "LogicalAnd") && instr->in[0] == instr->in[1])
        program_replace(program, instr->out[0], instr->in[0]);
    else if (read_permutation(instr, &order))
        return simplify_transpose(program, instr, &order);
    else if (is_needless_reshape(instr) || copies_everything(instr))
        return replace_with_reshape(program, instr, instr->in[0]);
    else if (is_row_normalization(instr))
        return spell_out_normalization(program, instr);
    return NULL;
}

Status *simplify(Program *program, const Cancel *cancel) {
    return visit_each(program, cancel, visit, program);
}
