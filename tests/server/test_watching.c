// tfctl ps, events and metrics, with a client whose name is chosen to do harm.
#include <stdio.h>

#include "server/operator.h"
#include "support/shell.h"
#include "support/suite.h"

static Peer connect_rudely(void) {
    Peer peer = peer_dial(daemon_socket_path());
    assert_success(
        peer_call(&peer, MESSAGE(Hello, hello, 1, .program = BYTES("a\"}\n\033[2J\\\xff"))));
    peer_add_session(&peer);
    return peer;
}

static void fail_a_run(Peer *peer) {
    assert_reply(peer_call(peer, RUN("x", TENSORS(.dtype = TF_FLOAT), "no\nnode")), TF_NOT_FOUND,
                 "");
}

START_TEST(metrics_count_what_was_done) {
    Peer peer = connect_rudely(), lane = peer_open_lane(&peer);
    for (int i = 0; i < 3; i++)
        assert_runs(i ? &lane : &peer, 1);
    fail_a_run(&peer);
    static const char RUNS[] = "tfd_request_duration_seconds_%s{user=\"%u\",kind=\"run\"%s}";
    uid_t user = geteuid();
    ck_assert_double_eq(peer_metric(&peer, RUNS, "count", user, ""), 4);
    ck_assert_double_eq(peer_metric(&peer, RUNS, "bucket", user, ",le=\"+Inf\""), 4);
    ck_assert_double_gt(peer_metric(&peer, RUNS, "sum", user, ""), 0);
    ck_assert_double_eq(
        peer_metric(
            &peer, "tfd_request_failures_total{user=\"%u\",kind=\"run\",code=\"NOT_FOUND\"}", user),
        1);
    ck_assert_double_gt(peer_metric(&peer, "tfd_memory_resident_bytes{user=\"%u\"}", user),
                        1 << 20);
    assert_prints(shell("tfctl metrics | grep -o 'program=\"a.*'"),
                  "program=\"a\\\"}\\\\x0a\\\\x1b[2J\\\\\\\\\\\\xff\"} 1\n");
    if (shell("command -v promtool").code == 0)
        assert_prints(shell("tfctl metrics | promtool check metrics"), "");
    else
        puts("server/watching: the check by promtool is SKIPPED, as it is not installed");
    peer_close(&lane);
    peer_close(&peer);
}
END_TEST

START_TEST(names_are_escaped_in_tables_events_and_the_log) {
    restart_with("log_level = debug");
    Peer peer = connect_rudely();
    fail_a_run(&peer);
    peer_start(&peer, ENDLESS_RUN());
    peer_stats(&peer);
    assert_prints(shell("tfctl ps | awk 'NR > 1 {print $NF}'"), "a\"}\\n\\x1b[2J\\\\xff\n");
    assert_prints(shell("tfctl ps --json | grep -c '\"kind\": *\"run\"'"), "1\n");
    assert_prints(shell("tfctl events | grep -c ' failed .*2J.*: run: .*no\\\\x0anode'"), "1\n");
    assert_prints(shell("tfctl events --json | grep -c '\"kind\": \"failed\"'"), "1\n");
    AWAIT(times_logged("no\\x0anode") == 1);
    ck_assert(times_logged("a\"}\\x0a\\x1b[2J\\\\\\xff[") == 2 && times_logged("\033") == 0);
    peer_close(&peer);
}
END_TEST

START_TEST(following_shows_each_event_once) {
    assert_prints(shell(": >seen; tfctl events --follow >>seen & follower=$!\n"
                        "await() { until grep -q \"$1\" seen; do sleep .02; done; }\n"
                        "await worker_started; tfctl show digits/model >/dev/null\n"
                        "await disconnected; grep -c worker_started seen; kill $follower"),
                  "1\n");
}
END_TEST

START_TEST(a_flood_of_failures_is_counted_in_full) {
    Peer peer = peer_open_session();
    for (int i = 0; i < 600; i++)
        fail_a_run(&peer);
    ck_assert_double_eq(
        peer_metric(&peer,
                    "tfd_request_failures_total{user=\"%u\",kind=\"run\",code=\"NOT_FOUND\"}",
                    geteuid()),
        600);
    const Tfd__History *history = peer_call(&peer, MESSAGE(GetHistory, get_history))->history;
    ck_assert(history->n_entries >= 100 && history->n_entries < 300);
    for (size_t i = 1; i < history->n_entries; i++)
        ck_assert_uint_lt(history->entries[i - 1]->time_us, history->entries[i]->time_us);
    peer_close(&peer);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = NULL;
    Suite *suite = suite_with_daemon("server/watching", &tests);
    tcase_add_checked_fixture(tests, shell_setup, shell_teardown);
    tcase_add_test(tests, metrics_count_what_was_done);
    tcase_add_test(tests, names_are_escaped_in_tables_events_and_the_log);
    tcase_add_test(tests, following_shows_each_event_once);
    tcase_add_test(tests, a_flood_of_failures_is_counted_in_full);
    return suite;
}
