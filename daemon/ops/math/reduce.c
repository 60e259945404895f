// Reductions over a set of axes.
#include <math.h>

#include "base/parallel.h"
#include "base/util.h"
#include "ops/math/convert.h"
#include "ops/math/fold.h"
#include "ops/op.h"

enum {
    PIECE_ELEMENTS = 32 * 1024, // of a long strip; a few microseconds of work
    MAX_SHORT_ROW = 32,
};

typedef enum Finish {
    FINISH_NONE,
    FINISH_MEAN,
    FINISH_NORM, // the root of the sum of squared magnitudes
} Finish;

typedef struct Reducer {
    Fold fold;
    Finish finish;
} Reducer;

// Each pass removes one stretch of neighbouring axes: innermost first, but see postpone_short_rows.
typedef struct Reduction {
    const Folder *folder;
    int pass_count; // 0 if the axes were not known when the kernel was prepared
    bool is_direct; // one pass from the input to the output, in their own type
    Strips passes[MAX_RANK / 2];
    Shape output;
} Reduction;

typedef struct Pass {
    const Folder *folder;
    Fold fold;
    Strips strips;
    const Tensor *source;
    char *target;
} Pass;

// Sets a bit for each axis. Repeats are an error only when running, as in TensorFlow.
static Status *read_axes(const Tensor *axes, int rank, bool refuse_repeats, uint32_t *ret) {
    uint32_t chosen = 0;
    for (int64_t i = 0, count = tensor_count(axes); i < count; i++) {
        int axis = 0;
        TRY(axis_normalize(tensor_int(axes, i), rank, &axis));
        if (refuse_repeats && chosen >> axis & 1)
            return status_invalid("axis %d is given twice", axis);
        chosen |= 1U << axis;
    }
    *ret = chosen;
    return NULL;
}

static Shape reduced_shape(const Shape *input, uint32_t axes, const Attrs *attrs) {
    bool keeps_dims = attr_bool(attrs, "keep_dims");
    Shape output = shape_scalar();
    for (int axis = 0; axis < input->rank; axis++) {
        bool is_reduced = axes >> axis & 1;
        if (!is_reduced || keeps_dims)
            output.dims[output.rank++] = is_reduced ? 1 : input->dims[axis];
    }
    return output;
}

static Status *infer_reduction(Inference *inference) {
    const Shape *input = &inference->in[0]->shape;
    const Tensor *axes = inference->in[1];
    // TensorFlow objects only while a graph is built: its kernel reads any shape as a list.
    if (inference->in_hints && axes->shape.rank > 1)
        return status_invalid("the axes must be a scalar or a vector, but their shape is %s",
                              shape_text(&axes->shape).text);
    if (axes->data && input->rank != UNKNOWN) {
        uint32_t chosen = 0;
        TRY(read_axes(axes, input->rank, false, &chosen));
        inference->out[0]->shape = reduced_shape(input, chosen, inference->attrs);
    } else if (attr_bool(inference->attrs, "keep_dims")) {
        inference->out[0]->shape = shape_of_rank(input->rank);
    }
    return NULL;
}

static void plan_passes(const Shape *input, uint32_t axes, Reduction *plan) {
    int64_t inner = 1;
    for (int end = input->rank, begin; end > 0; end = begin) {
        for (begin = end; begin > 0 && (axes >> (begin - 1) & 1 || input->dims[begin - 1] == 1);)
            begin--;
        int64_t length = shape_product(input, begin, end);
        if (length != 1)
            plan->passes[plan->pass_count++] =
                (Strips){shape_product(input, 0, begin), length, inner};
        if (begin > 0)
            inner *= input->dims[--begin];
    }
    if (plan->pass_count == 0)
        plan->passes[plan->pass_count++] = (Strips){1, 1, inner};
}

// Short rows are slow to reduce, so they wait until there are fewer, as in group normalisation.
static void postpone_short_rows(Reduction *plan) {
    if (plan->pass_count != 2)
        return;
    Strips rows = plan->passes[0], columns = plan->passes[1];
    if (rows.outer == 0 || rows.inner != 1 || rows.length == 0 || rows.length > MAX_SHORT_ROW ||
        columns.length <= rows.length)
        return;
    plan->passes[0] = (Strips){columns.outer, columns.length, columns.inner * rows.length};
    plan->passes[1] = (Strips){columns.outer * columns.inner, rows.length, 1};
}

// The narrowest type in which the total can be trusted.
static DType working_type(const Reducer *reducer, DType dtype) {
    DTypeClass class = dtype_class(dtype);
    bool is_integer = class == CLASS_SIGNED || class == CLASS_UNSIGNED;
    if (reducer->finish == FINISH_NORM && (is_integer || class == CLASS_FLOAT))
        return DT_DOUBLE;
    if (reducer->finish == FINISH_MEAN && is_integer)
        return class == CLASS_SIGNED ? DT_INT64 : DT_UINT64;
    return dtype;
}

