// What a SavedModel says about itself: its tag sets and their signatures.
#pragma once

#include "model/signature.h"
#include "proto/tensorflow.pb-c.h"

typedef struct MetaGraph {
    char **tags;
    size_t tag_count;
    Signature *signatures; // by name, without the loader's own
    size_t signature_count;
    const Tensorflow__MetaGraphDef *proto;
} MetaGraph;

typedef struct Description {
    MetaGraph *meta_graphs;
    size_t count;
    Tensorflow__SavedModel *proto; // with only tags and signatures
} Description;

// Asks the daemon, which does not load the model for this. A description has a meta graph or more.
Error *description_read(const char *directory, Description *ret);
// The same from one serialized MetaGraphDef.
Error *description_of_meta_graph(Span bytes, Description *ret);
void description_done(Description *description);

// Chooses by comma-separated tags. With NULL, the choice is the only meta graph, or else "serve".
Error *description_choose(const Description *description, const char *tags, const MetaGraph **ret);

// The tags with commas between them. The caller frees it.
char *meta_graph_tags(const MetaGraph *meta_graph);
// The only signature, or else "serving_default", or else NULL.
const Signature *meta_graph_default_signature(const MetaGraph *meta_graph);
// Chooses by name. With NULL, the choice is the default one, or NULL if there are no signatures.
Error *meta_graph_choose(const MetaGraph *meta_graph, const char *name, const Signature **ret);
