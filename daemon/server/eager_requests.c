// Requests that make an eager context, run ops in it, and read or drop what they gave.
#include <inttypes.h>

#include "base/util.h"
#include "graph/export.h"
#include "proto/sizes.h"
#include "server/client_files.h"
#include "server/client_kernels.h"
#include "server/handlers.h"
#include "server/tensor_transfer.h"

static Status *find_context(Task *task, uint64_t id, Eager **ret) {
    Handle *handle = NULL;
    TRY(task_find(task, HANDLE_CONTEXT, id, &handle));
    *ret = handle->context;
    return NULL;
}

Status *handle_new_context(Task *task) {
    const Tfd__NewContext *request = task->request.new_context;
    Handle *home = NULL;
    CLEANUP(handle_unrefp) Handle *context = NULL;
    TRY(task_find(task, HANDLE_SESSION, request->session, &home));
    TRY(handle_new(HANDLE_CONTEXT, request->context, &context));
    context->home_id = home->id;
    TRY(eager_new(home->session, connection_catalog(task->connection), &context->context));
    return connection_add(task->connection, context);
}

Status *handle_edit_context(Task *task) {
    const Tfd__EditContext *request = task->request.edit_context;
    Wire function_def = {request->add_function.data, request->add_function.len};
    Eager *eager = NULL;
    TRY(find_context(task, request->context, &eager));
    if (request->remove_function[0])
        TRY(eager_remove_function(eager, request->remove_function));
    if (function_def.size > 0)
        TRY(eager_add_function(eager, function_def));
    if (request->clear_caches)
        eager_clear_caches(eager);
    return NULL;
}

Status *handle_describe_op(Task *task) {
    const Tfd__DescribeOp *request = task->request.describe_op;
    Eager *eager = NULL;
    Session *session = NULL;
    if (!request->name[0])
        return status_new(CODE_NOT_FOUND, "no op or function has an empty name");
    TRY(find_context(task, request->context, &eager));
    TRY(eager_session(eager, &session));
    CLEANUP(writer_done) Writer writer = {0};
    Status *status = export_op_defs(session_graph(session), request->name, &writer);
    session_unref(session);
    return status ? status : reply_with_written(task, &writer);
}

static void drop_all(Eager *eager, const uint64_t *numbers, size_t count) {
    for (size_t i = 0; i < count; i++)
        eager_drop(eager, numbers[i]);
}

Status *handle_drop_values(Task *task) {
    const Tfd__DropValues *request = task->request.drop_values;
    Eager *eager = NULL;
    TRY(find_context(task, request->context, &eager));
    drop_all(eager, request->values, request->n_values);
    return NULL;
}

Status *handle_read_value(Task *task) {
    const Tfd__ReadValue *request = task->request.read_value;
    Eager *eager = NULL;
    Room room;
    CLEANUP(tensor_done) Tensor value = {0};
    TRY(find_context(task, request->context, &eager));
    TRY(room_open(task, request->room, &room));
    TRY(eager_value(eager, request->value, &value));
    return reply_with_tensor(task, &value, &room);
}

static Status *receive_input(Task *task, Eager *eager, const Tfd__Operand *input, Tensor *ret) {
    if (input->value)
        return eager_value(eager, input->value, ret);
    return input->tensor ? tensor_receive(task, input->tensor, ret)
                         : status_invalid("it has neither a tensor nor a value");
}

static Status *receive_inputs(Task *task, Eager *eager, Tensors *ret) {
    const Tfd__Execute *request = task->request.execute;
    TRY(tensors_init(ret, task, request->n_inputs));
    for (size_t i = 0; i < ret->count; i++) {
        Status *status = receive_input(task, eager, request->inputs[i], &ret->items[i]);
        if (status)
            return status_prefix(status, "input %zu", i);
    }
    return NULL;
}

static bool goes_whole(const Tensor *result) {
    size_t size = tensor_bytes(result);
    if (result->dtype == DT_STRING)
        for (int64_t i = 0; i < tensor_count(result) && size <= MAX_INLINE_SIZE; i++)
            size += ((const TString *)result->data)[i].size;
    return size <= MAX_INLINE_SIZE && dtype_class(result->dtype) != CLASS_OBJECT;
}

static Status *send_result(Task *task, Eager *eager, const Tensor *result, Tfd__Operand *ret) {
    TRY(task_new_message(task, &tfd__tensor__descriptor, &ret->tensor));
    if (goes_whole(result))
        return tensor_send(task, result, &(Room){0}, ret->tensor);
    TRY(tensor_describe(task, result, ret->tensor));
    return eager_keep(eager, result, &ret->value);
}

static Status *reply_with_results(Task *task, Eager *eager, const Tensors *results) {
    Tfd__Results *reply = NULL;
    TRY(task_reply_with(task, TFD__RESPONSE__KIND_RESULTS, &reply));
    reply->n_results = results->count;
    TRY(task_new_messages(task, &tfd__operand__descriptor, results->count, &reply->results));
    Status *status = NULL;
    for (size_t i = 0; !status && i < results->count; i++)
        status = send_result(task, eager, &results->items[i], reply->results[i]);
    for (size_t i = 0; status && i < results->count; i++)
        eager_drop(eager, reply->results[i]->value);
    return status;
}

Status *handle_execute(Task *task) {
    const Tfd__Execute *request = task->request.execute;
    Handle *handle = NULL;
    CLEANUP(eager_op_done) EagerOp op = {0};
    CLEANUP(tensors_done) Tensors inputs = {0};
    CLEANUP(tensors_done) Tensors results = {0};
    TRY(task_find(task, HANDLE_CONTEXT, request->context, &handle));
    Eager *eager = handle->context;
    drop_all(eager, request->dropped, request->n_dropped);
    TRY(receive_inputs(task, eager, &inputs));
    TRY(eager_op_find(eager, (Wire){request->node_def.data, request->node_def.len}, inputs.items,
                      (int)inputs.count, &op));
    if ((uint32_t)op.node->output_count > request->max_results)
        return status_invalid("%s has %d outputs, but there is room for %" PRIu32, op.node->type,
                              op.node->output_count, request->max_results);
    TRY(tensors_init(&results, task, (size_t)op.node->output_count));

    ClientFiles files = client_files(task);
    ClientKernels kernels = client_kernels(task, handle->home_id, session_graph(op.session));
    Host host = host_for(&files);
    host.kernels = &kernels.kernels;
    Status *status = eager_op_run(&op, inputs.items, &host, &task->arena, results.items);
    task->response.wrote_state = host.wrote_state;
    if (status) {
        results.count = 0;
        return status;
    }
    return reply_with_results(task, eager, &results);
}
