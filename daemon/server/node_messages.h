// Nodes as the protocol names and describes them.
#pragma once

#include "server/task.h"

// The graph stays valid for the rest of the task.
Status *task_find_graph(Task *task, uint64_t id, Graph **ret);

// NOT_FOUND if the graph has no such node. A port's index is not checked. Arrays go in the arena.
Status *resolve_node(Graph *graph, uint32_t id, const Node **ret);
Status *resolve_port(Graph *graph, const Tfd__Port *message, Port *ret);
Status *resolve_ports(Task *task, Graph *graph, Tfd__Port *const *messages, size_t count,
                      const Port **ret);

// Replies with up to `count` nodes from id `first` on.
Status *reply_with_nodes(Task *task, Graph *graph, int64_t first, int64_t count);
// The same, but packed already if the graph is a shared model's, so the reply cannot be added to.
Status *reply_with_listing(Task *task, Graph *graph, int64_t first, int64_t count);
