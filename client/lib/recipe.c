#include "recipe.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/util.h"
#include "buffer.h"
#include "fields.h"
#include "kernel.h"
#include "proto/region.h"

enum {
    // A smaller GraphDef is not worth one of the program's descriptors.
    MIN_BLOB_SIZE = 1 << 20
};

static bool copy_text(const char *text, char **ret) {
    *ret = text ? strdup(text) : NULL;
    return *ret || !text;
}

void steps_free(Step **first) {
    while (*first) {
        Step *step = *first;
        *first = step->next;
        if (step->blob >= 0)
            close(step->blob);
        bytes_free(&step->fields);
        free(step);
    }
}

Step *step_new(uint32_t tag, Writer *fields, TF_Status *status) {
    Step *step = fields->failed ? NULL : malloc(sizeof *step);
    uint8_t *fitted = step ? realloc(fields->data, fields->size + 1) : NULL;
    if (!fitted) {
        free(step);
        fail_no_memory(status);
        return NULL;
    }
    *step = (Step){tag, -1, {fitted, fields->size}};
    *fields = (Writer){0};
    return step;
}

Step *step_new_import(Writer *fields, Wire graph_def, bool may_use_blob, TF_Status *status) {
    int blob = -1;
    if (may_use_blob && graph_def.size >= MIN_BLOB_SIZE &&
        blob_create(graph_def.data, graph_def.size, &blob) == 0)
        blob = above_standard_streams(blob);
    if (blob < 0)
        write_wire(fields, tfd_ImportGraph_graph_def_tag, graph_def);
    Step *step = step_new(tfd_Request_import_graph_tag, fields, status);
    if (step)
        step->blob = blob;
    else if (blob >= 0)
        close(blob);
    return step;
}

static void write_blob(Writer *request, int blob) {
    CLEANUP(mapping_done) Mapping mapping = {0};
    if (blob_map(blob, &mapping) < 0)
        request->failed = true;
    else
        write_bytes(request, tfd_ImportGraph_graph_def_tag, mapping.data, mapping.size);
}

static_assert(tfd_AddNode_graph_tag == tfd_ImportGraph_graph_tag &&
                  tfd_EditNode_graph_tag == tfd_ImportGraph_graph_tag,
              "every step names its graph alike");

bool step_apply(const Step *step, Call *call, uint64_t graph_id, TF_Status *status) {
    bool attaches = step->blob >= 0 && call->connection->passes_descriptors;
    Writer *request = &call->request;
    request->size = 0;
    call->takes_shapeless_ops = step->takes_shapeless_ops;
    size_t opened = write_open(request, step->tag);
    write_number(request, tfd_ImportGraph_graph_tag, graph_id);
    write_raw(request, step->fields.data, step->fields.size);
    if (attaches)
        write_number(request, tfd_ImportGraph_attached_tag, true);
    else if (step->blob >= 0)
        write_blob(request, step->blob);
    write_close(request, opened);
    if (!call_perform(call, attaches ? step->blob : -1, status))
        return false;
    // Processes that import the same GraphDef then keep one copy between them.
    if (attaches && call->frame.has_descriptor)
        dup3(call->frame.descriptor, step->blob, O_CLOEXEC);
    return true;
}

static void forget_origin(Model *model) {
    for (char **tag = model->tags; tag && *tag; tag++)
        free(*tag);
    free(take_pointer(&model->tags));
    free(take_pointer(&model->directory));
}

void model_free(Model **model) {
    if (!*model)
        return;
    forget_origin(*model);
    free((*model)->name);
    bytes_free(&(*model)->config);
    free(take_pointer(model));
}

static bool keep_tags(Model *model, const char *const *tags, int count) {
    model->tags = calloc((size_t)count + 1, sizeof *model->tags);
    for (int i = 0; model->tags && i < count; i++)
        if (!copy_text(tags[i], &model->tags[i]))
            return false;
    return model->tags;
}

Model *model_new(const char *directory, const char *const *tags, int tag_count, Wire config,
                 TF_Status *status) {
    Model *model = calloc(1, sizeof *model);
    if (model) {
        // What cannot be resolved cannot be loaded either, and loading says why.
        model->directory = realpath(directory, NULL);
        bool is_named =
            model->directory || (errno != ENOMEM && copy_text(directory, &model->directory));
        if (is_named && keep_tags(model, tags, tag_count) && bytes_copy(config, &model->config))
            return model;
    }
    model_free(&model);
    fail_no_memory(status);
    return NULL;
}

