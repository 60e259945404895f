// tfctl's readers of arrays, sound, images, JSON and rows.

#include "base/files.h"
#include "formats/image.h"
#include "formats/json.h"
#include "formats/npy.h"
#include "formats/npz.h"
#include "formats/wav.h"
#include "fuzz/target.h"
#include "rows/reader.h"

enum {
    PNG_SIGNATURE_SIZE = 8,
    IMAGE_HEADER_SIZE = PNG_SIGNATURE_SIZE + 4,
    MAX_IMAGE_SIDE = 32,
};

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

// Decoding is the daemon's, so the signature is followed by what would come of it: a byte each for
// the height, the width, the channels and --fit. Then comes the shape that a model expects, as
// text, which also serves for the pixels.
static void read_image(Span file) {
    if (file.size <= IMAGE_HEADER_SIZE)
        return;
    const uint8_t *header = (const uint8_t *)file.data + PNG_SIGNATURE_SIZE;
    Span rest = {file.data + IMAGE_HEADER_SIZE, file.size - IMAGE_HEADER_SIZE};
    AUTO_FREE char *text = allocated(strndup(rest.data, rest.size));
    Shape expected;
    if (!succeeds(shape_parse(text, &expected)))
        expected.rank = UNKNOWN;
    Shape shape = {
        4, {1, header[0] % MAX_IMAGE_SIDE + 1, header[1] % MAX_IMAGE_SIDE + 1, header[2] % 4 + 1}};
    AUTO_TENSOR TF_Tensor *image = tensor_new(element_type(TF_FLOAT), &shape);
    float *pixels = TF_TensorData(image);
    for (size_t i = 0, count = tensor_count(image); i < count; i++)
        pixels[i] = (uint8_t)rest.data[i % rest.size];
    succeeds(image_fit(&image, &expected, header[3] % 2));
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
    case FORMAT_PNG:
        read_image(file);
        break;
    default:
        read_json(file);
        read_rows(file, FORMAT_UNKNOWN);
        read_rows(file, FORMAT_CSV);
    }
    return 0;
}
