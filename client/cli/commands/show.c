// tfctl show
#include <inttypes.h>
#include <string.h>

#include "base/terminal.h"
#include "command.h"
#include "commands/features.h"
#include "commands/node.h"
#include "commands/saved_model_cli.h"
#include "model/graph.h"
#include "model/model.h"
#include "run/sample.h"

static const char HELP[] =
    "Usage: tfctl show MODEL [OPTION...]\n"
    "Lists a model's tags, signatures, inputs and outputs, with a command to run it.\n"
    "That runs on made-up inputs: in place of sample, write JSON or @FILE.\n"
    "Where there is no signature, the inputs and outputs are a guess from the graph.\n"
    "\n"
    "  --node NAME        list this node's inputs, outputs and consumers instead\n"
    "  --features         list the tf.Example features that a signature takes instead\n"
    "  --tags TAG,...     only this one of a SavedModel's graphs\n"
    "  --signature NAME   only this signature\n"
    "  --json             print the same as one JSON object\n"
    "  --timeout SECONDS  give up after this long\n"
    "\n"
    "As in saved_model_cli, and with its output:\n"
    "  --dir DIR  --all  --tag_set TAG,...  --signature_def NAME\n"
    "\n"
    "Examples:\n"
    "  tfctl show my_model\n"
    "  tfctl show frozen.pb --node logits\n"
    "  tfctl show frozen.pb --json | jq -r '.graphs[].signatures[].inputs[].tensor'\n";

// One of the model's graphs, with its own signatures or else a guessed one.
typedef struct Entry {
    const MetaGraph *meta_graph; // NULL for a graph file
    const Signature *signatures;
    size_t signature_count;
    Signature guess;
} Entry;

typedef struct Listing {
    Model model;
    Entry *entries;
    size_t count;
} Listing;

static Error *add_entry(Listing *listing, const MetaGraph *meta_graph, const char *signature) {
    Entry *entry = &listing->entries[listing->count++];
    if (signature && !meta_graph)
        return error_new(EXIT_USAGE, "%s is a graph file, which has no signatures",
                         listing->model.path);
    if (signature) {
        *entry = (Entry){meta_graph, .signature_count = 1};
        return meta_graph_choose(meta_graph, signature, &entry->signatures);
    }
    if (meta_graph && meta_graph->signature_count > 0) {
        *entry = (Entry){meta_graph, meta_graph->signatures, meta_graph->signature_count};
        return NULL;
    }
    TRY(model_load(&listing->model, meta_graph));
    *entry = (Entry){meta_graph, &entry->guess, 1, graph_guess_signature(listing->model.graph)};
    return NULL;
}

static Error *add_entries(Listing *listing, const char *tags, const char *signature) {
    const Description *description = &listing->model.description;
    listing->entries = allocate(description->count, sizeof *listing->entries);
    if (tags || signature || description->count == 0) {
        const MetaGraph *chosen;
        TRY(model_choose(&listing->model, tags, &chosen));
        return add_entry(listing, chosen, signature);
    }
    for (size_t i = 0; i < description->count; i++)
        TRY(add_entry(listing, &description->meta_graphs[i], NULL));
    return NULL;
}

static void listing_done(Listing *listing) {
    for (size_t i = 0; i < listing->count; i++)
        signature_done(&listing->entries[i].guess);
    free(listing->entries);
    model_done(&listing->model);
}

static void print_option(FILE *out, const char *option, const char *value) {
    fprintf(out, " %s ", option);
    text_print_shell_word(out, value);
}

static void print_input_option(FILE *out, const Port *input) {
    // A key that would not read back as a name gives way to the tensor's name.
    const char *name = strpbrk(input->key, "=@[{\"") ? input->tensor : input->key;
    AUTO_FREE char *argument = format("%s=" SAMPLE, name);
    print_option(out, "--input", argument);
}

static bool repeats_a_tensor(const Ports *ports, size_t index) {
    for (size_t i = 0; i < index; i++)
        if (strcmp(ports->items[i].tensor, ports->items[index].tensor) == 0)
            return true;
    return false;
}

