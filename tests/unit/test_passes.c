// That the passes for speed apply, and that any of them can be left out. The conformance
// cases compare their answers with TensorFlow's.
#include <math.h>
#include <stdio.h>

#include "ops/resources.h"
#include "ops/weight_cache.h"
#include "runtime/executor.h"
#include "runtime/parts.h"
#include "runtime/planner.h"
#include "unit/graph_text.h"

#define OP(name, op, inputs) NODE(name, op, "input: [" inputs "]")
#define OP_WITH(name, op, inputs, attrs) NODE(name, op, "input: [" inputs "] " attrs)
#define FLOAT(name, number) CONSTANT(name, "FLOAT", "float_val: " #number)
#define INT(name, number) CONSTANT(name, "INT32", "int_val: " #number)
#define INTS(name, count, numbers)                                                                 \
    CONSTANT(name, "INT32", OF_SHAPE(DIM(count)) "int_val: [" numbers "]")
#define WEIGHTS(name, dims)                                                                        \
    CONSTANT(name, "FLOAT", OF_SHAPE(dims) "float_val: [0.3, -0.7, 0.5, 0.9, -0.2, 0.6, -0.4, 0.1]")
#define MEAN(name, input) OP_WITH(name, "Mean", "'" input "', 'last'", ATTR("keep_dims", "b: true"))
#define OF_FLOATS TYPE("element_dtype", "FLOAT")

// A value that a frame carries. The body reads NAME_now:1, and gives `next`.
#define CARRIED(frame, name, first, next)                                                          \
    OP_WITH(name "_in", "Enter", "'" first "'", ATTR("frame_name", "s: '" frame "'"))              \
    OP_WITH(name, "Merge", "'" name "_in', '" name "_next'", ATTR("N", "i: 2"))                    \
    OP(name "_now", "Switch", "'" name "', '" frame "'")                                           \
    OP(name "_next", "NextIteration", "'" next "'")
// The body reads NAME_FRAME.
#define INVARIANT(frame, name)                                                                     \
    OP_WITH(name "_" frame, "Enter", "'" name "'",                                                 \
            ATTR("frame_name", "s: '" frame "'") ATTR("is_constant", "b: true"))

// clang-format off
static const char recurrent_layer[] =
    PLACEHOLDER("x", "FLOAT", DIM(5) DIM(1) DIM(2))
    INT("zero", 0) INT("one", 1) INT("five", 5) INT("any", -1)
    WEIGHTS("w", DIM(2) DIM(8)) WEIGHTS("u", DIM(8) DIM(8)) WEIGHTS("first", DIM(1) DIM(8))
    INTS("shape", 2, "1, 8")
    OP("inputs", "TensorListFromTensor", "'x', 'any'")
    OP_WITH("blank", "TensorListReserve", "'shape', 'five'", OF_FLOATS)
    INVARIANT("in", "one") INVARIANT("in", "five") INVARIANT("in", "any") INVARIANT("in", "w") INVARIANT("in", "u")
    INVARIANT("in", "inputs")
    CARRIED("in", "trip", "zero", "later_trip") CARRIED("in", "i", "zero", "later_i")
    CARRIED("in", "h", "first", "new_h") CARRIED("in", "outputs", "blank", "new_outputs")
    OP("may_go_on", "Less", "'trip', 'five_in'") OP("has_more", "Less", "'i', 'five_in'")
    OP("both", "LogicalAnd", "'may_go_on', 'has_more'") OP("in", "LoopCond", "'both'")
    OP("later_trip", "AddV2", "'trip_now:1', 'one_in'") OP("later_i", "AddV2", "'i_now:1', 'one_in'")
    OP_WITH("item", "TensorListGetItem", "'inputs_in', 'i_now:1', 'any_in'", OF_FLOATS)
    OP("of_item", "MatMul", "'item', 'w_in'") OP("of_h", "MatMul", "'h_now:1', 'u_in'")
    OP("sum", "AddV2", "'of_item', 'of_h'") OP("gate", "Sigmoid", "'sum'")
    OP("fresh", "Tanh", "'sum'") OP("new_h", "Mul", "'gate', 'fresh'")
    OP("new_outputs", "TensorListSetItem", "'outputs_now:1', 'i_now:1', 'new_h'")
    OP("all", "Exit", "'outputs_now'")
    OP_WITH("y", "TensorListStack", "'all', 'shape'", OF_FLOATS);

