// The process's one OpenMP team. libgomp gives every thread that opens a parallel region a team of
// its own, and idle teams slow the busy one, so all parallel work goes to one leading thread.
#pragma once

#include <stdbool.h>

#include "base/status.h"

// Starts the leader. Every other thread must have one OpenMP thread: OMP_NUM_THREADS=1.
// Until then the team's size is 1.
Status *team_start(int size);
// When no run is in progress.
void team_stop(void);
int team_size(void);

// False while it rests, having lately found the machine too crowded to gain anything.
bool team_is_ready(void);

// Calls `work` on the leader, and waits for it. Only in a turn on that many cores
// (runtime/turns.h).
Status *team_run(int threads, Status *(*work)(void *context), void *context);
