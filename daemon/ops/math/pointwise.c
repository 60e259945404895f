#include "ops/math/pointwise.h"

#include <stdalign.h>

#include "base/parallel.h"
#include "base/util.h"
#include "ops/math/exponentials.h"
#include "ops/math/fold.h"

// A *register* holds one block of a value. A thread's registers are on its stack: one for each
// operand of a stage, one for each input, and then those for results.
enum {
    BLOCK_SIZE = 1024,
    MAX_GROUPED_WIDTH = 256, // wider rows go one at a time, and so need no operand written out
    REGISTER_PADDING = 16,   // which also keeps registers out of each other's cache sets
    POOL_SIZE = 64 * 1024,
    MAX_VALUES = POINTWISE_MAX_INPUTS + POINTWISE_MAX_STAGES,
};

typedef enum Access {
    ACCESS_FLAT,   // a block's elements are consecutive
    ACCESS_SINGLE, // a block has one element for all
    ACCESS_COPIED, // they are written out into a register
} Access;

typedef struct Source {
    int64_t offset;
    int64_t strides[POINTWISE_MAX_RANK];
    bool is_bool;
    Access access;
} Source;

typedef struct Pointwise {
    Op op;
    // The domain's axes, innermost first, merged where every input allows. There are at least two.
    int rank;
    int64_t dims[POINTWISE_MAX_RANK];
    int64_t block_width;
    int64_t block_rows;
    int64_t blocks_across;
    int64_t blocks_down;
    int64_t block_count;
    int64_t register_size;
    bool needs_rows;
    int cost; // of an element
    const Folder *folder;
    RowsFunction *softmax;
    int input_count;
    int stage_count;
    Source *sources;
    Stage *stages;
    const int64_t *domain;
    int domain_rank;
} Pointwise;

const char *pointwise_copy(const Span *span) {
    memmove(span->out, span->in[0], (size_t)span->count * sizeof(float));
    return NULL;
}

// The condition always has a step of 1. Each loop knows which values repeat, so all vectorise.
VECTOR_CLONES static void select_floats(const Span *span) {
    float *out = span->out;
    const float *condition = span->in[0], *yes = span->in[1], *no = span->in[2];
    float first_yes = *yes, first_no = *no;
    int64_t count = span->count;
#define SELECT_FLOATS(if_true, if_false)                                                           \
    _Pragma("omp simd") for (int64_t i = 0; i < count; i++) {                                      \
        float a = (if_true), b = (if_false);                                                       \
        out[i] = condition[i] != 0 ? a : b;                                                        \
    }
    if (span->steps[1] && span->steps[2]) {
        SELECT_FLOATS(yes[i], no[i])
    } else if (span->steps[1]) {
        SELECT_FLOATS(yes[i], first_no)
    } else if (span->steps[2]) {
        SELECT_FLOATS(first_yes, no[i])
    } else {
        SELECT_FLOATS(first_yes, first_no)
    }
}

const char *pointwise_select(const Span *span) {
    select_floats(span);
    return NULL;
}

// Running

typedef struct Tile {
    int64_t rows;
    int64_t width;
    int64_t first_row;     // of the domain
    int64_t first_element; // likewise
} Tile;

typedef struct Machine {
    const Pointwise *pointwise;
    const Tensor *const *in;
    Tensor *const *out;
    float *pool;
    Tile tile;
    const float *values[MAX_VALUES];
    int64_t offsets[POINTWISE_MAX_INPUTS]; // at which the block begins in each input
    // What each input's register holds, so that a bias is written out only once.
    int64_t copied_offsets[POINTWISE_MAX_INPUTS];
    int64_t copied_counts[POINTWISE_MAX_INPUTS];
} Machine;

static float *register_at(const Machine *machine, int index) {
    return machine->pool + index * machine->pointwise->register_size;
}

