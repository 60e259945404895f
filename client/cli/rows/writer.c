#include "rows/writer.h"

#include <string.h>

#include "formats/csv.h"
#include "formats/print.h"

static bool is_table(const RowWriter *writer) {
    return writer->format & FORMATS_OF_TABLES;
}

static char delimiter_of(const RowWriter *writer) {
    return writer->format == FORMAT_TSV ? '\t' : ',';
}

void row_writer_add_error(RowWriter *writer, const char *message) {
    AUTO_FREE char *safe = text_escape(message);
    if (!is_table(writer)) {
        fputs("{\"error\":", writer->out);
        text_print_json(writer->out, span_of(message));
        fputs("}\n", writer->out);
    } else if (!writer->widths) {
        bytes_append(&writer->early_errors, safe, strlen(safe) + 1);
    } else {
        for (size_t i = 0; i < writer->width; i++)
            putc(delimiter_of(writer), writer->out);
        csv_write_string(writer->out, span_of(safe));
        putc('\n', writer->out);
    }
}

static void start_table(RowWriter *writer, const Results *results, int64_t row) {
    writer->widths = allocate(results->count, sizeof *writer->widths);
    for (size_t i = 0; i < results->count; i++)
        writer->width += writer->widths[i] = csv_width(results->items[i].value, row);
    csv_write_headings(writer->out, results, row, delimiter_of(writer));
    if (writer->has_error_column && writer->width > 0)
        putc(delimiter_of(writer), writer->out);
    fputs(writer->has_error_column ? "error\n" : "\n", writer->out);
    const Bytes *errors = &writer->early_errors;
    for (size_t at = 0; at < errors->size; at += strlen(errors->data + at) + 1)
        row_writer_add_error(writer, errors->data + at);
}

static Error *add_to_table(RowWriter *writer, const Results *results, int64_t row) {
    if (!writer->widths)
        start_table(writer, results, row);
    for (size_t i = 0; i < results->count; i++) {
        size_t width = csv_width(results->items[i].value, row);
        if (width != writer->widths[i])
            return error_hint(
                error_new(EXIT_FAILED,
                          "output '%s' has %zu elements, but the table has columns for %zu",
                          results->items[i].name, width, writer->widths[i]),
                "--json allows any number");
    }
    csv_write_row(writer->out, results, row, delimiter_of(writer));
    if (writer->has_error_column && writer->width > 0)
        putc(delimiter_of(writer), writer->out);
    return NULL;
}

Error *row_writer_add(RowWriter *writer, const Results *results, int64_t row) {
    if (is_table(writer))
        TRY(add_to_table(writer, results, row));
    else
        print_results_json(writer->out, results, row);
    putc('\n', writer->out);
    return NULL;
}

static void print_predictions(FILE *out, const Results *results, int64_t count) {
    putc('[', out);
    for (int64_t row = 0; row < count; row++) {
        if (row > 0)
            putc(',', out);
        print_results_json(out, results, row);
    }
    putc(']', out);
}

Error *row_writer_add_reply(RowWriter *writer, const Results *results, Body body) {
    int64_t count = results_row_count(results);
    if (is_table(writer) || body == BODY_RECORDS) {
        for (int64_t row = 0; row < count; row++)
            TRY(row_writer_add(writer, results, row));
        return count == UNKNOWN ? row_writer_add(writer, results, WHOLE) : NULL;
    }
    if (body == BODY_INSTANCES && results->count > 1 && count == UNKNOWN)
        return error_hint(
            error_new(EXIT_FAILED, "the outputs do not have one item for each instance"),
            "send \"inputs\" in place of \"instances\"");
    fputs(body == BODY_INSTANCES ? "{\"predictions\":" : "{\"outputs\":", writer->out);
    if (results->count == 1)
        print_tensor_json(writer->out, results->items->value, WHOLE);
    else if (body == BODY_INPUTS)
        print_results_json(writer->out, results, WHOLE);
    else
        print_predictions(writer->out, results, count);
    fputs("}\n", writer->out);
    return NULL;
}

void row_writer_finish(RowWriter *writer) {
    if (!writer->widths && writer->early_errors.size > 0)
        start_table(writer, &(Results){0}, WHOLE);
}

void row_writer_done(RowWriter *writer) {
    free(writer->widths);
    bytes_done(&writer->early_errors);
}
