#include "server/task.h"

#include <fcntl.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/memory_limit.h"
#include "base/util.h"
#include "server/census.h"
#include "server/handlers.h"
#include "server/metrics.h"

enum {
    // The arena starts on the stack, with enough for a small run to be decoded without malloc.
    FIRST_BLOCK_SIZE = 6 * 1024,
    MAX_IMMEDIATE_SIZE = 1 << 20,
};

typedef struct RequestType {
    Handler *handler;
    bool immediate;
    bool urgent;
} RequestType;

static Status *refuse_unknown(Task *task) {
    (void)task;
    return status_unimplemented("tfd " TFD_VERSION " does not know this kind of request");
}

static const RequestType request_types[] = {
    [TFD__REQUEST__KIND__NOT_SET] = {refuse_unknown, true},
    [TFD__REQUEST__KIND_HELLO] = {handle_hello, true},
    [TFD__REQUEST__KIND_CANCEL] = {handle_cancel, true},
    [TFD__REQUEST__KIND_DELETE] = {handle_delete, true},
    [TFD__REQUEST__KIND_GET_STATS] = {handle_get_stats, true},
    [TFD__REQUEST__KIND_LIST_REQUESTS] = {handle_list_requests, true},
    [TFD__REQUEST__KIND_STOP_REQUEST] = {handle_stop_request, true},
    [TFD__REQUEST__KIND_LIST_ALL_REQUESTS] = {handle_list_all_requests, .urgent = true},
    [TFD__REQUEST__KIND_STOP_ANY_REQUEST] = {handle_stop_any_request, .urgent = true},
    [TFD__REQUEST__KIND_GET_METRICS] = {handle_get_metrics, .urgent = true},
    [TFD__REQUEST__KIND_GET_HISTORY] = {handle_get_history, .urgent = true},
    [TFD__REQUEST__KIND_PUBLISH] = {handle_publish, false},
    [TFD__REQUEST__KIND_HOLD] = {handle_hold, false},
    [TFD__REQUEST__KIND_REMOVE] = {handle_remove, true},
    [TFD__REQUEST__KIND_LIST_OBJECTS] = {handle_list_objects, .urgent = true},
    [TFD__REQUEST__KIND_NEW_REGION] = {handle_new_region, true},
    [TFD__REQUEST__KIND_NEW_LANE] = {handle_new_lane, true},
    [TFD__REQUEST__KIND_NEW_GRAPH] = {handle_new_graph, true},
    [TFD__REQUEST__KIND_IMPORT_GRAPH] = {handle_import_graph, false},
    [TFD__REQUEST__KIND_FIND_NODE] = {handle_find_node, false},
    [TFD__REQUEST__KIND_LIST_NODES] = {handle_list_nodes, false},
    [TFD__REQUEST__KIND_ADD_NODE] = {handle_add_node, false},
    [TFD__REQUEST__KIND_DIFFERENTIATE] = {handle_differentiate, false},
    [TFD__REQUEST__KIND_EDIT_NODE] = {handle_edit_node, false},
    [TFD__REQUEST__KIND_REMOVE_FUNCTION] = {handle_remove_function, false},
    [TFD__REQUEST__KIND_GET_ATTR] = {handle_get_attr, false},
    [TFD__REQUEST__KIND_GET_LIBRARY] = {handle_get_library, false},
    [TFD__REQUEST__KIND_GET_OP_DEFS] = {handle_get_op_defs, false},
    [TFD__REQUEST__KIND_GET_KERNEL_DEFS] = {handle_get_kernel_defs, false},
    [TFD__REQUEST__KIND_EVALUATE_CONSTANT] = {handle_evaluate_constant, false},
    [TFD__REQUEST__KIND_TRANSCODE] = {handle_transcode, false},
    [TFD__REQUEST__KIND_EXTEND_SESSION] = {handle_extend_session, false},
    [TFD__REQUEST__KIND_REGISTER_OP] = {handle_register_op, false},
    [TFD__REQUEST__KIND_CHECK_CUSTOM_NAME] = {handle_check_custom_name, false},
    [TFD__REQUEST__KIND_NEW_SESSION] = {handle_new_session, true},
    [TFD__REQUEST__KIND_CLOSE_SESSION] = {handle_close_session, true},
    [TFD__REQUEST__KIND_LOAD_SAVED_MODEL] = {handle_load_saved_model, false},
    [TFD__REQUEST__KIND_PIN_MODEL] = {handle_pin_model, false},
    [TFD__REQUEST__KIND_UNPIN_MODEL] = {handle_unpin_model, .urgent = true},
    [TFD__REQUEST__KIND_OPEN_MODEL] = {handle_open_model, false},
    [TFD__REQUEST__KIND_LIST_MODELS] = {handle_list_models, .urgent = true},
    [TFD__REQUEST__KIND_DROP_UNUSED_MODELS] = {handle_drop_unused_models, .urgent = true},
    [TFD__REQUEST__KIND_DESCRIBE_SAVED_MODEL] = {handle_describe_saved_model, false},
    [TFD__REQUEST__KIND_CHECK_SAVED_MODEL] = {handle_check_saved_model, false},
    [TFD__REQUEST__KIND_CHECK_GRAPH] = {handle_check_graph, false},
    [TFD__REQUEST__KIND_LIST_CHECKPOINT] = {handle_list_checkpoint, false},
    [TFD__REQUEST__KIND_READ_CHECKPOINT] = {handle_read_checkpoint, false},
    [TFD__REQUEST__KIND_SET_UP_PARTIAL_RUN] = {handle_set_up_partial_run, false},
    [TFD__REQUEST__KIND_RUN] = {handle_run, false},
    [TFD__REQUEST__KIND_NEW_CONTEXT] = {handle_new_context, true},
    [TFD__REQUEST__KIND_EDIT_CONTEXT] = {handle_edit_context, false},
    [TFD__REQUEST__KIND_DESCRIBE_OP] = {handle_describe_op, false},
    [TFD__REQUEST__KIND_EXECUTE] = {handle_execute, false},
    [TFD__REQUEST__KIND_READ_VALUE] = {handle_read_value, false},
    [TFD__REQUEST__KIND_DROP_VALUES] = {handle_drop_values, true},
};