// Writes up to REGISTER_PADDING too many, which the next row or the padding takes.
VECTOR_CLONES static void spread(float *target, const float *values, int64_t step,
                                 const Tile *tile) {
    int64_t width = tile->width;
    for (int64_t row = 0, rows = tile->rows; row < rows; row++) {
        float value = values[row * step];
        for (int64_t first = 0; first < width; first += REGISTER_PADDING)
            for (int i = 0; i < REGISTER_PADDING; i++)
                target[row * width + first + i] = value;
    }
}

VECTOR_CLONES static void copy_bools(float *restrict target, const uint8_t *bools,
                                     const int64_t *strides, Tile tile) {
    for (int64_t row = 0; row < tile.rows; row++, target += tile.width, bools += strides[1]) {
        float first = *bools ? 1 : 0;
        if (strides[0] == 0)
            for (int64_t i = 0; i < tile.width; i++)
                target[i] = first;
        else
            for (int64_t i = 0; i < tile.width; i++)
                target[i] = bools[i] ? 1 : 0;
    }
}

static const float *copy_input(Machine *machine, int index) {
    const Source *source = &machine->pointwise->sources[index];
    const Tile *tile = &machine->tile;
    const void *data = machine->in[index]->data;
    int64_t offset = machine->offsets[index], count = tile->rows * tile->width;
    float *target = register_at(machine, MAX_OPERANDS + index);
    if (machine->copied_counts[index] >= count && machine->copied_offsets[index] == offset)
        return target;
    machine->copied_offsets[index] = offset;
    machine->copied_counts[index] = count;
    if (source->is_bool)
        copy_bools(target, (const uint8_t *)data + offset, source->strides, *tile);
    else if (source->strides[0] == 0)
        spread(target, (const float *)data + offset, source->strides[1], tile);
    else
        for (int64_t row = 0; row < tile->rows; row++)
            memcpy(target + row * tile->width,
                   (const float *)data + offset + row * source->strides[1],
                   (size_t)tile->width * sizeof *target);
    return target;
}

static bool reads_per_row(const Stage *stage) {
    return stage->is_per_row && stage->kind == STAGE_LOOP;
}

static void bind_input(Machine *machine, const Stage *stage, int k, Span *span) {
    int index = stage->operands[k];
    const Source *source = &machine->pointwise->sources[index];
    if (!reads_per_row(stage) && source->access == ACCESS_COPIED) {
        span->in[k] = copy_input(machine, index);
        span->steps[k] = 1;
    } else {
        span->in[k] = (const float *)machine->in[index]->data + machine->offsets[index];
        span->steps[k] = reads_per_row(stage) ? source->strides[1] : source->access == ACCESS_FLAT;
    }
}

static void bind_result(Machine *machine, const Stage *stage, int k, Span *span) {
    int index = stage->operands[k];
    span->in[k] = machine->values[index];
    span->steps[k] = 1;
    if (stage->is_per_row || !machine->pointwise->stages[index - POINTWISE_MAX_INPUTS].is_per_row)
        return;
    if (machine->tile.rows == 1) {
        span->steps[k] = 0;
    } else {
        spread(register_at(machine, k), span->in[k], 1, &machine->tile);
        span->in[k] = register_at(machine, k);
    }
}

static void run_on_rows(const Machine *machine, StageKind kind, float *out, const float *in) {
    const Pointwise *pointwise = machine->pointwise;
    int64_t rows = machine->tile.rows, width = machine->tile.width;
    if (kind == STAGE_SOFTMAX) {
        pointwise->softmax(out, in, rows, width);
        return;
    }
    pointwise->folder->across(FOLD_SUM, out, &(Rows){in, rows, width, width});
    for (int64_t row = 0; kind == STAGE_MEAN && row < rows; row++)
        out[row] /= (float)width;
}

