// A TF_Graph: the recipe for the daemon's graph, and the operations that it is known to have.
#pragma once

#include "errand.h"
#include "operation.h"
#include "recipe.h"

// How far a graph has come.
typedef struct Progress {
    uint32_t node_count;
    uint32_t revision; // the number of edits
} Progress;

// op_defs.c's. All zeros is none.
typedef struct OpDefs {
    Map by_name;
    Arena arena;
} OpDefs;

struct TF_Graph {
    atomic_int refs; // the caller's, and one for each session
    _Atomic uint64_t id;

    // Whoever changes the graph or a session on it in the daemon has entered it. What follows is
    // written from inside with the process lock, and read with either.
    Gate gate;
    pthread_t occupant;
    int depth;    // how often `occupant` has entered
    Model *model; // if the first nodes came from one
    Step *steps;
    Step **steps_end;
    Operations operations;
    OpDefs op_defs; // needs the process lock only
    _Atomic Progress progress;
    atomic_int function_count;
    atomic_bool takes_shapeless_ops; // custom ones that have no shape function

    // From inside.
    bool is_changing;       // a step is with the daemon, which may call the program back
    bool has_lost_edit;     // one failed that had no status to say so
    bool model_has_session; // loading a model makes a session too, for its TF_Session to pick up
    uint64_t model_session_id;

    struct Loop *loop; // if it is the condition of an unfinished loop
};

void graph_unref(TF_Graph *graph);
// Refuses NULL.
bool graph_check(const TF_Graph *graph, TF_Status *status);

// Excludes other threads. A thread may enter again, as it does from a shape function.
void graph_enter(TF_Graph *graph);
void graph_leave(TF_Graph *graph);

// The graph's id on `connection`, where it is made from its recipe if need be; or 0.
uint64_t graph_locate(TF_Graph *graph, Connection *connection, TF_Status *status);

// Sends a step that adds nodes or functions, and on success takes it over. The call keeps the
// reply. `ret_last` may be NULL; it receives the graph's newest operation.
bool graph_extend(TF_Graph *graph, Call *call, Step **step, TF_Operation **ret_last,
                  TF_Status *status);

// The rest is called from inside.

// Makes `id` a graph of `connection`, from the recipe if need be.
bool graph_attach(TF_Graph *graph, Connection *connection, TF_Status *status);
// Drops the daemon's graph, which no longer matches the recipe.
void graph_detach(TF_Graph *graph);

// Attaches the graph and sends the step. Then either record it or detach the graph.
bool graph_send(TF_Graph *graph, Call *call, Step *step, TF_Status *status);
// With the process lock. Takes over the step.
void graph_record(TF_Graph *graph, Step **step);

// Loads `*model` into an empty graph, which takes it over on success.
bool graph_load(TF_Graph *graph, Connection *connection, Model **model, Wire run_options,
                TF_Buffer *meta_graph, TF_Status *status);
