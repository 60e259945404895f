// make_seeds trials DIRECTORY RECORDING...  a fuzz.Trial for each small case that TensorFlow ran
// make_seeds message [NUMBER FILE]...       to standard output, a message with files as its fields
#include <err.h>
#include <limits.h>
#include <stdio.h>

#include "base/util.h"
#include "conformance/recording.h"
#include "fuzz/inputs.h"
#include "graph/encode.h"
#include "proto/tensorflow_fields.h"

enum {
    MAX_SEED_SIZE = 12 << 10
};

static void encode_port(Writer *writer, uint32_t number, const Port *port) {
    char name[256];
    snprintf(name, sizeof name, "%s:%d", port->node, (int)port->index);
    encode_text(writer, number, name);
}

static void encode_strings(Writer *writer, Bytes elements) {
    for (int64_t at = 0, size = 0; at < elements.size; at += (int64_t)sizeof size + size) {
        memcpy(&size, elements.data + at, sizeof size);
        encode_bytes(writer, TENSOR_STRINGS, elements.data + at + sizeof size, size);
    }
}

static void encode_value(Writer *writer, const Value *value) {
    Shape shape = shape_unknown();
    status_free(shape_from_dims(value->shape.dims, value->shape.rank, &shape));
    encode_number(writer, TENSOR_DTYPE, value->dtype);
    encode_shape(writer, TENSOR_SHAPE, &shape);
    if (value->dtype == DT_STRING)
        encode_strings(writer, value->elements);
    else
        encode_bytes(writer, TENSOR_CONTENT, value->elements.data, value->elements.size);
}

static void encode_run(Writer *writer, const Run *run) {
    for (int64_t i = 0; i < run->feed_count; i++) {
        size_t feed = writer_begin(writer, RUN_FEEDS);
        encode_port(writer, FEED_PORT, &run->feeds[i].port);
        size_t value = writer_begin(writer, FEED_VALUE);
        encode_value(writer, &run->feeds[i].value);
        writer_end(writer, value);
        writer_end(writer, feed);
    }
    for (int64_t i = 0; i < run->fetch_count; i++)
        encode_port(writer, RUN_FETCHES, &run->fetches[i]);
    for (int64_t i = 0; i < run->target_count; i++)
        encode_text(writer, RUN_TARGETS, run->targets[i]);
}

static void write_seed(const char *path, const Case *recorded) {
    CLEANUP(writer_done) Writer writer = {0};
    encode_bytes(&writer, TRIAL_GRAPH, recorded->graph.data, recorded->graph.size);
    for (int64_t i = 0; i < recorded->run_count; i++) {
        size_t run = writer_begin(&writer, TRIAL_RUNS);
        encode_run(&writer, &recorded->runs[i]);
        writer_end(&writer, run);
    }
    if (writer.size > MAX_SEED_SIZE)
        return;
    FILE *file = fopen(path, "we");
    if (writer.failed || !file || fwrite(writer.data, writer.size, 1, file) != 1 || fclose(file))
        err(EXIT_FAILURE, "%s", path);
}

static void write_trials(const char *directory, const char *source) {
    Recording *recording = recording_open(source);
    int number = 0;
    for (const Case *recorded; (recorded = recording_next(recording)); number++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s-%d", directory, basename(source), number);
        if (recorded->run_count > 0 && recorded->runs[0].code == 0)
            write_seed(path, recorded);
    }
    recording_close(recording);
}

static void print_field(uint32_t number, const char *path) {
    CLEANUP(writer_done) Writer writer = {0};
    FILE *file = fopen(path, "re");
    if (!file)
        err(EXIT_FAILURE, "%s", path);
    size_t start = writer_begin(&writer, number);
    for (int byte; (byte = getc(file)) != EOF;)
        writer_byte(&writer, (uint8_t)byte);
    writer_end(&writer, start);
    if (fclose(file) || writer.failed || fwrite(writer.data, writer.size, 1, stdout) != 1)
        err(EXIT_FAILURE, "%s", path);
}

int main(int argc, char **argv) {
    if (argc > 2 && streq(argv[1], "trials")) {
        for (int i = 3; i < argc; i++)
            write_trials(argv[2], argv[i]);
    } else {
        for (int i = 2; i + 1 < argc; i += 2)
            print_field(strtoul(argv[i], NULL, 10), argv[i + 1]);
    }
    return EXIT_SUCCESS;
}