static void run_stage(Machine *machine, int index) {
    const Stage *stage = &machine->pointwise->stages[index];
    const Tile *tile = &machine->tile;
    Span span = {
        .count = stage->is_per_row ? tile->rows : tile->rows * tile->width,
        .parameter = stage->parameter,
        .dtype = DT_FLOAT,
    };
    if (stage->output == NO_OUTPUT)
        span.out = register_at(machine, stage->result_register);
    else
        span.out = (float *)machine->out[stage->output]->data +
                   (stage->is_per_row ? tile->first_row : tile->first_element);
    machine->values[POINTWISE_MAX_INPUTS + index] = span.out;

    for (int k = 0; k < stage->operand_count; k++) {
        if (stage->operands[k] < POINTWISE_MAX_INPUTS)
            bind_input(machine, stage, k, &span);
        else
            bind_result(machine, stage, k, &span);
    }
    if (stage->kind == STAGE_LOOP)
        stage->loop(&span);
    else
        run_on_rows(machine, stage->kind, span.out, span.in[0]);
}

// Takes the lowest digit off `*number`.
static int64_t take_digit(int64_t *number, int64_t base) {
    int64_t rest = *number < base ? 0 : *number / base;
    int64_t digit = *number - rest * base;
    *number = rest;
    return digit;
}

// Takes at most `rows` rows, from `row` of plane `plane`.
static void move_to(Machine *machine, int64_t plane, int64_t row, int64_t rows, int64_t column) {
    const Pointwise *pointwise = machine->pointwise;
    int64_t place[POINTWISE_MAX_RANK] = {column, row};
    int64_t first_row = plane * pointwise->dims[1] + row;
    machine->tile = (Tile){
        .rows = min64(min64(rows, pointwise->block_rows), pointwise->dims[1] - row),
        .width = min64(pointwise->block_width, pointwise->dims[0] - column),
        .first_row = first_row,
        .first_element = first_row * pointwise->dims[0] + column,
    };
    for (int axis = 2; axis < pointwise->rank; axis++)
        place[axis] = take_digit(&plane, pointwise->dims[axis]);
    for (int i = 0; i < pointwise->input_count; i++) {
        const Source *source = &pointwise->sources[i];
        int64_t offset = source->offset;
        for (int axis = 0; axis < pointwise->rank; axis++)
            offset += place[axis] * source->strides[axis];
        machine->offsets[i] = offset;
    }
}

static void run_stages(Machine *machine) {
    for (int i = 0; i < machine->pointwise->stage_count; i++)
        run_stage(machine, i);
}

static void run_blocks(void *context, int64_t begin, int64_t end) {
    const Call *call = context;
    const Pointwise *pointwise = call->op->data;
    alignas(BUFFER_ALIGNMENT) float pool[POOL_SIZE];
    Machine machine = {pointwise, call->in, call->out, pool};
    for (int64_t block = begin; block < end; block++) {
        int64_t plane = block;
        int64_t column = take_digit(&plane, pointwise->blocks_across) * pointwise->block_width;
        int64_t row = take_digit(&plane, pointwise->blocks_down) * pointwise->block_rows;
        move_to(&machine, plane, row, pointwise->block_rows, column);
        run_stages(&machine);
    }
}

void pointwise_update_rows(const Op *op, const Tensor *const *in, int index, int64_t first,
                           int64_t count, float *rows) {
    const Pointwise *pointwise = op->data;
    Tensor part = {DT_FLOAT, rows};
    const Tensor *inputs[POINTWISE_MAX_INPUTS];
    for (int i = 0; i < pointwise->input_count; i++)
        inputs[i] = i == index ? &part : in[i];
    alignas(BUFFER_ALIGNMENT) float pool[POOL_SIZE];
    Machine machine = {pointwise, inputs, &(Tensor *){&part}, pool};
    for (int64_t done = 0; done < count; done += machine.tile.rows) {
        int64_t plane = first + done, row = take_digit(&plane, pointwise->dims[1]);
        move_to(&machine, plane, row, count - done, 0);
        machine.offsets[index] = machine.tile.first_element = done * pointwise->dims[0];
        run_stages(&machine);
    }
}

