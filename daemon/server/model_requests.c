// Requests that pin models under names, and list those that are loaded.
#include "base/util.h"
#include "ops/weight_cache.h"
#include "server/handlers.h"
#include "server/model_cache.h"
#include "server/node_messages.h"
#include "server/session_requests.h"
#include "server/store_requests.h"

static Status *copy_text(Task *task, const char *text, ProtobufCBinaryData *ret) {
    *ret = bytes_of(arena_strdup(&task->arena, text), strlen(text));
    return ret->data ? NULL : status_no_memory();
}

static Status *copy_tags(Task *task, const Model *model, char ***ret, size_t *ret_count) {
    char **tags = arena_alloc(&task->arena, model->tag_count, sizeof *tags);
    if (!tags)
        return status_no_memory();
    for (size_t i = 0; i < model->tag_count; i++)
        if (!(tags[i] = arena_strdup(&task->arena, model->tags[i])))
            return status_no_memory();
    *ret = tags;
    *ret_count = model->tag_count;
    return NULL;
}

Status *handle_pin_model(Task *task) {
    const Tfd__PinModel *request = task->request.pin_model;
    char name[STORE_MAX_NAME + 1];
    const char *directory = NULL;
    Graph *graph = NULL;
    TRY(read_name("a model", request->name, name));
    TRY(read_path(task, request->directory, &directory));
    TRY(task_find_graph(task, request->graph, &graph));
    const ModelUse *use = model_use_of(graph);
    if (!use)
        return status_new(CODE_FAILED_PRECONDITION,
                          "only a shared model can be pinned. This graph has been changed or has "
                          "custom ops, or its loading draws random numbers or writes files");
    return model_cache_pin(name, use, directory);
}

Status *handle_unpin_model(Task *task) {
    char name[STORE_MAX_NAME + 1];
    TRY(read_name("a model", task->request.unpin_model->name, name));
    return model_cache_unpin(name);
}

Status *handle_drop_unused_models(Task *task) {
    (void)task;
    model_cache_drop_unused();
    return NULL;
}

static Status *find_pinned(Task *task, const char **ret_directory, ModelUse **ret) {
    const Tfd__OpenModel *request = task->request.open_model;
    char name[STORE_MAX_NAME + 1];
    TRY(read_name("a model", request->name, name));
    ProtobufCBinaryData fingerprint = request->fingerprint;
    if (fingerprint.len != 0 && fingerprint.len != sizeof(XXH128_canonical_t))
        return status_invalid("a fingerprint has %zu bytes", sizeof(XXH128_canonical_t));
    return model_cache_find_pinned(name, fingerprint.len ? (void *)fingerprint.data : NULL,
                                   &task->arena, ret_directory, ret);
}

Status *handle_open_model(Task *task) {
    const Tfd__OpenModel *request = task->request.open_model;
    Graph *graph = NULL;
    const char *directory = NULL;
    SessionOptions options;
    CLEANUP(handle_unrefp) Handle *session = NULL;
    CLEANUP(model_use_unrefp) ModelUse *use = NULL;
    TRY(task_find_graph(task, request->graph, &graph));
    TRY(session_handle_new(task, request->session, request->config, &options, &session));
    TRY(find_pinned(task, &directory, &use));
    TRY(model_open(use, graph, &options, &session->session));

    // The task holds the graph, and the graph the model.
    const Model *model = use->model;
    TRY(reply_with_model(task, graph, &model->digest,
                         request->want_meta_graph ? model->outline : NULL));
    Tfd__Model *reply = task->response.model;
    reply->fingerprint = bytes_of(&model->fingerprint, sizeof model->fingerprint);
    reply->directory = bytes_of(directory, strlen(directory));
    TRY(copy_tags(task, model, &reply->tags, &reply->n_tags));
    return connection_add(task->connection, session);
}

static Status *list_model(const CachedModel *cached, void *context) {
    Task *task = context;
    Tfd__Models *reply = task->response.models;
    Tfd__ModelInfo *info = NULL;
    TRY(task_append_message(task, &tfd__model_info__descriptor, &reply->models, &reply->n_models,
                            &info));
    info->number = cached->number;
    info->size = cached->bytes;
    info->users = cached->users;
    info->idle_us = (uint64_t)cached->idle_ns / 1000;
    TRY(copy_text(task, cached->name ? cached->name : "", &info->name));
    TRY(copy_text(task, cached->directory, &info->directory));
    return copy_tags(task, cached->model, &info->tags, &info->n_tags);
}

Status *handle_list_models(Task *task) {
    Tfd__Models *reply = NULL;
    TRY(task_reply_with(task, TFD__RESPONSE__KIND_MODELS, &reply));
    return model_cache_each(list_model, task);
}

void report_model_stats(Tfd__Stats *stats) {
    ModelCounts counts = model_cache_counts();
    stats->models = counts.models;
    stats->model_bytes = counts.bytes;
    stats->model_loads = counts.loads;
    stats->plans_made = session_plans_made();
    stats->bytes_packed = weight_bytes_packed();
    stats->bytes_hashed = weight_bytes_hashed() + provenance_bytes_compared();
}
