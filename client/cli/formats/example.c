#include "formats/example.h"

#include "client/cli/messages.pb-c.h"

// All the messages of one feature.
typedef struct Entry {
    Tfctl__Features__FeatureEntry pair;
    Tfctl__Feature feature;
    Tfctl__FloatList floats;
    Tfctl__Int64List integers;
    Tfctl__BytesList strings;
} Entry;

static void list_strings(Tfctl__BytesList *list, const TF_Tensor *value) {
    list->n_value = tensor_count(value);
    list->value = allocate(list->n_value, sizeof *list->value);
    for (size_t i = 0; i < list->n_value; i++) {
        Span text = tensor_string(value, i);
        list->value[i] = (ProtobufCBinaryData){text.size, (uint8_t *)text.data};
    }
}

static void entry_init(Entry *entry, const Result *feature) {
    *entry = (Entry){TFCTL__FEATURES__FEATURE_ENTRY__INIT, TFCTL__FEATURE__INIT,
                     TFCTL__FLOAT_LIST__INIT, TFCTL__INT64_LIST__INIT, TFCTL__BYTES_LIST__INIT};
    entry->pair.key = (char *)feature->name;
    entry->pair.value = &entry->feature;
    if (TF_TensorType(feature->value) == TF_FLOAT) {
        entry->floats.value = TF_TensorData(feature->value);
        entry->floats.n_value = tensor_count(feature->value);
        entry->feature.kind_case = TFCTL__FEATURE__KIND_FLOAT_LIST;
        entry->feature.float_list = &entry->floats;
    } else if (TF_TensorType(feature->value) == TF_INT64) {
        entry->integers.value = TF_TensorData(feature->value);
        entry->integers.n_value = tensor_count(feature->value);
        entry->feature.kind_case = TFCTL__FEATURE__KIND_INT64_LIST;
        entry->feature.int64_list = &entry->integers;
    } else {
        list_strings(&entry->strings, feature->value);
        entry->feature.kind_case = TFCTL__FEATURE__KIND_BYTES_LIST;
        entry->feature.bytes_list = &entry->strings;
    }
}

TF_Tensor *example_pack(const Results *features) {
    AUTO_FREE Entry *entries = allocate(features->count, sizeof *entries);
    AUTO_FREE Tfctl__Features__FeatureEntry **pairs = allocate(features->count, sizeof *pairs);
    for (size_t i = 0; i < features->count; i++) {
        entry_init(&entries[i], &features->items[i]);
        pairs[i] = &entries[i].pair;
    }
    Tfctl__Features map = TFCTL__FEATURES__INIT;
    map.feature = pairs;
    map.n_feature = features->count;
    Tfctl__Example example = TFCTL__EXAMPLE__INIT;
    example.features = &map;

    AUTO_FREE uint8_t *bytes = allocate(tfctl__example__get_packed_size(&example), 1);
    size_t size = tfctl__example__pack(&example, bytes);
    for (size_t i = 0; i < features->count; i++)
        free(entries[i].strings.value);
    return tensor_of_string((Span){(const char *)bytes, size});
}
