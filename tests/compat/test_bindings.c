// What the tests of real bindings (tests/clients) rely on and no other test shows.
#include <math.h>

#include "support/daemon.h"
#include "support/eager.h"
#include "support/suite.h"

static const struct {
    const char *equation;
    int input_count;
    const char *phrase;
} einsum_errors[] = {
    {"ij,jk>ik", 2, "Expecting exactly one"},
    {"ij,jk->ik->i", 2, "exactly one"},
    {"ij->ji", 2, "Expected 1 inputs but got: 2"},
    {"ij,jk,kl->il", 3, "Expecting 1 or 2 input"},
    {"ij,jk->ik", 2, "dimension 3 at axis 0 of the input shaped [2,3]"},
};

START_TEST(einsum_errors_have_the_phrases_that_programs_match) {
    TFE_TensorHandle *x = handle_of(make_floats(NULL, DIMS(2, 3)));
    TFE_Op *op = op_on("Einsum", NULL);
    TFE_OpSetAttrString(op, "equation", einsum_errors[_i].equation,
                        strlen(einsum_errors[_i].equation));
    TFE_OpAddInputList(op, INPUTS(x, x, x), einsum_errors[_i].input_count, eager_status);
    ck_assert_ptr_null(try_execute(op));
    assert_status(eager_status, TF_INVALID_ARGUMENT, einsum_errors[_i].phrase);
}
END_TEST

// Programs compare large results with an absolute tolerance that is less than one ulp.
START_TEST(exp_of_a_scalar_is_the_nearest_float) {
    for (int power = -40; power <= 40; power++) {
        TFE_TensorHandle *x = handle_of(make_floats(FLOATS((float)power), SCALAR));
        TF_Tensor *y = TFE_TensorHandleResolve(must_execute(op_on("Exp", INPUTS(x))), eager_status);
        assert_ok(eager_status);
        ck_assert_float_eq(*(float *)TF_TensorData(y), (float)exp(power));
        TF_DeleteTensor(y);
    }
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("bindings");
    tcase_add_checked_fixture(tcase, daemon_setup, daemon_teardown);
    tcase_add_checked_fixture(tcase, eager_setup, eager_teardown);
    tcase_add_loop_test(tcase, einsum_errors_have_the_phrases_that_programs_match, 0,
                        sizeof einsum_errors / sizeof *einsum_errors);
    tcase_add_test(tcase, exp_of_a_scalar_is_the_nearest_float);
    Suite *suite = suite_create("bindings");
    suite_add_tcase(suite, tcase);
    return suite;
}
