#include "run/call.h"

#include <string.h>

#include "model/needs.h"
#include "run/input.h"

// [NAME=]VALUE
typedef struct Assignment {
    char *name; // or NULL
    const char *value;
} Assignment;

static Assignment assignment_of(const char *text) {
    // An equals sign inside a value is not the end of a name.
    const char *equals = strchr("@[{\"", text[strspn(text, " ")]) ? NULL : strchr(text, '=');
    if (!equals)
        return (Assignment){NULL, text};
    return (Assignment){span_copy((Span){text, (size_t)(equals - text)}), equals + 1};
}

static void assignment_done(Assignment *assignment) {
    free(assignment->name);
}

size_t call_options_count_stdin(const CallOptions *options) {
    size_t count = 0;
    for (size_t i = 0; i < options->inputs.count; i++) {
        CLEANUP(assignment_done) Assignment input = assignment_of(options->inputs.items[i]);
        count += strcmp(input.value, "@-") == 0;
    }
    return count;
}

Error *call_options_parse(int argc, char **argv, const Option *table, CallOptions *ret) {
    const Option all[] = {
        {"input", .list = &ret->inputs},
        {"output", .list = &ret->outputs},
        {"signature", .text = &ret->signature},
        {"tags", .text = &ret->tags},
        {"shape", .list = &ret->shapes},
        {"init", .list = &ret->init_nodes},
        {.more = table},
        {0},
    };
    TRY(read_options_parse(argc, argv, all, &ret->read));
    if (call_options_count_stdin(ret) > 1)
        return error_new(EXIT_USAGE, "only one input can come from standard input");
    return NULL;
}

void call_options_done(CallOptions *options) {
    words_done(&options->inputs);
    words_done(&options->outputs);
    words_done(&options->shapes);
    words_done(&options->init_nodes);
}

static bool same_tensor(TF_Output a, TF_Output b) {
    return a.oper == b.oper && a.index == b.index;
}

// The tensor's place in the list, or -1.
static int endpoints_find(const Endpoints *endpoints, TF_Output tensor) {
    for (int i = 0; i < endpoints->count; i++)
        if (same_tensor(endpoints->tensors[i], tensor))
            return i;
    return -1;
}

// Takes `value`.
static void endpoints_add(Endpoints *list, const char *name, TF_Output tensor, TF_Tensor *value) {
    size_t count = (size_t)++list->count;
    list->names = allocated(reallocarray(list->names, count, sizeof *list->names));
    list->tensors = allocated(reallocarray(list->tensors, count, sizeof *list->tensors));
    list->values = allocated(reallocarray(list->values, count, sizeof *list->values));
    list->names[count - 1] = format("%s", name);
    list->tensors[count - 1] = tensor;
    list->values[count - 1] = value;
}

static void endpoints_done(Endpoints *endpoints) {
    for (int i = 0; i < endpoints->count; i++) {
        free(endpoints->names[i]);
        TF_DeleteTensor(endpoints->values[i]);
    }
    free(endpoints->names);
    free(endpoints->tensors);
    free(endpoints->values);
}

void call_done(Call *call) {
    endpoints_done(&call->feeds);
    endpoints_done(&call->fetches);
    signature_done(&call->guess);
    model_done(&call->model);
}

// `role` is "input" or "output".
static Error *resolve(const Call *call, const Ports *ports, const char *role, const char *name,
                      TF_Output *ret) {
    const Port *port = ports_find(ports, name);
    if (graph_find_tensor(call->model.graph, port ? port->tensor : name, ret))
        return NULL;
    if (port)
        return error_new(EXIT_BAD_MODEL, "%s '%s' is the tensor '%s', which the graph lacks", role,
                         name, port->tensor);
    AUTO_FREE char *keys = ports_list(ports);
    bool is_file = ports == &call->signature->outputs && format_of_path(name);
    return error_hint(error_new(EXIT_USAGE, "the model has no %s or tensor '%s'", role, name),
                      "its %ss: %s%s", role, keys, is_file ? "; --out writes a file" : "");
}

// Fetches

