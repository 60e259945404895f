#include "base/progress.h"

#include <time.h>

#include "base/terminal.h"

static const double REDRAW_SECONDS = 0.1;

double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

Progress progress_start(bool wanted) {
    return (Progress){wanted && is_terminal(stderr), clock_seconds()};
}

void progress_clear(Progress *progress) {
    if (progress->last_drawn > 0)
        fputs("\r\033[K", stderr);
    progress->last_drawn = 0;
}

void progress_update(Progress *progress, size_t rows, uint64_t done, uint64_t total) {
    static const char BAR[] = "########################";
    const int width = sizeof BAR - 1;
    if (!progress->is_shown || clock_seconds() < progress->last_drawn + REDRAW_SECONDS)
        return;
    progress->last_drawn = clock_seconds();
    double seconds = progress->last_drawn - progress->start;
    double rate = (double)rows / seconds;
    if (done == 0 || done > total) {
        fprintf(stderr, "\r%zu rows, %.0f a second\033[K", rows, rate);
        return;
    }
    double share = (double)done / (double)total;
    fprintf(stderr, "\r[%-*.*s] %3.0f%%  %zu rows, %.0f a second, %.0f s left\033[K", width,
            (int)(share * width), BAR, share * 100, rows, rate, seconds / share - seconds);
}

void progress_finish(Progress *progress, size_t rows) {
    progress_clear(progress);
    if (progress->is_shown)
        fprintf(stderr, "%zu row%s in %.1f s\n", rows, rows == 1 ? "" : "s",
                clock_seconds() - progress->start);
}
