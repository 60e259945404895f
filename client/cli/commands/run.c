// tfctl run
#include <string.h>

#include "base/files.h"
#include "command.h"
#include "formats/npy.h"
#include "formats/print.h"
#include "model/call.h"
#include "model/graph.h"

static const char HELP[] =
    "Usage: tfctl run MODEL [--input [NAME=]VALUE]... [OPTION...]\n"
    "Runs a model once and prints its outputs. MODEL is a SavedModel's folder, its\n"
    "saved_model.pb or a frozen graph; 'tfctl show MODEL' lists its names.\n"
    "\n"
    "  --input [NAME=]VALUE  NAME is a signature key or a tensor name, and can be left\n"
    "                        out if there is one input. VALUE is JSON, @FILE for a\n"
    "                        .npy or JSON file, or @- for standard input\n"
    "  --output NAME         fetch this key or tensor; may be repeated (default: all\n"
    "                        of the signature's outputs)\n"
    "  --signature NAME      default: the only one, or serving_default\n"
    "  --tags TAG,...        default: the only tag set, or serve\n"
    "  --init NODE           first run this node, such as a graph's initializer\n"
    "  --json                print one object from output name to nested arrays\n"
    "  --outdir DIR          write each output to DIR/NAME.npy\n"
    "  --timeout SECONDS     give up after this long\n"
    "\n"
    "Values take the model's dtype, unless that would lose more than a float's last\n"
    "digits, and get a batch dimension if they lack one.\n"
    "\n"
    "Examples:\n"
    "  tfctl run my_model --input @image.npy\n"
    "  tfctl run my_model --input 'x=[[1, 2.5]]' --input 'text=[\"hello\"]' --json\n"
    "  tfctl run frozen.pb --input input:0=@batch.npy --output logits:0 --outdir out\n";

enum {
    OPTION_INPUT = 1,
    OPTION_OUTPUT,
    OPTION_SIGNATURE,
    OPTION_TAGS,
    OPTION_INIT,
    OPTION_JSON,
    OPTION_OUTDIR,
    OPTION_TIMEOUT,
};

static const struct option OPTIONS[] = {
    {"input", required_argument, NULL, OPTION_INPUT},
    {"output", required_argument, NULL, OPTION_OUTPUT},
    {"signature", required_argument, NULL, OPTION_SIGNATURE},
    {"tags", required_argument, NULL, OPTION_TAGS},
    {"init", required_argument, NULL, OPTION_INIT},
    {"json", no_argument, NULL, OPTION_JSON},
    {"outdir", required_argument, NULL, OPTION_OUTDIR},
    {"timeout", required_argument, NULL, OPTION_TIMEOUT},
    {NULL},
};

// The values of a repeated option: a name, and for --input what it is to be.
typedef struct Argument {
    const char *name;
    const char *value;
} Argument;

typedef struct Arguments {
    Argument *items;
    size_t count;
} Arguments;

typedef struct RunOptions {
    const char *model;
    const char *signature;
    const char *tags;
    const char *outdir;
    bool json;
    Arguments inputs;
    Arguments outputs;
    Arguments init_nodes;
} RunOptions;

static void run_options_done(RunOptions *options) {
    free(options->inputs.items);
    free(options->outputs.items);
    free(options->init_nodes.items);
}

static void arguments_add(Arguments *arguments, const char *name, const char *value) {
    Argument *argument = array_push(&arguments->items, &arguments->count, sizeof *argument);
    *argument = (Argument){name, value};
}

static Error *add_input(Arguments *inputs, char *text) {
    // An equals sign inside a value is not the end of a name.
    char *equals = strchr("@[{\"", text[strspn(text, " ")]) ? NULL : strchr(text, '=');
    const char *value = equals ? equals + 1 : text;
    for (size_t i = 0; i < inputs->count; i++)
        if (strcmp(value, "@-") == 0 && strcmp(inputs->items[i].value, "@-") == 0)
            return error_new(EXIT_USAGE, "only one input can come from standard input");
    if (equals)
        *equals = '\0';
    arguments_add(inputs, equals ? text : NULL, value);
    return NULL;
}

