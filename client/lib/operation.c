#include "operation.h"

#include "base/util.h"
#include "process.h"
#include "status.h"

enum {
    REF_TYPE_OFFSET = 100 // what TensorFlow adds to a type for a reference to it
};

void operations_done(Operations *operations) {
    free(operations->items);
    map_done(&operations->by_name);
    arena_done(&operations->arena);
}

static OperationOutput *find_output(TF_Output output) {
    bool exists = output.oper && output.index >= 0 && output.index < output.oper->output_count;
    return exists ? &output.oper->outputs[output.index] : NULL;
}

static const Edge *find_input(TF_Input input) {
    bool exists = input.oper && input.index >= 0 && input.index < input.oper->input_count;
    return exists ? &input.oper->inputs[input.index] : NULL;
}

static bool resolve_source(const Operations *known, const Operations *added, Edge *edge) {
    if (edge->source_id < known->count)
        edge->source.oper = known->items[edge->source_id];
    else if (edge->source_id - known->count < added->count)
        edge->source.oper = added->items[edge->source_id - known->count];
    return edge->source.oper;
}

bool operations_resolve(const Operations *known, Operations *added) {
    for (size_t i = 0; i < added->count; i++) {
        TF_Operation *oper = added->items[i];
        for (int k = 0; k < oper->input_count; k++)
            if (!resolve_source(known, added, &oper->inputs[k]) ||
                !find_output(oper->inputs[k].source))
                return false;
        for (int k = 0; k < oper->control_count; k++)
            if (!resolve_source(known, added, &oper->controls[k]))
                return false;
    }
    return true;
}

static Consumers *consumers_of(const Edge *edge) {
    TF_Operation *source = edge->source.oper;
    return edge->target.index < 0 ? &source->control_outputs
                                  : &source->outputs[edge->source.index].consumers;
}

// Points the edge's neighbours on at `forward`, and back at `backward`.
static void point_neighbours(const Edge *edge, Edge *forward, Edge *backward) {
    Consumers *consumers = consumers_of(edge);
    *(edge->previous_consumer ? &edge->previous_consumer->next_consumer : &consumers->first) =
        forward;
    *(edge->next_consumer ? &edge->next_consumer->previous_consumer : &consumers->last) = backward;
}

static void link_edge(Edge *edge, TF_Input target) {
    edge->target = target;
    edge->previous_consumer = consumers_of(edge)->last;
    edge->next_consumer = NULL;
    point_neighbours(edge, edge, edge);
    consumers_of(edge)->count++;
}

static void unlink_edge(const Edge *edge) {
    point_neighbours(edge, edge->next_consumer, edge->previous_consumer);
    consumers_of(edge)->count--;
}

Operations operations_aside(Operations *known) {
    process_lock();
    Operations aside = {.arena = {.next = known->arena.next, .left = known->arena.left}};
    known->arena.left = 0;
    process_unlock();
    return aside;
}

void operations_keep_memory(Operations *known, Operations *aside) {
    known->arena.next = aside->arena.next;
    known->arena.left = aside->arena.left;
    arena_absorb(&known->arena, &aside->arena);
}

bool operations_append(Operations *known, Operations *added) {
    if (!array_reserve(&known->items, &known->capacity, known->count + added->count,
                       sizeof *known->items) ||
        !map_reserve(&known->by_name, added->count))
        return false;
    for (size_t i = 0; i < added->count; i++) {
        TF_Operation *oper = added->items[i];
        known->items[known->count++] = oper;
        if (i + LOOKAHEAD < added->count)
            map_prefetch_text(&known->by_name, added->items[i + LOOKAHEAD]->name);
        map_put_text(&known->by_name, oper->name, oper);
        for (int k = 0; k < oper->input_count; k++)
            link_edge(&oper->inputs[k], (TF_Input){oper, k});
        for (int k = 0; k < oper->control_count; k++)
            link_edge(&oper->controls[k], (TF_Input){oper, -1});
    }
    operations_keep_memory(known, added);
    added->count = 0;
    return true;
}

// Edits

void operation_set_input(TF_Operation *oper, int index, TF_Output source) {
    unlink_edge(&oper->inputs[index]);
    oper->inputs[index].source = source;
    link_edge(&oper->inputs[index], (TF_Input){oper, index});
}

