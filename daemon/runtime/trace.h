// When each step of a run began and ended, as TensorFlow's RunMetadata tells it.
#pragma once

#include "base/wire_writer.h"
#include "runtime/plan.h"

// All zeros is empty. It belongs to one run.
struct Trace {
    Writer steps;       // the `node_stats` of a DeviceStepStats
    int64_t wall_clock; // what to add to monotonic_ns() for the time since 1970
};

void trace_done(Trace *trace);

// For a step that began at `start`, by monotonic_ns(), and has just set its outputs among `values`.
// Those of a long loop are left out once the trace is large.
void trace_step(Trace *trace, const Step *step, const Tensor *values, int64_t start);

// A serialized RunMetadata.
Status *trace_finish(const Trace *trace, Buffer **ret);
