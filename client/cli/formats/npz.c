#include "formats/npz.h"

#include <string.h>
#include <unzip.h>
#include <zip.h>

#include "base/files.h"
#include "formats/npy.h"

enum {
    PIECE_SIZE = 1 << 20,
    MAX_NAME_SIZE = 1024,
    UTF8_NAME_FLAG = 1 << 11,
};

static const char SUFFIX[] = ".npy";

static void *open_as_given(void *opaque, const void *file, int mode) {
    (void)opaque, (void)mode;
    return (void *)file;
}

static int leave_open(void *opaque, void *file) {
    (void)opaque, (void)file;
    return 0;
}

// With these, minizip takes a FILE in place of a path.
static zlib_filefunc64_def stream_functions(void) {
    zlib_filefunc64_def functions;
    fill_fopen64_filefunc(&functions);
    functions.zopen64_file = open_as_given;
    functions.zclose_file = leave_open;
    return functions;
}

static Error *damaged(void) {
    return error_bad_input("the .npz file is damaged or truncated");
}

// What macOS adds to an archive is not an array, whatever it is called.
static void add_name(Archive *archive, const char *path) {
    if (strcmp(file_extension(path), SUFFIX + 1) == 0 &&
        !span_starts_with(span_of(path), "__MACOSX/"))
        *(char **)array_push(&archive->names, &archive->count, sizeof path) =
            span_copy((Span){path, strlen(path) - strlen(SUFFIX)});
}

Error *archive_open(Archive *archive, Span content) {
    zlib_filefunc64_def functions = stream_functions();
    *archive = (Archive){file_in_memory(content)};
    archive->zip = unzOpen2_64(archive->file, &functions);
    if (!archive->zip)
        return damaged();
    for (int step = unzGoToFirstFile(archive->zip); step == UNZ_OK;
         step = unzGoToNextFile(archive->zip)) {
        char path[MAX_NAME_SIZE + 1] = "";
        if (unzGetCurrentFileInfo64(archive->zip, NULL, path, MAX_NAME_SIZE, NULL, 0, NULL, 0) !=
            UNZ_OK)
            return damaged();
        add_name(archive, path);
    }
    if (archive->count == 0)
        return error_hint(error_bad_input("expected .npz, got a zip archive without arrays"),
                          "if it is a spreadsheet, save it as CSV");
    return NULL;
}

Error *archive_read(Archive *archive, const char *name, TF_Tensor **ret) {
    AUTO_FREE char *path = format("%s%s", name, SUFFIX);
    if (unzLocateFile(archive->zip, path, true) != UNZ_OK ||
        unzOpenCurrentFile(archive->zip) != UNZ_OK)
        return damaged();
    CLEANUP(bytes_done) Bytes bytes = {0};
    int size;
    while ((size = unzReadCurrentFile(archive->zip, bytes_reserve(&bytes, PIECE_SIZE),
                                      PIECE_SIZE)) > 0)
        bytes.size += (size_t)size;
    Span file = {bytes.data, bytes.size};
    if (unzCloseCurrentFile(archive->zip) != UNZ_OK || size < 0 || !npy_detect(file))
        return damaged();
    return error_prefix(npy_read(file, ret), "array '%s'", name);
}

char *archive_list(const Archive *archive) {
    char *list = NULL;
    for (size_t i = 0; i < archive->count; i++)
        join(&list, ", ", archive->names[i]);
    return list;
}

void archive_done(Archive *archive) {
    if (archive->zip)
        unzClose(archive->zip);
    if (archive->file)
        fclose(archive->file);
    for (size_t i = 0; i < archive->count; i++)
        free(archive->names[i]);
    free(archive->names);
}

static bool add_file(zipFile zip, const char *path, Span content) {
    const zip_fileinfo info = {.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
    bool ok =
        zipOpenNewFileInZip4_64(zip, path, &info, NULL, 0, NULL, 0, NULL, 0, 0, 0, 0, 0, 0, NULL, 0,
                                0, UTF8_NAME_FLAG, content.size >= UINT32_MAX) == ZIP_OK;
    for (size_t size; ok && content.size > 0; content = span_after(content, size)) {
        size = content.size < PIECE_SIZE ? content.size : PIECE_SIZE;
        ok = zipWriteInFileInZip(zip, content.data, (unsigned)size) == ZIP_OK;
    }
    return ok && zipCloseFileInZip(zip) == ZIP_OK;
}

// The model chose the name, so unzipping must not take it for a way out of the directory.
static char *entry_path(const char *name) {
    char *path = format("%s%s", name, SUFFIX);
    for (char *c = path; *c; c++)
        if (*c == '\\' || (*c == '/' && (c == path || c[-1] == '.')))
            *c = '_';
    return path;
}

static Error *add_array(zipFile zip, const Result *result) {
    AUTO_FREE char *data = NULL;
    size_t size;
    FILE *memory = allocated(open_memstream(&data, &size));
    Error *error = npy_write(memory, result->value);
    bool written = fclose(memory) == 0;
    TRY(error_prefix(error, "output '%s'", result->name));
    AUTO_FREE char *path = entry_path(result->name);
    if (!written || !add_file(zip, path, (Span){data, size}))
        return error_new(EXIT_FAILED, "cannot add %s to the .npz file", path);
    return NULL;
}

// A zip archive is not written from front to back, as a pipe needs.
Error *npz_write(FILE *out, const Results *results) {
    zlib_filefunc64_def functions = stream_functions();
    FILE *file = file_in_memory(span_of(""));
    zipFile zip = allocated(zipOpen2_64(file, APPEND_STATUS_CREATE, NULL, &functions));
    Error *error = NULL;
    for (size_t i = 0; !error && i < results->count; i++)
        error = add_array(zip, &results->items[i]);
    if ((zipClose(zip, NULL) != ZIP_OK || fseek(file, 0, SEEK_SET) != 0) && !error)
        error = error_new(EXIT_FAILED, "cannot finish the .npz file");
    AUTO_FREE char *piece = allocate(PIECE_SIZE, 1);
    for (size_t size; !error && (size = fread(piece, 1, PIECE_SIZE, file)) > 0;)
        fwrite(piece, 1, size, out);
    fclose(file);
    return error;
}
