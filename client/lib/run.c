// Runs of a session. On a warm lane a synchronous one allocates its outputs and nothing else.
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/util.h"
#include "buffer.h"
#include "client.h"
#include "hold.h"
#include "proto/tensorflow_fields.h"
#include "session.h"
#include "tfd/client.h"
#include "values.h"

typedef struct Run {
    TF_Session *session;
    TFD_Run wanted;
    uint64_t session_id;
    bool is_async;
    int64_t deadline;     // by monotonic_ns(); 0 for none
    bool was_stopped;     // while its feeds were being copied
    Progress mark;        // of the graph, for a run that may start after later edits
    uint64_t first_hold;  // of the fetches, if strings are to come as views
    uint64_t partial_run; // of which this is a part, or 0
    bool is_setup;        // of a partial run, so that it has no values

    Call call;             // has a reference to its connection
    uint64_t frame_before; // the connection's last, when the run began
    PooledLane *lane;
    const Region *region;
    size_t feed_room; // how much of a region the feeds would take, and the results
    size_t result_room;
} Run;

typedef struct AsyncRun {
    Pending pending; // first
    Run run;         // of what it wanted, only the outputs' values are still there
    TFD_RunCallback *done;
    void *context;
    Area *fed_areas[]; // one for each input: the daemon may get to them after they are deleted
} AsyncRun;

static bool check_arrays(const TFD_Run *run, bool has_values, TF_Status *status) {
    if (run->input_count < 0 || run->output_count < 0 || run->target_count < 0)
        return FAIL(status, TF_INVALID_ARGUMENT,
                    "a count of inputs, outputs or targets is negative");
    if ((run->input_count && !(run->inputs && (run->input_values || !has_values))) ||
        (run->output_count && !(run->outputs && (run->output_values || !has_values))) ||
        (run->target_count && !run->targets))
        return FAIL(status, TF_INVALID_ARGUMENT, "an array of inputs, outputs or targets is NULL");
    return true;
}

static bool check_run(Run *run, TF_Status *status) {
    const TFD_Run *wanted = &run->wanted;
    if (!run->session)
        return FAIL(status, TF_INVALID_ARGUMENT, "the session is NULL");
    if (wanted->flags & ~(unsigned)TFD_RUN_STRING_VIEWS)
        return FAIL(status, TF_INVALID_ARGUMENT, "unknown flags in %#x", wanted->flags);
    if (!check_arrays(wanted, !run->is_setup, status) ||
        !buffer_check_input(wanted->options, "RunOptions", status))
        return false;
    const TF_Graph *graph = run->session->graph;
    for (int i = 0; i < wanted->input_count; i++)
        if (!operation_check(wanted->inputs[i].oper, graph, "input", i, status) ||
            !(run->is_setup || value_measure(wanted->input_values[i], i, &run->feed_room, status)))
            return false;
    for (int i = 0; i < wanted->output_count; i++)
        if (!operation_check(wanted->outputs[i].oper, graph, "output", i, status))
            return false;
    for (int i = 0; i < wanted->target_count; i++)
        if (!operation_check(wanted->targets[i], graph, "target", i, status))
            return false;
    return session_check_open(run->session, status);
}

// Feeds that the store has take no room.
static void discount_held_feeds(Run *run) {
    for (int i = 0; i < run->wanted.input_count; i++) {
        const TF_Tensor *value = run->wanted.input_values[i];
        size_t room = 0;
        CLEANUP(area_unref) Area *area = value_hold(value, run->call.connection, &(size_t){0});
        if (area && value_measure(value, i, &room, NULL))
            run->feed_room -= room;
    }
}

// The clock starts here, since connecting and copying the feeds take time too. Garbled options are
// for the daemon to refuse.
static void start_clock(Run *run) {
    const TF_Buffer *options = run->wanted.options;
    Wire wire = {options ? options->data : NULL, options ? options->length : 0};
    int64_t timeout_ms = 0;
    for (WireField field; wire_next(&wire, &field);)
        if (field.number == RUN_OPTIONS_TIMEOUT_MS && field.type == WIRE_VARINT)
            timeout_ms = (int64_t)field.value;
    if (wire.size == 0 && timeout_ms > 0 && timeout_ms <= INT32_MAX)
        run->deadline = monotonic_ns() + timeout_ms * 1000000;
}

static bool is_late(const Run *run) {
    return run->deadline && monotonic_ns() >= run->deadline;
}

