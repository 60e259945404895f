// Finding, starting and talking to the daemon as a guest in someone else's process.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/api.h"
#include "support/daemon.h"
#include "support/stats.h"
#include "support/suite.h"

static void assert_unreachable(TF_Code code, const char *path, const char *advice) {
    TF_Status *status = TF_NewStatus();
    ck_assert_int_eq(TFD_GetStat(TFD_STAT_CONNECTIONS, status), -1);
    assert_status(status, code, path);
    assert_status(status, code, advice);
    TF_DeleteStatus(status);
}

// Loads a model, and passes it a tensor that is large enough for shared memory.
static void assert_served(int runs) {
    enum {
        ROWS = 20000
    };
    TestModel model = open_saved_model("tests/models/tf2");
    TF_Tensor *x = make_floats(NULL, DIMS(ROWS, 2));
    for (int i = 0; i < runs; i++) {
        ((float *)TF_TensorData(x))[2 * ROWS - 1] = (float)i;
        TF_Tensor *y = must_fetch(&model, "StatefulPartitionedCall", FEEDS({"serve_x", x}));
        ck_assert_float_eq(((float *)TF_TensorData(y))[2 * ROWS - 1], 4.0f * (float)i + 20);
        TF_DeleteTensor(y);
    }
    TF_DeleteTensor(x);
    close_test_model(&model);
}

static struct sockaddr_un address_of(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    return address;
}

static int connect_to(const char *path) {
    struct sockaddr_un address = address_of(path);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ck_assert_int_eq(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    return fd;
}

static int listen_at(const char *path) {
    struct sockaddr_un address = address_of(path);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ck_assert_int_eq(bind(fd, (struct sockaddr *)&address, sizeof address), 0);
    ck_assert_int_eq(listen(fd, 8), 0);
    return fd;
}

// ---- A daemon at $TFD_SOCKET ----

START_TEST(a_named_socket_is_the_only_one_tried_and_is_tried_again) {
    daemon_stop();
    setenv("XDG_RUNTIME_DIR", scratch_dir(), 1);
    TF_DeleteGraph(TF_NewGraph());
    assert_unreachable(TF_UNAVAILABLE, daemon_socket_path(), "tfd --socket");
    ck_assert_int_lt(access(scratch_path("tfd"), F_OK), 0);
    daemon_restart();
    assert_served(1);
}
END_TEST

START_TEST(the_transport_decides_whether_memory_is_shared) {
    setenv("TFD_TRANSPORT", _i ? "socket" : "", 1);
    assert_served(2);
    ck_assert_int_eq(daemon_stat(TFD_STAT_REGIONS) == 0, _i);
}
END_TEST

START_TEST(an_unknown_stat_is_unimplemented) {
    TF_Status *status = TF_NewStatus();
    ck_assert_int_eq(TFD_GetStat((TFD_Stat)1000, status), -1);
    assert_status(status, TF_UNIMPLEMENTED, "1000");
    TF_DeleteStatus(status);
}
END_TEST

// Copies bytes both ways, as socat does, and so drops descriptors.
static void relay(int client, int daemon) {
    struct pollfd ends[] = {{.fd = client, .events = POLLIN}, {.fd = daemon, .events = POLLIN}};
    char bytes[4096];
    while (poll(ends, 2, -1) > 0) {
        int from = ends[0].revents ? 0 : 1;
        ssize_t count = read(ends[from].fd, bytes, sizeof bytes);
        if (count <= 0 || write(ends[!from].fd, bytes, (size_t)count) != count)
            return;
    }
}

START_TEST(everything_works_through_a_relay_that_drops_descriptors) {
    int listener = listen_at(scratch_path("relay.sock"));
    pid_t child = fork();
    if (child == 0) {
        relay(accept(listener, NULL, NULL), connect_to(daemon_socket_path()));
        _exit(0);
    }
    setenv("TFD_SOCKET", scratch_path("relay.sock"), 1);
    assert_served(2);
    ck_assert_int_eq(daemon_stat(TFD_STAT_REGIONS), 0);
    daemon_stop();
    assert_child_succeeds(child);
}
END_TEST

static void *greet_in_another_protocol(void *listener) {
    static const char greeting[] = "\3\0\0\0\xff\xff\xff";
    for (int fd; (fd = accept(*(int *)listener, NULL, NULL)) >= 0; close(fd))
        send(fd, greeting, sizeof greeting - 1, MSG_NOSIGNAL);
    return NULL;
}

START_TEST(a_peer_that_is_not_tfd_is_unavailable) {
    int listener = listen_at(scratch_path("other.sock"));
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, greet_in_another_protocol, &listener), 0);
    setenv("TFD_SOCKET", scratch_path("other.sock"), 1);
    assert_unreachable(TF_UNAVAILABLE, scratch_path("other.sock"), "lost the connection");
    shutdown(listener, SHUT_RDWR);
    pthread_join(thread, NULL);
}
END_TEST

