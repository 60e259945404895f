// Questions to the daemon that concern no graph or session.
#include "base/util.h"
#include "buffer.h"
#include "call.h"
#include "client.h"
#include "tfd/client.h"

static bool describe(const char *directory, TF_Buffer *description, TF_Status *status) {
    if (!directory || !description)
        return FAIL(status, TF_INVALID_ARGUMENT, "the %s is NULL",
                    directory ? "buffer for the description" : "model's directory");
    if (!buffer_check_empty(description, "description", status))
        return false;
    CLEANUP(client_release) Connection *connection = client_connect(status);
    CLEANUP(call_done) Call call = {.connection = connection};
    Wire bytes = {0};
    tfd_DescribeSavedModel request = {.directory = from_text(directory)};
    tfd_Description reply = {.saved_model = into_bytes(&bytes)};
    return connection &&
           call_ask(&call, tfd_Request_describe_saved_model_tag, tfd_DescribeSavedModel_fields,
                    &request, -1, status) &&
           call_read(&call, tfd_Response_description_tag, tfd_Description_fields, &reply, status) &&
           buffer_fill(description, bytes.data, bytes.size, status);
}

void TFD_DescribeSavedModel(const char *export_dir, TF_Buffer *description, TF_Status *status) {
    status_reset(status);
    describe(export_dir, description, status);
}

static bool get_stats(tfd_Stats *ret, TF_Status *status) {
    CLEANUP(client_release) Connection *connection = client_connect(status);
    CLEANUP(call_done) Call call = {.connection = connection};
    return connection &&
           call_ask(&call, tfd_Request_get_stats_tag, tfd_GetStats_fields, &(tfd_GetStats){0}, -1,
                    status) &&
           call_read(&call, tfd_Response_stats_tag, tfd_Stats_fields, ret, status);
}

int64_t TFD_GetStat(TFD_Stat stat, TF_Status *status) {
    status_reset(status);
    tfd_Stats stats = {0};
    if (!get_stats(&stats, status))
        return -1;
    switch (stat) {
    case TFD_STAT_WORKER_PID:
        return stats.worker_pid;
    case TFD_STAT_CONNECTIONS:
        return (int64_t)stats.connections;
    case TFD_STAT_GRAPHS:
        return (int64_t)stats.graphs;
    case TFD_STAT_CONTEXTS:
        return (int64_t)stats.contexts;
    case TFD_STAT_VALUES:
        return (int64_t)stats.values;
    case TFD_STAT_SESSIONS:
        return (int64_t)stats.sessions;
    case TFD_STAT_REGIONS:
        return (int64_t)stats.regions;
    case TFD_STAT_RUNS:
        return (int64_t)stats.runs;
    case TFD_STAT_OBJECTS:
        return (int64_t)stats.objects;
    case TFD_STAT_OBJECT_BYTES:
        return (int64_t)stats.object_bytes;
    case TFD_STAT_MODELS:
        return (int64_t)stats.models;
    case TFD_STAT_MODEL_BYTES:
        return (int64_t)stats.model_bytes;
    case TFD_STAT_MODEL_LOADS:
        return (int64_t)stats.model_loads;
    case TFD_STAT_PLANS_MADE:
        return (int64_t)stats.plans_made;
    case TFD_STAT_BYTES_PACKED:
        return (int64_t)stats.bytes_packed;
    case TFD_STAT_BYTES_HASHED:
        return (int64_t)stats.bytes_hashed;
    }
    status_format(status, TF_UNIMPLEMENTED, "libtfclient " TFD_VERSION " has no stat %d", stat);
    return -1;
}
