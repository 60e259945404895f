// A model that was converted from channels first has a transpose on each side of every convolution.
// Most of what lies between can work with its axes in any order. Such instructions, and the values
// that join them, form a region, which takes another order if that saves most of the moving at its
// border.
#include "base/util.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/reorder.h"
#include "runtime/passes/rewrite.h"

// A value or an instruction, in a forest with a tree for each region.
typedef struct Member {
    struct Member *parent; // NULL outside any region; the root's is itself
    Value *reordered;      // of a value from outside the region, once it has been needed
    int spared_uses;       // of a value: how many can do without the old order

    // The root has these for its region.
    const Instr *guide; // the largest transpose at the border, which the new order undoes
    bool guide_enters;
    double before; // elements that the border's transposes move
    double after;
} Member;

typedef struct Regions {
    Program *program;
    Member *values; // by id
    Member *instrs; // by position
    size_t value_count;
} Regions;

static void regions_done(Regions *regions) {
    free(regions->values);
    free(regions->instrs);
}

static Member *root_of(Member *member) {
    while (member->parent && member->parent != member) {
        member->parent = member->parent->parent;
        member = member->parent;
    }
    return member->parent;
}

static bool is_original(const Regions *regions, const Value *value) {
    return (size_t)value->id < regions->value_count;
}

static Member *region_of_value(const Regions *regions, const Value *value) {
    return is_original(regions, value) ? root_of(&regions->values[value->id]) : NULL;
}

static Member *region_of(const Regions *regions, const Instr *instr) {
    return instr ? root_of(&regions->instrs[instr->position]) : NULL;
}

// Joining

// A transpose of the value would then run as often as the instruction does.
static bool is_at_hand(const Regions *regions, const Instr *user, const Value *value) {
    if (value->producer)
        return run_together(value->producer, user);
    return !value_is_constant(value) && user->guard == regions->program->always && !user->loop;
}

static bool joins_input(const Regions *regions, const Instr *instr, int index, int rank) {
    return is_reordered_input(instr, index) && shape_of(instr->in[index])->rank == rank &&
           is_at_hand(regions, instr, instr->in[index]);
}

static void join(Member *instr, Member *value) {
    if (value->parent)
        root_of(instr)->parent = root_of(value);
    else
        value->parent = instr;
}

static Status *gather(void *context, Instr *instr) {
    Regions *regions = context;
    int rank = reorderable_rank(instr);
    if (rank == 0)
        return NULL;
    Member *member = &regions->instrs[instr->position];
    member->parent = member;
    for (int i = 0; i < instr->in_count; i++)
        if (joins_input(regions, instr, i, rank))
            join(member, &regions->values[instr->in[i]->id]);
    for (int i = 0; i < instr->out_count; i++)
        if (shape_of(instr->out[i])->rank == rank)
            join(member, &regions->values[instr->out[i]->id]);
    return NULL;
}

// Choosing an order

// The region that computes what a transpose reads, or NULL.
static Member *region_behind(const Regions *regions, const Instr *transpose) {
    const Value *source = transpose->in[0];
    Member *region = region_of(regions, source->producer);
    bool is_inside = region == region_of_value(regions, source);
    return is_inside && is_at_hand(regions, transpose, source) ? region : NULL;
}

static void propose_guide(Member *region, const Instr *transpose, bool enters) {
    if (region && (!region->guide || tensor_count(&transpose->out[0]->tensor) >
                                         tensor_count(&region->guide->out[0]->tensor))) {
        region->guide = transpose;
        region->guide_enters = enters;
    }
}

static Status *find_guides(void *context, Instr *instr) {
    if (read_permutation(instr, &(Permutation){0})) {
        propose_guide(region_of_value(context, instr->out[0]), instr, true);
        propose_guide(region_behind(context, instr), instr, false);
    }
    return NULL;
}

static bool read_order(const Member *region, Permutation *ret) {
    if (!read_permutation(region->guide, ret))
        return false;
    if (region->guide_enters)
        *ret = permutation_inverse(ret);
    return true;
}

// Weighing it

static double moved_by(const Permutation *order, const Shape *shape) {
    return permutation_keeps_order(order, shape) ? 0 : (double)shape_count(shape);
}

static void weigh_member(Regions *regions, Member *region, const Instr *instr,
                         const Permutation *order) {
    for (int i = 0; i < instr->in_count; i++) {
        if (joins_input(regions, instr, i, order->rank)) {
            regions->values[instr->in[i]->id].spared_uses++;
        } else if (is_reordered_input(instr, i)) {
            Shape shape = input_at_full_rank(instr, i, order->rank);
            region->after += moved_by(order, &shape);
        }
    }
    if (shape_of(instr->out[0])->rank < order->rank) {
        Shape shape = output_at_full_rank(instr, 0);
        region->after += moved_by(order, &shape);
    }
    // It would take a pass of its own through its input.
    if (reduces_rows(instr) && order->axes[order->rank - 1] != order->rank - 1)
        region->after += (double)shape_count(shape_of(instr->in[0]));
}

