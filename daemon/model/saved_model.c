#include "model/saved_model.h"

#include "base/util.h"
#include "graph/original.h"
#include "graph/unpack.h"
#include "model/checkpoint.h"
#include "model/digest_files.h"

typedef Tensorflow__MetaGraphDef Outline;
typedef Tensorflow__CollectionDef Collection;

typedef struct Loader {
    DigestFiles files; // first, so that the host's `files` leads back to the loader
    Host host;
    const char *directory;
    Graph *graph;
    Session *session;
    Runner runner;
    ModelFile file;
    const MetaGraph *chosen;
    Arena arena;

    // Old savers have a RestoreV2 for each variable, so the checkpoint stays open between them.
    const char *checkpoint_prefix;
    Checkpoint *checkpoint;

    // The paths that are fed to a run: each asset's, then the checkpoint's.
    Port *feeds;
    Tensor *paths;
    int feed_count;
    int asset_count;
} Loader;

static void loader_done(Loader *loader) {
    for (int i = 0; i < loader->feed_count; i++)
        tensor_done(&loader->paths[i]);
    checkpoint_close(loader->checkpoint);
    session_unref(loader->session);
    model_file_done(&loader->file);
    arena_done(&loader->arena);
    digest_files_done(&loader->files);
}

// The data stays out of the digest: the index, which is in it, holds the data's checksums.
static Status *restore(Host *host, const char *prefix, const TString *names, const TString *slices,
                       int count, Tensor *const *outputs) {
    Loader *loader = (Loader *)host->files;
    if (!loader->checkpoint_prefix || !streq(prefix, loader->checkpoint_prefix))
        return checkpoint_restore(host, prefix, names, slices, count, outputs);
    if (!loader->checkpoint)
        TRY(checkpoint_open(prefix, host->files, loader->files.inner, &loader->checkpoint));
    return checkpoint_read(loader->checkpoint, host->cancel, names, slices, count, outputs);
}

// In these maps, as in any, the last entry for a key is the one that counts.
static const Collection *find_collection(const Outline *outline, const char *key) {
    for (size_t i = outline->n_collection_def; i-- > 0;)
        if (streq(outline->collection_def[i]->key, key))
            return outline->collection_def[i]->value;
    return NULL;
}

static const Tensorflow__SignatureDef *find_signature(const Outline *outline, const char *key) {
    for (size_t i = outline->n_signature_def; i-- > 0;)
        if (streq(outline->signature_def[i]->key, key))
            return outline->signature_def[i]->value;
    return NULL;
}

static const char *tensor_name(const Tensorflow__TensorInfo *info) {
    return info && info->encoding_case == TENSORFLOW__TENSOR_INFO__ENCODING_NAME ? info->name : "";
}

static Status *init_op_from_signature(const Tensorflow__SignatureDef *signature, const char **ret) {
    for (size_t i = signature->n_outputs; i-- > 0;) {
        if (streq(signature->outputs[i]->key, INIT_SIGNATURE)) {
            *ret = tensor_name(signature->outputs[i]->value);
            return NULL;
        }
    }
    return status_new(CODE_FAILED_PRECONDITION, "the signature " INIT_SIGNATURE " names no op");
}

// Gives "" if there is none.
static Status *find_init_op(const Outline *outline, const char **ret) {
    const Tensorflow__SignatureDef *signature = find_signature(outline, INIT_SIGNATURE);
    if (signature)
        return init_op_from_signature(signature, ret);
    const Collection *ops = find_collection(outline, "saved_model_main_op");
    if (!ops)
        ops = find_collection(outline, "legacy_init_op");
    if (ops && (ops->kind_case != TENSORFLOW__COLLECTION_DEF__KIND_NODE_LIST ||
                ops->node_list->n_value != 1))
        return status_new(CODE_FAILED_PRECONDITION, "the model must name exactly one init op");
    *ret = ops ? ops->node_list->value[0] : "";
    return NULL;
}

// `path` is NULL if there was no memory for it.
static Status *add_feed(Loader *loader, const char *name, const char *path) {
    if (!path)
        return status_no_memory();
    Shape scalar = shape_scalar();
    Tensor *value = &loader->paths[loader->feed_count];
    TRY(graph_find_port(loader->graph, name, &loader->feeds[loader->feed_count]));
    TRY(tensor_new(DT_STRING, &scalar, value));
    loader->feed_count++;
    return tstring_set(value->data, path, strlen(path));
}

