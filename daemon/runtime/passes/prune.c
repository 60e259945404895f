#include "base/util.h"
#include "runtime/flow.h"
#include "runtime/passes/passes.h"

typedef struct Marks {
    bool *instrs;    // by position
    bool *values;    // by id
    Value **pending; // marked, with their producers not yet looked at
    size_t pending_count;
} Marks;

static void marks_done(Marks *marks) {
    free(marks->instrs);
    free(marks->values);
    free(marks->pending);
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

static void apply_replacements(Program *program) {
    for (size_t i = 0; i < program->instr_count; i++) {
        Instr *instr = program->instrs[i];
        instr->guard = value_resolve(instr->guard);
        for (int k = 0; k < instr->in_count; k++)
            instr->in[k] = value_resolve(instr->in[k]);
        if (instr->partner && instr->partner->outlook == OUTLOOK_SETTLED)
            instr->partner = NULL;
        if (instr->loop && instr->loop->outlook == OUTLOOK_SETTLED)
            instr->loop = instr->loop->loop;
    }
    for (int i = 0; i < program->fetch_count; i++) {
        Fetch *fetch = &program->fetches[i];
        fetch->value = value_resolve(fetch->value);
        fetch->guard = value_resolve(fetch->guard);
    }
}

static void mark_value(Marks *marks, Value *value) {
    if (marks->values[value->id])
        return;
    marks->values[value->id] = true;
    marks->pending[marks->pending_count++] = value;
}

// An instruction needs the loops around it to go round. A loop needs its inputs one by one.
static void mark_instr(Marks *marks, const Instr *instr) {
    for (; instr && !marks->instrs[instr->position]; instr = instr->loop) {
        marks->instrs[instr->position] = true;
        mark_value(marks, instr->guard);
        if (instr->op != &loop_op) {
            for (int i = 0; i < instr->in_count; i++)
                mark_value(marks, instr->in[i]);
        } else if (instr->partner) {
            marks->instrs[instr->partner->position] = true;
            mark_value(marks, instr->partner->guard);
        }
    }
}

static void mark_producer(Marks *marks, Value *value) {
    if (value_is_constant(value))
        value->producer = NULL;
    const Instr *producer = value->producer;
    mark_instr(marks, producer);
    if (!producer || producer->op != &loop_op)
        return;
    mark_value(marks, producer->in[value->index]);
    if (producer->partner)
        mark_value(marks, producer->partner->in[value->index]);
}

static bool is_endless_loop(const Instr *instr) {
    return instr->op == &loop_op && instr->partner && instr->partner->guard == instr->guard;
}

static void mark_needed(Marks *marks, const Program *program) {
    mark_value(marks, program->always);
    for (int i = 0; i < program->fetch_count; i++) {
        mark_value(marks, program->fetches[i].value);
        mark_value(marks, program->fetches[i].guard);
    }
    for (size_t i = 0; i < program->instr_count; i++) {
        const Instr *instr = program->instrs[i];
        if (instr->outlook != OUTLOOK_SETTLED && (instr->has_effects || is_endless_loop(instr)))
            mark_instr(marks, instr);
    }
    while (marks->pending_count > 0)
        mark_producer(marks, marks->pending[--marks->pending_count]);
}

static void move_pair(Instr *instr, int from, int to) {
    instr->in[to] = instr->in[from];
    instr->out[to] = instr->out[from];
    instr->out[to]->index = to;
}

static void drop_unused_carried(Instr *loop, const Marks *marks) {
    int kept = 0;
    for (int i = 0; i < loop->out_count; i++) {
        if (!marks->values[loop->out[i]->id])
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
    for (size_t i = 0; i < program->value_count; i++) {
        Value *value = program->values[i];
        value->use_count = 0;
        value->last_user = NULL;
        if (!marks->values[i])
            tensor_done(&value->tensor);
    }
    for (int i = 0; i < program->fetch_count; i++)
        program->fetches[i].value->use_count++;
}

static void count_uses(Instr *instr) {
    for (int k = 0; k < instr->in_count; k++) {
        instr->in[k]->use_count++;
        instr->in[k]->last_user = instr;
    }
}

static void sweep_instrs(Program *program, const Marks *marks) {
    size_t kept = 0;
    for (size_t i = 0; i < program->instr_count; i++) {
        Instr *instr = program->instrs[i];
        if (!marks->instrs[i])
            continue;
        if (instr->op == &loop_op)
            drop_unused_carried(instr, marks);
        count_uses(instr);
        instr->position = (int)kept;
        program->instrs[kept++] = instr;
    }
    program->instr_count = kept;
}

Status *prune(Program *program) {
    TRY(place_inserted(program));
    CLEANUP(marks_done)
    Marks marks = {
        .instrs = calloc(program->instr_count + 1, sizeof(bool)),
        .values = calloc(program->value_count, sizeof(bool)),
        .pending = calloc(program->value_count, sizeof(Value *)),
    };
    if (!marks.instrs || !marks.values || !marks.pending)
        return status_no_memory();
    apply_replacements(program);
    mark_needed(&marks, program);
    sweep_values(program, &marks);
    sweep_instrs(program, &marks);
    return NULL;
}
