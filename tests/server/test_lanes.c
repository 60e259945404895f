// Lanes: their turns, their order against the socket, and mailboxes that lie.
#include <pthread.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "server/operator.h"
#include "support/footprint.h"
#include "support/suite.h"

enum {
    LANES = 64, // for a connection
    USERS_LANES = 1024,
};

START_TEST(a_lane_works_awake_and_asleep) {
    Peer peer = peer_open_session();
    Peer lane = peer_open_lane(&peer);
    for (int i = 0; i < 400; i++) {
        lane.lane.may_spin = i % 3;
        if (i % 8 == 0)
            AWAIT(lane.lane.mailbox->state & LANE_ASLEEP);
        assert_runs(&lane, (float)i);
    }
    peer_close(&lane);
    AWAIT_STATS(&peer, .connections = 1, .graphs = 1, .sessions = 1);
    peer_close(&peer);
}
END_TEST

// Whether a crowd forms depends on the machine's pace, so this plays both ends.
START_TEST(the_daemon_tells_of_a_crowd_and_a_client_cannot) {
    static Mailbox mailbox;
    Lane client, daemon;
    Frame frame = {0};
    lane_init(&client, LANE_CLIENT, &mailbox, -1);
    lane_init(&daemon, LANE_DAEMON, &mailbox, -1);
    for (int i = 0; i < 4; i++) {
        ck_assert_int_eq(lane_send(&client, "ask", 3, -1), 0);
        mailbox.state |= LANE_CROWD;
        daemon.spinner.in_crowd = i % 2;
        ck_assert_int_eq(lane_receive(&daemon, &frame), 0);
        ck_assert_int_eq(lane_send(&daemon, "reply", 5, -1), 0);
        ck_assert_int_eq(lane_receive(&client, &frame), 0);
        ck_assert_uint_eq(frame.size, 5);
        ck_assert_int_eq(client.spinner.in_crowd, i % 2);
    }
    frame_done(&frame);
}
END_TEST

