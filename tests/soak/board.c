#include "soak/board.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

Board *board;

void fault(const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "process %d: %s\n", getpid(), text);
    board->faulted = true;
    _exit(EXIT_FAILURE);
}

int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int below(int limit) {
    return (int)(random() % limit);
}

Moment this_moment(void) {
    return (Moment){getpid(), board->kills_settled};
}

bool disturbed_since(Moment moment) {
    return moment.pid != getpid() || board->kills_begun > moment.kills_settled;
}

bool succeeded(const TF_Status *status, Moment start) {
    TF_Code code = TF_GetCode(status);
    if (code == TF_OK)
        return true;
    if (code != TF_UNAVAILABLE || !disturbed_since(start))
        fault("a call failed for no reason, with code %d: %s", code, TF_Message(status));
    board->tallies[UNAVAILABLE_CALLS]++;
    return false;
}

bool was_lost(const TF_Status *status, Moment made) {
    if (TF_GetCode(status) != TF_DATA_LOSS)
        return false;
    if (!disturbed_since(made))
        fault("state was lost for no reason: %s", TF_Message(status));
    board->tallies[LOST_STATES]++;
    return true;
}
