// How many of each thing this worker has, for GetStats and for limits.
#pragma once

#include <stdatomic.h>

typedef struct Census {
    atomic_size_t connections;
    atomic_size_t graphs;
    atomic_size_t contexts;
    atomic_size_t sessions;
    atomic_size_t regions;
    atomic_size_t lanes;
    atomic_size_t requests;
    atomic_size_t runs;
    atomic_size_t queued;
    atomic_size_t mapped_bytes;
    atomic_size_t holds;
    atomic_size_t objects;
    atomic_size_t object_bytes;
} Census;

extern Census census;
