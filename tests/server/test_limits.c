// The limits on one user. Each names its setting, and what is given back can be used again.
#include <stdio.h>
#include <sys/socket.h>

#include "server/operator.h"
#include "support/shell.h"
#include "support/suite.h"

START_TEST(connections) {
    // Before the limit, as the listener may still be counting the fixture's probe.
    Peer first = peer_connect(), second = peer_connect();
    reload_with("user_connections = 2");
    Peer third = peer_dial(daemon_socket_path());
    assert_reply(peer_receive(&third), TF_RESOURCE_EXHAUSTED, "user_connections allows (2)");
    assert_fails(shell("tfctl ps"), 1, "user_connections");
    ck_assert_double_eq(
        peer_metric(&first, "tfd_connections_refused_total{user=\"%u\"}", geteuid()), 2);
    peer_close(&second);
    AWAIT(peer_metric(&first, "tfd_connections{user=\"%u\",program=\"\"}", geteuid()) == 1);
    peer_metric(&first, "once more, so that the listener has heard");
    assert_prints(shell("tfctl ps"), "");
    peer_close(&third);
    peer_close(&first);
}
END_TEST

static const Tfd__Response *publish(Peer *peer, char name, size_t size) {
    ProtobufCBinaryData content = {size, calloc(1, size)};
    Tfd__Tensor *value = MESSAGE(Tensor, tensor, TF_UINT8, 1, (int64_t[]){(int64_t)size}, content);
    peer_call(peer, MESSAGE(Publish, publish, {1, (uint8_t *)&name}, value));
    free(content.data);
    return peer->response;
}

START_TEST(memory_in_the_store_and_in_regions) {
    restart_with("user_memory = 256M");
    Peer peer = peer_connect();
    Mapping mapping;
    uint64_t region = peer_share(&peer, 200 << 20, &mapping);
    assert_success(publish(&peer, 'a', 1 << 20));
    assert_reply(publish(&peer, 'b', 56 << 20), TF_RESOURCE_EXHAUSTED, "user_memory");
    ck_assert(peer_has_seen(&peer, "exhausted", "user_memory"));
    assert_success(peer_call(&peer, MESSAGE(Delete, delete, region)));
    AWAIT(peer_metric(&peer, "tfd_shared_memory_bytes{user=\"%u\"}", geteuid()) == 1 << 20);
    assert_success(publish(&peer, 'b', 56 << 20));
    mapping_done(&mapping);
    peer_close(&peer);
}
END_TEST

static Outcome draw(int count) {
    static const char GRAPH_TEXT[] =
        "node { name: 'n' op: 'Placeholder' attr { key: 'dtype' value { type: DT_INT32 } } }"
        "node { name: 'r' op: 'RandomUniform' input: 'n' attr { key: 'T' value { type: DT_INT32 } }"
        "       attr { key: 'dtype' value { type: DT_FLOAT } } }"
        "node { name: 'k' op: 'Const' attr { key: 'dtype' value { type: DT_INT32 } }"
        "       attr { key: 'value' value { tensor { dtype: DT_INT32 } } } }"
        "node { name: 'top' op: 'Max' input: 'r' input: 'k' attr { key: 'T' value { type: DT_FLOAT "
        "} } }";
    scratch_write("random.pbtxt", GRAPH_TEXT, sizeof GRAPH_TEXT - 1);
    return shell("tfctl run random.pbtxt --input n=[%d] --output top >/dev/null", count);
}

START_TEST(memory_in_a_run) {
    restart_with("user_memory = 64M");
    assert_fails(draw(20 << 20), 1, "user_memory");
    for (int i = 0; i < 6; i++)
        assert_prints(draw(3 << 20), "");
}
END_TEST

// A sanitizer's heap cannot be weighed.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define WEIGHS_HEAP true
#else
#define WEIGHS_HEAP false
#endif

