// While one client misbehaves, another of the same user gets right answers.
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/socket.h>

#include "server/operator.h"
#include "support/suite.h"

enum {
    ROUNDS = 200,
    REGION_SIZE = 1 << 16,
};

static Peer bystander, bystanders_lane, culprit;

static void setup(void) {
    bystander = peer_open_session();
    bystanders_lane = peer_open_lane(&bystander);
    culprit = peer_open_session();
}

static void teardown(void) {
    peer_close(&culprit);
    peer_close(&bystanders_lane);
    peer_close(&bystander);
}

static void assert_unharmed(int round) {
    assert_runs(&bystander, (float)round);
    assert_runs(&bystanders_lane, (float)-round);
}

START_TEST(a_stall_in_the_header_or_the_body) {
    static const char start[] = "\0\0\1\0\x08\x01";
    for (int i = 0; i < (int)sizeof start - 1; i++) {
        ck_assert_int_eq(write(culprit.socket, &start[i], 1), 1);
        assert_unharmed(i);
    }
}
END_TEST

// The heap is weighed four times a second, and what the frame holds must not count against others.
START_TEST(a_stall_in_a_frame_that_is_larger_than_user_memory) {
    enum {
        MIB = 1 << 20
    };
    reload_with("user_memory = 64M");
    peer_metric(&bystander, "so that the worker has heard");
    Peer lane = peer_open_lane(&culprit);
    int socket = _i == 2 ? lane.socket : culprit.socket;
    if (_i == 2) // the daemon's turn, with a message that follows on the socket
        lane.lane.mailbox->state = LANE_DAEMON;
    ck_assert_int_eq(write(socket, "\xff\xff\xff\x7f", 4), 4);
    static char zeros[MIB];
    for (int i = 0; _i > 0 && i < 65; i++)
        ck_assert_int_eq(write(socket, zeros, MIB), MIB);
    for (int i = 0; i < 8; i++) {
        usleep(100000);
        assert_unharmed(i);
    }
    peer_close(&lane);
}
END_TEST

START_TEST(forged_ids_and_offsets) {
    Mapping memory, own;
    uint64_t region = peer_share(&bystander, REGION_SIZE, &memory);
    uint64_t own_region = peer_share(&culprit, REGION_SIZE, &own);
    uint64_t endless = peer_start(&bystander, ENDLESS_RUN());
    Tfd__Tensor **foreign = TENSORS(TF_FLOAT, .span = SPAN(region, 0, 4));
    Tfd__Tensor **beyond = TENSORS(TF_FLOAT, .span = SPAN(own_region, -4, 4));
    assert_reply(peer_call(&culprit, RUN("x", foreign, "doubled")), TF_NOT_FOUND, "no region");
    assert_reply(peer_call(&culprit, RUN("x", beyond, "doubled")), TF_INVALID_ARGUMENT, "within");
    assert_reply(peer_call(&culprit, MESSAGE(Delete, delete, region)), TF_NOT_FOUND, "no object");
    peer_send(&culprit, endless, MESSAGE(Answer, answer), -1);
    assert_success(peer_call(&culprit, MESSAGE(Cancel, cancel, endless)));
    assert_success(peer_call(&culprit, MESSAGE(Delete, delete, SESSION)));
    assert_unharmed(1);
    AWAIT_STATS(&culprit, .connections = 2, .graphs = 2, .sessions = 1, .regions = 3, .lanes = 1,
                .requests = 1);
    mapping_done(&memory);
    mapping_done(&own);
}
END_TEST

// Rewriting shared memory

typedef struct Scribbler {
    Mapping memory;
    atomic_bool stops;
} Scribbler;

static void *scribble(void *context) {
    Scribbler *scribbler = context;
    for (int byte = 0; !scribbler->stops; byte += 37) {
        memset(scribbler->memory.data, byte % 2 ? byte : 0, scribbler->memory.size);
        usleep(1);
    }
    return NULL;
}

