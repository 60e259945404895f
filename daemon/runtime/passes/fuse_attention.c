// Whatever scales, masks and normalises the scores is one pointwise op by now, so no form of those
// needs recognising here.
#include "base/util.h"
#include "ops/linalg/attention.h"
#include "ops/linalg/microkernels.h"
#include "ops/math/pointwise.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/terms.h"

typedef struct Layer {
    Term arrays[ATTENTION_ARRAYS];
    Term scores;  // in the labels of the first product, as the queries and keys are
    Term weights; // in those of the second
} Layer;

static int axis_of(const Term *term, char label) {
    const char *found = strchr(term->labels, label);
    return found ? (int)(found - term->labels) : -1;
}

// Adds what one array says of an axis, and counts the axis as met. False if it would be stretched.
static bool add_step(const Layer *layer, AttentionArray array, char label, AttentionAxis *axis,
                     int *met) {
    const Shape *shape = shape_of(layer->arrays[array].value);
    int index = axis_of(&layer->arrays[array], label);
    if (index < 0)
        return true;
    met[array]++;
    if (shape->dims[index] != 1)
        axis->steps[array] = shape_product(shape, index + 1, shape->rank);
    return shape->dims[index] == 1 || shape->dims[index] == axis->extent;
}

static bool read_scores_axis(const Layer *layer, int index, int *met, AttentionAxis *ret) {
    ret->extent = shape_of(layer->scores.value)->dims[index];
    for (int array = 0; array < ATTENTION_ARRAYS; array++) {
        const Term *term = array <= ATTENTION_KEYS ? &layer->scores : &layer->weights;
        if (!add_step(layer, array, term->labels[index], ret, met))
            return false;
    }
    return true;
}

// The axis that two arrays have and `other` lacks, which is the last of the first of them.
static bool read_inner_axis(const Layer *layer, AttentionArray a, AttentionArray b,
                            const Term *other, int *met, AttentionAxis *ret) {
    const Term *term = &layer->arrays[a];
    if (rank_of(term) == 0)
        return false;
    char label = term->labels[rank_of(term) - 1];
    ret->extent = shape_dim(shape_of(term->value), -1);
    return axis_of(other, label) < 0 && add_step(layer, a, label, ret, met) &&
           add_step(layer, b, label, ret, met) && ret->steps[b] != 0;
}

static bool has_steps(const AttentionAxis *axis, AttentionArray a, AttentionArray b) {
    for (AttentionArray array = 0; array < ATTENTION_ARRAYS; array++)
        if ((axis->steps[array] != 0) != (array == a || array == b))
            return false;
    return true;
}

static bool read_axes(const Layer *layer, AttentionRecipe *recipe) {
    int met[ATTENTION_ARRAYS] = {0};
    recipe->head_rank = rank_of(&layer->scores) - 2;
    for (int i = 0; i < recipe->head_rank; i++) {
        AttentionAxis *heads = &recipe->heads[i];
        if (!read_scores_axis(layer, i, met, heads) ||
            (heads->extent > 1 && heads->steps[ATTENTION_OUT] == 0))
            return false;
    }
    if (!read_scores_axis(layer, recipe->head_rank, met, &recipe->queries) ||
        !read_scores_axis(layer, recipe->head_rank + 1, met, &recipe->keys) ||
        !read_inner_axis(layer, ATTENTION_QUERIES, ATTENTION_KEYS, &layer->scores, met,
                         &recipe->depth) ||
        !read_inner_axis(layer, ATTENTION_OUT, ATTENTION_VALUES, &layer->weights, met,
                         &recipe->columns))
        return false;
    for (int array = 0; array < ATTENTION_ARRAYS; array++)
        if (met[array] != rank_of(&layer->arrays[array]))
            return false;
    return has_steps(&recipe->queries, ATTENTION_QUERIES, ATTENTION_OUT) &&
           has_steps(&recipe->keys, ATTENTION_KEYS, ATTENTION_VALUES);
}

static bool is_private_to(const Value *value, const Instr *user) {
    return value->use_count == 1 && value->producer && run_together(value->producer, user);
}

// Sets the queries, keys and scores, and returns which input of `weigh` has those, or -1.
static int find_scoring(const Instr *weigh, Layer *layer) {
    for (int i = 0; i < weigh->in_count; i++) {
        Term terms[TERM_COUNT];
        if (!is_private_to(weigh->in[i], weigh) || !read_product(weigh->in[i]->producer, terms) ||
            !shape_equal(shape_of(weigh->in[i]), shape_of(weigh->out[0])) ||
            rank_of(&terms[RESULT]) < 2)
            continue;
        layer->scores = terms[RESULT];
        int keys = axis_of(&terms[LEFT], terms[RESULT].labels[rank_of(&terms[RESULT]) - 1]) < 0;
        layer->arrays[ATTENTION_KEYS] = terms[keys];
        layer->arrays[ATTENTION_QUERIES] = terms[!keys];
        return i;
    }
    return -1;
}

static Status *replace_layer(Program *program, const Instr *mixing, const Layer *layer,
                             const AttentionRecipe *recipe) {
    const Instr *weigh = layer->weights.value->producer;
    Value *in[ATTENTION_INPUTS + POINTWISE_MAX_INPUTS];
    for (int i = 0; i < ATTENTION_INPUTS; i++)
        in[i] = layer->arrays[i].value;
    for (int i = 0; i < weigh->in_count; i++)
        in[ATTENTION_INPUTS + i] = i == recipe->scores_input ? in[0] : weigh->in[i];
    Instr attention = {.in = in, .in_count = ATTENTION_INPUTS + weigh->in_count};
    TRY(attention_new(recipe, &program->lasting, &attention.op));
    return insert_instr(program, mixing, attention, DT_FLOAT, &mixing->out[0]->replacement);
}

static Status *visit(void *context, Instr *instr) {
    Term terms[TERM_COUNT];
    if (!read_product(instr, terms))
        return NULL;
    for (int side = LEFT; side <= RIGHT; side++) {
        const Instr *weigh = terms[side].value->producer;
        if (!is_private_to(terms[side].value, instr) || !pointwise_can_update_rows(weigh->op) ||
            weigh->out_count != 1)
            continue;
        Layer layer = {{[ATTENTION_VALUES] = terms[!side], [ATTENTION_OUT] = terms[RESULT]},
                       .weights = terms[side]};
        AttentionRecipe recipe = {.output = *shape_of(instr->out[0]), .weigh = weigh->op};
        recipe.scores_input = find_scoring(weigh, &layer);
        // With fewer queries, packing the values costs more than it saves.
        if (recipe.scores_input >= 0 && read_axes(&layer, &recipe) &&
            recipe.queries.extent > TILE_ROWS)
            return replace_layer(context, instr, &layer, &recipe);
    }
    return NULL;
}

Status *fuse_attention(Program *program, const Cancel *cancel) {
    return visit_each(program, cancel, visit, program);
}
