// tfctl put, get, ls and rm.
#include "run/store.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/table.h"
#include "command.h"
#include "formats/npy.h"
#include "run/input.h"
#include "run/output.h"
#include "tfd/client.h"

typedef struct Put {
    const char *name, *value;
    const char *dtype, *shape;
    bool as_buffer, as_string, overwrite;
    ReadOptions read;
} Put;

static Error *read_bytes(const Put *put, TF_Tensor **ret) {
    AUTO_FREE char *data = NULL;
    Span bytes = span_of(put->value);
    if (put->value[0] == '@') {
        TRY(file_read(put->value + 1, EXIT_BAD_INPUT, &data, &bytes.size));
        bytes.data = data;
    }
    if (!put->as_buffer && !put->as_string && npy_detect(bytes))
        return error_prefix(npy_read(bytes, ret), "%s", file_label(put->value + 1));
    *ret = put->as_string ? tensor_of_string(bytes) : tensor_of_bytes(bytes);
    return NULL;
}

static Error *read_tensor(const Put *put, TF_Tensor **ret) {
    CLEANUP(ports_done) Ports ports = {0};
    Port *port = ports_add(&ports, put->name, put->name);
    if (put->dtype)
        port->type = element_type_named(put->dtype);
    if (!port->type)
        return error_new(EXIT_USAGE,
                         "--dtype takes a type such as float32, int64, bool or string, not '%s'",
                         put->dtype);
    if (put->shape)
        TRY(shape_parse(put->shape, &port->shape));
    CLEANUP(row_done) Row row = row_new(&ports);
    Error *error = input_read(put->value, &(JsonInput){&put->read}, &row);
    if (error && isalpha((unsigned char)put->value[0]))
        error_hint(error, "give --string to store this text, or write @FILE for a file");
    TRY(error);
    *ret = take(row.values);
    return *ret ? tensor_fit_shape(*ret, &port->shape)
                : error_bad_input("expected a value for '%s', got none", put->name);
}

static bool is_tensor(const Put *put) {
    if (put->as_buffer || put->as_string)
        return false;
    return put->value[0] != '@' || put->dtype || put->shape || put->read.format ||
           format_of_path(put->value) & (FORMAT_JSON | FORMATS_OF_ARRAYS) ||
           strcasestr(put->value, ".npz[");
}

static Error *put_value(int argc, char **argv) {
    Put put = {0};
    const Option table[] = {
        {"buffer", .flag = &put.as_buffer},    {"string", .flag = &put.as_string},
        {"dtype", .text = &put.dtype},         {"shape", .text = &put.shape},
        {"overwrite", .flag = &put.overwrite}, {0},
    };
    TRY(read_options_parse(argc, argv, table, &put.read));
    if (argc - optind != 2)
        return error_hint(error_new(EXIT_USAGE, "expected a NAME and a VALUE"),
                          "see 'tfctl put --help'");
    if (put.as_buffer + put.as_string + (put.dtype || put.shape) > 1)
        return error_new(EXIT_USAGE, "expected one of --buffer, --string and a tensor's options");
    put.name = argv[optind];
    put.value = argv[optind + 1];
    AUTO_TENSOR TF_Tensor *tensor = NULL;
    TRY((is_tensor(&put) ? read_tensor : read_bytes)(&put, &tensor));
    return store_put(put.name, &tensor, put.overwrite);
}

static Error *get(int argc, char **argv) {
    Output output = {.is_bare = true};
    const char *name, *pixels = NULL;
    const Option table[] = {
        {"json", .flag = &output.json},
        {"format", .text = &output.format_name},
        {"out", .text = &output.path},
        {"pixels", .text = &pixels},
        {0},
    };
    TRY(options_parse(argc, argv, table));
    TRY(only_operand(argc, argv, "NAME", &name));
    TRY(pixel_range_parse(pixels, &output.pixels));
    AUTO_STATUS TF_Status *status = allocated(TF_NewStatus());
    AUTO_TENSOR TF_Tensor *value = TFD_GetTensor(name, status);
    TRY(store_error(status, EXIT_USAGE));
    deadline_clear();

    bool is_bytes =
        tensor_is_bytes(value) || (TF_TensorType(value) == TF_STRING && TF_NumDims(value) == 0);
    bool has_choice = output.json || output.format_name ||
                      (output.path && format_of_path(output.path) & FORMATS_OF_ARRAYS);
    if (is_bytes && !has_choice && (output.path || !isatty(STDOUT_FILENO)))
        output.format_name = format_name(FORMAT_RAW);
    TRY(output_choose_format(&output, OUTPUT_FORMATS));
    return output_write(&output, &(Results){&(Result){name, value}, 1});
}

