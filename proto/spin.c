#include "proto/spin.h"

#include <sched.h>
#include <stdint.h>
#include <time.h>

// The times are from a 2-core EPYC virtual machine.
enum {
    // A yield takes up to 1 µs even with nothing else to run, which is much of a small run. So a
    // wait starts without yielding, for as long as such waits tend to end within this time: they do
    // not if runs are longer, or if the peer has to share a CPU.
    WATCH_NS = 10 * 1000,
    // Longer than it takes to wake a peer on an idle core (70 µs), so that two ends which have both
    // slept find their way back to spinning.
    SPIN_NS = 100 * 1000,
    // Among dozens of clients one yield outlasts that, and the peer may not have had its turn.
    MIN_YIELDS = 4,
    MIN_YIELDS_IN_CROWD = 32,
    // Yields that last this long gave whole time slices to a thread that computes. A sleeper would
    // have been woken ahead of that thread, so the next waits sleep.
    COSTLY_YIELD_NS = 3000 * 1000,
    MIN_SKIPS = 8,
    MAX_SKIPPED_WATCHES = 16, // among 64 clients, a quarter more runs than with thousands
    MAX_SKIPPED_YIELDS = 4096,
};

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static bool backoff_allows(Backoff *backoff) {
    if (backoff->skips == 0)
        return true;
    backoff->skips--;
    return false;
}

static void backoff_record(Backoff *backoff, bool paid_off, unsigned max_skips) {
    if (paid_off) {
        backoff->next_skips -= backoff->next_skips > 0;
        return;
    }
    backoff->skips = backoff->next_skips;
    unsigned doubled = 2 * backoff->next_skips + MIN_SKIPS;
    backoff->next_skips = doubled < max_skips ? doubled : max_skips;
}

typedef struct Wait {
    SpinCondition *has_come;
    void *context;
    bool is_over;
} Wait;

// Returns how long it waited. It only watches if `min_yields` is 0.
static int64_t spin_for(Wait *wait, int64_t limit_ns, int min_yields) {
    int64_t start = now_ns();
    int64_t waited = 0;
    for (int looks = 1; !wait->is_over; looks++) {
        if (waited >= (looks <= min_yields ? COSTLY_YIELD_NS : limit_ns))
            break;
        if (min_yields > 0)
            sched_yield();
        waited = now_ns() - start;
        wait->is_over = wait->has_come(wait->context);
    }
    return waited;
}

bool spin_until(Spinner *spinner, SpinCondition *has_come, void *context) {
    // What has come already says nothing of whether waiting pays.
    Wait wait = {has_come, context, has_come(context)};
    if (!wait.is_over && backoff_allows(&spinner->watching)) {
        // A watch that fails costs little, so one that succeeds makes up for any number of those.
        if (spin_for(&wait, WATCH_NS, 0) < WATCH_NS)
            spinner->watching = (Backoff){0};
        else
            backoff_record(&spinner->watching, false, MAX_SKIPPED_WATCHES);
    }
    if (!wait.is_over && spinner->in_crowd)
        spin_for(&wait, SPIN_NS, MIN_YIELDS_IN_CROWD);
    else if (!wait.is_over && backoff_allows(&spinner->yielding))
        backoff_record(&spinner->yielding, spin_for(&wait, SPIN_NS, MIN_YIELDS) < COSTLY_YIELD_NS,
                       MAX_SKIPPED_YIELDS);
    return wait.is_over;
}
