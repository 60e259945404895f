// Frames, the hello, ids and notices.
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "server/peer.h"
#include "support/footprint.h"
#include "support/suite.h"

#define RAW(bytes) bytes, sizeof(bytes) - 1

START_TEST(hello_settles_version_and_features) {
    bool attached = _i;
    Peer peer = peer_dial(daemon_socket_path());
    Tfd__Hello *offer = MESSAGE(Hello, hello, .version = 99, .features = UINT64_MAX);
    const Tfd__Hello *hello =
        assert_success(peer_call_with(&peer, offer, attached ? STDERR_FILENO : -1))->hello;
    ck_assert_uint_eq(hello->version, 1);
    ck_assert_uint_eq(hello->features, attached ? TFD__FEATURE__FEATURE_DESCRIPTORS : 0);
    ck_assert_str_eq(hello->software, "tfd " TFD_VERSION);
    assert_reply(peer_call(&peer, offer), TF_FAILED_PRECONDITION, "only one hello");
    peer_close(&peer);
}
END_TEST

START_TEST(nothing_comes_before_a_good_hello) {
    Peer peer = peer_dial(daemon_socket_path());
    assert_reply(peer_call(&peer, MESSAGE(Hello, hello)), TF_INVALID_ARGUMENT, "no version");
    const void *early[] = {MESSAGE(GetStats, get_stats), MESSAGE(Run, run),
                           MESSAGE(Answer, answer)};
    peer_start(&peer, early[_i]);
    assert_fault(&peer, "must be a hello");
    peer_close(&peer);
}
END_TEST

static const struct {
    const char *bytes;
    size_t size;
    const char *reason;
} faults[] = {
    {RAW("\xff\xff\xff\xff"), "at most 2147483647 bytes"},
    {RAW("\3\0\0\0\xff\xff\xff"), "not a valid Request"},
    {RAW("\4\0\0\0\x08\x01\x22\x7f"), "not a valid Request"}, // a body longer than its frame
    {RAW("\2\0\0\0\x22\x00"), "run needs an id"},
};

START_TEST(a_fault_ends_only_its_connection) {
    Peer bystander = peer_connect();
    Peer peer = peer_connect();
    ck_assert_int_eq(write(peer.socket, faults[_i].bytes, faults[_i].size), faults[_i].size);
    assert_fault(&peer, faults[_i].reason);
    AWAIT_STATS(&bystander, .connections = 1);
    peer_close(&peer);
    peer_close(&bystander);
}
END_TEST

START_TEST(unknown_and_garbled_requests_get_replies) {
    Peer peer = peer_connect();
    ck_assert_int_eq(frame_send(peer.socket, RAW("\x08\x01\xfa\x7f\x00"), -1), 0); // field 2047
    ck_assert_uint_eq(assert_reply(peer_receive(&peer), TF_UNIMPLEMENTED, "")->id, 1);
    ck_assert_int_eq(frame_send(peer.socket, RAW("\x08\x02\x22\x01\xff"), -1), 0);
    assert_reply(peer_receive(&peer), TF_INVALID_ARGUMENT, "not a valid Run");
    ck_assert_int_eq(frame_send(peer.socket, RAW("\x08\x03\x72\x00\xf8\x7f\x01"), -1), 0);
    ck_assert_uint_eq(assert_success(peer_receive(&peer))->stats->connections, 1);
    peer_close(&peer);
}
END_TEST

START_TEST(a_frame_may_stall_at_any_byte) {
    static const char get_stats[] = "\4\0\0\0\x08\x01\x72\x00";
    Peer bystander = peer_connect();
    Peer peer = peer_connect();
    for (size_t i = 0; i < sizeof get_stats - 1; i++) {
        ck_assert_uint_eq(peer_stats(&bystander).connections, 2);
        ck_assert_int_eq(write(peer.socket, &get_stats[i], 1), 1);
    }
    ck_assert_uint_eq(assert_success(peer_receive(&peer))->stats->connections, 2);
    peer_close(&peer);
    peer_close(&bystander);
}
END_TEST

