// Lanes with quick requests, which come to share one of the daemon's threads.
#include "server/peer.h"
#include "support/suite.h"

enum {
    LANES = 40, // more than a large machine has desks
    ROUNDS = 30,
};

static Peer peer, lanes[LANES];

static void open_lanes(void) {
    peer = peer_open_session();
    for (int i = 0; i < LANES; i++)
        lanes[i] = peer_open_lane(&peer);
}

// Keeps the lanes from `first` on busy, all at once.
static void hurry(int first) {
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t ids[LANES];
        for (int i = first; i < LANES; i++)
            ids[i] = peer_start(&lanes[i], MESSAGE(Cancel, cancel, fresh_id()));
        for (int i = first; i < LANES; i++)
            ck_assert_uint_eq(assert_success(peer_receive(&lanes[i]))->id, ids[i]);
    }
}

static void close_lanes(int first) {
    for (int i = first; i < LANES; i++) {
        assert_runs(&lanes[i], (float)i);
        peer_close(&lanes[i]);
    }
    AWAIT_STATS(&peer, .connections = 1, .graphs = 1, .sessions = 1);
    peer_close(&peer);
}

START_TEST(an_endless_run_holds_up_no_other_lane) {
    open_lanes();
    for (int attempt = 0; attempt < 10; attempt++) {
        hurry(0);
        uint64_t id = peer_start(&lanes[0], ENDLESS_RUN());
        hurry(1);
        peer_send(&peer, 0, MESSAGE(Cancel, cancel, id), -1);
        assert_reply(peer_receive(&lanes[0]), TF_CANCELLED, "");
    }
    close_lanes(0);
}
END_TEST

START_TEST(a_lane_sleeps_or_ends_while_the_others_stay_busy) {
    open_lanes();
    hurry(0);
    peer_close(&lanes[0]);
    while (peer_stats(&peer).lanes == LANES || !(lanes[1].lane.mailbox->state & LANE_ASLEEP))
        hurry(2);
    hurry(1);
    close_lanes(1);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = NULL;
    Suite *suite = suite_with_daemon("server/desks", &tests);
    tcase_add_test(tests, an_endless_run_holds_up_no_other_lane);
    tcase_add_test(tests, a_lane_sleeps_or_ends_while_the_others_stay_busy);
    return suite;
}
