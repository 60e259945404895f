#include "support/daemon.h"

#include <check.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

static const char PROGRAM[] = BUILD_DIR "/bin/tfd";
static const char LOG_NAME[] = "tfd.log";
static const char CONFIG_NAME[] = "tfd.conf";

static pid_t listener;
// A tee that shows and keeps the daemon's stderr. It ends only when the last worker has.
static pid_t logger;

pid_t daemon_pid(void) {
    return listener;
}

const char *daemon_socket_path(void) {
    return scratch_path("tfd.sock");
}

bool socket_accepts(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool accepted = connect(fd, (struct sockaddr *)&address, sizeof address) == 0;
    close(fd);
    return accepted;
}

static bool leads_to_daemon(int descriptor) {
    struct sockaddr_un peer = {0};
    return getpeername(descriptor, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) == 0 &&
           peer.sun_family == AF_UNIX && strcmp(peer.sun_path, daemon_socket_path()) == 0;
}

void daemon_await_hang_up(void) {
    for (int descriptor = 0; descriptor < FD_SETSIZE; descriptor++)
        while (leads_to_daemon(descriptor) &&
               poll(&(struct pollfd){.fd = descriptor, .events = POLLRDHUP}, 1, 10) <= 0)
            continue;
}

// Each process leads a group of its own, so the daemon can be killed together with its workers, and
// the logger can finish a crash report after Check has killed the failed test's group.
static pid_t spawn(const char *const argv[], int input, int output, int signal_if_orphaned) {
    pid_t pid = fork();
    ck_assert_int_ge(pid, 0);
    if (pid > 0)
        return pid;
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, signal_if_orphaned);
    signal(SIGTTOU, SIG_IGN);
    dup2(input, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    closefrom(STDERR_FILENO + 1);
    execvp(argv[0], (char *const *)argv);
    perror(argv[0]);
    _exit(127);
}

// Only root can look into the /proc of a worker that is not dumpable, and tests do.
void daemon_configure(const char *lines) {
    char text[1024];
    int size = snprintf(text, sizeof text, "stop_grace_seconds = 0\nworker_confinement = %s\n%s\n",
                        geteuid() == 0 ? "full" : "debuggable", lines);
    ck_assert_int_lt(size, sizeof text);
    scratch_write(CONFIG_NAME, text, (size_t)size);
}

void daemon_setup(void) {
    ck_assert_msg(!listener, "the daemon is already running");
    const char *path = daemon_socket_path();
    ck_assert_int_eq(setenv("TFD_SOCKET", path, 1), 0);

    const char *config = scratch_path(CONFIG_NAME);
    if (access(config, F_OK) < 0)
        daemon_configure("");

    int log[2];
    ck_assert_int_eq(pipe2(log, O_CLOEXEC), 0);
    const char *tee[] = {"tee", "-a", scratch_write(LOG_NAME, "", 0), NULL};
    const char *tfd[] = {PROGRAM, "--socket", path, "--config", config, NULL};
    logger = spawn(tee, log[0], STDERR_FILENO, 0);
    listener = spawn(tfd, STDIN_FILENO, log[1], SIGKILL);
    close(log[0]);
    close(log[1]);

    // Check writes each assertion to a file, whose size must not depend on how long this takes.
    while (!socket_accepts(path)) {
        if (waitpid(listener, NULL, WNOHANG) != 0)
            ck_abort_msg("tfd ended before it listened");
        usleep(2000);
    }
}

// Returns the listener's wait status, once its workers have ended too.
static int wait_for_daemon(void) {
    int status;
    ck_assert_int_eq(waitpid(listener, &status, 0), listener);
    ck_assert_int_eq(waitpid(logger, NULL, 0), logger);
    listener = logger = 0;

    char *log = read_whole_file(scratch_path(LOG_NAME), NULL);
    bool clean = !strstr(log, "Sanitizer") && !strstr(log, "runtime error:");
    free(log);
    ck_assert_msg(clean, "a sanitizer reported on tfd: see %s", scratch_path(LOG_NAME));
    return status;
}

void daemon_stop(void) {
    ck_assert_msg(listener, "the daemon is not running");
    ck_assert_int_eq(kill(listener, SIGTERM), 0);
    int status = wait_for_daemon();
    ck_assert_msg(!WIFSIGNALED(status), "tfd died of signal %d", WTERMSIG(status));
    ck_assert_msg(WEXITSTATUS(status) == 0, "tfd exited with %d", WEXITSTATUS(status));
}

// A dying worker may close its stderr before its sockets, so this adopts the workers and waits.
void daemon_kill(void) {
    ck_assert_msg(listener, "the daemon is not running");
    pid_t group = listener;
    ck_assert_int_eq(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    ck_assert_int_eq(kill(-group, SIGKILL), 0);
    wait_for_daemon();
    while (waitpid(-group, NULL, 0) > 0)
        continue;
    ck_assert_int_eq(prctl(PR_SET_CHILD_SUBREAPER, 0), 0);
}

void daemon_restart(void) {
    if (listener)
        daemon_stop();
    daemon_setup();
}

void daemon_teardown(void) {
    if (listener)
        daemon_stop();
    scratch_remove();
}