#define LONG_LAYER(f, source)                                                                      \
    OP(f "x", "TensorListFromTensor", "'" source "', 'any'")                                       \
    INVARIANT(f, "one") INVARIANT(f, "trips") INVARIANT(f, "any") INVARIANT(f, "w")                \
    INVARIANT(f, f "x") CARRIED(f, f "i", "zero", f "j") CARRIED(f, f "h", "first", f "g")         \
    CARRIED(f, f "y", "blank", f "z") OP(f "j", "AddV2", "'" f "i_now:1', 'one_" f "'")            \
    OP(f "more", "Less", "'" f "i', 'trips_" f "'") OP(f, "LoopCond", "'" f "more'")               \
    OP_WITH(f "item", "TensorListGetItem", "'" f "x_" f "', '" f "i_now:1', 'any_" f "'", OF_FLOATS) \
    OP(f "p", "MatMul", "'" f "item', 'w_" f "'") OP(f "q", "MatMul", "'" f "h_now:1', 'w_" f "'") \
    OP(f "sum", "AddV2", "'" f "p', '" f "q'") OP(f "g", "Sigmoid", "'" f "sum'")                  \
    OP(f "z", "TensorListSetItem", "'" f "y_now:1', '" f "i_now:1', '" f "g'")                     \
    OP(f "all", "Exit", "'" f "y_now'")                                                            \
    OP_WITH(f "rows", "TensorListStack", "'" f "all', 'shape'", OF_FLOATS)
#define LONG_LAYERS(second_source)                                                                 \
    PLACEHOLDER("x", "FLOAT", DIM(40) DIM(1) DIM(200))                                             \
    INT("zero", 0) INT("one", 1) INT("trips", 40) INT("any", -1) INTS("shape", 2, "1, 200")        \
    CONSTANT("w", "FLOAT", OF_SHAPE(DIM(200) DIM(200)) "float_val: [0.3, -0.7, 0.001]")            \
    WEIGHTS("first", DIM(1) DIM(200))                                                              \
    OP_WITH("blank", "TensorListReserve", "'shape', 'trips'", OF_FLOATS)                           \
    LONG_LAYER("a", "x") LONG_LAYER("b", second_source) OP("y", "Sub", "'arows', 'brows'")
static const char stacked_layers[] = LONG_LAYERS("arows");
static const char separate_layers[] = LONG_LAYERS("x");

static const char attention_layer[] =
    PLACEHOLDER("x", "FLOAT", DIM(1) DIM(9) DIM(8))
    WEIGHTS("w", DIM(8) DIM(2) DIM(4)) WEIGHTS("b", DIM(2) DIM(4))
    INTS("swap", 4, "0, 2, 1, 3") FLOAT("root", 2)
    OP_WITH("product", "Einsum", "'x', 'w'", ATTR("N", "i: 2") ATTR("equation", "s: 'abc,cde->abde'"))
    OP("heads", "AddV2", "'product', 'b'") OP("squashed", "Tanh", "'heads'")
    OP("negated", "Neg", "'heads'") OP("squared", "Square", "'heads'")
    OP("q", "Transpose", "'squashed', 'swap'") OP("k", "Transpose", "'negated', 'swap'")
    OP("v", "Transpose", "'squared', 'swap'")
    OP_WITH("scores", "BatchMatMulV2", "'q', 'k'", ATTR("adj_y", "b: true"))
    OP("scaled", "RealDiv", "'scores', 'root'") OP("shares", "Softmax", "'scaled'")
    OP("mixed", "BatchMatMulV2", "'shares', 'v'") OP("y", "Transpose", "'mixed', 'swap'");

