#include "runtime/workspace.h"

#include "base/util.h"
#include "runtime/flow.h"
#include "runtime/strands.h"

// A loop over the levels of an image pyramid comes back to each size on the next run.
enum {
    MAX_SPECIALIZATIONS = 12
};

static Tensor **point_at_slots(Workspace *workspace, SlotList list) {
    Tensor **pointers = arena_alloc(&workspace->arena, (size_t)list.count, sizeof(Tensor *));
    for (int i = 0; pointers && i < list.count; i++)
        pointers[i] = &workspace->values[list.slots[i]];
    return pointers;
}

static Specialization *new_specialization(Workspace *workspace, const Step *step) {
    size_t count = (size_t)step->in.count + (size_t)step->out.count;
    Tensor *operands = arena_alloc(&workspace->arena, count, sizeof *operands);
    Tensor **pointers = arena_alloc(&workspace->arena, count, sizeof(Tensor *));
    if (!operands || !pointers)
        return NULL;
    for (size_t i = 0; i < count; i++)
        pointers[i] = &operands[i];
    Specialization specialization = {
        .operands = operands, .in = (const Tensor **)pointers, .out = pointers + step->in.count};
    return arena_copy(&workspace->arena, &specialization, 1, sizeof specialization);
}

static bool is_plain(const Step *step) {
    return !step->is_dynamic && !step->holds_outputs && step->releases.count == 0 &&
           step->exit_releases.count == 0 && step->op != &repeat_op && step->op != &fork_op &&
           !(step->op->flags & OP_WRITES_STATE);
}

static bool init_step(Workspace *workspace, const Step *step, StepState *own) {
    own->call = (Call){
        .op = step->op,
        .name = step->name,
        .attrs = &step->attrs,
        .state = step->kernel.state,
        .local = &own->local,
        .in = (const Tensor *const *)point_at_slots(workspace, step->in),
        .out = point_at_slots(workspace, step->out),
        .in_count = step->in.count,
        .out_count = step->out.count,
        .expiring_inputs = step->expiring_inputs,
        .resources = workspace->plan->resources,
    };
    own->guard = &workspace->values[step->guard];
    own->is_plain = is_plain(step);
    if (step->is_dynamic)
        own->specialization = new_specialization(workspace, step);
    return own->call.in && own->call.out && (own->specialization || !step->is_dynamic);
}

static bool init_workspace(Workspace *workspace) {
    const Plan *plan = workspace->plan;
    workspace->values = arena_alloc(&workspace->arena, (size_t)plan->slot_count, sizeof(Tensor));
    workspace->held.slots = arena_alloc(&workspace->arena, (size_t)plan->slot_count, sizeof(int));
    workspace->steps = arena_alloc(&workspace->arena, (size_t)plan->step_count, sizeof(StepState));
    if (!workspace->values || !workspace->held.slots || !workspace->steps)
        return false;
    // Constants are borrowed from the plan.
    for (int slot = 0; slot < plan->slot_count; slot++) {
        workspace->values[slot] = plan->slots[slot].tensor;
        if (plan->slots[slot].storage == STORAGE_HELD)
            workspace->held.slots[workspace->held.count++] = slot;
    }
    for (int i = 0; i < plan->step_count; i++)
        if (!init_step(workspace, &plan->steps[i], &workspace->steps[i]))
            return false;
    return true;
}

Status *workspace_new(Plan *plan, Workspace **ret) {
    Workspace *workspace = calloc(1, sizeof *workspace);
    if (!workspace)
        return status_no_memory();
    workspace->plan = plan_ref(plan);
    if (!init_workspace(workspace)) {
        workspace_free(workspace);
        return status_no_memory();
    }
    *ret = workspace;
    return NULL;
}

static void release_local(const Op *op, void **local) {
    if (*local)
        op->release_local(take_pointer(local));
}

static void release_kernel_state(StepState *own) {
    release_local(own->call.op, &own->local);
    for (Specialization *kept = own->specialization; kept; kept = kept->older) {
        release_local(own->call.op, &kept->local);
        kernel_done(&kept->kernel);
    }
}

