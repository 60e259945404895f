// Finding a sheet's header and dialect. A line that names the inputs is the header. Failing that,
// the table starts at the first line of numbers, and the line before it may be a header.
#include <string.h>

#include "rows/sheet.h"

enum {
    MAX_PREAMBLE = 50, // lines
};

// Commas are last because a file that has another delimiter may have them too.
static const char DELIMITERS[] = "\t;|,";

// What is known of the lines that were neither a header with the inputs' names nor numbers.
typedef struct Preamble {
    char usual_delimiter; // for a line that shows none
    Bytes last;           // that was not blank
    Dialect last_dialect;
    size_t last_line;
    size_t last_width;
    bool has_twin;  // the line just before `last` is as wide
    Error *nearest; // why the likeliest of them is no such header
    size_t nearest_named, nearest_width;
} Preamble;

static void preamble_done(Preamble *preamble) {
    bytes_done(&preamble->last);
    error_free(preamble->nearest);
}

static bool splits(Record *record, Dialect dialect) {
    Error *error = record_split(record, dialect);
    bool valid = !error;
    error_free(error);
    return valid;
}

static bool is_blank(Span text) {
    for (size_t i = 0; i < text.size; i++)
        if (!strchr(" \t;|,\"", text.data[i]))
            return false;
    return true;
}

// As in "a, b, c".
static Dialect dialect_of(Span text, char delimiter) {
    const char pair[] = {delimiter, ' '};
    return (Dialect){delimiter, memmem(text.data, text.size, pair, sizeof pair) != NULL};
}

static size_t count_numeric(const Record *record) {
    size_t count = 0;
    for (size_t i = 0; i < record->count; i++)
        count += cell_is_numeric(record->fields[i]);
    return count;
}

// Splits the sheet's record in the way that suits it best.
static Dialect split_by_guess(Sheet *sheet, const Preamble *preamble) {
    Record *record = &sheet->record;
    Dialect dialect = {sheet->dialect.delimiter};
    if (!dialect.delimiter) {
        for (const char *delimiter = DELIMITERS; *delimiter; delimiter++)
            if (splits(record, (Dialect){*delimiter}) && record->count > 1)
                return (Dialect){*delimiter};
        // As numpy.savetxt writes.
        if (splits(record, (Dialect){' '}) && record->count > 1 &&
            count_numeric(record) == record->count)
            return (Dialect){' '};
        dialect.delimiter = preamble->usual_delimiter;
    }
    if (!splits(record, dialect))
        record->count = 0;
    return dialect;
}

static bool try_as_header(Sheet *sheet, Preamble *preamble, char delimiter) {
    Dialect dialect = dialect_of(sheet->record.text, delimiter);
    if (!splits(&sheet->record, dialect))
        return false;
    CLEANUP(headings_done) Headings headings = headings_of(&sheet->record);
    size_t named = 0;
    Error *error = sheet->columns.options->columns
                       ? columns_bind_in_order(&sheet->columns, &headings, headings.count)
                       : columns_bind_by_name(&sheet->columns, &headings, &named);
    if (!error) {
        sheet->dialect = dialect;
        sheet->headings = headings_of(&sheet->record);
        sheet->width = headings.count;
        return true;
    }
    bool is_nearer = named != preamble->nearest_named ? named > preamble->nearest_named
                                                      : headings.count > preamble->nearest_width;
    if (preamble->nearest && !is_nearer) {
        error_free(error);
        return false;
    }
    error_free(preamble->nearest);
    preamble->nearest = error_prefix(error, "line %zu", sheet->record.line);
    preamble->nearest_named = named;
    preamble->nearest_width = headings.count;
    return false;
}

static bool names_the_inputs(Sheet *sheet, Preamble *preamble) {
    if (sheet->dialect.delimiter)
        return try_as_header(sheet, preamble, sheet->dialect.delimiter);
    Span text = sheet->record.text;
    bool has_delimiter = false;
    for (const char *delimiter = DELIMITERS; *delimiter; delimiter++) {
        if (!splits(&sheet->record, (Dialect){*delimiter}) || sheet->record.count < 2)
            continue;
        has_delimiter = true;
        if (try_as_header(sheet, preamble, *delimiter))
            return true;
    }
    return !has_delimiter && text.size > 0 &&
           try_as_header(sheet, preamble, preamble->usual_delimiter);
}

// Whether the columns of a table can be taken in order, whatever they are called.
static bool may_go_by_order(const Sheet *sheet) {
    const Port *port = ports_only_input(sheet->columns.ports);
    return port && port->role == ROLE_TENSOR && !sheet->columns.options->columns &&
           (port->type->kind != KIND_STRING || sheet->columns.options->header_line != 0);
}

// Whether the split record is pandas' header for columns without names: 0, 1, 2...
static bool counts_from_zero(const Record *record, size_t first) {
    for (size_t i = first; i < record->count; i++) {
        AUTO_FREE char *number = format("%zu", i - first);
        if (!span_equals(span_trim(record->fields[i]), number))
            return false;
    }
    return record->count > first;
}

// A bad first row must count as a row, so that it is reported and not passed over.
static bool looks_like_row(const Sheet *sheet, const Preamble *preamble) {
    const Record *record = &sheet->record;
    size_t width = record_filled_count(record);
    size_t numeric = count_numeric(record);
    if (width > 1 && record->fields[0].size == 0 && counts_from_zero(record, 1))
        return false;
    if (!may_go_by_order(sheet))
        return width > 1 && 2 * numeric > width;
    size_t missing = 0;
    for (size_t i = 0; i < width; i++)
        missing += cell_is_missing(record->fields[i]);
    if (numeric == 0)
        return width > 0 && missing == width;
    Shape row = ports_only_input(sheet->columns.ports)->shape;
    row.dims[0] = 1;
    return 2 * (numeric + missing) > width || cell_is_numeric(record->fields[0]) ||
           width == preamble->last_width || (row.rank > 0 && shape_resolve(&row, width));
}

