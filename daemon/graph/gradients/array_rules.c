// The gradients of the ops that move elements without changing them, and of reading variables.
#include "graph/gradients/rule.h"

// Of a value, or of the variable that a handle names.
static Port shape_as(Backward *b, DType dtype, Port x) {
    Attr type = {"out_type", ATTR_TYPE, false, 1, .types = &dtype};
    return OP_WITH(ATTRS(type), port_dtype(x) == DT_RESOURCE ? "VariableShape" : "Shape", x);
}

static Port identity_n_gradient(Backward *b, int input) {
    return b->dys[input];
}

static Port reshape_gradient(Backward *b, int input) {
    return OP("Reshape", dy(b), OP("Shape", in(b, input)));
}

static Port broadcast_gradient(Backward *b, int input) {
    return unbroadcast(b, dy(b), in(b, input));
}

static Port transpose_gradient(Backward *b, int input) {
    (void)input;
    Port order = in(b, 1);
    Port axes = OP("FloorMod", order, cast_to(b, port_dtype(order), OP("Size", order)));
    return OP(b->node->type, dy(b), OP("InvertPermutation", axes));
}

static Port roll_gradient(Backward *b, int input) {
    (void)input;
    return OP("Roll", dy(b), OP("Neg", in(b, 1)), in(b, 2));
}

// Joining and splitting

// The gradients of all outputs, with room for one more port.
static Port *all_dys(Backward *b) {
    Port *dys = sketch_alloc(b->sketch, (size_t)b->node->output_count + 1, sizeof *dys);
    for (int i = 0; dys && i < b->node->output_count; i++)
        dys[i] = dy_or_zeros(b, i);
    return dys;
}

static Port pack_gradient(Backward *b, int input) {
    if (!b->shared.node)
        b->shared = OP_WITH(ATTRS(INT_ATTR("num", b->node->input_count),
                                  INT_ATTR("axis", attr_int(&b->node->attrs, "axis"))),
                            "Unpack", dy(b));
    return port_sibling(b->shared, input);
}

static Port unpack_gradient(Backward *b, int input) {
    (void)input;
    return sketch_op_like(b->sketch, "Pack", b->node, all_dys(b), b->node->output_count);
}

static Port concat_offsets(Backward *b, int axis_input, int first) {
    int count = b->node->input_count;
    Port *inputs = sketch_alloc(b->sketch, (size_t)count, sizeof *inputs);
    if (!inputs)
        return NO_PORT;
    inputs[0] = cast_to(b, DT_INT32, in(b, axis_input));
    for (int i = 1; i < count; i++)
        inputs[i] = OP("Shape", in(b, first + i - 1));
    return sketch_op(b->sketch, "ConcatOffset", (Attrs){0}, inputs, count);
}

static Port concat_gradient(Backward *b, int input) {
    int first = is_op(b, "Concat") ? 1 : 0, axis_input = first ? 0 : b->node->input_count - 1;
    if (input == axis_input)
        return NO_PORT;
    if (!b->shared.node)
        b->shared = concat_offsets(b, axis_input, first);
    return OP("Slice", dy(b), port_sibling(b->shared, input - first), OP("Shape", in(b, input)));
}

static Port split_gradient(Backward *b, int input) {
    (void)input;
    int count = b->node->output_count;
    Port *inputs = all_dys(b);
    if (!inputs || count == 1)
        return dy(b);
    inputs[count] = in(b, is_op(b, "Split") ? 0 : 2);
    return sketch_op(b->sketch, "ConcatV2", (Attrs){0}, inputs, count + 1);
}

// Slicing and padding

static Port slice_gradient(Backward *b, int input) {
    Port before = in(b, 1);
    DType dtype = port_dtype(before);
    Port rest = OP("Sub", shape_as(b, dtype, in(b, input)), shape_as(b, dtype, out(b, 0)));
    Port after = OP("Sub", rest, before);
    return OP("Pad", dy(b), OP_WITH(ATTRS(INT_ATTR("axis", 1)), "Pack", before, after));
}

static Port strided_slice_gradient(Backward *b, int input) {
    Port shape = shape_as(b, port_dtype(in(b, 1)), in(b, input));
    return OP_ALIKE("StridedSliceGrad", shape, in(b, 1), in(b, 2), in(b, 3), dy(b));
}

