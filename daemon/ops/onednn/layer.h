// A convolution or a product on oneDNN, with its weights packed and a fused op's epilogue.
//
// A primitive cannot be interrupted, so it is made for one slice of the work and runs once for
// each.
#pragma once

#include "ops/linalg/epilogue.h"
#include "ops/onednn/primitive.h"

enum {
    LAYER_MAX_WEIGHTS = 1 << 23 // their packing cannot be interrupted either
};

// All zeros is safe to pass to layer_done.
typedef struct Layer {
    // Set by whoever describes the layer.
    int source_input;
    int weights_input;
    bool fused;
    int64_t slices;
    int64_t source_step; // from one slice to the next, in elements
    int64_t weights_step;
    int64_t out_step;
    OwnedLayout given_weights; // how they arrive, if they are to be packed

    Primitive primitive;
    Operation operation;
    int threads;
    Activator activator; // what the primitive leaves to do
    Buffer *packed;      // constant weights
    Primitive reorder;   // for those that vary
    size_t packed_offset;
    size_t scratchpad_offset;
} Layer;

// The most items that divide `count` and take a few milliseconds. 0 if even one takes too long.
int64_t layer_slice_length(int64_t count, double item_flops, double item_elements);

// Adds the epilogue to `request` and has oneDNN pick an implementation, which is cheap.
// UNIMPLEMENTED if it has none.
Status *layer_describe(Layer *layer, Request *request, const Preparation *preparation);
// Compiles that, and packs the weights if they are constant.
Status *layer_prepare(Layer *layer, Preparation *preparation);
Status *layer_run(const Layer *layer, Call *call);
void layer_done(Layer *layer);

// Frees what layer_run keeps in Call.local.
void layer_release_local(void *local);
