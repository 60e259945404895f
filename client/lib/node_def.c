#include "node_def.h"

bool bytes_are(Wire bytes, const char *text) {
    return bytes_equal(bytes, text_bytes(text));
}

bool node_def_find(Wire node_def, const char *name, Wire *ret) {
    Wire entry = {0};
    bool found = find_named(node_def, NODE_ATTR, text_bytes(name), &entry);
    *ret = find_bytes(entry, ENTRY_VALUE);
    return found;
}

bool attr_view_open(Wire node_def, const char *name, AttrView *ret, TF_Status *status) {
    status_reset(status);
    *ret = (AttrView){.oper = {.name = "", .attrs = node_def, .attr_tag = NODE_ATTR}};
    return (name && operation_attr(&ret->oper, text_bytes(name), &ret->attr)) ||
           FAIL(status, TF_NOT_FOUND, "the node has no attribute '%s'", name ? name : "");
}
