#include "server/client_ops.h"

#include "base/map.h"
#include "graph/encode.h"
#include "graph/op_specs.h"
#include "proto/tensorflow_fields.h"
#include "server/client_kernels.h"
#include "server/handlers.h"
#include "server/thread.h"

typedef struct ClientOp {
    CustomOp custom;
    Op row;
    Arena arena;
} ClientOp;

typedef struct Catalog {
    OpCatalog base;
    pthread_mutex_t lock;
    Map ops;
} Catalog;

// The catalog

static void catalog_destroy(Object *object) {
    Catalog *catalog = (Catalog *)object;
    size_t cursor = 0;
    for (Object *op; (op = map_next(&catalog->ops, &cursor));)
        object_unref(op);
    map_done(&catalog->ops);
    pthread_mutex_destroy(&catalog->lock);
    free(catalog);
}

static CustomOp *catalog_find(OpCatalog *base, const char *name) {
    Catalog *catalog = (Catalog *)base;
    LOCKED(&catalog->lock);
    return (CustomOp *)object_ref(map_get_text(&catalog->ops, name));
}

Status *op_catalog_new(OpCatalog **ret) {
    static const ObjectClass catalog_class = {"catalog", catalog_destroy};
    Catalog *catalog = calloc(1, sizeof *catalog);
    if (!catalog)
        return status_no_memory();
    object_init(&catalog->base.object, &catalog_class);
    catalog->base.find = catalog_find;
    pthread_mutex_init(&catalog->lock, NULL);
    *ret = &catalog->base;
    return NULL;
}

// Takes a reference. Only an op that was refused makes way for another.
static Status *catalog_add(Catalog *catalog, ClientOp *op) {
    const char *name = op->row.name;
    LOCKED(&catalog->lock);
    const CustomOp *namesake = map_get_text(&catalog->ops, name);
    if (namesake && !namesake->refusal)
        return status_new(CODE_ALREADY_EXISTS, "op '%s' is registered already", name);
    object_unref(map_remove(&catalog->ops, name, strlen(name)));
    if (!map_put_text(&catalog->ops, name, op))
        return status_no_memory();
    object_ref(&op->custom.object);
    return NULL;
}

// One op

static void client_op_destroy(Object *object) {
    arena_done(&((ClientOp *)object)->arena);
    free(object);
}

static void client_op_unrefp(ClientOp **op) {
    object_unref((Object *)*op);
}

static Status *read_signature(const Tfd__RegisterOp *request, Arena *arena, const Signature **ret) {
    OpSpecs specs = {request->name,
                     {request->attrs, request->n_attrs},
                     {request->inputs, request->n_inputs},
                     {request->outputs, request->n_outputs}};
    Signature *signature = NULL;
    TRY(signature_from_specs(&specs, arena, &signature));
    signature->is_stateful = request->is_stateful;
    signature->is_commutative = request->is_commutative;
    signature->is_aggregate = request->is_aggregate;
    signature->allows_uninitialized_input = request->allows_uninitialized_input;
    if (request->deprecation) {
        signature->removed_in = request->deprecation->version;
        signature->removal_reason = arena_strdup(arena, request->deprecation->explanation);
        if (!signature->removal_reason)
            return status_no_memory();
    }
    *ret = signature;
    return NULL;
}

// A wrong definition is no failure here: it leaves the op with a refusal.
static Status *define(ClientOp *op, const Tfd__RegisterOp *request) {
    op->row = client_kernel_op;
    op->row.name = arena_strdup(&op->arena, request->name);
    op->row.data = &op->custom;
    op->row.flags |= request->is_stateful || request->n_outputs == 0 ? OP_CHECKS : 0;
    op->custom.op = &op->row;
    if (!op->row.name)
        return status_no_memory();
    Status *status = read_signature(request, &op->arena, &op->custom.signature);
    if (!status || status->code != CODE_INVALID_ARGUMENT)
        return status;
    op->custom.refusal = arena_strdup(&op->arena, status->message);
    status_free(status);
    return op->custom.refusal ? NULL : status_no_memory();
}

// Requests

static Status *check_custom_name(const char *name) {
    const Signature *signature = NULL;
    TRY(signature_find(name, &signature));
    if (signature)
        return status_new(CODE_ALREADY_EXISTS, "'%s' is a built-in op, which cannot be replaced",
                          name);
    return NULL;
}

Status *handle_check_custom_name(Task *task) {
    return check_custom_name(task->request.check_custom_name->name);
}

Status *handle_register_op(Task *task) {
    static const ObjectClass op_class = {"op", client_op_destroy};
    TRY(check_custom_name(task->request.register_op->name));
    CLEANUP(client_op_unrefp) ClientOp *op = calloc(1, sizeof *op);
    if (!op)
        return status_no_memory();
    object_init(&op->custom.object, &op_class);
    TRY(define(op, task->request.register_op));
    TRY(catalog_add((Catalog *)connection_catalog(task->connection), op));
    if (op->custom.refusal)
        return status_invalid("%s", op->custom.refusal);

    CLEANUP(writer_done) Writer writer = {0};
    size_t start = writer_begin(&writer, LIST_ITEM);
    encode_signature(&writer, op->custom.signature);
    writer_end(&writer, start);
    return reply_with_written(task, &writer);
}
