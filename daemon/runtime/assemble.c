#include "runtime/assemble.h"

#include <malloc.h>

#include "base/util.h"
#include "ops/weight_cache.h"
#include "runtime/flow.h"
#include "runtime/storage.h"
#include "runtime/strands.h"

enum {
    NO_SLOT = -1,
    FLAGGED_INPUTS = 32, // how many have a bit in `spent_inputs` and `expiring_inputs`
    TINY_SIZE = 16,      // of a scalar, a list of axes and the like, in bytes
    LARGE_COPY_SIZE = 1 << 20,
};

typedef struct Assembly {
    Plan *plan;
    Program *program;
    Placement *placements; // by value id
    int *slot_of;          // by value id
    Value **value_of;      // by slot
    int *step_of;          // by an instruction's position
    bool has_forked;       // and not yet joined, as of the last step
} Assembly;

static void assembly_done(Assembly *assembly) {
    free(assembly->placements);
    free(assembly->slot_of);
    free(assembly->value_of);
    free(assembly->step_of);
}

static int slot_for(Assembly *assembly, Value *value) {
    int *slot = &assembly->slot_of[value->id];
    if (*slot == NO_SLOT) {
        *slot = assembly->plan->slot_count++;
        assembly->value_of[*slot] = value;
    }
    return *slot;
}

static Status *list_slots(Assembly *assembly, Value *const *values, int count, SlotList *ret) {
    int *slots = arena_alloc(&assembly->plan->arena, (size_t)count, sizeof *slots);
    if (!slots)
        return status_no_memory();
    for (int i = 0; i < count; i++)
        slots[i] = slot_for(assembly, values[i]);
    *ret = (SlotList){slots, count};
    return NULL;
}

static uint32_t expiring_inputs(const Assembly *assembly, const Instr *instr) {
    uint32_t bits = 0;
    for (int i = 0; i < instr->in_count && i < FLAGGED_INPUTS; i++) {
        const Placement *placement = &assembly->placements[instr->in[i]->id];
        bool expires =
            placement->storage == STORAGE_HELD && placement->last_use == time_during(instr);
        for (int k = 0; k < instr->in_count && expires; k++)
            expires = k == i || instr->in[k] != instr->in[i];
        bits |= (uint32_t)expires << i;
    }
    return bits;
}

static Status *add_step(Assembly *assembly, const Instr *instr) {
    Plan *plan = assembly->plan;
    if (instr->op == &fork_op || instr->op == &join_op)
        assembly->has_forked = instr->op == &fork_op;
    assembly->step_of[instr->position] = plan->step_count;
    Step *step = &plan->steps[plan->step_count++];
    *step = (Step){
        .op = instr->op,
        .name = instr->name,
        .type = instr->type,
        .attrs = instr->attrs,
        .guard = slot_for(assembly, instr->guard),
        .is_dynamic = !instr_is_static(instr),
        .is_in_strand = assembly->has_forked,
        .expiring_inputs = expiring_inputs(assembly, instr),
        .loop = instr->op == &repeat_op ? assembly->step_of[instr->partner->position] : 0,
    };
    for (int i = 0; i < instr->out_count; i++)
        if (assembly->placements[instr->out[i]->id].storage == STORAGE_HELD)
            step->holds_outputs = true;
    TRY(list_slots(assembly, instr->in, instr->in_count, &step->in));
    return list_slots(assembly, instr->out, instr->out_count, &step->out);
}

static Status *add_steps(Assembly *assembly) {
    const Program *program = assembly->program;
    Plan *plan = assembly->plan;
    plan->steps = arena_alloc(&plan->arena, program->instr_count, sizeof(Step));
    if (!plan->steps)
        return status_no_memory();
    for (size_t i = 0; i < program->instr_count; i++) {
        assembly->step_of[i] = -1;
        const Instr *instr = program_walk(program, i, 1);
        if (!instr_is_elided(instr, assembly->placements))
            TRY(add_step(assembly, instr));
    }
    return NULL;
}

