// What TF_AddGradients does apart from calculus: names, errors, ties and variables.
#include "support/building.h"
#include "support/reference.h"
#include "support/suite.h"

static TF_Output x, square; // x is [1, 2, 3]

static TF_Output add_floats(const char *name, const float *values, const int64_t *dims, int rank) {
    return add_const(graph, name, make_floats(values, dims, rank));
}

static void setup(void) {
    building_setup();
    x = add_floats("x", FLOATS(1, 2, 3), DIMS(3));
    square = add_op(graph, "Square", "square", OUTPUTS(x));
}

static TF_Output gradient_of(TF_Output y, TF_Output by) {
    TF_Output gradient = {0};
    TF_AddGradients(graph, &y, 1, &by, 1, NULL, status, &gradient);
    return gradient;
}

static void assert_fetches(TF_Session *session, TF_Output output, const float *values,
                           const int64_t *dims, int rank) {
    assert_ok(status);
    TF_Tensor *result = NULL;
    TF_SessionRun(session, NULL, NULL, NULL, 0, &output, &result, 1, NULL, 0, NULL, status);
    assert_ok(status);
    assert_floats(result, values, dims, rank);
    TF_DeleteTensor(result);
}

static void assert_computes(TF_Output output, const float *values, const int64_t *dims, int rank) {
    assert_ok(status);
    TF_Session *session = open_session(graph);
    assert_fetches(session, output, values, dims, rank);
    close_session(session);
}

static void assert_name(TF_Output output, const char *name) {
    assert_ok(status);
    ck_assert_str_eq(TF_OperationName(output.oper), name);
}

START_TEST(ys_are_summed_with_their_weights) {
    TF_Output fourth = add_op(graph, "Square", "fourth", OUTPUTS(square)), gradients[2];
    TF_AddGradients(graph, OUTPUTS(square, fourth), OUTPUTS(x), NULL, status, gradients);
    assert_computes(gradients[0], FLOATS(6, 36, 114), DIMS(3));
    TF_AddGradients(graph, OUTPUTS(square, fourth), OUTPUTS(x, square), NULL, status, gradients);
    if (on_tfd()) // libtensorflow loses a term when an x is also a y
        assert_computes(gradients[1], FLOATS(3, 9, 19), DIMS(3));
    TF_Output weights[] = {add_floats("weights", FLOATS(1, 0, -1), DIMS(3)), x};
    TF_AddGradients(graph, OUTPUTS(square, fourth), OUTPUTS(x), weights, status, gradients);
    assert_computes(gradients[0], FLOATS(6, 64, 318), DIMS(3));
    assert_static_shape(graph, gradients[0], DIMS(3));
}

START_TEST(y_may_be_x) {
    TF_Output gradient = gradient_of(x, x);
    assert_name(gradient, "gradients/OnesLike");
    assert_computes(gradient, FLOATS(1, 1, 1), DIMS(3));
    TF_AddGradients(graph, &x, 1, &x, 1, &square, status, &gradient);
    assert_ok(status);
    assert_same_output(gradient, square);
}

START_TEST(names_take_the_first_free_prefix) {
    TF_Output y = add_op(graph, "Tanh", "gradients_1/tanh", OUTPUTS(x));
    assert_name(gradient_of(y, x), "gradients/TanhGrad");
    assert_name(gradient_of(y, x), "gradients_2/TanhGrad");
    y = add_op(graph, "Tanh", "gradients_3", OUTPUTS(y));
    assert_name(gradient_of(y, x), "gradients_4/TanhGrad_1");
}

START_TEST(a_given_prefix_must_be_free) {
    TF_Output y = add_op(graph, "Tanh", "outer/inner/tanh", OUTPUTS(x)), gradient;
    static const char *const taken[] = {"x", "outer", "outer/inner", "outer/inner/tanh"};
    for (size_t i = 0; i < sizeof taken / sizeof *taken; i++) {
        TF_AddGradientsWithPrefix(graph, taken[i], &y, 1, &x, 1, NULL, status, &gradient);
        assert_status(status, TF_INVALID_ARGUMENT, "conflicts with");
    }
    TF_SetStatus(status, TF_OK, ""); // libtensorflow adds nothing while it holds an error
    TF_AddGradientsWithPrefix(graph, "outer/in", &y, 1, &x, 1, NULL, status, &gradient);
    assert_name(gradient, "outer/in/TanhGrad");
    if (!on_tfd())
        return;
    TF_AddGradientsWithPrefix(graph, "", &y, 1, &x, 1, NULL, status, &gradient);
    assert_name(gradient, "TanhGrad");
    TF_AddGradientsWithPrefix(graph, "", &y, 1, &x, 1, NULL, status, &gradient);
    assert_name(gradient, "TanhGrad_1");
}

START_TEST(an_x_must_lead_to_a_y) {
    gradient_of(square, add_floats("other", FLOATS(1), SCALAR));
    assert_status(status, TF_INVALID_ARGUMENT, "unreachable");
    gradient_of(x, square);
    assert_status(status, TF_INVALID_ARGUMENT, "'square'");
}

