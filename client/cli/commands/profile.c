// tfctl profile
#include <search.h>
#include <string.h>

#include "base/files.h"
#include "base/table.h"
#include "base/unpack.h"
#include "client/cli/messages.pb-c.h"
#include "command.h"
#include "run/sample.h"

static const char HELP[] =
    "Usage: tfctl profile MODEL [OPTION...]\n"
    "Lists the steps of a model's plan by the time that they take in a run, longest first.\n"
    "A step may stand for several nodes that were fused. An input that has no --input is\n"
    "made up.\n"
    "\n"
    "  --trace FILE           also write the runs as a trace that ui.perfetto.dev opens\n"
    "  --by-op                add up the steps of each op\n"
    "  --runs COUNT           how many runs to average (default: 10)\n"
    "  --batch SIZE           the first size of a made-up input (default: 1)\n"
    "  --json                 print the list as a JSON array, with times in microseconds\n"
    "\n" CALL_OPTIONS_HELP "\n"
    "Examples:\n"
    "  tfctl profile my_model | head\n"
    "  tfctl profile my_model --input @batch.npy --by-op --trace trace.json\n";

enum {
    USUAL_RUNS = 10,
};

typedef Tfctl__NodeExecStats Timing;

// One step, or all those of one op.
typedef struct Total {
    char *name, *op;
    int64_t calls, nanoseconds;
} Total;

typedef struct Profile {
    CallOptions options;
    const char *trace_path;
    long runs, batch;
    bool by_op, json;
    Call call;
    void *index; // a tsearch() tree of the totals
    Total **totals;
    size_t count;
    Staging staging;
    FILE *trace;
    int64_t trace_start; // 0 before the first step
} Profile;

static void total_free(void *total) {
    free(((Total *)total)->name);
    free(((Total *)total)->op);
    free(total);
}

static void profile_done(Profile *profile) {
    staging_done(&profile->staging);
    tdestroy(profile->index, total_free);
    free(profile->totals);
    call_done(&profile->call);
    call_options_done(&profile->options);
}

// The label is "name = Op(inputs)".
static char *op_of(const Timing *timing) {
    const char *equals = strstr(timing->timeline_label, " = ");
    const char *op = equals ? equals + strlen(" = ") : "";
    return span_copy((Span){op, strcspn(op, "(")});
}

static int compare_names(const void *left, const void *right) {
    const Total *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->op, b->op);
}

static void add_to_total(Profile *profile, const Timing *timing, const char *op) {
    Total *total = allocate(1, sizeof *total);
    *total = (Total){format("%s", profile->by_op ? "" : timing->node_name), format("%s", op)};
    Total *known = *(Total **)allocated(tsearch(total, &profile->index, compare_names));
    if (known == total)
        *(Total **)array_push(&profile->totals, &profile->count, sizeof total) = total;
    else
        total_free(total);
    known->calls++;
    known->nanoseconds += timing->all_end_rel_nanos;
}

// A complete event of Chrome's trace format, whose times are in microseconds.
static void add_to_trace(Profile *profile, const Timing *timing, const char *op) {
    if (profile->trace_start == 0)
        profile->trace_start = timing->all_start_nanos;
    AUTO_FREE char *quoted_op = text_to_json(op);
    AUTO_FREE char *quoted_name = text_to_json(timing->node_name);
    fprintf(profile->trace,
            ",\n{\"ph\":\"X\",\"pid\":1,\"tid\":1,\"ts\":%.3f,\"dur\":%.3f,\"name\":%s,\"args\":{"
            "\"step\":%s}}",
            (double)(timing->all_start_nanos - profile->trace_start) / 1e3,
            (double)timing->all_end_rel_nanos / 1e3, quoted_op, quoted_name);
}

static void add_timings(Profile *profile, const Tfctl__DeviceStepStats *device) {
    for (size_t i = 0; i < device->n_node_stats; i++) {
        AUTO_FREE char *op = op_of(device->node_stats[i]);
        add_to_total(profile, device->node_stats[i], op);
        if (profile->trace)
            add_to_trace(profile, device->node_stats[i], op);
    }
}

