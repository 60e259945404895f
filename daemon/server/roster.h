// The listener's workers, one for each user who has connected. All of it belongs to the loop.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/socket.h>

#include "base/status.h"

// `on_change` is called whenever roster_connection_count() may have fallen.
Status *roster_open(void (*on_change)(void));
// After the settings have changed.
void roster_apply_settings(void);

// Takes a client's socket and passes it to its user's worker, starting one if there is none. A
// client that cannot be served is told why.
void roster_hand_over(int socket, const struct ucred *user);
// Tells a client why it is not served, and closes its socket. Consumes `reason`.
void roster_turn_away(int socket, Status *reason);

// Those that workers serve, and those on their way to one.
size_t roster_connection_count(void);
// Once that is 0: whether some user's worker keeps something that an exit would lose.
bool roster_has_objects(void);

// Ever less patient ways to stop. Each worker keeps the loop running until it has exited.
void roster_drain_all(void);
void roster_cancel_all(void);
void roster_kill_all(void);
