// Einsum. Each label of the equation is one axis of a contraction, so nothing is transposed.
#include <inttypes.h>
#include <stdio.h>

#include "base/util.h"
#include "ops/adapters.h"
#include "ops/evaluate.h"
#include "ops/linalg/multiplication.h"
#include "ops/op.h"

// A label is a character, or one of the axes of an ellipsis, counted from its end.
enum {
    FIRST_ELLIPSIS_LABEL = 256,
    LABEL_COUNT = FIRST_ELLIPSIS_LABEL + MAX_RANK,
    NO_ELLIPSIS = -1,
};

// The labels of one operand, or of the output.
typedef struct Term {
    int labels[MAX_RANK];
    int count;
    int ellipsis; // how many labels precede it
} Term;

typedef struct Equation {
    Term inputs[2];
    Term output;
    bool rank_known; // of the output
    int64_t extents[LABEL_COUNT];
    bool present[LABEL_COUNT];
} Equation;

static Status *parse_term(const char *text, const char *end, Term *ret) {
    *ret = (Term){.ellipsis = NO_ELLIPSIS};
    while (text < end) {
        if (*text == '.') {
            if (end - text < 3 || strncmp(text, "...", 3) != 0 || ret->ellipsis != NO_ELLIPSIS)
                return status_invalid("the only periods in a term must be those of one ellipsis");
            ret->ellipsis = ret->count;
            text += 3;
        } else if (*text == '-' || *text == '>' || *text == ',') {
            return status_invalid("'%c' cannot be a label", *text);
        } else if (ret->count < MAX_RANK) {
            ret->labels[ret->count++] = (unsigned char)*text++;
        } else {
            return status_unimplemented("a term can have at most %d labels", MAX_RANK);
        }
    }
    return NULL;
}

// Programs match on how these messages start, and on the end of bind_operand's.
static Status *parse_equation(const char *text, int input_count, Equation *ret) {
    const char *arrow = strstr(text, "->");
    if (!arrow || strstr(arrow + 2, "->"))
        return status_invalid("Expecting exactly one '->' in the equation '%s'", text);
    int terms = 1;
    for (const char *c = text; c < arrow; c++)
        terms += *c == ',';
    if (terms > 2)
        return status_invalid("Expecting 1 or 2 inputs, and '%s' has %d", text, terms);
    if (terms != input_count)
        return status_invalid("Expected %d inputs but got: %d, for '%s'", terms, input_count, text);
    const char *comma = terms == 2 ? strchr(text, ',') : arrow;
    TRY(parse_term(text, comma, &ret->inputs[0]));
    if (terms == 2)
        TRY(parse_term(comma + 1, arrow, &ret->inputs[1]));
    return parse_term(arrow + 2, arrow + strlen(arrow), &ret->output);
}

static Status *expand_ellipsis(Term *term, int rank) {
    if (term->count + rank > MAX_RANK)
        return status_unimplemented("a tensor can have at most %d dimensions", MAX_RANK);
    int *gap = term->labels + term->ellipsis;
    memmove(gap + rank, gap, (size_t)(term->count - term->ellipsis) * sizeof *gap);
    for (int i = 0; i < rank; i++)
        gap[i] = FIRST_ELLIPSIS_LABEL + rank - 1 - i;
    term->count += rank;
    return NULL;
}

// Learns the extents of an operand's labels, and broadcasts its ellipsis into `batch`.
static Status *bind_operand(Equation *equation, Term *term, const Shape *shape, Shape *batch) {
    Shape own_batch = shape_scalar();
    if (term->ellipsis != NO_ELLIPSIS && shape->rank == UNKNOWN) {
        own_batch = shape_unknown();
    } else if (term->ellipsis != NO_ELLIPSIS) {
        TRY(shape_check_min_rank(shape, term->count));
        TRY(shape_from_dims(shape->dims + term->ellipsis, shape->rank - term->count, &own_batch));
        TRY(expand_ellipsis(term, own_batch.rank));
    }
    Shape ranked;
    TRY(shape_with_rank(shape, term->count, &ranked));
    for (int i = 0; i < term->count; i++) {
        int label = term->labels[i];
        int64_t known = equation->present[label] ? equation->extents[label] : UNKNOWN;
        equation->present[label] = true;
        if (label < FIRST_ELLIPSIS_LABEL)
            TRY(status_prefix(dim_merge(known, ranked.dims[i], &equation->extents[label]),
                              "label '%c' needs dimension %" PRId64
                              " at axis %d of the input shaped %s",
                              label, known, i, shape_text(shape).text));
    }
    return shape_broadcast(batch, &own_batch, batch);
}

