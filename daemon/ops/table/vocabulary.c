// Filling a static table from a text file, one entry to a line.
#include "base/cancel.h"
#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/table/table.h"
#include "ops/text/number.h"
#include "ops/text/strings.h"

// Sources of keys or values, besides the columns that count from 0.
enum {
    LINE_NUMBER = -1,
    WHOLE_LINE = -2,
};

typedef struct Column {
    int64_t source;
    char delimiter;
    int64_t offset;
    Tensor items;
} Column;

static void column_done(Column *column) {
    tensor_done(&column->items);
}

static Status *column_init(Column *column, const Attrs *attrs, const char *name, DType dtype) {
    *column = (Column){attr_int(attrs, name),
                       attr_string(attrs, "delimiter")[0],
                       attr_int(attrs, "offset"),
                       {.dtype = dtype}};
    bool is_text_or_integer = dtype == DT_STRING || dtype_class(dtype) == CLASS_SIGNED;
    if ((column->source == LINE_NUMBER && dtype != DT_INT64) ||
        (column->source == WHOLE_LINE && !is_text_or_integer))
        return status_invalid("%s %d cannot give %s", name, (int)column->source, dtype_name(dtype));
    return NULL;
}

// Cuts what precedes the next `end` off `rest`, along with that byte. False if there is none.
static bool take_until(TString *rest, char end, TString *ret) {
    const char *found = rest->size ? memchr(rest->data, end, rest->size) : NULL;
    size_t size = found ? (size_t)(found - rest->data) : rest->size;
    *ret = substring(rest, 0, size);
    *rest = substring(rest, size + (found != NULL), rest->size);
    return found;
}

static Status *column_read(Column *column, TString line, int64_t row) {
    Tensor *items = &column->items;
    if (column->source == LINE_NUMBER) {
        tensor_set_int(items, row, row + column->offset);
        return NULL;
    }
    TString field = line;
    for (int64_t i = 0; i <= column->source; i++)
        if (!take_until(&line, column->delimiter, &field) && i < column->source)
            return status_invalid("there is no column %lld", (long long)column->source);
    TRY(parse_element(&field, items, row));
    if (items->dtype == DT_INT32) // TensorFlow shifts these, and no other parsed number
        tensor_set_int(items, row, tensor_int(items, row) + column->offset);
    return NULL;
}

static Status *read_line(TString line, int64_t row, Column *keys, Column *values) {
    if (line.size == 0)
        return status_invalid("it is empty");
    TRY(column_read(keys, line, row));
    return column_read(values, line, row);
}

// Drops the carriage returns that end lines.
static TString without_returns(Buffer *contents) {
    char *text = contents->data;
    size_t size = 0;
    for (size_t i = 0; i < contents->size; i++)
        if (text[i] != '\r' || (i + 1 < contents->size && text[i + 1] != '\n'))
            text[size++] = text[i];
    return (TString){text, size, contents};
}

static Status *count_rows(TString text, int64_t vocab_size, int64_t *ret) {
    int64_t lines = 0;
    for (TString line; text.size > 0; lines++)
        take_until(&text, '\n', &line);
    if (lines < vocab_size)
        return status_invalid("it has %lld lines, but vocab_size is %lld", (long long)lines,
                              (long long)vocab_size);
    *ret = vocab_size < 0 ? lines : vocab_size;
    return *ret > 0 ? NULL : status_new(CODE_OUT_OF_RANGE, "there are no lines to read");
}

static Status *load(const Call *call, Table *table, TString text, Column *keys, Column *values) {
    int64_t count = 0;
    TRY(count_rows(text, attr_int(call->attrs, "vocab_size"), &count));
    if (table->is_filled)
        return NULL;
    Shape shape = shape_vector(count);
    TRY(tensor_new(table->key_dtype, &shape, &keys->items));
    TRY(tensor_new(table->value_dtype, &shape, &values->items));
    for (int64_t row = 0; row < count; row++) {
        TRY(cancel_poll(call->host->cancel, row));
        TString line;
        take_until(&text, '\n', &line);
        TRY(status_prefix(read_line(line, row, keys, values), "line %lld", (long long)row + 1));
    }
    CLEANUP(entries_done) Entries entries;
    table_init_entries(table, &entries);
    TRY(table_collect(&entries, &keys->items, &values->items, call->host->cancel));
    table_fill(table, &entries);
    return NULL;
}

static Status *infer_from_file(Inference *inference) {
    TRY(infer_table_handle(inference));
    return expect_rank(inference, 1, 0, "the file name");
}

static Status *run_from_file(Call *call) {
    Table *table = NULL;
    TRY(table_from_handle(call->in[0], &table));
    // The first version takes a reference, so its shape function does not see the run's shapes.
    Inference inference = inference_of_call(call);
    TRY(expect_rank(&inference, 1, 0, "the file name"));
    if (table->kind != TABLE_STATIC)
        return status_invalid("a mutable table cannot be initialized");
    if (attr_text(call->attrs, "delimiter").size != 1)
        return status_invalid("the delimiter must be one byte");
    CLEANUP(column_done) Column keys = {0}, values = {0};
    TRY(column_init(&keys, call->attrs, "key_index", table->key_dtype));
    TRY(column_init(&values, call->attrs, "value_index", table->value_dtype));

    AUTO_FREE char *path = NULL;
    CLEANUP(buffer_unrefp) Buffer *contents = NULL;
    TRY(tstring_to_text(call->in[1]->data, &path));
    if (!*path)
        return status_invalid("the file name is empty");
    TRY(files_read_all(call->host->files, path, &contents));
    return status_prefix(load(call, table, without_returns(contents), &keys, &values), "%s", path);
}

const Op vocabulary_ops[] = {
    {"InitializeTableFromTextFile", infer_from_file, run_from_file, OP_WRITES_STATE | OP_WAITS},
    {"InitializeTableFromTextFileV2", infer_from_file, run_from_file, OP_WRITES_STATE | OP_WAITS},
    {0},
};
