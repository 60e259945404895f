// Stands in for the library's dial.c, so that a target can reach no daemon and start none.
#include "client/lib/dial.h"

int dial(char ret_path[static PATH_MAX], TF_Status *status) {
    ret_path[0] = '\0';
    TF_SetStatus(status, TF_UNAVAILABLE, "there is no daemon");
    return -1;
}

void dial_set_patience(int socket, int seconds) {
    (void)socket;
    (void)seconds;
}
