// One run of a loaded model, put together from the names and values on a command line.
#pragma once

#include "model/model.h"

typedef struct Endpoints {
    const char **names; // as the user knows them; borrowed
    TF_Output *tensors;
    TF_Tensor **values;
    int count;
} Endpoints;

typedef struct Call {
    const Model *model;
    const Signature *signature;
    Endpoints feeds;
    Endpoints fetches;
} Call;

// Both take a key of the signature or the name of any tensor. A NULL input is the only one.
// `value` is JSON, or @PATH for a .npy or JSON file, or @- for standard input.
Error *call_feed(Call *call, const char *name, const char *value);
Error *call_fetch(Call *call, const char *name);

// Runs the node of this name for its effect, with the feeds so far.
Error *call_run_node(const Call *call, const char *name);
// Fills `fetches.values`, with types that tfctl can show. With no fetches, takes the signature's.
Error *call_run(Call *call);

void call_done(Call *call);
