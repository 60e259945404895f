// The listening socket's place in the file system, which one daemon holds at a time.
#pragma once

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/status.h"

typedef struct Endpoint {
    struct sockaddr_un address;
    char lock_path[sizeof(struct sockaddr_un) + sizeof ".lock"];
    int lock;
    bool inherited;   // the file is systemd's, and outlasts the daemon
    int socket;       // listening, and non-blocking
    struct stat file; // what was made at `address`
} Endpoint;

// Whether a socket can have this path.
Status *endpoint_check_path(const char *path);

// Takes the socket that systemd has passed, if it has. Otherwise listens at `path`, holding a lock
// on `path`.lock. A socket that nothing listens on is replaced; one that is served, or any other
// kind of file, is an error.
Status *endpoint_open(Endpoint *endpoint, const char *path, mode_t mode);

// Refuses further clients and makes way for another daemon. Clients that have already connected
// can still be accepted from `socket`, which is the caller's to close. Those of an inherited
// socket are left for the next daemon.
void endpoint_withdraw(Endpoint *endpoint);
