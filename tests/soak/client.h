// One of the soak's client processes.
#pragma once

#include "soak/board.h"

// Forks a client, which does random rounds of work, with pauses of `pause_ms` on average, until the
// board says that the soak is closing. It exits with 0 unless it finds a fault.
void client_start(Seat *seat, unsigned seed, int pause_ms);
