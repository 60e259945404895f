#include "runtime/passes/batch_axis.h"

#include "base/util.h"
#include "ops/fused.h"
#include "ops/nn/expansion.h"
#include "runtime/passes/permutation.h"
#include "runtime/passes/terms.h"

// In elements. More is a mistake, which is better refused for want of memory than computed for
// hours.
#define MAX_SIZE (INT64_C(1) << 36)

enum {
    NONE = -1,
    LAST = -2,
    EVERY = -3, // but for the one that names axes
};

// An op whose cut inputs go by their places.
typedef struct Form {
    const char *type;
    int cut;
    int axes; // the input that names those along which it works
    int sizing;
    int addend;
} Form;

// clang-format off
static const Form forms[] = {
    {"All",                   0,     1,    NONE, NONE},
    {"Any",                   0,     1,    NONE, NONE},
    {"ArgMax",                0,     1,    NONE, NONE},
    {"ArgMin",                0,     1,    NONE, NONE},
    {"AvgPool",               0,     NONE, NONE, NONE},
    {"AvgPool3D",             0,     NONE, NONE, NONE},
    {"ConcatV2",              EVERY, LAST, NONE, NONE},
    {"Conv2D",                0,     NONE, NONE, NONE},
    {"Conv2DBackpropInput",   2,     NONE, 0,    NONE},
    {"Conv3D",                0,     NONE, NONE, NONE},
    {"Cumprod",               0,     1,    NONE, NONE},
    {"Cumsum",                0,     1,    NONE, NONE},
    {"DepthToSpace",          0,     NONE, NONE, NONE},
    {"DepthwiseConv2dNative", 0,     NONE, NONE, NONE},
    {"FusedBatchNormV3",      0,     NONE, NONE, NONE},
    {"LRN",                   0,     NONE, NONE, NONE},
    {"LogSoftmax",            0,     NONE, NONE, NONE},
    {"Max",                   0,     1,    NONE, NONE},
    {"MaxPool",               0,     NONE, NONE, NONE},
    {"MaxPool3D",             0,     NONE, NONE, NONE},
    {"Mean",                  0,     1,    NONE, NONE},
    {"Min",                   0,     1,    NONE, NONE},
    {"MirrorPad",             0,     NONE, NONE, NONE},
    {"OneHot",                0,     NONE, NONE, NONE},
    {"Pack",                  EVERY, NONE, NONE, NONE},
    {"Pad",                   0,     NONE, NONE, NONE},
    {"PadV2",                 0,     NONE, NONE, NONE},
    {"Prod",                  0,     1,    NONE, NONE},
    {"ResizeBilinear",        0,     NONE, NONE, NONE},
    {"ResizeNearestNeighbor", 0,     NONE, NONE, NONE},
    {"ReverseV2",             0,     1,    NONE, NONE},
    {"Slice",                 0,     NONE, 2,    NONE},
    {"Softmax",               0,     NONE, NONE, NONE},
    {"SpaceToDepth",          0,     NONE, NONE, NONE},
    {"Split",                 1,     0,    NONE, NONE},
    {"SplitV",                0,     2,    NONE, NONE},
    {"StridedSlice",          0,     NONE, NONE, NONE},
    {"Sum",                   0,     1,    NONE, NONE},
    {"TopKV2",                0,     NONE, NONE, NONE},
    {"Transpose",             0,     NONE, NONE, NONE},
    {"Unpack",                0,     NONE, NONE, NONE},
    {FUSED_CONV,              0,     NONE, NONE, FUSED_ADDEND},
    {FUSED_DEPTHWISE_CONV,    0,     NONE, NONE, FUSED_ADDEND},
    {FUSED_EXPANSION,         0,     NONE, NONE, EXPANSION_ADDEND},
    {FUSED_TRANSPOSED_CONV,   0,     NONE, NONE, FUSED_ADDEND},
    {FUSED_VOLUME_CONV,       0,     NONE, NONE, FUSED_ADDEND},
};
// clang-format on

static const Form *form_of(const Instr *instr) {
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (has_type(instr, forms[i].type))
            return &forms[i];
    return NULL;
}

