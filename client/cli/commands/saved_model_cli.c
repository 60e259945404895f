#include "commands/saved_model_cli.h"

#include <inttypes.h>
#include <string.h>

#include "base/options.h"
#include "formats/print.h"

typedef Tensorflow__TensorInfo TensorInfo;
typedef Tensorflow__SignatureDef SignatureDef;
typedef Tensorflow__MetaGraphDef__SignatureDefEntry SignatureEntry;

Error *saved_model_cli_find_model(int argc, char **argv, const char *dir, const char **ret) {
    if (!dir)
        return only_operand(argc, argv, "MODEL", ret);
    *ret = dir;
    if (optind < argc)
        return error_new(EXIT_USAGE, "expected either --dir or a MODEL, got '%s' too",
                         argv[optind]);
    return NULL;
}

Error *saved_model_cli_read_inputs(const char *list, char **ret_storage, Words *inputs) {
    AUTO_FREE char *copy = format("%s", list);
    char *out = *ret_storage = allocate(2 * strlen(list) + 1, 1);
    for (char *rest = copy, *item; (item = strtok_r(rest, ";", &rest));) {
        const char *equals = strchr(item, '=');
        if (!equals || equals == item)
            return error_new(EXIT_USAGE, "--inputs takes NAME=FILE or NAME=FILE[ARRAY], not '%s'",
                             item);
        words_add(inputs, out);
        out = mempcpy(out, item, (size_t)(equals - item));
        out = stpcpy(stpcpy(out, "=@"), equals + 1) + 1;
    }
    return NULL;
}

// Every line may have a model's text in it.
static void print_line(int indent, const char *pattern, ...) PRINTF_LIKE(2);

static void print_line(int indent, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    AUTO_FREE char *text = format_va(pattern, arguments);
    va_end(arguments);
    AUTO_FREE char *safe = text_escape(text);
    printf("%*s%s\n", indent, "", safe);
}

void saved_model_cli_print_results(const Results *results, const char *paths) {
    for (size_t i = 0; i < results->count; i++) {
        const Result *result = &results->items[i];
        print_line(0, "Result for output key %s:", result->name);
        print_tensor_as_numpy(stdout, result->value);
        if (paths) {
            int length = (int)strcspn(paths, "\n");
            print_line(0, "Output %s is saved to %.*s", result->name, length, paths);
            paths += length + 1;
        }
    }
}

static char *shape_text(const Tensorflow__TensorShapeProto *shape) {
    if (shape && shape->unknown_rank)
        return format("unknown_rank");
    AUTO_FREE char *sizes = NULL;
    for (size_t i = 0; shape && i < shape->n_dim; i++) {
        AUTO_FREE char *size = format("%" PRId64, shape->dim[i]->size);
        join(&sizes, ", ", size);
    }
    return format("(%s)", sizes ? sizes : "");
}

static void print_tensor_info(int indent, const char *side, const char *key,
                              const TensorInfo *info) {
    static const TensorInfo EMPTY = TENSORFLOW__TENSOR_INFO__INIT;
    info = info ? info : &EMPTY;
    const ProtobufCEnumValue *dtype =
        protobuf_c_enum_descriptor_get_value(&tensorflow__data_type__descriptor, (int)info->dtype);
    AUTO_FREE char *shape = shape_text(info->tensor_shape);
    print_line(indent + 2, "%s['%s'] tensor_info:", side, key);
    print_line(indent + 6, "dtype: %s", dtype ? dtype->name : "DT_INVALID");
    print_line(indent + 6, "shape: %s", shape);
    print_line(indent + 6, "name: %s",
               info->encoding_case == TENSORFLOW__TENSOR_INFO__ENCODING_NAME ? info->name : "");
}

// All of protobuf-c's entries for maps from strings start alike.
static int compare_keys(const void *a, const void *b) {
    return strcmp((*(SignatureEntry *const *)a)->key, (*(SignatureEntry *const *)b)->key);
}

