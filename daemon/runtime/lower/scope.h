// Lowering the nodes of one graph, or of one inlined call.
#pragma once

#include "graph/graph.h"
#include "runtime/lower/builder.h"
#include "runtime/lower/order.h"

// What all the scopes of one program share.
typedef struct Lowering {
    Builder builder;
    Graph *graph;
    const Cancel *cancel;
    int64_t node_total;
    size_t charged; // for inlined nodes, until the outermost scope is done
} Lowering;

typedef struct LoweredNode {
    Operand *outputs; // NULL until it is lowered
    Value *guard;     // present when the node has run: what a control edge passes on
} LoweredNode;

typedef struct Scope {
    Lowering *lowering;
    const char *prefix; // the names of the calls that lead here
    int depth;
    Value *guard;
    Map fed;            // PortKey to Value
    LoweredNode *nodes; // by id
    int node_count;
} Scope;

// A node on its way to being lowered.
typedef struct Site {
    Scope *scope;
    Builder *builder;
    const Node *node;
    const char *name; // with the scope's prefix
    Value *guard;     // of the scope, the control edges and all the inputs
    Operand *in;      // references are read already, unless the op takes one
    Operand *out;     // to be filled
} Site;

// The caller fills `scope` up to its `guard`, and calls scope_done even after a failure.
Status *scope_init(Scope *scope, int node_count);
void scope_done(Scope *scope);

// Lowers all that `roots` need. Nodes that already have their outputs are left alone.
Status *scope_lower(Scope *scope, const NodeList *roots);

// What a port was lowered to, or is fed with. A reference is read now, unless `as_ref`.
Status *scope_operand(Scope *scope, Port port, bool as_ref, Operand *ret);

// Zeroed operands that last as long as the lowering.
Status *scope_new_operands(Scope *scope, int count, Operand **ret);

// An op that is lowered to something other than a call of its kernel.
typedef struct SpecialForm {
    const char *type;
    Status *(*lower)(Site *site);
    bool takes_any_input; // runs when one input exists, not when all do
    // In TensorFlow its output shares input 0's memory, which a reference variable's writes change
    // in place. So the reference is passed on, for each consumer to read when its own turn comes.
    bool aliases;
} SpecialForm;

// Both tables end in a row with no type.
extern const SpecialForm dataflow_forms[];
extern const SpecialForm function_forms[];

// A node whose type is the name of a function.
Status *lower_direct_call(Site *site);
// A node whose op is a chain of others.
Status *lower_chain(Site *site);

Status *lower_loop_begin(Scope *scope, const LoopFrame *frame);
Status *lower_loop_end(Scope *scope, const LoopFrame *frame);
