#include "runtime/passes/estimate_work.h"

#include "base/util.h"
#include "runtime/flow.h"
#include "runtime/loop_ops.h"
#include "runtime/strands.h"

#define WORK_PER_ELEMENT 8.0 // read or written
#define MIN_SPLIT_SHARE 0.1  // of all the work, since the team waits through the rest
#define HEAVY_WORK (TEAM_WORK / MIN_SPLIT_SHARE)

static bool shapes_are_known(Value *const *values, int count) {
    for (int i = 0; i < count; i++)
        if (shape_count(&values[i]->tensor.shape) == UNKNOWN)
            return false;
    return true;
}

static double known_elements(Value *const *values, int count) {
    double total = 0;
    for (int i = 0; i < count; i++)
        total += (double)max64(shape_count(&values[i]->tensor.shape), 0);
    return total;
}

static double work_of(const Instr *instr, const Operands *operands) {
    const Op *op = instr->op;
    if (op_is_flow(op) || op == &get_row_op || op == &put_row_op ||
        instr_is(instr, OP_VIEW | OP_SHAPES_ONLY) || instr->outlook != OUTLOOK_RUNS)
        return 0;
    double written = known_elements(instr->out, instr->out_count);
    double moved = WORK_PER_ELEMENT * (known_elements(instr->in, instr->in_count) + written);
    if (instr_is(instr, OP_READS_STATE | OP_SETS_OUTPUTS))
        return 0;
    // Of a table, such as an embedding, a step reads only the rows that it gives.
    if (!op->cost && instr->in_count > 1 && value_is_constant(instr->in[0]))
        return 2 * WORK_PER_ELEMENT * written;
    if (!op->cost)
        return moved;
    // A product whose size shows only at run time is guessed to use each weight some dozens of
    // times.
    if (!shapes_are_known(instr->in, instr->in_count) ||
        !shapes_are_known(instr->out, instr->out_count))
        return ASSUMED_TRIPS * moved;
    return moved + op->cost(&(Inference){op, &instr->attrs, operands->in, operands->out,
                                         instr->in_count, instr->out_count});
}

Status *count_instr_work(const Instr *instr, double *ret) {
    CLEANUP(operands_done) Operands operands = {0};
    TRY(operands_gather(&operands, instr));
    *ret = work_of(instr, &operands);
    return NULL;
}

typedef struct Tally {
    double total;
    double splittable;
    bool waits;
    bool forks;
} Tally;

static Status *tally_work(const Program *program, Tally *tally) {
    CLEANUP(operands_done) Operands operands = {0};
    for (size_t i = 0; i < program->instr_count; i++) {
        const Instr *instr = program_walk(program, i, 1);
        tally->waits = tally->waits || instr_is(instr, OP_WAITS);
        tally->forks = tally->forks || instr->op == &fork_op;
        TRY(operands_gather(&operands, instr));
        double work = work_of(instr, &operands);
        double trips = instr->loop ? ASSUMED_TRIPS : 1;
        tally->total += trips * work;
        tally->splittable += work >= SPLITTABLE_WORK ? trips * work : 0;
    }
    return NULL;
}

Status *count_work(const Program *program, double *ret) {
    Tally tally = {0};
    TRY(tally_work(program, &tally));
    *ret = tally.total;
    return NULL;
}

Status *estimate_work(const Program *program, Workload *ret) {
    Tally tally = {0};
    TRY(tally_work(program, &tally));
    // For feeds of any size, the session goes by the plans that it has made for particular sizes.
    bool is_general = !shapes_are_known(program->feeds, program->feed_count);
    bool repays =
        tally.splittable >= TEAM_WORK && tally.splittable >= MIN_SPLIT_SHARE * tally.total;
    if (tally.waits)
        *ret = WORKLOAD_LIGHT;
    else if (repays || is_general || tally.forks)
        *ret = WORKLOAD_PARALLEL;
    else
        *ret = tally.total >= HEAVY_WORK ? WORKLOAD_SERIAL : WORKLOAD_LIGHT;
    return NULL;
}
