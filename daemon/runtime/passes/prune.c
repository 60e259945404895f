// One walk back from the fetches and the effects marks what is needed, and resolves and counts its
// inputs on the way. The rest goes by the marks, and reads only what it drops or moves.
#include "base/util.h"
#include "runtime/flow.h"
#include "runtime/passes/passes.h"

typedef enum Fate {
    FATE_DROPPED,
    FATE_UNUSED, // it stays, as a feed or another output of what is needed
    FATE_NEEDED,
} Fate;

typedef struct Marks {
    const Program *program;
    bool *instrs;    // by position
    uint8_t *values; // a Fate, by id
    Value **pending; // needed, with their producers not yet looked at
    size_t pending_count;
    Instr **loops;
    size_t loop_count;
} Marks;

static void marks_done(Marks *marks) {
    free(marks->instrs);
    free(marks->values);
    free(marks->pending);
    free(marks->loops);
}

// A counting sort by position. Each anchor is first in the list, and must come last.
static Status *place_inserted(Program *program) {
    size_t count = program->instr_count;
    if (count == 0 || program->instrs[count - 1]->position == (int)count - 1)
        return NULL;
    AUTO_FREE size_t *next = calloc(count + 1, sizeof *next);
    AUTO_FREE Instr **sorted = calloc(count, sizeof(Instr *));
    if (!next || !sorted)
        return status_no_memory();
    for (size_t i = 0; i < count; i++)
        next[program->instrs[i]->position + 1]++;
    for (size_t i = 0; i < count; i++)
        next[i + 1] += next[i];
    for (size_t i = 0; i < count; i++) {
        Instr *instr = program->instrs[i];
        bool is_inserted = instr->position != (int)i;
        sorted[is_inserted ? next[instr->position]++ : next[i + 1] - 1] = instr;
    }
    memcpy(program->instrs, sorted, count * sizeof(Instr *));
    for (size_t i = 0; i < count; i++)
        program->instrs[i]->position = (int)i;
    return NULL;
}

static void keep_value(Marks *marks, Value *value) {
    if (marks->values[value->id] != FATE_DROPPED)
        return;
    marks->values[value->id] = FATE_UNUSED;
    value->use_count = 0;
    value->last_user = NULL;
}

static Value *need_value(Marks *marks, Value **place) {
    Value *value = *place = value_resolve(*place);
    keep_value(marks, value);
    if (marks->values[value->id] != FATE_NEEDED)
        marks->pending[marks->pending_count++] = value;
    marks->values[value->id] = FATE_NEEDED;
    return value;
}

static void need_input(Marks *marks, Instr *user, int index) {
    Value *value = need_value(marks, &user->in[index]);
    value->use_count++;
    if (!value->last_user || value->last_user->position < user->position)
        value->last_user = user;
}

static bool is_settled(const Instr *instr) {
    return instr && instr->outlook == OUTLOOK_SETTLED;
}

static void keep_instr(Marks *marks, Instr *instr) {
    marks->instrs[instr->position] = true;
    need_value(marks, &instr->guard);
    for (int i = 0; i < instr->out_count; i++)
        keep_value(marks, instr->out[i]);
    if (is_settled(instr->partner))
        instr->partner = NULL;
    while (is_settled(instr->loop))
        instr->loop = instr->loop->loop;
}

// An instruction needs the loops around it to go round. A loop needs its inputs one by one.
static void need_instr(Marks *marks, Instr *instr) {
    for (; instr && !marks->instrs[instr->position]; instr = instr->loop) {
        // What an instruction needs mostly comes just before it.
        keep_instr(marks, program_walk(marks->program, (size_t)instr->position, -1));
        if (instr->op != &loop_op) {
            for (int i = 0; i < instr->in_count; i++)
                need_input(marks, instr, i);
            continue;
        }
        marks->loops[marks->loop_count++] = instr;
        if (instr->partner)
            keep_instr(marks, instr->partner);
    }
}

static void need_producer(Marks *marks, Value *value) {
    if (value_is_constant(value))
        value->producer = NULL;
    Instr *producer = value->producer;
    need_instr(marks, producer);
    if (!producer || producer->op != &loop_op)
        return;
    need_input(marks, producer, value->index);
    if (producer->partner)
        need_input(marks, producer->partner, value->index);
}

static void need_producers(Marks *marks) {
    while (marks->pending_count > 0)
        need_producer(marks, marks->pending[--marks->pending_count]);
}

static bool is_endless_loop(const Instr *instr) {
    return instr->op == &loop_op && instr->partner && !is_settled(instr->partner) &&
           value_resolve(instr->partner->guard) == value_resolve(instr->guard);
}

static void mark_needed(Marks *marks, Program *program) {
    need_value(marks, &program->always);
    keep_value(marks, program->never);
    for (int i = 0; i < program->feed_count; i++)
        keep_value(marks, program->feeds[i]);
    for (int i = 0; i < program->fetch_count; i++) {
        need_value(marks, &program->fetches[i].value)->use_count++;
        need_value(marks, &program->fetches[i].guard);
    }
    need_producers(marks);
    for (size_t i = 0; i < program->instr_count; i++) {
        Instr *instr = program->instrs[i];
        if (!marks->instrs[i] && !is_settled(instr) &&
            (instr->has_effects || is_endless_loop(instr))) {
            need_instr(marks, instr);
            need_producers(marks);
        }
    }
}

static void move_pair(Instr *instr, int from, int to) {
    instr->in[to] = instr->in[from];
    instr->out[to] = instr->out[from];
    instr->out[to]->index = to;
}

static void drop_unused_carried(Instr *loop, const Marks *marks) {
    int kept = 0;
    for (int i = 0; i < loop->out_count; i++) {
        if (marks->values[loop->out[i]->id] != FATE_NEEDED)
            continue;
        if (loop->partner)
            move_pair(loop->partner, i, kept);
        move_pair(loop, i, kept++);
    }
    loop->in_count = loop->out_count = kept;
    if (loop->partner)
        loop->partner->in_count = loop->partner->out_count = kept;
}

static void sweep_values(Program *program, const Marks *marks) {
    for (size_t id = 0; id < program->value_count; id++) {
        if (marks->values[id] != FATE_NEEDED && program->values[id])
            tensor_done(&program->values[id]->tensor);
        if (marks->values[id] == FATE_DROPPED)
            program->values[id] = NULL;
    }
}

static void sweep_instrs(Program *program, const Marks *marks) {
    size_t kept = 0;
    for (size_t i = 0; i < program->instr_count; i++) {
        if (!marks->instrs[i])
            continue;
        if (kept < i) {
            program->instrs[kept] = program->instrs[i];
            program->instrs[kept]->position = (int)kept;
        }
        kept++;
    }
    program->instr_count = kept;
}

Status *prune(Program *program) {
    if (!program->needs_prune)
        return NULL;
    TRY(place_inserted(program));
    CLEANUP(marks_done)
    Marks marks = {
        .program = program,
        .instrs = calloc(program->instr_count + 1, sizeof(bool)),
        .values = calloc(program->value_count, sizeof(uint8_t)),
        .pending = reallocarray(NULL, program->value_count, sizeof(Value *)),
        .loops = reallocarray(NULL, program->instr_count + 1, sizeof(Instr *)),
    };
    if (!marks.instrs || !marks.values || !marks.pending || !marks.loops)
        return status_no_memory();
    mark_needed(&marks, program);
    for (size_t i = 0; i < marks.loop_count; i++)
        drop_unused_carried(marks.loops[i], &marks);
    sweep_values(program, &marks);
    sweep_instrs(program, &marks);
    program->needs_prune = false;
    return NULL;
}
