// The run threads, which serve requests that come by socket. Threads are made as they are needed
// and end when they have long been idle. There are far more places than cores, so that the kernel
// shares the cores out and a small run does not wait for long ones.
#pragma once

#include <stdbool.h>

#include "base/cancel.h"

// One client's share of the pool. All zeros is a new one; the pool's lock guards it.
typedef struct JobGroup {
    int running; // its jobs that have a place
    int started; // those, and the ones that have stepped aside
    bool paused;
} JobGroup;

typedef struct Job {
    JobGroup *group;
    void (*run)(void *context);
    void (*finish)(void *context); // once the pool has let go of the job and its group
    void *context;
    const Cancel *cancel;
    bool cancelled;  // while it waited
    bool unattended; // it leaves room for the others, which its client may be waiting for
    bool urgent;     // it may pass user_threads, by a little
    bool starved;    // it is to fail, as every thread has long been waiting for a client
    struct Job *next;
} Job;

// Starts the one thread that always stays, so that a job runs even if no more can be made.
Status *pool_start(void);
// Lets each thread end when no job is left.
void pool_stop(void);

// RESOURCE_EXHAUSTED if user_queue allows no more jobs to wait.
Status *pool_check_room(void);
// What a starved job fails with.
Status *pool_starvation(void) NEVER_NULL;

// A group's jobs start in the order submitted, but may pass its unattended ones. Each of these is
// true if some job is left waiting.
bool pool_submit(Job *job);
// Starts the waiting jobs that are cancelled, starved or past their deadline: to end, they need no
// place.
bool pool_review(void);

// No job of a paused group starts.
void pool_pause(JobGroup *group, bool paused);

// A job gives up its place while it waits for its client. It takes it back without waiting.
void pool_step_aside(Job *job);
void pool_step_back(Job *job);
