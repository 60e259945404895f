// A recurrent layer's trips are too small to share between threads, but two layers can each have a
// thread (runtime/strands.h). They may be independent, as the halves of a bidirectional layer are.
// Or the second may read rows that the first writes, and then follows a few trips behind.
#include "base/util.h"
#include "ops/linalg/microkernels.h"
#include "runtime/flow.h"
#include "runtime/loop_ops.h"
#include "runtime/passes/batch_axis.h"
#include "runtime/passes/estimate_work.h"
#include "runtime/passes/outline.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/rewrite.h"
#include "runtime/storage.h"
#include "runtime/strands.h"

enum {
    LAG = TILE_ROWS, // in trips; the layers between the loops take so many rows at a time
    MIN_ROWS = 4 * LAG,
    // A larger step's weights overflow one core's cache, and it does better with the team.
    MAX_STEP_WORK = 1400000,
    MAX_STRAND_ELEMENTS = 1 << 18, // in all its results, since none reuses the memory of another
    // The layers between lose the team, so the first loop must outweigh them.
    LOOP_PER_LAYERS = 2,
};

// What is known of a value that depends on a first loop.
typedef struct Descent {
    const Instr *loop;        // the rest is of no other
    bool is_written_in_order; // the loop writes a row of it on each trip, from the first on
    int uses;                 // by the second loop, and by the layers that lead to it
} Descent;

typedef struct Pair {
    Program *program;
    int instr_count;   // before any was inserted
    Descent *descents; // by value id
    const Instr *first;
    const Instr *second;
    const Instr *first_read; // in the second loop, of a row that depends on the first; or NULL
    Stretch layers;          // that lead from the first loop's rows to the second's
} Pair;

static void pair_done(Pair *pair) {
    free(pair->descents);
    stretch_done(&pair->layers);
}

static Instr *instr_at(const Pair *pair, int position) {
    return pair->program->instrs[position];
}

static int end_of(const Instr *loop) {
    return loop->partner->position + 1;
}

static bool can_be_in_strand(const Instr *instr) {
    return instr_is_static(instr) &&
           (instr->op == &blank_op ||
            !instr_is(instr, OP_READS_STATE | OP_WRITES_STATE | OP_WAITS | OP_NAMES_RESOURCE));
}

typedef struct Burden {
    double work; // 0 if the loop is no job for a strand
    bool knows_trips;
    bool can_split; // so that it loses something with the team
} Burden;

static Status *weigh_loop(const Pair *pair, const Instr *loop, Burden *ret) {
    double trips = ASSUMED_TRIPS, trip = 0, elements = 0;
    *ret = (Burden){0};
    for (int i = loop->position; i < end_of(loop); i++) {
        const Instr *instr = instr_at(pair, i);
        double work = 0;
        TRY(count_instr_work(instr, &work));
        if (!can_be_in_strand(instr) || work > MAX_STEP_WORK)
            return NULL;
        if (instr->op == &get_row_op) {
            trips = (double)shape_of(instr->in[0])->dims[0];
            ret->knows_trips = true;
        }
        for (int k = 0; k < instr->out_count; k++)
            elements += (double)max64(shape_count(shape_of(instr->out[k])), 0);
        ret->can_split = ret->can_split || work >= SPLITTABLE_WORK;
        trip += work;
    }
    ret->work = elements <= MAX_STRAND_ELEMENTS ? trips * trip : 0;
    return NULL;
}

static bool gains_beside(Burden loop, Burden other) {
    bool is_matched = loop.knows_trips && other.knows_trips && loop.work <= 2 * other.work;
    return loop.work >= TEAM_WORK && (!loop.can_split || is_matched);
}

// What depends on the first loop

static Descent *descent_of(const Pair *pair, const Value *value) {
    Descent *descent = &pair->descents[value->id];
    return descent->loop == pair->first ? descent : NULL;
}

