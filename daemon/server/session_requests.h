// What the requests that make a session have in common.
#pragma once

#include <xxhash.h>

#include "server/task.h"

// A handle that lacks only its session, which is to have these options.
Status *session_handle_new(Task *task, uint64_t id, ProtobufCBinaryData config,
                           SessionOptions *ret_options, Handle **ret);

// `meta_graph` may be NULL.
Status *reply_with_model(Task *task, Graph *graph, const XXH128_canonical_t *digest,
                         Buffer *meta_graph);