static Status *plan_reduction(const Reducer *reducer, const Attrs *attrs, const Tensor *const *in,
                              Reduction *ret) {
    uint32_t axes = 0;
    TRY(folder_find(working_type(reducer, in[0]->dtype), reducer->fold, &ret->folder));
    TRY(read_axes(in[1], in[0]->shape.rank, true, &axes));
    ret->output = reduced_shape(&in[0]->shape, axes, attrs);
    ret->pass_count = 0;
    plan_passes(&in[0]->shape, axes, ret);
    postpone_short_rows(ret);
    ret->is_direct = ret->pass_count == 1 && ret->folder->dtype == in[0]->dtype &&
                     reducer->finish != FINISH_NORM && tensor_count(in[0]) > 0;
    return NULL;
}

static Status *prepare_reduction(Preparation *preparation) {
    if (!preparation->in[1]->data)
        return NULL;
    return plan_reduction(preparation->op->data, preparation->attrs, preparation->in,
                          preparation->state);
}

static void reduce_rows(void *context, int64_t begin, int64_t end) {
    const Pass *pass = context;
    size_t size = dtype_size(pass->folder->dtype);
    int64_t width = pass->strips.length;
    Rows rows = {(const char *)pass->source->data + begin * width * size, end - begin, width,
                 width};
    pass->folder->across(pass->fold, pass->target + begin * size, &rows);
}

static void reduce_strips(void *context, int64_t begin, int64_t end) {
    const Pass *pass = context;
    size_t size = dtype_size(pass->folder->dtype);
    for (int64_t i = begin, column; i < end; i++) {
        Rows rows = strips_get(&pass->strips, pass->source, i, &column);
        fold_down(pass->folder, pass->fold, pass->target + column * size, &rows);
    }
}

static int64_t piece_length(const Strips *strips) {
    return PIECE_ELEMENTS / min64(strips->inner, MAX_FOLD_WIDTH);
}

static int64_t piece_count(const Strips *strips) {
    return (strips->length - 1) / piece_length(strips) + 1;
}

// The items count through strips and their pieces. The target is [outer, pieces, inner].
static void reduce_pieces(void *context, int64_t begin, int64_t end) {
    const Pass *pass = context;
    size_t size = dtype_size(pass->folder->dtype);
    int64_t inner = pass->strips.inner;
    int64_t length = piece_length(&pass->strips), pieces = piece_count(&pass->strips);
    for (int64_t i = begin, column; i < end; i++) {
        Rows rows = strips_get(&pass->strips, pass->source, i / pieces, &column);
        int64_t piece = i % pieces;
        rows.data = (const char *)rows.data + piece * length * inner * size;
        rows.length = min64(length, rows.length - piece * length);
        char *target =
            pass->target + ((column / inner * pieces + piece) * inner + column % inner) * size;
        if (inner == 1) // a column whose elements lie together, and so one row
            pass->folder->across(pass->fold, target, &(Rows){rows.data, 1, rows.length});
        else
            fold_down(pass->folder, pass->fold, target, &rows);
    }
}

static Status *run_pass(const Call *call, Pass *pass);

// Threads can then share a single strip, and stop within it. The pieces do not depend on how many
// threads there are, so neither does the rounding.
static Status *run_pass_in_pieces(const Call *call, const Pass *pass) {
    Strips strips = {pass->strips.outer, piece_count(&pass->strips), pass->strips.inner};
    Shape shape = shape_vector(strips.outer * strips.length * strips.inner);
    CLEANUP(tensor_done) Tensor partial = {0};
    TRY(tensor_new(pass->folder->dtype, &shape, &partial));
    Pass first = *pass;
    first.target = partial.data;
    TRY(parallel_for_cancellable(call->host->cancel, strips_count(&strips) * strips.length,
                                 PIECE_ELEMENTS, reduce_pieces, &first));
    return run_pass(call, &(Pass){pass->folder, pass->fold, strips, &partial, pass->target});
}

static Status *run_pass(const Call *call, Pass *pass) {
    double cost = strips_cost(&pass->strips);
    if (cost >= 2 * PIECE_ELEMENTS)
        return run_pass_in_pieces(call, pass);
    return parallel_for_cancellable(call->host->cancel, strips_count(&pass->strips), cost,
                                    pass->strips.inner == 1 ? reduce_rows : reduce_strips, pass);
}

