// Normal distributions cut off at given bounds, by the proposals of Robert, "Simulation of
// truncated normal variables". Every step rounds to the output's type, as TensorFlow's does.
#include <math.h>

#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/array/real.h"
#include "ops/random/distributions.h"
#include "ops/random/parameters.h"

enum {
    MAX_REJECTIONS = 1000,
    SHARED_BATCH = 100, // samples, where one set of parameters serves the whole output
};

typedef struct Sampler Sampler;

// Draws a block or two, and gives the candidates in them, with NaN for each that is rejected.
typedef int Proposal(Sampler *sampler, double ret[BLOCK_WORDS]);

struct Sampler {
    Tensor *output;
    const Cancel *cancel;
    Philox philox;
    int64_t drawn;
    double mean, deviation;
    double low, high; // in deviations from the mean
    double rate;      // of the exponential proposal
    Proposal *propose;
};

static double rounded(const Sampler *sampler, double value) {
    return round_to(sampler->output->dtype, value);
}

// TensorFlow's build rounds this once, in the types that the processor has.
static double multiply_add(const Sampler *sampler, double a, double b, double c) {
    if (sampler->output->dtype == DT_DOUBLE)
        return fma(a, b, c);
    if (sampler->output->dtype == DT_FLOAT)
        return fmaf((float)a, (float)b, (float)c);
    return rounded(sampler, rounded(sampler, a * b) + c);
}

// The float function is not always the double one rounded.
static double logarithm(const Sampler *sampler, double x) {
    return sampler->output->dtype == DT_DOUBLE ? log(x) : rounded(sampler, logf((float)x));
}

static int next_block(Sampler *sampler, Distribution distribution, double ret[BLOCK_WORDS]) {
    return sample_block(distribution, sampler->output->dtype, &sampler->philox, ret);
}

static int propose_normal(Sampler *sampler, double ret[BLOCK_WORDS]) {
    int count = next_block(sampler, NORMAL, ret);
    for (int i = 0; i < count; i++)
        if (ret[i] < sampler->low || ret[i] > sampler->high)
            ret[i] = NAN;
    return count;
}

static int propose_uniform(Sampler *sampler, double ret[BLOCK_WORDS]) {
    double marks[BLOCK_WORDS], width = rounded(sampler, sampler->high - sampler->low);
    double peak = sampler->low < 0 ? 0 : rounded(sampler, sampler->low * sampler->low);
    int count = next_block(sampler, UNIFORM, ret);
    next_block(sampler, UNIFORM, marks);
    for (int i = 0; i < count; i++) {
        double z = multiply_add(sampler, ret[i], width, sampler->low);
        double exponent = multiply_add(sampler, -z, z, peak) / 2;
        ret[i] = marks[i] <= rounded(sampler, exp(exponent)) ? z : NAN;
    }
    return count;
}

static int propose_exponential(Sampler *sampler, double ret[BLOCK_WORDS]) {
    double drawn[BLOCK_WORDS], rate = sampler->rate;
    int count = next_block(sampler, UNIFORM, drawn) / 2;
    for (int i = 0; i < count; i++) {
        double wait = rounded(sampler, -logarithm(sampler, drawn[2 * i]) / rate);
        double z = rounded(sampler, wait + sampler->low);
        double gap = rounded(sampler, sampler->low < rate ? rate - z : sampler->low - rate);
        double chance = rounded(sampler, exp(-rounded(sampler, gap * gap) / 2));
        ret[i] = drawn[2 * i + 1] <= chance && z < sampler->high ? z : NAN;
    }
    return count;
}

static void choose_proposal(Sampler *sampler) {
    double low = sampler->low, high = sampler->high, wide = rounded(sampler, 1.3);
    double root = rounded(sampler, sqrt(rounded(sampler, rounded(sampler, low * low) + 4)));
    sampler->rate = rounded(sampler, low + root) / 2;
    double narrow = exp(0.5 + low * (low - root) / 4) / sampler->rate;
    if ((low < -wide && high >= 0) || (high > wide && low <= 0))
        sampler->propose = propose_normal;
    else
        sampler->propose = high - low < narrow ? propose_uniform : propose_exponential;
}

