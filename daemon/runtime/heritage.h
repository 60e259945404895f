// The state that loading leaves in a model's session, which every session on that model starts
// with. Each of these takes resources that have been sealed.
#pragma once

#include "runtime/plan.h"

// False if the state has something that two sessions could not each be given, such as a stream of
// random numbers.
bool heritage_can_be_copied(const Resources *sealed);

// Gives `heir` variables and tables of its own. Values stay shared until they are written.
Status *heritage_copy(const Resources *sealed, Resources *heir);

// Makes each variable share the memory of its namesake in `kin`, if their values are equal.
// Nobody may be using `sealed` yet.
void heritage_share_values(const Resources *sealed, Resources *kin);

// A lower bound, if there is no memory to count in.
size_t heritage_bytes(const Resources *sealed);

// Whether running the plan leaves its session as it was, and so can be done for any heir.
bool plan_only_reads(const Plan *plan);
