#include "ops/math/elementwise.h"

#include <complex.h>
#include <stdatomic.h>

#include "base/parallel.h"
#include "base/util.h"
#include "ops/adapters.h"
#include "ops/math/convert.h"

enum {
    BLOCK = 128,       // elements widened at a time
    TILE_BYTES = 4096, // small enough to stay in the first-level cache
    SPREAD_WIDTH = 8,
    SPREAD_ROWS = 128,
    MAX_SHORT_COST = 4096,
};

// Each type's values all fit in the next.
static const DType wider[DT_COUNT] = {
    [DT_BOOL] = DT_INT32,           [DT_INT8] = DT_INT32,     [DT_INT16] = DT_INT32,
    [DT_UINT8] = DT_INT32,          [DT_UINT16] = DT_INT32,   [DT_QINT8] = DT_INT32,
    [DT_QUINT8] = DT_INT32,         [DT_QINT16] = DT_INT32,   [DT_QUINT16] = DT_INT32,
    [DT_QINT32] = DT_INT32,         [DT_INT32] = DT_INT64,    [DT_UINT32] = DT_INT64,
    [DT_HALF] = DT_FLOAT,           [DT_BFLOAT16] = DT_FLOAT, [DT_FLOAT] = DT_DOUBLE,
    [DT_COMPLEX64] = DT_COMPLEX128,
};

typedef struct Job {
    const Elementwise *plan;
    Tensor *output;
    DType dtype;
    const char *in[MAX_OPERANDS];
    _Atomic(const char *) fault;
} Job;

// A call for each short row, as when a bias is added to pixels, would cost more than its
// arithmetic. If the other operands are flat, the walk takes many rows at a time instead.
static void plan_tile(Elementwise *plan, size_t element_size) {
    Broadcast *walk = &plan->broadcast;
    int64_t capacity = TILE_BYTES / (int64_t)element_size;
    if (walk->rank != 2 || walk->dims[0] > capacity / 8 || walk->count < 4 * capacity)
        return;
    for (int i = 0; i < plan->operand_count; i++)
        if (walk->strides[0][i] == 0 && walk->strides[1][i] != 0)
            return;
    int64_t rows = capacity / walk->dims[0];
    plan->tile = walk->dims[0];
    walk->dims[0] *= rows;
    walk->dims[1] = (walk->dims[1] + rows - 1) / rows;
    for (int i = 0; i < plan->operand_count; i++)
        walk->strides[1][i] *= rows;
}

// Likewise when pixels are scaled by a mask, which has one value for each short row.
static bool can_spread(const Elementwise *plan, DType dtype) {
    const Broadcast *walk = &plan->broadcast;
    bool can =
        dtype == DT_FLOAT && walk->rank == 2 && walk->count > 0 && walk->dims[0] <= SPREAD_WIDTH;
    for (int i = 0; can && i < plan->operand_count; i++)
        can = walk->strides[0][i] == 0 || walk->strides[1][i] != 0;
    return can;
}

static void plan_short(Elementwise *plan) {
    const Broadcast *walk = &plan->broadcast;
    if (walk->rank != 1 || walk->count > MAX_SHORT_COST / plan->cost)
        return;
    plan->short_count = (int)walk->count;
    for (int i = 0; i < plan->operand_count; i++)
        plan->short_steps[i] = walk->strides[0][i] != 0;
}

Status *elementwise_init(Elementwise *plan, const Formula *formula, DType dtype,
                         const Shape *shapes, int count, const Shape *output) {
    DType reads = dtype_size(dtype) ? dtype : DT_INVALID;
    while (reads && !formula->loops[reads])
        reads = wider[reads];
    if (!reads)
        return unsupported_dtype(dtype);
    *plan = (Elementwise){formula->loops[reads], reads, formula->result ? formula->result : reads,
                          count, 1 + formula->cost + 2 * (reads != dtype)};
    broadcast_init(&plan->broadcast, output, shapes, count);
    plan->spreads = can_spread(plan, dtype);
    if (dtype_is_plain(dtype))
        plan_tile(plan, dtype_size(dtype));
    if (dtype_is_plain(dtype) && reads == dtype)
        plan_short(plan);
    return NULL;
}

static const char *loop_widened(const Job *job, const Span *span) {
    const Elementwise *plan = job->plan;
    DType out_type = job->output->dtype;
    double complex in[MAX_OPERANDS][BLOCK], out[BLOCK];
    Span block = *span;
    block.out = out;
    for (int64_t done = 0; done < span->count; done += BLOCK) {
        block.count = min64(BLOCK, span->count - done);
        for (int i = 0; i < plan->operand_count; i++) {
            size_t offset = done * span->steps[i] * dtype_size(job->dtype);
            elements_convert(plan->reads, in[i], job->dtype, (const char *)span->in[i] + offset,
                             span->steps[i] ? block.count : 1);
            block.in[i] = in[i];
        }
        const char *fault = plan->loop(&block);
        if (fault)
            return fault;
        elements_convert(out_type, (char *)span->out + done * dtype_size(out_type), plan->writes,
                         out, block.count);
    }
    return NULL;
}

// False after a fault.
static bool run_span(Job *job, const Span *span) {
    const Elementwise *plan = job->plan;
    bool is_direct = plan->reads == job->dtype && plan->writes == job->output->dtype;
    const char *fault = is_direct ? plan->loop(span) : loop_widened(job, span);
    if (fault)
        job->fault = fault;
    return !fault;
}

