#include "runtime/passes/permutation.h"

#include "base/util.h"
#include "runtime/passes/rewrite.h"

bool read_permutation(const Instr *instr, Permutation *ret) {
    if (!has_type(instr, "Transpose") || !is_pure(instr) || !value_is_constant(instr->in[1]))
        return false;
    ret->rank = shape_of(instr->in[0])->rank;
    uint32_t seen = 0;
    for (int i = 0; i < ret->rank; i++) {
        int64_t axis = tensor_int(&instr->in[1]->tensor, i);
        if (axis < 0 || axis >= ret->rank || seen >> axis & 1)
            return false;
        seen |= 1U << axis;
        ret->axes[i] = (int)axis;
    }
    return ret->rank != UNKNOWN;
}

Permutation permutation_inverse(const Permutation *order) {
    Permutation inverse = {order->rank};
    for (int i = 0; i < order->rank; i++)
        inverse.axes[order->axes[i]] = i;
    return inverse;
}

Permutation permutation_chain(const Permutation *first, const Permutation *second) {
    Permutation both = {second->rank};
    for (int i = 0; i < second->rank; i++)
        both.axes[i] = first->axes[second->axes[i]];
    return both;
}

bool permutation_keeps_order(const Permutation *order, const Shape *shape) {
    int previous = -1;
    for (int i = 0; i < order->rank; i++) {
        if (shape->dims[order->axes[i]] == 1 && shape_is_known(shape))
            continue;
        if (order->axes[i] < previous)
            return false;
        previous = order->axes[i];
    }
    return true;
}

Shape permuted_shape(const Permutation *order, const Shape *shape) {
    Shape permuted = {order->rank};
    permute_list(order, shape->dims, order->rank, permuted.dims);
    return permuted;
}

void permute_list(const Permutation *order, const int64_t *list, int count, int64_t *ret) {
    for (int i = 0; i < count; i++) {
        int each = count / order->rank;
        ret[i] = list[order->axes[i / each] * each + i % each];
    }
}

Status *insert_transpose(Program *program, const Instr *anchor, Value *value,
                         const Permutation *order, Value **ret) {
    Permutation whole = *order, earlier;
    value = value_resolve(value);
    if (read_permutation(value->producer, &earlier)) {
        value = value_resolve(value->producer->in[0]);
        whole = permutation_chain(&earlier, order);
    }
    if (permutation_keeps_order(&whole, shape_of(value))) {
        Shape shape = permuted_shape(&whole, shape_of(value));
        *ret = value;
        return shape_is_known(&shape) ? insert_reshape(program, anchor, value, &shape, ret) : NULL;
    }
    int64_t axes[MAX_RANK];
    for (int i = 0; i < whole.rank; i++)
        axes[i] = whole.axes[i];
    Value *operand = NULL;
    TRY(constant_ints(program, axes, whole.rank, &operand));
    return insert_op(program, anchor, "Transpose", value, operand, ret);
}