static void sort_map(void *entries, size_t count) {
    if (count > 1)
        qsort(entries, count, sizeof(void *), compare_keys);
}

static void print_signature(int indent, const SignatureDef *signature) {
    if (!signature)
        return;
    sort_map(signature->inputs, signature->n_inputs);
    sort_map(signature->outputs, signature->n_outputs);
    print_line(indent, "The given SavedModel SignatureDef contains the following input(s):");
    for (size_t i = 0; i < signature->n_inputs; i++)
        print_tensor_info(indent, "inputs", signature->inputs[i]->key, signature->inputs[i]->value);
    print_line(indent, "The given SavedModel SignatureDef contains the following output(s):");
    for (size_t i = 0; i < signature->n_outputs; i++)
        print_tensor_info(indent, "outputs", signature->outputs[i]->key,
                          signature->outputs[i]->value);
    print_line(indent, "Method name is: %s", signature->method_name);
}

static char *spaced_tags(char *const *tags, size_t count) {
    char *list = NULL;
    for (size_t i = 0; i < count; i++)
        join(&list, ", ", tags[i]);
    return list ? list : allocate(1, 1);
}

static void print_meta_graph(const MetaGraph *meta_graph) {
    const Tensorflow__MetaGraphDef *proto = meta_graph->proto;
    AUTO_FREE char *tags = spaced_tags(meta_graph->tag_count ? proto->meta_info_def->tags : NULL,
                                       meta_graph->tag_count);
    putchar('\n');
    print_line(0, "MetaGraphDef with tag-set: '%s' contains the following SignatureDefs:", tags);
    for (size_t i = 0; i < proto->n_signature_def; i++) {
        putchar('\n');
        print_line(0, "signature_def['%s']:", proto->signature_def[i]->key);
        print_signature(2, proto->signature_def[i]->value);
    }
}

static int compare_tags(const void *left, const void *right) {
    AUTO_FREE char *a = meta_graph_tags(left);
    AUTO_FREE char *b = meta_graph_tags(right);
    return strcmp(a, b);
}

static Error *show_signatures(const MetaGraph *meta_graph, const char *name) {
    const Tensorflow__MetaGraphDef *proto = meta_graph->proto;
    if (!name)
        puts("The given SavedModel MetaGraphDef contains SignatureDefs with the following keys:");
    for (size_t i = 0; i < proto->n_signature_def; i++) {
        const SignatureEntry *entry = proto->signature_def[i];
        if (!name) {
            print_line(0, "SignatureDef key: \"%s\"", entry->key);
        } else if (strcmp(entry->key, name) == 0) {
            print_signature(0, entry->value);
            return NULL;
        }
    }
    return name ? meta_graph_choose(meta_graph, name, &(const Signature *){NULL}) : NULL;
}

Error *saved_model_cli_show(Model *model, bool all, const char *tags, const char *signature) {
    const Description *description = &model->description;
    if (!model->directory)
        return error_hint(error_new(EXIT_USAGE,
                                    "%s is a graph file, which has no tags or signatures",
                                    model->path),
                          "'tfctl show MODEL' guesses its inputs and outputs");
    for (size_t i = 0; i < description->count; i++)
        sort_map(description->meta_graphs[i].proto->signature_def,
                 description->meta_graphs[i].proto->n_signature_def);
    if (!all && (tags || signature)) {
        const MetaGraph *chosen;
        TRY(description_choose(description, tags, &chosen));
        return show_signatures(chosen, signature);
    }
    qsort(description->meta_graphs, description->count, sizeof(MetaGraph), compare_tags);
    if (!all)
        puts("The given SavedModel contains the following tag-sets:");
    for (size_t i = 0; i < description->count; i++) {
        const MetaGraph *meta_graph = &description->meta_graphs[i];
        AUTO_FREE char *list = spaced_tags(meta_graph->tags, meta_graph->tag_count);
        if (all)
            print_meta_graph(meta_graph);
        else
            print_line(0, "'%s'", list);
    }
    return NULL;
}
