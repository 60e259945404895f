#include "values/results.h"

void results_add(Results *results, const char *name, TF_Tensor *value) {
    Result *result = array_push(&results->items, &results->count, sizeof *result);
    *result = (Result){name, value};
}

char *results_list(const Results *results) {
    char *list = NULL;
    for (size_t i = 0; i < results->count; i++)
        join(&list, ", ", results->items[i].name);
    return list;
}

int64_t results_row_count(const Results *results) {
    int64_t count = UNKNOWN;
    for (size_t i = 0; i < results->count; i++) {
        const TF_Tensor *value = results->items[i].value;
        if (TF_NumDims(value) == 0 || (i > 0 && TF_Dim(value, 0) != count))
            return UNKNOWN;
        count = TF_Dim(value, 0);
    }
    return count;
}

void results_done(Results *results) {
    for (size_t i = 0; i < results->count; i++)
        TF_DeleteTensor(results->items[i].value);
    free(results->items);
    *results = (Results){0};
}
