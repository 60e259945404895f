#include "soak/client.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "soak/belongings.h"
#include "soak/runs.h"

enum {
    CHILD_ROUNDS = 5
};

static Seat *own_seat;
static bool is_child;

static void fork_and_wait(void);

static void close_a_session(void) {
    model_close_kept(below(MODEL_COUNT));
}

#define CHOICE(function, weight)                                                                   \
    { function, #function, weight }

static const struct {
    void (*work)(void);
    const char *name;
    int weight;
} choices[] = {
    CHOICE(run_any_job, 20),
    CHOICE(run_many_small_jobs, 10),
    CHOICE(run_with_deadline, 6),
    CHOICE(run_while_a_thread_cancels, 6),
    CHOICE(run_while_another_thread_runs, 6),
    CHOICE(run_asynchronously, 6),
    CHOICE(close_a_session, 12),
    CHOICE(write_variable, 10),
    CHOICE(compute_eagerly, 10),
    CHOICE(publish_object, 6),
    CHOICE(use_published_object, 6),
    CHOICE(fork_and_wait, 1),
};

static void do_round(void) {
    int total = 0, choice = 0;
    for (int i = 0; i < COUNT_OF(choices); i++)
        total += choices[i].weight;
    for (int left = below(total); (left -= choices[choice].weight) >= 0;)
        choice++;
    own_seat->last_choice = choices[choice].name;
    choices[choice].work();
}

static void tidy_up(void) {
    own_seat->last_choice = "tidy_up";
    give_up_belongings();
    for (int i = 0; i < MODEL_COUNT; i++)
        model_close_kept(i);
}

// The child ends with its parent.
static pid_t fork_dependant(void) {
    fflush(NULL);
    pid_t parent = getpid(), child = fork();
    if (child < 0)
        fault("cannot fork");
    if (child == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent))
        _exit(EXIT_FAILURE);
    return child;
}

// The child works with all that it has inherited, and meanwhile so does the parent.
static void fork_and_wait(void) {
    if (is_child)
        return;
    unsigned seed = (unsigned)random();
    pid_t child = fork_dependant();
    if (child == 0) {
        is_child = true;
        srandom(seed);
        write_variable();
        compute_eagerly();
        for (int i = 0; i < CHILD_ROUNDS; i++)
            do_round();
        if (below(2))
            tidy_up();
        _exit(EXIT_SUCCESS);
    }
    write_variable();
    run_any_job();
    int outcome = 0;
    if (waitpid(child, &outcome, 0) != child || outcome != 0)
        fault("a child ended with the wait status %#x", outcome);
    board->tallies[FORKS]++;
}

void client_start(Seat *seat, unsigned seed, int pause_ms) {
    seat->busy_since_ms = 0;
    pid_t pid = fork_dependant();
    if (pid > 0) {
        seat->pid = pid;
        return;
    }
    own_seat = seat;
    srandom(seed);
    if ((seat - board->seats) % 4 == 3)
        setenv("TFD_TRANSPORT", "socket", 1);
    while (!board->closing) {
        seat->busy_since_ms = now_ms();
        do_round();
        seat->busy_since_ms = 0;
        if (pause_ms > 0)
            usleep(below(2000 * pause_ms));
    }
    seat->busy_since_ms = now_ms();
    tidy_up();
    exit(EXIT_SUCCESS); // by way of LeakSanitizer
}
