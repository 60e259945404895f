// Each distinct op becomes a node, with a placeholder for each input, in a graph that has the
// context's functions. The node's name is a digest of all that makes it distinct, so the graph is
// also the cache. A graph never loses a node or a function, and is replaced when it has to.
#include "runtime/eager.h"

#include <pthread.h>
#include <stdio.h>
#include <xxhash.h>

#include "base/map.h"
#include "base/util.h"
#include "base/wire_writer.h"
#include "graph/encode.h"
#include "graph/unpack.h"
#include "proto/tensorflow.pb-c.h"
#include "proto/tensorflow_fields.h"

enum {
    MAX_PLANS = 1024,
    MAX_VALUES = 1 << 22,
    // The graph is replaced once it has this many nodes, or their definitions this many bytes.
    MAX_NODES = 16384,
    MAX_NODE_BYTES = 64 << 20,
    NAME_LENGTH = 2 * sizeof(XXH128_hash_t),
};

typedef struct Name {
    char text[NAME_LENGTH + 1];
} Name;

typedef struct KeptFunction {
    const char *name; // follows the definition
    size_t size;
    uint8_t definition[];
} KeptFunction;

typedef struct KeptValue {
    uint64_t number;
    Tensor tensor;
} KeptValue;

struct Eager {
    Session *home;
    OpCatalog *catalog;
    _Atomic uint64_t clear_count;

    // Held to change the graph, or replace it.
    pthread_mutex_t building;
    Map functions;
    size_t node_bytes;

    // Held briefly. Changing `session` takes both locks.
    pthread_mutex_t lock;
    Session *session; // NULL until it is next needed
    Map values;
    uint64_t last_number;
};

static atomic_size_t value_count;

static void value_free(KeptValue *value) {
    if (!value)
        return;
    tensor_done(&value->tensor);
    free(value);
    value_count--;
}

Status *eager_new(Session *home, OpCatalog *catalog, Eager **ret) {
    Eager *eager = calloc(1, sizeof *eager);
    if (!eager)
        return status_no_memory();
    eager->home = session_ref(home);
    eager->catalog = (OpCatalog *)object_ref((Object *)catalog);
    pthread_mutex_init(&eager->building, NULL);
    pthread_mutex_init(&eager->lock, NULL);
    *ret = eager;
    return NULL;
}

void eager_free(Eager *eager) {
    if (!eager)
        return;
    size_t cursor = 0;
    for (KeptValue *value; (value = map_next(&eager->values, &cursor));)
        value_free(value);
    cursor = 0;
    for (KeptFunction *function; (function = map_next(&eager->functions, &cursor));)
        free(function);
    map_done(&eager->values);
    map_done(&eager->functions);
    session_unref(eager->session);
    session_unref(eager->home);
    object_unref((Object *)eager->catalog);
    pthread_mutex_destroy(&eager->building);
    pthread_mutex_destroy(&eager->lock);
    free(eager);
}

// The graph. Its static functions are called with `building`.

static Status *import_written(Graph *graph, const Writer *graph_def) {
    TRY(writer_check(graph_def));
    return graph_import(graph, graph_def->data, graph_def->size, NULL, NULL);
}

static Status *import_function(Graph *graph, Wire function_def) {
    CLEANUP(writer_done) Writer graph_def = {0};
    size_t library = writer_begin(&graph_def, GRAPH_LIBRARY);
    encode_bytes(&graph_def, LIBRARY_FUNCTION, function_def.data, function_def.size);
    writer_end(&graph_def, library);
    return import_written(graph, &graph_def);
}

// Takes over `session`, which may be NULL. Ops in progress keep the one that they have.
static void replace_session(Eager *eager, Session *session) {
    pthread_mutex_lock(&eager->lock);
    Session *old = eager->session;
    eager->session = session;
    pthread_mutex_unlock(&eager->lock);
    eager->node_bytes = 0;
    session_unref(old);
}

static bool has_room(const Eager *eager) {
    return eager->session && eager->node_bytes < MAX_NODE_BYTES &&
           graph_node_count(session_graph(eager->session)) < MAX_NODES;
}

static Status *ensure_session(Eager *eager) {
    if (has_room(eager))
        return NULL;
    CLEANUP(graph_unrefp) Graph *graph = NULL;
    TRY(graph_new(&graph));
    graph_set_catalog(graph, eager->catalog);
    size_t cursor = 0;
    for (const KeptFunction *function; (function = map_next(&eager->functions, &cursor));)
        TRY(import_function(graph, (Wire){function->definition, function->size}));
    Session *session = NULL;
    TRY(session_new_sibling(eager->home, graph, MAX_PLANS, &session));
    replace_session(eager, session);
    return NULL;
}

