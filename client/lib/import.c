// Importing a GraphDef, with its options and results.
#include "base/util.h"
#include "buffer.h"
#include "graph.h"
#include "tensorflow/c/c_api_experimental.h"

struct TF_ImportGraphDefOptions {
    Writer fields;         // of an ImportGraph; where one is set twice, the later counts
    const TF_Graph *graph; // of the operations that they name
    int output_count;
    int operation_count;
    bool skips_colocation_check;
    TF_Status mistake;
};

struct TF_ImportGraphDefResults {
    Arena arena;
    TF_Output *outputs;
    TF_Operation **operations;
    const char **missing_names;
    int *missing_indices;
    int output_count;
    int operation_count;
    int missing_count;
};

// Options

TF_ImportGraphDefOptions *TF_NewImportGraphDefOptions(void) {
    return calloc(1, sizeof(TF_ImportGraphDefOptions));
}

void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions *options) {
    if (!options)
        return;
    writer_done(&options->fields);
    status_reset(&options->mistake);
    free(options);
}

static void set_text(TF_ImportGraphDefOptions *options, uint32_t tag, const char *text) {
    if (options)
        write_text(&options->fields, tag, text ? text : "");
}

static void set_flag(TF_ImportGraphDefOptions *options, uint32_t tag, bool value) {
    if (!options)
        return;
    write_varint(&options->fields, tag << 3 | WIRE_VARINT);
    write_varint(&options->fields, value);
}

void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions *options, const char *prefix) {
    set_text(options, tfd_ImportGraph_prefix_tag, prefix);
}

void TF_ImportGraphDefOptionsSetDefaultDevice(TF_ImportGraphDefOptions *options,
                                              const char *device) {
    set_text(options, tfd_ImportGraph_default_device_tag, device);
}

void TF_ImportGraphDefOptionsSetUniquifyNames(TF_ImportGraphDefOptions *options,
                                              unsigned char uniquify_names) {
    set_flag(options, tfd_ImportGraph_uniquify_names_tag, uniquify_names);
}

void TF_ImportGraphDefOptionsSetUniquifyPrefix(TF_ImportGraphDefOptions *options,
                                               unsigned char uniquify_prefix) {
    set_flag(options, tfd_ImportGraph_uniquify_prefix_tag, uniquify_prefix);
}

void TF_ImportGraphDefOptionsSetValidateColocationConstraints(TF_ImportGraphDefOptions *options,
                                                              unsigned char enable) {
    if (options)
        options->skips_colocation_check = !enable;
}

static bool accept_operation(TF_ImportGraphDefOptions *options, const TF_Operation *oper) {
    if (!options)
        return false;
    if (oper && !options->graph)
        options->graph = oper->graph;
    return operation_check(oper, options->graph, "import option", 0, &options->mistake);
}

static void write_source(Writer *writer, uint32_t tag, const char *name, int index) {
    size_t opened = write_open(writer, tag);
    write_text(writer, tfd_Source_node_tag, name);
    write_number(writer, tfd_Source_index_tag, (uint64_t)index);
    write_end(writer, opened);
}

void TF_ImportGraphDefOptionsAddInputMapping(TF_ImportGraphDefOptions *options, const char *source,
                                             int index, TF_Output target) {
    if (!accept_operation(options, target.oper))
        return;
    size_t opened = write_open(&options->fields, tfd_ImportGraph_input_mappings_tag);
    write_source(&options->fields, tfd_InputMapping_source_tag, source, index);
    port_write(&options->fields, tfd_InputMapping_target_tag, target.oper, target.index);
    write_end(&options->fields, opened);
}

void TF_ImportGraphDefOptionsRemapControlDependency(TF_ImportGraphDefOptions *options,
                                                    const char *source, TF_Operation *target) {
    TF_ImportGraphDefOptionsAddInputMapping(options, source, -1, (TF_Output){target, -1});
}

void TF_ImportGraphDefOptionsAddControlDependency(TF_ImportGraphDefOptions *options,
                                                  TF_Operation *oper) {
    if (accept_operation(options, oper))
        id_write(&options->fields, tfd_ImportGraph_control_inputs_tag, oper);
}

