#include "runtime/turns.h"

#include <pthread.h>
#include <sched.h>
#include <time.h>

#include "base/util.h"

// Behind runs that go on and on, the next one starts on a core too many after this long. The wait
// doubles with each core that is too many already.
#define PATIENCE_NS INT64_C(100000000)
#define MAX_DOUBLINGS 6
#define CANCEL_CHECK_NS INT64_C(5000000)

typedef struct Waiter {
    int wanted;
    int granted;
    int vacated_cpu; // by the turn that this one follows, or -1
    pthread_cond_t wake;
    struct Waiter *next;
} Waiter;

static struct {
    pthread_mutex_t lock;
    int free_cores; // negative once patience has run out
    int demand;     // turns that are being taken or awaited
    bool team_taken;
    int64_t last_progress;
    Waiter *queue;
} turns = {.lock = PTHREAD_MUTEX_INITIALIZER, .free_cores = 1};

void turns_init(int cores) {
    turns.free_cores = cores;
}

// 0 if it has to wait. A team gains at least half its size, which fewer single threads would lose.
static int cores_for(const Waiter *waiter, int64_t now) {
    bool shares = waiter->wanted == 1 || turns.demand >= max64(2, waiter->wanted / 2);
    if (!shares && !turns.team_taken && turns.free_cores >= waiter->wanted)
        return waiter->wanted;
    if (turns.free_cores > 0 && (shares || turns.team_taken))
        return 1;
    int64_t doublings = min64(max64(-turns.free_cores, 0), MAX_DOUBLINGS);
    return now - turns.last_progress >= PATIENCE_NS << doublings;
}

static void grant_turns(void) {
    int64_t now = monotonic_ns();
    for (Waiter *first; (first = turns.queue) && (first->granted = cores_for(first, now));) {
        turns.queue = first->next;
        turns.free_cores -= first->granted;
        turns.team_taken |= first->granted > 1;
        turns.last_progress = now;
        pthread_cond_signal(&first->wake);
    }
}

static Waiter **link_to(const Waiter *waiter) {
    Waiter **link = &turns.queue;
    while (*link != waiter)
        link = &(*link)->next;
    return link;
}

static Status *await_grant(Waiter *self, const Cancel *cancel) {
    for (grant_turns(); !self->granted; grant_turns()) {
        TRY(cancel_check(cancel));
        int64_t until = monotonic_ns() + CANCEL_CHECK_NS;
        struct timespec time = {until / 1000000000, until % 1000000000};
        pthread_cond_clockwait(&self->wake, &turns.lock, CLOCK_MONOTONIC, &time);
    }
    return NULL;
}

// A waiter is woken while every core is still busy, so it may be put beside another run. The
// scheduler then takes milliseconds to notice the core that has gone idle.
static void move_to(int cpu) {
    cpu_set_t allowed, one;
    if (cpu == sched_getcpu() || sched_getaffinity(0, sizeof allowed, &allowed) < 0)
        return;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    if (sched_setaffinity(0, sizeof one, &one) == 0)
        sched_setaffinity(0, sizeof allowed, &allowed);
}

Status *turn_begin(int threads, const Cancel *cancel, int *ret_threads) {
    Waiter self = {threads, .vacated_cpu = -1, .wake = PTHREAD_COND_INITIALIZER};
    pthread_mutex_lock(&turns.lock);
    *link_to(NULL) = &self;
    turns.demand++;
    Status *status = await_grant(&self, cancel);
    if (status) {
        *link_to(&self) = self.next;
        turns.demand--;
        grant_turns();
    }
    pthread_mutex_unlock(&turns.lock);
    pthread_cond_destroy(&self.wake);
    if (self.vacated_cpu >= 0)
        move_to(self.vacated_cpu);
    *ret_threads = self.granted;
    return status;
}

void turn_end(int threads) {
    pthread_mutex_lock(&turns.lock);
    turns.free_cores += threads;
    turns.team_taken &= threads == 1;
    turns.demand--;
    Waiter *next = turns.queue;
    grant_turns();
    if (next && next->granted == 1 && threads == 1)
        next->vacated_cpu = sched_getcpu();
    pthread_mutex_unlock(&turns.lock);
}
