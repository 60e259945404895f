// A large batch of images passes through memory between one layer and the next. A few images stay
// in the cache, so neighbouring layers that keep the items apart become a loop over parts of it.
#include "base/util.h"
#include "ops/fused.h"
#include "ops/math/elementwise.h"
#include "ops/nn/expansion.h"
#include "runtime/flow.h"
#include "runtime/loop_ops.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/rewrite.h"

// Sizes are in elements. The first three are of a stretch's largest value, for each thread.
enum {
    MIN_BATCH_SIZE = 1 << 20,
    MAX_PART_SIZE = 1 << 19,
    MIN_PART_SIZE = 1 << 15,
    FEW_WEIGHTS = 1 << 16, // cheap to read again for each part, however small the images
    // Values that enter or leave the loop are copied, so far more must stay inside.
    MIN_INSIDE_PER_COPIED = 3,
};

// Neighbouring instructions, from `first` to just before `end`.
typedef struct Stretch {
    Program *program;
    int first;
    int end;
    int64_t batch;
    int64_t part;   // how many items each trip takes
    Value **inside; // by id: what stands for a value within the loop
    Instr *loop;
} Stretch;

static int64_t batch_of(const Value *value) {
    const Shape *shape = &value->tensor.shape;
    return shape->rank > 1 && shape_count(shape) > 0 ? shape->dims[0] : UNKNOWN;
}

static int64_t item_size(const Value *value) {
    return tensor_count(&value->tensor) / batch_of(value);
}

static bool is_convolution(const Instr *instr) {
    return has_type(instr, FUSED_CONV) || has_type(instr, FUSED_DEPTHWISE_CONV) ||
           has_type(instr, FUSED_EXPANSION);
}

static bool has_light_weights(const Instr *instr) {
    int64_t moved = item_size(instr->in[FUSED_X]) + item_size(instr->out[0]);
    int64_t weights = tensor_count(&instr->in[FUSED_WEIGHTS]->tensor);
    if (has_type(instr, FUSED_EXPANSION) && expansion_projects(instr->in_count))
        weights = max64(weights, tensor_count(&instr->in[EXPANSION_PROJECTION_WEIGHTS]->tensor));
    return weights <= max64(moved, FEW_WEIGHTS);
}

// Each of the first `count` inputs has the output's items, or is a constant that all items share.
static bool broadcasts_over_items(const Instr *instr, int count) {
    int rank = shape_of(instr->out[0])->rank;
    for (int i = 0; i < count; i++) {
        const Shape *shape = shape_of(instr->in[i]);
        bool has_items = shape->rank == rank && shape->dims[0] > 1;
        if (has_items == value_is_constant(instr->in[i]))
            return false;
    }
    return true;
}

static bool spares_first_axis(const Instr *instr) {
    const Tensor *axes = &instr->in[1]->tensor;
    for (int64_t i = 0; i < tensor_count(axes); i++)
        if (tensor_int(axes, i) % shape_of(instr->in[0])->rank == 0)
            return false;
    return true;
}

// Given that the output and each input that varies have the same first dimension.
static bool keeps_items_apart(const Instr *instr) {
    if (is_sum(instr) || instr->op->prepare == elementwise_prepare)
        return broadcasts_over_items(instr, instr->in_count);
    if (has_type(instr, "ConcatV2"))
        return broadcasts_over_items(instr, instr->in_count - 1);
    if (value_is_constant(instr->in[0]))
        return false;
    if (is_convolution(instr))
        return has_light_weights(instr) &&
               !(instr->has_addend && value_is_constant(instr->in[FUSED_ADDEND]));
    if (has_type(instr, "Mean"))
        return is_fixed(instr) && spares_first_axis(instr);
    return is_reshape(instr) || has_type(instr, "MaxPool") || has_type(instr, "AvgPool") ||
           (has_type(instr, "Pad") && is_fixed(instr));
}

static bool can_split(const Instr *instr, int64_t batch) {
    if (batch < 2 || !is_pure(instr) || instr->out_count != 1 || batch_of(instr->out[0]) != batch)
        return false;
    for (int i = 0; i < instr->in_count; i++)
        if (!value_is_constant(instr->in[i]) && batch_of(instr->in[i]) != batch)
            return false;
    return keeps_items_apart(instr);
}

static Instr *instr_at(const Stretch *stretch, int position) {
    return stretch->program->instrs[position];
}

static bool enters(const Stretch *stretch, const Value *value) {
    return !value_is_constant(value) &&
           (!value->producer || value->producer->position < stretch->first);
}

