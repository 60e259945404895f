#include "dial.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#include "autostart.h"
#include "base/clock.h"
#include "base/util.h"
#include "process.h"

#define SYSTEM_DIRECTORY "/run/tfd"
#define SYSTEM_SOCKET SYSTEM_DIRECTORY "/tfd.sock"

enum {
    START_POLL_MS = 2,
    DIRECTORY_MAX = PATH_MAX - 16 // leaves room for the names in it
};

static void close_descriptor(const int *descriptor) {
    if (*descriptor >= 0)
        close(*descriptor);
}

void dial_set_patience(int socket, int seconds) {
    struct timeval limit = {.tv_sec = seconds};
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

// A socket, or a negative errno.
static int connect_to(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    CLEANUP(close_descriptor) int file = -1;
    if (strlen(path) < sizeof address.sun_path) {
        memcpy(address.sun_path, path, strlen(path));
    } else {
        file = open(path, O_PATH | O_CLOEXEC);
        if (file < 0)
            return -errno;
        snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", file);
    }
    int fresh = above_standard_streams(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (fresh < 0)
        return -errno;
    dial_set_patience(fresh, DIAL_PATIENCE_S);
    if (TEMP_FAILURE_RETRY(connect(fresh, (struct sockaddr *)&address, sizeof address)) == 0)
        return fresh;
    int error = -errno;
    close(fresh);
    return error;
}

static bool is_absent(int result) {
    return result == -ENOENT || result == -ENOTDIR;
}

static bool is_unserved(int result) {
    return is_absent(result) || result == -ECONNREFUSED;
}

// Passes on a socket, and turns a negative errno into a status and -1.
static int report(int result, const char *path, const char *advice, TF_Status *status) {
    if (result >= 0)
        return result;
    errno = -result;
    status_format(status, result == -EACCES ? TF_PERMISSION_DENIED : TF_UNAVAILABLE,
                  "cannot reach tfd at %s: %m; %s", path, advice);
    return -1;
}

// After `su`, $XDG_RUNTIME_DIR may still be another user's.
static void name_private_directory(char ret[static DIRECTORY_MAX]) {
    const char *base = secure_getenv("XDG_RUNTIME_DIR");
    struct stat info;
    bool usable = base && base[0] == '/' && stat(base, &info) == 0 && S_ISDIR(info.st_mode) &&
                  info.st_uid == geteuid();
    if (!usable || snprintf(ret, DIRECTORY_MAX, "%s/tfd", base) >= DIRECTORY_MAX)
        snprintf(ret, DIRECTORY_MAX, "/tmp/tfd-%u", geteuid());
}

// The daemon reads the caller's files and tensors, so no one else may be able to stand in for it.
static bool check_directory(const char *directory, const char *path, TF_Status *status) {
    struct stat info;
    if (lstat(directory, &info) < 0 ||
        (S_ISDIR(info.st_mode) && info.st_uid == geteuid() && !(info.st_mode & 077)))
        return true;
    return FAIL(status, TF_PERMISSION_DENIED,
                "will not use tfd at %s: %s is not a directory of this user's alone (mode 700); "
                "remove it, or set XDG_RUNTIME_DIR or TFD_SOCKET",
                path, directory);
}

// Only root can have made the system's directory, or have given it to the account of a service.
static bool may_serve(uid_t owner, const char *path) {
    struct stat directory;
    if (owner == geteuid())
        return true;
    return streq(path, SYSTEM_SOCKET) &&
           (owner == 0 || (stat(SYSTEM_DIRECTORY, &directory) == 0 && directory.st_uid == owner));
}

// Passes on a socket if the right user runs its daemon, and otherwise closes it.
static int check_owner(int socket, const char *path, TF_Status *status) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (socket < 0 || (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
                       may_serve(peer.uid, path)))
        return socket;
    close(socket);
    status_format(status, TF_PERMISSION_DENIED,
                  "will not use tfd at %s: another user runs it; stop it, or set TFD_SOCKET", path);
    return -1;
}

// `watch` becomes readable if the daemon exits.
static int await_daemon(const char *path, const char *log, int watch, TF_Status *status) {
    int64_t deadline = monotonic_ns() + (int64_t)DIAL_PATIENCE_S * 1000 * 1000 * 1000;
    int result;
    bool exited;
    do {
        exited = poll(&(struct pollfd){.fd = watch, .events = POLLIN}, 1, START_POLL_MS) > 0;
        result = connect_to(path);
    } while (is_unserved(result) && !exited && monotonic_ns() < deadline);
    if (!is_unserved(result))
        return report(result, path, "try again", status);
    status_format(status, TF_UNAVAILABLE,
                  "cannot reach tfd at %s: the daemon that was started %s; see %s", path,
                  exited ? "has exited" : "does not listen", log);
    return -1;
}

static int start_and_connect(const char *directory, const char *path, TF_Status *status) {
    char log[PATH_MAX];
    snprintf(log, sizeof log, "%s/tfd.log", directory);
    CLEANUP(close_descriptor) int watch = -1;
    return autostart(path, log, &watch, status) ? await_daemon(path, log, watch, status) : -1;
}

// Programs that start together take turns, so that only the first starts a daemon.
static int connect_or_start(const char *directory, const char *path, TF_Status *status) {
    int result = connect_to(path);
    if (!is_unserved(result))
        return report(result, path, "check the socket, or set TFD_SOCKET", status);
    CLEANUP(close_descriptor) int lock = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0)
        return report(-errno, path, "check its directory, or set TFD_SOCKET", status);
    TEMP_FAILURE_RETRY(flock(lock, LOCK_EX));
    result = connect_to(path);
    if (result < 0)
        result = start_and_connect(directory, path, status);
    flock(lock, LOCK_UN); // closing is not enough if another thread has forked
    return result;
}

static int dial_private(char path[static PATH_MAX], TF_Status *status) {
    char directory[DIRECTORY_MAX];
    name_private_directory(directory);
    snprintf(path, PATH_MAX, "%s/tfd.sock", directory);
    const char *setting = secure_getenv("TFD_AUTOSTART");
    bool may_start = !setting || !streq(setting, "0");
    if (may_start && mkdir(directory, 0700) < 0 && errno != EEXIST)
        return report(-errno, path, "its directory cannot be made: set XDG_RUNTIME_DIR", status);
    if (!check_directory(directory, path, status))
        return -1;
    int socket =
        may_start ? connect_or_start(directory, path, status)
                  : report(connect_to(path), path,
                           "start one there with `tfd --socket`, or unset TFD_AUTOSTART", status);
    return check_owner(socket, path, status);
}

int dial(char ret_path[static PATH_MAX], TF_Status *status) {
    const char *chosen = secure_getenv("TFD_SOCKET");
    if (chosen && *chosen) {
        snprintf(ret_path, PATH_MAX, "%s", chosen);
        return report(connect_to(chosen), chosen,
                      "start one there with `tfd --socket`, or unset TFD_SOCKET", status);
    }
    int result = connect_to(SYSTEM_SOCKET);
    if (is_absent(result))
        return dial_private(ret_path, status);
    snprintf(ret_path, PATH_MAX, "%s", SYSTEM_SOCKET);
    int socket =
        report(result, SYSTEM_SOCKET,
               "check that the system's tfd runs and admits this user, or set TFD_SOCKET", status);
    return check_owner(socket, SYSTEM_SOCKET, status);
}
