// Editing operations. The daemon's node is changed first, and then the library's copy.
#include "edits.h"

#include "base/util.h"
#include "buffer.h"
#include "listing.h"
#include "tensor_proto.h"

typedef struct Edit {
    TF_Graph *graph;
    TF_Operation *oper;
    uint32_t kind; // the tag of a member of EditNode.edit
    int index;
    TF_Output source;
    const char *text;
    Wire handle_data;
    Writer fields;      // of the EditNode
    bool has_no_status; // such an edit is one that the daemon cannot refuse
} Edit;

static void edit_done(Edit *edit) {
    writer_done(&edit->fields);
}

static bool check_target(const Edit *edit, TF_Status *status) {
    return operation_check(edit->oper, edit->graph, "edit", 0, status);
}

// With the process lock. False, changing nothing, if there is no memory.
static bool keep_bytes(TF_Graph *graph, Wire bytes, Wire *ret) {
    const uint8_t *copy = arena_copy(&graph->operations.arena, bytes.data, bytes.size, 1);
    if (copy)
        *ret = (Wire){copy, bytes.size};
    return copy;
}

// With the process lock. `reread` is the node as the daemon now has it, if that sent it.
static bool apply(const Edit *edit, const TF_Operation *reread) {
    Arena *arena = &edit->graph->operations.arena;
    TF_Operation *oper = edit->oper;
    const char *device = NULL;
    switch (edit->kind) {
    case tfd_EditNode_set_input_tag:
        operation_set_input(oper, edit->index, edit->source);
        return true;
    case tfd_EditNode_add_input_tag:
        return operation_add_input(oper, edit->source, arena);
    case tfd_EditNode_add_control_input_tag:
        return operation_add_control(oper, edit->source.oper, arena);
    case tfd_EditNode_clear_control_inputs_tag:
        operation_clear_controls(oper);
        return true;
    case tfd_EditNode_set_device_tag:
        device = arena_strdup(arena, edit->text);
        oper->device = device ? device : oper->device;
        return device;
    case tfd_EditNode_set_held_shape_tag:
        return keep_bytes(edit->graph, edit->handle_data, &oper->outputs[edit->index].handle_data);
    default:
        return reread && operation_update(oper, reread);
    }
}

static bool commit(const Edit *edit, Call *call, Step **step, TF_Status *status) {
    TF_Graph *graph = edit->graph;
    CLEANUP(operations_done) Operations reread = operations_aside(&graph->operations);
    Listing listing = {.graph = graph, .first = edit->oper->id, .operations = &reread};
    if (call && !listing_read(&listing, call, status))
        return false;
    process_lock();
    operations_keep_memory(&graph->operations, &reread);
    bool applied = apply(edit, reread.count ? reread.items[0] : NULL);
    if (applied)
        graph_record(graph, step);
    process_unlock();
    return applied || fail_no_memory(status);
}

static bool perform_inside(Edit *edit, TF_Status *status) {
    write_number(&edit->fields, tfd_EditNode_node_tag, edit->oper->id);
    write_number(&edit->fields, tfd_EditNode_index_tag, (uint64_t)edit->index);
    CLEANUP(steps_free) Step *step = step_new(tfd_Request_edit_node_tag, &edit->fields, status);
    if (!step)
        return false;
    CLEANUP(errand_done) Errand errand = {0};
    bool sent =
        errand_begin(&errand, true, status) && graph_send(edit->graph, &errand.call, step, status);
    if (!sent && (!edit->has_no_status || edit->graph->is_changing))
        return false;
    // An edit that could not be sent reaches the daemon with the rest of the recipe.
    bool committed = commit(edit, sent ? &errand.call : NULL, &step, status);
    if (!sent || !committed)
        graph_detach(edit->graph);
    return committed;
}

static void perform(Edit *edit, TF_Status *status) {
    graph_enter(edit->graph);
    if (!perform_inside(edit, status) && edit->has_no_status)
        edit->graph->has_lost_edit = true;
    graph_leave(edit->graph);
}

static void connect_source(Edit *edit, TF_Status *status) {
    status_reset(status);
    if (!check_target(edit, status) ||
        !output_check(edit->source, edit->graph, "source", 0, status))
        return;
    port_write(&edit->fields, edit->kind, edit->source.oper, edit->source.index);
    perform(edit, status);
}

