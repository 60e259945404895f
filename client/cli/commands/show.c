// tfctl show
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "command.h"
#include "model/graph.h"
#include "model/model.h"

static const char HELP[] =
    "Usage: tfctl show MODEL [OPTION...]\n"
    "Lists a model's tags, signatures, inputs and outputs, with a command to run it.\n"
    "MODEL is a SavedModel's folder, its saved_model.pb or a frozen graph. Where there\n"
    "is no signature, the inputs and outputs are a guess from the graph.\n"
    "\n"
    "  --json             print the same as one JSON object\n"
    "  --timeout SECONDS  give up after this long\n"
    "\n"
    "Examples:\n"
    "  tfctl show my_model\n"
    "  tfctl show frozen.pb --json | jq -r '.graphs[].signatures[].inputs[].tensor'\n";

enum {
    OPTION_JSON = 1,
    OPTION_TIMEOUT,
};

static const struct option OPTIONS[] = {
    {"json", no_argument, NULL, OPTION_JSON},
    {"timeout", required_argument, NULL, OPTION_TIMEOUT},
    {NULL},
};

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

static Error *listing_init(Listing *listing, const char *path) {
    Model *model = &listing->model;
    TRY(model_open(model, path));
    listing->count = model->directory ? model->description.count : 1;
    listing->entries = allocate(listing->count, sizeof *listing->entries);
    for (size_t i = 0; i < listing->count; i++) {
        Entry *entry = &listing->entries[i];
        const MetaGraph *meta_graph = model->directory ? &model->description.meta_graphs[i] : NULL;
        if (meta_graph && meta_graph->signature_count > 0) {
            *entry = (Entry){meta_graph, meta_graph->signatures, meta_graph->signature_count};
        } else {
            TRY(model_load(model, meta_graph));
            *entry = (Entry){meta_graph, &entry->guess, 1, graph_guess_signature(model->graph)};
        }
    }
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
    AUTO_FREE char *file = format("%s", input->key);
    for (char *c = file; *c; c++)
        if (!isalnum((unsigned char)*c))
            *c = '_';
    // A key that would not read back as a name gives way to the tensor's name.
    const char *name = strpbrk(input->key, "=@[{\"") ? input->tensor : input->key;
    AUTO_FREE char *argument = format("%s=@%s.npy", name, file);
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
    if (listing->count > 1) {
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
    puts(safe);
}

static void print_text(const Listing *listing) {
    for (size_t i = 0; i < listing->count; i++) {
        const Entry *entry = &listing->entries[i];
        for (size_t j = 0; j < entry->signature_count; j++) {
            const Signature *signature = &entry->signatures[j];
            int widths[COLUMN_COUNT] = {0};
            widen_columns(widths, &signature->inputs);
            widen_columns(widths, &signature->outputs);
            AUTO_FREE char *command = command_line(listing, entry, signature);
            if (i > 0 || j > 0)
                putchar('\n');
            print_heading(entry, signature);
            print_rows("input", &signature->inputs, widths);
            print_rows("output", &signature->outputs, widths);
            printf("  %s\n", command);
        }
    }
}

// JSON

static void print_member(const char *lead, const char *value) {
    fputs(lead, stdout);
    if (value)
        text_print_json(stdout, span_of(value));
    else
        fputs("null", stdout);
}

static void print_shape_json(const Shape *shape) {
    if (shape->rank == UNKNOWN) {
        fputs("null", stdout);
        return;
    }
    putchar('[');
    for (int i = 0; i < shape->rank; i++)
        printf("%s%" PRId64, i ? "," : "", shape->dims[i]);
    putchar(']');
}

static void print_ports_json(const char *member, const Ports *ports) {
    printf(",\"%s\":[", member);
    for (size_t i = 0; i < ports->count; i++) {
        const Port *port = &ports->items[i];
        print_member(i ? ",{\"key\":" : "{\"key\":", port->key);
        print_member(",\"tensor\":", port->tensor);
        printf(",\"dtype\":\"%s\",\"shape\":", port->type->name);
        print_shape_json(&port->shape);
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
    print_member("{\"format\":", listing->model.directory ? "SavedModel" : "GraphDef");
    fputs(",\"graphs\":[", stdout);
    for (size_t i = 0; i < listing->count; i++) {
        if (i > 0)
            putchar(',');
        print_entry_json(listing, &listing->entries[i]);
    }
    puts("]}");
}

static Error *show(int argc, char **argv) {
    bool json = false;
    int option;
    do {
        TRY(next_option(argc, argv, OPTIONS, &option));
        json |= option == OPTION_JSON;
        if (option == OPTION_TIMEOUT)
            TRY(deadline_set(optarg));
    } while (option);
    const char *path;
    TRY(only_operand(argc, argv, "MODEL", &path));

    CLEANUP(listing_done) Listing listing = {0};
    TRY(listing_init(&listing, path));
    deadline_clear();
    (json ? print_json : print_text)(&listing);
    return NULL;
}

const Command SHOW_COMMAND = {"show", "list a model's inputs and outputs", HELP, show};
