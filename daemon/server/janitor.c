#include "server/janitor.h"

#include <malloc.h>

#include "base/cancel.h"
#include "server/thread.h"

enum {
    // A trim walks the whole heap, so one follows a burst of deletions.
    TRIM_DELAY_NS = 250 * 1000 * 1000,
    LARGEST_MMAP_THRESHOLD = 32 << 20, // glibc accepts no more
    KEPT_AT_HEAP_TOP = 256 << 20,
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t wake;
    Chore *chores;
    int64_t trim_time; // 0 when no trim is due
    bool stopping;
} janitor = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

// A run must find the pages that the last one freed still mapped, so malloc returns little by
// itself. There is one arena because malloc_trim does not shrink the others; small blocks still
// come from each thread's own cache, without a lock.
static void tune_malloc(void) {
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, LARGEST_MMAP_THRESHOLD);
    mallopt(M_TRIM_THRESHOLD, KEPT_AT_HEAP_TOP);
}

static Chore *next_chore(void) {
    static Chore trim; // has nothing to run
    LOCKED(&janitor.lock);
    while (!janitor.chores && !janitor.stopping)
        if (!wait_until(&janitor.wake, &janitor.lock, janitor.trim_time)) {
            janitor.trim_time = 0;
            return &trim;
        }
    Chore *chore = janitor.chores;
    if (chore)
        janitor.chores = chore->next;
    return chore;
}

static void do_chores(void *context) {
    bool has_freed = false;
    for (Chore *chore; (chore = next_chore());) {
        if (chore->run) {
            chore->run(chore->context);
            has_freed = true;
            continue;
        }
        malloc_trim(0);
        if (has_freed && thread_try_start("tfd-janitor", do_chores, context)) {
            janitor_trim_soon(); // for what this thread's end frees
            return;
        }
    }
}

Status *janitor_start(void) {
    tune_malloc();
    return thread_start("tfd-janitor", do_chores, NULL);
}

void janitor_stop(void) {
    LOCKED(&janitor.lock);
    janitor.stopping = true;
    pthread_cond_signal(&janitor.wake);
}

static void schedule_trim(void) {
    if (janitor.trim_time == 0)
        janitor.trim_time = monotonic_ns() + TRIM_DELAY_NS;
    pthread_cond_signal(&janitor.wake);
}

void janitor_trim_soon(void) {
    LOCKED(&janitor.lock);
    schedule_trim();
}

static bool enqueue(Chore *chore) {
    LOCKED(&janitor.lock);
    if (janitor.stopping)
        return false;
    chore->next = janitor.chores;
    janitor.chores = chore;
    schedule_trim();
    return true;
}

void janitor_submit(Chore *chore) {
    if (!enqueue(chore))
        chore->run(chore->context);
}
