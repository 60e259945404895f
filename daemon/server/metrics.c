#include "server/metrics.h"

#include <assert.h>
#include <fcntl.h>
#include <math.h>
#include <time.h>
#include <unistd.h>

#include "base/memory_limit.h"
#include "base/util.h"
#include "server/census.h"
#include "server/model_cache.h"
#include "server/settings.h"

const int64_t bucket_limits_ns[BUCKET_COUNT] = {
    10000,     25000,      50000,      100000,     250000,      500000,    1000000,
    2500000,   5000000,    10000000,   25000000,   50000000,    100000000, 250000000,
    500000000, 1000000000, 2500000000, 5000000000, 10000000000, INT64_MAX,
};

static struct {
    _Atomic uint64_t buckets[BUCKET_COUNT];
    _Atomic uint64_t total_ns;
    _Atomic uint64_t failures[CODE_COUNT];
} kinds[KIND_COUNT];

static int statm = -1;

void metrics_open(void) {
    assert(tfd__request__descriptor.n_fields <= KIND_COUNT);
    statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
}

void metrics_count_request(size_t kind, Code outcome, int64_t elapsed_ns) {
    size_t bucket = 0;
    while (elapsed_ns > bucket_limits_ns[bucket])
        bucket++;
    atomic_fetch_add_explicit(&kinds[kind].buckets[bucket], 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&kinds[kind].total_ns, (uint64_t)elapsed_ns, memory_order_relaxed);
    if (outcome != CODE_OK && (int)outcome < CODE_COUNT)
        kinds[kind].failures[outcome]++;
}

static double resident_bytes(void) {
    char text[128] = {0};
    const char *second = pread(statm, text, sizeof text - 1, 0) > 0 ? strchr(text, ' ') : NULL;
    return second ? strtod(second, NULL) * getpagesize() : NAN;
}

static double used_bytes(void) {
    return (double)memory_in_use();
}

static double limit_bytes(void) {
    return settings.user_memory == UNLIMITED ? INFINITY : (double)settings.user_memory;
}

static double cpu_seconds(void) {
    struct timespec used = {0};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static ModelCounts models; // as of the snapshot that is being taken

static double model_count(void) {
    return (double)models.models;
}

static double pinned_count(void) {
    return (double)models.pinned;
}

static double loaded_bytes(void) {
    return (double)models.bytes;
}

static double lingering_bytes(void) {
    return (double)models.lingering_bytes;
}

static double load_count(void) {
    return (double)models.loads;
}

static double hit_count(void) {
    return (double)models.hits;
}

const Reading readings[] = {
    {"graphs", "Graphs that clients hold.", &census.graphs},
    {"sessions", "Sessions that clients hold.", &census.sessions},
    {"eager_contexts", "Eager contexts that clients hold.", &census.contexts},
    {"lanes", "Lanes, each of which has a thread.", &census.lanes},
    {"models", "Models that are loaded.", .measure = model_count},
    {"models_pinned", "Models that are pinned.", .measure = pinned_count},
    {"models_bytes", "The memory of the loaded models.", .measure = loaded_bytes},
    {"models_lingering_bytes", "The memory of those that nobody uses.", .measure = lingering_bytes},
    {"model_loads_total", "Loads that read a model.", .measure = load_count},
    {"model_hits_total", "Loads that found it loaded.", .measure = hit_count},
    {"store_objects", "Published objects.", &census.objects},
    {"store_bytes", "The size of the published objects.", &census.object_bytes},
    {"requests_in_progress", "Runs, loads and other work, queued or begun.", &census.requests},
    {"queue_depth", "Requests that wait for a thread.", &census.queued},
    {"shared_memory_bytes", "Memory that is shared with clients.", &census.mapped_bytes},
    {"memory_used_bytes", "Memory that counts against user_memory.", .measure = used_bytes},
    {"memory_limit_bytes", "The setting user_memory.", .measure = limit_bytes},
    {"memory_resident_bytes", "The worker's resident set.", .measure = resident_bytes},
    {"cpu_seconds_total", "CPU time that the worker has used.", .measure = cpu_seconds},
    {0},
};

_Static_assert(COUNT_OF(readings) <= MAX_READINGS, "a Snapshot has room for them");

static void count_client(const Client *client, void *context) {
    Snapshot *snapshot = context;
    size_t i = *client->program ? 0 : MAX_PROGRAMS;
    while (i < MAX_PROGRAMS && snapshot->programs[i].connections > 0 &&
           !streq(snapshot->programs[i].name, client->program))
        i++;
    if (i < MAX_PROGRAMS)
        memcpy(snapshot->programs[i].name, client->program, PROGRAM_SIZE);
    snapshot->programs[i].connections++;
}

void metrics_take_snapshot(Snapshot *ret) {
    memset(ret, 0, sizeof *ret);
    models = model_cache_counts();
    for (size_t i = 0; readings[i].name; i++)
        ret->readings[i] = readings[i].count ? (double)*readings[i].count : readings[i].measure();
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        for (size_t i = 0; i < BUCKET_COUNT; i++)
            ret->kinds[kind].buckets[i] = kinds[kind].buckets[i];
        ret->kinds[kind].total_ns = kinds[kind].total_ns;
        for (size_t i = 0; i < CODE_COUNT; i++)
            ret->kinds[kind].failures[i] = kinds[kind].failures[i];
    }
    connection_each_client(count_client, ret);
}
