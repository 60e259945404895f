// The MODEL argument: a SavedModel's folder, its saved_model.pb or .pbtxt, a folder of numbered
// versions, a GraphDef file, binary or text, or, if there is no such path, a pinned name.
#pragma once

#include "model/description.h"

typedef struct Model {
    const char *path;
    char *directory;         // of a SavedModel; NULL for a graph file
    Description description; // empty for a graph file
    TF_Graph *graph;         // once loaded
    TF_Session *session;
    // Of a graph file, once model_load() has read it, even if it then failed.
    TF_Buffer *graph_def; // in the binary format
    bool has_unknown_op;
    bool is_pinned; // and so loaded from the start
    uint64_t pinned_size;
} Model;

// Finds out what `path` is. Call model_done() even if this fails.
Error *model_open(Model *model, const char *path);
// Chooses as description_choose() does or, for a graph file, NULL.
Error *model_choose(const Model *model, const char *tags, const MetaGraph **ret);
// The bytes of its graph, variables and assets or, if it is pinned, of its memory.
uint64_t model_size(const Model *model);
// Loads one of the SavedModel's meta graphs in place of any other or, with NULL, the graph file.
Error *model_load(Model *model, const MetaGraph *meta_graph);
void model_done(Model *model);