static bool move_edges(Edge **edges, int count, size_t capacity, Arena *arena) {
    Edge *moved = arena_alloc(arena, capacity, sizeof *moved);
    if (!moved)
        return false;
    for (int i = 0; i < count; i++) {
        moved[i] = (*edges)[i];
        point_neighbours(&moved[i], &moved[i], &moved[i]);
    }
    *edges = moved;
    return true;
}

bool operation_add_input(TF_Operation *oper, TF_Output source, Arena *arena) {
    int index = oper->input_count;
    if (!move_edges(&oper->inputs, index, (size_t)index + 1, arena))
        return false;
    oper->inputs[index].source = source;
    link_edge(&oper->inputs[oper->input_count++], (TF_Input){oper, index});
    return true;
}

bool operation_add_control(TF_Operation *oper, TF_Operation *source, Arena *arena) {
    int count = oper->control_count;
    for (int i = 0; i < count; i++)
        if (oper->controls[i].source.oper == source)
            return true;
    if (count >= oper->control_capacity) {
        if (!move_edges(&oper->controls, count, 2 * (size_t)count + 1, arena))
            return false;
        oper->control_capacity = 2 * count + 1;
    }
    oper->controls[count].source.oper = source;
    link_edge(&oper->controls[oper->control_count++], (TF_Input){oper, -1});
    return true;
}

void operation_clear_controls(TF_Operation *oper) {
    while (oper->control_count > 0)
        unlink_edge(&oper->controls[--oper->control_count]);
}

bool operation_update(TF_Operation *oper, const TF_Operation *newer) {
    if (newer->output_count < oper->output_count)
        return false;
    for (int i = 0; i < oper->output_count; i++) {
        newer->outputs[i].consumers = oper->outputs[i].consumers;
        newer->outputs[i].handle_data = oper->outputs[i].handle_data;
    }
    oper->outputs = newer->outputs;
    oper->output_count = newer->output_count;
    oper->attrs = newer->attrs;
    oper->attr_count = newer->attr_count;
    return true;
}

// For the rest of the library

static Attribute read_attr(Wire message) {
    return (Attribute){find_bytes(message, tfd_Attr_name_tag),
                       find_bytes(message, tfd_Attr_value_tag),
                       find_number(message, tfd_Attr_abridged_tag)};
}

bool operation_attr(const TF_Operation *oper, Wire name, Attribute *ret) {
    Wire message;
    if (!find_named(oper->attrs, oper->attr_tag, name, &message))
        return false;
    *ret = read_attr(message);
    return true;
}

bool operation_next_attr(const TF_Operation *oper, Wire *rest, Attribute *ret) {
    Wire message;
    if (!next_bytes(rest, oper->attr_tag, &message))
        return false;
    *ret = read_attr(message);
    return true;
}

void port_write(Writer *writer, uint32_t tag, const TF_Operation *oper, int index) {
    size_t opened = write_open(writer, tag);
    write_number(writer, tfd_Port_node_tag, oper->id);
    write_number(writer, tfd_Port_index_tag, (uint64_t)index);
    write_close(writer, opened);
}

void id_write(Writer *writer, uint32_t tag, const TF_Operation *oper) {
    write_varint(writer, tag << 3 | WIRE_VARINT);
    write_varint(writer, oper->id);
}

bool operation_check(const TF_Operation *oper, const TF_Graph *graph, const char *role,
                     int position, TF_Status *status) {
    if (!oper)
        return FAIL(status, TF_INVALID_ARGUMENT,
                    "the operation of %s %d is NULL; is its name misspelt?", role, position);
    if (oper->graph != graph)
        return FAIL(status, TF_INVALID_ARGUMENT, "%s %d, '%s', belongs to another graph", role,
                    position, oper->name);
    return true;
}

bool output_check(TF_Output output, const TF_Graph *graph, const char *role, int position,
                  TF_Status *status) {
    return operation_check(output.oper, graph, role, position, status) &&
           (find_output(output) ||
            FAIL(status, TF_OUT_OF_RANGE, "'%s' has no output %d: it has %d", output.oper->name,
                 output.index, output.oper->output_count));
}

bool operation_check_named(const TF_Operation *oper, const char *name, TF_Status *status) {
    if (!oper)
        return FAIL(status, TF_INVALID_ARGUMENT, "the operation is NULL; is its name misspelt?");
    return name || FAIL(status, TF_INVALID_ARGUMENT, "the name is NULL");
}

