// The recordings of TensorFlow in tests/conformance, as scenarios.
#pragma once

// Fails each of the daemon's allocations that has a new stack, in each case of a family's file.
void sweep_recording(const char *path);
