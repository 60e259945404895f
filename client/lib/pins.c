// The models that the daemon has loaded, and the names under which some are pinned.
#include "base/util.h"
#include "client.h"
#include "fields.h"
#include "graph.h"
#include "inventory.h"
#include "tfd/client.h"

static bool pin(const char *name, TF_Graph *graph, TF_Status *status) {
    if (!check_given(name, "name", status) || !graph_check(graph, status))
        return false;
    CLEANUP(client_release) Connection *connection = client_connect(status);
    CLEANUP(call_done) Call call = {.connection = connection};
    uint64_t id = connection ? graph_locate(graph, connection, status) : 0;
    process_lock();
    const Model *model = graph->model;
    process_unlock();
    tfd_PinModel request = {from_text(name), id, from_text(model ? model->directory : NULL)};
    return id &&
           call_ask(&call, tfd_Request_pin_model_tag, tfd_PinModel_fields, &request, -1, status);
}

void TFD_PinModel(const char *name, TF_Graph *graph, TF_Status *status) {
    pin(name, graph, status);
}

void TFD_UnpinModel(const char *name, TF_Status *status) {
    CLEANUP(call_done) Call call = {0};
    if (check_given(name, "name", status))
        call_alone(&call, tfd_Request_unpin_model_tag, tfd_UnpinModel_fields,
                   &(tfd_UnpinModel){from_text(name)}, status);
}

void TFD_DropUnusedModels(TF_Status *status) {
    status_reset(status);
    CLEANUP(call_done) Call call = {0};
    call_alone(&call, tfd_Request_drop_unused_models_tag, tfd_DropUnusedModels_fields,
               &(tfd_DropUnusedModels){0}, status);
}

static bool visit_model(Wire info, void (*visit)(void *context, const TFD_ModelInfo *model),
                        void *context, TF_Status *status) {
    CLEANUP(model_free) Model *model = calloc(1, sizeof *model);
    if (!model ||
        !model_read_origin(model, info, tfd_ModelInfo_directory_tag, tfd_ModelInfo_tags_tag) ||
        !copy_field(info, tfd_ModelInfo_name_tag, &model->name))
        return fail_no_memory(status);
    int tag_count = 0;
    while (model->tags[tag_count])
        tag_count++;
    visit(context,
          &(TFD_ModelInfo){.id = find_number(info, tfd_ModelInfo_number_tag),
                           .name = model->name,
                           .export_dir = model->directory,
                           .tags = (const char *const *)model->tags,
                           .tag_count = tag_count,
                           .bytes = (int64_t)find_number(info, tfd_ModelInfo_size_tag),
                           .users = (int64_t)find_number(info, tfd_ModelInfo_users_tag),
                           .idle_us = (int64_t)find_number(info, tfd_ModelInfo_idle_us_tag)});
    return true;
}

void TFD_ListModels(void (*visit)(void *context, const TFD_ModelInfo *model), void *context,
                    TF_Status *status) {
    CLEANUP(call_done) Call call = {0};
    bool going = check_given(visit, "visitor", status) &&
                 call_alone(&call, tfd_Request_list_models_tag, tfd_ListModels_fields,
                            &(tfd_ListModels){0}, status);
    for (Wire info; going && next_bytes(&call.reply.body, tfd_Models_models_tag, &info);)
        going = visit_model(info, visit, context, status);
}
