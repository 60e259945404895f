#include "ops/linalg/product.h"

#include <math.h>

#include "base/util.h"
#include "ops/adapters.h"
#include "ops/array/planes.h"
#include "ops/weight_cache.h"

// A block of the left operand (192 kB) stays in the second-level cache while the panels pass by.
enum {
    MAX_BLOCK_DEPTH = 512,
    FLOPS_PER_COST = 16,  // one vector multiply-add
    MIN_UNEVEN_SHARE = 4, // of panels; one more or less is then a small part of a thread's work
    MIN_SHARED_ROWS = 2 * TILE_ROWS,
};

typedef struct Job {
    const Product *product;
    const float *left;
    const float *right;
    float *packed;
    float *out;
    Epilogue epilogue;
} Job;

// A panel is packed as depth x step, where the step is its width rounded up to whole vectors.
typedef struct Panel {
    int64_t column;
    int width;
    int64_t step;
    int64_t offset;
} Panel;

static Panel panel_at(const Product *product, int64_t batch, int64_t index) {
    int64_t full_width = product->microkernels->panel_width;
    int64_t column = index * full_width;
    return (Panel){
        .column = column,
        .width = (int)min64(full_width, product->contraction.columns.count - column),
        .step = min64(full_width, product->padded_columns - column),
        .offset = (batch * product->padded_columns + column) * product->contraction.depth.count,
    };
}

// Where the items [first, first + count) of a walk are.
static void list_offsets(const Walk *walk, int64_t first, int count, int64_t *ret_left,
                         int64_t *ret_right, int64_t *ret_out) {
    const Axis inner = walk->axes[0];
    int64_t place = first < inner.extent ? first : first % inner.extent;
    for (int i = 0; i < count; place = 0) {
        Offsets at = walk_at(walk, first + i);
        int length = (int)min64(count - i, inner.extent - place);
        for (int j = 0; ret_left && j < length; j++)
            ret_left[i + j] = at.left + j * inner.step.left;
        for (int j = 0; ret_right && j < length; j++)
            ret_right[i + j] = at.right + j * inner.step.right;
        for (int j = 0; ret_out && j < length; j++)
            ret_out[i + j] = at.out + j * inner.step.out;
        i += length;
    }
}

static void gather_panel(const Contraction *c, const Panel *panel, const float *right,
                         float *restrict target) {
    int64_t columns[MAX_PANEL_WIDTH];
    int64_t terms[MAX_BLOCK_DEPTH];
    list_offsets(&c->columns, panel->column, panel->width, NULL, columns, NULL);
    bool consecutive = c->columns.rank == 1 && c->columns.axes[0].step.right == 1;
    for (int64_t first = 0; first < c->depth.count; first += MAX_BLOCK_DEPTH) {
        int count = (int)min64(MAX_BLOCK_DEPTH, c->depth.count - first);
        list_offsets(&c->depth, first, count, NULL, terms, NULL);
        for (int k = 0; k < count; k++, target += panel->step) {
            if (consecutive)
                memcpy(target, right + terms[k] + panel->column, panel->width * sizeof *target);
            else
                for (int j = 0; j < panel->width; j++)
                    target[j] = right[terms[k] + columns[j]];
        }
    }
}

static void pack_panel(const Contraction *c, const Panel *panel, const float *right,
                       float *target) {
    if (panel->width < panel->step)
        memset(target, 0, (size_t)(c->depth.count * panel->step) * sizeof *target);
    if (c->columns.rank > 1 || c->depth.rank > 1) {
        gather_panel(c, panel, right, target);
        return;
    }
    const int64_t size = sizeof(float), column_step = c->columns.axes[0].step.right;
    Plane plane = {DT_FLOAT,
                   {c->depth.count, panel->step * size, c->depth.axes[0].step.right * size},
                   {panel->width, size, column_step * size}};
    plane_loop (&plane)(&plane, (char *)target,
                        (const char *)(right + panel->column * column_step));
}

