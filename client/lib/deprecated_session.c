// The older calls, in which a session has its own graph and tensors go by name.
#include "base/util.h"
#include "session.h"
#include "tensorflow/c/c_api_experimental.h"

struct TF_DeprecatedSession {
    TF_Session *inner; // keeps the graph
};

TF_DeprecatedSession *TF_NewDeprecatedSession(const TF_SessionOptions *options, TF_Status *status) {
    AUTO_FREE TF_DeprecatedSession *session = calloc(1, sizeof *session);
    TF_Graph *graph = TF_NewGraph();
    if (session && graph)
        session->inner = TF_NewSession(graph, options, status);
    else
        fail_no_memory(status);
    TF_DeleteGraph(graph);
    return session && session->inner ? take_pointer(&session) : NULL;
}

void TF_CloseDeprecatedSession(TF_DeprecatedSession *session, TF_Status *status) {
    TF_CloseSession(session ? session->inner : NULL, status);
}

void TF_DeleteDeprecatedSession(TF_DeprecatedSession *session, TF_Status *status) {
    TF_DeleteSession(session ? session->inner : NULL, status);
    free(session);
}

static bool begin(const TF_DeprecatedSession *session, TF_Status *status) {
    status_reset(status);
    if (!session)
        return FAIL(status, TF_INVALID_ARGUMENT, "the session is NULL");
    return session_check_open(session->inner, status);
}

// From "node", "node:index" or, for index -1, "^node". The operation is NULL if there is none.
static TF_Output find_named_output(TF_Graph *graph, Wire name) {
    Wire node = name, digits = {0};
    const uint8_t *colon = name.size ? memchr(name.data, ':', name.size) : NULL;
    int64_t index = 0;
    if (colon) {
        node.size = (size_t)(colon - name.data);
        digits = (Wire){colon + 1, name.size - node.size - 1};
    } else if (name.size > 0 && name.data[0] == '^') {
        node = (Wire){name.data + 1, name.size - 1};
        index = -1;
    }
    for (size_t i = 0; i < digits.size; i++) {
        index = 10 * index + digits.data[i] - '0';
        if (digits.data[i] < '0' || digits.data[i] > '9' || index > INT32_MAX)
            return (TF_Output){0};
    }
    process_lock();
    TF_Operation *oper = map_get(&graph->operations.by_name, node.data, node.size);
    process_unlock();
    return (TF_Output){oper, (int)index};
}

// New nodes may take their inputs from those of earlier calls.
static void map_known_inputs(TF_ImportGraphDefOptions *options, TF_Graph *graph, Wire graph_def) {
    for (Wire node; next_bytes(&graph_def, GRAPH_NODE, &node);) {
        for (Wire input; next_bytes(&node, NODE_INPUT, &input);) {
            TF_Output known = find_named_output(graph, input);
            if (known.oper)
                TF_ImportGraphDefOptionsAddInputMapping(options, known.oper->name, known.index,
                                                        known);
        }
    }
}

void TF_ExtendGraph(TF_DeprecatedSession *session, const void *proto, size_t length,
                    TF_Status *status) {
    if (!begin(session, status))
        return;
    TF_ImportGraphDefOptions *options = TF_NewImportGraphDefOptions();
    if (!options) {
        fail_no_memory(status);
        return;
    }
    TF_Graph *graph = session->inner->graph;
    TF_ImportGraphDefOptionsSetValidateColocationConstraints(options, false);
    map_known_inputs(options, graph, (Wire){proto, proto ? length : 0});
    TF_GraphImportGraphDef(graph, &(TF_Buffer){proto, length}, options, status);
    TF_DeleteImportGraphDefOptions(options);
}

typedef struct Names {
    const char **items;
    int count;
} Names;

// What a run's names stand for.
typedef struct Ports {
    Arena arena;
    TF_Output *inputs;
    TF_Output *outputs;
    const TF_Operation **targets;
} Ports;

static void ports_done(Ports *ports) {
    arena_done(&ports->arena);
}

