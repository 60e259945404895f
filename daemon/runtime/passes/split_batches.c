// A large batch passes through memory between one layer and the next, and its threads meet after
// each. A few items stay in one core's cache, so this finds the stretches of layers that keep the
// items apart, and chooses how many to take through at a time.
#include "base/util.h"
#include "ops/linalg/microkernels.h"
#include "runtime/passes/batch_axis.h"
#include "runtime/passes/outline.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/rewrite.h"
#include "runtime/passes/score_chains.h"

// Sizes are in elements, and are of a stretch's largest value.
enum {
    MIN_PART_SIZE = 1 << 13,
    IDEAL_PART_SIZE = 1 << 15, // a few such fit in the second-level cache
    MAX_PART_SIZE = 1 << 19,   // for each thread, unless one item is larger
    MIN_PARTS_PER_THREAD = 4,  // so that a slow one can be helped
    MIN_BATCH_SIZE = MIN_PARTS_PER_THREAD * MIN_PART_SIZE,
    FEW_WEIGHTS = 1 << 16, // cheap to read again for each part, however small that is
};

// What a stretch's members allow.
typedef struct Limits {
    int64_t batch;      // divides the first axis of each value that is cut
    int64_t most_parts; // with more, reading the weights again for each would cost too much
    int64_t largest;
} Limits;

typedef struct Search {
    Stretch stretch;
    Limits limits;
    bool *is_member;  // by position, of this stretch or an earlier one
    ScoreLink *links; // by position; a chain stays whole, and its scores will never be stored
} Search;

static void search_done(Search *search) {
    stretch_done(&search->stretch);
    free(search->is_member);
    free(search->links);
}

static int64_t size_of(const Value *value) {
    return shape_count(&value->tensor.shape);
}

static int64_t greatest_common_divisor(int64_t a, int64_t b) {
    return b == 0 ? a : greatest_common_divisor(b, a % b);
}

static Limits limits_with(const Search *search, const Instr *instr) {
    Limits limits = search->limits;
    ScoreLink link = search->links[instr->position];
    int64_t moved = size_of(instr->out[0]), weights = 0;
    limits.batch = greatest_common_divisor(shape_of(instr->out[0])->dims[0], limits.batch);
    limits.largest = max64(limits.largest, link.next ? 0 : moved);
    for (int i = 0; i < instr->in_count; i++) {
        int64_t size = size_of(instr->in[i]);
        if (is_cut_input(instr, i)) {
            limits.batch = greatest_common_divisor(shape_of(instr->in[i])->dims[0], limits.batch);
            limits.largest = max64(limits.largest, link.previous ? 0 : size);
            moved += i == 0 ? size : 0;
        } else if (instr->op->cost) {
            weights = max64(weights, size);
        }
    }
    if (weights > FEW_WEIGHTS)
        limits.most_parts = min64(limits.most_parts, moved / weights);
    limits.most_parts = min64(limits.most_parts, limits.batch);
    return limits;
}

static bool is_from_member(const Search *search, const Value *value) {
    const Instr *producer = value->producer;
    return search->stretch.count > 0 && producer && search->is_member[producer->position] &&
           producer->position >= search->stretch.members[0]->position;
}

static bool reads_member(const Search *search, const Instr *instr) {
    for (int i = 0; i < instr->in_count; i++)
        if (is_from_member(search, instr->in[i]))
            return true;
    return false;
}

static int64_t enough_parts(const Search *search) {
    return (int64_t)MIN_PARTS_PER_THREAD * search->stretch.program->max_threads;
}

// A layer stays out if it would spoil the parts for the others.
static bool try_to_add(Search *search, Instr *instr) {
    Stretch *stretch = &search->stretch;
    const Instr *previous = search->links[instr->position].previous;
    if (!keeps_items_apart(instr) || (previous && !is_from_member(search, previous->out[0])))
        return false;
    for (int i = 0; i < instr->in_count; i++)
        if (is_from_member(search, instr->in[i]) && !is_cut_input(instr, i))
            return false;
    Limits limits = limits_with(search, instr);
    int64_t needed = stretch->count ? min64(search->limits.most_parts, enough_parts(search)) : 2;
    if (limits.most_parts < needed ||
        (limits.most_parts < limits.batch && limits.largest / limits.most_parts > MAX_PART_SIZE))
        return false;
    search->limits = limits;
    search->is_member[instr->position] = true;
    stretch->members[stretch->count++] = instr;
    return true;
}

static bool is_small(const Instr *instr) {
    for (int i = 0; i < instr->in_count; i++)
        if (!value_is_constant(instr->in[i]) && size_of(instr->in[i]) >= MIN_BATCH_SIZE)
            return false;
    return instr->out_count == 0 || size_of(instr->out[0]) < MIN_BATCH_SIZE;
}

static void drop_unfinished_chains(Search *search) {
    Stretch *stretch = &search->stretch;
    for (int i = stretch->count; i-- > 0;) {
        const Instr *next = search->links[stretch->members[i]->position].next;
        if (next && (!search->is_member[next->position] ||
                     next->position > stretch->members[stretch->count - 1]->position))
            stretch->count = i;
    }
}

