#include "soak/runs.h"

#include <pthread.h>
#include <unistd.h>

#include "tfd/client.h"

enum {
    MAX_IN_FLIGHT = 6,
    MAX_DELAY_US = 3000, // before a run is stopped
};

// It must not move once it has begun.
typedef struct Attempt {
    Job job;
    Moment start;
    TF_Session *session;
    TFD_Run run;
    TF_Output inputs[MAX_FEEDS], output;
    TF_Tensor *values[MAX_FEEDS], *result;
    int callbacks;
    atomic_bool was_cancelled;
    bool ended;
} Attempt;

static void count_callback(void *attempt) {
    if (((Attempt *)attempt)->callbacks++)
        fault("a cancel callback ran twice");
}

// False, with the job deleted, if its model could not be opened.
static bool begin(Attempt *attempt, Job job) {
    const TestModel *model = model_kept(job.model);
    if (!model) {
        job_done(&job);
        return false;
    }
    *attempt = (Attempt){job, this_moment(), model->session, .output = port(model, job.fetch)};
    int count = 0;
    for (; count < MAX_FEEDS && job.feeds[count].name; count++) {
        attempt->inputs[count] = port(model, job.feeds[count].name);
        attempt->values[count] = job.feeds[count].tensor;
    }
    attempt->run = (TFD_Run){attempt->inputs,
                             attempt->values,
                             count,
                             &attempt->output,
                             &attempt->result,
                             1,
                             .flags = below(2) ? TFD_RUN_STRING_VIEWS : 0};
    return true;
}

static bool begin_cancellable(Attempt *attempt, Job job) {
    if (!begin(attempt, job))
        return false;
    attempt->run.cancellation = TFE_NewCancellationManager();
    TFE_CancellationManagerRegisterCallback(attempt->run.cancellation, 0,
                                            &(TFE_CancelCallback){count_callback, attempt}, "");
    return true;
}

static void judge(void *context, const TF_Status *outcome) {
    Attempt *attempt = context;
    if (attempt->ended)
        fault("%s: the run ended twice", attempt->job.title);
    attempt->ended = true;
    TF_Code code = TF_GetCode(outcome);
    if (code != TF_OK && attempt->result)
        fault("%s: a run that failed has a result", attempt->job.title);
    if (code == TF_CANCELLED && attempt->was_cancelled)
        board->tallies[CANCELLED_RUNS]++;
    else if (code == TF_DEADLINE_EXCEEDED && attempt->run.options)
        board->tallies[LATE_RUNS]++;
    else if (succeeded(outcome, attempt->start))
        check_answer(attempt->job.title, attempt->result, attempt->job.answer,
                     attempt->job.tolerance);
}

static void *run_and_judge(void *context) {
    Attempt *attempt = context;
    TF_Status *outcome = TF_NewStatus();
    TFD_SessionRun(attempt->session, &attempt->run, outcome);
    judge(attempt, outcome);
    TF_DeleteStatus(outcome);
    return NULL;
}

// Deleting a manager cancels it.
static void end(Attempt *attempt) {
    if (attempt->run.cancellation) {
        TFE_DeleteCancellationManager(attempt->run.cancellation);
        if (!attempt->callbacks)
            fault("a cancel callback never ran");
    }
    job_done(&attempt->job);
}

void run_plainly(Job job) {
    Attempt attempt;
    if (!begin(&attempt, job))
        return;
    run_and_judge(&attempt);
    end(&attempt);
}

void run_any_job(void) {
    run_plainly(any_job());
}

void run_many_small_jobs(void) {
    for (int left = below(100); left >= 0; left--)
        run_plainly(small_job());
}

static Job job_to_stop(void) {
    return below(3) ? any_job() : endless_job();
}

void run_with_deadline(void) {
    Attempt attempt;
    if (!begin_cancellable(&attempt, job_to_stop()))
        return;
    const uint8_t timeout_in_ms[] = {0x10, (uint8_t)(1 + below(MAX_DELAY_US / 1000))};
    attempt.run.options = &(TF_Buffer){timeout_in_ms, sizeof timeout_in_ms};
    run_and_judge(&attempt);
    end(&attempt);
}

static pthread_t run_in_thread(Attempt *attempt) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_and_judge, attempt) != 0)
        fault("cannot start a thread");
    return thread;
}

static void cancel_by_manager(Attempt *attempt) {
    attempt->was_cancelled = true;
    TFE_CancellationManagerStartCancel(attempt->run.cancellation);
}

void run_while_a_thread_cancels(void) {
    Attempt attempt;
    if (!begin_cancellable(&attempt, job_to_stop()))
        return;
    pthread_t thread = run_in_thread(&attempt);
    usleep(below(MAX_DELAY_US));
    cancel_by_manager(&attempt);
    pthread_join(thread, NULL);
    end(&attempt);
}

void run_while_another_thread_runs(void) {
    Attempt attempt;
    if (!begin(&attempt, any_job()))
        return;
    pthread_t thread = run_in_thread(&attempt);
    run_any_job();
    pthread_join(thread, NULL);
    end(&attempt);
}

static void start(Attempt *attempt) {
    TF_Status *outcome = TF_NewStatus();
    TFD_SessionRunAsync(attempt->session, &attempt->run, judge, attempt, outcome);
    if (TF_GetCode(outcome) != TF_OK)
        judge(attempt, outcome);
    TF_DeleteStatus(outcome);
}

static void cancel_if_ours(void *context, const TFD_RequestInfo *request) {
    (void)context;
    if (request->pid == getpid() && strcmp(request->kind, "run") == 0)
        TFD_CancelRequest(request->id, NULL);
}

static void cancel_by_closing(Attempt *attempt) {
    attempt->was_cancelled = true;
    TF_CloseSession(attempt->session, NULL);
}

typedef enum Stop {
    NOT_AT_ALL,
    BY_MANAGER,
    BY_CLOSING,
    BY_OPERATOR,
    STOP_COUNT
} Stop;

static void stop_all(Attempt *attempts, int count, Stop stop) {
    usleep(below(MAX_DELAY_US));
    for (int i = 0; i < count; i++)
        if (stop == BY_MANAGER)
            cancel_by_manager(&attempts[i]);
        else if (stop == BY_CLOSING)
            cancel_by_closing(&attempts[i]);
        else
            attempts[i].was_cancelled = true;
    if (stop == BY_OPERATOR)
        TFD_ListRequests(cancel_if_ours, NULL, NULL);
}

void run_asynchronously(void) {
    Attempt attempts[MAX_IN_FLIGHT];
    Stop stop = below(STOP_COUNT);
    int count = 0;
    for (int left = below(MAX_IN_FLIGHT); left >= 0; left--)
        if (begin_cancellable(&attempts[count], stop == NOT_AT_ALL ? any_job() : job_to_stop()))
            start(&attempts[count++]);
    if (stop != NOT_AT_ALL)
        stop_all(attempts, count, stop);
    for (int i = 0; i < count; i++)
        while (!attempts[i].ended)
            TFD_DispatchEvents(-1, NULL);
    for (int i = 0; i < count; i++) {
        if (stop == BY_CLOSING)
            model_close_kept(attempts[i].job.model);
        end(&attempts[i]);
    }
}
