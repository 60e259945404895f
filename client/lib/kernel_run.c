// Serving RunKernel. Large tensors stay where the daemon put them, and are read by it where the
// kernel wrote them.
#include <errno.h>

#include "base/util.h"
#include "events.h"
#include "kernel_context.h"
#include "loans.h"
#include "node_def.h"
#include "values.h"

void serve_lend_room(Connection *connection, Wire body, Answer *answer) {
    loans_done(answer->loans);
    size_t size = find_number(body, tfd_LendRoom_size_tag);
    Loan *loan = answer->loans->for_inputs = loan_take(connection, size);
    if (loan)
        span_write(&answer->more, tfd_Answer_room_tag, loan_region(loan), 0, size);
}

static void tensors_free(TF_Tensor **tensors, int count) {
    for (int i = 0; tensors && i < count; i++)
        TF_DeleteTensor(tensors[i]);
    free(tensors);
}

static void context_done(TF_OpKernelContext *context) {
    tensors_free(context->inputs, context->input_count);
    tensors_free(context->outputs, context->kernel->output_count);
    pthread_cond_destroy(&context->finished);
}

static int read_input(Wire message, Loan *loan, TF_Tensor **ret) {
    Value value;
    if (!value_parse(message, &value) || !value_locate(&value, loan_region(loan)))
        return -EPROTO;
    if (value.span.size == 0 || value.type == TF_STRING)
        return value_make(&value, NULL, ret);
    *ret = TF_NewTensor(value.type, value.dims, value.rank, (void *)value.content.data,
                        value.content.size, loan_deallocate, loan_ref(loan));
    return *ret ? 0 : -ENOMEM;
}

static bool read_inputs(TF_OpKernelContext *context, Wire event, Loan *loan, TF_Status *status) {
    context->inputs =
        calloc(count_fields(event, tfd_RunKernel_inputs_tag) + 1, sizeof(TF_Tensor *));
    context->outputs = calloc((size_t)context->kernel->output_count + 1, sizeof(TF_Tensor *));
    int error = context->inputs && context->outputs ? 0 : -ENOMEM;
    for (Wire field; !error && next_bytes(&event, tfd_RunKernel_inputs_tag, &field);)
        error = read_input(field, loan, &context->inputs[context->input_count++]);
    if (error == -ENOMEM)
        return fail_no_memory(status);
    return !error || FAIL(status, TF_INTERNAL, "an input of the kernel is garbled");
}

static bool write_output(const TF_OpKernelContext *context, int index, Answer *answer) {
    const TF_Tensor *tensor = context->outputs[index];
    size_t size = 0;
    if (!tensor)
        return FAIL(&answer->failure, TF_INTERNAL, "the kernel did not set output %d", index);
    if (!value_measure(tensor, index, &size, NULL))
        return FAIL(&answer->failure, TF_INVALID_ARGUMENT,
                    "output %d is too short for its shape, or of a type that cannot travel", index);
    CLEANUP(loan_release) Loan *loan = loan_ref(loan_of(tensor, context->connection));
    if (!loan)
        loan = loan_take(context->connection, size);
    if (loan && !loans_hold(answer->loans, loan))
        return fail_no_memory(&answer->failure);
    value_write(&answer->more, tfd_Answer_outputs_tag, tensor,
                &(Room){.region = loan_region(loan)});
    return true;
}

static bool run(Connection *connection, Kernel *kernel, Wire event, Loan *loan, Answer *answer) {
    CLEANUP(context_done)
    TF_OpKernelContext context = {
        .connection = connection,
        .kernel = kernel,
        .session_id = find_number(event, tfd_RunKernel_session_tag),
        .step = (int64_t)find_number(event, tfd_RunKernel_step_tag),
        .failure = &answer->failure,
        .finished = PTHREAD_COND_INITIALIZER,
    };
    if (loan && !loans_hold(answer->loans, loan))
        return fail_no_memory(&answer->failure);
    if (!read_inputs(&context, event, loan, &answer->failure))
        return false;
    kernel_context_compute(&context);
    bool good = answer->failure.code == TF_OK;
    for (int i = 0; good && i < kernel->output_count; i++)
        good = write_output(&context, i, answer);
    return good;
}

void serve_run_kernel(Connection *connection, Wire body, Answer *answer) {
    CLEANUP(loan_release) Loan *loan = take_pointer(&answer->loans->for_inputs);
    loans_done(answer->loans);
    CLEANUP(kernel_release)
    Kernel *kernel = kernel_find(find_number(body, tfd_RunKernel_session_tag),
                                 find_bytes(body, tfd_RunKernel_node_tag));
    if (kernel && kernel->functions)
        run(connection, kernel, body, loan, answer);
    else
        answer_refuse(answer, TF_CANCELLED, "the kernel has gone with its session");
}
