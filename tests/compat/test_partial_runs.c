// Runs whose feeds and fetches are spread over several calls.
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/building.h"
#include "support/daemon.h"
#include "support/reference.h"
#include "support/suite.h"

static TF_Session *session;
static const char *handle;
static TF_Output a, b, negative, sum; // -a, and -a + b

static void setup(void) {
    building_setup();
    a = add_placeholder(graph, "a", TF_INT32, SCALAR);
    b = add_placeholder(graph, "b", TF_INT32, SCALAR);
    negative = add_op(graph, "Neg", "negative", OUTPUTS(a));
    sum = add_op(graph, "AddV2", "sum", OUTPUTS(negative, b));
    session = open_session(graph);
    handle = NULL;
}

static void teardown(void) {
    TF_DeletePRunHandle(handle);
    close_session(session);
    building_teardown();
}

// Both `a` and `b` are to be fed. `target` may be NULL.
static void set_up(const TF_Output *fetches, int count, const TF_Operation *target) {
    TF_DeletePRunHandle(handle);
    TF_SessionPRunSetup(session, OUTPUTS(a, b), fetches, count, &target, target != NULL, &handle,
                        status);
    assert_ok(status);
}

static const TF_Output nothing = {0};

// Feeds and fetches an int32 each, or `nothing`. Gives -1 if no value came.
static int32_t part(TF_Output feed, int32_t value, TF_Output fetch) {
    TF_Tensor *input = make_int32(value), *output = NULL;
    TF_SessionPRun(session, handle, &feed, &input, feed.oper != NULL, &fetch, &output,
                   fetch.oper != NULL, NULL, 0, status);
    int32_t result = output ? *(int32_t *)TF_TensorData(output) : -1;
    TF_DeleteTensor(input);
    TF_DeleteTensor(output);
    return result;
}

static void run_target(TF_Output target) {
    TF_SessionRun(session, NULL, NULL, NULL, 0, NULL, NULL, 0, &(const TF_Operation *){target.oper},
                  1, NULL, status);
    assert_ok(status);
}

static TF_Output add_variable(const char *type, const char *assignment) {
    TF_OperationDescription *description = describe(graph, type, "variable", NULL, 0);
    TF_SetAttrType(description, "dtype", TF_INT32);
    TF_SetAttrShape(description, "shape", SCALAR);
    TF_Output variable = finish(description);
    run_target(add_op(graph, assignment, "start", OUTPUTS(variable, add_int(graph, "ten", 10))));
    return variable;
}

static TF_Output add_read(const char *name, TF_Output variable, TF_Output after) {
    TF_OperationDescription *description = describe(graph, "ReadVariableOp", name, &variable, 1);
    TF_SetAttrType(description, "dtype", TF_INT32);
    if (after.oper)
        TF_AddControlInput(description, after.oper);
    return finish(description);
}

static TF_Output add_merge(const char *name, TF_Output first, TF_Output second) {
    TF_OperationDescription *description = describe(graph, "Merge", name, NULL, 0);
    TF_AddInputList(description, OUTPUTS(first, second));
    return finish(description);
}

static TF_Output if_true(TF_Output branch) {
    return (TF_Output){branch.oper, 1};
}

START_TEST(a_later_feed_may_come_from_an_earlier_fetch) {
    for (int32_t value = 3; value < 5; value++) {
        set_up(OUTPUTS(negative, sum), NULL);
        int32_t first = part(a, value, negative);
        ck_assert_int_eq(first, -value);
        ck_assert_int_eq(part(b, 10 * first, sum), -11 * value);
        part(nothing, 0, sum);
        assert_status(status, TF_INVALID_ARGUMENT, "");
    }
}

START_TEST(parts_may_only_feed_or_only_fetch) {
    set_up(OUTPUTS(negative, sum), NULL);
    part(b, 7, nothing);
    assert_ok(status);
    part(a, 2, nothing);
    ck_assert_int_eq(part(nothing, 0, sum), 5);
    ck_assert_int_eq(part(nothing, 0, negative), -2);
}

