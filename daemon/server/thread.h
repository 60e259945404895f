// The worker's own threads, which their starters need not join, and locking by scope.
#pragma once

#include <pthread.h>

#include "base/status.h"
#include "base/util.h"

// Holds `mutex` until the end of the scope.
#define LOCKED(mutex)                                                                              \
    CLEANUP(unlock_pointer) __attribute__((unused)) pthread_mutex_t *held = lock_pointer(mutex)

static inline pthread_mutex_t *lock_pointer(pthread_mutex_t *mutex) {
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void unlock_pointer(pthread_mutex_t **mutex) {
    pthread_mutex_unlock(*mutex);
}

// Waits for a signal, or until `deadline` by monotonic_ns(), which gives false. 0 is no deadline.
bool wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline);

// Calls `work(context)` on a new thread. `name` is a literal of at most 15 bytes.
Status *thread_start(const char *name, void (*work)(void *context), void *context);

// The same, for a caller that can do without.
//
// A thread that would never end uses this to start its successor, once it has freed much. malloc
// keeps a thread's last small blocks until it ends, and each holds on to a page of the heap.
bool thread_try_start(const char *name, void (*work)(void *context), void *context);

// Waits until all of those threads have ended, destructors included. False if `deadline` comes
// first.
bool threads_wait(int64_t deadline);
