// A loaded model with its feeds and fetches, put together from a command line.
#pragma once

#include "formats/format.h"
#include "model/graph.h"
#include "model/model.h"
#include "rows/json_rows.h"
#include "values/results.h"

typedef struct CallOptions {
    const char *model;
    const char *signature;
    const char *tags;
    Words inputs; // each [NAME=]VALUE
    Words outputs;
    Words shapes; // each [NAME=]SIZE,...
    Words init_nodes;
    ReadOptions read;
} CallOptions;

// As options_parse(), with the options of CALL_OPTIONS_HELP added. The caller sets `model`.
Error *call_options_parse(int argc, char **argv, const Option *table, CallOptions *ret);
// How many of the inputs come from standard input.
size_t call_options_count_stdin(const CallOptions *options);
void call_options_done(CallOptions *options);

#define CALL_OPTIONS_HELP                                                                          \
    "Choosing what runs:\n"                                                                        \
    "  --input [NAME=]VALUE   NAME is a signature key or a tensor. VALUE is JSON, @FILE,\n"        \
    "                         @- for standard input, store:NAME, or sample to make one up\n"       \
    "  --output NAME          fetch this key or tensor (default: the signature's outputs)\n"       \
    "  --signature NAME       default: the only one, or serving_default\n"                         \
    "  --tags TAG,...         default: the only tag set, or serve\n"                               \
    "  --shape [NAME=]SIZES   an input's shape where the model is vague, such as '?,28,28'\n"      \
    "  --init NODE            first run this node, such as a graph's initializer\n"                \
    "  --timeout SECONDS      give up after this long\n"                                           \
    "\n" READ_OPTIONS_HELP

typedef struct Endpoints {
    char **names; // as the user knows them
    TF_Output *tensors;
    TF_Tensor **values; // of feeds
    int count;
} Endpoints;

typedef struct Call {
    const CallOptions *options;
    Model model;
    const MetaGraph *meta_graph; // NULL for a graph file
    const Signature *signature;
    Signature guess;
    Endpoints feeds;
    Endpoints fetches;
} Call;

// Loads the model, reads the inputs and runs the initializers. Call call_done() even if it fails.
Error *call_open(Call *call, const CallOptions *options);
void call_done(Call *call);

// The signature's inputs that have no value yet, with the features of one that takes tf.Examples.
Error *call_open_inputs(const Call *call, Ports *ret);
// Takes the row's values as further feeds.
Error *call_feed(Call *call, Row *row);
// Whether a run changes the session.
bool call_writes_state(const Call *call);

// One run, with `row`, which may be NULL, fed as well. `ret` starts empty, and its types are ones
// that tfctl can show. With `ret_metadata`, the run is traced. Any thread may call it.
Error *call_run(const Call *call, const Row *row, TF_Buffer *ret_metadata, Results *ret);
// One run of the signature that the request names, on the same session.
Error *call_answer(const Call *call, const Request *request, Results *ret);