static const char dense_layer[] =
    PLACEHOLDER("x", "FLOAT", DIM(1) DIM(9) DIM(8))
    WEIGHTS("w", DIM(8) DIM(8)) WEIGHTS("b", DIM(8))
    INTS("same", 3, "0, 1, 2") INTS("flat", 2, "9, 8") INTS("full", 3, "1, 9, 8") INT("last", -1)
    FLOAT("half", 0.5) FLOAT("one", 1) FLOAT("root", 1.4142135)
    MEAN("mean", "x") OP("centred", "Sub", "'x', 'mean'") OP("squares", "Square", "'centred'")
    MEAN("variance", "squares") OP("factor", "Rsqrt", "'variance'")
    OP("normal", "Mul", "'centred', 'factor'")
    OP("unmoved", "Transpose", "'normal', 'same'") OP("rows", "Reshape", "'unmoved', 'flat'")
    OP("product", "MatMul", "'rows', 'w'") OP("tokens", "Reshape", "'product', 'full'")
    OP("z", "BiasAdd", "'tokens', 'b'")
    OP("argument", "RealDiv", "'z', 'root'") OP("erf", "Erf", "'argument'")
    OP("raised", "AddV2", "'one', 'erf'") OP("halved", "Mul", "'half', 'z'")
    OP("gelu", "Mul", "'halved', 'raised'") OP("y", "Cumsum", "'gelu', 'last'");

#define ONES ATTR("strides", "list { i: [1, 1, 1, 1] }") ATTR("padding", "s: 'SAME'")
#define MEAN_OVER(name, input, axes) OP_WITH(name, "Mean", "'" input "', '" axes "'", ATTR("keep_dims", "b: true"))
#define IMAGE_LAYERS                                                                               \
    PLACEHOLDER("x", "FLOAT", DIM(16) DIM(32) DIM(32) DIM(1))                                      \
    WEIGHTS("w", DIM(1) DIM(1) DIM(1) DIM(32)) WEIGHTS("d", DIM(3) DIM(3) DIM(32) DIM(1))          \
    INTS("pixels", 2, "1, 2") INTS("flat", 2, "16, 64") INT("last", -1) INT("first", 0)            \
    OP_WITH("product", "Conv2D", "'x', 'w'", ONES) OP("wide", "Relu", "'product'")                 \
    OP_WITH("blurred", "DepthwiseConv2dNative", "'wide', 'd'", ONES)                               \
    OP("image", "Relu6", "'blurred'")
#define JOINED_AND_POOLED(input)                                                                   \
    OP_WITH("both", "ConcatV2", "'" input "', 'image', 'last'", ATTR("N", "i: 2"))                 \
    MEAN_OVER("pooled", "both", "pixels") OP("rows", "Reshape", "'pooled', 'flat'")

// Two values leave the parts, for ops that mix the items.
static const char image_batch[] = IMAGE_LAYERS
    MEAN_OVER("level", "image", "pixels") OP("gated", "Mul", "'image', 'level'")
    JOINED_AND_POOLED("gated")
    OP("running", "Cumsum", "'rows', 'first'") MEAN_OVER("overall", "level", "first")
    OP_WITH("twice", "ConcatV2", "'overall', 'overall', 'last'", ATTR("N", "i: 2"))
    OP("y", "Sub", "'running', 'twice'");

// The items do not share this constant.
static const char weighted_batch[] = IMAGE_LAYERS
    WEIGHTS("factors", DIM(16) DIM(1) DIM(1) DIM(1)) OP("weighted", "Mul", "'image', 'factors'")
    JOINED_AND_POOLED("weighted") OP("y", "Identity", "'rows'");

// One query is ranked against many rows, which are too many to divide evenly.
static const char ranked_rows[] =
    PLACEHOLDER("x", "FLOAT", DIM(4099) DIM(8)) INT("last", -1) INTS("both", 2, "0, 1")
    INTS("corner", 2, "0, 0") INTS("one_row", 2, "1, 8") INTS("all_rows", 2, "4099, 1")
    WEIGHTS("w", DIM(16) DIM(8))
    OP("query", "Slice", "'x', 'corner', 'one_row'") OP("queries", "Tile", "'query', 'all_rows'")
    OP_WITH("pairs", "ConcatV2", "'queries', 'x', 'last'", ATTR("N", "i: 2"))
    OP("product", "MatMul", "'pairs', 'w'") OP("hidden", "Relu", "'product'")
    OP("shares", "Softmax", "'hidden'") OP("y", "Max", "'shares', 'both'");