void TF_ImportGraphDefOptionsAddReturnOutput(TF_ImportGraphDefOptions *options, const char *name,
                                             int index) {
    if (!options)
        return;
    write_source(&options->fields, tfd_ImportGraph_return_outputs_tag, name, index);
    options->output_count++;
}

int TF_ImportGraphDefOptionsNumReturnOutputs(const TF_ImportGraphDefOptions *options) {
    return options ? options->output_count : 0;
}

void TF_ImportGraphDefOptionsAddReturnOperation(TF_ImportGraphDefOptions *options,
                                                const char *name) {
    set_text(options, tfd_ImportGraph_return_nodes_tag, name);
    if (options)
        options->operation_count++;
}

int TF_ImportGraphDefOptionsNumReturnOperations(const TF_ImportGraphDefOptions *options) {
    return options ? options->operation_count : 0;
}

// Results

static void results_free(TF_ImportGraphDefResults **results) {
    TF_DeleteImportGraphDefResults(*results);
}

void TF_DeleteImportGraphDefResults(TF_ImportGraphDefResults *results) {
    if (results)
        arena_done(&results->arena);
    free(results);
}

// All the memory that they can need is taken first, since an import cannot be undone. The names of
// missing sources are among the options' bytes.
static bool results_init(TF_ImportGraphDefResults *results, const TF_ImportGraphDefOptions *options,
                         char **ret_names) {
    size_t mapping_count = 0;
    for (Wire rest = written(&options->fields), mapping;
         next_bytes(&rest, tfd_ImportGraph_input_mappings_tag, &mapping);)
        mapping_count++;
    Arena *arena = &results->arena;
    results->output_count = options->output_count;
    results->operation_count = options->operation_count;
    results->outputs = arena_alloc(arena, (size_t)options->output_count, sizeof(TF_Output));
    results->operations =
        arena_alloc(arena, (size_t)options->operation_count, sizeof *results->operations);
    results->missing_names = arena_alloc(arena, mapping_count, sizeof *results->missing_names);
    results->missing_indices = arena_alloc(arena, mapping_count, sizeof(int));
    results->missing_count = (int)mapping_count;
    *ret_names = arena_alloc(arena, options->fields.size, 1);
    return results->outputs && results->operations && results->missing_names &&
           results->missing_indices && *ret_names;
}

static bool read_returned(TF_ImportGraphDefResults *results, TF_Graph *graph, Wire reply) {
    for (int i = 0; i < results->output_count + results->operation_count; i++) {
        Wire port;
        if (!next_bytes(&reply, tfd_Nodes_returned_tag, &port))
            return false;
        size_t id = find_number(port, tfd_Port_node_tag);
        TF_Operation *oper = TF_GraphNextOperation(graph, &id);
        if (!oper)
            return false;
        if (i < results->output_count)
            results->outputs[i] = (TF_Output){oper, (int)find_number(port, tfd_Port_index_tag)};
        else
            results->operations[i - results->output_count] = oper;
    }
    return true;
}

static bool read_missing(TF_ImportGraphDefResults *results, Wire reply, char *names, size_t room) {
    int count = 0;
    for (Wire source; next_bytes(&reply, tfd_Nodes_missing_sources_tag, &source); count++) {
        Wire name = find_bytes(source, tfd_Source_node_tag);
        if (count == results->missing_count || name.size >= room)
            return false;
        results->missing_names[count] = memcpy(names, name.data, name.size);
        results->missing_indices[count] = (int)find_number(source, tfd_Source_index_tag);
        names += name.size + 1;
        room -= name.size + 1;
    }
    results->missing_count = count;
    return true;
}

void TF_ImportGraphDefResultsReturnOutputs(TF_ImportGraphDefResults *results, int *count,
                                           TF_Output **outputs) {
    if (!count || !outputs)
        return;
    *count = results ? results->output_count : 0;
    *outputs = results ? results->outputs : NULL;
}

