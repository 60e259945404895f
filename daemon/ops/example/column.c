#include "ops/example/column.h"

#include <inttypes.h>

#include "base/limited_calloc.h"
#include "base/util.h"
#include "ops/array/strided.h"

// One Feature: an example's, or that of one step in an example's list.
typedef struct Cell {
    Values values;
    int64_t example;
    int64_t step;
} Cell;

// A column's features, in order.
typedef struct Cells {
    Call *call;
    const Column *column;
    Cell *items;
    size_t count;
    size_t capacity;
    Extent extent;
} Cells;

static Status *dense_shape(const Column *column, const Extent *extent, Shape *shape) {
    if (column->is_padded || column->section == SECTION_LISTS)
        TRY(shape_append(shape, extent->most_steps));
    for (int i = 0; i < column->shape.rank; i++)
        TRY(shape_append(shape, column->shape.dims[i]));
    return NULL;
}

static Shape sparse_shape(const Column *column, const Extent *extent, int k) {
    int64_t rank = extent->batch_rank == UNKNOWN
                       ? UNKNOWN
                       : extent->batch_rank + 1 + (column->section == SECTION_LISTS);
    if (k == 0)
        return shape_matrix(extent->values, rank);
    return shape_vector(k == 1 ? extent->values : rank);
}

static Shape ragged_shape(const Extent *extent, int k) {
    if (k == 0)
        return shape_vector(extent->values);
    if (k == 1 && extent->batch_rank == 0)
        return shape_vector(0);
    int64_t rows = k == 1 ? extent->examples : extent->steps;
    return shape_vector(rows == UNKNOWN || rows == INT64_MAX ? UNKNOWN : rows + 1);
}

Status *column_shape(const Column *column, const Extent *extent, int k, Shape *ret) {
    if (column->layout != LAYOUT_DENSE) {
        *ret = column->layout == LAYOUT_SPARSE ? sparse_shape(column, extent, k)
                                               : ragged_shape(extent, k);
        return NULL;
    }
    *ret = (Shape){extent->batch_rank, {extent->examples}};
    return k == 0 ? dense_shape(column, extent, ret) : NULL;
}

static const Tensor *default_of(const Cells *cells) {
    return cells->call->in[cells->column->default_input];
}

static Tensor *output(const Cells *cells, int k) {
    return cells->call->out[cells->column->outputs[k]];
}

static Status *check_default(const Column *column, const Tensor *value) {
    int64_t count = tensor_count(value);
    if (column->is_padded && count != 1)
        return status_invalid("padding needs one default value, not %" PRId64, count);
    if (!column->is_padded && count > 0 && !shape_equal(&value->shape, &column->shape))
        return status_invalid("the default has shape %s instead of %s",
                              shape_text(&value->shape).text, shape_text(&column->shape).text);
    return NULL;
}

static Status *required(void) {
    return status_invalid("it is missing, and has no default");
}

static Status *check_dense_cell(Cells *cells, const Values *values) {
    const Column *column = cells->column;
    int64_t expected = shape_count(&column->shape);
    if (column->is_padded) {
        if (values->count > 0 && (expected == 0 || values->count % expected != 0))
            return status_invalid("%" PRId64 " values do not make whole rows of shape %s",
                                  values->count, shape_text(&column->shape).text);
        if (values->count > 0)
            cells->extent.most_steps = max64(cells->extent.most_steps, values->count / expected);
    } else if (column->section == SECTION_CONTEXT && !values->list.data) {
        if (tensor_count(default_of(cells)) == 0)
            return required();
    } else if (values->count != expected) {
        return status_invalid("it has %" PRId64 " values, but its shape is %s", values->count,
                              shape_text(&column->shape).text);
    }
    return NULL;
}

static Status *add_cell(Cells *cells, Wire feature, int64_t example, int64_t step) {
    if (!limited_reserve(&cells->items, &cells->capacity, cells->count + 1, sizeof(Cell)))
        return status_no_memory();
    Cell *cell = &cells->items[cells->count++];
    *cell = (Cell){.example = example, .step = step};
    TRY(feature_measure(feature, cells->column->dtype, &cell->values));
    cells->extent.values += cell->values.count;
    cells->extent.most_values = max64(cells->extent.most_values, cell->values.count);
    return cells->column->layout == LAYOUT_DENSE ? check_dense_cell(cells, &cell->values) : NULL;
}

static Status *add_list(Cells *cells, Wire list, int64_t example, bool is_optional) {
    if (!list.data && cells->column->layout == LAYOUT_DENSE && !is_optional)
        return required();
    int64_t steps = 0;
    for (Wire feature; example_next_item(&list, &feature); steps++)
        TRY(add_cell(cells, feature, example, steps));
    cells->extent.steps += steps;
    cells->extent.most_steps = max64(cells->extent.most_steps, steps);
    return list.size == 0 ? NULL : example_malformed();
}

static Status *gather(Cells *cells, const Wire *found, bool is_optional) {
    if (!limited_reserve(&cells->items, &cells->capacity, (size_t)cells->extent.examples,
                         sizeof(Cell)))
        return status_no_memory();
    for (int64_t i = 0; i < cells->extent.examples; i++) {
        Status *status = cells->column->section == SECTION_LISTS
                             ? add_list(cells, found[i], i, is_optional)
                             : add_cell(cells, found[i], i, 0);
        if (status)
            return status_prefix(status, "example %" PRId64, i);
    }
    return NULL;
}

