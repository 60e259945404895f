// Many element-wise float ops as one, which works in blocks that stay in the first-level cache.
// Only the planner makes these.
//
// Everything is broadcast to one shape, the *domain*, whose last axis makes its *rows*. A *stage*
// gives a value for each element or, if it is or follows a reduction, one for each row.
#pragma once

#include "ops/array/view.h"
#include "ops/math/elementwise.h"

#define POINTWISE_OP "Pointwise"

enum {
    POINTWISE_MAX_INPUTS = 20,
    POINTWISE_MAX_STAGES = 32,
    POINTWISE_MAX_RANK = 6,
    NO_OUTPUT = -1,
};

typedef enum StageKind {
    STAGE_LOOP,
    STAGE_SOFTMAX, // this and the rest need whole rows
    STAGE_SUM,
    STAGE_MEAN,
} StageKind;

// Small, since a long plan reads all its stages from memory on every run.
typedef struct Stage {
    Loop *loop;
    float parameter;
    int16_t cost;
    uint8_t kind; // a StageKind
    bool is_per_row;
    int16_t output; // of the op, or NO_OUTPUT
    uint8_t operand_count;
    uint8_t operands[MAX_OPERANDS]; // an input, or POINTWISE_MAX_INPUTS plus an earlier stage
    uint8_t result_register;        // chosen by pointwise_new
} Stage;

_Static_assert(MAX_OPERANDS + POINTWISE_MAX_INPUTS + POINTWISE_MAX_STAGES <= UINT8_MAX,
               "a Stage names values and registers in a byte");

// Loops for stages that no Formula has. A bool input arrives as 0 or 1.
const char *pointwise_copy(const Span *span);
const char *pointwise_select(const Span *span);

typedef struct PointwiseInput {
    View view; // shaped like the domain; along a row, its stride is 0 or 1
    bool is_bool;
    bool is_part; // of a larger tensor
} PointwiseInput;

// Each stage has an operand that is not broadcast along any given axis of its result, as is true of
// the op that it stands for. The last stage gives output 0.
typedef struct PointwiseRecipe {
    Shape domain; // not empty
    int input_count;
    int stage_count;
    PointwiseInput inputs[POINTWISE_MAX_INPUTS];
    Stage stages[POINTWISE_MAX_STAGES];
} PointwiseRecipe;

// Whether one op can have so many, if it must hold whole rows of `row_width`, which may be 0.
bool pointwise_fits(int input_count, int stage_count, int64_t row_width);

// An op for just this recipe, which lives in `arena`.
Status *pointwise_new(const PointwiseRecipe *recipe, Arena *arena, const Op **ret);

// Whether `op` is one of these, works on whole rows, and can write output 0 over an input.
bool pointwise_can_update_rows(const Op *op);
// Runs such an op, if it has one output, for `count` rows from `first` on. `rows` holds those of
// input `index`, which is shaped like the domain, and receives those of the output.
void pointwise_update_rows(const Op *op, const Tensor *const *in, int index, int64_t first,
                           int64_t count, float *rows);
