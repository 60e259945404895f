#include "ops/linalg/attention.h"

#include "base/util.h"
#include "ops/adapters.h"
#include "ops/linalg/product.h"
#include "ops/math/pointwise.h"

enum {
    BLOCK_SCORES = 24 * 1024, // a fraction of the second-level cache
    MIN_BLOCK_ROWS = 4 * TILE_ROWS,
    FLOATS_PER_LINE = BUFFER_ALIGNMENT / sizeof(float),
    FLOPS_PER_SCORE = 64, // what weighing one takes the time of
    FLOPS_PER_COST = 16,
    SCORES_BETWEEN_FETCHES = 1024,
    MAX_FETCHED_FLOATS = 32 * 1024,
};

typedef struct Attention {
    Product scoring;
    Product mixing;
    int64_t head_count;
    int64_t block_rows;
    int64_t blocks; // in one head
    // A thread's scratch memory holds a head's packed keys, then its packed values, then scores.
    int64_t values_at;
    int64_t scores_at;
    ThreadScratch scratch;
} Attention;

static Status *infer_attention(Inference *inference) {
    inference->out[0]->shape = ((const AttentionRecipe *)inference->op->data)->output;
    return NULL;
}

static int64_t count_heads(const AttentionRecipe *recipe) {
    int64_t count = 1;
    for (int i = 0; i < recipe->head_rank; i++)
        count *= recipe->heads[i].extent;
    return count;
}

static double flops_per_query(const AttentionRecipe *recipe) {
    return (double)recipe->keys.extent *
           (2 * (double)(recipe->depth.extent + recipe->columns.extent) + FLOPS_PER_SCORE);
}

static double attention_cost(const Inference *inference) {
    const AttentionRecipe *recipe = inference->op->data;
    return (double)(count_heads(recipe) * recipe->queries.extent) * flops_per_query(recipe);
}

static Status *describe_products(Attention *attention, const AttentionRecipe *recipe) {
    const AttentionAxis *queries = &recipe->queries, *keys = &recipe->keys;
    const AttentionAxis *depth = &recipe->depth, *columns = &recipe->columns;
    const Axis scoring[] = {
        {attention->block_rows, {.left = queries->steps[ATTENTION_QUERIES], .out = keys->extent}},
        {keys->extent, {.right = keys->steps[ATTENTION_KEYS], .out = 1}},
        {depth->extent, {depth->steps[ATTENTION_QUERIES], depth->steps[ATTENTION_KEYS]}},
    };
    const Axis mixing[] = {
        {attention->block_rows, {.left = keys->extent, .out = queries->steps[ATTENTION_OUT]}},
        {columns->extent, {.right = columns->steps[ATTENTION_VALUES], .out = 1}},
        {keys->extent, {1, keys->steps[ATTENTION_VALUES]}},
    };
    TRY(contraction_init(&attention->scoring.contraction, scoring, COUNT_OF(scoring)));
    return contraction_init(&attention->mixing.contraction, mixing, COUNT_OF(mixing));
}

static int64_t whole_lines(int64_t floats) {
    return (int64_t)align_up((size_t)floats, FLOATS_PER_LINE);
}

static Status *prepare_attention(Preparation *preparation) {
    const AttentionRecipe *recipe = preparation->op->data;
    Attention *attention = preparation->state;
    int64_t queries = recipe->queries.extent, keys = recipe->keys.extent;
    int64_t most =
        min64(max64(BLOCK_SCORES / keys / TILE_ROWS * TILE_ROWS, MIN_BLOCK_ROWS), MAX_BLOCK_ROWS);
    attention->head_count = count_heads(recipe);
    attention->block_rows = min64(queries, most);
    attention->blocks = (queries - 1) / most + 1;
    TRY(describe_products(attention, recipe));
    attention->values_at = whole_lines(product_prepare_part(&attention->scoring));
    attention->scores_at =
        attention->values_at + whole_lines(product_prepare_part(&attention->mixing));
    return thread_scratch_reserve(preparation, preparation->threads,
                                  attention->scores_at + attention->block_rows * keys,
                                  &attention->scratch);
}

static void find_head(const Call *call, int64_t head, float **ret_arrays) {
    const AttentionRecipe *recipe = call->op->data;
    for (int a = 0; a < ATTENTION_ARRAYS; a++)
        ret_arrays[a] = a == ATTENTION_OUT ? call->out[0]->data : call->in[a]->data;
    for (int i = recipe->head_rank - 1; i >= 0; head /= recipe->heads[i--].extent)
        for (int a = 0; a < ATTENTION_ARRAYS; a++)
            ret_arrays[a] += head % recipe->heads[i].extent * recipe->heads[i].steps[a];
}

