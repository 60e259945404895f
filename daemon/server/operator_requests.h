// Requests for looking after the daemon. Each puts a question to the workers that it concerns, this
// one included, so root's differ from anyone else's only in how many the listener lets them reach.
#pragma once

#include "server/control.h"

// Says whose worker this is, before any thread starts.
void operator_set_user(uid_t user);

// For the loop: answers a CONTROL_QUESTION.
void operator_answer(ControlHeader header, const Question *question);