static bool is_stopped(void *context) {
    Run *run = context;
    TFE_CancellationManager *manager = run->wanted.cancellation;
    if (is_late(run) || !session_check_open(run->session, NULL) ||
        (manager && (TFE_CancellationManagerIsCancelling(manager) ||
                     TFE_CancellationManagerIsCancelled(manager))))
        run->was_stopped = true;
    return run->was_stopped;
}

// Ends a run whose feeds are incomplete, as the daemon would have. False.
static bool fail_stopped(const Run *run, TF_Status *status) {
    bool late = is_late(run);
    if (run->wanted.cancellation)
        TFE_CancellationManagerStartCancel(run->wanted.cancellation);
    return FAIL(status, late ? TF_DEADLINE_EXCEEDED : TF_CANCELLED, "%s while copying the feeds",
                late ? "the deadline passed" : "the run was cancelled");
}

static void clear_results(const TFD_Run *run) {
    for (int i = 0; run->output_values && i < run->output_count; i++)
        run->output_values[i] = NULL;
}

static bool run_open(Run *run, TF_Status *status) {
    clear_results(&run->wanted);
    if (!check_run(run, status))
        return false;
    if (!run->deadline)
        start_clock(run);
    Connection *connection =
        run->call.is_unconfirmed ? client_connect_unprobed(status) : client_connect(status);
    if (!connection)
        return false;
    run->frame_before = connection->last_frame;
    run->call.connection = connection;
    run->call.cancellation = run->wanted.cancellation;
    if (run->partial_run && !connection_owns(connection, run->partial_run))
        return FAIL(status, TF_DATA_LOSS,
                    "the partial run did not survive the daemon's restart or the fork");
    if (areas_exist() && !run->is_setup)
        discount_held_feeds(run);
    if (run->wanted.flags & TFD_RUN_STRING_VIEWS && run->wanted.output_count > 0)
        run->first_hold = connection_new_ids(connection, run->wanted.output_count);
    run->session_id = session_attach(run->session, connection, status);
    return run->session_id && session_check_open(run->session, status) &&
           sight_note(&run->session->sight, run->session->graph, status);
}

static void run_close(Run *run) {
    if (run->lane)
        lanes_return(run->lane, &run->call, run->result_room);
    call_done(&run->call);
    client_release(&run->call.connection);
}

static void borrow_lane(Run *run) {
    run->lane = lanes_borrow(&run->call);
    run->region = run->lane ? lanes_room(run->lane, run->call.connection, run->feed_room) : NULL;
}

// `ret_areas` may be NULL.
static void write_feeds(Run *run, Area **ret_areas) {
    const TFD_Run *wanted = &run->wanted;
    Writer *writer = &run->call.request;
    Room room = {.region = run->region, .is_stopped = is_stopped, .context = run};
    for (int i = 0; i < wanted->input_count; i++) {
        port_write(writer, tfd_Run_feeds_tag, wanted->inputs[i].oper, wanted->inputs[i].index);
        if (run->is_setup)
            continue;
        const TF_Tensor *value = wanted->input_values[i];
        size_t offset = 0;
        CLEANUP(area_unref) Area *area = value_hold(value, run->call.connection, &offset);
        if (area)
            value_write_held(writer, tfd_Run_feed_values_tag, value, area->hold, offset);
        else
            value_write(writer, tfd_Run_feed_values_tag, value, &room);
        if (ret_areas)
            ret_areas[i] = take_pointer(&area);
    }
}

static bool write_run(Run *run, Area **ret_fed_areas, TF_Status *status) {
    const TFD_Run *wanted = &run->wanted;
    Writer *writer = &run->call.request;
    size_t opened = write_open(writer, run->is_setup ? tfd_Request_set_up_partial_run_tag
                                                     : tfd_Request_run_tag);
    write_number(writer, tfd_Run_session_tag, run->session_id);
    write_number(writer, tfd_Run_unattended_tag, run->is_async);
    write_number(writer, tfd_Run_node_count_tag, run->mark.node_count);
    write_number(writer, tfd_Run_revision_tag, run->mark.revision);
    write_feeds(run, ret_fed_areas);
    for (int i = 0; i < wanted->output_count; i++)
        port_write(writer, tfd_Run_fetches_tag, wanted->outputs[i].oper, wanted->outputs[i].index);
    for (int i = 0; i < wanted->target_count; i++)
        port_write(writer, tfd_Run_targets_tag, wanted->targets[i], 0);
    if (run->region)
        span_write(writer, tfd_Run_room_tag, run->region, 0, run->region->mapping.size);
    if (wanted->options)
        write_bytes(writer, tfd_Run_run_options_tag, wanted->options->data,
                    wanted->options->length);
    write_number(writer, tfd_Run_first_hold_tag, run->first_hold);
    write_number(writer, tfd_Run_partial_run_tag, run->partial_run);
    write_close(writer, opened);
    if (run->deadline)
        write_number(writer, tfd_Request_timeout_us_tag,
                     (uint64_t)max64((run->deadline - monotonic_ns()) / 1000, 1));
    return !run->was_stopped || fail_stopped(run, status);
}

