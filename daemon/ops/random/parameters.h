// Random ops whose last inputs are the parameters of a batch of distributions. The output has the
// samples' axes, and then the batch's.
#pragma once

#include "ops/random/source.h"

enum {
    MAX_PARAMETERS = 4
};

// What such an op's `data` begins with.
typedef struct Parameterized {
    Source source;
    int parameter_count;
    bool appends_batch; // to the shape that is given, which otherwise ends in it already
} Parameterized;

// All zeros is safe to pass to parameters_done.
typedef struct Parameters {
    Tensor values[MAX_PARAMETERS]; // as doubles, broadcast to one shape
    int64_t batch;
    int64_t samples; // for each member of the batch; 0 if the output is empty
} Parameters;

Status *infer_parameterized(Inference *inference);
Status *parameters_init(Parameters *parameters, const Call *call);
void parameters_done(Parameters *parameters);

static inline double parameter_at(const Parameters *parameters, int which, int64_t member) {
    return ((const double *)parameters->values[which].data)[member];
}
