// NumPy's .npz files, which are zip archives of .npy files.
#pragma once

#include "values/results.h"

typedef struct Archive {
    FILE *file;
    void *zip;
    char **names; // of the arrays, without .npy
    size_t count;
} Archive;

// Call archive_done() even if this fails.
Error *archive_open(Archive *archive, Span content);
// `name` is one of `names`.
Error *archive_read(Archive *archive, const char *name, TF_Tensor **ret);
// The names with commas between them. The caller frees it.
char *archive_list(const Archive *archive);
void archive_done(Archive *archive);

// Errors of the stream are left in the stream.
Error *npz_write(FILE *out, const Results *results);
