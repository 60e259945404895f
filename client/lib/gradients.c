// TF_AddGradients. The daemon says what to import, and the import joins the graph's recipe like any
// other, so that a later daemon with other rules still makes the same nodes.
#include "base/util.h"
#include "graph.h"

typedef struct Request {
    TF_Graph *graph;
    const char *prefix;
    const TF_Output *ys;
    const TF_Output *dys;
    const TF_Output *xs;
    int y_count;
    int x_count;
} Request;

static bool write_ports(Writer *writer, uint32_t tag, const TF_Graph *graph, const TF_Output *ports,
                        int count, const char *role, TF_Status *status) {
    if (count < 0 || (count > 0 && !ports))
        return FAIL(status, TF_INVALID_ARGUMENT, "%s is NULL, or its length is negative", role);
    for (int i = 0; i < count; i++) {
        if (!output_check(ports[i], graph, role, i, status))
            return false;
        port_write(writer, tag, ports[i].oper, ports[i].index);
    }
    return true;
}

static bool ask_for_derivatives(const Request *request, Call *call, TF_Status *status) {
    TF_Graph *graph = request->graph;
    uint64_t graph_id = graph_locate(graph, call->connection, status);
    Writer *writer = &call->request;
    size_t opened = write_open(writer, tfd_Request_differentiate_tag);
    write_number(writer, tfd_Differentiate_graph_tag, graph_id);
    write_text(writer, tfd_Differentiate_prefix_tag, request->prefix);
    write_number(writer, tfd_Differentiate_has_prefix_tag, request->prefix != NULL);
    bool is_written = graph_id &&
                      write_ports(writer, tfd_Differentiate_ys_tag, graph, request->ys,
                                  request->y_count, "y", status) &&
                      write_ports(writer, tfd_Differentiate_xs_tag, graph, request->xs,
                                  request->x_count, "x", status) &&
                      write_ports(writer, tfd_Differentiate_dys_tag, graph, request->dys,
                                  request->dys ? request->y_count : 0, "dx", status);
    write_close(writer, opened);
    return is_written && call_perform(call, -1, status);
}

// Pairs the outputs that the import returned with the xs that have a gradient.
static bool read_gradients(const Request *request, Wire derivatives, Wire imported,
                           TF_Output *ret) {
    for (int i = 0; i < request->x_count; i++)
        ret[i] = (TF_Output){NULL, -1};
    Items reached = {derivatives, tfd_Derivatives_reached_tag, WIRE_VARINT};
    for (WireField x; items_next(&reached, &x);) {
        Wire port;
        if (x.value >= (uint64_t)request->x_count ||
            !next_bytes(&imported, tfd_Nodes_returned_tag, &port))
            return false;
        size_t id = find_number(port, tfd_Port_node_tag);
        ret[x.value] = (TF_Output){TF_GraphNextOperation(request->graph, &id),
                                   (int)find_number(port, tfd_Port_index_tag)};
    }
    return true;
}

static bool add_gradients(const Request *request, TF_Output *ret, TF_Status *status) {
    CLEANUP(errand_done) Errand asking = {0};
    CLEANUP(errand_done) Errand importing = {0};
    if (!errand_begin(&asking, false, status) ||
        !ask_for_derivatives(request, &asking.call, status))
        return false;
    Wire derivatives = asking.call.reply.body;
    Wire import = find_bytes(derivatives, tfd_Derivatives_import_tag);
    CLEANUP(writer_done) Writer fields = {0};
    write_raw(&fields, import.data, import.size);
    CLEANUP(steps_free) Step *step = step_new(tfd_Request_import_graph_tag, &fields, status);
    return step && errand_begin(&importing, false, status) &&
           graph_extend(request->graph, &importing.call, &step, NULL, status) &&
           (read_gradients(request, derivatives, importing.call.reply.body, ret) ||
            call_garbled(&importing.call, status));
}

void TF_AddGradientsWithPrefix(TF_Graph *graph, const char *prefix, TF_Output *y, int ny,
                               TF_Output *x, int nx, TF_Output *dx, TF_Status *status,
                               TF_Output *dy) {
    status_reset(status);
    if (!graph_check(graph, status))
        return;
    if (nx > 0 && !dy) {
        status_format(status, TF_INVALID_ARGUMENT, "dy is NULL");
        return;
    }
    graph_enter(graph);
    add_gradients(&(Request){graph, prefix, y, dx, x, ny, nx}, dy, status);
    graph_leave(graph);
}

void TF_AddGradients(TF_Graph *graph, TF_Output *y, int ny, TF_Output *x, int nx, TF_Output *dx,
                     TF_Status *status, TF_Output *dy) {
    TF_AddGradientsWithPrefix(graph, NULL, y, ny, x, nx, dx, status, dy);
}