static void pack_panels(void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    const Contraction *c = &job->product->contraction;
    for (int64_t i = begin; i < end; i++) {
        int64_t batch = i / job->product->panels;
        Panel panel = panel_at(job->product, batch, i % job->product->panels);
        pack_panel(c, &panel, job->right + walk_at(&c->batches, batch).right,
                   job->packed + panel.offset);
    }
}

static Status *pack(Job *job, const Cancel *cancel) {
    const Product *product = job->product;
    double panel_size =
        (double)product->contraction.depth.count * product->microkernels->panel_width;
    return parallel_for_cancellable(cancel, product->contraction.batches.count * product->panels,
                                    4 * panel_size, pack_panels, job);
}

static const float *right_operand(const Product *product, const Tensor *input) {
    return (const float *)input->data + product->right_start;
}

typedef struct Packer {
    const Product *product;
    const Cancel *cancel;
} Packer;

static Status *pack_constant(void *context, const Tensor *source, void *target) {
    const Packer *packer = context;
    const Product *product = packer->product;
    CLEANUP(tensor_done) Tensor derived = {0};
    if (product->derive) {
        TRY(product->derive(source, product->derivation, &derived));
        source = &derived;
    }
    return pack(&(Job){product, .right = right_operand(product, source), .packed = target},
                packer->cancel);
}

// Appends what `walk` says of the right operand, leaving out how the other arrays split its axes.
static int64_t *describe_right(const Walk *walk, int64_t *key) {
    int64_t next_step = -1;
    for (const Axis *axis = walk->axes; axis < walk->axes + walk->rank; axis++) {
        if (axis->step.right != next_step) {
            *key++ = axis->step.right;
            *key++ = 1;
        }
        key[-1] *= axis->extent;
        next_step = axis->step.right * axis->extent;
    }
    *key++ = -1;
    return key;
}

static Status *pack_once(Product *product, Preparation *preparation, int64_t count) {
    const Contraction *c = &product->contraction;
    int64_t key[4 + 3 * (2 * MAX_RANK + 1)] = {product->microkernels->panel_width,
                                               product->right_start, (intptr_t)product->derive,
                                               product->derivation};
    int64_t *end = describe_right(&c->batches, key + 4);
    end = describe_right(&c->depth, describe_right(&c->columns, end));
    Packing packing = {key, (size_t)(end - key) * sizeof *key, 0, pack_constant,
                       &(Packer){product, preparation->cancel}};
    Shape shape = shape_vector(count);
    TRY(tensor_measure(DT_FLOAT, &shape, &packing.packed_size));
    preparation->spent_inputs |= 1U << product->right_input;
    return weight_cache_get(preparation->weights, preparation->in[product->right_input], &packing,
                            &product->packed);
}

// Packing a varying operand pays only if its panels are scattered and are read many times.
static bool reads_well_unpacked(const Product *product) {
    const Contraction *c = &product->contraction;
    return c->columns.rank == 1 && c->columns.axes[0].step.right == 1 && c->depth.rank == 1 &&
           c->columns.count == product->padded_columns &&
           (c->rows.count <= TILE_ROWS || c->depth.axes[0].step.right <= MAX_PANEL_WIDTH);
}

// Threads share the panels of a flat product, unless those are too few to come out even.
static int64_t count_row_blocks(const Product *product, int threads) {
    const Contraction *c = &product->contraction;
    int64_t blocks = divide_up(c->rows.count, MAX_BLOCK_ROWS);
    int64_t items = c->batches.count * blocks * product->panels;
    bool panels_are_equal = product->padded_columns % product->microkernels->panel_width == 0;
    if (items >= (int64_t)threads * MIN_UNEVEN_SHARE ||
        (items % threads == 0 && panels_are_equal) || c->batches.count * blocks % threads == 0)
        return blocks;
    return max64(blocks,
                 min64(divide_up(blocks, threads) * threads, c->rows.count / MIN_SHARED_ROWS));
}