static Status *add_feeds_and_fetches(Assembly *assembly) {
    const Program *program = assembly->program;
    Plan *plan = assembly->plan;
    plan->feeds = arena_alloc(&plan->arena, (size_t)program->feed_count, sizeof(PlanFeed));
    plan->fetches = arena_alloc(&plan->arena, (size_t)program->fetch_count, sizeof(PlanFetch));
    if (!plan->feeds || !plan->fetches)
        return status_no_memory();
    for (int i = 0; i < program->feed_count; i++) {
        Value *feed = program->feeds[i];
        plan->feeds[i] =
            (PlanFeed){slot_for(assembly, feed), !assembly->placements[feed->id].needs_private};
    }
    for (int i = 0; i < program->fetch_count; i++) {
        const Fetch *fetch = &program->fetches[i];
        plan->fetches[i].name = fetch->name;
        plan->fetches[i].slot = slot_for(assembly, fetch->value);
        plan->fetches[i].guard = slot_for(assembly, fetch->guard);
    }
    plan->feed_count = program->feed_count;
    plan->fetch_count = program->fetch_count;
    return NULL;
}

// The list in which a value is released, or NULL if that waits for the end of the run.
static SlotList *release_list(const Assembly *assembly, size_t id) {
    const Placement *placement = &assembly->placements[id];
    int time = placement->last_use;
    if (assembly->slot_of[id] == NO_SLOT || placement->storage != STORAGE_HELD ||
        time == TIME_START || time == TIME_END || assembly->step_of[time / 2] < 0)
        return NULL;
    Step *step = &assembly->plan->steps[assembly->step_of[time / 2]];
    return time % 2 ? &step->exit_releases : &step->releases;
}

static Status *add_releases(Assembly *assembly) {
    Plan *plan = assembly->plan;
    for (size_t id = 0; id < assembly->program->value_count; id++) {
        SlotList *list = release_list(assembly, id);
        if (list)
            list->count++;
    }
    for (size_t id = 0; id < assembly->program->value_count; id++) {
        SlotList *list = release_list(assembly, id);
        if (list && !list->slots) {
            *list = (SlotList){arena_alloc(&plan->arena, (size_t)list->count, sizeof(int))};
            if (!list->slots)
                return status_no_memory();
        }
        if (list)
            list->slots[list->count++] = assembly->slot_of[id];
    }
    return NULL;
}

static bool is_tiny_constant(const Value *value) {
    const Tensor *tensor = &value->tensor;
    return tensor->buffer && dtype_is_plain(tensor->dtype) && tensor_bytes(tensor) <= TINY_SIZE;
}

// These lie all over the heap, where each would cost a long plan a cache miss on every run.
static Status *gather_tiny_constants(Assembly *assembly) {
    size_t count = 0;
    for (int slot = 0; slot < assembly->plan->slot_count; slot++)
        count += is_tiny_constant(assembly->value_of[slot]);
    if (count < 2)
        return NULL;
    CLEANUP(buffer_unrefp) Buffer *together = NULL;
    TRY(buffer_new(count * TINY_SIZE, &together));
    char *next = together->data;
    for (int slot = 0; slot < assembly->plan->slot_count; slot++) {
        if (!is_tiny_constant(assembly->value_of[slot]))
            continue;
        Tensor *tensor = &assembly->value_of[slot]->tensor;
        tensor->data = memcpy(next, tensor->data, tensor_bytes(tensor));
        buffer_unref(tensor->buffer);
        tensor->buffer = buffer_ref(together);
        next += TINY_SIZE;
    }
    return NULL;
}

// Frees each weight as soon as all its users have packed it, which keeps the peak low.
static void drop_spent_inputs(const Instr *instr, uint32_t spent, WeightCache *weights) {
    for (int i = 0; i < instr->in_count && i < FLAGGED_INPUTS; i++) {
        Value *input = instr->in[i];
        if ((spent >> i & 1) && --input->use_count == 0)
            weight_cache_let_go(weights, &input->tensor);
    }
}

// What a fused op's weights were scaled from.
typedef struct Origin {
    Tensor tensor;
    const Scaling *scaling;
    WeightCache *weights;
} Origin;

static void origin_done(Origin *origin) {
    if (origin->scaling)
        weight_cache_let_go(origin->weights, &origin->tensor);
}

static Status *scale_input(Value *input, WeightCache *weights, Origin *ret) {
    const Scaling *scaling = take_pointer(&input->scaling);
    if (!scaling)
        return NULL;
    Tensor scaled;
    TRY(scaling_apply(scaling, &input->tensor, &scaled));
    weight_cache_derive(weights, &scaled, &input->tensor, scaling, scaling_size(scaling->channels));
    origin_done(ret);
    *ret = (Origin){input->tensor, scaling, weights};
    input->tensor = scaled;
    return NULL;
}

