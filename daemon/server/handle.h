// What a client's object id stands for. The connection holds one reference, and so does each
// request that uses it. The thing itself is released by the janitor, after the last of them.
#pragma once

#include "runtime/eager.h"
#include "runtime/partial_run.h"
#include "server/janitor.h"
#include "server/store.h"

typedef enum HandleKind {
    HANDLE_GRAPH,
    HANDLE_CONTEXT,
    HANDLE_SESSION,
    HANDLE_REGION,
    HANDLE_HOLD,
} HandleKind;

typedef struct Handle {
    Object object;
    HandleKind kind;
    uint64_t id;
    // The one that `kind` names is set before the handle is shared, and owned by it.
    Graph *graph;
    Eager *context;
    Session *session;
    Buffer *region;
    Stored *stored;
    int64_t timeout_ms;       // of a session's runs that give none of their own; 0 for none
    uint64_t home_id;         // of the session that a context was made on
    PartialRuns partial_runs; // a session's
    Chore release;
} Handle;

// An empty handle, for the caller to fill.
Status *handle_new(HandleKind kind, uint64_t id, Handle **ret);

const char *handle_kind_name(HandleKind kind);

static inline void handle_unref(Handle *handle) {
    object_unref((Object *)handle);
}

static inline void handle_unrefp(Handle **handle) {
    handle_unref(*handle);
}
