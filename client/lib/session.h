// A TF_Session: the recipe for the daemon's session, which holds for as long as no run writes to
// it.
#pragma once

#include "sight.h"

struct TF_Session {
    atomic_int refs; // the program's, and one for each asynchronous run
    TF_Graph *graph;
    bool is_models;   // made by loading the graph's model, rather than from `config`
    bool is_contexts; // an eager context's, which the program does not see
    Wire config;
    Sight sight;

    _Atomic uint64_t id;
    _Atomic uint64_t graph_id;   // of the daemon's graph on which `id` was made
    _Atomic uint64_t written_id; // of the daemon's session that has state no recipe gives, or 0
    atomic_bool closed;
    atomic_bool has_large_results; // an asynchronous run of it would have liked a region
    LIST_ENTRY(TF_Session) link;   // among all sessions; guarded by the process lock
};

// The session's id on `connection`, where it is made from its recipe if need be; or 0.
uint64_t session_attach(TF_Session *session, Connection *connection, TF_Status *status);

// A run has reported that the daemon's session `id` is written. That one may be gone already.
void session_note_write(TF_Session *session, uint64_t id);

// Like TF_NewSession on an empty graph, for an eager context.
TF_Session *session_new_for_context(const TF_SessionOptions *options, TF_Status *status);

// A reference to the session that has that id, or NULL.
TF_Session *session_find(uint64_t id);

// The last reference deletes the daemon's session too.
void session_unref(TF_Session *session);

bool session_check_open(const TF_Session *session, TF_Status *status);
