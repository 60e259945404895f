#include "formats/csv.h"

#include <csv.h>
#include <string.h>

#include "formats/print.h"

enum {
    // Beyond this, a quote was surely left open, and reading on would swallow the file.
    MAX_JOINED_SIZE = 16 << 20,
};

// A quote anywhere else is an ordinary character, as in 5" pipe.
static bool has_quoted_field(Span text, char delimiter) {
    for (const char *quote = text.data;
         (quote = memchr(quote, '"', (size_t)(text.data + text.size - quote))); quote++) {
        const char *start = quote;
        while (start > text.data && start[-1] == ' ')
            start--;
        if (start == text.data ||
            (delimiter ? start[-1] == delimiter : !!strchr(",;\t|", start[-1])))
            return true;
    }
    return false;
}

static bool has_odd_quotes(Span text) {
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += text.data[i] == '"';
    return count % 2 == 1;
}

Error *record_read(Record *record, Lines *lines, char delimiter) {
    Span line;
    TRY(lines_next(lines, &line));
    record->text = line;
    record->line = lines->number;
    if (!line.data || !has_quoted_field(line, delimiter) || !has_odd_quotes(line))
        return NULL;
    record->joined.size = 0;
    bytes_append(&record->joined, line.data, line.size);
    do {
        TRY(lines_next(lines, &line));
        if (!line.data || record->joined.size > MAX_JOINED_SIZE)
            return error_hint(
                error_bad_input("line %zu opens a quote that is never closed", record->line),
                "inside a quoted field, write a quote twice");
        bytes_append(&record->joined, "\n", 1);
        bytes_append(&record->joined, line.data, line.size);
    } while (!has_odd_quotes(line));
    record->text = (Span){record->joined.data, record->joined.size};
    return NULL;
}

static void add_field(Record *record, const char *data, size_t size) {
    record->fields[record->count++] = (Span){data, size};
}

// libcsv takes a byte at a time, which would more than double the time of make bench-cli.
static void split_plain(Record *record, Dialect dialect) {
    const char *end = record->text.data + record->text.size;
    for (const char *start = record->text.data, *stop = NULL; stop != end; start = stop + 1) {
        stop = memchr(start, dialect.delimiter, (size_t)(end - start));
        stop = stop ? stop : end;
        Span field = {start, (size_t)(stop - start)};
        if (dialect.padded)
            field = span_trim(field);
        if (field.size > 0 || dialect.delimiter != ' ')
            add_field(record, field.data, field.size);
    }
}

// Of a plain split, if no field has a quote or a delimiter inside its quotes.
static bool strip_quotes(Record *record) {
    for (Span *field = record->fields; field < record->fields + record->count; field++) {
        if (field->size >= 2 && field->data[0] == '"' && field->data[field->size - 1] == '"')
            *field = (Span){field->data + 1, field->size - 2};
        if (memchr(field->data, '"', field->size))
            return false;
    }
    return true;
}

static void on_field(void *data, size_t size, void *context) {
    Record *record = context;
    add_field(record, record->unquoted.data + record->unquoted.size, size);
    if (size > 0)
        bytes_append(&record->unquoted, data, size);
}

static int is_nothing(unsigned char c) {
    (void)c;
    return false;
}

static bool split_quoted(Record *record, Dialect dialect) {
    record->count = record->unquoted.size = 0;
    bytes_reserve(&record->unquoted, record->text.size); // so that no field moves
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
    csv_set_delim(&parser, (unsigned char)dialect.delimiter);
    csv_set_blk_size(&parser, record->text.size + 1);
    csv_set_term_func(&parser, is_nothing);
    if (!dialect.padded)
        csv_set_space_func(&parser, is_nothing);
    Span text = record->text;
    bool valid = csv_parse(&parser, text.data, text.size, on_field, NULL, record) == text.size &&
                 csv_fini(&parser, on_field, NULL, record) == 0;
    csv_free(&parser);
    return valid;
}

Error *record_split(Record *record, Dialect dialect) {
    record->count = 0;
    record->fields =
        (Span *)bytes_reserve(&record->field_storage, (record->text.size + 1) * sizeof(Span));
    split_plain(record, dialect);
    if (!has_quoted_field(record->text, dialect.delimiter) || strip_quotes(record))
        return NULL;
    // Spaces around quotes cannot be part of a field.
    if (split_quoted(record, dialect) || split_quoted(record, (Dialect){dialect.delimiter, true}))
        return NULL;
    return error_hint(error_bad_input("field %zu has a misplaced quote", record->count + 1),
                      "quote the whole field, and write each quote inside it twice");
}

size_t record_filled_count(const Record *record) {
    size_t count = record->count;
    while (count > 0 && span_trim(record->fields[count - 1]).size == 0)
        count--;
    return count;
}

void record_done(Record *record) {
    bytes_done(&record->field_storage);
    bytes_done(&record->joined);
    bytes_done(&record->unquoted);
}

static bool looks_like_formula(const char *text) {
    char *end;
    const char *start = text + strspn(text, " \n");
    if (!*start || !strchr("=+-@\t", *start))
        return false;
    (void)strtod(start, &end);
    return *end || strpbrk(start, "\tiInNxX"); // a plain number does no harm
}

void csv_write_string(FILE *out, Span text) {
    AUTO_FREE char *safe = text_is_plain(text) ? span_copy(text) : print_base64(text);
    AUTO_FREE char *field = format("%s%s", looks_like_formula(safe) ? "'" : "", safe);
    if (field[0] && field[0] != ' ' && !strpbrk(field, ",;\t\n\""))
        fputs(field, out);
    else
        csv_fwrite(out, field, strlen(field));
}

size_t csv_width(const TF_Tensor *value, int64_t row) {
    size_t width = 1;
    for (int axis = row == WHOLE ? 0 : 1; axis < TF_NumDims(value); axis++)
        width *= (size_t)TF_Dim(value, axis);
    return width;
}

static void separate(FILE *out, bool *is_first, char delimiter) {
    if (!*is_first)
        putc(delimiter, out);
    *is_first = false;
}

void csv_write_headings(FILE *out, const Results *results, int64_t row, char delimiter) {
    bool is_first = true;
    for (const Result *result = results->items; result < results->items + results->count;
         result++) {
        size_t width = csv_width(result->value, row);
        for (size_t i = 0; i < width; i++) {
            AUTO_FREE char *numbered = format("%s_%zu", result->name, i);
            separate(out, &is_first, delimiter);
            csv_write_string(out, span_of(width == 1 ? result->name : numbered));
        }
    }
}

void csv_write_row(FILE *out, const Results *results, int64_t row, char delimiter) {
    bool is_first = true;
    for (size_t i = 0; i < results->count; i++) {
        const TF_Tensor *value = results->items[i].value;
        size_t width = csv_width(value, row);
        size_t first = row == WHOLE ? 0 : (size_t)row * width;
        if (TF_TensorType(value) == TF_STRING) {
            for (size_t j = 0; j < width; j++) {
                separate(out, &is_first, delimiter);
                csv_write_string(out, tensor_string(value, first + j));
            }
        } else if (width > 0) {
            separate(out, &is_first, delimiter);
            print_numbers(out, value, first, width, delimiter);
        }
    }
}
