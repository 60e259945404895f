#include "process.h"

#include <fcntl.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t gate_opened = PTHREAD_COND_INITIALIZER;
static uint64_t epoch = 1; // one more in a child than in its parent
static void (*forget_parent)(void);

void process_lock(void) {
    pthread_mutex_lock(&lock);
}

void process_unlock(void) {
    pthread_mutex_unlock(&lock);
}

void process_wait(pthread_cond_t *condition) {
    pthread_cond_wait(condition, &lock);
}

uint64_t process_epoch(void) {
    return epoch;
}

void gate_enter_locked(Gate *gate) {
    while (gate->holder == epoch)
        process_wait(&gate_opened);
    gate->holder = epoch;
}

void gate_enter(Gate *gate) {
    process_lock();
    gate_enter_locked(gate);
    process_unlock();
}

void gate_leave(Gate *gate) {
    process_lock();
    gate->holder = 0;
    pthread_cond_broadcast(&gate_opened);
    process_unlock();
}

void process_on_fork(void (*forget)(void)) {
    process_lock();
    forget_parent = forget;
    process_unlock();
}

static void start_child(void) {
    epoch++;
    pthread_cond_init(&gate_opened, NULL); // it may count waiters that were not copied
    if (forget_parent)
        forget_parent();
    process_unlock();
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(process_lock, process_unlock, start_child);
}

int above_standard_streams(int descriptor) {
    if (descriptor < 0 || descriptor > STDERR_FILENO)
        return descriptor;
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return moved;
}
