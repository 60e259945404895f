// Two depth-first walks. The first finds the needed nodes, and from them the loop frames. If there
// are any, the second walks again with two more vertices for each loop: its beginning, which
// depends on its Enter nodes, and its end, which depends on all else in it and stands in for its
// Exit nodes. A loop is thus entered only through its end, and comes out in one piece.
#include "runtime/lower/order.h"

#include "base/util.h"

enum {
    MAX_LOOP_DEPTH = 256
};

typedef enum Mark {
    MARK_NEW,
    MARK_OPEN,
    MARK_DONE,
} Mark;

typedef struct Vertex {
    Visit visit;
    Mark mark;
    size_t next_dependency;
    struct Vertex *below;    // on the stack
    LoopFrame *frame;        // in which a node runs; NULL outside every loop
    LoopFrame *output_frame; // differs for Enter and Exit
    int stage;               // odd for a write; otherwise twice the writes on the longest way here
    size_t position;         // in the first walk
} Vertex;

typedef struct Walk {
    Order *order;
    const Map *fed;
    Vertex *nodes;       // by id
    Vertex *loops;       // beginning and end, by frame; NULL during the first walk
    NodeList back_edges; // NextIteration nodes that are needed too
    NodeList outside;    // whose outputs are in no loop
    // Most graphs have neither, and need no walk for them.
    bool has_write;
    bool has_frame_op;
} Walk;

Status *node_list_add(NodeList *list, const Node *node) {
    if (!array_reserve(&list->nodes, &list->capacity, list->count + 1, sizeof(Node *)))
        return status_no_memory();
    list->nodes[list->count++] = node;
    return NULL;
}

void node_list_done(NodeList *list) {
    free(list->nodes);
}

// Whether the node is of that type, or of its "Ref" form.
static bool node_is(const Node *node, const char *type) {
    const char *name = node->type;
    if (name[0] == 'R' && strncmp(name, "Ref", 3) == 0)
        name += 3;
    return name[0] == type[0] && streq(name, type) && !node->is_call;
}

static bool is_back_edge(const Node *node, int input) {
    return node_is(node, "Merge") && node_is(node->inputs[input].source.node, "NextIteration");
}

int node_back_edge(const Node *node) {
    for (int i = 0; i < node->input_count; i++)
        if (is_back_edge(node, i))
            return i;
    return -1;
}

static Vertex *loop_begin(const Walk *walk, const LoopFrame *frame) {
    return &walk->loops[2 * (size_t)frame->index];
}

static Vertex *loop_end(const Walk *walk, const LoopFrame *frame) {
    return loop_begin(walk, frame) + 1;
}

static Vertex *vertex_of(const Walk *walk, const Node *node) {
    Vertex *vertex = &walk->nodes[node->id];
    vertex->visit.node = node;
    return vertex;
}

static size_t edge_count(const Node *node) {
    return (size_t)node->control_count + (size_t)node->input_count;
}

// The node at the other end of an incoming edge, or NULL if there is nothing to wait for. Control
// edges come first, so that a variable is read after the calls that they name.
static const Node *edge_source(const Walk *walk, const Node *node, size_t edge) {
    if (edge < (size_t)node->control_count)
        return node->controls[edge];
    int input = (int)edge - node->control_count;
    Port source = node->inputs[input].source;
    return is_back_edge(node, input) || port_map_get(walk->fed, source) ? NULL : source.node;
}

// What to wait for, from inside `frame`, for a node there or in a loop nested there.
static Vertex *seen_from(const Walk *walk, const LoopFrame *frame, Vertex *vertex) {
    const LoopFrame *outermost = NULL;
    const LoopFrame *inner = vertex->frame;
    for (; inner && inner != frame; inner = inner->parent)
        outermost = inner;
    return outermost && inner == frame ? loop_end(walk, outermost) : vertex;
}

static Vertex *next_node_dependency(const Walk *walk, Vertex *vertex) {
    while (vertex->next_dependency < edge_count(vertex->visit.node)) {
        const Node *source = edge_source(walk, vertex->visit.node, vertex->next_dependency++);
        if (source)
            return seen_from(walk, vertex->frame, vertex_of(walk, source));
    }
    return NULL;
}

// Exits come as early as they can, which leaves the body the last use of each carried value.
static Vertex *next_end_dependency(const Walk *walk, Vertex *vertex) {
    const LoopFrame *frame = vertex->visit.frame;
    size_t i = vertex->next_dependency++;
    if (i-- == 0)
        return loop_begin(walk, frame);
    if (i < frame->exits.count)
        return vertex_of(walk, frame->exits.nodes[i]);
    i -= frame->exits.count;
    if (i >= frame->others.count)
        return NULL;
    Vertex *member = vertex_of(walk, frame->others.nodes[i]);
    bool enters_inner_loop = member->output_frame != frame;
    return enters_inner_loop ? loop_end(walk, member->output_frame) : member;
}

