#include "base/files.h"

#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FIRST_READ_SIZE = 64 * 1024,
};

static Error *system_error(ExitCode code, const char *action, const char *path) {
    return error_new(code, "cannot %s %s: %s", action, path, strerror(errno));
}

const char *file_label(const char *path) {
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

const char *file_extension(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot + 1 : "";
}

Error *file_open(const char *path, ExitCode code, FILE **ret) {
    *ret = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    return *ret ? NULL : system_error(code, "open", path);
}

Error *file_read(const char *path, ExitCode code, char **ret_data, size_t *ret_size) {
    FILE *stream;
    TRY(file_open(path, code, &stream));
    AUTO_FREE char *data = NULL;
    size_t size = 0;
    for (size_t capacity = FIRST_READ_SIZE; !data || !(feof(stream) || ferror(stream));
         capacity *= 2) {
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

FILE *file_in_memory(Span content) {
    FILE *file = allocated(fdopen(memfd_create("tfctl", MFD_CLOEXEC), "w+b"));
    bool filled = fwrite(content.data, 1, content.size, file) == content.size &&
                  fseek(file, 0, SEEK_SET) == 0 && fflush(file) == 0;
    return allocated(filled ? file : NULL);
}

Error *directory_make(const char *path) {
    AUTO_FREE char *part = format("%s/", path);
    for (char *slash = part; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(part, 0777) != 0 && errno != EEXIST)
            return system_error(EXIT_FAILED, "make the directory", part);
    }
    return NULL;
}

// What a signal must clean up. It changes only while signals are held.
static const Staging *current;

static sigset_t hold_signals(void) {
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    return before;
}

static void release_signals(const sigset_t *before) {
    sigprocmask(SIG_SETMASK, before, NULL);
}

void staging_abandon(void) {
    for (size_t i = 0; current && i < current->count; i++)
        if (current->files[i].temporary_path)
            unlink(current->files[i].temporary_path);
}

static void on_fatal_signal(int number) {
    staging_abandon();
    signal(number, SIG_DFL);
    raise(number);
}

static void catch_fatal_signals(void) {
    static const int FATAL[] = {SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGXFSZ, 0};
    for (const int *number = FATAL; *number; number++)
        if (signal(*number, on_fatal_signal) == SIG_IGN)
            signal(*number, SIG_IGN);
}

static Error *finish_last_file(Staging *staging) {
    if (staging->count == 0)
        return NULL;
    StagedFile *file = &staging->files[staging->count - 1];
    if (fflush(file->stream) != 0 || ferror(file->stream) || fclose(take(&file->stream)) != 0)
        return system_error(EXIT_FAILED, "write", file->path);
    return NULL;
}

// `replaced` is the file that has the name now, or NULL.
static Error *add_temporary(Staging *staging, const char *path, const struct stat *replaced) {
    CLEANUP(release_signals) sigset_t before = hold_signals();
    catch_fatal_signals();
    current = staging;
    char *resolved = realpath(path, NULL);
    StagedFile *file = array_push(&staging->files, &staging->count, sizeof *file);
    *file = (StagedFile){format("%s", path), resolved ? resolved : format("%s", path)};
    AUTO_FREE char *copy = format("%s", file->final_path);
    AUTO_FREE char *temporary = format("%s/.tfctl-%d-%zu", dirname(copy), getpid(), staging->count);
    file->stream = fopen(temporary, "wbxe");
    if (!file->stream)
        return system_error(EXIT_FAILED, "write", path);
    file->temporary_path = take(&temporary);
    if (replaced)
        fchmod(fileno(file->stream), replaced->st_mode & ACCESSPERMS);
    return NULL;
}

static Error *add_device(Staging *staging, const char *path) {
    FILE *stream = fopen(path, "wbe");
    if (!stream)
        return system_error(EXIT_FAILED, "write", path);
    CLEANUP(release_signals) sigset_t before = hold_signals();
    StagedFile *file = array_push(&staging->files, &staging->count, sizeof *file);
    *file = (StagedFile){format("%s", path), .stream = stream};
    return NULL;
}

Error *staging_add(Staging *staging, const char *path, FILE **ret) {
    TRY(finish_last_file(staging));
    for (size_t i = 0; i < staging->count; i++)
        if (strcmp(staging->files[i].path, path) == 0)
            return error_new(EXIT_FAILED, "two results would both be written to %s", path);
    struct stat info;
    bool exists = stat(path, &info) == 0;
    TRY(exists && !S_ISREG(info.st_mode) ? add_device(staging, path)
                                         : add_temporary(staging, path, exists ? &info : NULL));
    *ret = staging->files[staging->count - 1].stream;
    return NULL;
}

Error *staging_commit(Staging *staging) {
    TRY(finish_last_file(staging));
    CLEANUP(release_signals) sigset_t before = hold_signals();
    for (size_t i = 0; i < staging->count; i++) {
        StagedFile *file = &staging->files[i];
        if (file->temporary_path && rename(file->temporary_path, file->final_path) != 0)
            return system_error(EXIT_FAILED, "write", file->path);
        free(take(&file->temporary_path));
    }
    return NULL;
}

void staging_done(Staging *staging) {
    CLEANUP(release_signals) sigset_t before = hold_signals();
    staging_abandon();
    current = NULL;
    for (size_t i = 0; i < staging->count; i++) {
        StagedFile *file = &staging->files[i];
        if (file->stream)
            fclose(file->stream);
        free(file->temporary_path);
        free(file->final_path);
        free(file->path);
    }
    free(staging->files);
}
