#include "server/endpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "base/util.h"
#include "server/log.h"
#include "server/settings.h"

// The lock's holder may be about to listen, or about to leave.
enum {
    LOCK_ATTEMPTS = 1000,
    LOCK_INTERVAL_US = 5000,
};

static int new_socket(void) {
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

// Passes only if it is certain that nothing listens.
static Status *check_unserved(const Endpoint *endpoint) {
    int probe = new_socket();
    if (probe < 0)
        return status_from_errno(errno, "cannot make a socket");
    const struct sockaddr *address = (const struct sockaddr *)&endpoint->address;
    int error = connect(probe, address, sizeof endpoint->address) < 0 ? errno : 0;
    close(probe);
    if (error == 0 || error == EAGAIN)
        return status_new(CODE_ALREADY_EXISTS, "another daemon is listening there");
    if (error == ENOENT || error == ECONNREFUSED)
        return NULL;
    return status_from_errno(error, "cannot tell whether it is in use");
}

static bool is_at(const char *path, const struct stat *file) {
    struct stat found;
    return lstat(path, &found) == 0 && found.st_dev == file->st_dev && found.st_ino == file->st_ino;
}

// A daemon removes its lock file as it leaves, so a lock counts only if its file is still there.
static bool holds_lock(const Endpoint *endpoint) {
    struct stat file;
    return flock(endpoint->lock, LOCK_EX | LOCK_NB) == 0 && fstat(endpoint->lock, &file) == 0 &&
           is_at(endpoint->lock_path, &file);
}

static Status *take_lock(Endpoint *endpoint) {
    for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
        endpoint->lock = open(endpoint->lock_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
        if (endpoint->lock < 0)
            return status_from_errno(errno, endpoint->lock_path);
        if (holds_lock(endpoint))
            return NULL;
        close(endpoint->lock);
        TRY(check_unserved(endpoint));
        usleep(LOCK_INTERVAL_US);
    }
    return status_new(CODE_UNAVAILABLE, "another process holds %s", endpoint->lock_path);
}

static void release_lock(Endpoint *endpoint) {
    if (holds_lock(endpoint))
        unlink(endpoint->lock_path);
    close(endpoint->lock);
}

static Status *remove_stale_socket(const Endpoint *endpoint) {
    const char *path = endpoint->address.sun_path;
    struct stat file;
    if (lstat(path, &file) < 0)
        return NULL;
    if (!S_ISSOCK(file.st_mode))
        return status_new(CODE_ALREADY_EXISTS, "something other than a socket is there");
    TRY(check_unserved(endpoint));
    return unlink(path) < 0 ? status_from_errno(errno, "cannot remove the old socket") : NULL;
}

static Status *start_listening(Endpoint *endpoint, mode_t mode) {
    TRY(remove_stale_socket(endpoint));
    endpoint->socket = new_socket();
    if (endpoint->socket < 0)
        return status_from_errno(errno, "cannot make a socket");
    mode_t mask = umask(~mode & 0777);
    const struct sockaddr *address = (const struct sockaddr *)&endpoint->address;
    bool listening = bind(endpoint->socket, address, sizeof endpoint->address) == 0 &&
                     lstat(endpoint->address.sun_path, &endpoint->file) == 0 &&
                     listen(endpoint->socket, SOMAXCONN) == 0;
    umask(mask);
    if (listening)
        return NULL;
    Status *status = status_from_errno(errno, "cannot bind");
    close(endpoint->socket);
    return status;
}

Status *endpoint_check_path(const char *path) {
    size_t longest = sizeof(struct sockaddr_un){0}.sun_path - 1;
    if (!*path || strlen(path) > longest)
        return status_invalid("a socket's path must have from 1 to %zu bytes", longest);
    return NULL;
}

static Status *inherit(Endpoint *endpoint, int count) {
    if (count != 1 || sd_is_socket_unix(SD_LISTEN_FDS_START, SOCK_STREAM, true, NULL, 0) <= 0)
        return status_invalid("systemd must pass one listening Unix stream socket: give tfd.socket "
                              "one ListenStream=PATH, and Accept=no");
    endpoint->socket = SD_LISTEN_FDS_START;
    endpoint->inherited = true;
    return NULL;
}

static Status *create(Endpoint *endpoint, const char *path, mode_t mode) {
    TRY(endpoint_check_path(path));
    memcpy(endpoint->address.sun_path, path, strlen(path) + 1);
    snprintf(endpoint->lock_path, sizeof endpoint->lock_path, "%s.lock",
             endpoint->address.sun_path);
    if (streq(path, SYSTEM_SOCKET) && mkdir(SYSTEM_DIRECTORY, 0755) == 0)
        chmod(SYSTEM_DIRECTORY, 0755); // whatever the umask

    TRY(take_lock(endpoint));
    Status *status = start_listening(endpoint, mode);
    if (status)
        release_lock(endpoint);
    return status;
}

Status *endpoint_open(Endpoint *endpoint, const char *path, mode_t mode) {
    *endpoint = (Endpoint){.address.sun_family = AF_UNIX};
    int passed = sd_listen_fds(true);
    if (passed != 0)
        return inherit(endpoint, passed);
    return status_prefix(create(endpoint, path, mode), "cannot listen on %s", path);
}

void endpoint_withdraw(Endpoint *endpoint) {
    if (endpoint->inherited)
        return;
    if (is_at(endpoint->address.sun_path, &endpoint->file))
        unlink(endpoint->address.sun_path);
    // A connect() that had already found the file is now either in the backlog or refused.
    shutdown(endpoint->socket, SHUT_RD);
    release_lock(endpoint);
}
