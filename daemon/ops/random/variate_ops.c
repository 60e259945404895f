// Tensors of gamma, Poisson and binomial variates.
#include <float.h>
#include <math.h>

#include "base/parallel.h"
#include "base/util.h"
#include "ops/array/real.h"
#include "ops/random/parameters.h"
#include "ops/random/variates.h"

enum {
    DRAW_COST = 400
};

typedef struct Drawing {
    const Call *call;
    Parameters parameters;
    Philox philox;
} Drawing;

typedef struct Variate {
    Parameterized kind;
    double (*draw)(const Drawing *drawing, int64_t member, uint64_t index);
} Variate;

static double one_gamma(const Drawing *drawing, int64_t member, uint64_t index) {
    return draw_gamma(drawing->philox, index, parameter_at(&drawing->parameters, 0, member));
}

static double highest_of(DType dtype) {
    switch (dtype) {
    case DT_HALF:
        return 65504;
    case DT_FLOAT:
        return FLT_MAX;
    case DT_INT32:
        return INT32_MAX;
    case DT_INT64:
        return nextafter(0x1p63, 0);
    default:
        return DBL_MAX;
    }
}

static double one_poisson(const Drawing *drawing, int64_t member, uint64_t index) {
    double rate = parameter_at(&drawing->parameters, 0, member);
    DType dtype = drawing->call->out[0]->dtype;
    if (rate == INFINITY && dtype_class(dtype) == CLASS_FLOAT)
        return rate;
    return draw_poisson(drawing->philox, index, rate, highest_of(dtype));
}

static double one_binomial(const Drawing *drawing, int64_t member, uint64_t index) {
    const Call *call = drawing->call;
    return draw_binomial(drawing->philox, index, parameter_at(&drawing->parameters, 0, member),
                         parameter_at(&drawing->parameters, 1, member),
                         call->in[call->in_count - 1]->dtype);
}

// The sequence is dealt out member by member, though the output has the members innermost.
static void draw_range(void *context, int64_t begin, int64_t end) {
    const Drawing *drawing = context;
    const Variate *variate = drawing->call->op->data;
    const Parameters *parameters = &drawing->parameters;
    // A draw that is always rejected takes hundreds of times DRAW_COST.
    for (int64_t i = begin; i < end && !cancel_interrupts(drawing->call->host->cancel, i); i++) {
        int64_t member = i % parameters->batch;
        int64_t index = member * parameters->samples + i / parameters->batch;
        tensor_set_real(drawing->call->out[0], i, variate->draw(drawing, member, (uint64_t)index));
    }
}

static void drawing_done(Drawing *drawing) {
    parameters_done(&drawing->parameters);
}

static Status *run_variates(Call *call) {
    const Variate *variate = call->op->data;
    CLEANUP(drawing_done) Drawing drawing = {call};
    TRY(parameters_init(&drawing.parameters, call));
    int64_t count = tensor_count(call->out[0]);
    uint64_t reserved = (uint64_t)count;
    if (variate->kind.source.kind == SOURCE_VARIABLE) // TensorFlow's allowance for a binomial
        reserved = (uint64_t)drawing.parameters.batch * 50 * (drawing.parameters.samples + 3);
    TRY(source_take(call, reserved * BLOCKS_PER_SAMPLE, &drawing.philox));
    TRY(parallel_for_cancellable(call->host->cancel, count, DRAW_COST, draw_range, &drawing));
    return cancel_check(call->host->cancel);
}

#define STATEFUL(draw)                                                                             \
    infer_parameterized, run_variates, OP_READS_STATE,                                             \
        &(const Variate){{{SOURCE_STREAM}, 1, true}, draw}, stream_prepare, sizeof(void *)
#define DRAWN(source, flags, parameters, draw)                                                     \
    infer_parameterized, run_variates, flags, (&(const Variate){{{source, 1}, parameters}, draw})

const Op random_variate_ops[] = {
    {"RandomGamma", STATEFUL(one_gamma)},
    {"RandomPoisson", STATEFUL(one_poisson)},
    {"RandomPoissonV2", STATEFUL(one_poisson)},
    {"StatefulRandomBinomial", DRAWN(SOURCE_VARIABLE, OP_WRITES_STATE, 2, one_binomial)},
    {"StatelessRandomBinomial", DRAWN(SOURCE_SEEDS, 0, 2, one_binomial)},
    {"StatelessRandomGammaV2", DRAWN(SOURCE_SEEDS, 0, 1, one_gamma)},
    {"StatelessRandomGammaV3", DRAWN(SOURCE_KEY, 0, 1, one_gamma)},
    {"StatelessRandomPoisson", DRAWN(SOURCE_SEEDS, 0, 1, one_poisson)},
    {0},
};
