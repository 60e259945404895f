#include "runtime/session.h"

#include <time.h>

#include "base/fpu.h"
#include "base/util.h"
#include "graph/node_init.h"
#include "graph/original.h"
#include "ops/resources.h"
#include "ops/weight_cache.h"
#include "runtime/executor.h"
#include "runtime/heritage.h"
#include "runtime/plan_cache.h"
#include "runtime/planner.h"
#include "runtime/shape_history.h"
#include "runtime/team.h"
#include "runtime/turns.h"

enum {
    DEFAULT_MAX_PLANS = 128,
    MAX_SHARED_PLANS = 256,
};

struct Session {
    Object object;
    Session *elder;       // owns the resources, if set
    Session *origin;      // of an heir
    atomic_bool inherits; // an heir that has no state of its own yet
    atomic_bool written;  // by a run with a cached plan, which loading does not use
    Planner planner;
    int max_threads;
    Cancel closed;
    PlanCache plans;
    ShapeHistory shapes;
    // Planning takes time and memory, so threads that want the same plan make it once.
    pthread_mutex_t planning;

    // Of an origin.
    atomic_bool has_read_clock;
    size_t state_bytes;
};

static _Atomic uint64_t plans_made;

static void session_destroy(Object *object) {
    Session *session = (Session *)object;
    plan_cache_done(&session->plans);
    shape_history_done(&session->shapes);
    if (session->elder)
        session_unref(session->elder);
    else
        resources_free(session->planner.resources);
    session_unref(session->origin);
    graph_unref(session->planner.graph);
    weight_cache_free(session->planner.weights); // last, to drop its hold on the rest
    pthread_mutex_destroy(&session->planning);
    free(session);
}

// What a new session takes from others. Each may be NULL.
typedef struct Relatives {
    Session *elder;
    Session *origin;
    Session *kin; // shares its packed weights
} Relatives;

static Status *create(Graph *graph, Relatives relatives, int max_threads, size_t max_plans,
                      Session **ret) {
    static const ObjectClass session_class = {"session", session_destroy};
    Session *session = calloc(1, sizeof *session);
    if (!session)
        return status_no_memory();
    object_init(&session->object, &session_class);
    Planner *planner = &session->planner;
    planner->graph = graph_ref(graph);
    planner->resources = relatives.elder ? relatives.elder->planner.resources : NULL;
    planner->weights = relatives.kin ? weight_cache_share(relatives.kin->planner.weights) : NULL;
    session->elder = session_ref(relatives.elder);
    session->origin = session_ref(relatives.origin);
    session->inherits = relatives.origin != NULL;
    session->max_threads = max_threads > 0 ? (int)min64(max_threads, team_size()) : team_size();
    plan_cache_init(&session->plans, max_plans);
    shape_history_init(&session->shapes);
    pthread_mutex_init(&session->planning, NULL);
    Status *status = planner->resources ? NULL : resources_new(&planner->resources);
    if (!status && !planner->weights)
        status = weight_cache_new(&planner->weights);
    if (status)
        session_unref(session);
    else
        *ret = session;
    return status;
}

Status *session_new(Graph *graph, const SessionOptions *options, Session **ret) {
    return create(graph, (Relatives){0}, options->max_threads, DEFAULT_MAX_PLANS, ret);
}

Status *session_new_sibling(Session *elder, Graph *graph, size_t max_plans, Session **ret) {
    return create(graph, (Relatives){elder}, elder->max_threads, max_plans, ret);
}

Status *session_new_origin(Graph *original, Session *kin, Session **ret) {
    return create(original, (Relatives){.kin = kin}, 0, MAX_SHARED_PLANS, ret);
}

bool session_seal(Session *origin, Session *kin) {
    Resources *state = origin->planner.resources;
    resources_seal(state);
    if (kin)
        heritage_share_values(state, kin->planner.resources);
    origin->state_bytes = heritage_bytes(state);
    return !origin->has_read_clock && heritage_can_be_copied(state);
}

