// The driver of element-wise ops. It broadcasts, splits the work among threads, and takes types
// that have no loop of their own through a wider one; an op supplies only flat loops.
#pragma once

#include "ops/math/broadcast.h"
#include "ops/op.h"

// What one call of a loop covers. `out` may be exactly one of the inputs.
typedef struct Span {
    void *out;
    const void *in[MAX_OPERANDS];
    int64_t steps[MAX_OPERANDS]; // 1, or 0 to repeat one element
    int64_t count;
    float parameter;
    DType dtype; // the inputs', before any widening
} Span;

// NULL, or what is wrong with the inputs.
typedef const char *Loop(const Span *span);

typedef struct Formula {
    Loop *loops[DT_COUNT]; // by the type that they read
    DType result;          // the type that they write, if it is another
    int cost;              // of an element, beyond that of an addition
    const char *parameter; // the name of a float attribute
} Formula;

// A formula fitted to its operands.
typedef struct Elementwise {
    Loop *loop;
    DType reads, writes;
    int operand_count;
    int cost;
    float parameter;
    // If not 0, the whole is one short call of the loop, with these steps.
    int short_count;
    uint8_t short_steps[MAX_OPERANDS];
    int64_t tile; // if not 0, the length of a short row that is repeated to fill a long one
    bool spreads; // whether short rows are taken together, with each one's single value repeated
    Broadcast broadcast;
} Elementwise;

// `shapes` are the operands', as they should broadcast to `output`.
Status *elementwise_init(Elementwise *plan, const Formula *formula, DType dtype,
                         const Shape *shapes, int count, const Shape *output);
Status *elementwise_apply(const Elementwise *plan, const Call *call, const Tensor *const *operands);

// For an op whose `data` is a Formula, and whose state is an Elementwise.
Status *elementwise_prepare(Preparation *preparation);
Status *elementwise_run(Call *call);

Status *infer_broadcast(Inference *inference);
Status *infer_all_alike(Inference *inference); // the inputs and the output have one shape

// A row of an op table. What follows the shape function initialises the Formula.
#define ELEMENTWISE_OP(name, infer, ...)                                                           \
    {                                                                                              \
        name, infer, elementwise_run, OP_PLAIN_READS | OP_IN_PLACE, &(const Formula){__VA_ARGS__}, \
            elementwise_prepare, sizeof(Elementwise)                                               \
    }
#define UNARY_OP(name, ...) ELEMENTWISE_OP(name, infer_unchanged, __VA_ARGS__)
#define BINARY_OP(name, ...) ELEMENTWISE_OP(name, infer_broadcast, __VA_ARGS__)