// Attention stays whole: within the parts, or outside them where its values mix the items.
#define ATTENDING_TO(values)                                                                       \
    PLACEHOLDER("x", "FLOAT", DIM(24) DIM(64) DIM(32)) INT("first", 0) INT("last", -1)             \
    OP("k", "Cumprod", "'x', 'last'")                                                              \
    OP_WITH("scores", "BatchMatMulV2", "'x', 'k'", ATTR("adj_y", "b: true"))                       \
    OP("shares", "Softmax", "'scores'") values OP("mixed", "BatchMatMulV2", "'shares', 'v'")       \
    OP("y", "Mean", "'mixed', 'last'")
static const char attending_batch[] = ATTENDING_TO(OP("v", "Tanh", "'x'"));
static const char attending_across[] = ATTENDING_TO(OP("v", "Cumprod", "'k', 'first'"));

#define TWOS ATTR("strides", "list { i: [1, 2, 2, 1] }") ATTR("padding", "s: 'SAME'")
static const char end_of_stage[] =
    PLACEHOLDER("x", "FLOAT", DIM(1) DIM(6) DIM(7) DIM(2))
    WEIGHTS("w", DIM(3) DIM(3) DIM(2) DIM(2)) WEIGHTS("v", DIM(1) DIM(1) DIM(2) DIM(2))
    OP_WITH("spread", "Conv2D", "'x', 'w'", ONES) OP("inner", "Relu", "'spread'")
    OP_WITH("mixed", "Conv2D", "'inner', 'v'", ONES) OP("sum", "AddV2", "'mixed', 'x'")
    OP_WITH("sampled", "Conv2D", "'sum', 'v'", TWOS) OP("y", "Relu", "'sampled'");

static const char mobile_blocks[] =
    PLACEHOLDER("x", "FLOAT", DIM(1) DIM(9) DIM(8) DIM(3))
    WEIGHTS("stem", DIM(3) DIM(3) DIM(3) DIM(8)) WEIGHTS("d", DIM(3) DIM(3) DIM(8) DIM(1))
    WEIGHTS("down", DIM(1) DIM(1) DIM(8) DIM(2)) WEIGHTS("up", DIM(1) DIM(1) DIM(2) DIM(8))
    OP_WITH("a", "Conv2D", "'x', 'stem'", TWOS) OP("b", "Tanh", "'a'")
    OP_WITH("c", "DepthwiseConv2dNative", "'b', 'd'", ONES) OP("e", "Relu6", "'c'")
    OP_WITH("narrow", "Conv2D", "'e', 'down'", ONES) OP("f", "Tanh", "'narrow'")
    OP_WITH("g", "Conv2D", "'f', 'up'", ONES) OP("h", "Relu6", "'g'")
    OP_WITH("i", "DepthwiseConv2dNative", "'h', 'd'", ONES) OP("j", "Relu6", "'i'")
    OP_WITH("k", "Conv2D", "'j', 'down'", ONES) OP("y", "AddV2", "'k', 'f'");

