#include "runtime/passes/outline.h"

#include "base/util.h"
#include "runtime/loop_ops.h"
#include "runtime/parts.h"
#include "runtime/passes/batch_axis.h"
#include "runtime/passes/rewrite.h"

// What stands for a value in an inner program.
typedef struct Likeness {
    const Program *inner; // the rest is of no other
    Value *cut;
    Value *whole;
} Likeness;

typedef struct Outline {
    const Stretch *stretch;
    Program *inner;
    PartsRecipe *recipe;
    Value **in;    // of the outer instruction
    Value **given; // what its outputs replace
    DType *out_types;
    int in_count;
    int out_count;
} Outline;

Status *stretch_init(Stretch *stretch, Program *program) {
    *stretch = (Stretch){
        .program = program,
        .members = calloc(program->instr_count + 1, sizeof(Instr *)),
        .is_fetched = calloc(program->value_count, sizeof(bool)),
        .likenesses = calloc(program->value_count, sizeof(Likeness)),
    };
    if (!stretch->members || !stretch->is_fetched || !stretch->likenesses)
        return status_no_memory();
    for (int i = 0; i < program->fetch_count; i++)
        stretch->is_fetched[program->fetches[i].value->id] = true;
    return NULL;
}

void stretch_done(Stretch *stretch) {
    free(stretch->members);
    free(stretch->is_fetched);
    free(stretch->likenesses);
}

static Instr *last_member(const Stretch *stretch) {
    return stretch->members[stretch->count - 1];
}

bool stretch_gives(const Stretch *stretch, const Value *value) {
    return stretch->is_fetched[value->id] ||
           (value->last_user && value->last_user->position > last_member(stretch)->position);
}

// If all that reads a value is a reduction over the batch and other axes, those others can be
// reduced beforehand. Returns how many they are.
static int find_early_axes(const Value *value, int64_t *ret_axes) {
    const Instr *total = sole_user(value);
    bool is_reduction = has_type(total, "Sum") || has_type(total, "Mean") ||
                        has_type(total, "Max") || has_type(total, "Min");
    if (!is_reduction || !is_fixed(total) || !is_float(value))
        return 0;
    const Tensor *axes = &total->in[1]->tensor;
    int rank = value->tensor.shape.rank, count = 0;
    bool is_reduced[MAX_RANK] = {false};
    for (int64_t i = 0; i < tensor_count(axes); i++)
        is_reduced[(tensor_int(axes, i) + rank) % rank] = true;
    for (int axis = 1; axis < rank && is_reduced[0]; axis++)
        if (is_reduced[axis])
            ret_axes[count++] = axis;
    return count;
}

static Shape given_shape(const Value *value) {
    Shape shape = value->tensor.shape;
    int64_t axes[MAX_RANK];
    for (int i = find_early_axes(value, axes); i-- > 0;)
        shape.dims[axes[i]] = 1;
    return shape;
}

int64_t stretch_gives_count(const Stretch *stretch, const Value *value) {
    Shape shape = given_shape(value);
    return stretch_gives(stretch, value) ? shape_count(&shape) : 0;
}

static Shape shape_of_part(const Outline *outline, Shape shape) {
    shape.dims[0] = shape.dims[0] / outline->stretch->batch * outline->stretch->part;
    return shape;
}

static Likeness *likeness_of(const Outline *outline, const Value *value) {
    Likeness *likeness = &outline->stretch->likenesses[value->id];
    if (likeness->inner != outline->inner)
        *likeness = (Likeness){outline->inner};
    return likeness;
}

static Status *add_feed(Program *inner, DType dtype, Shape shape, Value **ret) {
    TRY(program_value(inner, dtype, ret));
    (*ret)->tensor.shape = shape;
    inner->feeds[inner->feed_count++] = *ret;
    return NULL;
}