static bool depends(const Pair *pair, const Instr *instr) {
    for (int i = 0; i < instr->in_count; i++)
        if (descent_of(pair, instr->in[i]))
            return true;
    return descent_of(pair, instr->guard);
}

// A row's index is the number of the trip, and every trip gets that far.
static bool goes_in_order(const Instr *access, const Instr *loop) {
    Counter counter;
    return access->in[1]->producer == loop && read_counter(access->in[1], &counter) &&
           counter.start == 0 && counter.step == 1 && access->loop == loop &&
           access->guard == body_guard(loop);
}

static void mark_descents(const Pair *pair) {
    for (int i = pair->first->position; i < pair->second->position; i++) {
        const Instr *instr = instr_at(pair, i);
        if (i >= end_of(pair->first) && !depends(pair, instr))
            continue;
        for (int k = 0; k < instr->out_count; k++)
            pair->descents[instr->out[k]->id] = (Descent){pair->first};
        if (instr->op == &put_row_op)
            pair->descents[instr->in[0]->id] =
                (Descent){pair->first, goes_in_order(instr, pair->first)};
    }
}

// False if the second loop needs more of the first than each trip's row.
static bool find_reads(Pair *pair) {
    pair->first_read = NULL;
    for (int i = pair->second->position; i < end_of(pair->second); i++) {
        const Instr *instr = instr_at(pair, i);
        if (!depends(pair, instr))
            continue;
        if (instr->op != &get_row_op || !goes_in_order(instr, pair->second))
            return false;
        if (!pair->first_read) {
            pair->first_read = instr;
            pair->layers.batch = shape_of(instr->in[0])->dims[0];
        }
        if (shape_of(instr->in[0])->dims[0] != pair->layers.batch)
            return false;
        descent_of(pair, instr->in[0])->uses++;
    }
    return true;
}

static bool leads_to_second(const Pair *pair, const Instr *instr) {
    for (int i = 0; i < instr->out_count; i++)
        if (pair->descents[instr->out[i]->id].uses > 0)
            return true;
    return false;
}

// Its rows will be computed only as the second loop needs them, so it must be unable to fail.
static bool try_to_add_layer(Pair *pair, Instr *instr) {
    if (!keeps_items_apart(instr) || instr->out_count != 1 || !is_float(instr->out[0]) ||
        descent_of(pair, instr->out[0])->uses != instr->out[0]->use_count ||
        shape_of(instr->out[0])->dims[0] % pair->layers.batch != 0 ||
        !(instr->op->cost || is_reshape(instr) || is_elementwise(instr)))
        return false;
    for (int i = 0; i < instr->in_count; i++) {
        Descent *descent = descent_of(pair, instr->in[i]);
        if (is_cut_input(instr, i) ? shape_of(instr->in[i])->dims[0] % pair->layers.batch != 0
                                   : descent != NULL)
            return false;
        if (descent)
            descent->uses++;
    }
    pair->layers.members[pair->layers.count++] = instr;
    return true;
}

static bool can_go_before(const Instr *instr) {
    return is_pure(instr) || (instr->op == &blank_op && !instr->has_effects);
}

// What stands between the loops goes before the first, or leads to the second, or ends the first's
// strand. False if it cannot.
static bool find_place(Pair *pair, Instr *instr) {
    if (instr->guard != pair->program->always)
        return false;
    if (!depends(pair, instr))
        return can_go_before(instr);
    return leads_to_second(pair, instr) ? try_to_add_layer(pair, instr) : can_be_in_strand(instr);
}

// Backward, since each layer that is added counts its uses of the earlier ones.
static bool sort_out_between(Pair *pair) {
    Stretch *layers = &pair->layers;
    layers->count = 0;
    for (int i = pair->second->position; i-- > end_of(pair->first);)
        if (!find_place(pair, instr_at(pair, i)))
            return false;
    for (int i = 0, k = layers->count - 1; i < k; i++, k--) {
        Instr *later = layers->members[i];
        layers->members[i] = layers->members[k];
        layers->members[k] = later;
    }
    return true;
}

