// Random choices: of an order, and among classes.
#include <math.h>

#include "base/limited_calloc.h"
#include "base/parallel.h"
#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/array/strided.h"
#include "ops/math/convert.h"
#include "ops/random/distributions.h"
#include "ops/random/source.h"

static Status *infer_shuffle(Inference *inference) {
    TRY(source_infer(inference));
    return infer_unchanged(inference);
}

// Fisher and Yates's shuffle, of the first axis.
static Status *run_shuffle(Call *call) {
    const Tensor *input = call->in[0];
    Tensor *output = call->out[0];
    int64_t rows = input->shape.rank > 0 && tensor_count(input) > 0 ? input->shape.dims[0] : 1;
    int64_t length = tensor_count(input) / rows;
    Words words = {0};
    TRY(source_take(call, (uint64_t)(rows - 1 + BLOCK_WORDS - 1) / BLOCK_WORDS, &words.philox));
    AUTO_FREE int64_t *waiting = limited_calloc((size_t)rows, sizeof *waiting);
    if (!waiting)
        return status_no_memory();
    for (int64_t i = 0; i < rows; i++)
        waiting[i] = i;
    for (int64_t i = 0; i < rows; i++) {
        TRY(cancel_poll(call->host->cancel, i));
        int64_t chosen = i + words_next(&words) % (rows - i);
        elements_copy(input->dtype, tensor_at(output, i * length),
                      tensor_at(input, waiting[chosen] * length), length);
        waiting[chosen] = waiting[i];
    }
    return NULL;
}

static Status *infer_multinomial(Inference *inference) {
    int64_t samples = UNKNOWN;
    TRY(source_infer(inference));
    TRY(expect_rank(inference, 0, 2, "logits"));
    TRY(expect_rank(inference, 1, 0, "num_samples"));
    TRY(known_size(inference, 1, 0, "num_samples", &samples));
    inference->out[0]->shape = shape_matrix(shape_dim(&inference->in[0]->shape, 0), samples);
    return NULL;
}

// Turns logits into running sums of their weights. One that is not finite weighs nothing.
static void accumulate_weights(double *values, int64_t count) {
    double largest = -INFINITY, total = 0;
    for (int64_t i = 0; i < count; i++)
        if (isfinite(values[i]) && values[i] > largest)
            largest = values[i];
    for (int64_t i = 0; i < count; i++) {
        if (isfinite(values[i]))
            total += exp(values[i] - largest);
        values[i] = total;
    }
}

static int64_t choose_class(const double *sums, int64_t count, Words *words) {
    uint32_t high_word = words_next(words);
    double mark = uniform_double(high_word, words_next(words)) * sums[count - 1];
    int64_t low = 0;
    while (low < count) {
        int64_t middle = low + (count - low) / 2;
        if (sums[middle] > mark)
            count = middle;
        else
            low = middle + 1;
    }
    return low;
}

static Status *prepare_multinomial(Preparation *preparation) {
    const Source *source = preparation->op->data;
    const Shape *logits = &preparation->in[0]->shape;
    if (shape_count(logits) > 0)
        preparation->scratch_size = (size_t)logits->dims[1] * sizeof(double);
    return source->kind == SOURCE_STREAM ? stream_prepare(preparation) : NULL;
}

static Status *run_multinomial(Call *call) {
    const Tensor *logits = call->in[0];
    Tensor *output = call->out[0];
    int64_t rows = output->shape.dims[0], samples = output->shape.dims[1];
    int64_t classes = logits->shape.dims[1];
    if (rows == 0 || samples == 0)
        return NULL;
    if (classes == 0)
        return status_invalid("there are no classes to choose from");
    if (dtype_class(logits->dtype) != CLASS_FLOAT)
        return unsupported_dtype(logits->dtype);
    // TensorFlow sets aside two draws for each sample, and rounds a row's samples up to a block.
    uint64_t draws = (uint64_t)rows * align_up((size_t)samples, BLOCK_WORDS) * 2;
    Words words = {0};
    TRY(source_take(call, draws * BLOCKS_PER_SAMPLE, &words.philox));
    double *sums = call->scratch;
    for (int64_t row = 0; row < rows; row++) {
        TRY(cancel_check(call->host->cancel));
        elements_convert(DT_DOUBLE, sums, logits->dtype, tensor_at(logits, row * classes), classes);
        accumulate_weights(sums, classes);
        for (int64_t i = 0; i < samples; i++) {
            TRY(cancel_poll(call->host->cancel, i));
            tensor_set_int(output, row * samples + i, choose_class(sums, classes, &words));
        }
    }
    return NULL;
}

static const Source stream = {SOURCE_STREAM}, key = {SOURCE_KEY, 1}, seeds = {SOURCE_SEEDS, 2};

const Op random_choice_ops[] = {
    {"Multinomial", infer_multinomial, run_multinomial, OP_READS_STATE | OP_PLAIN_READS, &stream,
     prepare_multinomial, sizeof(void *)},
    {"RandomShuffle", infer_shuffle, run_shuffle, OP_READS_STATE | OP_PLAIN_READS, &stream,
     stream_prepare, sizeof(void *)},
    {"StatelessMultinomial", infer_multinomial, run_multinomial, OP_PLAIN_READS, &seeds,
     prepare_multinomial},
    {"StatelessShuffle", infer_shuffle, run_shuffle, OP_PLAIN_READS, &key},
    {0},
};
