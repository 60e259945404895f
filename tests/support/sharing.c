#include "support/sharing.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "support/building.h"
#include "support/custom.h"
#include "support/scratch.h"

static const char MODEL_TEXT[] =
    "meta_graphs { meta_info_def { tags: 'serve' } graph_def { %s }\n"
    "  saver_def { filename_tensor_name: 'prefix:0' restore_op_name: 'restore' }\n"
    "  collection_def { key: 'legacy_init_op' value { node_list { value: '%s' } } }\n"
    "  signature_def { key: 'serving_default' value {\n"
    "    inputs { key: 'x' value { name: 'x:0' dtype: DT_FLOAT\n"
    "                              tensor_shape { dim { size: -1 } dim { size: %d } } } }\n"
    "    outputs { key: 'y' value { name: 'y:0' dtype: DT_FLOAT } } } }\n"
    "  %s }\n";
static const char ASSET_TEXT[] =
    "asset_file_def { tensor_info { name: 'asset:0' } filename: 'words.txt' }";

static TF_Tensor *make_matrix(int rows, int width, float value) {
    TF_Tensor *matrix = make_floats(NULL, DIMS(rows, width));
    for (int i = 0; i < rows * width; i++)
        ((float *)TF_TensorData(matrix))[i] = value;
    return matrix;
}

static void write_weights(const char *directory, int width, float weight) {
    char prefix[512];
    snprintf(prefix, sizeof prefix, "%s/variables/variables", directory);
    TestModel saver = open_test_graph("sharing");
    TF_Tensor *path = make_strings((const char *[]){prefix}, SCALAR);
    TF_Tensor *weights = make_matrix(width, width, weight);
    must_run_target(&saver, "save", FEEDS({"prefix", path}, {"x", weights}));
    TF_DeleteTensor(weights);
    TF_DeleteTensor(path);
    close_test_model(&saver);
}

const char *write_model(const char *name, int width, float weight, const char *init_op) {
    char *graph_text = read_whole_file("tests/graphs/sharing.pbtxt", NULL), *text = NULL;
    int size = asprintf(&text, MODEL_TEXT, graph_text, init_op, width,
                        strcmp(init_op, "init") == 0 ? "" : ASSET_TEXT);
    ck_assert_int_gt(size, 0);
    char path[256];
    snprintf(path, sizeof path, "%s/saved_model.pbtxt", name);
    scratch_write(path, text, (size_t)size);
    snprintf(path, sizeof path, "%s/assets/words.txt", name);
    scratch_write(path, "a\nb\n", 4);
    free(text);
    free(graph_text);
    write_weights(scratch_path(name), width, weight);
    return scratch_path(name);
}

void await_settled(const char *name) {
    const int settling_seconds = 3;
    struct stat facts;
    ck_assert_int_eq(stat(scratch_path(name), &facts), 0);
    while (time(NULL) <= facts.st_ctime + settling_seconds)
        usleep(50000);
}

float weight_of(const TestModel *model, int rows, int width) {
    TF_Tensor *x = make_matrix(rows, width, 1), *y = must_fetch(model, "y", FEEDS({"x", x}));
    assert_shape(y, DIMS(rows, width));
    const float *sums = TF_TensorData(y);
    int agreeing = 0;
    for (int i = 0; i < rows * width; i++)
        agreeing += sums[i] == sums[0];
    ck_assert_int_eq(agreeing, (int64_t)rows * width);
    float weight = sums[0] / (float)width;
    TF_DeleteTensor(x);
    TF_DeleteTensor(y);
    return weight;
}

int64_t fetch_number(const TestModel *model, const char *name) {
    TF_Tensor *tensor = must_fetch(model, name, NULL);
    int64_t number = *(int64_t *)TF_TensorData(tensor);
    TF_DeleteTensor(tensor);
    return number;
}

TF_Buffer *make_frozen_graph(int width, float weight) {
    TF_Graph *built = TF_NewGraph();
    TF_Output x = add_placeholder(built, "x", TF_FLOAT, DIMS(-1, width));
    // One value throughout would be exported only once. This leaves the sums as they are.
    TF_Tensor *weights = make_matrix(width, width, weight);
    ((float *)TF_TensorData(weights))[0] += 1;
    ((float *)TF_TensorData(weights))[width] -= 1;
    TF_Output w = add_const(built, "w", weights);
    add_op(built, "MatMul", "y", OUTPUTS(x, w));
    TF_Buffer *graph_def = export_graph(built);
    TF_DeleteGraph(built);
    return graph_def;
}

TestModel open_graph_def(const TF_Buffer *graph_def) {
    TF_Graph *imported = TF_NewGraph();
    import_graph_def(imported, graph_def, status);
    assert_ok(status);
    return open_session_on(imported);
}
