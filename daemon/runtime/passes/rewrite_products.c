#include <ctype.h>

#include "base/util.h"
#include "ops/linalg/microkernels.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/permutation.h"
#include "runtime/passes/terms.h"

// For terms that read RD, DC -> RC, in which each capital stands for some labels: how many D has.
// Zero for other terms.
static int depth_rank(const Term *terms) {
    int twice = rank_of(&terms[LEFT]) + rank_of(&terms[RIGHT]) - rank_of(&terms[RESULT]);
    int depth = twice / 2, rows = rank_of(&terms[LEFT]) - depth;
    if (twice % 2 || depth <= 0 || rows < 0 || depth > rank_of(&terms[RIGHT]))
        return 0;
    for (int i = 0; i < depth; i++)
        if (!isalpha((unsigned char)terms[RIGHT].labels[i]))
            return 0;
    bool fits = strncmp(terms[LEFT].labels, terms[RESULT].labels, (size_t)rows) == 0 &&
                strncmp(terms[LEFT].labels + rows, terms[RIGHT].labels, (size_t)depth) == 0 &&
                streq(terms[RIGHT].labels + depth, terms[RESULT].labels + rows);
    return fits ? depth : 0;
}

static Status *make_matmul(Program *program, const Instr *einsum, const Term *terms, int rank) {
    const Shape *weights = shape_of(terms[RIGHT].value);
    int64_t depth = shape_product(weights, 0, rank);
    Shape left_shape = shape_matrix(shape_count(shape_of(terms[LEFT].value)) / depth, depth);
    Shape right_shape = shape_matrix(depth, shape_count(weights) / depth);
    Value *left = NULL, *right = NULL, *product = NULL;
    TRY(insert_reshape(program, einsum, terms[LEFT].value, &left_shape, &left));
    TRY(insert_reshape(program, einsum, terms[RIGHT].value, &right_shape, &right));
    TRY(insert_op(program, einsum, "MatMul", left, right, &product));
    return replace_with_reshape(program, einsum, product);
}

// The kernel packs the operand that has the result's last axis, whatever its order. It reads the
// other one, and writes the result, along their last axes, which therefore stay.
static bool absorb_operand(Term *term, char packed_label) {
    const Instr *transpose = term->value->producer;
    Permutation order;
    int last = rank_of(term) - 1;
    if (last < 0 || !read_permutation(transpose, &order) || term->value->use_count != 1 ||
        (order.axes[last] != last && !strchr(term->labels, packed_label)))
        return false;
    Term source = {.value = transpose->in[0]};
    for (int i = 0; i <= last; i++)
        source.labels[order.axes[i]] = term->labels[i];
    *term = source;
    return true;
}

static bool absorb_result(Term *term, const Instr *product) {
    const Instr *transpose = sole_user(term->value);
    Permutation order;
    int last = rank_of(term) - 1;
    if (!read_permutation(transpose, &order) || !run_together(transpose, product) ||
        order.axes[last] != last)
        return false;
    Term target = {.value = transpose->out[0]};
    for (int i = 0; i <= last; i++)
        target.labels[i] = term->labels[order.axes[i]];
    *term = target;
    return true;
}

static Status *insert_einsum(Program *program, const Instr *product, const Term *terms,
                             Value **ret) {
    const char *text = arena_printf(&program->lasting, "%s,%s->%s", terms[LEFT].labels,
                                    terms[RIGHT].labels, terms[RESULT].labels);
    if (!text)
        return status_no_memory();
    Instr einsum = {op_find("Einsum"), .type = product->type,
                    .in = (Value *[]){terms[LEFT].value, terms[RIGHT].value}, .in_count = 2};
    TRY(set_attr(program, &einsum.attrs, "equation", ATTR_STRING, &(AttrString){text, strlen(text)},
                 sizeof(AttrString)));
    return insert_instr(program, product, einsum, DT_FLOAT, ret);
}

// The last axis of the result that only one operand has, if it fills a vector and an axis that both
// have comes after it. Else -1.
static int find_buried_columns(const Term *terms) {
    bool is_buried = false;
    for (int axis = rank_of(&terms[RESULT]); axis-- > 0;) {
        char label = terms[RESULT].labels[axis];
        int64_t size = shape_of(terms[RESULT].value)->dims[axis];
        if (size == 1)
            continue;
        if (!strchr(terms[LEFT].labels, label) || !strchr(terms[RIGHT].labels, label))
            return is_buried && size >= AVX2_LANES ? axis : -1;
        is_buried = true;
    }
    return -1;
}

// The kernel's vectors lie along the result's last axis. Along one that both operands have, it
// would take the elements singly.
static Status *put_columns_last(Program *program, const Instr *product, Term *terms, int columns) {
    Term given = terms[RESULT];
    Permutation order = {rank_of(&given)};
    for (int i = 0; i < order.rank; i++) {
        order.axes[i] = i == order.rank - 1 ? columns : i + (i >= columns);
        terms[RESULT].labels[i] = given.labels[order.axes[i]];
    }
    Value *result = NULL;
    Permutation back = permutation_inverse(&order);
    TRY(insert_einsum(program, product, terms, &result));
    return insert_transpose(program, product, result, &back, &given.value->replacement);
}

static Status *absorb_transposes(Program *program, const Instr *product, Term *terms) {
    char packed_label = terms[RESULT].labels[rank_of(&terms[RESULT]) - 1];
    bool changed = absorb_operand(&terms[LEFT], packed_label);
    changed |= absorb_operand(&terms[RIGHT], packed_label);
    changed |= absorb_result(&terms[RESULT], product);
    if (!changed)
        return NULL;
    return insert_einsum(program, product, terms, &terms[RESULT].value->replacement);
}

static Status *visit(void *context, Instr *instr) {
    Term terms[TERM_COUNT];
    if (!read_product(instr, terms))
        return NULL;
    bool has_weights = value_is_constant(terms[RIGHT].value);
    int rank = has_weights ? depth_rank(terms) : 0;
    if (rank > 0)
        return make_matmul(context, instr, terms, rank);
    if (strchr(attr_string(&instr->attrs, "equation"), '.') || rank_of(&terms[RESULT]) == 0)
        return NULL;
    int columns = find_buried_columns(terms);
    if (columns >= 0)
        return put_columns_last(context, instr, terms, columns);
    return has_weights ? NULL : absorb_transposes(context, instr, terms);
}

Status *rewrite_products(Program *program, const Cancel *cancel) {
    return visit_each(program, cancel, visit, program);
}