static bool leaves(const Stretch *stretch, const Value *value) {
    for (int i = 0; i < stretch->program->fetch_count; i++)
        if (stretch->program->fetches[i].value == value)
            return true;
    return value->last_user && value->last_user->position >= stretch->end;
}

static int64_t largest_item(const Stretch *stretch) {
    int64_t largest = 1;
    for (int i = stretch->first; i < stretch->end; i++)
        largest = max64(largest, item_size(instr_at(stretch, i)->out[0]));
    return largest;
}

static bool is_mostly_inside(const Stretch *stretch) {
    double inside = 0, copied = 0;
    bool convolves = false;
    for (int i = stretch->first; i < stretch->end; i++) {
        const Instr *instr = instr_at(stretch, i);
        convolves = convolves || is_convolution(instr);
        for (int k = 0; k < instr->in_count; k++)
            copied += enters(stretch, instr->in[k]) ? (double)item_size(instr->in[k]) : 0;
        *(leaves(stretch, instr->out[0]) ? &copied : &inside) += (double)item_size(instr->out[0]);
    }
    return convolves && inside >= MIN_INSIDE_PER_COPIED * copied;
}

// False if the stretch is better left whole.
static bool choose_part(Stretch *stretch) {
    int64_t item = largest_item(stretch), threads = stretch->program->max_threads;
    if (stretch->batch * item < MIN_BATCH_SIZE * threads)
        return false;
    stretch->part = max64(MAX_PART_SIZE * threads / item, 1);
    while (stretch->batch % stretch->part != 0)
        stretch->part--;
    return stretch->part * item >= MIN_PART_SIZE * threads && is_mostly_inside(stretch);
}

// Everything new goes just before this.
static Instr *anchor_of(const Stretch *stretch) {
    return instr_at(stretch, stretch->end - 1);
}

static Shape shape_of_part(const Stretch *stretch, const Value *whole) {
    Shape shape = whole->tensor.shape;
    shape.dims[0] = stretch->part;
    return shape;
}

static Shape shape_in_rows(const Stretch *stretch, const Value *whole) {
    return (Shape){.rank = 2,
                   .dims = {stretch->batch / stretch->part, stretch->part * item_size(whole)}};
}

static Status *constant_index(Program *program, int64_t number, Value **ret) {
    return program_constant(program, &(Tensor){.dtype = DT_INT64, .data = &number}, ret);
}

static Status *insert_blanks(Stretch *stretch, Value **blanks) {
    for (int i = stretch->first; i < stretch->end; i++) {
        const Value *whole = instr_at(stretch, i)->out[0];
        if (!leaves(stretch, whole))
            continue;
        Instr blank = {&blank_op};
        Shape rows = shape_in_rows(stretch, whole);
        TRY(set_attr(stretch->program, &blank.attrs, "shape", ATTR_SHAPE, &rows, sizeof rows));
        TRY(insert_instr(stretch->program, anchor_of(stretch), blank, whole->tensor.dtype,
                         &blanks[i - stretch->first]));
    }
    return NULL;
}

static Status *begin_loop(Stretch *stretch) {
    Value *zero = NULL;
    TRY(constant_index(stretch->program, 0, &zero));
    Instr loop = {&loop_op, .in = &zero, .in_count = 1, .out_count = 1};
    TRY(program_insert(stretch->program, anchor_of(stretch), loop, &(DType){DT_INT64},
                       &stretch->loop));
    stretch->loop->out[0]->tensor.shape = shape_scalar();
    return NULL;
}

// An anchor for what goes in the loop.
static Instr body_of(const Stretch *stretch) {
    Instr body = *anchor_of(stretch);
    body.loop = stretch->loop;
    return body;
}

static Status *part_of(Stretch *stretch, Value *whole, Value **ret) {
    Value **inside = &stretch->inside[whole->id];
    if (enters(stretch, whole) && !*inside) {
        Program *program = stretch->program;
        Instr body = body_of(stretch);
        Shape rows = shape_in_rows(stretch, whole), part = shape_of_part(stretch, whole);
        Value *in[] = {NULL, stretch->loop->out[0]}, *row = NULL;
        TRY(insert_reshape(program, &body, whole, &rows, &in[0]));
        TRY(insert_instr(program, &body, (Instr){&get_row_op, .in = in, .in_count = 2},
                         whole->tensor.dtype, &row));
        TRY(insert_reshape(program, &body, row, &part, inside));
    }
    *ret = value_is_constant(whole) ? whole : *inside;
    return NULL;
}

