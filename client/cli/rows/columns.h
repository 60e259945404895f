// Which of a table's columns feed which input.
#pragma once

#include "formats/csv.h"
#include "formats/format.h"
#include "rows/row.h"

typedef struct Headings {
    char **items; // trimmed
    size_t count;
} Headings;

// Without the empty ones at the end, and without the # that numpy.savetxt puts first.
Headings headings_of(const Record *record);
// Leaves the list empty.
void headings_done(Headings *headings);

typedef struct Binding {
    size_t *columns; // one for each element
    size_t count;
    Shape shape; // of the value that a row gives
    bool is_instance;
} Binding;

// Set the first two members, and leave the rest zero.
typedef struct Columns {
    const Ports *ports;
    const ReadOptions *options;
    Binding *bindings; // one for each port
} Columns;

// Gives each input the column that has its name, or those called NAME_0, NAME_1 and so on.
// `*ret_named` is how many have columns, which after an error tells how near this came.
Error *columns_bind_by_name(Columns *columns, const Headings *headings, size_t *ret_named);
// Gives the only input all `width` columns in order, but for an index and those to be ignored.
// If the options choose columns, it gets those. `headings` may be empty.
Error *columns_bind_in_order(Columns *columns, const Headings *headings, size_t width);
// Tells the user of features that have no column, and so get their defaults.
void columns_warn_of_gaps(const Columns *columns);
void columns_done(Columns *columns);
