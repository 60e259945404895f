#include "server/relay.h"

#include "base/util.h"
#include "server/history.h"

static bool is_concerned(const Child *child, const Child *asker, const Question *question) {
    if (child != asker && (asker->user.uid != 0 || child != child_serving(child->user.uid)))
        return false;
    if (question->topic == TOPIC_STOP)
        return child->user.uid == question->user;
    return question->topic != TOPIC_HISTORY;
}

void relay_question(Child *asker, ControlHeader header, Wire body) {
    if (body.size != sizeof(Question))
        return;
    const Question *question = (const Question *)body.data;
    uid_t user = asker->user.uid;
    uint64_t count = 0;
    FOR_EACH_CHILD (child) {
        if (!is_concerned(child, asker, question))
            continue;
        child_tell(child, (ControlHeader){CONTROL_QUESTION, user, header.token}, body);
        child->owed_to_root += user == 0;
        count++;
    }
    CLEANUP(writer_done) Writer own = {0};
    if (question->topic == TOPIC_METRICS)
        history_write_tallies(user, &own);
    else if (question->topic == TOPIC_HISTORY)
        history_write_entries(user, question->number, &own);
    if (!own.failed)
        child_tell(asker, (ControlHeader){CONTROL_ASKED, NO_USER, header.token, count},
                   (Wire){own.data, own.size});
}

// A worker can speak to root's only as often as it was spoken to.
void relay_answer(Child *child, ControlHeader header, Wire body) {
    Child *asker = header.user == child->user.uid ? child : NULL;
    if (header.user == 0 && child->owed_to_root > 0) {
        child->owed_to_root--;
        asker = asker ? asker : child_serving(0);
    }
    if (asker)
        child_tell(asker, (ControlHeader){CONTROL_ANSWER, child->user.uid, header.token}, body);
}
