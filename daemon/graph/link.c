#include "graph/link.h"

#include "base/util.h"

// How many outputs, and inputs that come from lists, a set of drafts may have on top of what one
// node may. No real graph comes near this.
enum {
    PORTS_PER_DRAFT = 16
};

typedef struct Link {
    const Draft *draft;
    struct Link **prerequisites; // one or none for each input, while nodes are being made
    Node *node;                  // once it is made
    int unmade_sources;          // counted once for each edge
    int first_consumer;          // its consumers are a run of Order.consumers
    int consumer_count;
} Link;

// The state of a topological sort, over the indices of links.
typedef struct Order {
    Link **prerequisites; // of all links
    int *consumers;
    int *ready; // a heap with the lowest index on top
    int ready_count;
} Order;

// Names

bool parse_index(const char *text, int *ret) {
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > 9 || text[digits] != '\0')
        return false;
    *ret = (int)strtol(text, NULL, 10);
    return true;
}

static bool is_control(const char *input) {
    return input[0] == '^';
}

static Status *unknown_input(const char *name) {
    return status_invalid("unknown input '%s'", name);
}

// NULL unless `name` is "argument" or "argument:index".
static const PortRange *find_argument(const Linker *linker, const char *name) {
    size_t length = strcspn(name, ":");
    int index = 0;
    if (!linker->arguments || (name[length] && !parse_index(name + length + 1, &index)))
        return NULL;
    return map_get(linker->arguments, name, length);
}

// The draft that an input comes from. NULL for an argument, a mapped or an unknown name.
static Link *find_source(const Linker *linker, const char *input) {
    if (remappings_find_input(linker->remappings, input))
        return NULL;
    if (is_control(input))
        return map_get_text(&linker->links_by_name, input + 1);
    if (find_argument(linker, input))
        return NULL;
    return map_get(&linker->links_by_name, input, strcspn(input, ":"));
}

Port port_range_at(const PortRange *range, int index) {
    Port first = range->first;
    return range->across_nodes ? (Port){first.node + index, 0}
                               : (Port){first.node, first.index + index};
}

// `suffix` is ":index", or empty for the whole range.
static bool narrow(PortRange *range, const char *suffix) {
    int index = 0;
    if (!*suffix)
        return true;
    if (!parse_index(suffix + 1, &index) || index >= range->count)
        return false;
    *range = (PortRange){port_range_at(range, index), 1};
    return true;
}

// `suffix` is ":output" or ":output:index".
static bool select_named_output(const Node *node, const char *suffix, PortRange *ret) {
    if (!*suffix++)
        return false;
    size_t length = strcspn(suffix, ":");
    const ArgSpecs *args = &node->signature->outputs;
    *ret = (PortRange){{node, 0}};
    for (int i = 0; i < args->count; i++, ret->first.index += ret->count) {
        const ArgSpec *arg = &args->items[i];
        ret->count = (int)arg_length(arg, &node->attrs);
        if (strncmp(arg->name, suffix, length) == 0 && !arg->name[length])
            return narrow(ret, suffix + length);
    }
    return false;
}

static bool select_output(const Linker *linker, const Node *node, const char *suffix,
                          PortRange *ret) {
    if (linker->arguments)
        return select_named_output(node, suffix, ret);
    *ret = (PortRange){{node, 0}, node->output_count};
    return narrow(ret, *suffix ? suffix : ":0");
}

static Status *find_outputs(const Linker *linker, const Node *node, const char *name,
                            PortRange *ret) {
    if (select_output(linker, node, strchrnul(name, ':'), ret))
        return NULL;
    return status_invalid("'%s' is not an output of that %s, which has %d", name, node->type,
                          node->output_count);
}

Status *linker_find_values(const Linker *linker, const char *name, PortRange *ret) {
    Remapping *remapping =
        is_control(name) ? NULL : remappings_find_input(linker->remappings, name);
    if (remapping) {
        remapping->used = true;
        *ret = (PortRange){remapping->mapping.target, 1};
        return NULL;
    }
    const PortRange *argument = find_argument(linker, name);
    if (argument) {
        *ret = *argument;
        return narrow(ret, strchrnul(name, ':')) ? NULL : unknown_input(name);
    }
    const Link *source = is_control(name) ? NULL : find_source(linker, name);
    return source ? find_outputs(linker, source->node, name, ret) : unknown_input(name);
}

Status *linker_find_node(const Linker *linker, const char *name, const Node **ret) {
    const Link *link = map_get_text(&linker->links_by_name, name);
    const PortRange *argument = link ? NULL : find_argument(linker, name);
    if (!link && (!argument || argument->count == 0))
        return unknown_input(name);
    *ret = link ? link->node : argument->first.node;
    return NULL;
}

// Making one node

// Whether the input is one that may close a loop. It is connected when every node has been made.
static bool is_back_edge(const Linker *linker, const Draft *draft, const char *input) {
    if (!closes_loop("NextIteration", draft->type) || is_control(input))
        return false;
    const Link *source = find_source(linker, input);
    return source && closes_loop(source->draft->type, draft->type);
}