// A tail that lies below the mean is mirrored.
static Status *sampler_aim(Sampler *sampler, const double parameters[MAX_PARAMETERS]) {
    double mean = parameters[0], deviation = parameters[1];
    double least = parameters[2], most = parameters[3];
    if (!(deviation > 0 && least < most && (isfinite(least) || isfinite(most))))
        return status_invalid("no distribution has deviation %g and bounds %g and %g", deviation,
                              least, most);
    bool mirrors = least == -INFINITY || most < mean;
    sampler->mean = mean;
    sampler->deviation = deviation = mirrors ? -deviation : deviation;
    sampler->low = rounded(sampler, rounded(sampler, (mirrors ? most : least) - mean) / deviation);
    sampler->high = rounded(sampler, rounded(sampler, (mirrors ? least : most) - mean) / deviation);
    choose_proposal(sampler);
    return NULL;
}

static Status *fill(Sampler *sampler, int64_t first, int64_t count, int64_t stride) {
    int rejections = 0;
    for (int64_t done = 0; done < count;) {
        double candidates[BLOCK_WORDS];
        int proposed = sampler->propose(sampler, candidates);
        for (int i = 0; i < proposed && done < count; i++) {
            rejections = isnan(candidates[i]) ? rejections + 1 : 0;
            if (rejections == MAX_REJECTIONS)
                return status_new(CODE_INTERNAL, "no sample falls within the bounds");
            if (rejections > 0)
                continue;
            tensor_set_real(
                sampler->output, first + done++ * stride,
                multiply_add(sampler, candidates[i], sampler->deviation, sampler->mean));
            TRY(cancel_poll(sampler->cancel, sampler->drawn++));
        }
    }
    return NULL;
}

static Status *run_stateless(Call *call) {
    CLEANUP(parameters_done) Parameters parameters = {0};
    Sampler sampler = {call->out[0], call->host->cancel};
    TRY(parameters_init(&parameters, call));
    TRY(source_take(call, 0, &sampler.philox));
    for (int64_t member = 0; member < parameters.batch; member++) {
        double values[MAX_PARAMETERS];
        for (int i = 0; i < MAX_PARAMETERS; i++)
            values[i] = parameter_at(&parameters, i, member);
        TRY(sampler_aim(&sampler, values));
        TRY(fill(&sampler, member, parameters.samples, parameters.batch));
    }
    return NULL;
}

// The older op has a distribution for each row of the output, or one for all.
static Status *infer_by_row(Inference *inference) {
    Shape *shape = &inference->out[0]->shape;
    TRY(shape_operand(inference, 0, shape));
    bool is_running = !at_graph_time(inference) && shape_is_known(shape);
    if (is_running)
        TRY(shape_check_min_rank(shape, 1));
    for (int i = 1; i < inference->in_count; i++) {
        const Shape *given = &inference->in[i]->shape;
        int64_t count = shape_count(given);
        if (given->rank > 1 ||
            (is_running && count != UNKNOWN && count != 1 && count != shape->dims[0]))
            return status_invalid("a parameter of shape %s has no value for each row",
                                  shape_text(given).text);
    }
    return NULL;
}

static Status *run_by_row(Call *call) {
    const Tensor *const *given = call->in + 1;
    int64_t count = tensor_count(call->out[0]);
    if (count == 0)
        return NULL;
    bool is_shared = tensor_count(given[0]) == 1 && tensor_count(given[1]) == 1 &&
                     given[2]->shape.rank == 0 && given[3]->shape.rank == 0;
    int64_t length = is_shared ? SHARED_BATCH : count / call->out[0]->shape.dims[0];
    int64_t rows = (count + length - 1) / length;
    Sampler sampler = {call->out[0], call->host->cancel};
    TRY(source_take(call, (uint64_t)rows * 2 * MAX_REJECTIONS * (length + 3) / 4, &sampler.philox));
    for (int64_t row = 0; row < rows; row++) {
        double values[MAX_PARAMETERS];
        for (int i = 0; i < MAX_PARAMETERS; i++)
            values[i] = tensor_real(given[i], tensor_count(given[i]) == 1 ? 0 : row);
        TRY(sampler_aim(&sampler, values));
        TRY(fill(&sampler, row * length, min64(length, count - row * length), 1));
    }
    return NULL;
}

const Op truncated_normal_ops[] = {
    {"ParameterizedTruncatedNormal", infer_by_row, run_by_row, OP_READS_STATE,
     &(const Source){SOURCE_STREAM}, stream_prepare, sizeof(void *)},
    {"StatelessParameterizedTruncatedNormal", infer_parameterized, run_stateless, 0,
     &(const Parameterized){{SOURCE_SEEDS, 1}, MAX_PARAMETERS}},
    {0},
};
