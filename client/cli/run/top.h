// The likeliest classes, in place of every class's score.
#pragma once

#include "values/results.h"

typedef struct Top {
    long count;              // of classes to keep; 0 leaves results as they are
    const char *labels_path; // or NULL
    char **labels;
    size_t label_count;
} Top;

#define TOP_OPTIONS_HELP                                                                           \
    "  --top COUNT            only the classes with the highest scores\n"                          \
    "  --labels FILE          their names, one on each line (implies --top 5)\n"

// Once the first two members are set, reads the labels.
Error *top_prepare(Top *top);
void top_done(Top *top);

// Replaces the results with "label", if there are labels, "index" and "score", best first along
// the last dimension.
Error *top_apply(const Top *top, Results *results);
// Lists such results for a person.
void top_print(FILE *out, const Results *results);
