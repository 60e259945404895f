#include "runtime/passes/rewrite.h"

#include <float.h>
#include <math.h>

#include "base/util.h"
#include "ops/array/rearrange.h"
#include "ops/array/strided.h"
#include "ops/fused.h"
#include "ops/kernel.h"
#include "ops/list/list.h"
#include "ops/math/elementwise.h"
#include "runtime/flow.h"

enum {
    MAX_CONDITION_DEPTH = 3
};

Status *visit_each(Program *program, const Cancel *cancel, Visitor *visit, void *context) {
    for (size_t i = 0, count = program->instr_count; i < count; i++) {
        Instr *instr = program_walk(program, i, 1);
        for (int k = 0; k < instr->in_count; k++)
            instr->in[k] = value_resolve(instr->in[k]);
        TRY(visit(context, instr));
        TRY(cancel_check(cancel));
    }
    return NULL;
}

bool is_finite_constant(const Value *value) {
    const float *numbers = value->tensor.data;
    if (!numbers || !is_float(value))
        return false;
    int finite = 1;
    for (int64_t i = tensor_count(&value->tensor); i-- > 0;)
        finite &= fabsf(numbers[i]) <= FLT_MAX;
    return finite;
}

bool has_type(const Instr *instr, const char *type) {
    return instr && instr->outlook == OUTLOOK_RUNS && instr->op->name[0] == type[0] &&
           streq(instr->op->name, type) && !instr_is(instr, OP_WAITS);
}

bool is_sum(const Instr *instr) {
    return has_type(instr, "Add") || has_type(instr, "AddV2");
}

bool is_elementwise(const Instr *instr) {
    // The first version of Select matches a vector with the first axis.
    if (has_type(instr, "Select"))
        return shape_of(instr->in[0])->rank != 1;
    if (has_type(instr, "BiasAdd"))
        return has_channels_last(instr);
    return (instr->op && instr->op->prepare == elementwise_prepare) || is_sum(instr) ||
           has_type(instr, "AddN") || has_type(instr, "Cast") || has_type(instr, "ClipByValue") ||
           has_type(instr, "SelectV2");
}

static bool are_data(Value *const *values, int count, bool takes_strings) {
    for (int i = 0; i < count; i++) {
        DType dtype = values[i]->tensor.dtype;
        if (!dtype_is_plain(dtype) && !(takes_strings && dtype == DT_STRING))
            return false;
    }
    return true;
}

static bool only_computes(const Instr *instr, bool takes_strings) {
    const unsigned impure = OP_SETS_OUTPUTS | OP_READS_STATE | OP_WRITES_STATE | OP_WAITS;
    return instr && instr->outlook == OUTLOOK_RUNS && !instr->has_effects &&
           !instr_is(instr, impure) && are_data(instr->in, instr->in_count, takes_strings) &&
           are_data(instr->out, instr->out_count, takes_strings);
}

bool is_pure(const Instr *instr) {
    return only_computes(instr, false);
}

bool is_repeatable(const Instr *instr) {
    return only_computes(instr, true);
}

bool is_fixed(const Instr *instr) {
    if (!is_pure(instr) || instr->in_count == 0 || instr->out_count == 0)
        return false;
    for (int i = 1; i < instr->in_count; i++)
        if (!value_is_constant(instr->in[i]))
            return false;
    return shape_count(shape_of(instr->in[0])) != UNKNOWN &&
           shape_count(&instr->out[0]->tensor.shape) != UNKNOWN;
}

bool is_reshape(const Instr *instr) {
    return instr && instr_is(instr, OP_VIEW) && is_fixed(instr) &&
           instr->in[0]->tensor.dtype == instr->out[0]->tensor.dtype &&
           shape_count(shape_of(instr->in[0])) == tensor_count(&instr->out[0]->tensor);
}

bool has_channels_last(const Instr *instr) {
    const char *format = attr_string(&instr->attrs, "data_format");
    return !*format || streq(format, "NHWC") || streq(format, "NDHWC");
}

bool succeeds(Status *status) {
    bool is_ok = !status;
    status_free(status);
    return is_ok;
}

bool read_slice(const Instr *instr, View *ret) {
    if ((!has_type(instr, "Slice") && !has_type(instr, "StridedSlice")) || !is_fixed(instr))
        return false;
    const Tensor *in[4];
    for (int i = 0; i < instr->in_count; i++)
        in[i] = &value_resolve(instr->in[i])->tensor;
    const Rearrangement *rearrangement = instr->op->data;
    *ret = view_of(shape_of(instr->in[0]));
    return succeeds(rearrangement->select(
        &(Inference){instr->op, &instr->attrs, in, .in_count = instr->in_count}, ret));
}