static Vertex *next_dependency(const Walk *walk, Vertex *vertex) {
    if (vertex->visit.kind == VISIT_NODE)
        return next_node_dependency(walk, vertex);
    if (vertex->visit.kind == VISIT_LOOP_END)
        return next_end_dependency(walk, vertex);
    const NodeList *enters = &vertex->visit.frame->enters;
    size_t i = vertex->next_dependency++;
    return i < enters->count ? vertex_of(walk, enters->nodes[i]) : NULL;
}

static bool is_write(const Node *node) {
    return node->op && (node->op->flags & OP_WRITES_STATE);
}

static Status *note_needed(Walk *walk, const Node *node) {
    int back_edge = node_back_edge(node);
    walk->has_write |= is_write(node);
    walk->has_frame_op |= back_edge >= 0 || node_is(node, "Enter") || node_is(node, "Exit");
    if (back_edge < 0)
        return NULL;
    return node_list_add(&walk->back_edges, node->inputs[back_edge].source.node);
}

static Status *finish_vertex(Walk *walk, Vertex *vertex) {
    Order *order = walk->order;
    if (!array_reserve(&order->visits, &order->visit_capacity, order->visit_count + 1,
                       sizeof(Visit)))
        return status_no_memory();
    order->visits[order->visit_count++] = vertex->visit;
    vertex->mark = MARK_DONE;
    return walk->loops ? NULL : note_needed(walk, vertex->visit.node);
}

static Status *walk_from(Walk *walk, const Node *root) {
    Vertex *top = seen_from(walk, NULL, vertex_of(walk, root));
    if (top->mark == MARK_DONE)
        return NULL;
    top->mark = MARK_OPEN;
    top->below = NULL;
    while (top) {
        Vertex *next = next_dependency(walk, top);
        if (!next) {
            TRY(finish_vertex(walk, top));
            top = top->below;
        } else if (next->mark == MARK_OPEN) {
            return status_invalid("node '%s' depends on a cycle that is not a loop", root->name);
        } else if (next->mark == MARK_NEW) {
            next->mark = MARK_OPEN;
            next->below = top;
            top = next;
        }
    }
    return NULL;
}

static int compare_stages(const void *a, const void *b, void *walk) {
    const Vertex *x = vertex_of(walk, ((const Visit *)a)->node);
    const Vertex *y = vertex_of(walk, ((const Visit *)b)->node);
    if (x->stage != y->stage)
        return x->stage < y->stage ? -1 : 1;
    return (x->position > y->position) - (x->position < y->position);
}

// TensorFlow starts each node as soon as it is ready, and graphs lean on that: a read that no edge
// orders against a write is over before the write's value has been computed.
static void delay_writes(Walk *walk) {
    Order *order = walk->order;
    for (size_t i = 0; i < order->visit_count; i++) {
        const Node *node = order->visits[i].node;
        Vertex *vertex = vertex_of(walk, node);
        vertex->position = i;
        for (size_t edge = 0; edge < edge_count(node); edge++) {
            const Node *source = edge_source(walk, node, edge);
            int stage = source ? vertex_of(walk, source)->stage : 0;
            vertex->stage = (int)max64(vertex->stage, stage + stage % 2);
        }
        vertex->stage += is_write(node);
    }
    qsort_r(order->visits, order->visit_count, sizeof(Visit), compare_stages, walk);
}

// Two imports of one graph have the same frame names. So each Enter starts a frame of its own, and
// frames are joined where their values meet.
static Status *new_frame(Order *order, const Node *enter, LoopFrame *parent, LoopFrame **ret) {
    int depth = parent ? parent->depth + 1 : 0;
    if (depth == MAX_LOOP_DEPTH)
        return status_unimplemented("loops are nested more than %d deep", MAX_LOOP_DEPTH);
    if (!array_reserve(&order->frames, &order->frame_capacity, order->frame_count + 1,
                       sizeof(LoopFrame *)))
        return status_no_memory();
    LoopFrame *frame = malloc(sizeof *frame);
    if (!frame)
        return status_no_memory();
    *frame = (LoopFrame){attr_string(&enter->attrs, "frame_name"), (int)order->frame_count, depth,
                         parent};
    *ret = order->frames[order->frame_count++] = frame;
    return NULL;
}

static LoopFrame *whole_frame(LoopFrame *frame) {
    for (; frame && frame->joined; frame = frame->joined)
        if (frame->joined->joined)
            frame->joined = frame->joined->joined;
    return frame;
}

static Status *join_frames(const Node *node, LoopFrame *a, LoopFrame *b) {
    for (; (a = whole_frame(a)) != (b = whole_frame(b)); a = a->parent, b = b->parent) {
        if (!a || !b || a->depth != b->depth || !streq(a->name, b->name))
            return status_invalid("node '%s' has inputs from different loop frames", node->name);
        b->joined = a;
    }
    return NULL;
}

