// Branches and loops, as functions or as frames of Switch and Merge.
#include "optimizations/layers.h"

// What a branch or a loop takes. A loop hands on the first few unchanged.
enum {
    ZERO,
    TURN,
    INVARIANT,
    STATE,
    BRANCH_INPUTS,
    OTHER_STATE = BRANCH_INPUTS,
    COUNTER,
    INDEX, // a second counter
    SOURCE,
    SOURCE_FLOW,
    TARGET,
    TARGET_FLOW,
    LOOP_INPUTS
};

static void gather_inputs(Value x, Value *in) {
    in[ZERO] = (Value){sketch.scope->zero};
    in[TURN] = (Value){sketch.scope->turn};
    in[INVARIANT] = operand(x.shape);
    in[STATE] = x;
}

// `inner` takes the place of the current scope, which is returned.
static Scope *enter(Scope *inner, TF_Graph *in, const TF_Output *inputs, const Value *outside) {
    Scope *outer = sketch.scope;
    *inner = (Scope){in, outer->depth + 1, inputs[ZERO], inputs[TURN]};
    sketch.scope = inner;
    keep((Value){inputs[INVARIANT], outside[INVARIANT].shape});
    keep((Value){inputs[STATE], outside[STATE].shape});
    return outer;
}

// Functions

typedef struct Body {
    TF_Graph *graph;
    int count;
    TF_Output inputs[LOOP_INPUTS];
} Body;

static Body begin_body(const Value *in, int count) {
    Body body = {TF_NewGraph(), count};
    for (int i = 0; i < count; i++)
        body.inputs[i] = add_placeholder(body.graph, fresh_name(),
                                         TF_OperationOutputType(in[i].output), NULL, -1);
    return body;
}

// Nested functions are called by name, so all go in the outermost graph, and in the caller's.
static void set_body(TF_OperationDescription *description, const char *attr, Body *body,
                     const TF_Output *outputs, int count) {
    const char *name = fresh_name();
    TF_Function *function =
        TF_GraphToFunction(body->graph, name, 0, -1, NULL, body->count, body->inputs, count,
                           outputs, NULL, NULL, "", status);
    assert_ok(status);
    TF_GraphCopyFunction(graph, function, NULL, status);
    assert_ok(status);
    TF_SetAttrFuncName(description, attr, name, strlen(name));
    TF_DeleteFunction(function);
    TF_DeleteGraph(body->graph);
}

static void outputs_of(const Value *values, int count, TF_Output *ret) {
    for (int i = 0; i < count; i++)
        ret[i] = values[i].output;
}

// Branches

static TF_Output draw_branch(TF_Graph *in, const TF_Output *inputs, const Value *outside) {
    Scope inner, *outer = enter(&inner, in, inputs, outside);
    Value x = inner.kept[1];
    x = one_in(4) ? x : fit(any_layers(x, 2), x.shape);
    sketch.scope = outer;
    return x.output;
}

static TF_Output switch_and_merge(TF_Output condition, const Value *in) {
    TF_Output inputs[2][BRANCH_INPUTS], results[2];
    for (int i = 0; i < BRANCH_INPUTS; i++) {
        inputs[0][i] = op("Switch", OUTPUTS(in[i].output, condition));
        inputs[1][i] = (TF_Output){inputs[0][i].oper, 1};
    }
    for (int way = 0; way < 2; way++)
        results[way] = draw_branch(sketch.scope->graph, inputs[way], in);
    TF_OperationDescription *description = begin("Merge", NULL, 0);
    TF_AddInputList(description, results, 2);
    return finish(description);
}

