#include "model/model.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "tfd/client.h"

static const char MODEL_HINT[] =
    "MODEL is a SavedModel's folder, a frozen graph (.pb or .pbtxt) or a pinned name";

static bool has_saved_model(const char *directory) {
    AUTO_FREE char *binary = format("%s/saved_model.pb", directory);
    AUTO_FREE char *text = format("%s/saved_model.pbtxt", directory);
    return access(binary, F_OK) == 0 || access(text, F_OK) == 0;
}

// As TensorFlow Serving chooses among the folders 1, 2, 3... NULL if there is no such folder.
static char *find_latest_version(const char *path) {
    DIR *directory = opendir(path);
    if (!directory)
        return NULL;
    char *latest = NULL;
    unsigned long long highest = 0;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        char *end;
        unsigned long long version = strtoull(entry->d_name, &end, 10);
        AUTO_FREE char *candidate =
            format("%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/", entry->d_name);
        if (isdigit((unsigned char)entry->d_name[0]) && !*end && version >= highest &&
            has_saved_model(candidate)) {
            free(latest);
            latest = take(&candidate);
            highest = version;
        }
    }
    closedir(directory);
    return latest;
}

// People give the folder above a model's, or one of those in it.
static Error *suggest_nearby(Error *error, const char *path) {
    AUTO_FREE char *found = NULL;
    DIR *directory = error && !has_saved_model(path) ? opendir(path) : NULL;
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        AUTO_FREE char *candidate = format("%s/%s", path, entry->d_name);
        if (has_saved_model(candidate) || fnmatch("*.pb?(txt)", entry->d_name, FNM_EXTMATCH) == 0)
            join(&found, ", ", candidate);
    }
    if (directory)
        closedir(directory);
    return found ? error_hint(error, "try %.500s", found) : error;
}

typedef struct PinSearch {
    Model *model;
    char *others; // the pinned names
} PinSearch;

static void consider_pin(void *context, const TFD_ModelInfo *info) {
    PinSearch *search = context;
    Model *model = search->model;
    if (!info->name)
        return;
    join(&search->others, ", ", info->name);
    if (strcmp(info->name, model->path) == 0) {
        model->is_pinned = true;
        model->pinned_size = (uint64_t)info->bytes;
        model->directory = info->export_dir ? format("%s", info->export_dir) : NULL;
    }
}

// Its signatures come with its session, so this loads it too.
static Error *open_pinned(Model *model) {
    AUTO_STATUS TF_Status *status = allocated(TF_NewStatus());
    TF_SessionOptions *options = allocated(TF_NewSessionOptions());
    TF_Buffer *bytes = allocated(TF_NewBuffer());
    model->graph = allocated(TF_NewGraph());
    model->session = TFD_OpenModel(options, model->path, model->graph, bytes, status);
    Error *error = error_from_status(status, EXIT_BAD_MODEL);
    if (!error && model->directory)
        error = description_of_meta_graph((Span){bytes->data, bytes->length}, &model->description);
    TF_DeleteBuffer(bytes);
    TF_DeleteSessionOptions(options);
    return error;
}

// `reason` is why the path cannot be opened.
static Error *open_by_name(Model *model, int reason) {
    PinSearch search = {model};
    TFD_ListModels(consider_pin, &search, NULL);
    AUTO_FREE char *pinned = search.others;
    if (model->is_pinned)
        return open_pinned(model);
    Error *error = error_new(EXIT_BAD_MODEL, "cannot open %s: %s", model->path, strerror(reason));
    return error_hint(error, "%s%s%s", MODEL_HINT, pinned ? ": " : "", pinned ? pinned : "");
}

Error *model_open(Model *model, const char *path) {
    *model = (Model){.path = path};
    struct stat info;
    if (stat(path, &info) != 0)
        return open_by_name(model, errno);
    AUTO_FREE char *copy = allocated(strdup(path));
    Span name = span_of(basename(copy));
    char *version =
        S_ISDIR(info.st_mode) && !has_saved_model(path) ? find_latest_version(path) : NULL;
    if (S_ISDIR(info.st_mode))
        model->directory = version ? version : allocated(strdup(path));
    else if (span_equals(name, "saved_model.pb") || span_equals(name, "saved_model.pbtxt"))
        model->directory = allocated(strdup(dirname(copy)));
    if (!model->directory)
        return NULL;
    return suggest_nearby(description_read(model->directory, &model->description),
                          model->directory);
}

Error *model_choose(const Model *model, const char *tags, const MetaGraph **ret) {
    *ret = NULL;
    if (model->directory)
        return description_choose(&model->description, tags, ret);
    return tags ? error_new(EXIT_USAGE, "%s is a graph file, which has no tags", model->path)
                : NULL;
}

