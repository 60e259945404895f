#include "graph/naming.h"

#include <ctype.h>
#include <stdio.h>

#include "base/util.h"
#include "graph/internal.h"
#include "proto/tensorflow_fields.h"

// The names of some nodes, sorted, so that a scope is found as quickly as a name.
typedef struct Names {
    const char **items;
    size_t count;
} Names;

typedef struct Renaming {
    Graph *graph;
    Arena *arena;
    Names existing;
    Names imported; // with the prefix; only when names are being made unique
} Renaming;

Status *check_node_name(const char *name) {
    // A name is one or more parts, joined by '>'.
    bool starts_part = true;
    const char *c = name;
    for (; *c; starts_part = *c++ == '>')
        if (!isalnum((unsigned char)*c) && *c != '.' && (starts_part || !strchr("_-/>", *c)))
            break;
    return *c || starts_part ? status_invalid("'%s' is not a valid node name", name) : NULL;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

// Equal if the item lies within the scope.
static int compare_scope(const void *scope, const void *item) {
    const char *name = *(const char *const *)item;
    size_t length = strlen(scope);
    int order = strncmp(scope, name, length);
    return order ? order : '/' - (unsigned char)name[length];
}

// Whether it is the name of a node, or of a scope that has nodes.
static bool is_taken(const Names *names, const char *name) {
    return names->count > 0 &&
           (bsearch(&name, names->items, names->count, sizeof name, compare_names) ||
            bsearch(name, names->items, names->count, sizeof name, compare_scope));
}

static Status *names_init(Names *names, int count) {
    *names = (Names){calloc((size_t)count + 1, sizeof(const char *)), (size_t)count};
    return names->items ? NULL : status_no_memory();
}

static void names_sort(Names *names) {
    qsort(names->items, names->count, sizeof(const char *), compare_names);
}

static void renaming_done(Renaming *renaming) {
    free(renaming->existing.items);
    free(renaming->imported.items);
}

// Replaces a name that is taken by the first free one of "name_1", "name_2", ...
static Status *make_unique(const Renaming *renaming, const char **name) {
    if (!is_taken(&renaming->existing, *name))
        return NULL;
    size_t size = strlen(*name) + sizeof "_18446744073709551615";
    char *unique = arena_alloc(renaming->arena, size, 1);
    if (!unique)
        return status_no_memory();
    size_t suffix = 0;
    do
        snprintf(unique, size, "%s_%zu", *name, ++suffix);
    while (is_taken(&renaming->existing, unique) || is_taken(&renaming->imported, unique));
    *name = unique;
    return NULL;
}

static Status *add_prefix(const Renaming *renaming, const ImportOptions *options, Linker *linker) {
    size_t length = strlen(options->prefix);
    length -= options->prefix[length - 1] == '/';
    const char *prefix = arena_strndup(renaming->arena, options->prefix, length);
    if (!prefix)
        return status_no_memory();
    TRY(status_prefix(check_node_name(prefix), "prefix"));
    if (options->uniquify_prefix)
        TRY(make_unique(renaming, &prefix));
    for (Node *node = linker->nodes; node < linker->nodes + linker->node_count; node++) {
        node->name = arena_printf(renaming->arena, "%s/%s", prefix, node->name);
        if (!node->name)
            return status_no_memory();
    }
    return NULL;
}

static Status *uniquify_names(Renaming *renaming, Linker *linker) {
    TRY(names_init(&renaming->imported, linker->node_count));
    for (int i = 0; i < linker->node_count; i++)
        renaming->imported.items[i] = linker->nodes[i].name;
    names_sort(&renaming->imported);
    for (int i = 0; i < linker->node_count; i++)
        TRY(make_unique(renaming, &linker->nodes[i].name));
    return NULL;
}

// As in TensorFlow, only a name that has no prefix can clash with a scope.
static Status *check_free(const Renaming *renaming, const char *name, bool has_prefix) {
    if (has_prefix ? graph_find(renaming->graph, name) != NULL
                   : is_taken(&renaming->existing, name))
        return status_invalid("the graph has a node or a scope named '%s' already", name);
    return NULL;
}

static Status *rename_colocation(const Linker *linker, AttrString *constraint) {
    size_t skip = strlen(COLOCATION_PREFIX);
    if (strncmp(constraint->data, COLOCATION_PREFIX, skip) != 0)
        return NULL;
    const Node *partner = NULL;
    status_free(linker_find_node(linker, constraint->data + skip, &partner));
    if (!partner || streq(partner->name, constraint->data + skip))
        return NULL;
    const char *text = arena_printf(linker->arena, COLOCATION_PREFIX "%s", partner->name);
    if (!text)
        return status_no_memory();
    *constraint = (AttrString){text, strlen(text)};
    return NULL;
}

static Status *rename_colocations(const Linker *linker, Node *node) {
    Attr attr = *attr_list(&node->attrs, COLOCATION_ATTR, ATTR_STRING);
    if (attr.count == 0)
        return NULL;
    AttrString *renamed =
        arena_copy(linker->arena, attr.strings, (size_t)attr.count, sizeof *renamed);
    if (!renamed)
        return status_no_memory();
    for (int i = 0; i < attr.count; i++)
        TRY(rename_colocation(linker, &renamed[i]));
    attr.strings = renamed;
    if (node->listed_attrs.items)
        TRY(attrs_set(&node->listed_attrs, linker->arena, attr));
    return attrs_set(&node->attrs, linker->arena, attr);
}

Status *check_colocations(const Linker *linker, const Node *node) {
    const Attr *constraints = attr_list(&node->attrs, COLOCATION_ATTR, ATTR_STRING);
    size_t skip = strlen(COLOCATION_PREFIX);
    for (int i = 0; i < constraints->count; i++) {
        const char *text = constraints->strings[i].data;
        if (strncmp(text, COLOCATION_PREFIX, skip) == 0 &&
            !map_get_text(&linker->links_by_name, text + skip))
            return status_invalid("node '%s' is colocated with '%s', which the GraphDef lacks",
                                  node->name, text + skip);
    }
    return NULL;
}

Status *rename_imported(Graph *graph, const ImportOptions *options, Linker *linker) {
    if (linker->node_count == 0)
        return NULL;
    CLEANUP(renaming_done) Renaming renaming = {graph, linker->arena};
    TRY(names_init(&renaming.existing, graph->node_count));
    for (int i = 0; i < graph->node_count; i++)
        renaming.existing.items[i] = graph->nodes[i]->name;
    names_sort(&renaming.existing);

    bool has_prefix = options->prefix && *options->prefix;
    if (has_prefix)
        TRY(add_prefix(&renaming, options, linker));
    if (options->uniquify_names)
        TRY(uniquify_names(&renaming, linker));
    for (Node *node = linker->nodes; node < linker->nodes + linker->node_count; node++) {
        TRY(check_free(&renaming, node->name, has_prefix));
        if (has_prefix || options->uniquify_names)
            TRY(rename_colocations(linker, node));
    }
    return NULL;
}