// Blocks of nearly equal size.
static void choose_blocks(Product *product, int threads) {
    const Contraction *c = &product->contraction;
    const Microkernels *microkernels = product->microkernels;
    product->padded_columns =
        divide_up(c->columns.count, microkernels->lanes) * microkernels->lanes;
    product->panels = divide_up(c->columns.count, microkernels->panel_width);
    int64_t blocks = count_row_blocks(product, threads);
    // With few blocks, equal shares matter more than whole tiles.
    int64_t multiple = blocks > 2 * threads ? TILE_ROWS : 2;
    product->block_rows = divide_up(divide_up(c->rows.count, blocks), multiple) * multiple;
    product->row_blocks = divide_up(c->rows.count, product->block_rows);
    int64_t depth = max64(c->depth.count, 1);
    // A single tile uses each weight once, and does best to stream them in order.
    bool streams =
        c->rows.count <= TILE_ROWS && c->depth.axes[0].step.left == 1 && c->depth.rank == 1;
    product->block_depth =
        divide_up(depth, divide_up(depth, streams ? INT32_MAX : MAX_BLOCK_DEPTH));
}

Status *product_prepare(Product *product, Preparation *preparation, int right_input) {
    product->microkernels = microkernels_best();
    product->activator = activator_from_attrs(preparation->attrs);
    product->right_input = right_input;
    choose_blocks(product, preparation->threads);

    bool constant = input_packs_once(preparation, right_input);
    product->packs =
        product->contraction.depth.count > 0 && (constant || !reads_well_unpacked(product));
    if (!product->packs)
        return NULL;
    const Contraction *c = &product->contraction;
    int64_t count = 0;
    TRY(dim_multiply(c->batches.count, product->padded_columns, &count));
    TRY(dim_multiply(count, c->depth.count, &count));
    return constant ? pack_once(product, preparation, count)
                    : scratch_reserve(preparation, count, &product->scratch_offset);
}

const float *product_panel(const Product *product, int64_t index) {
    return (const float *)product->packed->data + panel_at(product, 0, index).offset;
}

void product_done(Product *product) {
    buffer_unref(take_pointer(&product->packed));
}

// The left operand's elements for the terms [first, end) of the sum. Returns how many runs.
static int list_runs(const Walk *depth, int64_t first, int64_t end, Run *ret_runs) {
    int64_t length = depth->axes[0].step.left == 1 ? depth->axes[0].extent : 1;
    int count = 0;
    for (int64_t k = first; k < end;) {
        int64_t begin = walk_at(depth, k).left;
        int64_t taken = min64(end - k, length - (k == first && k > 0 ? k % length : 0));
        ret_runs[count++] = (Run){begin, begin + taken};
        k += taken;
    }
    return count;
}

// One batch's block of rows, across some panels.
typedef struct Strip {
    int64_t batch;
    int64_t first_row;
    int64_t row_count;
    int64_t first_panel;
    int64_t end_panel;
} Strip;

// How far ahead of panel `index` lies what is read after it. The next strip most likely starts at
// the panel that follows this one's.
static int64_t upcoming_terms(const Contraction *c, const Strip *strip, int64_t index,
                              int64_t first, const Block *block) {
    int64_t depth = c->depth.count;
    if (index + 1 < strip->end_panel)
        return depth;
    if (first + block->depth == depth)
        return depth - first;
    return (strip->first_panel - index) * depth + block->depth;
}

