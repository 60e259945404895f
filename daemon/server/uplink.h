// A worker's end of the control socket. Any thread may send.
#pragma once

#include "server/control.h"
#include "server/log.h"

// Waits for room, as the listener always reads. False if it has gone, or there is no memory.
// Only an answer can need any: the listener would wait for ever for a report that was lost.
bool uplink_send(ControlHeader header, Wire body);

// A LogSink. The listener does a worker's logging, since it knows whose worker is speaking.
void uplink_report(Incident incident, const char *text);
