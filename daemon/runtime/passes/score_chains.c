#include "runtime/passes/score_chains.h"

#include "ops/math/pointwise.h"
#include "runtime/passes/terms.h"

static bool multiplies_varying(const Instr *instr) {
    Term terms[TERM_COUNT];
    return read_product(instr, terms) && !value_is_constant(terms[LEFT].value) &&
           !value_is_constant(terms[RIGHT].value);
}

static bool weighs(const Instr *instr) {
    return instr && is_pure(instr) && (is_elementwise(instr) || has_type(instr, "Softmax"));
}

// NULL if the scores come to no product.
static const Instr *find_mixing(const Instr *scoring) {
    const Instr *instr = scoring->out[0]->last_user;
    int stages = 0;
    for (; weighs(instr) && stages < POINTWISE_MAX_STAGES; stages++)
        instr = instr->out[0]->last_user;
    return stages > 0 && instr && multiplies_varying(instr) ? instr : NULL;
}

void find_score_chains(const Program *program, ScoreLink *links) {
    for (size_t i = 0; i < program->instr_count; i++) {
        const Instr *instr = program->instrs[i];
        if (!instr->op || !instr->op->cost || links[i].previous || !multiplies_varying(instr))
            continue;
        for (const Instr *mixing = find_mixing(instr); mixing && instr != mixing;) {
            const Instr *next = instr->out[0]->last_user;
            links[instr->position].next = next;
            links[next->position].previous = instr;
            instr = next;
        }
    }
}