Model *model_new_pinned(const char *name, Wire config, TF_Status *status) {
    Model *model = calloc(1, sizeof *model);
    if (model && copy_text(name, &model->name) && bytes_copy(config, &model->config))
        return model;
    model_free(&model);
    fail_no_memory(status);
    return NULL;
}

bool copy_field(Wire message, uint32_t tag, char **ret) {
    Wire text = find_bytes(message, tag);
    *ret = text.size > 0 ? strndup((const char *)text.data, text.size) : NULL;
    return *ret || text.size == 0;
}

bool model_read_origin(Model *model, Wire message, uint32_t directory_tag, uint32_t tags_tag) {
    size_t count = 0;
    Wire tag;
    for (Wire rest = message; next_bytes(&rest, tags_tag, &tag);)
        count++;
    forget_origin(model);
    char **next = model->tags = calloc(count + 1, sizeof *model->tags);
    for (Wire rest = message; next && next_bytes(&rest, tags_tag, &tag);)
        if (!(*next++ = strndup((const char *)tag.data, tag.size)))
            return false;
    return next && copy_field(message, directory_tag, &model->directory);
}

static bool check_unchanged(const Model *model, TF_Status *status) {
    return !model->changed ||
           FAIL(status, TF_DATA_LOSS,
                "the model in %s has changed since it was loaded, and the daemon's copy is gone; "
                "load it again",
                model->directory);
}

static bool read_model(Model *model, Call *call, TF_Buffer *meta_graph, TF_Status *status) {
    Wire bytes = {0};
    tfd_Model reply = {.meta_graph = into_bytes(&bytes)};
    if (!call_read(call, tfd_Response_model_tag, tfd_Model_fields, &reply, status))
        return false;
    if (!model->has_digest) {
        memcpy(model->digest, reply.digest, sizeof model->digest);
        memcpy(model->fingerprint, reply.fingerprint, sizeof model->fingerprint);
        if (model->name && !model_read_origin(model, call->reply.body, tfd_Model_directory_tag,
                                              tfd_Model_tags_tag))
            return fail_no_memory(status);
    }
    model->has_digest = true;
    model->changed = memcmp(model->digest, reply.digest, sizeof model->digest) != 0;
    return check_unchanged(model, status) &&
           buffer_fill(meta_graph, bytes.data, bytes.size, status);
}

// The same version as the first time, if that is still to be had: else its files will do.
static bool ask_for_model(const Model *model, Call *call, const tfd_LoadSavedModel *load,
                          TF_Status *status) {
    if (model->name) {
        Wire fingerprint = {model->fingerprint, model->has_digest ? sizeof model->fingerprint : 0};
        tfd_OpenModel open = {load->session, load->graph,           from_text(model->name),
                              load->config,  load->want_meta_graph, from_bytes(&fingerprint)};
        if (call_ask(call, tfd_Request_open_model_tag, tfd_OpenModel_fields, &open, -1, status))
            return true;
        if (!model->has_digest || call->reply.code != TF_NOT_FOUND)
            return false;
        if (!model->directory)
            return FAIL(status, TF_DATA_LOSS, "the model that was pinned as '%s' is gone",
                        model->name);
        status_reset(status);
    }
    return call_ask(call, tfd_Request_load_saved_model_tag, tfd_LoadSavedModel_fields, load, -1,
                    status);
}

bool model_apply(Model *model, Connection *connection, uint64_t graph_id, Wire run_options,
                 TF_Buffer *meta_graph, uint64_t *ret_session_id, TF_Status *status) {
    if (!check_unchanged(model, status))
        return false;
    tfd_LoadSavedModel request = {.session = connection_new_id(connection),
                                  .graph = graph_id,
                                  .directory = from_text(model->directory),
                                  .tags = from_texts(model->tags),
                                  .config = from_bytes(&model->config),
                                  .run_options = from_bytes(&run_options),
                                  .want_meta_graph = meta_graph != NULL};
    CLEANUP(call_done) Call call = {.connection = connection};
    if (!ask_for_model(model, &call, &request, status) ||
        !read_model(model, &call, meta_graph, status)) {
        connection_delete(connection, request.session);
        kernels_forget(request.session);
        return false;
    }
    *ret_session_id = request.session;
    return true;
}
