// Functions, and loops.
#include <stdio.h>
#include <stdlib.h>

#include "support/building.h"
#include "support/reference.h"
#include "support/suite.h"
#include "tensorflow/c/c_api_experimental.h"

static TF_Graph *body; // difference = In/A - b, and square = difference ** 2
static TF_Output arguments[2], difference, square;

static void setup(void) {
    building_setup();
    body = TF_NewGraph();
    arguments[0] = add_placeholder(body, "In/A", TF_INT32, SCALAR);
    arguments[1] = add_placeholder(body, "b", TF_INT32, SCALAR);
    difference = add_op(body, "Sub", "difference", arguments, 2);
    square = add_op(body, "Square", "square", OUTPUTS(difference));
}

static void teardown(void) {
    TF_DeleteGraph(body);
    building_teardown();
}

static TF_Function *try_function(const char *name, const TF_Output *inputs, int input_count,
                                 const TF_Output *outputs, int output_count) {
    return TF_GraphToFunction(body, name, 0, -1, NULL, input_count, inputs, output_count, outputs,
                              NULL, NULL, NULL, status);
}

static void install(TF_Graph *in, TF_Function *function) {
    ck_assert_msg(function, "%s", TF_Message(status));
    TF_GraphCopyFunction(in, function, NULL, status);
    assert_ok(status);
    TF_DeleteFunction(function);
}

static TF_Buffer *definition_of(TF_Function *function) {
    ck_assert_msg(function, "%s", TF_Message(status));
    TF_Buffer *definition = TF_NewBuffer();
    TF_FunctionToFunctionDef(function, definition, status);
    assert_ok(status);
    return definition;
}

START_TEST(function_is_called_as_an_op) {
    install(graph, try_function("f", arguments, 2, OUTPUTS(square, difference, arguments[1])));
    TF_Output call =
        add_op(graph, "f", "call", OUTPUTS(add_int(graph, "two", 2), add_int(graph, "seven", 7)));
    ck_assert_int_eq(compute_int(graph, call), 25);
    ck_assert_int_eq(compute_int(graph, (TF_Output){call.oper, 2}), 7);
    TF_Graph *copy = copy_graph(graph);
    ck_assert_int_eq(compute_int(copy, find_output(copy, "call:1")), -5);
    TF_DeleteGraph(copy);
}

START_TEST(names_are_tensorflows) {
    TF_Function *function = try_function("f", arguments, 2, OUTPUTS(square));
    ck_assert_str_eq(TF_FunctionName(function), "f");
    assert_holds(definition_of(function), PROTO("\n\1f\x12\x08\n\4in_a\x18\3\x12\5\n\1b\x18\3"
                                                "\x1a\n\n\6square\x18\3"));
    assert_holds(definition_of(function), PROTO("\n\x08square_0\x12\6Square\x1a\x0e"
                                                "difference:z:0"));
    assert_holds(definition_of(function), PROTO("\n\6square\x12\x0csquare_0:y:0"));
    size_t length = 0;
    char *text = TF_FunctionDebugString(function, &length);
    ck_assert(strlen(text) == length && strstr(text, "Square"));
    free(text);
    TF_DeleteFunction(function);
}

START_TEST(body_may_be_listed_and_named) {
    const TF_Operation *opers[] = {square.oper};
    TF_Function *function = TF_GraphToFunctionWithControlOutputs(
        body, "f", 1, 1, opers, 1, &difference, 1, &square, (const char *[]){"result"}, 1, opers,
        (const char *[]){"effect"}, NULL, "Squares.", status);
    assert_holds(definition_of(function), PROTO("\n\6result\x12\nsquare:y:0"));
    assert_holds(definition_of(function), PROTO("\n\6effect\x12\6square"));
    assert_holds(definition_of(function), PROTO("\x32\x08Squares."));
    char *name = strdup(TF_FunctionName(function));
    ck_assert(strncmp(name, "f_", 2) == 0 && strlen(name) > 2);
    install(graph, function);
    TF_Output call = add_op(graph, name, "call", OUTPUTS(add_int(graph, "three", 3)));
    ck_assert_int_eq(compute_int(graph, call), 9);
    free(name);
}

