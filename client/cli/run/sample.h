// Made-up inputs, for timing a model.
#pragma once

#include "run/call.h"

// Feeds each input that the run needs and lacks: floats between 0 and 1, and otherwise zeros and
// empty strings. An unknown first size is `batch`, and any other is 1.
Error *sample_feed(Call *call, long batch);
// Runs the model until the daemon has settled on a plan for these inputs.
Error *sample_warm_up(const Call *call);
