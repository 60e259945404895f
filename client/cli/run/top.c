#include "run/top.h"

#include <inttypes.h>
#include <math.h>

#include "base/files.h"
#include "base/lines.h"

enum {
    USUAL_COUNT = 5,
};

Error *top_prepare(Top *top) {
    if (!top->labels_path)
        return NULL;
    top->count = top->count ? top->count : USUAL_COUNT;
    FILE *file;
    TRY(file_open(top->labels_path, EXIT_BAD_INPUT, &file));
    CLEANUP(lines_done) Lines lines;
    lines_init(&lines, file);
    for (Span line;;) {
        TRY(error_prefix(lines_next(&lines, &line), "%s", top->labels_path));
        if (!line.data)
            return NULL;
        line = span_trim(line);
        if (!text_is_utf8(line))
            return error_bad_input("%s: line %zu is not UTF-8: save the file as that",
                                   top->labels_path, lines.number);
        // A blank line that does stand for a class shows up as one label too few.
        if (line.size > 0)
            *(char **)array_push(&top->labels, &top->label_count, sizeof(char *)) = span_copy(line);
    }
}

void top_done(Top *top) {
    for (size_t i = 0; i < top->label_count; i++)
        free(top->labels[i]);
    free(top->labels);
}

static size_t class_count(const TF_Tensor *value) {
    return TF_NumDims(value) > 0 ? (size_t)TF_Dim(value, TF_NumDims(value) - 1) : 0;
}

// The only result, or else the only one of floats.
static Error *find_scores(const Results *results, const TF_Tensor **ret) {
    size_t candidates = 0;
    for (size_t i = 0; i < results->count; i++) {
        const TF_Tensor *value = results->items[i].value;
        Kind kind = tensor_type(value)->kind;
        bool is_integer = kind == KIND_SIGNED || kind == KIND_UNSIGNED;
        if (class_count(value) > 0 && (kind == KIND_FLOAT || (is_integer && results->count == 1))) {
            *ret = value;
            candidates++;
        }
    }
    if (candidates == 1)
        return NULL;
    AUTO_FREE char *names = results_list(results);
    return error_hint(
        error_new(EXIT_USAGE, "--top needs one output of scores, but there are %zu", candidates),
        "choose it with --output: %s", names);
}

// A classification signature names its classes in an output beside the scores.
static const TF_Tensor *find_class_names(const Results *results, const TF_Tensor *scores) {
    for (size_t i = 0; i < results->count; i++) {
        const TF_Tensor *value = results->items[i].value;
        if (TF_TensorType(value) == TF_STRING && class_count(value) == class_count(scores) &&
            tensor_count(value) == tensor_count(scores))
            return value;
    }
    return NULL;
}

typedef struct Ranked {
    long double score;
    size_t index;
} Ranked;

// NaN comes first, so that it is seen.
static int compare_ranked(const void *left, const void *right) {
    const Ranked *a = left, *b = right;
    if (!isnan(a->score) != !isnan(b->score))
        return isnan(a->score) ? -1 : 1;
    int order = (a->score < b->score) - (a->score > b->score);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

static void rank(const TF_Tensor *scores, TF_Tensor *ret_indices, TF_Tensor *ret_scores) {
    const ElementType *type = tensor_type(scores);
    size_t classes = class_count(scores), kept = class_count(ret_indices);
    AUTO_FREE Ranked *ranked = allocate(classes, sizeof *ranked);
    for (size_t row = 0; row < tensor_count(scores) / classes; row++) {
        const char *elements = tensor_element(scores, row * classes);
        for (size_t i = 0; i < classes; i++)
            ranked[i] = (Ranked){number_load(type, elements + i * type->size).real, i};
        qsort(ranked, classes, sizeof *ranked, compare_ranked);
        for (size_t i = 0; i < kept; i++) {
            *(int64_t *)tensor_element(ret_indices, row * kept + i) = (int64_t)ranked[i].index;
            number_store(type, (Number){ranked[i].score},
                         tensor_element(ret_scores, row * kept + i));
        }
    }
}

static TF_Tensor *look_up_labels(const Top *top, const TF_Tensor *names, const TF_Tensor *indices) {
    Shape shape = shape_of(indices);
    TF_Tensor *labels = tensor_new(element_type(TF_STRING), &shape);
    for (size_t i = 0; i < tensor_count(indices); i++) {
        size_t index = (size_t) * (int64_t *)tensor_element(indices, i);
        Span label =
            top->labels_path
                ? span_of(top->labels[index])
                : tensor_string(names, i / class_count(indices) * class_count(names) + index);
        TF_StringCopy(tensor_element(labels, i), label.data, label.size);
    }
    return labels;
}

Error *top_apply(const Top *top, Results *results) {
    if (top->count == 0)
        return NULL;
    const TF_Tensor *scores = NULL;
    TRY(find_scores(results, &scores));
    size_t classes = class_count(scores);
    if (top->labels_path && top->label_count != classes)
        return error_hint(
            error_bad_input("%s: expected %zu labels, one for each score, got %zu",
                            top->labels_path, classes, top->label_count),
            "every line that is not blank is a label, and the first is that of class 0");
    Shape shape = shape_of(scores);
    if ((size_t)top->count < classes)
        shape.dims[shape.rank - 1] = top->count;
    TF_Tensor *indices = tensor_new(element_type(TF_INT64), &shape);
    TF_Tensor *best = tensor_new(tensor_type(scores), &shape);
    rank(scores, indices, best);

    Results kept = {0};
    const TF_Tensor *names = find_class_names(results, scores);
    if (top->labels_path || names)
        results_add(&kept, "label", look_up_labels(top, names, indices));
    results_add(&kept, "index", indices);
    results_add(&kept, "score", best);
    results_done(results);
    *results = kept;
    return NULL;
}

void top_print(FILE *out, const Results *results) {
    const TF_Tensor *labels = results->count > 2 ? results->items[0].value : NULL;
    const TF_Tensor *indices = results->items[results->count - 2].value;
    const TF_Tensor *scores = results->items[results->count - 1].value;
    const ElementType *type = tensor_type(scores);
    for (size_t i = 0; i < tensor_count(scores); i++) {
        if (i > 0 && i % class_count(scores) == 0 && class_count(scores) > 1)
            putc('\n', out);
        fprintf(out, "%-14s %4" PRId64,
                real_format(type, number_load(type, tensor_element(scores, i)).real).text,
                *(int64_t *)tensor_element(indices, i));
        if (labels) {
            AUTO_FREE char *label = span_copy(tensor_string(labels, i));
            AUTO_FREE char *safe = text_escape(label);
            fprintf(out, "  %s", safe);
        }
        putc('\n', out);
    }
}
