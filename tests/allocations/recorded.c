#include "allocations/recorded.h"

#include <check.h>

#include "allocations/steps.h"
#include "conformance/compare.h"

enum {
    MAX_PORTS = 256,
    // Enough frames to get from a tensor's allocation back to a kernel, and to what called that.
    DEPTH = 6,
};

typedef struct Replay {
    const Case *recorded;
    bool repeats; // its runs give the same again, and so keep no state that matters
} Replay;

typedef struct Arguments {
    TF_Output inputs[MAX_PORTS];
    TF_Tensor *values[MAX_PORTS];
    TF_Output outputs[MAX_PORTS];
    TF_Tensor *results[MAX_PORTS];
    const TF_Operation *targets[MAX_PORTS];
} Arguments;

static void find_arguments(TF_Graph *graph, const Run *run, Arguments *ret) {
    for (int64_t i = 0; i < run->feed_count; i++) {
        ret->inputs[i] = step_find(graph, run->feeds[i].port.node, (int)run->feeds[i].port.index);
        ret->values[i] = value_to_tensor(&run->feeds[i].value);
    }
    for (int64_t i = 0; i < run->fetch_count; i++)
        ret->outputs[i] = step_find(graph, run->fetches[i].node, (int)run->fetches[i].index);
    for (int64_t i = 0; i < run->target_count; i++)
        ret->targets[i] = step_find(graph, run->targets[i], 0).oper;
}

static void execute(TF_Session *session, const Run *run, Arguments *arguments) {
    TF_SessionRun(session, NULL, arguments->inputs, arguments->values, (int)run->feed_count,
                  arguments->outputs, arguments->results, (int)run->fetch_count, arguments->targets,
                  (int)run->target_count, NULL, outcome);
}

// Deletes the results.
static bool results_agree(const Case *recorded, const Run *run, TF_Tensor **results, FILE *report) {
    bool agree = true;
    for (int64_t i = 0; i < run->fetch_count && results[i]; i++) {
        agree =
            agree && compare_shape(&run->results[i].value, results[i], report) &&
            (!recorded->checks_values || compare_elements(&run->results[i], results[i], report));
        TF_DeleteTensor(results[i]);
        results[i] = NULL;
    }
    return agree;
}

// With `is_probe`, nothing is a fault: it says whether the run gave what TensorFlow's did.
static bool replay_run(const Replay *replay, const Opened *opened, const Run *run, bool is_probe) {
    Arguments arguments = {0};
    find_arguments(opened->graph, run, &arguments);
    if (is_probe) {
        execute(opened->session, run, &arguments);
    } else {
        step_expects((TF_Code)run->code);
        // A merge that has taken effect succeeds, even if it cannot remove its sources' indexes.
        if (run->code == TF_NOT_FOUND && case_has_op(replay->recorded, "MergeV2Checkpoints"))
            step_tolerates(TF_INVALID_ARGUMENT);
        STEP_OF_KIND(replay->repeats, execute(opened->session, run, &arguments));
    }
    char reason[512] = "";
    FILE *report = fmemopen(reason, sizeof reason - 1, "w");
    bool agree =
        run->code != TF_OK || results_agree(replay->recorded, run, arguments.results, report);
    fclose(report);
    if (!agree && !is_probe)
        trial_fault("%s", reason);
    for (int64_t i = 0; i < run->feed_count; i++)
        TF_DeleteTensor(arguments.values[i]);
    return agree && TF_GetCode(outcome) == run->code;
}

static void replay_case(const void *context) {
    const Replay *replay = context;
    const Case *recorded = replay->recorded;
    Opened opened = step_open(step_import(recorded->graph.data, (size_t)recorded->graph.size));
    for (int64_t i = 0; i < recorded->run_count && trial_is_on(); i++)
        replay_run(replay, &opened, &recorded->runs[i], false);
    step_close(&opened);
}

static bool can_be_imported(const Case *recorded) {
    TF_Graph *graph = TF_NewGraph();
    TF_ImportGraphDefOptions *options = TF_NewImportGraphDefOptions();
    TF_Buffer graph_def = {recorded->graph.data, (size_t)recorded->graph.size};
    TF_GraphImportGraphDef(graph, &graph_def, options, outcome);
    TF_DeleteImportGraphDefOptions(options);
    TF_DeleteGraph(graph);
    return TF_GetCode(outcome) == TF_OK;
}

static bool runs_repeat(const Replay *replay) {
    const Case *recorded = replay->recorded;
    Opened opened = step_open(step_import(recorded->graph.data, (size_t)recorded->graph.size));
    bool repeat = true;
    for (int64_t i = 0; i < 2 * recorded->run_count && repeat; i++)
        repeat = replay_run(replay, &opened, &recorded->runs[i / 2], true);
    step_close(&opened);
    return repeat;
}

void sweep_recording(const char *path) {
    Recording *recording = recording_open(path);
    for (const Case *recorded; (recorded = recording_next(recording));) {
        if (!can_be_imported(recorded))
            continue;
        Replay replay = {recorded};
        replay.repeats = runs_repeat(&replay);
        sweep_run(&(Sweep){recorded->label, replay_case, &replay, SIDE_DAEMON, DEPTH});
    }
    recording_close(recording);
}