static void remember(Preamble *preamble, const Record *record, Dialect dialect) {
    size_t width = record_filled_count(record);
    preamble->has_twin = preamble->last_line + 1 == record->line && preamble->last_width == width;
    preamble->last.size = 0;
    bytes_append(&preamble->last, record->text.data, record->text.size);
    preamble->last_dialect = dialect;
    preamble->last_line = record->line;
    preamble->last_width = width;
}

static Headings last_as_headings(const Preamble *preamble, Dialect dialect) {
    CLEANUP(record_done) Record record = {{preamble->last.data, preamble->last.size}};
    if (dialect.delimiter == ' ' && span_starts_with(record.text, "# "))
        record.text = span_after(record.text, 1);
    return preamble->last_line && splits(&record, dialect) ? headings_of(&record) : (Headings){0};
}

static Error *header_is_unclear(Error *error) {
    return error_hint(error, "say where the header is, with --header LINE or --header none");
}

// The sheet's record is its first row, split.
static Error *go_by_order(Sheet *sheet, Preamble *preamble) {
    const Record *row = &sheet->record;
    bool is_told = sheet->columns.options->header_line != 0;
    sheet->has_first_row = true;
    sheet->headings = last_as_headings(preamble, sheet->dialect);
    sheet->width = record_filled_count(row);
    // What is narrower than the table is its title, unless the first row may just be too wide.
    bool stands_apart =
        preamble->last_line + 1 < row->line || (sheet->headings.count == 1 && sheet->width > 2);
    if (sheet->headings.count < sheet->width && stands_apart && !is_told)
        headings_done(&sheet->headings);
    if (sheet->headings.count > 0)
        sheet->width = sheet->headings.count;
    if (!is_told && sheet->headings.count > 0 && preamble->has_twin)
        return header_is_unclear(error_bad_input(
            "line %zu may be the header, or a bad row under it", preamble->last_line));
    if (!is_told && sheet->headings.count == 0 && sheet->width > 2 && counts_from_zero(row, 0))
        return header_is_unclear(error_bad_input(
            "line %zu counts 0, 1, 2..., so it may be a header or a row", row->line));
    Error *error = columns_bind_in_order(&sheet->columns, &sheet->headings, sheet->width);
    return error_prefix(error, "line %zu", sheet->headings.count ? preamble->last_line : row->line);
}

static Error *no_header_found(const Sheet *sheet, Preamble *preamble) {
    const Port *only = ports_only_input(sheet->columns.ports);
    if (!preamble->nearest)
        return error_bad_input("expected a header that names the inputs, got none");
    Error *error = take(&preamble->nearest);
    if (only && only->role == ROLE_TENSOR && only->type->kind == KIND_STRING)
        error_hint(error,
                   "call the column %s, take all columns with --header 1 or --header none, or "
                   "take whole lines with --input-format lines",
                   only->key);
    return error;
}

// A table may have no rows, if its one line could be the header of some.
static Error *end_without_rows(Sheet *sheet, Preamble *preamble, int line_count) {
    if (line_count == 0)
        return NULL;
    if (line_count > 1 || !may_go_by_order(sheet))
        return no_header_found(sheet, preamble);
    sheet->headings = last_as_headings(preamble, preamble->last_dialect);
    Error *error = columns_bind_in_order(&sheet->columns, &sheet->headings, sheet->headings.count);
    return error_prefix(error, "line %zu", preamble->last_line);
}

// Excel's way of naming the delimiter.
static bool read_directive(Sheet *sheet) {
    Span text = sheet->record.text;
    if (text.size != strlen("sep=;") || strncasecmp(text.data, "sep=", strlen("sep=")) != 0)
        return false;
    sheet->dialect.delimiter = text.data[text.size - 1];
    return true;
}

static Error *find_layout(Sheet *sheet, Preamble *preamble) {
    const Record *record = &sheet->record;
    long told = sheet->columns.options->header_line;
    for (int count = 0; count < MAX_PREAMBLE;) {
        TRY(record_read(&sheet->record, sheet->lines, sheet->dialect.delimiter));
        if (!record->text.data)
            return end_without_rows(sheet, preamble, count);
        if (is_blank(record->text) || read_directive(sheet) || (long)record->line < told)
            continue;
        if (span_starts_with(record->text, "```"))
            return error_bad_input("line %zu: remove the Markdown fence", record->line);
        bool may_be_header = told == 0 || (told > 0 && count == 0);
        if (may_be_header && names_the_inputs(sheet, preamble)) {
            columns_warn_of_gaps(&sheet->columns);
            return NULL;
        }
        Dialect dialect = split_by_guess(sheet, preamble);
        if (told ? !may_be_header : looks_like_row(sheet, preamble)) {
            sheet->dialect = dialect_of(record->text, dialect.delimiter);
            return may_go_by_order(sheet) ? go_by_order(sheet, preamble)
                                          : no_header_found(sheet, preamble);
        }
        remember(preamble, record, dialect);
        count++;
    }
    return no_header_found(sheet, preamble);
}

Error *sheet_open(Sheet *sheet, Lines *lines, const Ports *ports, const ReadOptions *options,
                  Format format) {
    *sheet = (Sheet){lines, {ports, options}, {options->delimiter}};
    CLEANUP(preamble_done) Preamble preamble = {format == FORMAT_TSV ? '\t' : ','};
    TRY(find_layout(sheet, &preamble));
    sheet->notation = (Notation){options->decimal_mark, sheet->dialect.delimiter == ';'};
    return NULL;
}
