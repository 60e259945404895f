// tfctl show --features
#pragma once

#include <stdbool.h>

#include "base/error.h"

// Lists the tf.Example features that a signature parses. `tags` and `signature` may be NULL.
Error *features_show(const char *model, const char *tags, const char *signature, bool json);
