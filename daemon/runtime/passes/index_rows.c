// A recurrent layer cuts a tensor into a list, takes an item on each trip, puts its result in
// another list and stacks that. Where nothing else sees those lists, rows of tensors do as well.
#include "base/util.h"
#include "ops/list/list.h"
#include "runtime/flow.h"
#include "runtime/loop_ops.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/rewrite.h"

static bool is_scalar(Value *value) {
    return shape_of(value)->rank == 0;
}

// Whether `row` is known to be like a row of `whole`.
static bool is_row_of(Value *row, Value *whole) {
    Shape tail = shape_tail(shape_of(whole));
    return dtype_is_plain(row->tensor.dtype) && row->tensor.dtype == whole->tensor.dtype &&
           shape_count(&tail) != UNKNOWN && shape_equal(&tail, shape_of(row));
}

static Status *replace_read(Program *program, const Instr *read, Value *whole) {
    Instr get = {&get_row_op, .type = read->type, .in = (Value *[]){whole, read->in[1]},
                 .in_count = 2};
    return insert_instr(program, read, get, whole->tensor.dtype, &read->out[0]->replacement);
}

// The write goes last in the body, where it parts no element-wise ops from each other.
static Status *replace_write(Program *program, const Instr *write, Value *stacked) {
    Instr blank = {&blank_op};
    Value *in[] = {NULL, write->in[1], write->in[2]};
    TRY(set_attr(program, &blank.attrs, "shape", ATTR_SHAPE, shape_of(stacked), sizeof(Shape)));
    TRY(insert_instr(program, write->loop, blank, stacked->tensor.dtype, &in[0]));
    program_replace(program, stacked, in[0]);
    Instr put = {&put_row_op, write->name,   write->type,
                 .in = in,    .in_count = 3, .has_effects = true};
    return program_insert(program, write->loop->partner, put, NULL, &(Instr *){NULL});
}

// The instruction that gives, on every trip, the next value of what `exit` passed out of a loop.
static Instr *writer_behind(const Value *exit) {
    if (!exit->producer || exit->producer->op != &exit_op)
        return NULL;
    const Value *carried = exit->producer->in[0];
    const Instr *loop = carried->producer;
    if (!loop || loop->op != &loop_op || !body_guard(loop) || exit->producer->loop != loop)
        return NULL;
    // An exit that is taken before the last trip would miss that trip's row.
    if (exit->producer->guard != body_guard(loop)->producer->out[0])
        return NULL;
    Instr *write = loop->partner->in[carried->index]->producer;
    return write && run_together(write, loop->partner) ? write : NULL;
}

// An item that was never written reads as zeros, but only if something tells its shape.
static bool can_stack(const Instr *write, const Shape *element_shape, Value *stacked,
                      int64_t count) {
    return is_scalar(write->in[1]) && is_row_of(write->in[2], stacked) && count > 0 &&
           shape_of(stacked)->dims[0] == count && shape_count(shape_of(stacked)) != UNKNOWN &&
           shape_admits(element_shape, shape_of(write->in[2])) &&
           (shape_is_known(element_shape) || surely_enters(write->loop));
}

// Lists

static Status *visit_get_item(Program *program, const Instr *get) {
    const Instr *source = get->in[0]->producer;
    if (!has_type(source, "TensorListFromTensor") || !is_scalar(get->in[1]) ||
        !is_row_of(get->out[0], source->in[0]) ||
        !element_shape_admits(source->in[1], shape_of(get->out[0])))
        return NULL;
    return replace_read(program, get, source->in[0]);
}

// A constant list none of whose items is set, or NULL.
static const Sequence *blank_list(const Value *value) {
    const Tensor *tensor = &value->tensor;
    const Object *object =
        tensor->data && tensor->shape.rank == 0 ? *(Object **)tensor->data : NULL;
    if (!object || object->class != &list_class)
        return NULL;
    const Sequence *list = (const Sequence *)object;
    for (int64_t i = 0; i < list->count; i++)
        if (list->items[i].tensor.data)
            return NULL;
    return list;
}