Status *eager_session(Eager *eager, Session **ret) {
    pthread_mutex_lock(&eager->building);
    Status *status = ensure_session(eager);
    if (!status)
        *ret = session_ref(eager->session);
    pthread_mutex_unlock(&eager->building);
    return status;
}

void eager_clear_caches(Eager *eager) {
    pthread_mutex_lock(&eager->building);
    eager->clear_count++;
    replace_session(eager, NULL);
    pthread_mutex_unlock(&eager->building);
}

// Functions

static Status *function_new(Wire function_def, KeptFunction **ret) {
    TRY(proto_check(&tensorflow__function_def__descriptor, function_def));
    Wire rest = function_def, signature = {0}, name = {0};
    proto_next(&rest, FUNCTION_SIGNATURE, &signature);
    while (proto_next(&signature, OP_DEF_NAME, &name))
        continue; // the last counts
    if (name.size == 0)
        return status_invalid("the function has no name");
    KeptFunction *function = calloc(1, sizeof *function + function_def.size + name.size + 1);
    if (!function)
        return status_no_memory();
    function->size = function_def.size;
    void *end = mempcpy(function->definition, function_def.data, function_def.size);
    function->name = memcpy(end, name.data, name.size);
    *ret = function;
    return NULL;
}

static Status *add_function(Eager *eager, Wire function_def) {
    AUTO_FREE KeptFunction *function = NULL;
    TRY(function_new(function_def, &function));
    TRY(ensure_session(eager));
    if (!map_reserve(&eager->functions, 1))
        return status_no_memory();
    TRY(import_function(session_graph(eager->session), function_def));
    const char *name = function->name;
    if (!map_get_text(&eager->functions, name))
        map_put_text(&eager->functions, name, take_pointer(&function));
    return NULL;
}

Status *eager_add_function(Eager *eager, Wire function_def) {
    pthread_mutex_lock(&eager->building);
    Status *status = add_function(eager, function_def);
    pthread_mutex_unlock(&eager->building);
    return status;
}

Status *eager_remove_function(Eager *eager, const char *name) {
    pthread_mutex_lock(&eager->building);
    AUTO_FREE KeptFunction *function = map_remove(&eager->functions, name, strlen(name));
    if (function)
        replace_session(eager, NULL);
    pthread_mutex_unlock(&eager->building);
    return function ? NULL : status_invalid("the context has no function named '%s'", name);
}

// Ops

// A random stream goes by its node's name, which is why clearing the caches changes the names.
static Name name_op(const Eager *eager, Wire node_def, const Tensor *inputs, int input_count) {
    uint64_t seed = eager->clear_count;
    for (int i = 0; i < input_count; i++)
        seed = XXH3_64bits_withSeed(&inputs[i].dtype, sizeof inputs[i].dtype, seed);
    XXH128_canonical_t hash;
    XXH128_canonicalFromHash(&hash, XXH3_128bits_withSeed(node_def.data, node_def.size, seed));
    Name name = {0};
    for (size_t i = 0; i < sizeof hash.digest; i++) {
        name.text[2 * i] = (char)('a' + hash.digest[i] / 16);
        name.text[2 * i + 1] = (char)('a' + hash.digest[i] % 16);
    }
    return name;
}

// "node 'NAME' (MatMul): ..." becomes "MatMul: ...", since the name means nothing to a reader.
static Status *without_name(Status *status, const char *name) {
    const char *found = status ? strstr(status->message, name) : NULL;
    if (!found || strncmp(found + NAME_LENGTH, "' (", 3) != 0)
        return status;
    const char *type = found + NAME_LENGTH + 3, *end = strchr(type, ')');
    if (!end)
        return status;
    Status *plain = status_new(status->code, "%.*s%s", (int)(end - type), type, end + 1);
    status_free(status);
    return plain;
}

static void write_placeholder(Writer *graph_def, const char *name, DType dtype) {
    size_t node = writer_begin(graph_def, GRAPH_NODE);
    encode_text(graph_def, NODE_NAME, name);
    encode_text(graph_def, NODE_OP, "Placeholder");
    size_t entry = writer_begin(graph_def, NODE_ATTR);
    encode_text(graph_def, ENTRY_KEY, "dtype");
    size_t value = writer_begin(graph_def, ENTRY_VALUE);
    encode_number(graph_def, VALUE_TYPE, dtype);
    writer_end(graph_def, value);
    writer_end(graph_def, entry);
    writer_end(graph_def, node);
}

