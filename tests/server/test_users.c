// Several users of one daemon, and clients in other namespaces. Only root can run these.
#include <grp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "server/operator.h"
#include "support/shell.h"
#include "support/suite.h"
#include "tfd/client.h"

enum {
    ALICE = 61001,
    BOB,
    CAROL,
    CLUB = 62000,
};

static void become(uid_t user, gid_t group, gid_t extra_group) {
    gid_t groups[] = {CLUB - 2, CLUB - 1, extra_group};
    ck_assert_int_eq(chmod(scratch_dir(), 0755), 0);
    ck_assert(setgroups(3, groups) == 0 && setegid(group) == 0 && seteuid(user) == 0);
}

static void become_root(void) {
    ck_assert(seteuid(0) == 0 && setegid(0) == 0 && setgroups(0, NULL) == 0);
}

static Peer connect_as(uid_t user, gid_t group, gid_t extra_group) {
    become(user, group, extra_group);
    Peer peer = peer_connect();
    become_root();
    return peer;
}

static void assert_admitted(uid_t user, gid_t group, gid_t extra_group) {
    Peer peer = connect_as(user, group, extra_group);
    peer_close(&peer);
}

// Through the library, which may find the socket closed before it can say hello.
static void assert_refused(uid_t user) {
    become(user, user, user);
    TF_Status *status = TF_NewStatus();
    ck_assert_int_eq(TFD_GetStat(TFD_STAT_SESSIONS, status), -1);
    become_root();
    ck_assert_msg(TF_GetCode(status) == TF_PERMISSION_DENIED &&
                      strstr(TF_Message(status), "allow_groups"),
                  "%s", TF_Message(status));
    TF_DeleteStatus(status);
}

START_TEST(access_follows_the_peers_credentials) {
    assert_refused(ALICE);
    reload_with("allow_groups = tfd, 62000\nallow_users = no-such-user 61003");
    ck_assert_int_eq(times_logged("there is no user 'no-such-user'"), 1);
    assert_admitted(ALICE, CLUB, ALICE);
    assert_admitted(BOB, BOB, CLUB);
    assert_admitted(CAROL, CAROL, CAROL);
    assert_refused(BOB); // though he has a worker
    AWAIT(times_logged("refused a connection: user 61002") == 1);
    reload_with("allow_users = *");
    assert_admitted(BOB, BOB, BOB);
}
END_TEST

// The graph is read as root, since others may not be able to reach the build directory.
static Peer start_running_as(uid_t user) {
    Peer peer = connect_as(user, user, user);
    peer_add_session(&peer);
    peer_start(&peer, ENDLESS_RUN());
    peer_stats(&peer);
    return peer;
}

static const Tfd__Requests *list_all(Peer *peer) {
    return assert_success(peer_call(peer, MESSAGE(ListAllRequests, list_all_requests)))->requests;
}

static const Tfd__Response *stop_any(Peer *peer, uint64_t number) {
    return peer_call(peer, MESSAGE(StopAnyRequest, stop_any_request, number));
}

START_TEST(root_lists_and_cancels_everyones_runs_and_others_their_own) {
    restart_with("allow_users = *");
    Peer alice = start_running_as(ALICE), bob = start_running_as(BOB), root = peer_connect();
    const Tfd__Requests *all = list_all(&root);
    ck_assert(all->n_requests == 2 && all->requests[0]->uid == ALICE &&
              all->requests[1]->uid == BOB);
    uint64_t alices = all->requests[0]->number, bobs = all->requests[1]->number;

    const Tfd__Requests *own = list_all(&bob);
    ck_assert(own->n_requests == 1 && own->requests[0]->uid == BOB);
    assert_reply(stop_any(&bob, alices), TF_NOT_FOUND, "no request");
    assert_success(stop_any(&root, bobs));
    assert_reply(peer_receive(&bob), TF_CANCELLED, "operator");
    assert_reply(stop_any(&root, bobs), TF_NOT_FOUND, "no request");
    ck_assert_uint_eq(peer_stats(&alice).runs, 1);

    assert_prints(shell("tfctl ps | awk 'NR > 1 {print $4, $5}'"), "run 61001\n");
    assert_prints(shell("tfctl cancel --all"), "");
    assert_reply(peer_receive(&alice), TF_CANCELLED, "operator");
    peer_close(&alice);
    peer_close(&bob);
    peer_close(&root);
}
END_TEST

START_TEST(metrics_and_history_are_private_too) {
    restart_with("allow_users = *");
    Peer alice = start_running_as(ALICE), bob = start_running_as(BOB), root = peer_connect();
    ck_assert_double_eq(peer_metric(&root, "tfd_sessions{user=\"%d\"}", ALICE), 1);
    ck_assert_double_eq(peer_metric(&bob, "tfd_sessions{user=\"%d\"}", BOB), 1);
    ck_assert_double_eq(peer_metric(&bob, "tfd_sessions{user=\"%d\"}", ALICE), -1);

    ck_assert_int_eq(kill((pid_t)peer_stats(&alice).worker_pid, SIGKILL), 0);
    AWAIT(peer_has_seen(&root, "worker_died", "Killed"));
    ck_assert(!peer_has_seen(&bob, "worker_died", "") && !peer_has_seen(&bob, "started", ""));
    ck_assert_double_eq(peer_metric(&bob, "tfd_worker_deaths_total{user=\"%d\"}", ALICE), -1);
    ck_assert_uint_eq(peer_stats(&bob).runs, 1);
    peer_close(&alice);
    alice = connect_as(ALICE, ALICE, ALICE);
    ck_assert(peer_has_seen(&alice, "worker_died", "Killed"));
    peer_close(&alice);
    peer_close(&bob);
    peer_close(&root);
}
END_TEST