static Status *bind_output(Equation *equation, const Shape *batch) {
    Term *output = &equation->output;
    for (int i = 0; i < output->count; i++)
        if (!equation->present[output->labels[i]])
            return status_invalid("no input has the output's label '%c'", output->labels[i]);
    equation->rank_known = output->ellipsis == NO_ELLIPSIS || batch->rank != UNKNOWN;
    if (output->ellipsis == NO_ELLIPSIS && batch->rank > 0)
        return status_invalid("the inputs have broadcast dimensions, but the output has no '...'");
    if (output->ellipsis == NO_ELLIPSIS || batch->rank == UNKNOWN)
        return NULL;
    for (int i = 0; i < batch->rank; i++)
        equation->extents[FIRST_ELLIPSIS_LABEL + i] = batch->dims[batch->rank - 1 - i];
    return expand_ellipsis(output, batch->rank);
}

static Status *read_equation(const Attrs *attrs, const Tensor *const *in, int count,
                             Equation *ret) {
    *ret = (Equation){0};
    TRY(parse_equation(attr_string(attrs, "equation"), count, ret));
    Shape batch = shape_scalar();
    for (int i = 0; i < count; i++)
        TRY(bind_operand(ret, &ret->inputs[i], &in[i]->shape, &batch));
    return bind_output(ret, &batch);
}

static Status *infer_einsum(Inference *inference) {
    Equation equation;
    TRY(read_equation(inference->attrs, inference->in, inference->in_count, &equation));
    if (!equation.rank_known)
        return NULL;
    Shape *shape = &inference->out[0]->shape;
    shape->rank = equation.output.count;
    for (int i = 0; i < shape->rank; i++)
        shape->dims[i] = equation.extents[equation.output.labels[i]];
    return NULL;
}

// The step of a label in an array. One that is repeated walks a diagonal.
static int64_t label_step(const Term *term, const Shape *shape, int label) {
    int64_t steps[MAX_RANK];
    dense_steps(shape, steps);
    int64_t step = 0;
    for (int i = 0; i < term->count; i++)
        if (term->labels[i] == label && shape->dims[i] != 1)
            step += steps[i];
    return step;
}

// The operand that alone has the output's last axis supplies the columns.
static int choose_right_input(const Equation *equation, const Preparation *preparation) {
    for (int i = equation->output.count - 1; i >= 0 && preparation->in_count == 2; i--) {
        int label = equation->output.labels[i];
        if (equation->extents[label] != 1)
            return label_step(&equation->inputs[1], &preparation->in[1]->shape, label) != 0;
    }
    return 1;
}

// Room for any equation that parses, as a term has at most MAX_RANK labels and an ellipsis.
typedef struct Text {
    char text[3 * (MAX_RANK + 5)];
} Text;

// The equation without the labels that occur in just one of its three terms. An operand that loses
// some is best summed over them before the product.
static Text drop_lone_labels(const char *equation) {
    const char *comma = strchr(equation, ',');
    const char *arrow = strstr(equation, "->");
    Text kept = {""};
    char *end = kept.text;
    for (const char *c = equation; *c; c++) {
        bool shared =
            c < comma ? strchr(comma + 1, *c) != NULL
                      : memchr(equation, *c, (size_t)(comma - equation)) || strchr(arrow + 2, *c);
        if (shared || *c == '.' || c == comma || c >= arrow)
            *end++ = *c;
    }
    return kept;
}

