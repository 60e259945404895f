// Settings, stopping, and what systemd expects. The test itself plays systemd's part.
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "proto/cpus.h"
#include "server/operator.h"
#include "support/affine.h"
#include "support/footprint.h"
#include "support/shell.h"
#include "support/stats.h"
#include "support/suite.h"

START_TEST(check_config_names_what_is_wrong) {
    assert_prints(shell("tfd --check-config --config tfd.conf"), "tfd.conf is valid\n");
    assert_fails(shell("tfd -t -c absent"), 2, "absent: No such file");
    assert_fails(shell("tfd -t -c ."), 2, "Is a directory");
    assert_fails(shell("tfd -t -c tfd.conf --user-queue x"), 2, "--user-queue: 'x' is not");
    assert_fails(shell("tfd -t -c tfd.conf --allow-groups no-such"), 2, "no group 'no-such'");
    daemon_configure("colour = \033[31m");
    assert_fails(shell("CONFIGURATION_DIRECTORY=$PWD tfd -t"), 2,
                 "tfd.conf:3: there is no setting");
    assert_fails(shell("tfd -c tfd.conf -s other.sock"), 2, "tfd.conf:3");
}
END_TEST

START_TEST(a_reload_reaches_workers_and_a_bad_one_changes_nothing) {
    Peer peer = peer_open_session();
    reload_with("user_memory = 1G\nmode = 611");
    ck_assert_double_eq(peer_metric(&peer, "tfd_memory_limit_bytes{user=\"%u\"}", geteuid()),
                        1 << 30);
    ck_assert_int_eq(times_logged("only a restart changes 'mode'"), 1);

    reload_with("user_memory = 2G\nuser_threads = many");
    ck_assert_int_eq(times_logged("tfd.conf:4: user_threads: 'many' is not"), 1);
    ck_assert_double_eq(peer_metric(&peer, "tfd_memory_limit_bytes{user=\"%u\"}", geteuid()),
                        1 << 30);
    assert_runs(&peer, 1);
    peer_close(&peer);
}
END_TEST

START_TEST(every_thread_of_a_worker_is_confined) {
    restart_with("worker_confinement = full");
    Peer peer = peer_open_session(), lane = peer_open_lane(&peer);
    assert_runs(&peer, 1);
    assert_runs(&lane, 1);
    TestModel model = open_test_graph("affine");
    assert_affine_works(&model, 1000000, 1); // enough to start the team's members

    pid_t worker = (pid_t)peer_stats(&peer).worker_pid;
    ck_assert_int_ge(count_threads_with(worker, "Name:\ttfd-lane\n"), 1);
    if (cpus_available() > 1 && !IS_SANITIZED) // ThreadSanitizer's build has no team
        ck_assert_int_ge(count_threads_with(worker, "Name:\ttfd-team\n"), 2);
    ck_assert_int_ge(count_threads_with(worker, "Seccomp:\t2\n"), 5);
    ck_assert_int_eq(count_threads_with(worker, "Seccomp:\t0\n"), 0);
    ck_assert_int_eq(count_threads_with(worker, "NoNewPrivs:\t0\n"), 0);
    char status[8192] = {0};
    read_proc(worker, "status", status, sizeof status - 1);
    ck_assert(strstr(status, "CapPrm:\t0000000000000000"));
    close_test_model(&model);
    peer_close(&lane);
    peer_close(&peer);
}
END_TEST

// The errno, or 0. It sets this thread's capabilities aside, since they would open any process.
static int open_memory_map_unprivileged(pid_t pid) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = {0},
                                  idle[_LINUX_CAPABILITY_U32S_3];
    ck_assert_int_eq(syscall(SYS_capget, &header, held), 0);
    for (int i = 0; i < _LINUX_CAPABILITY_U32S_3; i++)
        idle[i] = (struct __user_cap_data_struct){0, held[i].permitted, held[i].inheritable};
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    ck_assert_int_eq(syscall(SYS_capset, &header, idle), 0);
    int file = open(path, O_RDONLY), error = file < 0 ? errno : 0;
    ck_assert_int_eq(syscall(SYS_capset, &header, held), 0);
    if (file >= 0)
        close(file);
    return error;
}

