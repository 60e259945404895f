#include "options.h"

#include "base/util.h"
#include "buffer.h"
#include "fields.h"
#include "tensorflow/c/c_api_experimental.h"

// Of a ConfigProto and the messages in it.
enum {
    CONFIG_DEVICE_COUNT = 1,
    CONFIG_GPU_OPTIONS = 6,
    CONFIG_GRAPH_OPTIONS = 10,
    GPU_ALLOW_GROWTH = 4,
    GRAPH_OPTIONS_OPTIMIZER = 3,
    OPTIMIZER_JIT_LEVEL = 5,
};

enum {
    FULL_TRACE = 3
};

const char *TF_Version(void) {
    return "2.19.1";
}

TF_SessionOptions *TF_NewSessionOptions(void) {
    return calloc(1, sizeof(TF_SessionOptions));
}

void TF_DeleteSessionOptions(TF_SessionOptions *options) {
    if (options)
        bytes_free(&options->config);
    free(options);
}

void TF_SetTarget(TF_SessionOptions *options, const char *target) {
    if (options)
        options->has_target = target && *target;
}

static bool set_config(TF_SessionOptions *options, const void *config, size_t length,
                       TF_Status *status) {
    if (!options)
        return FAIL(status, TF_INVALID_ARGUMENT, "the options are NULL");
    if (!is_message(config, length))
        return FAIL(status, TF_INVALID_ARGUMENT, "the config is not a serialized ConfigProto");
    Wire copy;
    if (!bytes_copy((Wire){config, length}, &copy))
        return fail_no_memory(status);
    bytes_free(&options->config);
    options->config = copy;
    return true;
}

void TF_SetConfig(TF_SessionOptions *options, const void *config, size_t length,
                  TF_Status *status) {
    status_reset(status);
    set_config(options, config, length, status);
}

TF_Buffer *TF_CreateConfig(unsigned char enable_xla, unsigned char gpu_memory_grows,
                           unsigned int cpu_count) {
    CLEANUP(writer_done) Writer writer = {0};
    size_t devices = write_open(&writer, CONFIG_DEVICE_COUNT);
    write_text(&writer, ENTRY_KEY, "CPU");
    write_number(&writer, ENTRY_VALUE, cpu_count);
    write_end(&writer, devices);
    size_t gpu = write_open(&writer, CONFIG_GPU_OPTIONS);
    write_number(&writer, GPU_ALLOW_GROWTH, gpu_memory_grows != 0);
    write_end(&writer, gpu);
    size_t graph = write_open(&writer, CONFIG_GRAPH_OPTIONS);
    size_t optimizer = write_open(&writer, GRAPH_OPTIONS_OPTIMIZER);
    write_number(&writer, OPTIMIZER_JIT_LEVEL, enable_xla ? 1 : (uint64_t)-1);
    write_end(&writer, optimizer);
    write_end(&writer, graph);
    return writer.failed ? NULL : buffer_from(written(&writer), NULL);
}

TF_Buffer *TF_CreateRunOptions(unsigned char enable_trace) {
    static const uint8_t traced[] = {RUN_OPTIONS_TRACE_LEVEL << 3 | WIRE_VARINT, FULL_TRACE};
    return TF_NewBufferFromString(traced, enable_trace ? sizeof traced : 0);
}
