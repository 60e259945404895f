// The ways in which a client of the soak runs jobs, and stops them. Each checks every outcome.
#pragma once

#include "soak/jobs.h"

// Takes over the job.
void run_plainly(Job job);

void run_any_job(void);
// Quickly enough to keep a lane awake.
void run_many_small_jobs(void);
void run_with_deadline(void);
void run_while_a_thread_cancels(void);
void run_while_another_thread_runs(void);
// Starts several at once, and leaves them, cancels them, has an operator do so, or closes their
// sessions.
void run_asynchronously(void);
