// The listener: the process that accepts clients and hands each to its user's worker. It reads
// nothing that a client sends. It is also what systemd talks to.
#pragma once

#include "server/settings.h"

// Returns after SIGTERM, SIGINT or the idle time, once the socket and the workers are gone. SIGHUP
// loads the settings from `sources` again.
Status *listener_run(const SettingSources *sources);
