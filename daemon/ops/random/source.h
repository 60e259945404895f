// Where a random op gets its generator.
#pragma once

#include "ops/op.h"
#include "ops/random/philox.h"

typedef enum SourceKind {
    // The node's own stream, kept by the session, of which each run takes the next stretch.
    SOURCE_STREAM,
    SOURCE_SEEDS,    // an input of two integers
    SOURCE_KEY,      // three inputs: key, counter and algorithm
    SOURCE_VARIABLE, // input 0, the state of a tf.random.Generator; `input` is the algorithm
} SourceKind;

// What a random op's row has for `data`, or what its `data` begins with.
typedef struct Source {
    SourceKind kind;
    int input; // the first of those that it reads
} Source;

enum {
    ALGORITHM_PHILOX = 1,
    ALGORITHM_AUTOMATIC = 3,
    // How far a stream moves on for each number drawn from it, as in TensorFlow: far enough for
    // any distribution, even one that rejects samples.
    BLOCKS_PER_SAMPLE = 256,
};

// The input that gives the output's shape.
static inline int source_shape_input(const Source *source) {
    return source->kind == SOURCE_VARIABLE ? 2 : 0;
}

// Checks the shapes of the source's inputs.
Status *source_infer(const Inference *inference);

// INVALID_ARGUMENT unless the scalar `input` chooses Philox.
Status *check_algorithm(const Tensor *input);

// The `prepare` of an op that has a stream. The state is one pointer.
Status *stream_prepare(Preparation *preparation);

// The generator for this run, which will use no more than `blocks` of it.
Status *source_take(Call *call, uint64_t blocks, Philox *ret);
// The same for SOURCE_VARIABLE.
Status *generator_take(const Call *call, uint64_t blocks, Philox *ret);