static bool read_result(Run *run, int index, Wire message, TF_Status *status) {
    TF_Tensor **result = &run->wanted.output_values[index];
    Value value;
    if (run->first_hold && value_parse(message, &value) && value.type == TF_STRING) {
        *result = hold_tensor(run->call.connection, run->first_hold + index, NULL, status);
        return *result;
    }
    int error = value_read(message, run->region, &run->result_room, result);
    if (error == -ENOMEM)
        return fail_no_memory(status);
    return !error || call_garbled(&run->call, status);
}

static bool read_results(Run *run, TF_Status *status) {
    Wire outputs = run->call.reply.body;
    int count = 0;
    for (WireField field; wire_next(&outputs, &field);) {
        if (field.number != tfd_Outputs_values_tag)
            continue;
        if (count == run->wanted.output_count)
            return call_garbled(&run->call, status);
        if (!read_result(run, count++, field.bytes, status))
            return false;
    }
    return (outputs.size == 0 && count == run->wanted.output_count) ||
           call_garbled(&run->call, status);
}

static void discard_results(const TFD_Run *run) {
    for (int i = 0; run->output_values && i < run->output_count; i++)
        TF_DeleteTensor(take_pointer(&run->output_values[i]));
}

static bool take_reply(Run *run, bool succeeded, TF_Status *status) {
    if (run->call.reply.wrote_state && !session_note_write(run->session, run->session_id))
        succeeded = fail_write_undone(status);
    if (succeeded && read_results(run, status))
        return true;
    discard_results(&run->wanted);
    for (int i = 0; run->first_hold && i < run->wanted.output_count; i++)
        connection_delete(run->call.connection, run->first_hold + i);
    return false;
}

static bool read_metadata(const Run *run, TF_Buffer *metadata, TF_Status *status) {
    Wire bytes = find_bytes(run->call.reply.body, tfd_Outputs_run_metadata_tag);
    return buffer_fill(metadata, bytes.data, bytes.size, status);
}

// False if it failed on a connection that has shown no sign of life since the run began.
static bool attempt(Run *run, TF_Buffer *metadata, TF_Status *status) {
    if (run_open(run, status) && buffer_check_empty(metadata, "RunMetadata", status)) {
        borrow_lane(run);
        if (write_run(run, NULL, status) &&
            take_reply(run, call_perform(&run->call, -1, status), status) && metadata &&
            !read_metadata(run, metadata, status))
            discard_results(&run->wanted);
    }
    const Connection *connection = run->call.connection;
    bool found_nobody = run->call.is_unconfirmed && connection && connection->broken &&
                        connection->delivered_frame <= run->frame_before && !run->was_stopped;
    run_close(run);
    return !found_nobody;
}

// A daemon that went away between calls must not fail this one.
static void run_and_wait(Run *run, TF_Buffer *metadata, TF_Status *status) {
    run->call.is_unconfirmed = true;
    if (attempt(run, metadata, status))
        return;
    status_reset(status);
    Run again = {run->session, run->wanted, .deadline = run->deadline,
                 .partial_run = run->partial_run};
    attempt(&again, metadata, status);
}

void TF_SessionRun(TF_Session *session, const TF_Buffer *run_options, const TF_Output *inputs,
                   TF_Tensor *const *input_values, int input_count, const TF_Output *outputs,
                   TF_Tensor **output_values, int output_count, const TF_Operation *const *targets,
                   int target_count, TF_Buffer *run_metadata, TF_Status *status) {
    status_reset(status);
    Run run = {session,
               {inputs, input_values, input_count, outputs, output_values, output_count, targets,
                target_count, run_options}};
    run_and_wait(&run, run_metadata, status);
}

void TFD_SessionRun(TF_Session *session, const TFD_Run *run, TF_Status *status) {
    status_reset(status);
    if (run)
        run_and_wait(&(Run){session, *run}, NULL, status);
    else
        status_format(status, TF_INVALID_ARGUMENT, "the run is NULL");
}

// A partial run's handle is its number as text, since callers copy it.
#define HANDLE_PREFIX "partial run "

