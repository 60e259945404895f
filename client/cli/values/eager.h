// Having the daemon run one op.
#pragma once

#include "base/error.h"
#include "tensorflow/c/eager/c_api.h"

typedef struct Eager {
    TFE_Context *context;
    TFE_Op *op; // on which to set attributes
} Eager;

// Call eager_done() even if this fails.
Error *eager_init(Eager *eager, const char *op);
// `inputs` ends with NULL. `*ret` is the op's only result, and its failure has `code`.
Error *eager_run(Eager *eager, TF_Tensor *const *inputs, ExitCode code, TF_Tensor **ret);
void eager_done(Eager *eager);