static volatile sig_atomic_t signal_count;

static void count_signal(int number) {
    (void)number;
    signal_count++;
}

START_TEST(signals_interrupt_no_call) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_signal}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    while (signal_count < 200)
        assert_served(20);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}
END_TEST

START_TEST(descriptors_are_close_on_exec_and_off_the_standard_streams) {
    bool was_open[256];
    close(STDIN_FILENO);
    for (int fd = 0; fd < 256; fd++)
        was_open[fd] = fcntl(fd, F_GETFD) >= 0;
    assert_served(1);
    ck_assert_int_lt(fcntl(STDIN_FILENO, F_GETFD), 0);
    for (int fd = 0; fd < 256; fd++)
        ck_assert(was_open[fd] || fcntl(fd, F_GETFD) != 0);
}
END_TEST

START_TEST(a_limit_on_file_size_only_turns_shared_memory_off) {
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){60000, 60000}), 0);
    assert_served(2);
    ck_assert_int_eq(daemon_stat(TFD_STAT_REGIONS), 0);
}
END_TEST

START_TEST(a_fifo_in_a_model_is_refused_without_waiting) {
    ck_assert_int_eq(mkfifo(scratch_path("saved_model.pb"), 0600), 0);
    TF_Status *status = TF_NewStatus();
    TFD_DescribeSavedModel(scratch_dir(), &(TF_Buffer){0}, status);
    assert_status(status, TF_FAILED_PRECONDITION, "not a regular file");
    TF_DeleteStatus(status);
}
END_TEST

// ---- A daemon that the library starts ----

static const char *private_socket;

static void autostart_setup(void) {
    unsetenv("TFD_SOCKET");
    unsetenv("TFD_AUTOSTART");
    unsetenv("TFD_DAEMON");
    setenv("XDG_RUNTIME_DIR", scratch_dir(), 1);
    private_socket = scratch_path("tfd/tfd.sock");
}

static pid_t started_daemon(void) {
    int fd = connect_to(private_socket);
    struct ucred peer;
    ck_assert_int_eq(getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}), 0);
    close(fd);
    return peer.pid;
}

// Sends the signal to `target`, and waits for the end of `process`, which is no child of this one.
static void signal_and_await(pid_t target, int number, pid_t process) {
    int watch = (int)syscall(SYS_pidfd_open, process, 0);
    ck_assert_int_ge(watch, 0);
    ck_assert_int_eq(kill(target, number), 0);
    ck_assert_int_eq(poll(&(struct pollfd){.fd = watch, .events = POLLIN}, 1, -1), 1);
    close(watch);
}

// The daemon removes its own files first.
static void autostart_teardown(void) {
    if (socket_accepts(private_socket)) {
        pid_t daemon = started_daemon();
        signal_and_await(daemon, SIGTERM, daemon);
    }
    scratch_remove();
}

START_TEST(the_daemon_that_is_started_is_detached) {
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGTERM); // the teardown's, which would not arrive if this were inherited
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    signal(SIGCHLD, count_signal);
    assert_served(1);

    ck_assert_int_eq(signal_count, 0);
    ck_assert(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD);
    close(ends[1]);
    ck_assert_int_eq(read(ends[0], &(char){0}, 1), 0);
    pid_t daemon = started_daemon();
    ck_assert_int_eq(getsid(daemon), daemon);
    char link[64], directory[PATH_MAX];
    snprintf(link, sizeof link, "/proc/%d/cwd", daemon);
    ck_assert_pstr_eq(realpath(link, directory), "/");
    struct stat info;
    ck_assert(stat(scratch_path("tfd"), &info) == 0 && (info.st_mode & 0777) == 0700);
}
END_TEST

START_TEST(programs_that_start_together_all_get_a_daemon) {
    pid_t children[4];
    for (int i = 0; i < 4; i++) {
        children[i] = fork();
        if (children[i] == 0) {
            assert_served(1);
            _exit(0);
        }
    }
    for (int i = 0; i < 4; i++)
        assert_child_succeeds(children[i]);
}
END_TEST

START_TEST(a_daemon_that_was_killed_is_replaced) {
    assert_served(1);
    pid_t first = started_daemon(), worker = (pid_t)daemon_stat(TFD_STAT_WORKER_PID);
    signal_and_await(-first, SIGKILL, worker);
    while (socket_accepts(private_socket))
        usleep(2000);
    assert_served(1);
    ck_assert_int_ne(started_daemon(), first);
}
END_TEST

START_TEST(a_path_may_be_longer_than_a_socket_address) {
    char name[200] = {0};
    memset(name, 'd', sizeof name - 1);
    ck_assert_int_eq(mkdir(scratch_path(name), 0700), 0);
    ck_assert_int_eq(symlink(name, scratch_path("short")), 0);
    setenv("XDG_RUNTIME_DIR", scratch_path(name), 1);
    private_socket = scratch_path("short/tfd/tfd.sock");
    assert_served(1);
    ck_assert(socket_accepts(private_socket));
}
END_TEST

