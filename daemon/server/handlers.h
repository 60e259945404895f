// One handler for each kind of request in tfd.proto. task.c has the table.
#pragma once

#include "base/wire_writer.h"
#include "server/task.h"

// connection_requests.c
Handler handle_hello;
Handler handle_cancel;
Handler handle_delete;
Handler handle_get_stats;
Handler handle_new_region;

// operator_requests.c
Handler handle_list_requests;
Handler handle_list_all_requests;
Handler handle_stop_request;
Handler handle_stop_any_request;
Handler handle_get_metrics;
Handler handle_get_history;

// store_requests.c
Handler handle_publish;
Handler handle_hold;
Handler handle_remove;
Handler handle_list_objects;

// lane_thread.c
Handler handle_new_lane;

// graph_requests.c
Handler handle_new_graph;
Handler handle_import_graph;
Handler handle_find_node;
Handler handle_list_nodes;
Handler handle_add_node;
Handler handle_differentiate;
Handler handle_edit_node;
Handler handle_remove_function;
Handler handle_extend_session;

// inspection_requests.c
Handler handle_get_attr;
Handler handle_get_library;
Handler handle_get_op_defs;
Handler handle_get_kernel_defs;
Handler handle_evaluate_constant;
Handler handle_transcode;

// eager_requests.c
Handler handle_new_context;
Handler handle_edit_context;
Handler handle_describe_op;
Handler handle_execute;
Handler handle_read_value;
Handler handle_drop_values;
// Replies `serialized`, leaving the writer empty.
Status *reply_with_written(Task *task, Writer *writer);

// client_ops.c
Handler handle_register_op;
Handler handle_check_custom_name;

// checkpoint_requests.c
Handler handle_list_checkpoint;
Handler handle_read_checkpoint;

// model_requests.c
Handler handle_pin_model;
Handler handle_unpin_model;
Handler handle_open_model;
Handler handle_list_models;
Handler handle_drop_unused_models;
void report_model_stats(Tfd__Stats *stats);

// session_requests.c
Handler handle_new_session;
Handler handle_close_session;
Handler handle_load_saved_model;
Handler handle_describe_saved_model;
Handler handle_check_saved_model;
Handler handle_check_graph;
Handler handle_set_up_partial_run;
Handler handle_run;
// A copy in the arena that ends in a NUL.
Status *read_path(Task *task, ProtobufCBinaryData bytes, const char **ret);
// Gives a run that has to wait for a thread its session and its deadline, so that it can be
// stopped.
void run_preview(Task *task);
