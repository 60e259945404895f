// A worker: the process that owns everything of one user's.
#pragma once

#include <sys/types.h>

#include "base/status.h"

// Serves the connections that arrive on CONTROL_DESCRIPTOR until it closes, or until SIGTERM. If
// this process is root's, it first becomes that user's. It confines itself either way.
Status *worker_run(uid_t uid, gid_t gid);
