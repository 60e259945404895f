#include "runtime/passes/reorder.h"

#include "base/util.h"
#include "runtime/passes/rewrite.h"

typedef enum Role {
    ROLE_TENSOR,
    ROLE_PER_AXIS, // a number or a pair for each axis
    ROLE_AXES,     // names some of them
    ROLE_OTHER,
} Role;

typedef struct Form {
    const char *type;
    Role roles[4];
    bool reduces;
} Form;

// ConcatV2 and the element-wise ops have any number of inputs, and are not listed.
static const Form forms[] = {
    {"Max", {ROLE_TENSOR, ROLE_AXES}, .reduces = true},
    {"Mean", {ROLE_TENSOR, ROLE_AXES}, .reduces = true},
    {"Min", {ROLE_TENSOR, ROLE_AXES}, .reduces = true},
    {"MirrorPad", {ROLE_TENSOR, ROLE_PER_AXIS}},
    {"Pad", {ROLE_TENSOR, ROLE_PER_AXIS}},
    {"PadV2", {ROLE_TENSOR, ROLE_PER_AXIS, ROLE_OTHER}},
    {"Slice", {ROLE_TENSOR, ROLE_PER_AXIS, ROLE_PER_AXIS}},
    {"Split", {ROLE_AXES, ROLE_TENSOR}},
    {"SplitV", {ROLE_TENSOR, ROLE_OTHER, ROLE_AXES}},
    {"StridedSlice", {ROLE_TENSOR, ROLE_PER_AXIS, ROLE_PER_AXIS, ROLE_PER_AXIS}},
    {"Sum", {ROLE_TENSOR, ROLE_AXES}, .reduces = true},
    {"Tile", {ROLE_TENSOR, ROLE_PER_AXIS}},
};

static const Form *form_of(const Instr *instr) {
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (has_type(instr, forms[i].type))
            return &forms[i];
    return NULL;
}

static Role role_of(const Instr *instr, int index) {
    if (has_type(instr, "ConcatV2"))
        return index == instr->in_count - 1 ? ROLE_AXES : ROLE_TENSOR;
    const Form *form = form_of(instr);
    return form ? form->roles[index] : ROLE_TENSOR;
}

static bool is_reduction(const Instr *instr) {
    const Form *form = form_of(instr);
    return form && form->reduces;
}

static bool changes_axes(const Instr *slice) {
    return attr_int(&slice->attrs, "ellipsis_mask") || attr_int(&slice->attrs, "new_axis_mask") ||
           attr_int(&slice->attrs, "shrink_axis_mask");
}

static bool can_reorder_input(const Instr *instr, int index, int rank) {
    const Tensor *tensor = &instr->in[index]->tensor;
    int64_t count = shape_count(&tensor->shape);
    switch (role_of(instr, index)) {
    case ROLE_PER_AXIS:
        return tensor->data && (count == rank || count == 2 * (int64_t)rank);
    case ROLE_AXES:
        return tensor->data && count <= rank;
    default:
        return count > 0;
    }
}

int reorderable_rank(const Instr *instr) {
    if (!is_pure(instr) ||
        !(is_elementwise(instr) || has_type(instr, "ConcatV2") || form_of(instr)))
        return 0;
    int rank = shape_of(is_reduction(instr) ? instr->in[0] : instr->out[0])->rank;
    if (rank < 2 || (has_type(instr, "StridedSlice") && changes_axes(instr)))
        return 0;
    for (int i = 0; i < instr->in_count; i++)
        if (!can_reorder_input(instr, i, rank))
            return 0;
    for (int i = 0; i < instr->out_count; i++)
        if (shape_count(shape_of(instr->out[i])) <= 0)
            return 0;
    return rank;
}

// A scalar stays as it is, since some ops broadcast nothing else.
bool is_reordered_input(const Instr *instr, int index) {
    return role_of(instr, index) == ROLE_TENSOR && shape_of(instr->in[index])->rank > 0;
}

Shape input_at_full_rank(const Instr *instr, int index, int rank) {
    const Shape *given = shape_of(instr->in[index]);
    Shape shape = {rank};
    for (int i = 0; i < rank; i++)
        shape.dims[i] = rank - i > given->rank ? 1 : shape_dim(given, i - rank);
    return shape;
}

static int axis_at(const Tensor *axes, int64_t index, int rank) {
    return (int)((tensor_int(axes, index) + rank) % rank);
}

Shape output_at_full_rank(const Instr *instr, int index) {
    if (!is_reduction(instr))
        return *shape_of(instr->out[index]);
    Shape shape = *shape_of(instr->in[0]);
    const Tensor *axes = &instr->in[1]->tensor;
    for (int64_t i = 0; i < tensor_count(axes); i++)
        shape.dims[axis_at(axes, i, shape.rank)] = 1;
    return shape;
}

bool reduces_rows(const Instr *instr) {
    if (!is_reduction(instr))
        return false;
    const Tensor *axes = &instr->in[1]->tensor;
    int rank = shape_of(instr->in[0])->rank;
    return tensor_count(axes) == 1 && axis_at(axes, 0, rank) == rank - 1;
}

static Status *reorder_constant(Program *program, const Tensor *given, Role role,
                                const Permutation *order, Value **ret) {
    Permutation places = permutation_inverse(order);
    int64_t numbers[2 * MAX_RANK], permuted[2 * MAX_RANK];
    int count = (int)tensor_count(given);
    for (int i = 0; i < count; i++)
        numbers[i] =
            role == ROLE_AXES ? places.axes[axis_at(given, i, order->rank)] : tensor_int(given, i);
    if (role == ROLE_PER_AXIS)
        permute_list(order, numbers, count, permuted);
    return program_constant(
        program, &(Tensor){DT_INT64, role == ROLE_AXES ? numbers : permuted, .shape = given->shape},
        ret);
}

static Status *reorder_mask(Program *program, Attrs *attrs, const char *name,
                            const Permutation *order) {
    uint64_t given = (uint64_t)attr_int(attrs, name), mask = 0;
    for (int i = 0; i < order->rank; i++)
        mask |= (given >> order->axes[i] & 1) << i;
    return set_attr(program, attrs, name, ATTR_INT, &mask, sizeof mask);
}

static Status *reorder_attrs(Program *program, Instr *instr, const Permutation *order) {
    if (is_reduction(instr))
        return set_attr(program, &instr->attrs, "keep_dims", ATTR_BOOL, &(bool){true},
                        sizeof(bool));
    if (!has_type(instr, "StridedSlice"))
        return NULL;
    TRY(reorder_mask(program, &instr->attrs, "begin_mask", order));
    return reorder_mask(program, &instr->attrs, "end_mask", order);
}

Status *insert_reordered(Program *program, const Instr *instr, const Permutation *order, Value **in,
                         Instr **ret) {
    for (int i = 0; i < instr->in_count; i++) {
        Role role = role_of(instr, i);
        if (role == ROLE_PER_AXIS || role == ROLE_AXES)
            TRY(reorder_constant(program, &instr->in[i]->tensor, role, order, &in[i]));
        else if (!is_reordered_input(instr, i))
            in[i] = instr->in[i];
    }
    Instr copy = *instr;
    copy.in = in;
    if (has_type(instr, "BiasAdd"))
        copy.op = op_find("AddV2");
    TRY(reorder_attrs(program, &copy, order));
    return insert_copy(program, instr, copy, ret);
}
