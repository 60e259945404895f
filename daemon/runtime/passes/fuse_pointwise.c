// One forward walk gathers instructions into groups. A group will run where its last member stands,
// so it is open to new members only until something outside it needs one of its results.
#include "base/util.h"
#include "ops/math/pointwise.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/rewrite.h"

enum {
    MAX_SPLIT_PARTS = 16,
    SOFTMAX_COST = 8,
};

typedef struct Group {
    const Shape *domain;
    bool is_closed;
    bool needs_rows;
    int input_count; // at most
    int count;
    const Instr *members[POINTWISE_MAX_STAGES]; // each after those that it reads
} Group;

typedef struct Member {
    Group *group; // NULL if the instruction is in none
    Stage stage;  // without its operands and its output
    int index;    // in the group
} Member;

typedef struct Grouping {
    Program *program;
    Arena arena;
    Member *members; // by position
} Grouping;

static void grouping_done(Grouping *grouping) {
    arena_done(&grouping->arena);
    free(grouping->members);
}

// Stages

static bool is_row_reduction(const Instr *instr) {
    if (!is_fixed(instr) || !attr_bool(&instr->attrs, "keep_dims"))
        return false;
    const Tensor *axes = &instr->in[1]->tensor;
    return tensor_count(axes) == 1 &&
           (tensor_int(axes, 0) == -1 || tensor_int(axes, 0) == shape_of(instr->in[0])->rank - 1);
}

static const Formula *formula_of(const Instr *instr) {
    if (has_type(instr, "Add") || (has_type(instr, "BiasAdd") && has_channels_last(instr)))
        return op_find("AddV2")->data;
    return instr->op->prepare == elementwise_prepare ? instr->op->data : NULL;
}

// The first version of Select matches a vector with the first axis, and not with the last.
static bool is_broadcast_select(const Instr *instr) {
    return has_type(instr, "SelectV2") ||
           (has_type(instr, "Select") &&
            (shape_of(instr->in[0])->rank != 1 || shape_of(instr->out[0])->rank == 1 ||
             shape_count(shape_of(instr->in[0])) == 1));
}

static bool describe_stage(const Instr *instr, Stage *ret) {
    const Formula *formula = formula_of(instr);
    *ret = (Stage){.operand_count = instr->in_count};
    if (formula && is_float(instr->in[0])) {
        ret->loop = formula->loops[DT_FLOAT];
        ret->cost = (int16_t)formula->cost;
        ret->parameter = formula->parameter ? attr_float(&instr->attrs, formula->parameter) : 0;
    } else if (is_broadcast_select(instr)) {
        ret->loop = pointwise_select;
    } else if (has_type(instr, "Cast") && instr->in[0]->tensor.dtype == DT_BOOL) {
        ret->loop = pointwise_copy;
    } else if (has_type(instr, "Softmax")) {
        *ret = (Stage){.kind = STAGE_SOFTMAX, .cost = SOFTMAX_COST, .operand_count = 1};
    } else if ((has_type(instr, "Mean") || has_type(instr, "Sum")) && is_row_reduction(instr)) {
        *ret = (Stage){.kind = has_type(instr, "Sum") ? STAGE_SUM : STAGE_MEAN,
                       .is_per_row = true,
                       .operand_count = 1};
    }
    if (ret->kind == STAGE_LOOP)
        return ret->loop != NULL;
    return shape_of(instr->in[0])->rank > 0 && shape_dim(shape_of(instr->in[0]), -1) > 1;
}

static bool has_usable_shape(Value *value) {
    return shape_count(shape_of(value)) > 0 && shape_of(value)->rank <= POINTWISE_MAX_RANK;
}

static bool is_stage(const Instr *instr, Stage *ret) {
    if (!is_pure(instr) || instr->out_count != 1 || !is_float(instr->out[0]) ||
        !has_usable_shape(instr->out[0]))
        return false;
    for (int i = 0; i < instr->in_count; i++)
        if (!has_usable_shape(instr->in[i]))
            return false;
    return describe_stage(instr, ret);
}

// Grouping

static Member *member_behind(const Grouping *grouping, const Value *value) {
    Member *member = value->producer ? &grouping->members[value->producer->position] : NULL;
    return member && member->group ? member : NULL;
}

