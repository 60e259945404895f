#include "runtime/storage.h"

#include "base/util.h"
#include "ops/fused.h"
#include "runtime/flow.h"
#include "runtime/memory_plan.h"
#include "runtime/parts.h"
#include "runtime/passes/rewrite.h"
#include "runtime/strands.h"

typedef struct Placer {
    const Program *program;
    Placement *placements;
    // By value id. Views and results computed in place share their source's block.
    MemoryBlock **block_of;
    const Value **whole_of; // the outermost join that the value is to be a part of, or is
    MemoryBlock *blocks;
    size_t block_count;
    // Where the walk has come to is a strand, if these are set: from this position to that time.
    int strand_start;
    int join_time;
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

static void follow_strands(Placer *placer, const Instr *instr) {
    if (instr->op == &join_op)
        placer->strand_start = placer->join_time = 0;
    if (instr->op != &fork_op && instr->op != &second_strand_op)
        return;
    placer->strand_start = instr->position;
    while (instr->op != &join_op)
        instr = placer->program->instrs[instr->position + 1];
    placer->join_time = time_during(instr);
}

// A value from before a loop is needed again on every trip, and one from before a strand until the
// other has ended too.
static void note_use(Placer *placer, const Value *value, const Instr *user) {
    int born = value->producer ? value->producer->position : TIME_START;
    int time = time_during(user);
    for (const Instr *loop = user->loop; loop && loop->position > born; loop = loop->loop)
        if (loop->partner)
            time = time_after(loop->partner);
    if (born < placer->strand_start)
        time = (int)max64(time, placer->join_time);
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
        follow_strands(placer, instr);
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

static bool takes_shared(const Placer *placer, const Instr *instr, int index) {
    if (instr_is(instr, OP_RUNS_PLAN))
        return parts_take_shared(instr->op, index);
    if (dtype_class(instr->in[index]->tensor.dtype) != CLASS_FLOAT)
        return false;
    if (instr_is(instr, OP_VIEW))
        return !placer->placements[instr->out[0]->id].needs_private;
    return instr_is(instr, OP_SHAPES_ONLY) ||
           (instr_is(instr, OP_PLAIN_READS) && !instr_is(instr, OP_SETS_OUTPUTS));
}

static void find_private(Placer *placer) {
    const Program *program = placer->program;
    for (size_t i = program->instr_count; i-- > 0;) {
        const Instr *instr = program_walk(program, i, -1);
        for (int k = 0; k < instr->in_count; k++)
            if (!takes_shared(placer, instr, k))
                placer->placements[instr->in[k]->id].needs_private = true;
    }
}

// The block of an input that is in the arena, or NULL.
static MemoryBlock *input_block(const Placer *placer, const Instr *instr, int index) {
    return placer->block_of[instr->in[index]->id];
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

// Nothing but the join may read a part, so whatever overwrites the whole harms no one.
static void claim_part(Placer *placer, const Instr *join, const Value *part, size_t offset) {
    while (part->use_count == 1 && part->producer && run_together(part->producer, join)) {
        placer->whole_of[part->id] = placer->whole_of[join->out[0]->id];
        placer->placements[part->id].offset = offset;
        // Any other view may turn out to have been given more than fits.
        if (!is_reshape(part->producer))
            return;
        part = part->producer->in[0];
    }
}

// Every tensor in the arena keeps whole cache lines to itself.
static void claim_parts(Placer *placer, const Instr *join) {
    const Value *whole = join->out[0];
    size_t bytes = 0, offset = placer->placements[whole->id].offset;
    if (!instr_is_static(join) || !fits_arena(placer, whole, &bytes))
        return;
    if (!placer->whole_of[whole->id])
        placer->whole_of[whole->id] = whole;
    for (int i = 0; i < join->joined_count; i++, offset += bytes) {
        bytes = tensor_bytes(&join->in[i]->tensor);
        if (offset % BUFFER_ALIGNMENT == 0 && bytes % BUFFER_ALIGNMENT == 0)
            claim_part(placer, join, join->in[i], offset);
    }
}

// Backward, since a join may be a part of a later one.
static void find_parts(Placer *placer) {
    for (size_t i = placer->program->instr_count; i-- > 0;)
        if (placer->program->instrs[i]->joined_count > 0)
            claim_parts(placer, placer->program->instrs[i]);
}

static MemoryBlock *new_block(Placer *placer, const Instr *instr, size_t bytes) {
    MemoryBlock *block = &placer->blocks[placer->block_count++];
    *block = (MemoryBlock){bytes, time_during(instr), time_during(instr)};
    return block;
}

// A whole takes its memory when the first of its parts is computed.
static MemoryBlock *block_of_whole(Placer *placer, const Instr *instr, const Value *whole) {
    MemoryBlock **block = &placer->block_of[whole->id];
    if (!*block)
        *block = new_block(placer, instr, tensor_bytes(&whole->tensor));
    return *block;
}

static bool parts_are_in(const Placer *placer, const Instr *instr, const MemoryBlock *block) {
    for (int i = 0; i < instr->joined_count; i++)
        if (input_block(placer, instr, i) != block)
            return false;
    return instr->joined_count > 0;
}

static void place_output(Placer *placer, const Instr *instr, int index) {
    const Value *value = instr->out[index], *whole = placer->whole_of[value->id];
    Placement *placement = &placer->placements[value->id];
    size_t bytes = 0;
    if (!fits_arena(placer, value, &bytes))
        return;
    MemoryBlock *block = NULL;
    if (instr_is(instr, OP_VIEW)) {
        block = input_block(placer, instr, 0);
        if (!block || tensor_bytes(&instr->in[0]->tensor) != bytes)
            return;
        placement->offset = placer->placements[instr->in[0]->id].offset;
        placement->is_ready = true;
    } else if (whole) {
        block = block_of_whole(placer, instr, whole);
        placement->is_ready = parts_are_in(placer, instr, block);
    } else if (index == 0) {
        block = block_to_overwrite(placer, instr);
    }
    block = block ? block : new_block(placer, instr, bytes);
    block->last = (int)max64(block->last, max64(placement->last_use, placer->join_time));
    placement->storage = STORAGE_ARENA;
    placer->block_of[value->id] = block;
}

Status *place_values(const Program *program, Placement *placements, size_t *ret_arena_size) {
    AUTO_FREE MemoryBlock **block_of = calloc(program->value_count, sizeof(MemoryBlock *));
    AUTO_FREE const Value **whole_of = calloc(program->value_count, sizeof(Value *));
    AUTO_FREE MemoryBlock *blocks = calloc(program->value_count, sizeof *blocks);
    if (!block_of || !whole_of || !blocks)
        return status_no_memory();
    Placer placer = {program, placements, block_of, whole_of, blocks};
    find_lifetimes(&placer);
    find_private(&placer);
    find_parts(&placer);
    for (size_t i = 0; i < program->instr_count; i++) {
        const Instr *instr = program_walk(program, i, 1);
        follow_strands(&placer, instr);
        if (instr_is_static(instr) && !instr_is(instr, OP_SETS_OUTPUTS))
            for (int k = 0; k < instr->out_count; k++)
                place_output(&placer, instr, k);
    }
    TRY(memory_plan(blocks, placer.block_count, ret_arena_size));
    for (size_t id = 0; id < program->value_count; id++)
        if (block_of[id])
            placements[id].offset += block_of[id]->offset;
    return NULL;
}
