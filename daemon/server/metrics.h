// What a worker counts and times, and the Prometheus text that is made of it.
#pragma once

#include "base/wire_writer.h"
#include "proto/tfd.pb-c.h"
#include "server/connection.h"
#include "server/survey.h"

enum {
    KIND_COUNT = 96, // room for the fields of a Request
    CODE_COUNT = CODE_UNAUTHENTICATED + 1,
    BUCKET_COUNT = 20,
    MAX_READINGS = 32,
    MAX_PROGRAMS = 32, // the rest are counted together, with no name
};

// The upper bound of each bucket; the last has none.
extern const int64_t bucket_limits_ns[BUCKET_COUNT];

// A number that a worker can read off at any time.
typedef struct Reading {
    const char *name; // of a counter if it ends in _total, and otherwise of a gauge
    const char *help;
    const atomic_size_t *count; // one of these two
    double (*measure)(void);
} Reading;

extern const Reading readings[]; // ends with a NULL name

// A worker's answer to TOPIC_METRICS. A kind is the index of its field in Request.
typedef struct Snapshot {
    double readings[MAX_READINGS];
    struct {
        uint64_t buckets[BUCKET_COUNT];
        uint64_t total_ns;
        uint64_t failures[CODE_COUNT];
    } kinds[KIND_COUNT];
    struct {
        char name[PROGRAM_SIZE];
        uint64_t connections;
    } programs[MAX_PROGRAMS + 1];
} Snapshot;

static inline size_t kind_of_field(const ProtobufCFieldDescriptor *field) {
    return (size_t)(field - tfd__request__descriptor.fields);
}

static inline const char *kind_name(size_t kind) {
    return kind < tfd__request__descriptor.n_fields ? tfd__request__descriptor.fields[kind].name
                                                    : "unknown";
}

// Opens what it will read, so it comes before confinement.
void metrics_open(void);

// From any thread, without a lock.
void metrics_count_request(size_t kind, Code outcome, int64_t elapsed_ns);

// For the loop.
void metrics_take_snapshot(Snapshot *ret);

// Prometheus's text format, for the answers of a survey on TOPIC_METRICS.
void metrics_write_text(const SurveyAnswers *answers, Writer *writer);
