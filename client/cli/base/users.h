// Users' names, which the daemon's workers cannot look up.
#pragma once

#include <stdint.h>

// The number if there is no name, and NULL for a negative one. The caller frees it.
char *user_name(int64_t uid);
