#include "model/call.h"

#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "formats/json.h"
#include "formats/npy.h"
#include "model/graph.h"

// The tensor's place in the list, or -1.
static int endpoints_find(const Endpoints *endpoints, TF_Output tensor) {
    for (int i = 0; i < endpoints->count; i++)
        if (endpoints->tensors[i].oper == tensor.oper &&
            endpoints->tensors[i].index == tensor.index)
            return i;
    return -1;
}

// Takes `value`.
static void endpoints_add(Endpoints *list, const char *name, TF_Output tensor, TF_Tensor *value) {
    size_t count = (size_t)++list->count;
    list->names = allocated(reallocarray(list->names, count, sizeof *list->names));
    list->tensors = allocated(reallocarray(list->tensors, count, sizeof *list->tensors));
    list->values = allocated(reallocarray(list->values, count, sizeof *list->values));
    list->names[count - 1] = name;
    list->tensors[count - 1] = tensor;
    list->values[count - 1] = value;
}

static void endpoints_done(Endpoints *endpoints) {
    for (int i = 0; i < endpoints->count; i++)
        TF_DeleteTensor(endpoints->values[i]);
    free(endpoints->names);
    free(endpoints->tensors);
    free(endpoints->values);
}

void call_done(Call *call) {
    endpoints_done(&call->feeds);
    endpoints_done(&call->fetches);
}

// `role` is "input" or "output".
static Error *resolve(const Call *call, const Ports *ports, const char *role, const char *name,
                      TF_Output *ret) {
    const Port *port = ports_find(ports, name);
    if (graph_find_tensor(call->model->graph, port ? port->tensor : name, ret))
        return NULL;
    if (port)
        return error_new(EXIT_BAD_MODEL, "%s '%s' is the tensor '%s', which the graph lacks", role,
                         name, port->tensor);
    AUTO_FREE char *keys = ports_list(ports);
    return error_hint(error_new(EXIT_USAGE, "the model has no %s or tensor '%s'", role, name),
                      "its %ss: %s", role, keys);
}

// The key of the only input or, failing that, of the only one that has no default.
static Error *find_only_input(const Ports *inputs, const char **ret) {
    size_t candidates = 0;
    for (size_t i = 0; i < inputs->count; i++) {
        if (!inputs->items[i].optional || inputs->count == 1) {
            *ret = inputs->items[i].key;
            candidates++;
        }
    }
    if (candidates == 1)
        return NULL;
    AUTO_FREE char *keys = ports_list(inputs);
    return error_hint(error_new(EXIT_USAGE, "say which input this is, as --input NAME=VALUE"),
                      "the model's inputs: %s", keys);
}

static Error *parse_file(Span file, const ElementType *type, TF_Tensor **ret) {
    if (file.size == 0)
        return error_bad_input("expected .npy or JSON, got an empty file");
    if (span_starts_with(file, "PK\3\4"))
        return error_hint(error_bad_input("expected .npy or JSON, got a zip archive such as .npz"),
                          "unzip it, and give the .npy file that you need");
    return npy_detect(file) ? npy_read(file, ret) : json_read(file, type, ret);
}

// A .npy file keeps its own type.
static Error *read_value(const char *value, const ElementType *type, TF_Tensor **ret) {
    if (value[0] != '@') {
        Error *error = json_read(span_of(value), type, ret);
        if (error && access(value, F_OK) == 0)
            error_hint(error, "to read the file of that name, write @%s", value);
        return error;
    }
    const char *path = value + 1;
    AUTO_FREE char *data = NULL;
    size_t size;
    TRY(file_read(path, EXIT_BAD_INPUT, &data, &size));
    return error_prefix(parse_file((Span){data, size}, type, ret), "%s",
                        strcmp(path, "-") == 0 ? "standard input" : path);
}

// Signatures can misstate their tensors, so one counts only where the graph is silent. Old ones
// call a tensor of unknown shape a scalar.
static Shape expected_shape(const Call *call, const char *name, TF_Output tensor) {
    Shape shape = graph_tensor_shape(call->model->graph, tensor);
    const Port *port = ports_find(&call->signature->inputs, name);
    return shape.rank == UNKNOWN && port && port->shape.rank > 0 ? port->shape : shape;
}

