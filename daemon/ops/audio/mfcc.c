// Mfcc: a power spectrum through triangular mel filters, a logarithm and a cosine transform.
#include <inttypes.h>
#include <math.h>

#include "base/limited_calloc.h"
#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/image/workspace.h"
#include "ops/math/vector.h"

#define ENERGY_FLOOR 1e-12

enum {
    FRAMES = 4 // at a time
};

typedef struct Mfcc {
    double lowest, highest; // in hertz
    int64_t filters, coefficients;
    Tensor cosines; // [filters, coefficients]
} Mfcc;

// A bin lies between two filters' peaks, and is shared between them.
typedef struct Share {
    int64_t upper_filter; // may be one past the last
    double lower_weight;
} Share;

// It depends on the sample rate, which may be computed, so it is kept from run to run.
typedef struct Filterbank {
    int32_t sample_rate;
    int64_t bins;
    int64_t first, end; // the bins that count
    bool is_out_of_range;
    Share shares[];
} Filterbank;

static Status *infer_mfcc(Inference *inference) {
    TRY(expect_rank(inference, 0, 3, "the spectrogram"));
    TRY(expect_rank(inference, 1, 0, "sample_rate"));
    int64_t coefficients = attr_int(inference->attrs, "dct_coefficient_count");
    const Shape *input = &inference->in[0]->shape;
    return shape_from_dims((int64_t[]){shape_dim(input, 0), shape_dim(input, 1), coefficients}, 3,
                           &inference->out[0]->shape);
}

static Status *prepare_mfcc(Preparation *preparation) {
    const Attrs *attrs = preparation->attrs;
    Mfcc *mfcc = preparation->state;
    *mfcc = (Mfcc){
        attr_float(attrs, "lower_frequency_limit"), attr_float(attrs, "upper_frequency_limit"),
        attr_int(attrs, "filterbank_channel_count"), attr_int(attrs, "dct_coefficient_count")};
    if (!(mfcc->lowest >= 0 && mfcc->highest > mfcc->lowest))
        return status_invalid("the frequency limits must rise from zero or more");
    if (mfcc->coefficients < 1 || mfcc->coefficients > mfcc->filters || mfcc->filters > INT32_MAX)
        return status_invalid("%" PRId64 " filterbank channels cannot give %" PRId64
                              " coefficients",
                              mfcc->filters, mfcc->coefficients);
    Shape shape = shape_matrix(mfcc->filters, mfcc->coefficients);
    TRY(tensor_new(DT_DOUBLE, &shape, &mfcc->cosines));
    double *cosines = mfcc->cosines.data, filters = (double)mfcc->filters;
    for (int64_t f = 0; f < mfcc->filters; f++)
        for (int64_t c = 0; c < mfcc->coefficients; c++)
            *cosines++ = sqrt(2 / filters) * cos((double)c * M_PI / filters * ((double)f + 0.5));
    return NULL;
}

static void release_mfcc(void *state) {
    tensor_done(&((Mfcc *)state)->cosines);
}

static double mel(double hertz) {
    return 1127 * log1p(hertz / 700);
}

static void lay_out_filters(const Mfcc *mfcc, Filterbank *bank) {
    double bins = (double)bank->bins, hertz_per_bin = 0.5 * bank->sample_rate / (bins - 1);
    bank->is_out_of_range = mfcc->highest / hertz_per_bin >= bins;
    if (bank->is_out_of_range)
        return;
    bank->first = (int64_t)(1.5 + mfcc->lowest / hertz_per_bin);
    bank->end = (int64_t)(mfcc->highest / hertz_per_bin) + 1;
    double base = mel(mfcc->lowest);
    double spacing = (mel(mfcc->highest) - base) / (double)(mfcc->filters + 1);
    int64_t filter = 0;
    for (int64_t bin = bank->first; bin < bank->end; bin++) {
        double pitch = mel((double)bin * hertz_per_bin);
        while (filter < mfcc->filters && base + spacing * (double)(filter + 1) < pitch)
            filter++;
        double peak = base + spacing * (double)(filter + 1);
        bank->shares[bin] = (Share){filter, (peak - pitch) / spacing};
    }
}

