#include "model/model.h"

#include "base/util.h"
#include "graph/original.h"

enum {
    // A node with its attributes, its outputs and its name, beyond their size in a GraphDef.
    BYTES_PER_NODE = 1024
};

static void model_destroy(Object *object) {
    Model *model = (Model *)object;
    graph_unref(model->original);
    session_unref(model->origin);
    provenance_free(model->provenance);
    buffer_unref(model->outline);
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

size_t model_bytes(const Model *model) {
    return model->graph_def_size + (size_t)graph_node_count(model->original) * BYTES_PER_NODE +
           (model->outline ? model->outline->size : 0) + session_bytes(model->origin);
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
