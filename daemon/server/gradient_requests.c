// The request for the nodes that compute a graph's gradients.
#include "base/util.h"
#include "graph/gradients/differentiate.h"
#include "server/handlers.h"
#include "server/node_messages.h"

static Status *read_request(Task *task, Graph *graph, Differentiation *ret) {
    const Tfd__Differentiate *request = task->request.differentiate;
    *ret = (Differentiation){request->has_prefix ? request->prefix : NULL,
                             .y_count = (int)request->n_ys, .x_count = (int)request->n_xs};
    if (request->n_dys > 0 && request->n_dys != request->n_ys)
        return status_invalid("%zu ys have %zu initial gradients", request->n_ys, request->n_dys);
    if (request->n_dys > 0)
        TRY(resolve_ports(task, graph, request->dys, request->n_dys, &ret->dys));
    TRY(resolve_ports(task, graph, request->ys, request->n_ys, &ret->ys));
    return resolve_ports(task, graph, request->xs, request->n_xs, &ret->xs);
}

static void describe_source(Source source, Tfd__Source *message) {
    message->node = (char *)source.node;
    message->index = source.index;
}

static Status *describe_mappings(Task *task, const Derivatives *derivatives,
                                 Tfd__ImportGraph *import) {
    size_t count = import->n_input_mappings = derivatives->mapping_count;
    Tfd__Source **sources = NULL;
    Tfd__Port **targets = NULL;
    TRY(task_new_messages(task, &tfd__input_mapping__descriptor, count, &import->input_mappings));
    TRY(task_new_messages(task, &tfd__source__descriptor, count, &sources));
    TRY(task_new_messages(task, &tfd__port__descriptor, count, &targets));
    for (size_t i = 0; i < count; i++) {
        const InputMapping *mapping = &derivatives->mappings[i];
        describe_source(mapping->source, sources[i]);
        targets[i]->node = (uint32_t)mapping->target.node->id;
        targets[i]->index = mapping->target.index;
        import->input_mappings[i]->source = sources[i];
        import->input_mappings[i]->target = targets[i];
    }
    return NULL;
}

static Status *describe_results(Task *task, const Source *results, size_t count,
                                Tfd__Derivatives *reply) {
    Tfd__ImportGraph *import = reply->import;
    TRY(task_new_messages(task, &tfd__source__descriptor, count, &import->return_outputs));
    reply->reached = arena_alloc(&task->arena, count, sizeof *reply->reached);
    if (!reply->reached)
        return status_no_memory();
    for (size_t i = 0; i < count; i++) {
        if (!results[i].node)
            continue;
        describe_source(results[i], import->return_outputs[import->n_return_outputs++]);
        reply->reached[reply->n_reached++] = (uint32_t)i;
    }
    return NULL;
}

Status *handle_differentiate(Task *task) {
    Graph *graph = NULL;
    Differentiation request;
    TRY(task_find_graph(task, task->request.differentiate->graph, &graph));
    TRY(read_request(task, graph, &request));
    CLEANUP(writer_done) Writer writer = {0};
    CLEANUP(buffer_unrefp) Buffer *graph_def = NULL;
    Derivatives derivatives;
    TRY(graph_differentiate(graph, &request, &task->ticket.cancel, &task->arena, &writer,
                            &derivatives));
    TRY(writer_finish(&writer, &graph_def));
    TRY(task_hold(task, graph_def));

    Tfd__Derivatives *reply = NULL;
    Tfd__ImportGraph **import = NULL;
    TRY(task_reply_with(task, TFD__RESPONSE__KIND_DERIVATIVES, &reply));
    TRY(task_new_messages(task, &tfd__import_graph__descriptor, 1, &import));
    reply->import = *import;
    reply->import->graph_def = bytes_of(graph_def->data, graph_def->size);
    TRY(describe_mappings(task, &derivatives, reply->import));
    return describe_results(task, derivatives.results, (size_t)request.x_count, reply);
}
