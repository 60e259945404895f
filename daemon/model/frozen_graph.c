#include "model/frozen_graph.h"

#include "base/util.h"
#include "base/wire_writer.h"
#include "graph/original.h"

typedef struct Frozen {
    ModelSource source;
    Wire graph_def;
    const ImportOptions *options;
    const Cancel *cancel;
} Frozen;

static void write_text(Writer *writer, const char *text) {
    if (text)
        writer_append(writer, text, strlen(text));
    writer_byte(writer, '\0');
}

static Status *find_key(Frozen *frozen) {
    const ImportOptions *options = frozen->options;
    CLEANUP(writer_done) Writer facts = {0};
    XXH128_hash_t content = XXH3_128bits(frozen->graph_def.data, frozen->graph_def.size);
    writer_append(&facts, &content, sizeof content);
    write_text(&facts, options->prefix);
    write_text(&facts, options->default_device);
    writer_byte(&facts, options->uniquify_names);
    writer_byte(&facts, options->uniquify_prefix);
    writer_byte(&facts, options->check_colocation);
    for (size_t i = 0; i < options->return_count; i++) {
        const ImportReturn *wanted = &options->returns[i];
        write_text(&facts, wanted->source.node);
        writer_append(&facts, &wanted->source.index, sizeof wanted->source.index);
        writer_byte(&facts, wanted->is_node);
    }
    TRY(writer_check(&facts));
    frozen->source.key = XXH3_128bits(facts.data, facts.size);
    return NULL;
}

static bool matches(ModelSource *source, const Model *model) {
    (void)source;
    return !model->provenance;
}

static Status *load(ModelSource *source, const Model *kin, Model **ret) {
    const Frozen *frozen = (Frozen *)source;
    CLEANUP(model_unrefp) Model *model = NULL;
    TRY(model_new(kin, &model));
    ImportOptions options = *frozen->options;
    model->returns = options.returns =
        arena_copy(&model->arena, options.returns, options.return_count, sizeof *options.returns);
    if (!options.returns)
        return status_no_memory();
    TRY(graph_import(model->original, frozen->graph_def.data, frozen->graph_def.size, &options,
                     frozen->cancel));
    model_seal(model, frozen->graph_def.size, NULL); // it has no state to stand in the way
    XXH128_canonicalFromHash(&model->digest, source->key);
    model->fingerprint = model->digest;
    *ret = take_pointer(&model);
    return NULL;
}

static Status *import_shared(Graph *graph, Frozen *frozen, ModelProvider *provider) {
    CLEANUP(model_use_unrefp) ModelUse *use = NULL;
    TRY(find_key(frozen));
    TRY(provider(&frozen->source, frozen->cancel, &use));
    TRY(graph_copy_original(graph, use->model->original, &use->object));
    const ImportOptions *options = frozen->options;
    for (size_t i = 0; i < options->return_count; i++) {
        Port port = use->model->returns[i].port;
        options->returns[i].port = (Port){graph_node(graph, port.node->id), port.index};
    }
    if (options->ret_missing_count)
        *options->ret_missing_count = 0;
    return NULL;
}

Status *frozen_graph_import(Graph *graph, Wire graph_def, const ImportOptions *options,
                            ModelProvider *provider, const Cancel *cancel) {
    if (graph_is_empty(graph) && options->mapping_count == 0 && options->control_count == 0) {
        Frozen frozen = {{.matches = matches, .load = load}, graph_def, options, cancel};
        Status *status = import_shared(graph, &frozen, provider);
        if (!status)
            return NULL;
        // The client's own ops may be what was lacking. If not, the error comes again.
        status_free(status);
    }
    return graph_import(graph, graph_def.data, graph_def.size, options, cancel);
}