// The shortest command that runs this signature. The caller frees it.
static char *command_line(const Listing *listing, const Entry *entry, const Signature *signature) {
    char *line = NULL;
    size_t size;
    FILE *out = allocated(open_memstream(&line, &size));
    fputs(listing->model.path[0] == '-' ? "tfctl run ./" : "tfctl run ", out);
    text_print_shell_word(out, listing->model.path);
    if (listing->model.description.count > 1) {
        AUTO_FREE char *tags = meta_graph_tags(entry->meta_graph);
        print_option(out, "--tags", tags);
    }
    if (signature->name && signature != meta_graph_default_signature(entry->meta_graph))
        print_option(out, "--signature", signature->name);
    for (size_t i = 0; i < signature->inputs.count; i++)
        if (!signature->inputs.items[i].optional && !repeats_a_tensor(&signature->inputs, i))
            print_input_option(out, &signature->inputs.items[i]);
    return allocated(fclose(out) == 0 ? line : NULL);
}

// Text

typedef enum Column {
    COLUMN_KEY,
    COLUMN_TYPE,
    COLUMN_SHAPE,
    COLUMN_TENSOR,
    COLUMN_COUNT,
} Column;

static char *cell(const Port *port, Column column) {
    return column == COLUMN_KEY     ? text_escape(port->key)
           : column == COLUMN_TYPE  ? format("%s", port->type->name)
           : column == COLUMN_SHAPE ? shape_format(&port->shape)
                                    : text_escape(port->tensor);
}

static void widen_columns(int *widths, const Ports *ports) {
    for (size_t i = 0; i < ports->count; i++) {
        for (Column column = 0; column < COLUMN_TENSOR; column++) {
            AUTO_FREE char *text = cell(&ports->items[i], column);
            if ((int)strlen(text) > widths[column])
                widths[column] = (int)strlen(text);
        }
    }
}

static void print_rows(const char *role, const Ports *ports, const int *widths) {
    for (size_t i = 0; i < ports->count; i++) {
        printf("  %-6s", role);
        for (Column column = 0; column < COLUMN_COUNT; column++) {
            AUTO_FREE char *text = cell(&ports->items[i], column);
            printf("  %-*s", widths[column], text);
        }
        puts(ports->items[i].optional ? "  (optional)" : "");
    }
}

static void print_heading(const Entry *entry, const Signature *signature) {
    AUTO_FREE char *heading = signature->name ? format("Signature %s", signature->name)
                                              : format("Likely inputs and outputs");
    if (entry->meta_graph) {
        AUTO_FREE char *tags = meta_graph_tags(entry->meta_graph);
        join(&heading, ", tags: ", tags[0] ? tags : "(none)");
    }
    AUTO_FREE char *safe = text_escape(heading);
    printf("%s%s%s\n", style(stdout, STYLE_BOLD), safe, style(stdout, STYLE_PLAIN));
}

static const char *format_of(const Model *model) {
    return model->directory ? "SavedModel" : "GraphDef";
}

static const char *location_of(const Model *model) {
    return model->directory && !model->is_pinned ? model->directory : model->path;
}

static void print_text(const Listing *listing) {
    AUTO_FREE char *location = text_escape(location_of(&listing->model));
    AUTO_FREE char *size = text_of_bytes(model_size(&listing->model));
    printf("%s: %s, %s\n", location, format_of(&listing->model), size);
    bool has_inputs = false;
    for (size_t i = 0; i < listing->count; i++) {
        const Entry *entry = &listing->entries[i];
        for (size_t j = 0; j < entry->signature_count; j++) {
            const Signature *signature = &entry->signatures[j];
            int widths[COLUMN_COUNT] = {0};
            widen_columns(widths, &signature->inputs);
            widen_columns(widths, &signature->outputs);
            AUTO_FREE char *command = command_line(listing, entry, signature);
            putchar('\n');
            print_heading(entry, signature);
            print_rows("input", &signature->inputs, widths);
            print_rows("output", &signature->outputs, widths);
            printf("  %s\n", command);
            has_inputs |= signature->inputs.count > 0;
        }
    }
    if (has_inputs)
        puts("\nIn place of " SAMPLE ", write JSON or @FILE: .npy, .npz, CSV, PNG, JPEG or WAV.");
}

