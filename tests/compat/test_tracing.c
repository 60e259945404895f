// The step times in a run's RunMetadata.
#include <time.h>

#include "support/building.h"
#include "support/reference.h"
#include "support/suite.h"
#include "tensorflow/c/c_api_experimental.h"

typedef struct Field {
    uint64_t value;
    TF_Buffer bytes;
} Field;

static uint64_t next_varint(TF_Buffer *message) {
    uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
        ck_assert(message->length > 0 && shift < 64);
        uint8_t byte = *(const uint8_t *)message->data;
        *message = (TF_Buffer){(const uint8_t *)message->data + 1, message->length - 1};
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
}

// Consumes the message up to and including that field. It has only varints and bytes.
static bool next_field(TF_Buffer *message, uint64_t number, Field *ret) {
    while (message->length > 0) {
        uint64_t tag = next_varint(message), value = next_varint(message);
        size_t size = (tag & 7) == 2 ? value : 0;
        ck_assert_uint_le(size, message->length);
        Field field = {value, {message->data, size}};
        *message = (TF_Buffer){(const uint8_t *)message->data + size, message->length - size};
        if (tag >> 3 == number) {
            *ret = field;
            return true;
        }
    }
    return false;
}

static Field field_of(TF_Buffer message, uint64_t number) {
    Field field = {0};
    next_field(&message, number, &field);
    return field;
}

static bool starts_with(TF_Buffer bytes, const char *text) {
    return bytes.length >= strlen(text) && memcmp(bytes.data, text, strlen(text)) == 0;
}

// Counts the NodeExecStats whose label starts so, and gives the last.
static int find_steps(const TF_Buffer *metadata, const char *label, TF_Buffer *ret) {
    int count = 0;
    TF_Buffer stats = field_of(*metadata, 1).bytes;
    for (Field device, node; next_field(&stats, 1, &device);) {
        if (!starts_with(field_of(device.bytes, 1).bytes,
                         "/job:localhost/replica:0/task:0/device:CPU:0"))
            continue;
        while (next_field(&device.bytes, 2, &node)) {
            TF_Buffer text = field_of(node.bytes, 8).bytes;
            if (text.length > 0 && memmem(text.data, text.length, label, strlen(label))) {
                count++;
                *ret = node.bytes;
            }
        }
    }
    return count;
}

// Deletes the tensor.
static TF_Buffer *run(TF_Output feed, TF_Tensor *value, TF_Output fetch, bool is_traced) {
    TF_Session *session = open_session(graph);
    TF_Buffer *options = TF_CreateRunOptions(is_traced), *metadata = TF_NewBuffer();
    TF_Tensor *result = NULL;
    TF_SessionRun(session, options, &feed, &value, 1, &fetch, &result, 1, NULL, 0, metadata,
                  status);
    assert_ok(status);
    TF_DeleteTensor(result);
    TF_DeleteTensor(value);
    TF_DeleteBuffer(options);
    close_session(session);
    return metadata;
}

static TF_Buffer *run_products(bool is_traced) {
    TF_Output x = add_placeholder(graph, "x", TF_FLOAT, DIMS(64, 64));
    TF_Output first = add_op(graph, "MatMul", "first", OUTPUTS(x, x));
    return run(x, make_floats(NULL, DIMS(64, 64)),
               add_op(graph, "MatMul", "second", OUTPUTS(first, x)), is_traced);
}

START_TEST(each_step_has_its_name_times_and_outputs) {
    uint64_t before = (uint64_t)time(NULL) - 1;
    TF_Buffer *metadata = run_products(true), first = {0}, second = {0};
    ck_assert_int_eq(find_steps(metadata, "first = ", &first), 1);
    ck_assert_int_eq(find_steps(metadata, "second = ", &second), 1);
    ck_assert(starts_with(field_of(first, 1).bytes, "first"));

    uint64_t start_ns = field_of(first, 13).value, duration_ns = field_of(first, 15).value;
    ck_assert_uint_ge(start_ns / 1000000000, before);
    ck_assert_uint_eq(field_of(first, 2).value, start_ns / 1000);
    ck_assert_uint_gt(duration_ns, 0);
    ck_assert_uint_le(start_ns + duration_ns, field_of(second, 13).value);

    TF_Buffer output = field_of(field_of(second, 7).bytes, 3).bytes;
    ck_assert_uint_eq(field_of(output, 1).value, TF_FLOAT);
    ck_assert_uint_eq(field_of(field_of(field_of(output, 2).bytes, 2).bytes, 1).value, 64);
    ck_assert_uint_eq(field_of(field_of(output, 4).bytes, 1).value, sizeof(float[64][64]));
    TF_DeleteBuffer(metadata);
}

START_TEST(a_loop_has_a_step_for_each_trip) {
    TF_Buffer *graph_def = read_test_graph("count_up");
    import_graph_def(graph, graph_def, status);
    TF_Buffer *metadata =
        run(find_output(graph, "limit"), make_tensor(TF_INT64, &(int64_t){7}, SCALAR),
            find_output(graph, "count"), true);
    ck_assert_int_eq(find_steps(metadata, "less = Less(", &(TF_Buffer){0}), 8);
    TF_DeleteBuffer(metadata);
    TF_DeleteBuffer(graph_def);
}

START_TEST(nothing_is_traced_unasked) {
    TF_Buffer *metadata = run_products(false);
    ck_assert_uint_eq(field_of(*metadata, 1).bytes.length, 0);
    TF_DeleteBuffer(metadata);
}

Suite *test_suite(void) {
    TCase *tcase = tcase_create("tracing");
    tcase_add_checked_fixture(tcase, building_setup, building_teardown);
    tcase_add_test(tcase, each_step_has_its_name_times_and_outputs);
    if (on_tfd()) // libtensorflow gives the loop's nodes other names
        tcase_add_test(tcase, a_loop_has_a_step_for_each_trip);
    tcase_add_test(tcase, nothing_is_traced_unasked);
    Suite *suite = suite_create("tracing");
    suite_add_tcase(suite, tcase);
    return suite;
}
