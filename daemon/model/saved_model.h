// Loading a SavedModel directory through the client's files.
#pragma once

#include <stdint.h>

#include "model/model.h"
#include "model/model_file.h"

// Signatures that only name an op for the loader or a trainer to run.
#define INIT_SIGNATURE "__saved_model_init_op"
#define TRAIN_SIGNATURE "__saved_model_train_op"

typedef struct SavedModelRequest {
    const char *directory;
    const char *const *tags;
    int tag_count;
    SessionOptions options;
    ShapeCaller shapes;
    ModelProvider *provider;
} SavedModelRequest;

typedef struct SavedModel {
    Session *session;          // restored and initialised
    Buffer *meta_graph;        // the serialized MetaGraphDef that the tags chose
    XXH128_canonical_t digest; // differs if any file that loading read differs
} SavedModel;

// Imports the chosen graph into `graph`, restores its variables and runs its init op; or, to
// the same effect, shares a model for which that has been done. One that needs custom ops, or whose
// loading writes a file or draws random numbers, is loaded for each client.
// The graph must be empty. After a failure it may not be, and should be dropped.
Status *saved_model_load(Graph *graph, const SavedModelRequest *request, Host *host,
                         SavedModel *ret);
void saved_model_done(SavedModel *model);

// What carries out the runs that loading needs, which have only targets.
typedef struct Runner {
    Status *(*run)(void *context, const RunRequest *request, Host *host);
    void *context;
} Runner;

// Goes through the loading of a file that has been read, with `runner` in place of a session.
Status *saved_model_rehearse(Graph *graph, const char *directory, const ModelFile *file,
                             const MetaGraph *chosen, Host *host, Runner runner);

// Describes the model without loading it: the serialized SavedModel message, in which each
// meta graph keeps only its tags and its signatures.
Status *saved_model_describe(Files *files, const char *directory, Buffer **ret);
