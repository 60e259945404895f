// A fuzz.Directory as a client's files, which are told apart by how their names end.
#pragma once

#include "base/files.h"
#include "fuzz/inputs.h"

typedef struct Directory {
    Files files;
    Wire message;
} Directory;

// It borrows `message`.
Directory directory_of(Wire message);