START_TEST(one_users_limit_is_not_anothers) {
    restart_with("allow_users = *\nuser_connections = 1\nuser_threads = 2");
    Peer alice = start_running_as(ALICE), bob = connect_as(BOB, BOB, BOB);
    peer_add_session(&bob);
    assert_runs(&bob, 1);
    peer_close(&alice);
    peer_close(&bob);
}
END_TEST

// The rest have a /run of their own.
static bool hide_run(void) {
    return unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
           mount("tmpfs", "/run", "tmpfs", 0, "mode=755") == 0;
}

static void private_run_setup(void) {
    ck_assert(hide_run());
}

START_TEST(a_client_in_other_namespaces_needs_only_the_socket) {
    // The daemon has neither this model's path, nor the path by which it is reached.
    assert_prints(shell("cp -r digits/ /run/hidden && touch /run/its.sock && "
                        "mount --bind tfd.sock /run/its.sock && TFD_SOCKET=/run/its.sock "
                        "unshare --pid --fork --mount-proc --net --ipc classify /run/hidden/model "
                        "/run/hidden/samples/7.npy >/dev/null"),
                  "");
    Peer peer = peer_connect();
    ck_assert(peer_has_seen(&peer, "loaded", "/run/hidden/model"));
    peer_close(&peer);
}
END_TEST

START_TEST(the_system_socket_must_be_roots_or_its_directorys_owners) {
    unsetenv("TFD_SOCKET");
    assert_prints(shell("tfd -c tfd.conf & until [ -S /run/tfd/tfd.sock ]; do sleep .01; done; "
                        "until tfctl ps 2>/dev/null; do :; done; kill $!; wait $!"),
                  "");
    ck_assert_int_eq(chmod("/run/tfd", 0777), 0);
    become(ALICE, ALICE, ALICE);
    int impostor = bind_to("/run/tfd/tfd.sock", SOCK_STREAM);
    ck_assert_int_eq(listen(impostor, 1), 0);
    become_root();
    ck_assert(strstr(shell("tfctl ps").err, "another user runs it"));
    close(impostor);
}
END_TEST

START_TEST(the_journal_gets_priorities) {
    assert_prints(shell("mkdir -p /run/systemd/journal"), "");
    int journal = bind_to("/run/systemd/journal/socket", SOCK_DGRAM);
    assert_fails(shell("JOURNAL_STREAM=1:1 tfd -c absent"), 2, "tfd: absent");
    ck_assert_str_eq(shell("JOURNAL_STREAM=$(stat -c %%d:%%i stderr) tfd -c absent").err, "");
    char entry[512] = {0};
    ck_assert_int_gt(read(journal, entry, sizeof entry - 1), 0);
    ck_assert_str_eq(entry, "MESSAGE=absent: No such file or directory\nPRIORITY=3\n"
                            "SYSLOG_IDENTIFIER=tfd\nTFD_EVENT=problem\n");
    close(journal);
}
END_TEST

static bool has_namespaces(void) {
    pid_t child = fork();
    if (child == 0)
        _exit(!hide_run());
    int status = 1;
    return waitpid(child, &status, 0) == child && status == 0;
}

Suite *test_suite(void) {
    TCase *tests = NULL;
    Suite *suite = suite_with_daemon("server/users", &tests);
    if (geteuid() != 0) {
        puts("server/users: SKIPPED, as it needs root");
        return suite;
    }
    tcase_add_checked_fixture(tests, shell_setup, shell_teardown);
    tcase_add_test(tests, access_follows_the_peers_credentials);
    tcase_add_test(tests, root_lists_and_cancels_everyones_runs_and_others_their_own);
    tcase_add_test(tests, metrics_and_history_are_private_too);
    tcase_add_test(tests, one_users_limit_is_not_anothers);
    if (!has_namespaces()) {
        puts("server/users: some tests SKIPPED, as they need mount namespaces");
        return suite;
    }
    TCase *apart = tcase_create("namespaces");
    tcase_add_checked_fixture(apart, daemon_setup, daemon_teardown);
    tcase_add_checked_fixture(apart, shell_setup, shell_teardown);
    tcase_add_checked_fixture(apart, private_run_setup, NULL);
    tcase_add_test(apart, a_client_in_other_namespaces_needs_only_the_socket);
    tcase_add_test(apart, the_system_socket_must_be_roots_or_its_directorys_owners);
    tcase_add_test(apart, the_journal_gets_priorities);
    suite_add_tcase(suite, apart);
    return suite;
}
