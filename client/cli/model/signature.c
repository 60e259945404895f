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

char *ports_list(const Ports *ports) {
    char *list = NULL;
    for (size_t i = 0; i < ports->count; i++)
        join(&list, ", ", ports->items[i].key);
    return list ? list : format("none");
}

static void ports_done(Ports *ports) {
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
