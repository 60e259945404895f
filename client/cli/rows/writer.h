// One line of output for each row of a stream.
#pragma once

#include "rows/json_rows.h"
#include "values/results.h"

// Set the first three members, and leave the rest zero.
typedef struct RowWriter {
    FILE *out;
    Format format;
    bool has_error_column;
    size_t *widths;     // of each result in a table, once that has its header
    size_t width;       // their sum
    Bytes early_errors; // fields that wait for the header, each ending in NUL
} RowWriter;

// `row` is a position along the results' first dimension, or WHOLE.
Error *row_writer_add(RowWriter *writer, const Results *results, int64_t row);
// The reply that TensorFlow Serving would give to a body or, in a table or for bare records, a
// line for each row.
Error *row_writer_add_reply(RowWriter *writer, const Results *results, Body body);
void row_writer_add_error(RowWriter *writer, const char *message);
// Writes whatever has had to wait.
void row_writer_finish(RowWriter *writer);
void row_writer_done(RowWriter *writer);
