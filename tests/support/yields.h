// Sees spinning without timing it, since every spin that is not soon over calls sched_yield().
#pragma once

// Watches this thread, and the threads and processes that it starts later, for the rest of the
// test. Errors fail the test.
void yields_watch(void);

// The calls so far, but for those of other processes' first threads: tfd's are libuv's loops, and
// libuv yields to a thread that it finds half way through waking it.
long yields_counted(void);