static Status *visit_stack(Program *program, const Instr *stack) {
    const Instr *set = writer_behind(stack->in[0]);
    if (!has_type(set, "TensorListSetItem") || stack->in[0]->use_count != 1 ||
        attr_bool(&set->attrs, "resize_if_index_out_of_bounds"))
        return NULL;
    const Value *carried = stack->in[0]->producer->in[0];
    if (set->in[0] != carried || carried->use_count != 2 || set->out[0]->use_count != 1)
        return NULL;
    const Sequence *list = blank_list(set->loop->in[carried->index]);
    if (!list || list->dtype != stack->out[0]->tensor.dtype ||
        !can_stack(set, &list->element_shape, stack->out[0], list->count) ||
        !element_shape_admits(stack->in[1], shape_of(set->in[2])))
        return NULL;
    return replace_write(program, set, stack->out[0]);
}

// Arrays

static bool counts_from_zero(const Value *indices, int64_t count) {
    const Tensor *tensor = &indices->tensor;
    if (!tensor->data || tensor->shape.rank != 1 || tensor->shape.dims[0] != count)
        return false;
    for (int64_t i = 0; i < count; i++)
        if (tensor_int(tensor, i) != i)
            return false;
    return true;
}

// The array that `access` uses, if `bulk` alone shares it, covers it and holds `whole`. An item may
// be read or written only once, so the access goes by a counter, in a loop that runs once.
static const Instr *private_array(const Instr *access, const Instr *bulk, Value *whole) {
    const Value *handle = access->in[0];
    const Instr *array = handle->producer;
    Counter counter;
    if (!has_type(array, "TensorArrayV3") || bulk->in[0] != handle || handle->use_count != 2 ||
        !read_counter(access->in[1], &counter) || access->in[1]->producer != access->loop ||
        array->loop != access->loop->loop || bulk->loop != array->loop)
        return NULL;
    const Tensor *size = &array->in[0]->tensor;
    bool is_covered = size->data && shape_of(whole)->rank > 0 &&
                      tensor_int(size, 0) == shape_of(whole)->dims[0] &&
                      counts_from_zero(bulk->in[1], tensor_int(size, 0));
    return is_covered && attr_type(&array->attrs, "dtype") == whole->tensor.dtype ? array : NULL;
}

// The array stays empty, so what reads it must be replaced, and cannot be a target.
static void drop_array_change(Program *program, Instr *change) {
    program_settle(program, change);
    program_replace(program, change->out[0], change->in[3]);
}

static Status *visit_scatter(Program *program, Instr *scatter) {
    const Instr *read = sole_user(scatter->out[0]);
    if (!has_type(read, "TensorArrayReadV3") || read->in[2] != scatter->out[0] || read->has_effects)
        return NULL;
    const Instr *array = private_array(read, scatter, scatter->in[2]);
    if (!array || !is_row_of(read->out[0], scatter->in[2]) ||
        !shape_admits(attr_shape(&array->attrs, "element_shape"), shape_of(read->out[0])))
        return NULL;
    drop_array_change(program, scatter);
    return replace_read(program, read, scatter->in[2]);
}

static Status *visit_gather(Program *program, const Instr *gather) {
    Instr *write = writer_behind(gather->in[2]);
    if (!has_type(write, "TensorArrayWriteV3") || gather->has_effects)
        return NULL;
    const Instr *array = private_array(write, gather, gather->out[0]);
    if (!array || attr_bool(&array->attrs, "dynamic_size"))
        return NULL;
    const Shape *element_shape = attr_shape(&array->attrs, "element_shape");
    bool tells_shape =
        shape_is_known(element_shape) || attr_bool(&array->attrs, "identical_element_shapes");
    if (!tells_shape ||
        !can_stack(write, element_shape, gather->out[0], shape_count(shape_of(gather->in[1]))))
        return NULL;
    drop_array_change(program, write);
    return replace_write(program, write, gather->out[0]);
}

static Status *visit(void *context, Instr *instr) {
    Program *program = context;
    if (has_type(instr, "TensorListGetItem"))
        return visit_get_item(program, instr);
    if (has_type(instr, "TensorListStack"))
        return visit_stack(program, instr);
    if (has_type(instr, "TensorArrayScatterV3"))
        return visit_scatter(program, instr);
    if (has_type(instr, "TensorArrayGatherV3"))
        return visit_gather(program, instr);
    return NULL;
}

Status *index_rows(Program *program, const Cancel *cancel) {
    return visit_each(program, cancel, visit, program);
}
