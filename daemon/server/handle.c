#include "server/handle.h"

#include <stdlib.h>

#include "server/census.h"

static const struct {
    const char *name;
    atomic_size_t *count;
} kinds[] = {
    [HANDLE_GRAPH] = {"graph", &census.graphs},
    [HANDLE_CONTEXT] = {"context", &census.contexts},
    [HANDLE_SESSION] = {"session", &census.sessions},
    [HANDLE_REGION] = {"region", &census.regions},
    [HANDLE_HOLD] = {"hold", &census.holds},
};

const char *handle_kind_name(HandleKind kind) {
    return kinds[kind].name;
}

static void release(void *context) {
    Handle *handle = context;
    if (handle->graph)
        graph_unref(handle->graph);
    eager_free(handle->context);
    partial_runs_done(&handle->partial_runs);
    if (handle->session)
        session_unref(handle->session);
    buffer_unref(handle->region);
    free(handle);
}

static void handle_destroy(Object *object) {
    Handle *handle = (Handle *)object;
    --*kinds[handle->kind].count;
    stored_unrefp(&handle->stored); // at once, so that its release is in order with the replies
    janitor_submit(&handle->release);
}

static const ObjectClass handle_class = {"handle", handle_destroy};

Status *handle_new(HandleKind kind, uint64_t id, Handle **ret) {
    if (id == 0)
        return status_invalid("0 cannot be the id of a %s", kinds[kind].name);
    Handle *handle = malloc(sizeof *handle);
    if (!handle)
        return status_no_memory();
    *handle = (Handle){.kind = kind, .id = id, .release = {release, handle}};
    object_init(&handle->object, &handle_class);
    ++*kinds[kind].count;
    *ret = handle;
    return NULL;
}
