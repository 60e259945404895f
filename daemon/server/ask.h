// Asking the client something in the middle of its request: an event, and the answer to it.
#pragma once

#include <sys/stat.h>

#include "server/task.h"

// All zeros is an empty one.
typedef struct Answer {
    Frame frame; // has the descriptor, if one was attached
    Arena arena;
    const Tfd__Answer *fields;
} Answer;

void answer_done(Answer *answer);

// Sends `event` and waits, one event at a time for each task. A refusal by the client is not a
// failure here: answer_status() tells. The caller releases `ret`, also after a failure.
Status *task_ask(Task *task, Tfd__Event *event, Answer *ret);

// The client's code and message as a status. `fallback` stands in for an empty message.
Status *answer_status(const Answer *answer, const char *fallback);

// Fills `ret` if the answer is left with a descriptor, which is then a regular file's. One that
// this account may not examine, as on a user's own FUSE mount, is dropped: the bytes must go
// inline.
Status *answer_examine_file(Answer *answer, const char *path, struct stat *ret);
