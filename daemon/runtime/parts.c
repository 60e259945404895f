#include "runtime/parts.h"

#include <inttypes.h>
#include <pthread.h>

#include "base/parallel.h"
#include "base/util.h"
#include "ops/adapters.h"
#include "runtime/executor.h"
#include "runtime/strands.h"

enum {
    PART_COST = 1 << 20, // so high that even two parts are shared out
};

// What one thread needs to run the plan.
typedef struct Runner {
    Workspace *workspace;
    Tensor *feeds;
    // Stands for the memory of a tensor that is borrowed, which the plan would otherwise copy.
    Buffer *loan;
} Runner;

typedef struct Runners {
    int count;
    Runner each[];
} Runners;

typedef struct Job {
    const Call *call;
    Runners *runners;
    pthread_mutex_t lock;
    _Atomic int64_t end; // the first part that has failed, whichever thread met it, or the count
    Status *failure;
} Job;

static int64_t part_count(const PartsRecipe *recipe) {
    return divide_up(recipe->batch, recipe->part);
}

static Status *infer_parts(Inference *inference) {
    const PartsRecipe *recipe = inference->op->data;
    for (int i = 0; i < inference->out_count; i++)
        inference->out[i]->shape = recipe->results[i].shape;
    return NULL;
}

static double parts_cost(const Inference *inference) {
    const PartsRecipe *recipe = inference->op->data;
    return (double)part_count(recipe) * recipe->work;
}

static Status *prepare_parts(Preparation *preparation) {
    const PartsRecipe *recipe = preparation->op->data;
    int64_t floats = (int64_t)(workspace_memory_size(recipe->plan) / sizeof(float)) + 1;
    return thread_scratch_reserve(preparation, recipe->takes_one_thread ? preparation->threads : 1,
                                  floats, preparation->state);
}

static void runners_free(void *local) {
    Runners *runners = local;
    for (int i = 0; i < runners->count; i++) {
        workspace_free(runners->each[i].workspace);
        free(runners->each[i].feeds);
        buffer_unref(runners->each[i].loan);
    }
    free(runners);
}

static Status *runner_init(Runner *runner, Plan *plan) {
    TRY(workspace_new(plan, &runner->workspace));
    TRY(buffer_new(0, &runner->loan));
    runner->feeds = calloc((size_t)plan->feed_count, sizeof(Tensor));
    return runner->feeds ? NULL : status_no_memory();
}

static Status *runners_new(Plan *plan, int count, void **ret) {
    Runners *runners = calloc(1, sizeof *runners + (size_t)count * sizeof(Runner));
    if (!runners)
        return status_no_memory();
    Status *status = NULL;
    while (runners->count < count && !status)
        status = runner_init(&runners->each[runners->count++], plan);
    if (status)
        runners_free(runners);
    else
        *ret = runners;
    return status;
}

static Tensor items_of(const Tensor *whole, int64_t batch, int64_t first, int64_t end) {
    Tensor items = *whole;
    items.data = (char *)whole->data + tensor_bytes(whole) / (size_t)batch * (size_t)first;
    items.shape.dims[0] = whole->shape.dims[0] / batch * (end - first);
    return items;
}

static Status *run_part(const Call *call, Runner *runner, int64_t index, Host *host) {
    const PartsRecipe *recipe = call->op->data;
    int64_t first_new = index * recipe->part, end = min64(first_new + recipe->part, recipe->batch);
    int64_t first = end - recipe->part;
    Tensor *feeds = runner->feeds;
    for (int i = 0; i < recipe->plan->feed_count; i++) {
        const Tensor *whole = i < call->in_count ? call->in[i] : call->out[i - call->in_count];
        if (i >= recipe->input_count)
            feeds[i] = items_of(whole, recipe->batch, first_new, end);
        else
            feeds[i] = recipe->is_cut[i] ? items_of(whole, recipe->batch, first, end) : *whole;
        feeds[i].buffer = whole->buffer ? whole->buffer : runner->loan;
    }

    Status *status = execute(runner->workspace, feeds, host, NULL);
    // A kernel's message counts from the start of what it was given.
    if (status && status->code == CODE_INVALID_ARGUMENT && first > 0)
        return status_prefix(status, "counting from item %" PRId64 " of %" PRId64, first,
                             recipe->batch);
    return status;
}

