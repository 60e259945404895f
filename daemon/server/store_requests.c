// Requests that publish, hold, remove and list the store's objects.
#include "server/store_requests.h"

#include "base/util.h"
#include "server/handlers.h"
#include "server/tensor_transfer.h"

enum {
    DELETE_CHARACTER = 0x7f
};

Status *read_name(const char *owner, ProtobufCBinaryData bytes,
                  char ret[static STORE_MAX_NAME + 1]) {
    if (bytes.len == 0 || bytes.len > STORE_MAX_NAME)
        return status_invalid("%s's name has 1 to %d bytes", owner, STORE_MAX_NAME);
    for (size_t i = 0; i < bytes.len; i++)
        if (bytes.data[i] < ' ' || bytes.data[i] == DELETE_CHARACTER)
            return status_invalid("%s's name cannot hold a control character", owner);
    *(char *)mempcpy(ret, bytes.data, bytes.len) = '\0';
    return NULL;
}

static void copy_bytes(void *target, const void *source, size_t size) {
    memcpy(target, source, size);
}

static Status *receive_content(Task *task, const Tfd__Tensor *value, Stored **ret) {
    const Tfd__Span *span = value->span;
    if (!span)
        return stored_new(value->content.len, copy_bytes, value->content.data, ret);
    if (span->region || span->hold || span->offset)
        return status_invalid("an object comes inline, or at the start of a memfd of its own");
    int descriptor = -1;
    TRY(task_descriptor(task, &descriptor));
    return stored_map(descriptor, span->size, ret);
}

static Status *make_string_sizes(Stored *stored) {
    size_t count = (size_t)shape_count(&stored->shape);
    stored->string_sizes = calloc(count + 1, sizeof *stored->string_sizes);
    return stored->string_sizes ? NULL : status_no_memory();
}

static Status *receive_object(Task *task, const Tfd__Tensor *value, Stored **ret) {
    if (!value)
        return status_invalid("there is no value to publish");
    Shape shape;
    TRY(tensor_check(value, value->span ? value->span->size : value->content.len, &shape));
    TRY(receive_content(task, value, ret));
    Stored *stored = *ret;
    stored->dtype = (DType)value->dtype;
    stored->shape = shape;
    if (stored->dtype != DT_STRING)
        return NULL;
    TRY(make_string_sizes(stored));
    for (size_t i = 0; i < value->n_string_sizes; i++)
        stored->string_sizes[i] = value->string_sizes[i];
    return NULL;
}

Status *handle_publish(Task *task) {
    const Tfd__Publish *request = task->request.publish;
    CLEANUP(stored_unrefp) Stored *stored = NULL;
    TRY(receive_object(task, request->value, &stored));
    TRY(read_name("an object", request->name, stored->name));
    stored->kept = request->keep;
    stored->publisher = connection_number(task->connection);
    TRY(store_add(stored, task->ticket.id));
    if (connection_is_closed(task->connection)) // too late for its closing to have seen this one
        store_forget_publisher(stored->publisher);
    return NULL;
}

static Status *add_hold(Task *task, uint64_t id, Stored *stored) {
    CLEANUP(handle_unrefp) Handle *handle = NULL;
    TRY(handle_new(HANDLE_HOLD, id, &handle));
    handle->stored = (Stored *)object_ref(&stored->object);
    return connection_add(task->connection, handle);
}

static Status *hold_by_name(Task *task, const Tfd__Hold *request) {
    char name[STORE_MAX_NAME + 1];
    CLEANUP(stored_unrefp) Stored *stored = NULL;
    TRY(read_name("an object", request->name, name));
    TRY(store_find(name, &stored));
    return add_hold(task, request->hold, stored);
}

// The task keeps `stored` alive.
static Status *describe_value(Task *task, Stored *stored, bool may_attach, Tfd__Tensor *ret) {
    ret->dtype = stored->dtype;
    ret->n_dims = (size_t)stored->shape.rank;
    ret->dims = stored->shape.dims;
    ret->n_string_sizes = stored->string_sizes ? (size_t)shape_count(&stored->shape) : 0;
    ret->string_sizes = stored->string_sizes;
    if (!may_attach || stored->descriptor < 0) {
        ret->content = bytes_of(stored->content->data, stored->content->size);
        return NULL;
    }
    TRY(task_new_message(task, &tfd__span__descriptor, &ret->span));
    ret->span->size = stored->content->size;
    task->reply_descriptor = &stored->descriptor;
    return NULL;
}

Status *handle_hold(Task *task) {
    const Tfd__Hold *request = task->request.hold;
    if (request->name.len > 0)
        TRY(hold_by_name(task, request));
    Handle *handle = NULL;
    Tfd__Outputs *reply = NULL;
    TRY(task_find(task, HANDLE_HOLD, request->hold, &handle));
    TRY(task_reply_with(task, TFD__RESPONSE__KIND_OUTPUTS, &reply));
    TRY(task_new_messages(task, &tfd__tensor__descriptor, 1, &reply->values));
    reply->n_values = 1;
    return describe_value(task, handle->stored, request->may_attach, reply->values[0]);
}

static void join_strings(void *target, const void *source, size_t size) {
    for (const TString *string = source; size > 0; size -= string++->size)
        if (string->size > 0)
            target = mempcpy(target, string->data, string->size);
}

Status *hold_strings(Task *task, uint64_t id, const Tensor *tensor) {
    const TString *strings = tensor->data;
    size_t size = 0;
    for (int64_t i = 0; i < tensor_count(tensor); i++)
        if (__builtin_add_overflow(size, strings[i].size, &size))
            return status_no_memory();
    CLEANUP(stored_unrefp) Stored *stored = NULL;
    TRY(stored_new(size, join_strings, strings, &stored));
    stored->dtype = DT_STRING;
    stored->shape = tensor->shape;
    TRY(make_string_sizes(stored));
    for (int64_t i = 0; i < tensor_count(tensor); i++)
        stored->string_sizes[i] = strings[i].size;
    return add_hold(task, id, stored);
}

Status *handle_remove(Task *task) {
    char name[STORE_MAX_NAME + 1];
    TRY(read_name("an object", task->request.remove->name, name));
    return store_remove(name);
}

static Status *list_object(const Stored *stored, void *context) {
    Task *task = context;
    Tfd__Objects *reply = task->response.objects;
    Tfd__ObjectInfo *info = NULL;
    TRY(task_append_message(task, &tfd__object_info__descriptor, &reply->objects, &reply->n_objects,
                            &info));
    size_t length = strlen(stored->name);
    info->name = bytes_of(arena_strndup(&task->arena, stored->name, length), length);
    info->dtype = stored->dtype;
    info->n_dims = (size_t)stored->shape.rank;
    info->dims = arena_copy(&task->arena, stored->shape.dims, info->n_dims, sizeof *info->dims);
    info->size = stored->content->size;
    info->holds = stored->object.references - 1;
    info->kept = stored->kept;
    return info->name.data && info->dims ? NULL : status_no_memory();
}

static int compare_names(const void *a, const void *b) {
    const Tfd__ObjectInfo *const *first = a, *const *second = b;
    return strcmp((const char *)(*first)->name.data, (const char *)(*second)->name.data);
}

Status *handle_list_objects(Task *task) {
    Tfd__Objects *reply = NULL;
    TRY(task_reply_with(task, TFD__RESPONSE__KIND_OBJECTS, &reply));
    TRY(store_each(list_object, task));
    if (reply->n_objects > 0)
        qsort(reply->objects, reply->n_objects, sizeof(Tfd__ObjectInfo *), compare_names);
    return NULL;
}
