// A listing, printed as aligned columns for a person or as a JSON array of objects.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

typedef struct TableColumn {
    const char *heading; // NULL leaves the column out of the text
    const char *key;     // in JSON
} TableColumn;

typedef struct TableCell {
    char *text;
    char *json;
} TableCell;

// Start with only `columns` set, and add the cells row by row.
typedef struct Table {
    const TableColumn *columns; // up to one without a key
    TableCell *cells;
    size_t count;
} Table;

// `text` is escaped here. NULL is "-", and null in JSON.
void table_add_text(Table *table, const char *text);
void table_add_integer(Table *table, int64_t value);
// Such as "1.5 MB", and the exact number in JSON.
void table_add_bytes(Table *table, uint64_t bytes);
// Takes both forms of a cell, which are printed as they are.
void table_add(Table *table, char *text, char *json);

// To standard output. The text of a table without rows is empty.
void table_print(const Table *table, bool json);
void table_done(Table *table);
