// What a kernel may ask about the session that runs it.
#include "base/util.h"
#include "buffer.h"
#include "export.h"
#include "kernel_context.h"
#include "session.h"

static void session_release(TF_Session **session) {
    if (*session)
        session_unref(*session);
}

static TF_Session *session_of(const TF_OpKernelContext *context, TF_Status *status) {
    TF_Session *session = session_find(context->session_id);
    if (!session)
        status_format(status, TF_FAILED_PRECONDITION, "the kernel's session is still being loaded");
    return session;
}

void TF_GetSerializedConfigProto(TF_OpKernelContext *context, TF_Buffer *config,
                                 TF_Status *status) {
    status_reset(status);
    CLEANUP(session_release) TF_Session *session = session_of(context, status);
    if (!session || !check_result_buffer(config, "ConfigProto", status))
        return;
    Wire bytes = session->is_models ? session->graph->model->config : session->config;
    buffer_fill(config, bytes.data, bytes.size, status);
}

void TF_GetSerializedFunctionDefLibrary(TF_OpKernelContext *context, TF_Buffer *library,
                                        TF_Status *status) {
    status_reset(status);
    CLEANUP(session_release) TF_Session *session = session_of(context, status);
    CLEANUP(exporter_done) Exporter exporter = {0};
    if (session && session->is_contexts) {
        status_format(status, TF_UNIMPLEMENTED, "an eager op's kernel cannot list functions");
    } else if (session && check_result_buffer(library, "FunctionDefLibrary", status) &&
               export_library(&exporter, session->graph, true, status)) {
        Wire bytes = find_bytes(written(&exporter.writer), GRAPH_LIBRARY);
        buffer_fill(library, bytes.data, bytes.size, status);
    }
}

int TF_GetGraphDefVersion(TF_OpKernelContext *context) {
    CLEANUP(session_release) TF_Session *session = session_of(context, NULL);
    CLEANUP(exporter_done) Exporter exporter = {0};
    if (!session || !export_library(&exporter, session->graph, false, NULL))
        return GRAPH_DEF_VERSION;
    Wire versions = find_bytes(written(&exporter.writer), GRAPH_VERSIONS);
    return (int)find_number(versions, VERSIONS_PRODUCER);
}
