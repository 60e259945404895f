#include "graph/library.h"

#include "base/util.h"
#include "graph/attr_equal.h"
#include "graph/decode.h"
#include "graph/unpack.h"
#include "proto/tensorflow_fields.h"

Function *library_find(const Library *library, const char *name) {
    Function *function = NULL;
    for (; library && !function; library = library->base)
        function = map_get_text(&library->functions, name);
    return function;
}

const Signature *library_signature(const Library *library, const char *name) {
    const Function *function = library_find(library, name);
    return function ? &function->signature : NULL;
}

// Decoding

// Both maps of results have entries of this one layout.
static Status *decode_results(Wire function_def, uint32_t number, Arena *arena, Map *results) {
    for (Wire bytes; proto_next(&function_def, number, &bytes);) {
        Tensorflow__FunctionDef__RetEntry *entry = NULL;
        TRY(proto_unpack(&tensorflow__function_def__ret_entry__descriptor, bytes, arena, &entry));
        if (!map_put_text(results, entry->key, entry->value))
            return status_no_memory();
    }
    return NULL;
}

Status *function_decode(const Function *function, const Attrs *bindings, Arena *arena,
                        Definition *definition) {
    CLEANUP(decoder_done) Decoder decoder = decoder_init(arena, bindings);
    Wire bytes = function->definition;
    TRY(decode_nodes(&decoder, bytes, FUNCTION_NODE, NULL, &definition->drafts));
    TRY(decode_results(bytes, FUNCTION_RESULT, &definition->messages, &definition->results));
    return decode_results(bytes, FUNCTION_CONTROL_RESULT, &definition->messages,
                          &definition->control_results);
}

void definition_done(Definition *definition) {
    map_done(&definition->results);
    map_done(&definition->control_results);
    arena_done(&definition->messages);
}

// Comparing. Equal functions may differ as bytes, since maps are written in any order.

static bool texts_equal(const char *a, const char *b) {
    return a && b ? streq(a, b) : a == b;
}

static bool args_equal(const ArgSpecs *a, const ArgSpecs *b) {
    bool equal = a->count == b->count;
    for (int i = 0; equal && i < a->count; i++) {
        const ArgSpec *x = &a->items[i];
        const ArgSpec *y = &b->items[i];
        equal = streq(x->name, y->name) && x->dtype == y->dtype && x->is_ref == y->is_ref &&
                texts_equal(x->type_attr, y->type_attr) &&
                texts_equal(x->count_attr, y->count_attr);
    }
    return equal;
}

static bool signatures_equal(const Signature *a, const Signature *b) {
    bool equal = a->attr_count == b->attr_count && a->is_stateful == b->is_stateful &&
                 args_equal(&a->inputs, &b->inputs) && args_equal(&a->outputs, &b->outputs);
    for (int i = 0; equal && i < a->attr_count; i++) {
        const AttrSpec *x = &a->attrs[i];
        const AttrSpec *y = signature_attr(b, x->name);
        equal = y && x->kind == y->kind && x->is_list == y->is_list &&
                (x->fallback && y->fallback ? attr_equal(x->fallback, y->fallback)
                                            : x->fallback == y->fallback);
    }
    return equal;
}

static bool drafts_equal(const Draft *a, const Draft *b) {
    bool equal = streq(a->name, b->name) && streq(a->type, b->type) &&
                 a->input_count == b->input_count && public_attrs_equal(&a->attrs, &b->attrs);
    for (int i = 0; equal && i < a->input_count; i++)
        equal = streq(a->inputs[i], b->inputs[i]);
    return equal;
}

static bool results_equal(const Map *a, const Map *b) {
    bool equal = a->count == b->count;
    for (size_t i = 0; equal && i < a->count; i++) {
        const MapEntry *entry = &a->entries[i];
        equal = texts_equal(entry->value, map_get(b, entry->key, entry->key_size));
    }
    return equal;
}