// Each branch is whole before its twin begins, and only the twins read the second half.
#define BRANCH(name, half)                                                                         \
    OP_WITH(name "_halves", "Unpack", "'x'", ATTR("num", "i: 2"))                                  \
    OP(name "_sums", "Cumsum", "'" name "_halves:" #half "', 'last'")                              \
    OP(name, "Cumprod", "'" name "_sums', 'last'")
static const char twin_branches[] =
    PLACEHOLDER("x", "FLOAT", DIM(2) DIM(3)) INT("last", -1)
    BRANCH("a", 0) BRANCH("b", 1) BRANCH("c", 1) BRANCH("d", 0)
    OP_WITH("y", "Pack", "'a', 'b', 'c', 'd'", ATTR("N", "i: 4"));

// The inner join has only parts of its own. The outer one must copy `a`, which is read again.
static const char nested_joins[] =
    PLACEHOLDER("x", "FLOAT", DIM(1) DIM(16)) INT("last", -1) INT("first", 0) INTS("row", 1, "16")
    OP("a", "Cumsum", "'x', 'last'") OP("b", "Cumprod", "'x', 'last'")
    OP("c", "Cumsum", "'a', 'last'") OP("d", "Cumsum", "'b', 'last'")
    OP("c_row", "Reshape", "'c', 'row'") OP("d_row", "Reshape", "'d', 'row'")
    OP_WITH("inner", "Pack", "'c_row', 'd_row'", ATTR("N", "i: 2"))
    OP_WITH("outer", "ConcatV2", "'a', 'inner', 'first'", ATTR("N", "i: 2"))
    OP("squashed", "Tanh", "'outer'") OP("z", "Cumsum", "'squashed', 'first'")
    OP("y", "Mul", "'z', 'a'");

// As a converter from channels first writes a residual block, and the pooling after it.
static const char converted_block[] =
    PLACEHOLDER("x", "FLOAT", DIM(1) DIM(5) DIM(4) DIM(2))
    INTS("first", 4, "0, 3, 1, 2") INTS("last", 4, "0, 2, 3, 1") INTS("pixels", 2, "2, 3")
    CONSTANT("margins", "INT32", OF_SHAPE(DIM(4) DIM(2)) "int_val: [0, 0, 0, 0, 1, 1, 1, 1]")
    WEIGHTS("w", DIM(3) DIM(3) DIM(2) DIM(8)) WEIGHTS("v", DIM(3) DIM(3) DIM(8) DIM(8))
    WEIGHTS("scale", DIM(8) DIM(1) DIM(1))
    OP_WITH("a", "Conv2D", "'x', 'w'", ONES) OP("a_planes", "Transpose", "'a', 'first'")
    OP("scaled", "Mul", "'a_planes', 'scale'") OP("inner", "Relu", "'scaled'")
    OP("padded", "Pad", "'inner', 'margins'") OP("image", "Transpose", "'padded', 'last'")
    OP_WITH("b", "Conv2D", "'image', 'v'",
            ATTR("strides", "list { i: [1, 1, 1, 1] }") ATTR("padding", "s: 'VALID'"))
    OP("b_planes", "Transpose", "'b', 'first'") OP("sum", "AddV2", "'b_planes', 'inner'")
    OP("y", "Max", "'sum', 'pixels'");

#define NCHW ATTR("data_format", "s: 'NCHW'")
static const char planar_layers[] =
    PLACEHOLDER("x", "FLOAT", DIM(1) DIM(2) DIM(6) DIM(5))
    WEIGHTS("w", DIM(3) DIM(3) DIM(2) DIM(8)) WEIGHTS("b", DIM(8))
    OP_WITH("product", "Conv2D", "'x', 'w'", ONES NCHW)
    OP_WITH("biased", "BiasAdd", "'product', 'b'", NCHW) OP("positive", "Relu", "'biased'")
    OP_WITH("y", "MaxPool", "'positive'", ONES NCHW ATTR("ksize", "list { i: [1, 1, 2, 3] }"));

// The transpose could only be moved, to where it would part the product from its activation.
static const char turned_once[] =
    PLACEHOLDER("x", "FLOAT", DIM(3) DIM(8)) WEIGHTS("w", DIM(8) DIM(4))
    INTS("swap", 2, "1, 0") INTS("twice", 2, "2, 1")
    OP("product", "MatMul", "'x', 'w'") OP("squashed", "Tanh", "'product'")
    OP("turned", "Transpose", "'squashed', 'swap'") OP("y", "Tile", "'turned', 'twice'");

static const char transposed_layer[] =
    PLACEHOLDER("x", "FLOAT", DIM(1) DIM(3) DIM(4) DIM(2)) INTS("sizes", 4, "1, 6, 7, 16")
    WEIGHTS("w", DIM(3) DIM(3) DIM(16) DIM(2)) WEIGHTS("b", DIM(16))
    OP_WITH("product", "Conv2DBackpropInput", "'sizes', 'w', 'x'",
            ATTR("strides", "list { i: [1, 2, 2, 1] }") ATTR("padding", "s: 'SAME'"))
    OP("scaled", "Mul", "'product', 'b'") OP("biased", "BiasAdd", "'scaled', 'b'")
    OP("y", "Relu", "'biased'");

static const char padded_pool[] =
    PLACEHOLDER("x", "FLOAT", DIM(1) DIM(4) DIM(5) DIM(8))
    CONSTANT("margins", "INT32", OF_SHAPE(DIM(4) DIM(2)) "int_val: [0, 0, 1, 1, 0, 2, 0, 0]")
    OP("padded", "Pad", "'x', 'margins'")
    OP_WITH("y", "MaxPool", "'padded'", ATTR("strides", "list { i: [1, 1, 1, 1] }")
            ATTR("padding", "s: 'VALID'") ATTR("ksize", "list { i: [1, 2, 3, 1] }"));

static const char centred_groups[] =
    PLACEHOLDER("x", "FLOAT", DIM(2) DIM(20) DIM(3) DIM(2)) INTS("axes", 2, "1, 3")
    MEAN_OVER("mean", "x", "axes") OP("y", "Sub", "'x', 'mean'");

// Two gates read the same phases of a sequence.
#define OF_PHASES(name, weights)                                                                   \
    OP_WITH(name "_rows", "Conv2D", "'rows', '" weights "'",                                       \
            ATTR("strides", "list { i: [1, 1, 1, 1] }") ATTR("padding", "s: 'VALID'"))             \
    OP_WITH(name "_phases", "Squeeze", "'" name "_rows'", ATTR("squeeze_dims", "list { i: 1 }"))   \
    OP(name, "BatchToSpaceND", "'" name "_phases', 'rate', 'crops'")
static const char dilated_gates[] =
    PLACEHOLDER("x", "FLOAT", DIM(1) DIM(7) DIM(2)) INTS("rate", 1, "2") INT("one", 1)
    CONSTANT("margins", "INT32", OF_SHAPE(DIM(1) DIM(2)) "int_val: [2, 3]")
    CONSTANT("crops", "INT32", OF_SHAPE(DIM(1) DIM(2)) "int_val: [0, 1]")
    WEIGHTS("w", DIM(1) DIM(3) DIM(2) DIM(2)) WEIGHTS("v", DIM(1) DIM(3) DIM(2) DIM(1))
    OP("phases", "SpaceToBatchND", "'x', 'rate', 'margins'") OP("rows", "ExpandDims", "'phases', 'one'")
    OF_PHASES("a", "w") OF_PHASES("b", "v")
    OP("fresh", "Tanh", "'a'") OP("gate", "Sigmoid", "'b'") OP("y", "Mul", "'fresh', 'gate'");

static const char volume_layer[] =
    PLACEHOLDER("x", "FLOAT", DIM(1) DIM(3) DIM(3) DIM(3) DIM(2))
    WEIGHTS("w", DIM(2) DIM(2) DIM(2) DIM(2) DIM(8)) WEIGHTS("b", DIM(8))
    OP_WITH("product", "Conv3D", "'x', 'w'",
            ATTR("strides", "list { i: [1, 1, 1, 1, 1] }") ATTR("padding", "s: 'SAME'"))
    OP("biased", "BiasAdd", "'product', 'b'") OP("y", "Relu", "'biased'");

static const char heads_last[] =
    PLACEHOLDER("x", "FLOAT", DIM(8) DIM(2) DIM(3))
    OP_WITH("y", "Einsum", "'x', 'x'", ATTR("N", "i: 2") ATTR("equation", "s: 'ind,jnd->ijn'"));
// clang-format on

static const struct {
    const char *text;
    const char *steps;
    bool has_team;
} layers[] = {
    {recurrent_layer, "Blank BatchMatMulV2 Cell Cell Loop Less Switch GetRow FusedMatMul Pointwise "
                      "AddV2 PutRow Carry Repeat"},
    {stacked_layers,
     "Blank BatchMatMulV2 Blank Fork Cell Cell Loop Less Switch GetRow FusedMatMul AddV2 PutRow "
     "Announce Carry Repeat SecondStrand Blank Cell Cell Loop Less Switch DuePart(BatchMatMulV2 "
     "Give) GetRow FusedMatMul AddV2 PutRow Carry Repeat Join Sub",
     true},
    {separate_layers,
     "Blank BatchMatMulV2 Blank BatchMatMulV2 Fork Cell Cell Loop Less Switch GetRow FusedMatMul "
     "AddV2 PutRow Carry Repeat SecondStrand Cell Cell Loop Less Switch GetRow FusedMatMul AddV2 "
     "PutRow Carry Repeat Join Sub",
     true},
    {attention_layer, "Reshape FusedMatMul Tanh Neg Square Attention"},
    {dense_layer, "Pointwise FusedMatMul Cumsum"},
    {image_batch,
     "InParts(FusedExpansion Mean Mul ConcatV2 Mean Give Give) Cumsum Mean ConcatV2 Sub"},
    {ranked_rows, "Slice InParts(Tile ConcatV2 FusedMatMul Pointwise Max Give) Max"},
    {attending_batch, "InParts(Cumprod Tanh Attention Mean Give)"},
    {attending_across, "Cumprod Cumprod Attention Mean"},
    {end_of_stage, "FusedConv2D StridedSlice FusedConv2D FusedConv2D"},
    {mobile_blocks, "FusedExpansion FusedExpansion"},
    {weighted_batch, "InParts(FusedExpansion Mul ConcatV2 Mean Give)"},
    {twin_branches, "Unpack Cumsum Cumprod Cumsum Cumprod Pack"},
    {nested_joins, "Cumsum Cumsum Cumprod Cumsum ConcatV2 Tanh Cumsum Mul"},
    {converted_block, "FusedConv2D FusedConv2D Max Reshape"},
    {planar_layers, "Transpose FusedConv2D MaxPool Transpose"},
    {turned_once, "FusedMatMul Transpose Tile"},
    {dilated_gates, "Reshape FusedConv2D Reshape FusedConv2D Mul"},
    {volume_layer, "FusedConv3D"},
    {transposed_layer, "FusedTransposedConv"},
    {padded_pool, "MaxPool"},
    {centred_groups, "Mean BroadcastTo Sub"},
    {heads_last, "Einsum Transpose"},
};

static const char *const passes[] = {
    "simplify",
    "share_results",
    "index_rows",
    "find_activations",
    "hoist",
    "rewrite_products",
    "fuse",
    "fuse_pointwise",
    "fuse_attention",
    "pin_carried",
    "fuse_expansions",
    "split_batches",
    "stride_early",
    "join_in_place",
    "put_channels_last",
    "cancel_transposes",
    "restore_dilation",
    "overlap_loops",
    "pad_pools",
    "lengthen_rows",
};

typedef struct Outcome {
    char steps[1024];
    Tensor y;
} Outcome;

static void outcome_done(Outcome *outcome) {
    tensor_done(&outcome->y);
}

static void write_step(Outcome *outcome, const char *gap, const char *text) {
    size_t used = strlen(outcome->steps);
    (void)snprintf(outcome->steps + used, sizeof outcome->steps - used, "%s%s", gap, text);
}

static void write_steps(const Plan *plan, Outcome *outcome) {
    for (int i = 0; i < plan->step_count; i++) {
        const Op *op = plan->steps[i].op;
        write_step(outcome, i ? " " : "", op->name);
        if (!(op->flags & OP_RUNS_PLAN))
            continue;
        write_step(outcome, "", "(");
        write_steps(((const PartsRecipe *)op->data)->plan, outcome);
        write_step(outcome, "", ")");
    }
}

static void run_plan(Plan *plan, const Tensor *x, Outcome *ret) {
    write_steps(plan, ret);
    Workspace *workspace = NULL;
    CLEANUP(buffer_unrefp) Buffer *memory = NULL;
    must(workspace_new(plan, &workspace));
    must(buffer_new(workspace_memory_size(plan), &memory));
    workspace_bind_memory(workspace, memory->data);
    must(execute(workspace, x, &(Host){0}, &ret->y));
    workspace_free(workspace);
}

static Outcome run_without(const char *skipped, bool has_team) {
    ck_assert_int_eq(setenv("TFD_SKIP_PASSES", skipped, true), 0);
    CLEANUP(tensor_done) Tensor x = {0};
    must(tensor_new(DT_FLOAT, &tensor_named("x")->shape, &x));
    for (int64_t i = 0; i < tensor_count(&x); i++)
        ((float *)x.data)[i] = sinf((float)(i * i % 9973));
    Planner planner = {graph};
    must(resources_new(&planner.resources));
    must(weight_cache_new(&planner.weights));
    RunRequest request = {&(Port){node_named("x"), 0}, &x, &(Port){node_named("y"), 0},
                          .feed_count = 1, .fetch_count = 1};
    Plan *plan = NULL;
    Outcome outcome = {""};
    must(plan_run(&planner, &request, has_team ? 2 : 1, NULL, &plan));
    run_plan(plan, &x, &outcome);
    plan_unref(plan);
    weight_cache_free(planner.weights);
    resources_free(planner.resources);
    return outcome;
}

START_TEST(a_layer_becomes_a_few_steps) {
    must(import(layers[_i].text));
    CLEANUP(outcome_done) Outcome outcome = run_without("fuse_,nothing", layers[_i].has_team);
    ck_assert_str_eq(outcome.steps, layers[_i].steps);
}
END_TEST

START_TEST(leaving_out_a_pass_changes_the_steps_and_not_the_answer) {
    bool changed = false;
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        graph_teardown();
        graph_setup();
        must(import(layers[i].text));
        CLEANUP(outcome_done) Outcome with = run_without("", layers[i].has_team);
        CLEANUP(outcome_done) Outcome without = run_without(passes[_i], layers[i].has_team);
        changed = changed || !streq(with.steps, without.steps);
        ck_assert(shape_equal(&with.y.shape, &without.y.shape));
        for (int k = 0; k < tensor_count(&with.y); k++)
            ck_assert_float_eq_tol(((float *)with.y.data)[k], ((float *)without.y.data)[k], 1e-5);
    }
    ck_assert(changed);
}
END_TEST

