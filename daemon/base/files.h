// The client's files. The daemon opens no path itself: the server answers these calls by asking
// the client whose request is being served, so they block, and belong to that request's thread.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

// Two files that agree in all of this have the same content, unless one was written through a
// mapping.
typedef struct FileIdentity {
    uint64_t device;
    uint64_t inode;
    int64_t modified_ns;
    int64_t changed_ns; // which, unlike the other, nobody can set
} FileIdentity;

typedef struct File File;
struct File {
    uint64_t size; // when it was opened
    // Exactly `size` bytes, or DATA_LOSS if the file ends first.
    Status *(*read)(File *file, uint64_t offset, size_t size, void *target);
    void (*close)(File *file);
    // Only a file that the client can read has one, and not until it has been left alone a while.
    bool has_identity;
    FileIdentity identity;
};

typedef struct Files Files;
struct Files {
    // A regular file, for reading. Errors name the path: NOT_FOUND, PERMISSION_DENIED, ...
    Status *(*open)(Files *files, const char *path, File **ret);
    // NOT_FOUND if there is nothing at `path`.
    Status *(*stat)(Files *files, const char *path, bool *ret_is_directory);
};

// A file that is being written.
typedef struct NewFile NewFile;
struct NewFile {
    uint64_t size; // so far
    Status *(*append)(NewFile *file, const void *data, size_t size);
    void (*close)(NewFile *file);
};

typedef struct Rename {
    const char *from;
    const char *to;
} Rename;

// Directories that a new name needs are made too.
typedef struct FileChanges FileChanges;
struct FileChanges {
    // An empty file, in place of any that is there.
    Status *(*create)(FileChanges *changes, const char *path, NewFile **ret);
    // All of them, one at least, or else none. Cancellation cannot come between two.
    Status *(*rename)(FileChanges *changes, const Rename *renames, size_t count);
    // A file or an empty directory, if it can. This works in a cancelled request too.
    void (*remove)(FileChanges *changes, const char *path);
};

Status *files_read_all(Files *files, const char *path, Buffer **ret);

static inline void file_closep(File **file) {
    if (*file)
        (*file)->close(*file);
}

static inline void new_file_closep(NewFile **file) {
    if (*file)
        (*file)->close(*file);
}