// Adds `block->depth` terms, from `first` on, to each of the strip's sums.
static void multiply_panels(const Job *job, const Strip *strip, Block *block, int64_t first) {
    const Product *product = job->product;
    const Contraction *c = &product->contraction;
    Offsets batch = walk_at(&c->batches, strip->batch);
    bool last = first + block->depth == c->depth.count;
    const float *bias = first == 0 ? job->epilogue.bias : NULL;
    const float *addend = first == 0 ? job->epilogue.addend : job->out;
    block->left = job->left + batch.left;
    block->low = last ? product->activator.low : -INFINITY;
    block->high = last ? product->activator.high : INFINITY;
    for (int64_t i = strip->first_panel; i < strip->end_panel; i++) {
        Panel panel = panel_at(product, strip->batch, i);
        int64_t at = batch.out + panel.column;
        block->width = panel.width;
        block->out = job->out + at;
        block->epilogue = (Epilogue){bias ? bias + at : NULL, addend ? addend + at : NULL};
        if (product->packs) {
            block->panel_step = panel.step;
            block->panel = job->packed + panel.offset + first * panel.step;
            block->upcoming = block->panel + upcoming_terms(c, strip, i, first, block) * panel.step;
        } else {
            block->panel_step = c->depth.axes[0].step.right;
            block->panel = job->right + batch.right + panel.column + first * block->panel_step;
            block->upcoming = block->panel;
        }
        product->microkernels->multiply(block);
    }
}

static void activate_strip(const Job *job, const Strip *strip, const Block *block) {
    const Product *product = job->product;
    int64_t first = panel_at(product, 0, strip->first_panel).column;
    Panel last = panel_at(product, 0, strip->end_panel - 1);
    float *out = job->out + walk_at(&product->contraction.batches, strip->batch).out + first;
    int64_t width = last.column + last.width - first;
    for (int r = 0, rows; r < block->row_count; r += rows) {
        const int64_t *starts = block->out_rows + r;
        for (rows = 1; r + rows < block->row_count && starts[rows] == starts[0] + rows * width;)
            rows++;
        activator_apply(&product->activator, out + starts[0], rows * width);
    }
}

static void multiply_strip(const Job *job, const Strip *strip) {
    const Product *product = job->product;
    const Contraction *c = &product->contraction;
    int64_t left_rows[MAX_BLOCK_ROWS];
    int64_t out_rows[MAX_BLOCK_ROWS];
    Run runs[MAX_BLOCK_DEPTH];
    Block block = {.row_count = (int)strip->row_count,
                   .left_rows = left_rows,
                   .out_rows = out_rows,
                   .runs = runs};
    list_offsets(&c->rows, strip->first_row, block.row_count, left_rows, NULL, out_rows);
    int64_t first = 0;
    do {
        block.depth = (int)min64(product->block_depth, c->depth.count - first);
        block.run_count = list_runs(&c->depth, first, first + block.depth, runs);
        multiply_panels(job, strip, &block, first);
        first += block.depth;
    } while (first < c->depth.count);
    if (!activator_only_clamps(&product->activator))
        activate_strip(job, strip, &block);
}

// The items count through batches, blocks of rows and panels, so that threads share a tall product
// by rows and a flat one by columns.
static void multiply_items(void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    const Product *product = job->product;
    while (begin < end) {
        int64_t block = begin / product->panels;
        int64_t first_row = block % product->row_blocks * product->block_rows;
        Strip strip = {block / product->row_blocks, first_row,
                       min64(product->block_rows, product->contraction.rows.count - first_row),
                       begin % product->panels};
        strip.end_panel = min64(product->panels, strip.first_panel + end - begin);
        multiply_strip(job, &strip);
        begin += strip.end_panel - strip.first_panel;
    }
}

static int64_t row_group_width(const Product *product) {
    return ROW_VECTORS * product->microkernels->lanes;
}

