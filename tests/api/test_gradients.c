// What tfd's gradients promise beyond libtensorflow's: misuse, atomic failure, restarts and calls.
#include <stdio.h>
#include <unistd.h>

#include "support/building.h"
#include "support/daemon.h"
#include "support/stats.h"
#include "support/suite.h"

static TF_Output x, cube;

static TF_Output add_cube(TF_Graph *in, TF_Output base) {
    return add_op(in, "Mul", "cube", OUTPUTS(base, add_op(in, "Square", "square", &base, 1)));
}

static void setup(void) {
    building_setup();
    x = add_placeholder(graph, "x", TF_FLOAT, SCALAR);
    cube = add_cube(graph, x);
}

static TF_Output gradient_by_x(TF_Output y) {
    TF_Output gradient = {0};
    TF_AddGradients(graph, &y, 1, &x, 1, NULL, status, &gradient);
    return gradient;
}

static void assert_at_two(TF_Output output, float expected) {
    assert_ok(status);
    TF_Session *session = open_session(graph);
    TF_Tensor *two = make_floats(FLOATS(2), SCALAR), *result = NULL;
    TF_SessionRun(session, NULL, &x, &two, 1, &output, &result, 1, NULL, 0, NULL, status);
    assert_ok(status);
    assert_floats(result, &expected, SCALAR);
    TF_DeleteTensor(two);
    TF_DeleteTensor(result);
    close_session(session);
}

START_TEST(misuse_gives_a_status) {
    TF_Graph *other = TF_NewGraph();
    TF_Output foreign = add_int(other, "foreign", 1), result;
    TF_AddGradients(NULL, &cube, 1, &x, 1, NULL, status, &result);
    assert_status(status, TF_INVALID_ARGUMENT, "NULL");
    TF_AddGradients(graph, NULL, 1, &x, 1, NULL, status, &result);
    assert_status(status, TF_INVALID_ARGUMENT, "y is NULL");
    TF_AddGradients(graph, &cube, 1, &x, -1, NULL, status, &result);
    assert_status(status, TF_INVALID_ARGUMENT, "negative");
    TF_AddGradients(graph, &cube, 1, &x, 1, NULL, status, NULL);
    assert_status(status, TF_INVALID_ARGUMENT, "dy is NULL");
    TF_AddGradients(graph, &cube, 1, &x, 1, &foreign, status, &result);
    assert_status(status, TF_INVALID_ARGUMENT, "dx 0");
    gradient_by_x((TF_Output){NULL, 0});
    assert_status(status, TF_INVALID_ARGUMENT, "y 0");
    gradient_by_x((TF_Output){cube.oper, 1});
    assert_status(status, TF_OUT_OF_RANGE, "cube");
    TF_AddGradients(graph, &cube, 1, NULL, 0, NULL, status, NULL);
    assert_ok(status);
    TF_DeleteGraph(other);
}

START_TEST(a_failure_adds_nothing) {
    TF_Output integer = add_int(graph, "integer", 1), result;
    TF_Output ruleless = add_op(graph, "NextAfter", "next", OUTPUTS(cube, x));
    TF_Output y = add_op(graph, "Exp", "y", &ruleless, 1);
    size_t count = count_operations(graph);
    gradient_by_x(y);
    assert_status(status, TF_NOT_FOUND, "'next'");
    TF_AddGradients(graph, &cube, 1, &x, 1, &integer, status, &result);
    assert_status(status, TF_INVALID_ARGUMENT, "int32");
    TF_AddGradientsWithPrefix(graph, "no spaces", &cube, 1, &x, 1, NULL, status, &result);
    assert_status(status, TF_INVALID_ARGUMENT, "valid node name");
    ck_assert_uint_eq(count_operations(graph), count);
    result = gradient_by_x(cube);
    assert_at_two(result, 12);
    ck_assert_str_eq(TF_OperationName(result.oper), "gradients/AddN");
}

START_TEST(an_edited_graph_is_followed_or_refused) {
    TF_Output later = add_op(graph, "Neg", "later", &x, 1);
    TF_UpdateEdge(graph, later, (TF_Input){cube.oper, 0}, status);
    assert_at_two(gradient_by_x(cube), -12);
    TF_UpdateEdge(graph, cube, (TF_Input){later.oper, 0}, status);
    gradient_by_x(cube);
    assert_status(status, TF_INVALID_ARGUMENT, "cycle");
}

