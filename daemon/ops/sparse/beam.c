#include "ops/sparse/beam.h"

#include <math.h>

#include "base/limited_calloc.h"
#include "base/util.h"

static const Odds impossible = {-INFINITY, -INFINITY, -INFINITY};

static double log_sum(double a, double b) {
    if (a == -INFINITY || b == -INFINITY)
        return fmax(a, b);
    return fmax(a, b) + log1p(exp(-fabs(a - b)));
}

static bool is_live(const Prefix *prefix) {
    return prefix && prefix->now.total != -INFINITY;
}

// The heap has room.
static void push(Beam *beam, Prefix *prefix) {
    size_t i = beam->count++;
    for (; i > 0 && beam->leaves[(i - 1) / 2]->now.total > prefix->now.total; i = (i - 1) / 2)
        beam->leaves[i] = beam->leaves[(i - 1) / 2];
    beam->leaves[i] = prefix;
}

static Prefix *pop(Beam *beam) {
    Prefix **leaves = beam->leaves, *least = leaves[0], *last = leaves[--beam->count];
    size_t i = 0;
    for (size_t child = 1; child < beam->count; i = child, child = 2 * i + 1) {
        if (child + 1 < beam->count && leaves[child + 1]->now.total < leaves[child]->now.total)
            child++;
        if (leaves[child]->now.total >= last->now.total)
            break;
        leaves[i] = leaves[child];
    }
    leaves[i] = last;
    return least;
}

void beam_sort(Beam *beam) {
    size_t count = beam->count;
    while (beam->count > 0) {
        Prefix *least = pop(beam);
        beam->leaves[beam->count] = least;
    }
    beam->count = count;
}

static bool would_enter(const Beam *beam, double total) {
    return total > -INFINITY &&
           ((int64_t)beam->count < beam->width || total > beam->leaves[0]->now.total);
}

// Makes the prefix a leaf, at the cost of the least likely one if the beam is full.
static Status *enter(Beam *beam, Prefix *prefix) {
    if ((int64_t)beam->count == beam->width)
        pop(beam)->now = impossible;
    if (!limited_reserve(&beam->leaves, &beam->capacity, beam->count + 1, sizeof(Prefix *)))
        return status_no_memory();
    push(beam, prefix);
    return NULL;
}

// A wide beam multiplies its prefixes by the classes at each step, so they count as the user's.
static Status *new_prefix(Beam *beam, Prefix **ret) {
    TRY(memory_charge(sizeof **ret));
    beam->charged += sizeof **ret;
    *ret = arena_alloc(&beam->arena, 1, sizeof **ret);
    return *ret ? NULL : status_no_memory();
}

Status *beam_init(Beam *beam, int64_t width, int64_t classes) {
    *beam = (Beam){.width = width, .classes = classes};
    beam->children = arena_alloc(&beam->arena, (size_t)classes, sizeof(Prefix *));
    if (!beam->children)
        return status_no_memory();
    Prefix *root = NULL;
    TRY(new_prefix(beam, &root));
    *root = (Prefix){.label = -1, .now = {.label = -INFINITY}};
    return enter(beam, root);
}

void beam_done(Beam *beam) {
    free(beam->leaves);
    memory_refund(beam->charged);
    arena_done(&beam->arena);
}

// A label that repeats the last one starts anew only after a blank.
static double odds_of_extending(const Prefix *prefix, int64_t label) {
    return label == prefix->label ? prefix->before.blank : prefix->before.total;
}

// The paths that spell the same prefix after one more step.
static void prolong(Prefix *prefix, const double *scores, int64_t blank) {
    Odds *now = &prefix->now;
    if (is_live(prefix->parent))
        now->label = log_sum(now->label, odds_of_extending(prefix->parent, prefix->label));
    if (prefix->parent)
        now->label += scores[prefix->label];
    now->blank = prefix->before.total + scores[blank];
    now->total = log_sum(now->blank, now->label);
}

static Status *extend_by(Beam *beam, Prefix *prefix, int64_t label, double score, Prefix *child) {
    if (is_live(child))
        return NULL;
    double total = score + odds_of_extending(prefix, label);
    if (!would_enter(beam, total)) {
        if (child)
            child->before = impossible;
        return NULL;
    }
    if (!child) {
        TRY(new_prefix(beam, &child));
        *child = (Prefix){prefix, NULL, prefix->first_child, label, impossible};
        prefix->first_child = child;
    }
    child->now = (Odds){-INFINITY, total, total};
    return enter(beam, child);
}

static Status *extend(Beam *beam, Prefix *prefix, const double *scores) {
    for (Prefix *child = prefix->first_child; child; child = child->next_sibling)
        beam->children[child->label] = child;
    for (int64_t label = 0; label < beam->classes - 1; label++)
        TRY(extend_by(beam, prefix, label, scores[label], take_pointer(&beam->children[label])));
    return NULL;
}

static void log_softmax(const double *logits, int64_t count, double *ret) {
    double highest = -INFINITY, sum = 0;
    for (int64_t i = 0; i < count; i++)
        highest = fmax(highest, logits[i]);
    for (int64_t i = 0; i < count; i++)
        sum += exp(logits[i] - highest);
    double offset = highest + log(sum);
    for (int64_t i = 0; i < count; i++)
        ret[i] = logits[i] - offset;
}

Status *beam_step(Beam *beam, const double *logits, const Cancel *cancel) {
    size_t count = beam->count;
    AUTO_FREE double *scores = limited_calloc((size_t)beam->classes, sizeof *scores);
    AUTO_FREE Prefix **branches = limited_calloc(count, sizeof(Prefix *));
    if (!scores || !branches)
        return status_no_memory();
    log_softmax(logits, beam->classes, scores);
    beam_sort(beam);
    beam->count = 0;
    for (size_t i = 0; i < count; i++) {
        branches[i] = beam->leaves[i];
        branches[i]->before = branches[i]->now;
    }
    for (size_t i = 0; i < count; i++) {
        prolong(branches[i], scores, beam->classes - 1);
        push(beam, branches[i]);
    }
    for (size_t i = 0; i < count; i++) {
        TRY(cancel_poll(cancel, (int64_t)i));
        if (would_enter(beam, branches[i]->before.total))
            TRY(extend(beam, branches[i], scores));
    }
    return NULL;
}
