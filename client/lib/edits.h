// The edits that other files make.
#pragma once

#include "graph.h"

// Gives a checked output a copy of a serialized HandleData, and tells the daemon the shape in it.
void edit_handle_data(TF_Output output, Wire data, Wire shape, TF_Status *status);
