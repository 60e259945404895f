#include "rows/row.h"

#include "formats/example.h"

Row row_new(const Ports *ports) {
    return (Row){ports, allocate(ports->count, sizeof(TF_Tensor *))};
}

void row_done(Row *row) {
    for (size_t i = 0; row->values && i < row->ports->count; i++)
        TF_DeleteTensor(row->values[i]);
    free(row->values);
    *row = (Row){0};
}

TF_Tensor **row_slot(const Row *row, const Port *port) {
    return &row->values[port - row->ports->items];
}

Error *row_blame(const Row *row, Error *error) {
    return row->line ? error_prefix(error, "row %zu (line %zu)", row->number, row->line)
                     : error_prefix(error, "row %zu", row->number);
}

Error *port_blame(const Port *port, Error *error) {
    return error_prefix(error, "%s '%s'", port->role == ROLE_FEATURE ? "feature" : "input",
                        port->key);
}

Error *row_pack_example(Row *row) {
    const Port *input = ports_examples(row->ports);
    if (!input)
        return NULL;
    CLEANUP(results_done) Results features = {0};
    for (size_t i = 0; i < row->ports->count; i++)
        if (row->ports->items[i].role == ROLE_FEATURE && row->values[i])
            results_add(&features, row->ports->items[i].key, take(&row->values[i]));
    TF_Tensor **slot = row_slot(row, input);
    if (*slot && features.count > 0)
        return error_bad_input("expected either '%s' or its features, got both", input->key);
    if (*slot)
        return NULL;
    *slot = example_pack(&features);
    bool is_single = input->shape.rank == 0;
    row->has_whole |= is_single;
    row->has_instance |= !is_single;
    return is_single ? NULL : port_blame(input, tensor_fit_row(*slot, &input->shape));
}

static bool values_can_join(const TF_Tensor *a, const TF_Tensor *b) {
    return a && b ? tensors_can_join(a, b) : a == b;
}

bool rows_can_join(const Row *a, const Row *b) {
    for (size_t i = 0; i < a->ports->count; i++)
        if (!values_can_join(a->values[i], b->values[i]))
            return false;
    return !a->has_whole && !b->has_whole;
}

void rows_add(Rows *rows, Row *row) {
    *(Row *)array_push(&rows->items, &rows->count, sizeof *row) = *row;
    *row = (Row){0};
}

void rows_done(Rows *rows) {
    for (size_t i = 0; i < rows->count; i++)
        row_done(&rows->items[i]);
    free(rows->items);
    *rows = (Rows){0};
}

static Error *check_joinable(const Row *first, const Row *other) {
    if (rows_can_join(first, other))
        return NULL;
    const char *reason = first->has_whole || other->has_whole
                             ? "the model takes one row at a time"
                             : "it has other inputs or shapes than the first row";
    Error *error = error_bad_input("cannot be in one batch with the others, as %s", reason);
    return row_blame(other, error_hint(error, "'tfctl stream' runs such rows apart"));
}

static Error *make_empty_batch(Row *ret) {
    for (size_t i = 0; i < ret->ports->count; i++) {
        const Port *port = &ret->ports->items[i];
        if (port->optional && port->role != ROLE_EXAMPLES)
            continue;
        ret->values[i] = tensor_new(port->type, &(Shape){1, {0}});
        TRY(port_blame(port, tensor_fit_shape(ret->values[i], &port->shape)));
    }
    return NULL;
}

Error *rows_join(const Row *rows, size_t count, Row *ret) {
    if (count == 0)
        return make_empty_batch(ret);
    for (size_t i = 1; i < count; i++)
        TRY(check_joinable(&rows[0], &rows[i]));
    AUTO_FREE TF_Tensor **parts = allocate(count, sizeof *parts);
    for (size_t i = 0; i < ret->ports->count; i++) {
        if (!rows[0].values[i])
            continue;
        for (size_t j = 0; j < count; j++)
            parts[j] = rows[j].values[i];
        ret->values[i] = tensors_join(parts, count);
        const Port *port = &ret->ports->items[i];
        Error *error = port_blame(port, tensor_fit_shape(ret->values[i], &port->shape));
        TRY(error_hint(error, "each row is one item of the first dimension; 'tfctl stream' runs "
                              "rows apart where that is 1"));
    }
    return NULL;
}