static const RequestType *request_type(Tfd__Request__KindCase kind) {
    bool known = (size_t)kind < COUNT_OF(request_types) && request_types[kind].handler;
    return &request_types[known ? kind : TFD__REQUEST__KIND__NOT_SET];
}

bool request_is_immediate(Tfd__Request__KindCase kind) {
    return request_type(kind)->immediate;
}

bool request_is_urgent(Tfd__Request__KindCase kind) {
    return request_type(kind)->urgent;
}

static bool is_run(Tfd__Request__KindCase kind) {
    return kind == TFD__REQUEST__KIND_RUN || kind == TFD__REQUEST__KIND_EXECUTE;
}

Status *task_begin(Task *task) {
    const Envelope *envelope = &task->envelope;
    bool immediate = request_is_immediate(envelope->kind);
    if (envelope->kind != TFD__REQUEST__KIND_HELLO && !connection_is_greeted(task->connection))
        return status_new(CODE_FAILED_PRECONDITION, "the first request must be a hello");
    if (envelope->id == 0)
        return immediate ? NULL : status_invalid("%s needs an id", envelope->field->name);

    task->ticket.id = envelope->id;
    task->ticket.kind = immediate || request_is_urgent(envelope->kind) ? NULL : envelope->field;
    task->ticket.start_time = monotonic_ns();
    task_limit_time(task, envelope->timeout_us, 1000);
    TRY(connection_begin(task->connection, &task->ticket));
    // After entering the table, so that a connection that is found idle stays so.
    task->refusal = immediate ? NULL : connection_admit(task->connection);
    census.requests += task->ticket.kind != NULL;
    census.runs += is_run(envelope->kind);
    return NULL;
}

static void task_end(Task *task) {
    if (task->ticket.id == 0)
        return;
    connection_end(task->connection, &task->ticket);
    census.requests -= task->ticket.kind != NULL;
    census.runs -= is_run(task->envelope.kind);
}

static Status *dispatch(Task *task) {
    const RequestType *type = request_type(task->envelope.kind);
    TRY(take_pointer(&task->refusal));
    TRY(cancel_check(&task->ticket.cancel));
    if (task->ticket.kind)
        TRY(memory_check());
    TRY(connection_await_notice(task->connection, &task->ticket, task->envelope.after));
    if (type->immediate && task->envelope.body.size > MAX_IMMEDIATE_SIZE)
        return status_invalid("an immediate request has at most %d bytes", MAX_IMMEDIATE_SIZE);
    if (task->envelope.field)
        TRY(envelope_unpack(&task->envelope, &task->arena, &task->request));
    TRY(type->handler(task));
    TRY(response_pack(&task->response, task->frame));
    if (task->reply_descriptor) {
        task->frame->descriptor = fcntl(*task->reply_descriptor, F_DUPFD_CLOEXEC, 0);
        task->frame->has_descriptor = task->frame->descriptor >= 0;
    }
    return NULL;
}

void task_log(const Task *task, Incident incident, const char *format, ...) {
    char text[LOG_TEXT_SIZE];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    const Client *client = connection_client(task->connection);
    log_incident(incident, "%s[%d]: %s", client->program, client->pid, text);
}

