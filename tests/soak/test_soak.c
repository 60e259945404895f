// The soak's supervisor: it starts the clients, kills them and their worker, watches for hangs, and
// weighs the daemon. `make test` runs a few seconds of it, and `make soak` the whole.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "soak/client.h"
#include "soak/jobs.h"
#include "support/building.h"
#include "support/daemon.h"
#include "support/footprint.h"
#include "support/stats.h"
#include "support/suite.h"

enum {
    TICK_US = 10 * 1000,
    HANG_MS = 60 * 1000,
    // A phase goes on until it has had these, however slow the machine.
    MIN_ANSWERS = 200,
    MIN_KILLS = 2,
    // Spare threads end after 10 s.
    REST_MS = 12 * 1000,
    // The C library keeps the stacks of some threads that have ended, and the loop's last small
    // blocks. How many pages those hold on to is chance.
    MEMORY_SLACK_KIB = 2048,
    MAPPING_SLACK = 32,
};

static struct {
    bool in_full;
    int seconds;
    int clients;
    int pause_ms;
    int seed;
} plan = {.seconds = 2, .clients = 8, .pause_ms = 5, .seed = 1};

typedef struct Level {
    Footprint listener;
    Footprint worker;
} Level;

static pid_t worker;
static int64_t longest_round_ms;
static const char *longest_round = "none";

static void start_client(Seat *seat) {
    client_start(seat, (unsigned)random(), plan.pause_ms);
}

// Whether the client has left, which it may only when asked.
static bool watch(Seat *seat) {
    int64_t since = seat->busy_since_ms, busy_ms = since ? now_ms() - since : 0;
    if (busy_ms > longest_round_ms && seat->last_choice) {
        longest_round_ms = busy_ms;
        longest_round = seat->last_choice;
    }
    if (busy_ms > HANG_MS)
        ck_abort_msg("client %d hangs in %s", seat->pid, seat->last_choice);
    int outcome = 0;
    if (waitpid(seat->pid, &outcome, WNOHANG) == 0)
        return false;
    ck_assert_msg(outcome == 0 && board->closing, "client %d ended in %s with the wait status %#x",
                  seat->pid, seat->last_choice, outcome);
    seat->pid = 0;
    return true;
}

// Returns how many clients there still are.
static int tick(void) {
    usleep(TICK_US);
    int present = 0;
    for (int i = 0; i < plan.clients; i++)
        present += board->seats[i].pid && !watch(&board->seats[i]);
    if (board->faulted)
        ck_abort_msg("a client found a fault");
    return present;
}

// One that is at work, if there is any.
static void replace_a_client(void) {
    int index = below(plan.clients);
    for (int i = 0; i < plan.clients && !board->seats[index].busy_since_ms; i++)
        index = (index + 1) % plan.clients;
    Seat *seat = &board->seats[index];
    int outcome = 0;
    ck_assert(kill(seat->pid, SIGKILL) == 0 && waitpid(seat->pid, &outcome, 0) == seat->pid);
    ck_assert_msg(WIFSIGNALED(outcome) && WTERMSIG(outcome) == SIGKILL,
                  "client %d had ended in %s with the wait status %#x", seat->pid,
                  seat->last_choice, outcome);
    board->tallies[CLIENTS_KILLED]++;
    start_client(seat);
}

static void assert_same_worker(void) {
    ck_assert_msg(daemon_stat(TFD_STAT_WORKER_PID) == worker, "worker %d died by itself", worker);
}

static void replace_the_worker(void) {
    assert_same_worker();
    board->kills_begun++;
    ck_assert_int_eq(kill(worker, SIGKILL), 0);
    for (int64_t end_ms = now_ms() + HANG_MS; kill(worker, 0) == 0; usleep(1000))
        if (now_ms() > end_ms)
            ck_abort_msg("worker %d was killed, and the listener has not reaped it", worker);
    usleep(1000); // calls in quick succession do not look whether their connection has ended
    worker = (pid_t)daemon_stat(TFD_STAT_WORKER_PID);
    board->kills_settled++;
}

// Once in `ms` on average, or more often if the soak is too short for that.
static bool is_time(int ms, int64_t passed_ms) {
    int most_ms = plan.seconds * 1000 / 16;
    return below(ms < most_ms ? ms : most_ms) < passed_ms;
}

static void run_clients(int percent_of_time, bool kills_workers) {
    int64_t end_ms = now_ms() + (int64_t)plan.seconds * 10 * percent_of_time;
    long answers = board->tallies[RIGHT_ANSWERS] + MIN_ANSWERS;
    long kills = board->tallies[CLIENTS_KILLED] + MIN_KILLS;
    board->closing = false;
    for (int i = 0; i < plan.clients; i++)
        start_client(&board->seats[i]);
    while (now_ms() < end_ms || board->tallies[RIGHT_ANSWERS] < answers ||
           board->tallies[CLIENTS_KILLED] < kills ||
           (kills_workers && board->kills_begun < MIN_KILLS)) {
        int64_t before_ms = now_ms();
        tick();
        int64_t passed_ms = now_ms() - before_ms;
        if (is_time(500, passed_ms))
            replace_a_client();
        if (kills_workers && is_time(3000, passed_ms))
            replace_the_worker();
    }
    board->closing = true;
    while (tick() > 0)
        continue;
    assert_same_worker();
}

static Level weigh(void) {
    return (Level){footprint_of(daemon_pid()), footprint_of(worker)};
}

