// A thousand clients that do nothing, under the default settings.
#include <sys/prctl.h>
#include <sys/resource.h>

#include "server/peer.h"
#include "support/affine.h"
#include "support/footprint.h"
#include "support/stats.h"
#include "support/suite.h"

enum {
    CROWD = 1000,
    USUAL_DESCRIPTOR_LIMIT = 1024,
    QUIET_US = 300 * 1000,
    SPARE_THREADS = 10, // for runs, which end only after a long wait
};

typedef struct Kind {
    bool has_run; // on a lane, in a session of its own
    int count;
    int memory_kib; // the most that each may cost
    int descriptors;
} Kind;

static const Kind kinds[] = {
    {false, CROWD, 8, 1},
    {true, IS_SANITIZED ? CROWD / 10 : CROWD, 128, 2}, // their threads are costly there
};

static Peer connections[CROWD], lanes[CROWD];

// The daemon gets the soft limit that a shell or systemd would give it.
static void setup(void) {
    struct rlimit limit;
    ck_assert_int_eq(getrlimit(RLIMIT_NOFILE, &limit), 0);
    limit.rlim_cur = USUAL_DESCRIPTOR_LIMIT;
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &limit), 0);
    // Where huge pages are the default, resident memory would move in steps of 2 MiB.
    ck_assert_int_eq(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0), 0);
    daemon_setup();
    limit.rlim_cur = limit.rlim_max;
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &limit), 0);
}

static void arrive(const Kind *kind, int index) {
    connections[index] = kind->has_run ? peer_open_session() : peer_connect();
    if (!kind->has_run)
        return;
    lanes[index] = peer_open_lane(&connections[index]);
    assert_runs(&lanes[index], 1);
}

static void wake_and_leave(const Kind *kind, int index) {
    if (kind->has_run) {
        assert_runs(&lanes[index], (float)index);
        peer_close(&lanes[index]);
    } else {
        peer_stats(&connections[index]);
    }
    peer_close(&connections[index]);
}

static int64_t cpu_ns(pid_t worker) {
    return footprint_of(daemon_pid()).cpu_ns + footprint_of(worker).cpu_ns;
}

static bool sleeps_through_a_while(pid_t worker) {
    int64_t before = cpu_ns(worker);
    usleep(QUIET_US);
    return cpu_ns(worker) == before;
}

static bool has_let_go(pid_t worker, Footprint before) {
    Footprint now = footprint_of(worker);
    return now.descriptors <= before.descriptors && now.shared_mappings == 0 &&
           now.threads <= before.threads + SPARE_THREADS;
}

static void assert_newcomer_is_served(void) {
    pid_t newcomer = fork();
    if (newcomer == 0) {
        assert_daemon_serves();
        _exit(0);
    }
    assert_child_succeeds(newcomer);
}

START_TEST(idle_clients_cost_little_and_give_it_back) {
    const Kind *kind = &kinds[_i];
    Peer observer = peer_open_session();
    assert_runs(&observer, 1);
    pid_t worker = (pid_t)peer_stats(&observer).worker_pid;
    Footprint listener = footprint_of(daemon_pid()), before = footprint_of(worker);

    for (int i = 0; i < kind->count; i++)
        arrive(kind, i);
    AWAIT(footprint_of(daemon_pid()).descriptors <= listener.descriptors);
    AWAIT(footprint_of(worker).descriptors <= before.descriptors + kind->count * kind->descriptors);
    AWAIT(IS_SANITIZED || sleeps_through_a_while(worker));
    long cost_kib = footprint_of(worker).memory_kib - before.memory_kib;
    ck_assert(IS_SANITIZED || cost_kib <= kind->count * kind->memory_kib);
    assert_newcomer_is_served();

    for (int i = 0; i < kind->count; i++)
        wake_and_leave(kind, i);
    AWAIT(has_let_go(worker, before));
    peer_close(&observer); // the last to leave, after which the heap is trimmed
    AWAIT(IS_SANITIZED || footprint_of(worker).memory_kib - before.memory_kib <= cost_kib / 2);
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("idle");
    tcase_add_checked_fixture(tcase, setup, daemon_teardown);
    tcase_add_loop_test(tcase, idle_clients_cost_little_and_give_it_back, 0, 2);
    Suite *suite = suite_create("idle");
    suite_add_tcase(suite, tcase);
    return suite;
}
