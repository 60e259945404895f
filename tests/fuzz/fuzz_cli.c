// tfctl's readers of arrays, sound, JSON and rows. Images are the daemon's to decode.

#include "base/files.h"
#include "formats/json.h"
#include "formats/npy.h"
#include "formats/npz.h"
#include "formats/wav.h"
#include "fuzz/target.h"
#include "rows/reader.h"

// Passes on whether reading succeeded.
static bool succeeds(Error *error) {
    bool succeeded = !error;
    error_free(error);
    return succeeded;
}

static void consume(Error *error, TF_Tensor **tensor) {
    if (succeeds(error))
        TF_DeleteTensor(*tensor);
}

static void read_archive(Span file) {
    Archive archive;
    TF_Tensor *tensor = NULL;
    if (succeeds(archive_open(&archive, file)))
        for (size_t i = 0; i < archive.count; i++)
            consume(archive_read(&archive, archive.names[i], &tensor), &tensor);
    archive_done(&archive);
}

static void read_json(Span file) {
    char *storage = NULL;
    Json json;
    TF_Tensor *tensor = NULL;
    if (succeeds(json_open(file, false, &storage, &json))) {
        consume(json_read(json, json_natural_type(json), &tensor), &tensor);
        consume(json_read(json, element_type(TF_COMPLEX64), &tensor), &tensor);
    }
    free(storage);
}

static void read_rows(Span file, Format format) {
    static Port items[3];
    items[0] = (Port){"a", "a:0", element_type(TF_FLOAT), {1, {UNKNOWN}}};
    items[1] = (Port){"b", "b:0", element_type(TF_STRING), {1, {UNKNOWN}}};
    items[2] = (Port){"c", "c:0", element_type(TF_INT32), {2, {UNKNOWN, 2}}};
    Ports ports = {items, 3};
    ReadOptions options = {0};
    RowReader reader;
    Row row = row_new(&ports);
    if (succeeds(row_reader_open(&reader, file_in_memory(file), format, &ports, &options, NULL)))
        succeeds(row_reader_read_all(&reader, &row));
    row_done(&row);
    row_reader_done(&reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Span file = {(const char *)data, size};
    TF_Tensor *tensor = NULL;
    switch (format_of_content(file)) {
    case FORMAT_NPY:
        consume(npy_read(file, &tensor), &tensor);
        break;
    case FORMAT_NPZ:
        read_archive(file);
        break;
    case FORMAT_WAV:
        consume(wav_read(file, element_type(TF_FLOAT), &(Shape){UNKNOWN}, &tensor), &tensor);
        break;
    default:
        read_json(file);
        read_rows(file, FORMAT_UNKNOWN);
        read_rows(file, FORMAT_CSV);
    }
    return 0;
}
