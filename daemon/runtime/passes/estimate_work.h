// How much work a program is, and whether threads should share it.
#pragma once

#include "runtime/program.h"

// Work is counted in arithmetic operations, of which a core does some 50 in a nanosecond.
#define SPLITTABLE_WORK 8e5 // a step with less gains nothing from more threads
#define TEAM_WORK 1e7       // repays waking the team and then the caller, 20 to 100 µs in all
#define ASSUMED_TRIPS 16.0

typedef enum Workload {
    WORKLOAD_LIGHT,    // or it waits for a client, and so must hold no core
    WORKLOAD_SERIAL,   // heavy, but in steps too small to split
    WORKLOAD_PARALLEL, // enough to repay waking the team
} Workload;

Status *estimate_work(const Program *program, Workload *ret);

Status *count_work(const Program *program, double *ret);
// For one execution of it.
Status *count_instr_work(const Instr *instr, double *ret);