static int rank_in(const Instr *instr, int index) {
    return shape_of(instr->in[index])->rank;
}

static int rank_out(const Instr *instr) {
    return shape_of(instr->out[0])->rank;
}

static int64_t rows_of(Value *value) {
    return shape_of(value)->rank > 0 ? shape_of(value)->dims[0] : 1;
}

static bool is_first_axis(int64_t axis, int rank) {
    return axis == 0 || axis == -rank;
}

// Ops that broadcast

static bool is_matmul(const Instr *instr) {
    return has_type(instr, FUSED_MATMUL) || has_type(instr, "MatMul") ||
           has_type(instr, "BatchMatMul") || has_type(instr, "BatchMatMulV2") ||
           has_type(instr, "BatchMatMulV3");
}

static bool repeats_input(const Instr *instr) {
    return has_type(instr, "Tile") || has_type(instr, "BroadcastTo");
}

static bool has_own_rows(const Instr *instr, int index) {
    return rank_in(instr, index) == rank_out(instr) && rows_of(instr->in[index]) > 1;
}

static bool repeats_within_items(const Instr *instr) {
    return value_is_constant(instr->in[1]) &&
           (!has_own_rows(instr, 0) || rows_of(instr->in[0]) == rows_of(instr->out[0]));
}

// Einsum

static const char *find_item_label(const Term *terms, int operand) {
    return strchr(terms[operand].labels, terms[RESULT].labels[0]);
}

static bool einsum_keeps_items_apart(const Instr *einsum) {
    Term terms[TERM_COUNT];
    if (!read_product(einsum, terms))
        return false;
    for (int t = LEFT; t <= RIGHT; t++)
        if (find_item_label(terms, t) && find_item_label(terms, t) != terms[t].labels)
            return false;
    return true;
}

static bool einsum_cuts(const Instr *einsum, int index) {
    Term terms[TERM_COUNT];
    return read_product(einsum, terms) && find_item_label(terms, index) &&
           rows_of(einsum->in[index]) > 1;
}

// Gathers

static bool is_gather(const Instr *instr) {
    return has_type(instr, "Gather") || has_type(instr, "GatherV2");
}

// A negative number counts from the end of the indices' axes.
static bool has_batch_axes(const Instr *gather) {
    int64_t count = attr_int(&gather->attrs, "batch_dims");
    return count != 0 && count != -rank_in(gather, 1);
}

static bool gather_cuts(const Instr *gather, int index) {
    if (has_batch_axes(gather))
        return index < 2;
    bool picks_rows = gather->in_count == 2 ||
                      is_first_axis(tensor_int(&gather->in[2]->tensor, 0), rank_in(gather, 0));
    return index == (picks_rows ? 1 : 0);
}

// One row of a table has no axis for the items.
static bool gather_keeps_items_apart(const Instr *gather) {
    return (gather->in_count == 2 || value_is_constant(gather->in[2])) &&
           (gather_cuts(gather, 0) || rank_in(gather, 1) > 0);
}

// Ops with a form

static int axes_input(const Instr *instr, const Form *form) {
    return form->axes == LAST ? instr->in_count - 1 : form->axes;
}

static bool spares_first_axis(const Value *axes, int rank) {
    for (int64_t i = 0; axes->tensor.data && i < tensor_count(&axes->tensor); i++)
        if (is_first_axis(tensor_int(&axes->tensor, i), rank))
            return false;
    return value_is_constant(axes);
}

// With a positive step, whatever bounds take every row do the same of fewer.
static bool takes_every_row(const Instr *slice) {
    View view, whole = view_of(shape_of(slice->in[0]));
    return read_slice(slice, &view) && view.rank > 0 && view.dims[0] == whole.dims[0] &&
           view.strides[0] == whole.strides[0];
}

