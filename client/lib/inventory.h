// For the calls that ask the daemon one thing, and concern no graph or session.
#pragma once

#include "call.h"

// Connects, and leaves the reply in `call`, which is new. The connection is let go of.
bool call_alone(Call *call, uint32_t tag, const pb_msgdesc_t *fields, const void *request,
                TF_Status *status);

// Resets the status, and refuses an argument that is NULL.
bool check_given(bool given, const char *what, TF_Status *status);