static void decode_cell(const Cells *cells, const Cell *cell, void *target) {
    const TString *examples = cells->call->in[SERIALIZED]->data;
    values_decode(&cell->values, cells->column->dtype, examples[cell->example].owner, target);
}

static void write_flat_values(const Cells *cells, Tensor *values) {
    int64_t next = 0;
    for (size_t i = 0; i < cells->count; next += cells->items[i++].values.count)
        decode_cell(cells, &cells->items[i], tensor_at(values, next));
}

// Writes the coordinates that the column has, of these three, and returns where they end.
static int64_t *write_point(const Cells *cells, int64_t *target, int64_t example, int64_t step,
                            int64_t position) {
    if (cells->extent.batch_rank > 0)
        *target++ = example;
    if (cells->column->section == SECTION_LISTS)
        *target++ = step;
    *target++ = position;
    return target;
}

static void write_sparse(const Cells *cells) {
    int64_t *indices = output(cells, 0)->data;
    for (size_t i = 0; i < cells->count; i++) {
        const Cell *cell = &cells->items[i];
        for (int64_t position = 0; position < cell->values.count; position++)
            indices = write_point(cells, indices, cell->example, cell->step, position);
    }
    write_flat_values(cells, output(cells, 1));
    const Extent *extent = &cells->extent;
    write_point(cells, output(cells, 2)->data, extent->examples, extent->most_steps,
                extent->most_values);
}

// The end of the cells of `example`, which begin at `first`.
static size_t end_of_example(const Cells *cells, int64_t example, size_t first) {
    while (first < cells->count && cells->items[first].example == example)
        first++;
    return first;
}

static void write_dense_context(const Cells *cells, Tensor *values) {
    const Column *column = cells->column;
    const Tensor *fallback = default_of(cells);
    int64_t width =
        shape_count(&column->shape) * (column->is_padded ? cells->extent.most_steps : 1);
    for (size_t i = 0; i < cells->count; i++) {
        const Cell *cell = &cells->items[i];
        int64_t start = cell->example * width, used = cell->values.count;
        decode_cell(cells, cell, tensor_at(values, start));
        if (column->is_padded)
            elements_fill(column->dtype, tensor_at(values, start + used), fallback->data,
                          width - used);
        else if (!cell->values.list.data)
            elements_copy(column->dtype, tensor_at(values, start), fallback->data, width);
    }
}

static void write_dense_lists(const Cells *cells, Tensor *values) {
    int64_t width = shape_count(&cells->column->shape);
    if (values->dtype != DT_STRING)
        memset(values->data, 0, tensor_bytes(values));
    for (size_t i = 0; i < cells->count; i++) {
        const Cell *cell = &cells->items[i];
        int64_t row = cell->example * cells->extent.most_steps + cell->step;
        decode_cell(cells, cell, tensor_at(values, row * width));
    }
    size_t first = 0;
    for (int64_t i = 0; cells->column->output_count > 1 && i < cells->extent.examples; i++) {
        size_t end = end_of_example(cells, i, first);
        tensor_set_int(output(cells, 1), i, (int64_t)(end - first));
        first = end;
    }
}

static void write_value_splits(const Cells *cells, Tensor *splits) {
    int64_t total = 0;
    tensor_set_int(splits, 0, 0);
    for (size_t i = 0; i < cells->count; i++) {
        total += cells->items[i].values.count;
        tensor_set_int(splits, (int64_t)i + 1, total);
    }
}

static void write_step_splits(const Cells *cells, Tensor *splits) {
    size_t end = 0;
    tensor_set_int(splits, 0, 0);
    for (int64_t i = 0; i < cells->extent.examples; i++) {
        end = end_of_example(cells, i, end);
        tensor_set_int(splits, i + 1, (int64_t)end);
    }
}

static Status *write_ragged(const Cells *cells) {
    const Extent *extent = &cells->extent;
    if (output(cells, 1)->dtype == DT_INT32 && max64(extent->values, extent->steps) > INT32_MAX)
        return status_invalid("there are too many values for int32 row splits");
    write_flat_values(cells, output(cells, 0));
    bool is_list = cells->column->section == SECTION_LISTS;
    if (is_list)
        write_value_splits(cells, output(cells, 2));
    if (extent->batch_rank > 0)
        (is_list ? write_step_splits : write_value_splits)(cells, output(cells, 1));
    return NULL;
}

static void cells_done(Cells *cells) {
    free(cells->items);
}

Status *column_emit(Call *call, const Column *column, const Wire *found, bool is_optional) {
    const Tensor *serialized = call->in[SERIALIZED];
    CLEANUP(cells_done)
    Cells cells = {call, column, .extent = {serialized->shape.rank, tensor_count(serialized)}};
    bool has_default = column->layout == LAYOUT_DENSE && column->section == SECTION_CONTEXT;
    if (has_default)
        TRY(check_default(column, default_of(&cells)));
    TRY(gather(&cells, found, is_optional));
    for (int k = 0; k < column->output_count; k++) {
        Shape shape;
        TRY(column_shape(column, &cells.extent, k, &shape));
        TRY(call_allocate(call, column->outputs[k], &shape));
    }

    if (column->layout == LAYOUT_RAGGED)
        return write_ragged(&cells);
    if (column->layout == LAYOUT_SPARSE)
        write_sparse(&cells);
    else if (has_default)
        write_dense_context(&cells, output(&cells, 0));
    else
        write_dense_lists(&cells, output(&cells, 0));
    return NULL;
}