START_TEST(feeds_and_results_that_are_rewritten_during_runs) {
    enum {
        HALF = REGION_SIZE / 2
    };
    Scribbler scribbler = {0};
    uint64_t region = peer_share(&culprit, REGION_SIZE, &scribbler.memory);
    Tfd__Span *feed = SPAN(region, 0, HALF), *room = SPAN(region, HALF, HALF);
    Tfd__Tensor **floats = TENSORS(TF_FLOAT, 1, (int64_t[]){HALF / sizeof(float)}, .span = feed);
    Tfd__Tensor **words = TENSORS(TF_STRING, 1, (int64_t[]){2}, .span = feed, .n_string_sizes = 2,
                                  .string_sizes = (uint64_t[]){HALF - 9, 9});
    Tfd__Run *runs[] = {RUN("x", floats, "doubled", .room = room),
                        RUN("words", words, "echo", .room = room)};
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, scribble, &scribbler), 0);
    for (int i = 0; i < ROUNDS; i++) {
        peer_start(&culprit, runs[i % 2]);
        assert_unharmed(i);
        assert_success(peer_receive(&culprit));
    }
    scribbler.stops = true;
    pthread_join(thread, NULL);
    mapping_done(&scribbler.memory);
}
END_TEST

// Zeros pick the one word, and anything else is out of range.
START_TEST(indices_that_are_rewritten_during_runs) {
    Peer picker = peer_connect();
    peer_add_session_on(&picker, BUILD_DIR "/tests/graphs/store.pb");
    Scribbler scribbler = {0};
    Tfd__Span *picks = SPAN(peer_share(&picker, REGION_SIZE, &scribbler.memory), 0, REGION_SIZE);
    int64_t count = REGION_SIZE / sizeof(int32_t);
    Tfd__Tensor *values[] = {MESSAGE(Tensor, tensor, TF_INT32, 1, &count, .span = picks),
                             MESSAGE(Tensor, tensor, TF_STRING, 1, (int64_t[]){1},
                                     .content = BYTES("w"), .n_string_sizes = 1,
                                     .string_sizes = (uint64_t[]){1})};
    Tfd__Run *run = RUN("picks", values, "picked");
    run->feeds = (Tfd__Port *[]){run->feeds[0], MESSAGE(Port, port, .name = "words")};
    run->n_feeds = run->n_feed_values = 2;
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, scribble, &scribbler), 0);
    for (int i = 0; i < ROUNDS; i++) {
        peer_start(&picker, run);
        assert_unharmed(i);
        const Tfd__Response *response = peer_receive(&picker);
        if (response && response->code == TF_OK)
            ck_assert_uint_eq(response->outputs->values[0]->n_string_sizes, count);
        else
            assert_reply(response, TF_INVALID_ARGUMENT, "picked");
    }
    scribbler.stops = true;
    pthread_join(thread, NULL);
    mapping_done(&scribbler.memory);
    peer_close(&picker);
}
END_TEST

// Descriptors whose closing blocks

// A socket whose last closing waits an hour for a reader, which stays open here and never reads.
static int new_lingering_socket(void) {
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int server = socket(AF_INET, SOCK_STREAM, 0), sender = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(server, SOL_SOCKET, SO_RCVBUF, &(int){1}, sizeof(int));
    setsockopt(sender, SOL_SOCKET, SO_SNDBUF, &(int){REGION_SIZE}, sizeof(int));
    ck_assert_int_eq(bind(server, (struct sockaddr *)&address, size), 0);
    ck_assert_int_eq(listen(server, 1), 0);
    ck_assert_int_eq(getsockname(server, (struct sockaddr *)&address, &size), 0);
    ck_assert_int_eq(connect(sender, (struct sockaddr *)&address, size), 0);
    static const char filling[REGION_SIZE];
    while (send(sender, filling, sizeof filling, MSG_DONTWAIT) > 0)
        continue;
    struct linger linger = {true, 3600};
    ck_assert_int_eq(setsockopt(sender, SOL_SOCKET, SO_LINGER, &linger, sizeof linger), 0);
    return sender;
}