// TensorFlow's calls

const char *TF_OperationName(TF_Operation *oper) {
    return oper ? oper->name : "";
}

const char *TF_OperationOpType(TF_Operation *oper) {
    return oper ? oper->type : "";
}

const char *TF_OperationDevice(TF_Operation *oper) {
    return oper ? oper->device : "";
}

int TF_OperationNumOutputs(TF_Operation *oper) {
    return oper ? oper->output_count : 0;
}

int TF_OperationNumInputs(TF_Operation *oper) {
    return oper ? oper->input_count : 0;
}

static TF_DataType type_of(const OperationOutput *output, bool is_ref) {
    return (TF_DataType)(output->type + (is_ref ? REF_TYPE_OFFSET : 0));
}

TF_DataType TF_OperationOutputType(TF_Output output) {
    const OperationOutput *facts = find_output(output);
    return facts ? type_of(facts, facts->is_ref) : 0;
}

TF_DataType TF_OperationInputType(TF_Input input) {
    const Edge *edge = find_input(input);
    return edge ? type_of(find_output(edge->source), edge->is_ref) : 0;
}

TF_Output TF_OperationInput(TF_Input input) {
    const Edge *edge = find_input(input);
    return edge ? edge->source : (TF_Output){NULL, -1};
}

void TF_OperationAllInputs(TF_Operation *oper, TF_Output *inputs, int max_inputs) {
    for (int i = 0; i < max_inputs && i < TF_OperationNumInputs(oper); i++)
        inputs[i] = oper->inputs[i].source;
}

// Fills whichever array is not NULL.
static int list_consumers(const Consumers *consumers, TF_Input *inputs, TF_Operation **opers,
                          int max) {
    process_lock();
    int count = consumers->count;
    const Edge *edge = consumers->first;
    for (int i = 0; i < max && edge; i++, edge = edge->next_consumer) {
        if (inputs)
            inputs[i] = edge->target;
        if (opers)
            opers[i] = edge->target.oper;
    }
    process_unlock();
    return count;
}

int TF_OperationOutputConsumers(TF_Output output, TF_Input *consumers, int max_consumers) {
    const OperationOutput *facts = find_output(output);
    return facts ? list_consumers(&facts->consumers, consumers, NULL, max_consumers) : 0;
}

int TF_OperationOutputNumConsumers(TF_Output output) {
    return TF_OperationOutputConsumers(output, NULL, 0);
}

int TF_OperationNumControlInputs(TF_Operation *oper) {
    return oper ? oper->control_count : 0;
}

int TF_OperationGetControlInputs(TF_Operation *oper, TF_Operation **control_inputs,
                                 int max_control_inputs) {
    int count = TF_OperationNumControlInputs(oper);
    for (int i = 0; i < max_control_inputs && i < count; i++)
        control_inputs[i] = oper->controls[i].source.oper;
    return count;
}

int TF_OperationGetControlOutputs(TF_Operation *oper, TF_Operation **control_outputs,
                                  int max_control_outputs) {
    if (!oper)
        return 0;
    return list_consumers(&oper->control_outputs, NULL, control_outputs, max_control_outputs);
}

int TF_OperationNumControlOutputs(TF_Operation *oper) {
    return TF_OperationGetControlOutputs(oper, NULL, 0);
}

static const OperationOutput *find_shape(TF_Graph *graph, TF_Output output, TF_Status *status) {
    status_reset(status);
    return output_check(output, graph, "output", output.index, status) ? find_output(output) : NULL;
}

int TF_GraphGetTensorNumDims(TF_Graph *graph, TF_Output output, TF_Status *status) {
    const OperationOutput *facts = find_shape(graph, output, status);
    return facts ? facts->rank : -1;
}

void TF_GraphGetTensorShape(TF_Graph *graph, TF_Output output, int64_t *dims, int num_dims,
                            TF_Status *status) {
    const OperationOutput *facts = find_shape(graph, output, status);
    if (facts && facts->rank != num_dims)
        status_format(status, TF_INVALID_ARGUMENT, "the rank of '%s:%d' is %d%s, not %d",
                      output.oper->name, output.index, facts->rank,
                      facts->rank < 0 ? " (unknown)" : "", num_dims);
    else if (facts && num_dims > 0)
        memcpy(dims, facts->dims, (size_t)num_dims * sizeof *dims);
}