START_TEST(each_request_needs_a_receipt_of_its_own) {
    static Mailbox mailbox;
    static const uint8_t request[LANE_CAPACITY + 1] = {1};
    int sockets[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
    Lane client, daemon;
    Frame frame = {0};
    lane_init(&client, LANE_CLIENT, &mailbox, sockets[0]);
    lane_init(&daemon, LANE_DAEMON, &mailbox, sockets[1]);
    for (int i = 0; i < 4; i++) {
        size_t size = i % 2 ? 3 : sizeof request; // in the mailbox, or on the socket
        ck_assert_int_eq(lane_send(&client, request, size, -1), 0);
        ck_assert_int_eq(lane_receive(&daemon, &frame), 0);
        ck_assert(!lane_was_received(&client));
        lane_give_receipt(&daemon);
        ck_assert(lane_was_received(&client) && frame.data[0] == 1);
        ck_assert_int_eq(lane_send(&daemon, request, size, -1), 0);
        ck_assert(lane_was_received(&client));
        ck_assert_int_eq(lane_receive(&client, &frame), 0);
    }
    frame_done(&frame);
    close(sockets[0]);
    close(sockets[1]);
}
END_TEST

START_TEST(messages_of_any_size_pass) {
    static uint8_t text[LANE_CAPACITY];
    for (size_t i = 0; i < sizeof text; i++)
        text[i] = (uint8_t)(i % 251);
    Peer peer = peer_open_session();
    Peer lane = peer_open_lane(&peer);
    // Both the request and the reply grow past the mailbox.
    for (uint64_t size = sizeof text - 64; size <= sizeof text; size++) {
        Tfd__Tensor **words =
            TENSORS(TF_STRING, .content = {size, text}, .n_string_sizes = 1, .string_sizes = &size);
        const Tfd__Tensor *echo =
            assert_success(peer_call(&lane, RUN("words", words, "echo")))->outputs->values[0];
        ck_assert(echo->content.len == size && memcmp(echo->content.data, text, size) == 0);
    }
    Mapping memory;
    peer_share(&lane, 4096, &memory);
    assert_runs(&lane, 1);
    peer_close(&lane);
    peer_close(&peer);
}
END_TEST

START_TEST(a_request_waits_for_the_notice_that_it_follows) {
    Peer peer = peer_connect();
    Peer lane = peer_open_lane(&peer);
    lane.after = 2;
    peer_start(&lane, MESSAGE(ListNodes, list_nodes, GRAPH));
    peer_send(&peer, 0, MESSAGE(Delete, delete, 77), -1);
    AWAIT(peer_stats(&peer).requests == 1);
    peer_send(&peer, 0, MESSAGE(NewGraph, new_graph, GRAPH), -1);
    assert_success(peer_receive(&lane));

    lane.after = 3;
    lane.timeout_us = 1000;
    assert_reply(peer_call(&lane, MESSAGE(GetStats, get_stats)), TF_DEADLINE_EXCEEDED, "");
    peer_close(&lane);
    peer_close(&peer);
}
END_TEST

START_TEST(a_cancel_reaches_a_lane_early_or_late) {
    Peer peer = peer_open_session();
    Peer lane = peer_open_lane(&peer);
    uint64_t id = peer_start(&lane, ENDLESS_RUN());
    AWAIT(peer_stats(&peer).requests == 1);
    peer_send(&peer, 0, MESSAGE(Cancel, cancel, id), -1);
    assert_reply(peer_receive(&lane), TF_CANCELLED, "");

    id = fresh_id();
    assert_success(peer_call(&peer, MESSAGE(Cancel, cancel, id)));
    peer_send(&lane, id, ENDLESS_RUN(), -1);
    assert_reply(peer_receive(&lane), TF_CANCELLED, "");
    assert_runs(&lane, 1);
    peer_close(&lane);
    peer_close(&peer);
}
END_TEST

static const uint32_t forged_states[] = {
    LANE_DAEMON | (LANE_CAPACITY + 1) << LANE_SIZE_SHIFT,
    UINT32_MAX,
    LANE_DAEMON, // says that the message is on the socket, where there is only a wake-up
    LANE_CLIENT | 8 << LANE_SIZE_SHIFT,
};

START_TEST(a_forged_mailbox_ends_only_its_lane) {
    Peer peer = peer_open_session();
    Peer lane = peer_open_lane(&peer);
    AWAIT(lane.lane.mailbox->state & LANE_ASLEEP);
    lane.lane.mailbox->state = forged_states[_i];
    ck_assert_int_eq(frame_send(lane.socket, NULL, 0, -1), 0);
    AWAIT_STATS(&peer, .connections = 1, .graphs = 1, .sessions = 1);
    assert_runs(&peer, 1);
    peer_close(&lane);
    peer_close(&peer);
}
END_TEST

START_TEST(a_lane_takes_no_notices) {
    Peer peer = peer_open_session();
    Peer lane = peer_open_lane(&peer);
    peer_send(&lane, 0, MESSAGE(Delete, delete, SESSION), -1);
    assert_fault(&lane, "a request with an id");
    assert_runs(&peer, 1);
    peer_close(&lane);
    peer_close(&peer);
}
END_TEST

START_TEST(a_lane_needs_a_stream_socket_and_a_whole_mailbox) {
    int streams[2];
    int datagrams[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, streams), 0);
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_DGRAM, 0, datagrams), 0);
    Peer peer = peer_connect();
    Mapping memory;
    Tfd__NewLane *request =
        MESSAGE(NewLane, new_lane, peer_share(&peer, LANE_MAILBOX_SIZE - 1, &memory));
    assert_reply(peer_call(&peer, request), TF_INVALID_ARGUMENT, "without its descriptor");
    assert_reply(peer_call_with(&peer, request, datagrams[0]), TF_INVALID_ARGUMENT, "stream");
    assert_reply(peer_call_with(&peer, request, streams[0]), TF_INVALID_ARGUMENT, "65536 bytes");
    peer_close(&peer);
}
END_TEST

