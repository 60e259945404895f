// What the library needs to know of an op or a function to fill in its attributes. Immutable.
#pragma once

#include <stdatomic.h>

#include "base/arena.h"
#include "base/wire.h"
#include "tensorflow/c/c_api.h"

// One declared input or output. Each attribute's name is NULL if it has no such attribute.
typedef struct Parameter {
    const char *name;
    const char *type_attr;
    const char *number_attr;
    const char *type_list_attr;
    TF_DataType type; // 0 if an attribute gives it
} Parameter;

typedef struct Parameters {
    Parameter *items;
    size_t count;
} Parameters;

typedef struct DeclaredAttr {
    const char *name;
    TF_AttrType type;
    bool is_list;
    Wire fallback; // a serialized AttrValue, empty if there is no default
} DeclaredAttr;

typedef struct Signature {
    atomic_int refs;
    Arena arena;
    const char *name;
    Wire function_def; // empty for an op
    Parameters inputs;
    Parameters outputs;
    DeclaredAttr *attrs;
    size_t attr_count;
    bool is_stateful;
    bool makes_call; // it is a function, or has one as an attribute
} Signature;

// Both copy what they need, and give NULL if there is no memory.
Signature *signature_from_op_def(Wire op_def);
Signature *signature_from_function_def(Wire function_def);

Signature *signature_ref(Signature *signature);
// Drops the reference in `*signature`, if there is one.
void signature_release(Signature **signature);

// NULL if it declares no such attribute.
const DeclaredAttr *signature_attr(const Signature *signature, const char *name);
