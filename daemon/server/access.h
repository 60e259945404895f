// Who may connect, by what the kernel says of a socket's peer.
#pragma once

#include <sys/socket.h>

#include "server/settings.h"

typedef struct IdList {
    id_t *ids;
    size_t count;
    size_t capacity;
} IdList;

// All zeros admits root and the daemon's own user.
typedef struct Access {
    bool everyone;
    IdList users;
    IdList groups;
} Access;

// Looks up the names in allow_users and allow_groups. A failure names one that does not exist, and
// leaves the others in `ret`. The default group need not exist.
Status *access_init(const Settings *values, Access *ret);
void access_done(Access *access);

// PERMISSION_DENIED, in words for the peer, unless it is admitted.
Status *access_check(const Access *access, int socket, const struct ucred *peer);
