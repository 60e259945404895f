// The syntax of CSV and its kin.
#pragma once

#include "base/lines.h"
#include "values/results.h"

typedef struct Dialect {
    char delimiter;
    bool padded; // spaces around a field are not part of it
} Dialect;

// One row of a table. Start with zeros.
typedef struct Record {
    Span text;    // one line or, where quotes hold line breaks, several
    size_t line;  // the first of them
    Span *fields; // once split
    size_t count;
    Bytes field_storage, joined, unquoted;
} Record;

// Reads the next record, whose text has no data at the end. A `delimiter` of 0 is any usual one.
Error *record_read(Record *record, Lines *lines, char delimiter);
Error *record_split(Record *record, Dialect dialect);
// The number of fields up to the last that is not empty.
size_t record_filled_count(const Record *record);
void record_done(Record *record);

// Writes a string so that a spreadsheet and a terminal take it for text.
void csv_write_string(FILE *out, Span text);

// The number of fields in a row of `value`. A `row` of WHOLE puts all its elements in one.
size_t csv_width(const TF_Tensor *value, int64_t row);
// Neither ends the line. A result with several fields has the headings NAME_0, NAME_1 and so on.
void csv_write_headings(FILE *out, const Results *results, int64_t row, char delimiter);
void csv_write_row(FILE *out, const Results *results, int64_t row, char delimiter);
