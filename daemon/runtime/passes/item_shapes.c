#include "runtime/passes/item_shapes.h"

#include "base/util.h"
#include "ops/list/list.h"
#include "runtime/flow.h"
#include "runtime/passes/rewrite.h"

// The instruction that gives a value, if it is of that type.
static const Instr *producer_of(Value *value, const char *type) {
    const Instr *producer = value_resolve(value)->producer;
    return producer && streq(producer->type, type) ? producer : NULL;
}

// What a value that its loop carries will be on the next trip; NULL for any other value.
static Value *next_of(const Value *value) {
    const Instr *loop = value->producer;
    return loop && loop->op == &loop_op && loop->partner ? loop->partner->in[value->index] : NULL;
}

// Looks through the exits of loops, and through loops that carry the value unchanged.
static Value *origin_of(Value *value) {
    for (;;) {
        value = value_resolve(value);
        const Instr *producer = value->producer;
        if (!producer || (producer->op != &exit_op && next_of(value) != value))
            return value;
        value = producer->in[value->index];
    }
}

static int64_t constant_size(Value *value) {
    const Tensor *tensor = &value_resolve(value)->tensor;
    return tensor->data && tensor->shape.rank == 0 ? max64(tensor_int(tensor, 0), UNKNOWN)
                                                   : UNKNOWN;
}

static Shape unstacked_item(const Instr *get) {
    const Instr *source = producer_of(origin_of(get->in[0]), "TensorListFromTensor");
    return source ? shape_tail(shape_of(source->in[0])) : shape_unknown();
}

// A list that was reserved before a loop, which sets one of its items on each trip.
static Shape stacked_items(const Instr *stack) {
    Shape shape = shape_unknown();
    Value *carried = origin_of(stack->in[0]), *next = next_of(carried);
    if (!next || carried->producer->partner->position > stack->position)
        return shape;
    const Instr *reserve = producer_of(carried->producer->in[carried->index], "TensorListReserve");
    const Instr *set = producer_of(next, "TensorListSetItem");
    if (!reserve || !set || set->outlook != OUTLOOK_RUNS || value_resolve(set->in[0]) != carried)
        return shape;
    // Or else a loop that makes no trip would give another shape.
    if (!element_shape_admits(reserve->in[0], shape_of(set->in[2])))
        return shape;
    bool grows = attr_bool(&set->attrs, "resize_if_index_out_of_bounds");
    Status *error = shape_stacked(grows ? UNKNOWN : constant_size(reserve->in[1]),
                                  shape_of(set->in[2]), &shape);
    status_free(error);
    return error ? shape_unknown() : shape;
}

// An array that holds the scattered rows and nothing else, or only what is shaped like them.
static Shape scattered_item(const Instr *read) {
    Value *handle = origin_of(read->in[0]);
    const Instr *array = producer_of(handle, "TensorArrayV3");
    const Instr *scatter = producer_of(origin_of(read->in[2]), "TensorArrayScatterV3");
    if (!array || !scatter || origin_of(scatter->in[0]) != handle)
        return shape_unknown();
    const Shape *rows = shape_of(scatter->in[2]);
    if (rows->rank < 1 || rows->dims[0] < 1)
        return shape_unknown();
    bool is_full =
        !attr_bool(&array->attrs, "dynamic_size") && constant_size(array->in[0]) == rows->dims[0];
    bool is_uniform = is_full || attr_bool(&array->attrs, "identical_element_shapes");
    return is_uniform ? shape_tail(rows) : shape_unknown();
}

// A new array of like items, to which a loop writes on each trip. Should the loop make no trip, the
// items are zeros of the declared shape, so that must not contradict the written one.
static Shape gathered_items(const Instr *gather) {
    Shape shape = shape_unknown(), item;
    Value *handle = origin_of(gather->in[0]), *flow = origin_of(gather->in[2]);
    Value *next = next_of(flow);
    const Instr *array = producer_of(handle, "TensorArrayV3");
    if (!array || !attr_bool(&array->attrs, "identical_element_shapes") || !next ||
        flow->producer->partner->position > gather->position ||
        origin_of(flow->producer->in[flow->index]) != array->out[1])
        return shape;
    const Instr *write = producer_of(next, "TensorArrayWriteV3");
    const Shape *indices = shape_of(gather->in[1]);
    if (!write || write->outlook != OUTLOOK_RUNS || origin_of(write->in[0]) != handle ||
        indices->rank != 1)
        return shape;
    Status *error =
        shape_merge(shape_of(write->in[2]), attr_shape(&array->attrs, "element_shape"), &item);
    if (!error)
        error = shape_stacked(indices->dims[0], &item, &shape);
    status_free(error);
    return error ? shape_unknown() : shape;
}

// The indices of a gathering are usually counted up to this size.
static void settle_array_size(Instr *size) {
    const Instr *array = producer_of(origin_of(size->in[0]), "TensorArrayV3");
    if (!array || attr_bool(&array->attrs, "dynamic_size") ||
        constant_size(array->in[0]) == UNKNOWN)
        return;
    Status *error = tensor_clone(&value_resolve(array->in[0])->tensor, &size->out[0]->tensor);
    if (!error)
        size->outlook = OUTLOOK_SETTLED;
    status_free(error);
}

void refine_item_shape(Instr *instr) {
    if (streq(instr->type, "TensorArraySizeV3"))
        settle_array_size(instr);
    Shape found;
    if (streq(instr->type, "TensorListGetItem"))
        found = unstacked_item(instr);
    else if (streq(instr->type, "TensorListStack"))
        found = stacked_items(instr);
    else if (streq(instr->type, "TensorArrayReadV3"))
        found = scattered_item(instr);
    else if (streq(instr->type, "TensorArrayGatherV3"))
        found = gathered_items(instr);
    else
        return;
    // A contradiction is for the run to report.
    Shape *shape = &instr->out[0]->tensor.shape;
    Status *contradiction = shape_merge(shape, &found, &found);
    if (!contradiction)
        *shape = found;
    status_free(contradiction);
}