static Status *run_pointwise(Call *call) {
    const Pointwise *pointwise = call->op->data;
    double block_cost = (double)(pointwise->cost * pointwise->block_rows * pointwise->block_width);
    return parallel_for_cancellable(call->host->cancel, pointwise->block_count, block_cost / 2,
                                    run_blocks, call);
}

static Status *infer_pointwise(Inference *inference) {
    const Pointwise *pointwise = inference->op->data;
    for (int i = 0; i < pointwise->stage_count; i++) {
        const Stage *stage = &pointwise->stages[i];
        if (stage->output == NO_OUTPUT)
            continue;
        Shape *shape = &inference->out[stage->output]->shape;
        TRY(shape_from_dims(pointwise->domain, pointwise->domain_rank, shape));
        if (stage->is_per_row)
            shape->dims[shape->rank - 1] = 1;
    }
    return NULL;
}

static int64_t element_count(const Pointwise *pointwise) {
    int64_t count = 1;
    for (int axis = 0; axis < pointwise->rank; axis++)
        count *= pointwise->dims[axis];
    return count;
}

static double pointwise_cost(const Inference *inference) {
    const Pointwise *pointwise = inference->op->data;
    return 4.0 * pointwise->cost * (double)element_count(pointwise);
}

// Making the op

static int64_t register_size(int64_t block_size) {
    return (int64_t)align_up((size_t)block_size, REGISTER_PADDING) + REGISTER_PADDING;
}

bool pointwise_fits(int input_count, int stage_count, int64_t row_width) {
    return input_count <= POINTWISE_MAX_INPUTS && stage_count <= POINTWISE_MAX_STAGES &&
           register_size(max64(row_width, BLOCK_SIZE)) <=
               POOL_SIZE / (MAX_OPERANDS + input_count + stage_count);
}

static bool continues_last_axis(const Pointwise *pointwise, const PointwiseRecipe *recipe,
                                int axis) {
    int last = pointwise->rank - 1;
    for (int i = 0; i < recipe->input_count; i++)
        if (recipe->inputs[i].view.strides[axis] !=
            pointwise->sources[i].strides[last] * pointwise->dims[last])
            return false;
    return true;
}

static void merge_axes(Pointwise *pointwise, const PointwiseRecipe *recipe) {
    for (int axis = recipe->domain.rank - 1; axis >= 0; axis--) {
        int64_t dim = recipe->domain.dims[axis];
        if (dim == 1)
            continue;
        if (pointwise->rank > (pointwise->needs_rows ? 1 : 0) &&
            continues_last_axis(pointwise, recipe, axis)) {
            pointwise->dims[pointwise->rank - 1] *= dim;
            continue;
        }
        for (int i = 0; i < recipe->input_count; i++)
            pointwise->sources[i].strides[pointwise->rank] = recipe->inputs[i].view.strides[axis];
        pointwise->dims[pointwise->rank++] = dim;
    }
    while (pointwise->rank < 2)
        pointwise->dims[pointwise->rank++] = 1;
}

static void choose_blocks(Pointwise *pointwise) {
    int64_t width = pointwise->dims[0], rows = pointwise->dims[1];
    pointwise->block_width = pointwise->needs_rows ? width : min64(width, BLOCK_SIZE);
    pointwise->block_rows = width > MAX_GROUPED_WIDTH ? 1 : min64(rows, BLOCK_SIZE / width);
    pointwise->blocks_across = (width - 1) / pointwise->block_width + 1;
    pointwise->blocks_down = (rows - 1) / pointwise->block_rows + 1;
    int64_t planes = element_count(pointwise) / (width * rows);
    pointwise->block_count = planes * pointwise->blocks_down * pointwise->blocks_across;
    pointwise->register_size = register_size(pointwise->block_rows * pointwise->block_width);
}

