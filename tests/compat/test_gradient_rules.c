// Each op's gradient against finite differences, which holds tfd and libtensorflow to one answer.
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/building.h"
#include "support/reference.h"
#include "support/suite.h"

enum {
    OURS = 1 << 0,   // libtensorflow has no such gradient, or a wrong one
    SINGLE = 1 << 1, // the op has no kernel for doubles, or gives floats
    TWICE = 1 << 2,  // the gradient is differentiated in its turn
    FIRST = 1 << 3,  // only output 0 has a gradient
};

// A node is its op, its inputs and its attributes, as words:
//
//     [2,3]  +[2,3]  >[2,3]    an x, with values in (-1, 1), in (0, 1) or above 1
//     z[2]                     two xs, as a complex tensor
//     p[2,3]                   the softmax of an x
//     =[2]                     a constant with values in (0, 1)
//     #[2]0,1  ?[2]0,1         int32 and bool constants
//     ( ... )                  a list
//     name=2  name=0.5  name=true  name=[1,2]  name=TEXT
typedef struct Example {
    const char *node;
    unsigned flags;
} Example;

#define STRIDED "strides=[1,2,1,1] padding=SAME"
#define POOLED "ksize=[1,2,2,1] " STRIDED
#define STRIDED_3D "strides=[1,1,2,1,1] padding=SAME"
#define POOLED_3D "ksize=[1,2,2,2,1] " STRIDED_3D
#define NORMALIZED "[2,2,2,3] [3] [3] =[3] =[3]"

