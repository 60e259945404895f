// What an op's signature allows and its kernel does not handle is UNIMPLEMENTED, with the node and
// the op in the message. The conformance cases leave these out.
#include <stdio.h>

#include "support/building.h"
#include "support/suite.h"

enum {
    MAX_INPUTS = 6,
    MAX_SETTINGS = 6,
    MAX_ITEMS = 5,
};

// A tensor of zeros, or of empty strings.
typedef struct Operand {
    TF_DataType dtype;
    int rank;
    int64_t dims[MAX_ITEMS];
} Operand;

// An attribute: text, a type, a list of `count` integers, or else `ints[0]`.
typedef struct Setting {
    const char *name;
    const char *text;
    TF_DataType type;
    int count;
    int64_t ints[MAX_ITEMS];
} Setting;

typedef struct Refusal {
    const char *op;
    const char *reason; // a part of the message
    Operand inputs[MAX_INPUTS];
    Setting settings[MAX_SETTINGS];
} Refusal;

#define INTS(...) .count = sizeof((int[]){__VA_ARGS__}) / sizeof(int), .ints = {__VA_ARGS__}
#define IMAGES(dtype) dtype, 4, .dims = {2, 4, 4, 4}
#define VALID "padding", "VALID"

static const Refusal attributes[] = {
    {"MaxPool",
     "across the batch",
     {{IMAGES(TF_FLOAT)}},
     {{"ksize", INTS(2, 1, 1, 1)}, {"strides", INTS(2, 1, 1, 1)}, {VALID}}},
    {"MaxPool",
     "divide them evenly",
     {{IMAGES(TF_FLOAT)}},
     {{"ksize", INTS(1, 1, 1, 3)}, {"strides", INTS(1, 1, 1, 3)}, {VALID}}},
    {"AvgPool",
     "across channels",
     {{IMAGES(TF_FLOAT)}},
     {{"ksize", INTS(1, 1, 1, 2)}, {"strides", INTS(1, 1, 1, 2)}, {VALID}}},
    {"Dilation2D",
     "strides and rates",
     {{IMAGES(TF_FLOAT)}, {TF_FLOAT, 3, {1, 1, 4}}},
     {{"strides", INTS(1, 1, 1, 1)}, {"rates", INTS(2, 1, 1, 1)}, {VALID}}},
    {"ExtractImagePatches",
     "the batch and the channels",
     {{IMAGES(TF_FLOAT)}},
     {{"ksizes", INTS(1, 1, 1, 2)},
      {"strides", INTS(1, 1, 1, 1)},
      {"rates", INTS(1, 1, 1, 1)},
      {VALID}}},
    {"QuantizeV2",
     "MIN_FIRST",
     {{TF_FLOAT, 2, {2, 3}}, {TF_FLOAT, 1, {3}}, {TF_FLOAT, 1, {3}}},
     {{"T", .type = TF_QUINT8}, {"mode", "MIN_FIRST"}, {"axis", .ints = {1}}}},
    {"ApproxTopK",
     "along axis -1",
     {{TF_FLOAT, 2, {4, 4}}},
     {{"k", .ints = {2}}, {"reduction_dimension", .ints = {0}}}},
    {"StaticRegexFullMatch", "any one byte", {{TF_STRING}}, {{"pattern", "a\\C"}}},
};

