#include "model/signature.h"

#include <string.h>

Port *ports_add(Ports *ports, const char *key, const char *tensor) {
    Port *port = array_push(&ports->items, &ports->count, sizeof *port);
    port->key = allocated(strdup(key));
    port->tensor = allocated(strdup(tensor));
    port->type = element_type(0);
    port->shape.rank = UNKNOWN;
    return port;
}

const Port *ports_find(const Ports *ports, const char *key) {
    for (size_t i = 0; i < ports->count; i++)
        if (strcmp(ports->items[i].key, key) == 0)
            return &ports->items[i];
    return NULL;
}

const Port *ports_match(const Ports *ports, Span name) {
    const Port *similar = NULL;
    size_t similar_count = 0;
    for (size_t i = 0; i < ports->count; i++)
        if (span_equals(name, ports->items[i].key))
            return &ports->items[i];
    for (size_t i = 0; i < ports->count; i++) {
        const Port *port = &ports->items[i];
        if (span_equals(name, port->tensor) || text_is_like(name, port->key)) {
            similar = port;
            similar_count++;
        }
    }
    return similar_count == 1 ? similar : NULL;
}

const Port *ports_only_input(const Ports *ports) {
    const Port *found = NULL;
    for (size_t i = 0; i < ports->count; i++) {
        if (ports->items[i].optional && ports->count > 1)
            continue;
        if (found)
            return NULL;
        found = &ports->items[i];
    }
    return found;
}

Error *ports_choose_unnamed(const Ports *ports, const Port **ret) {
    *ret = ports_only_input(ports);
    if (*ret)
        return NULL;
    AUTO_FREE char *keys = ports_list(ports);
    return error_hint(
        error_new(EXIT_USAGE,
                  "say which input this is, as --input NAME=VALUE or {\"NAME\": VALUE}"),
        "the model's inputs: %s", keys);
}

const Port *ports_examples(const Ports *ports) {
    for (size_t i = 0; i < ports->count; i++)
        if (ports->items[i].role == ROLE_EXAMPLES)
            return &ports->items[i];
    return NULL;
}

char *ports_list(const Ports *ports) {
    char *list = NULL;
    for (size_t i = 0; i < ports->count; i++)
        join(&list, ", ", ports->items[i].key);
    return list ? list : format("none");
}

void ports_done(Ports *ports) {
    for (size_t i = 0; i < ports->count; i++) {
        free(ports->items[i].key);
        free(ports->items[i].tensor);
    }
    free(ports->items);
}

void signature_done(Signature *signature) {
    free(signature->name);
    ports_done(&signature->inputs);
    ports_done(&signature->outputs);
    *signature = (Signature){0};
}
