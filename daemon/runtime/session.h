// A session: a graph, the state of its variables and tables, and the plans made for its runs.
// Any number of threads may run one session at once.
//
// A loaded model has one session, the *origin*, which is sealed and then never written. Its clients
// have *heirs*. An heir runs the origin's plans until a run would change its state, or its graph is
// changed. It then takes its own copy of the state, and makes its own plans from that run on.
#pragma once

#include "graph/graph.h"
#include "ops/host.h"

typedef struct Session Session;

typedef struct SessionOptions {
    int max_threads; // for one run; 0 for all that the process may use
} SessionOptions;

// Keeps a reference to `graph`, and sees nodes that are added to it later.
Status *session_new(Graph *graph, const SessionOptions *options, Session **ret);
// A session on another graph that has the options of `elder`, and shares its variables and tables.
Status *session_new_sibling(Session *elder, Graph *graph, size_t max_plans, Session **ret);
// `original` is of graph/original.h. `kin` is NULL, or the origin of a model that is likely to have
// weights in common with this one.
Status *session_new_origin(Graph *original, Session *kin, Session **ret);
// Ends an origin's loading. False if that would not give the same state again, or the state cannot
// be copied: the origin can then have no heirs.
bool session_seal(Session *origin, Session *kin);
// `graph` is a view of a copy of the origin's graph.
Status *session_new_heir(Session *origin, Graph *graph, const SessionOptions *options,
                         Session **ret);
Session *session_ref(Session *session);
void session_unref(Session *session);
Graph *session_graph(const Session *session);
// Whether a run has begun to change its variables or tables. Runs that are `once` do not count.
bool session_is_written(const Session *session);

static inline void session_unrefp(Session **session) {
    session_unref(*session);
}

// Roughly what a sealed origin holds: its state, its packed weights and its plans.
size_t session_bytes(Session *origin);
// Frees the memory that is kept for the next run.
void session_rest(Session *session);
// Over all sessions, since the process began.
uint64_t session_plans_made(void);

// Returns at once. Runs in progress, and all later ones, end CANCELLED.
void session_close(Session *session);

// Nodes are those of the session's graph. Output indices and dtypes are checked by the run.
typedef struct RunRequest {
    const Port *feeds;
    // Each has a buffer. One marked `shared` is copied unless it is safe to read in place.
    const Tensor *feed_values;
    const Port *fetches;
    const Node *const *targets;
    int feed_count;
    int fetch_count;
    int target_count;
    bool once; // as when loading: not worth optimising or keeping a plan for
} RunRequest;

// Blocks until the run ends. On success `ret_outputs` has one tensor for each fetch, for the caller
// to release and never to write; none is in shared memory. `host->wrote_state` is valid either way.
Status *session_run(Session *session, const RunRequest *request, Host *host, Tensor *ret_outputs);