START_TEST(bad_outlines_are_refused) {
    ck_assert(!try_function("f", OUTPUTS(arguments[0], arguments[0]), OUTPUTS(square)));
    assert_status(status, TF_INVALID_ARGUMENT, "In/A");
    ck_assert(!try_function("f", arguments, 2, OUTPUTS({square.oper, 1})));
    assert_status(status, TF_OUT_OF_RANGE, "");
    ck_assert(!try_function("f", OUTPUTS({NULL, 0}), OUTPUTS(square)));
    assert_status(status, TF_INVALID_ARGUMENT, "");
    ck_assert(!TF_GraphToFunction(body, "f", 0, 1, (const TF_Operation *[]){square.oper}, 2,
                                  arguments, 1, &square, NULL, NULL, NULL, status));
    assert_status(status, TF_INVALID_ARGUMENT, "difference:0");
    ck_assert(!TF_GraphToFunction(body, "f", 0, -1, NULL, 2, arguments, 2, arguments,
                                  (const char *[]){"same", "same"}, NULL, NULL, status));
    assert_status(status, TF_INVALID_ARGUMENT, "same");
}

START_TEST(placeholder_becomes_an_attribute_of_the_function) {
    TF_OperationDescription *description =
        describe(body, "CheckNumerics", "unused",
                 OUTPUTS(add_const(body, "real", make_floats(FLOATS(1), SCALAR))));
    TF_SetAttrPlaceholder(description, "message", "text");
    finish(description);
    TF_Function *function = try_function("f", arguments, 2, OUTPUTS(square));
    assert_holds(definition_of(function), PROTO("\x22\x0e\n\4text\x12\6string"));
    install(graph, function);
    TF_Output one = add_int(graph, "one", 1);
    assert_unfinished(describe(graph, "f", "call", OUTPUTS(one, one)), TF_INVALID_ARGUMENT);
    description = describe(graph, "f", "call", OUTPUTS(one, add_int(graph, "four", 4)));
    TF_SetAttrString(description, "text", "!", 1);
    ck_assert_int_eq(compute_int(graph, finish(description)), 9);
}

START_TEST(definition_and_attributes_come_back) {
    TF_Function *function = try_function("f", arguments, 2, OUTPUTS(square));
    TF_FunctionSetAttrValueProto(function, "_note", "\x18\1", 2, status);
    TF_FunctionSetAttrValueProto(function, "_note", "\x18\2", 2, status);
    TF_Buffer *definition = definition_of(function), *value = TF_NewBuffer();
    TF_DeleteFunction(function);
    ck_assert(!TF_FunctionImportFunctionDef(definition->data, 5, status));
    assert_status(status, TF_INVALID_ARGUMENT, "FunctionDef");
    install(graph, TF_FunctionImportFunctionDef(definition->data, definition->length, status));
    TF_DeleteBuffer(definition);

    TF_Function *functions[2];
    ck_assert_int_eq(TF_GraphGetFunctions(graph, functions, 2, status), 1);
    TF_FunctionGetAttrValueProto(functions[0], "_none", value, status);
    assert_status(status, TF_INVALID_ARGUMENT, "_none");
    TF_FunctionGetAttrValueProto(functions[0], "_note", value, status);
    assert_bytes(value, PROTO("\x18\2"));
    TF_DeleteFunction(functions[0]);
    value = TF_NewBuffer();
    TF_GraphGetOpDef(graph, "f", value, status);
    assert_holds(value, PROTO("in_a"));
}

