// A daemon's replies, as the library reads them during a fixed series of calls.
#include <pthread.h>
#include <sys/socket.h>
#include <tensorflow/c/eager/c_api.h>
#include <tfd/client.h>
#include <unistd.h>

#include "base/util.h"
#include "client/lib/dial.h"
#include "client/lib/events.h"
#include "fuzz/inputs.h"
#include "fuzz/mutator.h"
#include "fuzz/target.h"
#include "tests/fuzz/inputs.pb-c.h"

enum {
    MAX_REPLIES = 64,
    MAX_DIMS = 32,
    MAX_TEXT = 64,
};

// The stand-in for the daemon

// The replies not yet sent. The daemon's thread looks only while a call waits for it.
static Wire replies[MAX_REPLIES];

static uint64_t field_number(Wire message, uint32_t number) {
    for (WireField field; wire_next(&message, &field);)
        if (field.number == number && field.type == WIRE_VARINT)
            return field.value;
    return 0;
}

static Wire take_reply(Wire request) {
    for (int i = 0; i < MAX_REPLIES; i++) {
        Wire reply = replies[i];
        if (reply.data && field_bytes(request, field_number(reply, REPLY_KIND), 0).data) {
            replies[i] = (Wire){0};
            return field_bytes(reply, REPLY_RESPONSE, 0);
        }
    }
    static const uint8_t hello[] = {tfd_Response_hello_tag << 3 | WIRE_BYTES, 2,
                                    tfd_Hello_version_tag << 3, tfd_Version_VERSION_CURRENT};
    return (Wire){hello, field_bytes(request, tfd_Request_hello_tag, 0).data ? sizeof hello : 0};
}

// A reply with another id would leave the call waiting, and rightly, so it loses its own.
static int send_reply(int socket, uint64_t id, Wire reply) {
    CLEANUP(writer_done) Writer writer = {0};
    write_fields(&writer, tfd_Cancel_fields, &(tfd_Cancel){id}); // a number in field 1
    for (Wire rest = reply; reply.size > 0; reply = rest) {
        WireField field = {0};
        if (!wire_next(&rest, &field))
            rest.size = 0;
        if (field.number != tfd_Response_id_tag)
            write_raw(&writer, reply.data, reply.size - rest.size);
    }
    return frame_send(socket, writer.data, writer.size, -1);
}

static struct {
    pthread_t thread;
    int socket; // -1 while there is no thread
} stand_in = {.socket = -1};

static void *serve(void *context) {
    (void)context;
    CLEANUP(frame_done) Frame frame = {0};
    while (frame_receive(stand_in.socket, 0, &frame) == 0) {
        Wire request = {frame.data, frame.size};
        uint64_t id = field_number(request, tfd_Request_id_tag);
        if (id && send_reply(stand_in.socket, id, take_reply(request)) < 0)
            break;
    }
    shutdown(stand_in.socket, SHUT_RDWR);
    return NULL;
}

// A thread that outlived its input could read the next one's replies, or be inside malloc while
// leaks are sought.
static void hang_up(void) {
    if (stand_in.socket < 0)
        return;
    shutdown(stand_in.socket, SHUT_RDWR);
    pthread_join(stand_in.thread, NULL);
    close(stand_in.socket);
    stand_in.socket = -1;
}

int dial(char ret_path[static PATH_MAX], TF_Status *status) {
    (void)status;
    int ends[2];
    hang_up();
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        abort();
    stand_in.socket = ends[1];
    if (pthread_create(&stand_in.thread, NULL, serve, NULL))
        abort();
    ret_path[0] = '\0';
    return ends[0];
}

void dial_set_patience(int socket, int seconds) {
    (void)socket;
    (void)seconds;
}

// A mutated path must reach no real file.
static void refuse_file(Connection *connection, Wire body, Answer *answer) {
    (void)connection;
    (void)body;
    answer_refuse(answer, TF_PERMISSION_DENIED, "there are no files");
}

EventServer serve_stat_file __attribute__((alias("refuse_file")));
EventServer serve_open_file __attribute__((alias("refuse_file")));
EventServer serve_read_file __attribute__((alias("refuse_file")));
EventServer serve_create_file __attribute__((alias("refuse_file")));
EventServer serve_write_file __attribute__((alias("refuse_file")));
EventServer serve_rename_files __attribute__((alias("refuse_file")));
EventServer serve_remove_file __attribute__((alias("refuse_file")));

// The calls