static bool definitions_equal(const Definition *a, const Definition *b) {
    bool equal = a->drafts.count == b->drafts.count && results_equal(&a->results, &b->results) &&
                 results_equal(&a->control_results, &b->control_results);
    for (int i = 0; equal && i < a->drafts.count; i++)
        equal = drafts_equal(&a->drafts.items[i], &b->drafts.items[i]);
    return equal;
}

static Status *check_same(const Function *a, const Function *b) {
    if (a->definition.size == b->definition.size &&
        memcmp(a->definition.data, b->definition.data, a->definition.size) == 0)
        return NULL;
    CLEANUP(arena_done) Arena arena = {0};
    CLEANUP(definition_done) Definition first = {0};
    CLEANUP(definition_done) Definition second = {0};
    TRY(function_decode(a, NULL, &arena, &first));
    TRY(function_decode(b, NULL, &arena, &second));
    if (signatures_equal(&a->signature, &b->signature) && definitions_equal(&first, &second))
        return NULL;
    return status_invalid("a different function named '%s' exists already", a->signature.name);
}

// Adding

static Status *add_function(Library *library, Decoder *decoder, Wire definition) {
    Function function = {.definition = definition};
    Wire op_def = {definition.data, 0};
    proto_next(&definition, FUNCTION_SIGNATURE, &op_def);
    TRY(decode_signature(decoder, op_def, &function.signature));

    const char *name = function.signature.name;
    const Function *namesake = library_find(library, name);
    if (namesake)
        return check_same(namesake, &function);
    const Signature *op = NULL;
    TRY(signature_find(name, &op));
    if (op)
        return status_invalid("function '%s' has the name of an op", name);

    function.definition.data =
        arena_copy(decoder->arena, function.definition.data, function.definition.size, 1);
    Function *kept = arena_copy(decoder->arena, &function, 1, sizeof function);
    if (!function.definition.data || !kept || !map_put_text(&library->functions, name, kept))
        return status_no_memory();
    return NULL;
}

static Status *add_gradient(Library *library, Wire bytes, Arena *arena) {
    Tensorflow__GradientDef *proto = NULL;
    TRY(proto_unpack(&tensorflow__gradient_def__descriptor, bytes, arena, &proto));
    for (const Library *owner = library; owner; owner = owner->base) {
        const Gradient *known = map_get_text(&owner->gradients, proto->function_name);
        if (known && !streq(known->function, proto->gradient_func))
            return status_invalid("function '%s' has the gradient '%s' already", known->of,
                                  known->function);
    }
    Gradient gradient = {proto->function_name, proto->gradient_func};
    Gradient *kept = arena_copy(arena, &gradient, 1, sizeof gradient);
    return kept && map_put_text(&library->gradients, kept->of, kept) ? NULL : status_no_memory();
}

Status *library_add(Library *library, Wire function_def_library, Arena *arena) {
    CLEANUP(decoder_done) Decoder decoder = decoder_init(arena, NULL);
    for (Wire rest = function_def_library, bytes; proto_next(&rest, LIBRARY_GRADIENT, &bytes);)
        TRY(add_gradient(library, bytes, arena));
    for (Wire definition; proto_next(&function_def_library, LIBRARY_FUNCTION, &definition);)
        TRY(add_function(library, &decoder, definition));
    return NULL;
}

Status *library_merge(Library *library, const Library *other) {
    if (!map_reserve(&library->functions, other->functions.count) ||
        !map_reserve(&library->gradients, other->gradients.count))
        return status_no_memory();
    size_t cursor = 0;
    for (Function *function; (function = map_next(&other->functions, &cursor));)
        map_put_text(&library->functions, function->signature.name, function);
    cursor = 0;
    for (Gradient *gradient; (gradient = map_next(&other->gradients, &cursor));)
        map_put_text(&library->gradients, gradient->of, gradient);
    library->producer = (int)min64(library->producer, other->producer);
    library->min_consumer = (int)max64(library->min_consumer, other->min_consumer);
    return NULL;
}

void library_done(Library *library) {
    map_done(&library->functions);
    map_done(&library->gradients);
}
