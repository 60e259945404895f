#include "runtime/strands.h"

#include <sched.h>
#include <stdalign.h>

#include "base/parallel.h"
#include "base/util.h"
#include "runtime/executor.h"

enum {
    STRAND_COST = 1 << 20, // so high that each gets a thread
};

struct Progress {
    alignas(CACHE_LINE) _Atomic int64_t trips;
    alignas(CACHE_LINE) int64_t announced; // the first strand's own count, which it need not fetch
};

typedef struct Fork {
    Progress progress;
    alignas(CACHE_LINE) Cancel abandoned; // the second strand is, if the first fails
    Workspace *workspace;
    const Cancel *cancel;
    int bounds[3]; // the places of the three ops that mark the strands
    Status *failures[2];
    atomic_bool first_is_taken;
    atomic_bool second_runs;
} Fork;

static Status *run_nothing(Call *call) {
    (void)call;
    return NULL;
}

static Status *run_announce(Call *call) {
    Progress *progress = call->host->progress;
    if (progress)
        atomic_store_explicit(&progress->trips, ++progress->announced, memory_order_release);
    return NULL;
}

const Op fork_op = {"Fork", infer_unknown, run_nothing};
const Op second_strand_op = {"SecondStrand", infer_unknown, run_nothing};
const Op join_op = {"Join", infer_unknown, run_nothing};
const Op announce_op = {"Announce", infer_unknown, run_announce};

// The first strand may be waiting for this CPU.
Status *strand_await(const Host *host, int64_t trips) {
    while (host->progress && host->progress->trips < trips) {
        TRY(cancel_check(host->cancel));
        sched_yield();
    }
    return NULL;
}

static Status *run_strand(Fork *fork, int which, const Cancel *cancel) {
    Host host = {cancel, .progress = &fork->progress};
    return execute_steps(fork->workspace, fork->bounds[which] + 1, fork->bounds[which + 1], &host);
}

static void run_first(Fork *fork) {
    int64_t start = monotonic_ns();
    fork->failures[0] = run_strand(fork, 0, fork->cancel);
    if (fork->failures[0])
        cancel_fire(&fork->abandoned, "an earlier step has failed");
    fork->progress.trips = INT64_MAX;
    // A leader that slept through the usual lag would take its machine for crowded (team.c).
    for (int64_t until = 2 * monotonic_ns() - start; fork->second_runs && monotonic_ns() < until;)
        sched_yield();
}

static void run_second(Fork *fork) {
    fork->second_runs = true;
    fork->failures[1] = run_strand(fork, 1, &fork->abandoned);
    fork->second_runs = false;
}

// They are taken in order, whichever thread comes, so the second never waits for one that none has.
static void run_strands(void *context, int64_t begin, int64_t end) {
    Fork *fork = context;
    for (int64_t i = begin; i < end; i++)
        (atomic_exchange(&fork->first_is_taken, true) ? run_second : run_first)(fork);
}

// False if a step could not be prepared beforehand, since all such share their scratch memory.
static bool find_bounds(const Plan *plan, int index, int *ret) {
    for (ret[0] = index; plan->steps[index].op != &join_op; index++) {
        if (plan->steps[index].is_dynamic)
            return false;
        if (plan->steps[index].op == &second_strand_op)
            ret[1] = index;
    }
    ret[2] = index;
    return true;
}

Status *strands_run(Workspace *workspace, int *index, const Host *host) {
    Fork fork = {.abandoned.parent = host->cancel, .workspace = workspace, .cancel = host->cancel};
    // A trace belongs to one thread.
    if (parallel_threads() == 1 || host->trace ||
        !find_bounds(workspace->plan, *index, fork.bounds))
        return NULL;
    parallel_for(2, STRAND_COST, run_strands, &fork);
    *index = fork.bounds[2] - 1;
    if (!fork.failures[0])
        return fork.failures[1];
    status_free(fork.failures[1]);
    return fork.failures[0];
}
