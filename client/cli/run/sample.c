#include "run/sample.h"

#include "formats/example.h"

static Error *choose_shape(const Port *port, long batch, Shape *ret) {
    *ret = port->shape.rank == UNKNOWN ? (Shape){0} : port->shape;
    bool is_guess = port->shape.rank == UNKNOWN;
    double bytes = (double)port->type->size;
    for (int i = 0; i < ret->rank; i++) {
        is_guess |= i > 0 && ret->dims[i] == UNKNOWN;
        if (ret->dims[i] == UNKNOWN)
            ret->dims[i] = i == 0 ? batch : 1;
        bytes *= (double)ret->dims[i];
    }
    AUTO_FREE char *sizes = shape_format(ret);
    if (bytes > INT32_MAX)
        return port_blame(port,
                          error_bad_input("a value of shape %s is too large to make up", sizes));
    if (is_guess)
        warn("taking the shape of '%s' to be %s; --shape can say otherwise", port->key, sizes);
    return NULL;
}

static void fill_with_noise(TF_Tensor *tensor) {
    const ElementType *type = tensor_type(tensor);
    unsigned short seed[3] = {1, 2, 3};
    char *element = TF_TensorData(tensor);
    for (size_t i = tensor_count(tensor); i > 0; i--, element += type->size)
        number_store(type, (Number){erand48(seed)}, element);
}

// Each string becomes a tf.Example that has one value of every feature.
static void fill_with_examples(TF_Tensor *tensor, const Ports *ports) {
    CLEANUP(results_done) Results features = {0};
    for (const Port *port = ports->items; port < ports->items + ports->count; port++)
        if (port->role == ROLE_FEATURE)
            results_add(&features, port->key, tensor_new(port->type, &(Shape){1, {1}}));
    AUTO_TENSOR TF_Tensor *example = example_pack(&features);
    Span bytes = tensor_string(example, 0);
    for (size_t i = 0; i < tensor_count(tensor); i++)
        TF_StringCopy(tensor_element(tensor, i), bytes.data, bytes.size);
}

Error *sample_fill(Row *row, long batch) {
    for (size_t i = 0; i < row->ports->count; i++) {
        const Port *port = &row->ports->items[i];
        if (port->optional)
            continue;
        Shape shape;
        TRY(choose_shape(port, batch, &shape));
        row->values[i] = tensor_new(port->type, &shape);
        if (element_part(port->type)->kind == KIND_FLOAT)
            fill_with_noise(row->values[i]);
        else if (port->role == ROLE_EXAMPLES && port->type->kind == KIND_STRING)
            fill_with_examples(row->values[i], row->ports);
    }
    return NULL;
}

Error *sample_feed(Call *call, long batch) {
    CLEANUP(ports_done) Ports inputs = {0};
    TRY(call_open_inputs(call, &inputs));
    CLEANUP(row_done) Row row = row_new(&inputs);
    TRY(sample_fill(&row, batch));
    return call_feed(call, &row);
}

Error *sample_warm_up(const Call *call) {
    const int runs = 3;
    for (int i = 0; i < runs; i++) {
        CLEANUP(results_done) Results results = {0};
        TRY(call_run(call, NULL, NULL, &results));
    }
    return NULL;
}
