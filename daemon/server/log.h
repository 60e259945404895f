// What happens in the daemon, for whoever runs it: the log, and the source of `tfctl events`.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/status.h"

// Stands for the daemon itself, where a user is expected.
#define NO_USER ((uid_t)-1)

enum {
    LOG_TEXT_SIZE = 1024
};

typedef enum Incident {
    INCIDENT_PROBLEM,
    INCIDENT_CONNECTED,
    INCIDENT_DISCONNECTED,
    INCIDENT_LOADED,
    INCIDENT_FAILED,
    INCIDENT_EXHAUSTED,
    INCIDENT_CANCELLED,
    // The rest are the listener's alone to report.
    INCIDENT_STARTED,
    INCIDENT_RELOADED,
    INCIDENT_STOPPING,
    INCIDENT_WARNING,
    INCIDENT_REFUSED,
    INCIDENT_WORKER_STARTED,
    INCIDENT_WORKER_DIED,
    INCIDENT_COUNT,
} Incident;

const char *incident_name(Incident incident);

// From any thread. The text may hold whatever a client chose: it is escaped on its way out.
void log_incident(Incident incident, const char *format, ...) PRINTF_LIKE(2);
// An INCIDENT_PROBLEM.
void log_line(const char *format, ...) PRINTF_LIKE(1);
// Logs and frees a failure. Returns the exit status that stands for `status`.
int log_outcome(Status *status);

// Those go to `sink`, which starts as log_write() for NO_USER. Set it before any thread starts.
typedef void LogSink(Incident incident, const char *text);
void log_set_sink(LogSink *sink);

// If log_level asks for it: to the journal when that is where stderr leads, and else to stderr.
void log_write(Incident incident, uid_t user, const char *text);

// Copies what fits of `text`, with \\ for a backslash and \xNN for all but printable ASCII.
void escape_text(const char *text, char *ret, size_t size);

// Lets so many things a second pass. All zeros is a new one.
typedef struct Throttle {
    int64_t window_end;
    unsigned passed;
    uint64_t held_back;
} Throttle;

// False if `text` should be dropped. Otherwise `ret` is `text`, and a word on any that were.
bool throttle_pass(Throttle *throttle, unsigned per_second, const char *text,
                   char ret[static LOG_TEXT_SIZE]);

// "`action`: the text of `error`", for a system call that failed. `error` is an errno of any sign.
Status *status_from_errno(int error, const char *action) NEVER_NULL;
