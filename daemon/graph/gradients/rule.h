// How an op's gradient is made of other ops, and the words in which such rules are written. The
// macros expect the Backward to be called `b`.
#pragma once

#include "base/util.h"
#include "graph/gradients/sketch.h"

// One node that is being differentiated.
typedef struct Backward {
    Sketch *sketch;
    const Node *node;
    const Port *dys;  // for each output; NO_PORT for some, but never for all
    const void *data; // the rule's
    Port shared;      // NO_PORT at first; for what the gradients of several inputs have in common
} Backward;

// Masks of the inputs that have a gradient.
#define ALL_INPUTS UINT32_MAX
enum {
    INPUT_0 = 1 << 0,
    INPUT_1 = 1 << 1,
    INPUT_2 = 1 << 2,
};

typedef struct Rule {
    const char *type;
    // Called for each input whose gradient is wanted, and may give NO_PORT. NULL stops gradients.
    Port (*gradient)(Backward *b, int input);
    uint32_t inputs;
    const void *data; // for rows that share their function
} Rule;

// Each ends in {0}.
extern const Rule array_rules[];
extern const Rule elementwise_rules[];
extern const Rule network_rules[];
extern const Rule reduction_rules[];

// NULL if the node's op has none.
const Rule *rule_find(const Node *node);

typedef struct Ports {
    const Port *items;
    int count;
} Ports;

#define PORTS(...) (Port[]){__VA_ARGS__}, (int)(sizeof((Port[]){__VA_ARGS__}) / sizeof(Port))
#define ATTRS(...) ((Attrs){(Attr[]){__VA_ARGS__}, sizeof((Attr[]){__VA_ARGS__}) / sizeof(Attr)})
#define INT_ATTR(name, value) ((Attr){name, ATTR_INT, false, 1, .ints = &(int64_t){value}})
#define BOOL_ATTR(name, value) ((Attr){name, ATTR_BOOL, false, 1, .bools = &(bool){value}})

#define OP(type, ...) sketch_op(b->sketch, type, (Attrs){0}, PORTS(__VA_ARGS__))
#define OP_WITH(attrs, type, ...) sketch_op(b->sketch, type, attrs, PORTS(__VA_ARGS__))
// With the strides, padding and so on of the node that is being differentiated.
#define OP_ALIKE(type, ...) sketch_op_like(b->sketch, type, b->node, PORTS(__VA_ARGS__))

static inline bool is_op(const Backward *b, const char *type) {
    return streq(b->node->type, type);
}

static inline Port in(const Backward *b, int index) {
    return b->node->inputs[index].source;
}

static inline Port out(const Backward *b, int index) {
    return (Port){b->node, index};
}

// The gradient of an op's only output.
static inline Port dy(const Backward *b) {
    return b->dys[0];
}

Port dy_or_zeros(Backward *b, int index);

// Scalars: one of the type of `like`, and an int32.
Port number_like(Backward *b, Port like, double value);
Port int32_scalar(Backward *b, int value);

// Both add nothing if they would change nothing.
Port cast_to(Backward *b, DType dtype, Port x);
Port conjugate(Backward *b, Port x);

// Sums a gradient over the axes along which `x` was broadcast.
Port unbroadcast(Backward *b, Port gradient, Port x);

// Rules that many ops share: the gradient passes unchanged; or is zero; or goes through the op that
// `data` names, together with the node's other inputs and its attributes.
Port pass_gradient(Backward *b, int input);
Port zero_gradient(Backward *b, int input);
Port adjoint_gradient(Backward *b, int input);
