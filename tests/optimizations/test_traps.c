// Graphs, too particular to be drawn at random, on which a pass could do harm.
#include "optimizations/sketch.h"
#include "support/daemon.h"
#include "support/suite.h"

static Scope scope;

static void setup(void) {
    daemon_configure("user_memory = 256M");
    building_setup();
    scope = (Scope){graph};
    sketch = (Sketch){.scope = &scope};
}

// Deletes `value`, which is fed to `x`. `target` may be NULL.
static TF_Tensor *compute(TF_Output y, TF_Output x, TF_Tensor *value, const TF_Operation *target) {
    TF_Session *session = open_session(graph);
    TF_Tensor *result = NULL;
    TF_SessionRun(session, NULL, &x, &value, 1, &y, &result, 1, &target, target != NULL, NULL,
                  status);
    assert_ok(status);
    close_session(session);
    TF_DeleteTensor(value);
    return result;
}

// Weights that took the factor in would be too small for a float.
START_TEST(a_factor_does_not_wipe_out_weights) {
    Value x = feed(SHAPE(1, 1));
    Value y = binary("Mul", binary("MatMul", x, constant(SHAPE(1, 1), 2e-19F, 0)), scalar(1e-20F));
    y = binary("RealDiv", y, scalar(1e-9F));
    TF_Tensor *result = compute(y.output, x.output, make_floats(FLOATS(1e30F), DIMS(1, 1)), NULL);
    assert_floats(result, FLOATS(2), DIMS(1, 1));
    TF_DeleteTensor(result);
}
END_TEST

static TF_Output of_floats(const char *type, const char *attr, const TF_Output *inputs, int count) {
    TF_OperationDescription *description = begin(type, inputs, count);
    TF_SetAttrType(description, attr, TF_FLOAT);
    return finish(description);
}

// Input 0 counts the trips. What is drawn next goes in the body.
static TF_WhileParams begin_loop(int trips, TF_Output *inputs, int count) {
    TF_WhileParams loop = TF_NewWhile(graph, inputs, count, status);
    assert_ok(status);
    loop.name = "loop";
    scope.graph = loop.cond_graph;
    loop.cond_output = op("Less", OUTPUTS(loop.cond_inputs[0], integer(trips)));
    scope.graph = loop.body_graph;
    memcpy(loop.body_outputs, loop.body_inputs, (size_t)count * sizeof *inputs);
    loop.body_outputs[0] = op("AddV2", OUTPUTS(loop.body_inputs[0], integer(1)));
    return loop;
}

static void end_loop(const TF_WhileParams *loop, TF_Output *ret) {
    TF_FinishWhile(loop, status, ret);
    assert_ok(status);
    scope.graph = graph;
}

START_TEST(a_gathering_can_be_a_target) {
    Value x = feed(SHAPE(2));
    TF_OperationDescription *description = begin("TensorArrayV3", OUTPUTS(integer(2)));
    TF_SetAttrType(description, "dtype", TF_FLOAT);
    TF_SetAttrBool(description, "identical_element_shapes", true);
    TF_Output array = finish(description), out[4];
    TF_WhileParams loop = begin_loop(2, OUTPUTS(integer(0), array, {array.oper, 1}, x.output));
    const TF_Output *in = loop.body_inputs;
    loop.body_outputs[2] = op("TensorArrayWriteV3", OUTPUTS(in[1], in[0], in[3], in[2]));
    end_loop(&loop, out);
    TF_Output y =
        of_floats("TensorArrayGatherV3", "dtype", OUTPUTS(array, integers(DIMS(0, 1)), out[2]));
    TF_Tensor *result = compute(y, x.output, make_floats(FLOATS(1, 2), DIMS(2)), y.oper);
    assert_floats(result, FLOATS(1, 2, 1, 2), DIMS(2, 2));
    TF_DeleteTensor(result);
}
END_TEST