bool read_margins(const Instr *instr, int64_t height, int64_t width, int64_t *ret_amounts) {
    if (!has_type(instr, "Pad") || !value_is_constant(instr->in[1]) ||
        tensor_count(&instr->in[1]->tensor) != 8 || shape_count(shape_of(instr->in[0])) <= 0)
        return false;
    const int64_t limits[] = {1, height, width, 1};
    for (int i = 0; i < 8; i++) {
        ret_amounts[i] = tensor_int(&instr->in[1]->tensor, i);
        if (ret_amounts[i] >= limits[i / 2])
            return false;
    }
    return true;
}

bool read_convolution(const Instr *instr, Convolution *ret) {
    bool is_depthwise =
        has_type(instr, "DepthwiseConv2dNative") || has_type(instr, FUSED_DEPTHWISE_CONV);
    return shape_count(shape_of(instr->in[FUSED_X])) > 0 &&
           shape_is_known(shape_of(instr->in[FUSED_WEIGHTS])) &&
           succeeds(convolution_describe(2, is_depthwise, &instr->attrs,
                                         shape_of(instr->in[FUSED_X]),
                                         shape_of(instr->in[FUSED_WEIGHTS]), ret));
}

bool read_fused_convolution(const Instr *instr, const char *type, Convolution *ret) {
    return has_type(instr, type) && read_convolution(instr, ret);
}

bool shape_admits(const Shape *partial, const Shape *shape) {
    return succeeds(shape_merge(partial, shape, &(Shape){0}));
}

bool element_shape_admits(Value *operand, const Shape *shape) {
    const Tensor *tensor = &value_resolve(operand)->tensor;
    Shape partial;
    return tensor->data &&
           succeeds(element_shape_operand(&(Inference){.in = &tensor}, 0, &partial)) &&
           shape_admits(&partial, shape);
}

static bool read_integer(Value *value, int64_t *ret) {
    const Tensor *tensor = &value_resolve(value)->tensor;
    if (!tensor->data || tensor->shape.rank != 0 ||
        (tensor->dtype != DT_INT32 && tensor->dtype != DT_INT64))
        return false;
    *ret = tensor_int(tensor, 0);
    return true;
}

bool read_counter(const Value *value, Counter *ret) {
    const Instr *loop = value->producer;
    if (!loop || loop->op != &loop_op || !loop->partner)
        return false;
    const Instr *sum = loop->partner->in[value->index]->producer;
    return is_sum(sum) && sum->in[0] == value && read_integer(sum->in[1], &ret->step) &&
           ret->step != 0 && read_integer(loop->in[value->index], &ret->start);
}

Value *body_guard(const Instr *loop) {
    Value *guard = loop && loop->partner ? loop->partner->guard : NULL;
    const Instr *branch = guard ? guard->producer : NULL;
    bool is_simple = branch && (branch->op == &if_op || branch->op == &switch_op) &&
                     guard->index == 1 && branch->guard == loop->guard && branch->loop == loop;
    return is_simple ? guard : NULL;
}

static bool holds_at_first(const Instr *loop, const Value *condition, int depth) {
    const Instr *instr = condition->producer;
    if (has_type(instr, "LogicalAnd"))
        return depth < MAX_CONDITION_DEPTH && holds_at_first(loop, instr->in[0], depth + 1) &&
               holds_at_first(loop, instr->in[1], depth + 1);
    Counter counter;
    int64_t limit = 0;
    return has_type(instr, "Less") && instr->in[0]->producer == loop &&
           read_counter(instr->in[0], &counter) && read_integer(instr->in[1], &limit) &&
           counter.start < limit;
}

bool surely_enters(const Instr *loop) {
    const Value *guard = body_guard(loop);
    return guard && holds_at_first(loop, guard->producer->in[0], 0);
}

Status *constant_ints(Program *program, const int64_t *numbers, int count, Value **ret) {
    return program_constant(
        program, &(Tensor){DT_INT64, (void *)numbers, .shape = shape_vector(count)}, ret);
}