// The loop multiplies by x, which reaches its result only along the edge that closes it.
START_TEST(a_loop_is_never_passed_over) {
    TF_Output one = add_const(graph, "one", make_floats(FLOATS(1), SCALAR)), results[2];
    TF_WhileParams loop = TF_NewWhile(graph, OUTPUTS(one, x), status);
    loop.name = "loop";
    loop.cond_output = add_op(loop.cond_graph, "Less", "less", loop.cond_inputs, 2);
    loop.body_outputs[0] = add_op(loop.body_graph, "Mul", "times", loop.body_inputs, 2);
    loop.body_outputs[1] = loop.body_inputs[1];
    TF_FinishWhile(&loop, status, results);
    assert_ok(status);
    gradient_by_x(add_op(graph, "Mul", "through", OUTPUTS(results[0], x)));
    assert_status(status, TF_NOT_FOUND, "Exit");
    TF_Output fixed = add_op(graph, "StopGradient", "fixed", results, 1);
    assert_at_two(gradient_by_x(add_op(graph, "Mul", "beside", OUTPUTS(fixed, x))), 2);
}

START_TEST(a_long_chain_needs_no_stack) {
    TF_Output y = x;
    for (int i = 0; i < 5001; i++) {
        char name[16];
        snprintf(name, sizeof name, "link%d", i);
        y = add_op(graph, "Neg", name, &y, 1);
    }
    assert_at_two(gradient_by_x(y), -1);
}

START_TEST(gradients_outlive_a_restart_and_a_fork) {
    TF_Output slope = gradient_by_x(cube);
    daemon_restart();
    assert_at_two(slope, 12);
    daemon_restart();
    TF_Output bend = gradient_by_x(add_op(graph, "Mul", "product", OUTPUTS(slope, x)));
    pid_t child = fork();
    if (child == 0) {
        assert_at_two(bend, 36);
        assert_at_two(gradient_by_x(bend), 36);
        _exit(0);
    }
    assert_child_succeeds(child);
    assert_at_two(bend, 36);
}

static TF_Function *function_of(TF_Graph *body, const char *name, const TF_Output *inputs,
                                int count, TF_Output result) {
    TF_Function *function = TF_GraphToFunction(body, name, 0, -1, NULL, count, inputs, 1, &result,
                                               NULL, NULL, NULL, status);
    assert_ok(status);
    TF_DeleteGraph(body);
    return function;
}

// Takes over both functions, of which `gradient` may be NULL.
static TF_Output add_call(const char *name, TF_Function *function, TF_Function *gradient) {
    TF_GraphCopyFunction(graph, function, gradient, status);
    assert_ok(status);
    TF_DeleteFunction(function);
    TF_DeleteFunction(gradient);
    return add_op(graph, name, "call", &x, 1);
}

START_TEST(a_function_is_differentiated_unless_it_has_a_gradient) {
    TF_Graph *body = TF_NewGraph();
    TF_Output in[2] = {add_placeholder(body, "in", TF_FLOAT, SCALAR)};
    TF_Function *function = function_of(body, "f", in, 1, add_cube(body, in[0])), *gradient = NULL;
    if (_i) {
        body = TF_NewGraph();
        in[0] = add_placeholder(body, "in", TF_FLOAT, SCALAR);
        in[1] = add_placeholder(body, "dy", TF_FLOAT, SCALAR);
        gradient = function_of(body, "g", in, 2, add_op(body, "Sub", "difference", in, 2));
    }
    assert_at_two(gradient_by_x(add_call("f", function, gradient)), _i ? 1 : 12);
}

// The function `fN`, which cubes by way of calls N deep. The graph gets those that it calls.
static TF_Function *nest_calls(int depth) {
    TF_Function *inner = NULL;
    for (int i = 0; i <= depth; i++) {
        TF_Graph *body = TF_NewGraph();
        TF_Output in = add_placeholder(body, "in", TF_FLOAT, SCALAR);
        if (inner) {
            TF_GraphCopyFunction(graph, inner, NULL, status);
            assert_ok(status);
            TF_GraphCopyFunction(body, inner, NULL, status);
            assert_ok(status);
        }
        TF_Output result =
            inner ? add_op(body, TF_FunctionName(inner), "inner", &in, 1) : add_cube(body, in);
        char name[16];
        snprintf(name, sizeof name, "f%d", i);
        TF_DeleteFunction(inner);
        inner = function_of(body, name, &in, 1, result);
    }
    return inner;
}

