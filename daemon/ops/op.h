// What an op implements. Each family file exports a table of these rows; the op's inputs, outputs
// and attributes are declared apart from it, in the graph's table of signatures.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/attr.h"
#include "base/tensor.h"
#include "ops/host.h"

typedef struct Op Op;
typedef struct Resources Resources;
typedef struct WeightCache WeightCache;

// What graph-time inference knows of a value beyond its own shape.
typedef struct Hint {
    // For an integer vector: its elements, UNKNOWN where not known; a scalar counts as a vector of
    // one. For a variable or a list: the shape of what it holds. Otherwise of unknown rank.
    Shape shape;
} Hint;

// A shape function's view. One function serves graph building, planning and running, so any shape
// may be partly unknown, and an input has `data` only if its value is known.
typedef struct Inference {
    const Op *op;
    const Attrs *attrs;
    const Tensor *const *in;
    Tensor *const *out; // arrive with their dtype and an unknown rank; set `shape` only
    int in_count;
    int out_count;
    // Both NULL except at graph time, since a feed may contradict what the graph declares.
    const Hint *const *in_hints;
    Hint *out_hints;
} Inference;

// A kernel being readied for inputs of known shapes, which passed the shape function.
typedef struct Preparation {
    const Op *op;
    const char *name; // the node's, unique in its session
    const Attrs *attrs;
    const Tensor *const *in;  // only constants have `data`, which lasts as long as the state
    const Tensor *const *out; // dtypes; a shape is known unless it depends on a varying input
    int in_count;
    int out_count;
    int threads; // how many the kernel's runs will have
    Resources *resources;
    WeightCache *weights;
    void *state;           // `state_size` zeroed bytes to fill
    size_t scratch_size;   // set: aligned bytes of working memory that each run needs
    uint32_t spent_inputs; // set: bit i if constant input i was packed, and needs no `data` again
    const Cancel *cancel;  // for a long packing; may be NULL
    // Set by a kernel that has several methods: the one that it chose. Tests and benchmarks name
    // one beforehand, and get UNIMPLEMENTED if that one cannot do the job.
    const char *method;
    // If a convolution's filter was scaled just now: how, and from which of the model's tensors.
    const struct Scaling *scaling;
    const Tensor *unscaled;
} Preparation;

// One execution of a kernel. Many threads run one prepared kernel at once.
typedef struct Call {
    const Op *op;
    const char *name;
    const Attrs *attrs; // for what is rare or slow anyway; hot kernels decode these in `prepare`
    const void *state;
    void *scratch;
    void **local; // NULL at first; private to this run, and kept for later ones
    const Tensor *const *in;
    Tensor *const *out; // allocated already, uninitialised, if the shape function sized them
    int in_count;
    int out_count;
    uint32_t expiring_inputs; // bit i if this is the last use of input i
    Resources *resources;
    Host *host;
    size_t scratch_size; // which may be more than the kernel asked for; 0 if not known
} Call;

typedef enum OpFlags {
    // Output 0 is input 0's memory under the shape that `infer` gives. There is no `run`.
    OP_VIEW = 1 << 0,
    // No output is allocated beforehand: `run` sets each with call_allocate or call_forward.
    OP_SETS_OUTPUTS = 1 << 1,
    // `run` reads the shapes of its inputs and never their data, so it folds once those are known.
    // It may look inside a variant, which has no `data` only at graph time.
    OP_SHAPES_ONLY = 1 << 2,
    // Floating-point inputs steer no address, so they may be read from a client's shared memory.
    OP_PLAIN_READS = 1 << 3,
    // Output 0 may lie exactly on an input of the same dtype and shape.
    OP_IN_PLACE = 1 << 4,
    // The result depends on more than the inputs: on a resource, a file or chance. Never folded.
    // An op that takes a variable and has this flag without OP_WRITES_STATE only reads it.
    OP_READS_STATE = 1 << 5,
    // Changes the session's resources. Never folded or pruned.
    OP_WRITES_STATE = 1 << 6,
    // Matters even if its outputs do not, as an assertion does. Never pruned, but may be folded.
    OP_CHECKS = 1 << 7,
    // Gives the handle of one of the session's named resources, the same one every time.
    OP_NAMES_RESOURCE = 1 << 8,
    // Waits for a client, for any length of time. A plan that has one never takes the team.
    OP_WAITS = 1 << 9,
    // Runs a plan of its own, which traces and blames its steps (runtime/parts.h).
    OP_RUNS_PLAN = 1 << 10,
} OpFlags;

// An op with reference inputs or outputs (VariableV2, Assign, ...) is inferred at graph time only,
// where a reference has the variable's dtype and shape. When it runs, a reference is a resource
// handle. If input 0 and output 0 are both references, the planner joins them and the kernel has
// no output; otherwise it sets its outputs itself.
struct Op {
    const char *name;
    Status *(*infer)(Inference *inference);
    Status *(*run)(Call *call); // NULL if the op has only a shape function
    unsigned flags;
    const void *data; // for rows that share their functions

    // The rest is optional.
    Status *(*prepare)(Preparation *preparation);
    size_t state_size;
    void (*release)(void *state); // also after a `prepare` that failed
    void (*release_local)(void *local);
    // Arithmetic operations in one run, if far more than the elements that it reads and writes.
    // Called with known shapes.
    double (*cost)(const Inference *inference);
};

// False for NULL, and for an op that has only a shape function unless the planner lowers it.
bool op_can_run(const Op *op);

// NULL if no family has the op.
const Op *op_find(const char *name);
// Every op, in the order of their names.
const Op *const *op_list(size_t *ret_count);

// Gives output `index` memory of its own. Returns at once if it was allocated beforehand.
Status *call_allocate(Call *call, int index, const Shape *shape);
// Sets output `index` to `value`, sharing its memory when it can. Needs OP_SETS_OUTPUTS.
Status *call_forward(Call *call, int index, const Tensor *value);

// UNIMPLEMENTED for a dtype that the op's signature allows and its kernel does not handle.
Status *unsupported_dtype(DType dtype);

// Shape functions that many ops share.
Status *infer_unchanged(Inference *inference); // output 0 is shaped like input 0
Status *infer_scalars(Inference *inference);   // every output is a scalar
Status *infer_unknown(Inference *inference);

// Reads input `index`, an integer vector, as a shape: from its value, else its hint, else its
// length. An element of -1 becomes an unknown dimension.
Status *infer_shape_from_input(const Inference *inference, int index, Shape *ret);
