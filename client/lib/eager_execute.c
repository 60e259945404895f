// TFE_Execute: one round trip on a lane, which also drops the values of deleted handles.
#include <errno.h>
#include <xxhash.h>

#include "base/util.h"
#include "client.h"
#include "eager_op.h"
#include "fields.h"
#include "session.h"
#include "values.h"

typedef struct Execution {
    TFE_Op *op;
    TFE_TensorHandle **results;
    int max_results;
    int result_count;

    Connection *connection;
    uint64_t context_id;
    size_t input_room; // how much of a region the inputs would take
    bool wrote_state;
} Execution;

// A value of another context comes by way of this process.
static bool bring_home(TFE_TensorHandle **input, TF_Status *status) {
    TF_Tensor *tensor = TFE_TensorHandleResolve(*input, status);
    TFE_TensorHandle *copy = tensor ? TFE_NewTensorHandle(tensor, status) : NULL;
    TF_DeleteTensor(tensor);
    if (!copy)
        return false;
    TFE_DeleteTensorHandle(*input);
    *input = copy;
    return true;
}

static bool check_inputs(Execution *execution, TF_Status *status) {
    TFE_Op *op = execution->op;
    for (size_t i = 0; i < op->input_count; i++) {
        TFE_TensorHandle **input = &op->inputs[i];
        if (!handle_check_alive(*input, execution->connection, status))
            return false;
        if (!(*input)->tensor && (*input)->context != op->context && !bring_home(input, status))
            return false;
        if ((*input)->tensor &&
            !value_measure((*input)->tensor, (int)i, &execution->input_room, status))
            return false;
    }
    return true;
}

static void write_execute(Writer *writer, const Execution *execution, const Writer *dropped,
                          const Region *region) {
    const TFE_Op *op = execution->op;
    size_t opened = write_open(writer, tfd_Request_execute_tag);
    write_number(writer, tfd_Execute_context_tag, execution->context_id);
    write_bytes(writer, tfd_Execute_node_def_tag, op->node_def.data, op->node_def.size);
    Room room = {.region = region};
    for (size_t i = 0; i < op->input_count; i++) {
        size_t operand = write_open(writer, tfd_Execute_inputs_tag);
        if (op->inputs[i]->tensor)
            value_write(writer, tfd_Operand_tensor_tag, op->inputs[i]->tensor, &room);
        write_number(writer, tfd_Operand_value_tag, op->inputs[i]->value);
        write_close(writer, operand);
    }
    write_number(writer, tfd_Execute_max_results_tag, (uint64_t)execution->max_results);
    if (dropped->size > 0)
        write_bytes(writer, tfd_Execute_dropped_tag, dropped->data, dropped->size);
    write_close(writer, opened);
}

static bool read_results(Execution *execution, Call *call, TF_Status *status) {
    Wire reply = call->reply.body;
    int error = 0;
    for (Wire field; !error && next_bytes(&reply, tfd_Results_results_tag, &field);) {
        error = execution->result_count < execution->max_results
                    ? handle_read(field, execution->op->context, execution->context_id,
                                  &execution->results[execution->result_count])
                    : -EPROTO;
        execution->result_count += !error;
    }
    if (error == -ENOMEM)
        return fail_no_memory(status);
    return (!error && reply.size == 0) || call_garbled(call, status);
}

static bool perform(Execution *execution, TF_Status *status) {
    Connection *connection = execution->connection;
    TFE_Op *op = execution->op;
    CLEANUP(call_done) Call call = {.connection = connection, .cancellation = op->cancellation};
    CLEANUP(writer_done) Writer dropped = context_take_dropped(op->context, execution->context_id);
    PooledLane *lane = lanes_borrow(&call);
    const Region *region = lane ? lanes_room(lane, connection, execution->input_room) : NULL;
    write_execute(&call.request, execution, &dropped, region);
    bool succeeded = call_perform(&call, -1, status);
    if (!succeeded)
        send_dropped(connection, execution->context_id, &dropped); // it may not have got that far
    execution->wrote_state = call.reply.wrote_state;
    succeeded = succeeded && read_results(execution, &call, status);
    if (lane)
        lanes_return(lane, &call, 0);
    return succeeded;
}

// Stateful ops: see eager_state.h.

static bool takes_resource(const TFE_Op *op) {
    for (size_t i = 0; i < op->input_count; i++)
        if (op->inputs[i]->type == TF_RESOURCE)
            return true;
    return false;
}

// 0 if the op can reach no state but through a handle.
static uint64_t state_key(const TFE_Op *op) {
    Wire name = find_bytes(op_attr(op, "shared_name"), VALUE_STRING);
    if (takes_resource(op) || bytes_equal(name, text_bytes(ANONYMOUS_SHARED_NAME)))
        return 0;
    return name.size > 0 ? XXH3_64bits(name.data, name.size)
                         : XXH3_64bits(op->node_def.data, op->node_def.size);
}

static bool check_not_lost(const TFE_Op *op, uint64_t key, TF_Status *status) {
    process_lock();
    bool is_lost = state_log_is_lost(&op->context->state, key);
    process_unlock();
    return !is_lost ||
           FAIL(status, TF_DATA_LOSS,
                "the state that %s had did not survive the daemon's restart or the fork; "
                "TFE_ContextClearCaches lets it start afresh",
                op->signature->name);
}

static bool note_state(const Execution *execution, uint64_t key, TF_Status *status) {
    const Signature *signature = execution->op->signature;
    bool may_name_state = signature->makes_call || signature_attr(signature, "shared_name");
    bool uses_key = key && (may_name_state || execution->wrote_state);
    TFE_Context *context = execution->op->context;
    process_lock();
    bool is_current = context->id == execution->context_id;
    context->state.written |= is_current && execution->wrote_state;
    bool noted = !uses_key || state_log_add(&context->state, key);
    process_unlock();
    if (!is_current && execution->wrote_state)
        return fail_write_undone(status);
    return noted || fail_no_memory(status);
}

static bool perform_with_state(Execution *execution, TF_Status *status) {
    uint64_t key = state_key(execution->op);
    if (!check_not_lost(execution->op, key, status))
        return false;
    bool succeeded = perform(execution, status);
    return note_state(execution, key, status) && succeeded;
}

static bool execute(Execution *execution, TF_Status *status) {
    TFE_Op *op = execution->op;
    if (!op_check_attrs(op, status))
        return false;
    if (execution->max_results < 0 || (execution->max_results > 0 && !execution->results))
        return FAIL(status, TF_INVALID_ARGUMENT, "the results have no array or no count");
    CLEANUP(client_release) Connection *connection = client_connect(status);
    execution->connection = connection;
    execution->context_id = connection ? context_attach(op->context, connection, status) : 0;
    if (!execution->context_id || !check_inputs(execution, status))
        return false;
    // A function need not admit that it has state.
    bool may_have_state = op->signature->is_stateful || op->signature->makes_call;
    return may_have_state ? perform_with_state(execution, status) : perform(execution, status);
}

void TFE_Execute(TFE_Op *op, TFE_TensorHandle **results, int *count, TF_Status *status) {
    if (!op_begin(op, status))
        return;
    Execution execution = {.op = op, .results = results, .max_results = count ? *count : -1};
    op->has_run = execute(&execution, status);
    if (op->has_run && count)
        *count = execution.result_count;
    for (int i = 0; !op->has_run && i < execution.result_count; i++)
        TFE_DeleteTensorHandle(take_pointer(&results[i]));
    op_clear_inputs(op);
}
