#include "server/client_writes.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"
#include "base/wire_writer.h"
#include "proto/sizes.h"
#include "server/ask.h"
#include "server/log.h"

enum {
    // What one event or one system call writes. Cancellation is checked in between.
    SLICE_SIZE = MAX_FILE_PART_SIZE
};

typedef struct ClientNewFile {
    NewFile file;
    Task *task;
    int descriptor; // -1 if the client is sent the bytes
    char path[];
} ClientNewFile;

static Status *ask_for_change(Task *task, Tfd__Event *event, const char *path, Answer *ret) {
    TRY(task_ask(task, event, ret));
    return status_prefix(answer_status(ret, "the client could not write it"), "%s", path);
}

static Status *send_slice(ClientNewFile *file, const void *data, size_t size) {
    Tfd__WriteFile write = TFD__WRITE_FILE__INIT;
    write.path = bytes_of(file->path, strlen(file->path));
    write.offset = file->file.size;
    write.data = bytes_of(data, size);
    Tfd__Event event = TFD__EVENT__INIT;
    event.kind_case = TFD__EVENT__KIND_WRITE_FILE;
    event.write_file = &write;
    CLEANUP(answer_done) Answer answer = {0};
    TRY(ask_for_change(file->task, &event, file->path, &answer));
    file->file.size += size;
    return NULL;
}

// It may write less than `size`.
static Status *write_slice(ClientNewFile *file, const void *data, size_t size) {
    if (file->descriptor < 0)
        return send_slice(file, data, size);
    TRY(cancel_check(&file->task->ticket.cancel));
    ssize_t count =
        TEMP_FAILURE_RETRY(pwrite(file->descriptor, data, size, (off_t)file->file.size));
    if (count < 0)
        return status_from_errno(errno, file->path);
    file->file.size += (uint64_t)count;
    return NULL;
}

static Status *append(NewFile *file, const void *data, size_t size) {
    uint64_t start = file->size;
    for (size_t done = 0; done < size; done = file->size - start)
        TRY(write_slice((ClientNewFile *)file, (const char *)data + done,
                        (size_t)min64((int64_t)(size - done), SLICE_SIZE)));
    return NULL;
}

static void close_file(NewFile *base) {
    ClientNewFile *file = (ClientNewFile *)base;
    if (file->descriptor >= 0)
        close(file->descriptor);
    free(file);
}

static Status *create(FileChanges *changes, const char *path, NewFile **ret) {
    Task *task = ((ClientChanges *)changes)->task;
    size_t length = strlen(path);
    Tfd__CreateFile request = TFD__CREATE_FILE__INIT;
    request.path = bytes_of(path, length);
    Tfd__Event event = TFD__EVENT__INIT;
    event.kind_case = TFD__EVENT__KIND_CREATE_FILE;
    event.create_file = &request;
    CLEANUP(answer_done) Answer answer = {0};
    TRY(ask_for_change(task, &event, path, &answer));

    TRY(answer_examine_file(&answer, path, &(struct stat){0}));
    ClientNewFile *file = malloc(sizeof *file + length + 1);
    if (!file)
        return status_no_memory();
    file->file = (NewFile){.append = append, .close = close_file};
    file->task = task;
    file->descriptor = frame_take_descriptor(&answer.frame);
    memcpy(file->path, path, length + 1);
    *ret = &file->file;
    return NULL;
}

static Status *rename_files(FileChanges *changes, const Rename *renames, size_t count) {
    CLEANUP(writer_done) Writer paths = {0};
    for (size_t i = 0; i < count; i++) {
        writer_append(&paths, renames[i].from, strlen(renames[i].from) + 1);
        writer_append(&paths, renames[i].to, strlen(renames[i].to) + 1);
    }
    TRY(writer_check(&paths));
    Tfd__RenameFiles request = TFD__RENAME_FILES__INIT;
    request.paths = bytes_of(paths.data, paths.size);
    Tfd__Event event = TFD__EVENT__INIT;
    event.kind_case = TFD__EVENT__KIND_RENAME_FILES;
    event.rename_files = &request;
    CLEANUP(answer_done) Answer answer = {0};
    return ask_for_change(((ClientChanges *)changes)->task, &event, renames[count - 1].to, &answer);
}

static void remove_file(FileChanges *changes, const char *path) {
    Tfd__RemoveFile request = TFD__REMOVE_FILE__INIT;
    request.path = bytes_of(path, strlen(path));
    Tfd__Event event = TFD__EVENT__INIT;
    event.kind_case = TFD__EVENT__KIND_REMOVE_FILE;
    event.remove_file = &request;
    CLEANUP(answer_done) Answer answer = {0};
    status_free(ask_for_change(((ClientChanges *)changes)->task, &event, path, &answer));
}

ClientChanges client_changes(Task *task) {
    return (ClientChanges){{create, rename_files, remove_file}, task};
}