static TF_Output functional_if(TF_Output condition, const Value *in) {
    TF_Output inputs[BRANCH_INPUTS];
    outputs_of(in, BRANCH_INPUTS, inputs);
    TF_OperationDescription *description = begin("If", OUTPUTS(condition));
    TF_AddInputList(description, inputs, BRANCH_INPUTS);
    TF_SetAttrTypeList(description, "Tout", &(TF_DataType){TF_FLOAT}, 1);
    for (int way = 0; way < 2; way++) {
        Body body = begin_body(in, BRANCH_INPUTS);
        set_body(description, way ? "then_branch" : "else_branch", &body,
                 OUTPUTS(draw_branch(body.graph, body.inputs, in)));
    }
    return finish(description);
}

Value conditional(Value x) {
    Value in[BRANCH_INPUTS];
    gather_inputs(x, in);
    TF_Output number = one_in(6) ? integer(below(2)) : sketch.scope->turn;
    TF_Output condition =
        op("Equal", OUTPUTS(op("FloorMod", OUTPUTS(number, integer(2))), integer(0)));
    return (Value){(sketch.has_frames ? switch_and_merge : functional_if)(condition, in), x.shape};
}

// The lists and arrays that a loop reads and writes

typedef struct Loop {
    Value in[LOOP_INPUTS];
    Shape row; // of the source, of the target, and of both states
    int rows;
    int trips;
    bool has_arrays; // and not lists
    bool hides_trips;
    bool is_plain; // it forgets rounding errors, however many trips it makes
    int index_step;
} Loop;

static TF_Output typed(const char *type, const char *attr, const TF_Output *inputs, int count) {
    TF_OperationDescription *description = begin(type, inputs, count);
    TF_SetAttrType(description, attr, TF_FLOAT);
    return finish(description);
}

static TF_Output element_shape(const Loop *loop) {
    return one_in(3) ? integer(-1) : integers(loop->row.dims, loop->row.rank);
}

static TF_Output all_indices(const Loop *loop) {
    return op("Range", OUTPUTS(integer(0), integer(loop->rows), integer(1)));
}

// Sets a handle and its flow.
static void new_array(const Loop *loop, Value *ret) {
    TF_OperationDescription *description = begin("TensorArrayV3", OUTPUTS(integer(loop->rows)));
    TF_SetAttrType(description, "dtype", TF_FLOAT);
    TF_SetAttrBool(description, "identical_element_shapes", !slips());
    if (!one_in(3))
        TF_SetAttrShape(description, "element_shape", loop->row.dims, loop->row.rank);
    ret[0].output = finish(description);
    ret[1].output = (TF_Output){ret[0].output.oper, 1};
}

static void open_sequences(Loop *loop, Value whole) {
    Value *in = loop->in;
    if (loop->has_arrays) {
        new_array(loop, &in[SOURCE]);
        new_array(loop, &in[TARGET]);
        in[SOURCE_FLOW].output =
            op("TensorArrayScatterV3",
               OUTPUTS(in[SOURCE].output, all_indices(loop), whole.output, in[SOURCE_FLOW].output));
        return;
    }
    in[SOURCE].output = op("TensorListFromTensor", OUTPUTS(whole.output, element_shape(loop)));
    in[TARGET].output = typed("TensorListReserve", "element_dtype",
                              OUTPUTS(element_shape(loop), integer(loop->rows)));
    in[SOURCE_FLOW] = in[TARGET_FLOW] = scalar(0);
}

static Value read_row(const Loop *loop, const TF_Output *in, TF_Output index) {
    return (Value){loop->has_arrays ? typed("TensorArrayReadV3", "dtype",
                                            OUTPUTS(in[SOURCE], index, in[SOURCE_FLOW]))
                                    : typed("TensorListGetItem", "element_dtype",
                                            OUTPUTS(in[SOURCE], index, element_shape(loop))),
                   loop->row};
}

static void write_row(const Loop *loop, TF_Output *next, TF_Output index, Value row) {
    if (loop->has_arrays)
        next[TARGET_FLOW] =
            op("TensorArrayWriteV3", OUTPUTS(next[TARGET], index, row.output, next[TARGET_FLOW]));
    else
        next[TARGET] = op("TensorListSetItem", OUTPUTS(next[TARGET], index, row.output));
}

