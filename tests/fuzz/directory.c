#include "fuzz/directory.h"

#include "base/util.h"

typedef struct MemoryFile {
    File file;
    const uint8_t *data;
} MemoryFile;

static Status *find_file(Files *files, const char *path, Wire *ret) {
    Wire message = ((Directory *)files)->message;
    const char *ending = strrchr(path, '.');
    *ret = (Wire){0};
    if (ending && streq(ending, ".pb"))
        *ret = field_bytes(message, DIRECTORY_SAVED_MODEL, 0);
    else if (ending && streq(ending, ".index"))
        *ret = field_bytes(message, DIRECTORY_INDEX, 0);
    else if (ending && strncmp(ending, ".data-", strlen(".data-")) == 0)
        *ret = field_bytes(message, DIRECTORY_SHARDS, strtol(ending + strlen(".data-"), NULL, 10));
    return ret->data ? NULL : status_new(CODE_NOT_FOUND, "there is no %s", path);
}

static Status *read_memory(File *file, uint64_t offset, size_t size, void *target) {
    if (offset > file->size || size > file->size - offset)
        return status_new(CODE_DATA_LOSS, "the file ends early");
    if (size)
        memcpy(target, ((MemoryFile *)file)->data + offset, size);
    return NULL;
}

static void close_memory(File *file) {
    free(file);
}

static Status *open_memory(Files *files, const char *path, File **ret) {
    Wire bytes;
    TRY(find_file(files, path, &bytes));
    MemoryFile *file = malloc(sizeof *file);
    if (!file)
        return status_no_memory();
    *file = (MemoryFile){{bytes.size, read_memory, close_memory}, bytes.data};
    *ret = &file->file;
    return NULL;
}

static Status *stat_memory(Files *files, const char *path, bool *ret_is_directory) {
    *ret_is_directory = !strchr(path, '.');
    return *ret_is_directory ? NULL : find_file(files, path, &(Wire){0});
}

Directory directory_of(Wire message) {
    return (Directory){{open_memory, stat_memory}, message};
}
