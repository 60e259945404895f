#include "fuzz/trial.h"

#include <omp.h>

#include "base/memory_limit.h"
#include "base/util.h"
#include "fuzz/directory.h"
#include "graph/tensor_proto.h"
#include "graph/unpack.h"
#include "model/checkpoint.h"
#include "tests/fuzz/inputs.pb-c.h"

enum {
    MEMORY_LIMIT = 32 << 20,
    TIME_LIMIT_NS = 500 * 1000 * 1000,
    MAX_FEED_PADDING = 1 << 20,
    MAX_PORTS = 64,
    MAX_NODES_RUN = 32,
};

Cancel trial_begin(void) {
    omp_set_num_threads(1);
    memory_set_limit(MEMORY_LIMIT);
    return (Cancel){.deadline = monotonic_ns() + TIME_LIMIT_NS};
}

static Status *refuse_to_create(FileChanges *changes, const char *path, NewFile **ret) {
    (void)changes;
    (void)ret;
    return status_new(CODE_PERMISSION_DENIED, "cannot create %s", path);
}

static Status *refuse_to_rename(FileChanges *changes, const Rename *renames, size_t count) {
    (void)changes;
    return status_new(CODE_PERMISSION_DENIED, "cannot rename %s", renames[count - 1].from);
}

static void remove_nothing(FileChanges *changes, const char *path) {
    (void)changes;
    (void)path;
}

Host trial_host(Files *files, const Cancel *cancel) {
    static FileChanges changes = {refuse_to_create, refuse_to_rename, remove_nothing};
    return (Host){cancel,
                  files,
                  &changes,
                  .restore = checkpoint_restore,
                  .save = checkpoint_save,
                  .merge = checkpoint_merge};
}

// Reads every byte of a result, for the sanitizer to see, and releases it.
static void consume(Tensor *tensor) {
    Tensor copy = {0};
    status_free(tensor_clone(tensor, &copy));
    tensor_done(&copy);
    tensor_done(tensor);
}

typedef struct Arguments {
    Port feeds[MAX_PORTS];
    Tensor values[MAX_PORTS];
    Port fetches[MAX_PORTS];
    const Node *targets[MAX_PORTS];
} Arguments;

static void arguments_done(Arguments *arguments) {
    for (int i = 0; i < MAX_PORTS; i++)
        tensor_done(&arguments->values[i]);
}

static Status *read_feed(Graph *graph, const Fuzz__Trial__Feed *feed, Port *ret_port, Tensor *ret) {
    size_t budget = MAX_FEED_PADDING;
    TRY(graph_find_port(graph, feed->port, ret_port));
    if (feed->value)
        TRY(tensor_from_proto(feed->value, &budget, ret));
    return ret->data ? NULL : status_invalid("%s has no value that can be fed", feed->port);
}

static Status *read_arguments(Graph *graph, const Fuzz__Trial__Run *run, Arguments *ret) {
    if (run->n_feeds > MAX_PORTS || run->n_fetches > MAX_PORTS || run->n_targets > MAX_PORTS)
        return status_invalid("a run has too many arguments");
    for (size_t i = 0; i < run->n_feeds; i++)
        TRY(read_feed(graph, run->feeds[i], &ret->feeds[i], &ret->values[i]));
    for (size_t i = 0; i < run->n_fetches; i++)
        TRY(graph_find_port(graph, run->fetches[i], &ret->fetches[i]));
    for (size_t i = 0; i < run->n_targets; i++) {
        Port target;
        TRY(graph_find_port(graph, run->targets[i], &target));
        ret->targets[i] = target.node;
    }
    return NULL;
}

static Status *run_and_consume(Session *session, const RunRequest *request, Host *host) {
    Tensor results[MAX_PORTS];
    TRY(session_run(session, request, host, results));
    for (int i = 0; i < request->fetch_count; i++)
        consume(&results[i]);
    return NULL;
}

static Status *make_run(Session *session, Wire bytes, Host *host) {
    CLEANUP(arena_done) Arena arena = {0};
    CLEANUP(arguments_done) Arguments arguments = {0};
    const Fuzz__Trial__Run *run = NULL;
    TRY(proto_unpack(&fuzz__trial__run__descriptor, bytes, &arena, &run));
    TRY(read_arguments(session_graph(session), run, &arguments));
    RunRequest request = {arguments.feeds,    arguments.values,  arguments.fetches,
                          arguments.targets,  (int)run->n_feeds, (int)run->n_fetches,
                          (int)run->n_targets};
    return run_and_consume(session, &request, host);
}

void trial_run_nodes(Session *session, Host *host) {
    Graph *graph = session_graph(session);
    int count = graph_node_count(graph);
    for (int id = (int)max64(count - MAX_NODES_RUN, 0); id < count; id++) {
        Port port = {graph_node(graph, id)};
        RunRequest request = {.fetches = &port,
                              .targets = &port.node,
                              .target_count = 1,
                              .fetch_count = port.node->output_count > 0};
        status_free(run_and_consume(session, &request, host));
    }
}

static Status *make_runs(Session *session, Wire trial, Host *host) {
    Status *first = NULL;
    Wire run = {0};
    while (proto_next(&trial, TRIAL_RUNS, &run)) {
        Status *status = make_run(session, run, host);
        if (first)
            status_free(status);
        else
            first = status;
    }
    if (!run.data)
        trial_run_nodes(session, host);
    return first;
}

Status *trial_run_until(Wire trial, const Cancel *cancel) {
    Directory empty = directory_of((Wire){0});
    Host host = trial_host(&empty.files, cancel);
    CLEANUP(graph_unrefp) Graph *graph = NULL;
    CLEANUP(session_unrefp) Session *session = NULL;
    Wire graph_def = field_bytes(trial, TRIAL_GRAPH, 0);
    TRY(graph_new(&graph));
    TRY(graph_import(graph, graph_def.data, graph_def.size, &(ImportOptions){0}, cancel));
    TRY(session_new(graph, &(SessionOptions){.max_threads = 1}, &session));
    return make_runs(session, trial, &host);
}

Status *trial_run(Wire trial) {
    Cancel cancel = trial_begin();
    return trial_run_until(trial, &cancel);
}
