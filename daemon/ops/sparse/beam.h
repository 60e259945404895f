// Prefix beam search over the label sequences of a CTC model, whose last class is the blank.
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/cancel.h"

// Logarithms of the probability of a prefix, by whether the path's last step was a blank.
typedef struct Odds {
    double blank, label, total;
} Odds;

typedef struct Prefix {
    struct Prefix *parent; // NULL for the empty prefix
    struct Prefix *first_child;
    struct Prefix *next_sibling;
    int64_t label; // the last
    Odds before, now;
} Prefix;

// All zeros is safe to pass to beam_done.
typedef struct Beam {
    Arena arena;
    size_t charged; // for the prefixes in it
    int64_t width;
    int64_t classes;
    Prefix **leaves; // a heap with the least likely on top; in order after beam_sort
    size_t count;
    size_t capacity;
    Prefix **children; // by label, of the prefix that is being extended
} Beam;

Status *beam_init(Beam *beam, int64_t width, int64_t classes);
void beam_done(Beam *beam);

// Takes in one time step's logits.
Status *beam_step(Beam *beam, const double *logits, const Cancel *cancel);
// Puts the most likely leaf first.
void beam_sort(Beam *beam);