Status *session_new_heir(Session *origin, Graph *graph, const SessionOptions *options,
                         Session **ret) {
    return create(graph, (Relatives){.origin = origin, .kin = origin}, options->max_threads,
                  DEFAULT_MAX_PLANS, ret);
}

Session *session_ref(Session *session) {
    return (Session *)object_ref((Object *)session);
}

void session_unref(Session *session) {
    object_unref((Object *)session);
}

Graph *session_graph(const Session *session) {
    return session->planner.graph;
}

bool session_is_written(const Session *session) {
    return session->written;
}

size_t session_bytes(Session *origin) {
    return origin->state_bytes + weight_cache_bytes(origin->planner.weights) +
           plan_cache_bytes(&origin->plans);
}

void session_rest(Session *session) {
    plan_cache_rest(&session->plans);
}

uint64_t session_plans_made(void) {
    return plans_made;
}

void session_close(Session *session) {
    cancel_fire(&session->closed, "the session has been closed");
}

static Status *check_request(const RunRequest *request) {
    if (request->fetch_count == 0 && request->target_count == 0)
        return status_invalid("a run needs something to fetch or an operation to run");
    for (int i = 0; i < request->feed_count; i++) {
        Port port = request->feeds[i];
        TRY(port_check(port));
        DType wanted = port.node->outputs[port.index].tensor.dtype;
        if (request->feed_values[i].dtype != wanted)
            return status_invalid("'%s:%d' is of type %s, but was fed %s", port.node->name,
                                  port.index, dtype_name(wanted),
                                  dtype_name(request->feed_values[i].dtype));
    }
    for (int i = 0; i < request->fetch_count; i++)
        TRY(port_check(request->fetches[i]));
    return NULL;
}

// One call of session_run.
typedef struct Run {
    Session *session; // whose plans it uses
    const RunRequest *request;
    Host host;
    Tensor *outputs;
    int64_t *key_words; // room for the longest key that the request can have
    Lease lease;
} Run;

enum {
    KEY_THREADS // the word that has the most threads that the plan may take
};

static size_t max_key_words(const RunRequest *request) {
    return 3 + (size_t)request->feed_count * (3 + MAX_RANK) + (size_t)request->fetch_count * 2 +
           (size_t)request->target_count;
}

static PlanKey write_key(const Run *run, int max_threads) {
    const RunRequest *request = run->request;
    int64_t *word = run->key_words;
    *word++ = max_threads;
    *word++ = request->feed_count;
    *word++ = request->fetch_count;
    for (int i = 0; i < request->feed_count; i++) {
        *word++ = request->feeds[i].node->id;
        *word++ = request->feeds[i].index;
        *word++ = request->feed_values[i].shape.rank;
    }
    for (int i = 0; i < request->fetch_count; i++) {
        *word++ = request->fetches[i].node->id;
        *word++ = request->fetches[i].index;
    }
    for (int i = 0; i < request->target_count; i++)
        *word++ = request->targets[i]->id;
    const int64_t *dims = word;
    for (int i = 0; i < request->feed_count; i++)
        for (int k = 0; k < request->feed_values[i].shape.rank; k++)
            *word++ = request->feed_values[i].shape.dims[k];
    return (PlanKey){run->key_words, (size_t)(word - run->key_words), (size_t)(word - dims)};
}

// An heir's nodes have the ids of its origin's. NULL when there is no memory.
static const Port *ports_in(Graph *graph, const Port *ports, int count, Arena *arena) {
    Port *found = arena_alloc(arena, (size_t)count, sizeof *found);
    for (int i = 0; found && i < count; i++)
        found[i] = (Port){graph_node(graph, ports[i].node->id), ports[i].index};
    return found;
}