// clang-format off
static const Example examples[] = {
    {"Abs [4]"}, {"Acos [4]"}, {"Acosh >[4]"}, {"Asin [4]"}, {"Asinh [4]"}, {"Atan [4]"},
    {"Atanh [4]"}, {"Cos [4]", TWICE}, {"Cosh [4]"}, {"Digamma >[4]", OURS}, {"Erf [4]"},
    {"Erfc [4]", OURS}, {"Erfinv [4]"}, {"Exp [4]"}, {"Expm1 [4]"}, {"Inv >[4]"}, {"Lgamma >[4]"},
    {"Log +[4]"}, {"Log1p +[4]"}, {"Ndtri +[4]"}, {"Neg [4]"}, {"Reciprocal >[4]"}, {"Rsqrt +[4]"},
    {"Sign [4]"}, {"Sin [4]"}, {"Sinh [4]"}, {"Sqrt +[4]"}, {"Square []", TWICE}, {"Tan [4]"},
    {"Elu [4]"}, {"LeakyRelu [4] alpha=0.3", TWICE}, {"Relu [4]"}, {"Relu6 [4]"}, {"Selu [4]"},
    {"Sigmoid [4]"}, {"Softplus [4]"}, {"Softsign [4]"}, {"Tanh [4]"}, {"Relu [4]", TWICE | OURS},
    {"Relu6 [4]", TWICE | OURS}, {"Sigmoid [4]", TWICE | OURS}, {"Tanh [4]", TWICE | OURS},

    {"Add [2,3] [3]"}, {"AddV2 [2,1] [1,3]"}, {"Sub [] [2,3]"}, {"Mul [2,1,3] [2,1]", TWICE},
    {"Div [3] >[2,3]"}, {"RealDiv [2,3] >[]"}, {"DivNoNan [2,3] >[3]"},
    {"MulNoNan [2,3] [3]", OURS}, {"Pow +[2,3] [3]"}, {"SquaredDifference [2,3] [2,1]"},
    {"Maximum [2,3] [3]"}, {"Minimum [2,1] [3]"}, {"Atan2 [3] [3]"}, {"FloorMod >[3] +[]", OURS},
    {"Xlogy [3] +[2,3]", OURS}, {"Xlog1py [3] +[2,3]", OURS}, {"Xdivy [3] >[2,3]", OURS},
    {"AddN ( [3] [3] [3] )"}, {"Select ?[2]1,0 [2,3] [2,3]"}, {"SelectV2 ?[3]1,0,1 [2,3] []"},
    {"ClipByValue [8] +[] >[]"},

    {"Complex [2] [2]", OURS}, {"Real z[2]", OURS}, {"Imag z[2]", OURS}, {"ComplexAbs z[2]", OURS},
    {"Angle z[2]", OURS}, {"Conj z[2]", OURS}, {"Mul z[2] z[2]", OURS}, {"RealDiv z[2] z[2]", OURS},
    {"Exp z[2]", OURS}, {"Tanh z[2]", OURS}, {"Sigmoid z[2]", OURS}, {"Sqrt z[2]", OURS},
    {"Prod z[3] #[]0", OURS}, {"MatMul z[2,3] z[2,3] transpose_b=true", OURS},
    {"BatchMatMulV2 z[2,3] z[2,2] adj_x=true", OURS}, {"ConjugateTranspose z[2,3] #[2]1,0", OURS},

    {"Sum [2,3,2] #[2]0,-1", TWICE}, {"Sum [2,3] #[]1 keep_dims=true"}, {"Sum [2,3] #[0]"},
    {"Sum [] #[0]"}, {"Mean [2,3,2] #[2]1,2"}, {"Max [2,3] #[]0"},
    {"Min [2,3] #[1]-1 keep_dims=true"}, {"Prod [2,3] #[]1"}, {"EuclideanNorm [2,3] #[]1", OURS},
    {"L2Loss [2,3]"}, {"Cumsum [2,3] #[]1 exclusive=true"}, {"SegmentSum [3,2] #[3]0,0,2"},
    {"SegmentMax [3,2] #[3]0,0,1", OURS}, {"SegmentMin [3] #[3]0,2,2", OURS},
    {"SegmentMean [3,2] #[3]0,0,2", OURS}, {"UnsortedSegmentMin [3,2] #[3]1,0,1 #[]2"},
    {"UnsortedSegmentMax [4] #[4]1,-1,0,1 #[]2"},
    {"UnsortedSegmentSum [2,2,2] #[2,2]1,-1,0,1 #[]3"}, {"MatMul [2,3] [3,4]", TWICE},
    {"MatMul [3,2] [3,4] transpose_a=true"}, {"MatMul [2,3] [4,3] transpose_b=true"},
    {"MatMul [3,2] [4,3] transpose_a=true transpose_b=true"},
    {"BatchMatMul [2,2,3] [2,4,3] adj_y=true"}, {"BatchMatMulV2 [2,1,3,2] [2,3,2] adj_x=true"},
    {"BatchMatMulV2 [3,2] [2,4,3] adj_x=true adj_y=true"},
    {"Einsum ( [2,3,2] [2,2,2] ) equation=abc,cde->abde"}, {"Einsum ( [2,3] ) equation=ab->b"},
    {"Einsum ( [2,2,3] [3,2] ) equation=...b,bc->...c"},
    {"Einsum ( [2,2,3] [3] ) equation=abc,c->a"},
    {"Einsum ( [2,1,2] [3,2] ) equation=...a,...a->..."}, {"Einsum ( [3,3] ) equation=aa->a"},
    {"Einsum ( [2,3,2] [2,2] ) equation=a...b,bc->a...c"},

    {"Identity [3]"}, {"Snapshot [3]", OURS}, {"IdentityN ( [2] [3] )", OURS},
    {"CheckNumerics [3] message=x"}, {"Reshape [2,3] #[2]3,-1"}, {"ExpandDims [3] #[]0"},
    {"Squeeze [1,3]"}, {"Transpose [2,3,2] #[3]1,2,0"}, {"BroadcastTo [3,1] #[3]2,3,2"},
    {"Fill #[2]2,3 []"}, {"Tile [2,2] #[2]2,3"}, {"Roll [2,3] #[1]1 #[1]1"},
    {"Pack ( [2,3] [2,3] ) axis=-1"}, {"Unpack [2,3] num=3 axis=1"},
    {"ConcatV2 ( [2,1] [2,3] [2,2] ) #[]-1"}, {"Concat #[]0 ( [1,2] [2,2] )", OURS},
    {"Split #[]1 [2,4] num_split=2"}, {"SplitV [5] #[2]2,-1 #[]0 num_split=2"},
    {"Slice [3,4] #[2]1,1 #[2]-1,2"},
    {"StridedSlice [3,4] #[2]1,3 #[2]2,0 #[2]1,-2 shrink_axis_mask=1"},
    {"StridedSlice [5] #[1]0 #[1]5 #[1]2", TWICE | OURS}, {"Pad [2,2] #[2,2]1,0,2,1"},
    {"PadV2 [2,2] #[2,2]1,0,2,1 []", OURS}, {"MirrorPad [3,3] #[2,2]1,2,0,1 mode=REFLECT", TWICE},
    {"ReverseV2 [2,3] #[1]1"}, {"ReverseSequence [2,3] #[2]2,3 seq_dim=1"},
    {"Gather [3,2] #[3]2,0,2", OURS}, {"GatherV2 [3,2] #[2,2]2,0,2,1 #[]0"},
    {"GatherV2 [2,3] #[3]2,0,2 #[]-1", OURS}, {"GatherV2 [2,3] #[2,2]2,0,1,1 #[]1 batch_dims=1"},
    {"GatherNd [2,3] #[2,2]1,2,1,2"}, {"ScatterNd #[2,1]1,1 [2,2] #[2]3,2"},
    {"DynamicPartition [3,2] #[3]1,0,1 num_partitions=2"},
    {"DynamicStitch ( #[2]2,0 #[1]1 ) ( [2,2] [1,2] )"}, {"Diag [3]"}, {"DiagPart [3,3]"},
    {"MatrixDiag [2,2]"}, {"MatrixDiagPart [2,3]", OURS}, {"MatrixBandPart [3,3] #[]1 #[]0"},
    {"SpaceToDepth [1,2,4,1] block_size=2"}, {"DepthToSpace [1,1,2,4] block_size=2"},
    {"SpaceToBatch [1,3,2,1] #[2,2]1,0,0,0 block_size=2"},
    {"BatchToSpace [4,2,1,1] #[2,2]1,0,0,0 block_size=2"},
    {"SpaceToBatchND [1,3,2] #[1]2 #[1,2]1,0"}, {"BatchToSpaceND [2,2,2] #[1]2 #[1,2]1,0"},
    {"ExtractImagePatches [1,3,3,2] ksizes=[1,2,2,1] rates=[1,1,1,1] " STRIDED, OURS},
    {"ScatterNdNonAliasingAdd [3,2] #[2,1]1,1 [2,2]"}, {"TensorScatterAdd [3] #[1,1]2 [1]", OURS},
    {"TensorScatterUpdate [3,2] #[2,1]2,0 [2,2]", OURS},

    {"BiasAdd [2,2,3] [3]"}, {"BiasAdd [2,3,2,2] [3] data_format=NCHW"},
    {"BiasAddV1 [2,3] [3]", OURS}, {"Softmax [2,3]", TWICE},
    {"SoftmaxCrossEntropyWithLogits [2,3] p[2,3]", FIRST | SINGLE},
    {"SoftmaxCrossEntropyWithLogits [2,3] p[1,3]", OURS}, {"LogSoftmax [2,3]"},
    {"SparseSoftmaxCrossEntropyWithLogits [2,3] #[2]2,0", OURS},
    {"Conv2D [2,4,3,2] [3,2,2,3] " STRIDED}, {"Conv2D [1,4,3,2] [3,2,2,3] " STRIDED, SINGLE},
    {"Conv2D [1,3,3,1] [2,2,1,2] " STRIDED, TWICE | OURS},
    {"Conv2D [1,3,3,4] [2,2,2,6] " STRIDED, OURS},
    {"Conv2D [1,3,3,4] [2,2,2,6] " STRIDED, SINGLE | OURS},
    {"Conv2D [2,2,4,3] [2,2,2,3] strides=[1,1,1,1] dilations=[1,1,2,1] data_format=NCHW "
     "padding=EXPLICIT explicit_paddings=[0,0,0,0,1,0,2,1]", SINGLE | OURS},
    {"Conv2DBackpropInput #[4]1,4,3,2 [3,2,2,3] [1,2,3,3] " STRIDED},
    {"Conv3D [1,2,3,2,2] [2,2,1,2,2] " STRIDED_3D, TWICE | OURS},
    {"DepthwiseConv2dNative [1,3,3,2] [2,2,2,2] strides=[1,2,2,1] padding=SAME"},
    {"DepthwiseConv2dNative [1,3,3,2] [2,2,2,1] strides=[1,1,1,1] padding=VALID", TWICE | OURS},
    {"Dilation2D [1,3,3,2] [2,2,2] rates=[1,1,1,1] " STRIDED, OURS}, {"AvgPool [1,3,3,2] " POOLED},
    {"AvgPool [1,3,3,2] " POOLED, TWICE | OURS}, {"AvgPool3D [1,2,3,2,2] " POOLED_3D, SINGLE},
    {"AvgPool3D [1,2,3,2,2] " POOLED_3D, TWICE | OURS}, {"MaxPool [1,3,3,2] " POOLED},
    {"MaxPool [1,3,3,2] " POOLED, TWICE | OURS},
    {"MaxPool [1,2,3,3] ksize=[1,1,2,2] strides=[1,1,1,2] padding=SAME data_format=NCHW", OURS},
    {"MaxPoolV2 [1,3,3,2] #[4]1,2,2,1 #[4]1,1,2,1 padding=VALID"},
    {"MaxPoolWithArgmax [1,3,3,2] " POOLED, FIRST | OURS},
    {"MaxPool3D [1,2,3,2,2] " POOLED_3D, SINGLE},
    {"LRN [1,2,1,5] depth_radius=1 alpha=0.5", SINGLE | OURS},
    {"FusedBatchNormV3 " NORMALIZED " is_training=true", SINGLE | FIRST},
    {"FusedBatchNormV3 " NORMALIZED " is_training=false", SINGLE | FIRST},
    {"FusedBatchNormV2 " NORMALIZED " is_training=true", SINGLE | FIRST | OURS},
    {"FusedBatchNorm [2,3,2,2] [3] [3] =[3] =[3] is_training=false data_format=NCHW",
     SINGLE | FIRST | OURS},
    {"ResizeBilinear [1,2,3,2] #[2]3,5 half_pixel_centers=true", SINGLE},
    {"ResizeBicubic [1,3,3,1] #[2]4,2 align_corners=true", SINGLE},
    {"ResizeNearestNeighbor [1,2,3,2] #[2]5,2"},
};
// clang-format on

