#include "model/description.h"

#include <string.h>

#include "base/unpack.h"
#include "tfd/client.h"

typedef Tensorflow__TensorInfo TensorInfo;

static Shape shape_from_proto(const Tensorflow__TensorShapeProto *proto) {
    if (!proto || proto->unknown_rank || proto->n_dim > MAX_RANK)
        return (Shape){.rank = UNKNOWN};
    Shape shape = {.rank = (int)proto->n_dim};
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = proto->dim[i]->size < 0 ? UNKNOWN : proto->dim[i]->size;
    return shape;
}

static void add_sparse_part(Ports *ports, const char *key, const char *part, const char *tensor,
                            int dtype, int rank) {
    AUTO_FREE char *part_key = format("%s.%s", key, part);
    Port *port = ports_add(ports, part_key, tensor);
    port->type = element_type(dtype);
    port->shape = (Shape){rank, {UNKNOWN, UNKNOWN}};
}

// A sparse or composite value becomes a port for each of its tensors.
static void add_ports(Ports *ports, const char *key, const TensorInfo *info) {
    if (!info)
        return;
    if (info->encoding_case == TENSORFLOW__TENSOR_INFO__ENCODING_NAME) {
        Port *port = ports_add(ports, key, info->name);
        port->type = element_type((int)info->dtype);
        port->shape = shape_from_proto(info->tensor_shape);
    } else if (info->encoding_case == TENSORFLOW__TENSOR_INFO__ENCODING_COO_SPARSE) {
        const Tensorflow__TensorInfo__CooSparse *names = info->coo_sparse;
        add_sparse_part(ports, key, "indices", names->indices_tensor_name, TF_INT64, 2);
        add_sparse_part(ports, key, "values", names->values_tensor_name, (int)info->dtype, 1);
        add_sparse_part(ports, key, "dense_shape", names->dense_shape_tensor_name, TF_INT64, 1);
    } else if (info->encoding_case == TENSORFLOW__TENSOR_INFO__ENCODING_COMPOSITE_TENSOR) {
        for (size_t i = 0; i < info->composite_tensor->n_components; i++) {
            AUTO_FREE char *part_key = format("%s.%zu", key, i);
            add_ports(ports, part_key, info->composite_tensor->components[i]);
        }
    }
}

