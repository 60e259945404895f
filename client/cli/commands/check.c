// tfctl check
#include <string.h>

#include "base/unpack.h"
#include "command.h"
#include "commands/report.h"
#include "model/graph.h"
#include "model/model.h"
#include "tfd/client.h"

static const char HELP[] =
    "Usage: tfctl check MODEL [OPTION...]\n"
    "Says whether tfd can load a model and run each of its signatures, and names every\n"
    "op or data type that it lacks for them. It needs no inputs, and writes no file.\n"
    "\n"
    "  --tags TAG,...     which of a SavedModel's graphs; serve, if it has several\n"
    "  --input TENSOR     in a graph file, a tensor that will be fed besides the placeholders\n"
    "  --output TENSOR    in a graph file, a tensor to check instead of the likely outputs\n"
    "  --json             print the same as one JSON object\n"
    "  --timeout SECONDS  give up after this long\n"
    "\n"
    "Exit status: 0 nothing is lacking, 1 something cannot run, 3 the model is unreadable.\n"
    "\n"
    "Examples:\n"
    "  tfctl check my_model\n"
    "  tfctl check frozen.pb --output logits --json | jq .ok\n";

typedef struct Check {
    const char *tags;
    Words inputs;
    Words outputs;
    bool json;
    Model model;
    Signature guess;
    TF_Buffer *answer;
    Report *report;
} Check;

static void check_done(Check *check) {
    if (check->report)
        tfd__check__report__free_unpacked(check->report, NULL);
    TF_DeleteBuffer(check->answer);
    signature_done(&check->guess);
    model_done(&check->model);
    words_done(&check->inputs);
    words_done(&check->outputs);
}

static Error *parse_arguments(int argc, char **argv, Check *check, const char **ret_path) {
    const Option table[] = {
        {"tags", .text = &check->tags},
        {"input", .list = &check->inputs},
        {"output", .list = &check->outputs},
        {"json", .flag = &check->json},
        {0},
    };
    TRY(options_parse(argc, argv, table));
    return only_operand(argc, argv, "MODEL", ret_path);
}

static Error *check_saved_model(Check *check, TF_Status *status) {
    if (check->inputs.count > 0 || check->outputs.count > 0)
        return error_new(EXIT_USAGE, "--input and --output are for a graph file; a SavedModel is "
                                     "checked by its signatures");
    const MetaGraph *chosen = NULL;
    TRY(description_choose(&check->model.description, check->tags, &chosen));
    TFD_CheckSavedModel(check->model.directory, (const char *const *)chosen->tags,
                        (int)chosen->tag_count, check->answer, status);
    return error_from_status(status, EXIT_BAD_MODEL);
}

static Error *guess_outputs(Check *check) {
    check->guess = graph_guess_signature(check->model.graph);
    for (size_t i = 0; i < check->guess.outputs.count; i++)
        words_add(&check->outputs, check->guess.outputs.items[i].tensor);
    if (check->outputs.count == 0)
        return error_hint(error_new(EXIT_USAGE, "the graph has no likely outputs"),
                          "name one with --output");
    return NULL;
}

static Error *check_graph_file(Check *check, TF_Status *status) {
    if (check->tags)
        return error_new(EXIT_USAGE, "%s is a graph file, which has no tags", check->model.path);
    Error *failure = model_load(&check->model, NULL);
    if (failure && !check->model.has_unknown_op)
        return failure;
    if (!failure && check->outputs.count == 0)
        TRY(guess_outputs(check));
    if (check->model.is_pinned) {
        check->model.graph_def = allocated(TF_NewBuffer());
        TF_GraphToGraphDef(check->model.graph, check->model.graph_def, status);
        TRY(error_from_status(status, EXIT_BAD_MODEL));
    }
    error_free(failure); // the report names that op, and any others
    TFD_CheckGraphDef(check->model.graph_def, check->inputs.items, (int)check->inputs.count,
                      check->outputs.items, (int)check->outputs.count, check->answer, status);
    return error_from_status(status, EXIT_USAGE);
}

static Error *run_check(int argc, char **argv) {
    CLEANUP(check_done) Check check = {.answer = allocated(TF_NewBuffer())};
    AUTO_STATUS TF_Status *status = allocated(TF_NewStatus());
    const char *path = NULL;
    TRY(parse_arguments(argc, argv, &check, &path));
    TRY(model_open(&check.model, path));
    TRY((check.model.directory ? check_saved_model : check_graph_file)(&check, status));
    deadline_clear();

    check.report =
        unpack(&tfd__check__report__descriptor, (Span){check.answer->data, check.answer->length});
    if (!check.report)
        return error_new(EXIT_FAILED, "the daemon's report is garbled");
    if (check.json)
        report_print_json(check.report);
    else
        report_print(check.report, check.model.directory ? "Signature" : "Output");
    (void)fflush(stdout);
    return report_passes(check.report) ? NULL
                                       : error_new(EXIT_FAILED, "not all of %s can run", path);
}

const Command CHECK_COMMAND = {"check", "say whether a model can run, and what it lacks", HELP,
                               run_check};
