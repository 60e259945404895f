// Prometheus's text format, which wants all of a metric's samples together.
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/util.h"
#include "server/history.h"
#include "server/metrics.h"

static const char *const code_names[CODE_COUNT] = {
    "OK",
    "CANCELLED",
    "UNKNOWN",
    "INVALID_ARGUMENT",
    "DEADLINE_EXCEEDED",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "ABORTED",
    "OUT_OF_RANGE",
    "UNIMPLEMENTED",
    "INTERNAL",
    "UNAVAILABLE",
    "DATA_LOSS",
    "UNAUTHENTICATED",
};

PRINTF_LIKE(2) static void write_line(Writer *writer, const char *format, ...) {
    char line[512];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    writer_append(writer, line, strlen(line));
    writer_byte(writer, '\n');
}

static void write_heading(Writer *writer, const char *name, const char *type, const char *help) {
    write_line(writer, "# HELP tfd_%s %s", name, help);
    write_line(writer, "# TYPE tfd_%s %s", name, type);
}

typedef void SampleWriter(Writer *writer, uid_t user, const Snapshot *snapshot, size_t which);

static void for_each_worker(Writer *writer, const SurveyAnswers *answers, SampleWriter *write,
                            size_t which) {
    for (size_t i = 0; i < answers->count; i++) {
        const SurveyAnswer *answer = &answers->items[i];
        if (answer->user != NO_USER && answer->size == sizeof(Snapshot))
            write(writer, answer->user, answer->data, which);
    }
}

static void write_reading(Writer *writer, uid_t user, const Snapshot *snapshot, size_t which) {
    double value = snapshot->readings[which];
    char text[32];
    snprintf(text, sizeof text, "%.15g", value);
    write_line(writer, "tfd_%s{user=\"%u\"} %s", readings[which].name, user,
               isfinite(value) ? text
               : isnan(value)  ? "NaN"
                               : "+Inf");
}

static void write_readings(Writer *writer, const SurveyAnswers *answers) {
    for (size_t i = 0; readings[i].name; i++) {
        write_heading(writer, readings[i].name,
                      strstr(readings[i].name, "_total") ? "counter" : "gauge", readings[i].help);
        for_each_worker(writer, answers, write_reading, i);
    }
}

// A label's value must be UTF-8, with its backslashes and quotes escaped.
static void make_label(const char name[static PROGRAM_SIZE], char ret[static 8 * PROGRAM_SIZE]) {
    char whole[PROGRAM_SIZE], printable[4 * PROGRAM_SIZE];
    snprintf(whole, sizeof whole, "%.*s", PROGRAM_SIZE - 1, name);
    escape_text(whole, printable, sizeof printable);
    for (const char *each = printable; *each; each++) {
        if (*each == '\\' || *each == '"')
            *ret++ = '\\';
        *ret++ = *each;
    }
    *ret = '\0';
}

static void write_program(Writer *writer, uid_t user, const Snapshot *snapshot, size_t which) {
    if (snapshot->programs[which].connections == 0)
        return;
    char label[8 * PROGRAM_SIZE];
    make_label(snapshot->programs[which].name, label);
    write_line(writer, "tfd_connections{user=\"%u\",program=\"%s\"} %" PRIu64, user, label,
               snapshot->programs[which].connections);
}

static uint64_t count_requests(const Snapshot *snapshot, size_t kind) {
    uint64_t count = 0;
    for (size_t i = 0; i < BUCKET_COUNT; i++)
        count += snapshot->kinds[kind].buckets[i];
    return count;
}

static void write_histogram(Writer *writer, uid_t user, const Snapshot *snapshot, size_t kind) {
    if (count_requests(snapshot, kind) == 0)
        return;
    char labels[96];
    snprintf(labels, sizeof labels, "user=\"%u\",kind=\"%s\"", user, kind_name(kind));
    uint64_t count = 0;
    for (size_t i = 0; i < BUCKET_COUNT; i++) {
        char limit[16] = "+Inf";
        if (i + 1 < BUCKET_COUNT)
            snprintf(limit, sizeof limit, "%g", (double)bucket_limits_ns[i] / 1e9);
        count += snapshot->kinds[kind].buckets[i];
        write_line(writer, "tfd_request_duration_seconds_bucket{%s,le=\"%s\"} %" PRIu64, labels,
                   limit, count);
    }
    write_line(writer, "tfd_request_duration_seconds_sum{%s} %.9f", labels,
               (double)snapshot->kinds[kind].total_ns / 1e9);
    write_line(writer, "tfd_request_duration_seconds_count{%s} %" PRIu64, labels, count);
}

static void write_failures(Writer *writer, uid_t user, const Snapshot *snapshot, size_t kind) {
    for (size_t code = 0; code < CODE_COUNT; code++)
        if (snapshot->kinds[kind].failures[code] > 0)
            write_line(
                writer, "tfd_request_failures_total{user=\"%u\",kind=\"%s\",code=\"%s\"} %" PRIu64,
                user, kind_name(kind), code_names[code], snapshot->kinds[kind].failures[code]);
}

static void write_family(Writer *writer, const SurveyAnswers *answers, SampleWriter *write,
                         size_t count) {
    for (size_t i = 0; i < count; i++)
        for_each_worker(writer, answers, write, i);
}

// The daemon's own tally has those who were not admitted, and no user.
static void write_tallies(Writer *writer, const SurveyAnswer *listener, Incident incident,
                          const char *name, const char *help) {
    write_heading(writer, name, "counter", help);
    const Tally *tallies = listener->data;
    for (size_t i = 0; i < listener->size / sizeof *tallies; i++) {
        uint64_t count = tallies[i].counts[incident];
        if (tallies[i].user != NO_USER)
            write_line(writer, "tfd_%s{user=\"%" PRIu64 "\"} %" PRIu64, name, tallies[i].user,
                       count);
        else if (incident == INCIDENT_REFUSED)
            write_line(writer, "tfd_%s{user=\"\"} %" PRIu64, name, count);
    }
}

void metrics_write_text(const SurveyAnswers *answers, Writer *writer) {
    write_heading(writer, "connections", "gauge", "Open connections, by the client's name.");
    write_family(writer, answers, write_program, MAX_PROGRAMS + 1);
    write_readings(writer, answers);
    write_heading(writer, "request_duration_seconds", "histogram",
                  "The time from a request's arrival to its reply.");
    write_family(writer, answers, write_histogram, KIND_COUNT);
    write_heading(writer, "request_failures_total", "counter", "Requests that failed.");
    write_family(writer, answers, write_failures, KIND_COUNT);

    const SurveyAnswer *listener = &answers->items[answers->count - 1];
    write_tallies(writer, listener, INCIDENT_REFUSED, "connections_refused_total",
                  "Connections that were refused. Users who are not admitted have no name.");
    write_tallies(writer, listener, INCIDENT_WORKER_DIED, "worker_deaths_total",
                  "Workers that crashed or were killed.");
    write_heading(writer, "workers_unanswered", "gauge",
                  "Workers that are missing from this text.");
    write_line(writer, "tfd_workers_unanswered %zu", answers->unanswered);
}
