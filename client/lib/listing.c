#include "listing.h"

#include "base/util.h"
#include "fields.h"

// One Node message being read.
typedef struct Reading {
    // For each tag, the part of the message from its first field to its last.
    Wire parts[tfd_Node_attrs_tag + 1];
    int counts[tfd_Node_attrs_tag + 1]; // of the length-delimited fields with each tag
    Arena *arena;
    bool out_of_memory;
} Reading;

// False if the message is malformed.
static bool find_parts(Reading *reading, Wire node) {
    WireField field;
    for (const uint8_t *start = node.data; wire_next(&node, &field); start = node.data) {
        if (field.number >= COUNT_OF(reading->parts))
            continue;
        Wire *part = &reading->parts[field.number];
        part->data = part->data ? part->data : start;
        part->size = (size_t)(node.data - part->data);
        reading->counts[field.number] += field.type == WIRE_BYTES;
    }
    return node.size == 0;
}

static Items items_of(const Reading *reading, uint32_t tag, WireType type) {
    return (Items){reading->parts[tag], tag, type};
}

static int count_items(Items items) {
    int count = 0;
    for (WireField item; items_next(&items, &item);)
        count++;
    return count;
}

// An array of `count` items. Without memory for it, there are taken to be none.
static void *allocate(Reading *reading, int count, size_t size, int *ret_count) {
    void *array = count ? arena_alloc(reading->arena, (size_t)count, size) : NULL;
    reading->out_of_memory |= count && !array;
    *ret_count = array ? count : 0;
    return array;
}

// The copy is followed by a NUL.
static Wire keep(Reading *reading, Wire bytes) {
    if (bytes.size == 0)
        return text_bytes("");
    bytes.data = (uint8_t *)arena_strndup(reading->arena, (const char *)bytes.data, bytes.size);
    reading->out_of_memory |= !bytes.data;
    return bytes;
}

// The last field with each tag, in one pass: a large graph has very many of these small messages.
typedef struct Fields {
    WireField by_tag[tfd_NodeOutput_dims_tag + 1];
} Fields;

static Fields fields_of(Wire message) {
    Fields fields = {0};
    for (WireField field; wire_next(&message, &field);)
        if (field.number < COUNT_OF(fields.by_tag))
            fields.by_tag[field.number] = field;
    return fields;
}

static Edge read_input(Wire message) {
    Fields port = fields_of(message);
    return (Edge){.source_id = (uint32_t)port.by_tag[tfd_Port_node_tag].value,
                  .source.index = (int)port.by_tag[tfd_Port_index_tag].value};
}

static void read_edges(Reading *reading, TF_Operation *oper) {
    WireField item;
    Items inputs = items_of(reading, tfd_Node_inputs_tag, WIRE_BYTES);
    oper->inputs = allocate(reading, reading->counts[inputs.tag], sizeof(Edge), &oper->input_count);
    for (int i = 0; i < oper->input_count && items_next(&inputs, &item); i++)
        oper->inputs[i] = read_input(item.bytes);
    for (Items refs = items_of(reading, tfd_Node_ref_inputs_tag, WIRE_VARINT);
         items_next(&refs, &item) && item.value < (uint64_t)oper->input_count;)
        oper->inputs[item.value].is_ref = true;

    Items controls = items_of(reading, tfd_Node_control_inputs_tag, WIRE_VARINT);
    oper->controls = allocate(reading, count_items(controls), sizeof(Edge), &oper->control_count);
    for (int i = 0; i < oper->control_count && items_next(&controls, &item); i++)
        oper->controls[i].source_id = (uint32_t)item.value;
}

static OperationOutput read_output(Reading *reading, Wire message) {
    Fields fields = fields_of(message);
    OperationOutput output = {.type = (TF_DataType)fields.by_tag[tfd_NodeOutput_dtype_tag].value,
                              .is_ref = fields.by_tag[tfd_NodeOutput_is_ref_tag].value};
    Items items = {message, tfd_NodeOutput_dims_tag, WIRE_VARINT};
    int64_t *dims = allocate(reading, count_items(items), sizeof *dims, &output.rank);
    WireField item;
    for (int i = 0; i < output.rank && items_next(&items, &item); i++)
        dims[i] = (int64_t)(item.value >> 1) ^ -(int64_t)(item.value & 1); // zigzag
    output.dims = dims;
    if (fields.by_tag[tfd_NodeOutput_unknown_rank_tag].value)
        output.rank = -1;
    return output;
}

static void read_outputs(Reading *reading, TF_Operation *oper) {
    WireField item;
    Items items = items_of(reading, tfd_Node_outputs_tag, WIRE_BYTES);
    oper->outputs =
        allocate(reading, reading->counts[items.tag], sizeof *oper->outputs, &oper->output_count);
    for (int i = 0; i < oper->output_count && items_next(&items, &item); i++)
        oper->outputs[i] = read_output(reading, item.bytes);
}

static const char *keep_part(Reading *reading, uint32_t tag) {
    return (const char *)keep(reading, find_bytes(reading->parts[tag], tag)).data;
}

// False if there is no memory.
static bool add_operation(Listing *listing, Reading *reading) {
    Operations *all = listing->operations;
    TF_Operation *oper = arena_alloc(&all->arena, 1, sizeof *oper);
    if (!oper || !array_reserve(&all->items, &all->capacity, all->count + 1, sizeof oper))
        return false;
    *oper = (TF_Operation){.graph = listing->graph,
                           .id = (uint32_t)(listing->first + all->count),
                           .name = keep_part(reading, tfd_Node_name_tag),
                           .type = keep_part(reading, tfd_Node_op_tag),
                           .device = keep_part(reading, tfd_Node_device_tag),
                           .attrs = keep(reading, reading->parts[tfd_Node_attrs_tag]),
                           .attr_tag = tfd_Node_attrs_tag,
                           .attr_count = reading->counts[tfd_Node_attrs_tag]};
    read_edges(reading, oper);
    read_outputs(reading, oper);
    all->items[all->count++] = oper;
    return !reading->out_of_memory;
}

static size_t next_id(const Listing *listing) {
    return listing->first + listing->operations->count;
}

bool listing_read(Listing *listing, Call *call, TF_Status *status) {
    Wire page = call->reply.body;
    if (call->reply.kind != tfd_Response_nodes_tag || !is_message(page.data, page.size))
        return call_garbled(call, status);
    listing->node_count = (uint32_t)find_number(page, tfd_Nodes_total_tag);
    listing->function_count = (uint32_t)find_number(page, tfd_Nodes_function_count_tag);
    for (Wire node; next_bytes(&page, tfd_Nodes_nodes_tag, &node);) {
        Reading reading = {.arena = &listing->operations->arena};
        if (!find_parts(&reading, node) ||
            find_number(reading.parts[tfd_Node_id_tag], tfd_Node_id_tag) != next_id(listing))
            return call_garbled(call, status);
        if (!add_operation(listing, &reading))
            return fail_no_memory(status);
    }
    return true;
}

bool listing_complete(Listing *listing, Connection *connection, uint64_t graph_id,
                      TF_Status *status) {
    CLEANUP(call_done) Call call = {.connection = connection};
    while (next_id(listing) < listing->node_count) {
        tfd_ListNodes request = {graph_id, (uint32_t)next_id(listing), UINT32_MAX};
        if (!call_ask(&call, tfd_Request_list_nodes_tag, tfd_ListNodes_fields, &request, -1,
                      status) ||
            !listing_read(listing, &call, status))
            return false;
        if (next_id(listing) == request.first && request.first < listing->node_count)
            return call_garbled(&call, status);
    }
    return true;
}
