// What an administrator does to the fixture's daemon. Errors fail the test.
#pragma once

#include "server/peer.h"

#define HELLO MESSAGE(Hello, hello, .version = 1)
// Asks for a file, and so waits until the peer answers or goes.
#define DESCRIBE_ANYTHING MESSAGE(DescribeSavedModel, describe_saved_model, BYTES("model"))

// Each takes lines for daemon_configure(). A worker has the new settings once anything has made
// the round trip through the listener, as peer_metric() does.
void restart_with(const char *lines);
void reload_with(const char *lines);

// How often the daemon has logged `text`.
int times_logged(const char *text);

// The value of a sample, such as `tfd_sessions{user="0"}`, or -1 if there is none.
__attribute__((format(printf, 2, 3))) double peer_metric(Peer *peer, const char *format, ...);
// Whether the history that this peer is shown has such an entry.
bool peer_has_seen(Peer *peer, const char *kind, const char *text);

// A Unix socket of that type.
int bind_to(const char *path, int type);

// Reads /proc/PID/NAME into `buffer`, and returns its length.
size_t read_proc(pid_t pid, const char *name, char *buffer, size_t size);
// Returns once SIGSTOP has taken effect.
void suspend(pid_t pid);
