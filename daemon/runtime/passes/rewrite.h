// What passes share: recognising instructions and loops, and inserting instructions.
//
// A pass walks the instructions that the program had when it began. It inserts new ones, puts their
// outputs for the old with program_replace, and leaves the old for the next prune to drop.
#pragma once

#include "ops/array/view.h"
#include "ops/nn/convolution.h"
#include "runtime/program.h"

typedef Status *Visitor(void *context, Instr *instr);

// Visits each instruction in order, with its inputs resolved, but none that is inserted meanwhile.
Status *visit_each(Program *program, const Cancel *cancel, Visitor *visit, void *context);

static inline const Shape *shape_of(Value *value) {
    return &value_resolve(value)->tensor.shape;
}

// Frees the status.
bool succeeds(Status *status);

static inline bool is_float(const Value *value) {
    return value->tensor.dtype == DT_FLOAT;
}

// Of floats.
bool is_finite_constant(const Value *value);

// As of the last prune. NULL if the value is fetched, or has several uses.
static inline Instr *sole_user(const Value *value) {
    return value->use_count == 1 ? value->last_user : NULL;
}

// The two can become one instruction, wherever either stands.
static inline bool run_together(const Instr *a, const Instr *b) {
    return a->guard == b->guard && a->loop == b->loop;
}

// These take NULL, and are false of an instruction that is known to fail or waits for its client. A
// client's op may have the name of one of the planner's.
bool has_type(const Instr *instr, const char *type);
bool is_sum(const Instr *instr);
// Its plain outputs depend on its plain inputs alone, and it does nothing else.
bool is_pure(const Instr *instr);
// The same, but it may also take or give strings.
bool is_repeatable(const Instr *instr);
// It is pure, its shapes are known, and every input but the first is constant.
bool is_fixed(const Instr *instr);
// A fixed view of any kind.
bool is_reshape(const Instr *instr);

// Each element of its output follows from the same one of its inputs, as NumPy broadcasts them.
bool is_elementwise(const Instr *instr);
bool has_channels_last(const Instr *instr);
// For a fixed slice of either kind: where its output lies in its input. `instr` may be NULL.
bool read_slice(const Instr *instr, View *ret);
// For a Pad of images that are not empty, by less than that height and width: two amounts for each
// of four axes. `instr` may be NULL.
bool read_margins(const Instr *instr, int64_t height, int64_t width, int64_t *ret_amounts);
// For a convolution of images: whether its shapes are known, and its input is not empty.
bool read_convolution(const Instr *instr, Convolution *ret);
// The same, if it is a fused one of that type.
bool read_fused_convolution(const Instr *instr, const char *type, Convolution *ret);

// Whether `partial`, or an element_shape operand that is constant, fits `shape`.
bool shape_admits(const Shape *partial, const Shape *shape);
bool element_shape_admits(Value *operand, const Shape *shape);

// A carried scalar that starts at a constant, and to which each trip adds one that is not zero.
typedef struct Counter {
    int64_t start;
    int64_t step;
} Counter;

bool read_counter(const Value *value, Counter *ret);

// The guard of a loop's body if one condition decides whether it goes round, else NULL. What
// exists under this guard and comes from before the loop exists under the loop's own.
Value *body_guard(const Instr *loop);
// Whether constants show that the body runs at least once.
bool surely_enters(const Instr *loop);

Status *constant_ints(Program *program, const int64_t *numbers, int count, Value **ret);
// A constant's elements, from `first` on, under another shape.
Status *constant_part(Program *program, const Value *whole, int64_t first, const Shape *shape,
                      Value **ret);
// Adds an attribute whose one value, of `size` bytes, is copied.
Status *set_attr(Program *program, Attrs *attrs, const char *name, AttrKind kind, const void *value,
                 size_t size);
Status *set_ints(Program *program, Attrs *attrs, const char *name, const int64_t *numbers,
                 int count);
// `amounts` has two for each of four axes.
Status *set_explicit_padding(Program *program, Attrs *attrs, const int64_t *amounts);

// program_insert, with the outputs' shapes inferred.
Status *insert_inferred(Program *program, const Instr *anchor, Instr instr, const DType *out_types,
                        Instr **ret);
// The same for a changed copy of `original`, just before it, with outputs of the same dtypes.
Status *insert_copy(Program *program, const Instr *original, Instr copy, Instr **ret);
// Replaces an instruction that has no effects with a copy there.
Status *move_before(Program *program, const Instr *instr, const Instr *anchor);
// The same as insert_inferred for one output.
Status *insert_instr(Program *program, const Instr *anchor, Instr instr, DType dtype, Value **ret);
// The same for an op of `a`'s dtype with no attributes. `b` may be NULL.
Status *insert_op(Program *program, const Instr *anchor, const char *type, Value *a, Value *b,
                  Value **ret);
// `value` under a known shape. It inserts nothing that is not needed, and one reshape at most.
Status *insert_reshape(Program *program, const Instr *anchor, Value *value, const Shape *shape,
                       Value **ret);
// Replaces output 0 with `value`, reshaped to fit.
Status *replace_with_reshape(Program *program, const Instr *instr, Value *value);