START_TEST(runs_are_apart_and_known_by_their_text) {
    set_up(OUTPUTS(sum), NULL);
    part(a, 1, nothing);
    char *first = strdup(handle);
    set_up(OUTPUTS(sum), NULL);
    part(a, 2, nothing);
    ck_assert_int_eq(part(b, 10, sum), 8);
    TF_DeletePRunHandle(handle);
    handle = first;
    ck_assert_int_eq(part(b, 10, sum), 9);
    free(first);
    handle = NULL;
}

START_TEST(a_wrong_choice_is_refused_and_the_run_goes_on) {
    set_up(OUTPUTS(negative, sum), NULL);
    const TF_Output early[][2] = {{a, sum}, {negative, nothing}, {nothing, b}};
    for (size_t i = 0; i < sizeof early / sizeof *early; i++) {
        ck_assert_int_eq(part(early[i][0], 1, early[i][1]), -1);
        assert_status(status, TF_INVALID_ARGUMENT, "");
    }
    ck_assert_int_eq(part(a, 4, negative), -4);
    part(a, 5, nothing);
    assert_status(status, TF_INVALID_ARGUMENT, "already been fed");
    part(nothing, 0, negative);
    assert_status(status, TF_INVALID_ARGUMENT, "already been fetched");
    ck_assert_int_eq(part(b, 6, sum), 2);
}

START_TEST(a_run_needs_a_purpose_and_a_part_its_handle) {
    TF_SessionPRunSetup(session, OUTPUTS(a), NULL, 0, NULL, 0, &handle, status);
    assert_status(status, TF_INVALID_ARGUMENT, "");
    ck_assert_ptr_null(handle);
    TF_SessionPRun(session, "no such handle", NULL, NULL, 0, NULL, NULL, 0, NULL, 0, status);
    assert_status(status, TF_INVALID_ARGUMENT, "");
}

START_TEST(a_random_number_is_drawn_once) {
    TF_Output shape = add_const(graph, "shape", make_tensor(TF_INT32, NULL, DIMS(0)));
    TF_Output drawn = add_op(graph, "RandomUniformInt", "drawn",
                             OUTPUTS(shape, a, add_int(graph, "limit", 1 << 30)));
    TF_Output first = add_op(graph, "Neg", "first", OUTPUTS(drawn));
    TF_Output second = add_op(graph, "Sub", "second", OUTPUTS(b, drawn));
    set_up(OUTPUTS(first, second), NULL);
    int32_t value = part(a, 2, first);
    ck_assert_int_le(value, -2);
    ck_assert_int_eq(part(b, 0, second), value);
}

START_TEST(a_write_behind_control_edges_happens_once) {
    TF_Output variable = add_variable("VarHandleOp", "AssignVariableOp");
    TF_Output add = add_op(graph, "AssignAddVariableOp", "add", OUTPUTS(variable, a));
    TF_Output first = add_read("first", variable, add);
    TF_OperationDescription *late =
        describe(graph, "AssignAddVariableOp", "late", OUTPUTS(variable, b));
    TF_AddControlInput(late, add.oper);
    TF_Output target = finish(late), now = add_read("now", variable, nothing);
    set_up(OUTPUTS(first), target.oper);
    ck_assert_int_eq(part(a, 1, first), 11);
    part(b, 100, nothing);
    assert_ok(status);
    ck_assert_int_eq(fetch_int(session, now), 111);
}

START_TEST(a_reference_crosses_between_parts) {
    TF_Output variable = add_variable("VariableV2", "Assign");
    TF_Output first = add_op(graph, "AssignAdd", "first", OUTPUTS(variable, a));
    TF_Output seen = add_op(graph, "Neg", "seen", OUTPUTS(first));
    TF_Output second = add_op(graph, "AssignAdd", "second", OUTPUTS(first, b));
    set_up(OUTPUTS(seen, second), NULL);
    ck_assert_int_eq(part(a, 1, seen), -11);
    ck_assert_int_eq(part(b, 100, second), 111);
}

