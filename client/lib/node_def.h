// Reading the serialized NodeDefs that come with the events of custom ops, in place.
#pragma once

#include "fields.h"
#include "operation.h"

bool bytes_are(Wire bytes, const char *text);

// Gives an attribute's AttrValue, or false if there is none.
bool node_def_find(Wire node_def, const char *name, Wire *ret);

// One attribute, and its node dressed as an operation so that TF_OperationGetAttr* can read it.
typedef struct AttrView {
    Attribute attr;
    TF_Operation oper;
} AttrView;

// Resets the status first. NOT_FOUND if there is no such attribute.
bool attr_view_open(Wire node_def, const char *name, AttrView *ret, TF_Status *status);