enum {
    MAX_PORTS = 8,
    MAX_VALUES = 16,
};

// An example that is being checked: the sum of `ys` times `weights`, as a function of `xs`.
typedef struct Trial {
    const Example *example;
    TF_Graph *graph;
    TF_DataType dtype;
    int name_count;
    TF_Output xs[MAX_PORTS];
    TF_Tensor *x_values[MAX_PORTS];
    int x_count;
    TF_Output ys[MAX_PORTS];
    TF_Tensor *weights[MAX_PORTS];
    int y_count;
} Trial;

static void assert_fine(const Trial *trial) {
    ck_assert_msg(TF_GetCode(status) == TF_OK, "%s: %s", trial->example->node, TF_Message(status));
}

static const char *next_name(Trial *trial) {
    static char name[16];
    snprintf(name, sizeof name, "n%d", trial->name_count++);
    return name;
}

static double get(const TF_Tensor *tensor, int64_t i) {
    void *data = TF_TensorData(tensor);
    return TF_TensorType(tensor) == TF_FLOAT ? ((float *)data)[i] : ((double *)data)[i];
}

static void set(TF_Tensor *tensor, int64_t i, double value) {
    if (TF_TensorType(tensor) == TF_FLOAT)
        ((float *)TF_TensorData(tensor))[i] = (float)value;
    else
        ((double *)TF_TensorData(tensor))[i] = value;
}