static Status *plan_for_key(const Run *run, PlanKey key, Plan **ret) {
    const Planner *planner = &run->session->planner;
    RunRequest request = *run->request;
    CLEANUP(arena_done) Arena arena = {0};
    Tensor *feeds =
        arena_copy(&arena, request.feed_values, (size_t)request.feed_count, sizeof *feeds);
    const Node **targets = arena_alloc(&arena, (size_t)request.target_count, sizeof *targets);
    request.feeds = ports_in(planner->graph, request.feeds, request.feed_count, &arena);
    request.fetches = ports_in(planner->graph, request.fetches, request.fetch_count, &arena);
    if (!feeds || !targets || !request.feeds || !request.fetches)
        return status_no_memory();
    for (int i = 0; i < request.target_count; i++)
        targets[i] = graph_node(planner->graph, request.targets[i]->id);
    const int64_t *dim = key.words + key.count - key.dim_count;
    for (int i = 0; i < request.feed_count; i++)
        for (int k = 0; k < feeds[i].shape.rank; k++)
            feeds[i].shape.dims[k] = *dim++;
    request.feed_values = feeds;
    request.targets = targets;
    plans_made++;
    return plan_run(planner, &request, (int)key.words[KEY_THREADS], run->host.cancel, ret);
}

static Status *lock_unless_cancelled(pthread_mutex_t *lock, const Cancel *cancel) {
    const long patience_ns = 5000000;
    for (;;) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec += (until.tv_nsec + patience_ns) / 1000000000;
        until.tv_nsec = (until.tv_nsec + patience_ns) % 1000000000;
        if (pthread_mutex_timedlock(lock, &until) == 0)
            return NULL;
        TRY(cancel_check(cancel));
    }
}

static Status *lease_new_plan(Run *run, PlanKey key, bool is_general) {
    Session *session = run->session;
    // Read before any variable is folded, so that a write during planning makes the plan stale.
    uint64_t epoch = resources_epoch(session->planner.resources);
    TRY(plan_cache_lease(&session->plans, key, epoch, &run->lease));
    if (run->lease.workspace)
        return NULL;
    CLEANUP(plan_unrefp) Plan *plan = NULL;
    TRY(plan_for_key(run, key, &plan));
    if (!is_general)
        shape_history_add(&session->shapes, key, epoch, plan->threads);
    return plan_cache_add(&session->plans, key, epoch, plan, &run->lease);
}

static Status *lease_plan(Run *run, int max_threads) {
    Session *session = run->session;
    uint64_t epoch = resources_epoch(session->planner.resources);
    PlanKey key = write_key(run, max_threads);
    TRY(plan_cache_lease(&session->plans, key, epoch, &run->lease));
    int general_threads =
        run->lease.workspace ? 0 : shape_history_generalize(&session->shapes, key, epoch);
    if (general_threads > 0) {
        key.words[KEY_THREADS] = general_threads;
        TRY(plan_cache_lease(&session->plans, key, epoch, &run->lease));
    }
    if (run->lease.workspace)
        return NULL;
    TRY(lock_unless_cancelled(&session->planning, run->host.cancel));
    Status *status = lease_new_plan(run, key, general_threads > 0);
    weight_cache_trim(session->planner.weights);
    pthread_mutex_unlock(&session->planning);
    return status;
}

// Before a session runs a plan of its own: the state that it works on must be no origin's.
static Status *take_inheritance(Session *session, const Cancel *cancel) {
    Session *heir = session->elder ? session->elder : session;
    if (!heir->inherits)
        return NULL;
    TRY(lock_unless_cancelled(&heir->planning, cancel));
    Status *status = heritage_copy(heir->origin->planner.resources, heir->planner.resources);
    if (!status)
        heir->inherits = false;
    pthread_mutex_unlock(&heir->planning);
    return status;
}

// Leaves the lease empty if the origin has no plan that does for the heir what its own would.
static Status *lease_inherited_plan(Run *run, Session *heir, int max_threads) {
    const Graph *original = heir->origin->planner.graph;
    if (!graph_matches_original(heir->planner.graph))
        return NULL;
    run->session = heir->origin;
    Status *status = lease_plan(run, max_threads);
    if (!graph_has_sought_custom_op(original) && (status || run->lease.only_reads))
        return status;
    status_free(status);
    plan_cache_return(&heir->origin->plans, &run->lease);
    return NULL;
}

