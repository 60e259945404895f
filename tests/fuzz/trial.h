// Running graphs inside the process, with little time and memory, and with no real files.
#pragma once

#include "base/wire.h"
#include "runtime/session.h"

// Limits memory and threads, and gives a deadline for one input.
Cancel trial_begin(void);

// One that reads `files` and `cancel`, and refuses to write a file.
Host trial_host(Files *files, const Cancel *cancel);

// Imports a serialized fuzz.Trial and makes all its runs. Gives the first failure.
Status *trial_run(Wire trial);
// The same, after trial_begin, whose deadline the caller may have moved.
Status *trial_run_until(Wire trial, const Cancel *cancel);

// Runs each node that needs no feed.
void trial_run_nodes(Session *session, Host *host);
