// Pooling, and the greyscale dilation that generalises it.
#include "ops/nn/pool.h"

#include <float.h>
#include <inttypes.h>

#include "base/util.h"
#include "ops/math/vector.h"
#include "ops/nn/pool_images.h"
#include "ops/op.h"

typedef enum Operation {
    POOL_MAX,
    POOL_AVERAGE,
    POOL_ARGMAX,
    POOL_DILATE,
    OPERATION_COUNT
} Operation;

typedef struct Kind {
    Operation operation;
    int rank;
} Kind;

typedef struct Pool {
    bool ready;
    Window window;
    int64_t channel_group; // above one, the pool runs across channels and not across space
    DType dtype;           // before widening
    bool index_has_batch;
} Pool;

typedef struct Job {
    const Pool *pool;
    const void *input;
    const void *filter;
    void *out;
    Tensor *indices;
} Job;

// `value`, as an integer of type `dtype` would hold it.
static int64_t wrap(DType dtype, int64_t value) {
    int spare = 64 - 8 * (int)dtype_size(dtype);
    uint64_t raised = (uint64_t)value << spare;
    return dtype_class(dtype) == CLASS_UNSIGNED ? (int64_t)(raised >> spare)
                                                : (int64_t)raised >> spare;
}

static int64_t lowest_integer(DType dtype) {
    return dtype_class(dtype) == CLASS_UNSIGNED ? 0 : INT64_MIN >> (64 - 8 * dtype_size(dtype));
}

static float lowest_float(DType dtype) {
    return dtype == DT_HALF ? -0x1.ffcp15F : dtype == DT_BFLOAT16 ? -0x1.fep127F : -FLT_MAX;
}

#define T float
#define NAME(name) name##_floats
#define LOWEST(dtype) lowest_float(dtype)
#define WRAP(dtype, value) (value)
#define CLONES VECTOR_CLONES
#include "ops/nn/pool.inc"

#define T double
#define NAME(name) name##_doubles
#define LOWEST(dtype) (-DBL_MAX)
#define WRAP(dtype, value) (value)
#define CLONES
#include "ops/nn/pool.inc"

#define T int64_t
#define NAME(name) name##_integers
#define LOWEST(dtype) lowest_integer(dtype)
#define WRAP(dtype, value) wrap(dtype, value)
#define CLONES
#include "ops/nn/pool.inc"

// MaxPoolV2 takes as inputs what the others have as attributes.
static Status *read_list(const Inference *inference, const Window *window, const char *name,
                         int input, WindowList *ret) {
    if (inference->in_count < 3)
        return window_list_attr(window, inference->attrs, name, ret);
    int64_t values[4];
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = tensor_int(inference->in[input], (int64_t)i);
    return window_list(window, name, values, COUNT_OF(values), ret);
}

static Status *check_pool(const Kind *kind, const Pool *pool, const WindowList *sizes,
                          const WindowList *strides) {
    const Window *window = &pool->window;
    if (sizes->batch < 1 || sizes->channel < 1 || strides->batch < 1 || strides->channel < 1)
        return status_invalid("ksize and strides must be positive");
    if (sizes->batch != 1 || strides->batch != 1)
        return status_unimplemented("there is no kernel that pools across the batch");
    for (int i = 0; i < WINDOW_AXES; i++)
        if (window->axes[i].before >= sizes->axes[i] || window->axes[i].after >= sizes->axes[i])
            return status_invalid("the padding must be smaller than the window");
    if (sizes->channel == 1 && strides->channel == 1)
        return NULL;
    bool moves = strides->axes[HEIGHT] != 1 || strides->axes[WIDTH] != 1;
    if (kind->operation != POOL_MAX || kind->rank != 2 || window_taps(window) != 1 || moves ||
        window->is_vectorized || sizes->channel != strides->channel ||
        (window->channels != UNKNOWN && window->channels % sizes->channel != 0))
        return status_unimplemented("only MaxPool pools across channels, and only across groups "
                                    "that divide them evenly within one pixel");
    return NULL;
}

