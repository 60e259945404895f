#include "allocations/sweep.h"

#include <check.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "support/daemon.h"
#include "support/footprint.h"
#include "support/stats.h"

enum {
    // The end of a connection may come to light only when a step is repeated.
    MAX_ATTEMPTS = 3,
    // The two ends of a lane, and the library's two for events.
    KEPT_DESCRIPTORS = 4,
    PATIENCE_S = 60,
};

TF_Status *outcome;

static const Sweep *current;
static struct {
    Side side;
    bool is_over;
    const char *step;
    int attempts; // at that step
    TF_Code expected;
    TF_Code tolerated;
    uint64_t observed;
    int workers; // that should have started by its end
} trial;
static int64_t failure_count, fault_count;
static long most_descriptors;

bool trial_is_on(void) {
    return !trial.is_over;
}

void trial_fault(const char *format, ...) {
    fprintf(stderr, "FAULT in %s, when the %s's allocation %lld%s failed\n  at %s\n  ",
            current->name, current->side == SIDE_DAEMON ? "daemon" : "library",
            (long long)ration->first_failed, ration->is_lasting ? " and those after it" : "",
            trial.step);
    va_list args;
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fprintf(stderr, "\n  addr2line -pife " BUILD_DIR "/tests/allocations/%s",
            current->side == SIDE_DAEMON ? "bin/tfd" : "test_allocations");
    for (int i = 0; i < RATION_FRAMES && ration->stack[i]; i++)
        fprintf(stderr, " %x", ration->stack[i]);
    fputc('\n', stderr);
    fault_count++;
    trial.is_over = true;
}

void trial_observe(const void *data, size_t size) {
    for (size_t i = 0; i < size; i++)
        trial.observed = trial.observed * 257 + ((const uint8_t *)data)[i] + 1;
}

void trial_end_shortage(void) {
    ration->side = SIDE_NEITHER;
}

void trial_restart_daemon(void) {
    trial_end_shortage();
    daemon_restart();
    trial.workers++;
    ration->side = trial.side;
}

bool note_made(const void *pointer) {
    TF_SetStatus(outcome, pointer ? TF_OK : TF_RESOURCE_EXHAUSTED, "");
    return pointer;
}

void step_expects(TF_Code code) {
    trial.expected = code;
}

void step_tolerates(TF_Code code) {
    trial.tolerated = code;
}

// A daemon that cannot even reply ends the connection, and a session's state goes with it.
static bool must_repeat(bool repeats) {
    TF_Code code = TF_GetCode(outcome);
    if (code == trial.expected)
        return false;
    trial_end_shortage();
    bool is_final = code == TF_DATA_LOSS || (code != TF_OK && code == trial.tolerated);
    bool is_passing = (code == TF_RESOURCE_EXHAUSTED && trial.attempts == 1) ||
                      (code == TF_UNAVAILABLE && trial.attempts < MAX_ATTEMPTS);
    if (!ration->first_failed || !(is_final || is_passing))
        trial_fault("attempt %d gave code %d: %s", trial.attempts, code, TF_Message(outcome));
    trial.is_over |= !repeats || is_final;
    return !trial.is_over;
}

bool step_is_due(bool repeats, const char *text) {
    if (trial.is_over || (trial.attempts > 0 && !must_repeat(repeats))) {
        trial.attempts = 0;
        trial.expected = trial.tolerated = TF_OK;
        return false;
    }
    trial.step = text;
    trial.attempts++;
    TF_SetStatus(outcome, TF_OK, "");
    return true;
}

// What the daemon still counts is not lost to LeakSanitizer, which finds the rest as it ends.
static void await_release(void) {
    static const TFD_Stat held[] = {TFD_STAT_SESSIONS, TFD_STAT_GRAPHS, TFD_STAT_OBJECTS};
    // It has dealt with every deletion by the time that it answers.
    TFD_DropUnusedModels(NULL);
    trial_end_shortage();
    for (size_t i = 0; i < sizeof held / sizeof *held; i++) {
        time_t deadline = time(NULL) + PATIENCE_S;
        while (TFD_GetStat(held[i], NULL) != 0 && time(NULL) < deadline)
            usleep(1000);
        if (time(NULL) >= deadline)
            trial_fault("TFD_Stat %d does not return to 0", held[i]);
    }
    TFD_DropUnusedModels(NULL);
}

// Of this process and its worker.
static long count_descriptors(void) {
    return footprint_of(getpid()).descriptors +
           footprint_of((pid_t)daemon_stat(TFD_STAT_WORKER_PID)).descriptors;
}

static void make_trial(Side side, int64_t granted) {
    trial.side = side;
    trial.is_over = false;
    trial.observed = 0;
    trial.workers = ration->workers_started;
    ration->count = ration->first_failed = 0;
    ration->granted = granted;
    ration->side = side;
    current->scenario(current->context);
    await_release();
    if (ration->workers_started != trial.workers)
        trial_fault("the worker died");
}

// False if there was nothing to fail.
static bool fail_each(bool is_lasting, uint64_t right) {
    int64_t granted = 0, earlier = failure_count;
    ration->is_lasting = is_lasting;
    do {
        make_trial(current->side, granted);
        if (trial_is_on() && trial.observed != right)
            trial_fault("an answer was wrong");
        granted = ration->first_failed;
        failure_count += granted > 0;
    } while (granted > 0);
    return failure_count > earlier;
}

void sweep_run(const Sweep *sweep) {
    current = sweep;
    ration->depth = sweep->depth;
    make_trial(SIDE_NEITHER, 0);
    uint64_t right = trial.observed;
    if (trial_is_on() && fail_each(false, right))
        fail_each(true, right);
}

void sweep_setup(void) {
    const char *path = scratch_write("ration", "", 0);
    int file = open(path, O_RDWR | O_CLOEXEC);
    ck_assert_int_eq(ftruncate(file, sizeof(Ration)), 0);
    Ration *mapped = mmap(NULL, sizeof(Ration), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    ck_assert_ptr_ne(mapped, MAP_FAILED);
    close(file);
    ration = mapped;
    setenv(RATION_VARIABLE, path, 1);
    outcome = TF_NewStatus();
    // A confined worker could open neither the ration nor the unwinder's library.
    daemon_configure("worker_confinement = none\nlog_level = error");
    daemon_setup();
    wait_for_stat(TFD_STAT_CONNECTIONS, 1);
    most_descriptors = count_descriptors() + KEPT_DESCRIPTORS;
}

void sweep_teardown(void) {
    printf("%lld allocations were made to fail\n", (long long)failure_count);
    fflush(stdout);
    ck_assert_msg(fault_count == 0, "%lld faults", (long long)fault_count);
    ck_assert_int_gt(failure_count, 0);
    time_t deadline = time(NULL) + PATIENCE_S;
    while (count_descriptors() > most_descriptors && time(NULL) < deadline)
        usleep(10000);
    ck_assert_int_le(count_descriptors(), most_descriptors);
    TF_DeleteStatus(outcome);
    daemon_teardown();
}