static Status *find_frame(Walk *walk, const Node *node) {
    const Vertex *first = NULL;
    for (size_t edge = 0; edge < edge_count(node); edge++) {
        const Node *source = edge_source(walk, node, edge);
        if (!source)
            continue;
        first = first ? first : vertex_of(walk, source);
        TRY(join_frames(node, first->output_frame, vertex_of(walk, source)->output_frame));
    }
    Vertex *vertex = vertex_of(walk, node);
    LoopFrame *frame = vertex->frame = vertex->output_frame = first ? first->output_frame : NULL;
    if (node_is(node, "Enter"))
        return new_frame(walk->order, node, frame, &vertex->output_frame);
    if (!frame && (node_is(node, "Exit") || node_back_edge(node) >= 0))
        return status_invalid("node '%s' is outside any loop", node->name);
    if (frame && node_is(node, "Exit"))
        vertex->output_frame = frame->parent;
    return NULL;
}

static Status *close_loop(const Walk *walk, const Node *merge) {
    int back = node_back_edge(merge);
    if (back < 0)
        return NULL;
    if (merge->input_count != 2 || !node_is(merge->inputs[1 - back].source.node, "Enter"))
        return status_invalid("node '%s' should merge one Enter and one NextIteration of its loop",
                              merge->name);
    return join_frames(merge, vertex_of(walk, merge)->frame,
                       vertex_of(walk, merge->inputs[back].source.node)->frame);
}

static Status *add_to_frame(Walk *walk, const Node *node) {
    Vertex *vertex = vertex_of(walk, node);
    LoopFrame *frame = vertex->frame = whole_frame(vertex->frame);
    vertex->output_frame = whole_frame(vertex->output_frame);
    if (!vertex->output_frame) {
        TRY(node_list_add(&walk->outside, node));
    } else if (node_is(node, "Enter")) {
        vertex->output_frame->parent = frame;
        TRY(node_list_add(&vertex->output_frame->enters, node));
    }
    if (!frame)
        return NULL;
    if (node_back_edge(node) >= 0)
        TRY(node_list_add(&frame->merges, node));
    return node_list_add(node_is(node, "Exit") ? &frame->exits : &frame->others, node);
}

static Status *walk_from_each(Walk *walk, const NodeList *roots) {
    for (size_t i = 0; i < roots->count; i++)
        TRY(walk_from(walk, roots->nodes[i]));
    return NULL;
}

static Status *walk_with_loops(Walk *walk, const NodeList *roots) {
    Order *order = walk->order;
    walk->loops = calloc(2 * order->frame_count, sizeof(Vertex));
    if (!walk->loops)
        return status_no_memory();
    for (size_t i = 0; i < order->frame_count; i++) {
        const LoopFrame *frame = order->frames[i];
        loop_begin(walk, frame)->visit = (Visit){VISIT_LOOP_BEGIN, .frame = frame};
        loop_end(walk, frame)->visit = (Visit){VISIT_LOOP_END, .frame = frame};
    }
    for (size_t i = 0; i < order->visit_count; i++)
        TRY(close_loop(walk, order->visits[i].node));
    for (size_t i = 0; i < order->visit_count; i++) {
        TRY(add_to_frame(walk, order->visits[i].node));
        Vertex *vertex = vertex_of(walk, order->visits[i].node);
        vertex->mark = MARK_NEW;
        vertex->next_dependency = 0;
    }
    order->visit_count = 0;
    TRY(walk_from_each(walk, &walk->outside));
    return walk_from_each(walk, roots);
}

static void walk_done(Walk *walk) {
    free(walk->nodes);
    free(walk->loops);
    node_list_done(&walk->back_edges);
    node_list_done(&walk->outside);
}

Status *order_nodes(Order *order, const NodeList *roots, int node_count, const Map *fed) {
    CLEANUP(walk_done) Walk walk = {order, fed, calloc((size_t)node_count + 1, sizeof(Vertex))};
    if (!walk.nodes)
        return status_no_memory();
    TRY(walk_from_each(&walk, roots));
    TRY(walk_from_each(&walk, &walk.back_edges));
    if (walk.has_write)
        delay_writes(&walk);
    for (size_t i = 0; walk.has_frame_op && i < order->visit_count; i++)
        TRY(find_frame(&walk, order->visits[i].node));
    return order->frame_count > 0 ? walk_with_loops(&walk, roots) : NULL;
}

void order_done(Order *order) {
    for (size_t i = 0; i < order->frame_count; i++) {
        LoopFrame *frame = order->frames[i];
        node_list_done(&frame->enters);
        node_list_done(&frame->merges);
        node_list_done(&frame->exits);
        node_list_done(&frame->others);
        free(frame);
    }
    free(order->frames);
    free(order->visits);
}
