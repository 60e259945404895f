// What libtfclient adds to TensorFlow's C API. Any thread may make these calls, and so may any
// callback. A `status` may be NULL. docs/ownership.md says who owns what.
#pragma once

#include <stdint.h>

#include "tensorflow/c/c_api.h"
#include "tensorflow/c/eager/c_api_experimental.h"

#ifdef __cplusplus
extern "C" {
#endif

// ---- Events ----
//
// The library has no thread. What happens while no call waits for it, such as the end of an
// asynchronous run or the release of something published, waits for TFD_DispatchEvents.

// A descriptor that is readable when TFD_DispatchEvents may have work, for poll, epoll or any event
// loop. Neither read nor close it. It needs no daemon, and stays the same whatever becomes of one;
// a child of fork must ask for its own. -1 on failure.
TF_CAPI_EXPORT int TFD_EventDescriptor(TF_Status *status);

// Runs the callbacks that are due, on this thread, and returns how many events it handled. If none
// is due it waits up to `timeout_ms` (0: not at all; -1: for ever), or until a signal is handled.
// -1 on failure.
TF_CAPI_EXPORT int TFD_DispatchEvents(int timeout_ms, TF_Status *status);

// ---- Runs ----

enum {
    // Fetched strings are views of a read-only copy in the daemon, which their owner keeps alive.
    TFD_RUN_STRING_VIEWS = 1 << 0
};

// TF_SessionRun's arguments, by name. Leave what you do not need zero. A member that a later
// release adds will be read only if a new flag says so.
typedef struct TFD_Run {
    const TF_Output *inputs;
    TF_Tensor *const *input_values;
    int input_count;

    const TF_Output *outputs;
    TF_Tensor **output_values; // receives tensors for the caller to delete; NULLs on failure
    int output_count;

    const TF_Operation *const *targets;
    int target_count;

    const TF_Buffer *options; // a serialized RunOptions
    // Cancelling it stops the run. A run that ends TF_CANCELLED or TF_DEADLINE_EXCEEDED in the
    // daemon cancels it, before the run's outcome is reported. Many runs may share one.
    TFE_CancellationManager *cancellation;
    unsigned flags;
} TFD_Run;

TF_CAPI_EXPORT void TFD_SessionRun(TF_Session *session, const TFD_Run *run, TF_Status *status);

// `outcome` lasts until the callback returns.
typedef void TFD_RunCallback(void *context, const TF_Status *outcome);

// Sends a run and returns. If `status` is OK, TFD_DispatchEvents will call `done` exactly once,
// even if the daemon dies; otherwise never. The array `output_values` must last until then. All
// else may be deleted at once, the session included, though deleting a manager cancels its runs.
// Runs proceed side by side, in no order.
TF_CAPI_EXPORT void TFD_SessionRunAsync(TF_Session *session, const TFD_Run *run,
                                        TFD_RunCallback *done, void *context, TF_Status *status);

// ---- The store ----
//
// One process publishes a value under a name, and any process of the same user gets it, read-only.
// An object is held by its name and by whatever was got from it. When the last of those goes, the
// object is released, and the publisher's TFD_DispatchEvents deletes what was published.

enum {
    // The name outlasts this process. Otherwise it is removed when the process ends.
    TFD_PUBLISH_KEEP = 1 << 0
};

// Zeroed memory that is published without a copy. It needs no daemon, takes one descriptor, and is
// shared with a child of fork. Delete the result as usual. NULL as from TF_AllocateTensor.
TF_CAPI_EXPORT TF_Buffer *TFD_AllocateBuffer(size_t length);
TF_CAPI_EXPORT TF_Tensor *TFD_AllocateTensor(TF_DataType type, const int64_t *dims, int num_dims,
                                             size_t length);

// A name has 1 to 255 bytes and no control character; TF_ALREADY_EXISTS if it is taken.
// On success the library owns the buffer or tensor, which must not be written again, and deletes it
// once: when the object is released, or the daemon is lost. On failure it is still the caller's.
TF_CAPI_EXPORT void TFD_PublishBuffer(const char *name, TF_Buffer *buffer, unsigned flags,
                                      TF_Status *status);
TF_CAPI_EXPORT void TFD_PublishTensor(const char *name, TF_Tensor *tensor, unsigned flags,
                                      TF_Status *status);
// `string` stays the caller's. If it has an owner, that has one more reference until the release.
TF_CAPI_EXPORT void TFD_PublishString(const char *name, const TF_TString *string, unsigned flags,
                                      TF_Status *status);

// Each holds the object until its result is deleted; TF_NOT_FOUND if there is none. The memory is
// read-only, outlasts the daemon, and is fed to a run without a copy. Any object can be got in any
// form: a buffer is a vector of TF_UINT8, a string is a scalar, and a tensor's bytes are its
// elements end to end. Strings are views with an owner.
TF_CAPI_EXPORT TF_Buffer *TFD_GetBuffer(const char *name, TF_Status *status);
TF_CAPI_EXPORT TF_Tensor *TFD_GetTensor(const char *name, TF_Status *status);
// Assigns to `string`, which is initialised, and which failure leaves as it was.
TF_CAPI_EXPORT void TFD_GetString(const char *name, TF_TString *string, TF_Status *status);

// Frees the name at once, whoever published it. What was got from the object stays valid.
TF_CAPI_EXPORT void TFD_RemoveObject(const char *name, TF_Status *status);

// It lasts until the visitor returns. Later releases may add members at the end.
typedef struct TFD_ObjectInfo {
    const char *name;
    TF_DataType type;
    int num_dims;
    const int64_t *dims;
    size_t length;   // of its bytes
    int64_t holders; // gets that are not yet deleted, in all processes
    unsigned flags;  // as published
} TFD_ObjectInfo;

// Visits the objects that had a name at one moment, in the order of strcmp.
TF_CAPI_EXPORT void TFD_ListObjects(void (*visit)(void *context, const TFD_ObjectInfo *object),
                                    void *context, TF_Status *status);

// ---- Models ----
//
// A user's processes share one copy of each model, unasked. Pinning keeps one loaded under a name.

// Pins the model that `graph` was loaded or imported from, in place of any that has the name, whose
// open sessions go on. It is pinned as loaded: what runs have written is no part of it, but the
// plans that they made are. A name is as in the store. TF_FAILED_PRECONDITION if the graph has been
// changed, or is not shared (docs/models.md).
TF_CAPI_EXPORT void TFD_PinModel(const char *name, TF_Graph *graph, TF_Status *status);
TF_CAPI_EXPORT void TFD_UnpinModel(const char *name, TF_Status *status);

// As TF_LoadSessionFromSavedModel, for the model that has this name now; TF_NOT_FOUND if none has.
// It reads no file. `meta_graph_def` may be NULL. It receives the MetaGraphDef without its graph,
// or stays empty if the model is a GraphDef.
TF_CAPI_EXPORT TF_Session *TFD_OpenModel(const TF_SessionOptions *options, const char *name,
                                         TF_Graph *graph, TF_Buffer *meta_graph_def,
                                         TF_Status *status);

// It lasts until the visitor returns. Later releases may add members at the end.
typedef struct TFD_ModelInfo {
    uint64_t id;            // a name that has a new one has been given to another model
    const char *name;       // NULL if it is not pinned
    const char *export_dir; // NULL for a GraphDef
    const char *const *tags;
    int tag_count;
    int64_t bytes;   // of the daemon's memory, roughly
    int64_t users;   // graphs, in all processes
    int64_t idle_us; // since the last of them went
} TFD_ModelInfo;

// Visits the models that are loaded, oldest first. One that has several names comes once for each.
TF_CAPI_EXPORT void TFD_ListModels(void (*visit)(void *context, const TFD_ModelInfo *model),
                                   void *context, TF_Status *status);

// Frees the models that are neither in use nor pinned, which would otherwise linger for a time.
TF_CAPI_EXPORT void TFD_DropUnusedModels(TF_Status *status);

// ---- Looking after the daemon ----

// It lasts until the visitor returns. Later releases may add members at the end.
typedef struct TFD_RequestInfo {
    uint64_t id;
    const char *kind; // "run", "load_saved_model", ...
    int64_t pid;      // of the client, in the daemon's pid namespace
    int64_t age_us;
    int64_t uid;
    const char *program; // what the client calls itself: escape it before showing it
} TFD_RequestInfo;

// Visits the runs, loads and other work in progress for all of this user's processes.
TF_CAPI_EXPORT void TFD_ListRequests(void (*visit)(void *context, const TFD_RequestInfo *request),
                                     void *context, TF_Status *status);
// Makes one of those end TF_CANCELLED, without waiting for that. TF_NOT_FOUND if it has ended.
TF_CAPI_EXPORT void TFD_CancelRequest(uint64_t id, TF_Status *status);

// The next four concern every user when root calls, and otherwise only the caller's.

// TF_DEADLINE_EXCEEDED, after visiting the rest, if some user's worker does not answer.
TF_CAPI_EXPORT void TFD_ListAllRequests(void (*visit)(void *context,
                                                      const TFD_RequestInfo *request),
                                        void *context, TF_Status *status);
TF_CAPI_EXPORT void TFD_CancelAnyRequest(uint64_t id, TF_Status *status);

// `text` receives counts, latencies, queue depths and memory in Prometheus's text format.
TF_CAPI_EXPORT void TFD_GetMetrics(TF_Buffer *text, TF_Status *status);

// It lasts until the visitor returns. Later releases may add members at the end.
typedef struct TFD_HistoryEntry {
    int64_t time_us;  // since 1970; no two have the same
    int64_t uid;      // -1 for the daemon as a whole
    const char *kind; // "loaded", "failed", "worker_died", ...
    const char *text; // printable ASCII
} TFD_HistoryEntry;

// Visits what the daemon remembers of the time after `after_us`, the oldest first.
TF_CAPI_EXPORT void TFD_ListHistory(int64_t after_us,
                                    void (*visit)(void *context, const TFD_HistoryEntry *entry),
                                    void *context, TF_Status *status);

// Reads what a SavedModel offers without loading it. `description` receives a serialized SavedModel
// message in which each meta graph has only its tags and its signatures.
TF_CAPI_EXPORT void TFD_DescribeSavedModel(const char *export_dir, TF_Buffer *description,
                                           TF_Status *status);

// Each finds what would stop a model from loading or running, and needs none of its inputs.
// `report` receives a serialized Report of proto/check.proto; `status` says only whether the check
// could be made. A GraphDef's outputs are checked apart, with its placeholders and `inputs` fed.
TF_CAPI_EXPORT void TFD_CheckSavedModel(const char *export_dir, const char *const *tags,
                                        int tag_count, TF_Buffer *report, TF_Status *status);
TF_CAPI_EXPORT void TFD_CheckGraphDef(const TF_Buffer *graph_def, const char *const *inputs,
                                      int input_count, const char *const *outputs, int output_count,
                                      TF_Buffer *report, TF_Status *status);

// Turns a GraphDef in protobuf's text format into what TF_GraphImportGraphDef takes.
TF_CAPI_EXPORT void TFD_GraphDefFromText(const TF_Buffer *text, TF_Buffer *graph_def,
                                         TF_Status *status);

// What the daemon holds for the calling user, over all of that user's processes. Later releases add
// values and never renumber these.
typedef enum TFD_Stat {
    TFD_STAT_WORKER_PID = 1,  // the process that serves this user, in the daemon's pid namespace
    TFD_STAT_CONNECTIONS = 2, // the caller's included
    TFD_STAT_GRAPHS = 3,
    TFD_STAT_SESSIONS = 4,
    TFD_STAT_REGIONS = 5, // shared memory areas that are mapped
    TFD_STAT_RUNS = 6,    // in progress
    TFD_STAT_OBJECTS = 7, // named in the store, or only held
    TFD_STAT_OBJECT_BYTES = 8,
    TFD_STAT_CONTEXTS = 9, // eager ones, each of which also has a graph and a session
    TFD_STAT_VALUES = 10,  // that those keep for handles
    TFD_STAT_MODELS = 11,  // that are shared: in use, pinned or lingering
    TFD_STAT_MODEL_BYTES = 12,
    // These count from the start of the process that serves this user.
    TFD_STAT_MODEL_LOADS = 13, // that found no copy to share
    TFD_STAT_PLANS_MADE = 14,
    TFD_STAT_BYTES_PACKED = 15, // of weights
    TFD_STAT_BYTES_HASHED = 16  // of weights and of files, to find a copy
} TFD_Stat;

// The current value, which reflects every call that this process has completed. -1 on failure:
// TF_UNIMPLEMENTED means that the library or the daemon does not know `stat`.
TF_CAPI_EXPORT int64_t TFD_GetStat(TFD_Stat stat, TF_Status *status);

#ifdef __cplusplus
}
#endif
