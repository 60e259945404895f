// A graph that is being drawn at random, and the small steps of which its layers are made.
#pragma once

#include <stdbool.h>

#include "support/building.h"

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
// One of the arguments, all of which are evaluated.
#define ONE_OF(type, ...)                                                                          \
    ((type[]){__VA_ARGS__}[below((int)(sizeof((type[]){__VA_ARGS__}) / sizeof(type)))])
#define SHAPE(...) shape_from(DIMS(__VA_ARGS__))

enum {
    MAX_RANK = 5,
    MAX_ELEMENTS = 40000, // in what one layer gives the next
    MAX_KEPT = 64,
    MAX_FEEDS = 24,
    MAX_VARIABLES = 8,
};

typedef struct Shape {
    int rank;
    int64_t dims[MAX_RANK];
} Shape;

// The shape is what a run will find, which may be more than the planner knows.
typedef struct Value {
    TF_Output output;
    Shape shape;
} Value;

// The whole graph, a branch, or the body of a loop.
typedef struct Scope {
    TF_Graph *graph;
    int depth;
    TF_Output zero; // an int32 whose value the planner cannot know
    TF_Output turn; // another, which differs from run to run and from trip to trip
    int kept_count;
    Value kept[MAX_KEPT]; // floats, for later layers to use again
} Scope;

typedef struct Sketch {
    uint64_t choices; // the state of a generator
    uint64_t slips;   // of another, so that a layer can be drawn again with other near misses
    bool has_frames;  // control flow is Switch and Merge, and not If and While
    int name_count;
    Scope *scope;
    int feed_count;
    Value feeds[MAX_FEEDS];
    int variable_count;
    Value variables[MAX_VARIABLES]; // handles, with the shapes of their values
} Sketch;

extern Sketch sketch;

// Chance

int below(int limit);
bool one_in(int count);
// Seldom true: whether to make what a pass looks for slightly wrong.
bool slips(void);
int64_t any_size(void);
Shape any_shape(int rank);
// Floats within `spread` of `centre`.
TF_Tensor *noise(Shape shape, float centre, float spread);

// Shapes

Shape shape_from(const int64_t *dims, int rank);
int64_t count_of(Shape shape);
int64_t last_of(Shape shape);
Shape with_last(Shape shape, int64_t size);
// Some shape that broadcasts to this one.
Shape narrowed(Shape shape);

// Ops

const char *fresh_name(void);
TF_OperationDescription *begin(const char *type, const TF_Output *inputs, int count);
TF_Output op(const char *type, const TF_Output *inputs, int count);
void set_text(TF_OperationDescription *description, const char *name, const char *text);
TF_Output integer(int64_t number);
TF_Output integers(const int64_t *numbers, int count);
// The same number, which the planner cannot know.
TF_Output hidden(TF_Output known);
Value scalar(float number);
Value constant(Shape shape, float centre, float spread);
Value unary(const char *type, Value x);
Value binary(const char *type, Value a, Value b);
// In either order.
Value commuted(const char *type, Value a, Value b);
Value reshape(Value x, Shape shape);
Value transpose(Value x, const int64_t *permutation);
// The elements of `x`, repeated or cut short to fill the shape.
Value fit(Value x, Shape shape);
Value with_rank(Value x, int rank);

// Operands

Value keep(Value x);
// A feed, a constant, a variable or an earlier value.
Value operand(Shape shape);
// Mostly a constant, small enough for a sum of `depth` products.
Value weights(Shape shape, int64_t depth);
Value feed(Shape shape);
Value mask(Shape shape);
