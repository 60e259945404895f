#include "optimizations/sketch.h"

#include <math.h>
#include <stdio.h>

Sketch sketch;

// Chance

static uint32_t advance(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((*state ^ *state >> 29) * 0xBF58476D1CE4E5B9U >> 32);
}

int below(int limit) {
    return (int)(advance(&sketch.choices) % (uint32_t)limit);
}

bool one_in(int count) {
    return below(count) == 0;
}

bool slips(void) {
    return advance(&sketch.slips) % 12 == 0;
}

// Around the widths of vectors, tiles and blocks.
int64_t any_size(void) {
    if (one_in(20))
        return one_in(8) ? 0 : ONE_OF(int, 64, 100, 257, 1030);
    return ONE_OF(int, 1, 1, 2, 2, 3, 4, 4, 5, 7, 8, 9, 16, 17, 33);
}

Shape any_shape(int rank) {
    Shape shape = {rank};
    do {
        for (int i = 0; i < rank; i++)
            shape.dims[i] = any_size();
    } while (count_of(shape) > MAX_ELEMENTS);
    return shape;
}

TF_Tensor *noise(Shape shape, float centre, float spread) {
    TF_Tensor *tensor = make_floats(NULL, shape.dims, shape.rank);
    float *numbers = TF_TensorData(tensor);
    for (int64_t i = count_of(shape); i-- > 0;)
        numbers[i] = centre + spread * ((float)advance(&sketch.choices) * 0x1p-31F - 1);
    return tensor;
}

// Shapes

Shape shape_from(const int64_t *dims, int rank) {
    Shape shape = {rank};
    memcpy(shape.dims, dims, (size_t)rank * sizeof *dims);
    return shape;
}

int64_t count_of(Shape shape) {
    int64_t count = 1;
    for (int i = 0; i < shape.rank; i++)
        count *= shape.dims[i];
    return count;
}

int64_t last_of(Shape shape) {
    return shape.dims[shape.rank - 1];
}

Shape with_last(Shape shape, int64_t size) {
    shape.dims[shape.rank - 1] = size;
    return shape;
}

Shape narrowed(Shape shape) {
    int dropped = one_in(2) ? 0 : below(shape.rank + 1);
    shape = shape_from(shape.dims + dropped, shape.rank - dropped);
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = one_in(3) ? 1 : shape.dims[i];
    return shape;
}

static bool are_equal(Shape a, Shape b) {
    return a.rank == b.rank && memcmp(a.dims, b.dims, (size_t)a.rank * sizeof *a.dims) == 0;
}

static Shape broadcast(Shape a, Shape b) {
    Shape longer = a.rank > b.rank ? a : b, other = a.rank > b.rank ? b : a;
    for (int i = 0; i < other.rank; i++)
        if (other.dims[i] != 1)
            longer.dims[longer.rank - other.rank + i] = other.dims[i];
    return longer;
}

// Ops

const char *fresh_name(void) {
    static char name[16];
    snprintf(name, sizeof name, "n%d", sketch.name_count++);
    return name;
}

TF_OperationDescription *begin(const char *type, const TF_Output *inputs, int count) {
    return describe(sketch.scope->graph, type, fresh_name(), inputs, count);
}

TF_Output op(const char *type, const TF_Output *inputs, int count) {
    return finish(begin(type, inputs, count));
}

void set_text(TF_OperationDescription *description, const char *name, const char *text) {
    TF_SetAttrString(description, name, text, strlen(text));
}

static TF_Output tensor_constant(TF_Tensor *tensor) {
    return add_const(sketch.scope->graph, fresh_name(), tensor);
}

TF_Output integer(int64_t number) {
    return tensor_constant(make_int32((int32_t)number));
}

TF_Output integers(const int64_t *numbers, int count) {
    TF_Tensor *tensor = make_tensor(TF_INT32, NULL, DIMS(count));
    for (int i = 0; i < count; i++)
        ((int32_t *)TF_TensorData(tensor))[i] = (int32_t)numbers[i];
    return tensor_constant(tensor);
}

TF_Output hidden(TF_Output known) {
    return op("AddV2", OUTPUTS(known, sketch.scope->zero));
}

Value scalar(float number) {
    return (Value){tensor_constant(make_floats(&number, SCALAR))};
}

Value constant(Shape shape, float centre, float spread) {
    return (Value){tensor_constant(noise(shape, centre, spread)), shape};
}

Value unary(const char *type, Value x) {
    return (Value){op(type, OUTPUTS(x.output)), x.shape};
}