static Access choose_access(const Pointwise *pointwise, const Source *source) {
    bool rows_follow = pointwise->block_rows == 1 ||
                       source->strides[1] == source->strides[0] * pointwise->block_width;
    if (source->is_bool || !rows_follow)
        return ACCESS_COPIED;
    return source->strides[0] ? ACCESS_FLAT : ACCESS_SINGLE;
}

// A result takes the first register whose value no stage from this one on reads.
static void assign_registers(Pointwise *pointwise) {
    int last_reader[MAX_VALUES] = {0};
    for (int i = 0; i < pointwise->stage_count; i++)
        for (int k = 0; k < pointwise->stages[i].operand_count; k++)
            last_reader[pointwise->stages[i].operands[k]] = i;
    int free_from[POINTWISE_MAX_STAGES] = {0};
    for (int i = 0; i < pointwise->stage_count; i++) {
        int chosen = 0;
        while (free_from[chosen] > i)
            chosen++;
        free_from[chosen] = last_reader[POINTWISE_MAX_INPUTS + i] + 1;
        pointwise->stages[i].result_register =
            (uint8_t)(MAX_OPERANDS + pointwise->input_count + chosen);
    }
}

// The last stage writes output 0 once a block's inputs have been read. So it can overwrite one,
// unless other blocks read the same memory.
static bool works_in_place(const PointwiseRecipe *recipe) {
    for (int i = 0; i < recipe->input_count; i++)
        if (recipe->inputs[i].is_part)
            return false;
    return !recipe->stages[recipe->stage_count - 1].is_per_row;
}

Status *pointwise_new(const PointwiseRecipe *recipe, Arena *arena, const Op **ret) {
    Pointwise *pointwise = arena_alloc(arena, 1, sizeof *pointwise);
    if (!pointwise)
        return status_no_memory();
    unsigned flags = OP_PLAIN_READS | (works_in_place(recipe) ? OP_IN_PLACE : 0);
    *pointwise = (Pointwise){
        .op = {POINTWISE_OP, infer_pointwise, run_pointwise, flags, pointwise,
               .cost = pointwise_cost},
        .softmax = exponentials_best()->softmax,
        .input_count = recipe->input_count,
        .stage_count = recipe->stage_count,
        .domain_rank = recipe->domain.rank,
    };
    pointwise->sources = arena_alloc(arena, (size_t)recipe->input_count, sizeof(Source));
    pointwise->stages =
        arena_copy(arena, recipe->stages, (size_t)recipe->stage_count, sizeof(Stage));
    pointwise->domain =
        arena_copy(arena, recipe->domain.dims, (size_t)recipe->domain.rank, sizeof(int64_t));
    if (!pointwise->sources || !pointwise->stages || !pointwise->domain)
        return status_no_memory();
    TRY(folder_find(DT_FLOAT, FOLD_SUM, &pointwise->folder));
    for (int i = 0; i < recipe->stage_count; i++) {
        const Stage *stage = &recipe->stages[i];
        pointwise->cost += reads_per_row(stage) ? 0 : 1 + stage->cost;
        pointwise->needs_rows |= stage->kind != STAGE_LOOP;
    }
    merge_axes(pointwise, recipe);
    choose_blocks(pointwise);
    for (int i = 0; i < recipe->input_count; i++) {
        Source *source = &pointwise->sources[i];
        source->offset = recipe->inputs[i].view.offset;
        source->is_bool = recipe->inputs[i].is_bool;
        source->access = choose_access(pointwise, source);
    }
    assign_registers(pointwise);
    *ret = &pointwise->op;
    return NULL;
}

bool pointwise_can_update_rows(const Op *op) {
    return op->run == run_pointwise && op->flags & OP_IN_PLACE &&
           ((const Pointwise *)op->data)->needs_rows;
}
