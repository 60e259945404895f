// The inputs and outputs that a model offers.
#pragma once

#include "values/tensor.h"

typedef enum Role {
    ROLE_TENSOR,
    ROLE_EXAMPLES, // an input that the model parses as tf.Example messages
    ROLE_FEATURE,  // no tensor, but a feature of those
} Role;

typedef struct Port {
    char *key;    // what the user calls it
    char *tensor; // what the graph calls it
    const ElementType *type;
    Shape shape;
    bool optional; // an input that has a default, or that a run does not need
    Role role;
    TF_Output endpoint; // once it has been looked up in a graph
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
// The one that has this key or tensor or, failing that, the only one with a key like it.
const Port *ports_match(const Ports *ports, Span name);
// The input that a value without a name is for, or NULL.
const Port *ports_only_input(const Ports *ports);
// The same, with an error in place of NULL.
Error *ports_choose_unnamed(const Ports *ports, const Port **ret);
// The one with ROLE_EXAMPLES, or NULL.
const Port *ports_examples(const Ports *ports);
// The keys with commas between them, or "none". The caller frees it.
char *ports_list(const Ports *ports);
void ports_done(Ports *ports);

void signature_done(Signature *signature);
