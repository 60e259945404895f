#include "runtime/storage.h"

#include "base/util.h"
#include "ops/fused.h"
#include "runtime/flow.h"
#include "runtime/memory_plan.h"

typedef struct Placer {
    const Program *program;
    Placement *placements;
    int *block_of; // by value id; views and results computed in place share their source's
    MemoryBlock *blocks;
    size_t block_count;
} Placer;

bool instr_is_static(const Instr *instr) {
    const Op *op = instr->op;
    bool sets_outputs = instr_is(instr, OP_SETS_OUTPUTS);
    if (instr->outlook != OUTLOOK_RUNS)
        return false;
    if (sets_outputs && op->infer == infer_unknown && !op->prepare)
        return true;
    for (int i = 0; i < instr->in_count; i++)
        if (shape_count(&instr->in[i]->tensor.shape) == UNKNOWN)
            return false;
    for (int i = 0; i < instr->out_count && !sets_outputs; i++)
        if (!shape_is_known(&instr->out[i]->tensor.shape))
            return false;
    return true;
}

// A value from before a loop is needed again on every trip.
static void note_use(Placer *placer, const Value *value, const Instr *user) {
    int born = value->producer ? value->producer->position : TIME_START;
    int time = time_during(user);
    for (const Instr *loop = user->loop; loop && loop->position > born; loop = loop->loop)
        if (loop->partner)
            time = time_after(loop->partner);
    Placement *placement = &placer->placements[value->id];
    placement->last_use = (int)max64(placement->last_use, time);
}

static void find_lifetimes(Placer *placer) {
    const Program *program = placer->program;
    for (size_t i = 0; i < program->value_count; i++) {
        const Value *value = program->values[i];
        if (!value)
            continue;
        placer->placements[i] = (Placement){
            .storage = value_is_constant(value) ? STORAGE_CONSTANT : STORAGE_HELD,
            .last_use = value->producer ? time_during(value->producer) : TIME_START,
        };
    }
    for (size_t i = 0; i < program->instr_count; i++) {
        const Instr *instr = program_walk(program, i, 1);
        note_use(placer, instr->guard, instr);
        for (int k = 0; k < instr->in_count; k++)
            note_use(placer, instr->in[k], instr);
        // These are moved on once the step is over.
        for (int k = 0; k < instr->out_count && instr->op == &repeat_op; k++)
            placer->placements[instr->out[k]->id].last_use = time_after(instr);
    }
    for (int i = 0; i < program->fetch_count; i++) {
        const Fetch *fetch = &program->fetches[i];
        placer->placements[fetch->guard->id].last_use = TIME_END;
        placer->placements[fetch->value->id].last_use = TIME_END;
        placer->placements[fetch->value->id].needs_private = true;
    }
}

static void find_private(Placer *placer) {
    const Program *program = placer->program;
    for (size_t i = program->instr_count; i-- > 0;) {
        const Instr *instr = program_walk(program, i, -1);
        for (int k = 0; k < instr->in_count; k++) {
            bool is_safe = instr_is(instr, OP_PLAIN_READS | OP_SHAPES_ONLY);
            if (instr_is(instr, OP_VIEW))
                is_safe = !placer->placements[instr->out[0]->id].needs_private;
            else if (instr_is(instr, OP_SETS_OUTPUTS) && !instr_is(instr, OP_SHAPES_ONLY))
                is_safe = false;
            if (!is_safe || dtype_class(instr->in[k]->tensor.dtype) != CLASS_FLOAT)
                placer->placements[instr->in[k]->id].needs_private = true;
        }
    }
}

// The block of an input that is in the arena, or NULL.
static MemoryBlock *input_block(const Placer *placer, const Instr *instr, int index) {
    int id = instr->in[index]->id;
    bool in_arena = placer->placements[id].storage == STORAGE_ARENA;
    return in_arena ? &placer->blocks[placer->block_of[id]] : NULL;
}

static bool can_overwrite(const Placer *placer, const Instr *instr, int index) {
    const MemoryBlock *block = input_block(placer, instr, index);
    const Tensor *input = &instr->in[index]->tensor;
    const Tensor *output = &instr->out[0]->tensor;
    return block && block->last == time_during(instr) && input->dtype == output->dtype &&
           shape_equal(&input->shape, &output->shape);
}

// The block of an input on which output 0 can be computed, or NULL.
static MemoryBlock *block_to_overwrite(const Placer *placer, const Instr *instr) {
    if (instr->has_addend) {
        MemoryBlock *addend = input_block(placer, instr, FUSED_ADDEND);
        bool is_free = can_overwrite(placer, instr, FUSED_ADDEND) &&
                       addend != input_block(placer, instr, FUSED_X);
        return is_free ? addend : NULL;
    }
    for (int i = 0; i < instr->in_count && instr_is(instr, OP_IN_PLACE); i++)
        if (can_overwrite(placer, instr, i))
            return input_block(placer, instr, i);
    return NULL;
}

static bool fits_arena(const Placer *placer, const Value *value, size_t *ret_bytes) {
    // A fetch leaves the run in memory of its own.
    if (!dtype_is_plain(value->tensor.dtype) || placer->placements[value->id].last_use == TIME_END)
        return false;
    Status *too_large = tensor_measure(value->tensor.dtype, &value->tensor.shape, ret_bytes);
    status_free(too_large);
    return !too_large;
}

static void place_output(Placer *placer, const Instr *instr, int index) {
    const Value *value = instr->out[index];
    size_t bytes = 0;
    if (!fits_arena(placer, value, &bytes))
        return;
    MemoryBlock *block = NULL;
    if (instr_is(instr, OP_VIEW)) {
        block = input_block(placer, instr, 0);
        if (!block || block->size != bytes)
            return;
    } else if (index == 0) {
        block = block_to_overwrite(placer, instr);
    }
    if (!block) {
        block = &placer->blocks[placer->block_count++];
        *block = (MemoryBlock){bytes, time_during(instr), time_during(instr)};
    }
    Placement *placement = &placer->placements[value->id];
    placement->storage = STORAGE_ARENA;
    placer->block_of[value->id] = (int)(block - placer->blocks);
    block->last = (int)max64(block->last, placement->last_use);
}

Status *place_values(const Program *program, Placement *placements, size_t *ret_arena_size) {
    AUTO_FREE int *block_of = calloc(program->value_count, sizeof *block_of);
    AUTO_FREE MemoryBlock *blocks = calloc(program->value_count, sizeof *blocks);
    if (!block_of || !blocks)
        return status_no_memory();
    Placer placer = {program, placements, block_of, blocks};
    find_lifetimes(&placer);
    find_private(&placer);
    for (size_t i = 0; i < program->instr_count; i++) {
        const Instr *instr = program_walk(program, i, 1);
        if (instr_is_static(instr) && !instr_is(instr, OP_SETS_OUTPUTS))
            for (int k = 0; k < instr->out_count; k++)
                place_output(&placer, instr, k);
    }
    TRY(memory_plan(blocks, placer.block_count, ret_arena_size));
    for (size_t id = 0; id < program->value_count; id++)
        if (placements[id].storage == STORAGE_ARENA)
            placements[id].offset = blocks[block_of[id]].offset;
    return NULL;
}
