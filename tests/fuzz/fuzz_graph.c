// A GraphDef, through its import and planning to the kernels.
#include "base/util.h"
#include "fuzz/mutator.h"
#include "fuzz/target.h"
#include "fuzz/trial.h"
#include "graph/signature.h"
#include "tests/fuzz/inputs.pb-c.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    status_free(trial_run((Wire){data, size}));
    return 0;
}

// Seeds leave out the attributes that have their defaults, where no mutation would find them.
static void add_attribute(Tensorflow__NodeDef *node, Arena *arena) {
    const Signature *signature = NULL;
    status_free(signature_find(node->op, &signature));
    if (!signature || signature->attr_count == 0)
        return;
    const AttrSpec *spec = &signature->attrs[pick_below(signature->attr_count)];
    Tensorflow__AttrValue value = TENSORFLOW__ATTR_VALUE__INIT;
    if (spec->kind == ATTR_INT) {
        value.value_case = TENSORFLOW__ATTR_VALUE__VALUE_I;
        value.i = pick_number(1);
    } else if (spec->kind == ATTR_BOOL) {
        value.value_case = TENSORFLOW__ATTR_VALUE__VALUE_B;
        value.b = (int)pick_below(2);
    } else {
        return;
    }
    Tensorflow__NodeDef__AttrEntry entry = TENSORFLOW__NODE_DEF__ATTR_ENTRY__INIT;
    entry.key = (char *)spec->name;
    entry.value = arena_copy(arena, &value, 1, sizeof value);
    Tensorflow__NodeDef__AttrEntry **entries = arena_alloc(arena, node->n_attr + 1, sizeof(void *));
    if (!entries)
        return;
    for (size_t i = 0; i < node->n_attr; i++)
        entries[i] = node->attr[i];
    entries[node->n_attr] = arena_copy(arena, &entry, 1, sizeof entry);
    node->attr = entries;
    node->n_attr += entries[node->n_attr] != NULL;
}

static Tensorflow__NodeDef__AttrEntry *find_attribute(Tensorflow__NodeDef *node, const char *name) {
    for (size_t i = 0; i < node->n_attr; i++)
        if (streq(node->attr[i]->key, name))
            return node->attr[i];
    return NULL;
}

// A shape function sees the value of a constant, but not of a feed; a kernel must check both.
static void make_constant(Tensorflow__NodeDef *node, Fuzz__Trial__Run *run) {
    Tensorflow__NodeDef__AttrEntry *shape = find_attribute(node, "shape");
    size_t length = strlen(node->name);
    for (size_t i = 0; shape && shape->value && i < run->n_feeds; i++) {
        const Fuzz__Trial__Feed *feed = run->feeds[i];
        if (!feed->value || strncmp(feed->port, node->name, length) != 0 ||
            feed->port[length] != ':')
            continue;
        node->op = "Const";
        shape->key = "value";
        shape->value->value_case = TENSORFLOW__ATTR_VALUE__VALUE_TENSOR;
        shape->value->tensor = feed->value;
        run->feeds[i] = run->feeds[--run->n_feeds];
        return;
    }
}

static void mutate_node(ProtobufCMessage *message, Arena *arena) {
    Fuzz__Trial *trial = (Fuzz__Trial *)message;
    if (!trial->graph || trial->graph->n_node == 0)
        return;
    Tensorflow__NodeDef *node = trial->graph->node[pick_below(trial->graph->n_node)];
    if (streq(node->op, "Placeholder") && trial->n_runs > 0)
        make_constant(node, trial->runs[0]);
    else
        add_attribute(node, arena);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    return mutate_message(&(Mutator){&fuzz__trial__descriptor, mutate_node}, data, size, max_size,
                          seed);
}