// A back edge reads as one value with no node.
static Status *find_forward_values(const Linker *linker, const Link *link, int input,
                                   PortRange *ret) {
    const char *name = link->draft->inputs[input];
    if (link->prerequisites[input])
        return find_outputs(linker, link->prerequisites[input]->node, name, ret);
    *ret = (PortRange){.count = 1};
    return is_back_edge(linker, link->draft, name) ? NULL : linker_find_values(linker, name, ret);
}

static int data_input_count(const Draft *draft) {
    int count = 0;
    while (count < draft->input_count && !is_control(draft->inputs[count]))
        count++;
    return count;
}

static Status *connect_inputs(Linker *linker, const Link *link, Node *node) {
    int name_count = data_input_count(link->draft);
    size_t value_count = 0;
    PortRange range;
    for (int i = 0; i < name_count; i++) {
        TRY(find_forward_values(linker, link, i, &range));
        TRY(port_budget_spend(&linker->port_budget, max64(range.count - 1, 0)));
        value_count += (size_t)range.count;
    }
    node->inputs = arena_alloc(linker->arena, value_count, sizeof *node->inputs);
    if (!node->inputs)
        return status_no_memory();
    for (int i = 0; i < name_count; i++) {
        TRY(find_forward_values(linker, link, i, &range));
        for (int j = 0; j < range.count; j++)
            node->inputs[node->input_count++].source = port_range_at(&range, j);
    }
    return NULL;
}

static Status *connect_controls(Linker *linker, const Draft *draft, Node *node) {
    int first = data_input_count(draft);
    node->control_capacity = draft->input_count - first;
    node->controls =
        arena_alloc(linker->arena, (size_t)node->control_capacity, sizeof *node->controls);
    if (!node->controls)
        return status_no_memory();
    for (int i = first; i < draft->input_count; i++) {
        if (!is_control(draft->inputs[i]))
            return status_invalid("input '%s' comes after a control input", draft->inputs[i]);
        Remapping *remapping = remappings_find_input(linker->remappings, draft->inputs[i]);
        if (remapping) {
            remapping->used = true;
            TRY(node_add_controls(node, &remapping->mapping.target.node, 1, linker->arena));
        } else {
            TRY(linker_find_node(linker, draft->inputs[i] + 1,
                                 &node->controls[node->control_count++]));
        }
    }
    return NULL;
}

static Status *find_custom_op(const Linker *linker, const char *type, Node *node) {
    CustomOp *custom = linker->catalog ? linker->catalog->find(linker->catalog, type) : NULL;
    if (!custom)
        return status_new(CODE_NOT_FOUND, "op type '%s' is not registered", type);
    bool held = arena_hold(linker->arena, &custom->object);
    node->custom = custom;
    node->signature = custom->signature;
    object_unref(&custom->object);
    if (!held)
        return status_no_memory();
    return custom->refusal ? status_invalid("%s", custom->refusal) : NULL;
}

Status *linker_find_type(const Linker *linker, const char *type, Node *node) {
    if (!*type)
        return status_invalid("it names no op");
    node->signature = library_signature(linker->library, type);
    node->is_call = node->signature != NULL;
    if (!node->is_call)
        TRY(signature_find(type, &node->signature));
    return node->signature ? NULL : find_custom_op(linker, type, node);
}

static Status *make_node(Linker *linker, Link *link) {
    Node *node = &linker->nodes[linker->node_count];
    node->id = linker->first_id + linker->node_count++;
    link->node = node;
    TRY(linker_find_type(linker, link->draft->type, node));
    TRY(connect_inputs(linker, link, node));
    TRY(connect_controls(linker, link->draft, node));
    return node_init(node, link->draft, linker->arena, &linker->port_budget);
}

static Status *connect_back_edges(Linker *linker, Link *link) {
    const Draft *draft = link->draft;
    int index = 0;
    for (int i = 0, count = data_input_count(draft); i < count; i++) {
        PortRange range;
        TRY(linker_find_values(linker, draft->inputs[i], &range));
        if (is_back_edge(linker, draft, draft->inputs[i])) {
            link->node->inputs[index].source = range.first;
            TRY(node_check_input(link->node, index));
        }
        index += range.count;
    }
    return NULL;
}

// Ordering

static void order_done(Order *order) {
    free(order->prerequisites);
    free(order->consumers);
    free(order->ready);
}

static void push_ready(Order *order, int link) {
    int at = order->ready_count++;
    for (; at > 0 && order->ready[(at - 1) / 2] > link; at = (at - 1) / 2)
        order->ready[at] = order->ready[(at - 1) / 2];
    order->ready[at] = link;
}