// Steps of the golden ratio keep values apart, and so away from the ties at which slopes break.
static TF_Tensor *scatter_values(Trial *trial, TF_Tensor *tensor, double low, double high) {
    double place = 0.137 * ++trial->name_count;
    for (int64_t i = 0; i < TF_TensorElementCount(tensor); i++) {
        place = fmod(place + 0.6180339887, 1);
        set(tensor, i, low + place * (high - low));
    }
    return tensor;
}

// Reads numbers with commas between them, and moves past them and one more character.
static int read_numbers(const char **text, int64_t *ret) {
    int count = 0;
    for (char *end; isdigit(**text) || **text == '-'; *text = end + (*end == ','))
        ret[count++] = strtol(*text, &end, 10);
    *text += **text != '\0';
    return count;
}

static TF_Output add_x(Trial *trial, const int64_t *dims, int rank, double low, double high) {
    TF_Tensor *values = make_tensor(trial->dtype, NULL, dims, rank);
    trial->x_values[trial->x_count] = scatter_values(trial, values, low, high);
    // Every other x leaves its shape to be found at run time.
    TF_Output x = add_placeholder(trial->graph, next_name(trial), trial->dtype, dims,
                                  (trial->x_count + (trial->example - examples)) % 2 ? -1 : rank);
    return trial->xs[trial->x_count++] = x;
}