static void fetch_rows(float *const *arrays, int array, const AttentionAxis *down,
                       const AttentionAxis *across, int64_t first, int64_t end) {
    if (across->steps[array] != 1 || down->extent * across->extent > MAX_FETCHED_FLOATS)
        return;
    for (int64_t row = first; row < end; row++)
        for (int64_t i = 0; i < across->extent; i += FLOATS_PER_LINE)
            __builtin_prefetch(arrays[array] + row * down->steps[array] + i, 0, 2);
}

// The share of a head's operands that goes with its queries [first, end).
static void fetch_head(const AttentionRecipe *recipe, float *const *arrays, int64_t first,
                       int64_t end) {
    const AttentionAxis *queries = &recipe->queries, *keys = &recipe->keys;
    int64_t first_key = first * keys->extent / queries->extent;
    int64_t end_key = end * keys->extent / queries->extent;
    fetch_rows(arrays, ATTENTION_QUERIES, queries, &recipe->depth, first, end);
    fetch_rows(arrays, ATTENTION_KEYS, keys, &recipe->depth, first_key, end_key);
    fetch_rows(arrays, ATTENTION_VALUES, keys, &recipe->columns, first_key, end_key);
}

// A head's rows are short and far apart, which defeats the processor's own fetching. Weighing reads
// nothing new, so it is the time to fetch the next head's.
static void weigh(const Call *call, int64_t head, int64_t first, int64_t rows, float *scores) {
    const AttentionRecipe *recipe = call->op->data;
    const Attention *attention = call->state;
    float *next[ATTENTION_ARRAYS];
    find_head(call, min64(head + 1, attention->head_count - 1), next);
    int64_t keys = recipe->keys.extent, step = max64(SCORES_BETWEEN_FETCHES / keys, 1);
    for (int64_t row = 0; row < rows; row += step) {
        int64_t count = min64(step, rows - row);
        fetch_head(recipe, next, first + row, first + row + count);
        pointwise_update_rows(recipe->weigh, call->in + ATTENTION_INPUTS, recipe->scores_input,
                              head * recipe->queries.extent + first + row, count,
                              scores + row * keys);
    }
}

// The items count through heads and their blocks of queries.
static void attend(void *context, int64_t begin, int64_t end) {
    const Call *call = context;
    const AttentionRecipe *recipe = call->op->data;
    const Attention *attention = call->state;
    const AttentionAxis *queries = &recipe->queries;
    float *keys = thread_scratch_at(call, &attention->scratch);
    float *values = keys + attention->values_at, *scores = keys + attention->scores_at;
    for (int64_t item = begin; item < end; item++) {
        int64_t head = item / attention->blocks;
        int64_t first = item % attention->blocks * attention->block_rows;
        int64_t rows = min64(attention->block_rows, queries->extent - first);
        float *arrays[ATTENTION_ARRAYS];
        find_head(call, head, arrays);
        if (item == begin || first == 0) {
            product_pack_part(&attention->scoring, arrays[ATTENTION_KEYS], keys);
            product_pack_part(&attention->mixing, arrays[ATTENTION_VALUES], values);
        }
        product_run_part(&attention->scoring,
                         arrays[ATTENTION_QUERIES] + first * queries->steps[ATTENTION_QUERIES],
                         rows, keys, (Epilogue){0}, scores);
        weigh(call, head, first, rows, scores);
        product_run_part(&attention->mixing, scores, rows, values, (Epilogue){0},
                         arrays[ATTENTION_OUT] + first * queries->steps[ATTENTION_OUT]);
    }
}

static Status *run_attention(Call *call) {
    const Attention *attention = call->state;
    double flops = (double)attention->block_rows * flops_per_query(call->op->data);
    return parallel_for_cancellable(call->host->cancel, attention->head_count * attention->blocks,
                                    flops / FLOPS_PER_COST, attend, call);
}

Status *attention_new(const AttentionRecipe *recipe, Arena *arena, const Op **ret) {
    const Op op = {
        ATTENTION_OP,
        infer_attention,
        run_attention,
        OP_PLAIN_READS,
        arena_copy(arena, recipe, 1, sizeof *recipe),
        prepare_attention,
        sizeof(Attention),
        .cost = attention_cost,
    };
    *ret = op.data ? arena_copy(arena, &op, 1, sizeof op) : NULL;
    return *ret ? NULL : status_no_memory();
}
