// One field of a table, as a number or a string.
#pragma once

#include "values/tensor.h"

// How a table writes its numbers.
typedef struct Notation {
    char mark;       // before a fraction; 0 until a number has shown it
    bool semicolons; // are between the fields, as where the comma is the decimal mark
} Notation;

// Whether it is empty, or says NA or the like.
bool cell_is_missing(Span cell);
// Whether it looks like a number in any notation, and so not like a heading.
bool cell_is_numeric(Span cell);

// Stores the cell in `element`, which is zero or an empty string.
Error *cell_read(Span cell, const ElementType *type, Notation *notation, void *element);
