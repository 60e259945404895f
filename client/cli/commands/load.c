// tfctl load
#include <libgen.h>
#include <string.h>

#include "command.h"
#include "run/sample.h"
#include "tfd/client.h"

static const char HELP[] =
    "Usage: tfctl load MODEL [--name NAME] [OPTION...]\n"
    "Loads a model, warms it by running it, and pins it in the daemon under a name. A model\n"
    "that has the name is replaced only if all that succeeds, and its sessions go on. An\n"
    "input that has no --input is made up.\n"
    "\n"
    "  --name NAME            default: the last part of MODEL, without .pb or .pbtxt\n"
    "  --batch SIZE           the first size of a made-up input (default: 1)\n"
    "  --no-warm              do not run it\n"
    "\n" CALL_OPTIONS_HELP "\n"
    "Examples:\n"
    "  tfctl load models/classifier\n"
    "  tfctl load models/classifier-v2 --name classifier --input @typical.npy\n";

typedef struct Load {
    CallOptions options;
    const char *name;
    long batch;
    bool stays_cold;
    Call call;
    bool is_replacing;
} Load;

static void load_done(Load *load) {
    call_done(&load->call);
    call_options_done(&load->options);
}

static void drop_suffix(char *text, const char *suffix) {
    size_t length = strlen(text), suffix_length = strlen(suffix);
    if (length > suffix_length && strcmp(text + length - suffix_length, suffix) == 0)
        text[length - suffix_length] = '\0';
}

static char *name_for(const char *path) {
    AUTO_FREE char *copy = allocated(strdup(path));
    drop_suffix(copy, ".pb");
    drop_suffix(copy, ".pbtxt");
    drop_suffix(copy, "/saved_model");
    return allocated(strdup(basename(copy)));
}

static void compare_name(void *context, const TFD_ModelInfo *model) {
    Load *load = context;
    load->is_replacing |= model->name && strcmp(model->name, load->name) == 0;
}

// A model may rightly refuse made-up inputs, as an image decoder does. That has still planned the
// run, but is not enough for it to replace a model that works.
static Error *warm(Load *load) {
    TRY(call_open(&load->call, &load->options));
    TRY(sample_feed(&load->call, load->batch));
    Error *error = sample_warm_up(&load->call);
    if (!error || error->cause != TF_INVALID_ARGUMENT || load->options.inputs.count > 0)
        return error;
    AUTO_STATUS TF_Status *status = allocated(TF_NewStatus());
    TFD_ListModels(compare_name, load, status);
    if (load->is_replacing)
        return error_hint(error, "the inputs were made up: give an --input, or --no-warm");
    warn("the model refused made-up inputs, so it may not be warm: %s", error->message);
    error_free(error);
    return NULL;
}

static Error *open_cold(Load *load) {
    const MetaGraph *meta_graph;
    TRY(model_open(&load->call.model, load->options.model));
    TRY(model_choose(&load->call.model, load->options.tags, &meta_graph));
    return model_load(&load->call.model, meta_graph);
}

static Error *run_load(int argc, char **argv) {
    CLEANUP(load_done) Load load = {.batch = 1};
    const Option table[] = {
        {"name", .text = &load.name},
        {"batch", .count = &load.batch},
        {"no-warm", .flag = &load.stays_cold},
        {0},
    };
    TRY(call_options_parse(argc, argv, table, &load.options));
    TRY(only_operand(argc, argv, "MODEL", &load.options.model));
    AUTO_FREE char *usual_name = name_for(load.options.model);
    load.name = load.name ? load.name : usual_name;
    TRY(load.stays_cold ? open_cold(&load) : warm(&load));

    AUTO_STATUS TF_Status *status = allocated(TF_NewStatus());
    deadline_clear();
    TFD_PinModel(load.name, load.call.model.graph, status);
    return error_from_status(status, TF_GetCode(status) == TF_INVALID_ARGUMENT ? EXIT_USAGE
                                                                               : EXIT_BAD_MODEL);
}

const Command LOAD_COMMAND = {"load", "pin a model under a name, or replace one", HELP, run_load};