static Port strided_slice_grad_gradient(Backward *b, int input) {
    return input == 4 ? OP_ALIKE("StridedSlice", dy(b), in(b, 1), in(b, 2), in(b, 3)) : NO_PORT;
}

static Port pad_gradient(Backward *b, int input) {
    if (input == 2) {
        Port margins = OP("PadV2", OP("ZerosLike", in(b, 0)), in(b, 1), number_like(b, dy(b), 1));
        return unbroadcast(b, OP("Mul", dy(b), margins), in(b, input));
    }
    Port before = OP_WITH(ATTRS(INT_ATTR("num", 2), INT_ATTR("axis", 1)), "Unpack", in(b, 1));
    return OP("Slice", dy(b), before, shape_as(b, port_dtype(in(b, 1)), in(b, input)));
}

// Picking elements

// Serves any op whose results are elements of input 0, or zeros. Run on the elements' positions,
// it tells where each gradient belongs; they count from one, so that a zero's belongs nowhere.
static Port picking_gradient(Backward *b, int input) {
    Port shape = shape_as(b, DT_INT32, in(b, input)), one = int32_scalar(b, 1);
    Port size = OP("Prod", shape, int32_scalar(b, 0));
    Port *inputs = sketch_alloc(b->sketch, (size_t)b->node->input_count, sizeof *inputs);
    Port *sums = sketch_alloc(b->sketch, (size_t)b->node->output_count, sizeof *sums);
    if (!inputs || !sums)
        return NO_PORT;
    inputs[0] = OP("Reshape", OP("Range", one, OP("AddV2", size, one), one), shape);
    for (int i = 1; i < b->node->input_count; i++)
        inputs[i] = in(b, i);
    Port picked = sketch_op_like(b->sketch, b->node->type, b->node, inputs, b->node->input_count);
    int count = 0;
    for (int i = 0; i < b->node->output_count; i++)
        if (b->dys[i].node)
            sums[count++] =
                OP("UnsortedSegmentSum", b->dys[i], OP("Sub", port_sibling(picked, i), one), size);
    return OP("Reshape", sketch_op(b->sketch, "AddN", (Attrs){0}, sums, count), shape);
}

static bool gathers_rows(const Backward *b) {
    if (attr_int(&b->node->attrs, "batch_dims") != 0)
        return false;
    if (b->node->input_count == 2)
        return true;
    const Tensor *axis = &in(b, 2).node->outputs[in(b, 2).index].tensor;
    return streq(in(b, 2).node->type, "Const") && axis->data && tensor_count(axis) == 1 &&
           tensor_int(axis, 0) == 0;
}

// Whole rows, as of an embedding, need no positions.
static Port gather_gradient(Backward *b, int input) {
    if (gathers_rows(b)) {
        Port zero = int32_scalar(b, 0);
        Port rows = OP("GatherV2", shape_as(b, DT_INT64, in(b, input)), zero, zero);
        return OP("UnsortedSegmentSum", dy(b), in(b, 1), rows);
    }
    if (is_op(b, "ResourceGather"))
        return sketch_fail(b->sketch, status_unimplemented("it has no gradient with batch_dims"));
    return picking_gradient(b, input);
}

static Port gather_nd_gradient(Backward *b, int input) {
    return OP("ScatterNd", in(b, 1), dy(b), shape_as(b, port_dtype(in(b, 1)), in(b, input)));
}

static Port scatter_nd_gradient(Backward *b, int input) {
    (void)input;
    return OP("GatherNd", dy(b), in(b, 0));
}

// The inputs are a tensor, some places in it, and what is added or put there.
static Port update_gradient(Backward *b, int input) {
    if (input == 2)
        return OP("GatherNd", dy(b), in(b, 1));
    if (!is_op(b, "TensorScatterUpdate"))
        return pass_gradient(b, input);
    return OP("TensorScatterUpdate", dy(b), in(b, 1), OP("ZerosLike", in(b, 2)));
}

// The inputs are the lists of indices, and then as many lists of values.
static Port stitch_gradient(Backward *b, int input) {
    int count = b->node->input_count / 2;
    return input < count ? NO_PORT
                         : OP("GatherV2", dy(b), in(b, input - count), int32_scalar(b, 0));
}

