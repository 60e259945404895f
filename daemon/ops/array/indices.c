#include "ops/array/indices.h"

#include <inttypes.h>

#include "base/util.h"

// Quickly, and only of the commonest type.
static bool are_surely_below(const Tensor *indices, int64_t count, int64_t limit) {
    if (indices->dtype != DT_INT32)
        return false;
    const int32_t *numbers = indices->data;
    int32_t last = (int32_t)min64(limit - 1, INT32_MAX);
    int is_outside = 0;
    for (int64_t i = 0; i < count; i++)
        is_outside |= (numbers[i] < 0) | (numbers[i] > last);
    return !is_outside;
}

Status *indices_check(const Tensor *indices, int64_t limit) {
    int64_t count = tensor_count(indices);
    if (are_surely_below(indices, count, limit))
        return NULL;
    for (int64_t i = 0; i < count; i++) {
        int64_t index = index_at(indices, i);
        if (index < 0 || index >= limit)
            return status_invalid("indices[%" PRId64 "] = %" PRId64 " is not in [0, %" PRId64 ")",
                                  i, index, limit);
    }
    return NULL;
}

Status *tuples_check(const Tuples *tuples, const Attrs *attrs) {
    const char *policy = attr_string(attrs, "bad_indices_policy");
    if (streq(policy, "IGNORE"))
        return NULL;
    if (*policy && !streq(policy, "DEFAULT") && !streq(policy, "ERROR"))
        return status_invalid("bad_indices_policy \"%s\" is not DEFAULT, ERROR or IGNORE", policy);
    for (int64_t i = 0; i < tuples->count; i++)
        if (tuple_slice(tuples, i) < 0)
            return status_invalid("index tuple %" PRId64 " lies outside shape %s", i,
                                  shape_text(tuples->shape).text);
    return NULL;
}
