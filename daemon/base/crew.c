#include "base/crew.h"

#include <limits.h>
#include <linux/futex.h>
#include <omp.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/cancel.h"

// libgomp's ABI for a region that is not a block of code. The caller goes on as its thread 0.
void GOMP_parallel_start(void (*body)(void *), void *data, unsigned threads);
void GOMP_parallel_end(void);

enum {
    SPIN_NS = 500 * 1000, // as long as the team spins between regions
    LOOKS_PER_CLOCK = 64,
};

// The lowest bit of a word that threads wait on.
enum {
    HAS_SLEEPER = 1,
};

enum Orders {
    WORK_IS_OPEN = 1 << 1,
    GIVE_WAY = 1 << 2,
    DISMISSED = 1 << 3,
    ONE_ROUND = 1 << 4,
};

enum {
    ONE_HELPER = 1 << 1
};

typedef struct Crew {
    alignas(64) _Atomic uint32_t orders;
    _Atomic int members;
    CrewWork *work;
    void *context;
    alignas(64) _Atomic uint32_t helpers;
    alignas(64) uint32_t round; // the rest is the leader's alone
    bool is_gathered;
} Crew;

static _Thread_local Crew own_crew;

static void relax(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}

// Returns the new value.
static uint32_t await_change(_Atomic uint32_t *word, uint32_t old, bool yields) {
    int64_t give_up = 0;
    for (unsigned looks = 1;; looks++) {
        uint32_t seen = *word;
        if ((seen & ~HAS_SLEEPER) != old)
            return seen & ~HAS_SLEEPER;
        if (yields)
            sched_yield();
        else
            relax();
        if (!yields && looks % LOOKS_PER_CLOCK != 0)
            continue;
        if (give_up == 0)
            give_up = monotonic_ns() + SPIN_NS;
        else if (monotonic_ns() >= give_up &&
                 atomic_compare_exchange_strong(word, &seen, old | HAS_SLEEPER))
            syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, old | HAS_SLEEPER, NULL);
    }
}

static void wake_sleepers(_Atomic uint32_t *word, uint32_t before) {
    if (before & HAS_SLEEPER)
        syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

static void give_orders(Crew *crew, uint32_t orders) {
    wake_sleepers(&crew->orders, atomic_exchange(&crew->orders, crew->round | orders));
}

// A member counts itself in before it looks again, and the leader closes the work before it looks
// at the count. So at least one of them sees what the other has done.
static void help(void *data) {
    Crew *crew = data;
    int member = omp_get_thread_num();
    for (uint32_t orders = 0; !(orders & DISMISSED);) {
        orders = await_change(&crew->orders, orders, orders & GIVE_WAY);
        if (!(orders & WORK_IS_OPEN) || member >= crew->members)
            continue;
        crew->helpers += ONE_HELPER;
        if ((crew->orders & ~HAS_SLEEPER) == orders && member < crew->members)
            crew->work(crew->context, member);
        wake_sleepers(&crew->helpers, atomic_fetch_sub(&crew->helpers, ONE_HELPER));
    }
}

static void close_work(Crew *crew) {
    // Those who sleep need not hear of it.
    crew->orders &= ~WORK_IS_OPEN;
    for (uint32_t helpers = crew->helpers & ~HAS_SLEEPER; helpers > 0;)
        helpers = await_change(&crew->helpers, helpers, false);
    if (crew->helpers & HAS_SLEEPER)
        crew->helpers &= ~HAS_SLEEPER;
}

void crew_run(int members, CrewWork *work, void *context) {
    Crew *crew = &own_crew;
    atomic_store_explicit(&crew->members, members, memory_order_relaxed);
    crew->work = work;
    crew->context = context;
    crew->round += ONE_ROUND;
    give_orders(crew, WORK_IS_OPEN);
    // The whole team joins: libgomp ends the threads that a smaller region leaves out.
    if (!crew->is_gathered)
        GOMP_parallel_start(help, crew, 0);
    crew->is_gathered = true;
    work(context, 0);
    close_work(crew);
}

void crew_give_way(void) {
    own_crew.orders |= GIVE_WAY;
}

void crew_dismiss(void) {
    Crew *crew = &own_crew;
    if (!crew->is_gathered)
        return;
    give_orders(crew, DISMISSED);
    GOMP_parallel_end();
    crew->is_gathered = false;
}
