// The listener, its socket and its workers.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "server/operator.h"
#include "support/suite.h"

#define START_TFD(...) start_tfd((const char *[]){TFD, __VA_ARGS__, NULL})

static const char TFD[] = BUILD_DIR "/bin/tfd";

enum {
    NOBODY = 65534
};

// Its output is added to the scratch file "output".
static pid_t start_tfd(const char **arguments) {
    int output = open(scratch_path("output"), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    pid_t pid = fork();
    ck_assert_int_ge(pid, 0);
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(output, STDOUT_FILENO);
        dup2(output, STDERR_FILENO);
        execv(arguments[0], (char **)arguments);
        _exit(127);
    }
    close(output);
    return pid;
}

static void assert_exits(pid_t pid, int expected, const char *text) {
    int status = 0;
    ck_assert_int_gt(waitpid(pid, &status, 0), 0);
    char *output = read_whole_file(scratch_path("output"), NULL);
    ck_assert_msg(WIFEXITED(status) && WEXITSTATUS(status) == expected && strstr(output, text),
                  "expected %d and \"%s\", got wait status %d and: %s", expected, text, status,
                  output);
    free(output);
}

static bool exists(const char *path) {
    return access(path, F_OK) == 0;
}

START_TEST(options_are_checked) {
    assert_exits(START_TFD("--version"), 0, "tfd " TFD_VERSION "\n");
    assert_exits(START_TFD("--help"), 0, "--exit-when-idle SECONDS");
    assert_exits(START_TFD("--frobnicate"), 2, "Try 'tfd --help'");
    assert_exits(START_TFD("stray"), 2, "'stray' is not an option");
    assert_exits(START_TFD("--exit-when-idle", "nan"), 2, "'nan' is not a positive time");
    assert_exits(START_TFD("--mode", "999"), 2, "'999' is not a mode");
    assert_exits(START_TFD("--socket", scratch_path("no/directory")), 1, "No such file");
    char long_path[200] = {0};
    assert_exits(START_TFD("--socket", memset(long_path, 'x', 108)), 1, "1 to 107 bytes");
}
END_TEST

START_TEST(a_live_socket_or_another_file_is_never_replaced) {
    assert_exits(START_TFD("--socket", daemon_socket_path()), 1, "another daemon is listening");
    ck_assert_int_eq(unlink(scratch_path("tfd.sock.lock")), 0);
    assert_exits(START_TFD("--socket", daemon_socket_path()), 1, "another daemon is listening");
    Peer peer = peer_connect();
    peer_close(&peer);

    const char *file = scratch_write("precious", "data", 4);
    assert_exits(START_TFD("--socket", file), 1, "other than a socket");
    ck_assert(exists(file) && !exists(scratch_path("precious.lock")));
}
END_TEST

START_TEST(daemons_started_at_once_on_a_stale_socket_end_as_one) {
    enum {
        DAEMONS = 4
    };
    const char *path = daemon_socket_path();
    daemon_kill();
    ck_assert(exists(path));

    pid_t pids[DAEMONS];
    for (int i = 0; i < DAEMONS; i++)
        pids[i] = START_TFD("--socket", path, "--mode", "640");
    for (int i = 1; i < DAEMONS; i++)
        assert_exits(-1, 1, "another daemon is listening");
    Peer peer = peer_connect();
    struct stat file;
    ck_assert(stat(path, &file) == 0 && (file.st_mode & 0777) == 0640);

    for (int i = 0; i < DAEMONS; i++)
        if (waitpid(pids[i], NULL, WNOHANG) == 0)
            kill(pids[i], SIGINT);
    assert_exits(-1, 0, "");
    ck_assert(!exists(path));
    peer_close(&peer);
}
END_TEST

static void assert_cancelled_and_closed(Peer *peer) {
    assert_reply(peer_receive(peer), TF_CANCELLED, "shutting down");
    ck_assert_ptr_null(peer_receive(peer));
}

