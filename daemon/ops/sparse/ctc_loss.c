// The loss of connectionist temporal classification and its gradient, by the forward-backward
// algorithm of Graves et al. Probabilities are kept as logarithms. The last class is the blank.
#include <inttypes.h>
#include <math.h>

#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/array/real.h"
#include "ops/sparse/sparse.h"

enum {
    LOGITS,
    LABEL_INDICES,
    LABELS,
    LENGTHS,
};

// One example. Its states are its labels, with blanks before, between and after them.
typedef struct Lattice {
    int64_t example;
    int64_t steps, classes, states;
    bool merges_repeats;
    int64_t *class_of; // [states]
    Tensor chances;    // [steps, classes]
    Tensor forward;    // [steps, states]: of being in the state, and all that leads there
    Tensor backward;   // [steps, states]: of all that follows
} Lattice;

static void lattice_done(Lattice *lattice) {
    free(lattice->class_of);
    tensor_done(&lattice->chances);
    tensor_done(&lattice->forward);
    tensor_done(&lattice->backward);
}

static Status *infer_loss(Inference *inference) {
    Shape *gradient = &inference->out[1]->shape;
    TRY(shape_with_rank(&inference->in[LOGITS]->shape, 3, gradient));
    Shape indices = shape_matrix(UNKNOWN, at_graph_time(inference) ? UNKNOWN : 2);
    TRY(shape_merge(&indices, &inference->in[LABEL_INDICES]->shape, &indices));
    TRY(expect_vector(inference, LABELS, "the labels", &indices.dims[0]));
    TRY(expect_vector(inference, LENGTHS, "the sequence lengths", &gradient->dims[1]));
    inference->out[0]->shape = shape_vector(gradient->dims[1]);
    return NULL;
}

// A label that is no less than the blank ends the sequence.
static Status *read_states(const Call *call, Lattice *lattice, const int32_t *labels,
                           int64_t count) {
    int64_t blank = lattice->classes - 1;
    bool collapses = attr_bool(call->attrs, "preprocess_collapse_repeated"), has_ended = false;
    if (count == 0)
        return status_invalid("it has no labels");
    TRY(integers_new(2 * count + 1, &lattice->class_of));
    lattice->class_of[lattice->states++] = blank;
    for (int64_t i = 0; i < count; i++) {
        if (labels[i] < 0 || (has_ended && labels[i] < blank))
            return status_invalid("label %d is negative, or follows a blank", labels[i]);
        has_ended = labels[i] >= blank;
        if (has_ended || (collapses && i > 0 && labels[i] == labels[i - 1]))
            continue;
        lattice->class_of[lattice->states++] = labels[i];
        lattice->class_of[lattice->states++] = blank;
    }
    return NULL;
}

static double *at_step(const Tensor *table, int64_t step) {
    return tensor_at(table, step * table->shape.dims[1]);
}

static void *example_row(const Tensor *tensor, const Lattice *lattice, int64_t step) {
    return tensor_at(tensor, (step * tensor->shape.dims[1] + lattice->example) * lattice->classes);
}

static double log_add(double a, double b) {
    double larger = a > b ? a : b;
    return larger == -INFINITY && !isnan(a) ? larger : larger + log1p(exp(-fabs(a - b)));
}

static void load_chances(const Tensor *logits, Lattice *lattice, int64_t step) {
    double *row = at_step(&lattice->chances, step), largest = -INFINITY, total = 0;
    elements_convert(DT_DOUBLE, row, logits->dtype, example_row(logits, lattice, step),
                     lattice->classes);
    for (int64_t i = 0; i < lattice->classes; i++)
        largest = fmax(largest, row[i]);
    for (int64_t i = 0; i < lattice->classes; i++)
        total += exp(row[i] - largest);
    for (int64_t i = 0; i < lattice->classes; i++)
        row[i] -= largest + log(total);
}

// `to` is the same state, or one of the next two.
static bool can_move(const Lattice *lattice, int64_t from, int64_t to) {
    if (from < 0 || to >= lattice->states)
        return false;
    if (to == from)
        return lattice->merges_repeats || to % 2 == 0;
    bool is_repeat = lattice->merges_repeats && lattice->class_of[from] == lattice->class_of[to];
    return to == from + 1 || (to % 2 == 1 && !is_repeat);
}

static void step_forward(Lattice *lattice, int64_t step) {
    for (int64_t state = 0; state < lattice->states; state++) {
        double sum = step == 0 && state < 2 ? 0 : -INFINITY;
        for (int64_t from = state - 2; step > 0 && from <= state; from++)
            if (can_move(lattice, from, state))
                sum = log_add(sum, at_step(&lattice->forward, step - 1)[from]);
        at_step(&lattice->forward, step)[state] =
            sum + at_step(&lattice->chances, step)[lattice->class_of[state]];
    }
}

