#include "base/table.h"

#include <inttypes.h>

#include "base/terminal.h"
#include "base/text.h"

void table_add(Table *table, char *text, char *json) {
    TableCell *cell = array_push(&table->cells, &table->count, sizeof *cell);
    *cell = (TableCell){text, json};
}

void table_add_text(Table *table, const char *text) {
    table_add(table, text_escape(text ? text : "-"), text ? text_to_json(text) : format("null"));
}

void table_add_integer(Table *table, int64_t value) {
    table_add(table, format("%" PRId64, value), format("%" PRId64, value));
}

void table_add_bytes(Table *table, uint64_t bytes) {
    table_add(table, text_of_bytes(bytes), format("%" PRIu64, bytes));
}

static size_t column_count(const Table *table) {
    size_t count = 0;
    while (table->columns[count].key)
        count++;
    return count;
}

static void print_json(const Table *table, size_t columns) {
    putchar('[');
    for (size_t i = 0; i < table->count; i++) {
        size_t column = i % columns;
        printf("%s%s\"%s\":%s%s", i > 0 ? "," : "", column == 0 ? "{" : "",
               table->columns[column].key, table->cells[i].json, column == columns - 1 ? "}" : "");
    }
    puts("]");
}

// Row 0 is the headings.
static const char *text_at(const Table *table, size_t columns, size_t row, size_t column) {
    return row == 0 ? table->columns[column].heading
                    : table->cells[(row - 1) * columns + column].text;
}

static void print_text(const Table *table, size_t columns) {
    size_t rows = table->count / columns + 1;
    AUTO_FREE int *widths = allocate(columns, sizeof *widths);
    for (size_t column = 0; column < columns; column++) {
        for (size_t row = 0; table->columns[column].heading && row < rows; row++) {
            int width = text_width(text_at(table, columns, row, column));
            widths[column] = width > widths[column] ? width : widths[column];
        }
    }
    for (size_t row = 0; row < rows; row++) {
        fputs(row == 0 ? style(stdout, STYLE_BOLD) : "", stdout);
        int padding = 0;
        for (size_t column = 0; column < columns; column++) {
            if (!table->columns[column].heading)
                continue;
            const char *text = text_at(table, columns, row, column);
            printf("%*s%s", padding, "", text);
            padding = widths[column] - text_width(text) + 2;
        }
        puts(row == 0 ? style(stdout, STYLE_PLAIN) : "");
    }
}

void table_print(const Table *table, bool json) {
    size_t columns = column_count(table);
    if (columns > 0 && (json || table->count > 0))
        (json ? print_json : print_text)(table, columns);
}

void table_done(Table *table) {
    for (size_t i = 0; i < table->count; i++) {
        free(table->cells[i].text);
        free(table->cells[i].json);
    }
    free(table->cells);
}