static Error *parse_options(int argc, char **argv, RunOptions *options) {
    for (;;) {
        int option;
        TRY(next_option(argc, argv, OPTIONS, &option));
        switch (option) {
        case OPTION_INPUT:
            TRY(add_input(&options->inputs, optarg));
            break;
        case OPTION_OUTPUT:
            arguments_add(&options->outputs, optarg, NULL);
            break;
        case OPTION_SIGNATURE:
            options->signature = optarg;
            break;
        case OPTION_TAGS:
            options->tags = optarg;
            break;
        case OPTION_INIT:
            arguments_add(&options->init_nodes, optarg, NULL);
            break;
        case OPTION_JSON:
            options->json = true;
            break;
        case OPTION_OUTDIR:
            if (!optarg[0])
                return error_new(EXIT_USAGE, "--outdir needs the name of a directory");
            options->outdir = optarg;
            break;
        case OPTION_TIMEOUT:
            TRY(deadline_set(optarg));
            break;
        default:
            return only_operand(argc, argv, "MODEL", &options->model);
        }
    }
}

// `*ret` is NULL if the model has no signature to go by.
static Error *load(Model *model, const RunOptions *options, const Signature **ret) {
    const MetaGraph *meta_graph = NULL;
    *ret = NULL;
    if (model->directory) {
        TRY(description_choose(&model->description, options->tags, &meta_graph));
        TRY(meta_graph_choose(meta_graph, options->signature, ret));
    } else if (options->tags || options->signature) {
        return error_new(EXIT_USAGE, "%s is a graph file, which has no tags or signatures",
                         model->path);
    }
    return model_load(model, meta_graph);
}

static Error *execute(Call *call, const RunOptions *options) {
    for (size_t i = 0; i < options->outputs.count; i++)
        TRY(call_fetch(call, options->outputs.items[i].name));
    for (size_t i = 0; i < options->inputs.count; i++)
        TRY(call_feed(call, options->inputs.items[i].name, options->inputs.items[i].value));
    for (size_t i = 0; i < options->init_nodes.count; i++)
        TRY(call_run_node(call, options->init_nodes.items[i].name));
    return call_run(call);
}

// The model chose the name, so it must not be able to choose the directory or hide the file.
static char *file_name_for(const char *output) {
    char *name = format("%s.npy", output);
    bool is_utf8 = text_is_utf8(span_of(name));
    for (unsigned char *c = (unsigned char *)name; *c; c++)
        if (*c < ' ' || strchr("/\\:\x7f", *c) || (*c >= 0x80 && !is_utf8))
            *c = '_';
    if (name[0] == '.')
        name[0] = '_';
    return name;
}

static Error *write_files(const Endpoints *results, const char *directory, bool list_paths) {
    CLEANUP(staging_done) Staging staging;
    TRY(staging_init(&staging, directory));
    for (int i = 0; i < results->count; i++) {
        AUTO_FREE char *name = file_name_for(results->names[i]);
        FILE *out;
        TRY(staging_add(&staging, name, &out));
        TRY(error_prefix(npy_write(out, results->values[i]), "output '%s'", results->names[i]));
    }
    TRY(staging_commit(&staging));
    for (size_t i = 0; list_paths && i < staging.count; i++) {
        AUTO_FREE char *path = text_escape(staging.files[i].path);
        puts(path);
    }
    return NULL;
}

static void print_json(const Endpoints *results) {
    for (int i = 0; i < results->count; i++) {
        putchar(i == 0 ? '{' : ',');
        text_print_json(stdout, span_of(results->names[i]));
        putchar(':');
        print_tensor_json(stdout, results->values[i]);
    }
    puts("}");
}

static Error *report(const Endpoints *results, const RunOptions *options) {
    if (options->outdir)
        TRY(write_files(results, options->outdir, !options->json));
    if (options->json)
        print_json(results);
    else if (!options->outdir)
        for (int i = 0; i < results->count; i++)
            print_tensor_summary(stdout, results->names[i], results->values[i]);
    return NULL;
}

static Error *run(int argc, char **argv) {
    CLEANUP(run_options_done) RunOptions options = {0};
    TRY(parse_options(argc, argv, &options));
    CLEANUP(model_done) Model model;
    TRY(model_open(&model, options.model));
    const Signature *signature;
    TRY(load(&model, &options, &signature));
    CLEANUP(signature_done) Signature guess = {0};
    if (!signature)
        guess = graph_guess_signature(model.graph);

    CLEANUP(call_done) Call call = {&model, signature ? signature : &guess};
    TRY(execute(&call, &options));
    deadline_clear();
    return report(&call.fetches, &options);
}

const Command RUN_COMMAND = {"run", "run a model and print or save its outputs", HELP, run};
