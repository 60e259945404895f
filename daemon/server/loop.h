// What the listener's and the worker's loops have in common.
#pragma once

#include <uv.h>

#include "base/status.h"

// Makes the default loop, on which SIGTERM and SIGINT call `on_stop`, and SIGHUP calls `on_reload`
// unless that is NULL. They do not keep it running.
Status *loop_open(void (*on_stop)(void), void (*on_reload)(void));

// Calls `on_exits` when child processes may have ended. The loop keeps running until it is NULL.
void loop_await_children(void (*on_exits)(void));

// Calls `on_tick` at every `interval_ms` from now on, or stops if that is 0. `timer` starts as all
// zeros, and does not keep the loop running.
void loop_repeat(uv_timer_t *timer, uv_timer_cb on_tick, uint64_t interval_ms);

// Closes whatever handles are left, which must have no memory to free, and then the loop.
void loop_close(void);