static Status *bring_in(Outline *outline, Value *value, bool is_cut, Value **ret) {
    const Tensor *tensor = &value->tensor;
    if (!is_cut && value_is_constant(value)) {
        TRY(program_constant(outline->inner, tensor, ret));
        (*ret)->scaling = value->scaling;
        return NULL;
    }
    outline->recipe->is_cut[outline->in_count] = is_cut;
    outline->in[outline->in_count++] = value;
    return add_feed(outline->inner, tensor->dtype,
                    is_cut ? shape_of_part(outline, tensor->shape) : tensor->shape, ret);
}

static Status *find_input(Outline *outline, const Instr *member, int index, Value **ret) {
    Likeness *likeness = likeness_of(outline, member->in[index]);
    bool is_cut = is_cut_input(member, index);
    Value **inside = is_cut ? &likeness->cut : &likeness->whole;
    if (!*inside)
        TRY(bring_in(outline, member->in[index], is_cut, inside));
    *ret = *inside;
    return NULL;
}

// As an anchor, it appends to the inner program.
static Instr end_of(const Program *inner, const Instr *member) {
    return (Instr){
        .name = member->name, .guard = inner->always, .position = (int)inner->instr_count};
}

static Status *copy_reshape(Outline *outline, const Instr *member, const Shape *shape) {
    Value *in[2] = {NULL};
    TRY(find_input(outline, member, 0, &in[0]));
    TRY(constant_ints(outline->inner, shape->dims, shape->rank, &in[1]));
    Instr end = end_of(outline->inner, member);
    return insert_op(outline->inner, &end, "Reshape", in[0], in[1],
                     &likeness_of(outline, member->out[0])->cut);
}

static Status *copy_member(Outline *outline, const Instr *member) {
    Shape shape = shape_of_part(outline, member->out[0]->tensor.shape);
    if (is_reshape(member))
        return copy_reshape(outline, member, &shape);
    AUTO_FREE Value **in = calloc((size_t)member->in_count, sizeof(Value *));
    AUTO_FREE DType *out_types = calloc((size_t)member->out_count, sizeof *out_types);
    if (!in || !out_types)
        return status_no_memory();
    for (int i = 0, sizing = sizing_input(member); i < member->in_count; i++)
        TRY(i == sizing ? constant_sizing(outline->inner, member, &shape, &in[i])
                        : find_input(outline, member, i, &in[i]));
    for (int i = 0; i < member->out_count; i++)
        out_types[i] = member->out[i]->tensor.dtype;

    Instr end = end_of(outline->inner, member), wanted = *member, *copy = NULL;
    wanted.in = in;
    TRY(insert_inferred(outline->inner, &end, wanted, out_types, &copy));
    if (!shape_equal(shape_of(copy->out[0]), &shape))
        return status_new(CODE_INTERNAL, "'%s' cannot take its batch in parts", member->name);
    for (int i = 0; i < member->out_count; i++)
        likeness_of(outline, member->out[i])->cut = copy->out[i];
    return NULL;
}

static Status *reduce_early(Program *inner, const Value *value, Value **part) {
    int64_t axes[MAX_RANK];
    int count = find_early_axes(value, axes);
    if (count == 0)
        return NULL;
    const Instr *total = value->last_user;
    Value *in[] = {*part, NULL};
    Instr end = end_of(inner, total), reduction = {total->op, .in = in, .in_count = 2};
    TRY(constant_ints(inner, axes, count, &in[1]));
    TRY(set_attr(inner, &reduction.attrs, "keep_dims", ATTR_BOOL, &(bool){true}, sizeof(bool)));
    return insert_instr(inner, &end, reduction, DT_FLOAT, part);
}

static Status *give_out(Outline *outline, Value *value) {
    Program *inner = outline->inner;
    Tensor result = {value->tensor.dtype, .shape = given_shape(value)};
    Value *in[] = {NULL, likeness_of(outline, value)->cut};
    TRY(add_feed(inner, result.dtype, shape_of_part(outline, result.shape), &in[0]));
    TRY(reduce_early(inner, value, &in[1]));
    outline->recipe->results[outline->out_count] = result;
    outline->out_types[outline->out_count] = result.dtype;
    outline->given[outline->out_count++] = value;
    Instr end = end_of(inner, value->producer);
    Instr give = {&give_op, .in = in, .in_count = 2, .has_effects = true};
    return program_insert(inner, &end, give, NULL, &(Instr *){NULL});
}