static Status *read_pool(const Inference *inference, Pool *ret, Shape *ret_output) {
    const Kind *kind = inference->op->data;
    Window *window = &ret->window;
    TRY(window_init(window, inference->attrs, kind->rank, &inference->in[0]->shape, 1));
    WindowList sizes;
    WindowList strides;
    TRY(read_list(inference, window, "ksize", 1, &sizes));
    TRY(read_list(inference, window, "strides", 2, &strides));
    for (int i = 0; i < WINDOW_AXES; i++) {
        window->axes[i].size = sizes.axes[i];
        window->axes[i].stride = strides.axes[i];
    }
    bool building = inference->in_hints != NULL;
    TRY(window_fit(window, building));
    if (!building)
        TRY(check_pool(kind, ret, &sizes, &strides));
    ret->channel_group = max64(strides.channel, 1);
    *ret_output = window_output_shape(
        window, window->channels == UNKNOWN ? UNKNOWN : window->channels / ret->channel_group);
    return NULL;
}

static Status *read_dilation(const Inference *inference, Pool *ret, Shape *ret_output) {
    Window *window = &ret->window;
    TRY(window_init(window, inference->attrs, 2, &inference->in[0]->shape, 1));
    Shape filter;
    TRY(shape_with_rank(&inference->in[1]->shape, 3, &filter));
    TRY(dim_merge(window->channels, filter.dims[2], &window->channels));
    WindowList strides;
    WindowList rates;
    TRY(window_list_attr(window, inference->attrs, "strides", &strides));
    TRY(window_list_attr(window, inference->attrs, "rates", &rates));
    bool building = inference->in_hints != NULL;
    if (!building &&
        (strides.batch != 1 || strides.channel != 1 || rates.batch != 1 || rates.channel != 1))
        return status_unimplemented("strides and rates must be 1 for the batch and the channels");
    for (int i = HEIGHT; i <= WIDTH; i++) {
        window->axes[i].size = filter.dims[i - HEIGHT];
        window->axes[i].stride = strides.axes[i];
        window->axes[i].dilation = rates.axes[i];
    }
    TRY(window_fit(window, building));
    *ret_output = window_output_shape(window, window->channels);
    return NULL;
}

// Leaves `ret` unready while the window's size or strides are unknown.
static Status *read_node(const Inference *inference, Pool *ret, Shape *ret_output) {
    *ret = (Pool){.dtype = inference->in[0]->dtype,
                  .index_has_batch = attr_bool(inference->attrs, "include_batch_in_index")};
    for (int i = 1; inference->in_count == 3 && i < 3; i++) {
        Shape list = shape_vector(4);
        TRY(shape_merge(&list, &inference->in[i]->shape, &list));
    }
    if (inference->in_count == 3 && !(inference->in[1]->data && inference->in[2]->data)) {
        int rank = streq(attr_string(inference->attrs, "data_format"), "NCHW_VECT_C") ? 5 : 4;
        TRY(shape_with_rank(&inference->in[0]->shape, rank, ret_output));
        *ret_output = shape_of_rank(rank);
        return NULL;
    }
    ret->ready = true;
    bool dilates = ((const Kind *)inference->op->data)->operation == POOL_DILATE;
    return (dilates ? read_dilation : read_pool)(inference, ret, ret_output);
}

Status *pool_window(const Inference *node, Window *ret) {
    Pool pool;
    Shape output;
    TRY(read_node(node, &pool, &output));
    if (pool.channel_group > 1)
        return status_unimplemented("pooling across channels has no gradient");
    *ret = pool.window;
    return NULL;
}

static Status *infer_pool(Inference *inference) {
    if (inference->in_hints && shape_dim(&inference->in[0]->shape, -1) == UNKNOWN &&
        streq(attr_string(inference->attrs, "data_format"), "NCHW_VECT_C"))
        return status_invalid("with NCHW_VECT_C, the graph must give the input's last dimension");
    Pool pool;
    TRY(read_node(inference, &pool, &inference->out[0]->shape));
    if (inference->out_count > 1)
        inference->out[1]->shape = inference->out[0]->shape;
    return NULL;
}

