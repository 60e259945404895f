// Building a graph operation by operation.
#include <stdio.h>

#include "support/building.h"
#include "support/suite.h"

START_TEST(built_graph_runs) {
    TF_Output x = add_placeholder(graph, "x", TF_FLOAT, DIMS(-1, 2));
    TF_Output w = add_const(graph, "w", make_floats(FLOATS(1, 2, 3, 4, 5, 6), DIMS(2, 3)));
    TF_Output y = add_op(graph, "MatMul", "y", OUTPUTS(x, w));
    ck_assert_str_eq(TF_OperationName(y.oper), "y");
    ck_assert_ptr_eq(TF_GraphOperationByName(graph, "y"), y.oper);
    ck_assert_int_eq(TF_OperationOutputType(y), TF_FLOAT);
    assert_same_output(TF_OperationInput((TF_Input){y.oper, 1}), w);
    assert_static_shape(graph, y, DIMS(-1, 3));

    TestModel model = {graph, open_session(graph)};
    TF_Tensor *fed = make_floats(FLOATS(1, 10), DIMS(1, 2));
    TF_Tensor *result = must_fetch(&model, "y", FEEDS({"x", fed}));
    assert_floats(result, FLOATS(41, 52, 63), DIMS(1, 3));
    TF_DeleteTensor(fed);
    TF_DeleteTensor(result);
    close_session(model.session);
}

START_TEST(next_run_sees_new_operations) {
    TF_Session *session = open_session(graph);
    TF_Output two = add_int(graph, "two", 2);
    ck_assert_int_eq(fetch_int(session, two), 2);
    ck_assert_int_eq(fetch_int(session, add_op(graph, "Square", "four", OUTPUTS(two))), 4);
    TF_Output negative = add_op(graph, "Neg", "negative", OUTPUTS(two));
    TF_ExtendSession(session, status);
    assert_ok(status);
    ck_assert_int_eq(fetch_int(session, negative), -2);
    close_session(session);
}

START_TEST(lists_set_their_own_attributes) {
    TF_Output a = add_const(graph, "a", make_floats(FLOATS(1, 2), DIMS(2)));
    TF_Output axis = add_int(graph, "axis", 0);
    TF_OperationDescription *description = TF_NewOperation(graph, "ConcatV2", "joined");
    TF_AddInputList(description, OUTPUTS(a, a, a));
    TF_AddInput(description, axis);
    TF_Output joined = finish(description);
    assert_static_shape(graph, joined, DIMS(6));
    ck_assert_int_eq(TF_OperationInputListLength(joined.oper, "values", status), 3);
    ck_assert_int_eq(TF_OperationInputListLength(joined.oper, "axis", status), 1);
    ck_assert_int_eq(TF_OperationInputListLength(joined.oper, "output", status), -1);
    assert_status(status, TF_INVALID_ARGUMENT, "output");

    description = TF_NewOperation(graph, "IdentityN", "both");
    TF_AddInputList(description, OUTPUTS(a, axis));
    TF_Operation *both = finish(description).oper;
    ck_assert_int_eq(TF_OperationOutputListLength(both, "output", status), 2);
    ck_assert_int_eq(TF_OperationOutputType((TF_Output){both, 1}), TF_INT32);
}

START_TEST(control_inputs_device_and_colocation_are_kept) {
    TF_Operation *b = add_int(graph, "b", 1).oper, *a = add_int(graph, "a", 1).oper;
    TF_OperationDescription *description = TF_NewOperation(graph, "NoOp", "after");
    TF_SetDevice(description, "/cpu:0");
    TF_Operation *const mentioned[] = {b, a, b};
    for (int i = 0; i < 3; i++) {
        TF_AddControlInput(description, mentioned[i]);
        TF_ColocateWith(description, mentioned[i]);
    }
    TF_Operation *after = finish(description).oper, *follower = NULL;
    ck_assert_str_eq(TF_OperationDevice(after), "/cpu:0");
    ck_assert_int_eq(TF_OperationNumControlInputs(after), 2);
    ck_assert_int_eq(TF_OperationGetControlOutputs(b, &follower, 1), 1);
    ck_assert_ptr_eq(follower, after);
    TF_Buffer *value = TF_NewBuffer();
    TF_OperationGetAttrValueProto(after, "_class", value, status);
    assert_bytes(value, PROTO("\n\x10\x12\6loc:@a\x12\6loc:@b"));
}

