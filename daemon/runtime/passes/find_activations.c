// Each library spells an activation in its own order of ops. So, except for PReLU, this does
// algebra and matches no pattern: it follows each value that has the form plain(x) + factor(x) *
// gate(argument(x)), for polynomials of low degree, and compares their coefficients with those of
// the activations.
#include <math.h>

#include "base/util.h"
#include "ops/fused.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/rewrite.h"

#define TOLERANCE 5e-7 // relative; a few constants that were each rounded to float
#define TANH_SLOPE (M_2_SQRTPI * M_SQRT1_2)

enum {
    TERMS = 4
};

typedef struct Polynomial {
    double of[TERMS]; // each power
} Polynomial;

typedef struct Form {
    const char *gate; // the name of an op, or NULL if there is only the plain part
    Polynomial plain;
    Polynomial factor;
    Polynomial argument;
    Value *x; // NULL for a constant
} Form;

static const struct {
    const char *type;
    Form form;
} activations[] = {
    {FUSED_GELU, {"Erf", {{0, 0.5}}, {{0, 0.5}}, {{0, M_SQRT1_2}}}},
    {FUSED_GELU, {"Erfc", {{0}}, {{0, 0.5}}, {{0, -M_SQRT1_2}}}},
    {FUSED_GELU_TANH,
     {"Tanh", {{0, 0.5}}, {{0, 0.5}}, {{0, TANH_SLOPE, 0, 0.044715 * TANH_SLOPE}}}},
    {FUSED_SWISH, {"Sigmoid", {{0}}, {{0, 1}}, {{0, 1}}}},
    {FUSED_HARD_SWISH, {"Relu6", {{0}}, {{0, 1.0 / 6}}, {{3, 1}}}},
};

typedef struct Search {
    Program *program;
    Arena arena;
    Form **forms; // by the position of a value's producer
} Search;

static void search_done(Search *search) {
    arena_done(&search->arena);
    free(search->forms);
}

static Form constant_form(double number) {
    return (Form){.plain = {{number}}};
}

static Form form_of(const Search *search, Value *value) {
    const Tensor *tensor = &value->tensor;
    if (tensor->data && tensor->shape.rank == 0)
        return constant_form(*(const float *)tensor->data);
    const Form *known = value->producer ? search->forms[value->producer->position] : NULL;
    return known ? *known : (Form){.plain = {{0, 1}}, .x = value};
}

static bool multiply_polynomial(Polynomial *a, const Polynomial *b) {
    Polynomial product = {0};
    for (int i = 0; i < TERMS; i++) {
        for (int k = 0; k < TERMS; k++) {
            if (i + k < TERMS)
                product.of[i + k] += a->of[i] * b->of[k];
            else if (a->of[i] != 0 && b->of[k] != 0)
                return false;
        }
    }
    *a = product;
    return true;
}

// Leaves the gate, if there is one, in `a`. False if the two cannot make one form.
static bool align(Form *a, Form *b) {
    if ((a->gate && b->gate) || (a->x && b->x && a->x != b->x))
        return false;
    if (b->gate || !a->x) {
        Form first = *a;
        *a = *b;
        *b = first;
    }
    return true;
}

static bool multiply(Form *a, Form b) {
    return align(a, &b) && multiply_polynomial(&a->plain, &b.plain) &&
           multiply_polynomial(&a->factor, &b.plain);
}

static bool add(Form *a, Form b) {
    if (!align(a, &b))
        return false;
    for (int i = 0; i < TERMS; i++)
        a->plain.of[i] += b.plain.of[i];
    return true;
}

static bool apply_unary(const Instr *instr, Form *a) {
    if (has_type(instr, "Neg"))
        return multiply(a, constant_form(-1));
    if (has_type(instr, "Square"))
        return multiply(a, *a);
    for (size_t i = 0; i < COUNT_OF(activations) && !a->gate; i++) {
        if (has_type(instr, activations[i].form.gate)) {
            *a = (Form){activations[i].form.gate, .factor = {{1}}, .argument = a->plain, a->x};
            return true;
        }
    }
    return false;
}