// The products of all rows would take 800 MB, and the loop looks at two.
START_TEST(a_sequence_of_unknown_length_is_not_blown_up) {
    TF_Output length = add_placeholder(graph, "length", TF_INT32, SCALAR), out[3];
    TF_Output steps = op("Range", OUTPUTS(integer(0), length, integer(1)));
    TF_Output rows = of_floats("Cast", "DstT", OUTPUTS(steps));
    for (int axis = 1; axis <= 2; axis++)
        rows = op("ExpandDims", OUTPUTS(rows, integer(axis)));
    TF_Output list = op("TensorListFromTensor", OUTPUTS(rows, integer(-1)));
    TF_WhileParams loop = begin_loop(2, OUTPUTS(integer(0), list, scalar(0).output));
    const TF_Output *in = loop.body_inputs;
    Value row = {
        of_floats("TensorListGetItem", "element_dtype", OUTPUTS(in[1], in[0], integer(-1)))};
    Value wide = binary("MatMul", row, constant(SHAPE(1, 4000), 1, 0));
    loop.body_outputs[2] = op("Sum", OUTPUTS(wide.output, integers(DIMS(0, 1))));
    end_loop(&loop, out);
    TF_Tensor *result = compute(out[2], length, make_int32(50000), NULL);
    assert_floats(result, FLOATS(4000), SCALAR);
    TF_DeleteTensor(result);
}
END_TEST

// Each step scales the same 4 MB of weights in its own way, as an unrolled recurrence might.
START_TEST(shared_weights_are_not_copied_for_each_factor) {
    Value x = feed(SHAPE(1, 1024)), y = x, shared = constant(SHAPE(1024, 1024), 0x1p-10F, 0);
    for (int step = 1; step <= 100; step++)
        y = binary("Mul", binary("MatMul", y, shared), scalar((float)(step + 1) / (float)step));
    y.output = op("Max", OUTPUTS(y.output, integers(DIMS(0, 1))));
    TF_Tensor *result = compute(y.output, x.output, noise(x.shape, 1, 0), NULL);
    ck_assert_float_eq_tol(*(float *)TF_TensorData(result), 101, 0.1);
    TF_DeleteTensor(result);
}
END_TEST

// Only a run can find that the reshape is wrong, by when its input has been computed.
START_TEST(a_part_of_the_wrong_size_stays_out_of_a_join) {
    Value x = {add_placeholder(graph, "x", TF_FLOAT, DIMS(-1)), SHAPE(1 << 22)};
    TF_Output any = add_placeholder(graph, "any", TF_INT32, SCALAR);
    TF_Output sizes = op("ExpandDims", OUTPUTS(any, integer(0)));
    Value part =
        reshape((Value){op("Reshape", OUTPUTS(unary("Tanh", x).output, sizes))}, SHAPE(16));
    TF_OperationDescription *join = begin("Pack", NULL, 0);
    TF_AddInputList(join, OUTPUTS(part.output, constant(SHAPE(16), 0, 1).output));
    TF_Output y = op("Sum", OUTPUTS(finish(join), integer(0)));

    TF_Session *session = open_session(graph);
    TF_Tensor *values[] = {noise(x.shape, 0, 1), make_int32(-1)}, *result = NULL;
    TF_SessionRun(session, NULL, (TF_Output[]){x.output, any}, values, 2, &y, &result, 1, NULL, 0,
                  NULL, status);
    ck_assert_int_eq(TF_GetCode(status), TF_INVALID_ARGUMENT);
    close_session(session);
    TF_DeleteTensor(values[0]);
    TF_DeleteTensor(values[1]);
}
END_TEST

static TF_Tensor *zeros(int count) {
    TF_Tensor *tensor = make_tensor(TF_INT32, NULL, DIMS(count));
    memset(TF_TensorData(tensor), 0, TF_TensorByteSize(tensor));
    return tensor;
}

// In the status's message, or 0 if that lacks the words.
static int number_after(const char *words) {
    const char *found = strstr(TF_Message(status), words);
    return found ? (int)strtol(found + strlen(words), NULL, 10) : 0;
}

// The rows that are looked up come to 400 MB.
START_TEST(a_large_batch_needs_little_memory) {
    const int rows = 100003;
    TF_Output words = add_placeholder(graph, "words", TF_INT32, DIMS(-1));
    TF_Output table = constant(SHAPE(2, 1000), 0.25F, 0).output;
    TF_Output found = op("GatherV2", OUTPUTS(table, words, integer(0)));
    TF_Output y = op("Sum", OUTPUTS(found, integer(1)));
    TF_Tensor *result = compute(y, words, zeros(rows), NULL);
    ck_assert_int_eq(TF_TensorElementCount(result), rows);
    int right = 0;
    for (int i = 0; i < rows; i++)
        right += ((const float *)TF_TensorData(result))[i] == 250;
    ck_assert_int_eq(right, rows);
    TF_DeleteTensor(result);
}
END_TEST