static Error *add_fetch(Call *call, const char *name) {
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

static Error *add_fetches(Call *call) {
    const Words *chosen = &call->options->outputs;
    const Ports *offered = &call->signature->outputs;
    for (size_t i = 0; i < (chosen->count ? chosen->count : offered->count); i++)
        TRY(add_fetch(call, chosen->count ? chosen->items[i] : offered->items[i].key));
    if (call->fetches.count == 0)
        return error_new(EXIT_USAGE, "the model has no obvious output: name one with --output");
    return NULL;
}

// Inputs

static Error *apply_shape(const Call *call, const char *option, Port *port) {
    CLEANUP(assignment_done) Assignment shape = assignment_of(option);
    TF_Output named = port->endpoint;
    if (shape.name)
        TRY(resolve(call, &call->signature->inputs, "input", shape.name, &named));
    return same_tensor(named, port->endpoint) ? shape_parse(shape.value, &port->shape) : NULL;
}

// Signatures can misstate their tensors, so one counts only where the graph is silent. Old ones
// call a tensor of unknown shape a scalar.
static Error *add_input(const Call *call, const char *name, Ports *ports) {
    TF_Output tensor;
    TRY(resolve(call, &call->signature->inputs, "input", name, &tensor));
    const Port *declared = ports_find(&call->signature->inputs, name);
    Port *port = ports_add(ports, name, declared ? declared->tensor : name);
    port->endpoint = tensor;
    port->type = element_type((int)TF_OperationOutputType(tensor));
    port->shape = graph_tensor_shape(call->model.graph, tensor);
    if (port->shape.rank == UNKNOWN && declared && declared->shape.rank > 0)
        port->shape = declared->shape;
    if (port->type->kind == KIND_OPAQUE)
        return port_blame(
            port, error_bad_input("tfctl cannot make a tensor of %s type", port->type->name));
    for (size_t i = 0; i < call->options->shapes.count; i++)
        TRY(apply_shape(call, call->options->shapes.items[i], port));
    return NULL;
}

// All that the fetches take, back to the feeds and to `inputs`.
static Operations find_needed(const Call *call, const Ports *inputs) {
    CLEANUP(operations_done) Operations fed = {0};
    for (int i = 0; i < call->feeds.count; i++)
        operations_add(&fed, call->feeds.tensors[i].oper);
    for (size_t i = 0; i < inputs->count; i++)
        operations_add(&fed, inputs->items[i].endpoint.oper);
    return graph_find_needed(call->fetches.tensors, call->fetches.count, &fed);
}

static void add_features(const Call *call, Ports *inputs) {
    bool has_strings = false;
    for (size_t i = 0; i < inputs->count; i++)
        has_strings |= inputs->items[i].type->kind == KIND_STRING;
    if (!has_strings)
        return;
    CLEANUP(operations_done) Operations needed = find_needed(call, inputs);
    CLEANUP(needs_done) Needs needs = needs_find(call->model.graph, &needed);
    needs_add_features(&needs, inputs);
}

static void mark_unneeded(const Call *call, Ports *inputs) {
    CLEANUP(operations_done) Operations needed = find_needed(call, inputs);
    for (size_t i = 0; i < inputs->count; i++) {
        Port *input = &inputs->items[i];
        input->optional |= !operations_have(&needed, input->endpoint.oper);
        // Some signatures have several keys for one tensor.
        for (size_t j = 0; j < i; j++)
            input->optional |= same_tensor(inputs->items[j].endpoint, input->endpoint);
    }
}

static Error *find_unfed_inputs(const Call *call, Ports *ret) {
    const Ports *inputs = &call->signature->inputs;
    for (const Port *input = inputs->items; input < inputs->items + inputs->count; input++) {
        TF_Output tensor;
        if (input->type->kind == KIND_OPAQUE ||
            (graph_find_tensor(call->model.graph, input->tensor, &tensor) &&
             endpoints_find(&call->feeds, tensor) >= 0))
            continue;
        TRY(add_input(call, input->key, ret));
        ret->items[ret->count - 1].optional = input->optional;
    }
    if (ret->count > 1)
        mark_unneeded(call, ret);
    return NULL;
}

Error *call_open_inputs(const Call *call, Ports *ret) {
    TRY(find_unfed_inputs(call, ret));
    add_features(call, ret);
    return NULL;
}

Error *call_feed(Call *call, Row *row) {
    for (size_t i = 0; i < row->ports->count; i++) {
        const Port *port = &row->ports->items[i];
        if (!row->values[i])
            continue;
        int earlier = endpoints_find(&call->feeds, port->endpoint);
        if (earlier < 0)
            endpoints_add(&call->feeds, port->key, port->endpoint, take(&row->values[i]));
        else if (!tensor_equals(row->values[i], call->feeds.values[earlier]))
            return error_new(EXIT_USAGE, "'%s' and '%s' are one tensor, but were given two values",
                             call->feeds.names[earlier], port->key);
    }
    return NULL;
}

// Makes a call that has no feeds into the one that the request asks for.
static Error *follow(Call *call, const Request *request) {
    endpoints_done(&call->fetches);
    call->fetches = (Endpoints){0};
    TRY(meta_graph_choose(call->meta_graph, request->signature, &call->signature));
    TRY(add_fetches(call));
    CLEANUP(ports_done) Ports ports = {0};
    TRY(call_open_inputs(call, &ports));
    CLEANUP(row_done) Row row = row_new(&ports);
    TRY(input_read(request->text, &(JsonInput){&call->options->read, request->signature}, &row));
    return call_feed(call, &row);
}

static bool may_follow(const Call *call) {
    return call->meta_graph && !call->options->signature && call->options->inputs.count == 1;
}

static Error *feed(Call *call, const Assignment *input) {
    CLEANUP(ports_done) Ports ports = {0};
    TRY(input->name ? add_input(call, input->name, &ports) : find_unfed_inputs(call, &ports));
    if (ports.count == 0)
        return error_hint(
            error_new(EXIT_USAGE, "no input is left for the value '%.40s'", input->value),
            "give a tensor's name, as --input NAME=VALUE");
    if (!input_is_plain(input->value))
        add_features(call, &ports);
    CLEANUP(row_done) Row row = row_new(&ports);
    CLEANUP(request_done) Request request = {0};
    JsonInput json = {&call->options->read, call->signature->name, &request};
    Error *error = input_read(input->value, &json, &row);
    if (!request.text || !may_follow(call))
        return error ? error : call_feed(call, &row);
    error_free(error);
    return follow(call, &request);
}

// A value without a name is for the inputs that the others leave.
static Error *add_feeds(Call *call, bool named) {
    for (size_t i = 0; i < call->options->inputs.count; i++) {
        CLEANUP(assignment_done) Assignment input = assignment_of(call->options->inputs.items[i]);
        if (named == (input.name != NULL))
            TRY(feed(call, &input));
    }
    return NULL;
}

bool call_writes_state(const Call *call) {
    CLEANUP(operations_done) Operations needed = find_needed(call, &(Ports){0});
    CLEANUP(needs_done) Needs needs = needs_find(call->model.graph, &needed);
    return needs_write_state(&needs);
}

// Running

// The feeds of one run, which it borrows.
static Endpoints gather_feeds(const Call *call, const Row *row) {
    size_t extra = row ? row->ports->count : 0;
    size_t room = (size_t)call->feeds.count + extra;
    Endpoints feeds = {NULL, allocate(room, sizeof(TF_Output)),
                       allocate(room, sizeof(TF_Tensor *))};
    for (; feeds.count < call->feeds.count; feeds.count++) {
        feeds.tensors[feeds.count] = call->feeds.tensors[feeds.count];
        feeds.values[feeds.count] = call->feeds.values[feeds.count];
    }
    for (size_t i = 0; i < extra; i++) {
        if (row->values[i]) {
            feeds.tensors[feeds.count] = row->ports->items[i].endpoint;
            feeds.values[feeds.count++] = row->values[i];
        }
    }
    return feeds;
}

static void return_feeds(Endpoints *feeds) {
    free(feeds->tensors);
    free(feeds->values);
}

// Only the daemon knows which inputs a run needs, so their absence is a hint and not an error.
static Error *run_error(const Call *call, const Endpoints *feeds, const TF_Status *status) {
    Error *error = error_from_status(status, EXIT_FAILED);
    if (TF_GetCode(status) != TF_INVALID_ARGUMENT)
        return error;
    AUTO_FREE char *missing = NULL;
    for (size_t i = 0; i < call->signature->inputs.count; i++) {
        const Port *port = &call->signature->inputs.items[i];
        TF_Output tensor;
        if (port->optional || !graph_find_tensor(call->model.graph, port->tensor, &tensor))
            continue;
        AUTO_FREE char *shape = shape_format(&port->shape);
        AUTO_FREE char *item = format("%s (%s %s)", port->key, port->type->name, shape);
        if (endpoints_find(feeds, tensor) < 0)
            join(&missing, ", ", item);
        else if (port->shape.rank == UNKNOWN && TF_OperationOutputType(tensor) != TF_STRING &&
                 call->options->shapes.count == 0)
            error_hint(error, "the model does not state the shape of '%s'; --shape can", port->key);
    }
    if (!missing)
        return error;
    return error_hint(error, "no value was given for %s%s", missing,
                      feeds->count > 0 ? ""
                                       : ": give --input NAME=VALUE or --input @FILE, or pipe rows "
                                         "to 'tfctl stream'");
}

Error *call_run(const Call *call, const Row *row, TF_Buffer *ret_metadata, Results *ret) {
    static const TF_Buffer FULL_TRACE = {"\x08\x03", 2}; // RunOptions {trace_level: FULL_TRACE}
    AUTO_STATUS TF_Status *status = allocated(TF_NewStatus());
    CLEANUP(return_feeds) Endpoints feeds = gather_feeds(call, row);
    const Endpoints *fetches = &call->fetches;
    AUTO_FREE TF_Tensor **values = allocate((size_t)fetches->count, sizeof *values);
    TF_SessionRun(call->model.session, ret_metadata ? &FULL_TRACE : NULL, feeds.tensors,
                  feeds.values, feeds.count, fetches->tensors, values, fetches->count, NULL, 0,
                  ret_metadata, status);
    TRY(run_error(call, &feeds, status));
    for (int i = 0; i < fetches->count; i++)
        results_add(ret, fetches->names[i], values[i]);
    return NULL;
}

Error *call_answer(const Call *call, const Request *request, Results *ret) {
    Call other = {call->options, call->model, call->meta_graph}; // which borrows the model
    Error *error = follow(&other, request);
    if (!error)
        error = call_run(&other, NULL, NULL, ret);
    endpoints_done(&other.feeds);
    endpoints_done(&other.fetches);
    return error;
}

static Error *run_node(const Call *call, const char *name) {
    TF_Operation *node;
    TRY(graph_find_node(call->model.graph, name, &node));
    AUTO_STATUS TF_Status *status = allocated(TF_NewStatus());
    const Endpoints *feeds = &call->feeds;
    TF_SessionRun(call->model.session, NULL, feeds->tensors, feeds->values, feeds->count, NULL,
                  NULL, 0, (const TF_Operation *[]){node}, 1, NULL, status);
    return run_error(call, feeds, status);
}

static Error *load(Call *call) {
    const CallOptions *options = call->options;
    const MetaGraph *meta_graph;
    TRY(model_open(&call->model, options->model));
    TRY(model_choose(&call->model, options->tags, &meta_graph));
    call->meta_graph = meta_graph;
    if (meta_graph)
        TRY(meta_graph_choose(meta_graph, options->signature, &call->signature));
    else if (options->signature)
        return error_new(EXIT_USAGE, "%s is a graph file, which has no signatures", options->model);
    TRY(model_load(&call->model, meta_graph));
    if (!call->signature) {
        call->guess = graph_guess_signature(call->model.graph);
        call->signature = &call->guess;
    }
    return NULL;
}

Error *call_open(Call *call, const CallOptions *options) {
    *call = (Call){options};
    TRY(load(call));
    TRY(add_fetches(call));
    TRY(add_feeds(call, true));
    TRY(add_feeds(call, false));
    for (size_t i = 0; i < options->init_nodes.count; i++)
        TRY(run_node(call, options->init_nodes.items[i]));
    return NULL;
}