START_TEST(an_op_needs_a_rule_only_if_a_gradient_meets_it) {
    TF_Output place = add_op(graph, "ArgMax", "place", OUTPUTS(x, add_int(graph, "axis", 0)));
    gradient_of(place, x);
    assert_status(status, TF_NOT_FOUND, "No gradient defined for op: ArgMax");

    TF_Output none = gradient_of(add_op(graph, "StopGradient", "stop", OUTPUTS(place)), x);
    assert_ok(status);
    assert_same_output(none, (TF_Output){NULL, -1});

    TF_OperationDescription *cast = describe(graph, "Cast", "cast", OUTPUTS(place));
    TF_SetAttrType(cast, "DstT", TF_FLOAT);
    TF_Output y = add_op(graph, "Mul", "y", OUTPUTS(x, finish(cast)));
    assert_computes(gradient_of(y, x), FLOATS(2, 2, 2), DIMS(3));
}

START_TEST(an_unused_output_counts_as_zero) {
    TF_OperationDescription *unpack = describe(graph, "Unpack", "unpack", OUTPUTS(square));
    TF_SetAttrInt(unpack, "num", 3);
    assert_computes(gradient_of((TF_Output){finish(unpack).oper, 1}, x), FLOATS(0, 4, 0), DIMS(3));
}

START_TEST(ties_and_zeros_are_settled_alike) {
    TF_Output axis = add_int(graph, "axis", 0), two = add_floats("two", FLOATS(2), SCALAR);
    TF_Output low = add_op(graph, "Minimum", "low", OUTPUTS(x, two));
    assert_computes(gradient_of(low, x), FLOATS(1, 1, 0), DIMS(3));
    assert_computes(gradient_of(low, two), FLOATS(1), SCALAR);
    TF_Output most = add_op(graph, "Max", "most", OUTPUTS(low, axis));
    assert_computes(gradient_of(most, low), FLOATS(0, 0.5F, 0.5F), DIMS(3));

    TF_Output centred = add_op(graph, "Sub", "centred", OUTPUTS(x, two));
    TF_Output product = add_op(graph, "Prod", "product", OUTPUTS(centred, axis));
    assert_computes(gradient_of(product, x), FLOATS(0, -1, 0), DIMS(3));
    assert_computes(gradient_of(add_op(graph, "Relu", "relu", &centred, 1), x), FLOATS(0, 0, 1),
                    DIMS(3));
    assert_computes(gradient_of(add_op(graph, "Abs", "abs", &centred, 1), x), FLOATS(-1, 0, 1),
                    DIMS(3));
    TF_Output power = add_op(graph, "Pow", "power", OUTPUTS(centred, two));
    assert_computes(gradient_of(power, two), FLOATS(0), SCALAR);
}

static void run_target(TF_Session *session, TF_Output target) {
    const TF_Operation *oper = target.oper;
    TF_SessionRun(session, NULL, NULL, NULL, 0, NULL, NULL, 0, &oper, 1, NULL, status);
    assert_ok(status);
}

START_TEST(a_variable_descends_its_gradient) {
    bool is_resource = _i;
    TF_OperationDescription *node =
        describe(graph, is_resource ? "VarHandleOp" : "VariableV2", "v", NULL, 0);
    TF_SetAttrType(node, "dtype", TF_FLOAT);
    TF_SetAttrShape(node, "shape", DIMS(3));
    TF_Output variable = finish(node), value = variable;
    if (is_resource) {
        node = describe(graph, "ReadVariableOp", "read", OUTPUTS(variable));
        TF_SetAttrType(node, "dtype", TF_FLOAT);
        value = finish(node);
    }
    TF_Session *session = open_session(graph);
    run_target(session, add_op(graph, is_resource ? "AssignVariableOp" : "Assign", "set",
                               OUTPUTS(variable, x)));
    TF_Output gradient = gradient_of(add_op(graph, "Mul", "loss", OUTPUTS(value, value)), variable);
    assert_fetches(session, gradient, FLOATS(2, 4, 6), DIMS(3));
    TF_Output step =
        add_op(graph, is_resource ? "ResourceApplyGradientDescent" : "ApplyGradientDescent", "step",
               OUTPUTS(variable, add_floats("rate", FLOATS(0.25F), SCALAR), gradient));
    run_target(session, step);
    run_target(session, step);
    assert_fetches(session, value, FLOATS(0.25F, 0.5F, 0.75F), DIMS(3));
    if (is_resource && on_tfd()) {
        TF_Output rows =
            add_const(graph, "rows", make_tensor(TF_INT32, (int32_t[]){2, 0, 2}, DIMS(3)));
        node = describe(graph, "ResourceGather", "gather", OUTPUTS(variable, rows));
        TF_SetAttrType(node, "dtype", TF_FLOAT);
        assert_fetches(session, gradient_of(finish(node), variable), FLOATS(1, 0, 2), DIMS(3));
    }
    close_session(session);
}

Suite *test_suite(void) {
    TCase *tcase = tcase_create("gradients");
    tcase_add_checked_fixture(tcase, setup, building_teardown);
    tcase_add_test(tcase, ys_are_summed_with_their_weights);
    tcase_add_test(tcase, y_may_be_x);
    tcase_add_test(tcase, names_take_the_first_free_prefix);
    tcase_add_test(tcase, a_given_prefix_must_be_free);
    tcase_add_test(tcase, an_x_must_lead_to_a_y);
    tcase_add_test(tcase, an_op_needs_a_rule_only_if_a_gradient_meets_it);
    tcase_add_test(tcase, an_unused_output_counts_as_zero);
    tcase_add_test(tcase, ties_and_zeros_are_settled_alike);
    tcase_add_loop_test(tcase, a_variable_descends_its_gradient, 0, 2);
    Suite *suite = suite_create("gradients");
    suite_add_tcase(suite, tcase);
    return suite;
}
