// The fused LSTM and GRU cells.
#include <inttypes.h>

#include "base/util.h"
#include "ops/adapters.h"
#include "ops/linalg/product.h"
#include "ops/math/vector.h"
#include "ops/op.h"

typedef struct Sizes {
    int64_t batch;
    int64_t features;
    int64_t cells;
} Sizes;

// The product of [x, state] with a matrix of weights, plus a bias.
typedef struct Layer {
    Sizes sizes;
    size_t joined_offset;
    Product product;
} Layer;

static Status *layer_prepare(Layer *layer, Preparation *preparation, Sizes sizes, int weights) {
    layer->sizes = sizes;
    int64_t depth = sizes.features + sizes.cells;
    int64_t columns = preparation->in[weights]->shape.dims[1];
    TRY(scratch_reserve(preparation, sizes.batch * depth, &layer->joined_offset));
    Axis axes[] = {
        {sizes.batch, {.left = depth, .out = columns}},
        {depth, {.left = 1, .right = columns}},
        {columns, {.right = 1, .out = 1}},
    };
    TRY(contraction_init(&layer->product.contraction, axes, COUNT_OF(axes)));
    return product_prepare(&layer->product, preparation, weights);
}

// Follows product_pack.
static Status *layer_run(const Layer *layer, const Call *call, const float *x, const float *state,
                         const float *bias, float *out) {
    Sizes sizes = layer->sizes;
    float *joined = scratch_at(call, layer->joined_offset);
    for (int64_t i = 0; i < sizes.batch; i++) {
        float *row = joined + i * (sizes.features + sizes.cells);
        memcpy(row, x + i * sizes.features, (size_t)sizes.features * sizeof *row);
        memcpy(row + sizes.features, state + i * sizes.cells, (size_t)sizes.cells * sizeof *row);
    }
    return product_run_packed(&layer->product, call, joined, (Epilogue){bias}, out);
}

static Status *expect_shape(const Inference *inference, int input, Shape expected) {
    return status_prefix(shape_merge(&expected, &inference->in[input]->shape, &expected),
                         "input %d", input);
}

// Checks the weights and bias of a layer that computes `gates` values for each cell.
static Status *expect_layer(const Inference *inference, Sizes sizes, int gates, int weights,
                            int bias) {
    int64_t rows = 0;
    int64_t columns = 0;
    TRY(dim_add(sizes.features, sizes.cells, &rows));
    TRY(dim_multiply(sizes.cells, gates, &columns));
    TRY(expect_shape(inference, weights, shape_matrix(rows, columns)));
    return expect_shape(inference, bias, shape_vector(columns));
}

static Sizes read_sizes(const Shape *x, const Shape *state) {
    return (Sizes){shape_dim(x, -2), shape_dim(x, -1), shape_dim(state, -1)};
}

// An op over a sequence has its length first, and then these.
enum LstmInput {
    LSTM_X,
    LSTM_CELL,
    LSTM_HIDDEN,
    LSTM_WEIGHTS,
    LSTM_PEEP_INPUT,
    LSTM_PEEP_FORGET,
    LSTM_PEEP_OUTPUT,
    LSTM_BIAS,
    LSTM_INPUTS
};

enum LstmOutput {
    OUT_INPUT_GATE,
    OUT_CELL,
    OUT_FORGET_GATE,
    OUT_OUTPUT_GATE,
    OUT_CANDIDATE,
    OUT_SQUASHED_CELL,
    OUT_HIDDEN,
    LSTM_OUTPUTS
};

typedef struct Lstm {
    Layer layer;
    size_t gates_offset;
    bool forget_first; // in the weights, the forget gate precedes the candidate
    bool peeps;
    float forget_bias;
    float clip;
} Lstm;

