#include "server/pool.h"

#include <inttypes.h>

#include "server/census.h"
#include "server/janitor.h"
#include "server/settings.h"
#include "server/thread.h"

enum {
    MAX_RUNNING = 256,
    MAX_RUNNING_IN_GROUP = 32,
    MAX_STARTED_IN_GROUP = 128,
    SPARED_BY_UNATTENDED = 8, // of each of a group's limits
    URGENT_THREADS = 4,
};

#define STARVATION_NS INT64_C(2000000000)
#define IDLE_LIFETIME_NS INT64_C(10000000000)

typedef struct IdleThread {
    pthread_cond_t wake;
    Job *job; // given by whoever takes this thread off the stack
    struct IdleThread *next;
} IdleThread;

static struct {
    pthread_mutex_t lock;
    Job *queue;
    Job **queue_end;
    IdleThread *idle; // a stack, so that the thread with the warmest cache goes first
    int running;
    int started;
    int64_t stalled_since; // by pool_review(); 0 once any job has started, ended or been answered
    bool ending_one;       // cancelled jobs go one at a time, rather than on a thread each
    bool stopping;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER, .queue_end = &pool.queue};

// The other half of user_threads is for lanes.
static bool has_thread(int spare) {
    uint64_t allowed = settings.user_threads - settings.user_threads / 2;
    return (uint64_t)pool.started < allowed + (uint64_t)spare;
}

static bool has_place(const Job *job) {
    if (job->urgent)
        return !job->group->paused && job->group->started < MAX_STARTED_IN_GROUP &&
               has_thread(URGENT_THREADS);
    const JobGroup *group = job->group;
    int spared = job->unattended ? SPARED_BY_UNATTENDED : 0;
    return has_thread(0) && pool.running < MAX_RUNNING && !group->paused &&
           group->running + spared < MAX_RUNNING_IN_GROUP &&
           group->started + spared < MAX_STARTED_IN_GROUP;
}

// The link to the first job that may start, if any.
static Job **find_job(void) {
    for (Job **link = &pool.queue; *link; link = &(*link)->next)
        if ((*link)->cancelled ? !pool.ending_one : has_place(*link))
            return link;
    return NULL;
}

static void count_running(Job *job, int change) {
    job->group->running += change;
    pool.running += change;
    if (!job->urgent)
        pool.stalled_since = 0;
    if (job->cancelled)
        pool.ending_one = change > 0;
}

static void count_started(Job *job, int change) {
    job->group->started += change;
    pool.started += change;
    count_running(job, change);
}

static Job *take_job(Job **link) {
    Job *job = *link;
    *link = job->next;
    if (!job->next)
        pool.queue_end = link;
    census.queued--;
    count_started(job, 1);
    return job;
}

static Job *wait_for_job(int64_t deadline) {
    IdleThread self = {.wake = PTHREAD_COND_INITIALIZER, .next = pool.idle};
    pool.idle = &self;
    bool in_time = true;
    while (!self.job && !pool.stopping && in_time)
        in_time = wait_until(&self.wake, &pool.lock, deadline);
    if (!self.job) {
        IdleThread **link = &pool.idle;
        while (*link != &self)
            link = &(*link)->next;
        *link = self.next;
    }
    pthread_cond_destroy(&self.wake);
    return self.job;
}

static Job *next_job(bool stays) {
    LOCKED(&pool.lock);
    Job **link = find_job();
    return link ? take_job(link) : wait_for_job(stays ? 0 : monotonic_ns() + IDLE_LIFETIME_NS);
}

static void leave_place(Job *job) {
    LOCKED(&pool.lock);
    count_started(job, -1);
}

static void run_jobs(void *first) {
    for (Job *job = first; job; job = next_job(false)) {
        job->run(job->context);
        leave_place(job);
        job->finish(job->context);
    }
    janitor_trim_soon(); // malloc takes back this thread's cached blocks, which pin whole pages
}

// There is always one thread, even when no other can be started. It ends only for a successor.
static void stand_by(void *context) {
    for (Job *job; (job = next_job(true));) {
        run_jobs(job);
        if (thread_try_start("tfd-run", stand_by, context))
            return;
    }
}

static bool give_to_thread(Job *job) {
    IdleThread *thread = pool.idle;
    if (thread) {
        pool.idle = thread->next;
        thread->job = job;
        pthread_cond_signal(&thread->wake);
        return true;
    }
    return thread_try_start("tfd-run", run_jobs, job);
}

static void put_back(Job *job, Job **link) {
    census.queued++;
    count_started(job, -1);
    *link = job;
    if (!job->next)
        pool.queue_end = &job->next;
}

// A job for which there is no thread waits for one that finishes.
static void start_jobs(void) {
    for (Job **link; (link = find_job());) {
        Job *job = take_job(link);
        if (!give_to_thread(job)) {
            put_back(job, link);
            return;
        }
    }
}

Status *pool_start(void) {
    return thread_start("tfd-run", stand_by, NULL);
}

void pool_stop(void) {
    LOCKED(&pool.lock);
    pool.stopping = true;
    for (IdleThread *thread = pool.idle; thread; thread = thread->next)
        pthread_cond_signal(&thread->wake);
}

Status *pool_check_room(void) {
    if (census.queued < settings.user_queue)
        return NULL;
    return status_new(CODE_RESOURCE_EXHAUSTED,
                      "as many of this user's requests wait for a thread as user_queue allows "
                      "(%" PRIu64 ", with user_threads at %" PRIu64 ")",
                      settings.user_queue, settings.user_threads);
}

Status *pool_starvation(void) {
    return status_new(CODE_RESOURCE_EXHAUSTED,
                      "every thread that user_threads allows (half of %" PRIu64
                      ") is waiting for a client's callback",
                      settings.user_threads);
}

bool pool_submit(Job *job) {
    LOCKED(&pool.lock);
    job->next = NULL;
    *pool.queue_end = job;
    pool.queue_end = &job->next;
    census.queued++;
    start_jobs();
    return pool.queue;
}

// A callback may itself be waiting for a job in the queue, and then neither would ever end.
static bool is_starving(void) {
    int64_t now = monotonic_ns();
    if (pool.running > 0 || has_thread(0))
        return false;
    if (!pool.stalled_since)
        pool.stalled_since = now;
    return now - pool.stalled_since > STARVATION_NS;
}

bool pool_review(void) {
    LOCKED(&pool.lock);
    bool starving = is_starving();
    for (Job *job = pool.queue; job; job = job->next) {
        Status *status = cancel_check(job->cancel);
        job->starved |= starving && !status;
        job->cancelled = status || job->starved;
        status_free(status);
    }
    start_jobs();
    return pool.queue;
}

void pool_pause(JobGroup *group, bool paused) {
    LOCKED(&pool.lock);
    group->paused = paused;
    start_jobs();
}

void pool_step_aside(Job *job) {
    LOCKED(&pool.lock);
    count_running(job, -1);
    start_jobs();
}

void pool_step_back(Job *job) {
    LOCKED(&pool.lock);
    count_running(job, 1);
}