START_TEST(its_own_account_can_look_only_into_a_debuggable_worker) {
    bool is_debuggable = _i;
    restart_with(is_debuggable ? "worker_confinement = debuggable" : "worker_confinement = full");
    Peer peer = peer_connect();
    ck_assert_int_eq(open_memory_map_unprivileged((pid_t)peer_stats(&peer).worker_pid),
                     is_debuggable ? 0 : EACCES);
    peer_close(&peer);
}
END_TEST

static void answer_not_found(Peer *peer, uint64_t id) {
    peer_send(peer, id, MESSAGE(Answer, answer, .code = TF_NOT_FOUND), -1);
}

START_TEST(stopping_lets_requests_finish_and_takes_no_new_ones) {
    restart_with("stop_grace_seconds = 1000");
    Peer idle = peer_connect(), asked = peer_open_session(), busy = peer_open_session();
    uint64_t load = peer_call(&asked, DESCRIBE_ANYTHING)->id;
    peer_start(&busy, ENDLESS_RUN());
    AWAIT(peer_stats(&busy).requests == 2);

    ck_assert_int_eq(kill(daemon_pid(), SIGTERM), 0);
    ck_assert_ptr_null(peer_receive(&idle));
    ck_assert(!socket_accepts(daemon_socket_path()));
    assert_reply(peer_call(&busy, ENDLESS_RUN()), TF_UNAVAILABLE, "shutting down");
    assert_runs(&asked, 1); // as a callback might
    do
        answer_not_found(&asked, load);
    while (peer_receive(&asked)->kind_case == TFD__RESPONSE__KIND_EVENT);
    assert_reply(asked.response, TF_NOT_FOUND, "model");
    ck_assert_ptr_null(peer_receive(&asked));

    ck_assert_uint_eq(peer_stats(&busy).runs, 1);
    daemon_stop(); // a second signal
    assert_reply(peer_receive(&busy), TF_CANCELLED, "shutting down");
    peer_close(&idle);
    peer_close(&asked);
    peer_close(&busy);
}
END_TEST

START_TEST(what_outlasts_the_grace_period_is_cancelled) {
    restart_with("stop_grace_seconds = 0.1");
    Peer peer = peer_open_session();
    peer_start(&peer, ENDLESS_RUN());
    AWAIT(peer_stats(&peer).requests == 1);
    daemon_stop();
    assert_reply(peer_receive(&peer), TF_CANCELLED, "shutting down");
    peer_close(&peer);
}
END_TEST

START_TEST(a_worker_that_is_told_to_stop_makes_way_for_another) {
    restart_with("stop_grace_seconds = 1000");
    Peer idle = peer_connect(), busy = peer_open_session();
    uint64_t run = peer_start(&busy, ENDLESS_RUN());
    pid_t worker = (pid_t)peer_stats(&busy).worker_pid;
    ck_assert_int_eq(kill(worker, SIGTERM), 0);
    ck_assert_ptr_null(peer_receive(&idle));
    Peer later = peer_connect();
    ck_assert_int_ne(peer_stats(&later).worker_pid, worker);
    peer_send(&busy, 0, MESSAGE(Cancel, cancel, run), -1);
    assert_reply(peer_receive(&busy), TF_CANCELLED, "was cancelled");
    peer_close(&idle);
    peer_close(&busy);
    peer_close(&later);
}
END_TEST

START_TEST(a_stuck_worker_is_killed) {
    Peer peer = peer_connect();
    suspend((pid_t)peer_stats(&peer).worker_pid);
    reload_with("worker_timeout_seconds = 0.05");
    ck_assert_ptr_null(peer_receive(&peer));
    peer_close(&peer);
    reload_with("");
    peer = peer_connect();
    ck_assert(peer_has_seen(&peer, "problem", "stuck for worker_timeout_seconds"));
    AWAIT(peer_metric(&peer, "tfd_worker_deaths_total{user=\"%u\"}", geteuid()) == 1);
    peer_close(&peer);
}
END_TEST