// The items are groups of columns. Their weights rarely fit in the nearest cache, so a loop does
// best to start each time among those that it read last.
static void multiply_row_groups(void *context, int64_t begin, int64_t end) {
    static _Thread_local bool went_backward;
    const Job *job = context;
    const Product *product = job->product;
    const Epilogue *epilogue = &job->epilogue;
    int64_t width = row_group_width(product), depth = product->contraction.depth.count;
    int64_t first = begin * width,
            whole_end = min64(end, product->contraction.columns.count / width);
    RowProduct row = {
        .left = job->left,
        .depth = depth,
        .panels = job->packed + first * depth,
        .columns = (whole_end - begin) * width,
        .goes_backward = went_backward = !went_backward,
        .out = job->out + first,
        .epilogue = {epilogue->bias ? epilogue->bias + first : NULL,
                     epilogue->addend ? epilogue->addend + first : NULL},
        .low = product->activator.low,
        .high = product->activator.high,
    };
    product->microkernels->multiply_row(&row);
    if (!activator_only_clamps(&product->activator))
        activator_apply(&product->activator, row.out, row.columns);
    if (whole_end < end)
        multiply_items(context, whole_end * width / product->microkernels->panel_width,
                       product->panels);
}

static bool is_single_row(const Product *product) {
    const Contraction *c = &product->contraction;
    return product->packs && c->batches.count == 1 && c->rows.count == 1 && c->depth.rank == 1 &&
           c->depth.axes[0].step.left == 1;
}

static Job job_for(const Product *product, const Call *call, const float *left, Epilogue epilogue,
                   float *out) {
    if (product->packed)
        return (Job){product, left, NULL, product->packed->data, out, epilogue};
    return (Job){product,
                 left,
                 right_operand(product, call->in[product->right_input]),
                 product->packs ? scratch_at(call, product->scratch_offset) : NULL,
                 out,
                 epilogue};
}

Status *product_pack(const Product *product, const Call *call) {
    if (product->packed || !product->packs)
        return NULL;
    Job job = job_for(product, call, NULL, (Epilogue){0}, NULL);
    return pack(&job, call->host->cancel);
}

void product_run_items(const Product *product, const Call *call, const float *left,
                       Epilogue epilogue, float *out, int64_t begin, int64_t end) {
    Job job = job_for(product, call, left, epilogue, out);
    multiply_items(&job, begin, end);
}

double product_item_cost(const Product *product) {
    const Contraction *c = &product->contraction;
    return 2 * (double)min64(product->block_rows, c->rows.count) * (double)c->depth.count *
           product->microkernels->panel_width / FLOPS_PER_COST;
}

Status *product_run_packed(const Product *product, const Call *call, const float *left,
                           Epilogue epilogue, float *out) {
    const Contraction *c = &product->contraction;
    Job job = job_for(product, call, left, epilogue, out);
    if (is_single_row(product)) {
        // Each weight is read for one multiply-add, which takes twice as long as it would in a
        // tile.
        int64_t width = row_group_width(product);
        return parallel_for_cancellable(call->host->cancel, divide_up(c->columns.count, width),
                                        4 * (double)(c->depth.count * width) / FLOPS_PER_COST,
                                        multiply_row_groups, &job);
    }
    return parallel_for_cancellable(call->host->cancel,
                                    c->batches.count * product->row_blocks * product->panels,
                                    product_item_cost(product), multiply_items, &job);
}

Status *product_run(const Product *product, const Call *call, const float *left, Epilogue epilogue,
                    float *out) {
    TRY(product_pack(product, call));
    return product_run_packed(product, call, left, epilogue, out);
}

int64_t product_prepare_part(Product *product) {
    product->microkernels = microkernels_best();
    product->activator = activator_from_attrs(&(Attrs){0});
    product->packs = true;
    choose_blocks(product, 1);
    return product->padded_columns * product->contraction.depth.count;
}

void product_pack_part(const Product *product, const float *right, float *packed) {
    pack_panels(&(Job){product, .right = right, .packed = packed}, 0, product->panels);
}

void product_run_part(const Product *product, const float *left, int64_t rows, float *packed,
                      Epilogue epilogue, float *out) {
    for (int64_t first = 0; first < rows; first += product->block_rows)
        multiply_strip(&(Job){product, left, .packed = packed, .out = out, .epilogue = epilogue},
                       &(Strip){.first_row = first,
                                .row_count = min64(product->block_rows, rows - first),
                                .end_panel = product->panels});
}