// Returns where the next stretch may begin.
static int find_stretch(Search *search, int first, int end) {
    Instr *const *instrs = search->stretch.program->instrs;
    search->stretch.count = 0;
    search->limits = (Limits){.most_parts = INT64_MAX};
    if (is_small(instrs[first]) || !try_to_add(search, instrs[first]))
        return first + 1;
    int next = first + 1;
    for (; next < end && run_together(instrs[first], instrs[next]); next++) {
        Instr *instr = instrs[next];
        bool can_go_before = is_repeatable(instr) && !reads_member(search, instr);
        if (can_go_before && (is_small(instr) || !keeps_items_apart(instr)))
            continue;
        if (!try_to_add(search, instr))
            break;
    }
    drop_unfinished_chains(search);
    return next;
}

// What one element-wise op gives to another will never be stored anyway.
static bool would_be_stored(const Search *search, const Value *value) {
    return value->last_user && !is_reshape(value->producer) &&
           !search->links[value->producer->position].next &&
           !(is_elementwise(value->producer) && is_elementwise(value->last_user));
}

// What leaves a part is copied, so more must stay inside.
static bool is_mostly_inside(const Search *search) {
    const Stretch *stretch = &search->stretch;
    double inside = 0, copied = 0;
    for (int i = 0; i < stretch->count; i++) {
        for (int k = 0; k < stretch->members[i]->out_count; k++) {
            const Value *value = stretch->members[i]->out[k];
            int64_t given = stretch_gives_count(stretch, value);
            copied += (double)given;
            if (would_be_stored(search, value) && given < size_of(value))
                inside += (double)size_of(value);
        }
    }
    return inside >= copied;
}

// The items that the busiest thread takes, counting those that it takes twice.
static int64_t longest_share(int64_t batch, int64_t part, int64_t threads) {
    return divide_up(divide_up(batch, part), threads) * part;
}

// Between `least` and twice that, the size that wastes least. Many rows come in whole tiles.
static int64_t evenest_part(int64_t batch, int64_t least, int64_t threads) {
    int64_t step = least >= 8 * TILE_ROWS ? TILE_ROWS : 1;
    int64_t best = divide_up(least, step) * step;
    for (int64_t part = best, end = min64(2 * least, batch / 2); part <= end; part += step)
        if ((double)longest_share(batch, part, threads) <
            0.99 * (double)longest_share(batch, best, threads))
            best = part;
    return best;
}

// With few items, some threads can have far more than others, or the last two parts overlap by
// much.
static bool is_wasteful(int64_t batch, int64_t part, int64_t threads) {
    return longest_share(batch, part, threads) * threads > batch + batch / 16;
}

static int64_t most_parts(Limits limits) {
    return min64(limits.most_parts, limits.largest / MIN_PART_SIZE);
}

// This and the next give the items in a part, or 0 if that way does not suit.
static int64_t part_for_one_thread(const Search *search, int64_t threads) {
    Limits limits = search->limits;
    int64_t count = max64(limits.largest / IDEAL_PART_SIZE, enough_parts(search));
    count = min64(count, most_parts(limits));
    if (count < enough_parts(search))
        return 0;
    int64_t part = evenest_part(limits.batch, divide_up(limits.batch, count), threads);
    return is_wasteful(limits.batch, part, threads) ? 0 : part;
}

static int64_t part_for_team(Limits limits, int64_t threads) {
    int64_t count = min64(divide_up(limits.largest, MAX_PART_SIZE * threads), most_parts(limits));
    if (count < 2)
        return 0;
    int64_t part = divide_up(limits.batch, count);
    while (is_wasteful(limits.batch, part, 1))
        part--;
    return part;
}

// False if the stretch is better left whole.
static bool choose_part(Search *search) {
    Stretch *stretch = &search->stretch;
    int64_t threads = stretch->program->max_threads;
    stretch->batch = search->limits.batch;
    stretch->part = part_for_one_thread(search, threads);
    stretch->takes_one_thread = stretch->part > 0;
    if (!stretch->takes_one_thread)
        stretch->part = part_for_team(search->limits, threads);
    return stretch->part > 0 && is_mostly_inside(search);
}

Status *split_batches(Program *program, const Cancel *cancel) {
    int count = (int)program->instr_count;
    CLEANUP(search_done)
    Search search = {.is_member = calloc((size_t)count + 1, sizeof(bool)),
                     .links = calloc((size_t)count + 1, sizeof(ScoreLink))};
    if (!search.is_member || !search.links)
        return status_no_memory();
    TRY(stretch_init(&search.stretch, program));
    find_score_chains(program, search.links);
    for (int first = 0; first < count;) {
        TRY(cancel_check(cancel));
        first = find_stretch(&search, first, count);
        if (search.stretch.count > 0 && choose_part(&search))
            TRY(outline_stretch(&search.stretch));
    }
    return NULL;
}