// JSON

static void print_member(const char *lead, const char *value) {
    fputs(lead, stdout);
    if (value)
        text_print_json(stdout, span_of(value));
    else
        fputs("null", stdout);
}

static void print_ports_json(const char *member, const Ports *ports) {
    printf(",\"%s\":[", member);
    for (size_t i = 0; i < ports->count; i++) {
        const Port *port = &ports->items[i];
        print_member(i ? ",{\"key\":" : "{\"key\":", port->key);
        print_member(",\"tensor\":", port->tensor);
        AUTO_FREE char *shape = shape_to_json(&port->shape);
        printf(",\"dtype\":\"%s\",\"shape\":%s", port->type->name, shape);
        fputs(port->optional ? ",\"optional\":true}" : "}", stdout);
    }
    putchar(']');
}

static void print_entry_json(const Listing *listing, const Entry *entry) {
    fputs("{\"tags\":[", stdout);
    for (size_t i = 0; entry->meta_graph && i < entry->meta_graph->tag_count; i++)
        print_member(i ? "," : "", entry->meta_graph->tags[i]);
    fputs("],\"signatures\":[", stdout);
    for (size_t i = 0; i < entry->signature_count; i++) {
        const Signature *signature = &entry->signatures[i];
        AUTO_FREE char *command = command_line(listing, entry, signature);
        print_member(i ? ",{\"name\":" : "{\"name\":", signature->name);
        print_ports_json("inputs", &signature->inputs);
        print_ports_json("outputs", &signature->outputs);
        print_member(",\"command\":", command);
        putchar('}');
    }
    fputs("]}", stdout);
}

static void print_json(const Listing *listing) {
    print_member("{\"format\":", format_of(&listing->model));
    print_member(",\"path\":", location_of(&listing->model));
    printf(",\"bytes\":%" PRIu64 ",\"graphs\":[", model_size(&listing->model));
    for (size_t i = 0; i < listing->count; i++) {
        if (i > 0)
            putchar(',');
        print_entry_json(listing, &listing->entries[i]);
    }
    puts("]}");
}

static Error *show_node(Model *model, const char *tags, const char *node, bool json) {
    const MetaGraph *meta_graph;
    TRY(model_choose(model, tags, &meta_graph));
    TRY(model_load(model, meta_graph));
    deadline_clear();
    return node_show(model->graph, node, json);
}

static Error *show(int argc, char **argv) {
    bool json = false, all = false, features = false;
    const char *path, *node = NULL, *tags = NULL, *signature = NULL, *dir = NULL;
    const Option table[] = {
        {"json", .flag = &json},
        {"node", .text = &node},
        {"features", .flag = &features},
        {"tags", .text = &tags},
        {"signature", .text = &signature},
        {"dir", .text = &dir},
        {"all", .flag = &all},
        {"tag_set", .text = &tags},
        {"signature_def", .text = &signature},
        {0},
    };
    TRY(options_parse(argc, argv, table));
    TRY(saved_model_cli_find_model(argc, argv, dir, &path));
    if (features)
        return features_show(path, tags, signature, json);

    CLEANUP(listing_done) Listing listing = {0};
    TRY(model_open(&listing.model, path));
    if (node)
        return show_node(&listing.model, tags, node, json);
    if (dir && !json)
        return saved_model_cli_show(&listing.model, all, tags, signature);
    TRY(add_entries(&listing, tags, signature));
    deadline_clear();
    (json ? print_json : print_text)(&listing);
    return NULL;
}

const Command SHOW_COMMAND = {"show", "list a model's inputs and outputs", HELP, show};
