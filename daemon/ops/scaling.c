#include "ops/scaling.h"

#include <float.h>
#include <math.h>

#include "base/util.h"
#include "ops/math/magnitude.h"

bool scaling_is_safe(const Scaling *scaling, const Tensor *weights) {
    double largest = largest_magnitude(weights->data, tensor_count(weights));
    double reach = 0;
    for (int64_t c = 0; c < scaling->channels; c++) {
        double product = largest * fabs(scaling->factors[c]);
        if (!(product <= FLT_MAX))
            return false;
        reach = fmax(reach, product);
    }
    return reach == 0 || reach >= FLT_MIN / FLT_EPSILON;
}

Status *scaling_apply(const Scaling *scaling, const Tensor *weights, Tensor *ret) {
    TRY(tensor_new(DT_FLOAT, &weights->shape, ret));
    const float *source = weights->data, *end = source + tensor_count(weights);
    float *target = ret->data;
    int64_t channels = scaling->channels, run = scaling->run;
    while (source < end && run == 1)
        for (int64_t c = 0; c < channels; c++)
            *target++ = (float)(*source++ * scaling->factors[c]);
    for (int64_t c = 0; source < end; c = (c + 1) % channels)
        for (int64_t i = 0; i < run; i++)
            *target++ = (float)(*source++ * scaling->factors[c]);
    return NULL;
}
