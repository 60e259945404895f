// Requests that look into a checkpoint. Each opens it anew, so the daemon keeps nothing.
#include "base/util.h"
#include "model/checkpoint.h"
#include "server/client_files.h"
#include "server/handlers.h"
#include "server/tensor_transfer.h"

static Status *open_checkpoint(ClientFiles *files, ProtobufCBinaryData prefix, Checkpoint **ret) {
    const char *path = NULL;
    TRY(read_path(files->task, prefix, &path));
    return checkpoint_open(path, &files->files, &files->files, ret);
}

static Status *list_tensor(Task *task, const Checkpoint *checkpoint, Wire name) {
    Tfd__Objects *reply = task->response.objects;
    Tfd__ObjectInfo *info = NULL;
    Tensor tensor;
    TRY(checkpoint_describe(checkpoint, &(TString){.data = (char *)name.data, .size = name.size},
                            &tensor));
    TRY(task_append_message(task, &tfd__object_info__descriptor, &reply->objects, &reply->n_objects,
                            &info));
    info->name = bytes_of(arena_copy(&task->arena, name.data, name.size, 1), name.size);
    info->dtype = tensor.dtype;
    info->n_dims = (size_t)tensor.shape.rank;
    info->dims = arena_copy(&task->arena, tensor.shape.dims, info->n_dims, sizeof *info->dims);
    return info->name.data && info->dims ? NULL : status_no_memory();
}

static int compare_names(const void *a, const void *b) {
    ProtobufCBinaryData first = (*(Tfd__ObjectInfo *const *)a)->name;
    ProtobufCBinaryData second = (*(Tfd__ObjectInfo *const *)b)->name;
    int order = memcmp(first.data, second.data, first.len < second.len ? first.len : second.len);
    return order ? order : (first.len > second.len) - (first.len < second.len);
}

Status *handle_list_checkpoint(Task *task) {
    ClientFiles files = client_files(task);
    CLEANUP(checkpoint_closep) Checkpoint *checkpoint = NULL;
    Tfd__Objects *reply = NULL;
    TRY(open_checkpoint(&files, task->request.list_checkpoint->prefix, &checkpoint));
    TRY(task_reply_with(task, TFD__RESPONSE__KIND_OBJECTS, &reply));
    const Map *index = &checkpoint_index(checkpoint, &(int32_t){0})->values;
    for (size_t i = 0; i < index->count; i++) {
        Wire key = {index->entries[i].key, index->entries[i].key_size};
        // The header's key is empty, and a slice's starts with a zero.
        if (key.size > 0 && key.data[0] != 0)
            TRY(list_tensor(task, checkpoint, key));
    }
    if (reply->n_objects > 0)
        qsort(reply->objects, reply->n_objects, sizeof(Tfd__ObjectInfo *), compare_names);
    return NULL;
}

Status *handle_read_checkpoint(Task *task) {
    const Tfd__ReadCheckpoint *request = task->request.read_checkpoint;
    TString name = {.data = (char *)request->name.data, .size = request->name.len};
    ClientFiles files = client_files(task);
    CLEANUP(checkpoint_closep) Checkpoint *checkpoint = NULL;
    CLEANUP(tensor_done) Tensor value = {0};
    TRY(open_checkpoint(&files, request->prefix, &checkpoint));
    TRY(checkpoint_describe(checkpoint, &name, &value));
    TRY(checkpoint_read(checkpoint, &task->ticket.cancel, &name, &(TString){0}, 1,
                        &(Tensor *){&value}));
    return reply_with_tensor(task, &value, &(Room){0});
}
