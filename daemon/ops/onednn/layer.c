#include "ops/onednn/layer.h"

#include "base/util.h"
#include "ops/adapters.h"
#include "ops/weight_cache.h"

enum {
    SLICE_FLOPS = 1 << 30,  // 15 ms on one core with AVX2
    FLOPS_PER_ELEMENT = 32, // what fits in the time that memory takes to deliver a float
    // oneDNN gives a convolution that fits in the first cache at most this many threads. libgomp
    // would then end the rest of the team, and start it again for the next loop.
    THREADS_FOR_SMALL = 4,
    MAX_SMALL_SIZE = 48 << 10,
};

typedef struct Local {
    Binding primitive;
    Binding reorder;
} Local;

int64_t layer_slice_length(int64_t count, double item_flops, double item_elements) {
    int64_t length =
        min64(count, (int64_t)(SLICE_FLOPS / (item_flops + FLOPS_PER_ELEMENT * item_elements)));
    while (length > 1 && count % length != 0)
        length--;
    return length;
}

// oneDNN makes a primitive for as many threads as the calling one has.
static int take_threads(int threads) {
    int previous = parallel_threads();
    parallel_set_threads(threads);
    return previous;
}

static void restore_threads(const int *threads) {
    parallel_set_threads(*threads);
}

static int choose_threads(const Layer *layer, const Request *request,
                          const Preparation *preparation) {
    size_t size = dnnl_memory_desc_get_size(request->source) +
                  dnnl_memory_desc_get_size(request->output) +
                  tensor_bytes(preparation->in[layer->weights_input]);
    bool would_shrink_team = preparation->threads > THREADS_FOR_SMALL && size <= MAX_SMALL_SIZE;
    return would_shrink_team ? 1 : preparation->threads;
}

Status *layer_describe(Layer *layer, Request *request, const Preparation *preparation) {
    layer->operation = request->operation;
    layer->threads = choose_threads(layer, request, preparation);
    layer->activator = activator_from_attrs(preparation->attrs);
    request->accumulates = layer->fused && preparation->in_count > FUSED_ADDEND;
    // As post-ops, the other activations would turn NaN into a number.
    if (layer->activator.kind == ACTIVATION_LEAKY_RELU && layer->activator.alpha != 0) {
        request->slope = layer->activator.alpha;
        layer->activator.kind = ACTIVATION_NONE;
    }
    CLEANUP(restore_threads) int threads = take_threads(layer->threads);
    return primitive_describe(&layer->primitive, request);
}

static Status *reorder(const Primitive *primitive, Binding *binding, const void *from, void *to) {
    Argument arguments[] = {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}};
    return primitive_run(primitive, binding, arguments, COUNT_OF(arguments));
}

static Status *pack_weights(void *context, const Tensor *source, void *target) {
    const Layer *layer = context;
    CLEANUP(restore_threads) int threads = take_threads(1); // this may not be the team's leader
    CLEANUP(primitive_done) Primitive primitive = {0};
    CLEANUP(binding_done) Binding binding = {0};
    TRY(primitive_init_reorder(&primitive, layer->given_weights,
                               primitive_layout(&layer->primitive, DNNL_ARG_WEIGHTS)));
    return reorder(&primitive, &binding, source->data, target);
}

static Status *reserve_for(Preparation *preparation, BorrowedLayout layout, size_t *ret_offset) {
    return scratch_reserve(
        preparation, (int64_t)(dnnl_memory_desc_get_size(layout) / sizeof(float)) + 1, ret_offset);
}

