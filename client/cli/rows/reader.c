#include "rows/reader.h"

#include <string.h>

static Error *next_filled_line(Lines *lines, Span *ret) {
    do
        TRY(lines_next(lines, ret));
    while (ret->data && span_trim(*ret).size == 0);
    return NULL;
}

// A quoted heading is also a JSON string.
static bool starts_json_lines(Span line, const Ports *ports) {
    line = span_trim(line);
    if (strchr("[{", line.data[0]))
        return true;
    if (line.size > 1 && line.data[0] == '"') {
        const Port *only = ports_only_input(ports);
        if (!only || only->type->kind != KIND_STRING || only->role != ROLE_TENSOR ||
            ports_match(ports, (Span){line.data + 1, line.size - 2}))
            return false;
    }
    return json_is_valid(line);
}

Error *row_reader_open(RowReader *reader, FILE *file, Format format, const Ports *ports,
                       const ReadOptions *options, const char *signature) {
    *reader = (RowReader){.ports = ports, .format = format, .json = {options, signature}};
    reader->json.misdirected = &reader->request;
    lines_init(&reader->lines, file);
    if (!format) {
        Span line;
        TRY(next_filled_line(&reader->lines, &line));
        bool is_table = options->header_line || options->delimiter;
        reader->format =
            !is_table && (!line.data || starts_json_lines(line, ports)) ? FORMAT_JSONL : FORMAT_CSV;
        lines_unread(&reader->lines);
    }
    if (reader->format & FORMATS_OF_TABLES)
        return sheet_open(&reader->sheet, &reader->lines, ports, options, reader->format);
    return NULL;
}

void row_reader_done(RowReader *reader) {
    sheet_done(&reader->sheet);
    request_done(&reader->request);
    bytes_done(&reader->indented);
    lines_done(&reader->lines);
}

// As jq and others print, a value that opens on a line of its own closes at the start of one.
static Error *read_indented(RowReader *reader, Span *text) {
    Bytes *joined = &reader->indented;
    joined->size = 0;
    for (Span line = *text; line.data;) {
        bytes_append(joined, line.data, line.size);
        bytes_append(joined, "\n", 1);
        if (span_starts_with(line, "}") || span_starts_with(line, "]"))
            break;
        TRY(lines_next(&reader->lines, &line));
    }
    *text = (Span){joined->data, joined->size};
    return NULL;
}

static Error *parse_json(RowReader *reader, Span text, bool as_instance, Row *row) {
    AUTO_FREE char *storage = NULL;
    Json json;
    reader->json.body = BODY_NONE;
    request_done(&reader->request);
    TRY(json_open(text, true, &storage, &json));
    TRY((as_instance ? json_read_instance : json_read_line)(&reader->json, json, row));
    for (const Port *port = row->ports->items; port < row->ports->items + row->ports->count; port++)
        if (!port->optional && !*row_slot(row, port))
            return error_bad_input("expected a value for '%s', got none", port->key);
    return NULL;
}

static Error *next_json(RowReader *reader, bool as_instance, Row *row, Error **ret_row_error) {
    Span text;
    TRY(next_filled_line(&reader->lines, &text));
    if (!text.data)
        return NULL;
    row->line = reader->lines.number;
    if (span_equals(text, "{") || span_equals(text, "["))
        TRY(read_indented(reader, &text));
    *ret_row_error = parse_json(reader, text, as_instance, row);
    if (*ret_row_error && strchr(",[{", span_trim(text).data[span_trim(text).size - 1]))
        error_hint(*ret_row_error, "each row must be on one line: jq -c '.[]' makes such lines of "
                                   "an array, and 'tfctl run' reads any JSON");
    return NULL;
}

static Error *next_text(RowReader *reader, Row *row, Error **ret_row_error) {
    const Port *port;
    TRY(ports_choose_unnamed(reader->ports, &port));
    if (port->type->kind != KIND_STRING)
        return port_blame(port,
                          error_bad_input("expected %s, got lines of text", port->type->name));
    Span text;
    TRY(lines_next(&reader->lines, &text));
    if (!text.data)
        return NULL;
    row->line = reader->lines.number;
    row->has_whole = port->shape.rank == 0;
    row->has_instance = !row->has_whole;
    *row_slot(row, port) = tensor_of_string(text);
    if (row->has_instance)
        *ret_row_error = port_blame(port, tensor_fit_row(*row_slot(row, port), &port->shape));
    return NULL;
}

static Error *next_row(RowReader *reader, bool as_instance, Row *ret, Error **ret_row_error) {
    CLEANUP(row_done) Row row = row_new(reader->ports);
    *ret = (Row){0};
    *ret_row_error = NULL;
    TRY(reader->format == FORMAT_JSONL   ? next_json(reader, as_instance, &row, ret_row_error)
        : reader->format == FORMAT_LINES ? next_text(reader, &row, ret_row_error)
                                         : sheet_next(&reader->sheet, &row, ret_row_error));
    if (row.line == 0)
        return NULL;
    row.number = ++reader->count;
    *ret = row;
    row = (Row){0};
    return NULL;
}

Error *row_reader_next(RowReader *reader, Row *ret, Error **ret_row_error) {
    return next_row(reader, false, ret, ret_row_error);
}

Error *row_reader_read_all(RowReader *reader, Row *ret) {
    CLEANUP(rows_done) Rows rows = {0};
    for (;;) {
        CLEANUP(row_done) Row row;
        Error *row_error;
        TRY(next_row(reader, true, &row, &row_error));
        TRY(row_blame(&row, row_error));
        if (!row.values)
            break;
        rows_add(&rows, &row);
    }
    if (rows.count == 0)
        return error_bad_input("expected rows, got none");
    return rows_join(rows.items, rows.count, ret);
}
