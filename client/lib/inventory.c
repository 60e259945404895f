// Listing, and taking away, what this user has in the daemon: objects and requests.
#include "inventory.h"

#include "base/util.h"
#include "client.h"
#include "tfd/client.h"

enum {
    MAX_TEXT = 255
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
    if (!wire_next(&call->reply.body, &field))
        return false;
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

void TFD_ListRequests(void (*visit)(void *context, const TFD_RequestInfo *request), void *context,
                      TF_Status *status) {
    CLEANUP(call_done) Call call = {0};
    if (!check_given(visit, "visitor", status) ||
        !call_alone(&call, tfd_Request_list_requests_tag, tfd_ListRequests_fields,
                    &(tfd_ListRequests){0}, status))
        return;
    char kind[MAX_TEXT + 1];
    Wire bytes;
    tfd_RequestInfo item = {.kind = into_bytes(&bytes)};
    while (next_item(&call, tfd_RequestInfo_fields, &item, &bytes, kind, status))
        visit(context, &(TFD_RequestInfo){item.number, kind, item.pid, (int64_t)item.age_us});
}

void TFD_CancelRequest(uint64_t id, TF_Status *status) {
    status_reset(status);
    CLEANUP(call_done) Call call = {0};
    call_alone(&call, tfd_Request_stop_request_tag, tfd_StopRequest_fields, &(tfd_StopRequest){id},
               status);
}
