// The client's copy of a graph's structure. It is fetched as soon as nodes are added, because the
// calls that read it have no status to report a failure in: they never need the daemon.
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "fields.h"
#include "tensorflow/c/c_api.h"

typedef struct Edge Edge;

// The edges that leave one place, in the order of creation. Guarded by the process lock.
typedef struct Consumers {
    Edge *first;
    Edge *last;
    int count;
} Consumers;

struct Edge {
    uint32_t source_id;
    bool is_ref;
    TF_Output source;
    TF_Input target; // with index -1 for a control edge
    Edge *previous_consumer;
    Edge *next_consumer;
};

typedef struct OperationOutput {
    TF_DataType type;
    bool is_ref;
    int rank; // -1 if unknown
    const int64_t *dims;
    Consumers consumers;
    Wire handle_data; // as the program has set it
} OperationOutput;

// It points into its operation's memory.
typedef struct Attribute {
    Wire name;
    Wire value;       // a serialized AttrValue
    bool is_abridged; // its tensors are large, and their elements are left with the daemon
} Attribute;

// Apart from its consumers only an edit changes it, so it is read without a lock.
struct TF_Operation {
    TF_Graph *graph;
    uint32_t id; // its position in the graph, here and in the daemon
    const char *name;
    const char *type;
    const char *device;
    Wire full_type; // a serialized FullTypeDef that the program has set, kept only to be exported
    Edge *inputs;
    Edge *controls;
    OperationOutput *outputs;
    // Few programs look at attributes, and a model has many, so they stay as they came: Attr
    // messages, or the entries of a NodeDef's map, which have the same first two fields.
    Wire attrs;
    uint32_t attr_tag;
    int input_count;
    int control_count;
    int control_capacity; // or 0 if there is no room to spare
    int output_count;
    int attr_count;
    Consumers control_outputs;
};

// Consecutive operations and their memory. All zeros is none.
typedef struct Operations {
    TF_Operation **items;
    size_t count;
    size_t capacity;
    Map by_name;
    Arena arena;
} Operations;

void operations_done(Operations *operations);

// An empty list for operations that may join `known`. It takes over the rest of their last block of
// memory, so that adding one operation costs only what that needs.
Operations operations_aside(Operations *known);
// With the process lock: makes the memory of `aside` last as long as `known`.
void operations_keep_memory(Operations *known, Operations *aside);

// Finds the operation behind each `source_id` of `added`, which are to follow `known`. False if an
// edge leads nowhere.
bool operations_resolve(const Operations *known, Operations *added);
// With the process lock: moves `added`, resolved, to the end of `known`. False, changing nothing,
// if there is no memory.
bool operations_append(Operations *known, Operations *added);

// Edits, with the process lock. False, changing nothing, if there is no memory.
void operation_set_input(TF_Operation *oper, int index, TF_Output source);
bool operation_add_input(TF_Operation *oper, TF_Output source, Arena *arena);
bool operation_add_control(TF_Operation *oper, TF_Operation *source, Arena *arena);
void operation_clear_controls(TF_Operation *oper);
// Takes the attributes and outputs of a newer listing. False if that has lost an output.
bool operation_update(TF_Operation *oper, const TF_Operation *newer);

// False if it has no such attribute.
bool operation_attr(const TF_Operation *oper, Wire name, Attribute *ret);
// Gives each attribute in turn, and then false. `rest` starts as the operation's `attrs`.
bool operation_next_attr(const TF_Operation *oper, Wire *rest, Attribute *ret);

// Write a Port, and a node's id as a field that may be 0.
void port_write(Writer *writer, uint32_t tag, const TF_Operation *oper, int index);
void id_write(Writer *writer, uint32_t tag, const TF_Operation *oper);

// Refuses an operation that is NULL or not in `graph`. The message calls it "`role` `position`".
bool operation_check(const TF_Operation *oper, const TF_Graph *graph, const char *role,
                     int position, TF_Status *status);
// The same, and OUT_OF_RANGE if the operation has no such output.
bool output_check(TF_Output output, const TF_Graph *graph, const char *role, int position,
                  TF_Status *status);
// Refuses a NULL operation, or a NULL name for something in it.
bool operation_check_named(const TF_Operation *oper, const char *name, TF_Status *status);