// Looking for a node that is not there is no news.
static void record_outcome(const Task *task, const Status *failure) {
    const ProtobufCFieldDescriptor *kind = task->ticket.kind;
    Code code = failure ? failure->code : CODE_OK;
    if (kind)
        metrics_count_request(kind_of_field(kind), code, monotonic_ns() - task->ticket.start_time);
    if (code == CODE_RESOURCE_EXHAUSTED && task->envelope.field)
        task_log(task, INCIDENT_EXHAUSTED, "%s: %s", task->envelope.field->name, failure->message);
    else if (failure && kind && kind->id != TFD__REQUEST__KIND_FIND_NODE)
        task_log(task, INCIDENT_FAILED, "%s: %s", kind->name, failure->message);
    else if (!failure && kind && kind->id == TFD__REQUEST__KIND_LOAD_SAVED_MODEL)
        task_log(task, INCIDENT_LOADED, "loaded %.*s in %.3f s",
                 (int)task->request.load_saved_model->directory.len,
                 task->request.load_saved_model->directory.data,
                 (double)(monotonic_ns() - task->ticket.start_time) / 1e9);
}

// A notice has no reply to fail in, so its client would go on as if it had taken effect.
static void end_connection(Task *task) {
    uint64_t connection = connection_number(task->connection);
    CLEANUP(frame_done) Frame farewell = {0};
    failure_pack(0, status_no_memory(), false, &farewell);
    connection_tell(connection, &farewell);
    connection_tell(connection, &(Frame){0});
}

void task_serve(Task *task) {
    alignas(max_align_t) char first_block[FIRST_BLOCK_SIZE] = {0};
    task->arena = (Arena){.next = first_block, .left = sizeof first_block};
    task->response = (Tfd__Response)TFD__RESPONSE__INIT;
    task->response.id = task->envelope.id;

    Status *failure = dispatch(task);
    record_outcome(task, failure);
    if (failure == status_no_memory() && task->envelope.id == 0)
        end_connection(task);
    else if (failure)
        failure_pack(task->envelope.id, failure, task->response.wrote_state, task->frame);
    arena_done(&task->arena);
    task_end(task);
}

Status *task_find(Task *task, HandleKind kind, uint64_t id, Handle **ret) {
    CLEANUP(handle_unrefp) Handle *handle = NULL;
    TRY(connection_find(task->connection, kind, id, &handle));
    if (!arena_hold(&task->arena, &handle->object))
        return status_no_memory();
    *ret = handle;
    return NULL;
}

Status *task_hold(Task *task, Buffer *buffer) {
    return arena_hold(&task->arena, (Object *)buffer) ? NULL : status_no_memory();
}

void task_limit_time(Task *task, uint64_t count, int64_t unit_ns) {
    int64_t deadline = 0;
    if (count == 0 || __builtin_mul_overflow(count, unit_ns, &deadline) ||
        __builtin_add_overflow(deadline, task->ticket.start_time, &deadline))
        return;
    Cancel *cancel = &task->ticket.cancel;
    cancel->deadline = cancel->deadline ? min64(cancel->deadline, deadline) : deadline;
}

Status *task_descriptor(const Task *task, int *ret) {
    if (!task->frame->has_descriptor)
        return status_invalid("%s came without its descriptor", task->envelope.field->name);
    *ret = task->frame->descriptor;
    return NULL;
}

Status *task_new_message(Task *task, const ProtobufCMessageDescriptor *type, void *ret) {
    void *message = arena_alloc(&task->arena, 1, type->sizeof_message);
    if (!message)
        return status_no_memory();
    protobuf_c_message_init(type, message);
    memcpy(ret, &message, sizeof message);
    return NULL;
}

Status *task_new_messages(Task *task, const ProtobufCMessageDescriptor *type, size_t count,
                          void *ret) {
    void **messages = arena_alloc(&task->arena, count, sizeof *messages);
    if (!messages)
        return status_no_memory();
    for (size_t i = 0; i < count; i++)
        TRY(task_new_message(task, type, &messages[i]));
    memcpy(ret, &messages, sizeof messages);
    return NULL;
}

// The array doubles whenever its count reaches a power of two.
Status *task_append_message(Task *task, const ProtobufCMessageDescriptor *type, void *array,
                            size_t *count, void *ret) {
    void **messages = NULL;
    memcpy(&messages, array, sizeof messages);
    if ((*count & (*count - 1)) == 0) {
        void **grown = arena_alloc(&task->arena, 2 * *count + 1, sizeof *grown);
        if (!grown)
            return status_no_memory();
        for (size_t i = 0; i < *count; i++)
            grown[i] = messages[i];
        messages = grown;
        memcpy(array, &messages, sizeof messages);
    }
    TRY(task_new_message(task, type, ret));
    memcpy(&messages[(*count)++], ret, sizeof *messages);
    return NULL;
}

Status *task_reply_with(Task *task, Tfd__Response__KindCase kind, void *ret) {
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field(&tfd__response__descriptor, kind);
    TRY(task_new_message(task, field->descriptor, ret));
    memcpy((char *)&task->response + field->offset, ret, sizeof(void *));
    task->response.kind_case = kind;
    return NULL;
}
