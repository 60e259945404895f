#include "allocations/steps.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/scratch.h"

enum {
    MAX_GIVEN = 4
};

TF_Graph *step_import(const void *graph_def, size_t size) {
    TF_Graph *graph = NULL;
    TF_ImportGraphDefOptions *options = NULL;
    STEP_MAKING(graph = TF_NewGraph());
    STEP_MAKING(options = TF_NewImportGraphDefOptions());
    STEP(TF_GraphImportGraphDef(graph, &(TF_Buffer){graph_def, size}, options, outcome));
    TF_DeleteImportGraphDefOptions(options);
    return graph;
}

Opened step_open(TF_Graph *graph) {
    Opened opened = {graph};
    TF_SessionOptions *options = NULL;
    STEP_MAKING(options = TF_NewSessionOptions());
    STEP(opened.session = TF_NewSession(graph, options, outcome));
    TF_DeleteSessionOptions(options);
    return opened;
}

Opened step_open_test_graph(const char *name) {
    char path[1024];
    snprintf(path, sizeof path, BUILD_DIR "/tests/graphs/%s.pb", name);
    size_t size = 0;
    char *graph_def = read_whole_file(path, &size);
    Opened opened = step_open(step_import(graph_def, size));
    free(graph_def);
    return opened;
}

Opened step_load(const char *directory) {
    Opened opened = {0};
    TF_SessionOptions *options = NULL;
    TF_Buffer meta_graph = {0};
    STEP_MAKING(opened.graph = TF_NewGraph());
    STEP_MAKING(options = TF_NewSessionOptions());
    STEP(opened.session =
             TF_LoadSessionFromSavedModel(options, NULL, directory, (const char *[]){"serve"}, 1,
                                          opened.graph, &meta_graph, outcome));
    observe_buffer(&meta_graph);
    TF_DeleteSessionOptions(options);
    return opened;
}

void step_close(Opened *opened) {
    STEP(TF_CloseSession(opened->session, outcome));
    if (opened->session)
        TF_DeleteSession(opened->session, outcome);
    TF_DeleteGraph(opened->graph);
}

TF_Output step_find(TF_Graph *graph, const char *node, int index) {
    TF_Output output = {NULL, index};
    STEP_MAKING(output.oper = TF_GraphOperationByName(graph, node));
    return output;
}

static TF_Tensor *step_allocate(TF_DataType type, size_t width, const int64_t *dims, int rank) {
    size_t size = width;
    for (int i = 0; i < rank; i++)
        size *= (size_t)dims[i];
    TF_Tensor *tensor = NULL;
    STEP_MAKING(tensor = TF_AllocateTensor(type, dims, rank, size));
    return tensor;
}

TF_Tensor *step_floats(const int64_t *dims, int rank) {
    TF_Tensor *tensor = step_allocate(TF_FLOAT, sizeof(float), dims, rank);
    float *values = tensor ? TF_TensorData(tensor) : NULL;
    for (int64_t i = 0, count = tensor ? TF_TensorElementCount(tensor) : 0; i < count; i++)
        values[i] = (float)(i % 7 + 1);
    return tensor;
}

TF_Tensor *step_string(const char *text, const int64_t *dims, int rank) {
    TF_Tensor *tensor = step_allocate(TF_STRING, sizeof(TF_TString), dims, rank);
    for (int64_t i = 0; tensor && i < TF_TensorElementCount(tensor); i++) {
        TF_TString *element = (TF_TString *)TF_TensorData(tensor) + i;
        TF_StringInit(element);
        TF_StringAssignView(element, text, strlen(text));
    }
    return tensor;
}

void observe_tensor(TF_Tensor *tensor) {
    if (!tensor)
        return;
    for (int i = 0; i < TF_NumDims(tensor); i++)
        trial_observe(&(int64_t){TF_Dim(tensor, i)}, sizeof(int64_t));
    if (TF_TensorType(tensor) == TF_STRING) {
        const TF_TString *strings = TF_TensorData(tensor);
        for (int64_t i = 0; i < TF_TensorElementCount(tensor); i++)
            trial_observe(TF_StringGetDataPointer(&strings[i]), TF_StringGetSize(&strings[i]));
    } else {
        trial_observe(TF_TensorData(tensor), TF_TensorByteSize(tensor));
    }
    TF_DeleteTensor(tensor);
}

void observe_buffer(TF_Buffer *buffer) {
    trial_observe(buffer->data, buffer->length);
    if (buffer->data_deallocator)
        buffer->data_deallocator((void *)buffer->data, buffer->length);
    *buffer = (TF_Buffer){0};
}

static void run(const Opened *opened, const char *node, const Given *given, bool fetches,
                bool repeats) {
    TF_Output inputs[MAX_GIVEN], output = step_find(opened->graph, node, 0);
    TF_Tensor *values[MAX_GIVEN], *result = NULL;
    int count = 0;
    for (; given && given[count].node; count++) {
        inputs[count] = step_find(opened->graph, given[count].node, 0);
        values[count] = given[count].value;
    }
    const TF_Operation *target = output.oper;
    STEP_OF_KIND(repeats, TF_SessionRun(opened->session, NULL, inputs, values, count, &output,
                                        &result, fetches, &target, !fetches, NULL, outcome));
    observe_tensor(result);
}

void step_fetch(const Opened *opened, const char *node, const Given *given) {
    run(opened, node, given, true, true);
}

void step_run(const Opened *opened, const char *node, const Given *given) {
    run(opened, node, given, false, true);
}

void step_run_once(const Opened *opened, const char *node, const Given *given) {
    run(opened, node, given, false, false);
}