// The receiver must be suspended, so that its copy is the last.
static void send_lingering(Peer *peer) {
    int lingering = new_lingering_socket();
    peer_send(peer, fresh_id(), MESSAGE(GetStats, get_stats), lingering);
    close(lingering);
}

static pid_t suspend_worker(void) {
    pid_t worker = (pid_t)peer_stats(&bystander).worker_pid;
    suspend(worker);
    return worker;
}

START_TEST(more_lingering_sockets_than_threads_to_close_them) {
    enum {
        COUNT = 40
    };
    pid_t worker = suspend_worker();
    for (int i = 0; i < COUNT; i++)
        send_lingering(&culprit);
    kill(worker, SIGCONT);
    for (int i = 0; i < COUNT; i++) {
        assert_success(peer_receive(&culprit));
        assert_unharmed(i);
    }
}
END_TEST

START_TEST(a_lingering_socket_that_is_never_read) {
    pid_t worker = suspend_worker();
    ck_assert_int_eq(write(culprit.socket, "\xff\xff\xff\xff", 4), 4);
    send_lingering(&culprit);
    kill(worker, SIGCONT);
    assert_fault(&culprit, "a frame has at most");
    assert_unharmed(1);
}
END_TEST

START_TEST(a_lingering_socket_behind_other_descriptors) {
    pid_t worker = suspend_worker();
    int descriptors[] = {STDERR_FILENO, STDERR_FILENO, STDERR_FILENO, new_lingering_socket()};
    peer_send_descriptors(&culprit, descriptors, 4);
    close(descriptors[3]);
    kill(worker, SIGCONT);
    assert_fault(&culprit, "at most one descriptor");
    assert_unharmed(1);
}
END_TEST

START_TEST(a_lingering_socket_in_a_connection_that_the_listener_refuses) {
    reload_with("user_connections = 2");
    suspend(daemon_pid());
    Peer refused = peer_dial(daemon_socket_path());
    send_lingering(&refused);
    kill(daemon_pid(), SIGCONT);
    assert_fault(&refused, "user_connections");
    ck_assert_double_eq(
        peer_metric(&bystander, "tfd_connections_refused_total{user=\"%u\"}", geteuid()), 1);
    peer_close(&refused);
}
END_TEST

static bool has_loopback(void) {
    struct sockaddr_in address = {AF_INET, htons(1), {htonl(INADDR_LOOPBACK)}};
    int probe = socket(AF_INET, SOCK_DGRAM, 0); // connecting one sends nothing
    bool has_route = connect(probe, (struct sockaddr *)&address, sizeof address) == 0;
    close(probe);
    return has_route;
}

Suite *test_suite(void) {
    TCase *tests = NULL;
    Suite *suite = suite_with_daemon("server/bystanders", &tests);
    tcase_add_checked_fixture(tests, setup, teardown);
    tcase_add_test(tests, a_stall_in_the_header_or_the_body);
    tcase_add_loop_test(tests, a_stall_in_a_frame_that_is_larger_than_user_memory, 0, 3);
    tcase_add_test(tests, forged_ids_and_offsets);
    tcase_add_test(tests, feeds_and_results_that_are_rewritten_during_runs);
    tcase_add_test(tests, indices_that_are_rewritten_during_runs);
    if (!has_loopback()) {
        puts("server/bystanders: some tests SKIPPED, as they need a loopback interface");
        return suite;
    }
    tcase_add_test(tests, more_lingering_sockets_than_threads_to_close_them);
    tcase_add_test(tests, a_lingering_socket_that_is_never_read);
    tcase_add_test(tests, a_lingering_socket_behind_other_descriptors);
    tcase_add_test(tests, a_lingering_socket_in_a_connection_that_the_listener_refuses);
    return suite;
}
