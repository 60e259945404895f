// A model's saved_model.pb or saved_model.pbtxt, and the meta graphs in it.
#pragma once

#include "base/arena.h"
#include "base/cancel.h"
#include "base/files.h"
#include "base/wire.h"
#include "proto/tensorflow.pb-c.h"

typedef struct MetaGraph {
    Wire bytes;
    Wire graph_def;
    // The rest of it, unpacked: tags, saver, collections, signatures and assets.
    const Tensorflow__MetaGraphDef *outline;
} MetaGraph;

// All zeros is safe to pass to model_file_done.
typedef struct ModelFile {
    const char *path;
    Buffer *contents; // in the wire format, whichever the file has
    MetaGraph *meta_graphs;
    size_t count;
    Arena arena;
} ModelFile;

// Call model_file_done after a failure too.
Status *model_file_read(ModelFile *file, Files *files, const char *directory, const Cancel *cancel);
void model_file_done(ModelFile *file);

// The first meta graph with exactly this set of tags. NOT_FOUND lists the sets that there are.
Status *model_file_choose(const ModelFile *file, const char *const *tags, size_t tag_count,
                          const MetaGraph **ret);

// The serialized MetaGraphDef without its graph.
Status *meta_graph_outline(const MetaGraph *meta_graph, Buffer **ret);

// A serialized SavedModel with only the tags and signatures of each meta graph.
Status *model_file_summarize(const ModelFile *file, Buffer **ret);

// The path of `name` in a model's directory. NULL when there is no memory.
char *model_path(Arena *arena, const char *directory, const char *name);
