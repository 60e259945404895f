// Living in another program's process: above all, locking that survives its forks.
//
// One mutex guards whatever threads share. It is held briefly, never while waiting for the daemon
// or running the caller's code, and across fork: a child finds every structure whole.
#pragma once

#include <pthread.h>
#include <stdint.h>

void process_lock(void);
void process_unlock(void);
// With the lock, which is given up meanwhile.
void process_wait(pthread_cond_t *condition);

// Excludes other threads for as long as a call to the daemon takes. In a child of fork every gate
// is open, as the threads that held them are gone. All zeros is an open gate.
typedef struct Gate {
    uint64_t holder; // the epoch of the process in which it was entered
} Gate;

// Without the lock.
void gate_enter(Gate *gate);
void gate_leave(Gate *gate);
// With the lock, which is given up while the gate is held.
void gate_enter_locked(Gate *gate);

// With the lock. A number that is not 0, and differs between a child of fork and its parent.
uint64_t process_epoch(void);

// `forget` will run in each child of fork, with the lock. There is one such function.
void process_on_fork(void (*forget)(void));

// Moves a descriptor that is to be kept off 0, 1 and 2, where a program that has closed those would
// print into it or replace it. -1, with the descriptor closed, on failure; -1 passes through.
int above_standard_streams(int descriptor);