static int pop_ready(Order *order) {
    int *heap = order->ready;
    int top = heap[0];
    int last = heap[--order->ready_count];
    int at = 0;
    for (int child = 1; child < order->ready_count; at = child, child = 2 * at + 1) {
        child += child + 1 < order->ready_count && heap[child + 1] < heap[child];
        if (last < heap[child])
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return top;
}

// The link that must be made before the draft can have that input, if any.
static Link *prerequisite(const Linker *linker, const Draft *draft, int input) {
    return is_back_edge(linker, draft, draft->inputs[input])
               ? NULL
               : find_source(linker, draft->inputs[input]);
}

// A draft's texts follow its name.
static void prefetch_texts(const Draft *draft) {
    prefetch(draft->name, 3);
}

static void prefetch_sources(const Linker *linker, const Draft *draft) {
    for (int i = 0; i < draft->input_count && i < LOOKAHEAD; i++) {
        const char *name = draft->inputs[i] + is_control(draft->inputs[i]);
        map_prefetch(&linker->links_by_name, name, strcspn(name, ":"));
    }
}

static Status *find_prerequisites(Order *order, const Linker *linker, int count) {
    Link *links = linker->links;
    size_t input_count = 0;
    for (Link *link = links; link < links + count; link++)
        input_count += (size_t)link->draft->input_count;
    Link **next = order->prerequisites = calloc(input_count + 1, sizeof(Link *));
    if (!next)
        return status_no_memory();
    for (Link *link = links; link < links + count; link++) {
        if (links + count - link > 2 * LOOKAHEAD) {
            prefetch_texts(link[2 * LOOKAHEAD].draft);
            prefetch_sources(linker, link[LOOKAHEAD].draft);
        }
        link->prerequisites = next;
        for (int i = 0; i < link->draft->input_count; i++) {
            Link *source = *next++ = prerequisite(linker, link->draft, i);
            if (source) {
                source->consumer_count++;
                link->unmade_sources++;
            }
        }
    }
    return NULL;
}

static Status *order_init(Order *order, const Linker *linker, int count) {
    Link *links = linker->links;
    TRY(find_prerequisites(order, linker, count));
    int edge_count = 0;
    for (Link *link = links; link < links + count; link++) {
        edge_count += link->consumer_count;
        link->first_consumer = edge_count; // counts down as the run is filled
    }
    order->consumers = calloc((size_t)edge_count + 1, sizeof(int));
    order->ready = calloc((size_t)count + 1, sizeof(int));
    if (!order->consumers || !order->ready)
        return status_no_memory();
    Link **next = order->prerequisites;
    for (int index = 0; index < count; index++) {
        for (int i = 0; i < links[index].draft->input_count; i++) {
            Link *source = *next++;
            if (source)
                order->consumers[--source->first_consumer] = index;
        }
        if (links[index].unmade_sources == 0)
            push_ready(order, index);
    }
    return NULL;
}

static Status *about(const Link *link, Status *status) {
    return status_prefix(status, "node '%s' (%s)", link->draft->name, link->draft->type);
}

static Status *make_nodes(Linker *linker, int count) {
    CLEANUP(order_done) Order order = {0};
    TRY(order_init(&order, linker, count));
    while (order.ready_count > 0) {
        Link *link = &linker->links[pop_ready(&order)];
        TRY(cancel_check(linker->cancel));
        TRY(about(link, make_node(linker, link)));
        for (int i = 0; i < link->consumer_count; i++) {
            int consumer = order.consumers[link->first_consumer + i];
            if (--linker->links[consumer].unmade_sources == 0)
                push_ready(&order, consumer);
        }
    }
    for (const Link *link = linker->links; link < linker->links + count; link++)
        if (!link->node)
            return about(link, status_invalid("it is in a cycle, or depends on one"));
    return NULL;
}

static Status *index_drafts(Linker *linker, const Drafts *drafts) {
    linker->links = calloc((size_t)drafts->count + 1, sizeof(Link));
    if (!linker->links || !map_reserve(&linker->links_by_name, (size_t)drafts->count))
        return status_no_memory();
    for (int i = 0; i < drafts->count; i++) {
        const Draft *draft = &drafts->items[i];
        if (i + 2 * LOOKAHEAD < drafts->count) {
            prefetch_texts(&draft[2 * LOOKAHEAD]);
            map_prefetch_text(&linker->links_by_name, draft[LOOKAHEAD].name);
        }
        if (map_get_text(&linker->links_by_name, draft->name))
            return status_invalid("two nodes are named '%s'", draft->name);
        linker->links[i].draft = draft;
        map_put_text(&linker->links_by_name, draft->name, &linker->links[i]);
    }
    return NULL;
}

Status *linker_run(Linker *linker, const Drafts *drafts) {
    linker->port_budget = MAX_NODE_PORTS + (int64_t)PORTS_PER_DRAFT * drafts->count;
    linker->nodes = arena_alloc(linker->arena, (size_t)drafts->count, sizeof(Node));
    if (!linker->nodes)
        return status_no_memory();
    TRY(index_drafts(linker, drafts));
    TRY(make_nodes(linker, drafts->count));
    for (Link *link = linker->links; link < linker->links + drafts->count; link++)
        if (closes_loop("NextIteration", link->node->type))
            TRY(about(link, connect_back_edges(linker, link)));
    return NULL;
}

void linker_done(Linker *linker) {
    free(linker->links);
    map_done(&linker->links_by_name);
}