static Status *infer_lstm(Inference *inference) {
    int first = inference->in_count - LSTM_INPUTS;
    Shape x;
    Shape cell;
    TRY(shape_with_rank(&inference->in[first + LSTM_X]->shape, 2 + first, &x));
    TRY(shape_with_rank(&inference->in[first + LSTM_CELL]->shape, 2, &cell));
    Sizes sizes = read_sizes(&x, &cell);
    const Shape *bias = &inference->in[first + LSTM_BIAS]->shape;
    if (sizes.cells == UNKNOWN && bias->rank == 1 && bias->dims[0] != UNKNOWN)
        sizes.cells = bias->dims[0] / 4;
    x.dims[x.rank - 1] = sizes.cells;
    for (int i = 0; i < LSTM_OUTPUTS; i++)
        inference->out[i]->shape = x;
    if (inference->in_hints)
        return NULL;
    if (first)
        TRY(expect_shape(inference, 0, shape_scalar()));
    for (int i = LSTM_CELL; i <= LSTM_HIDDEN; i++)
        TRY(expect_shape(inference, first + i, shape_matrix(sizes.batch, sizes.cells)));
    // Only the op for one step lets unused peepholes have any length.
    bool sizes_peepholes = first || attr_bool(inference->attrs, "use_peephole");
    for (int i = LSTM_PEEP_INPUT; i <= LSTM_PEEP_OUTPUT; i++)
        TRY(expect_shape(inference, first + i,
                         shape_vector(sizes_peepholes ? sizes.cells : UNKNOWN)));
    return expect_layer(inference, sizes, 4, first + LSTM_WEIGHTS, first + LSTM_BIAS);
}

static Status *prepare_lstm(Preparation *preparation) {
    Lstm *lstm = preparation->state;
    if (shape_count(&preparation->out[0]->shape) == 0)
        return NULL;
    lstm->forget_first = streq(preparation->op->name, "BlockLSTMV2");
    lstm->peeps = attr_bool(preparation->attrs, "use_peephole");
    lstm->forget_bias = attr_float(preparation->attrs, "forget_bias");
    lstm->clip = attr_float(preparation->attrs, "cell_clip");
    int first = preparation->in_count - LSTM_INPUTS;
    Sizes sizes = read_sizes(&preparation->in[first + LSTM_X]->shape,
                             &preparation->in[first + LSTM_CELL]->shape);
    TRY(scratch_reserve(preparation, 4 * sizes.batch * sizes.cells, &lstm->gates_offset));
    return layer_prepare(&lstm->layer, preparation, sizes, first + LSTM_WEIGHTS);
}

// `peephole` may be NULL.
VECTOR_CLONES static void open_gate(float *restrict gate, const float *sums, float bias,
                                    const float *peephole, const float *cell, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        gate[i] = sums[i] + bias;
    for (int64_t i = 0; peephole && i < count; i++)
        gate[i] += peephole[i] * cell[i];
    vector_map(VECTOR_SIGMOID, gate, gate, count);
}

// Advances one member of the batch, whose outputs begin at `at`.
static void update_cells(const Call *call, const float *sums, const float *previous, int64_t at) {
    const Lstm *lstm = call->state;
    int64_t cells = lstm->layer.sizes.cells;
    const Tensor *const *in = call->in + call->in_count - LSTM_INPUTS;
    float *out[LSTM_OUTPUTS];
    for (int i = 0; i < LSTM_OUTPUTS; i++)
        out[i] = (float *)call->out[i]->data + at;
    float *cell = out[OUT_CELL];
    open_gate(out[OUT_INPUT_GATE], sums, 0, lstm->peeps ? in[LSTM_PEEP_INPUT]->data : NULL,
              previous, cells);
    open_gate(out[OUT_FORGET_GATE], sums + (lstm->forget_first ? 1 : 2) * cells, lstm->forget_bias,
              lstm->peeps ? in[LSTM_PEEP_FORGET]->data : NULL, previous, cells);
    vector_map(VECTOR_TANH, out[OUT_CANDIDATE], sums + (lstm->forget_first ? 2 : 1) * cells, cells);
    for (int64_t i = 0; i < cells; i++)
        cell[i] =
            out[OUT_INPUT_GATE][i] * out[OUT_CANDIDATE][i] + out[OUT_FORGET_GATE][i] * previous[i];
    for (int64_t i = 0; lstm->clip > 0 && i < cells; i++)
        cell[i] = clamp_float(cell[i], -lstm->clip, lstm->clip);
    open_gate(out[OUT_OUTPUT_GATE], sums + 3 * cells, 0,
              lstm->peeps ? in[LSTM_PEEP_OUTPUT]->data : NULL, cell, cells);
    vector_map(VECTOR_TANH, out[OUT_SQUASHED_CELL], cell, cells);
    for (int64_t i = 0; i < cells; i++)
        out[OUT_HIDDEN][i] = out[OUT_OUTPUT_GATE][i] * out[OUT_SQUASHED_CELL][i];
}

