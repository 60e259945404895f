// A client's socket. The loop reads its frames, serves the immediate requests and gives the others
// to the pool, whose threads write their own replies. Nothing here blocks on the client.
#pragma once

#include <uv.h>

#include "base/status.h"

// These belong to the loop's thread.

// Takes `socket`. `on_closed` is called once, when the connection ends or if it cannot start.
void stream_open(uv_loop_t *loop, int socket, void (*on_closed)(void));

// Takes no more requests, and ends each connection once it has none in progress. Those that are
// left after `grace_ms` are cancelled, and have a second to send their replies. A later call can
// only shorten that time.
void stream_drain_all(uint64_t grace_ms);

// Ends every connection now, with no reply to what it has in progress.
void stream_close_all(void);