static bool apply_binary(const Instr *instr, Form *a, Form b) {
    const Form base = *a;
    if (is_sum(instr))
        return add(a, b);
    if (has_type(instr, "Mul"))
        return multiply(a, b);
    if (has_type(instr, "Sub"))
        return multiply(&b, constant_form(-1)) && add(a, b);
    if (b.x || b.gate)
        return false;
    double number = b.plain.of[0];
    if (has_type(instr, "RealDiv") || has_type(instr, "Div"))
        return multiply(a, constant_form(1 / number));
    if (has_type(instr, "Pow") && (number == 2 || number == 3))
        return multiply(a, base) && (number == 2 || multiply(a, base));
    return false;
}

static bool is_close(const Polynomial *found, const Polynomial *wanted) {
    for (int i = 0; i < TERMS; i++)
        if (!(fabs(found->of[i] - wanted->of[i]) <= TOLERANCE * fabs(wanted->of[i])))
            return false;
    return true;
}

static const char *activation_of(const Form *form) {
    for (size_t i = 0; i < COUNT_OF(activations) && form->gate; i++) {
        const Form *wanted = &activations[i].form;
        if (streq(form->gate, wanted->gate) && is_close(&form->plain, &wanted->plain) &&
            is_close(&form->factor, &wanted->factor) &&
            is_close(&form->argument, &wanted->argument))
            return activations[i].type;
    }
    return NULL;
}

static bool is_zero(const Value *value) {
    const Tensor *tensor = &value->tensor;
    return tensor->data && tensor->shape.rank == 0 && *(const float *)tensor->data == 0;
}

// Whether broadcasting by the slopes is sure to leave the shape as it is.
static bool stays_within(const Shape *slopes, const Shape *shape) {
    if (slopes->rank == UNKNOWN || (slopes->rank > 0 && slopes->rank > shape->rank))
        return false;
    for (int back = 1; back <= slopes->rank; back++) {
        int64_t size = shape_dim(slopes, -back);
        if (size == UNKNOWN || (size != 1 && size != shape_dim(shape, -back)))
            return false;
    }
    return true;
}

// The slopes of `x > 0 ? x : slopes * x`, or NULL.
static Value *slopes_of(const Instr *instr) {
    if ((!has_type(instr, "Select") && !has_type(instr, "SelectV2")) || !is_pure(instr))
        return NULL;
    Value *x = instr->in[1];
    const Instr *test = instr->in[0]->producer, *product = instr->in[2]->producer;
    if (!is_float(x) || !has_type(test, "Greater") || !has_type(product, "Mul") ||
        test->in[0] != x || !is_zero(test->in[1]) || (product->in[0] != x && product->in[1] != x))
        return NULL;
    Value *slopes = product->in[product->in[0] == x];
    return stays_within(shape_of(slopes), shape_of(x)) ? slopes : NULL;
}

static Status *visit(void *context, Instr *instr) {
    Search *search = context;
    Value *slopes = slopes_of(instr);
    if (slopes)
        return insert_op(search->program, instr, FUSED_PRELU, instr->in[1], slopes,
                         &instr->out[0]->replacement);
    if (!is_pure(instr) || instr->out_count != 1 || instr->in_count < 1 || instr->in_count > 2 ||
        !is_float(instr->in[0]) || !is_float(instr->in[instr->in_count - 1]))
        return NULL;
    Form form = form_of(search, instr->in[0]);
    bool has_form = instr->in_count == 1
                        ? apply_unary(instr, &form)
                        : apply_binary(instr, &form, form_of(search, instr->in[1]));
    if (!has_form || !form.x)
        return NULL;
    const char *type = activation_of(&form);
    if (type)
        return insert_op(search->program, instr, type, form.x, NULL, &instr->out[0]->replacement);
    search->forms[instr->position] = arena_copy(&search->arena, &form, 1, sizeof form);
    return search->forms[instr->position] ? NULL : status_no_memory();
}

Status *find_activations(Program *program, const Cancel *cancel) {
    CLEANUP(search_done)
    Search search = {program, .forms = calloc(program->instr_count + 1, sizeof(Form *))};
    return search.forms ? visit_each(program, cancel, visit, &search) : status_no_memory();
}
