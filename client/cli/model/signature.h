// The inputs and outputs that a model offers.
#pragma once

#include "values/tensor.h"

typedef struct Port {
    char *key;    // what the user calls it
    char *tensor; // what the graph calls it
    const ElementType *type;
    Shape shape;
    bool optional; // an input that has a default
} Port;

typedef struct Ports {
    Port *items;
    size_t count;
} Ports;

typedef struct Signature {
    char *name; // NULL if the ports are a guess from the graph
    Ports inputs;
    Ports outputs;
} Signature;

// Appends a port of unknown type and shape. The pointer holds until the next one is added.
Port *ports_add(Ports *ports, const char *key, const char *tensor);
const Port *ports_find(const Ports *ports, const char *key);
// The keys with commas between them, or "none". The caller frees it.
char *ports_list(const Ports *ports);

void signature_done(Signature *signature);