static bool set_up(Run *run, const char **ret_handle, TF_Status *status) {
    if (!ret_handle)
        return FAIL(status, TF_INVALID_ARGUMENT, "the place for the handle is NULL");
    *ret_handle = NULL;
    if (!run_open(run, status))
        return false;
    run->partial_run = connection_new_id(run->call.connection);
    char *handle = NULL;
    if (asprintf(&handle, HANDLE_PREFIX "%" PRIu64, run->partial_run) < 0)
        return fail_no_memory(status);
    if (write_run(run, NULL, status) && call_perform(&run->call, -1, status))
        *ret_handle = handle;
    else
        free(handle);
    return *ret_handle;
}

void TF_SessionPRunSetup(TF_Session *session, const TF_Output *inputs, int input_count,
                         const TF_Output *outputs, int output_count,
                         const TF_Operation *const *targets, int target_count, const char **handle,
                         TF_Status *status) {
    status_reset(status);
    Run run = {session,
               {inputs, NULL, input_count, outputs, NULL, output_count, targets, target_count},
               .is_setup = true};
    set_up(&run, handle, status);
    run_close(&run);
}

void TF_SessionPRun(TF_Session *session, const char *handle, const TF_Output *inputs,
                    TF_Tensor *const *input_values, int input_count, const TF_Output *outputs,
                    TF_Tensor **output_values, int output_count, const TF_Operation *const *targets,
                    int target_count, TF_Status *status) {
    status_reset(status);
    Run run = {session,
               {inputs, input_values, input_count, outputs, output_values, output_count, targets,
                target_count}};
    if (handle && strncmp(handle, HANDLE_PREFIX, strlen(HANDLE_PREFIX)) == 0)
        run.partial_run = strtoull(handle + strlen(HANDLE_PREFIX), NULL, 10);
    if (run.partial_run) {
        run_and_wait(&run, NULL, status);
        return;
    }
    clear_results(&run.wanted);
    status_format(status, TF_INVALID_ARGUMENT, "the handle is not that of a partial run");
}

void TF_DeletePRunHandle(const char *handle) {
    free((char *)handle);
}

static void async_run_free(AsyncRun *async) {
    for (int i = 0; i < async->run.wanted.input_count; i++)
        area_unref(&async->fed_areas[i]);
    run_close(&async->run);
    free(async);
}

static void async_run_resume(Pending *pending) {
    AsyncRun *async = (AsyncRun *)pending;
    Run *run = &async->run;
    TF_Status outcome = {0};
    if (!call_resume(&run->call, pending, &outcome))
        return;
    take_reply(run, outcome.code == TF_OK, &outcome);
    TF_Session *session = run->session;
    session->has_large_results = run->result_room > 0;
    TFD_RunCallback *done = async->done;
    void *context = async->context;
    async_run_free(async);
    session_unref(session);
    done(context, &outcome);
    status_reset(&outcome);
}

// Else a later run could start first, and show the session edits that this one must not see. What
// is wrong with the nodes is for the run to report.
static void show_new_nodes(const Run *run) {
    CLEANUP(call_done) Call call = {.connection = run->call.connection};
    sight_extend(&call, run->session_id, run->mark, NULL);
}

// It goes by the socket, which an event loop can watch. A lane is borrowed only for its region.
static bool async_run_start(AsyncRun *async, TF_Status *status) {
    Run *run = &async->run;
    Progress seen = run->session ? run->session->sight.latest : (Progress){0};
    if (!run_open(run, status))
        return false;
    run->is_async = true;
    run->mark = run->session->graph->progress;
    if (run->mark.node_count != seen.node_count)
        show_new_nodes(run);
    if (run->feed_room > 0 || run->session->has_large_results)
        borrow_lane(run);
    if (!write_run(run, async->fed_areas, status))
        return false;
    async->pending = (Pending){run->call.connection, async_run_resume};
    if (!call_start(&run->call, &async->pending, status))
        return false;
    run->session->refs++;
    pending_park(&async->pending);
    return true;
}

void TFD_SessionRunAsync(TF_Session *session, const TFD_Run *run, TFD_RunCallback *done,
                         void *context, TF_Status *status) {
    status_reset(status);
    if (!run || !done) {
        status_format(status, TF_INVALID_ARGUMENT, "the %s is NULL", run ? "callback" : "run");
        return;
    }
    AsyncRun *async =
        calloc(1, sizeof *async + (size_t)max64(run->input_count, 0) * sizeof(Area *));
    if (!async) {
        fail_no_memory(status);
        return;
    }
    *async = (AsyncRun){.run = {session, *run}, .done = done, .context = context};
    if (!async_run_start(async, status))
        async_run_free(async);
}
