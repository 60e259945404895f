// TF_TryEvaluateConstant.
#include "base/util.h"
#include "graph.h"
#include "values.h"

static TF_Tensor *evaluate(TF_Graph *graph, TF_Output output, TF_Status *status) {
    CLEANUP(errand_done) Errand errand = {0};
    if (!output_check(output, graph, "output", output.index, status) ||
        !errand_begin(&errand, true, status))
        return NULL;
    Call *call = &errand.call;
    uint64_t graph_id = graph_locate(graph, call->connection, status);
    size_t opened = write_open(&call->request, tfd_Request_evaluate_constant_tag);
    write_number(&call->request, tfd_EvaluateConstant_graph_tag, graph_id);
    port_write(&call->request, tfd_EvaluateConstant_port_tag, output.oper, output.index);
    write_close(&call->request, opened);
    if (!graph_id || !call_perform(call, -1, status) || call->reply.body.size == 0)
        return NULL;
    return value_from_reply(call, NULL, &(size_t){0}, status);
}

unsigned char TF_TryEvaluateConstant(TF_Graph *graph, TF_Output output, TF_Tensor **result,
                                     TF_Status *status) {
    status_reset(status);
    if (!result)
        return FAIL(status, TF_INVALID_ARGUMENT, "the place for the result is NULL");
    *result = evaluate(graph, output, status);
    return *result != NULL;
}