static Status *add_asset(Loader *loader, const Tensorflow__AssetFileDef *asset) {
    const char *assets = model_path(&loader->arena, loader->directory, "assets");
    const char *path = assets ? model_path(&loader->arena, assets, asset->filename) : NULL;
    return status_prefix(add_feed(loader, tensor_name(asset->tensor_info), path), "asset %s",
                         asset->filename);
}

// Older models list their assets in a collection.
static Status *feed_assets(Loader *loader, const Outline *outline) {
    const Collection *older = find_collection(outline, "saved_model_assets");
    bool use_older = outline->n_asset_file_def == 0 && older &&
                     older->kind_case == TENSORFLOW__COLLECTION_DEF__KIND_ANY_LIST;
    size_t count = use_older ? older->any_list->n_value : outline->n_asset_file_def;
    loader->feeds = arena_alloc(&loader->arena, count + 1, sizeof *loader->feeds);
    loader->paths = arena_alloc(&loader->arena, count + 1, sizeof *loader->paths);
    if (!loader->feeds || !loader->paths)
        return status_no_memory();

    for (size_t i = 0; i < count; i++) {
        const Tensorflow__AssetFileDef *asset = use_older ? NULL : outline->asset_file_def[i];
        if (use_older) {
            ProtobufCBinaryData packed = older->any_list->value[i]->value;
            TRY(proto_unpack(&tensorflow__asset_file_def__descriptor,
                             (Wire){packed.data, packed.len}, &loader->arena, &asset));
        }
        TRY(add_asset(loader, asset));
    }
    return NULL;
}

static Status *run_target(Loader *loader, const char *name, int feed_count) {
    Port target;
    TRY(graph_find_port(loader->graph, name, &target));
    RunRequest request = {
        .feeds = loader->feeds,
        .feed_values = loader->paths,
        .feed_count = feed_count,
        .targets = &target.node,
        .target_count = 1,
        .once = true,
    };
    return loader->runner.run(loader->runner.context, &request, &loader->host);
}

// NULL when there is no memory.
static const char *variables_prefix(Loader *loader) {
    return model_path(&loader->arena, loader->directory, "variables/variables");
}

// A model with no index file has no variables to restore.
static Status *restore_variables(Loader *loader, const Tensorflow__SaverDef *saver) {
    const char *prefix = variables_prefix(loader);
    const char *index = prefix ? index_path(&loader->arena, prefix) : NULL;
    if (!index)
        return status_no_memory();
    bool is_directory = false;
    Status *status = loader->host.files->stat(loader->host.files, index, &is_directory);
    if (status && status->code == CODE_NOT_FOUND) {
        status_free(status);
        return NULL;
    }
    TRY(status);
    loader->checkpoint_prefix = prefix;
    TRY(add_feed(loader, saver->filename_tensor_name, prefix));
    return run_target(loader, saver->restore_op_name, loader->feed_count);
}

static Status *initialize(Loader *loader, const char *path, const Outline *outline) {
    const char *init_op = "";
    TRY(status_prefix(find_init_op(outline, &init_op), "%s", path));
    TRY(status_prefix(feed_assets(loader, outline), "%s", path));
    loader->asset_count = loader->feed_count;
    if (outline->saver_def)
        TRY(status_prefix(restore_variables(loader, outline->saver_def), "restoring variables"));
    if (*init_op)
        TRY(status_prefix(run_target(loader, init_op, loader->asset_count),
                          "initializing the model"));
    return NULL;
}

static void release_contents(void *contents) {
    buffer_unref(contents);
}

static Status *share_meta_graph(const Loader *loader, Buffer **ret) {
    Buffer *contents = loader->file.contents;
    Wire bytes = loader->chosen->bytes;
    TRY(buffer_wrap((void *)bytes.data, bytes.size, release_contents, contents, ret));
    buffer_ref(contents);
    return NULL;
}

static Status *borrow_host(Loader *loader, const Host *host) {
    TRY(digest_files_init(&loader->files, host->files));
    loader->host = *host;
    loader->host.files = &loader->files.files;
    loader->host.restore = restore;
    return NULL;
}

