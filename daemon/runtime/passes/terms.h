// Products seen as the three terms of an Einsum, with one label for each axis.
#pragma once

#include "runtime/passes/rewrite.h"

enum {
    LEFT,
    RIGHT,
    RESULT,
    TERM_COUNT
};

typedef struct Term {
    char labels[MAX_RANK + 1];
    Value *value;
} Term;

static inline int rank_of(const Term *term) {
    return shape_of(term->value)->rank;
}

// Whether the instruction is an Einsum or a batched product, of floats whose shapes are known and
// not empty, in which no term has a label twice. Only the axes of an ellipsis have labels that are
// not letters, and only they broadcast.
bool read_product(const Instr *instr, Term *terms);
