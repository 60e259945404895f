#include "run/output.h"

#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "formats/csv.h"
#include "formats/image.h"
#include "formats/npy.h"
#include "formats/npz.h"
#include "formats/print.h"
#include "run/top.h"

Error *output_choose_format(Output *output, unsigned allowed) {
    if (output->path && strcmp(output->path, "-") == 0)
        output->path = NULL;
    TRY(format_parse("--format", output->format_name, allowed, &output->format));
    if (output->json && output->format && output->format != FORMAT_JSON)
        return error_new(EXIT_USAGE, "expected either --json or --format %s, got both",
                         output->format_name);
    if (output->json)
        output->format = FORMAT_JSON;
    if (output->format || !output->path)
        return NULL;
    Error *error = format_parse("without --format, the extension", file_extension(output->path),
                                allowed, &output->format);
    return error_prefix(error, "%s", output->path);
}

static void write_json(FILE *out, const Output *output, const Results *results, int64_t row) {
    if (output->is_bare)
        print_tensor_json(out, results->items->value, row);
    else
        print_results_json(out, results, row);
}

static void write_rows(FILE *out, const Output *output, const Results *results) {
    char delimiter = output->format == FORMAT_TSV ? '\t' : ',';
    int64_t rows = results_row_count(results);
    int64_t first = rows == UNKNOWN ? WHOLE : 0;
    if (output->format & FORMATS_OF_TABLES) {
        csv_write_headings(out, results, first, delimiter);
        putc('\n', out);
    }
    for (int64_t row = first; row < (rows == UNKNOWN ? 0 : rows); row++) {
        if (output->format & FORMATS_OF_TABLES)
            csv_write_row(out, results, row, delimiter);
        else
            write_json(out, output, results, row);
        putc('\n', out);
    }
}

static void write_raw(FILE *out, const TF_Tensor *value) {
    if (TF_TensorType(value) != TF_STRING) {
        fwrite(TF_TensorData(value), 1, TF_TensorByteSize(value), out);
        return;
    }
    for (size_t i = 0; i < tensor_count(value); i++)
        fwrite(tensor_string(value, i).data, 1, tensor_string(value, i).size, out);
}

static Error *write_one(FILE *out, const Output *output, const Results *results) {
    if (results->count > 1) {
        AUTO_FREE char *names = results_list(results);
        return error_hint(error_new(EXIT_USAGE, "a %s file holds one output, but there are %zu",
                                    format_name(output->format), results->count),
                          "use --outdir, or choose one with --output: %s", names);
    }
    const Result *result = results->items;
    if (output->format == FORMAT_RAW) {
        write_raw(out, result->value);
        return NULL;
    }
    Error *error = output->format == FORMAT_PNG ? png_write(out, result->value, output->pixels)
                                                : npy_write(out, result->value);
    return error_prefix(error, "output '%s'", result->name);
}

static Error *write_all(FILE *out, const Output *output, const Results *results) {
    if (output->format & (FORMATS_OF_ARRAYS | FORMAT_PNG | FORMAT_RAW)) {
        if (isatty(fileno(out)))
            return error_hint(error_new(EXIT_USAGE,
                                        "%s output is binary, and would garble the terminal",
                                        format_name(output->format)),
                              "use --out FILE, or a pipe");
        return output->format == FORMAT_NPZ ? npz_write(out, results)
                                            : write_one(out, output, results);
    }
    if (output->format & (FORMATS_OF_TABLES | FORMAT_JSONL)) {
        write_rows(out, output, results);
    } else if (output->format == FORMAT_JSON) {
        write_json(out, output, results, WHOLE);
        putc('\n', out);
    } else if (output->is_top) {
        top_print(out, results);
    } else {
        for (size_t i = 0; i < results->count; i++)
            print_tensor_summary(out, results->items[i].name, results->items[i].value);
    }
    return NULL;
}

Error *output_write(const Output *output, const Results *results) {
    CLEANUP(staging_done) Staging staging = {0};
    FILE *out = stdout;
    if (output->path)
        TRY(staging_add(&staging, output->path, &out));
    TRY(write_all(out, output, results));
    return staging_commit(&staging);
}

// The model chose the name, so it must not be able to choose the directory or hide the file.
static char *file_name_for(const char *output, Format kind) {
    char *name = format("%s.%s", output, format_name(kind));
    bool is_plain = text_is_plain(span_of(name));
    for (unsigned char *c = (unsigned char *)name; *c; c++)
        if (*c < ' ' || strchr("/\\:\x7f", *c) || (*c >= 0x80 && !is_plain))
            *c = '_';
    if (name[0] == '.')
        name[0] = '_';
    return name;
}

Error *output_write_each(const Output *output, const Results *results, const char *directory,
                         bool may_replace, char **ret_paths) {
    CLEANUP(staging_done) Staging staging = {0};
    TRY(directory_make(directory));
    for (size_t i = 0; i < results->count; i++) {
        AUTO_FREE char *name = file_name_for(results->items[i].name, output->format);
        AUTO_FREE char *path = format("%s/%s", directory, name);
        if (!may_replace && access(path, F_OK) == 0)
            return error_hint(error_new(EXIT_FAILED, "%s already exists", path),
                              "--overwrite replaces it");
        FILE *out;
        TRY(staging_add(&staging, path, &out));
        TRY(write_all(out, output, &(Results){&results->items[i], 1}));
        AUTO_FREE char *safe = text_escape(path);
        join(ret_paths, "\n", safe);
    }
    return staging_commit(&staging);
}
