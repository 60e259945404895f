// Writing operations and graphs as NodeDefs and GraphDefs.
#pragma once

#include "graph.h"

// What writing many nodes shares. Start with all zeros.
typedef struct Exporter {
    Writer writer;
    Errand errand;
} Exporter;

void exporter_done(Exporter *exporter);

// Writes a NodeDef's `input`: "scope/name:index", or for index -1 "^scope/name". `scope` ends in a
// slash or is empty.
void export_input(Writer *writer, const char *scope, const char *name, int index);
// Writes a NodeDef's device, attributes and full type. Attributes that name nodes or loop frames
// get `scope`.
bool export_settings(Exporter *exporter, const TF_Operation *oper, const char *scope,
                     TF_Status *status);
// Writes a GraphDef's versions and, if wanted, its library.
bool export_library(Exporter *exporter, TF_Graph *graph, bool with_functions, TF_Status *status);

// Writes the versions of a GraphDef that this library made.
void export_current_version(Writer *writer);

// A serialized message as text, from malloc, or NULL. `length` may be NULL.
char *export_text(const char *type, Wire message, size_t *length);
