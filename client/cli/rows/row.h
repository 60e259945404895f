// Values for a list of inputs: one row of a table or a stream, or a batch made of many.
#pragma once

#include "model/signature.h"

typedef struct Row {
    const Ports *ports;
    TF_Tensor **values; // one for each port, or NULL where there is none
    bool has_instance;  // a value was made a batch of one
    bool has_whole;     // a value is all that its input takes, so no other row can join this one
    size_t number;      // among its file's rows, from 1
    size_t line;        // 0 if it has none of its own
} Row;

Row row_new(const Ports *ports);
// Leaves zeros.
void row_done(Row *row);

TF_Tensor **row_slot(const Row *row, const Port *port);
// Says which row an error is about.
Error *row_blame(const Row *row, Error *error);
// Says which input or feature.
Error *port_blame(const Port *port, Error *error);

// Replaces the values of features with one tf.Example, as a batch of one. Does nothing if no
// input takes those, or that input has a value.
Error *row_pack_example(Row *row);

// Whether they can be in one batch.
bool rows_can_join(const Row *a, const Row *b);

typedef struct Rows {
    Row *items;
    size_t count;
} Rows;

// Takes `row`.
void rows_add(Rows *rows, Row *row);
// Leaves the list empty.
void rows_done(Rows *rows);
// Fills `ret`, which has no values yet, with a batch of the rows. None give an empty batch.
Error *rows_join(const Row *rows, size_t count, Row *ret);
