#include "runtime/trace.h"

#include <time.h>

#include "base/util.h"
#include "graph/encode.h"
#include "proto/tensorflow_fields.h"

enum {
    MAX_TRACE_SIZE = 64 << 20
};

// Of RunMetadata and the messages in it.
enum {
    METADATA_STEP_STATS = 1,
    STEP_STATS_DEVICE = 1,
    DEVICE_NAME = 1,
    DEVICE_NODE = 2,
    STATS_NAME = 1,
    STATS_START_US = 2,
    STATS_OP_END_US = 4,
    STATS_END_US = 5,
    STATS_OUTPUT = 7,
    STATS_LABEL = 8,
    STATS_START_NS = 13,
    STATS_OP_END_NS = 15,
    STATS_END_NS = 16,
    OUTPUT_SLOT = 1,
    OUTPUT_DESCRIPTION = 3,
    DESCRIPTION_DTYPE = 1,
    DESCRIPTION_SHAPE = 2,
    DESCRIPTION_ALLOCATION = 4,
    ALLOCATION_REQUESTED_BYTES = 1,
};

void trace_done(Trace *trace) {
    writer_done(&trace->steps);
}

static int64_t wall_clock_offset(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec - monotonic_ns();
}

// Viewers take the op's type from this.
static void write_label(Writer *writer, const Step *step) {
    const char *const parts[] = {step->name, " = ", step->type, "()"};
    size_t label = writer_begin(writer, STATS_LABEL);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        writer_append(writer, parts[i], strlen(parts[i]));
    writer_end(writer, label);
}

static void write_output(Writer *writer, int slot, const Tensor *value) {
    size_t output = writer_begin(writer, STATS_OUTPUT);
    encode_number(writer, OUTPUT_SLOT, (uint64_t)slot);
    size_t description = writer_begin(writer, OUTPUT_DESCRIPTION);
    encode_number(writer, DESCRIPTION_DTYPE, value->dtype);
    encode_shape(writer, DESCRIPTION_SHAPE, &value->shape);
    size_t allocation = writer_begin(writer, DESCRIPTION_ALLOCATION);
    encode_number(writer, ALLOCATION_REQUESTED_BYTES, tensor_bytes(value));
    writer_end(writer, allocation);
    writer_end(writer, description);
    writer_end(writer, output);
}

void trace_step(Trace *trace, const Step *step, const Tensor *values, int64_t start) {
    uint64_t duration = (uint64_t)(monotonic_ns() - start);
    Writer *writer = &trace->steps;
    if (writer->size > MAX_TRACE_SIZE)
        return;
    if (writer->size == 0)
        trace->wall_clock = wall_clock_offset();
    uint64_t since_1970 = (uint64_t)(start + trace->wall_clock);

    size_t node = writer_begin(writer, DEVICE_NODE);
    encode_text(writer, STATS_NAME, step->name);
    encode_number(writer, STATS_START_US, since_1970 / 1000);
    encode_number(writer, STATS_OP_END_US, duration / 1000);
    encode_number(writer, STATS_END_US, duration / 1000);
    for (int i = 0; i < step->out.count; i++)
        if (values[step->out.slots[i]].data)
            write_output(writer, i, &values[step->out.slots[i]]);
    write_label(writer, step);
    encode_number(writer, STATS_START_NS, since_1970);
    encode_number(writer, STATS_OP_END_NS, duration);
    encode_number(writer, STATS_END_NS, duration);
    writer_end(writer, node);
}

Status *trace_finish(const Trace *trace, Buffer **ret) {
    TRY(writer_check(&trace->steps));
    CLEANUP(writer_done) Writer writer = {0};
    size_t stats = writer_begin(&writer, METADATA_STEP_STATS);
    size_t device = writer_begin(&writer, STEP_STATS_DEVICE);
    encode_text(&writer, DEVICE_NAME, CPU_DEVICE);
    writer_append(&writer, trace->steps.data, trace->steps.size);
    writer_end(&writer, device);
    writer_end(&writer, stats);
    return writer_finish(&writer, ret);
}
