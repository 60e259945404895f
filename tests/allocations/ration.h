// What says which allocation is to fail. The test writes one, and the wrappers of the library or of
// a worker obey it. It is the file $TEST_RATION, which they all map.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define RATION_VARIABLE "TEST_RATION"

enum {
    RATION_FRAMES = 10,
    RATION_STACKS = 1 << 18,
};

typedef enum Side {
    SIDE_NEITHER,
    SIDE_LIBRARY,
    SIDE_DAEMON,
} Side;

typedef struct Ration {
    // The test's to write.
    _Atomic Side side;       // whose allocations count now
    _Atomic int64_t granted; // so many succeed before one may fail
    atomic_bool is_lasting;  // all that follow the failure fail too
    atomic_int depth; // unless 0, one succeeds if it has so many frames of one that has failed

    // The wrappers' to write, and the test's to reset.
    _Atomic int64_t count;
    _Atomic int64_t first_failed;          // its number, from 1; or 0
    _Atomic uint32_t stack[RATION_FRAMES]; // of that one, as offsets in the program
    _Atomic uint64_t known[RATION_STACKS]; // a set of the hashes of stacks
    atomic_int workers_started;
} Ration;

// This process's mapping. Until there is one, nothing fails.
extern Ration *_Atomic ration;
// Set by a worker.
extern Side own_side;
