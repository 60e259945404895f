#include "server/client_files.h"

#include <errno.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/util.h"
#include "model/checkpoint.h"
#include "proto/sizes.h"
#include "server/ask.h"
#include "server/log.h"

enum {
    // What one event or one system call reads. Cancellation is checked in between.
    SLICE_SIZE = MAX_FILE_PART_SIZE,
    // A file's times move in steps, of up to two seconds, and at the start of a write. So one that
    // has changed lately can change again with no sign.
    SETTLING_SECONDS = 3,
};

typedef struct ClientFile {
    File file;
    Task *task;
    int descriptor; // -1 if the client sends the bytes
    char path[];
} ClientFile;

// The caller releases `ret`, also after a failure.
static Status *ask(Task *task, Tfd__Event *event, const char *path, Answer *ret) {
    TRY(task_ask(task, event, ret));
    return status_prefix(answer_status(ret, "the client could not read it"), "%s", path);
}

static Status *ask_for_slice(ClientFile *file, uint64_t offset, size_t size, void *target,
                             size_t *ret_count) {
    Tfd__ReadFile read = TFD__READ_FILE__INIT;
    read.path = bytes_of(file->path, strlen(file->path));
    read.offset = offset;
    read.size = size;
    Tfd__Event event = TFD__EVENT__INIT;
    event.kind_case = TFD__EVENT__KIND_READ_FILE;
    event.read_file = &read;
    CLEANUP(answer_done) Answer answer = {0};
    TRY(ask(file->task, &event, file->path, &answer));

    ProtobufCBinaryData data = answer.fields->data;
    if (data.len > size)
        return status_invalid("%s: the client sent more bytes than were asked for", file->path);
    if (data.len > 0)
        memcpy(target, data.data, data.len);
    *ret_count = data.len;
    return NULL;
}

static Status *read_slice(ClientFile *file, uint64_t offset, size_t size, void *target,
                          size_t *ret_count) {
    if (file->descriptor < 0)
        return ask_for_slice(file, offset, size, target, ret_count);
    TRY(cancel_check(&file->task->ticket.cancel));
    ssize_t count = TEMP_FAILURE_RETRY(pread(file->descriptor, target, size, (off_t)offset));
    if (count < 0)
        return status_from_errno(errno, file->path);
    *ret_count = (size_t)count;
    return NULL;
}

static Status *file_read(File *base, uint64_t offset, size_t size, void *target) {
    ClientFile *file = (ClientFile *)base;
    bool within = offset <= base->size && size <= base->size - offset;
    for (size_t done = 0, count = 0; done < size; done += count) {
        size_t slice = size - done < SLICE_SIZE ? size - done : SLICE_SIZE;
        if (within)
            TRY(read_slice(file, offset + done, slice, (char *)target + done, &count));
        if (count == 0)
            return status_new(CODE_DATA_LOSS, "%s: the file ends too soon", file->path);
    }
    return NULL;
}

static void file_close(File *base) {
    ClientFile *file = (ClientFile *)base;
    if (file->descriptor >= 0)
        close(file->descriptor);
    free(file);
}

static int64_t nanoseconds(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

// A descriptor for writing, or of O_PATH, names a file that its client may have no right to read.
static void identify(File *file, int descriptor, const struct stat *facts) {
    file->has_identity = facts->st_ctim.tv_sec < time(NULL) - SETTLING_SECONDS &&
                         pread(descriptor, &(char){0}, 1, 0) >= 0;
    file->identity = (FileIdentity){facts->st_dev, facts->st_ino, nanoseconds(facts->st_mtim),
                                    nanoseconds(facts->st_ctim)};
}

static Status *measure(Answer *answer, const char *path, File *file) {
    struct stat facts;
    file->size = answer->fields->size;
    TRY(answer_examine_file(answer, path, &facts));
    if (!answer->frame.has_descriptor)
        return NULL;
    file->size = (uint64_t)facts.st_size;
    identify(file, answer->frame.descriptor, &facts);
    return NULL;
}

static Status *files_open(Files *files, const char *path, File **ret) {
    Task *task = ((ClientFiles *)files)->task;
    size_t length = strlen(path);
    Tfd__OpenFile open = TFD__OPEN_FILE__INIT;
    open.path = bytes_of(path, length);
    Tfd__Event event = TFD__EVENT__INIT;
    event.kind_case = TFD__EVENT__KIND_OPEN_FILE;
    event.open_file = &open;
    CLEANUP(answer_done) Answer answer = {0};
    TRY(ask(task, &event, path, &answer));

    File measured = {.read = file_read, .close = file_close};
    TRY(measure(&answer, path, &measured));
    ClientFile *file = malloc(sizeof *file + length + 1);
    if (!file)
        return status_no_memory();
    file->file = measured;
    file->task = task;
    file->descriptor = frame_take_descriptor(&answer.frame);
    memcpy(file->path, path, length + 1);
    *ret = &file->file;
    return NULL;
}

static Status *files_stat(Files *files, const char *path, bool *ret_is_directory) {
    Tfd__StatFile stat = TFD__STAT_FILE__INIT;
    stat.path = bytes_of(path, strlen(path));
    Tfd__Event event = TFD__EVENT__INIT;
    event.kind_case = TFD__EVENT__KIND_STAT_FILE;
    event.stat_file = &stat;
    CLEANUP(answer_done) Answer answer = {0};
    TRY(ask(((ClientFiles *)files)->task, &event, path, &answer));
    *ret_is_directory = answer.fields->is_directory;
    return NULL;
}

ClientFiles client_files(Task *task) {
    return (ClientFiles){{.open = files_open, .stat = files_stat}, task, client_changes(task)};
}

Host host_for(ClientFiles *files) {
    return (Host){.cancel = &files->task->ticket.cancel,
                  .files = &files->files,
                  .changes = &files->writing.changes,
                  .restore = checkpoint_restore,
                  .save = checkpoint_save,
                  .merge = checkpoint_merge};
}