const Rule array_rules[] = {
    {"CheckNumerics", adjoint_gradient, INPUT_0, "CheckNumerics"},
    {"EnsureShape", pass_gradient, INPUT_0},
    {"Identity", pass_gradient, INPUT_0},
    {"IdentityN", identity_n_gradient, ALL_INPUTS},
    {"PlaceholderWithDefault", pass_gradient, INPUT_0},
    {"QuantizeAndDequantizeV2", pass_gradient, INPUT_0},
    {"QuantizeAndDequantizeV3", pass_gradient, INPUT_0},
    {"ReadVariableOp", pass_gradient, INPUT_0},
    {"RefIdentity", pass_gradient, INPUT_0},
    {"Snapshot", pass_gradient, INPUT_0},

    {"BatchToSpace", adjoint_gradient, INPUT_0, "SpaceToBatch"},
    {"BatchToSpaceND", adjoint_gradient, INPUT_0, "SpaceToBatchND"},
    {"DepthToSpace", adjoint_gradient, INPUT_0, "SpaceToDepth"},
    {"Diag", adjoint_gradient, INPUT_0, "DiagPart"},
    {"DiagPart", adjoint_gradient, INPUT_0, "Diag"},
    {"MatrixBandPart", adjoint_gradient, INPUT_0, "MatrixBandPart"},
    {"MatrixDiag", adjoint_gradient, INPUT_0, "MatrixDiagPart"},
    {"MirrorPad", adjoint_gradient, INPUT_0, "MirrorPadGrad"},
    {"MirrorPadGrad", adjoint_gradient, INPUT_0, "MirrorPad"},
    {"ReverseSequence", adjoint_gradient, INPUT_0, "ReverseSequence"},
    {"ReverseV2", adjoint_gradient, INPUT_0, "ReverseV2"},
    {"SpaceToBatch", adjoint_gradient, INPUT_0, "BatchToSpace"},
    {"SpaceToBatchND", adjoint_gradient, INPUT_0, "BatchToSpaceND"},
    {"SpaceToDepth", adjoint_gradient, INPUT_0, "DepthToSpace"},

    {"BroadcastTo", broadcast_gradient, INPUT_0},
    {"Concat", concat_gradient, ALL_INPUTS},
    {"ConcatV2", concat_gradient, ALL_INPUTS},
    {"ConjugateTranspose", transpose_gradient, INPUT_0},
    {"DynamicPartition", picking_gradient, INPUT_0},
    {"DynamicStitch", stitch_gradient, ALL_INPUTS},
    {"ExpandDims", reshape_gradient, INPUT_0},
    {"ExtractImagePatches", picking_gradient, INPUT_0},
    {"Fill", broadcast_gradient, INPUT_1},
    {"Gather", gather_gradient, INPUT_0},
    {"GatherNd", gather_nd_gradient, INPUT_0},
    {"GatherV2", gather_gradient, INPUT_0},
    {"MatrixDiagPart", picking_gradient, INPUT_0},
    {"Pack", pack_gradient, ALL_INPUTS},
    {"Pad", pad_gradient, INPUT_0},
    {"PadV2", pad_gradient, INPUT_0 | INPUT_2},
    {"Reshape", reshape_gradient, INPUT_0},
    {"ResourceGather", gather_gradient, INPUT_0},
    {"ResourceGatherNd", gather_nd_gradient, INPUT_0},
    {"Roll", roll_gradient, INPUT_0},
    {"ScatterNd", scatter_nd_gradient, INPUT_1},
    {"ScatterNdNonAliasingAdd", update_gradient, INPUT_0 | INPUT_2},
    {"Slice", slice_gradient, INPUT_0},
    {"Split", split_gradient, INPUT_1},
    {"SplitV", split_gradient, INPUT_0},
    {"Squeeze", reshape_gradient, INPUT_0},
    {"StridedSlice", strided_slice_gradient, INPUT_0},
    {"StridedSliceGrad", strided_slice_grad_gradient, ALL_INPUTS},
    {"TensorScatterAdd", update_gradient, INPUT_0 | INPUT_2},
    {"TensorScatterUpdate", update_gradient, INPUT_0 | INPUT_2},
    {"Tile", picking_gradient, INPUT_0},
    {"Transpose", transpose_gradient, INPUT_0},
    {"Unpack", unpack_gradient, INPUT_0},
    {0},
};