START_TEST(name_and_gradient_are_given_once) {
    TF_Function *f = try_function("f", arguments, 2, OUTPUTS(square));
    TF_Function *other = try_function("f", arguments, 2, OUTPUTS(difference));
    TF_Function *g = try_function("g", arguments, 2, OUTPUTS(square));
    TF_GraphCopyFunction(graph, f, g, status);
    TF_GraphCopyFunction(graph, f, g, status);
    assert_ok(status);
    TF_GraphCopyFunction(graph, other, NULL, status);
    assert_status(status, TF_INVALID_ARGUMENT, "'f'");
    TF_GraphCopyFunction(graph, f, f, status);
    assert_status(status, TF_INVALID_ARGUMENT, "gradient");
    TF_GraphCopyFunction(graph, NULL, NULL, status);
    assert_status(status, TF_INVALID_ARGUMENT, "");
    ck_assert_int_eq(TF_GraphNumFunctions(graph), 2);
    assert_holds(export_graph(graph), PROTO("\x12\6\n\1f\x12\1g"));
    TF_DeleteFunction(f);
    TF_DeleteFunction(other);
    TF_DeleteFunction(g);
}

// Loops

// Variable 0 counts up to `limit`. The caller gives variable 1 its next value. libtensorflow keeps
// the array of first values until the loop is finished.
static TF_WhileParams begin_counting(TF_Graph *in, TF_Output *first, int count, int32_t limit) {
    TF_WhileParams loop = TF_NewWhile(in, first, count, status);
    assert_ok(status);
    loop.name = "loop";
    loop.cond_output =
        add_op(loop.cond_graph, "Less", "less",
               OUTPUTS(loop.cond_inputs[0], add_int(loop.cond_graph, "limit", limit)));
    loop.body_outputs[0] = add_op(loop.body_graph, "Add", "next",
                                  OUTPUTS(loop.body_inputs[0], add_int(loop.body_graph, "one", 1)));
    return loop;
}

static TF_Output end_counting(const TF_WhileParams *loop, TF_Output next_total) {
    TF_Output outputs[2];
    loop->body_outputs[1] = next_total;
    TF_FinishWhile(loop, status, outputs);
    assert_ok(status);
    return outputs[1];
}

START_TEST(loop_runs_and_is_exported) {
    TF_WhileParams loop =
        begin_counting(graph, OUTPUTS(add_int(graph, "zero", 0), add_int(graph, "start", 100)), 5);
    TF_Output total =
        end_counting(&loop, add_op(loop.body_graph, "Add", "sum", loop.body_inputs, 2));
    ck_assert_int_eq(compute_int(graph, total), 110);
    TF_Graph *copy = copy_graph(graph);
    ck_assert_int_eq(compute_int(copy, find_output(copy, TF_OperationName(total.oper))), 110);
    TF_DeleteGraph(copy);
}

START_TEST(loops_nest) {
    TF_Output zero = add_int(graph, "zero", 0);
    TF_WhileParams outer = begin_counting(graph, OUTPUTS(zero, zero), 3);
    TF_WhileParams inner = begin_counting(
        outer.body_graph, OUTPUTS(add_int(outer.body_graph, "zero", 0), outer.body_inputs[1]), 4);
    inner.name = "inner";
    TF_Output sum =
        end_counting(&inner, add_op(inner.body_graph, "Add", "sum", inner.body_inputs, 2));
    ck_assert_int_eq(compute_int(graph, end_counting(&outer, sum)), 18);
}

START_TEST(bad_loops_are_refused) {
    TF_NewWhile(graph, NULL, 0, status);
    assert_status(status, TF_INVALID_ARGUMENT, "");
    TF_Output start = add_int(graph, "start", 0), outputs[2];
    TF_WhileParams incomplete = begin_counting(graph, OUTPUTS(start, start), 1);
    TF_FinishWhile(&incomplete, status, outputs);
    assert_status(status, TF_INVALID_ARGUMENT, "");

    TF_WhileParams mistyped = TF_NewWhile(graph, &start, 1, status);
    mistyped.name = "loop";
    mistyped.cond_output = mistyped.cond_inputs[0];
    mistyped.body_outputs[0] = mistyped.body_inputs[0];
    TF_FinishWhile(&mistyped, status, outputs);
    assert_status(status, TF_INVALID_ARGUMENT, "bool");

    TF_WhileParams abandoned = TF_NewWhile(graph, &start, 1, status);
    TF_AbortWhile(&abandoned);
    if (on_tfd()) // TensorFlow keeps the start of a loop that failed
        ck_assert_uint_eq(count_operations(graph), 1);
}