static TF_Output stack_rows(const Loop *loop, const TF_Output *out) {
    if (loop->has_arrays)
        return typed("TensorArrayGatherV3", "dtype",
                     OUTPUTS(loop->in[TARGET].output, all_indices(loop), out[TARGET_FLOW]));
    return typed("TensorListStack", "element_dtype", OUTPUTS(out[TARGET], element_shape(loop)));
}

// Loops

static Value cell(Value row, Value state) {
    if (row.shape.rank != 2 || last_of(row.shape) > 300 || one_in(4))
        return commuted("AddV2", fit(any_layers(row, 2), state.shape), state);
    int64_t columns = last_of(row.shape);
    if (one_in(3))
        return epilogue(matmul(concatenate(row, state, 1), columns));
    Value of_row = fit(epilogue(matmul(one_in(3) ? any_activation(row) : row, columns)), row.shape);
    return commuted("AddV2", of_row, fit(matmul(state, columns), row.shape));
}

static Value plain_cell(Value row, Value state) {
    int64_t width = last_of(row.shape);
    TF_Output matrix = constant(SHAPE(width, width), 0, 0.1F).output;
    TF_Output of_row = op("MatMul", OUTPUTS(row.output, matrix));
    Value sum = {op("AddV2", OUTPUTS(of_row, op("MatMul", OUTPUTS(state.output, matrix)))),
                 row.shape};
    return one_in(4) ? commuted("AddV2", sum, row) : sum;
}

static void draw_body(const Loop *loop, TF_Graph *in, const TF_Output *inputs, TF_Output *next) {
    Scope inner, *outer = enter(&inner, in, inputs, loop->in);
    Value invariant = inner.kept[0], state = inner.kept[1];
    Value other = keep((Value){inputs[OTHER_STATE], loop->row});
    memcpy(next, inputs, LOOP_INPUTS * sizeof *next);
    inner.turn = op("AddV2", OUTPUTS(inputs[TURN], inputs[COUNTER]));
    if (!loop->is_plain && one_in(2))
        keep(any_layers(invariant, 2));
    Value row = keep(read_row(loop, inputs, inputs[INDEX]));
    Value result = loop->is_plain ? plain_cell(row, state) : cell(row, state);
    result = fit(!loop->is_plain && one_in(2) ? any_layers(result, 2) : result, loop->row);
    result = keep(unary("Tanh", result)); // or rounding errors would grow with each trip
    write_row(loop, next, inputs[one_in(2) ? INDEX : COUNTER],
              ONE_OF(Value, result, result, state, other, row));
    next[STATE] = (one_in(6) ? other : result).output;
    next[OTHER_STATE] = one_in(2) ? ONE_OF(Value, state, result, other, row, invariant).output
                                  : reshape(commuted("Sub", other, state), loop->row).output;
    next[COUNTER] = op("AddV2", OUTPUTS(inputs[COUNTER], integer(1)));
    next[INDEX] = op("AddV2", OUTPUTS(inputs[INDEX], integer(loop->index_step)));
    sketch.scope = outer;
}

static TF_Output draw_condition(const Loop *loop, TF_Graph *in, const TF_Output *inputs) {
    Scope inner, *outer = enter(&inner, in, inputs, loop->in);
    TF_Output limit = integer(loop->trips);
    TF_Output goes_on =
        op("Less", OUTPUTS(inputs[COUNTER], loop->hides_trips ? hidden(limit) : limit));
    if (one_in(2))
        goes_on = op("LogicalAnd",
                     OUTPUTS(op("Less", OUTPUTS(inputs[INDEX], integer(loop->rows + 1))), goes_on));
    sketch.scope = outer;
    return goes_on;
}

