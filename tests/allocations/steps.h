// Steps that scenarios have in common. Once a trial is over they do nothing, and give zeros.
#pragma once

#include "allocations/sweep.h"

typedef struct Opened {
    TF_Graph *graph;
    TF_Session *session;
} Opened;

TF_Graph *step_import(const void *graph_def, size_t size);
// Takes over the graph.
Opened step_open(TF_Graph *graph);
// Of tests/graphs/NAME.pbtxt.
Opened step_open_test_graph(const char *name);
Opened step_load(const char *directory);
void step_close(Opened *opened);

TF_Output step_find(TF_Graph *graph, const char *node, int index);

TF_Tensor *step_floats(const int64_t *dims, int rank); // small whole numbers, so sums are exact
TF_Tensor *step_string(const char *text, const int64_t *dims, int rank); // in each element

// Each observes what it is given, which may be NULL. The first also deletes it.
void observe_tensor(TF_Tensor *tensor);
// Leaves it empty.
void observe_buffer(TF_Buffer *buffer);

typedef struct Given {
    const char *node;
    TF_Tensor *value;
} Given;

// The `given` argument of a run: GIVEN({"x", x}, {"y", y}). It may also be NULL.
#define GIVEN(...) ((const Given[]){__VA_ARGS__, {NULL, NULL}})

// Observes the node's first output.
void step_fetch(const Opened *opened, const char *node, const Given *given);
// The node must do no harm by running twice.
void step_run(const Opened *opened, const char *node, const Given *given);
// This one may.
void step_run_once(const Opened *opened, const char *node, const Given *given);