static Status *import_op(Graph *graph, const Name *name, Wire node_def, const Tensor *inputs,
                         int input_count) {
    CLEANUP(writer_done) Writer graph_def = {0};
    CLEANUP(writer_done) Writer node = {0};
    writer_append(&node, node_def.data, node_def.size);
    encode_text(&node, NODE_NAME, name->text);
    for (int i = 0; i < input_count; i++) {
        char input[NAME_LENGTH + 32];
        snprintf(input, sizeof input, "input_%d/%s", i, name->text);
        write_placeholder(&graph_def, input, inputs[i].dtype);
        encode_text(&node, NODE_INPUT, input);
    }
    TRY(writer_check(&node));
    encode_bytes(&graph_def, GRAPH_NODE, node.data, node.size);
    return without_name(import_written(graph, &graph_def), name->text);
}

static Status *add_op(Eager *eager, const Name *name, Wire node_def, const Tensor *inputs,
                      int input_count, EagerOp *ret) {
    TRY(proto_check(&tensorflow__node_def__descriptor, node_def));
    if (proto_next(&(Wire){node_def.data, node_def.size}, NODE_INPUT, &(Wire){0}))
        return status_invalid("the NodeDef of an eager op cannot list inputs");
    TRY(ensure_session(eager));
    Graph *graph = session_graph(eager->session);
    if (!graph_find(graph, name->text)) {
        TRY(import_op(graph, name, node_def, inputs, input_count));
        eager->node_bytes += node_def.size;
    }
    *ret = (EagerOp){session_ref(eager->session), graph_find(graph, name->text)};
    return NULL;
}

Status *eager_op_find(Eager *eager, Wire node_def, const Tensor *inputs, int input_count,
                      EagerOp *ret) {
    Name name = name_op(eager, node_def, inputs, input_count);
    pthread_mutex_lock(&eager->lock);
    CLEANUP(session_unrefp) Session *session = session_ref(eager->session);
    pthread_mutex_unlock(&eager->lock);
    const Node *node = session ? graph_find(session_graph(session), name.text) : NULL;
    if (node && node->input_count == input_count) {
        *ret = (EagerOp){take_pointer(&session), node};
        return NULL;
    }
    if (node)
        return status_invalid("%s takes %d inputs", node->type, node->input_count);
    pthread_mutex_lock(&eager->building);
    Status *status = add_op(eager, &name, node_def, inputs, input_count, ret);
    pthread_mutex_unlock(&eager->building);
    return status;
}

Status *eager_op_run(const EagerOp *op, const Tensor *inputs, Host *host, Arena *arena,
                     Tensor *ret_results) {
    const Node *node = op->node;
    Port *feeds = arena_alloc(arena, (size_t)node->input_count, sizeof *feeds);
    Port *fetches = arena_alloc(arena, (size_t)node->output_count, sizeof *fetches);
    if (!feeds || !fetches)
        return status_no_memory();
    for (int i = 0; i < node->input_count; i++)
        feeds[i] = node->inputs[i].source;
    for (int i = 0; i < node->output_count; i++) {
        if (node->outputs[i].is_ref)
            return status_unimplemented("%s gives a reference, which needs a graph", node->type);
        fetches[i] = (Port){node, i};
    }
    RunRequest request = {.feeds = feeds,
                          .feed_values = inputs,
                          .fetches = fetches,
                          .targets = &node,
                          .feed_count = node->input_count,
                          .fetch_count = node->output_count,
                          .target_count = 1};
    return without_name(session_run(op->session, &request, host, ret_results), node->name);
}

void eager_op_done(EagerOp *op) {
    session_unref(op->session);
}

// Values

Status *eager_keep(Eager *eager, const Tensor *tensor, uint64_t *ret_number) {
    KeptValue *value = calloc(1, sizeof *value);
    if (!value)
        return status_no_memory();
    value_count++;
    Status *status = tensor_share(tensor, &value->tensor);
    pthread_mutex_lock(&eager->lock);
    *ret_number = value->number = ++eager->last_number;
    if (!status && eager->values.count == MAX_VALUES)
        status = status_new(CODE_RESOURCE_EXHAUSTED, "a context keeps at most %d computed handles",
                            MAX_VALUES);
    if (!status && !map_put(&eager->values, &value->number, sizeof value->number, value))
        status = status_no_memory();
    pthread_mutex_unlock(&eager->lock);
    if (status)
        value_free(value);
    return status;
}

Status *eager_value(Eager *eager, uint64_t number, Tensor *ret) {
    pthread_mutex_lock(&eager->lock);
    const KeptValue *value = map_get(&eager->values, &number, sizeof number);
    Status *status = value ? tensor_share(&value->tensor, ret)
                           : status_new(CODE_NOT_FOUND, "the context has no such value");
    pthread_mutex_unlock(&eager->lock);
    return status;
}

void eager_drop(Eager *eager, uint64_t number) {
    pthread_mutex_lock(&eager->lock);
    KeptValue *value = map_remove(&eager->values, &number, sizeof number);
    pthread_mutex_unlock(&eager->lock);
    value_free(value);
}

size_t eager_value_count(void) {
    return value_count;
}