// Its one node has that serialized AttrValue, under a name of four bytes.
static TF_Function *function_with_attr(const char *name, const TF_Buffer *value) {
    char bytes[64];
    int size = (int)value->length;
    int start = sprintf(bytes, "\n\3\n\1f\32%c\n\1n\22\4NoOp\52%c\n\4%s\22%c", size + 19, size + 8,
                        name, size);
    memcpy(bytes + start, value->data, value->length);
    return TF_FunctionImportFunctionDef(bytes, (size_t)start + value->length, status);
}

static TF_Code install_namesakes(const char *attr, const TF_Buffer *a, const TF_Buffer *b) {
    TF_Graph *library = TF_NewGraph();
    install(library, function_with_attr(attr, a));
    TF_Function *second = function_with_attr(attr, b);
    assert_ok(status);
    TF_GraphCopyFunction(library, second, NULL, status);
    TF_DeleteFunction(second);
    TF_DeleteGraph(library);
    return TF_GetCode(status);
}

START_TEST(namesakes_must_agree_in_all_but_internal_attributes) {
    const TF_Buffer *pairs[][2] = {
        {PROTO("\x12\1a"), PROTO("\x12\1b")},                           // strings
        {PROTO("\x18\1"), PROTO("\x18\2")},                             // integers
        {PROTO("\x25\0\0\0\x40"), PROTO("\x25\0\0\0\x41")},             // floats
        {PROTO("\x28\1"), PROTO("\x28\0")},                             // booleans
        {PROTO("\x3a\4\x12\2\x08\1"), PROTO("\x3a\4\x12\2\x08\2")},     // shapes
        {PROTO("\x42\5\x08\3\x3a\1\1"), PROTO("\x42\5\x08\3\x3a\1\2")}, // int32 tensors
        {PROTO("\x42\5\x08\7\x42\1a"), PROTO("\x42\5\x08\7\x42\1b")},   // string tensors
        {PROTO("\x52\3\n\1a"), PROTO("\x52\3\n\1b")},                   // functions
        {PROTO("\n\3\x1a\1\1"), PROTO("\n\4\x1a\2\1\1")},               // lists
    };
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        ck_assert_int_eq(install_namesakes("note", pairs[i][0], pairs[i][0]), TF_OK);
        ck_assert_int_eq(install_namesakes("note", pairs[i][0], pairs[i][1]), TF_INVALID_ARGUMENT);
        ck_assert_int_eq(install_namesakes("_own", pairs[i][0], pairs[i][1]), TF_OK);
    }
}

Suite *test_suite(void) {
    TCase *tcase = tcase_create("functions");
    tcase_add_checked_fixture(tcase, setup, teardown);
    tcase_add_test(tcase, function_is_called_as_an_op);
    tcase_add_test(tcase, names_are_tensorflows);
    tcase_add_test(tcase, body_may_be_listed_and_named);
    tcase_add_test(tcase, bad_outlines_are_refused);
    tcase_add_test(tcase, placeholder_becomes_an_attribute_of_the_function);
    tcase_add_test(tcase, definition_and_attributes_come_back);
    tcase_add_test(tcase, name_and_gradient_are_given_once);
    tcase_add_test(tcase, loop_runs_and_is_exported);
    tcase_add_test(tcase, loops_nest);
    tcase_add_test(tcase, bad_loops_are_refused);
    tcase_add_test(tcase, namesakes_must_agree_in_all_but_internal_attributes);
    Suite *suite = suite_create("functions");
    suite_add_tcase(suite, tcase);
    return suite;
}
