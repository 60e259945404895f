// tfctl bench
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "base/progress.h"
#include "command.h"
#include "run/sample.h"

static const char HELP[] =
    "Usage: tfctl bench MODEL [OPTION...]\n"
    "Runs a model again and again, and prints the throughput and the percentiles of a whole\n"
    "call's latency. An input that has no --input is made up.\n"
    "\n"
    "  --concurrency COUNT    how many calls are in progress at once (default: 1)\n"
    "  --seconds SECONDS      how long to go on (default: 3)\n"
    "  --runs COUNT           stop after this many\n"
    "  --batch SIZE           the first size of a made-up input (default: 1)\n"
    "  --json                 print one object, with the latencies in microseconds\n"
    "\n" CALL_OPTIONS_HELP "\n"
    "Examples:\n"
    "  tfctl bench my_model --concurrency 4\n"
    "  tfctl bench my_model --input @batch.npy --runs 1000 --json | jq .latency_us.p99\n";

enum {
    USUAL_SECONDS = 3,
    MAX_CONCURRENCY = 1024,
};

typedef struct Bench {
    CallOptions options;
    long concurrency, runs, batch;
    double seconds;
    bool json;
    Call call;
    double end;
    atomic_long started;
    atomic_bool has_failed;
} Bench;

typedef struct Worker {
    Bench *bench;
    pthread_t thread;
    Bytes latencies; // floats, in microseconds
    Error *error;
} Worker;

static void bench_done(Bench *bench) {
    call_done(&bench->call);
    call_options_done(&bench->options);
}

static Error *run_and_discard(const Call *call) {
    CLEANUP(results_done) Results results = {0};
    return call_run(call, NULL, NULL, &results);
}

static void *work(void *context) {
    Worker *worker = context;
    Bench *bench = worker->bench;
    double now = clock_seconds();
    while (!bench->has_failed && (bench->runs == 0 || bench->started++ < bench->runs)) {
        double start = now;
        worker->error = run_and_discard(&bench->call);
        if (worker->error)
            bench->has_failed = true;
        now = clock_seconds();
        bytes_append(&worker->latencies, &(float){(float)((now - start) * 1e6)}, sizeof(float));
        if (now >= bench->end)
            break;
    }
    return NULL;
}

static Error *measure(Bench *bench, Bytes *ret_latencies) {
    AUTO_FREE Worker *workers = allocate((size_t)bench->concurrency, sizeof *workers);
    Error *error = NULL;
    long count = 0;
    for (; count < bench->concurrency; count++) {
        workers[count].bench = bench;
        int failure = pthread_create(&workers[count].thread, NULL, work, &workers[count]);
        if (failure) {
            error = error_new(EXIT_FAILED, "cannot start a thread: %s", strerror(failure));
            bench->has_failed = true;
            break;
        }
    }
    for (Worker *worker = workers; worker < workers + count; worker++) {
        pthread_join(worker->thread, NULL);
        if (worker->latencies.size > 0)
            bytes_append(ret_latencies, worker->latencies.data, worker->latencies.size);
        bytes_done(&worker->latencies);
        error_free(error ? worker->error : NULL);
        error = error ? error : worker->error;
    }
    return error;
}

static int compare_floats(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static void report(const Bench *bench, float *latencies, size_t count, double seconds) {
    static const struct {
        const char *name;
        double share;
    } PERCENTILES[] = {{"min", 0}, {"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"max", 1}, {NULL}};
    qsort(latencies, count, sizeof *latencies, compare_floats);
    double rate = (double)count / seconds;
    if (bench->json)
        printf("{\"runs\":%zu,\"seconds\":%.6f,\"concurrency\":%ld,\"runs_per_second\":%.3f,"
               "\"latency_us\":{",
               count, seconds, bench->concurrency, rate);
    else
        printf("%zu runs in %.2f s, %ld at a time: %.1f a second\n", count, seconds,
               bench->concurrency, rate);
    for (int i = 0; PERCENTILES[i].name; i++) {
        double latency = latencies[(size_t)fmax(ceil(PERCENTILES[i].share * (double)count) - 1, 0)];
        AUTO_FREE char *text = text_of_seconds(latency / 1e6);
        if (bench->json)
            printf("%s\"%s\":%.3f", i > 0 ? "," : "", PERCENTILES[i].name, latency);
        else
            printf("  %s  %s\n", PERCENTILES[i].name, text);
    }
    if (bench->json)
        puts("}}");
}

static Error *parse_arguments(int argc, char **argv, Bench *bench) {
    const Option table[] = {
        {"concurrency", .count = &bench->concurrency},
        {"seconds", .seconds = &bench->seconds},
        {"runs", .count = &bench->runs},
        {"batch", .count = &bench->batch},
        {"json", .flag = &bench->json},
        {0},
    };
    TRY(call_options_parse(argc, argv, table, &bench->options));
    if (bench->concurrency > MAX_CONCURRENCY)
        return error_new(EXIT_USAGE, "--concurrency can be at most %d", MAX_CONCURRENCY);
    if (bench->seconds == 0)
        bench->seconds = bench->runs ? INFINITY : USUAL_SECONDS;
    return only_operand(argc, argv, "MODEL", &bench->options.model);
}

static Error *run_bench(int argc, char **argv) {
    CLEANUP(bench_done) Bench bench = {.concurrency = 1, .batch = 1};
    TRY(parse_arguments(argc, argv, &bench));
    TRY(call_open(&bench.call, &bench.options));
    TRY(sample_feed(&bench.call, bench.batch));

    TRY(sample_warm_up(&bench.call));

    CLEANUP(bytes_done) Bytes latencies = {0};
    double start = clock_seconds();
    bench.end = start + bench.seconds;
    TRY(measure(&bench, &latencies));
    double seconds = clock_seconds() - start;
    deadline_clear();
    report(&bench, (float *)latencies.data, latencies.size / sizeof(float), seconds);
    return NULL;
}

const Command BENCH_COMMAND = {"bench", "measure a model's latency and throughput", HELP,
                               run_bench};
