// Requests about the connection itself and its shared memory.
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/util.h"
#include "server/census.h"
#include "server/handlers.h"
#include "server/log.h"
#include "server/mapped_buffer.h"

Census census;

Status *handle_hello(Task *task) {
    const Tfd__Hello *offer = task->request.hello;
    if (connection_is_greeted(task->connection))
        return status_new(CODE_FAILED_PRECONDITION, "a connection has only one hello");
    if (offer->version == TFD__VERSION__VERSION_NONE)
        return status_invalid("the hello names no version; this daemon speaks %d",
                              TFD__VERSION__VERSION_CURRENT);
    uint64_t available = task->frame->has_descriptor ? TFD__FEATURE__FEATURE_DESCRIPTORS : 0;

    Tfd__Hello *hello = NULL;
    TRY(task_reply_with(task, TFD__RESPONSE__KIND_HELLO, &hello));
    hello->version = (uint32_t)min64(offer->version, TFD__VERSION__VERSION_CURRENT);
    hello->features = offer->features & available;
    hello->software = "tfd " TFD_VERSION;
    connection_set_greeted(task->connection, (Wire){offer->program.data, offer->program.len});
    task_log(task, INCIDENT_CONNECTED, "connected");
    return NULL;
}

Status *handle_cancel(Task *task) {
    connection_cancel(task->connection, task->request.cancel->request);
    return NULL;
}

Status *handle_delete(Task *task) {
    return connection_delete(task->connection, task->request.delete_->object);
}

Status *handle_get_stats(Task *task) {
    Tfd__Stats *stats = NULL;
    TRY(task_reply_with(task, TFD__RESPONSE__KIND_STATS, &stats));
    stats->worker_pid = (uint32_t)getpid();
    stats->connections = census.connections;
    stats->graphs = census.graphs;
    stats->contexts = census.contexts;
    stats->values = eager_value_count();
    stats->sessions = census.sessions;
    stats->regions = census.regions;
    stats->lanes = census.lanes;
    stats->requests = census.requests;
    stats->runs = census.runs;
    stats->objects = census.objects;
    stats->object_bytes = census.object_bytes;
    report_model_stats(stats);
    return NULL;
}

static Status *map_region(int descriptor, uint64_t size, Mapping *ret) {
    int error = region_map(descriptor, size, ret);
    if (error == -EPERM || error == -EACCES)
        return status_invalid("a region must be a writable memfd, sealed against shrinking");
    if (error == -ERANGE)
        return status_invalid("the memfd cannot hold a region of %" PRIu64 " bytes", size);
    return error ? status_from_errno(error, "cannot map the region") : NULL;
}

Status *handle_new_region(Task *task) {
    const Tfd__NewRegion *request = task->request.new_region;
    int descriptor = -1;
    TRY(task_descriptor(task, &descriptor));
    CLEANUP(handle_unrefp) Handle *handle = NULL;
    TRY(handle_new(HANDLE_REGION, request->region, &handle));
    Mapping mapping = {0};
    TRY(map_region(descriptor, request->size, &mapping));
    TRY(buffer_from_mapping(mapping, true, &handle->region));
    return connection_add(task->connection, handle);
}
