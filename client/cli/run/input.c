#include "run/input.h"

#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "formats/image.h"
#include "formats/npy.h"
#include "formats/npz.h"
#include "formats/wav.h"
#include "rows/reader.h"
#include "run/sample.h"
#include "run/store.h"
#include "tfd/client.h"

static const char STORED[] = "store:";

typedef struct Source {
    const char *path;
    const char *array; // of a .npz file, or NULL
    Span content;
    const ReadOptions *options;
    JsonInput *json;
} Source;

bool input_is_plain(const char *value) {
    return span_starts_with(span_of(value), STORED) ||
           (value[0] == '@' && (format_of_path(value) & (FORMATS_OF_ARRAYS | FORMATS_OF_MEDIA)));
}

// Takes `*tensor`.
static Error *give(Row *row, const Port *port, TF_Tensor **tensor) {
    TRY(port_blame(port, tensor_fit_shape(*tensor, &port->shape)));
    if (port->type->kind != KIND_OPAQUE)
        TRY(port_blame(port, tensor_convert(tensor, port->type)));
    *row_slot(row, port) = take(tensor);
    return NULL;
}

static Error *read_stored(const char *name, Row *row) {
    const Port *port;
    TRY(ports_choose_unnamed(row->ports, &port));
    AUTO_STATUS TF_Status *status = allocated(TF_NewStatus());
    AUTO_TENSOR TF_Tensor *tensor = TFD_GetTensor(name, status);
    TRY(store_error(status, EXIT_BAD_INPUT));
    if (tensor_is_bytes(tensor) && port->type->kind == KIND_STRING)
        tensor_replace(&tensor,
                       tensor_of_string((Span){TF_TensorData(tensor), TF_TensorByteSize(tensor)}));
    return give(row, port, &tensor);
}

static Error *read_array(Archive *archive, const char *name, const Port *port, Row *row) {
    AUTO_TENSOR TF_Tensor *tensor = NULL;
    TRY(archive_read(archive, name, &tensor));
    return give(row, port, &tensor);
}

static Error *read_chosen_array(Archive *archive, const char *name, Row *row) {
    const Port *port;
    TRY(ports_choose_unnamed(row->ports, &port));
    for (size_t i = 0; i < archive->count; i++)
        if (strcmp(archive->names[i], name) == 0)
            return read_array(archive, name, port, row);
    AUTO_FREE char *names = archive_list(archive);
    return error_hint(error_bad_input("it has no array '%s'", name), "its arrays: %s", names);
}

static Error *read_archive(const Source *source, Row *row) {
    CLEANUP(archive_done) Archive archive;
    TRY(archive_open(&archive, source->content));
    if (source->array)
        return read_chosen_array(&archive, source->array, row);
    bool found = false;
    for (size_t i = 0; i < archive.count; i++) {
        const Port *port = ports_match(row->ports, span_of(archive.names[i]));
        if (!port || port->role == ROLE_FEATURE)
            continue;
        if (*row_slot(row, port))
            return error_bad_input("two of its arrays have the name of the input '%s'", port->key);
        TRY(read_array(&archive, archive.names[i], port, row));
        found = true;
    }
    if (found)
        return NULL;
    if (archive.count == 1)
        return read_chosen_array(&archive, archive.names[0], row);
    AUTO_FREE char *names = archive_list(&archive);
    AUTO_FREE char *keys = ports_list(row->ports);
    return error_hint(error_bad_input("expected arrays called %s, got %s", keys, names),
                      "choose one, as in '@%s[%s]'", source->path, archive.names[0]);
}

static Error *read_tensor(const Source *source, Format format, Row *row) {
    const Port *port;
    TRY(ports_choose_unnamed(row->ports, &port));
    AUTO_TENSOR TF_Tensor *tensor = NULL;
    Span content = source->content;
    if (format == FORMAT_RAW && port->type->kind != KIND_STRING)
        return port_blame(port, error_bad_input("expected %s, got raw bytes", port->type->name));
    if (format == FORMAT_RAW)
        tensor = tensor_of_string(content);
    else
        TRY(port_blame(
            port, format == FORMAT_NPY ? npy_read(content, &tensor)
                  : format == FORMAT_WAV
                      ? wav_read(content, port->type, &port->shape, &tensor)
                      : image_read(content, port->type, &port->shape, source->options, &tensor)));
    return give(row, port, &tensor);
}

static bool lacks_type(const Ports *ports) {
    return ports->count == 1 && ports->items->type->kind == KIND_OPAQUE;
}

static Error *read_rows(const Source *source, Format format, Row *row) {
    if (lacks_type(row->ports))
        return error_hint(error_bad_input("a table does not say what type it holds"),
                          "give --dtype");
    CLEANUP(row_reader_done) RowReader reader;
    TRY(row_reader_open(&reader, file_in_memory(source->content), format, row->ports,
                        source->options, source->json->signature));
    return row_reader_read_all(&reader, row);
}

// The table is one item of the batch, such as a grey image or a series in time.
static Error *read_matrix(const Source *source, Format format, const Port *input, Row *row) {
    Port port = *input;
    port.shape = (Shape){2, {port.shape.dims[1], port.shape.dims[2]}};
    const Ports ports = {&port, 1};
    CLEANUP(row_done) Row matrix = row_new(&ports);
    TRY(read_rows(source, format, &matrix));
    return give(row, input, matrix.values);
}

