// A real tfd for each test, on a private socket in the test's scratch directory:
//
//     tcase_add_checked_fixture(tcase, daemon_setup, daemon_teardown);
//
// Call these from the test's main thread. Errors fail the test, and the daemon dies with it.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "support/scratch.h"

// Sets $TFD_SOCKET, starts the daemon and waits until it accepts. Also restarts one that has ended.
void daemon_setup(void);

// Writes the config file, for the next start or reload. Unless these lines say otherwise, stopping
// cancels runs at once.
void daemon_configure(const char *lines);

// Stops the daemon if it runs, and removes the scratch directory.
void daemon_teardown(void);

// Sends SIGTERM. Fails unless the listener exits with 0, every worker ends, and none of them has
// written a sanitizer's report.
void daemon_stop(void);

// Ends the listener and its workers with SIGKILL, which leaves the socket file behind.
void daemon_kill(void);
// After a worker's death, waits until this process's connections have ended. The listener keeps a
// copy of a new one for a moment.
void daemon_await_hang_up(void);

// Stops the daemon if it runs, and starts another on the same socket.
void daemon_restart(void);

// The listener's process id, or 0 if it has been ended.
pid_t daemon_pid(void);

const char *daemon_socket_path(void);

// Whether something listens on the Unix socket at `path`.
bool socket_accepts(const char *path);