// Replaces `values` with each pass's result but the last, which goes to `totals`.
static Status *run_passes(const Call *call, const Reduction *plan, Tensor *values, Tensor *totals) {
    const Reducer *reducer = call->op->data;
    Pass pass = {plan->folder, reducer->fold, .source = values};
    for (int i = 0; i < plan->pass_count - 1; i++) {
        pass.strips = plan->passes[i];
        Shape shape = shape_matrix(pass.strips.outer, pass.strips.inner);
        CLEANUP(tensor_done) Tensor partial = {0};
        TRY(tensor_new(values->dtype, &shape, &partial));
        pass.target = partial.data;
        TRY(run_pass(call, &pass));
        tensor_done(values);
        TRY(tensor_share(&partial, values));
    }
    pass.strips = plan->passes[plan->pass_count - 1];
    pass.target = totals->data;
    return run_pass(call, &pass);
}

// These two take doubles, or complex numbers as pairs of them.
static void square_magnitudes(Tensor *tensor) {
    double *parts = tensor->data;
    size_t count = tensor_bytes(tensor) / sizeof *parts;
    for (size_t i = 0; i < count; i++)
        parts[i] *= parts[i];
    for (size_t i = 0; tensor->dtype == DT_COMPLEX128 && i < count; i += 2) {
        parts[i] += parts[i + 1];
        parts[i + 1] = 0;
    }
}

static void take_roots(Tensor *tensor) {
    double *parts = tensor->data;
    for (size_t i = 0, count = tensor_bytes(tensor) / sizeof *parts; i < count; i++)
        parts[i] = sqrt(parts[i]);
}

static Status *reduce_values(const Call *call, const Reduction *plan, Tensor *totals) {
    const Reducer *reducer = call->op->data;
    CLEANUP(tensor_done) Tensor values = {0};
    if (reducer->finish != FINISH_NORM) {
        TRY(widen_input(call->in[0], totals->dtype, &values));
        return run_passes(call, plan, &values, totals);
    }
    TRY(tensor_convert(call->in[0], totals->dtype, &values));
    square_magnitudes(&values);
    TRY(run_passes(call, plan, &values, totals));
    take_roots(totals);
    return NULL;
}

static Status *reduce_directly(const Call *call, const Reduction *plan) {
    const Reducer *reducer = call->op->data;
    const Strips *strips = &plan->passes[0];
    void *totals = call->out[0]->data;
    TRY(run_pass(call, &(Pass){plan->folder, reducer->fold, *strips, call->in[0], totals}));
    if (reducer->finish == FINISH_MEAN)
        plan->folder->divide(totals, strips->outer * strips->inner, (double)strips->length);
    return NULL;
}

static Status *run_reduction(Call *call) {
    const Reducer *reducer = call->op->data;
    const Reduction *plan = call->state;
    Reduction late_plan;
    if (plan->pass_count == 0) {
        TRY(plan_reduction(reducer, call->attrs, call->in, &late_plan));
        plan = &late_plan;
        TRY(call_allocate(call, 0, &plan->output));
    }
    if (plan->is_direct)
        return reduce_directly(call, plan);
    CLEANUP(tensor_done) Tensor totals = {0};
    TRY(widen_output(call->out[0], plan->folder->dtype, &totals));
    int64_t in_count = tensor_count(call->in[0]), out_count = tensor_count(&totals);
    if (in_count == 0)
        fold_identity(reducer->fold, call->in[0]->dtype, false, &totals);
    else
        TRY(reduce_values(call, plan, &totals));
    // TensorFlow's mean of no complex numbers is zero, where that of no reals is NaN.
    bool stays_zero = in_count == 0 && dtype_class(totals.dtype) == CLASS_COMPLEX;
    if (reducer->finish == FINISH_MEAN && out_count > 0 && !stays_zero) {
        int64_t terms = in_count / out_count;
        plan->folder->divide(totals.data, out_count, (double)terms);
    }
    narrow_output(&totals, call->out[0]);
    return NULL;
}

#define REDUCTION_OP(name, ...)                                                                    \
    {                                                                                              \
        name, infer_reduction, run_reduction, OP_PLAIN_READS, &(const Reducer){__VA_ARGS__},       \
            prepare_reduction, sizeof(Reduction)                                                   \
    }

const Op reduce_ops[] = {
    REDUCTION_OP("All", FOLD_MIN),
    REDUCTION_OP("Any", FOLD_MAX),
    REDUCTION_OP("EuclideanNorm", FOLD_SUM, FINISH_NORM),
    REDUCTION_OP("Max", FOLD_MAX),
    REDUCTION_OP("Mean", FOLD_SUM, FINISH_MEAN),
    REDUCTION_OP("Min", FOLD_MIN),
    REDUCTION_OP("Prod", FOLD_PRODUCT),
    REDUCTION_OP("Sum", FOLD_SUM),
    {0},
};
