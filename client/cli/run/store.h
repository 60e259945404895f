// Putting values in the daemon's store.
#pragma once

#include "values/tensor.h"

// Under a name that outlasts tfctl. On success it takes `*value`.
Error *store_put(const char *name, TF_Tensor **value, bool may_replace);
// The status as an error. If there is no such object, the hint lists those that there are.
Error *store_error(const TF_Status *status, ExitCode code);