static Status *import(Loader *loader, const char *path, const MetaGraph *chosen,
                      ShapeCaller shapes) {
    return status_prefix(graph_import(loader->graph, chosen->graph_def.data, chosen->graph_def.size,
                                      &(ImportOptions){.shapes = shapes}, loader->host.cancel),
                         "%s", path);
}

static Status *run_in_session(void *session, const RunRequest *request, Host *host) {
    return session_run(session, request, host, NULL);
}

static Status *read_model_file(Loader *loader, const SavedModelRequest *request, const Host *host) {
    loader->directory = request->directory;
    TRY(borrow_host(loader, host));
    TRY(model_file_read(&loader->file, loader->host.files, request->directory, host->cancel));
    return model_file_choose(&loader->file, request->tags, (size_t)request->tag_count,
                             &loader->chosen);
}

static Status *load_alone(Graph *graph, const SavedModelRequest *request, const Host *host,
                          SavedModel *ret) {
    CLEANUP(loader_done) Loader loader = {.graph = graph};
    TRY(read_model_file(&loader, request, host));
    TRY(import(&loader, loader.file.path, loader.chosen, request->shapes));
    TRY(model_new_blank_session(graph, &request->options, &loader.session));
    loader.graph = session_graph(loader.session);
    TRY(graph_view_update(loader.graph));
    loader.runner = (Runner){run_in_session, loader.session};
    TRY(initialize(&loader, loader.file.path, loader.chosen->outline));
    TRY(share_meta_graph(&loader, &ret->meta_graph));
    ret->session = take_pointer(&loader.session);
    ret->digest = digest_files_result(&loader.files);
    return NULL;
}

// ---- Sharing ----

typedef struct Sharing {
    ModelSource source;
    FileChanges no_changes;
    const SavedModelRequest *request;
    Files *client_files;
    Loader *loader;
    bool must_load_alone;
} Sharing;

// The failure that makes the loading start again, for this client only.
static Status *give_up(Sharing *sharing) {
    sharing->must_load_alone = true;
    return status_new(CODE_ABORTED, "the model cannot be shared");
}

static Sharing *sharing_of(FileChanges *changes) {
    return (Sharing *)((char *)changes - offsetof(Sharing, no_changes));
}

static Status *refuse_create(FileChanges *changes, const char *path, NewFile **ret) {
    (void)path, (void)ret;
    return give_up(sharing_of(changes));
}

static Status *refuse_rename(FileChanges *changes, const Rename *renames, size_t count) {
    (void)renames, (void)count;
    return give_up(sharing_of(changes));
}

static void refuse_remove(FileChanges *changes, const char *path) {
    (void)path;
    sharing_of(changes)->must_load_alone = true;
}

static bool matches(ModelSource *source, const Model *model) {
    Sharing *sharing = (Sharing *)source;
    const char *prefix = variables_prefix(sharing->loader);
    return prefix && model->provenance &&
           (!model->has_assets || streq(model->directory, sharing->request->directory)) &&
           provenance_holds(model->provenance, sharing->client_files, prefix);
}

static Status *describe(Model *model, const Sharing *sharing) {
    const SavedModelRequest *request = sharing->request;
    const Loader *loader = sharing->loader;
    const char **tags = arena_alloc(&model->arena, (size_t)request->tag_count, sizeof *tags);
    model->directory = arena_strdup(&model->arena, request->directory);
    if (!tags || !model->directory)
        return status_no_memory();
    for (int i = 0; i < request->tag_count; i++)
        if (!(tags[i] = arena_strdup(&model->arena, request->tags[i])))
            return status_no_memory();
    model->tags = tags;
    model->tag_count = (size_t)request->tag_count;
    model->has_assets = loader->asset_count > 0;
    model->digest = digest_files_result(&loader->files);
    XXH128_hash_t parts[] = {
        sharing->source.key,
        XXH128_hashFromCanonical(&model->digest),
        XXH3_128bits(model->directory, model->has_assets ? strlen(model->directory) : 0),
    };
    XXH128_canonicalFromHash(&model->fingerprint, XXH3_128bits(parts, sizeof parts));
    return meta_graph_outline(loader->chosen, &model->outline);
}

