// Work on a row commutes with taking the row: f(x[i]) is f(x)[i]. So a recurrent layer's product
// with its input becomes one large product, which reads the weights once and not on every trip.
#include "base/util.h"
#include "ops/math/elementwise.h"
#include "runtime/loop_ops.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/rewrite.h"

enum {
    MAX_HOISTED_ELEMENTS = 16 << 20,
    MAX_TRIP_ELEMENTS = 8 << 10, // a larger result is better made when needed, and kept in cache
    MAX_GROWTH = 32,             // of a row, if the rows may be any number
};

static bool precedes(const Value *value, const Instr *loop) {
    const Instr *producer = value->producer;
    return !producer || (producer != loop && producer->position <= loop->position);
}

// Whether it is done on every trip of its loop, so that its inputs exist whenever the loop starts.
static bool is_in_body(const Instr *instr) {
    return is_pure(instr) && instr->loop && instr->guard == body_guard(instr->loop);
}

static bool is_invariant(const Instr *instr) {
    for (int i = 0; i < instr->in_count; i++)
        if (!precedes(instr->in[i], instr->loop))
            return false;
    // It may fail, which a loop that makes no trip must not.
    return surely_enters(instr->loop);
}

// The `get_row_op` that gives the value, if a counter of `loop` takes it from an earlier tensor.
static const Instr *counted_row(const Value *value, const Instr *loop) {
    const Instr *get = value->producer;
    Counter counter;
    bool is_counted = get && get->op == &get_row_op && get->in[1]->producer == loop &&
                      read_counter(get->in[1], &counter) && precedes(get->in[0], loop);
    return is_counted ? get : NULL;
}

static bool is_worth_hoisting(const Instr *get, Value *result) {
    int64_t count = shape_count(shape_of(result));
    if (count <= 0 || count > MAX_TRIP_ELEMENTS || shape_of(result)->rank == MAX_RANK)
        return false;
    int64_t rows = shape_of(get->in[0])->dims[0];
    return rows == UNKNOWN ? count / MAX_GROWTH <= shape_count(shape_of(get->out[0]))
                           : rows <= MAX_HOISTED_ELEMENTS / count;
}

// Puts `all_rows` before the loop, and takes a row of its result in the place of `instr`.
static Status *take_row_of(Program *program, const Instr *instr, Instr all_rows, Value *index,
                           Value **ret) {
    Value *in[] = {NULL, index};
    all_rows.name = instr->name;
    TRY(insert_instr(program, instr->loop, all_rows, DT_FLOAT, &in[0]));
    return insert_instr(program, instr, (Instr){&get_row_op, .in = in, .in_count = 2}, DT_FLOAT,
                        ret);
}

// `product`, on that row and those weights.
static Status *hoist_product(Program *program, const Instr *product, const Instr *get,
                             Value *weights, Value **ret) {
    Instr all_rows = {op_find("BatchMatMulV2"), .in = (Value *[]){get->in[0], weights},
                      .in_count = 2};
    if (attr_bool(&product->attrs, "transpose_b"))
        TRY(set_attr(program, &all_rows.attrs, "adj_y", ATTR_BOOL, &(bool){true}, sizeof(bool)));
    return take_row_of(program, product, all_rows, get->in[1], ret);
}

// TensorFlow 1's cells join the input to the state, and multiply both by one matrix.
static Status *split_product(Program *program, const Instr *product) {
    const Instr *concat = product->in[0]->producer;
    Value *weights = product->in[1];
    if (!has_type(concat, "ConcatV2") || concat->in_count != 3 || !value_is_constant(weights) ||
        !value_is_constant(concat->in[2]) || attr_bool(&product->attrs, "transpose_b"))
        return NULL;
    const Instr *get = counted_row(concat->in[0], product->loop);
    int64_t axis = tensor_int(&concat->in[2]->tensor, 0);
    if (!get || (axis != 1 && axis != -1) || !is_worth_hoisting(get, product->out[0]) ||
        shape_count(shape_of(concat->in[0])) <= 0 || shape_count(shape_of(concat->in[1])) <= 0)
        return NULL;
    int64_t columns = shape_of(weights)->dims[1];
    Shape top = shape_matrix(shape_of(concat->in[0])->dims[1], columns);
    Shape bottom = shape_matrix(shape_of(concat->in[1])->dims[1], columns);
    Value *part = NULL, *of_input = NULL, *of_state = NULL;
    TRY(constant_part(program, weights, 0, &top, &part));
    TRY(hoist_product(program, product, get, part, &of_input));
    TRY(constant_part(program, weights, shape_count(&top), &bottom, &part));
    TRY(insert_op(program, product, "MatMul", concat->in[1], part, &of_state));
    return insert_op(program, product, "AddV2", of_state, of_input, &product->out[0]->replacement);
}

static Status *visit_product(Program *program, const Instr *product) {
    const Instr *get = counted_row(product->in[0], product->loop);
    if (attr_bool(&product->attrs, "transpose_a") || !precedes(product->in[1], product->loop) ||
        shape_count(shape_of(product->in[1])) == UNKNOWN)
        return NULL;
    if (!get)
        return split_product(program, product);
    if (!is_worth_hoisting(get, product->out[0]))
        return NULL;
    return hoist_product(program, product, get, product->in[1], &product->out[0]->replacement);
}

// One operand is a row that is shaped like the result, and the rest never change.
static Status *visit_elementwise(Program *program, const Instr *instr) {
    const Instr *get = NULL;
    Value *in[MAX_OPERANDS];
    for (int i = 0; i < instr->in_count; i++) {
        in[i] = instr->in[i];
        if (!is_float(in[i]) || shape_count(shape_of(in[i])) == UNKNOWN)
            return NULL;
        if (precedes(in[i], instr->loop))
            continue;
        if (get || !shape_equal(shape_of(in[i]), shape_of(instr->out[0])))
            return NULL;
        get = counted_row(in[i], instr->loop);
        if (!get)
            return NULL;
        in[i] = get->in[0];
    }
    if (!get || !is_worth_hoisting(get, instr->out[0]))
        return NULL;
    Instr all_rows = {instr->op, .attrs = instr->attrs, .in = in, .in_count = instr->in_count};
    return take_row_of(program, instr, all_rows, get->in[1], &instr->out[0]->replacement);
}

static bool commutes_with_rows(const Instr *instr) {
    const Op *op = instr->op;
    if (has_type(instr, "BiasAdd"))
        return has_channels_last(instr);
    return is_sum(instr) || (op->prepare == elementwise_prepare &&
                             (op->infer == infer_broadcast || op->infer == infer_unchanged));
}

static Status *visit(void *context, Instr *instr) {
    Program *program = context;
    if (!is_in_body(instr))
        return NULL;
    if (is_invariant(instr))
        return move_before(program, instr, instr->loop);
    if (instr->out_count != 1 || !is_float(instr->out[0]))
        return NULL;
    if (has_type(instr, "MatMul"))
        return visit_product(program, instr);
    return commutes_with_rows(instr) ? visit_elementwise(program, instr) : NULL;
}

Status *hoist(Program *program, const Cancel *cancel) {
    return visit_each(program, cancel, visit, program);
}
