#include "server/operator_requests.h"

#include <inttypes.h>

#include "base/util.h"
#include "server/handlers.h"
#include "server/history.h"
#include "server/metrics.h"
#include "server/uplink.h"

// Root knows another user's request by that user's id times this, plus its own number.
#define NUMBERS_PER_USER UINT64_C(1000000000)

typedef struct RequestRecord {
    uint64_t number;
    uint64_t age_us;
    uint64_t kind;
    Client client;
} RequestRecord;

static uid_t own_user;

void operator_set_user(uid_t user) {
    own_user = user;
}

static Status *record_request(const Ticket *ticket, const Client *client, void *context) {
    Writer *writer = context;
    RequestRecord record = {ticket->number, (uint64_t)(monotonic_ns() - ticket->start_time) / 1000,
                            kind_of_field(ticket->kind), *client};
    if (writer->size + sizeof record <= CONTROL_MAX_BODY)
        writer_append(writer, &record, sizeof record);
    return NULL;
}

static void stop_request(uint64_t number, uid_t asker, Writer *writer) {
    Status *status = connection_stop_ticket(number);
    if (!status) {
        log_incident(INCIDENT_CANCELLED, "user %u cancelled request %" PRIu64, asker, number);
        writer_byte(writer, true);
    }
    status_free(status);
}

void operator_answer(ControlHeader header, const Question *question) {
    static Snapshot snapshot;
    CLEANUP(writer_done) Writer answer = {0};
    if (question->topic == TOPIC_REQUESTS) {
        status_free(connection_each_ticket(record_request, &answer));
    } else if (question->topic == TOPIC_STOP) {
        stop_request(question->number, header.user, &answer);
    } else if (question->topic == TOPIC_METRICS) {
        metrics_take_snapshot(&snapshot);
        writer_append(&answer, &snapshot, sizeof snapshot);
    }
    header.type = CONTROL_ANSWER;
    if (answer.failed || !uplink_send(header, (Wire){answer.data, answer.size}))
        survey_lose_answer();
}

static Status *add_request(Task *task, uid_t user, const RequestRecord *record) {
    Tfd__Requests *reply = task->response.requests;
    Tfd__RequestInfo *info = NULL;
    TRY(task_append_message(task, &tfd__request_info__descriptor, &reply->requests,
                            &reply->n_requests, &info));
    info->number =
        record->number % NUMBERS_PER_USER + (user == own_user ? 0 : user * NUMBERS_PER_USER);
    info->pid = (uint32_t)record->client.pid;
    info->kind = (char *)kind_name(record->kind);
    info->age_us = record->age_us;
    info->uid = user;
    size_t length = strnlen(record->client.program, PROGRAM_SIZE);
    info->program = bytes_of(arena_strndup(&task->arena, record->client.program, length), length);
    return info->program.data ? NULL : status_no_memory();
}

static Status *add_requests(Task *task, uid_t user, const RequestRecord *records, size_t size) {
    for (size_t i = 0; i < size / sizeof *records; i++)
        TRY(add_request(task, user, &records[i]));
    return NULL;
}

Status *handle_list_requests(Task *task) {
    Tfd__Requests *reply = NULL;
    CLEANUP(writer_done) Writer records = {0};
    TRY(task_reply_with(task, TFD__RESPONSE__KIND_REQUESTS, &reply));
    TRY(connection_each_ticket(record_request, &records));
    TRY(writer_check(&records));
    return add_requests(task, own_user, (const RequestRecord *)records.data, records.size);
}

Status *handle_list_all_requests(Task *task) {
    Tfd__Requests *reply = NULL;
    CLEANUP(survey_answers_done) SurveyAnswers answers = {0};
    TRY(task_reply_with(task, TFD__RESPONSE__KIND_REQUESTS, &reply));
    TRY(survey((Question){TOPIC_REQUESTS}, &task->ticket.cancel, &answers));
    for (const SurveyAnswer *each = answers.items; each < answers.items + answers.count; each++)
        TRY(add_requests(task, each->user, each->data, each->size));
    reply->unanswered = (uint32_t)answers.unanswered;
    return NULL;
}

Status *handle_stop_request(Task *task) {
    return connection_stop_ticket(task->request.stop_request->number);
}

Status *handle_stop_any_request(Task *task) {
    uint64_t id = task->request.stop_any_request->number;
    uint64_t user = id < NUMBERS_PER_USER ? own_user : id / NUMBERS_PER_USER;
    CLEANUP(survey_answers_done) SurveyAnswers answers = {0};
    if (user < NO_USER)
        TRY(survey((Question){TOPIC_STOP, (uid_t)user, id % NUMBERS_PER_USER}, &task->ticket.cancel,
                   &answers));
    if (answers.unanswered > 0)
        return status_new(CODE_DEADLINE_EXCEEDED, "the worker for user %" PRIu64 " does not answer",
                          user);
    if (answers.count == 0 || answers.items[0].size == 0)
        return status_new(CODE_NOT_FOUND, "no request %" PRIu64 " is in progress", id);
    return NULL;
}

Status *handle_get_metrics(Task *task) {
    CLEANUP(survey_answers_done) SurveyAnswers answers = {0};
    CLEANUP(writer_done) Writer text = {0};
    TRY(survey((Question){TOPIC_METRICS}, &task->ticket.cancel, &answers));
    metrics_write_text(&answers, &text);
    return reply_with_written(task, &text);
}

static int compare_times(const void *left, const void *right) {
    const HistoryEntry *a = left, *b = right;
    return (a->time_us > b->time_us) - (a->time_us < b->time_us);
}

static Status *add_entry(Task *task, const HistoryEntry *entry) {
    Tfd__History *reply = task->response.history;
    Tfd__HistoryEntry *item = NULL;
    TRY(task_append_message(task, &tfd__history_entry__descriptor, &reply->entries,
                            &reply->n_entries, &item));
    item->time_us = entry->time_us;
    item->uid = entry->user == NO_USER ? -1 : (int64_t)entry->user;
    item->kind = (char *)incident_name(entry->incident);
    item->text = arena_strdup(&task->arena, entry->text);
    return item->text ? NULL : status_no_memory();
}

Status *handle_get_history(Task *task) {
    Tfd__History *reply = NULL;
    CLEANUP(survey_answers_done) SurveyAnswers answers = {0};
    TRY(task_reply_with(task, TFD__RESPONSE__KIND_HISTORY, &reply));
    TRY(survey((Question){TOPIC_HISTORY, .number = task->request.get_history->after_us},
               &task->ticket.cancel, &answers));
    const SurveyAnswer *listener = &answers.items[answers.count - 1];
    HistoryEntry *entries = listener->data;
    size_t count = listener->size / sizeof *entries;
    qsort(entries, count, sizeof *entries, compare_times);
    for (size_t i = 0; i < count; i++)
        TRY(add_entry(task, &entries[i]));
    return NULL;
}
