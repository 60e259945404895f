// Reading files, and writing sets of them so that none is ever seen half written.
#pragma once

#include "base/error.h"
#include "base/text.h"

// What to call `path` in a message. Here and below, "-" is standard input.
const char *file_label(const char *path);
// Without its dot, or "".
const char *file_extension(const char *path);

Error *file_open(const char *path, ExitCode code, FILE **ret);
// The caller frees `*ret_data`.
Error *file_read(const char *path, ExitCode code, char **ret_data, size_t *ret_size);
// A file without a name that starts with `content`, for whatever wants a descriptor or to seek.
FILE *file_in_memory(Span content) __attribute__((returns_nonnull));

// Also makes its parents.
Error *directory_make(const char *path);

typedef struct StagedFile {
    char *path;
    char *final_path;     // `path` with its links followed
    char *temporary_path; // NULL once renamed, and for a device or a pipe
    FILE *stream;         // NULL once closed
} StagedFile;

// Files that get their names only when all are complete. A signal that ends the process removes
// them. Start with zeros, and use one at a time.
typedef struct Staging {
    StagedFile *files;
    size_t count;
} Staging;

// Opens the next file. The stream holds until the next call.
Error *staging_add(Staging *staging, const char *path, FILE **ret);
Error *staging_commit(Staging *staging);
// Removes whatever was not committed.
void staging_done(Staging *staging);
// The same for a signal handler that is about to end the process.
void staging_abandon(void);
