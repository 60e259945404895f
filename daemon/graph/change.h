// Building a graph node by node, and editing the nodes that it has. On failure it is unchanged.
#pragma once

#include "base/wire.h"
#include "graph/graph.h"

// What is given for one of the inputs that an op declares.
typedef struct Argument {
    const Port *ports;
    int count;
    bool is_list;
} Argument;

// Its ports and controls are nodes of the graph; their indices are not yet checked.
typedef struct NewNode {
    Wire node_def; // gives the name, op, device and attributes
    const Argument *arguments;
    const Node *const *controls;
    int argument_count;
    int control_count;
    ShapeCaller shapes;
} NewNode;

// Checks the node and infers its shapes.
Status *graph_add_node(Graph *graph, const NewNode *description, int *ret_id);

typedef enum EditKind {
    EDIT_SET_INPUT,   // `index`, `source`
    EDIT_ADD_INPUT,   // `source`
    EDIT_ADD_CONTROL, // `source.node`
    EDIT_CLEAR_CONTROLS,
    EDIT_SET_ATTR,       // `text` names it; `message` is an AttrValue
    EDIT_CLEAR_ATTR,     // `text`
    EDIT_SET_DEVICE,     // `text`
    EDIT_REFINE_SHAPE,   // `index`; `message` is a TensorShapeProto
    EDIT_SET_HELD_SHAPE, // likewise
} EditKind;

typedef struct Edit {
    EditKind kind;
    int index;
    Port source;
    const char *text;
    Wire message;
} Edit;

// As in TensorFlow, a series of edits may pass through a graph that could not run: cycles, types
// and attributes are checked when a view takes the node in. A node never loses an output.
Status *graph_edit(Graph *graph, const Node *node, const Edit *edit);

// Refuses a function that a node names, since sessions look for functions only when they plan.
Status *graph_remove_function(Graph *graph, const char *name);

// A view with its own copies of the first `node_count` nodes of `graph`, which never change.
// `rewire` may drop each copy's control edges, and point its edges at others of those nodes.
Status *graph_rewire(Graph *graph, int node_count, void (*rewire)(Node *node, void *context),
                     void *context, Graph **ret);
