// Reading whole files, and writing sets of them so that none is ever seen half written.
#pragma once

#include <signal.h>

#include "base/error.h"
#include "base/text.h"

// Reads a file, a pipe or, for "-", standard input. The caller frees `*ret_data`.
Error *file_read(const char *path, ExitCode code, char **ret_data, size_t *ret_size);

typedef struct StagedFile {
    char *path;
    char *temporary_path; // NULL once renamed
    FILE *stream;         // NULL once closed
} StagedFile;

// Files that get their names only when all are complete. Signals wait until the end.
typedef struct Staging {
    const char *directory;
    StagedFile *files;
    size_t count;
    sigset_t signal_mask;
} Staging;

// Makes the directory and its parents. Call staging_done() even if this fails.
Error *staging_init(Staging *staging, const char *directory);
// Opens the next file. The stream holds until the next call.
Error *staging_add(Staging *staging, const char *name, FILE **ret);
Error *staging_commit(Staging *staging);
// Removes whatever was not committed.
void staging_done(Staging *staging);
