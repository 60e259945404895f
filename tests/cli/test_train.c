// The example that trains a net.
#include <stdlib.h>
#include <string.h>

#include "support/daemon.h"
#include "support/shell.h"
#include "support/suite.h"

// The number that comes `skipped` numbers after a label.
static double number_after(const char *text, const char *label, int skipped) {
    char *rest = strstr(text, label);
    ck_assert_msg(rest, "no '%s' in %s", label, text);
    rest += strlen(label);
    while (skipped-- > 0)
        strtod(rest, &rest);
    return strtod(rest, NULL);
}

START_TEST(each_optimizer_learns_and_saves) {
    static const char *const optimizers[] = {"sgd", "momentum", "adam"};
    Outcome outcome = shell("train %s saved/lines", optimizers[_i]);
    ck_assert_msg(outcome.code == 0, "%s", outcome.err);
    ck_assert_double_gt(number_after(outcome.out, "step   1    loss", 0), 1);
    ck_assert_double_lt(number_after(outcome.out, "step 300    loss", 0), 0.05);
    ck_assert_double_gt(number_after(outcome.out, "horizontal", 0), 0.9);
    ck_assert_double_gt(number_after(outcome.out, "vertical", 1), 0.9);
    ck_assert_double_gt(number_after(outcome.out, "diagonal", 2), 0.9);
    assert_prints(shell("ls saved"), "lines.data-00000-of-00001\nlines.index\n");
}
END_TEST

START_TEST(failures_are_reported) {
    assert_fails(shell("train newton lines"), 2, "usage");
    assert_fails(shell("touch file && train sgd file/lines >log"), 1, "file");
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("train");
    tcase_add_checked_fixture(tcase, daemon_setup, daemon_teardown);
    tcase_add_checked_fixture(tcase, shell_setup, shell_teardown);
    tcase_add_loop_test(tcase, each_optimizer_learns_and_saves, 0, 3);
    tcase_add_test(tcase, failures_are_reported);
    Suite *suite = suite_create("cli/train");
    suite_add_tcase(suite, tcase);
    return suite;
}