Value binary(const char *type, Value a, Value b) {
    return (Value){op(type, OUTPUTS(a.output, b.output)), broadcast(a.shape, b.shape)};
}

Value commuted(const char *type, Value a, Value b) {
    return one_in(2) ? binary(type, a, b) : binary(type, b, a);
}

Value reshape(Value x, Shape shape) {
    return (Value){op("Reshape", OUTPUTS(x.output, integers(shape.dims, shape.rank))), shape};
}

Value transpose(Value x, const int64_t *permutation) {
    Value y = {op("Transpose", OUTPUTS(x.output, integers(permutation, x.shape.rank))), x.shape};
    for (int i = 0; i < x.shape.rank; i++)
        y.shape.dims[i] = x.shape.dims[permutation[i]];
    return y;
}

Value fit(Value x, Shape shape) {
    int64_t given = count_of(x.shape), wanted = count_of(shape);
    if (given == wanted)
        return are_equal(x.shape, shape) ? x : reshape(x, shape);
    if (given == 0)
        return binary("AddV2", constant(shape, 0, 1),
                      (Value){op("Sum", OUTPUTS(reshape(x, SHAPE(0)).output, integer(0)))});
    TF_Output flat = reshape(x, SHAPE(given)).output;
    if (given < wanted)
        flat = op("Tile", OUTPUTS(flat, integers(DIMS(wanted / given + 1))));
    flat = op("Slice", OUTPUTS(flat, integers(DIMS(0)), integers(DIMS(wanted))));
    return reshape((Value){flat}, shape);
}

Value with_rank(Value x, int rank) {
    if (x.shape.rank == rank)
        return x;
    if (rank == 0 || one_in(2))
        return fit(x, any_shape(rank));
    Shape shape = {rank, {1, 1, 1, 1, 1}};
    for (int i = 1; i <= x.shape.rank; i++)
        shape.dims[i < rank ? rank - i : 0] *= x.shape.dims[x.shape.rank - i];
    return reshape(x, shape);
}

// Operands

Value keep(Value x) {
    Scope *scope = sketch.scope;
    scope->kept[scope->kept_count < MAX_KEPT ? scope->kept_count++ : below(MAX_KEPT)] = x;
    return x;
}

Value feed(Shape shape) {
    if (sketch.scope->depth > 0 || sketch.feed_count == MAX_FEEDS)
        return constant(shape, 0, 1);
    TF_Output output =
        add_placeholder(sketch.scope->graph, fresh_name(), TF_FLOAT, shape.dims, shape.rank);
    return sketch.feeds[sketch.feed_count++] = (Value){output, shape};
}

static Value variable(Shape shape) {
    if (sketch.scope->depth > 0 || sketch.variable_count == MAX_VARIABLES)
        return constant(shape, 0, 1);
    TF_OperationDescription *description = begin("VarHandleOp", NULL, 0);
    set_text(description, "shared_name", fresh_name());
    TF_SetAttrType(description, "dtype", TF_FLOAT);
    TF_SetAttrShape(description, "shape", shape.dims, shape.rank);
    Value handle = sketch.variables[sketch.variable_count++] = (Value){finish(description), shape};
    description = begin("ReadVariableOp", OUTPUTS(handle.output));
    TF_SetAttrType(description, "dtype", TF_FLOAT);
    return (Value){finish(description), shape};
}

Value operand(Shape shape) {
    const Scope *scope = sketch.scope;
    if (one_in(2))
        return one_in(2) ? feed(shape) : one_in(4) ? variable(shape) : constant(shape, 0, 1);
    int first = below(scope->kept_count);
    for (int i = 0; i < scope->kept_count; i++) {
        Value earlier = scope->kept[(first + i) % scope->kept_count];
        if (count_of(earlier.shape) == count_of(shape))
            return fit(earlier, shape);
    }
    return one_in(2) ? fit(scope->kept[first], shape) : feed(shape);
}

Value weights(Shape shape, int64_t depth) {
    float spread = 1.5F / sqrtf((float)depth + 1);
    if (one_in(5))
        return binary("Mul", one_in(2) ? variable(shape) : operand(shape), scalar(spread / 2));
    return constant(shape, 0, spread);
}

// It depends on no arithmetic in floats, whose rounding a comparison would magnify.
Value mask(Shape shape) {
    TF_OperationDescription *cast = begin("Cast", OUTPUTS(sketch.scope->turn));
    TF_SetAttrType(cast, "DstT", TF_FLOAT);
    return binary("Greater", constant(shape, 2, 6), (Value){finish(cast)});
}