static Group *open_group_behind(const Grouping *grouping, const Instr *instr, int operand) {
    const Member *member = member_behind(grouping, instr->in[operand]);
    bool is_open =
        member && !member->group->is_closed && run_together(instr, instr->in[operand]->producer);
    return is_open ? member->group : NULL;
}

// An op on what a reduction gave stays with the reduction's rows.
static const Shape *choose_domain(const Grouping *grouping, const Instr *instr, Stage *stage) {
    if (stage->kind != STAGE_LOOP)
        return shape_of(instr->in[0]);
    for (int i = 0; i < stage->operand_count && is_float(instr->in[0]); i++) {
        const Group *group = open_group_behind(grouping, instr, i);
        if (group && member_behind(grouping, instr->in[i])->stage.is_per_row &&
            shape_equal(shape_of(instr->in[i]), shape_of(instr->out[0]))) {
            stage->is_per_row = true;
            return group->domain;
        }
    }
    return shape_of(instr->out[0]);
}

static bool has_room(const Group *a, const Group *b) {
    int64_t row_width = a->needs_rows || b->needs_rows ? shape_dim(a->domain, -1) : 0;
    return pointwise_fits(a->input_count + b->input_count, a->count + b->count, row_width);
}

// Moves the members of `source` to the end of `target`.
static void merge_groups(Grouping *grouping, Group *target, const Group *source) {
    for (int i = 0; i < source->count; i++) {
        Member *member = &grouping->members[source->members[i]->position];
        member->group = target;
        member->index = target->count;
        target->members[target->count++] = source->members[i];
    }
    target->input_count += source->input_count;
    target->needs_rows |= source->needs_rows;
}

static Status *join_group(Grouping *grouping, const Instr *instr, Stage stage) {
    const Shape *domain = choose_domain(grouping, instr, &stage);
    Group *group = arena_copy(
        &grouping->arena,
        &(Group){domain, false, stage.kind != STAGE_LOOP, stage.operand_count, 1, {instr}}, 1,
        sizeof *group);
    if (!group)
        return status_no_memory();
    if (!has_room(group, &(Group){0}))
        return NULL;
    Member *member = &grouping->members[instr->position];
    *member = (Member){group, stage};
    for (int i = 0; i < stage.operand_count; i++) {
        Group *earlier = open_group_behind(grouping, instr, i);
        if (earlier && earlier != member->group && shape_equal(earlier->domain, domain) &&
            has_room(earlier, member->group))
            merge_groups(grouping, earlier, member->group);
        if (earlier && earlier == member->group)
            earlier->input_count--;
    }
    // Alone, what follows a reduction is an op like any other.
    if (member->group == group && stage.kind == STAGE_LOOP && stage.is_per_row) {
        group->domain = shape_of(instr->out[0]);
        member->stage.is_per_row = false;
    }
    return NULL;
}

static Status *gather(void *context, Instr *instr) {
    Grouping *grouping = context;
    Stage stage;
    if (is_stage(instr, &stage))
        TRY(join_group(grouping, instr, stage));
    for (int i = 0; i < instr->in_count; i++) {
        const Member *source = member_behind(grouping, instr->in[i]);
        if (source && source->group != grouping->members[instr->position].group)
            source->group->is_closed = true;
    }
    return NULL;
}

// Inputs

// Where an output of a split lies in the split's input, which is returned. NULL for other values.
static Value *view_split_part(const Value *part, View *ret) {
    const Instr *split = part->producer;
    bool is_even = has_type(split, "Split");
    if ((!is_even && !has_type(split, "SplitV")) || split->out_count > MAX_SPLIT_PARTS)
        return NULL;
    Value *whole = split->in[is_even ? 1 : 0];
    const Tensor *given_axis = &split->in[is_even ? 0 : 2]->tensor;
    if (!given_axis->data || !has_usable_shape(whole) ||
        (!is_even && !value_is_constant(split->in[1])))
        return NULL;
    int rank = shape_of(whole)->rank, axis = (int)((tensor_int(given_axis, 0) + rank) % rank);
    int64_t begin = 0;
    for (int i = 0; i < part->index; i++)
        begin += shape_of(split->out[i])->dims[axis];
    *ret = view_of(shape_of(whole));
    view_slice(ret, axis, begin, part->tensor.shape.dims[axis], 1);
    return whole;
}

