// Running a plan's steps, in order, on the calling thread and on whatever team it leads.
#pragma once

#include "runtime/workspace.h"

// The workspace has its memory bound. It is left ready for another run, also after a failure.
Status *execute(Workspace *workspace, const Tensor *feeds, Host *host, Tensor *ret_outputs);

// Within that: the steps from `first` to just before `end`, which hold whole loops.
Status *execute_steps(Workspace *workspace, int first, int end, Host *host);