static Error *read_table(const Source *source, Format format, Row *row) {
    const Port *port = ports_only_input(row->ports);
    Error *error = read_rows(source, format, row);
    if (!port || port->shape.rank != 3)
        return error;
    TF_Tensor **value = row_slot(row, port);
    if (!error && *value && port->shape.dims[1] == UNKNOWN && TF_Dim(*value, 0) > 1 &&
        TF_Dim(*value, 1) == 1)
        warn("each row is taken as a series of one step; --shape '%s=1,?,%lld' makes the table one "
             "series",
             port->key, (long long)TF_Dim(*value, 2));
    if (!error)
        return NULL;
    tensor_replace(value, NULL);
    Error *as_matrix = read_matrix(source, format, port, row);
    error_free(as_matrix ? as_matrix : error);
    return as_matrix ? error : NULL;
}

// Each of JSON and JSON Lines is often saved under the other's name.
static Error *read_json(const Source *source, Format format, Row *row) {
    AUTO_FREE char *storage = NULL;
    Json json;
    TRY(json_open(source->content, false, &storage, &json));
    if (json_is_sequence(json.text) ||
        (format == FORMAT_JSONL && !json_is_records(json.text, row->ports)))
        return read_rows(source, FORMAT_JSONL, row);
    if (lacks_type(row->ports))
        return json_read(json, json_natural_type(json), row->values);
    return json_read_batch(source->json, json, row);
}

// The first character that is not white space or a byte-order mark, in UTF-8 or UTF-16.
static char first_character(Span text) {
    size_t i = 0;
    while (i < text.size && strchr(" \t\r\n\xfe\xff" UTF8_MARK, text.data[i]))
        i++;
    return (char)(i < text.size ? text.data[i] : 0);
}

// A string input takes a file's bytes, unless the file's name or start says that it holds values.
static Format choose_for_string(const Source *source, Format by_content, Format by_name) {
    if (by_content == FORMAT_NPY || by_name & (FORMAT_JSON | FORMATS_OF_ROWS))
        return by_content == FORMAT_NPY ? FORMAT_NPY : by_name;
    bool may_hold_values = !*file_extension(source->path) || by_name & FORMATS_OF_ARRAYS;
    if (may_hold_values && by_content == FORMAT_NPZ)
        return FORMAT_NPZ;
    char first = first_character(source->content);
    return may_hold_values && first && strchr("[{\"", first) ? FORMAT_JSON : FORMAT_RAW;
}

static Format choose_for_text(Span text, Format by_name) {
    if (by_name & (FORMAT_JSON | FORMATS_OF_ROWS))
        return by_name;
    AUTO_FREE char *word = span_copy(span_trim(text));
    char first = first_character(text);
    bool is_one_word = !text_has_utf16_mark(text) && !strpbrk(word, ",;| \t\r\n");
    return first == '[' || first == '{' || is_one_word ? FORMAT_JSON : FORMAT_CSV;
}

static Error *choose_format(const Source *source, const Ports *ports, Format *ret) {
    Span content = source->content;
    Format by_content = format_of_content(content);
    Format by_name = format_of_path(source->path);
    Format told = source->options->format;
    const Port *only = ports_only_input(ports);
    bool is_text = by_name & (FORMAT_JSON | FORMATS_OF_ROWS) || text_has_utf16_mark(content) ||
                   !text_is_binary(content);
    if (told == FORMAT_RAW || (told && !by_content))
        *ret = told;
    else if (only && only->type->kind == KIND_STRING && (only->role == ROLE_TENSOR || !is_text))
        *ret = choose_for_string(source, by_content, by_name);
    else if (by_content)
        *ret = by_content;
    else if (content.size > 0 && is_text)
        *ret = choose_for_text(content, by_name);
    else
        return error_bad_input("expected .npy, .npz, JSON, CSV, PNG, JPEG or WAV, got %s",
                               content.size ? "none of those" : "an empty file");
    return NULL;
}

static Error *read_content(const Source *source, Row *row) {
    Format format = FORMAT_UNKNOWN;
    TRY(choose_format(source, row->ports, &format));
    if (format == FORMAT_NPZ)
        return read_archive(source, row);
    if (format & (FORMAT_JSON | FORMAT_JSONL))
        return read_json(source, format, row);
    if (format & FORMATS_OF_TABLES)
        return read_table(source, format, row);
    return (format & FORMATS_OF_ROWS ? read_rows : read_tensor)(source, format, row);
}

static Error *read_file(Source *source, const char *argument, Row *row) {
    AUTO_FREE char *path = format("%s", argument);
    char *bracket = strrchr(path, '[');
    if (bracket && path[strlen(path) - 1] == ']' && access(path, F_OK) != 0) {
        path[strlen(path) - 1] = '\0';
        *bracket = '\0';
        source->array = bracket + 1;
    }
    AUTO_FREE char *data = NULL;
    TRY(file_read(path, EXIT_BAD_INPUT, &data, &source->content.size));
    source->path = path;
    source->content.data = data;
    return error_prefix(read_content(source, row), "%s", file_label(path));
}

Error *input_read(const char *value, JsonInput *input, Row *row) {
    Source source = {.content = span_of(value), .options = input->options, .json = input};
    if (strcmp(value, SAMPLE) == 0 && !lacks_type(row->ports))
        return sample_fill(row, 1);
    if (span_starts_with(source.content, STORED))
        return read_stored(value + strlen(STORED), row);
    if (value[0] == '@')
        return read_file(&source, value + 1, row);
    Error *error = read_json(&source, FORMAT_JSON, row);
    if (error && access(value, F_OK) == 0)
        error_hint(error, "to read the file of that name, write @%s", value);
    return error;
}
