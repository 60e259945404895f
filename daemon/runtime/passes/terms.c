#include "runtime/passes/terms.h"

#include <ctype.h>

#include "base/util.h"

// An ellipsis becomes labels that no equation can have, counted from its end.
static bool read_term(const char *text, size_t length, Term *term) {
    int rank = 0;
    for (size_t i = 0; i < length; i++) {
        if (isalpha((unsigned char)text[i])) {
            term->labels[rank++] = text[i];
        } else if (text[i] == '.') {
            for (int left = rank_of(term) - (int)(length - 3); left > 0; left--)
                term->labels[rank++] = (char)left;
            i += 2;
        } else {
            return false;
        }
    }
    for (int i = 0; i < rank; i++)
        if (strchr(term->labels + i + 1, term->labels[i]))
            return false;
    return true;
}

// The shape function has found the equation well formed.
static bool read_equation(const Instr *einsum, Term *terms) {
    const char *text = attr_string(&einsum->attrs, "equation");
    const char *comma = strchr(text, ','), *arrow = strstr(text, "->");
    return read_term(text, (size_t)(comma - text), &terms[LEFT]) &&
           read_term(comma + 1, (size_t)(arrow - comma - 1), &terms[RIGHT]) &&
           read_term(arrow + 2, strlen(arrow + 2), &terms[RESULT]);
}

static bool label_matrices(const Instr *product, Term *terms) {
    int batch_rank = rank_of(&terms[RESULT]) - 2;
    const char *const endings[] = {attr_bool(&product->attrs, "adj_x") ? "KM" : "MK",
                                   attr_bool(&product->attrs, "adj_y") ? "NK" : "KN", "MN"};
    for (int t = 0; t < TERM_COUNT; t++) {
        if (rank_of(&terms[t]) != batch_rank + 2)
            return false;
        for (int i = 0; i < batch_rank; i++) {
            if (shape_of(terms[t].value)->dims[i] != shape_of(terms[RESULT].value)->dims[i])
                return false;
            terms[t].labels[i] = (char)('a' + i);
        }
        memcpy(terms[t].labels + batch_rank, endings[t], 2);
    }
    return true;
}

bool read_product(const Instr *instr, Term *terms) {
    bool is_einsum = has_type(instr, "Einsum") && instr->in_count == 2;
    if (!is_einsum && !has_type(instr, "BatchMatMul") && !has_type(instr, "BatchMatMulV2") &&
        !has_type(instr, "BatchMatMulV3"))
        return false;
    for (int t = 0; t < TERM_COUNT; t++) {
        terms[t] = (Term){.value = t == RESULT ? instr->out[0] : instr->in[t]};
        if (!is_float(terms[t].value) || shape_count(shape_of(terms[t].value)) <= 0)
            return false;
    }
    return is_einsum ? read_equation(instr, terms) : label_matrices(instr, terms);
}
