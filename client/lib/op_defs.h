// The definitions of a graph's ops and functions, each fetched once.
#pragma once

#include "graph.h"

// A serialized OpDef, which lasts as long as the graph.
bool op_def_find(TF_Graph *graph, const char *name, Wire *ret, TF_Status *status);
// For a function that has been removed.
void op_def_forget(TF_Graph *graph, const char *name);
void op_defs_done(OpDefs *op_defs);

// How many of the operation's inputs or outputs a serialized ArgDef stands for.
int arg_length(const TF_Operation *oper, Wire arg_def);
