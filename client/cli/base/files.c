#include "base/files.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FIRST_READ_SIZE = 64 * 1024,
};

static Error *system_error(ExitCode code, const char *action, const char *path) {
    return error_new(code, "cannot %s %s: %s", action, path, strerror(errno));
}

Error *file_read(const char *path, ExitCode code, char **ret_data, size_t *ret_size) {
    FILE *stream = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    if (!stream)
        return system_error(code, "open", path);
    AUTO_FREE char *data = NULL;
    size_t size = 0;
    for (size_t capacity = FIRST_READ_SIZE; !feof(stream) && !ferror(stream); capacity *= 2) {
        data = allocated(realloc(take(&data), capacity));
        size += fread(data + size, 1, capacity - size, stream);
    }
    Error *error = ferror(stream) ? system_error(code, "read", path) : NULL;
    if (stream != stdin)
        fclose(stream);
    TRY(error);
    *ret_data = take(&data);
    *ret_size = size;
    return NULL;
}

Error *staging_init(Staging *staging, const char *directory) {
    *staging = (Staging){.directory = directory};
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &staging->signal_mask);

    AUTO_FREE char *path = format("%s/", directory);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            return system_error(EXIT_FAILED, "make the directory", path);
    }
    return NULL;
}

static Error *finish_last_file(Staging *staging) {
    if (staging->count == 0)
        return NULL;
    StagedFile *file = &staging->files[staging->count - 1];
    if (fflush(file->stream) != 0 || ferror(file->stream) || fclose(take(&file->stream)) != 0)
        return system_error(EXIT_FAILED, "write", file->path);
    return NULL;
}

Error *staging_add(Staging *staging, const char *name, FILE **ret) {
    TRY(finish_last_file(staging));
    AUTO_FREE char *path = format("%s/%s", staging->directory, name);
    for (size_t i = 0; i < staging->count; i++)
        if (strcmp(staging->files[i].path, path) == 0)
            return error_new(EXIT_FAILED, "two results would both be written to %s", path);
    AUTO_FREE char *temporary_path =
        format("%s/.tfctl-%d-%zu", staging->directory, getpid(), staging->count);
    FILE *stream = fopen(temporary_path, "wbxe");
    if (!stream)
        return system_error(EXIT_FAILED, "write", path);
    StagedFile *file = array_push(&staging->files, &staging->count, sizeof *file);
    *file = (StagedFile){take(&path), take(&temporary_path), stream};
    *ret = stream;
    return NULL;
}

Error *staging_commit(Staging *staging) {
    TRY(finish_last_file(staging));
    for (size_t i = 0; i < staging->count; i++) {
        StagedFile *file = &staging->files[i];
        if (rename(file->temporary_path, file->path) != 0)
            return system_error(EXIT_FAILED, "write", file->path);
        free(take(&file->temporary_path));
    }
    return NULL;
}

void staging_done(Staging *staging) {
    for (size_t i = 0; i < staging->count; i++) {
        StagedFile *file = &staging->files[i];
        if (file->stream)
            fclose(file->stream);
        if (file->temporary_path)
            unlink(file->temporary_path);
        free(file->temporary_path);
        free(file->path);
    }
    free(staging->files);
    sigprocmask(SIG_SETMASK, &staging->signal_mask, NULL);
}