// The same for a slice, unless it adds or drops axes.
static Value *view_slice_part(Value *part, View *ret) {
    const Instr *slice = part->producer;
    if (!read_slice(slice, ret))
        return NULL;
    const Shape *shape = shape_of(part);
    bool keeps_axes = ret->rank == shape->rank &&
                      memcmp(ret->dims, shape->dims, (size_t)ret->rank * sizeof(int64_t)) == 0;
    return keeps_axes ? slice->in[0] : NULL;
}

// Returns the value to read, which for a part is the whole.
static Value *describe_input(Value *value, const Shape *domain, PointwiseInput *ret) {
    View *view = &ret->view;
    Value *whole = view_split_part(value, view);
    whole = whole ? whole : view_slice_part(value, view);
    ret->is_part = whole && view->rank > 0 && view->dims[view->rank - 1] > 1 &&
                   view->strides[view->rank - 1] == 1;
    ret->is_bool = !is_float(value);
    if (!ret->is_part)
        *view = view_of(shape_of(value));
    view_broadcast(view, domain);
    return ret->is_part ? whole : value;
}

// Rewriting

typedef struct Draft {
    PointwiseRecipe recipe;
    Value *operands[POINTWISE_MAX_INPUTS]; // as the members name them
    Value *in[POINTWISE_MAX_INPUTS];
    int uses[POINTWISE_MAX_STAGES]; // of each member's result, within the group
    bool reads_part;
} Draft;

static int find_input(Draft *draft, Value *value) {
    PointwiseRecipe *recipe = &draft->recipe;
    for (int i = 0; i < recipe->input_count; i++)
        if (draft->operands[i] == value)
            return i;
    int index = recipe->input_count++;
    draft->operands[index] = value;
    draft->in[index] = describe_input(value, &recipe->domain, &recipe->inputs[index]);
    draft->reads_part |= recipe->inputs[index].is_part;
    return index;
}

static void add_stage(const Grouping *grouping, const Instr *instr, Draft *draft) {
    const Member *member = &grouping->members[instr->position];
    Stage *stage = &draft->recipe.stages[draft->recipe.stage_count++];
    *stage = member->stage;
    for (int i = 0; i < stage->operand_count; i++) {
        const Member *source = member_behind(grouping, instr->in[i]);
        if (source && source->group == member->group) {
            stage->operands[i] = POINTWISE_MAX_INPUTS + source->index;
            draft->uses[source->index]++;
        } else {
            stage->operands[i] = find_input(draft, instr->in[i]);
        }
    }
}

static Status *replace_group(const Grouping *grouping, const Group *group) {
    Draft draft = {{*group->domain}};
    Stage *stages = draft.recipe.stages;
    for (int i = 0; i < group->count; i++)
        add_stage(grouping, group->members[i], &draft);
    if (group->count == 1 && !draft.reads_part && stages[0].kind != STAGE_SOFTMAX)
        return NULL;

    const Instr *last = group->members[group->count - 1];
    Instr wanted = {.in = draft.in, .in_count = draft.recipe.input_count};
    DType types[POINTWISE_MAX_STAGES];
    for (int i = group->count - 1; i >= 0; i--) {
        bool is_needed = group->members[i]->out[0]->use_count > draft.uses[i];
        stages[i].output = (int16_t)(is_needed ? wanted.out_count++ : NO_OUTPUT);
        types[i] = DT_FLOAT;
    }
    Instr *fused = NULL;
    TRY(pointwise_new(&draft.recipe, &grouping->program->lasting, &wanted.op));
    TRY(insert_inferred(grouping->program, last, wanted, types, &fused));
    for (int i = 0; i < group->count; i++)
        if (stages[i].output != NO_OUTPUT)
            program_replace(grouping->program, group->members[i]->out[0],
                            fused->out[stages[i].output]);
    return NULL;
}

Status *fuse_pointwise(Program *program, const Cancel *cancel) {
    size_t count = program->instr_count;
    CLEANUP(grouping_done)
    Grouping grouping = {program, .members = calloc(count + 1, sizeof(Member))};
    if (!grouping.members)
        return status_no_memory();
    TRY(visit_each(program, cancel, gather, &grouping));
    for (size_t i = 0; i < count; i++) {
        const Member *member = &grouping.members[i];
        if (member->group && member->index == member->group->count - 1)
            TRY(replace_group(&grouping, member->group));
        TRY(cancel_check(cancel));
    }
    return NULL;
}
