// Asking work to stop, now or at a deadline.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/clock.h"
#include "base/status.h"

// All zeros never fires.
typedef struct Cancel {
    _Atomic(const char *) reason;      // a static string, once cancelled
    int64_t deadline;                  // by monotonic_ns(); 0 for none
    const struct Cancel *parent;       // whose firing counts too
    const struct Cancel *other_parent; // likewise
} Cancel;

// From any thread. `reason` is a string literal; the first one stays.
void cancel_fire(Cancel *cancel, const char *reason);

// CANCELLED or DEADLINE_EXCEEDED once the work should stop. `cancel` may be NULL.
Status *cancel_check(const Cancel *cancel);

// For a serial loop: looks at `cancel` at every 256th step. That is often, because a step that is
// short in every real model may still be given a whole row or a string of megabytes.
static inline Status *cancel_poll(const Cancel *cancel, int64_t step) {
    return (step & 0xff) == 0xff ? cancel_check(cancel) : NULL;
}

// The same for a loop that can return no status. Whoever started it must call cancel_check
// afterwards, since the results may be incomplete.
static inline bool cancel_interrupts(const Cancel *cancel, int64_t step) {
    Status *status = cancel_poll(cancel, step);
    if (!status)
        return false;
    status_free(status);
    return true;
}
