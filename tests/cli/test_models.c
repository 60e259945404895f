// tfctl load, unload and models.
#include "support/daemon.h"
#include "support/sharing.h"
#include "support/shell.h"
#include "support/stats.h"
#include "support/suite.h"

enum {
    FAILED = 1,
    USAGE = 2,
    BAD_MODEL = 3,
};

// Reshapes its input to two elements, which a made-up one does not have.
static const char FUSSY[] =
    "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } }"
    "       attr { key: 'shape' value { shape { dim { size: -1 } } } } }"
    "node { name: 'two' op: 'Const' attr { key: 'dtype' value { type: DT_INT32 } }"
    "       attr { key: 'value' value { tensor { dtype: DT_INT32 int_val: 2"
    "                                            tensor_shape { dim { size: 1 } } } } } }"
    "node { name: 'y' op: 'Reshape' input: ['x', 'two'] }";

static float pinned_weight(const char *name) {
    TestModel model = {TF_NewGraph()};
    model.session = TFD_OpenModel(NULL, name, model.graph, NULL, NULL);
    ck_assert_ptr_nonnull(model.session);
    float weight = weight_of(&model, 1, NARROW);
    close_test_model(&model);
    return weight;
}

START_TEST(a_loaded_model_is_warm_until_it_is_unloaded) {
    write_model("first", NARROW, 2, "init");
    assert_prints(shell("tfctl load first/"), "");
    int64_t plans = daemon_stat(TFD_STAT_PLANS_MADE);
    ck_assert_float_eq(pinned_weight("first"), 2);
    assert_prints(shell("tfctl run first --input '[[1,1,1,1]]' --json"),
                  "{\"y\":[[8.0,8.0,8.0,8.0]]}\n");
    ck_assert_int_eq(daemon_stat(TFD_STAT_PLANS_MADE), plans);

    assert_prints(shell("tfctl load first/saved_model.pbtxt --no-warm; tfctl unload first"), "");
    wait_for_stat(TFD_STAT_MODELS, 0);
    assert_prints(shell("tfctl models; tfctl models --json"), "[]\n");
    assert_fails(shell("tfctl unload first"), USAGE, "no model is pinned as 'first'");
    assert_fails(shell("tfctl unload"), USAGE, "expected names or --unused");
    assert_fails(shell("tfctl load first --name ''"), USAGE, "name has 1 to 255 bytes");
}
END_TEST

START_TEST(only_a_model_that_works_replaces_another) {
    write_model("first", NARROW, 2, "init");
    write_model("second", NARROW, 3, "init");
    scratch_write("fussy.pbtxt", FUSSY, strlen(FUSSY));
    assert_prints(shell("tfctl load first --name m; cp -r second bad; truncate -s 9 bad/" SHARD),
                  "");
    assert_fails(shell("tfctl load bad --name m"), BAD_MODEL, "truncated");
    assert_fails(shell("tfctl load nowhere --name m"), BAD_MODEL, "nowhere");
    assert_fails(shell("tfctl load fussy.pbtxt --name m"), FAILED, "the inputs were made up");
    ck_assert_float_eq(pinned_weight("m"), 2);
    assert_prints(shell("tfctl load second --name m"), "");
    ck_assert_float_eq(pinned_weight("m"), 3);

    assert_fails(shell("tfctl load fussy.pbtxt --input '[1]'"), FAILED, "Reshape");
    assert_fails(shell("tfctl load fussy.pbtxt"), 0, "may not be warm");
    assert_prints(shell("tfctl load fussy.pbtxt --input '[1, 2]' && tfctl unload fussy m"), "");
}
END_TEST

START_TEST(the_list_escapes_names_and_paths) {
    write_model("a\033[2J", NARROW, 2, "init");
    assert_prints(shell("tfctl load a* --name $'say \"\\xc2\\x9b\"'"), "");
    wait_for_stat(TFD_STAT_MODELS, 1);
    Outcome table = shell("tfctl models");
    ck_assert_ptr_nonnull(strstr(table.out, "say \"\\xc2\\x9b\""));
    ck_assert_ptr_nonnull(strstr(table.out, "/a\\x1b[2J"));
    Outcome json = shell("tfctl models --json");
    ck_assert_ptr_nonnull(strstr(json.out, "\"name\":\"say \\\""));
    ck_assert_ptr_nonnull(strstr(json.out, "\"tags\":\"serve\""));
    ck_assert_ptr_nonnull(strstr(json.out, "/a\\u001b[2J\"}"));
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("models");
    tcase_add_checked_fixture(tcase, daemon_setup, daemon_teardown);
    tcase_add_checked_fixture(tcase, shell_setup, shell_teardown);
    tcase_add_test(tcase, a_loaded_model_is_warm_until_it_is_unloaded);
    tcase_add_test(tcase, only_a_model_that_works_replaces_another);
    tcase_add_test(tcase, the_list_escapes_names_and_paths);
    Suite *suite = suite_create("cli/models");
    suite_add_tcase(suite, tcase);
    return suite;
}