static Status *move_into_loop(Stretch *stretch, Instr *instr) {
    Program *program = stretch->program;
    Instr body = body_of(stretch);
    Value *whole = instr->out[0], **part = &stretch->inside[whole->id];
    Instr copy = *instr;
    copy.in = arena_alloc(&program->arena, (size_t)instr->in_count, sizeof(Value *));
    if (!copy.in)
        return status_no_memory();
    for (int i = 0; i < instr->in_count; i++)
        TRY(part_of(stretch, instr->in[i], &copy.in[i]));
    if (!is_reshape(instr))
        return insert_instr(program, &body, copy, whole->tensor.dtype, part);
    Shape shape = shape_of_part(stretch, whole);
    return insert_reshape(program, &body, copy.in[0], &shape, part);
}

static Status *insert_put(Stretch *stretch, const Value *whole, Value *blank) {
    Instr body = body_of(stretch);
    Value *in[] = {blank, stretch->loop->out[0], stretch->inside[whole->id]};
    Instr put = {&put_row_op, .in = in, .in_count = 3, .has_effects = true};
    return program_insert(stretch->program, &body, put, NULL, &(Instr *){NULL});
}

static Status *end_loop(Stretch *stretch) {
    Program *program = stretch->program;
    Instr body = body_of(stretch), *loop = stretch->loop, *branch = NULL;
    Value *one = NULL, *bounds[2] = {NULL}, *goes_on = NULL;
    TRY(constant_index(program, 1, &one));
    TRY(insert_op(program, &body, "AddV2", loop->out[0], one, &bounds[0]));
    TRY(constant_index(program, stretch->batch / stretch->part, &bounds[1]));
    TRY(insert_instr(program, &body, (Instr){op_find("Less"), .in = bounds, .in_count = 2}, DT_BOOL,
                     &goes_on));
    TRY(program_insert(program, &body,
                       (Instr){&switch_op, .in = &goes_on, .in_count = 1, .out_count = 2},
                       (DType[]){DT_BOOL, DT_BOOL}, &branch));
    body.guard = branch->out[1];
    TRY(program_insert(program, &body,
                       (Instr){&repeat_op, .in = bounds, .in_count = 1, .out_count = 1},
                       &(DType){DT_INT64}, &loop->partner));
    loop->partner->partner = loop;
    return NULL;
}

static Status *make_loop(Stretch *stretch) {
    int count = stretch->end - stretch->first;
    AUTO_FREE Value **blanks = calloc((size_t)count, sizeof(Value *));
    if (!blanks)
        return status_no_memory();
    TRY(insert_blanks(stretch, blanks));
    TRY(begin_loop(stretch));
    for (int i = 0; i < count; i++)
        TRY(move_into_loop(stretch, instr_at(stretch, stretch->first + i)));
    for (int i = 0; i < count; i++)
        if (blanks[i])
            TRY(insert_put(stretch, instr_at(stretch, stretch->first + i)->out[0], blanks[i]));
    TRY(end_loop(stretch));
    for (int i = 0; i < count; i++) {
        Instr *instr = instr_at(stretch, stretch->first + i);
        if (blanks[i])
            TRY(insert_reshape(stretch->program, anchor_of(stretch), blanks[i],
                               shape_of(instr->out[0]), &instr->out[0]->replacement));
        for (int k = 0; k < instr->in_count; k++)
            stretch->inside[instr->in[k]->id] = NULL;
        stretch->inside[instr->out[0]->id] = NULL;
    }
    return NULL;
}

Status *split_batches(Program *program, const Cancel *cancel) {
    AUTO_FREE Value **inside = calloc(program->value_count, sizeof(Value *));
    if (!inside)
        return status_no_memory();
    for (int first = 0, count = (int)program->instr_count; first < count;) {
        TRY(cancel_check(cancel));
        const Instr *head = program->instrs[first];
        int64_t batch = head->out_count > 0 ? batch_of(head->out[0]) : UNKNOWN;
        Stretch stretch = {program, first, first, batch, .inside = inside};
        while (stretch.end < count && run_together(head, instr_at(&stretch, stretch.end)) &&
               can_split(instr_at(&stretch, stretch.end), batch))
            stretch.end++;
        if (stretch.end > first && choose_part(&stretch))
            TRY(make_loop(&stretch));
        first = (int)max64(stretch.end, first + 1);
    }
    return NULL;
}
