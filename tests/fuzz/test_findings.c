// What fuzzing and review have found: small graphs that are malformed, or ask for much memory or
// time.
#include <stdio.h>
#include <sys/sysinfo.h>

#include "base/memory_limit.h"
#include "base/util.h"
#include "fuzz/trial.h"
#include "tests/fuzz/inputs.pb-c.h"
#include "unit/graph_text.h"

#define ZEROS(name, type, dims) CONSTANT(name, type, OF_SHAPE(dims))
#define INTEGERS(name, dims, values) CONSTANT(name, "INT32", OF_SHAPE(dims) "int_val: " values)
#define TRIAL(nodes) "graph { " nodes " } runs { fetches: 'y' }"
#define FLOATS TYPE("T", "FLOAT")
#define STRINGS TYPE("T", "STRING")
#define LIST(key, values) ATTR(key, "list { i: " values " }")
#define SAME LIST("strides", "[1, 1, 1, 1]") ATTR("padding", "s: 'SAME'")
// Strings of 1 MB that all share their bytes. NAME1 is one of them: spaces, and then the digit.
#define LONG_STRINGS(name, digit, dims, sizes)                                                     \
    CONSTANT(name "0", "INT32", "int_val: " #digit)                                                \
    NODE(name "1", "AsString",                                                                     \
         "input: '" name "0' " TYPE("T", "INT32") ATTR("width", "i: 1000000"))                     \
    INTEGERS(name "2", dims, sizes) NODE(name, "Fill", "input: ['" name "2', '" name "1'] " STRINGS)
#define MANY_LONG_STRINGS(name, digit) LONG_STRINGS(name, digit, DIM(2), "[1, 1000000]")

static Status *run_until(const char *text, const Cancel *cancel) {
    CLEANUP(buffer_unrefp) Buffer *bytes = NULL;
    must(text_format_encode(&fuzz__trial__descriptor, text, strlen(text), NULL, &bytes));
    return trial_run_until((Wire){bytes->data, bytes->size}, cancel);
}

static const struct {
    const char *trial;
    const char *complaint;
} malformed[] = {
    {TRIAL(CONSTANT("x", "FLOAT", "")
               NODE("y", "MaxPool", "input: 'x' " SAME LIST("ksize", "[1, 2, 1, 1]"))),
     "rank"},
};

START_TEST(a_malformed_graph_is_refused) {
    trial_begin();
    must_fail(run_until(malformed[_i].trial, NULL), CODE_INVALID_ARGUMENT, malformed[_i].complaint);
}

static const char *const too_large[] = {
    // Zeros that take no memory, over which a kernel would spend minutes.
    TRIAL(ZEROS("x", "BOOL", DIM(1073741823) DIM(48)) NODE("y", "Where", "input: 'x'")),
    // Zeros for which the planner would take 32 GiB.
    TRIAL(ZEROS("x", "FLOAT", DIM(1) DIM(2)) ZEROS("w", "FLOAT", DIM(2) DIM(4294967295))
              NODE("y", "MatMul", "input: ['x', 'w'] " FLOATS)),
    // Working memory that is many times the size of the tensors.
    TRIAL(ZEROS("x", "FLOAT", DIM(1) DIM(1) DIM(6000000)) INTEGERS("n", DIM(1), "1")
              NODE("y", "CTCGreedyDecoder", "input: ['x', 'n']")),
    TRIAL(ZEROS("x", "FLOAT", DIM(4) DIM(1) DIM(1000)) INTEGERS("n", DIM(1), "4") NODE(
        "y", "CTCBeamSearchDecoder",
        "input: ['x', 'n'] " ATTR("beam_width", "i: 2000000000") ATTR("top_paths", "i: 1"))),
    TRIAL(ZEROS("x", "INT8", DIM(1) DIM(8000000))
              NODE("y", "DenseToDenseSetOperation",
                   "input: ['x', 'x'] " TYPE("T", "INT8") ATTR("set_operation", "s: 'union'"))),
    TRIAL(CONSTANT("splits", "INT64",
                   OF_SHAPE(DIM(2))) ZEROS("x", "FLOAT", DIM(0)) ZEROS("i", "INT32", DIM(2000000))
              NODE("y", "RaggedGather",
                   "input: ['splits', 'x', 'i'] " TYPE("Tvalues", "FLOAT") TYPE("Tindices", "INT32")
                       ATTR("PARAMS_RAGGED_RANK", "i: 1") ATTR("OUTPUT_RAGGED_RANK", "i: 1"))),
    // One pixel of a progressive JPEG file that is 20,000 pixels square.
    TRIAL(CONSTANT("x", "STRING",
                   "string_val: '\\377\\330\\377\\302\\0\\13\\10N N \\1\\1\\21\\0"
                   "\\377\\332\\0\\10\\1\\1\\0\\0\\0\\0'") INTEGERS("n", DIM(4), "[0, 0, 1, 1]")
              NODE("y", "DecodeAndCropJpeg", "input: ['x', 'n']")),
    TRIAL(LONG_STRINGS("x", 0, DIM(1), "100") NODE("y", "EncodeBase64", "input: 'x'")),
};

START_TEST(what_would_pass_the_memory_limit_is_refused) {
    trial_begin();
    must_fail(run_until(too_large[_i], NULL), CODE_RESOURCE_EXHAUSTED, "memory");
}

START_TEST(zeros_are_no_larger_than_the_machine) {
    struct sysinfo machine;
    ck_assert_int_eq(sysinfo(&machine), 0);
    unsigned long long size = (unsigned long long)machine.totalram * machine.mem_unit + (1 << 20);
    must_fail(buffer_check_size(size), CODE_RESOURCE_EXHAUSTED, "out of memory");
    AUTO_FREE char *text = NULL;
    ck_assert_int_gt(
        asprintf(&text, TRIAL(CONSTANT("y", "BOOL", OF_SHAPE("dim { size: %llu }"))), size), 0);
    // Beyond 64 GiB they are left without a value before their size matters.
    if (size < 64ULL << 30)
        must_fail(run_until(text, NULL), CODE_RESOURCE_EXHAUSTED, "out of memory");
}

#define PIXEL ZEROS("x", "FLOAT", DIM(1) DIM(1) DIM(1) DIM(300000))
#define IMAGE(type) ZEROS("x", type, DIM(1) DIM(600) DIM(600) DIM(1))
#define WIDE ATTR("depth_radius", "i: 300000")

// Each would take minutes, in few rows, pixels or strings.
static const char *const too_slow[] = {
    TRIAL(PIXEL NODE("y", "LRN", "input: 'x' " WIDE)),
    TRIAL(PIXEL NODE("y", "LRNGrad", "input: ['x', 'x', 'x'] " WIDE)),
    TRIAL(IMAGE("FLOAT") NODE("y", "MaxPoolGrad",
                              "input: ['x', 'x', 'x'] " SAME LIST("ksize", "[1, 600, 600, 1]"))),
    TRIAL(IMAGE("DOUBLE") INTEGERS("n", DIM(4), "[600, 600, 1, 1]") NODE(
        "y", "Conv2DBackpropFilter", "input: ['x', 'n', 'x'] " SAME TYPE("T", "DOUBLE"))),
    TRIAL(ZEROS("i", "INT64", DIM(1000000) DIM(2)) ZEROS("v", "FLOAT", DIM(1000000)) CONSTANT(
        "n", "INT64", OF_SHAPE(DIM(2)) "int64_val: 1") ZEROS("x", "FLOAT", DIM(1) DIM(400000))
              NODE("y", "SparseTensorDenseMatMul", "input: ['i', 'v', 'n', 'x'] " FLOATS)),
    TRIAL(ZEROS("x", "FLOAT", DIM(1) DIM(400000)) ZEROS("i", "INT32", DIM(1000000))
              NODE("y", "SparseSegmentSum", "input: ['x', 'i', 'i'] " FLOATS)),
    TRIAL(MANY_LONG_STRINGS("x", 0)
              NODE("y", "StringToHashBucketFast", "input: 'x' " ATTR("num_buckets", "i: 2"))),
    TRIAL(MANY_LONG_STRINGS("x", 0) CONSTANT("how", "STRING", "string_val: 'farmhash64'")
              NODE("y", "Fingerprint", "input: ['x', 'how'] " STRINGS)),
    TRIAL(MANY_LONG_STRINGS("x", 0) MANY_LONG_STRINGS("z", 1)
              NODE("y", "Equal", "input: ['x', 'z'] " STRINGS)),
    TRIAL(LONG_STRINGS("x", 0, DIM(1), "1000000") NODE("y", "Unique", "input: 'x' " STRINGS)),
    TRIAL(MANY_LONG_STRINGS("x", 0) NODE("y", "StringStrip", "input: 'x'")),
    TRIAL(MANY_LONG_STRINGS("x", 0)
              NODE("y", "StringLength", "input: 'x' " ATTR("unit", "s: 'UTF8_CHAR'"))),
    TRIAL(MANY_LONG_STRINGS("x", 0) MANY_LONG_STRINGS("z", 1)
              NODE("y", "DenseToDenseSetOperation",
                   "input: ['x', 'z'] " STRINGS ATTR("set_operation", "s: 'union'"))),
};

START_TEST(a_long_kernel_stops_at_the_deadline) {
    trial_begin();
    memory_set_limit(SIZE_MAX);
    Cancel cancel = {.deadline = monotonic_ns() + INT64_C(100) * 1000 * 1000};
    must_fail(run_until(too_slow[_i], &cancel), CODE_DEADLINE_EXCEEDED, "deadline");
}

// Too few draws to be cut into slices, but none of them fits in the type.
START_TEST(rejected_draws_stop_at_the_deadline) {
    static const char text[] =
        TRIAL(INTEGERS("n", DIM(1), "20000") INTEGERS("seed", DIM(2), "[1, 2]")
                  CONSTANT("rate", "FLOAT", "float_val: 1e9")
                      NODE("y", "StatelessRandomPoisson",
                           "input: ['n', 'seed', 'rate'] " TYPE("T", "INT32") TYPE("Tseed", "INT32")
                               TYPE("Rtype", "FLOAT") TYPE("dtype", "HALF")));
    trial_begin();
    Cancel cancel = {.deadline = monotonic_ns() + INT64_C(20) * 1000 * 1000};
    must_fail(run_until(text, &cancel), CODE_DEADLINE_EXCEEDED, "deadline");
}

START_TEST(entries_without_axes_are_not_counted_out) {
    static const char text[] =
        TRIAL(ZEROS("i", "INT32", DIM(1000000000000000) DIM(0)) ZEROS("n", "INT32", DIM(0))
                  CONSTANT("v", "FLOAT", "float_val: 1")
                      NODE("y", "SparseToDense",
                           "input: ['i', 'n', 'v', 'v'] " FLOATS TYPE("Tindices", "INT32")
                               ATTR("validate_indices", "b: false")));
    trial_begin();
    must(run_until(text, NULL));
}

Suite *test_suite(void) {
    Suite *suite = suite_create("findings");
    TCase *tcase = graph_case(suite);
    tcase_add_loop_test(tcase, a_malformed_graph_is_refused, 0, COUNT_OF(malformed));
    tcase_add_loop_test(tcase, what_would_pass_the_memory_limit_is_refused, 0, COUNT_OF(too_large));
    tcase_add_test(tcase, zeros_are_no_larger_than_the_machine);
    tcase_add_loop_test(tcase, a_long_kernel_stops_at_the_deadline, 0, COUNT_OF(too_slow));
    tcase_add_test(tcase, rejected_draws_stop_at_the_deadline);
    tcase_add_test(tcase, entries_without_axes_are_not_counted_out);
    return suite;
}
