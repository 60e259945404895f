#include "runtime/team.h"

#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <time.h>

#include "base/cancel.h"
#include "base/crew.h"
#include "base/fpu.h"
#include "base/parallel.h"
#include "base/util.h"
#include "runtime/turns.h"

// A team moves at the pace of its slowest thread. Beside one other busy process on two cores,
// MobileNetV2 took 50 ms on the team and 9 ms on one thread. So a team that keeps getting less than
// this many cores rests, and runs take one thread meanwhile.
#define MIN_USEFUL_CORES 1.5
#define CROWDED_RUNS_BEFORE_REST 3
#define REST_PER_CROWDED_NS 20
#define MAX_REST_NS INT64_C(2000000000)

typedef struct Team {
    int size;
    cpu_set_t cpus;
    pthread_t leader;
    _Atomic int64_t rests_until;
    // These belong to the one turn that has several cores.
    Status *(*work)(void *context); // NULL asks the leader to end
    void *context;
    int threads;
    Status *status;
    int crowded_runs; // in a row
    sem_t start;
    sem_t finish;
} Team;

static Team team = {.size = 1};

static void wait_for(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0)
        continue;
}

static int64_t thread_cpu_ns(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (int64_t)used.tv_sec * 1000000000 + used.tv_nsec;
}

// The leader spins at barriers, so it is off its CPU only when it or a member has been pushed off.
static void work_and_watch(void) {
    int64_t start = monotonic_ns();
    int64_t cpu_start = thread_cpu_ns();
    team.status = team.work(team.context);
    double cpu = (double)(thread_cpu_ns() - cpu_start);
    int64_t elapsed = monotonic_ns() - start;
    if (cpu * team.threads >= MIN_USEFUL_CORES * (double)elapsed)
        team.crowded_runs = 0;
    else if (team.crowded_runs < CROWDED_RUNS_BEFORE_REST - 1)
        team.crowded_runs++;
    else
        team.rests_until = start + elapsed + min64(REST_PER_CROWDED_NS * elapsed, MAX_REST_NS);
}

// Left alone, the scheduler can keep two members on one CPU beside an idle one, where each spins
// while the other should work. So each member gets its own share of the CPUs.
//
// The leader of more than two keeps them all. libgomp ends the members that a smaller region of
// oneDNN's leaves out, and those that replace them inherit the leader's CPUs.
static void keep_to_own_cpus(int member, int members) {
    bool keeps_all = member == 0 && members > 2;
    cpu_set_t own;
    CPU_ZERO(&own);
    for (int cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &team.cpus) && (keeps_all || seen++ % members == member))
            CPU_SET(cpu, &own);
    sched_setaffinity(0, sizeof own, &own);
}

static void resize(int threads) {
    parallel_set_threads(threads);
#pragma omp parallel
    keep_to_own_cpus(omp_get_thread_num(), omp_get_num_threads());
}

static void *lead(void *unused) {
    (void)unused;
    pthread_setname_np(pthread_self(), "tfd-team");
    fpu_flush_denormals();
    for (wait_for(&team.start); team.work; wait_for(&team.start)) {
        if (team.threads != parallel_threads())
            resize(team.threads);
        work_and_watch();
        crew_give_way();
        sem_post(&team.finish);
    }
    parallel_set_threads(1);
    return NULL;
}

Status *team_start(int size) {
    turns_init(size);
    if (size == 1)
        return NULL;
    sched_getaffinity(0, sizeof team.cpus, &team.cpus);
    sem_init(&team.start, 0, 0);
    sem_init(&team.finish, 0, 0);
    int error = pthread_create(&team.leader, NULL, lead, NULL);
    if (error)
        return status_new(CODE_RESOURCE_EXHAUSTED, "cannot start a thread: %s", strerror(error));
    team.size = size;
    return NULL;
}

void team_stop(void) {
    if (team.size == 1)
        return;
    team.work = NULL;
    sem_post(&team.start);
    pthread_join(team.leader, NULL);
    team.size = 1;
}

int team_size(void) {
    return team.size;
}

bool team_is_ready(void) {
    return monotonic_ns() >= team.rests_until;
}

Status *team_run(int threads, Status *(*work)(void *context), void *context) {
    team.work = work;
    team.context = context;
    team.threads = threads;
    sem_post(&team.start);
    wait_for(&team.finish);
    return team.status;
}
