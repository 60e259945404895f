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
    _Atomic uint64_t graph_id; // of the daemon's graph on which `id` was made
    // Only one of these two can change at a time, under the process lock, and the first is final.
    atomic_bool is_written;        // the daemon's session has state that no recipe gives
    _Atomic uint64_t abandoned_id; // the last to be given up for one made from the recipe
    atomic_bool closed;
    atomic_bool has_large_results; // an asynchronous run of it would have liked a region
    LIST_ENTRY(TF_Session) link;   // among all sessions; guarded by the process lock
};

// The session's id on `connection`, where it is made from its recipe if need be; or 0.
uint64_t session_attach(TF_Session *session, Connection *connection, TF_Status *status);

// A run has reported that the daemon's session `id` is written. False if that comes too late: its
// successor is without the write, so the run must not be seen to succeed.
bool session_note_write(TF_Session *session, uint64_t id);

// For a run or an op whose write has come too late in that way.
bool fail_write_undone(TF_Status *status);

// Like TF_NewSession on an empty graph, for an eager context.
TF_Session *session_new_for_context(const TF_SessionOptions *options, TF_Status *status);

// A reference to the session that has that id, or NULL.
TF_Session *session_find(uint64_t id);

// The last reference deletes the daemon's session too.
void session_unref(TF_Session *session);

bool session_check_open(const TF_Session *session, TF_Status *status);
