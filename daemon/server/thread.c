#include "server/thread.h"

#include <errno.h>
#include <time.h>

#include "base/memory_limit.h"
#include "server/log.h"

enum {
    // Fixed, so that what can run does not depend on the limits that the daemon inherited.
    STACK_SIZE = 8 << 20
};

typedef struct Start {
    const char *name;
    void (*work)(void *context);
    void *context;
} Start;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t ended;
    size_t count;
    // Each thread that ends joins the one before it, so only the last may still be exiting.
    pthread_t last_ended;
    bool last_is_joinable;
} threads = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

bool wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline) {
    if (deadline == 0)
        return pthread_cond_wait(condition, mutex) == 0;
    struct timespec time = {deadline / 1000000000, deadline % 1000000000};
    return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &time) != ETIMEDOUT;
}

static void join_last_ended(void) {
    if (threads.last_is_joinable)
        pthread_join(threads.last_ended, NULL);
    threads.last_is_joinable = false;
}

static void *thread_main(void *argument) {
    Start start = *(Start *)argument;
    free(argument);
    pthread_setname_np(pthread_self(), start.name);
    start.work(start.context);
    memory_settle();

    LOCKED(&threads.lock);
    join_last_ended();
    threads.last_ended = pthread_self();
    threads.last_is_joinable = true;
    threads.count--;
    pthread_cond_broadcast(&threads.ended);
    return NULL;
}

Status *thread_start(const char *name, void (*work)(void *context), void *context) {
    Start *start = malloc(sizeof *start);
    if (!start)
        return status_no_memory();
    *start = (Start){name, work, context};

    LOCKED(&threads.lock);
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    int error = pthread_create(&thread, &attributes, thread_main, start);
    pthread_attr_destroy(&attributes);
    if (error) {
        free(start);
        return status_from_errno(error, "cannot start a thread");
    }
    threads.count++;
    return NULL;
}

bool thread_try_start(const char *name, void (*work)(void *context), void *context) {
    Status *status = thread_start(name, work, context);
    bool started = !status;
    status_free(status);
    return started;
}

bool threads_wait(int64_t deadline) {
    LOCKED(&threads.lock);
    while (threads.count > 0)
        if (!wait_until(&threads.ended, &threads.lock, deadline))
            return false;
    join_last_ended();
    return true;
}