static bool find_all(Ports *ports, TF_Graph *graph, Names names, TF_Output **ret,
                     TF_Status *status) {
    if (names.count < 0 || (names.count > 0 && !names.items))
        return FAIL(status, TF_INVALID_ARGUMENT, "a list of names is NULL, or its length negative");
    TF_Output *found = *ret = arena_alloc(&ports->arena, (size_t)names.count, sizeof *found);
    if (!found)
        return fail_no_memory(status);
    for (int i = 0; i < names.count; i++) {
        if (!names.items[i])
            return FAIL(status, TF_INVALID_ARGUMENT, "name %d is NULL", i);
        found[i] = find_named_output(graph, text_bytes(names.items[i]));
        if (!found[i].oper)
            return FAIL(status, TF_INVALID_ARGUMENT, "the graph has nothing named '%s'",
                        names.items[i]);
    }
    return true;
}

// `results` may be NULL. It is cleared, as a run would clear it.
static bool ports_find(Ports *ports, const TF_DeprecatedSession *session, Names inputs,
                       Names outputs, Names targets, TF_Tensor **results, TF_Status *status) {
    for (int i = 0; results && i < outputs.count; i++)
        results[i] = NULL;
    if (!begin(session, status))
        return false;
    TF_Graph *graph = session->inner->graph;
    if (!TF_GraphNextOperation(graph, &(size_t){0}))
        return FAIL(status, TF_INVALID_ARGUMENT, "the session has not been given a graph");
    TF_Output *nodes = NULL;
    if (!find_all(ports, graph, inputs, &ports->inputs, status) ||
        !find_all(ports, graph, outputs, &ports->outputs, status) ||
        !find_all(ports, graph, targets, &nodes, status))
        return false;
    ports->targets = arena_alloc(&ports->arena, (size_t)targets.count, sizeof *ports->targets);
    for (int i = 0; ports->targets && i < targets.count; i++)
        ports->targets[i] = nodes[i].oper;
    return ports->targets || fail_no_memory(status);
}

void TF_Run(TF_DeprecatedSession *session, const TF_Buffer *run_options, const char **input_names,
            TF_Tensor **inputs, int input_count, const char **output_names, TF_Tensor **outputs,
            int output_count, const char **target_names, int target_count, TF_Buffer *run_metadata,
            TF_Status *status) {
    CLEANUP(ports_done) Ports ports = {0};
    if (ports_find(&ports, session, (Names){input_names, input_count},
                   (Names){output_names, output_count}, (Names){target_names, target_count},
                   outputs, status))
        TF_SessionRun(session->inner, run_options, ports.inputs, inputs, input_count, ports.outputs,
                      outputs, output_count, ports.targets, target_count, run_metadata, status);
}

void TF_PRunSetup(TF_DeprecatedSession *session, const char **input_names, int input_count,
                  const char **output_names, int output_count, const char **target_names,
                  int target_count, const char **handle, TF_Status *status) {
    CLEANUP(ports_done) Ports ports = {0};
    if (handle)
        *handle = NULL;
    if (ports_find(&ports, session, (Names){input_names, input_count},
                   (Names){output_names, output_count}, (Names){target_names, target_count}, NULL,
                   status))
        TF_SessionPRunSetup(session->inner, ports.inputs, input_count, ports.outputs, output_count,
                            ports.targets, target_count, handle, status);
}

void TF_PRun(TF_DeprecatedSession *session, const char *handle, const char **input_names,
             TF_Tensor **inputs, int input_count, const char **output_names, TF_Tensor **outputs,
             int output_count, const char **target_names, int target_count, TF_Status *status) {
    CLEANUP(ports_done) Ports ports = {0};
    if (ports_find(&ports, session, (Names){input_names, input_count},
                   (Names){output_names, output_count}, (Names){target_names, target_count},
                   outputs, status))
        TF_SessionPRun(session->inner, handle, ports.inputs, inputs, input_count, ports.outputs,
                       outputs, output_count, ports.targets, target_count, status);
}