static Status *weigh_instr(void *context, Instr *instr) {
    Regions *regions = context;
    Permutation order, given;
    Member *region = region_of(regions, instr);
    if (region && read_order(region, &order))
        weigh_member(regions, region, instr, &order);
    region = read_permutation(instr, &given) ? region_behind(regions, instr) : NULL;
    if (region && read_order(region, &order)) {
        Shape shape = permuted_shape(&order, shape_of(instr->in[0]));
        Permutation back = permutation_inverse(&order), rest = permutation_chain(&back, &given);
        regions->values[instr->in[0]->id].spared_uses++;
        region->before += moved_by(&given, shape_of(instr->in[0]));
        region->after += moved_by(&rest, &shape);
    }
    return NULL;
}

static void weigh_value(const Regions *regions, Value *value) {
    Permutation order, given;
    Member *region = value ? region_of_value(regions, value) : NULL;
    if (!region || !read_order(region, &order))
        return;
    bool is_spared = regions->values[value->id].spared_uses == value->use_count;
    if (read_permutation(value->producer, &given)) {
        const Shape *source = shape_of(value->producer->in[0]);
        Permutation both = permutation_chain(&given, &order);
        region->before += is_spared ? moved_by(&given, source) : 0;
        region->after += moved_by(&both, source);
    } else if (!is_spared || region_of(regions, value->producer) != region) {
        region->after += moved_by(&order, shape_of(value));
    }
}

// A transpose that only moves elsewhere gains little, and may part a product from its epilogue.
static bool gains(const Member *region) {
    return region && region->guide && region->before > 0 && 2 * region->after <= region->before;
}

// Two regions with a transpose between them have each counted on the other to stay as it is.
static Status *settle_rivals(void *context, Instr *instr) {
    if (!read_permutation(instr, &(Permutation){0}))
        return NULL;
    Member *a = region_behind(context, instr), *b = region_of_value(context, instr->out[0]);
    if (gains(a) && gains(b))
        (a->before - a->after < b->before - b->after ? a : b)->guide = NULL;
    return NULL;
}

// Rewriting

static Status *reorder_input(Regions *regions, const Instr *instr, int index,
                             const Permutation *order, Value **ret) {
    Value *value = instr->in[index], *unshared = NULL, **reordered = &unshared;
    if (region_of_value(regions, value) == region_of(regions, instr) &&
        joins_input(regions, instr, index, order->rank))
        reordered = &regions->values[value->id].reordered;
    if (!*reordered) {
        Shape shape = input_at_full_rank(instr, index, order->rank);
        TRY(insert_reshape(regions->program, instr, value, &shape, &value));
        TRY(insert_transpose(regions->program, instr, value, order, reordered));
    }
    *ret = *reordered;
    return NULL;
}

// Each result is transposed back, which cancels with what the next member or the border does.
static Status *reorder_member(Regions *regions, const Instr *instr, const Permutation *order) {
    Program *program = regions->program;
    AUTO_FREE Value **in = calloc((size_t)instr->in_count, sizeof(Value *));
    if (!in)
        return status_no_memory();
    for (int i = 0; i < instr->in_count; i++)
        if (is_reordered_input(instr, i))
            TRY(reorder_input(regions, instr, i, order, &in[i]));
    Instr *reordered = NULL;
    TRY(insert_reordered(program, instr, order, in, &reordered));
    Permutation back = permutation_inverse(order);
    for (int i = 0; i < instr->out_count; i++) {
        Value *result = NULL;
        TRY(insert_transpose(program, instr, reordered->out[i], &back, &result));
        TRY(insert_reshape(program, instr, result, shape_of(instr->out[i]), &result));
        program_replace(program, instr->out[i], result);
    }
    return NULL;
}

static Status *rewrite(void *context, Instr *instr) {
    Regions *regions = context;
    Permutation order;
    const Member *region = region_of(regions, instr);
    if (gains(region) && read_order(region, &order))
        return reorder_member(regions, instr, &order);
    // A transpose at the border joins the one that turns a member's result back.
    if (!read_permutation(instr, &order) || is_original(regions, instr->in[0]))
        return NULL;
    return insert_transpose(regions->program, instr, instr->in[0], &order,
                            &instr->out[0]->replacement);
}

static bool has_transposes(const Program *program) {
    const Op *transpose = op_find("Transpose");
    for (size_t i = 0; i < program->instr_count; i++)
        if (program->instrs[i]->op == transpose)
            return true;
    return false;
}

Status *cancel_transposes(Program *program, const Cancel *cancel) {
    if (!has_transposes(program))
        return NULL;
    CLEANUP(regions_done)
    Regions regions = {
        .program = program,
        .values = calloc(program->value_count, sizeof(Member)),
        .instrs = calloc(program->instr_count + 1, sizeof(Member)),
        .value_count = program->value_count,
    };
    if (!regions.values || !regions.instrs)
        return status_no_memory();
    TRY(visit_each(program, cancel, gather, &regions));
    TRY(visit_each(program, cancel, find_guides, &regions));
    TRY(visit_each(program, cancel, weigh_instr, &regions));
    for (size_t id = 0; id < regions.value_count; id++)
        weigh_value(&regions, program->values[id]);
    TRY(visit_each(program, cancel, settle_rivals, &regions));
    return visit_each(program, cancel, rewrite, &regions);
}