void workspace_free(Workspace *workspace) {
    if (!workspace)
        return;
    for (int i = 0; workspace->steps && i < workspace->plan->step_count; i++)
        release_kernel_state(&workspace->steps[i]);
    buffer_unref(workspace->dynamic_scratch);
    arena_done(&workspace->arena);
    plan_unref(workspace->plan);
    free(workspace);
}

size_t workspace_memory_size(const Plan *plan) {
    return plan->arena_size + plan->scratch_size;
}

void workspace_bind_memory(Workspace *workspace, char *memory) {
    const Plan *plan = workspace->plan;
    if (workspace->memory == memory)
        return;
    workspace->memory = memory;
    for (int slot = 0; slot < plan->slot_count; slot++)
        if (plan->slots[slot].storage == STORAGE_ARENA)
            workspace->values[slot].data = memory + plan->slots[slot].offset;
    for (int i = 0; i < plan->step_count; i++) {
        const Step *step = &plan->steps[i];
        Call *call = &workspace->steps[i].call;
        call->scratch = memory + plan->arena_size + step->scratch_offset;
        call->scratch_size = step->is_in_strand ? step->kernel.scratch_size : plan->scratch_size;
    }
}

static bool still_fits(const Specialization *specialization, const Call *call) {
    if (!specialization->kernel.op)
        return false;
    for (int i = 0; i < call->in_count; i++)
        if (!shape_equal(&specialization->in[i]->shape, &call->in[i]->shape))
            return false;
    for (int i = 0; i < call->out_count; i++)
        if (!shape_equal(&specialization->out[i]->shape, &call->out[i]->shape))
            return false;
    return true;
}

static Status *prepare_again(const Plan *plan, const Step *step, StepState *own) {
    Specialization *specialization = own->specialization;
    const Call *call = &own->call;
    release_local(call->op, &own->local);
    kernel_done(&specialization->kernel);
    for (int i = 0; i < call->in_count; i++) {
        specialization->operands[i] = plan->slots[step->in.slots[i]].tensor;
        specialization->operands[i].shape = call->in[i]->shape;
    }
    for (int i = 0; i < call->out_count; i++)
        *specialization->out[i] = (Tensor){call->out[i]->dtype, .shape = call->out[i]->shape};
    Preparation preparation = step_preparation(plan, step, specialization->in, specialization->out);
    preparation.cancel = call->host->cancel;
    return kernel_prepare(&preparation, &specialization->kernel);
}

// Makes the one that fits the latest, or else an unused one, or else the oldest.
static Status *switch_specialization(Workspace *workspace, const Step *step, StepState *own) {
    Specialization **link = &own->specialization;
    for (int count = 1; (*link)->kernel.op && !still_fits(*link, &own->call); count++) {
        if (count == MAX_SPECIALIZATIONS)
            break;
        link = &(*link)->older;
        if (!*link && !(*link = new_specialization(workspace, step)))
            return status_no_memory();
    }
    Specialization *chosen = *link;
    own->specialization->local = own->local;
    own->local = take_pointer(&chosen->local);
    *link = chosen->older;
    chosen->older = own->specialization;
    own->specialization = chosen;
    return still_fits(chosen, &own->call) ? NULL : prepare_again(workspace->plan, step, own);
}

static Status *reserve_dynamic_scratch(Workspace *workspace, size_t size) {
    if (workspace->dynamic_scratch && workspace->dynamic_scratch->size >= size)
        return NULL;
    buffer_unref(take_pointer(&workspace->dynamic_scratch));
    return buffer_new(size, &workspace->dynamic_scratch);
}

Status *workspace_specialize(Workspace *workspace, int step_index) {
    const Step *step = &workspace->plan->steps[step_index];
    StepState *own = &workspace->steps[step_index];
    Call *call = &own->call;
    TRY(op_infer(step->op, &step->attrs, call->in, call->in_count, call->out, call->out_count));
    if (!step->op->prepare)
        return NULL;
    if (!still_fits(own->specialization, call))
        TRY(switch_specialization(workspace, step, own));
    TRY(reserve_dynamic_scratch(workspace, own->specialization->kernel.scratch_size));
    call->state = own->specialization->kernel.state;
    call->scratch = workspace->dynamic_scratch->data;
    call->scratch_size = workspace->dynamic_scratch->size;
    return NULL;
}
