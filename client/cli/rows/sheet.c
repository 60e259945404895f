#include "rows/sheet.h"

#include "rows/totals.h"

void sheet_done(Sheet *sheet) {
    columns_done(&sheet->columns);
    headings_done(&sheet->headings);
    record_done(&sheet->record);
}

// As where files were put end to end.
static bool repeats_header(const Sheet *sheet) {
    const Record *record = &sheet->record;
    if (sheet->headings.count < 2 || record->count < sheet->headings.count)
        return false;
    for (size_t i = sheet->headings.count; i-- > 0;) {
        Span field = span_trim(record->fields[i]);
        if (span_starts_with(field, UTF8_MARK))
            field = span_after(field, sizeof UTF8_MARK - 1);
        if (!span_equals(field, sheet->headings.items[i]))
            return false;
    }
    return true;
}

// A lone "" is an empty string, which could not be written otherwise.
static bool is_row(const Sheet *sheet) {
    const Record *record = &sheet->record;
    if (record_filled_count(record) == 0)
        return sheet->width == 1 && span_equals(record->text, "\"\"");
    return !repeats_header(sheet) &&
           !(sheet->columns.options->totals == TOTALS_SKIP && record_may_be_totals(record));
}

static Error *column_blame(const Sheet *sheet, size_t column, Error *error) {
    if (column < sheet->headings.count)
        return error_prefix(error, "column '%s'", sheet->headings.items[column]);
    return error_prefix(error, "column %zu", column + 1);
}

// How many of a feature's cells hold a value. Empty ones at the end make a shorter list, or none.
static size_t feature_length(const Sheet *sheet, const Port *port, const Binding *binding) {
    size_t length = binding->count;
    for (; length > 0; length--) {
        Span cell = sheet->record.fields[binding->columns[length - 1]];
        if (port->type->kind == KIND_STRING ? cell.size > 0 : !cell_is_missing(cell))
            break;
    }
    return length;
}

static Error *read_value(Sheet *sheet, const Port *port, const Binding *binding, Row *row) {
    bool is_feature = port->role == ROLE_FEATURE;
    size_t count = is_feature ? feature_length(sheet, port, binding) : binding->count;
    if (count == 0)
        return NULL;
    TF_Tensor *value = is_feature ? tensor_new(port->type, &(Shape){1, {(int64_t)count}})
                                  : tensor_new(port->type, &binding->shape);
    *row_slot(row, port) = value;
    row->has_instance |= binding->is_instance && !is_feature;
    row->has_whole |= !binding->is_instance;
    char *element = TF_TensorData(value);
    for (size_t i = 0; i < count; i++, element += port->type->size) {
        size_t column = binding->columns[i];
        Error *error =
            cell_read(sheet->record.fields[column], port->type, &sheet->notation, element);
        if (error)
            return column_blame(sheet, column, error);
    }
    return NULL;
}

static Error *read_row(Sheet *sheet, Row *row) {
    const Record *record = &sheet->record;
    if (sheet->columns.options->totals == TOTALS_REFUSE && record_may_be_totals(record))
        return error_hint(error_bad_input("this may be a spreadsheet's totals, or a row"),
                          "say which, with --totals skip or --totals keep");
    if (record->count < sheet->width || record_filled_count(record) > sheet->width) {
        Error *error = error_bad_input("expected %zu field%s, got %zu", sheet->width,
                                       sheet->width == 1 ? "" : "s", record->count);
        if (record->count > sheet->width && sheet->dialect.delimiter == ',')
            error_hint(error, "quote a field that has a comma or, for one column of decimal "
                              "commas, give --delimiter ';'");
        return error;
    }
    for (size_t i = 0; i < row->ports->count; i++)
        TRY(read_value(sheet, &row->ports->items[i], &sheet->columns.bindings[i], row));
    return row_pack_example(row);
}

Error *sheet_next(Sheet *sheet, Row *row, Error **ret_row_error) {
    Record *record = &sheet->record;
    do {
        if (!sheet->has_first_row)
            TRY(record_read(record, sheet->lines, sheet->dialect.delimiter));
        sheet->has_first_row = false;
        if (!record->text.data)
            return NULL;
        *ret_row_error = record_split(record, sheet->dialect);
    } while (!*ret_row_error && !is_row(sheet));
    row->line = record->line;
    if (!*ret_row_error)
        *ret_row_error = read_row(sheet, row);
    return NULL;
}
