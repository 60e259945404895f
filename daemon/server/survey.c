#include "server/survey.h"

#include <sys/queue.h>

#include "server/thread.h"
#include "server/uplink.h"

// A worker answers from its loop, so one that takes this long is stuck or dead.
#define PATIENCE_NS INT64_C(5000000000)
#define CANCEL_POLL_NS INT64_C(50000000)

typedef struct Survey {
    LIST_ENTRY(Survey) link;
    uint64_t token;
    size_t expected; // answers, with the listener's; 0 until that has come
    bool lacks_memory;
    SurveyAnswers *answers;
} Survey;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t answered;
    LIST_HEAD(, Survey) open;
    int64_t last_token;
} surveys = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

void survey_answers_done(SurveyAnswers *answers) {
    for (size_t i = 0; i < answers->count; i++)
        free(answers->items[i].data);
    free(answers->items);
    *answers = (SurveyAnswers){0};
}

// A user's second answer is dropped. False if there is no memory.
static bool add_answer(SurveyAnswers *answers, uid_t user, Wire body) {
    size_t place = 0;
    while (place < answers->count && answers->items[place].user < user)
        place++;
    if (place < answers->count && answers->items[place].user == user)
        return true;
    if (!array_reserve(&answers->items, &answers->capacity, answers->count + 1,
                       sizeof(SurveyAnswer)))
        return false;
    void *data = malloc(body.size + 1);
    if (!data)
        return false;
    memmove(&answers->items[place + 1], &answers->items[place],
            (answers->count++ - place) * sizeof(SurveyAnswer));
    answers->items[place] = (SurveyAnswer){user, memcpy(data, body.data, body.size), body.size};
    return true;
}

void survey_deliver(ControlHeader header, Wire body) {
    LOCKED(&surveys.lock);
    for (Survey *each = LIST_FIRST(&surveys.open); each; each = LIST_NEXT(each, link)) {
        if (each->token != header.token)
            continue;
        if (!add_answer(each->answers, header.user, body))
            each->lacks_memory = true;
        else if (header.type == CONTROL_ASKED)
            each->expected = header.number + 1;
        pthread_cond_broadcast(&surveys.answered);
    }
}

void survey_lose_answer(void) {
    LOCKED(&surveys.lock);
    for (Survey *each = LIST_FIRST(&surveys.open); each; each = LIST_NEXT(each, link))
        each->lacks_memory = true;
    pthread_cond_broadcast(&surveys.answered);
}

// Tokens follow the clock, so that answers meant for an earlier worker fit no survey of this one.
static void survey_open(Survey *self) {
    LOCKED(&surveys.lock);
    surveys.last_token = max64(monotonic_ns(), surveys.last_token + 1);
    self->token = (uint64_t)surveys.last_token;
    LIST_INSERT_HEAD(&surveys.open, self, link);
}

static void survey_close(Survey *self) {
    LOCKED(&surveys.lock);
    LIST_REMOVE(self, link);
}

static Status *await_answers(Survey *self, const Cancel *cancel) {
    LOCKED(&surveys.lock);
    int64_t deadline = monotonic_ns() + PATIENCE_NS;
    SurveyAnswers *answers = self->answers;
    while ((!self->expected || answers->count < self->expected) && monotonic_ns() < deadline) {
        TRY(self->lacks_memory ? status_no_memory() : cancel_check(cancel));
        wait_until(&surveys.answered, &surveys.lock, monotonic_ns() + CANCEL_POLL_NS);
    }
    if (!self->expected)
        return status_new(CODE_UNAVAILABLE, "the daemon's listener does not answer");
    answers->unanswered = (size_t)max64((int64_t)self->expected - (int64_t)answers->count, 0);
    return NULL;
}

Status *survey(Question question, const Cancel *cancel, SurveyAnswers *ret) {
    CLEANUP(survey_close) Survey self = {.answers = ret};
    survey_open(&self);
    if (!uplink_send((ControlHeader){CONTROL_ASK, .token = self.token}, CONTROL_BODY(question)))
        return status_new(CODE_UNAVAILABLE, "the daemon is shutting down");
    return await_answers(&self, cancel);
}