static Status *lease_for(Run *run, Session *session, int max_threads) {
    if (session->inherits)
        TRY(lease_inherited_plan(run, session, max_threads));
    if (run->lease.workspace)
        return NULL;
    run->session = session;
    TRY(take_inheritance(session, run->host.cancel));
    return lease_plan(run, max_threads);
}

static Status *execute_lease(void *context) {
    Run *run = context;
    TRY(plan_cache_lend_memory(&run->session->plans, &run->lease));
    run->lease.workspace->written = &run->session->written;
    return execute(run->lease.workspace, run->request->feed_values, &run->host, run->outputs);
}

// Kernels are prepared for their number of threads. The plans for each share their weights.
static Status *run_in_turn(Run *run, Session *session, int cores) {
    TRY(lease_for(run, session, cores));
    int threads = run->lease.workspace->plan->threads;
    return threads > 1 ? team_run(threads, execute_lease, run) : execute_lease(run);
}

// It keeps its plan while it waits, since the next that it got might want the team.
static Status *run_on_one_core(Run *run) {
    int cores = 0;
    TRY(turn_begin(1, run->host.cancel, &cores));
    Status *status = execute_lease(run);
    plan_cache_return(&run->session->plans, &run->lease);
    turn_end(cores);
    return status;
}

static Status *run_cached(Run *run) {
    Session *session = run->session;
    TRY(lease_for(run, session, session->max_threads));
    int cores = run->lease.workspace->plan->threads;
    if (!run->lease.workspace->plan->takes_turns)
        return execute_lease(run);
    if (cores == 1)
        return run_on_one_core(run);
    // A run that waits needs no workspace, and afterwards gets the one that is warmest.
    plan_cache_return(&run->session->plans, &run->lease);
    TRY(turn_begin(team_is_ready() ? cores : 1, run->host.cancel, &cores));
    Status *status = run_in_turn(run, session, cores);
    plan_cache_return(&run->session->plans, &run->lease);
    turn_end(cores);
    return status;
}

static bool reads_clock(const Plan *plan) {
    for (int i = 0; i < plan->step_count; i++)
        if (streq(plan->steps[i].op->name, "Timestamp"))
            return true;
    return false;
}

static Status *run_once(Run *run) {
    CLEANUP(plan_unrefp) Plan *plan = NULL;
    CLEANUP(buffer_unrefp) Buffer *memory = NULL;
    Workspace *workspace = NULL;
    TRY(take_inheritance(run->session, run->host.cancel));
    TRY(plan_run(&run->session->planner, run->request, 1, run->host.cancel, &plan));
    if (reads_clock(plan))
        run->session->has_read_clock = true;
    TRY(buffer_new(workspace_memory_size(plan), &memory));
    TRY(workspace_new(plan, &workspace));
    workspace_bind_memory(workspace, memory->data);
    Status *status = execute(workspace, run->request->feed_values, &run->host, run->outputs);
    workspace_free(workspace);
    return status;
}

Status *session_run(Session *session, const RunRequest *request, Host *host, Tensor *ret_outputs) {
    Cancel cancel = {.parent = host->cancel, .other_parent = &session->closed};
    TRY(cancel_check(&cancel));
    TRY(check_request(request));

    int64_t short_key[256];
    AUTO_FREE int64_t *long_key = NULL;
    if (max_key_words(request) > COUNT_OF(short_key)) {
        long_key = calloc(max_key_words(request), sizeof *long_key);
        if (!long_key)
            return status_no_memory();
    }
    Run run = {session, request, *host, ret_outputs, long_key ? long_key : short_key};
    run.host.cancel = &cancel;

    FpuMode previous = fpu_flush_denormals();
    Status *status = request->once ? run_once(&run) : run_cached(&run);
    fpu_restore(previous);
    plan_cache_return(&run.session->plans, &run.lease);
    host->wrote_state = run.host.wrote_state;
    return status;
}