// The branch that is not taken has an input from each part.
START_TEST(a_branch_crosses_between_parts) {
    TF_Output chosen = add_op(graph, "Greater", "chosen", OUTPUTS(a, add_int(graph, "zero", 0)));
    TF_Output early = add_op(graph, "Switch", "early", OUTPUTS(negative, chosen));
    TF_Output late = add_op(graph, "Switch", "late", OUTPUTS(b, chosen));
    TF_Output merge =
        add_merge("merge", add_op(graph, "Mul", "yes", OUTPUTS(if_true(early), if_true(late))),
                  add_op(graph, "Sub", "no", OUTPUTS(early, late)));
    set_up(OUTPUTS(negative, merge), NULL);
    ck_assert_int_eq(part(a, _i ? 3 : -3, negative), _i ? -3 : 3);
    ck_assert_int_eq(part(b, 5, merge), _i ? -15 : -2);
}

// The step reaches the first variable only by the loop's back edge.
START_TEST(a_loop_waits_for_all_of_its_feeds) {
    TF_WhileParams loop = TF_NewWhile(graph, OUTPUTS(negative, b), status);
    loop.name = "loop";
    loop.cond_output = add_op(loop.cond_graph, "Less", "less",
                              OUTPUTS(loop.cond_inputs[0], add_int(loop.cond_graph, "zero", 0)));
    loop.body_outputs[0] = add_op(loop.body_graph, "AddV2", "add", loop.body_inputs, 2);
    loop.body_outputs[1] = loop.body_inputs[1];
    TF_Output results[2];
    TF_FinishWhile(&loop, status, results);
    set_up(OUTPUTS(negative, results[0], results[1]), NULL);
    ck_assert_int_eq(part(a, 10, negative), -10);
    part(nothing, 0, results[0]);
    assert_status(status, TF_INVALID_ARGUMENT, "");
    ck_assert_int_eq(part(b, 7, results[0]), 4);
    ck_assert_int_eq(part(nothing, 0, results[1]), 7);
}

// Only one of the two results is needed in the first part, and both follow from the write.
START_TEST(a_branch_that_has_its_feeds_runs_whole) {
    TF_Output variable = add_variable("VarHandleOp", "AssignVariableOp");
    TF_Output always = add_op(graph, "Equal", "always", OUTPUTS(a, a));
    TF_Output branch = add_op(graph, "Switch", "branch", OUTPUTS(a, always));
    TF_Output add = add_op(graph, "AssignAddVariableOp", "add", OUTPUTS(variable, if_true(branch)));
    TF_Output read = add_read("read", variable, add);
    TF_Output first = add_merge("first", read, branch), other = add_merge("other", read, branch);
    TF_Output second = add_op(graph, "AddV2", "second", OUTPUTS(other, b));
    set_up(OUTPUTS(first, second), NULL);
    ck_assert_int_eq(part(a, 1, first), 11);
    ck_assert_int_eq(part(b, 100, second), 111);
}

START_TEST(a_loop_that_has_its_feeds_runs_whole) {
    TF_WhileParams loop = TF_NewWhile(graph, OUTPUTS(negative, negative), status);
    TF_Graph *body = loop.body_graph;
    loop.name = "loop";
    loop.cond_output = add_op(loop.cond_graph, "Less", "less",
                              OUTPUTS(loop.cond_inputs[0], add_int(loop.cond_graph, "zero", 0)));
    TF_Output shape = add_const(body, "shape", make_tensor(TF_INT32, NULL, DIMS(0)));
    loop.body_outputs[0] = loop.body_outputs[1] =
        add_op(body, "RandomUniformInt", "drawn",
               OUTPUTS(shape, add_int(body, "one", 1), add_int(body, "limit", 1 << 30)));
    TF_Output results[2];
    TF_FinishWhile(&loop, status, results);
    TF_Output second = add_op(graph, "Sub", "second", OUTPUTS(b, results[1]));
    set_up(OUTPUTS(results[0], second), NULL);
    int32_t drawn = part(a, 1, results[0]);
    assert_ok(status);
    ck_assert_int_gt(drawn, 0);
    int32_t negated = part(b, 0, second);
    assert_ok(status);
    ck_assert_int_eq(negated, -drawn);
}