// Each new connection gives the listener a short-lived thread, to which a signal could go astray.
START_TEST(every_dead_worker_is_reaped_even_if_sigchld_was_ignored) {
    enum {
        DEATHS = 10 // fewer than the log takes in a second
    };
    daemon_stop();
    signal(SIGCHLD, SIG_IGN);
    daemon_setup();
    signal(SIGCHLD, SIG_DFL);
    for (int i = 0; i < DEATHS; i++) {
        Peer peer = peer_connect();
        pid_t worker = (pid_t)peer_stats(&peer).worker_pid;
        ck_assert_int_eq(kill(worker, SIGKILL), 0);
        AWAIT(socket_accepts(daemon_socket_path()) && kill(worker, 0) < 0);
        peer_close(&peer);
    }
    AWAIT(times_logged("died: Killed") == DEATHS);
}
END_TEST

static void await_notice(int notices, const char *text) {
    char notice[256];
    do
        ck_assert_int_gt(read(notices, memset(notice, 0, sizeof notice), sizeof notice - 1), 0);
    while (!strstr(notice, text));
}

START_TEST(systemd_is_told_of_each_state) {
    int notices = bind_to(scratch_path("notify"), SOCK_DGRAM);
    setenv("NOTIFY_SOCKET", scratch_path("notify"), 1);
    setenv("WATCHDOG_USEC", "300000", 1);
    daemon_restart();
    await_notice(notices, "READY=1");
    await_notice(notices, "WATCHDOG=1");
    await_notice(notices, "WATCHDOG=1");
    daemon_configure("nonsense");
    ck_assert_int_eq(kill(daemon_pid(), SIGHUP), 0);
    await_notice(notices, "RELOADING=1");
    await_notice(notices, "READY=1\nSTATUS=The last reload failed");
    ck_assert_int_eq(kill(daemon_pid(), SIGTERM), 0);
    await_notice(notices, "STOPPING=1");
    close(notices);
}
END_TEST

static pid_t activate(int listener) {
    const char *config = scratch_path("tfd.conf");
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        fcntl(dup2(listener, 3), F_SETFD, 0);
        execlp("sh", "sh", "-c", "LISTEN_PID=$$ LISTEN_FDS=1 exec \"$0\" -c \"$1\" -i 0.2",
               BUILD_DIR "/bin/tfd", config, NULL);
        _exit(127);
    }
    return pid;
}

START_TEST(an_inherited_socket_outlasts_each_daemon) {
    const char *path = scratch_path("systemd.sock");
    int listener = bind_to(path, SOCK_STREAM);
    ck_assert_int_eq(listen(listener, 8), 0);
    for (int i = 0; i < 2; i++) {
        Peer peer = peer_dial(path);
        pid_t daemon = activate(listener);
        assert_success(peer_call(&peer, HELLO));
        assert_fails(shell("tfd -c tfd.conf -s systemd.sock"), 1, "another daemon is listening");
        peer_close(&peer);
        assert_child_succeeds(daemon);
    }
    close(listener);
}
END_TEST

START_TEST(a_stuck_worker_does_not_keep_the_daemon_from_stopping) {
    Peer peer = peer_connect();
    suspend((pid_t)peer_stats(&peer).worker_pid);
    daemon_stop();
    ck_assert_ptr_null(peer_receive(&peer));
    ck_assert_int_eq(times_logged("died: Killed"), 1);
    peer_close(&peer);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = NULL;
    Suite *suite = suite_with_daemon("server/service", &tests);
    tcase_add_checked_fixture(tests, shell_setup, shell_teardown);
    tcase_add_test(tests, check_config_names_what_is_wrong);
    tcase_add_test(tests, a_reload_reaches_workers_and_a_bad_one_changes_nothing);
    tcase_add_test(tests, every_thread_of_a_worker_is_confined);
    tcase_add_loop_test(tests, its_own_account_can_look_only_into_a_debuggable_worker, 0, 2);
    tcase_add_test(tests, stopping_lets_requests_finish_and_takes_no_new_ones);
    tcase_add_test(tests, what_outlasts_the_grace_period_is_cancelled);
    tcase_add_test(tests, a_worker_that_is_told_to_stop_makes_way_for_another);
    tcase_add_test(tests, a_stuck_worker_is_killed);
    tcase_add_test(tests, every_dead_worker_is_reaped_even_if_sigchld_was_ignored);
    tcase_add_test(tests, systemd_is_told_of_each_state);
    tcase_add_test(tests, an_inherited_socket_outlasts_each_daemon);
    tcase_add_test(tests, a_stuck_worker_does_not_keep_the_daemon_from_stopping);
    return suite;
}
