#include "server/ask.h"

#include <unistd.h>

#include "base/util.h"

void answer_done(Answer *answer) {
    frame_done(&answer->frame);
    arena_done(&answer->arena);
}

static Status *unpack_answer(uint64_t id, Answer *answer) {
    Envelope envelope;
    TRY(envelope_read(&answer->frame, &envelope));
    if (envelope.kind != TFD__REQUEST__KIND_ANSWER || envelope.id != id)
        return status_invalid("the client met an event with something other than its answer");
    Tfd__Request request = TFD__REQUEST__INIT;
    TRY(envelope_unpack(&envelope, &answer->arena, &request));
    answer->fields = request.answer;
    return NULL;
}

Status *task_ask(Task *task, Tfd__Event *event, Answer *ret) {
    if (event->kind_case != TFD__EVENT__KIND_REMOVE_FILE) // cleaning up after a cancellation
        TRY(cancel_check(&task->ticket.cancel));
    Tfd__Response response = TFD__RESPONSE__INIT;
    response.id = task->ticket.id;
    response.kind_case = TFD__RESPONSE__KIND_EVENT;
    response.event = event;
    CLEANUP(frame_done) Frame frame = {0};
    TRY(response_pack(&response, &frame));
    // The client renames whatever happens here, so only its answer tells if the files are there.
    bool commits = event->kind_case == TFD__EVENT__KIND_RENAME_FILES;
    task->ticket.is_committed = commits;
    connection_count_asking(task->connection, 1);
    Status *status = task->exchange(task, &frame, &ret->frame);
    connection_count_asking(task->connection, -1);
    task->ticket.is_committed = false;
    TRY(status);
    TRY(unpack_answer(response.id, ret));
    return commits ? NULL : cancel_check(&task->ticket.cancel);
}

Status *answer_status(const Answer *answer, const char *fallback) {
    const Tfd__Answer *fields = answer->fields;
    if (fields->code == CODE_OK)
        return NULL;
    Code code = fields->code <= CODE_UNAUTHENTICATED ? (Code)fields->code : CODE_UNKNOWN;
    if (fields->message.len == 0)
        return status_new(code, "%s", fallback);
    return status_new(code, "%.*s", (int)fields->message.len, fields->message.data);
}

Status *answer_examine_file(Answer *answer, const char *path, struct stat *ret) {
    Frame *frame = &answer->frame;
    if (frame->has_descriptor && fstat(frame->descriptor, ret) < 0)
        close(frame_take_descriptor(frame));
    if (frame->has_descriptor && !S_ISREG(ret->st_mode))
        return status_new(CODE_FAILED_PRECONDITION, "%s: not a regular file", path);
    return NULL;
}