START_TEST(state_in_a_split_branch_is_refused_rather_than_run_twice) {
    TF_Output variable = add_variable("VarHandleOp", "AssignVariableOp");
    TF_Output always = add_op(graph, "Equal", "always", OUTPUTS(a, a));
    TF_Output taken = if_true(add_op(graph, "Switch", "branch", OUTPUTS(a, always)));
    TF_Output add = add_op(graph, "AssignAddVariableOp", "add", OUTPUTS(variable, taken));
    TF_Output first = add_read("first", variable, add);
    TF_Output second = add_op(graph, "AddV2", "second", OUTPUTS(first, b));
    TF_Output now = add_read("now", variable, nothing);
    set_up(OUTPUTS(first, second), NULL);
    ck_assert_int_eq(part(a, 1, first), 11);
    part(b, 1, second);
    assert_status(status, on_tfd() ? TF_UNIMPLEMENTED : TF_OK, "");
    ck_assert_int_eq(fetch_int(session, now), 11);
}

START_TEST(a_failure_ends_the_run) {
    TF_Output quotient = add_op(graph, "FloorDiv", "quotient", OUTPUTS(a, a));
    set_up(OUTPUTS(quotient, sum), NULL);
    part(a, 0, quotient);
    assert_status(status, TF_INVALID_ARGUMENT, "");
    ck_assert_int_eq(part(b, 1, sum), -1);
    assert_status(status, TF_INVALID_ARGUMENT, "");
}

// It travels through shared memory, which the second feed then takes.
START_TEST(a_large_feed_is_kept) {
    TF_Output x = add_placeholder(graph, "x", TF_FLOAT, DIMS(4096));
    TF_Output y = add_placeholder(graph, "y", TF_FLOAT, DIMS(4096));
    TF_Output difference = add_op(graph, "Sub", "difference", OUTPUTS(x, y));
    TF_SessionPRunSetup(session, OUTPUTS(x, y), &difference, 1, NULL, 0, &handle, status);
    TF_Tensor *inputs[] = {make_floats(NULL, DIMS(4096)), make_floats(NULL, DIMS(4096))};
    TF_Tensor *output = NULL;
    ((float *)TF_TensorData(inputs[0]))[4095] = 3;
    TF_SessionPRun(session, handle, &x, &inputs[0], 1, NULL, NULL, 0, NULL, 0, status);
    TF_SessionPRun(session, handle, &y, &inputs[1], 1, &difference, &output, 1, NULL, 0, status);
    assert_same_tensor(output, inputs[0]);
    TF_DeleteTensor(inputs[0]);
    TF_DeleteTensor(inputs[1]);
    TF_DeleteTensor(output);
}

START_TEST(empty_tensors_cross_between_parts) {
    TF_Output x = add_placeholder(graph, "x", TF_INT32, DIMS(-1));
    TF_Output kept = add_op(graph, "Neg", "kept", OUTPUTS(x));
    TF_Output size = add_op(graph, "Size", "size", OUTPUTS(kept));
    TF_Output shifted = add_op(graph, "AddV2", "shifted", OUTPUTS(kept, b));
    TF_SessionPRunSetup(session, OUTPUTS(x, b), OUTPUTS(size, shifted), NULL, 0, &handle, status);
    TF_Tensor *empty = make_tensor(TF_INT32, NULL, DIMS(0)), *output = NULL;
    TF_SessionPRun(session, handle, &x, &empty, 1, NULL, NULL, 0, NULL, 0, status);
    ck_assert_int_eq(part(b, 1, size), 0);
    TF_SessionPRun(session, handle, NULL, NULL, 0, &shifted, &output, 1, NULL, 0, status);
    assert_ok(status);
    assert_same_tensor(output, empty);
    TF_DeleteTensor(empty);
    TF_DeleteTensor(output);
}

START_TEST(a_read_does_not_wait_for_the_part_that_uses_it) {
    TF_Output variable = add_variable("VarHandleOp", "AssignVariableOp");
    TF_Output read = add_read("read", variable, negative);
    TF_Output seen = add_op(graph, "AddV2", "seen", OUTPUTS(read, b));
    TF_Output change =
        add_op(graph, "AssignAddVariableOp", "change", OUTPUTS(variable, add_int(graph, "one", 1)));
    set_up(OUTPUTS(seen), NULL);
    part(a, 1, nothing);
    run_target(change);
    ck_assert_int_eq(part(b, 0, seen), 10);
}

