// tfctl run
#include <string.h>
#include <unistd.h>

#include "command.h"
#include "commands/saved_model_cli.h"
#include "run/call.h"
#include "run/output.h"
#include "run/store.h"
#include "run/top.h"

static const char HELP[] =
    "Usage: tfctl run MODEL [--input [NAME=]VALUE]... [OPTION...]\n"
    "Runs a model once and prints its outputs. 'tfctl show MODEL' lists its names.\n"
    "A file may be .npy, .npz, JSON, CSV, TSV, PNG, JPEG, WAV or, for a string, anything.\n"
    "Values take the model's dtype, unless that would lose more than a float's last\n"
    "digits, and get a batch dimension if they lack one. Rows run as one batch; for a\n"
    "result for each as it comes, see 'tfctl stream'.\n"
    "\n"
    "  --json                 print one object from output name to nested arrays\n"
    "  --format FORMAT        summary, json, jsonl, csv, tsv, npy, npz, png or raw\n"
    "  --out FILE             write there, in the format that its extension says\n"
    "  --outdir DIR           write each output to DIR/NAME.npy\n"
    "  --store [OUTPUT=]NAME  keep an output in the daemon, as 'tfctl put' does\n"
    "  --overwrite            even if that name is taken\n" TOP_OPTIONS_HELP "\n" CALL_OPTIONS_HELP
    "\n"
    "As in saved_model_cli:\n"
    "  --dir DIR  --tag_set TAG,...  --signature_def NAME  --inputs 'NAME=FILE[ARRAY];...'\n"
    "\n"
    "Examples:\n"
    "  tfctl run my_model --input @cat.jpg --fit --pixels 0,1 --labels labels.txt\n"
    "  tfctl run my_model --input 'x=[[1, 2.5]]' --input 'text=[\"hello\"]' --json\n"
    "  tfctl run frozen.pb --input input:0=@batch.npy --output logits:0 --out logits.csv\n";

typedef struct Run {
    CallOptions options;
    Output output;
    Top top;
    const char *outdir;
    Words stored;
    bool overwrite;
    const char *dir; // as saved_model_cli calls MODEL
    char *dir_inputs;
    Call call;
    Results results;
} Run;

static void run_done(Run *run) {
    results_done(&run->results);
    call_done(&run->call);
    top_done(&run->top);
    free(run->dir_inputs);
    words_done(&run->stored);
    call_options_done(&run->options);
}

static Error *choose_output(Run *run) {
    if (run->outdir && !run->outdir[0])
        return error_new(EXIT_USAGE, "--outdir needs the name of a directory");
    if (run->outdir && run->output.path)
        return error_new(EXIT_USAGE, "expected either --out or --outdir, got both");
    run->output.pixels = run->options.read.pixels;
    TRY(top_prepare(&run->top));
    run->output.is_top = run->top.count > 0;
    return output_choose_format(&run->output,
                                OUTPUT_FORMATS & (run->outdir ? ~FORMAT_SUMMARY : ~0));
}

// People who have rows try 'run' first.
static Error *suggest_stream(Error *error, int argc, char **argv) {
    static const char *const OPTIONS[] = {"--stream", "--jsonl", "--batch", "--keep-going", NULL};
    for (int i = 1; error && i < argc; i++)
        for (const char *const *option = OPTIONS; *option; option++)
            if (span_starts_with(span_of(argv[i]), *option))
                return error_hint(error, "to run rows as they come: tfctl stream MODEL [FILE]");
    return error;
}

static Error *suggest_input(Error *error, const char *word) {
    bool is_file = access(word, F_OK) == 0 || strcmp(word, "-") == 0;
    if (is_file && (format_of_path(word) & FORMATS_OF_ROWS || word[0] == '-'))
        return error_hint(error,
                          "write --input @%s or, for a result for each row, tfctl stream MODEL %s",
                          word, word);
    return error_hint(error, "for an input, write --input %s%s", is_file ? "@" : "", word);
}

static Error *parse_arguments(int argc, char **argv, Run *run) {
    const char *inputs = NULL, *python = NULL;
    const Option table[] = {
        {"json", .flag = &run->output.json},
        {"format", .text = &run->output.format_name},
        {"out", .text = &run->output.path},
        {"outdir", .text = &run->outdir},
        {"store", .list = &run->stored},
        {"overwrite", .flag = &run->overwrite},
        {"top", .count = &run->top.count},
        {"labels", .text = &run->top.labels_path},
        {"dir", .text = &run->dir},
        {"tag_set", .text = &run->options.tags},
        {"signature_def", .text = &run->options.signature},
        {"inputs", .text = &inputs},
        {"input_exprs", .text = &python},
        {"input_examples", .text = &python},
        {0},
    };
    TRY(suggest_stream(call_options_parse(argc, argv, table, &run->options), argc, argv));
    if (python)
        return error_hint(
            error_new(EXIT_USAGE,
                      "--input_exprs and --input_examples evaluate Python, which tfctl does not"),
            "write JSON: --input 'x=[[1, 2]]', or --input 'examples=[{\"age\": 22}]'");
    if (inputs)
        TRY(saved_model_cli_read_inputs(inputs, &run->dir_inputs, &run->options.inputs));
    Error *error = saved_model_cli_find_model(argc, argv, run->dir, &run->options.model);
    TRY(optind < argc ? suggest_input(error, argv[argc - 1]) : error);
    return choose_output(run);
}

static Error *store_output(Run *run, const char *argument) {
    const char *equals = strchr(argument, '=');
    for (size_t i = 0; i < run->results.count; i++) {
        const Result *result = &run->results.items[i];
        if (equals ? span_equals((Span){argument, (size_t)(equals - argument)}, result->name)
                   : run->results.count == 1) {
            AUTO_TENSOR TF_Tensor *copy = tensor_copy(result->value);
            return store_put(equals ? equals + 1 : argument, &copy, run->overwrite);
        }
    }
    AUTO_FREE char *names = results_list(&run->results);
    return error_hint(error_new(EXIT_USAGE, "--store %s names none of the outputs", argument),
                      "write --store OUTPUT=NAME, where OUTPUT is one of %s", names);
}

// With --outdir, --json is for what is printed and --format for the files.
static Error *write_directory(const Run *run, char **ret_paths) {
    Output files = run->output;
    if (!files.format_name)
        files.format = FORMAT_NPY;
    return output_write_each(&files, &run->results, run->outdir, run->overwrite || !run->dir,
                             ret_paths);
}

static Error *report(Run *run) {
    for (size_t i = 0; i < run->stored.count; i++)
        TRY(store_output(run, run->stored.items[i]));
    AUTO_FREE char *paths = NULL;
    if (run->outdir)
        TRY(write_directory(run, &paths));
    if (run->outdir ? run->output.json : run->output.format || run->output.is_top)
        return output_write(&run->output, &run->results);
    if (run->dir)
        saved_model_cli_print_results(&run->results, paths);
    else if (paths)
        puts(paths);
    else if (run->stored.count == 0)
        return output_write(&run->output, &run->results);
    return NULL;
}

static Error *run_once(int argc, char **argv) {
    CLEANUP(run_done) Run run = {0};
    TRY(parse_arguments(argc, argv, &run));
    TRY(call_open(&run.call, &run.options));
    TRY(call_run(&run.call, NULL, NULL, &run.results));
    deadline_clear();
    TRY(top_apply(&run.top, &run.results));
    return report(&run);
}

const Command RUN_COMMAND = {"run", "run a model and print or save its outputs", HELP, run_once};
