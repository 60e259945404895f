#include "support/api.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/reference.h"
#include "support/scratch.h"

enum {
    MAX_FEEDS = 16,
};

static size_t element_count(const int64_t *dims, int rank) {
    size_t count = 1;
    for (int i = 0; i < rank; i++)
        count *= (size_t)dims[i];
    return count;
}

TF_Tensor *make_tensor(TF_DataType dtype, const void *data, const int64_t *dims, int rank) {
    size_t width = dtype == TF_STRING ? sizeof(TF_TString) : TF_DataTypeSize(dtype);
    size_t size = element_count(dims, rank) * width;
    TF_Tensor *tensor = TF_AllocateTensor(dtype, dims, rank, size);
    ck_assert_ptr_nonnull(tensor);
    if (data)
        memcpy(TF_TensorData(tensor), data, size);
    else
        memset(TF_TensorData(tensor), 0, size);
    return tensor;
}

TF_Tensor *make_floats(const float *values, const int64_t *dims, int rank) {
    return make_tensor(TF_FLOAT, values, dims, rank);
}

TF_Tensor *make_strings(const char *const *values, const int64_t *dims, int rank) {
    TF_Tensor *tensor = make_tensor(TF_STRING, NULL, dims, rank);
    TF_TString *strings = TF_TensorData(tensor);
    for (size_t i = 0; i < element_count(dims, rank); i++)
        TF_StringCopy(&strings[i], values[i], strlen(values[i]));
    return tensor;
}

TF_Tensor *make_int32(int32_t value) {
    return make_tensor(TF_INT32, &value, SCALAR);
}

TF_Buffer *read_test_graph(const char *name) {
    char path[1024];
    snprintf(path, sizeof path, "%s/tests/graphs/%s.pb", BUILD_DIR, name);
    size_t size;
    char *bytes = read_whole_file(path, &size);
    TF_Buffer *buffer = TF_NewBufferFromString(bytes, size);
    free(bytes);
    return buffer;
}

void import_graph_def(TF_Graph *graph, const TF_Buffer *graph_def, TF_Status *status) {
    TF_ImportGraphDefOptions *options = TF_NewImportGraphDefOptions();
    TF_GraphImportGraphDef(graph, graph_def, options, status);
    TF_DeleteImportGraphDefOptions(options);
}

TestModel open_test_graph(const char *name) {
    TF_Status *status = TF_NewStatus();
    TF_Buffer *graph_def = read_test_graph(name);
    TF_SessionOptions *options = TF_NewSessionOptions();
    TestModel model = {.graph = TF_NewGraph()};
    import_graph_def(model.graph, graph_def, status);
    assert_ok(status);
    if (!on_tfd()) // allow_soft_placement, since a test graph may name a GPU
        TF_SetConfig(options, "\x38\x01", 2, status);
    model.session = TF_NewSession(model.graph, options, status);
    assert_ok(status);
    TF_DeleteSessionOptions(options);
    TF_DeleteBuffer(graph_def);
    TF_DeleteStatus(status);
    return model;
}

TestModel open_saved_model(const char *directory) {
    TF_Status *status = TF_NewStatus();
    TF_SessionOptions *options = TF_NewSessionOptions();
    TestModel model = {.graph = TF_NewGraph()};
    model.session = TF_LoadSessionFromSavedModel(
        options, NULL, directory, (const char *[]){"serve"}, 1, model.graph, NULL, status);
    assert_ok(status);
    TF_DeleteSessionOptions(options);
    TF_DeleteStatus(status);
    return model;
}

void close_test_model(TestModel *model) {
    TF_Status *status = TF_NewStatus();
    TF_CloseSession(model->session, status);
    assert_ok(status);
    TF_DeleteSession(model->session, status);
    assert_ok(status);
    TF_DeleteGraph(model->graph);
    TF_DeleteStatus(status);
    *model = (TestModel){0};
}

TF_Output find_output(TF_Graph *graph, const char *name) {
    const char *colon = strchrnul(name, ':');
    char node[256];
    snprintf(node, sizeof node, "%.*s", (int)(colon - name), name);
    TF_Operation *operation = TF_GraphOperationByName(graph, node);
    ck_assert_msg(operation, "the graph has no node %s", node);
    return (TF_Output){operation, *colon ? (int)strtol(colon + 1, NULL, 10) : 0};
}

