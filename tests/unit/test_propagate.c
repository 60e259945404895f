// Loops whose shapes are slow to settle.
#include <stdio.h>

#include "graph_text.h"
#include "runtime/session.h"

#define INT TYPE("T", "INT32")
#define VECTOR(name, length) CONSTANT(name, "INT32", OF_SHAPE(DIM(length)) "int_val: " #length)

static void write_carried(FILE *text, int i, const char *initial, const char *next) {
    (void)fprintf(
        text,
        NODE("enter%1$d", "Enter", "input: '%2$s'" INT ATTR("frame_name", "s: 'loop'"))
            NODE("merge%1$d", "Merge", "input: ['enter%1$d', 'next%1$d']" INT ATTR("N", "i: 2"))
                NODE("switch%1$d", "Switch", "input: ['merge%1$d', 'goes_on']" INT)
                    NODE("next%1$d", "NextIteration", "input: '%3$s'" INT),
        i, initial, next);
}

// On each trip every carried value takes the one after it, and the last keeps its longer vector.
// The loop ends when that has come to the front.
static void import_relay(int count) {
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    ck_assert_ptr_nonnull(file);
    (void)fputs(VECTOR("short", 1) VECTOR("long", 3) NODE("size", "Size", "input: 'merge0'" INT)
                    NODE("square", "Square", "input: 'size'" INT)
                        NODE("is_short", "Equal", "input: ['size', 'square']" INT)
                            NODE("goes_on", "LoopCond", "input: 'is_short'")
                                NODE("result", "Exit", "input: 'switch0'" INT),
                file);
    for (int i = 0; i < count; i++) {
        char next[32];
        (void)snprintf(next, sizeof next, "switch%d:1", (int)min64(i + 1, count - 1));
        write_carried(file, i, i == count - 1 ? "long" : "short", next);
    }
    ck_assert_int_eq(fclose(file), 0);
    must(import(text));
}

START_TEST(a_shape_can_pass_along_any_number_of_carried_values) {
    static const int counts[] = {3, 32, 33, 300};
    import_relay(counts[_i]);
    Session *session = NULL;
    must(session_new(graph, &(SessionOptions){0}, &session));
    RunRequest request = {.fetches = &(Port){node_named("result")}, .fetch_count = 1};
    CLEANUP(tensor_done) Tensor result = {0};
    must(session_run(session, &request, &(Host){0}, &result));
    session_unref(session);
    ck_assert_str_eq(shape_text(&result.shape).text, "[3]");
    ck_assert_mem_eq(result.data, ((int32_t[]){3, 3, 3}), 3 * sizeof(int32_t));
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("propagate");
    tcase_add_loop_test(graph_case(suite), a_shape_can_pass_along_any_number_of_carried_values, 0,
                        4);
    return suite;
}
