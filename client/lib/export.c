#include "export.h"

#include <stdio.h>

#include "attr_value.h"
#include "attributes.h"
#include "base/util.h"
#include "buffer.h"
#include "node_def.h"
#include "tensorflow/c/c_api_experimental.h"

void exporter_done(Exporter *exporter) {
    writer_done(&exporter->writer);
    errand_done(&exporter->errand);
}

static void append_text(Writer *writer, const char *text) {
    write_raw(writer, text, strlen(text));
}

void export_input(Writer *writer, const char *scope, const char *name, int index) {
    char suffix[16] = "";
    if (index > 0)
        snprintf(suffix, sizeof suffix, ":%d", index);
    size_t opened = write_open(writer, NODE_INPUT);
    append_text(writer, index < 0 ? "^" : "");
    append_text(writer, scope);
    append_text(writer, name);
    append_text(writer, suffix);
    write_end(writer, opened);
}

// Puts `scope` into each string of an AttrValue that starts with `prefix`, after that.
static void write_scoped(Writer *writer, Wire value, const char *prefix, const char *scope) {
    AttrReader reader = attr_value_open(value);
    size_t list = reader.is_list ? write_open(writer, VALUE_LIST) : 0;
    for (WireField item; reader.type == TF_ATTR_STRING && items_next(&reader.items, &item);) {
        size_t opened = write_open(writer, VALUE_STRING);
        Wire rest = item.bytes, start;
        if (wire_bytes(&rest, strlen(prefix), &start) && bytes_equal(start, text_bytes(prefix))) {
            append_text(writer, prefix);
            append_text(writer, scope);
            item.bytes = rest;
        }
        write_raw(writer, item.bytes.data, item.bytes.size);
        write_end(writer, opened);
    }
    if (reader.is_list)
        write_end(writer, list);
}

bool export_settings(Exporter *exporter, const TF_Operation *oper, const char *scope,
                     TF_Status *status) {
    Writer *writer = &exporter->writer;
    write_text(writer, NODE_DEVICE, *oper->device ? oper->device : NULL);
    Attribute attr;
    for (Wire rest = oper->attrs; operation_next_attr(oper, &rest, &attr);) {
        Wire value;
        if (!attribute_fetch(oper, &attr, &exporter->errand, &value, status))
            return false;
        bool is_colocation = bytes_are(attr.name, COLOCATION_ATTR);
        size_t entry = write_open(writer, NODE_ATTR);
        write_wire(writer, ENTRY_KEY, attr.name);
        size_t opened = write_open(writer, ENTRY_VALUE);
        if (*scope && (is_colocation || bytes_are(attr.name, "frame_name")))
            write_scoped(writer, value, is_colocation ? COLOCATION_PREFIX : "", scope);
        else
            write_raw(writer, value.data, value.size);
        write_end(writer, opened);
        write_end(writer, entry);
    }
    if (oper->full_type.size > 0)
        write_wire(writer, NODE_FULL_TYPE, oper->full_type);
    return true;
}

bool export_library(Exporter *exporter, TF_Graph *graph, bool with_functions, TF_Status *status) {
    Call *call = &exporter->errand.call;
    if (!call->connection && !errand_begin(&exporter->errand, false, status))
        return false;
    tfd_GetLibrary request = {graph_locate(graph, call->connection, status), with_functions};
    Wire fields;
    if (!request.graph || !ask_serialized(call, tfd_Request_get_library_tag, tfd_GetLibrary_fields,
                                          &request, &fields, status))
        return false;
    write_raw(&exporter->writer, fields.data, fields.size);
    return writer_check(&exporter->writer, status);
}

void export_current_version(Writer *writer) {
    size_t opened = write_open(writer, GRAPH_VERSIONS);
    write_number(writer, VERSIONS_PRODUCER, GRAPH_DEF_VERSION);
    write_end(writer, opened);
}

static bool write_node_def(Exporter *exporter, const TF_Operation *oper, TF_Status *status) {
    Writer *writer = &exporter->writer;
    write_text(writer, NODE_NAME, oper->name);
    write_text(writer, NODE_OP, oper->type);
    for (int i = 0; i < oper->input_count; i++)
        export_input(writer, "", oper->inputs[i].source.oper->name, oper->inputs[i].source.index);
    for (int i = 0; i < oper->control_count; i++)
        export_input(writer, "", oper->controls[i].source.oper->name, -1);
    return export_settings(exporter, oper, "", status);
}

static bool write_graph_def(Exporter *exporter, TF_Graph *graph, TF_Status *status) {
    bool good = true;
    graph_enter(graph);
    for (size_t i = 0; good && i < graph->operations.count; i++) {
        size_t opened = write_open(&exporter->writer, GRAPH_NODE);
        good = write_node_def(exporter, graph->operations.items[i], status);
        write_end(&exporter->writer, opened);
    }
    good = good && export_library(exporter, graph, true, status);
    graph_leave(graph);
    return good;
}

void TF_OperationToNodeDef(TF_Operation *oper, TF_Buffer *node_def, TF_Status *status) {
    status_reset(status);
    CLEANUP(exporter_done) Exporter exporter = {0};
    if (operation_check_named(oper, "", status) &&
        check_result_buffer(node_def, "NodeDef", status) && write_node_def(&exporter, oper, status))
        writer_deliver(&exporter.writer, node_def, status);
}

void TF_GraphToGraphDef(TF_Graph *graph, TF_Buffer *graph_def, TF_Status *status) {
    status_reset(status);
    CLEANUP(exporter_done) Exporter exporter = {0};
    if (graph_check(graph, status) && check_result_buffer(graph_def, "GraphDef", status) &&
        write_graph_def(&exporter, graph, status))
        writer_deliver(&exporter.writer, graph_def, status);
}

void TF_GraphVersions(TF_Graph *graph, TF_Buffer *version_def, TF_Status *status) {
    status_reset(status);
    CLEANUP(exporter_done) Exporter exporter = {0};
    if (!graph_check(graph, status) || !check_result_buffer(version_def, "VersionDef", status) ||
        !export_library(&exporter, graph, false, status))
        return;
    Wire versions = find_bytes(written(&exporter.writer), GRAPH_VERSIONS);
    buffer_fill(version_def, versions.data, versions.size, status);
}

char *export_text(const char *type, Wire message, size_t *length) {
    CLEANUP(errand_done) Errand errand = {0};
    Wire text = text_bytes("");
    bool translated = errand_begin(&errand, false, NULL) &&
                      ask_transcoded(&errand.call, type, message, true, &text, NULL);
    char *copy = translated ? strndup((const char *)text.data, text.size) : NULL;
    if (length)
        *length = copy ? text.size : 0;
    return copy;
}

const char *TF_GraphDebugString(TF_Graph *graph, size_t *length) {
    CLEANUP(exporter_done) Exporter exporter = {0};
    if (length)
        *length = 0;
    if (!graph || !write_graph_def(&exporter, graph, NULL))
        return NULL;
    return export_text("GraphDef", written(&exporter.writer), length);
}
