// A loaded model that any number of clients share: a graph, the state that loading left, and the
// plans and packed weights made since. Any thread may call.
#pragma once

#include <xxhash.h>

#include "base/arena.h"
#include "model/provenance.h"
#include "runtime/session.h"

enum {
    MODEL_KEPT_PAGES = 8
};

// Only `node_pages` changes once it is loaded.
typedef struct Model {
    Object object;
    Arena arena;
    Graph *original;
    Session *origin;
    size_t graph_def_size;
    size_t graph_bytes;             // of memory
    XXH128_canonical_t digest;      // differs if any file that loading read differs
    XXH128_canonical_t fingerprint; // the same in every daemon for this model, and for no other
    // The first pages of its nodes, as they are sent to each client. Each is set once.
    _Atomic(Buffer *) node_pages[MODEL_KEPT_PAGES];

    // Of a SavedModel.
    Provenance *provenance;
    const char *directory; // from which it was first loaded
    bool has_assets;       // its state may then hold their paths, which no other directory has
    const char *const *tags;
    size_t tag_count;
    Buffer *outline; // its MetaGraphDef without the graph

    // Of a GraphDef: what its import returned.
    const ImportReturn *returns;
} Model;

// An empty model. `kin` is NULL, or one with the same graph.
Status *model_new(const Model *kin, Model **ret);

// Ends the loading. False if the model cannot be shared: see session_seal.
bool model_seal(Model *model, size_t graph_def_size, const Model *kin);

static inline Model *model_ref(Model *model) {
    return (Model *)object_ref((Object *)model);
}

static inline void model_unrefp(Model **model) {
    object_unref((Object *)*model);
}

// Roughly. What it has in common with its kin counts for each.
size_t model_bytes(const Model *model);

// A client's claim on a model, which each graph that was filled from the model holds.
typedef struct ModelUse {
    Object object;
    Model *model;
} ModelUse;

static inline void model_use_unrefp(ModelUse **use) {
    object_unref((Object *)*use);
}

// NULL unless `graph` was filled from a model and is still just like it. Borrowed.
ModelUse *model_use_of(Graph *graph);

// Fills an empty graph, and makes a session on it in which the model is loaded.
Status *model_open(ModelUse *use, Graph *graph, const SessionOptions *options, Session **ret);

// A session on any graph, with no variable initialised. It shares the plans of an imported
// GraphDef.
Status *model_new_blank_session(Graph *graph, const SessionOptions *options, Session **ret);

// What a client wants loaded. The calls are made on its request's thread.
typedef struct ModelSource ModelSource;
struct ModelSource {
    XXH128_hash_t key; // of the graph, and of how it is to be imported
    // Whether loading would give just this model, which has that key.
    bool (*matches)(ModelSource *source, const Model *model);
    Status *(*load)(ModelSource *source, const Model *kin, Model **ret);
    _Atomic int64_t
        waiting_since; // by monotonic_ns() while the load may wait for its client, else 0
};

// Finds the model among those that are loaded, or else loads it.
typedef Status *ModelProvider(ModelSource *source, const Cancel *cancel, ModelUse **ret);