static Error *run_traced(Profile *profile) {
    CLEANUP(results_done) Results results = {0};
    TF_Buffer *bytes = allocated(TF_NewBuffer());
    Error *error = call_run(&profile->call, NULL, bytes, &results);
    Tfctl__RunMetadata *metadata = unpack_buffer(&tfctl__run_metadata__descriptor, bytes);
    const Tfctl__StepStats *stats = metadata ? metadata->step_stats : NULL;
    if (!error && !stats)
        error = error_new(EXIT_FAILED, "the daemon gave no timings; it may be older than tfctl");
    for (size_t i = 0; stats && i < stats->n_dev_stats; i++)
        add_timings(profile, stats->dev_stats[i]);
    tfctl__run_metadata__free_unpacked(metadata, NULL);
    return error;
}

static int compare_times(const void *left, const void *right) {
    const Total *a = *(Total *const *)left, *b = *(Total *const *)right;
    return (a->nanoseconds < b->nanoseconds) - (a->nanoseconds > b->nanoseconds);
}

static void report(const Profile *profile) {
    TableColumn columns[] = {{"TIME", "time_us"}, {"SHARE", "share"}, {"CALLS", "calls"},
                             {"OP", "op"},        {"STEP", "step"},   {0}};
    if (profile->by_op)
        columns[4] = (TableColumn){0};
    double sum = 0;
    for (size_t i = 0; i < profile->count; i++)
        sum += (double)profile->totals[i]->nanoseconds;
    if (profile->count > 1)
        qsort(profile->totals, profile->count, sizeof *profile->totals, compare_times);
    CLEANUP(table_done) Table table = {columns};
    for (size_t i = 0; i < profile->count; i++) {
        const Total *total = profile->totals[i];
        double seconds = (double)total->nanoseconds / 1e9 / (double)profile->runs;
        double share = sum > 0 ? (double)total->nanoseconds / sum : 0;
        double calls = (double)total->calls / (double)profile->runs;
        table_add(&table, text_of_seconds(seconds), format("%.3f", seconds * 1e6));
        table_add(&table, format("%4.1f%%", share * 100), format("%.4f", share));
        table_add(&table, format("%.10g", calls), format("%.10g", calls));
        table_add_text(&table, total->op);
        if (!profile->by_op)
            table_add_text(&table, total->name);
    }
    table_print(&table, profile->json);
}

static Error *parse_arguments(int argc, char **argv, Profile *profile) {
    const Option table[] = {
        {"trace", .text = &profile->trace_path}, {"by-op", .flag = &profile->by_op},
        {"runs", .count = &profile->runs},       {"batch", .count = &profile->batch},
        {"json", .flag = &profile->json},        {0},
    };
    TRY(call_options_parse(argc, argv, table, &profile->options));
    return only_operand(argc, argv, "MODEL", &profile->options.model);
}

static Error *run_profile(int argc, char **argv) {
    CLEANUP(profile_done) Profile profile = {.runs = USUAL_RUNS, .batch = 1};
    TRY(parse_arguments(argc, argv, &profile));
    TRY(call_open(&profile.call, &profile.options));
    TRY(sample_feed(&profile.call, profile.batch));
    TRY(sample_warm_up(&profile.call));
    if (profile.trace_path) {
        TRY(staging_add(&profile.staging, profile.trace_path, &profile.trace));
        fputs("{\"traceEvents\":[{\"ph\":\"M\",\"pid\":1,\"name\":\"process_name\",\"args\":{"
              "\"name\":\"tfd\"}}",
              profile.trace);
    }
    for (long i = 0; i < profile.runs; i++)
        TRY(run_traced(&profile));
    deadline_clear();
    if (profile.trace)
        fputs("\n]}\n", profile.trace);
    TRY(staging_commit(&profile.staging));
    report(&profile);
    return NULL;
}

const Command PROFILE_COMMAND = {"profile", "show where a model's time goes", HELP, run_profile};
