// A table as people save it: perhaps under a title, with any delimiter and either decimal mark.
#pragma once

#include "rows/cell.h"
#include "rows/columns.h"

typedef struct Sheet {
    Lines *lines;
    Columns columns;
    Dialect dialect;
    Notation notation;
    Headings headings; // empty if it has none
    size_t width;
    Record record;
    bool has_first_row; // in `record`
} Sheet;

// Reads up to the header or, if none names the inputs, up to the first row, and never further:
// a co-process may have nothing more to give. Call sheet_done() even if this fails.
Error *sheet_open(Sheet *sheet, Lines *lines, const Ports *ports, const ReadOptions *options,
                  Format format);
void sheet_done(Sheet *sheet);

// Fills `row`, whose line stays 0 at the end. An error of that row alone goes to `*ret_row_error`.
Error *sheet_next(Sheet *sheet, Row *row, Error **ret_row_error);