static bool gives_rows_in_order(const Pair *pair) {
    for (int i = pair->first->position; i < end_of(pair->first); i++) {
        const Instr *instr = instr_at(pair, i);
        const Descent *written = instr->op == &put_row_op ? descent_of(pair, instr->in[0]) : NULL;
        if (leads_to_second(pair, instr) ||
            (written && written->uses > 0 &&
             (!written->is_written_in_order ||
              shape_of(instr->in[0])->dims[0] != pair->layers.batch)))
            return false;
    }
    return pair->layers.count > 0 && pair->layers.batch >= MIN_ROWS;
}

static Status *judge_pair(Pair *pair, bool *ret_overlaps) {
    Burden first, second;
    *ret_overlaps = false;
    TRY(weigh_loop(pair, pair->first, &first));
    TRY(weigh_loop(pair, pair->second, &second));
    if (!gains_beside(first, second) || !gains_beside(second, first))
        return NULL;
    mark_descents(pair);
    if (!find_reads(pair) || !sort_out_between(pair) ||
        (pair->first_read && !gives_rows_in_order(pair)))
        return NULL;
    double between = 0;
    for (int i = end_of(pair->first); i < pair->second->position; i++) {
        double work = 0;
        TRY(count_instr_work(instr_at(pair, i), &work));
        between += depends(pair, instr_at(pair, i)) ? work : 0;
    }
    *ret_overlaps = LOOP_PER_LAYERS * between <= first.work;
    return NULL;
}

// Rewriting

static Instr mark_of(const Op *op) {
    return (Instr){op, .has_effects = true};
}

static Status *insert_mark(const Pair *pair, const Instr *anchor, const Op *op) {
    return program_insert(pair->program, anchor, mark_of(op), NULL, &(Instr *){NULL});
}

// Before anything else is inserted, since only the list's last entry tells a prune that some was.
static Status *add_join(const Pair *pair) {
    Instr join = mark_of(&join_op), *added = NULL;
    join.name = pair->second->name;
    int next = end_of(pair->second);
    if (next < pair->instr_count)
        TRY(program_insert(pair->program, instr_at(pair, next), join, NULL, &added));
    else
        TRY(program_emit(pair->program, join, NULL, &added));
    added->guard = pair->program->always;
    return NULL;
}

static Status *overlap(Pair *pair) {
    TRY(add_join(pair));
    for (int i = end_of(pair->first); i < pair->second->position; i++)
        if (!depends(pair, instr_at(pair, i)))
            TRY(move_before(pair->program, instr_at(pair, i), pair->first));
    TRY(insert_mark(pair, pair->first, &fork_op));
    TRY(insert_mark(pair, pair->second, &second_strand_op));
    if (!pair->first_read)
        return NULL;
    TRY(insert_mark(pair, pair->first->partner, &announce_op));
    pair->layers.part = LAG;
    pair->layers.takes_one_thread = true;
    return outline_into_loop(&pair->layers, pair->first_read);
}

Status *overlap_loops(Program *program, const Cancel *cancel) {
    if (program->max_threads == 1)
        return NULL;
    CLEANUP(pair_done)
    Pair pair = {program, (int)program->instr_count, calloc(program->value_count, sizeof(Descent))};
    if (!pair.descents)
        return status_no_memory();
    TRY(stretch_init(&pair.layers, program));
    for (int i = 0; i < pair.instr_count; i++) {
        const Instr *loop = program->instrs[i];
        if (loop->op != &loop_op || !loop->partner || loop->loop)
            continue;
        TRY(cancel_check(cancel));
        bool overlaps = false;
        pair.second = loop->guard == program->always ? loop : NULL;
        if (pair.first && pair.second)
            TRY(judge_pair(&pair, &overlaps));
        if (overlaps)
            TRY(overlap(&pair));
        pair.first = overlaps ? NULL : pair.second;
    }
    return NULL;
}
