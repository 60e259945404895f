// What the fuzzers have found, as graphs that must be refused for their size.
#include "base/util.h"
#include "fuzz/trial.h"
#include "tests/fuzz/inputs.pb-c.h"
#include "unit/graph_text.h"

#define ZEROS(name, type, dims) CONSTANT(name, type, OF_SHAPE(dims))
#define INTEGERS(name, dims, values) CONSTANT(name, "INT32", OF_SHAPE(dims) "int_val: " values)
#define TRIAL(nodes) "graph { " nodes " } runs { fetches: 'y' }"

static const char *const too_large[] = {
    // Zeros that take no memory, over which a kernel would spend minutes.
    TRIAL(ZEROS("x", "BOOL", DIM(1073741823) DIM(48)) NODE("y", "Where", "input: 'x'")),
    // Zeros for which the planner would take 32 GiB.
    TRIAL(ZEROS("x", "FLOAT", DIM(1) DIM(2)) ZEROS("w", "FLOAT", DIM(2) DIM(4294967295))
              NODE("y", "MatMul", "input: ['x', 'w'] " TYPE("T", "FLOAT"))),
    // Working memory that is many times the size of the tensors.
    TRIAL(ZEROS("x", "FLOAT", DIM(1) DIM(1) DIM(6000000)) INTEGERS("n", DIM(1), "1")
              NODE("y", "CTCGreedyDecoder", "input: ['x', 'n']")),
};

START_TEST(what_would_pass_the_memory_limit_is_refused) {
    CLEANUP(buffer_unrefp) Buffer *bytes = NULL;
    const char *text = too_large[_i];
    must(text_format_encode(&fuzz__trial__descriptor, text, strlen(text), NULL, &bytes));
    must_fail(trial_run((Wire){bytes->data, bytes->size}), CODE_RESOURCE_EXHAUSTED, "memory");
}

Suite *test_suite(void) {
    Suite *suite = suite_create("findings");
    tcase_add_loop_test(graph_case(suite), what_would_pass_the_memory_limit_is_refused, 0,
                        COUNT_OF(too_large));
    return suite;
}