static Error *make_input(const char *value, const ElementType *type, const Shape *shape,
                         TF_Tensor **ret) {
    if (type->kind == KIND_OPAQUE)
        return error_bad_input("tfctl cannot make a tensor of %s type", type->name);
    AUTO_TENSOR TF_Tensor *tensor = NULL;
    TRY(read_value(value, type, &tensor));
    TRY(tensor_fit_shape(tensor, shape));
    TRY(tensor_convert(&tensor, type));
    *ret = take(&tensor);
    return NULL;
}

Error *call_feed(Call *call, const char *name, const char *value) {
    if (!name)
        TRY(find_only_input(&call->signature->inputs, &name));
    TF_Output tensor;
    TRY(resolve(call, &call->signature->inputs, "input", name, &tensor));
    const ElementType *type = element_type((int)TF_OperationOutputType(tensor));
    Shape shape = expected_shape(call, name, tensor);
    AUTO_TENSOR TF_Tensor *input = NULL;
    TRY(error_prefix(make_input(value, type, &shape, &input), "input '%s'", name));

    // Some signatures have several keys for one tensor.
    int earlier = endpoints_find(&call->feeds, tensor);
    if (earlier < 0)
        endpoints_add(&call->feeds, name, tensor, take(&input));
    else if (!tensor_equals(input, call->feeds.values[earlier]))
        return error_new(EXIT_USAGE, "'%s' and '%s' are one tensor, but were given two values",
                         call->feeds.names[earlier], name);
    return NULL;
}

Error *call_fetch(Call *call, const char *name) {
    for (int i = 0; i < call->fetches.count; i++)
        if (strcmp(call->fetches.names[i], name) == 0)
            return NULL;
    TF_Output tensor;
    TRY(resolve(call, &call->signature->outputs, "output", name, &tensor));
    const ElementType *type = element_type((int)TF_OperationOutputType(tensor));
    if (type->kind == KIND_OPAQUE)
        return error_hint(error_new(EXIT_USAGE,
                                    "output '%s' is of %s type, which tfctl cannot show", name,
                                    type->name),
                          "choose other outputs with --output");
    endpoints_add(&call->fetches, name, tensor, NULL);
    return NULL;
}

static Error *fetch_signature_outputs(Call *call) {
    const Ports *outputs = &call->signature->outputs;
    if (outputs->count == 0)
        return error_new(EXIT_USAGE, "the model has no obvious output: name one with --output");
    for (size_t i = 0; i < outputs->count; i++)
        TRY(call_fetch(call, outputs->items[i].key));
    return NULL;
}

// Only the daemon knows which inputs a run needs, so their absence is a hint and not an error.
static Error *run_error(const Call *call, const TF_Status *status) {
    Error *error = error_from_status(status, EXIT_FAILED);
    if (TF_GetCode(status) != TF_INVALID_ARGUMENT)
        return error;
    AUTO_FREE char *missing = NULL;
    for (size_t i = 0; i < call->signature->inputs.count; i++) {
        const Port *port = &call->signature->inputs.items[i];
        TF_Output tensor;
        if (port->optional || !graph_find_tensor(call->model->graph, port->tensor, &tensor) ||
            endpoints_find(&call->feeds, tensor) >= 0)
            continue;
        AUTO_FREE char *shape = shape_format(&port->shape);
        AUTO_FREE char *item = format("%s (%s %s)", port->key, port->type->name, shape);
        join(&missing, ", ", item);
    }
    return missing ? error_hint(error, "no --input was given for %s", missing) : error;
}

static Error *run(const Call *call, const Endpoints *fetches, const TF_Operation *target) {
    AUTO_STATUS TF_Status *status = allocated(TF_NewStatus());
    const Endpoints *feeds = &call->feeds;
    TF_SessionRun(call->model->session, NULL, feeds->tensors, feeds->values, feeds->count,
                  fetches->tensors, fetches->values, fetches->count, &target, target ? 1 : 0, NULL,
                  status);
    return run_error(call, status);
}

Error *call_run_node(const Call *call, const char *name) {
    const TF_Operation *node = TF_GraphOperationByName(call->model->graph, name);
    if (!node)
        return error_new(EXIT_USAGE, "the graph has no node '%s'", name);
    return run(call, &(Endpoints){0}, node);
}

Error *call_run(Call *call) {
    if (call->fetches.count == 0)
        TRY(fetch_signature_outputs(call));
    return run(call, &call->fetches, NULL);
}
