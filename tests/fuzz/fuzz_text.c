// Protobuf's text format. What it gives must be well formed.
#include "base/util.h"
#include "base/wire.h"
#include "fuzz/target.h"
#include "model/text_format.h"
#include "proto/tensorflow.pb-c.h"

static void translate(const ProtobufCMessageDescriptor *type, const char *text, size_t size) {
    CLEANUP(buffer_unrefp) Buffer *bytes = NULL;
    status_free(text_format_encode(type, text, size, NULL, &bytes));
    Wire rest = bytes ? (Wire){bytes->data, bytes->size} : (Wire){0};
    while (wire_next(&rest, &(WireField){0}))
        continue;
    if (rest.size != 0)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    translate(&tensorflow__graph_def__descriptor, (const char *)data, size);
    translate(&tensorflow__saved_model__descriptor, (const char *)data, size);
    return 0;
}
