// The rows of a file or a pipe: JSON Lines, a table, or lines of text.
#pragma once

#include "rows/json_rows.h"
#include "rows/sheet.h"

typedef struct RowReader {
    Lines lines;
    const Ports *ports;
    Format format;
    JsonInput json;
    Request request; // the last row, if it was for another signature
    Bytes indented;  // a JSON value of several lines
    Sheet sheet;
    size_t count;
} RowReader;

// Takes `file`. With FORMAT_UNKNOWN, the first line tells which it is. `signature` is as in
// JsonInput. Call row_reader_done() even if this fails.
Error *row_reader_open(RowReader *reader, FILE *file, Format format, const Ports *ports,
                       const ReadOptions *options, const char *signature);
void row_reader_done(RowReader *reader);

// `*ret` is zeros at the end. An error that leaves the next row readable goes to `*ret_row_error`.
Error *row_reader_next(RowReader *reader, Row *ret, Error **ret_row_error);
// Fills `ret`, which has no values yet, with all the rows as one batch.
Error *row_reader_read_all(RowReader *reader, Row *ret);