// Whichever thread meets which, the first is reported, and the message says how to find it.
START_TEST(a_bad_index_in_a_large_batch_can_be_found) {
    const int rows = 20000, first_bad = _i ? 9990 : 2;
    TF_Output words = add_placeholder(graph, "words", TF_INT32, DIMS(-1));
    TF_Output table = constant(SHAPE(2, 100), 1, 0).output;
    TF_Output found = add_op(graph, "GatherV2", "lookup", OUTPUTS(table, words, integer(0)));
    TF_Output y = op("Sum", OUTPUTS(found, integer(1)));
    TF_Session *session = open_session(graph);
    TF_Tensor *value = zeros(rows), *result = NULL;
    for (int i = first_bad; i < rows; i++)
        ((int32_t *)TF_TensorData(value))[i] = i;
    for (int run = 0; run < 200; run++) {
        TF_SessionRun(session, NULL, &words, &value, 1, &y, &result, 1, NULL, 0, NULL, status);
        ck_assert_int_eq(TF_GetCode(status), TF_INVALID_ARGUMENT);
        int place = number_after("from item ") + number_after("node 'lookup' (GatherV2): indices[");
        ck_assert_int_eq(place, first_bad);
    }

    memset(TF_TensorData(value), 0, TF_TensorByteSize(value));
    TF_SessionRun(session, NULL, &words, &value, 1, &y, &result, 1, NULL, 0, NULL, status);
    assert_ok(status);
    ck_assert_float_eq(((const float *)TF_TensorData(result))[rows - 1], 100);
    close_session(session);
    TF_DeleteTensor(value);
    TF_DeleteTensor(result);
}
END_TEST

START_TEST(an_absurd_batch_is_refused) {
    TF_Output x = add_placeholder(graph, "x", TF_UINT8, SCALAR);
    TF_Output size =
        add_const(graph, "size", make_tensor(TF_INT64, &(int64_t){INT64_MAX - 1}, DIMS(1)));
    TF_Output y = op("Max", OUTPUTS(op("BroadcastTo", OUTPUTS(x, size)), integer(0)));
    TF_Session *session = open_session(graph);
    TF_Tensor *value = make_tensor(TF_UINT8, &(uint8_t){1}, SCALAR), *result = NULL;
    TF_SessionRun(session, NULL, &x, &value, 1, &y, &result, 1, NULL, 0, NULL, status);
    ck_assert_int_eq(TF_GetCode(status), TF_RESOURCE_EXHAUSTED);
    close_session(session);
    TF_DeleteTensor(value);
}
END_TEST

// Beside the other, each loop would keep all its 140 MB of results.
START_TEST(long_loop_bodies_reuse_their_memory) {
    Value x = feed(SHAPE(80000));
    TF_Output ends[2];
    for (int i = 0; i < 2; i++) {
        TF_Output out[2];
        TF_WhileParams loop = begin_loop(2 + 2 * i, OUTPUTS(integer(0), x.output));
        loop.name = i ? "second" : "first";
        for (int step = 0; step < 440; step++)
            loop.body_outputs[1] =
                op("ReverseV2", OUTPUTS(loop.body_outputs[1], integers(DIMS(0))));
        end_loop(&loop, out);
        ends[i] = out[1];
    }
    TF_Output y = op("Max", OUTPUTS(op("AddV2", ends, 2), integer(0)));
    TF_Tensor *result = compute(y, x.output, noise(x.shape, 1, 0), NULL);
    assert_floats(result, FLOATS(2), SCALAR);
    TF_DeleteTensor(result);
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("traps");
    tcase_add_checked_fixture(tcase, setup, building_teardown);
    tcase_add_test(tcase, a_factor_does_not_wipe_out_weights);
    tcase_add_test(tcase, a_gathering_can_be_a_target);
    tcase_add_test(tcase, a_sequence_of_unknown_length_is_not_blown_up);
    tcase_add_test(tcase, shared_weights_are_not_copied_for_each_factor);
    tcase_add_test(tcase, a_part_of_the_wrong_size_stays_out_of_a_join);
    tcase_add_test(tcase, a_large_batch_needs_little_memory);
    tcase_add_loop_test(tcase, a_bad_index_in_a_large_batch_can_be_found, 0, 2);
    tcase_add_test(tcase, an_absurd_batch_is_refused);
    tcase_add_test(tcase, long_loop_bodies_reuse_their_memory);
    Suite *suite = suite_create("optimizations");
    suite_add_tcase(suite, tcase);
    return suite;
}
