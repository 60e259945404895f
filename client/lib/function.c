#include "function.h"

#include "base/util.h"
#include "buffer.h"
#include "export.h"
#include "op_defs.h"
#include "tensorflow/c/c_api_experimental.h"

TF_Function *function_new(Wire definition, TF_Status *status) {
    Wire name = find_bytes(find_bytes(definition, FUNCTION_SIGNATURE), OP_DEF_NAME);
    TF_Function *function = calloc(1, sizeof *function);
    if (function && bytes_copy(definition, &function->definition))
        function->name = strndup((const char *)name.data, name.size);
    if (function && function->name)
        return function;
    TF_DeleteFunction(function);
    fail_no_memory(status);
    return NULL;
}

void TF_DeleteFunction(TF_Function *function) {
    if (!function)
        return;
    bytes_free(&function->definition);
    free(function->name);
    free(function);
}

static bool function_check(const TF_Function *function, TF_Status *status) {
    status_reset(status);
    return function || FAIL(status, TF_INVALID_ARGUMENT, "the function is NULL");
}

static bool holds_messages(Wire message, uint32_t tag) {
    for (Wire item; next_bytes(&message, tag, &item);)
        if (!is_message(item.data, item.size))
            return false;
    return true;
}

TF_Function *TF_FunctionImportFunctionDef(const void *proto, size_t length, TF_Status *status) {
    status_reset(status);
    Wire definition = {proto, length};
    if (is_message(proto, length) && holds_messages(definition, FUNCTION_SIGNATURE) &&
        holds_messages(definition, FUNCTION_NODE))
        return function_new(definition, status);
    status_format(status, TF_INVALID_ARGUMENT, "the bytes are not a valid FunctionDef");
    return NULL;
}

const char *TF_FunctionName(TF_Function *function) {
    return function ? function->name : "";
}

void TF_FunctionToFunctionDef(TF_Function *function, TF_Buffer *function_def, TF_Status *status) {
    if (function_check(function, status) &&
        check_result_buffer(function_def, "FunctionDef", status))
        buffer_fill(function_def, function->definition.data, function->definition.size, status);
}

char *TF_FunctionDebugString(TF_Function *function, size_t *length) {
    return export_text("FunctionDef", function ? function->definition : (Wire){0}, length);
}

// Attributes

static bool check_attr(const TF_Function *function, const char *name, TF_Status *status) {
    return function_check(function, status) &&
           (name || FAIL(status, TF_INVALID_ARGUMENT, "the attribute's name is NULL"));
}

static void copy_without_attr(Writer *writer, Wire definition, const char *name) {
    const uint8_t *start = definition.data;
    for (WireField field; wire_next(&definition, &field); start = definition.data)
        if (field.number != FUNCTION_ATTR || field.type != WIRE_BYTES ||
            !bytes_equal(find_bytes(field.bytes, ENTRY_KEY), text_bytes(name)))
            write_raw(writer, start, (size_t)(definition.data - start));
}

void TF_FunctionSetAttrValueProto(TF_Function *function, const char *name, const void *proto,
                                  size_t length, TF_Status *status) {
    if (!check_attr(function, name, status))
        return;
    if (!is_message(proto, length)) {
        status_format(status, TF_INVALID_ARGUMENT, "the value is not a serialized AttrValue");
        return;
    }
    CLEANUP(writer_done) Writer writer = {0};
    copy_without_attr(&writer, function->definition, name);
    write_entry(&writer, FUNCTION_ATTR, name, (Wire){proto, length});
    if (!writer_check(&writer, status))
        return;
    bytes_free(&function->definition);
    function->definition = (Wire){take_pointer(&writer.data), writer.size};
}

void TF_FunctionGetAttrValueProto(TF_Function *function, const char *name, TF_Buffer *value,
                                  TF_Status *status) {
    if (!check_attr(function, name, status) || !check_result_buffer(value, "AttrValue", status))
        return;
    Wire entry;
    if (!find_named(function->definition, FUNCTION_ATTR, text_bytes(name), &entry)) {
        status_format(status, TF_INVALID_ARGUMENT, "function '%s' has no attribute '%s'",
                      function->name, name);
        return;
    }
    Wire bytes = find_bytes(entry, ENTRY_VALUE);
    buffer_fill(value, bytes.data, bytes.size, status);
}

// A graph's functions

void TF_GraphCopyFunction(TF_Graph *graph, const TF_Function *function, const TF_Function *gradient,
                          TF_Status *status) {
    if (!function_check(function, status))
        return;
    CLEANUP(writer_done) Writer graph_def = {0};
    size_t library = write_open(&graph_def, GRAPH_LIBRARY);
    write_wire(&graph_def, LIBRARY_FUNCTION, function->definition);
    if (gradient) {
        write_wire(&graph_def, LIBRARY_FUNCTION, gradient->definition);
        write_entry(&graph_def, LIBRARY_GRADIENT, function->name, text_bytes(gradient->name));
    }
    write_close(&graph_def, library);
    export_current_version(&graph_def);
    if (writer_check(&graph_def, status))
        TF_GraphImportGraphDef(graph, &(TF_Buffer){graph_def.data, graph_def.size}, NULL, status);
}

void TF_GraphRemoveFunction(TF_Graph *graph, const char *name, TF_Status *status) {
    status_reset(status);
    CLEANUP(writer_done) Writer fields = {0};
    CLEANUP(errand_done) Errand errand = {0};
    if (!graph_check(graph, status) || !errand_begin(&errand, false, status))
        return;
    write_text(&fields, tfd_RemoveFunction_name_tag, name ? name : "");
    CLEANUP(steps_free) Step *step = step_new(tfd_Request_remove_function_tag, &fields, status);
    if (step && graph_extend(graph, &errand.call, &step, NULL, status))
        op_def_forget(graph, name ? name : "");
}

int TF_GraphNumFunctions(TF_Graph *graph) {
    return graph ? graph->function_count : 0;
}

int TF_GraphGetFunctions(TF_Graph *graph, TF_Function **functions, int max_count,
                         TF_Status *status) {
    status_reset(status);
    CLEANUP(exporter_done) Exporter exporter = {0};
    if (!graph_check(graph, status) || !export_library(&exporter, graph, true, status))
        return 0;
    if (max_count > 0 && !functions)
        return FAIL(status, TF_INVALID_ARGUMENT, "the array of functions is NULL");
    Wire library = find_bytes(written(&exporter.writer), GRAPH_LIBRARY), definition;
    int count = 0;
    for (; count < max_count && next_bytes(&library, LIBRARY_FUNCTION, &definition); count++) {
        functions[count] = function_new(definition, status);
        if (functions[count])
            continue;
        while (count > 0)
            TF_DeleteFunction(take_pointer(&functions[--count]));
        break;
    }
    return count;
}