static const Refusal types[] = {
    {"Cast", "string", {{TF_STRING}}, {{"DstT", .type = TF_FLOAT}}},
    {"Cast", "string", {{TF_FLOAT}}, {{"DstT", .type = TF_STRING}}},
    {"Sum", "qint32", {{TF_QINT32, 1, {3}}, {TF_INT32}}},
    {"Cumsum", "qint8", {{TF_QINT8, 1, {3}}, {TF_INT32}}},
    {"UnsortedSegmentSum", "quint8", {{TF_QUINT8, 1, {3}}, {TF_INT32, 1, {3}}, {TF_INT32}}},
    {"MaxPoolWithArgmax",
     "uint64",
     {{IMAGES(TF_UINT64)}},
     {{"ksize", INTS(1, 2, 2, 1)}, {"strides", INTS(1, 1, 1, 1)}, {VALID}}},
    {"Unique", "qint8", {{TF_QINT8, 1, {3}}}},
    {"Requantize",
     "qint8",
     {{TF_QINT8, 1, {3}}, {TF_FLOAT}, {TF_FLOAT}, {TF_FLOAT}, {TF_FLOAT}},
     {{"out_type", .type = TF_QUINT8}}},
    {"QuantizedMatMul",
     "qint16",
     {{TF_QINT16, 2, {2, 2}},
      {TF_QINT16, 2, {2, 2}},
      {TF_FLOAT},
      {TF_FLOAT},
      {TF_FLOAT},
      {TF_FLOAT}}},
};

static void set_attribute(TF_OperationDescription *description, const Setting *setting) {
    if (setting->text)
        TF_SetAttrString(description, setting->name, setting->text, strlen(setting->text));
    else if (setting->type)
        TF_SetAttrType(description, setting->name, setting->type);
    else if (setting->count)
        TF_SetAttrIntList(description, setting->name, setting->ints, setting->count);
    else
        TF_SetAttrInt(description, setting->name, setting->ints[0]);
}

// The planner evaluates an op on constants itself, and leaves one on feeds to the run.
static void assert_refused(const Refusal *refusal, bool is_fed) {
    TF_Output inputs[MAX_INPUTS];
    TF_Tensor *feeds[MAX_INPUTS] = {0};
    int count = 0;
    for (; count < MAX_INPUTS && refusal->inputs[count].dtype; count++) {
        const Operand *operand = &refusal->inputs[count];
        const char name[] = {(char)('a' + count), '\0'};
        TF_Tensor *zeros = make_tensor(operand->dtype, NULL, operand->dims, operand->rank);
        feeds[count] = is_fed ? zeros : NULL;
        inputs[count] = is_fed ? add_placeholder(graph, name, operand->dtype, NULL, -1)
                               : add_const(graph, name, zeros);
    }
    TF_OperationDescription *description = describe(graph, refusal->op, "refuser", inputs, count);
    for (int i = 0; i < MAX_SETTINGS && refusal->settings[i].name; i++)
        set_attribute(description, &refusal->settings[i]);

    // A shape function may find the fault first.
    TF_Output output = {TF_FinishOperation(description, status), 0};
    TF_Session *session = output.oper ? open_session(graph) : NULL;
    if (session) {
        TF_Tensor *result = NULL;
        TF_SessionRun(session, NULL, inputs, feeds, is_fed ? count : 0, &output, &result, 1, NULL,
                      0, NULL, status);
        ck_assert_msg(!result, "%s gave a result", refusal->op);
    }
    char blame[100];
    snprintf(blame, sizeof blame, "node 'refuser' (%s)", refusal->op);
    assert_status(status, TF_UNIMPLEMENTED, blame);
    assert_status(status, TF_UNIMPLEMENTED, refusal->reason);
    if (session)
        close_session(session);
    for (int i = 0; i < count; i++)
        TF_DeleteTensor(feeds[i]);
}

START_TEST(an_unhandled_attribute_is_unimplemented) {
    assert_refused(&attributes[_i / 2], _i % 2);
}
END_TEST

START_TEST(an_unhandled_type_is_unimplemented) {
    assert_refused(&types[_i / 2], _i % 2);
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("refusals");
    tcase_add_checked_fixture(tcase, building_setup, building_teardown);
    tcase_add_loop_test(tcase, an_unhandled_attribute_is_unimplemented, 0,
                        2 * (int)(sizeof attributes / sizeof *attributes));
    tcase_add_loop_test(tcase, an_unhandled_type_is_unimplemented, 0,
                        2 * (int)(sizeof types / sizeof *types));
    Suite *suite = suite_create("refusals");
    suite_add_tcase(suite, tcase);
    return suite;
}