static void note_failure(Job *job, int64_t part, Status *status) {
    pthread_mutex_lock(&job->lock);
    if (part < job->end) {
        job->end = part;
        status_free(job->failure);
        job->failure = take_pointer(&status);
    }
    pthread_mutex_unlock(&job->lock);
    status_free(status);
}

static void run_parts(void *context, int64_t begin, int64_t end) {
    Job *job = context;
    const Call *call = job->call;
    int thread = job->runners->count > 1 ? parallel_thread_index() : 0;
    Runner *runner = &job->runners->each[thread];
    // One thread's steps account for the time that passes.
    Host host = {call->host->cancel, .trace = thread == 0 ? call->host->trace : NULL};
    workspace_bind_memory(runner->workspace, (char *)thread_scratch_at(call, call->state));
    for (int64_t i = begin; i < min64(end, job->end); i++) {
        Status *status = run_part(call, runner, i, &host);
        if (status)
            note_failure(job, i, status);
    }
}

static Status *begin_job(Call *call, Job *ret) {
    const PartsRecipe *recipe = call->op->data;
    const ThreadScratch *scratch = call->state;
    if (!*call->local)
        TRY(runners_new(recipe->plan, scratch->threads, call->local));
    *ret = (Job){call, *call->local, PTHREAD_MUTEX_INITIALIZER, part_count(recipe)};
    return NULL;
}

static Status *run_in_parts(Call *call) {
    Job job;
    TRY(begin_job(call, &job));
    if (job.runners->count > 1)
        parallel_for(job.end, PART_COST, run_parts, &job);
    else
        run_parts(&job, 0, job.end);
    return job.failure;
}

static Status *run_due_part(Call *call) {
    const PartsRecipe *recipe = call->op->data;
    int64_t item = tensor_int(call->in[call->in_count - 1], 0);
    if (item % recipe->part != 0 || item >= recipe->batch)
        return NULL;
    TRY(strand_await(call->host, min64(item + recipe->part, recipe->batch)));
    Job job;
    TRY(begin_job(call, &job));
    run_parts(&job, item / recipe->part, item / recipe->part + 1);
    return job.failure;
}

static Status *new_op(Op op, const PartsRecipe *recipe, Arena *arena, const Op **ret) {
    op.flags = OP_RUNS_PLAN;
    op.data = recipe;
    op.prepare = prepare_parts;
    op.state_size = sizeof(ThreadScratch);
    op.release_local = runners_free;
    *ret = arena_copy(arena, &op, 1, sizeof op);
    return *ret ? NULL : status_no_memory();
}

Status *parts_new(const PartsRecipe *recipe, Arena *arena, const Op **ret) {
    return new_op((Op){PARTS_OP, infer_parts, run_in_parts, .cost = parts_cost}, recipe, arena,
                  ret);
}

Status *parts_new_when_due(const PartsRecipe *recipe, Arena *arena, const Op **ret) {
    return new_op((Op){DUE_PART_OP, infer_unknown, run_due_part}, recipe, arena, ret);
}

bool parts_take_shared(const Op *op, int input) {
    const PartsRecipe *recipe = op->data;
    return input >= recipe->input_count || recipe->is_cut[input] ||
           recipe->plan->feeds[input].reads_in_place;
}

static Status *run_give(Call *call) {
    size_t size = tensor_bytes(call->in[0]), skipped = tensor_bytes(call->in[1]) - size;
    memcpy(call->in[0]->data, (const char *)call->in[1]->data + skipped, size);
    return NULL;
}

const Op give_op = {"Give", infer_unknown, run_give, OP_PLAIN_READS};
