#include "model/check_model.h"

#include "base/util.h"
#include "base/wire_writer.h"
#include "model/model_file.h"
#include "model/unknown_ops.h"
#include "runtime/check.h"

// Field numbers.
enum {
    REPORT_LOADING = 1,
    REPORT_SUBJECTS = 2,
    SUBJECT_NAME = 1,
    SUBJECT_FINDINGS = 2,
    FINDING_KIND = 1,
    FINDING_OP = 2,
    FINDING_NODE = 3,
    FINDING_TYPES = 4,
    FINDING_MESSAGE = 5,
    FINDING_CONDITIONAL = 6,
};

typedef struct Checker {
    Host *host;
    Wire graph_def;
    Graph *graph;
    Resources *resources;
    Findings findings; // of the subject in hand
    Writer report;
} Checker;

// Tensors that a run names, each once.
typedef struct Ports {
    Port *items;
    size_t count;
    size_t capacity;
} Ports;

static Status *checker_init(Checker *checker) {
    TRY(graph_new(&checker->graph));
    return resources_new(&checker->resources);
}

static void checker_done(Checker *checker) {
    writer_done(&checker->report);
    findings_done(&checker->findings);
    resources_free(checker->resources);
    graph_unref(checker->graph);
}

static void write_text(Writer *writer, uint32_t number, const char *text) {
    size_t start = writer_begin(writer, number);
    writer_append(writer, text, strlen(text));
    writer_end(writer, start);
}

static void write_number(Writer *writer, uint32_t number, uint64_t value) {
    writer_tag(writer, number, WIRE_VARINT);
    writer_varint(writer, value);
}

// Moves the findings into the report.
static void flush_findings(Checker *checker, uint32_t number) {
    Writer *report = &checker->report;
    for (const Finding *finding = checker->findings.first; finding; finding = finding->next) {
        size_t start = writer_begin(report, number);
        write_number(report, FINDING_KIND, finding->trouble);
        write_text(report, FINDING_OP, finding->op);
        write_text(report, FINDING_NODE, finding->node);
        write_text(report, FINDING_TYPES, finding->types);
        write_text(report, FINDING_MESSAGE, finding->message);
        write_number(report, FINDING_CONDITIONAL, finding->conditional);
        writer_end(report, start);
    }
    findings_done(&checker->findings);
}

static Status *conclude_subject(Checker *checker, const char *name, Status *outcome) {
    TRY(findings_add_error(&checker->findings, outcome));
    size_t start = writer_begin(&checker->report, REPORT_SUBJECTS);
    write_text(&checker->report, SUBJECT_NAME, name);
    flush_findings(checker, SUBJECT_FINDINGS);
    writer_end(&checker->report, start);
    return NULL;
}

// Adds to an import's or a plan's failure, which is passed on, the other ops that would cause it.
static Status *name_unknown_ops(Checker *checker, const RunRequest *request, Status *failure) {
    if (!failure || failure->code != CODE_NOT_FOUND)
        return failure;
    Status *search = find_unknown_ops(checker->graph_def, request, &checker->findings);
    bool lacks_memory = search && search->code == CODE_RESOURCE_EXHAUSTED;
    status_free(lacks_memory ? failure : search);
    return lacks_memory ? search : failure;
}

static Status *check_request(void *context, const RunRequest *request, Host *host) {
    Checker *checker = context;
    return name_unknown_ops(
        checker, request,
        check_run(checker->graph, checker->resources, request, host, &checker->findings));
}

static Status *conclude_loading(Checker *checker, Status *outcome) {
    if (graph_node_count(checker->graph) == 0)
        outcome = name_unknown_ops(checker, NULL, outcome);
    TRY(findings_add_error(&checker->findings, outcome));
    flush_findings(checker, REPORT_LOADING);
    return NULL;
}

static void ports_done(Ports *ports) {
    free(ports->items);
}

static Status *ports_add(Ports *ports, Graph *graph, const char *name) {
    Port port;
    TRY(graph_find_port(graph, name, &port));
    if (port.index < 0 || port.index >= port.node->output_count)
        return status_new(CODE_OUT_OF_RANGE, "the graph has no tensor named '%s'", name);
    for (size_t i = 0; i < ports->count; i++)
        if (ports->items[i].node == port.node && ports->items[i].index == port.index)
            return NULL;
    if (!array_reserve(&ports->items, &ports->capacity, ports->count + 1, sizeof port))
        return status_no_memory();
    ports->items[ports->count++] = port;
    return NULL;
}

static Status *check_ports(Checker *checker, const Ports *feeds, const Ports *fetches) {
    AUTO_FREE Tensor *declared = calloc(feeds->count + 1, sizeof *declared);
    if (!declared)
        return status_no_memory();
    for (size_t i = 0; i < feeds->count; i++) {
        const Tensor *tensor = &feeds->items[i].node->outputs[feeds->items[i].index].tensor;
        declared[i] = (Tensor){.dtype = tensor->dtype, .shape = tensor->shape};
    }
    RunRequest request = {feeds->items, declared, fetches->items, .feed_count = (int)feeds->count,
                          .fetch_count = (int)fetches->count};
    return check_request(checker, &request, checker->host);
}