static TF_Output add_typed(Trial *trial, const char *type, TF_DataType result,
                           const TF_Output *inputs, int count) {
    TF_OperationDescription *node = describe(trial->graph, type, next_name(trial), inputs, count);
    TF_SetAttrType(node, "Tout", result);
    return finish(node);
}

static TF_Tensor *read_integers(const char *text, TF_DataType dtype, const int64_t *dims,
                                int rank) {
    int64_t values[MAX_VALUES];
    int count = read_numbers(&text, values);
    TF_Tensor *tensor = make_tensor(dtype, NULL, dims, rank);
    for (int i = 0; i < count; i++) {
        if (dtype == TF_BOOL)
            ((bool *)TF_TensorData(tensor))[i] = values[i];
        else
            ((int32_t *)TF_TensorData(tensor))[i] = (int32_t)values[i];
    }
    return tensor;
}

static TF_Output read_input(Trial *trial, const char *word) {
    const char *rest = strchr(word, '[') + 1;
    int64_t dims[MAX_VALUES];
    int rank = read_numbers(&rest, dims);
    TF_Tensor *constant = NULL;
    TF_Output real;
    switch (*word) {
    case '[':
        return add_x(trial, dims, rank, -0.9, 0.9);
    case '+':
        return add_x(trial, dims, rank, 0.2, 0.8);
    case '>':
        return add_x(trial, dims, rank, 1.2, 2);
    case 'z':
        real = add_x(trial, dims, rank, 0.2, 0.9);
        return add_typed(trial, "Complex", TF_COMPLEX128,
                         OUTPUTS(real, add_x(trial, dims, rank, -0.9, 0.9)));
    case 'p':
        real = add_x(trial, dims, rank, -0.9, 0.9);
        return add_op(trial->graph, "Softmax", next_name(trial), &real, 1);
    case '=':
        constant = scatter_values(trial, make_tensor(trial->dtype, NULL, dims, rank), 0.2, 0.8);
        break;
    default:
        constant = read_integers(rest, *word == '#' ? TF_INT32 : TF_BOOL, dims, rank);
    }
    return add_const(trial->graph, next_name(trial), constant);
}

