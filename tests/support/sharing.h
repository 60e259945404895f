// SavedModels of tests/graphs/sharing.pbtxt, made in the scratch directory. Errors fail the test.
#pragma once

#include "support/api.h"

#define SHARD "variables/variables.data-00000-of-00001"

enum {
    NARROW = 4,
    // Its weights are too large to be read again for each client.
    WIDE = 1100,
};

// Writes, or rewrites, a model whose `w` is a square of that width with `weight` everywhere. It has
// the asset "words.txt" unless its init op is "init". Returns its path.
const char *write_model(const char *name, int width, float weight, const char *init_op);

// Waits until the daemon would trust the times of that file in the scratch directory.
void await_settled(const char *name);

// Runs y on `rows` rows of ones, and gives the weight that every element of y agrees on.
float weight_of(const TestModel *model, int rows, int width);

// Fetches an int64 scalar.
int64_t fetch_number(const TestModel *model, const char *name);

// The GraphDef of y = x @ w, in which `w` is such a constant.
TF_Buffer *make_frozen_graph(int width, float weight);
TestModel open_graph_def(const TF_Buffer *graph_def);