START_TEST(mistakes_come_at_finish_and_add_nothing) {
    TF_Output one = add_int(graph, "one", 1);
    TF_Output row = add_const(graph, "row", make_floats(FLOATS(1, 2), DIMS(1, 2)));
    TF_OperationDescription *wrong[] = {
        describe(graph, "NoSuchOp", "n", NULL, 0),
        describe(graph, "Neg", "one", OUTPUTS(one)),
        describe(graph, "Add", "n", OUTPUTS(one, row)),
        describe(graph, "Add", "n", OUTPUTS(one)),
        describe(graph, "Neg", "n", OUTPUTS(one, one)),
        describe(graph, "Neg", "n", OUTPUTS({one.oper, 1})),
        describe(graph, "Neg", "n", OUTPUTS({NULL, 0})),
        describe(graph, "Sqrt", "n", OUTPUTS(one)),
        describe(graph, "AddN", "n", OUTPUTS(one)),
        describe(graph, "Placeholder", "n", NULL, 0),
        describe(graph, "Assign", "n", OUTPUTS(one, one)),
        describe(graph, "MatMul", "n", OUTPUTS(row, row)),
    };
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        assert_unfinished(wrong[i], TF_INVALID_ARGUMENT);
    ck_assert_uint_eq(count_operations(graph), 2);
    ck_assert_int_eq(TF_OperationOutputNumConsumers(row), 0);
    ck_assert_int_eq(compute_int(graph, add_op(graph, "Neg", "n", OUTPUTS(one))), -1);
}

START_TEST(attributes_must_agree_with_the_op_and_the_inputs) {
    TF_Output one = add_int(graph, "one", 1);
    TF_OperationDescription *description = TF_NewOperation(graph, "Neg", "list");
    TF_AddInputList(description, OUTPUTS(one));
    assert_unfinished(description, TF_INVALID_ARGUMENT);

    description = TF_NewOperation(graph, "AddN", "count");
    TF_AddInputList(description, OUTPUTS(one, one));
    TF_SetAttrInt(description, "N", 3);
    assert_unfinished(description, TF_INVALID_ARGUMENT);

    description = describe(graph, "Cast", "kind", OUTPUTS(one));
    TF_SetAttrInt(description, "DstT", TF_FLOAT);
    assert_unfinished(description, TF_INVALID_ARGUMENT);

    description = describe(graph, "Cast", "twice", OUTPUTS(one));
    TF_SetAttrType(description, "DstT", TF_FLOAT);
    TF_SetAttrType(description, "DstT", TF_DOUBLE);
    assert_unfinished(description, TF_INVALID_ARGUMENT);
}

static bool evaluates_to(TF_Output output, int32_t expected) {
    TF_Tensor *value = NULL;
    bool is_constant = TF_TryEvaluateConstant(graph, output, &value, status);
    assert_ok(status);
    if (is_constant)
        ck_assert_int_eq(*(int32_t *)TF_TensorData(value), expected);
    TF_DeleteTensor(value);
    return is_constant;
}