static bool form_keeps_items_apart(const Instr *instr, const Form *form) {
    int rank = rank_in(instr, form->cut == EVERY ? 0 : form->cut);
    Permutation order;
    if (form->axes != NONE)
        return spares_first_axis(instr->in[axes_input(instr, form)], rank);
    if (has_type(instr, "Pack") || has_type(instr, "OneHot"))
        return !is_first_axis(attr_int(&instr->attrs, "axis"), rank_out(instr));
    if (has_type(instr, "Unpack"))
        return !is_first_axis(attr_int(&instr->attrs, "axis"), rank);
    if (has_type(instr, "Transpose"))
        return read_permutation(instr, &order) && order.axes[0] == 0;
    if (has_type(instr, "Slice") || has_type(instr, "StridedSlice"))
        return takes_every_row(instr);
    if (has_type(instr, "FusedBatchNormV3"))
        return !attr_bool(&instr->attrs, "is_training");
    if (form->sizing != NONE && !value_is_constant(instr->in[form->sizing]))
        return false;
    // The rest work along later axes. A pad of the first would change the number of rows.
    return rank > 1;
}

// All ops

// Given that each input that is cut has as many rows as the output.
static bool op_keeps_items_apart(const Instr *instr) {
    if (is_elementwise(instr))
        return true;
    if (is_matmul(instr))
        return rank_out(instr) > 2 ||
               !(attr_bool(&instr->attrs, "transpose_a") || attr_bool(&instr->attrs, "adj_x"));
    if (repeats_input(instr))
        return repeats_within_items(instr);
    if (has_type(instr, "Einsum"))
        return einsum_keeps_items_apart(instr);
    if (is_gather(instr))
        return gather_keeps_items_apart(instr);
    const Form *form = form_of(instr);
    return form && form_keeps_items_apart(instr, form);
}

static bool has_usable_size(Value *value) {
    return shape_count(shape_of(value)) > 0 && shape_count(shape_of(value)) <= MAX_SIZE;
}

static bool has_usable_shapes(const Instr *instr) {
    for (int i = 0; i < instr->in_count; i++)
        if (shape_count(shape_of(instr->in[i])) != 0 && !has_usable_size(instr->in[i]))
            return false;
    // A batch normalisation's statistics have no items.
    for (int i = 0; i < instr->out_count; i++)
        if ((i == 0 || instr->out[i]->use_count > 0) &&
            (!has_usable_size(instr->out[i]) || rows_of(instr->out[i]) < 2 ||
             (i > 0 && has_type(instr, "FusedBatchNormV3"))))
            return false;
    return true;
}

bool keeps_items_apart(const Instr *instr) {
    if (!is_pure(instr) || instr->out_count == 0 || !has_usable_shapes(instr))
        return false;
    if (is_reshape(instr))
        return rows_of(instr->in[0]) > 1;
    if (!op_keeps_items_apart(instr))
        return false;
    for (int i = 0; i < instr->in_count; i++)
        if (is_cut_input(instr, i) && (rows_of(instr->in[i]) != rows_of(instr->out[0]) ||
                                       shape_count(shape_of(instr->in[i])) == 0))
            return false;
    return true;
}

bool is_cut_input(const Instr *instr, int index) {
    if (instr_is(instr, OP_VIEW))
        return index == 0;
    if (is_elementwise(instr))
        return has_own_rows(instr, index);
    if (is_matmul(instr))
        return has_own_rows(instr, index) && (index != FUSED_WEIGHTS || rank_out(instr) > 2);
    if (repeats_input(instr))
        return index == 0 && has_own_rows(instr, 0);
    if (has_type(instr, "Einsum"))
        return einsum_cuts(instr, index);
    if (is_gather(instr))
        return gather_cuts(instr, index);
    const Form *form = form_of(instr);
    if (form->cut == EVERY)
        return index != axes_input(instr, form);
    return index == form->cut || index == form->addend;
}

int sizing_input(const Instr *instr) {
    const Form *form = form_of(instr);
    if (repeats_input(instr))
        return 1;
    return form ? form->sizing : NONE;
}

Status *constant_sizing(Program *program, const Instr *instr, const Shape *output, Value **ret) {
    Shape sizes = *output;
    for (int i = 0; has_type(instr, "Tile") && i < sizes.rank; i++)
        sizes.dims[i] =
            i == 0 && has_own_rows(instr, 0) ? 1 : sizes.dims[i] / shape_of(instr->in[0])->dims[i];
    return constant_ints(program, sizes.dims, sizes.rank, ret);
}
