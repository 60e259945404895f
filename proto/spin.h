// Waiting briefly for another process without sleeping: first by watching, then by yielding.
#pragma once

#include <stdbool.h>

// Keeps a way of waiting out of use for longer each time that it fails to pay off.
typedef struct Backoff {
    unsigned skips;      // how many of the next waits do without it
    unsigned next_skips; // what `skips` becomes at the next failure
} Backoff;

// What earlier waits have shown. It starts as all zeros.
typedef struct Spinner {
    Backoff watching; // spinning without yielding
    Backoff yielding;
    // Set by its owner. Many others wait likewise, so a long yield has gone to them and to no
    // computing thread, and to wake them all would take longer than their runs.
    bool in_crowd;
} Spinner;

typedef bool SpinCondition(void *context);

// Returns true as soon as `has_come` does, or false when it is time to sleep.
bool spin_until(Spinner *spinner, SpinCondition *has_come, void *context);