static TF_Tensor *shift_in_parts(const TestModel *model, TF_Tensor *amount) {
    TF_Output by = find_output(model->graph, "shift_by");
    TF_Output shifted = find_output(model->graph, "StatefulPartitionedCall_1");
    TF_Tensor *result = NULL;
    TF_DeletePRunHandle(handle);
    TF_SessionPRunSetup(model->session, &by, 1, &shifted, 1, NULL, 0, &handle, status);
    TF_SessionPRun(model->session, handle, &by, &amount, 1, NULL, NULL, 0, NULL, 0, status);
    TF_SessionPRun(model->session, handle, NULL, NULL, 0, &shifted, &result, 1, NULL, 0, status);
    assert_ok(status);
    return result;
}

START_TEST(a_write_reaches_one_copy_of_a_saved_model) {
    TestModel models[] = {open_saved_model("tests/models/tf2"),
                          open_saved_model("tests/models/tf2")};
    TF_Tensor *amount = make_floats(FLOATS(1, 2), DIMS(2));
    const float expected[][2] = {{11, 22}, {11, 22}, {12, 24}};
    for (int i = 0; i < 3; i++) {
        TF_Tensor *result = shift_in_parts(&models[i % 2], amount);
        assert_floats(result, expected[i], DIMS(2));
        TF_DeleteTensor(result);
    }
    TF_DeleteTensor(amount);
    close_test_model(&models[0]);
    close_test_model(&models[1]);
}

START_TEST(a_restart_loses_the_run_and_not_the_session) {
    set_up(OUTPUTS(sum), NULL);
    part(a, 1, nothing);
    daemon_restart();
    part(b, 5, sum);
    assert_status(status, TF_DATA_LOSS, "partial run");
    set_up(OUTPUTS(sum), NULL);
    part(a, 1, nothing);
    ck_assert_int_eq(part(b, 5, sum), 4);
}

START_TEST(a_run_stays_with_the_parent_of_a_fork) {
    set_up(OUTPUTS(sum), NULL);
    part(a, 1, nothing);
    pid_t child = fork();
    if (child == 0) {
        part(b, 7, sum);
        _exit(TF_GetCode(status) != TF_DATA_LOSS);
    }
    int outcome = -1;
    ck_assert(waitpid(child, &outcome, 0) == child && outcome == 0);
    ck_assert_int_eq(part(b, 5, sum), 4);
}

Suite *test_suite(void) {
    TCase *tcase = tcase_create("partial runs");
    tcase_add_checked_fixture(tcase, setup, teardown);
    tcase_add_test(tcase, a_later_feed_may_come_from_an_earlier_fetch);
    tcase_add_test(tcase, parts_may_only_feed_or_only_fetch);
    tcase_add_test(tcase, runs_are_apart_and_known_by_their_text);
    tcase_add_test(tcase, a_wrong_choice_is_refused_and_the_run_goes_on);
    tcase_add_test(tcase, a_run_needs_a_purpose_and_a_part_its_handle);
    tcase_add_test(tcase, a_random_number_is_drawn_once);
    tcase_add_test(tcase, a_write_behind_control_edges_happens_once);
    tcase_add_test(tcase, a_reference_crosses_between_parts);
    tcase_add_loop_test(tcase, a_branch_crosses_between_parts, 0, 2);
    tcase_add_test(tcase, a_loop_waits_for_all_of_its_feeds);
    tcase_add_test(tcase, a_branch_that_has_its_feeds_runs_whole);
    if (on_tfd()) // libtensorflow fails with a wrong type
        tcase_add_test(tcase, a_loop_that_has_its_feeds_runs_whole);
    tcase_add_test(tcase, state_in_a_split_branch_is_refused_rather_than_run_twice);
    tcase_add_test(tcase, a_failure_ends_the_run);
    tcase_add_test(tcase, a_large_feed_is_kept);
    tcase_add_test(tcase, empty_tensors_cross_between_parts);
    if (on_tfd()) // in libtensorflow the two race
        tcase_add_test(tcase, a_read_does_not_wait_for_the_part_that_uses_it);
    tcase_add_test(tcase, a_write_reaches_one_copy_of_a_saved_model);
    if (on_tfd()) {
        tcase_add_test(tcase, a_restart_loses_the_run_and_not_the_session);
        tcase_add_test(tcase, a_run_stays_with_the_parent_of_a_fork);
    }
    Suite *suite = suite_create("partial runs");
    suite_add_tcase(suite, tcase);
    return suite;
}