static void read_attr(TF_OperationDescription *node, char *word) {
    char *sign = strchr(word, '=');
    const char *text = sign + 1;
    *sign = '\0';
    int64_t values[MAX_VALUES];
    if (*text == '[') {
        text++;
        TF_SetAttrIntList(node, word, values, read_numbers(&text, values));
    } else if (strcmp(text, "true") == 0 || strcmp(text, "false") == 0) {
        TF_SetAttrBool(node, word, *text == 't');
    } else if (!isdigit(*text) && *text != '-') {
        TF_SetAttrString(node, word, text, strlen(text));
    } else if (strchr(text, '.')) {
        TF_SetAttrFloat(node, word, strtof(text, NULL));
    } else {
        TF_SetAttrInt(node, word, strtol(text, NULL, 10));
    }
}

static TF_Operation *read_node(Trial *trial) {
    static const char *const parts[] = {"Angle", "ComplexAbs", "Imag", "Real"};
    char *text = strdup(trial->example->node), *rest = text;
    const char *type = strsep(&rest, " ");
    TF_OperationDescription *node = TF_NewOperation(trial->graph, type, "node");
    TF_Output list[MAX_PORTS];
    int length = -1;
    for (char *word; (word = strsep(&rest, " "));) {
        if (*word == '(') {
            length = 0;
        } else if (*word == ')') {
            TF_AddInputList(node, list, length);
            length = -1;
        } else if (*word != '=' && strchr(word, '=')) {
            read_attr(node, word);
        } else if (length >= 0) {
            list[length++] = read_input(trial, word);
        } else {
            TF_AddInput(node, read_input(trial, word));
        }
    }
    if (strcmp(type, "Complex") == 0)
        TF_SetAttrType(node, "Tout", TF_COMPLEX128);
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (strcmp(type, parts[i]) == 0)
            TF_SetAttrType(node, "Tout", TF_DOUBLE);
    TF_Operation *oper = TF_FinishOperation(node, status);
    assert_fine(trial);
    free(text);
    return oper;
}

static void add_y(Trial *trial, TF_Output y) {
    if (TF_OperationOutputType(y) == TF_COMPLEX128) {
        trial->ys[trial->y_count++] = add_typed(trial, "Real", TF_DOUBLE, &y, 1);
        y = add_typed(trial, "Imag", TF_DOUBLE, &y, 1);
    }
    trial->ys[trial->y_count++] = y;
}

static void fetch(const Trial *trial, TF_Session *session, const TF_Output *outputs, int count,
                  TF_Tensor **ret) {
    TF_SessionRun(session, NULL, trial->xs, trial->x_values, trial->x_count, outputs, ret, count,
                  NULL, 0, NULL, status);
    assert_fine(trial);
}

static double weighted_sum(const Trial *trial, TF_Session *session) {
    TF_Tensor *ys[MAX_PORTS];
    fetch(trial, session, trial->ys, trial->y_count, ys);
    double sum = 0;
    for (int i = 0; i < trial->y_count; i++) {
        for (int64_t k = 0; k < TF_TensorElementCount(ys[i]); k++)
            sum += get(ys[i], k) * get(trial->weights[i], k);
        TF_DeleteTensor(ys[i]);
    }
    return sum;
}

// Chooses the weights, and adds the gradients of the sum that they make.
static void differentiate(Trial *trial, TF_Session *session, TF_Output *ret) {
    TF_Output weights[MAX_PORTS];
    TF_Tensor *ys[MAX_PORTS];
    fetch(trial, session, trial->ys, trial->y_count, ys);
    for (int i = 0; i < trial->y_count; i++) {
        int64_t dims[MAX_VALUES];
        int rank = TF_NumDims(ys[i]);
        for (int k = 0; k < rank; k++)
            dims[k] = TF_Dim(ys[i], k);
        TF_DataType dtype = TF_TensorType(ys[i]);
        TF_DeleteTensor(ys[i]);
        trial->weights[i] = scatter_values(trial, make_tensor(dtype, NULL, dims, rank), -1, 1);
        weights[i] = add_const(trial->graph, next_name(trial),
                               make_tensor(dtype, TF_TensorData(trial->weights[i]), dims, rank));
    }
    TF_AddGradients(trial->graph, trial->ys, trial->y_count, trial->xs, trial->x_count, weights,
                    status, ret);
    assert_fine(trial);
}

