// tfctl models and tfctl unload.
#include "base/table.h"
#include "command.h"
#include "tfd/client.h"

static void add_row(void *context, const TFD_ModelInfo *model) {
    Table *table = context;
    AUTO_FREE char *tags = NULL;
    for (int i = 0; i < model->tag_count; i++)
        join(&tags, ",", model->tags[i]);
    double idle_seconds = (double)model->idle_us / 1e6;
    table_add_integer(table, (int64_t)model->id);
    table_add_text(table, model->name);
    table_add_bytes(table, (uint64_t)model->bytes);
    table_add_integer(table, model->users);
    table_add(table, model->users ? format("-") : format("%.0f s", idle_seconds),
              format("%.3f", idle_seconds));
    table_add_text(table, tags);
    table_add_text(table, model->export_dir);
}

static Error *models(int argc, char **argv) {
    static const TableColumn COLUMNS[] = {
        {"ID", "id"},
        {"NAME", "name"},
        {"MEMORY", "bytes"},
        {"USERS", "users"},
        {"IDLE", "idle_seconds"},
        {"TAGS", "tags"},
        {"PATH", "path"},
        {0},
    };
    bool json = false;
    TRY(options_parse(argc, argv, (const Option[]){{"json", .flag = &json}, {0}}));
    if (optind < argc)
        return error_new(EXIT_USAGE, "'tfctl models' takes no argument, got '%s'", argv[optind]);
    AUTO_STATUS TF_Status *status = allocated(TF_NewStatus());
    CLEANUP(table_done) Table table = {COLUMNS};
    TFD_ListModels(add_row, &table, status);
    TRY(error_from_status(status, EXIT_FAILED));
    table_print(&table, json);
    return NULL;
}

// Tries them all, and returns the first error.
static Error *unpin_each(char **names, int count) {
    AUTO_STATUS TF_Status *status = allocated(TF_NewStatus());
    Error *error = NULL;
    for (int i = 0; i < count; i++) {
        TFD_UnpinModel(names[i], status);
        if (!error)
            error = error_from_status(status, EXIT_USAGE);
    }
    return error && error->code == EXIT_USAGE ? error_hint(error, "see 'tfctl models'") : error;
}

static Error *unload(int argc, char **argv) {
    bool unused = false;
    TRY(options_parse(argc, argv, (const Option[]){{"unused", .flag = &unused}, {0}}));
    if (!unused && optind == argc)
        return error_hint(error_new(EXIT_USAGE, "expected names or --unused"),
                          "see 'tfctl models'");
    TRY(unpin_each(argv + optind, argc - optind));
    AUTO_STATUS TF_Status *status = allocated(TF_NewStatus());
    if (unused)
        TFD_DropUnusedModels(status);
    return error_from_status(status, EXIT_FAILED);
}

const Command MODELS_COMMAND = {
    .name = "models",
    .summary = "list the models that the daemon holds for you",
    .help = "Usage: tfctl models [--json]\n"
            "Lists the models that your processes share: the name of one that is pinned, its\n"
            "memory, how many graphs use it and how long none has. A frozen graph has no\n"
            "path.\n"
            "\n"
            "  --json             print an array of objects\n"
            "  --timeout SECONDS  give up after this long\n"
            "\n"
            "Examples:\n"
            "  tfctl models\n"
            "  tfctl models --json | jq 'map(.bytes) | add'\n",
    .run = models,
};

const Command UNLOAD_COMMAND = {
    .name = "unload",
    .summary = "unpin models, or free those that are unused",
    .help = "Usage: tfctl unload [--unused] [NAME...]\n"
            "Frees names that 'tfctl load' gave. Sessions that are open go on, and a model's\n"
            "memory is freed when the last has closed.\n"
            "\n"
            "  --unused           also free the models that linger, neither pinned nor in use\n"
            "  --timeout SECONDS  give up after this long\n"
            "\n"
            "Examples:\n"
            "  tfctl unload classifier\n"
            "  tfctl unload --unused\n",
    .run = unload,
};
