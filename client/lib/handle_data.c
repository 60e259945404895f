// What a resource or a variant holds, as a serialized HandleData.
#include "base/util.h"
#include "buffer.h"
#include "edits.h"

enum {
    HANDLE_IS_SET = 1,
    HANDLE_ITEM = 2,
    ITEM_SHAPE = 1,
    ITEM_DTYPE = 2,
};

static bool check_handle_data(const void *proto, size_t length, TF_Status *status) {
    bool good = is_message(proto, length);
    for (Wire rest = {proto, length}, item; good && next_bytes(&rest, HANDLE_ITEM, &item);)
        good = is_message(item.data, item.size);
    return good || FAIL(status, TF_INVALID_ARGUMENT, "the bytes are not a serialized HandleData");
}

void TF_SetHandleShapeAndType(TF_Graph *graph, TF_Output output, const void *proto, size_t length,
                              TF_Status *status) {
    static const uint8_t unknown_rank[] = {SHAPE_UNKNOWN_RANK << 3, 1};
    status_reset(status);
    if (!output_check(output, graph, "output", output.index, status) ||
        !check_handle_data(proto, length, status))
        return;
    CLEANUP(writer_done) Writer data = {0};
    Wire rest = {proto, length}, item, shape = {unknown_rank, sizeof unknown_rank};
    for (bool is_first = true; next_bytes(&rest, HANDLE_ITEM, &item); is_first = false) {
        write_number(&data, HANDLE_IS_SET, is_first);
        write_wire(&data, HANDLE_ITEM, item);
        shape = is_first ? find_bytes(item, ITEM_SHAPE) : shape;
    }
    if (writer_check(&data, status))
        edit_handle_data(output, written(&data), shape, status);
}

// The input that an output passes on, or -1.
static int passed_input(TF_Output output) {
    static const char *const types[] = {"Identity", "Enter", "Exit", "Switch", "StopGradient"};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (streq(output.oper->type, types[i]))
            return 0;
    return streq(output.oper->type, "IdentityN") ? output.index : -1;
}

static void write_variable(Writer *writer, const TF_Operation *variable) {
    Attribute shape, dtype;
    if (!operation_attr(variable, text_bytes("shape"), &shape) ||
        !operation_attr(variable, text_bytes("dtype"), &dtype))
        return;
    write_number(writer, HANDLE_IS_SET, true);
    size_t item = write_open(writer, HANDLE_ITEM);
    write_wire(writer, ITEM_SHAPE, find_bytes(shape.value, VALUE_SHAPE));
    write_number(writer, ITEM_DTYPE, find_number(dtype.value, VALUE_TYPE));
    write_end(writer, item);
}

// Edits may have made a cycle, so the way back is no longer than the graph.
static void write_handle_data(Writer *writer, TF_Output output) {
    Progress progress = output.oper->graph->progress;
    for (uint32_t i = 0; output.oper && i < progress.node_count; i++) {
        Wire data = output.oper->outputs[output.index].handle_data;
        if (data.size > 0) {
            write_raw(writer, data.data, data.size);
            return;
        }
        if (streq(output.oper->type, "VarHandleOp"))
            write_variable(writer, output.oper);
        output = TF_OperationInput((TF_Input){output.oper, passed_input(output)});
    }
}

TF_Buffer *TF_GetHandleShapeAndType(TF_Graph *graph, TF_Output output) {
    CLEANUP(writer_done) Writer writer = {0};
    if (output_check(output, graph, "output", output.index, NULL))
        write_handle_data(&writer, output);
    return writer.size > 0 && !writer.failed ? buffer_from(written(&writer), NULL) : NULL;
}