static Status *update_filterbank(Call *call) {
    int32_t sample_rate = *(const int32_t *)call->in[1]->data;
    int64_t bins = call->in[0]->shape.dims[2];
    Filterbank *bank = *call->local;
    if (bank && bank->sample_rate == sample_rate && bank->bins == bins)
        return NULL;
    if (sample_rate <= 0 || bins < 2 || bins > INT32_MAX)
        return status_invalid("needs a positive sample rate and at least 2 bins, but got %" PRId32
                              " and %" PRId64,
                              sample_rate, bins);
    free(bank);
    *call->local = bank = limited_calloc(1, sizeof *bank + bins * sizeof(Share));
    if (!bank)
        return status_no_memory();
    bank->sample_rate = sample_rate;
    bank->bins = bins;
    lay_out_filters(call->state, bank);
    return NULL;
}

// A filter's sum is short and serial, so vectors run across frames.
typedef double Frames __attribute__((vector_size(FRAMES * sizeof(double))));

// `energies` has a spare place at each end.
VECTOR_CLONES static void filter_frames(const Mfcc *mfcc, const Filterbank *bank,
                                        const float *const *powers, Frames *energies) {
    memset(energies - 1, 0, (mfcc->filters + 2) * sizeof *energies);
    for (int64_t bin = bank->first; bin < bank->end;) {
        int64_t filter = bank->shares[bin].upper_filter;
        Frames lower = energies[filter - 1], upper = {0};
        for (; bin < bank->end && bank->shares[bin].upper_filter == filter; bin++) {
            Frames magnitudes = {powers[0][bin], powers[1][bin], powers[2][bin], powers[3][bin]};
            for (int i = 0; i < FRAMES; i++)
                magnitudes[i] = sqrt(magnitudes[i]);
            Frames share = magnitudes * bank->shares[bin].lower_weight;
            lower += share;
            upper += magnitudes - share;
        }
        energies[filter - 1] = lower;
        energies[filter] = upper;
    }
}

VECTOR_CLONES static void transform_energies(const Mfcc *mfcc, Frames *energies, Frames *sums) {
    for (int64_t f = 0; f < mfcc->filters; f++)
        for (int i = 0; i < FRAMES; i++)
            energies[f][i] = log(energies[f][i] < ENERGY_FLOOR ? ENERGY_FLOOR : energies[f][i]);
    memset(sums, 0, mfcc->coefficients * sizeof *sums);
    const double *cosines = mfcc->cosines.data;
    for (int64_t f = 0; f < mfcc->filters; f++) {
        Frames level = energies[f];
        for (int64_t c = 0; c < mfcc->coefficients; c++)
            sums[c] += level * *cosines++;
    }
}

static void convert_frames(const void *context, void *memory, int64_t begin, int64_t end) {
    const Call *call = context;
    const Mfcc *mfcc = call->state;
    const Filterbank *bank = *call->local;
    int64_t count = mfcc->coefficients;
    Frames *sums = memory, *energies = sums + count + 1;
    for (int64_t first = begin; first < end; first += FRAMES) {
        const float *powers[FRAMES];
        for (int i = 0; i < FRAMES; i++)
            powers[i] = (const float *)call->in[0]->data + min64(first + i, end - 1) * bank->bins;
        filter_frames(mfcc, bank, powers, energies);
        transform_energies(mfcc, energies, sums);
        for (int i = 0; i < min64(FRAMES, end - first); i++)
            for (int64_t c = 0; c < count; c++)
                ((float *)call->out[0]->data)[(first + i) * count + c] = (float)sums[c][i];
    }
}

static Status *run_mfcc(Call *call) {
    TRY(update_filterbank(call));
    const Mfcc *mfcc = call->state;
    const Filterbank *bank = *call->local;
    // TensorFlow answers with zeros when the filters reach past the spectrum's last bin.
    if (bank->is_out_of_range) {
        memset(call->out[0]->data, 0, tensor_bytes(call->out[0]));
        return NULL;
    }
    size_t vectors = mfcc->coefficients + mfcc->filters + 2;
    return parallel_for_with_memory(call->host->cancel, shape_product(&call->out[0]->shape, 0, 2),
                                    4 * bank->bins + mfcc->filters * (mfcc->coefficients + 16),
                                    vectors * sizeof(Frames), convert_frames, call);
}

const Op mfcc_ops[] = {
    {"Mfcc", infer_mfcc, run_mfcc, OP_PLAIN_READS, .prepare = prepare_mfcc,
     .state_size = sizeof(Mfcc), .release = release_mfcc, .release_local = free},
    {0},
};