static void compare_slopes(const Trial *trial, TF_Session *session, int index, TF_Output gradient) {
    TF_Tensor *x = trial->x_values[index], *slopes = NULL;
    ck_assert_msg(gradient.oper, "%s: x %d has no gradient", trial->example->node, index);
    fetch(trial, session, &gradient, 1, &slopes);
    ck_assert_int_eq(TF_NumDims(slopes), TF_NumDims(x));
    for (int i = 0; i < TF_NumDims(x); i++)
        ck_assert_int_eq(TF_Dim(slopes, i), TF_Dim(x, i));
    double step = trial->dtype == TF_FLOAT ? 4e-3 : 1e-6;
    double tolerance = trial->dtype == TF_FLOAT ? 2e-3 : 1e-6;
    for (int64_t i = 0; i < TF_TensorElementCount(x); i++) {
        double value = get(x, i);
        set(x, i, value + step);
        double above = weighted_sum(trial, session);
        set(x, i, value - step);
        double expected = (above - weighted_sum(trial, session)) / (2 * step);
        set(x, i, value);
        ck_assert_msg(fabs(get(slopes, i) - expected) <= tolerance * fmax(1, fabs(expected)),
                      "%s: element %d of x %d has slope %g, not %g", trial->example->node, (int)i,
                      index, expected, get(slopes, i));
    }
    TF_DeleteTensor(slopes);
}

// Leaves the gradients as the ys.
static void check_gradients(Trial *trial, TF_Session *session) {
    TF_Output gradients[MAX_PORTS];
    differentiate(trial, session, gradients);
    for (int i = 0; i < trial->x_count; i++)
        compare_slopes(trial, session, i, gradients[i]);
    for (int i = 0; i < trial->y_count; i++)
        TF_DeleteTensor(trial->weights[i]);
    memcpy(trial->ys, gradients, sizeof gradients);
    trial->y_count = trial->x_count;
}

static void check_example(const Example *example) {
    Trial trial = {example, TF_NewGraph(), example->flags & SINGLE ? TF_FLOAT : TF_DOUBLE};
    TF_Operation *node = read_node(&trial);
    for (int i = 0; i < (example->flags & FIRST ? 1 : TF_OperationNumOutputs(node)); i++) {
        TF_Output y = {node, i};
        // Squaring makes the gradient that enters the node depend on the xs.
        add_y(&trial, example->flags & TWICE ? add_op(trial.graph, "Square", "square", &y, 1) : y);
    }
    TF_Session *session = open_session(trial.graph);
    check_gradients(&trial, session);
    if (example->flags & TWICE)
        check_gradients(&trial, session);
    close_session(session);
    for (int i = 0; i < trial.x_count; i++)
        TF_DeleteTensor(trial.x_values[i]);
    TF_DeleteGraph(trial.graph);
}

enum {
    GROUPS = 8 // each with a daemon of its own
};

START_TEST(gradients_agree_with_finite_differences) {
    for (size_t i = _i; i < sizeof examples / sizeof *examples; i += GROUPS)
        if (on_tfd() || !(examples[i].flags & OURS))
            check_example(&examples[i]);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("gradient rules");
    TCase *tcase = tcase_create("rules");
    tcase_add_checked_fixture(tcase, building_setup, building_teardown);
    tcase_add_loop_test(tcase, gradients_agree_with_finite_differences, 0, GROUPS);
    suite_add_tcase(suite, tcase);
    return suite;
}