uint64_t model_size(const Model *model) {
    if (model->is_pinned)
        return model->pinned_size;
    char *roots[] = {(char *)(model->directory ? model->directory : model->path), NULL};
    FTS *tree = fts_open(roots, FTS_LOGICAL, NULL);
    if (!tree)
        return 0;
    uint64_t size = 0;
    for (FTSENT *entry; (entry = fts_read(tree));) {
        if (entry->fts_level == 1 &&
            fnmatch("@(saved_model.pb*|variables|assets*)", entry->fts_name, FNM_EXTMATCH) != 0)
            fts_set(tree, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_F)
            size += (uint64_t)entry->fts_statp->st_size;
    }
    fts_close(tree);
    return size;
}

// What to do with a file that is no GraphDef, if it is something that people mistake for one.
static const char *hint_for(Span file) {
    if (span_starts_with(file, "\x89HDF") || span_starts_with(file, "PK\3\4"))
        return "if this is a Keras file, make a SavedModel of it with model.export()";
    if (file.size > 8 && span_starts_with(span_after(file, 4), "TFL3"))
        return "this is a TensorFlow Lite file: use the SavedModel that it was converted from";
    if (span_starts_with(file, "\x08\x01\x12"))
        return "if this is a SavedModel's file, it must be called saved_model.pb";
    if (span_starts_with(file, "version https://git-lfs"))
        return "this is a Git LFS pointer: fetch the model with git lfs pull";
    return MODEL_HINT;
}

static void import_graph_def(Model *model, Span file, TF_Status *status) {
    AUTO_FREE char *utf8 =
        text_has_utf16_mark(file) ? text_to_utf8("UTF-16", file, &file.size) : NULL;
    file.data = utf8 ? utf8 : file.data;
    bool text = !text_is_binary(file);
    TF_DeleteBuffer(model->graph_def);
    model->graph_def =
        allocated(text ? TF_NewBuffer() : TF_NewBufferFromString(file.data, file.size));
    if (text)
        TFD_GraphDefFromText(&(TF_Buffer){file.data, file.size}, model->graph_def, status);
    if (TF_GetCode(status) != TF_OK)
        return;
    TF_ImportGraphDefOptions *options = allocated(TF_NewImportGraphDefOptions());
    TF_GraphImportGraphDef(model->graph, model->graph_def, options, status);
    TF_DeleteImportGraphDefOptions(options);
    model->has_unknown_op = TF_GetCode(status) == TF_NOT_FOUND;
}

static Error *import_graph_file(Model *model, TF_Status *status) {
    AUTO_FREE char *data = NULL;
    size_t size;
    TRY(file_read(model->path, EXIT_BAD_MODEL, &data, &size));
    if (size == 0)
        return error_hint(error_new(EXIT_BAD_MODEL, "%s is empty", model->path), "%s", MODEL_HINT);
    import_graph_def(model, (Span){data, size}, status);

    Error *error = error_from_status(status, EXIT_BAD_MODEL);
    size_t position = 0;
    if (!error && !TF_GraphNextOperation(model->graph, &position))
        error = error_new(EXIT_BAD_MODEL, "expected a graph, found no nodes");
    if (!error || error->code != EXIT_BAD_MODEL)
        return error;
    error_prefix(error, "%s", model->path);
    return model->has_unknown_op ? error : error_hint(error, "%s", hint_for((Span){data, size}));
}

static void unload(Model *model) {
    AUTO_STATUS TF_Status *status = allocated(TF_NewStatus());
    TF_DeleteSession(take(&model->session), status);
    TF_DeleteGraph(take(&model->graph));
}

Error *model_load(Model *model, const MetaGraph *meta_graph) {
    if (model->is_pinned)
        return NULL;
    AUTO_STATUS TF_Status *status = allocated(TF_NewStatus());
    unload(model);
    model->graph = allocated(TF_NewGraph());
    if (!meta_graph)
        TRY(import_graph_file(model, status));
    TF_SessionOptions *options = allocated(TF_NewSessionOptions());
    if (meta_graph)
        model->session = TF_LoadSessionFromSavedModel(
            options, NULL, model->directory, (const char *const *)meta_graph->tags,
            (int)meta_graph->tag_count, model->graph, NULL, status);
    else
        model->session = TF_NewSession(model->graph, options, status);
    TF_DeleteSessionOptions(options);
    return error_from_status(status, EXIT_BAD_MODEL);
}

void model_done(Model *model) {
    unload(model);
    TF_DeleteBuffer(model->graph_def);
    description_done(&model->description);
    free(model->directory);
}