Status *constant_part(Program *program, const Value *whole, int64_t first, const Shape *shape,
                      Value **ret) {
    const Tensor *tensor = &whole->tensor;
    return program_constant(
        program, &(Tensor){tensor->dtype, tensor_at(tensor, first), tensor->buffer, *shape}, ret);
}

Status *set_attr(Program *program, Attrs *attrs, const char *name, AttrKind kind, const void *value,
                 size_t size) {
    Attr attr = {name, kind, .count = 1, .ints = arena_copy(&program->lasting, value, 1, size)};
    return attr.ints ? attrs_set(attrs, &program->lasting, attr) : status_no_memory();
}

Status *set_ints(Program *program, Attrs *attrs, const char *name, const int64_t *numbers,
                 int count) {
    Attr attr = {name, ATTR_INT, true, count,
                 .ints = arena_copy(&program->lasting, numbers, (size_t)count, sizeof *numbers)};
    return attr.ints ? attrs_set(attrs, &program->lasting, attr) : status_no_memory();
}

Status *set_explicit_padding(Program *program, Attrs *attrs, const int64_t *amounts) {
    static const AttrString explicit = {"EXPLICIT", sizeof "EXPLICIT" - 1};
    TRY(set_attr(program, attrs, "padding", ATTR_STRING, &explicit, sizeof explicit));
    return set_ints(program, attrs, "explicit_paddings", amounts, 8);
}

Status *insert_inferred(Program *program, const Instr *anchor, Instr instr, const DType *out_types,
                        Instr **ret) {
    CLEANUP(operands_done) Operands operands = {0};
    TRY(program_insert(program, anchor, instr, out_types, ret));
    TRY(operands_gather(&operands, *ret));
    Status *status = op_infer(instr.op, &instr.attrs, operands.in, instr.in_count, operands.out,
                              instr.out_count);
    return blame_node(status, (*ret)->name, (*ret)->type);
}

Status *insert_copy(Program *program, const Instr *original, Instr copy, Instr **ret) {
    AUTO_FREE DType *dtypes = calloc((size_t)original->out_count, sizeof *dtypes);
    if (!dtypes)
        return status_no_memory();
    for (int i = 0; i < original->out_count; i++)
        dtypes[i] = original->out[i]->tensor.dtype;
    return insert_inferred(program, original, copy, dtypes, ret);
}

Status *move_before(Program *program, const Instr *instr, const Instr *anchor) {
    AUTO_FREE DType *types = calloc((size_t)instr->out_count + 1, sizeof *types);
    if (!types)
        return status_no_memory();
    for (int i = 0; i < instr->out_count; i++)
        types[i] = instr->out[i]->tensor.dtype;
    Instr *moved = NULL;
    TRY(program_insert(program, anchor, *instr, types, &moved));
    for (int i = 0; i < instr->out_count; i++) {
        moved->out[i]->tensor.shape = instr->out[i]->tensor.shape;
        program_replace(program, instr->out[i], moved->out[i]);
    }
    return NULL;
}

Status *insert_instr(Program *program, const Instr *anchor, Instr instr, DType dtype, Value **ret) {
    Instr *inserted = NULL;
    instr.out_count = 1;
    TRY(insert_inferred(program, anchor, instr, &dtype, &inserted));
    *ret = inserted->out[0];
    return NULL;
}

Status *insert_op(Program *program, const Instr *anchor, const char *type, Value *a, Value *b,
                  Value **ret) {
    Instr instr = {op_find(type), .in = (Value *[]){a, b}, .in_count = b ? 2 : 1};
    return insert_instr(program, anchor, instr, a->tensor.dtype, ret);
}

Status *insert_reshape(Program *program, const Instr *anchor, Value *value, const Shape *shape,
                       Value **ret) {
    value = value_resolve(value);
    if (!shape_equal(shape_of(value), shape) && is_reshape(value->producer))
        value = value_resolve(value->producer->in[0]);
    *ret = value;
    if (shape_equal(shape_of(value), shape))
        return NULL;
    if (value_is_constant(value))
        return constant_part(program, value, 0, shape, ret);
    Value *dims = NULL;
    TRY(constant_ints(program, shape->dims, shape->rank, &dims));
    return insert_op(program, anchor, "Reshape", value, dims, ret);
}

Status *replace_with_reshape(Program *program, const Instr *instr, Value *value) {
    Value *reshaped = NULL;
    TRY(insert_reshape(program, instr, value, &instr->out[0]->tensor.shape, &reshaped));
    program_replace(program, instr->out[0], reshaped);
    return NULL;
}