START_TEST(memory_in_many_small_things) {
    restart_with("user_memory = 16M");
    Peer peer = peer_open_session();
    while (peer_call(&peer, MESSAGE(NewGraph, new_graph, fresh_id()))->code == TF_OK)
        continue;
    assert_reply(peer.response, TF_RESOURCE_EXHAUSTED, "user_memory");
    assert_reply(peer_call(&peer, ENDLESS_RUN()), TF_RESOURCE_EXHAUSTED, "user_memory");
    peer_close(&peer);
    peer = peer_connect();
    AWAIT(peer_metric(&peer, "tfd_memory_used_bytes{user=\"%u\"}", geteuid()) < 8 << 20);
    peer_add_session(&peer);
    assert_runs(&peer, 1);
    peer_close(&peer);
}
END_TEST

// Most of it lies apart from the heap.
START_TEST(memory_in_a_large_graph) {
    restart_with("user_memory = 32M");
    Peer peer = peer_open_session();
    char *nodes = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&nodes, &size);
    for (int i = 0; i < 250000; i++)
        fprintf(out, "\x0a\x6c\x0a\x64%0100d\x12\x04NoOp", i);
    fclose(out);
    uint64_t graph = fresh_id();
    assert_success(peer_call(&peer, MESSAGE(NewGraph, new_graph, graph)));
    assert_success(peer_call(
        &peer, MESSAGE(ImportGraph, import_graph, graph, .graph_def = {size, (uint8_t *)nodes})));
    free(nodes);
    sleep(1); // until the request itself is no longer in the weight
    AWAIT(peer_metric(&peer, "tfd_memory_used_bytes{user=\"%u\"}", geteuid()) > 64 << 20);
    assert_reply(peer_call(&peer, ENDLESS_RUN()), TF_RESOURCE_EXHAUSTED, "user_memory");
    peer_close(&peer);
}
END_TEST

START_TEST(threads_and_the_queue) {
    restart_with("user_threads = 2\nuser_queue = 1");
    Peer peer = peer_open_session(), lane = peer_open_lane(&peer);
    int pair[2];
    Mapping mailbox;
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    uint64_t region = peer_share(&peer, LANE_MAILBOX_SIZE, &mailbox);
    assert_reply(peer_call_with(&peer, MESSAGE(NewLane, new_lane, region), pair[1]),
                 TF_RESOURCE_EXHAUSTED, "user_threads");

    peer_start(&peer, ENDLESS_RUN());
    AWAIT(peer_metric(&peer, "tfd_queue_depth{user=\"%u\"}", geteuid()) == 0);
    peer_start(&peer, ENDLESS_RUN());
    assert_reply(peer_call(&peer, ENDLESS_RUN()), TF_RESOURCE_EXHAUSTED, "user_queue");
    ck_assert_double_eq(peer_metric(&peer, "tfd_queue_depth{user=\"%u\"}", geteuid()), 1);

    assert_prints(shell("tfctl cancel --all"), "");
    for (int i = 0; i < 2; i++)
        assert_reply(peer_receive(&peer), TF_CANCELLED, "operator");
    assert_runs(&peer, 1);
    mapping_done(&mailbox);
    peer_close(&lane);
    peer_close(&peer);
}
END_TEST

START_TEST(a_callback_that_needs_one_thread_more_fails_rather_than_hangs) {
    restart_with("user_threads = 2");
    Peer peer = peer_open_session();
    ck_assert_ptr_nonnull(peer_call(&peer, DESCRIBE_ANYTHING)->event);
    assert_reply(peer_call(&peer, ENDLESS_RUN()), TF_RESOURCE_EXHAUSTED, "user_threads");
    peer_close(&peer);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = NULL;
    Suite *suite = suite_with_daemon("server/limits", &tests);
    tcase_add_checked_fixture(tests, shell_setup, shell_teardown);
    tcase_add_test(tests, connections);
    tcase_add_test(tests, memory_in_the_store_and_in_regions);
    tcase_add_test(tests, memory_in_a_run);
    if (WEIGHS_HEAP) {
        tcase_add_test(tests, memory_in_many_small_things);
        tcase_add_test(tests, memory_in_a_large_graph);
    }
    tcase_add_test(tests, threads_and_the_queue);
    tcase_add_test(tests, a_callback_that_needs_one_thread_more_fails_rather_than_hangs);
    return suite;
}