static Status *evaluate(const Call *call, const char *equation, const Tensor *const *in, int count,
                        Tensor *out) {
    Attr attr = {"equation", ATTR_STRING, .count = 1,
                 .strings = &(AttrString){equation, strlen(equation)}};
    return op_evaluate(call->op, call->name, &(Attrs){&attr, 1}, in, count, &out, 1, NULL,
                       call->host);
}

static Status *sum_then_multiply(const Call *call) {
    const char *whole = attr_string(call->attrs, "equation");
    Text kept = drop_lone_labels(whole);
    const char *from[] = {whole, strchr(whole, ',') + 1, strstr(whole, "->") + 1};
    const char *to[] = {kept.text, strchr(kept.text, ',') + 1, strstr(kept.text, "->") + 1};
    CLEANUP(tensor_done) Tensor first = {call->in[0]->dtype};
    CLEANUP(tensor_done) Tensor second = {call->in[1]->dtype};
    Tensor *sums[] = {&first, &second};
    for (int i = 0; i < 2; i++) {
        Text sum;
        snprintf(sum.text, sizeof sum.text, "%.*s->%.*s", (int)(from[i + 1] - from[i] - 1), from[i],
                 (int)(to[i + 1] - to[i] - 1), to[i]);
        TRY(evaluate(call, sum.text, &call->in[i], 1, sums[i]));
    }
    return evaluate(call, kept.text, (const Tensor *const *)sums, 2, call->out[0]);
}

typedef struct Einsum {
    Multiplication multiplication;
    bool sums_first;
    bool sparse_output; // a label is repeated, so only a diagonal is computed
} Einsum;

static Status *prepare_einsum(Preparation *preparation) {
    Einsum *einsum = preparation->state;
    const char *text = attr_string(preparation->attrs, "equation");
    einsum->sums_first = preparation->in_count == 2 && !streq(drop_lone_labels(text).text, text);
    if (einsum->sums_first)
        return NULL;
    Equation equation;
    TRY(read_equation(preparation->attrs, preparation->in, preparation->in_count, &equation));
    int right = choose_right_input(&equation, preparation);
    const Term *terms[] = {&equation.output, &equation.inputs[1 - right], &equation.inputs[right]};
    const Shape *left_shape = &preparation->in[1 - right]->shape;
    const Shape *right_shape =
        preparation->in_count == 2 ? &preparation->in[right]->shape : &(Shape){0};
    Axis axes[2 * MAX_RANK];
    int count = 0;
    bool listed[LABEL_COUNT] = {0};
    for (size_t t = 0; t < COUNT_OF(terms); t++) {
        for (int i = 0; i < terms[t]->count; i++) {
            int label = terms[t]->labels[i];
            if (listed[label]) {
                einsum->sparse_output |= t == 0;
                continue;
            }
            listed[label] = true;
            Offsets step = {label_step(terms[1], left_shape, label),
                            label_step(terms[2], right_shape, label),
                            label_step(terms[0], &preparation->out[0]->shape, label)};
            axes[count++] = (Axis){equation.extents[label], step};
        }
    }
    return multiplication_prepare(preparation, axes, count, right);
}

static Status *run_widened(Call *call) {
    const Einsum *einsum = call->state;
    if (einsum->sums_first)
        return sum_then_multiply(call);
    if (einsum->sparse_output)
        memset(call->out[0]->data, 0, tensor_bytes(call->out[0]));
    return multiplication_run(call);
}

static Status *run_einsum(Call *call) {
    return call_widened(call, 0, run_widened);
}

static double einsum_cost(const Inference *inference) {
    Equation equation;
    status_free(read_equation(inference->attrs, inference->in, inference->in_count, &equation));
    double cost = 2;
    for (int label = 0; label < LABEL_COUNT; label++)
        if (equation.present[label])
            cost *= (double)equation.extents[label];
    return cost;
}

const Op einsum_ops[] = {
    {"Einsum", infer_einsum, run_einsum, OP_PLAIN_READS, .prepare = prepare_einsum,
     .state_size = sizeof(Einsum), .release = multiplication_release,
     .release_local = layer_release_local, .cost = einsum_cost},
    {0},
};