static void assert_no_more_lanes(Peer *peer, const char *reason) {
    int pair[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    Mapping memory;
    uint64_t region = peer_share(peer, LANE_MAILBOX_SIZE, &memory);
    assert_reply(peer_call_with(peer, MESSAGE(NewLane, new_lane, region), pair[0]),
                 TF_RESOURCE_EXHAUSTED, reason);
    assert_success(peer_call(peer, MESSAGE(Delete, delete, region)));
    mapping_done(&memory);
    close(pair[0]);
    close(pair[1]);
}

static void *run_many(void *lane) {
    for (int i = 0; i < 20; i++)
        assert_runs(lane, (float)(((Peer *)lane)->socket * 100 + i));
    return NULL;
}

START_TEST(a_connection_has_64_lanes_which_all_make_progress) {
    Peer peer = peer_open_session();
    Peer lanes[LANES];
    pthread_t threads[LANES];
    for (int i = 0; i < LANES; i++)
        lanes[i] = peer_open_lane(&peer);
    assert_no_more_lanes(&peer, "64 lanes");

    for (int i = 0; i < LANES; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, run_many, &lanes[i]), 0);
    for (int i = 0; i < LANES; i++) {
        pthread_join(threads[i], NULL);
        peer_close(&lanes[i]);
    }
    AWAIT_STATS(&peer, .connections = 1, .graphs = 1, .sessions = 1);
    peer_close(&peer);
}
END_TEST

START_TEST(a_user_has_1024_lanes) {
    static Peer connections[USERS_LANES / LANES], lanes[USERS_LANES];
    struct rlimit limit;
    ck_assert_int_eq(getrlimit(RLIMIT_NOFILE, &limit), 0);
    limit.rlim_cur = limit.rlim_max;
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &limit), 0);
    restart_with("user_threads = unlimited");
    for (int i = 0; i < USERS_LANES; i++) {
        if (i % LANES == 0)
            connections[i / LANES] = peer_open_session();
        lanes[i] = peer_open_lane(&connections[i / LANES]);
    }
    Peer latecomer = peer_open_session();
    assert_no_more_lanes(&latecomer, "a user has at most 1024 lanes");
    assert_runs(&latecomer, 1);

    peer_close(&lanes[0]);
    AWAIT(peer_stats(&latecomer).lanes < USERS_LANES);
    lanes[0] = peer_open_lane(&latecomer);
    for (int i = 0; i < USERS_LANES; i++) {
        assert_runs(&lanes[i], (float)i);
        peer_close(&lanes[i]);
    }
    for (int i = 0; i < USERS_LANES / LANES; i++)
        peer_close(&connections[i]);
    peer_close(&latecomer);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = NULL;
    Suite *suite = suite_with_daemon("server/lanes", &tests);
    tcase_add_test(tests, a_lane_works_awake_and_asleep);
    tcase_add_test(tests, the_daemon_tells_of_a_crowd_and_a_client_cannot);
    tcase_add_test(tests, each_request_needs_a_receipt_of_its_own);
    tcase_add_test(tests, messages_of_any_size_pass);
    tcase_add_test(tests, a_request_waits_for_the_notice_that_it_follows);
    tcase_add_test(tests, a_cancel_reaches_a_lane_early_or_late);
    tcase_add_loop_test(tests, a_forged_mailbox_ends_only_its_lane, 0,
                        sizeof forged_states / sizeof *forged_states);
    tcase_add_test(tests, a_lane_takes_no_notices);
    tcase_add_test(tests, a_lane_needs_a_stream_socket_and_a_whole_mailbox);
    tcase_add_test(tests, a_connection_has_64_lanes_which_all_make_progress);
    if (!IS_SANITIZED) // so many threads are costly there
        tcase_add_test(tests, a_user_has_1024_lanes);
    return suite;
}
