#include "model/model.h"

#include "base/util.h"
#include "graph/original.h"

enum {
    // A node with its attributes, its outputs and its part of a page, beyond its size in a
    // GraphDef.
    BYTES_PER_NODE = 1024
};

static void model_destroy(Object *object) {
    Model *model = (Model *)object;
    graph_unref(model->original);
    session_unref(model->origin);
    provenance_free(model->provenance);
    buffer_unref(model->outline);
    for (int i = 0; i < MODEL_KEPT_PAGES; i++)
        buffer_unref(model->node_pages[i]);
    arena_done(&model->arena);
    free(model);
}

Status *model_new(const Model *kin, Model **ret) {
    static const ObjectClass model_class = {"model", model_destroy};
    CLEANUP(model_unrefp) Model *model = calloc(1, sizeof *model);
    if (!model)
        return status_no_memory();
    object_init(&model->object, &model_class);
    TRY(graph_new_original(&model->original));
    TRY(session_new_origin(model->original, kin ? kin->origin : NULL, &model->origin));
    *ret = take_pointer(&model);
    return NULL;
}

// A GraphDef can give a large constant in a few bytes.
static size_t graph_bytes(Graph *graph, size_t graph_def_size) {
    int node_count = graph_node_count(graph);
    size_t constants = 0;
    for (int id = 0; id < node_count; id++) {
        const Node *node = graph_node(graph, id);
        if (streq(node->type, "Const") && node->outputs[0].tensor.data)
            constants += tensor_bytes(&node->outputs[0].tensor);
    }
    return (constants > graph_def_size ? constants : graph_def_size) +
           (size_t)node_count * BYTES_PER_NODE;
}

bool model_seal(Model *model, size_t graph_def_size, const Model *kin) {
    model->graph_def_size = graph_def_size;
    model->graph_bytes = graph_bytes(model->original, graph_def_size);
    return session_seal(model->origin, kin ? kin->origin : NULL);
}

size_t model_bytes(const Model *model) {
    return model->graph_bytes + (model->outline ? model->outline->size : 0) +
           session_bytes(model->origin);
}

ModelUse *model_use_of(Graph *graph) {
    return graph_matches_original(graph) ? (ModelUse *)graph_keeper(graph) : NULL;
}

// `origin` may be NULL.
static Status *new_session(Graph *graph, Session *origin, const SessionOptions *options,
                           Session **ret) {
    CLEANUP(graph_unrefp) Graph *view = NULL;
    TRY(graph_view_new(graph, &view));
    return origin ? session_new_heir(origin, view, options, ret) : session_new(view, options, ret);
}

Status *model_open(ModelUse *use, Graph *graph, const SessionOptions *options, Session **ret) {
    CLEANUP(session_unrefp) Session *session = NULL;
    TRY(graph_copy_original(graph, use->model->original, &use->object));
    TRY(new_session(graph, use->model->origin, options, &session));
    TRY(graph_view_update(session_graph(session)));
    *ret = take_pointer(&session);
    return NULL;
}

Status *model_new_blank_session(Graph *graph, const SessionOptions *options, Session **ret) {
    const ModelUse *use = (ModelUse *)graph_keeper(graph);
    bool is_blank = use && !use->model->provenance;
    return new_session(graph, is_blank ? use->model->origin : NULL, options, ret);
}