static bool has_let_go(const Level *start) {
    static const TFD_Stat stats[] = {TFD_STAT_GRAPHS,     TFD_STAT_SESSIONS, TFD_STAT_REGIONS,
                                     TFD_STAT_RUNS,       TFD_STAT_OBJECTS,  TFD_STAT_OBJECT_BYTES,
                                     TFD_STAT_CONTEXTS,   TFD_STAT_VALUES,   TFD_STAT_MODELS,
                                     TFD_STAT_MODEL_BYTES};
    TFD_DropUnusedModels(NULL);
    for (int i = 0; i < COUNT_OF(stats); i++)
        if (daemon_stat(stats[i]) != 0)
            return false;
    Level now = weigh();
    return daemon_stat(TFD_STAT_CONNECTIONS) == 1 && now.worker.shared_mappings == 0 &&
           now.worker.descriptors <= start->worker.descriptors &&
           now.listener.descriptors <= start->listener.descriptors;
}

static void print_level(const char *title, Level level) {
    const Footprint *both[] = {&level.listener, &level.worker};
    for (int i = 0; i < COUNT_OF(both); i++)
        printf("%-14s %-8s %7ld KiB %4ld threads %4ld mappings %4ld descriptors\n", title,
               i ? "worker" : "listener", both[i]->memory_kib, both[i]->threads, both[i]->mappings,
               both[i]->descriptors);
    fflush(stdout);
}

// With no client left, waits until the daemon has no more objects or descriptors than at the start.
static Level rest(const char *title, const Level *start) {
    for (int64_t end_ms = now_ms() + HANG_MS; !has_let_go(start); usleep(TICK_US))
        if (now_ms() > end_ms) {
            print_level(title, weigh());
            ck_abort_msg("the daemon keeps something of clients that have gone");
        }
    if (plan.in_full)
        usleep(REST_MS * 1000);
    Level level = weigh();
    if (plan.in_full)
        print_level(title, level);
    return level;
}

static void assert_no_growth(Footprint start, Footprint warm, Footprint end) {
    ck_assert_int_le(end.threads, warm.threads);
    ck_assert_int_eq(end.descriptors, start.descriptors);
    if (IS_SANITIZED)
        return;
    ck_assert_int_le(end.memory_kib, start.memory_kib + MEMORY_SLACK_KIB);
    ck_assert_int_le(end.mappings, start.mappings + MAPPING_SLACK);
}

static void print_tallies(void) {
    static const char *const titles[TALLY_COUNT] = {
        [RIGHT_ANSWERS] = "answers, all right",
        [CANCELLED_RUNS] = "runs cancelled",
        [LATE_RUNS] = "runs past their deadline",
        [UNAVAILABLE_CALLS] = "calls UNAVAILABLE through a worker's death",
        [LOST_STATES] = "calls DATA_LOSS after that or a fork",
        [SESSIONS_OPENED] = "sessions opened",
        [DEALLOCATIONS] = "deallocators run, each once",
        [FORKS] = "children forked",
        [CLIENTS_KILLED] = "clients killed",
    };
    for (int i = 0; i < TALLY_COUNT; i++)
        printf("%10ld %s\n", (long)board->tallies[i], titles[i]);
    printf("%10d workers killed\n%10ld ms for the longest round, in %s\n", (int)board->kills_begun,
           (long)longest_round_ms, longest_round);
    fflush(stdout);
}

static void prepare(void) {
    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ck_assert_ptr_ne(board, MAP_FAILED);
    ck_assert(plan.seconds > 0 && plan.clients > 0 && plan.clients <= MAX_CLIENTS);
    board->seat_count = plan.clients;
    srandom((unsigned)plan.seed);
    models_prepare();
    jobs_prepare();
    // Models come and go, and the log does not list every kill.
    daemon_configure("model_linger_seconds = 1\nlog_level = error");
    daemon_restart();
    worker = (pid_t)daemon_stat(TFD_STAT_WORKER_PID);
}

// Killing a worker would hide its leaks, so the last one has most of the time to itself. Its team
// has started by the end of its first phase.
START_TEST(nothing_is_wrong_or_hangs_or_is_left) {
    prepare();
    Level start = weigh();
    start = rest("at the start", &start);
    run_clients(40, true);
    run_clients(10, false);
    Level warm = rest("half way", &start);
    run_clients(50, false);
    Level end = rest("at the end", &start);
    if (!plan.in_full)
        return;
    print_tallies();
    assert_no_growth(start.listener, warm.listener, end.listener);
    assert_no_growth(start.worker, warm.worker, end.worker);
}
END_TEST

static void read_plan(char *numbers) {
    int *fields[] = {&plan.seconds, &plan.clients, &plan.pause_ms, &plan.seed};
    plan.in_full = numbers;
    for (int i = 0; numbers && i < COUNT_OF(fields); i++)
        *fields[i] = (int)strtol(numbers, &numbers, 10);
}

Suite *test_suite(void) {
    read_plan(getenv("SOAK_IN_FULL"));
    TCase *tcase = tcase_create("soak");
    tcase_set_timeout(tcase, plan.seconds + 300);
    tcase_add_checked_fixture(tcase, building_setup, building_teardown);
    tcase_add_test(tcase, nothing_is_wrong_or_hangs_or_is_left);
    Suite *suite = suite_create("soak");
    suite_add_tcase(suite, tcase);
    return suite;
}