START_TEST(starting_can_be_turned_off) {
    setenv("TFD_AUTOSTART", "0", 1);
    assert_unreachable(TF_UNAVAILABLE, private_socket, "TFD_AUTOSTART");
    ck_assert_int_lt(access(scratch_path("tfd"), F_OK), 0);
}
END_TEST

START_TEST(a_daemon_that_does_not_start_is_reported) {
    setenv("TFD_DAEMON", scratch_path("absent"), 1);
    assert_unreachable(TF_UNAVAILABLE, private_socket, scratch_path("absent"));
    setenv("TFD_DAEMON", "false", 1);
    assert_unreachable(TF_UNAVAILABLE, private_socket, scratch_path("tfd/tfd.log"));
}
END_TEST

START_TEST(a_directory_that_is_not_private_is_refused) {
    ck_assert_int_eq(mkdir(scratch_path("tfd"), 0700), 0);
    ck_assert_int_eq(chmod(scratch_path("tfd"), 0777), 0);
    assert_unreachable(TF_PERMISSION_DENIED, private_socket, "mode 700");
    ck_assert_int_eq(rmdir(scratch_path("tfd")), 0);
    ck_assert_int_eq(symlink(".", scratch_path("tfd")), 0);
    assert_unreachable(TF_PERMISSION_DENIED, private_socket, "mode 700");
}
END_TEST

// The kernel names as a socket's owner whoever made it listen.
START_TEST(another_users_daemon_is_refused_and_told_nothing) {
    enum {
        STRANGER = 61001
    };
    setenv("TFD_AUTOSTART", _i ? "1" : "0", 1);
    ck_assert_int_eq(mkdir(scratch_path("tfd"), 0700), 0);
    int listener = listen_at(private_socket);
    ck_assert(seteuid(STRANGER) == 0 && listen(listener, 8) == 0 && seteuid(0) == 0);
    assert_unreachable(TF_PERMISSION_DENIED, private_socket, "another user runs it");
    int visitor = accept(listener, NULL, NULL);
    ck_assert_int_eq(read(visitor, &(char){0}, 1), 0);
    close(visitor);
    close(listener);
}
END_TEST

static TCase *named_socket_tests(void) {
    TCase *tcase = tcase_create("named socket");
    tcase_add_checked_fixture(tcase, daemon_setup, daemon_teardown);
    tcase_add_test(tcase, a_named_socket_is_the_only_one_tried_and_is_tried_again);
    tcase_add_loop_test(tcase, the_transport_decides_whether_memory_is_shared, 0, 2);
    tcase_add_test(tcase, an_unknown_stat_is_unimplemented);
    tcase_add_test(tcase, everything_works_through_a_relay_that_drops_descriptors);
    tcase_add_test(tcase, a_peer_that_is_not_tfd_is_unavailable);
    tcase_add_test(tcase, signals_interrupt_no_call);
    tcase_add_test(tcase, descriptors_are_close_on_exec_and_off_the_standard_streams);
    tcase_add_test(tcase, a_limit_on_file_size_only_turns_shared_memory_off);
    tcase_add_test(tcase, a_fifo_in_a_model_is_refused_without_waiting);
    return tcase;
}

static TCase *autostart_tests(void) {
    TCase *tcase = tcase_create("autostart");
    tcase_add_checked_fixture(tcase, autostart_setup, autostart_teardown);
    tcase_add_test(tcase, the_daemon_that_is_started_is_detached);
    tcase_add_test(tcase, programs_that_start_together_all_get_a_daemon);
    tcase_add_test(tcase, a_daemon_that_was_killed_is_replaced);
    tcase_add_test(tcase, a_path_may_be_longer_than_a_socket_address);
    tcase_add_test(tcase, starting_can_be_turned_off);
    tcase_add_test(tcase, a_daemon_that_does_not_start_is_reported);
    tcase_add_test(tcase, a_directory_that_is_not_private_is_refused);
    if (geteuid() == 0)
        tcase_add_loop_test(tcase, another_users_daemon_is_refused_and_told_nothing, 0, 2);
    else
        puts("connect: a test is SKIPPED, as it needs root");
    return tcase;
}

Suite *test_suite(void) {
    Suite *suite = suite_create("connect");
    suite_add_tcase(suite, named_socket_tests());
    // The library would choose the system's daemon, which is not the tests' to use.
    if (access("/run/tfd/tfd.sock", F_OK) < 0 && errno == ENOENT)
        suite_add_tcase(suite, autostart_tests());
    else
        puts("This machine has a system daemon, so the autostart tests are left out.");
    return suite;
}
