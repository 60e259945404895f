// Putting a question through the listener to every worker that this user may know about.
#pragma once

#include "base/cancel.h"
#include "server/control.h"

// What one process has answered. Another user's worker may have put anything in it.
typedef struct SurveyAnswer {
    uid_t user; // NO_USER for the listener
    void *data;
    size_t size;
} SurveyAnswer;

typedef struct SurveyAnswers {
    SurveyAnswer *items; // by user, and so the listener's last
    size_t count;
    size_t capacity;
    size_t unanswered; // workers that were asked and did not answer in time
} SurveyAnswers;

void survey_answers_done(SurveyAnswers *answers);

// Waits for the answers, so it is not for the loop. `ret` starts empty.
Status *survey(Question question, const Cancel *cancel, SurveyAnswers *ret);

// For the loop: a CONTROL_ASKED or a CONTROL_ANSWER has come.
void survey_deliver(ControlHeader header, Wire body);
// There was no memory for an answer, so the surveys that wait end RESOURCE_EXHAUSTED.
void survey_lose_answer(void);