static Status *prepare_step(Plan *plan, Step *step, const Instr *instr, const Origin *origin,
                            Operands *operands, const Cancel *cancel) {
    TRY(operands_gather(operands, instr));
    Preparation preparation = step_preparation(plan, step, operands->in, operands->out);
    preparation.cancel = cancel;
    preparation.unscaled = &origin->tensor;
    preparation.scaling = origin->scaling;
    Status *status = kernel_prepare(&preparation, &step->kernel);
    if (status) {
        // Left to a run that reaches the step, which tries again and reports what it finds.
        status_free(status);
        step->is_dynamic = true;
        return NULL;
    }
    drop_spent_inputs(instr, step->kernel.spent_inputs, plan->weights);
    return NULL;
}

// Scaled weights that have been packed leave a hole in the heap, which would stay in memory beside
// the arena that the plan's first run is about to take.
static void return_hole(size_t size) {
    if (size >= LARGE_COPY_SIZE)
        malloc_trim(0);
}

static Status *prepare_steps(Assembly *assembly, const Cancel *cancel) {
    CLEANUP(operands_done) Operands operands = {0};
    size_t largest_copy = 0;
    for (size_t i = 0; i < assembly->program->instr_count; i++) {
        Step *step = assembly->step_of[i] < 0 ? NULL : &assembly->plan->steps[assembly->step_of[i]];
        const Instr *instr = program_walk(assembly->program, i, 1);
        CLEANUP(origin_done) Origin origin = {0};
        for (int k = 0; k < instr->in_count; k++)
            TRY(scale_input(instr->in[k], assembly->plan->weights, &origin));
        if (origin.scaling && tensor_bytes(&origin.tensor) > largest_copy)
            largest_copy = tensor_bytes(&origin.tensor);
        if (step && !step->is_dynamic)
            TRY(prepare_step(assembly->plan, step, instr, &origin, &operands, cancel));
        TRY(cancel_check(cancel));
    }
    return_hole(largest_copy);
    return NULL;
}

static void place_scratch(Plan *plan) {
    size_t offset = 0;
    for (Step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        step->scratch_offset = step->is_in_strand ? offset : 0;
        offset = align_up(step->scratch_offset + step->kernel.scratch_size, BUFFER_ALIGNMENT);
        if (offset > plan->scratch_size)
            plan->scratch_size = offset;
    }
}

static void move_values_to_slots(Assembly *assembly) {
    Plan *plan = assembly->plan;
    for (int slot = 0; slot < plan->slot_count; slot++) {
        Value *value = assembly->value_of[slot];
        const Placement *placement = &assembly->placements[value->id];
        plan->slots[slot] = (Slot){value->tensor, placement->storage, placement->offset};
        value->tensor.buffer = NULL;
    }
}

Status *assemble_plan(Plan *plan, Program *program, const Cancel *cancel) {
    CLEANUP(assembly_done)
    Assembly assembly = {
        .plan = plan,
        .program = program,
        .placements = calloc(program->value_count, sizeof(Placement)),
        .slot_of = calloc(program->value_count, sizeof(int)),
        .value_of = calloc(program->value_count, sizeof(Value *)),
        .step_of = calloc(program->instr_count + 1, sizeof(int)),
    };
    if (!assembly.placements || !assembly.slot_of || !assembly.value_of || !assembly.step_of)
        return status_no_memory();
    for (size_t i = 0; i < program->value_count; i++)
        assembly.slot_of[i] = NO_SLOT;
    arena_absorb(&plan->arena, &program->lasting);

    TRY(place_values(program, assembly.placements, &plan->arena_size));
    TRY(add_steps(&assembly));
    TRY(add_feeds_and_fetches(&assembly));
    TRY(add_releases(&assembly));
    TRY(gather_tiny_constants(&assembly));
    TRY(prepare_steps(&assembly, cancel));
    place_scratch(plan);
    plan->slots = arena_alloc(&plan->arena, (size_t)plan->slot_count, sizeof(Slot));
    if (!plan->slots)
        return status_no_memory();
    move_values_to_slots(&assembly);
    return NULL;
}