static void step_backward(Lattice *lattice, int64_t step) {
    bool is_last = step == lattice->steps - 1;
    for (int64_t state = 0; state < lattice->states; state++) {
        double sum = is_last && state >= lattice->states - 2 ? 0 : -INFINITY;
        for (int64_t to = state; !is_last && to <= state + 2; to++)
            if (can_move(lattice, state, to))
                sum = log_add(sum, at_step(&lattice->backward, step + 1)[to] +
                                       at_step(&lattice->chances, step + 1)[lattice->class_of[to]]);
        at_step(&lattice->backward, step)[state] = sum;
    }
}

static double through(const Lattice *lattice, int64_t step, int64_t state) {
    return at_step(&lattice->forward, step)[state] + at_step(&lattice->backward, step)[state];
}

// Spends that step's chances.
static void store_gradient(Lattice *lattice, int64_t step, double total, Tensor *gradient) {
    double *row = at_step(&lattice->chances, step);
    for (int64_t i = 0; i < lattice->classes; i++)
        row[i] = exp(row[i]);
    for (int64_t state = 0; state < lattice->states && total != -INFINITY; state++)
        row[lattice->class_of[state]] -= exp(through(lattice, step, state) - total);
    elements_convert(gradient->dtype, example_row(gradient, lattice, step), DT_DOUBLE, row,
                     lattice->classes);
}

static Status *align(Call *call, Lattice *lattice) {
    Shape by_class = shape_matrix(lattice->steps, lattice->classes);
    Shape by_state = shape_matrix(lattice->steps, lattice->states);
    TRY(tensor_new(DT_DOUBLE, &by_class, &lattice->chances));
    TRY(tensor_new(DT_DOUBLE, &by_state, &lattice->forward));
    TRY(tensor_new(DT_DOUBLE, &by_state, &lattice->backward));
    for (int64_t step = 0; step < lattice->steps; step++) {
        TRY(cancel_check(call->host->cancel));
        load_chances(call->in[LOGITS], lattice, step);
        step_forward(lattice, step);
    }
    for (int64_t step = lattice->steps - 1; step >= 0; step--) {
        TRY(cancel_check(call->host->cancel));
        step_backward(lattice, step);
    }
    double total = -INFINITY;
    for (int64_t state = 0; state < lattice->states; state++)
        total = log_add(total, through(lattice, 0, state));
    tensor_set_real(call->out[0], lattice->example, -total);
    for (int64_t step = 0; step < lattice->steps; step++)
        store_gradient(lattice, step, total, call->out[1]);
    return NULL;
}

static Status *score_example(Call *call, int64_t example, const int32_t *labels, int64_t count) {
    const int64_t *dims = call->in[LOGITS]->shape.dims;
    CLEANUP(lattice_done)
    Lattice lattice = {example, tensor_int(call->in[LENGTHS], example), dims[2],
                       .merges_repeats = attr_bool(call->attrs, "ctc_merge_repeated")};
    if (lattice.steps < 0 || lattice.steps > dims[0])
        return status_invalid("its length is not in [0, %" PRId64 "]", dims[0]);
    TRY(read_states(call, &lattice, labels, count));
    if (count > lattice.steps && !attr_bool(call->attrs, "ignore_longer_outputs_than_inputs"))
        return status_invalid("%" PRId64 " labels do not fit in %" PRId64 " steps", count,
                              lattice.steps);
    return lattice.steps == 0 || count > lattice.steps ? NULL : align(call, &lattice);
}

static Status *run_loss(Call *call) {
    if (tensor_count(call->in[LOGITS]) == 0)
        return status_invalid("the logits are empty");
    int64_t batch = tensor_count(call->out[0]);
    Sparse labels = {call->in[LABEL_INDICES]->data, call->in[LABELS],
                     tensor_count(call->in[LABELS]), shape_matrix(batch, INT32_MAX)};
    TRY(sparse_check_canonical(&labels));
    for (int i = 0; i < call->out_count; i++)
        TRY(tensor_fill(call->out[i], NULL, call->host->cancel));
    for (int64_t example = 0, end = 0; example < batch; example++) {
        int64_t first = end;
        while (end < labels.count && sparse_index(&labels, end)[0] == example)
            end++;
        TRY(status_prefix(
            score_example(call, example, tensor_at(labels.values, first), end - first),
            "example %" PRId64, example));
    }
    return NULL;
}

const Op ctc_loss_ops[] = {
    {"CTCLoss", infer_loss, run_loss, OP_PLAIN_READS},
    {0},
};