static void run_range(void *context, int64_t begin, int64_t end) {
    Job *job = context;
    const Elementwise *plan = job->plan;
    const Broadcast *walk = &plan->broadcast;
    size_t in_size = dtype_size(job->dtype), out_size = dtype_size(job->output->dtype);
    Span span = {.parameter = plan->parameter, .dtype = job->dtype};
    memcpy(span.steps, walk->strides[0], sizeof span.steps);
    Row row;
    for (row_first(walk, begin, end, &row); row.length; row_next(walk, end, &row)) {
        span.out = (char *)job->output->data + row.out * out_size;
        span.count = row.length;
        for (int i = 0; i < plan->operand_count; i++)
            span.in[i] = job->in[i] + row.in[i] * in_size;
        if (!run_span(job, &span))
            return;
    }
}

// Writes the full SPREAD_WIDTH each time, which is one store. The next row overwrites the excess.
static void spread(float *target, const float *values, int64_t rows, int64_t width) {
    for (int64_t row = 0; row < rows; row++) {
        float value = values[row];
        for (int i = 0; i < SPREAD_WIDTH; i++)
            target[row * width + i] = value;
    }
}

static void run_spread_rows(void *context, int64_t begin, int64_t end) {
    Job *job = context;
    const Broadcast *walk = &job->plan->broadcast;
    int64_t width = walk->dims[0];
    float columns[MAX_OPERANDS][SPREAD_ROWS * SPREAD_WIDTH];
    Span span = {.parameter = job->plan->parameter, .dtype = DT_FLOAT};
    for (int64_t row = begin; row < end; row += SPREAD_ROWS) {
        int64_t rows = min64(SPREAD_ROWS, end - row);
        span.out = (char *)job->output->data + row * width * dtype_size(job->output->dtype);
        span.count = rows * width;
        for (int i = 0; i < job->plan->operand_count; i++) {
            span.in[i] = (const float *)job->in[i] + row * walk->strides[1][i];
            span.steps[i] = walk->strides[1][i] != 0;
            if (span.steps[i] && walk->strides[0][i] == 0) {
                spread(columns[i], span.in[i], rows, width);
                span.in[i] = columns[i];
            }
        }
        if (!run_span(job, &span))
            return;
    }
}

static void repeat_bytes(char *target, size_t size, const char *pattern, size_t pattern_size) {
    memcpy(target, pattern, pattern_size);
    for (size_t done = pattern_size; done < size; done *= 2)
        memcpy(target + done, target, done < size - done ? done : size - done);
}

// Either side bounds it, and the one with fewer strings is quicker to measure.
static double bytes_compared(const Tensor *const *operands) {
    return mean_string_size(operands[tensor_count(operands[1]) < tensor_count(operands[0])]);
}

static Status *run_short(const Elementwise *plan, Tensor *output, const Tensor *const *operands) {
    Span span = {output->data, .count = plan->short_count, plan->parameter, plan->reads};
    for (int i = 0; i < plan->operand_count; i++) {
        span.in[i] = operands[i]->data;
        span.steps[i] = plan->short_steps[i];
    }
    const char *fault = plan->loop(&span);
    return fault ? status_invalid("%s", fault) : NULL;
}

static Status *run_long(const Elementwise *plan, const Call *call, const Tensor *const *operands) {
    const Broadcast *walk = &plan->broadcast;
    Job job = {plan, call->out[0], operands[0]->dtype};
    _Alignas(BUFFER_ALIGNMENT) char tiles[MAX_OPERANDS][TILE_BYTES];
    for (int i = 0; i < plan->operand_count; i++) {
        job.in[i] = operands[i]->data;
        if (plan->tile && walk->strides[0][i] != 0 && walk->strides[1][i] == 0) {
            size_t size = dtype_size(job.dtype);
            repeat_bytes(tiles[i], walk->dims[0] * size, job.in[i], plan->tile * size);
            job.in[i] = tiles[i];
        }
    }
    const Cancel *cancel = call->host->cancel;
    double cost = plan->cost + (job.dtype == DT_STRING ? bytes_compared(operands) : 0);
    if (plan->spreads)
        TRY(parallel_for_cancellable(cancel, walk->dims[1], cost * (double)walk->dims[0],
                                     run_spread_rows, &job));
    else
        TRY(parallel_for_cancellable(cancel, walk->count, cost, run_range, &job));
    const char *fault = job.fault;
    return fault ? status_invalid("%s", fault) : NULL;
}

Status *elementwise_apply(const Elementwise *plan, const Call *call,
                          const Tensor *const *operands) {
    bool is_short = plan->short_count > 0 && plan->writes == call->out[0]->dtype;
    return is_short ? run_short(plan, call->out[0], operands) : run_long(plan, call, operands);
}

Status *elementwise_prepare(Preparation *preparation) {
    const Formula *formula = preparation->op->data;
    Elementwise *plan = preparation->state;
    Shape shapes[MAX_OPERANDS];
    for (int i = 0; i < preparation->in_count; i++)
        shapes[i] = preparation->in[i]->shape;
    TRY(elementwise_init(plan, formula, preparation->in[0]->dtype, shapes, preparation->in_count,
                         &preparation->out[0]->shape));
    if (formula->parameter)
        plan->parameter = attr_float(preparation->attrs, formula->parameter);
    return NULL;
}

Status *elementwise_run(Call *call) {
    return elementwise_apply(call->state, call, call->in);
}

Status *infer_broadcast(Inference *inference) {
    Shape *output = &inference->out[0]->shape;
    *output = inference->in[0]->shape;
    for (int i = 1; i < inference->in_count; i++)
        TRY(shape_broadcast(output, &inference->in[i]->shape, output));
    return NULL;
}

Status *infer_all_alike(Inference *inference) {
    Shape *output = &inference->out[0]->shape;
    for (int i = 0; i < inference->in_count; i++)
        TRY(shape_merge(output, &inference->in[i]->shape, output));
    return NULL;
}