void TF_UpdateEdge(TF_Graph *graph, TF_Output source, TF_Input input, TF_Status *status) {
    CLEANUP(edit_done)
    Edit edit = {graph, input.oper, tfd_EditNode_set_input_tag, input.index, source};
    connect_source(&edit, status);
}

void TF_AddWhileInputHack(TF_Graph *graph, TF_Output source, TF_Operation *oper,
                          TF_Status *status) {
    CLEANUP(edit_done) Edit edit = {graph, oper, tfd_EditNode_add_input_tag, .source = source};
    connect_source(&edit, status);
}

void TF_AddOperationControlInput(TF_Graph *graph, TF_Operation *oper, TF_Operation *input) {
    CLEANUP(edit_done)
    Edit edit = {graph, oper, tfd_EditNode_add_control_input_tag, .source.oper = input,
                 .has_no_status = true};
    if (!check_target(&edit, NULL) || !operation_check(input, graph, "control input", 0, NULL))
        return;
    id_write(&edit.fields, edit.kind, input);
    perform(&edit, NULL);
}

void TF_RemoveAllControlInputs(TF_Graph *graph, TF_Operation *oper) {
    CLEANUP(edit_done)
    Edit edit = {graph, oper, tfd_EditNode_clear_control_inputs_tag, .has_no_status = true};
    write_number(&edit.fields, edit.kind, true);
    if (check_target(&edit, NULL))
        perform(&edit, NULL);
}

void TF_SetRequestedDevice(TF_Graph *graph, TF_Operation *oper, const char *device) {
    CLEANUP(edit_done)
    Edit edit = {graph, oper, tfd_EditNode_set_device_tag, .text = device ? device : "",
                 .has_no_status = true};
    write_text(&edit.fields, edit.kind, edit.text);
    if (check_target(&edit, NULL))
        perform(&edit, NULL);
}

static bool check_attr_edit(const Edit *edit, TF_Status *status) {
    status_reset(status);
    return check_target(edit, status) &&
           (edit->text || FAIL(status, TF_INVALID_ARGUMENT, "the attribute's name is NULL"));
}

void TF_SetAttr(TF_Graph *graph, TF_Operation *oper, const char *name, TF_Buffer *value,
                TF_Status *status) {
    CLEANUP(edit_done) Edit edit = {graph, oper, tfd_EditNode_set_attr_tag, .text = name};
    if (!check_attr_edit(&edit, status) || !buffer_check_input(value, "AttrValue", status))
        return;
    if (!value) {
        status_format(status, TF_INVALID_ARGUMENT, "the AttrValue is NULL");
        return;
    }
    write_entry(&edit.fields, edit.kind, name, buffer_bytes(value));
    perform(&edit, status);
}

void TF_ClearAttr(TF_Graph *graph, TF_Operation *oper, const char *name, TF_Status *status) {
    CLEANUP(edit_done) Edit edit = {graph, oper, tfd_EditNode_clear_attr_tag, .text = name};
    write_text(&edit.fields, edit.kind, name);
    if (check_attr_edit(&edit, status))
        perform(&edit, status);
}

void TF_GraphSetTensorShape(TF_Graph *graph, TF_Output output, const int64_t *dims, int rank,
                            TF_Status *status) {
    status_reset(status);
    CLEANUP(edit_done)
    Edit edit = {graph, output.oper, tfd_EditNode_refine_shape_tag, output.index};
    if (!output_check(output, graph, "output", output.index, status))
        return;
    if (rank < -1 || (rank > 0 && !dims)) {
        status_format(status, TF_INVALID_ARGUMENT, "the dimensions are NULL, or the rank below -1");
        return;
    }
    shape_proto_write(&edit.fields, edit.kind, dims, rank);
    perform(&edit, status);
}

void edit_handle_data(TF_Output output, Wire data, Wire shape, TF_Status *status) {
    CLEANUP(edit_done)
    Edit edit = {output.oper->graph, output.oper, tfd_EditNode_set_held_shape_tag, output.index,
                 .handle_data = data};
    write_wire(&edit.fields, edit.kind, shape);
    perform(&edit, status);
}

void TF_SetFullType(TF_Graph *graph, TF_Operation *oper, const TF_Buffer *full_type) {
    if (!operation_check(oper, graph, "edit", 0, NULL) || !full_type ||
        !is_message(full_type->data, full_type->length))
        return;
    graph_enter(graph);
    process_lock();
    keep_bytes(graph, buffer_bytes(full_type), &oper->full_type);
    process_unlock();
    graph_leave(graph);
}
