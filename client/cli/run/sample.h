// Made-up inputs, for trying or timing a model.
#pragma once

#include "run/call.h"

// The VALUE that asks for one.
#define SAMPLE "sample"

// Gives each input that is not optional floats between 0 and 1, or else zeros or empty strings.
// A tf.Example has one such value for each feature.
// An unknown first size is `batch`, and any other is 1.
Error *sample_fill(Row *row, long batch);
// Feeds the same to each input that the run needs and lacks.
Error *sample_feed(Call *call, long batch);
// Runs the model until the daemon has settled on a plan for these inputs.
Error *sample_warm_up(const Call *call);
