// The listener's memory of what has happened to each user, which outlasts that user's worker. Each
// has a ring of their own, so that nobody's noise pushes out another's news. It is the loop's.
#pragma once

#include "base/wire_writer.h"
#include "server/log.h"

typedef struct HistoryEntry {
    uint64_t time_us; // since 1970, and later than that of any entry before it
    uid_t user;
    Incident incident;
    char text[496]; // escaped
} HistoryEntry;

typedef struct Tally {
    uint64_t user;
    uint64_t counts[INCIDENT_COUNT];
} Tally;

// Remembers the incident, and logs it. `user` may be NO_USER.
void history_add(uid_t user, Incident incident, const char *format, ...) PRINTF_LIKE(3);

// Each appends such structs, in no order, for the users that `reader` may know about.
void history_write_entries(uid_t reader, uint64_t after_us, Writer *writer);
void history_write_tallies(uid_t reader, Writer *writer);

void history_clear(void);