// Every file is closed by the end, as a provenance needs.
static Status *fill_origin(Model *model, Sharing *sharing) {
    Loader *loader = sharing->loader;
    Witness witness =
        witness_for(model->provenance, sharing->client_files, &sharing->source.waiting_since);
    loader->files.inner = &witness.files;
    loader->host.changes = &sharing->no_changes;
    loader->graph = model->original;
    loader->runner = (Runner){run_in_session, model->origin};
    Status *status = import(loader, loader->file.path, loader->chosen, (ShapeCaller){0});
    if (!status)
        status = initialize(loader, loader->file.path, loader->chosen->outline);
    checkpoint_close(take_pointer(&loader->checkpoint));
    loader->files.inner = sharing->client_files;
    sharing->must_load_alone |= graph_has_sought_custom_op(model->original);
    return status;
}

static Status *load_origin(ModelSource *source, const Model *kin, Model **ret) {
    Sharing *sharing = (Sharing *)source;
    const char *prefix = variables_prefix(sharing->loader);
    if (!prefix)
        return status_no_memory();
    CLEANUP(model_unrefp) Model *model = NULL;
    TRY(model_new(kin, &model));
    TRY(provenance_new(prefix, &model->provenance));
    TRY(fill_origin(model, sharing));
    if (sharing->must_load_alone ||
        !model_seal(model, sharing->loader->chosen->graph_def.size, kin))
        return give_up(sharing);
    TRY(describe(model, sharing));
    *ret = take_pointer(&model);
    return NULL;
}

// The rest of the file counts too, since it is part of the digest.
static XXH128_hash_t key_of(const Loader *loader) {
    XXH128_canonical_t file = digest_files_result(&loader->files);
    return XXH3_128bits_withSeed(&file, sizeof file,
                                 (uint64_t)(loader->chosen - loader->file.meta_graphs));
}

static Status *load_shared(Graph *graph, const SavedModelRequest *request, const Host *host,
                           SavedModel *ret, bool *ret_must_load_alone) {
    CLEANUP(loader_done) Loader loader = {0};
    CLEANUP(model_use_unrefp) ModelUse *use = NULL;
    TRY(read_model_file(&loader, request, host));
    Sharing sharing = {{key_of(&loader), matches, load_origin},
                       {refuse_create, refuse_rename, refuse_remove},
                       request,
                       host->files,
                       &loader};
    Status *status = request->provider(&sharing.source, host->cancel, &use);
    *ret_must_load_alone = sharing.must_load_alone;
    TRY(status);
    TRY(model_open(use, graph, &request->options, &loader.session));
    TRY(share_meta_graph(&loader, &ret->meta_graph));
    ret->session = take_pointer(&loader.session);
    ret->digest = use->model->digest;
    return NULL;
}

Status *saved_model_load(Graph *graph, const SavedModelRequest *request, Host *host,
                         SavedModel *ret) {
    if (graph_node_count(graph) > 0)
        return status_invalid("a SavedModel can be loaded only into an empty graph");
    if (graph_is_empty(graph)) {
        bool must_load_alone = false;
        Status *status = load_shared(graph, request, host, ret, &must_load_alone);
        if (!must_load_alone)
            return status;
        status_free(status);
    }
    return load_alone(graph, request, host, ret);
}

Status *saved_model_rehearse(Graph *graph, const char *directory, const ModelFile *file,
                             const MetaGraph *chosen, Host *host, Runner runner) {
    CLEANUP(loader_done) Loader loader = {.directory = directory, .graph = graph, .runner = runner};
    TRY(borrow_host(&loader, host));
    TRY(import(&loader, file->path, chosen, (ShapeCaller){0}));
    return initialize(&loader, file->path, chosen->outline);
}

void saved_model_done(SavedModel *model) {
    session_unref(model->session);
    buffer_unref(model->meta_graph);
    *model = (SavedModel){0};
}

Status *saved_model_describe(Files *files, const char *directory, Buffer **ret) {
    CLEANUP(model_file_done) ModelFile file = {0};
    TRY(model_file_read(&file, files, directory, NULL));
    return model_file_summarize(&file, ret);
}