// The recursion is as deep as the message, which was checked before it was unpacked.
static Status *add_tensors(Ports *ports, Graph *graph, const Tensorflow__TensorInfo *info) {
    switch (info ? info->encoding_case : TENSORFLOW__TENSOR_INFO__ENCODING__NOT_SET) {
    case TENSORFLOW__TENSOR_INFO__ENCODING_NAME:
        return ports_add(ports, graph, info->name);
    case TENSORFLOW__TENSOR_INFO__ENCODING_COO_SPARSE:
        TRY(ports_add(ports, graph, info->coo_sparse->values_tensor_name));
        TRY(ports_add(ports, graph, info->coo_sparse->indices_tensor_name));
        return ports_add(ports, graph, info->coo_sparse->dense_shape_tensor_name);
    case TENSORFLOW__TENSOR_INFO__ENCODING_COMPOSITE_TENSOR:
        for (size_t i = 0; i < info->composite_tensor->n_components; i++)
            TRY(add_tensors(ports, graph, info->composite_tensor->components[i]));
        return NULL;
    default:
        return status_invalid("an input or output of the signature names no tensor");
    }
}

static Status *check_signature(Checker *checker, const Tensorflow__SignatureDef *signature) {
    CLEANUP(ports_done) Ports feeds = {0};
    CLEANUP(ports_done) Ports fetches = {0};
    for (size_t i = 0; i < signature->n_inputs; i++)
        TRY(add_tensors(&feeds, checker->graph, signature->inputs[i]->value));
    for (size_t i = 0; i < signature->n_outputs; i++)
        TRY(add_tensors(&fetches, checker->graph, signature->outputs[i]->value));
    return check_ports(checker, &feeds, &fetches);
}

Status *check_saved_model(const SavedModelRequest *request, Host *host, Buffer **ret) {
    CLEANUP(model_file_done) ModelFile file = {0};
    const MetaGraph *chosen = NULL;
    TRY(model_file_read(&file, host->files, request->directory, host->cancel));
    TRY(model_file_choose(&file, request->tags, (size_t)request->tag_count, &chosen));
    CLEANUP(checker_done) Checker checker = {host, chosen->graph_def};
    TRY(checker_init(&checker));
    TRY(conclude_loading(&checker,
                         saved_model_rehearse(checker.graph, request->directory, &file, chosen,
                                              host, (Runner){check_request, &checker})));

    const Tensorflow__MetaGraphDef *outline = chosen->outline;
    for (size_t i = 0; i < outline->n_signature_def && graph_node_count(checker.graph) > 0; i++) {
        const char *name = outline->signature_def[i]->key;
        const Tensorflow__SignatureDef *signature = outline->signature_def[i]->value;
        if (signature && !streq(name, INIT_SIGNATURE) && !streq(name, TRAIN_SIGNATURE))
            TRY(conclude_subject(&checker, name, check_signature(&checker, signature)));
    }
    return writer_finish(&checker.report, ret);
}

static Status *find_feeds(Graph *graph, Names inputs, Ports *ret) {
    for (size_t i = 0; i < inputs.count; i++)
        TRY(ports_add(ret, graph, inputs.items[i]));
    for (int id = 0; id < graph_node_count(graph); id++) {
        const Node *node = graph_node(graph, id);
        if (strncmp(node->type, "Placeholder", strlen("Placeholder")) == 0 && !node->is_call)
            TRY(ports_add(ret, graph, node->name));
    }
    return NULL;
}

static Status *check_outputs(Checker *checker, Names inputs, Names outputs) {
    CLEANUP(ports_done) Ports feeds = {0};
    TRY(find_feeds(checker->graph, inputs, &feeds));
    for (size_t i = 0; i < outputs.count; i++) {
        CLEANUP(ports_done) Ports fetches = {0};
        TRY(ports_add(&fetches, checker->graph, outputs.items[i]));
        TRY(conclude_subject(checker, outputs.items[i], check_ports(checker, &feeds, &fetches)));
    }
    return NULL;
}

Status *check_graph_def(Wire graph_def, Names inputs, Names outputs, Host *host, Buffer **ret) {
    CLEANUP(checker_done) Checker checker = {host, graph_def};
    TRY(checker_init(&checker));
    TRY(conclude_loading(&checker, graph_import(checker.graph, graph_def.data, graph_def.size,
                                                &(ImportOptions){0}, host->cancel)));
    if (graph_node_count(checker.graph) > 0)
        TRY(check_outputs(&checker, inputs, outputs));
    return writer_finish(&checker.report, ret);
}