START_TEST(sigterm_ends_runs_and_removes_the_socket) {
    Peer peer = peer_open_session();
    Peer lane = peer_open_lane(&peer);
    peer_start(&peer, ENDLESS_RUN());
    peer_start(&lane, ENDLESS_RUN());
    AWAIT(peer_stats(&peer).requests == 2);
    daemon_stop();
    assert_cancelled_and_closed(&peer);
    assert_reply(peer_receive(&lane), TF_CANCELLED, "shutting down");
    ck_assert(!exists(daemon_socket_path()) && !exists(scratch_path("tfd.sock.lock")));
    char *log = read_whole_file(scratch_path("tfd.log"), NULL);
    ck_assert_str_eq(log, "");
    free(log);
    peer_close(&lane);
    peer_close(&peer);
}
END_TEST

START_TEST(a_dead_worker_is_replaced_and_its_waiting_clients_kept) {
    Peer peer = peer_open_session();
    Peer lane = peer_open_lane(&peer);
    pid_t worker = (pid_t)peer_stats(&peer).worker_pid;
    suspend(worker);
    Peer waiting = peer_dial(daemon_socket_path());
    reload_with(""); // which the listener gets to after it has offered that to the worker
    ck_assert_int_eq(kill(worker, SIGKILL), 0);

    ck_assert_ptr_null(peer_receive(&peer));
    ck_assert_ptr_null(peer_receive(&lane));
    assert_success(peer_call(&waiting, HELLO));
    ck_assert_int_ne(peer_stats(&waiting).worker_pid, worker);
    peer_close(&waiting);
    peer_close(&lane);
    peer_close(&peer);
}
END_TEST