static Status *prepare_weights(Layer *layer, Preparation *preparation) {
    BorrowedLayout wanted = primitive_layout(&layer->primitive, DNNL_ARG_WEIGHTS);
    if (!input_packs_once(preparation, layer->weights_input)) {
        TRY(primitive_init_reorder(&layer->reorder, layer->given_weights, wanted));
        return reserve_for(preparation, wanted, &layer->packed_offset);
    }
    LayoutKey keys[2];
    TRY(layout_key(layer->given_weights, &keys[0]));
    TRY(layout_key(wanted, &keys[1]));
    Packing packing = {keys, sizeof keys, dnnl_memory_desc_get_size(wanted), pack_weights, layer};
    preparation->spent_inputs |= 1U << layer->weights_input;
    return weight_cache_get(preparation->weights, preparation->in[layer->weights_input], &packing,
                            &layer->packed);
}

Status *layer_prepare(Layer *layer, Preparation *preparation) {
    CLEANUP(restore_threads) int threads = take_threads(layer->threads);
    TRY(primitive_compile(&layer->primitive));
    TRY(reserve_for(preparation, primitive_layout(&layer->primitive, DNNL_ARG_SCRATCHPAD),
                    &layer->scratchpad_offset));
    return layer->given_weights ? prepare_weights(layer, preparation) : NULL;
}

typedef struct Job {
    const Activator *activator;
    const float *addend;
    float *out;
} Job;

static void copy_addend(void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    memcpy(job->out + begin, job->addend + begin, (size_t)(end - begin) * sizeof(float));
}

static void activate(void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    activator_apply(job->activator, job->out + begin, end - begin);
}

static Status *run_slice(const Layer *layer, const Call *call, const float *weights,
                         int64_t slice) {
    const float *source = call->in[layer->source_input]->data;
    Epilogue epilogue = layer->fused ? epilogue_of_fused_call(call) : (Epilogue){0};
    Job job = {&layer->activator, .out = (float *)call->out[0]->data + slice * layer->out_step};
    if (epilogue.addend && epilogue.addend != call->out[0]->data) {
        job.addend = epilogue.addend + slice * layer->out_step;
        parallel_for(layer->out_step, 1, copy_addend, &job);
    }
    bool transposed = layer->operation == OPERATION_TRANSPOSED_CONVOLUTION;
    Argument arguments[] = {
        {transposed ? DNNL_ARG_DIFF_DST : DNNL_ARG_SRC, source + slice * layer->source_step},
        {transposed ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST, job.out},
        {DNNL_ARG_WEIGHTS, weights + slice * layer->weights_step},
        {DNNL_ARG_SCRATCHPAD, scratch_at(call, layer->scratchpad_offset)},
        {DNNL_ARG_BIAS, epilogue.bias},
    };
    Local *local = *call->local;
    TRY(primitive_run(&layer->primitive, &local->primitive, arguments,
                      (int)COUNT_OF(arguments) - !epilogue.bias));
    if (layer->activator.kind != ACTIVATION_NONE)
        parallel_for(layer->out_step, 1, activate, &job);
    return NULL;
}

Status *layer_run(const Layer *layer, Call *call) {
    if (!*call->local)
        *call->local = calloc(1, sizeof(Local));
    Local *local = *call->local;
    if (!local)
        return status_no_memory();
    CLEANUP(restore_threads)
    int threads = take_threads((int)min64(layer->threads, parallel_threads()));
    float *weights = layer->packed ? layer->packed->data : call->in[layer->weights_input]->data;
    if (layer->reorder.handle) {
        float *packed = scratch_at(call, layer->packed_offset);
        TRY(reorder(&layer->reorder, &local->reorder, weights, packed));
        weights = packed;
    }
    for (int64_t slice = 0; slice < layer->slices; slice++) {
        TRY(cancel_check(call->host->cancel));
        TRY(run_slice(layer, call, weights, slice));
    }
    return NULL;
}

void layer_done(Layer *layer) {
    primitive_done(&layer->primitive);
    primitive_done(&layer->reorder);
    layout_freep(&layer->given_weights);
    buffer_unref(layer->packed);
    *layer = (Layer){0};
}

void layer_release_local(void *local) {
    binding_done(&((Local *)local)->primitive);
    binding_done(&((Local *)local)->reorder);
    free(local);
}
