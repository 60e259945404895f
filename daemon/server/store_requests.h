// The store's part in other requests.
#pragma once

#include "server/task.h"

// Makes a nameless object of a tensor of strings, which the task's connection holds as `id`.
Status *hold_strings(Task *task, uint64_t id, const Tensor *tensor);

// Checks a name that a client chose for `owner`, such as "an object".
Status *read_name(const char *owner, ProtobufCBinaryData bytes,
                  char ret[static STORE_MAX_NAME + 1]);
