#include "server/mapped_buffer.h"

#include <stdlib.h>

#include "base/memory_limit.h"
#include "server/census.h"

static void unmap(void *context) {
    Mapping *mapping = context;
    census.mapped_bytes -= mapping->size;
    memory_refund_pages(mapping->size);
    mapping_done(mapping);
    free(mapping);
}

// The pages are charged because the worker may be the one to touch them, and the last to hold them.
Status *buffer_from_mapping(Mapping mapping, bool shared, Buffer **ret) {
    Mapping *kept = malloc(sizeof *kept);
    Status *status = kept ? memory_charge_pages(mapping.size) : NULL;
    if (!kept || status) {
        free(kept);
        mapping_done(&mapping);
        return status ? status : status_no_memory();
    }
    *kept = mapping;
    census.mapped_bytes += mapping.size;
    status = buffer_wrap(mapping.data, mapping.size, unmap, kept, ret);
    if (status)
        unmap(kept);
    else
        (*ret)->shared = shared;
    return status;
}
