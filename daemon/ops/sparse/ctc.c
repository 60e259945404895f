// Decoding the [time, batch, class] logits of a CTC model into sparse label sequences.
#include <inttypes.h>

#include "base/limited_calloc.h"
#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/array/real.h"
#include "ops/sparse/beam.h"
#include "ops/sparse/sparse.h"

// The outputs are each path's indices, then their values, then their shapes, then the scores.
typedef struct Decoding {
    int64_t steps, batch, classes;
    int paths;
    int64_t *labels;  // [path, batch, steps]
    int64_t *lengths; // [path, batch]
    double *logits;   // of one step
} Decoding;

typedef Status *Decoder(Call *call, Decoding *decoding, int64_t example);

static void decoding_done(Decoding *decoding) {
    free(decoding->labels);
    free(decoding->lengths);
    free(decoding->logits);
}

static Status *infer_decode(Inference *inference) {
    TRY(expect_rank(inference, 0, 3, "the logits"));
    TRY(expect_rank(inference, 1, 1, "the sequence lengths"));
    int64_t batch = shape_dim(&inference->in[0]->shape, 1);
    if (at_graph_time(inference))
        TRY(expect_vector(inference, 1, "the sequence lengths", &batch));
    int paths = inference->out_count / 3;
    for (int i = 0; i < paths; i++) {
        inference->out[i]->shape = shape_matrix(UNKNOWN, 2);
        inference->out[paths + i]->shape = shape_vector(UNKNOWN);
        inference->out[2 * paths + i]->shape = shape_vector(2);
    }
    inference->out[inference->out_count - 1]->shape = shape_matrix(batch, paths);
    return NULL;
}

static Status *decoding_init(Decoding *decoding, const Call *call) {
    const int64_t *dims = call->in[0]->shape.dims;
    *decoding = (Decoding){dims[0], dims[1], dims[2], call->out_count / 3};
    if (tensor_count(call->in[0]) == 0)
        return status_invalid("the logits are empty");
    if (tensor_count(call->in[1]) != decoding->batch)
        return status_new(CODE_FAILED_PRECONDITION, "each example needs one sequence length");
    for (int64_t i = 0; i < decoding->batch; i++)
        if (tensor_int(call->in[1], i) > decoding->steps)
            return status_new(CODE_FAILED_PRECONDITION,
                              "sequence %" PRId64 " is longer than the %" PRId64 " steps", i,
                              decoding->steps);
    int64_t count = 0;
    TRY(dim_multiply(decoding->paths, decoding->batch * decoding->steps, &count));
    TRY(integers_new(count, &decoding->labels));
    TRY(integers_new(count / decoding->steps, &decoding->lengths));
    decoding->logits = limited_calloc((size_t)decoding->classes, sizeof(double));
    return decoding->logits ? NULL : status_no_memory();
}

static Status *load_logits(const Call *call, Decoding *decoding, int64_t step, int64_t example) {
    const Tensor *all = call->in[0];
    elements_convert(DT_DOUBLE, decoding->logits, all->dtype,
                     tensor_at(all, (step * decoding->batch + example) * decoding->classes),
                     decoding->classes);
    return cancel_check(call->host->cancel);
}

static Status *decode_greedily(Call *call, Decoding *decoding, int64_t example) {
    int64_t blank = attr_int(call->attrs, "blank_index"), previous = -1;
    blank += blank < 0 ? decoding->classes : 0;
    if (blank < 0 || blank >= decoding->classes)
        return status_invalid("blank_index is outside the %" PRId64 " classes", decoding->classes);
    bool merges = attr_bool(call->attrs, "merge_repeated");
    double cost = 0;
    for (int64_t step = 0; step < tensor_int(call->in[1], example); step++) {
        TRY(load_logits(call, decoding, step, example));
        int64_t best = 0;
        for (int64_t i = 1; i < decoding->classes; i++)
            best = decoding->logits[i] > decoding->logits[best] ? i : best;
        cost -= decoding->logits[best];
        if (best != blank && !(merges && best == previous))
            decoding->labels[example * decoding->steps + decoding->lengths[example]++] = best;
        previous = best;
    }
    tensor_set_real(call->out[3], example, cost);
    return NULL;
}

static bool is_spelt(const Prefix *prefix, bool merges) {
    return !merges || prefix->label != prefix->parent->label;
}

static int64_t spell(const Prefix *last, bool merges, int64_t *ret_labels) {
    int64_t length = 0;
    for (const Prefix *prefix = last; prefix->parent; prefix = prefix->parent)
        length += is_spelt(prefix, merges);
    for (int64_t left = length; last->parent; last = last->parent)
        if (is_spelt(last, merges))
            ret_labels[--left] = last->label;
    return length;
}

static Status *decode_by_beam(Call *call, Decoding *decoding, int64_t example) {
    CLEANUP(beam_done) Beam beam = {0};
    TRY(beam_init(&beam, attr_int(call->attrs, "beam_width"), decoding->classes));
    for (int64_t step = 0; step < tensor_int(call->in[1], example); step++) {
        TRY(load_logits(call, decoding, step, example));
        TRY(beam_step(&beam, decoding->logits, call->host->cancel));
    }
    if (beam.count < (size_t)decoding->paths)
        return status_invalid("top_paths is %d, but the beam holds only %zu", decoding->paths,
                              beam.count);
    beam_sort(&beam);
    for (int path = 0; path < decoding->paths; path++) {
        int64_t row = path * decoding->batch + example;
        decoding->lengths[row] = spell(beam.leaves[path], attr_bool(call->attrs, "merge_repeated"),
                                       decoding->labels + row * decoding->steps);
        tensor_set_real(call->out[call->out_count - 1], example * decoding->paths + path,
                        beam.leaves[path]->now.total);
    }
    return NULL;
}

static Status *output_path(Call *call, const Decoding *decoding, int path) {
    const int64_t *lengths = decoding->lengths + path * decoding->batch;
    Tensor labels = {DT_INT64, decoding->labels + path * decoding->batch * decoding->steps};
    Shape shape = shape_matrix(decoding->batch, 0);
    int64_t count = 0;
    for (int64_t i = 0; i < decoding->batch; i++) {
        count += lengths[i];
        shape.dims[1] = max64(shape.dims[1], lengths[i]);
    }
    SparseWriter writer;
    TRY(sparse_output(call, path, decoding->paths, count, &shape, &writer));
    for (int64_t i = 0; i < decoding->batch; i++)
        for (int64_t k = 0; k < lengths[i]; k++)
            sparse_write(&writer, (int64_t[]){i, k}, &labels, i * decoding->steps + k);
    return NULL;
}

static Status *decode(Call *call, Decoder *decoder) {
    CLEANUP(decoding_done) Decoding decoding = {0};
    TRY(decoding_init(&decoding, call));
    for (int64_t example = 0; example < decoding.batch; example++)
        TRY(decoder(call, &decoding, example));
    for (int path = 0; path < decoding.paths; path++)
        TRY(output_path(call, &decoding, path));
    return NULL;
}

static Status *run_greedy(Call *call) {
    return decode(call, decode_greedily);
}

static Status *run_beam_search(Call *call) {
    return decode(call, decode_by_beam);
}

const Op ctc_ops[] = {
    {"CTCBeamSearchDecoder", infer_decode, run_beam_search},
    {"CTCGreedyDecoder", infer_decode, run_greedy},
    {0},
};
