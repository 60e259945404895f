#include "server/log.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "base/cancel.h"
#include "base/util.h"
#include "server/settings.h"

static const struct {
    const char *name;
    unsigned priority;
} incidents[INCIDENT_COUNT] = {
    [INCIDENT_PROBLEM] = {"problem", LOG_ERR},
    [INCIDENT_CONNECTED] = {"connected", LOG_DEBUG},
    [INCIDENT_DISCONNECTED] = {"disconnected", LOG_DEBUG},
    [INCIDENT_LOADED] = {"loaded", LOG_INFO},
    [INCIDENT_FAILED] = {"failed", LOG_INFO},
    [INCIDENT_EXHAUSTED] = {"exhausted", LOG_NOTICE},
    [INCIDENT_CANCELLED] = {"cancelled", LOG_INFO},
    [INCIDENT_STARTED] = {"started", LOG_INFO},
    [INCIDENT_RELOADED] = {"reloaded", LOG_NOTICE},
    [INCIDENT_STOPPING] = {"stopping", LOG_INFO},
    [INCIDENT_WARNING] = {"warning", LOG_WARNING},
    [INCIDENT_REFUSED] = {"refused", LOG_WARNING},
    [INCIDENT_WORKER_STARTED] = {"worker_started", LOG_INFO},
    [INCIDENT_WORKER_DIED] = {"worker_died", LOG_ERR},
};

static LogSink *current_sink;

const char *incident_name(Incident incident) {
    return incidents[incident].name;
}

void escape_text(const char *text, char *ret, size_t size) {
    for (const char *last = ret + size - sizeof "\\xNN"; *text && ret <= last; text++) {
        unsigned char byte = (unsigned char)*text;
        if (byte == '\\')
            ret = stpcpy(ret, "\\\\");
        else if (byte < ' ' || byte > '~')
            ret += sprintf(ret, "\\x%02x", byte);
        else
            *ret++ = *text;
    }
    *ret = '\0';
}

// The variable is inherited by programs whose stderr has since been led elsewhere.
static bool stderr_is_journal(void) {
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat file;
    if (!stream || fstat(STDERR_FILENO, &file) < 0)
        return false;
    char identity[48];
    snprintf(identity, sizeof identity, "%ju:%ju", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino);
    return streq(stream, identity);
}

static bool write_to_journal(Incident incident, uid_t user, const char *line) {
    return sd_journal_send("MESSAGE=%s", line, "PRIORITY=%u", incidents[incident].priority,
                           "SYSLOG_IDENTIFIER=tfd", "TFD_EVENT=%s", incidents[incident].name,
                           user == NO_USER ? NULL : "TFD_UID=%u", user, NULL) >= 0;
}

void log_write(Incident incident, uid_t user, const char *text) {
    if (incidents[incident].priority > settings.log_level)
        return;
    char line[2 * LOG_TEXT_SIZE];
    size_t start = user == NO_USER ? 0 : (size_t)sprintf(line, "user %u: ", user);
    escape_text(text, line + start, sizeof line - start);
    if (!stderr_is_journal() || !write_to_journal(incident, user, line))
        fprintf(stderr, "tfd: %s\n", line);
}

void log_set_sink(LogSink *sink) {
    current_sink = sink;
}

__attribute__((format(printf, 2, 0))) static void report(Incident incident, const char *format,
                                                         va_list args) {
    char text[LOG_TEXT_SIZE];
    vsnprintf(text, sizeof text, format, args);
    if (current_sink)
        current_sink(incident, text);
    else
        log_write(incident, NO_USER, text);
}

void log_incident(Incident incident, const char *format, ...) {
    va_list args;
    va_start(args, format);
    report(incident, format, args);
    va_end(args);
}

void log_line(const char *format, ...) {
    va_list args;
    va_start(args, format);
    report(INCIDENT_PROBLEM, format, args);
    va_end(args);
}

int log_outcome(Status *status) {
    if (!status)
        return EXIT_SUCCESS;
    log_line("%s", status->message);
    status_free(status);
    return EXIT_FAILURE;
}

bool throttle_pass(Throttle *throttle, unsigned per_second, const char *text,
                   char ret[static LOG_TEXT_SIZE]) {
    int64_t now = monotonic_ns();
    if (now >= throttle->window_end)
        *throttle = (Throttle){now + 1000000000, .held_back = throttle->held_back};
    if (throttle->passed == per_second) {
        throttle->held_back++;
        return false;
    }
    if (throttle->held_back)
        snprintf(ret, LOG_TEXT_SIZE, "(after %" PRIu64 " more of the kind) %s", throttle->held_back,
                 text);
    else
        snprintf(ret, LOG_TEXT_SIZE, "%s", text);
    throttle->passed++;
    throttle->held_back = 0;
    return true;
}

Status *status_from_errno(int error, const char *action) {
    error = abs(error);
    bool exhausted = error == ENOMEM || error == EAGAIN || error == EMFILE || error == ENFILE;
    char text[128];
    return status_new(exhausted ? CODE_RESOURCE_EXHAUSTED : CODE_FAILED_PRECONDITION, "%s: %s",
                      action, strerror_r(error, text, sizeof text));
}