static void while_with_frame(const Loop *loop, TF_Output *inputs, TF_Output *ret) {
    TF_WhileParams params = TF_NewWhile(sketch.scope->graph, inputs, LOOP_INPUTS, status);
    assert_ok(status);
    params.cond_output = draw_condition(loop, params.cond_graph, params.cond_inputs);
    draw_body(loop, params.body_graph, params.body_inputs, params.body_outputs);
    params.name = fresh_name();
    TF_FinishWhile(&params, status, ret);
    assert_ok(status);
}

static void functional_while(const Loop *loop, TF_Output *inputs, TF_Output *ret) {
    TF_OperationDescription *description = begin("While", NULL, 0);
    TF_AddInputList(description, inputs, LOOP_INPUTS);
    Body body = begin_body(loop->in, LOOP_INPUTS);
    set_body(description, "cond", &body, OUTPUTS(draw_condition(loop, body.graph, body.inputs)));
    body = begin_body(loop->in, LOOP_INPUTS);
    draw_body(loop, body.graph, body.inputs, ret);
    set_body(description, "body", &body, ret, LOOP_INPUTS);
    TF_Operation *oper = finish(description).oper;
    for (int i = 0; i < LOOP_INPUTS; i++)
        ret[i] = (TF_Output){oper, i};
}

// It may make no trip, too few to fill its target, or one too many. Gives the last state.
static Value loop_over(Value x, bool is_plain, Value *ret_rows) {
    Loop loop = {
        .row = shape_from(x.shape.dims + 1, x.shape.rank - 1),
        .rows = (int)x.shape.dims[0],
        .has_arrays = one_in(3),
        .hides_trips = one_in(3),
        .index_step = one_in(4) ? -1 : 1,
        .is_plain = is_plain,
    };
    loop.trips = one_in(5) ? below(loop.rows + 1) : loop.rows + one_in(40);
    gather_inputs(operand(loop.row), loop.in);
    loop.in[OTHER_STATE] = operand(loop.row);
    loop.in[COUNTER].output = integer(0);
    loop.in[INDEX].output = integer(loop.index_step > 0 ? 0 : loop.rows - 1);
    open_sequences(&loop, x);

    TF_Output inputs[LOOP_INPUTS], out[LOOP_INPUTS];
    outputs_of(loop.in, LOOP_INPUTS, inputs);
    (sketch.has_frames ? while_with_frame : functional_while)(&loop, inputs, out);
    keep((Value){out[OTHER_STATE], loop.row});
    *ret_rows = (Value){stack_rows(&loop, out), x.shape};
    return keep((Value){out[STATE], loop.row});
}

Value loop(Value x) {
    x = with_rank(x, ONE_OF(int, 1, 2, 3, 3, 3, 3));
    if (x.shape.dims[0] > 5 || x.shape.dims[0] == 0) {
        Shape shape = x.shape;
        shape.dims[0] = 1 + below(5);
        x = fit(x, shape);
    }
    Value rows, state = loop_over(x, false, &rows);
    return one_in(4) ? state : one_in(2) ? rows : commuted("AddV2", rows, state);
}

static Value between_loops(Value rows, Value state, Value input) {
    switch (below(10)) {
    case 0:
        return commuted("AddV2", rows, state);
    case 1:
        return fit(in_any_order(rows), rows.shape);
    case 2:
        return fit(epilogue(matmul(rows, last_of(rows.shape))), rows.shape);
    case 3:
        return commuted("AddV2", rows, input);
    case 4:
        return keep(unary("Tanh", rows));
    case 5:
    case 6:
        return one_in(2) ? input : unary("Tanh", input);
    default:
        return rows;
    }
}

Value loop_pair(Value x) {
    if (sketch.scope->depth > 0)
        return loop(x);
    Shape shape = SHAPE(25 + below(12), 1 + below(2), 208);
    Value input = commuted("AddV2", fit(x, shape), feed(shape)), first, second;
    Value state = loop_over(input, true, &first);
    Value aside = one_in(2) ? any_activation(first) : state;
    state = loop_over(between_loops(first, state, input), true, &second);
    return commuted("AddV2", commuted("Sub", second, aside), state);
}