START_TEST(stray_descriptors_are_closed) {
    Peer observer = peer_connect();
    AWAIT_STATS(&observer, .connections = 1);
    pid_t worker = (pid_t)peer_stats(&observer).worker_pid;
    long before = footprint_of(worker).descriptors;

    Peer peer = peer_connect();
    assert_success(peer_call_with(&peer, MESSAGE(GetStats, get_stats), STDERR_FILENO));
    assert_reply(peer_call_with(&peer, MESSAGE(Run, run), STDERR_FILENO), TF_NOT_FOUND, "");
    peer_send(&peer, fresh_id(), MESSAGE(Answer, answer), STDERR_FILENO);
    peer_send(&peer, 0, MESSAGE(Delete, delete, 1), STDERR_FILENO);
    peer_stats(&peer);
    AWAIT(footprint_of(worker).descriptors <= before + 1);

    peer_send_descriptors(&peer, &(int){STDERR_FILENO}, 1);
    peer_send_descriptors(&peer, &(int){STDERR_FILENO}, 1);
    assert_fault(&peer, "at most one descriptor");
    AWAIT(footprint_of(worker).descriptors <= before);
    peer_close(&peer);
    peer_close(&observer);
}
END_TEST

START_TEST(ids_belong_to_one_connection_and_one_kind) {
    Peer owner = peer_open_session();
    Peer other = peer_connect();
    assert_reply(peer_call(&other, MESSAGE(Delete, delete, GRAPH)), TF_NOT_FOUND, "no object");
    assert_reply(peer_call(&other, ENDLESS_RUN()), TF_NOT_FOUND, "no session with id 2");
    assert_success(peer_call(&other, MESSAGE(NewGraph, new_graph, GRAPH)));

    assert_reply(peer_call(&owner, MESSAGE(NewGraph, new_graph, 0)), TF_INVALID_ARGUMENT, "0");
    assert_reply(peer_call(&owner, MESSAGE(NewGraph, new_graph, SESSION)), TF_ALREADY_EXISTS,
                 "id of a session");
    assert_reply(peer_call(&owner, MESSAGE(Run, run, GRAPH)), TF_NOT_FOUND, "no session");
    assert_success(peer_call(&owner, MESSAGE(Delete, delete, GRAPH)));
    assert_runs(&owner, 3);
    AWAIT_STATS(&owner, .connections = 2, .graphs = 1, .sessions = 1);
    peer_close(&other);
    peer_close(&owner);
}
END_TEST

START_TEST(an_id_in_progress_is_a_fault) {
    Peer peer = peer_open_session();
    peer_send(&peer, peer_start(&peer, ENDLESS_RUN()), MESSAGE(GetStats, get_stats), -1);
    assert_fault(&peer, "already in progress");
    peer_close(&peer);
}
END_TEST

START_TEST(notices_take_effect_in_order_without_replies) {
    Peer peer = peer_connect();
    peer_send(&peer, 0, MESSAGE(NewGraph, new_graph, GRAPH), -1);
    peer_send(&peer, 0, MESSAGE(Delete, delete, 77), -1);
    peer_send(&peer, 0, MESSAGE(NewSession, new_session, SESSION, GRAPH), -1);
    peer_send(&peer, 0, MESSAGE(Delete, delete, GRAPH), -1);
    Tfd__Stats stats = peer_stats(&peer);
    ck_assert_uint_eq(stats.graphs, 0);
    ck_assert_uint_eq(stats.sessions, 1);
    peer_close(&peer);
}
END_TEST

static int memfd_with(size_t size, int seals) {
    int descriptor = memfd_create("test", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    ck_assert_int_eq(ftruncate(descriptor, (off_t)size), 0);
    ck_assert_int_eq(fcntl(descriptor, F_ADD_SEALS, seals), 0);
    return descriptor;
}

START_TEST(a_region_must_be_sealed_and_large_enough) {
    const struct {
        int descriptor;
        uint64_t size;
        const char *reason;
    } cases[] = {
        {-1, 4096, "without its descriptor"},
        {memfd_with(4096, F_SEAL_GROW), 4096, "sealed against shrinking"},
        {memfd_with(4096, F_SEAL_SHRINK | F_SEAL_WRITE), 4096, "writable"},
        {open(scratch_write("file", "data", 4), O_RDWR), 4, "memfd"},
        {memfd_with(4096, F_SEAL_SHRINK), 4097, "cannot hold"},
        {memfd_with(4096, F_SEAL_SHRINK), UINT64_MAX, "cannot hold"},
        {memfd_with(4096, F_SEAL_SHRINK), 0, "cannot hold"},
    };
    Peer peer = peer_connect();
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        Tfd__NewRegion *request = MESSAGE(NewRegion, new_region, 1, cases[i].size);
        assert_reply(peer_call_with(&peer, request, cases[i].descriptor), TF_INVALID_ARGUMENT,
                     cases[i].reason);
    }
    ck_assert_uint_eq(peer_stats(&peer).regions, 0);
    peer_close(&peer);
}
END_TEST

