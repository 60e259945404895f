// Replays recordings of TensorFlow on tfd. $RECORDINGS is their directory; $FAMILY (names with
// spaces between) and $OP narrow the choice.
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "conformance/compare.h"
#include "support/daemon.h"
#include "support/suite.h"

enum {
    MAX_PORTS = 256,
    MAX_DIMS = 32,
};

typedef struct Replay {
    const Case *recorded;
    TF_Graph *graph;
    TF_Session *session;
    TF_Status *status;
    FILE *report; // says why, when a function returns false
} Replay;

static glob_t recordings;

static const char *setting(const char *name, const char *fallback) {
    const char *value = getenv(name);
    return value && *value ? value : fallback;
}

static TF_Output find_port(const Replay *replay, const Port *port) {
    return (TF_Output){TF_GraphOperationByName(replay->graph, port->node), (int)port->index};
}

static bool check_code(const Replay *replay, const char *action, int64_t expected) {
    TF_Code code = TF_GetCode(replay->status);
    if (code != expected)
        fprintf(replay->report, "%s gave code %d, expected %d: %s", action, code, (int)expected,
                TF_Message(replay->status));
    return code == expected;
}

static bool check_static_shape(const Replay *replay, TF_Output output, const Result *expected) {
    int64_t dims[MAX_DIMS];
    Dims shape = {TF_GraphGetTensorNumDims(replay->graph, output, replay->status), dims};
    ck_assert_int_le(shape.rank, MAX_DIMS);
    if (shape.rank > 0)
        TF_GraphGetTensorShape(replay->graph, output, dims, (int)shape.rank, replay->status);
    return check_code(replay, "asking for a shape", TF_OK) &&
           compare_static_shape(expected, &shape, replay->report);
}

static bool check_result(const Replay *replay, const Port *port, const Result *expected,
                         const TF_Tensor *actual) {
    bool agrees =
        compare_shape(&expected->value, actual, replay->report) &&
        (!replay->recorded->checks_values || compare_elements(expected, actual, replay->report)) &&
        check_static_shape(replay, find_port(replay, port), expected);
    if (!agrees)
        fprintf(replay->report, ", in %s:%d", port->node, (int)port->index);
    return agrees;
}

static void execute(const Replay *replay, const Run *run, TF_Tensor **ret_results) {
    TF_Output inputs[MAX_PORTS], outputs[MAX_PORTS];
    TF_Tensor *values[MAX_PORTS];
    const TF_Operation *targets[MAX_PORTS];
    for (int64_t i = 0; i < run->feed_count; i++) {
        inputs[i] = find_port(replay, &run->feeds[i].port);
        values[i] = value_to_tensor(&run->feeds[i].value);
    }
    for (int64_t i = 0; i < run->fetch_count; i++)
        outputs[i] = find_port(replay, &run->fetches[i]);
    for (int64_t i = 0; i < run->target_count; i++)
        targets[i] = TF_GraphOperationByName(replay->graph, run->targets[i]);
    TF_SessionRun(replay->session, NULL, inputs, values, (int)run->feed_count, outputs, ret_results,
                  (int)run->fetch_count, targets, (int)run->target_count, NULL, replay->status);
    for (int64_t i = 0; i < run->feed_count; i++)
        TF_DeleteTensor(values[i]);
}

static bool check_run(const Replay *replay, const Run *run) {
    ck_assert_int_le(run->feed_count + run->fetch_count + run->target_count, MAX_PORTS);
    TF_Tensor *results[MAX_PORTS] = {0};
    execute(replay, run, results);
    bool agrees = check_code(replay, "running", run->code);
    for (int64_t i = 0; i < run->fetch_count; i++) {
        if (agrees && run->code == TF_OK)
            agrees = check_result(replay, &run->fetches[i], &run->results[i], results[i]);
        TF_DeleteTensor(results[i]);
    }
    return agrees;
}

static bool check_session(Replay *replay) {
    TF_SessionOptions *options = TF_NewSessionOptions();
    replay->session = TF_NewSession(replay->graph, options, replay->status);
    TF_DeleteSessionOptions(options);
    bool agrees = check_code(replay, "making a session", TF_OK);
    for (int i = 0; agrees && i < replay->recorded->run_count; i++) {
        agrees = check_run(replay, &replay->recorded->runs[i]);
        if (!agrees && replay->recorded->run_count > 1)
            fprintf(replay->report, " (run %d)", i);
    }
    if (replay->session)
        TF_DeleteSession(replay->session, replay->status);
    return agrees;
}

// An error may come at the import or at the first run, whichever of them TensorFlow chose.
static bool check_graph(Replay *replay) {
    const Case *recorded = replay->recorded;
    TF_Buffer graph_def = {recorded->graph.data, recorded->graph.size, NULL};
    TF_ImportGraphDefOptions *options = TF_NewImportGraphDefOptions();
    TF_GraphImportGraphDef(replay->graph, &graph_def, options, replay->status);
    TF_DeleteImportGraphDefOptions(options);
    if (TF_GetCode(replay->status) == TF_OK)
        return check_session(replay);
    return check_code(replay, "importing", recorded->run_count == 1 ? recorded->runs->code : TF_OK);
}

static bool check_case(const Case *recorded) {
    char reason[2048] = "";
    Replay replay = {recorded, TF_NewGraph(), .status = TF_NewStatus(),
                     .report = fmemopen(reason, sizeof reason - 1, "w")};
    ck_assert_ptr_nonnull(replay.report);
    bool agrees = check_graph(&replay);
    fclose(replay.report);
    if (!agrees)
        fprintf(stderr, "FAIL %s\n     %s\n", recorded->label, reason);
    TF_DeleteGraph(replay.graph);
    TF_DeleteStatus(replay.status);
    return agrees;
}

START_TEST(family_agrees_with_tensorflow) {
    const char *path = recordings.gl_pathv[_i];
    const char *op = setting("OP", NULL);
    Recording *recording = recording_open(path);
    int total = 0, failed = 0;
    for (const Case *recorded; (recorded = recording_next(recording));) {
        if (op && !case_has_op(recorded, op))
            continue;
        total++;
        failed += !check_case(recorded);
    }
    recording_close(recording);
    ck_assert_msg(total > 0 || op, "%s has no cases", path);
    ck_assert_msg(failed == 0, "%s: %d of %d cases differ", path, failed, total);
}
END_TEST

static void find_recordings(void) {
    const char *directory = setting("RECORDINGS", "tests/conformance/recorded");
    char families[4096], pattern[4096];
    snprintf(families, sizeof families, "%s", setting("FAMILY", "*"));
    for (char *family = strtok(families, " "); family; family = strtok(NULL, " ")) {
        snprintf(pattern, sizeof pattern, "%s/%s.gz", directory, family);
        // A pattern that matches nothing stays, and fails to open.
        glob(pattern, GLOB_NOCHECK | (recordings.gl_pathc ? GLOB_APPEND : 0), NULL, &recordings);
        // Not every family has mutants.
        snprintf(pattern, sizeof pattern, "%s/mutants/%s.gz", directory, family);
        glob(pattern, GLOB_APPEND, NULL, &recordings);
    }
}

Suite *test_suite(void) {
    find_recordings();
    TCase *tcase = tcase_create("replay");
    tcase_add_checked_fixture(tcase, daemon_setup, daemon_teardown);
    tcase_add_loop_test(tcase, family_agrees_with_tensorflow, 0, (int)recordings.gl_pathc);
    Suite *suite = suite_create("conformance");
    suite_add_tcase(suite, tcase);
    return suite;
}
