// Nodes that follow a graph's own, but are not in it. They have types, and no names or shapes.
//
// So that a rule can read as a formula, a sketch remembers its first failure, and from then on
// every call gives NO_PORT.
#pragma once

#include "graph/graph.h"

#define NO_PORT ((Port){NULL, 0})

// Set the first three members, and hold the graph's `editing` lock.
typedef struct Sketch {
    Graph *graph;
    const Cancel *cancel;
    int first_id;

    Arena arena;
    Node **nodes; // each follows its inputs
    size_t node_capacity;
    int node_count;
    Status *failure;
} Sketch;

void sketch_done(Sketch *sketch);

// Takes over `status`, and gives NO_PORT.
Port sketch_fail(Sketch *sketch, Status *status);
// Hands over the failure, if there has been one.
Status *sketch_check(Sketch *sketch);

// Zeroed memory that lasts as long as the sketch; NULL is a failure of the sketch.
void *sketch_alloc(Sketch *sketch, size_t count, size_t item_size);

// Adds an op, and gives its output 0. Types and lengths follow from the inputs. The attributes are
// copied, but not the strings or tensors in them.
Port sketch_op(Sketch *sketch, const char *type, Attrs attrs, const Port *inputs, int count);
// The same, with those attributes of `model` that the op declares and that are no types.
Port sketch_op_like(Sketch *sketch, const char *type, const Node *model, const Port *inputs,
                    int count);
// Another node of the type of `model`, with all its attributes.
Port sketch_copy(Sketch *sketch, const Node *model, const Port *inputs);
// An Identity that waits for `control`.
Port sketch_after(Sketch *sketch, Port value, const Node *control);

Port sketch_scalar(Sketch *sketch, DType dtype, double value);
Port sketch_vector(Sketch *sketch, const int32_t *values, int count);

static inline DType port_dtype(Port port) {
    return port.node ? port.node->outputs[port.index].tensor.dtype : DT_INVALID;
}

// Another output of the same node.
static inline Port port_sibling(Port port, int index) {
    return (Port){port.node, index};
}