START_TEST(constants_are_evaluated) {
    TF_Output size = add_const(graph, "size", make_tensor(TF_INT32, (int32_t[]){1000}, DIMS(1)));
    TF_Output threes = add_op(graph, "Fill", "threes", OUTPUTS(size, add_int(graph, "three", 3)));
    TF_Output sum = add_op(graph, "Sum", "sum", OUTPUTS(threes, add_int(graph, "axis", 0)));
    TF_Output x = add_placeholder(graph, "x", TF_INT32, DIMS(5));
    ck_assert(evaluates_to(size, 1000));
    ck_assert(evaluates_to(sum, 3000));
    ck_assert(evaluates_to(add_op(graph, "Size", "count", OUTPUTS(x)), 5));
    ck_assert(!evaluates_to(x, 0));
    ck_assert(!evaluates_to(add_op(graph, "Add", "unknown", OUTPUTS(sum, x)), 0));
}

START_TEST(large_graph_is_built_and_walked) {
    enum {
        COUNT = 100000
    };
    TF_Output one = add_int(graph, "one", 1), last = one;
    for (int i = 0; i < COUNT; i++) {
        char name[16];
        snprintf(name, sizeof name, "n%d", i);
        last = add_op(graph, "AddV2", name, OUTPUTS(last, one));
    }
    ck_assert_int_eq(TF_OperationOutputNumConsumers(one), COUNT + 1);
    int length = 0;
    for (; last.oper != one.oper; last = TF_OperationInput((TF_Input){last.oper, 0})) {
        TF_DataType type = 0;
        TF_OperationGetAttrType(last.oper, "T", &type, status);
        length += type == TF_INT32;
    }
    ck_assert_int_eq(length, COUNT);
}

START_TEST(the_locked_calls_build_alike) {
    TF_Output given[] = {add_int(graph, "seven", 7), add_int(graph, "two", 2)}, found[2];
    TF_OperationDescription *description = TF_NewOperationLocked(graph, "Sub", "difference");
    TF_AddInput(description, given[0]);
    TF_AddInput(description, given[1]);
    TF_Operation *difference = TF_FinishOperationLocked(description, status);
    assert_ok(status);
    TF_OperationAllInputs(difference, found, 2);
    assert_same_output(found[0], given[0]);
    assert_same_output(found[1], given[1]);
    ck_assert_int_eq(compute_int(graph, (TF_Output){difference, 0}), 5);
}

START_TEST(colocation_as_an_attribute_replaces_what_came_before) {
    add_int(graph, "b", 1);
    TF_OperationDescription *description = TF_NewOperation(graph, "NoOp", "after");
    TF_ColocateWith(description, add_int(graph, "a", 1).oper);
    TF_SetAttrValueProto(description, "_class", "\x18\1", 2, status);
    assert_status(status, TF_INVALID_ARGUMENT, "_class");
    const TF_Buffer *with_b = PROTO("\n\x08\x12\6loc:@b");
    TF_SetAttrValueProto(description, "_class", with_b->data, with_b->length, status);
    assert_ok(status);
    TF_Buffer *value = TF_NewBuffer();
    TF_OperationGetAttrValueProto(finish(description).oper, "_class", value, status);
    assert_bytes(value, with_b);
}

Suite *test_suite(void) {
    TCase *tcase = tcase_create("building");
    tcase_add_checked_fixture(tcase, building_setup, building_teardown);
    tcase_add_test(tcase, built_graph_runs);
    tcase_add_test(tcase, the_locked_calls_build_alike);
    tcase_add_test(tcase, next_run_sees_new_operations);
    tcase_add_test(tcase, lists_set_their_own_attributes);
    tcase_add_test(tcase, control_inputs_device_and_colocation_are_kept);
    tcase_add_test(tcase, mistakes_come_at_finish_and_add_nothing);
    tcase_add_test(tcase, attributes_must_agree_with_the_op_and_the_inputs);
    tcase_add_test(tcase, constants_are_evaluated);
    tcase_add_test(tcase, large_graph_is_built_and_walked);
    tcase_add_test(tcase, colocation_as_an_attribute_replaces_what_came_before);
    Suite *suite = suite_create("building");
    suite_add_tcase(suite, tcase);
    return suite;
}