static Status *count_steps(const Call *call, int64_t *ret) {
    *ret = 1;
    if (call->in_count == LSTM_INPUTS)
        return NULL;
    int64_t available = call->out[0]->shape.dims[0];
    *ret = tensor_int(call->in[0], 0);
    if (*ret < 0 || *ret > available)
        return status_invalid("seq_len_max is %" PRId64 ", but there are %" PRId64 " steps", *ret,
                              available);
    return NULL;
}

static Status *lstm_steps(Call *call) {
    const Lstm *lstm = call->state;
    Sizes sizes = lstm->layer.sizes;
    int64_t step_size = sizes.batch * sizes.cells;
    int64_t steps = 0;
    TRY(count_steps(call, &steps));
    const Tensor *const *in = call->in + call->in_count - LSTM_INPUTS;
    const float *cell = in[LSTM_CELL]->data;
    const float *hidden = in[LSTM_HIDDEN]->data;
    float *sums = scratch_at(call, lstm->gates_offset);
    TRY(product_pack(&lstm->layer.product, call));
    for (int64_t step = 0; step < steps; step++) {
        TRY(cancel_check(call->host->cancel));
        const float *x = (const float *)in[LSTM_X]->data + step * sizes.batch * sizes.features;
        TRY(layer_run(&lstm->layer, call, x, hidden, in[LSTM_BIAS]->data, sums));
        for (int64_t at = 0; at < step_size; at += sizes.cells)
            update_cells(call, sums + 4 * at, cell + at, step * step_size + at);
        cell = (float *)call->out[OUT_CELL]->data + step * step_size;
        hidden = (float *)call->out[OUT_HIDDEN]->data + step * step_size;
    }
    for (int i = 0; i < LSTM_OUTPUTS; i++)
        memset((float *)call->out[i]->data + steps * step_size, 0,
               (size_t)(tensor_count(call->out[i]) - steps * step_size) * sizeof(float));
    return NULL;
}

static Status *run_lstm(Call *call) {
    if (tensor_count(call->out[0]) == 0)
        return NULL;
    return call_widened(call, call->in_count > LSTM_INPUTS ? 1 : 0, lstm_steps);
}

static void release_lstm(void *state) {
    product_done(&((Lstm *)state)->layer.product);
}

static double lstm_cost(const Inference *inference) {
    const Shape *weights = &inference->in[inference->in_count - LSTM_INPUTS + LSTM_WEIGHTS]->shape;
    return 8 * (double)shape_count(&inference->out[0]->shape) * (double)weights->dims[0];
}

enum GruInput {
    GRU_X,
    GRU_HIDDEN,
    GRU_GATE_WEIGHTS,
    GRU_CANDIDATE_WEIGHTS,
    GRU_GATE_BIAS,
    GRU_CANDIDATE_BIAS,
};

typedef struct Gru {
    Layer gates;
    Layer candidate;
    size_t gates_offset;
} Gru;

