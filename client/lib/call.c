#include "call.h"

#include <errno.h>

#include "base/util.h"
#include "events.h"

void call_done(Call *call) {
    writer_done(&call->request);
    frame_done(&call->frame);
}

bool call_garbled(Call *call, TF_Status *status) {
    return connection_fail(call->connection, -EPROTO, status);
}

static int send_request(Call *call, int descriptor) {
    const Writer *request = &call->request;
    if (request->failed)
        return -ENOMEM;
    return call->lane ? lane_send(call->lane, request->data, request->size, descriptor)
                      : connection_send(call->connection, request, descriptor);
}

static int read_frame(Call *call) {
    return read_response((Wire){call->frame.data, call->frame.size}, &call->reply) ? 0 : -EPROTO;
}

// A receipt spares the system call that looks for the daemon, which would cost a crowd of
// clients a fifth of its runs.
static int receive_on_lane(Call *call) {
    lane_spin(call->lane);
    if (call->is_unconfirmed && !lane_was_received(call->lane)) {
        connection_probe(call->connection);
        if (call->connection->broken && !lane_was_received(call->lane))
            return -ECONNRESET;
    }
    call->is_unconfirmed = false;
    return lane_receive_without_spinning(call->lane, &call->frame);
}

static int receive_response(Call *call, Inbox *inbox) {
    Frame *frame = &call->frame;
    int error =
        call->lane ? receive_on_lane(call) : connection_receive(call->connection, inbox, frame);
    if (error)
        return error == -EMSGSIZE ? -EPROTO : error;
    return read_frame(call);
}

static int answer_event(Call *call, uint64_t id) {
    CLEANUP(answer_done)
    Answer answer = {
        .descriptor = -1, .loans = &call->loans, .takes_shapeless_ops = call->takes_shapeless_ops};
    event_serve(call->connection, call->reply.body, &answer);
    call->request.size = 0;
    write_number(&call->request, tfd_Request_id_tag, id);
    answer_write(&answer, &call->request);
    return send_request(call, answer.descriptor);
}

static int converse(Call *call, uint64_t id, Inbox *inbox, int descriptor) {
    int error = send_request(call, descriptor);
    while (!error) {
        error = receive_response(call, inbox);
        if (error || call->reply.kind != tfd_Response_event_tag)
            break;
        error = answer_event(call, id);
    }
    return !error && call->reply.id != id ? -EPROTO : error;
}

static int converse_on_socket(Call *call, uint64_t id, int descriptor) {
    Inbox inbox;
    connection_add_inbox(call->connection, &inbox, id);
    uint64_t notice = call->connection->last_notice;
    int error = converse(call, id, &inbox, descriptor);
    call->connection->settled_notice = notice;
    connection_remove_inbox(call->connection, &inbox);
    return error;
}

// Returns the request's id, or 0.
static uint64_t begin(Call *call, TF_Status *status) {
    Connection *connection = call->connection;
    uint64_t id = call->id ? call->id : ++connection->last_request;
    call->id = 0;
    write_number(&call->request, tfd_Request_id_tag, id);
    // The daemon may not get to a notice until replies are read, which waiting on a lane never
    // does.
    uint64_t notice = connection->last_notice;
    if (connection->pending_count > 0 && notice != connection->settled_notice)
        call->lane = NULL;
    if (call->lane)
        write_number(&call->request, tfd_Request_after_tag, notice);
    if (call->request.failed)
        return fail_no_memory(status);
    if (call->cancellation && !tie_begin(&call->tie, call->cancellation, connection, id, status))
        return 0;
    return id;
}

static bool finish(Call *call, int error, TF_Status *status) {
    loans_done(&call->loans);
    tie_end(&call->tie, error ? TF_UNAVAILABLE : (TF_Code)call->reply.code);
    if (error)
        return connection_fail(call->connection, error, status);
    const Response *reply = &call->reply;
    if (reply->code == TF_OK)
        return true;
    return FAIL(status, reply->code <= TF_UNAUTHENTICATED ? (TF_Code)reply->code : TF_UNKNOWN,
                "%.*s", (int)reply->message.size,
                reply->message.size ? (const char *)reply->message.data : "");
}

bool call_perform(Call *call, int descriptor, TF_Status *status) {
    uint64_t id = begin(call, status);
    if (!id)
        return false;
    int error = call->lane ? converse(call, id, NULL, descriptor)
                           : converse_on_socket(call, id, descriptor);
    return finish(call, error, status);
}

bool call_start(Call *call, Pending *pending, TF_Status *status) {
    call->lane = NULL;
    uint64_t id = begin(call, status);
    if (!id || !pending_add(pending, id, status)) {
        tie_end(&call->tie, TF_OK);
        return false;
    }
    int error = send_request(call, -1);
    if (error)
        pending_remove(pending);
    return !error || finish(call, error, status);
}

bool call_resume(Call *call, Pending *pending, TF_Status *status) {
    int error = pending_receive(pending, &call->frame) ? read_frame(call) : -ECONNRESET;
    if (!error && call->reply.kind == tfd_Response_event_tag) {
        error = answer_event(call, call->reply.id);
        if (!error) {
            pending_park(pending);
            return false;
        }
        connection_break(call->connection); // the daemon would wait for that answer for ever
    }
    pending_remove(pending);
    finish(call, error, status);
    return true;
}

bool call_ask(Call *call, uint32_t tag, const pb_msgdesc_t *fields, const void *request,
              int descriptor, TF_Status *status) {
    call->request.size = 0;
    write_message(&call->request, tag, fields, request);
    return call_perform(call, descriptor, status);
}

bool call_read(Call *call, uint32_t tag, const pb_msgdesc_t *fields, void *ret, TF_Status *status) {
    if (call->reply.kind == tag && read_message(call->reply.body, fields, ret))
        return true;
    return call_garbled(call, status);
}
