// The graph target again, with seeds that parse tf.Example. Only strings in tensors are changed.
#include "fuzz/mutator.h"
#include "fuzz/target.h"
#include "fuzz/trial.h"
#include "tests/fuzz/inputs.pb-c.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    status_free(trial_run((Wire){data, size}));
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    const ProtobufCFieldDescriptor *strings = protobuf_c_message_descriptor_get_field_by_name(
        &tensorflow__tensor_proto__descriptor, "string_val");
    return mutate_message(&(Mutator){&fuzz__trial__descriptor, .only = strings}, data, size,
                          max_size, seed);
}
