// A GraphDef that is all of its graph, and so a model that clients can share.
#pragma once

#include "base/wire.h"
#include "model/model.h"

// Does what graph_import does. If the graph is empty and the import needs no custom op, the graph
// becomes a copy of a model that `provider` gives.
Status *frozen_graph_import(Graph *graph, Wire graph_def, const ImportOptions *options,
                            ModelProvider *provider, const Cancel *cancel);
