#include "runtime/executor.h"

#include "base/util.h"
#include "runtime/flow.h"
#include "runtime/strands.h"
#include "runtime/trace.h"

enum {
    MIN_STEPS_TO_PREFETCH = 512, // a shorter plan fits in the cache
};

static void release(Workspace *workspace, SlotList list) {
    for (int i = 0; i < list.count; i++)
        tensor_done(&workspace->values[list.slots[i]]);
}

// What a step gave on a loop's last trip must not be taken for this trip's.
static void release_outputs(Workspace *workspace, const Step *step) {
    for (int i = 0; i < step->out.count; i++)
        if (workspace->plan->slots[step->out.slots[i]].storage == STORAGE_HELD)
            tensor_done(&workspace->values[step->out.slots[i]]);
}

// Later steps were sized on the planner's word, so a kernel that chose its own outputs is held to
// it.
static Status *check_outputs(const Workspace *workspace, const Step *step) {
    for (int i = 0; i < step->out.count; i++) {
        const Shape *planned = &workspace->plan->slots[step->out.slots[i]].tensor.shape;
        const Tensor *output = &workspace->values[step->out.slots[i]];
        if (!output->data && !op_is_flow(step->op))
            return status_new(CODE_INTERNAL, "the kernel did not set output %d", i);
        Shape merged;
        if (output->data && planned->rank != UNKNOWN && !shape_equal(planned, &output->shape))
            TRY(status_prefix(shape_merge(planned, &output->shape, &merged), "output %d", i));
    }
    return NULL;
}

static inline Status *run_step(Workspace *workspace, int index, Host *host) {
    const Step *step = &workspace->plan->steps[index];
    Call *call = &workspace->steps[index].call;
    call->host = host;
    if (step->op->flags & OP_WRITES_STATE) {
        host->wrote_state = true;
        if (workspace->written)
            *workspace->written = true;
    }
    if (step->is_dynamic)
        TRY(workspace_specialize(workspace, index));
    if (!step->holds_outputs)
        return step->op->run(call);
    TRY(kernel_call(call));
    return check_outputs(workspace, step);
}

static Status *run_traced_step(Workspace *workspace, int index, Host *host) {
    int64_t start = monotonic_ns();
    TRY(run_step(workspace, index, host));
    if (!(workspace->plan->steps[index].op->flags & OP_RUNS_PLAN))
        trace_step(host->trace, &workspace->plan->steps[index], workspace->values, start);
    return NULL;
}

static Status *blame_step(Status *status, const Step *step) {
    return step->op->flags & OP_RUNS_PLAN ? status : blame_node(status, step->name, step->type);
}

// Moves the next values, which the `repeat_op` has just taken, into the loop's carried values.
static void carry_over(Workspace *workspace, const Step *repeat) {
    const Step *loop = &workspace->plan->steps[repeat->loop];
    for (int i = 0; i < repeat->out.count; i++) {
        Tensor *next = &workspace->values[repeat->out.slots[i]];
        Tensor *carried = &workspace->values[loop->out.slots[i]];
        tensor_done(carried);
        *carried = *next;
        next->data = next->buffer = NULL;
    }
}

// Sets `*index` back if the step repeats a loop, and forward if it runs strands.
static Status *take_step(Workspace *workspace, int *index, Host *host) {
    const Step *step = &workspace->plan->steps[*index];
    if (step->op == &fork_op)
        return strands_run(workspace, index, host);
    if (step->holds_outputs)
        release_outputs(workspace, step);
    bool runs = workspace->steps[*index].guard->data != NULL;
    if (runs) {
        TRY(cancel_check(host->cancel));
        Status *status = host->trace ? run_traced_step(workspace, *index, host)
                                     : run_step(workspace, *index, host);
        if (status)
            return blame_step(status, step);
    }
    release(workspace, step->releases);
    if (runs && step->op == &repeat_op) {
        carry_over(workspace, step);
        *index = step->loop;
    } else {
        release(workspace, step->exit_releases);
    }
    return NULL;
}

static Status *take_plain_step(Workspace *workspace, int index, Host *host) {
    StepState *own = &workspace->steps[index];
    if (!own->guard->data)
        return NULL;
    TRY(cancel_check(host->cancel));
    // It seldom changes, and a line that was only read need not be written back to memory.
    if (own->call.host != host)
        own->call.host = host;
    Status *status = own->call.op->run(&own->call);
    return status ? blame_step(status, &workspace->plan->steps[index]) : NULL;
}

// In three stages, each of which reads what the one before fetched.
static void prefetch_ahead(const StepState *now) {
    prefetch(&now[3 * LOOKAHEAD], 2);
    const Call *call = &now[2 * LOOKAHEAD].call;
    prefetch(call->state ? call->state : call->op, 2);
    for (int i = 0; i < call->in_count && i < 2; i++)
        prefetch(call->in[i], 1);
    if (call->out_count > 0)
        prefetch(call->out[0], 1);
    call = &now[LOOKAHEAD].call;
    if (call->out_count > 0)
        prefetch(call->out[0]->data, 4);
}

Status *execute_steps(Workspace *workspace, int first, int end, Host *host) {
    int prefetch_end = end - first < MIN_STEPS_TO_PREFETCH ? 0 : end - 3 * LOOKAHEAD;
    for (int i = first; i < end; i++) {
        if (i < prefetch_end)
            prefetch_ahead(&workspace->steps[i]);
        if (workspace->steps[i].is_plain && !host->trace)
            TRY(take_plain_step(workspace, i, host));
        else
            TRY(take_step(workspace, &i, host));
    }
    return NULL;
}

static Status *bind_feeds(Workspace *workspace, const Tensor *feeds) {
    for (int i = 0; i < workspace->plan->feed_count; i++) {
        const PlanFeed *feed = &workspace->plan->feeds[i];
        Tensor *value = &workspace->values[feed->slot];
        bool must_copy = feeds[i].buffer->shared && !feed->reads_in_place;
        TRY(must_copy ? tensor_clone(&feeds[i], value) : tensor_share(&feeds[i], value));
    }
    return NULL;
}

static Status *take_fetch(const Workspace *workspace, const PlanFetch *fetch, Tensor *ret) {
    const Tensor *value = &workspace->values[fetch->slot];
    if (!workspace->values[fetch->guard].data || !value->data)
        return status_invalid("'%s' has no value: it is in a branch that was not taken",
                              fetch->name);
    return tensor_share(value, ret);
}

static Status *take_fetches(const Workspace *workspace, Tensor *outputs) {
    for (int i = 0; i < workspace->plan->fetch_count; i++) {
        Status *status = take_fetch(workspace, &workspace->plan->fetches[i], &outputs[i]);
        if (status) {
            while (i-- > 0)
                tensor_done(&outputs[i]);
            return status;
        }
    }
    return NULL;
}

Status *execute(Workspace *workspace, const Tensor *feeds, Host *host, Tensor *ret_outputs) {
    Status *status = bind_feeds(workspace, feeds);
    if (!status)
        status = execute_steps(workspace, 0, workspace->plan->step_count, host);
    if (!status)
        status = take_fetches(workspace, ret_outputs);
    release(workspace, workspace->held);
    return status;
}
