// The ops that keep the items of a batch apart: any rows along the first axis of their outputs
// follow from the same rows of some inputs, which are *cut*, and from the whole of the others.
#pragma once

#include "runtime/program.h"

// If so, all its shapes are known and not empty, and each output that is used has several rows.
bool keeps_items_apart(const Instr *instr);

// The rest are for an instruction that does.

bool is_cut_input(const Instr *instr, int index);

// The index of the constant input that must change with the number of rows, or -1.
int sizing_input(const Instr *instr);
// What that input must be for the output to have this shape.
Status *constant_sizing(Program *program, const Instr *instr, const Shape *output, Value **ret);
