// A TFE_Context. Its options and its functions are the recipe for the daemon's context.
#pragma once

#include "base/map.h"
#include "connection.h"
#include "eager_signature.h"
#include "eager_state.h"
#include "tensorflow/c/eager/c_api.h"

// Values whose handles have gone. The next op takes them along.
typedef struct Dropped {
    Writer numbers; // packed, as on the wire
    size_t bytes;   // that the daemon holds for them
} Dropped;

// What a thread may set for itself. Neither changes how an op runs.
typedef struct EagerSettings {
    TFE_ContextDevicePlacementPolicy policy;
    bool is_async;
} EagerSettings;

struct TFE_Context {
    atomic_int refs;        // the caller's, and those of ops and of handles to values in the daemon
    TF_Session *home;       // on an empty graph
    EagerSettings settings; // of threads that have none of their own
    Gate gate;              // held to make the daemon's context, or to change its functions

    // These change under the process lock.
    _Atomic uint64_t id;
    Map callees; // by name: the functions, which change under `gate` too, and the ops used so far
    Dropped dropped;
    StateLog state;
    struct OwnSettings *own_settings; // eager_executor.c's
};

void own_settings_free(struct OwnSettings *first);

// Resets the status, and refuses NULL.
bool context_begin(const TFE_Context *context, TF_Status *status);

TFE_Context *context_ref(TFE_Context *context);
// Drops it, if there is one.
void context_release(TFE_Context **reference);

// The context's id on `connection`, where it is made from its recipe if need be; or 0.
uint64_t context_attach(TFE_Context *context, Connection *connection, TF_Status *status);

// A reference to the signature of an op or a function.
Signature *context_find(TFE_Context *context, const char *name, TF_Status *status);

// `id` is that of the daemon's context that has the value.
void context_drop(TFE_Context *context, uint64_t id, uint64_t value, size_t bytes);
// For the caller to send to the daemon's context `id`, and to free.
Writer context_take_dropped(TFE_Context *context, uint64_t id);
// Sends them in a notice of their own.
void send_dropped(Connection *connection, uint64_t id, const Writer *numbers);
