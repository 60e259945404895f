// Carries operators' questions between workers. This is the one place that lets root know about
// other users, and nobody else.
#pragma once

#include "server/child.h"

// For a CONTROL_ASK and a CONTROL_ANSWER.
void relay_question(Child *asker, ControlHeader header, Wire body);
void relay_answer(Child *child, ControlHeader header, Wire body);
