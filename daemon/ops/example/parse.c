// Parsing serialized Examples and SequenceExamples. One pass over the batch finds each column's
// features, and a pass over each column then decodes them straight into its outputs.
#include <inttypes.h>

#include "base/limited_calloc.h"
#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/example/column.h"
#include "ops/op.h"

#define OPTIONAL_LISTS "feature_list_dense_missing_assumed_empty"

enum {
    EXAMPLES_BETWEEN_CANCEL_CHECKS = 256,
    OPTIONAL_KEYS_INPUT = 1,  // of ParseSingleSequenceExample
    OPTIONAL_FLAGS_INPUT = 8, // of ParseSequenceExampleV2
};

static Status *check_batch(const Inference *inference, Shape *ret) {
    const Dialect *dialect = inference->op->data;
    *ret = inference->in[SERIALIZED]->shape;
    if (dialect->min_rank == dialect->max_rank || ret->rank > dialect->max_rank)
        TRY(shape_with_rank(ret, dialect->max_rank, ret));
    return NULL;
}

static Status *infer_parse(Inference *inference) {
    Shape batch;
    TRY(check_batch(inference, &batch));
    const Dialect *dialect = inference->op->data;
    if (dialect->groups[SECTION_LISTS] && dialect->keys == KEYS_IN_SCALARS) {
        TRY(expect_rank(inference, OPTIONAL_KEYS_INPUT, 1, OPTIONAL_LISTS));
        if (!at_graph_time(inference))
            TRY(expect_rank(inference, inference->in_count - 1, 0, "debug_name"));
    }
    CLEANUP(schema_done) Schema schema = {0};
    TRY(schema_init(&schema, inference));
    Extent extent = {batch.rank, shape_count(&batch), UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
    for (int i = 0; i < schema.count; i++) {
        const Column *column = &schema.columns[i];
        for (int k = 0; k < column->output_count; k++)
            TRY(column_shape(column, &extent, k, &inference->out[column->outputs[k]]->shape));
    }
    return NULL;
}

static Status *build_schema(Schema *schema, const Op *op, const Attrs *attrs,
                            const Tensor *const *in, int in_count) {
    TRY(schema_init(schema, &(Inference){op, attrs, in, .in_count = in_count}));
    return schema->has_keys ? schema_index(schema) : NULL;
}

static Status *prepare_parse(Preparation *preparation) {
    return build_schema(preparation->state, preparation->op, preparation->attrs, preparation->in,
                        preparation->in_count);
}

static void release_parse(void *state) {
    schema_done(state);
}

// `found` is this example's place in the first column; the next column's is `stride` further.
static Status *locate_in_section(const Schema *schema, Section section, Wire entries, Wire *found,
                                 size_t stride) {
    for (Wire entry; example_next_item(&entries, &entry);) {
        Wire key, value;
        if (!example_split_entry(entry, &key, &value))
            return example_malformed();
        const Column *column = map_get(&schema->by_key[section], key.data, key.size);
        if (!column)
            continue;
        // The last entry for a key wins, except that a dense one with no list at all is ignored.
        if (value.size > 0 || column->layout != LAYOUT_DENSE || section == SECTION_LISTS)
            found[(size_t)(column - schema->columns) * stride] = value;
    }
    return entries.size == 0 ? NULL : example_malformed();
}

static Status *locate(const Schema *schema, const Dialect *dialect, const TString *example,
                      Wire *found, size_t stride) {
    Wire rest = {(const uint8_t *)example->data, example->size};
    for (WireField field; wire_next(&rest, &field);) {
        uint32_t section = field.number - 1;
        if (field.type == WIRE_BYTES && section < SECTION_COUNT && dialect->groups[section])
            TRY(locate_in_section(schema, section, field.bytes, found, stride));
    }
    return rest.size == 0 ? NULL : example_malformed();
}

// Whether a dense list may be absent, which each op says in a way of its own.
static bool is_optional(const Call *call, const Column *column) {
    const Dialect *dialect = call->op->data;
    if (column->section != SECTION_LISTS || column->layout != LAYOUT_DENSE)
        return false;
    if (dialect->keys == KEYS_IN_VECTORS)
        return tensor_int(call->in[OPTIONAL_FLAGS_INPUT], column->position) != 0;
    if (dialect->keys == KEYS_IN_SCALARS) {
        const Tensor *keys = call->in[OPTIONAL_KEYS_INPUT];
        for (int64_t i = 0; i < tensor_count(keys); i++)
            if (tstring_equal((const TString *)keys->data + i, &column->key))
                return true;
        return false;
    }
    const Attr *keys = attr_list(call->attrs, OPTIONAL_LISTS, ATTR_STRING);
    for (int i = 0; i < keys->count; i++)
        if (tstring_equal(&(TString){keys->strings[i].data, keys->strings[i].size}, &column->key))
            return true;
    return false;
}

static Status *check_inputs(const Call *call) {
    const Dialect *dialect = call->op->data;
    const Tensor *serialized = call->in[SERIALIZED];
    if (dialect->max_rank > 0 && tensor_count(call->in[NAMES]) > 0 &&
        tensor_count(call->in[NAMES]) != tensor_count(serialized))
        return status_invalid("there are %" PRId64 " names for %" PRId64 " examples",
                              tensor_count(call->in[NAMES]), tensor_count(serialized));
    if (dialect->groups[SECTION_LISTS] && dialect->keys == KEYS_IN_VECTORS &&
        tensor_count(call->in[OPTIONAL_FLAGS_INPUT]) !=
            attr_int(call->attrs, dialect->groups[SECTION_LISTS][LAYOUT_DENSE].count))
        return status_invalid(OPTIONAL_LISTS " needs one flag for each dense list");
    return NULL;
}

static Status *parse_batch(Call *call, const Schema *schema) {
    const TString *examples = call->in[SERIALIZED]->data;
    size_t count = (size_t)tensor_count(call->in[SERIALIZED]);
    AUTO_FREE Wire *found = limited_calloc(count + 1, ((size_t)schema->count + 1) * sizeof *found);
    if (!found)
        return status_no_memory();
    for (size_t i = 0; i < count; i++) {
        if (i % EXAMPLES_BETWEEN_CANCEL_CHECKS == 0)
            TRY(cancel_check(call->host->cancel));
        TRY(status_prefix(locate(schema, call->op->data, &examples[i], found + i, count),
                          "example %zu", i));
    }
    for (int i = 0; i < schema->count; i++) {
        const Column *column = &schema->columns[i];
        if (count >= EXAMPLES_BETWEEN_CANCEL_CHECKS)
            TRY(cancel_check(call->host->cancel));
        TRY(status_prefix(column_emit(call, column, found + i * count, is_optional(call, column)),
                          "feature \"%.*s\"", (int)column->key.size, column->key.data));
    }
    return NULL;
}

static Status *run_parse(Call *call) {
    TRY(check_inputs(call));
    const Schema *prepared = call->state;
    if (prepared->has_keys)
        return parse_batch(call, prepared);
    CLEANUP(schema_done) Schema schema = {0};
    TRY(build_schema(&schema, call->op, call->attrs, call->in, call->in_count));
    return parse_batch(call, &schema);
}

static const GroupNames features_v1[] = {
    {"sparse_types", "Nsparse", "sparse_keys"},
    {"Tdense", "Ndense", "dense_keys", "dense_shapes"},
};

static const GroupNames features[] = {
    {"sparse_types", "num_sparse", "sparse_keys"},
    {"Tdense", NULL, "dense_keys", "dense_shapes"},
    {"ragged_value_types", .split_types = "ragged_split_types"},
};

static const GroupNames context[] = {
    {"context_sparse_types", "Ncontext_sparse", "context_sparse_keys"},
    {"Tcontext_dense", "Ncontext_dense", "context_dense_keys", "context_dense_shapes"},
    {"context_ragged_value_types", .split_types = "context_ragged_split_types"},
};

static const GroupNames lists[] = {
    {"feature_list_sparse_types", "Nfeature_list_sparse", "feature_list_sparse_keys"},
    {"feature_list_dense_types", "Nfeature_list_dense", "feature_list_dense_keys",
     "feature_list_dense_shapes"},
    {"feature_list_ragged_value_types", .split_types = "feature_list_ragged_split_types"},
};

static const Dialect example = {{features_v1}, KEYS_IN_SCALARS, 1, 1};
static const Dialect example_v2 = {{features}, KEYS_IN_VECTORS, 0, 1, .has_ragged = true};
static const Dialect single_example = {{features}, KEYS_IN_ATTRS, 0, 0};
static const Dialect sequence = {{context, lists}, KEYS_IN_ATTRS, 1, 1};
static const Dialect sequence_v2 = {{context, lists}, KEYS_IN_VECTORS, 0, 1, .has_ragged = true};
static const Dialect single_sequence = {
    {context, lists}, KEYS_IN_SCALARS, 0, 0, .inputs_after_defaults = 1};

#define PARSE_OP(name, dialect)                                                                    \
    { name, infer_parse, run_parse, 0, &(dialect), prepare_parse, sizeof(Schema), release_parse }

const Op example_ops[] = {
    PARSE_OP("ParseExample", example),
    PARSE_OP("ParseExampleV2", example_v2),
    PARSE_OP("ParseSequenceExample", sequence),
    PARSE_OP("ParseSequenceExampleV2", sequence_v2),
    PARSE_OP("ParseSingleExample", single_example),
    PARSE_OP("ParseSingleSequenceExample", single_sequence),
    {0},
};
