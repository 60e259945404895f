// The digits demo against TensorFlow's recorded answers.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/daemon.h"
#include "support/shell.h"
#include "support/suite.h"

enum {
    DIGITS = 10,
};

static double answers[DIGITS][DIGITS];

static void read_answers(void) {
    char *text = read_whole_file("client/examples/digits/samples/answers.txt", NULL);
    char *rest = text;
    for (int i = 0; i < DIGITS * DIGITS; i++)
        answers[i / DIGITS][i % DIGITS] = strtod(rest, &rest);
    ck_assert_str_eq(rest, "\n");
    free(text);
}

START_TEST(the_c_program_gives_tensorflows_answers) {
    for (int digit = 0; digit < DIGITS; digit++) {
        Outcome outcome = shell("classify digits/model digits/samples/%d.npy", digit);
        ck_assert_msg(outcome.code == 0, "%s", outcome.err);
        char verdict[64];
        int length = snprintf(verdict, sizeof verdict, "The digit is %d, with probability", digit);
        const char *line = strstr(outcome.out, verdict);
        ck_assert_msg(line, "%s", outcome.out);
        ck_assert_double_eq_tol(strtod(line + length, NULL), answers[digit][digit], 1e-4);
    }
}
END_TEST

START_TEST(the_c_program_reports_failures) {
    assert_fails(shell("classify digits/model digits/classify.c"), 1, "expected a .npy file");
    assert_fails(shell("classify nowhere digits/samples/0.npy >picture"), 1, "nowhere");
    assert_fails(shell("classify models/choices digits/samples/0.npy >picture"), 1,
                 "not the digits model");
}
END_TEST

START_TEST(tfctl_gives_tensorflows_answers) {
    for (int digit = 0; digit < DIGITS; digit++) {
        Outcome outcome =
            shell("tfctl run digits/model --input @digits/samples/%d.npy --json", digit);
        char *rest = strstr(outcome.out, "[[");
        ck_assert_msg(rest, "%s", outcome.err);
        rest++;
        // Relative, so that the unlikely digits count as much as the likely one.
        for (int i = 0; i < DIGITS; i++)
            ck_assert_double_eq_tol(strtod(rest + 1, &rest) / answers[digit][i], 1, 1e-4);
        ck_assert_str_eq(rest, "]]}\n");
    }
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("demo");
    tcase_add_checked_fixture(tcase, daemon_setup, daemon_teardown);
    tcase_add_checked_fixture(tcase, shell_setup, shell_teardown);
    tcase_add_checked_fixture(tcase, read_answers, NULL);
    tcase_add_test(tcase, the_c_program_gives_tensorflows_answers);
    tcase_add_test(tcase, the_c_program_reports_failures);
    tcase_add_test(tcase, tfctl_gives_tensorflows_answers);
    Suite *suite = suite_create("cli/demo");
    suite_add_tcase(suite, tcase);
    return suite;
}