static void add_object(void *table, const TFD_ObjectInfo *object) {
    Shape shape = {.rank = object->num_dims};
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = object->dims[i];
    bool is_kept = object->flags & TFD_PUBLISH_KEEP;
    table_add_text(table, object->name);
    table_add_text(table, element_type((int)object->type)->name);
    table_add(table, shape_format(&shape), shape_to_json(&shape));
    table_add_bytes(table, object->length);
    table_add_integer(table, object->holders);
    table_add(table, format("%s", is_kept ? "yes" : "no"),
              format("%s", is_kept ? "true" : "false"));
}

static Error *list(int argc, char **argv) {
    static const TableColumn COLUMNS[] = {
        {"NAME", "name"},
        {"DTYPE", "dtype"},
        {"SHAPE", "shape"},
        {"SIZE", "bytes"},
        {"HOLDERS", "holders"},
        {"KEPT", "kept"},
        {0},
    };
    bool json = false;
    TRY(options_parse(argc, argv, (Option[]){{"json", .flag = &json}, {0}}));
    if (optind < argc)
        return error_new(EXIT_USAGE, "'tfctl ls' takes no argument, got '%s'", argv[optind]);
    AUTO_STATUS TF_Status *status = allocated(TF_NewStatus());
    CLEANUP(table_done) Table table = {COLUMNS};
    TFD_ListObjects(add_object, &table, status);
    TRY(error_from_status(status, EXIT_FAILED));
    table_print(&table, json);
    return NULL;
}

// Tries them all, and returns the first error.
static Error *remove_each(int argc, char **argv) {
    bool force = false;
    TRY(options_parse(argc, argv, (Option[]){{"force", .flag = &force}, {0}}));
    if (optind == argc)
        return error_hint(error_new(EXIT_USAGE, "expected a NAME"), "see 'tfctl ls'");
    AUTO_STATUS TF_Status *status = allocated(TF_NewStatus());
    Error *error = NULL;
    for (int i = optind; i < argc; i++) {
        TFD_RemoveObject(argv[i], status);
        if (!error && !(force && TF_GetCode(status) == TF_NOT_FOUND))
            error = store_error(status, EXIT_USAGE);
    }
    return error;
}

const Command PUT_COMMAND = {
    .name = "put",
    .summary = "store a tensor, a buffer or a string in the daemon",
    .help = "Usage: tfctl put NAME VALUE [OPTION...]\n"
            "Stores a value until it is removed or the daemon ends. Any of your programs can get\n"
            "it, and a run can take it as store:NAME. VALUE is JSON, @FILE or @-. JSON and .json,\n"
            ".npy and .npz files give a tensor, and any other file a buffer of its bytes.\n"
            "\n"
            "  --dtype TYPE           make a tensor of this type, from any file that a run takes\n"
            "  --shape SIZES          that tensor's shape, such as '?,28,28'\n"
            "  --buffer               store the bytes as they are\n"
            "  --string               the same, as a string\n"
            "  --overwrite            replace what has that name\n"
            "  --timeout SECONDS      give up after this long\n"
            "\n" READ_OPTIONS_HELP "\n"
            "Examples:\n"
            "  tfctl put batch @batch.npy\n"
            "  tfctl put weights '[0.5, 1.5]' --dtype float32\n"
            "  tfctl put greeting hello --string\n",
    .run = put_value,
};

const Command GET_COMMAND = {
    .name = "get",
    .summary = "print or save a stored value",
    .help = "Usage: tfctl get NAME [OPTION...]\n"
            "Prints a stored value. A buffer or a string is written byte for byte, except to a\n"
            "terminal.\n"
            "\n"
            "  --json             print it as nested arrays\n"
            "  --format FORMAT    summary, json, jsonl, csv, tsv, npy, npz, png or raw\n"
            "  --out FILE         write there, in the format that its extension says\n"
            "  --pixels LOW,HIGH  the numbers for a PNG's black and white\n"
            "  --timeout SECONDS  give up after this long\n"
            "\n"
            "Examples:\n"
            "  tfctl get batch --out copy.npy\n"
            "  tfctl get photo > photo.jpg\n",
    .run = get,
};

const Command LS_COMMAND = {
    .name = "ls",
    .summary = "list the stored values",
    .help = "Usage: tfctl ls [OPTION...]\n"
            "Lists what you have stored in the daemon: each value's name, dtype, shape and size,\n"
            "how many hold it, and whether it is kept when its publisher ends.\n"
            "\n"
            "  --json             print the same as a JSON array\n"
            "  --timeout SECONDS  give up after this long\n"
            "\n"
            "Examples:\n"
            "  tfctl ls --json | jq 'map(.bytes) | add'\n",
    .run = list,
};

const Command RM_COMMAND = {
    .name = "rm",
    .summary = "remove stored values",
    .help = "Usage: tfctl rm NAME... [OPTION...]\n"
            "Frees the names at once. A value lasts while a program still holds it.\n"
            "\n"
            "  --force            pass over a name that is not there\n"
            "  --timeout SECONDS  give up after this long\n"
            "\n"
            "Examples:\n"
            "  tfctl rm batch greeting\n",
    .run = remove_each,
};
