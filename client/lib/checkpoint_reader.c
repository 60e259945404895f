// A TF_CheckpointReader is the list of a checkpoint's tensors. The daemon reads one when asked.
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/util.h"
#include "errand.h"
#include "fields.h"
#include "tensorflow/c/c_api_experimental.h"
#include "values.h"

typedef struct Variable {
    const char *name;
    TF_DataType type;
    int rank;
    const int64_t *dims;
} Variable;

struct TF_CheckpointReader {
    Arena arena;
    const char *prefix; // absolute, so that it goes on meaning the same
    const char *index_path;
    struct stat index; // before it was listed
    Variable *variables;
    size_t count;
    Map by_name;
};

void TF_DeleteCheckpointReader(TF_CheckpointReader *reader) {
    if (!reader)
        return;
    map_done(&reader->by_name);
    arena_done(&reader->arena);
    free(reader);
}

static bool add_variable(TF_CheckpointReader *reader, const tfd_ObjectInfo *info, Wire name) {
    Variable *variable = &reader->variables[reader->count++];
    *variable = (Variable){
        .name = arena_strndup(&reader->arena, (const char *)name.data, name.size),
        .type = (TF_DataType)info->dtype,
        .rank = info->dims_count,
        .dims = arena_copy(&reader->arena, info->dims, info->dims_count, sizeof *info->dims),
    };
    return variable->name && variable->dims &&
           map_put_text(&reader->by_name, variable->name, variable);
}

static bool read_list(TF_CheckpointReader *reader, Call *call, TF_Status *status) {
    Wire list = call->reply.body;
    reader->variables =
        arena_alloc(&reader->arena, count_fields(list, tfd_Objects_objects_tag), sizeof(Variable));
    if (!reader->variables)
        return fail_no_memory(status);
    for (Wire item; next_bytes(&list, tfd_Objects_objects_tag, &item);) {
        Wire name = text_bytes("");
        tfd_ObjectInfo info = {.name = into_bytes(&name)};
        if (!read_message(item, tfd_ObjectInfo_fields, &info))
            return call_garbled(call, status);
        if (!add_variable(reader, &info, name))
            return fail_no_memory(status);
    }
    return true;
}

static bool open_reader(TF_CheckpointReader *reader, const char *prefix, TF_Status *status) {
    if (!prefix)
        return FAIL(status, TF_INVALID_ARGUMENT, "the checkpoint's name is NULL");
    if (!reader)
        return fail_no_memory(status);
    AUTO_FREE char *directory = *prefix == '/' ? NULL : getcwd(NULL, 0);
    reader->prefix = directory ? arena_printf(&reader->arena, "%s/%s", directory, prefix)
                               : arena_strdup(&reader->arena, prefix);
    if (reader->prefix)
        reader->index_path = arena_printf(&reader->arena, "%s.index", reader->prefix);
    if (!reader->index_path)
        return fail_no_memory(status);
    stat(reader->index_path, &reader->index); // if it fails, the listing says why
    CLEANUP(errand_done) Errand errand = {0};
    return errand_begin(&errand, false, status) &&
           call_ask(&errand.call, tfd_Request_list_checkpoint_tag, tfd_ListCheckpoint_fields,
                    &(tfd_ListCheckpoint){from_text(reader->prefix)}, -1, status) &&
           read_list(reader, &errand.call, status);
}

TF_CheckpointReader *TF_NewCheckpointReader(const char *prefix, TF_Status *status) {
    status_reset(status);
    TF_CheckpointReader *reader = calloc(1, sizeof *reader);
    if (!open_reader(reader, prefix, status))
        TF_DeleteCheckpointReader(take_pointer(&reader));
    return reader;
}

static const Variable *find(const TF_CheckpointReader *reader, const char *name,
                            TF_Status *status) {
    status_reset(status);
    if (!reader || !name) {
        status_format(status, TF_INVALID_ARGUMENT, "the %s is NULL", reader ? "name" : "reader");
        return NULL;
    }
    const Variable *variable = map_get_text(&reader->by_name, name);
    if (!variable)
        status_format(status, TF_NOT_FOUND, "%s has no tensor '%s'", reader->prefix, name);
    return variable;
}

int TF_CheckpointReaderSize(TF_CheckpointReader *reader) {
    return reader ? (int)reader->count : 0;
}

const char *TF_CheckpointReaderGetVariable(TF_CheckpointReader *reader, int index) {
    bool exists = index >= 0 && index < TF_CheckpointReaderSize(reader);
    return exists ? reader->variables[index].name : NULL;
}

int TF_CheckpointReaderHasTensor(TF_CheckpointReader *reader, const char *name) {
    return find(reader, name, NULL) != NULL;
}

TF_DataType TF_CheckpointReaderGetVariableDataType(TF_CheckpointReader *reader, const char *name) {
    const Variable *variable = find(reader, name, NULL);
    return variable ? variable->type : (TF_DataType)0;
}

int TF_CheckpointReaderGetVariableNumDims(TF_CheckpointReader *reader, const char *name) {
    const Variable *variable = find(reader, name, NULL);
    return variable ? variable->rank : -1;
}

void TF_CheckpointReaderGetVariableShape(TF_CheckpointReader *reader, const char *name,
                                         int64_t *dims, int rank, TF_Status *status) {
    const Variable *variable = find(reader, name, status);
    if (variable && (variable->rank != rank || (rank > 0 && !dims)))
        status_format(status, TF_INVALID_ARGUMENT, "'%s' needs an array of %d dimensions", name,
                      variable->rank);
    else if (variable && rank > 0)
        memcpy(dims, variable->dims, (size_t)rank * sizeof *dims);
}

// Callers size their buffers from the list, so a tensor must still be as that says.
static bool is_as_listed(const TF_Tensor *tensor, const Variable *variable) {
    bool same = TF_TensorType(tensor) == variable->type && TF_NumDims(tensor) == variable->rank;
    for (int i = 0; same && i < variable->rank; i++)
        same = TF_Dim(tensor, i) == variable->dims[i];
    return same;
}

// Otherwise a program could take some tensors from one save, and the rest from the next.
static bool has_same_index(const TF_CheckpointReader *reader) {
    const struct stat *then = &reader->index;
    struct stat now;
    return stat(reader->index_path, &now) == 0 && now.st_ino == then->st_ino &&
           now.st_size == then->st_size && now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

TF_Tensor *TF_CheckpointReaderGetTensor(TF_CheckpointReader *reader, const char *name,
                                        TF_Status *status) {
    const Variable *variable = find(reader, name, status);
    CLEANUP(errand_done) Errand errand = {0};
    if (!variable || !errand_begin(&errand, false, status))
        return NULL;
    tfd_ReadCheckpoint request = {from_text(reader->prefix), from_text(name)};
    TF_Tensor *tensor = NULL;
    if (call_ask(&errand.call, tfd_Request_read_checkpoint_tag, tfd_ReadCheckpoint_fields, &request,
                 -1, status))
        tensor = value_from_reply(&errand.call, NULL, &(size_t){0}, status);
    if (has_same_index(reader) && (!tensor || is_as_listed(tensor, variable)))
        return tensor;
    TF_DeleteTensor(tensor);
    status_format(status, TF_DATA_LOSS, "%s has changed since it was opened", reader->prefix);
    return NULL;
}
