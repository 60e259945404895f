// A progress bar, which only a terminal sees, on standard error.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Progress {
    bool is_shown;
    double start, last_drawn;
} Progress;

// Seconds from some moment in the past.
double clock_seconds(void);

Progress progress_start(bool wanted);
// `total` is in the unit of `done`, and 0 if it is not known.
void progress_update(Progress *progress, size_t rows, uint64_t done, uint64_t total);
// Removes the bar, so that something else can be said.
void progress_clear(Progress *progress);
// Replaces the bar with the totals.
void progress_finish(Progress *progress, size_t rows);