static Status *outline_init(Outline *outline) {
    const Stretch *stretch = outline->stretch;
    Program *program = stretch->program;
    size_t inputs = 0, outputs = 0;
    for (int i = 0; i < stretch->count; i++) {
        inputs += (size_t)stretch->members[i]->in_count;
        for (int k = 0; k < stretch->members[i]->out_count; k++)
            outputs += stretch_gives(stretch, stretch->members[i]->out[k]);
    }
    PartsRecipe recipe = {
        stretch->batch,
        stretch->part,
        stretch->takes_one_thread,
        arena_alloc(&program->lasting, inputs, sizeof(bool)),
        arena_alloc(&program->lasting, outputs, sizeof(Tensor)),
    };
    outline->recipe = arena_copy(&program->lasting, &recipe, 1, sizeof recipe);
    TRY(program_add_inner(program, outline->recipe, &outline->inner));
    outline->inner->feeds = arena_alloc(&program->arena, inputs + outputs, sizeof(Value *));
    outline->in = arena_alloc(&program->arena, inputs + outputs + 1, sizeof(Value *));
    outline->given = arena_alloc(&program->arena, outputs, sizeof(Value *));
    outline->out_types = arena_alloc(&program->arena, outputs, sizeof(DType));
    bool has_room = recipe.is_cut && recipe.results && outline->recipe && outline->inner->feeds &&
                    outline->in && outline->given && outline->out_types;
    return has_room ? NULL : status_no_memory();
}

static Status *make_inner_program(Outline *outline) {
    const Stretch *stretch = outline->stretch;
    TRY(outline_init(outline));
    for (int i = 0; i < stretch->count; i++)
        TRY(copy_member(outline, stretch->members[i]));
    for (int i = 0; i < stretch->count; i++)
        for (int k = 0; k < stretch->members[i]->out_count; k++)
            if (stretch_gives(stretch, stretch->members[i]->out[k]))
                TRY(give_out(outline, stretch->members[i]->out[k]));
    outline->recipe->input_count = outline->in_count;
    return NULL;
}

Status *outline_stretch(const Stretch *stretch) {
    Program *program = stretch->program;
    Outline outline = {stretch};
    TRY(make_inner_program(&outline));
    Instr wanted = {.in = outline.in, .in_count = outline.in_count, .out_count = outline.out_count};
    Instr *parts = NULL;
    TRY(parts_new(outline.recipe, &program->lasting, &wanted.op));
    TRY(insert_inferred(program, last_member(stretch), wanted, outline.out_types, &parts));
    for (int i = 0; i < outline.out_count; i++)
        program_replace(program, outline.given[i], parts->out[i]);
    return NULL;
}

Status *outline_into_loop(const Stretch *stretch, const Instr *first_read) {
    Program *program = stretch->program;
    Outline outline = {stretch};
    TRY(make_inner_program(&outline));
    for (int i = 0; i < outline.out_count; i++) {
        Value *given = outline.given[i], **place = &outline.in[outline.in_count++];
        Instr blank = {&blank_op};
        TRY(set_attr(program, &blank.attrs, "shape", ATTR_SHAPE, shape_of(given), sizeof(Shape)));
        TRY(insert_instr(program, first_read->loop, blank, given->tensor.dtype, place));
        program_replace(program, given, *place);
    }
    outline.in[outline.in_count++] = first_read->in[1];
    Instr wanted = {.in = outline.in, .in_count = outline.in_count, .has_effects = true};
    TRY(parts_new_when_due(outline.recipe, &program->lasting, &wanted.op));
    return program_insert(program, first_read, wanted, NULL, &(Instr *){NULL});
}