// Runs for the output `name` if `ret_value` is given, and otherwise for the node of that name.
static void run(const TestModel *model, const char *name, const Feed *feeds, TF_Tensor **ret_value,
                TF_Status *status) {
    TF_Output inputs[MAX_FEEDS];
    TF_Tensor *values[MAX_FEEDS];
    int count = 0;
    for (; feeds && feeds[count].name; count++) {
        ck_assert_int_lt(count, MAX_FEEDS);
        inputs[count] = find_output(model->graph, feeds[count].name);
        values[count] = feeds[count].tensor;
    }
    TF_Output output = find_output(model->graph, name);
    const TF_Operation *target = output.oper;
    TF_SessionRun(model->session, NULL, inputs, values, count, &output, ret_value,
                  ret_value ? 1 : 0, &target, ret_value ? 0 : 1, NULL, status);
}

TF_Tensor *try_fetch(const TestModel *model, const char *name, const Feed *feeds,
                     TF_Status *status) {
    TF_Tensor *value = NULL;
    run(model, name, feeds, &value, status);
    return value;
}

TF_Tensor *must_fetch(const TestModel *model, const char *name, const Feed *feeds) {
    TF_Status *status = TF_NewStatus();
    TF_Tensor *value = try_fetch(model, name, feeds, status);
    assert_ok(status);
    ck_assert_ptr_nonnull(value);
    TF_DeleteStatus(status);
    return value;
}

void must_run_target(const TestModel *model, const char *name, const Feed *feeds) {
    TF_Status *status = TF_NewStatus();
    run(model, name, feeds, NULL, status);
    assert_ok(status);
    TF_DeleteStatus(status);
}

void assert_shape(const TF_Tensor *tensor, const int64_t *dims, int rank) {
    ck_assert_int_eq(TF_NumDims(tensor), rank);
    for (int i = 0; i < rank; i++)
        ck_assert_int_eq(TF_Dim(tensor, i), dims[i]);
}

// The loops below call Check only to fail, because it writes a record for each assertion that
// holds.

void assert_floats(const TF_Tensor *tensor, const float *values, const int64_t *dims, int rank) {
    ck_assert_int_eq(TF_TensorType(tensor), TF_FLOAT);
    assert_shape(tensor, dims, rank);
    const float *actual = TF_TensorData(tensor);
    for (size_t i = 0, count = element_count(dims, rank); i < count; i++)
        if (!(fabsf(actual[i] - values[i]) <= 1e-5F * fmaxf(1, fabsf(values[i]))))
            ck_abort_msg("element %zu is %.9g, not %.9g", i, actual[i], values[i]);
}

static void assert_same_strings(const TF_TString *actual, const TF_TString *expected,
                                int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        size_t size = TF_StringGetSize(&expected[i]);
        if (TF_StringGetSize(&actual[i]) != size ||
            memcmp(TF_StringGetDataPointer(&actual[i]), TF_StringGetDataPointer(&expected[i]),
                   size) != 0)
            ck_abort_msg("string %lld differs", (long long)i);
    }
}

void assert_same_tensor(const TF_Tensor *actual, const TF_Tensor *expected) {
    ck_assert_int_eq(TF_TensorType(actual), TF_TensorType(expected));
    ck_assert_int_eq(TF_NumDims(actual), TF_NumDims(expected));
    for (int i = 0; i < TF_NumDims(expected); i++)
        ck_assert_int_eq(TF_Dim(actual, i), TF_Dim(expected, i));
    ck_assert_uint_eq(TF_TensorByteSize(actual), TF_TensorByteSize(expected));
    const void *left = TF_TensorData(actual);
    const void *right = TF_TensorData(expected);
    if (TF_TensorType(expected) == TF_STRING)
        assert_same_strings(left, right, TF_TensorElementCount(expected));
    else
        ck_assert_msg(memcmp(left, right, TF_TensorByteSize(expected)) == 0, "elements differ");
}