// Each part would copy all of a table of integers, and only its own rows of the indices.
START_TEST(a_fed_table_leaves_shared_memory_once) {
    must(import(PLACEHOLDER("table", "INT32", DIM(100) DIM(64)) PLACEHOLDER("x", "INT32", DIM(4096))
                    INT("first", 0) INT("last", -1) OP("rows", "GatherV2", "'table', 'x', 'first'")
                        OP("y", "Sum", "'rows', 'last'")));
    Planner planner = {graph};
    must(resources_new(&planner.resources));
    RunRequest request = {(Port[]){{node_named("table"), 0}, {node_named("x"), 0}},
                          (Tensor[]){*tensor_named("table"), *tensor_named("x")},
                          &(Port){node_named("y"), 0}, .feed_count = 2, .fetch_count = 1};
    Plan *plan = NULL;
    must(plan_run(&planner, &request, 1, NULL, &plan));
    ck_assert(!plan->feeds[0].reads_in_place);
    ck_assert(plan->feeds[1].reads_in_place);
    ck_assert(!plan->inner->feeds[0].reads_in_place && !plan->inner->feeds[1].reads_in_place);
    plan_unref(plan);
    resources_free(planner.resources);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("passes");
    TCase *tcase = graph_case(suite);
    tcase_add_loop_test(tcase, a_layer_becomes_a_few_steps, 0, COUNT_OF(layers));
    tcase_add_loop_test(tcase, leaving_out_a_pass_changes_the_steps_and_not_the_answer, 0,
                        COUNT_OF(passes));
    tcase_add_test(tcase, a_fed_table_leaves_shared_memory_once);
    return suite;
}
