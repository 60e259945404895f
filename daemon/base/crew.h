// The calling thread's OpenMP team, kept in one long parallel region from loop to loop. A region
// for each loop would wait for every thread twice, even for one that is asleep or has lost its CPU.
// A crew's leader waits only for those that have begun to help.
#pragma once

// `member` is 0 for the leader.
typedef void CrewWork(void *context, int member);

// Calls `work` on this thread, and meanwhile on those of the team's first `members` that are in
// time. So one call must do all the work, if need be. Returns when every call has.
void crew_run(int members, CrewWork *work, void *context);

// Until the next work, members yield their CPUs to any thread that wants one.
void crew_give_way(void);

// Ends the region, if there is one. OpenMP can then be used in the usual way, as oneDNN does.
void crew_dismiss(void);