void TF_ImportGraphDefResultsReturnOperations(TF_ImportGraphDefResults *results, int *count,
                                              TF_Operation ***opers) {
    if (!count || !opers)
        return;
    *count = results ? results->operation_count : 0;
    *opers = results ? results->operations : NULL;
}

void TF_ImportGraphDefResultsMissingUnusedInputMappings(TF_ImportGraphDefResults *results,
                                                        int *count, const char ***names,
                                                        int **indices) {
    if (!count || !names || !indices)
        return;
    *count = results ? results->missing_count : 0;
    *names = results ? results->missing_names : NULL;
    *indices = results ? results->missing_indices : NULL;
}

// Importing

static bool check_import(const TF_Graph *graph, const TF_Buffer *graph_def,
                         const TF_ImportGraphDefOptions *options, TF_Status *status) {
    if (!graph || !graph_def)
        return FAIL(status, TF_INVALID_ARGUMENT, "the %s is NULL", graph ? "GraphDef" : "graph");
    if (options->mistake.code != TF_OK)
        return FAIL(status, options->mistake.code, "%s", TF_Message(&options->mistake));
    if (options->graph && options->graph != graph)
        return FAIL(status, TF_INVALID_ARGUMENT, "the options name operations of another graph");
    return buffer_check_input(graph_def, "GraphDef", status) &&
           writer_check(&options->fields, status);
}

static bool import(TF_Graph *graph, Wire graph_def, const TF_ImportGraphDefOptions *options,
                   TF_ImportGraphDefResults *results, TF_Status *status) {
    char *names = NULL;
    if (!results || !results_init(results, options, &names))
        return fail_no_memory(status);
    CLEANUP(errand_done) Errand errand = {0};
    if (!errand_begin(&errand, false, status))
        return false;
    Call *call = &errand.call;
    CLEANUP(writer_done) Writer fields = {0};
    write_raw(&fields, options->fields.data, options->fields.size);
    write_number(&fields, tfd_ImportGraph_check_colocation_tag, !options->skips_colocation_check);
    CLEANUP(steps_free)
    Step *step = step_new_import(&fields, graph_def, call->connection->passes_descriptors, status);
    if (!step || !graph_extend(graph, call, &step, NULL, status))
        return false;
    return (read_returned(results, graph, call->reply.body) &&
            read_missing(results, call->reply.body, names, options->fields.size)) ||
           call_garbled(call, status);
}

TF_ImportGraphDefResults *TF_GraphImportGraphDefWithResults(TF_Graph *graph,
                                                            const TF_Buffer *graph_def,
                                                            const TF_ImportGraphDefOptions *options,
                                                            TF_Status *status) {
    static const TF_ImportGraphDefOptions defaults = {0};
    status_reset(status);
    options = options ? options : &defaults;
    if (!check_import(graph, graph_def, options, status))
        return NULL;
    CLEANUP(results_free) TF_ImportGraphDefResults *results = calloc(1, sizeof *results);
    bool imported = import(graph, buffer_bytes(graph_def), options, results, status);
    return imported ? take_pointer(&results) : NULL;
}

void TF_GraphImportGraphDef(TF_Graph *graph, const TF_Buffer *graph_def,
                            const TF_ImportGraphDefOptions *options, TF_Status *status) {
    TF_DeleteImportGraphDefResults(
        TF_GraphImportGraphDefWithResults(graph, graph_def, options, status));
}

void TF_GraphImportGraphDefWithReturnOutputs(TF_Graph *graph, const TF_Buffer *graph_def,
                                             const TF_ImportGraphDefOptions *options,
                                             TF_Output *outputs, int count, TF_Status *status) {
    status_reset(status);
    int wanted = TF_ImportGraphDefOptionsNumReturnOutputs(options);
    if (count != wanted || (count > 0 && !outputs)) {
        status_format(status, TF_INVALID_ARGUMENT, "the options need an array of %d outputs",
                      wanted);
        return;
    }
    CLEANUP(results_free)
    TF_ImportGraphDefResults *results =
        TF_GraphImportGraphDefWithResults(graph, graph_def, options, status);
    for (int i = 0; results && i < count; i++)
        outputs[i] = results->outputs[i];
}
