// Contractions in float, at speed. The right operand is packed into panels of a few columns, once
// if it is constant; the left one is read where it lies.
#pragma once

#include "ops/linalg/contraction.h"
#include "ops/linalg/microkernels.h"

enum {
    MAX_BLOCK_ROWS = 16 * TILE_ROWS
};

// Computes the right operand from a constant input, in one of several ways.
typedef Status *DeriveFunction(const Tensor *input, int derivation, Tensor *ret);

typedef struct Product {
    const Microkernels *microkernels;
    Activator activator;
    int right_input;
    bool packs;     // false if the microkernel can read the right operand as it is
    Buffer *packed; // if it is constant
    size_t scratch_offset;
    int64_t padded_columns;
    int64_t panels;
    int64_t block_rows;
    int64_t row_blocks;
    int64_t block_depth;
    Contraction contraction;
    int64_t right_start;    // where the right operand begins, in its input
    DeriveFunction *derive; // optional; called only if its result is not packed already
    int derivation;
} Product;

// Whether there is so little to do that these loops beat oneDNN on any CPU: by 1.0 to 1.8 with few
// rows, and by 1.6 to 7 with little arithmetic (`make bench-kernels`).
static inline bool product_is_slight(int64_t rows, double flops) {
    return rows <= TILE_ROWS || flops < 1 << 18;
}

// The contraction and what follows it are set already. The right operand is the op's input
// `right_input`.
Status *product_prepare(Product *product, Preparation *preparation, int right_input);

// A batch's bias is as far into `epilogue.bias` as its output begins.
Status *product_run(const Product *product, const Call *call, const float *left, Epilogue epilogue,
                    float *out);

// The two halves of product_run, for a right operand that serves many left ones.
Status *product_pack(const Product *product, const Call *call);
Status *product_run_packed(const Product *product, const Call *call, const float *left,
                           Epilogue epilogue, float *out);

// For a kernel that shares out several products at once: product_run_packed, on the calling thread,
// for some *items*. Those count through batches, blocks of rows and panels.
void product_run_items(const Product *product, const Call *call, const float *left,
                       Epilogue epilogue, float *out, int64_t begin, int64_t end);
double product_item_cost(const Product *product);

// For a kernel that shares out its own work: a product of one batch, on the calling thread.
// Preparing it gives the floats that its packed right operand takes.
int64_t product_prepare_part(Product *product);
void product_pack_part(const Product *product, const float *right, float *packed);
// Computes the first `rows` rows. It also takes what product_prepare has packed.
void product_run_part(const Product *product, const float *left, int64_t rows, float *packed,
                      Epilogue epilogue, float *out);

// A panel of a constant right operand: a row for each term, of its columns in whole vectors.
const float *product_panel(const Product *product, int64_t index);

void product_done(Product *product);