START_TEST(a_worker_ends_with_its_listener) {
    Peer peer = peer_open_session();
    peer_start(&peer, ENDLESS_RUN());
    pid_t worker = (pid_t)peer_stats(&peer).worker_pid;
    ck_assert_int_eq(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    ck_assert_int_eq(kill(daemon_pid(), SIGKILL), 0);
    ck_assert_ptr_null(peer_receive(&peer));
    int status = -1;
    AWAIT(waitpid(worker, &status, 0) == worker);
    ck_assert_int_eq(status, 0);
    daemon_kill();
    peer_close(&peer);
}
END_TEST

START_TEST(a_worker_has_the_openmp_settings) {
    Peer peer = peer_connect();
    pid_t worker = (pid_t)peer_stats(&peer).worker_pid;
    static char environment[1 << 20];
    size_t size = read_proc(worker, "environ", environment, sizeof environment);
    const char *settings[] = {"OMP_NUM_THREADS=1", "OMP_WAIT_POLICY=active",
                              "GOMP_SPINCOUNT=10000"};
    for (int i = 0; i < 3; i++)
        ck_assert(memmem(environment, size, settings[i], strlen(settings[i]) + 1));
    peer_close(&peer);
}
END_TEST

// Waits until the fixture's daemon is in one of those states, and leaves it there to be waited for.
static siginfo_t await_daemon(int states) {
    siginfo_t change = {0};
    ck_assert_int_eq(waitid(P_PID, (id_t)daemon_pid(), &change, states | WNOWAIT), 0);
    return change;
}

static void assert_daemon_leaves(void) {
    await_daemon(WEXITED);
    ck_assert(!exists(daemon_socket_path()));
}

// The idle time is set once a client is there, so that no test has to connect within it.
static Peer connect_and_limit_idling(void) {
    Peer peer = peer_connect();
    reload_with("exit_when_idle = 0.1");
    return peer;
}

static void outlast_idle_time(void) {
    usleep(300000);
}

START_TEST(a_daemon_that_keeps_an_object_is_not_idle) {
    Peer peer = connect_and_limit_idling();
    Tfd__Tensor *value = MESSAGE(Tensor, tensor, TF_UINT8, .content = BYTES("1"));
    assert_success(peer_call(&peer, MESSAGE(Publish, publish, BYTES("x"), value, .keep = true)));
    peer_close(&peer);
    outlast_idle_time();
    peer = peer_connect();
    assert_success(peer_call(&peer, MESSAGE(Remove, remove, BYTES("x"))));
    peer_close(&peer);
    assert_daemon_leaves();
}
END_TEST

START_TEST(a_daemon_with_a_silent_client_is_not_idle) {
    Peer peer = connect_and_limit_idling();
    outlast_idle_time();
    AWAIT_STATS(&peer, .connections = 1);
    ck_assert(exists(daemon_socket_path()));
    peer_close(&peer);
    assert_daemon_leaves();
}
END_TEST

// False if the daemon was quicker, and has given up its socket.
static bool suspend_idle_daemon(void) {
    Peer peer = connect_and_limit_idling();
    peer_close(&peer);
    usleep(20000); // for its idle time to begin
    ck_assert_int_eq(kill(daemon_pid(), SIGSTOP), 0);
    await_daemon(WSTOPPED | WEXITED);
    if (exists(daemon_socket_path()))
        return true;
    ck_assert_int_eq(kill(daemon_pid(), SIGCONT), 0);
    return false;
}

// It wakes to find that its time has run out, and that a client is in the backlog.
START_TEST(an_idle_daemon_serves_whoever_has_connected) {
    while (!suspend_idle_daemon())
        restart_with("");
    Peer peer = peer_dial(daemon_socket_path());
    outlast_idle_time();
    ck_assert_int_eq(kill(daemon_pid(), SIGCONT), 0);
    assert_success(peer_call(&peer, HELLO));
    peer_close(&peer);
    assert_daemon_leaves();
}
END_TEST

START_TEST(each_user_has_a_worker_of_their_own) {
    restart_with("allow_users = 65534");
    Peer root = peer_open_session();
    ck_assert_int_eq(chmod(scratch_dir(), 0711), 0);
    ck_assert_int_eq(seteuid(NOBODY), 0);
    Peer nobody = peer_connect();
    ck_assert_int_eq(seteuid(0), 0);

    Tfd__Stats stats = peer_stats(&nobody);
    ck_assert(stats.connections == 1 && stats.sessions == 0);
    char path[32];
    snprintf(path, sizeof path, "/proc/%u", stats.worker_pid);
    struct stat process;
    ck_assert(stat(path, &process) == 0 && process.st_uid == NOBODY);

    ck_assert_int_eq(kill((pid_t)stats.worker_pid, SIGKILL), 0);
    ck_assert_ptr_null(peer_receive(&nobody));
    assert_runs(&root, 1);
    peer_close(&nobody);
    peer_close(&root);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = NULL;
    Suite *suite = suite_with_daemon("server/processes", &tests);
    tcase_add_test(tests, options_are_checked);
    tcase_add_test(tests, a_live_socket_or_another_file_is_never_replaced);
    tcase_add_test(tests, daemons_started_at_once_on_a_stale_socket_end_as_one);
    tcase_add_test(tests, sigterm_ends_runs_and_removes_the_socket);
    tcase_add_test(tests, a_dead_worker_is_replaced_and_its_waiting_clients_kept);
    tcase_add_test(tests, a_worker_ends_with_its_listener);
    tcase_add_test(tests, a_worker_has_the_openmp_settings);
    tcase_add_test(tests, a_daemon_that_keeps_an_object_is_not_idle);
    tcase_add_test(tests, a_daemon_with_a_silent_client_is_not_idle);
    tcase_add_test(tests, an_idle_daemon_serves_whoever_has_connected);
    if (geteuid() == 0)
        tcase_add_test(tests, each_user_has_a_worker_of_their_own);
    else
        puts("server/processes: a test is SKIPPED, as it needs root");
    return suite;
}