// The most that fall inside the input.
static double useful_taps(const Window *window) {
    double taps = 1;
    for (int i = 0; i < WINDOW_AXES; i++)
        taps *= (double)min64(window->axes[i].size, window->axes[i].input);
    return taps;
}

static double pool_cost(const Inference *inference) {
    Pool pool;
    Shape output;
    status_free(read_node(inference, &pool, &output));
    return (double)shape_count(&inference->out[0]->shape) * useful_taps(&pool.window);
}

static Status *prepare_pool(Preparation *preparation) {
    Pool *pool = preparation->state;
    DType dtype = preparation->in[0]->dtype;
    if (dtype == DT_UINT64 || (dtype_class(dtype) == CLASS_QUANTIZED && dtype != DT_QINT8))
        return unsupported_dtype(dtype);
    Inference node = {preparation->op, preparation->attrs, preparation->in,
                      .in_count = preparation->in_count};
    Shape output;
    TRY(read_node(&node, pool, &output));
    if (pool->channel_group > 1) {
        // With channels last, each group is a row of pixels that have one channel.
        pool->window.batch = shape_count(&output);
        pool->window.channels = 1;
        for (int i = 0; i < WINDOW_AXES; i++) {
            int64_t size = i == WIDTH ? pool->channel_group : 1;
            pool->window.axes[i] = (WindowAxis){size, 1, size, 1, 1};
        }
    }
    return NULL;
}

static Status *pool_pixels(Call *call) {
    const Pool *pool = call->state;
    const Window *window = &pool->window;
    DType dtype = call->out[0]->dtype;
    ParallelBody *const *bodies = dtype == DT_FLOAT    ? bodies_floats
                                  : dtype == DT_DOUBLE ? bodies_doubles
                                                       : bodies_integers;
    Operation operation = ((const Kind *)call->op->data)->operation;
    if (dtype == DT_FLOAT && (operation == POOL_MAX || operation == POOL_AVERAGE) &&
        pool_images_suits(window))
        return pool_images(call, window, operation == POOL_AVERAGE, lowest_float(pool->dtype));
    Job job = {pool, call->in[0]->data, call->in[call->in_count - 1]->data, call->out[0]->data,
               call->out[call->out_count - 1]};
    return parallel_for_cancellable(
        call->host->cancel, window->batch * window_output_pixels(window),
        useful_taps(window) * (8 + (double)window->channels / 4), bodies[operation], &job);
}

static Status *run_widened(Call *call) {
    return call_channels_last(call, &((const Pool *)call->state)->window, 0, pool_pixels);
}

static Status *run_pool(Call *call) {
    if (!((const Pool *)call->state)->ready)
        return call_prepared_now(call);
    if (((const Kind *)call->op->data)->operation == POOL_ARGMAX && tensor_count(call->in[0]) == 0)
        return status_invalid("the input is empty");
    if (tensor_count(call->out[0]) == 0)
        return NULL;
    return call_widened(call, call->in_count == 3 ? ~1U : 0, run_widened);
}

#define POOL(name, operation, rank)                                                                \
    {                                                                                              \
        name, infer_pool, run_pool, OP_PLAIN_READS, &(const Kind){operation, rank}, prepare_pool,  \
            sizeof(Pool), .cost = pool_cost                                                        \
    }

const Op pool_ops[] = {
    POOL("AvgPool", POOL_AVERAGE, 2),
    POOL("AvgPool3D", POOL_AVERAGE, 3),
    POOL("Dilation2D", POOL_DILATE, 2),
    POOL("MaxPool", POOL_MAX, 2),
    POOL("MaxPool3D", POOL_MAX, 3),
    POOL("MaxPoolV2", POOL_MAX, 2),
    POOL("MaxPoolWithArgmax", POOL_ARGMAX, 2),
    {0},
};