static void consume(TF_Tensor *tensor) {
    if (tensor && TF_TensorByteSize(tensor) > 0)
        (void)((volatile char *)TF_TensorData(tensor))[TF_TensorByteSize(tensor) - 1];
    TF_DeleteTensor(tensor);
}

static void inspect(TF_Graph *graph, TF_Operation *node, TF_Status *status) {
    int64_t dims[MAX_DIMS];
    char text[MAX_TEXT];
    for (int i = 0; i < TF_OperationNumOutputs(node); i++)
        TF_GraphGetTensorShape(graph, (TF_Output){node, i}, dims, 2, status);
    for (int i = 0; i < TF_OperationNumInputs(node); i++)
        TF_OperationInputType((TF_Input){node, i});
    TF_OperationGetAttrMetadata(node, "a", status);
    TF_OperationGetAttrString(node, "a", text, sizeof text, status);
    TF_OperationGetAttrIntList(node, "a", dims, MAX_DIMS, status);
    TF_OperationGetAttrShape(node, "a", dims, MAX_DIMS, status);
    TF_Tensor *value = NULL;
    TF_OperationGetAttrTensor(node, "a", &value, status);
    consume(value);
}

static void run(TF_Graph *graph, TF_Operation *node, TF_Status *status) {
    TF_SessionOptions *options = TF_NewSessionOptions();
    TF_Session *session = TF_NewSession(graph, options, status);
    TF_DeleteSessionOptions(options);
    if (!session)
        return;
    TF_Tensor *results[2] = {0};
    TF_SessionRun(session, NULL, NULL, NULL, 0, (TF_Output[]){{node}, {node}}, results, 2, NULL, 0,
                  NULL, status);
    consume(results[0]);
    consume(results[1]);
    TF_DeleteSession(session, status);
}

static void use_graph(TF_Status *status) {
    TF_Graph *graph = TF_NewGraph();
    TF_ImportGraphDefOptions *options = TF_NewImportGraphDefOptions();
    TF_GraphImportGraphDef(graph, &(TF_Buffer){"\n\0", 2}, options, status);
    TF_DeleteImportGraphDefOptions(options);
    TF_Operation *first = TF_GraphOperationByName(graph, "x");
    size_t position = 0;
    for (TF_Operation *node; (node = TF_GraphNextOperation(graph, &position));)
        inspect(graph, node, status);
    if (first)
        run(graph, first, status);
    TF_Buffer *exported = TF_NewBuffer();
    TF_GraphToGraphDef(graph, exported, status);
    TF_DeleteBuffer(exported);
    TF_DeleteGraph(graph);
}

static void use_context(TF_Status *status) {
    TFE_ContextOptions *options = TFE_NewContextOptions();
    TFE_Context *context = TFE_NewContext(options, status);
    TFE_DeleteContextOptions(options);
    TFE_Op *op = context ? TFE_NewOp(context, "Op", status) : NULL;
    TFE_TensorHandle *results[2] = {0};
    int count = op ? 2 : 0;
    if (op)
        TFE_Execute(op, results, &count, status);
    count = TF_GetCode(status) == TF_OK ? count : 0;
    for (int i = 0; i < count; i++) {
        consume(TFE_TensorHandleResolve(results[i], status));
        TFE_DeleteTensorHandle(results[i]);
    }
    TFE_DeleteOp(op);
    TFE_DeleteContext(context);
}

static void see_object(void *total, const TFD_ObjectInfo *object) {
    *(size_t *)total += strlen(object->name);
    for (int i = 0; i < object->num_dims; i++)
        *(size_t *)total += object->dims[i];
}

static void see_model(void *total, const TFD_ModelInfo *model) {
    for (int i = 0; i < model->tag_count; i++)
        *(size_t *)total += strlen(model->tags[i]);
}

static void see_request(void *total, const TFD_RequestInfo *request) {
    *(size_t *)total += strlen(request->kind) + strlen(request->program);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    for (int i = 0; i < MAX_REPLIES; i++)
        replies[i] = field_bytes((Wire){data, size}, SCRIPT_REPLIES, i);
    TF_Status *status = TF_NewStatus();
    size_t total = 0;
    use_graph(status);
    use_context(status);
    consume(TFD_GetTensor("name", status));
    TFD_ListObjects(see_object, &total, status);
    TFD_ListModels(see_model, &total, status);
    TFD_ListRequests(see_request, &total, status);
    TFD_GetStat(0, status);
    TF_DeleteStatus(status);
    hang_up();
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    return mutate_message(&(Mutator){&fuzz__script__descriptor}, data, size, max_size, seed);
}