START_TEST(calls_nest_64_deep_within_a_function) {
    assert_at_two(gradient_by_x(add_call("f64", nest_calls(64), NULL)), 12);
}

START_TEST(deeper_calls_are_refused) {
    TF_Output call = add_call("f65", nest_calls(65), NULL);
    assert_at_two(call, 8);
    gradient_by_x(call);
    assert_status(status, TF_UNIMPLEMENTED, "nest more than 64 deep");
}

START_TEST(a_function_that_draws_numbers_is_refused) {
    TF_Graph *body = TF_NewGraph();
    TF_Output in = add_placeholder(body, "in", TF_FLOAT, SCALAR);
    TF_OperationDescription *noise =
        describe(body, "RandomUniform", "noise", OUTPUTS(add_op(body, "Shape", "shape", &in, 1)));
    TF_SetAttrType(noise, "dtype", TF_FLOAT);
    TF_Output result = add_op(body, "Mul", "result", OUTPUTS(in, finish(noise)));
    gradient_by_x(add_call("f", function_of(body, "f", &in, 1, result), NULL));
    assert_status(status, TF_UNIMPLEMENTED, "'noise'");
}

// Its signature is y = x @ w + b, through nested functions, with w = [[1, 2], [3, 4]].
START_TEST(a_saved_model_is_tuned_through_its_signature) {
    TestModel model = open_saved_model("tests/models/tf2");
    TF_Output y = find_output(model.graph, "StatefulPartitionedCall"), gradients[2];
    TF_Output xs[] = {find_output(model.graph, "serve_x"),
                      TF_OperationInput((TF_Input){y.oper, 1})};
    TF_AddGradients(model.graph, &y, 1, xs, 2, NULL, status, gradients);
    assert_ok(status);
    add_op(model.graph, "Identity", "dx", gradients, 1);
    TF_Output rate = add_const(model.graph, "rate", make_floats(FLOATS(1), SCALAR));
    const TF_Operation *step = add_op(model.graph, "ResourceApplyGradientDescent", "step",
                                      OUTPUTS(xs[1], rate, gradients[1]))
                                   .oper;

    // The step does not reach the gradient that its own run computes.
    TF_Tensor *input = make_floats(FLOATS(1, 2), DIMS(1, 2)), *dx = NULL;
    TF_SessionRun(model.session, NULL, xs, &input, 1, gradients, &dx, 1, &step, 1, NULL, status);
    assert_ok(status);
    assert_floats(dx, FLOATS(3, 7), DIMS(1, 2));
    TF_DeleteTensor(dx);
    dx = must_fetch(&model, "dx", FEEDS({"serve_x", input}));
    assert_floats(dx, FLOATS(1, 3), DIMS(1, 2));
    TF_DeleteTensor(dx);
    TF_DeleteTensor(input);
    close_test_model(&model);
}

Suite *test_suite(void) {
    TCase *tcase = tcase_create("gradients");
    tcase_add_checked_fixture(tcase, setup, building_teardown);
    tcase_add_test(tcase, misuse_gives_a_status);
    tcase_add_test(tcase, a_failure_adds_nothing);
    tcase_add_test(tcase, an_edited_graph_is_followed_or_refused);
    tcase_add_test(tcase, a_loop_is_never_passed_over);
    tcase_add_test(tcase, a_long_chain_needs_no_stack);
    tcase_add_test(tcase, gradients_outlive_a_restart_and_a_fork);
    tcase_add_loop_test(tcase, a_function_is_differentiated_unless_it_has_a_gradient, 0, 2);
    tcase_add_test(tcase, calls_nest_64_deep_within_a_function);
    tcase_add_test(tcase, deeper_calls_are_refused);
    tcase_add_test(tcase, a_function_that_draws_numbers_is_refused);
    tcase_add_test(tcase, a_saved_model_is_tuned_through_its_signature);
    Suite *suite = suite_create("gradients");
    suite_add_tcase(suite, tcase);
    return suite;
}