// Protobuf maps have no order, so ports, signatures and tags are sorted by their first member.
static int compare_names(const void *a, const void *b) {
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static void sort_by_name(void *items, size_t count, size_t item_size) {
    if (count > 1)
        qsort(items, count, item_size, compare_names);
}

_Static_assert(offsetof(Port, key) == 0 && offsetof(Signature, name) == 0, "see compare_names");

static void add_signature(MetaGraph *meta_graph, const char *name,
                          const Tensorflow__SignatureDef *proto) {
    if (!proto || span_starts_with(span_of(name), "__saved_model_"))
        return;
    Signature *signature =
        array_push(&meta_graph->signatures, &meta_graph->signature_count, sizeof *signature);
    signature->name = allocated(strdup(name));
    for (size_t i = 0; i < proto->n_inputs; i++)
        add_ports(&signature->inputs, proto->inputs[i]->key, proto->inputs[i]->value);
    for (size_t i = 0; i < proto->n_outputs; i++)
        add_ports(&signature->outputs, proto->outputs[i]->key, proto->outputs[i]->value);
    for (size_t i = 0; i < proto->n_defaults; i++) {
        Port *input = (Port *)ports_find(&signature->inputs, proto->defaults[i]->key);
        if (input)
            input->optional = true;
    }
    sort_by_name(signature->inputs.items, signature->inputs.count, sizeof(Port));
    sort_by_name(signature->outputs.items, signature->outputs.count, sizeof(Port));
}

static void add_meta_graph(Description *description, const Tensorflow__MetaGraphDef *proto) {
    MetaGraph *added = array_push(&description->meta_graphs, &description->count, sizeof *added);
    added->proto = proto;
    added->tag_count = proto->meta_info_def ? proto->meta_info_def->n_tags : 0;
    added->tags = allocate(added->tag_count, sizeof *added->tags);
    for (size_t i = 0; i < added->tag_count; i++)
        added->tags[i] = allocated(strdup(proto->meta_info_def->tags[i]));
    for (size_t i = 0; i < proto->n_signature_def; i++)
        add_signature(added, proto->signature_def[i]->key, proto->signature_def[i]->value);
    sort_by_name(added->tags, added->tag_count, sizeof *added->tags);
    sort_by_name(added->signatures, added->signature_count, sizeof *added->signatures);
}

Error *description_read(const char *directory, Description *ret) {
    AUTO_STATUS TF_Status *status = allocated(TF_NewStatus());
    TF_Buffer *bytes = allocated(TF_NewBuffer());
    TFD_DescribeSavedModel(directory, bytes, status);
    Tensorflow__SavedModel *proto = unpack_buffer(&tensorflow__saved_model__descriptor, bytes);

    *ret = (Description){.proto = proto};
    for (size_t i = 0; proto && i < proto->n_meta_graphs; i++)
        add_meta_graph(ret, proto->meta_graphs[i]);
    TRY(error_from_status(status, EXIT_BAD_MODEL));
    if (ret->count == 0)
        return error_new(EXIT_BAD_MODEL, "the SavedModel in %s has no readable graph", directory);
    return NULL;
}

Error *description_of_meta_graph(Span bytes, Description *ret) {
    Tensorflow__MetaGraphDef *meta_graph = unpack(&tensorflow__meta_graph_def__descriptor, bytes);
    if (!meta_graph)
        return error_new(EXIT_BAD_MODEL, "the model's signatures are unreadable");
    *ret = (Description){.proto = allocate(1, sizeof *ret->proto)};
    tensorflow__saved_model__init(ret->proto);
    *(void **)array_push(&ret->proto->meta_graphs, &ret->proto->n_meta_graphs, sizeof meta_graph) =
        meta_graph;
    add_meta_graph(ret, meta_graph);
    return NULL;
}

void description_done(Description *description) {
    for (size_t i = 0; i < description->count; i++) {
        MetaGraph *meta_graph = &description->meta_graphs[i];
        for (size_t j = 0; j < meta_graph->tag_count; j++)
            free(meta_graph->tags[j]);
        for (size_t j = 0; j < meta_graph->signature_count; j++)
            signature_done(&meta_graph->signatures[j]);
        free(meta_graph->tags);
        free(meta_graph->signatures);
    }
    free(description->meta_graphs);
    tensorflow__saved_model__free_unpacked(description->proto, NULL);
    *description = (Description){0};
}

char *meta_graph_tags(const MetaGraph *meta_graph) {
    char *list = NULL;
    for (size_t i = 0; i < meta_graph->tag_count; i++)
        join(&list, ",", meta_graph->tags[i]);
    return list ? list : allocate(1, 1);
}

// The same list as meta_graph_tags() would give for these tags.
static char *sorted_tags(const char *list) {
    AUTO_FREE char *copy = allocated(strdup(list));
    AUTO_FREE char **tags = allocate(strlen(list), sizeof *tags);
    MetaGraph wanted = {.tags = tags};
    for (char *rest = copy, *tag; (tag = strtok_r(rest, ",", &rest));)
        tags[wanted.tag_count++] = tag + strspn(tag, " ");
    sort_by_name(tags, wanted.tag_count, sizeof *tags);
    return meta_graph_tags(&wanted);
}

Error *description_choose(const Description *description, const char *tags, const MetaGraph **ret) {
    AUTO_FREE char *wanted = sorted_tags(tags ? tags : "serve");
    AUTO_FREE char *choices = NULL;
    for (size_t i = 0; i < description->count; i++) {
        AUTO_FREE char *offered = meta_graph_tags(&description->meta_graphs[i]);
        if (strcmp(offered, wanted) == 0 || (!tags && description->count == 1)) {
            *ret = &description->meta_graphs[i];
            return NULL;
        }
        AUTO_FREE char *choice = format("--tags '%s'", offered);
        join(&choices, " or ", choice);
    }
    return error_hint(error_new(EXIT_USAGE, "the model has no graph tagged '%s'", wanted), "try %s",
                      choices);
}

static const Signature *find_signature(const MetaGraph *meta_graph, const char *name) {
    for (size_t i = 0; i < meta_graph->signature_count; i++)
        if (strcmp(meta_graph->signatures[i].name, name) == 0)
            return &meta_graph->signatures[i];
    return NULL;
}

const Signature *meta_graph_default_signature(const MetaGraph *meta_graph) {
    return meta_graph->signature_count == 1 ? meta_graph->signatures
                                            : find_signature(meta_graph, "serving_default");
}

Error *meta_graph_choose(const MetaGraph *meta_graph, const char *name, const Signature **ret) {
    *ret = name ? find_signature(meta_graph, name) : meta_graph_default_signature(meta_graph);
    if (*ret || (!name && meta_graph->signature_count == 0))
        return NULL;
    AUTO_FREE char *names = NULL;
    for (size_t i = 0; i < meta_graph->signature_count; i++)
        join(&names, ", ", meta_graph->signatures[i].name);
    Error *error = name ? error_new(EXIT_USAGE, "the model has no signature '%s'", name)
                        : error_new(EXIT_USAGE, "choose a signature with --signature");
    return error_hint(error, "its signatures: %s", names ? names : "none");
}
