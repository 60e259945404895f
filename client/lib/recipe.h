// What a graph was made from, kept so that it can be made again on a new connection. The first
// time and every later one go through the same two functions.
#pragma once

#include "call.h"
#include "options.h"

// One request that changed the graph: an ImportGraph, an AddNode, an EditNode or a RemoveFunction.
typedef struct Step Step;
struct Step {
    uint32_t tag; // in a Request
    int blob;     // an import's GraphDef in a sealed memfd, which the daemon reads in place; or -1
    Wire fields;  // all but the graph's id; from malloc
    bool takes_shapeless_ops; // as its graph did at the time
    Step *next;
};

// Both take over what `fields` holds.
Step *step_new(uint32_t tag, Writer *fields, TF_Status *status);
Step *step_new_import(Writer *fields, Wire graph_def, bool may_use_blob, TF_Status *status);
// Frees `*first` and those that follow it.
void steps_free(Step **first);
// The call keeps the reply.
bool step_apply(const Step *step, Call *call, uint64_t graph_id, TF_Status *status);

// One TF_LoadSessionFromSavedModel or TFD_OpenModel.
typedef struct Model {
    char *directory; // absolute and free of links, so that it goes on meaning the same
    char **tags;     // NULL-terminated
    Wire config;
    bool has_digest;
    uint8_t digest[sizeof(((tfd_Model *)NULL)->digest)];
    bool changed; // its files were once found to differ, which is final
    // Of a pinned model, which has a directory, once opened, unless it is a GraphDef.
    char *name;
    uint8_t fingerprint[sizeof(((tfd_Model *)NULL)->fingerprint)];
} Model;

Model *model_new(const char *directory, const char *const *tags, int tag_count, Wire config,
                 TF_Status *status);
Model *model_new_pinned(const char *name, Wire config, TF_Status *status);
// Takes the directory and the tags from those fields of a message. False if there is no memory.
bool model_read_origin(Model *model, Wire message, uint32_t directory_tag, uint32_t tags_tag);
// A copy from malloc, or NULL for a field that is empty. False if there is no memory.
bool copy_field(Wire message, uint32_t tag, char **ret);
void model_free(Model **model);
// Fills the daemon's empty graph and makes a session. DATA_LOSS if the files are not those of the
// first time. `meta_graph` may be NULL. On failure the graph is fit only for deleting.
bool model_apply(Model *model, Connection *connection, uint64_t graph_id, Wire run_options,
                 TF_Buffer *meta_graph, uint64_t *ret_session_id, TF_Status *status);