START_TEST(regions_are_limited) {
    Peer peer = peer_connect();
    int descriptor = memfd_with(4096, F_SEAL_SHRINK);
    for (uint64_t id = 1; id <= 1024; id++)
        peer_send(&peer, 0, MESSAGE(NewRegion, new_region, id, 4096), descriptor);
    Tfd__NewRegion *another = MESSAGE(NewRegion, new_region, 1025, 4096);
    assert_reply(peer_call_with(&peer, another, descriptor), TF_RESOURCE_EXHAUSTED, "1024 regions");
    peer_send(&peer, 0, MESSAGE(Delete, delete, 1), -1);
    assert_success(peer_call_with(&peer, another, descriptor));
    peer_close(&peer);
}
END_TEST

START_TEST(an_import_takes_a_memfd_only_if_it_cannot_change) {
    size_t size = 0;
    char *graph_def = read_whole_file(BUILD_DIR "/tests/graphs/server.pb", &size);
    int blob = -1;
    ck_assert_int_eq(blob_create(graph_def, size, &blob), 0);
    free(graph_def);

    Peer peer = peer_open_session();
    Tfd__ImportGraph *import =
        MESSAGE(ImportGraph, import_graph, GRAPH, .attached = true, .prefix = "again");
    assert_reply(peer_call_with(&peer, import, memfd_with(size, F_SEAL_SHRINK)),
                 TF_INVALID_ARGUMENT, "sealed");
    ck_assert_uint_eq(assert_success(peer_call_with(&peer, import, blob))->nodes->total, 30);
    assert_success(peer_call(&peer, MESSAGE(FindNode, find_node, GRAPH, "again/doubled")));
    peer_close(&peer);
}
END_TEST

START_TEST(nodes_are_described) {
    Peer peer = peer_open_session();
    const Tfd__Nodes *page =
        assert_success(peer_call(&peer, MESSAGE(ListNodes, list_nodes, GRAPH, 2, 2)))->nodes;
    ck_assert(page->total == 15 && page->n_nodes == 2);
    const Tfd__Node *counter = page->nodes[0];
    const Tfd__NodeOutput *output = counter->outputs[0];
    ck_assert_str_eq(counter->op, "VariableV2");
    ck_assert_str_eq(counter->device, "/device:CPU:0");
    ck_assert(output->dtype == TF_FLOAT && output->is_ref && !output->unknown_rank);
    ck_assert(output->n_dims == 2 && output->dims[0] == -1 && output->dims[1] == 3);
    const Tfd__Node *store = page->nodes[1];
    ck_assert_str_eq(store->name, "store");
    ck_assert(store->n_inputs == 2 && store->inputs[0]->node == 2 && store->inputs[1]->node == 0);
    ck_assert(store->n_ref_inputs == 1 && store->ref_inputs[0] == 0);
    ck_assert(store->n_control_inputs == 1 && store->control_inputs[0] == 1);

    page = peer_call(&peer, MESSAGE(FindNode, find_node, GRAPH, "doubled"))->nodes;
    ck_assert(page->nodes[0]->id == 1 && page->nodes[0]->outputs[0]->unknown_rank);
    assert_reply(peer_call(&peer, MESSAGE(FindNode, find_node, GRAPH, "no")), TF_NOT_FOUND, "'no'");
    page = peer_call(&peer, MESSAGE(ListNodes, list_nodes, GRAPH, 14, UINT32_MAX))->nodes;
    ck_assert_uint_eq(page->n_nodes, 1);
    page = peer_call(&peer, MESSAGE(ListNodes, list_nodes, GRAPH, UINT32_MAX, 2))->nodes;
    ck_assert_uint_eq(page->n_nodes, 0);
    peer_close(&peer);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = NULL;
    Suite *suite = suite_with_daemon("server/connection", &tests);
    tcase_add_loop_test(tests, hello_settles_version_and_features, 0, 2);
    tcase_add_loop_test(tests, nothing_comes_before_a_good_hello, 0, 3);
    tcase_add_loop_test(tests, a_fault_ends_only_its_connection, 0, sizeof faults / sizeof *faults);
    tcase_add_test(tests, unknown_and_garbled_requests_get_replies);
    tcase_add_test(tests, a_frame_may_stall_at_any_byte);
    tcase_add_test(tests, stray_descriptors_are_closed);
    tcase_add_test(tests, ids_belong_to_one_connection_and_one_kind);
    tcase_add_test(tests, an_id_in_progress_is_a_fault);
    tcase_add_test(tests, notices_take_effect_in_order_without_replies);
    tcase_add_test(tests, a_region_must_be_sealed_and_large_enough);
    tcase_add_test(tests, regions_are_limited);
    tcase_add_test(tests, an_import_takes_a_memfd_only_if_it_cannot_change);
    tcase_add_test(tests, nodes_are_described);
    return suite;
}
