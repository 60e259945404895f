// Listing, and taking away, what is in the daemon: objects, requests, history and metrics.
#include "inventory.h"

#include <stdio.h>

#include "base/util.h"
#include "buffer.h"
#include "client.h"
#include "tfd/client.h"

enum {
    MAX_TEXT = 511
};

bool call_alone(Call *call, uint32_t tag, const pb_msgdesc_t *fields, const void *request,
                TF_Status *status) {
    CLEANUP(client_release) Connection *connection = client_connect(status);
    call->connection = connection;
    return connection && call_ask(call, tag, fields, request, -1, status);
}

bool check_given(bool given, const char *what, TF_Status *status) {
    status_reset(status);
    return given || FAIL(status, TF_INVALID_ARGUMENT, "the %s is NULL", what);
}

// Reads the next message of the reply's list. Decoding sets `*bytes`, which `text` gets a copy of.
static bool next_item(Call *call, const pb_msgdesc_t *fields, void *ret, Wire *bytes,
                      char text[static MAX_TEXT + 1], TF_Status *status) {
    WireField field;
    do {
        if (!wire_next(&call->reply.body, &field))
            return false;
    } while (field.type != WIRE_BYTES);
    *bytes = (Wire){0};
    if (!read_message(field.bytes, fields, ret) || bytes->size == 0 || bytes->size > MAX_TEXT)
        return FAIL(status, TF_INTERNAL, "the daemon's list is garbled");
    *(char *)mempcpy(text, bytes->data, bytes->size) = '\0';
    return true;
}

void TFD_ListObjects(void (*visit)(void *context, const TFD_ObjectInfo *object), void *context,
                     TF_Status *status) {
    CLEANUP(call_done) Call call = {0};
    if (!check_given(visit, "visitor", status) ||
        !call_alone(&call, tfd_Request_list_objects_tag, tfd_ListObjects_fields,
                    &(tfd_ListObjects){0}, status))
        return;
    char name[MAX_TEXT + 1];
    Wire bytes;
    tfd_ObjectInfo item = {.name = into_bytes(&bytes)};
    while (next_item(&call, tfd_ObjectInfo_fields, &item, &bytes, name, status))
        visit(context, &(TFD_ObjectInfo){.name = name,
                                         .type = (TF_DataType)item.dtype,
                                         .num_dims = item.dims_count,
                                         .dims = item.dims,
                                         .length = item.size,
                                         .holders = (int64_t)item.holds,
                                         .flags = item.kept ? TFD_PUBLISH_KEEP : 0});
}

void TFD_RemoveObject(const char *name, TF_Status *status) {
    CLEANUP(call_done) Call call = {0};
    if (check_given(name, "name", status))
        call_alone(&call, tfd_Request_remove_tag, tfd_Remove_fields, &(tfd_Remove){from_text(name)},
                   status);
}

static void copy_text(Wire bytes, char ret[static MAX_TEXT + 1]) {
    snprintf(ret, MAX_TEXT + 1, "%.*s", (int)bytes.size,
             bytes.size ? (const char *)bytes.data : "");
}

static void list_requests(uint32_t tag, const pb_msgdesc_t *fields,
                          void (*visit)(void *context, const TFD_RequestInfo *request),
                          void *context, TF_Status *status) {
    CLEANUP(call_done) Call call = {0};
    tfd_Requests reply = {0};
    if (!check_given(visit, "visitor", status) ||
        !call_alone(&call, tag, fields, &(tfd_ListRequests){0}, status))
        return;
    read_message(call.reply.body, tfd_Requests_fields, &reply);
    char kind[MAX_TEXT + 1], program[MAX_TEXT + 1];
    Wire bytes, name = {0};
    tfd_RequestInfo item = {.kind = into_bytes(&bytes), .program = into_bytes(&name)};
    for (; next_item(&call, tfd_RequestInfo_fields, &item, &bytes, kind, status); name.size = 0) {
        copy_text(name, program);
        visit(context, &(TFD_RequestInfo){item.number, kind, item.pid, (int64_t)item.age_us,
                                          item.uid, program});
    }
    if (reply.unanswered > 0)
        status_format(status, TF_DEADLINE_EXCEEDED,
                      "the list lacks %u of the daemon's workers, which did not answer",
                      reply.unanswered);
}

void TFD_ListRequests(void (*visit)(void *context, const TFD_RequestInfo *request), void *context,
                      TF_Status *status) {
    list_requests(tfd_Request_list_requests_tag, tfd_ListRequests_fields, visit, context, status);
}

void TFD_ListAllRequests(void (*visit)(void *context, const TFD_RequestInfo *request),
                         void *context, TF_Status *status) {
    list_requests(tfd_Request_list_all_requests_tag, tfd_ListAllRequests_fields, visit, context,
                  status);
}

void TFD_CancelRequest(uint64_t id, TF_Status *status) {
    status_reset(status);
    CLEANUP(call_done) Call call = {0};
    call_alone(&call, tfd_Request_stop_request_tag, tfd_StopRequest_fields, &(tfd_StopRequest){id},
               status);
}

void TFD_CancelAnyRequest(uint64_t id, TF_Status *status) {
    status_reset(status);
    CLEANUP(call_done) Call call = {0};
    call_alone(&call, tfd_Request_stop_any_request_tag, tfd_StopAnyRequest_fields,
               &(tfd_StopAnyRequest){id}, status);
}

void TFD_GetMetrics(TF_Buffer *text, TF_Status *status) {
    CLEANUP(call_done) Call call = {0};
    Wire bytes = {0};
    tfd_Serialized reply = {.content = into_bytes(&bytes)};
    if (!check_given(text, "buffer for the text", status) ||
        !buffer_check_empty(text, "text", status) ||
        !call_alone(&call, tfd_Request_get_metrics_tag, tfd_GetMetrics_fields, &(tfd_GetMetrics){0},
                    status))
        return;
    if (read_message(call.reply.body, tfd_Serialized_fields, &reply))
        buffer_fill(text, bytes.data, bytes.size, status);
    else
        status_format(status, TF_INTERNAL, "the daemon's metrics are garbled");
}

void TFD_ListHistory(int64_t after_us, void (*visit)(void *context, const TFD_HistoryEntry *entry),
                     void *context, TF_Status *status) {
    CLEANUP(call_done) Call call = {0};
    if (!check_given(visit, "visitor", status) ||
        !call_alone(&call, tfd_Request_get_history_tag, tfd_GetHistory_fields,
                    &(tfd_GetHistory){(uint64_t)max64(after_us, 0)}, status))
        return;
    char kind[MAX_TEXT + 1], text[MAX_TEXT + 1];
    Wire bytes, words = {0};
    tfd_HistoryEntry item = {.kind = into_bytes(&bytes), .text = into_bytes(&words)};
    for (; next_item(&call, tfd_HistoryEntry_fields, &item, &bytes, kind, status); words.size = 0) {
        copy_text(words, text);
        visit(context, &(TFD_HistoryEntry){(int64_t)item.time_us, item.uid, kind, text});
    }
}