static Status *infer_gru(Inference *inference) {
    Shape x;
    Shape hidden;
    TRY(shape_with_rank(&inference->in[GRU_X]->shape, 2, &x));
    TRY(shape_with_rank(&inference->in[GRU_HIDDEN]->shape, 2, &hidden));
    Sizes sizes = read_sizes(&x, &hidden);
    for (int i = 0; i < inference->out_count; i++)
        inference->out[i]->shape = shape_matrix(sizes.batch, sizes.cells);
    if (inference->in_hints)
        return NULL;
    TRY(expect_shape(inference, GRU_HIDDEN, inference->out[0]->shape));
    TRY(expect_layer(inference, sizes, 2, GRU_GATE_WEIGHTS, GRU_GATE_BIAS));
    return expect_layer(inference, sizes, 1, GRU_CANDIDATE_WEIGHTS, GRU_CANDIDATE_BIAS);
}

static Status *prepare_gru(Preparation *preparation) {
    Gru *gru = preparation->state;
    if (shape_count(&preparation->out[0]->shape) == 0)
        return NULL;
    Sizes sizes = read_sizes(&preparation->in[GRU_X]->shape, &preparation->in[GRU_HIDDEN]->shape);
    TRY(scratch_reserve(preparation, 2 * sizes.batch * sizes.cells, &gru->gates_offset));
    TRY(layer_prepare(&gru->gates, preparation, sizes, GRU_GATE_WEIGHTS));
    return layer_prepare(&gru->candidate, preparation, sizes, GRU_CANDIDATE_WEIGHTS);
}

static Status *run_gru(Call *call) {
    const Gru *gru = call->state;
    int64_t count = tensor_count(call->out[0]);
    if (count == 0)
        return NULL;
    int64_t cells = gru->gates.sizes.cells;
    const float *x = call->in[GRU_X]->data;
    const float *previous = call->in[GRU_HIDDEN]->data;
    float *reset = call->out[0]->data;
    float *update = call->out[1]->data;
    float *candidate = call->out[2]->data;
    float *hidden = call->out[3]->data;
    float *sums = scratch_at(call, gru->gates_offset);
    TRY(product_pack(&gru->gates.product, call));
    TRY(product_pack(&gru->candidate.product, call));
    TRY(layer_run(&gru->gates, call, x, previous, call->in[GRU_GATE_BIAS]->data, sums));
    for (int64_t at = 0; at < count; at += cells) {
        vector_map(VECTOR_SIGMOID, reset + at, sums + 2 * at, cells);
        vector_map(VECTOR_SIGMOID, update + at, sums + 2 * at + cells, cells);
    }
    for (int64_t i = 0; i < count; i++)
        hidden[i] = previous[i] * reset[i];
    TRY(layer_run(&gru->candidate, call, x, hidden, call->in[GRU_CANDIDATE_BIAS]->data, candidate));
    vector_map(VECTOR_TANH, candidate, candidate, count);
    for (int64_t i = 0; i < count; i++)
        hidden[i] = update[i] * (previous[i] - candidate[i]) + candidate[i];
    return NULL;
}

static void release_gru(void *state) {
    Gru *gru = state;
    product_done(&gru->gates.product);
    product_done(&gru->candidate.product);
}

static double gru_cost(const Inference *inference) {
    return 6 * (double)shape_count(&inference->out[0]->shape) *
           (double)inference->in[GRU_GATE_WEIGHTS]->shape.dims[0];
}

const Op recurrent_ops[] = {
    {"BlockLSTM", infer_lstm, run_lstm, OP_PLAIN_READS, NULL, prepare_lstm, sizeof(Lstm),
     release_lstm, .cost = lstm_cost},
    {"BlockLSTMV2", infer_lstm, run_lstm, OP_PLAIN_READS, NULL, prepare_lstm, sizeof(Lstm),
     release_lstm, .cost = lstm_cost},
    {"GRUBlockCell", infer_gru, run_gru, OP_PLAIN_READS, NULL, prepare_gru, sizeof(Gru),
     release_gru, .cost = gru_cost},
    {"LSTMBlockCell", infer_lstm, run_lstm, OP_PLAIN_READS, NULL, prepare_lstm, sizeof(Lstm),
     release_lstm, .cost = lstm_cost},
    {0},
};
