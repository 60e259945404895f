// TF_Status, and the option objects that report through it. No daemon is needed.
#include <errno.h>
#include <stdio.h>

#include "support/api.h"
#include "support/suite.h"

static TF_Status *status;

static void setup(void) {
    status = TF_NewStatus();
}

static void teardown(void) {
    TF_DeleteStatus(status);
}

START_TEST(a_status_holds_the_last_thing_set) {
    assert_ok(status);
    ck_assert_str_eq(TF_Message(status), "");
    TF_SetStatus(status, TF_NOT_FOUND, "100%s gone");
    assert_status(status, TF_NOT_FOUND, "100%s gone");
    TF_SetStatus(status, TF_ABORTED, TF_Message(status));
    assert_status(status, TF_ABORTED, "100%s gone");
    TF_SetStatus(status, (TF_Code)99, "odd");
    assert_status(status, TF_UNKNOWN, "odd");
    TF_SetStatus(status, TF_OK, "ignored");
    assert_ok(status);
    ck_assert_str_eq(TF_Message(status), "");
}
END_TEST

static const struct {
    int error;
    TF_Code code;
} io_errors[] = {{0, TF_OK},
                 {ENOENT, TF_NOT_FOUND},
                 {EACCES, TF_PERMISSION_DENIED},
                 {ESPIPE, TF_INVALID_ARGUMENT},
                 {ENOSPC, TF_RESOURCE_EXHAUSTED},
                 {EISDIR, TF_FAILED_PRECONDITION},
                 {ENONET, TF_UNAVAILABLE},
                 {EIO, TF_UNKNOWN},
                 {-1, TF_UNKNOWN}};

START_TEST(an_errno_picks_the_code) {
    TF_SetStatusFromIOError(status, io_errors[_i].error, "file");
    ck_assert_int_eq(TF_GetCode(status), io_errors[_i].code);
    char expected[128] = "";
    if (io_errors[_i].error)
        snprintf(expected, sizeof expected, "file; %s", strerror(io_errors[_i].error));
    ck_assert_str_eq(TF_Message(status), expected);
}
END_TEST

static void print_payload(const char *key, const char *value, void *text) {
    sprintf(strchr(text, '\0'), "%s=%s ", key, value);
}

static const char *payloads(void) {
    static char text[64];
    text[0] = '\0';
    TF_ForEachPayload(status, print_payload, text);
    return text;
}

START_TEST(payloads_belong_to_one_error) {
    TF_SetPayload(status, "a", "0");
    ck_assert_str_eq(payloads(), "");
    TF_SetStatus(status, TF_INTERNAL, "first");
    TF_SetPayload(status, "a", "1");
    TF_SetPayload(status, "b", "2");
    TF_SetPayload(status, "a", "3");
    ck_assert_str_eq(payloads(), "a=3 b=2 ");
    TF_SetStatus(status, TF_INTERNAL, "second");
    ck_assert_str_eq(payloads(), "");
}
END_TEST

START_TEST(a_config_must_be_a_message) {
    TF_SessionOptions *options = TF_NewSessionOptions();
    TF_SetConfig(options, "\xff\xff", 2, status);
    assert_status(status, TF_INVALID_ARGUMENT, "ConfigProto");
    TF_SetConfig(options, NULL, 2, status);
    assert_status(status, TF_INVALID_ARGUMENT, "ConfigProto");
    TF_SetConfig(options, "\x10\x01", 2, status);
    assert_ok(status);
    TF_SetConfig(options, NULL, 0, status);
    assert_ok(status);
    TF_DeleteSessionOptions(options);
}
END_TEST

START_TEST(a_remote_target_makes_no_session) {
    TF_Graph *graph = TF_NewGraph();
    TF_SessionOptions *options = TF_NewSessionOptions();
    TF_SetTarget(options, "elsewhere");
    ck_assert_ptr_null(TF_NewSession(graph, options, status));
    assert_status(status, TF_NOT_FOUND, "target");
    TF_DeleteSessionOptions(options);
    TF_DeleteGraph(graph);
}
END_TEST

START_TEST(the_version_is_three_plain_numbers) {
    const char *version = TF_Version();
    ck_assert(strncmp(version, "2.", 2) == 0);
    ck_assert_uint_eq(strspn(version, "0123456789."), strlen(version));
    ck_assert_ptr_eq(strchr(version + 2, '.'), strrchr(version, '.'));
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("status");
    tcase_add_checked_fixture(tcase, setup, teardown);
    tcase_add_test(tcase, a_status_holds_the_last_thing_set);
    tcase_add_loop_test(tcase, an_errno_picks_the_code, 0, sizeof io_errors / sizeof *io_errors);
    tcase_add_test(tcase, payloads_belong_to_one_error);
    tcase_add_test(tcase, a_config_must_be_a_message);
    tcase_add_test(tcase, a_remote_target_makes_no_session);
    tcase_add_test(tcase, the_version_is_three_plain_numbers);
    Suite *suite = suite_create("status");
    suite_add_tcase(suite, tcase);
    return suite;
}
