// tfctl check, and graphs in text form.
#include "support/daemon.h"
#include "support/shell.h"
#include "support/suite.h"

enum {
    CANNOT_RUN = 1,
    USAGE,
    BAD_MODEL,
};

static void assert_finds(Outcome outcome, const char *expected) {
    ck_assert_str_eq(outcome.out, expected);
    ck_assert_int_eq(outcome.code, CANNOT_RUN);
}

START_TEST(a_sound_model_passes) {
    assert_prints(shell("tfctl check digits/model"),
                  "Loading: can run\nSignature serving_default: can run\n");
    assert_prints(shell("tfctl check models/choices --tags train,gpu | grep -c 'can run'"), "3\n");
    assert_prints(shell("tfctl check graphs/wiring.pb --output sum --json"),
                  "{\"ok\":true,\"loading\":{\"ok\":true,\"findings\":[]},"
                  "\"runs\":[{\"name\":\"sum\",\"ok\":true,\"findings\":[]}]}\n");
}
END_TEST

START_TEST(all_that_is_needed_and_lacking_is_named) {
    assert_finds(shell("tfctl check models/lacking"),
                 "Loading: cannot run\n"
                 "  missing       ShutdownDistributedTPU at node 'init'\n"
                 "Signature fine: can run\n"
                 "Signature missing: cannot run\n"
                 "  missing       TPUReplicatedOutput at node 'copy'\n"
                 "  missing       TPUReplicatedInput at node 'choice/gathers/all', "
                 "in a branch or loop\n"
                 "Signature complex: cannot run\n"
                 "  unsupported   ApplyGradientDescent with T=complex64 at node 'step': "
                 "there is no kernel for data type complex64\n"
                 "Signature fussy: can run, as far as could be determined\n"
                 "  undetermined  Gather with Tparams=float, Tindices=int32 at node 'far': "
                 "it refused made-up inputs: indices[0] = 5000 is not in [0, 1)\n");
}
END_TEST

START_TEST(every_foreign_op_is_named) {
    assert_finds(shell("tfctl check models/foreign.pbtxt --json | grep -o '\"op\":\"[A-Z][a-z]*'"),
                 "\"op\":\"Tokenize\n\"op\":\"Detokenize\n");
    const char *in_function = "cp -rL models/lacking m; sed -i s/TPUReplicatedInput/Mine/ m/*";
    assert_finds(shell("%s; tfctl check m | grep -o 'Mine at node [^:]*'", in_function),
                 "Mine at node 'gathers/all'\n");
}
END_TEST

START_TEST(a_damaged_checkpoint_stops_loading_alone) {
    Outcome outcome = shell("cp -rL digits/model m; truncate -s 9 m/variables/*.data-*;"
                            "tfctl check m | grep -o '^Loading.*\\|^  error\\|truncated'");
    assert_finds(outcome, "Loading: cannot run\n  error\ntruncated\n");
}
END_TEST

START_TEST(a_check_writes_no_file) {
    assert_prints(shell("mkdir empty; cd empty; tfctl check ../models/writer.pbtxt; ls"),
                  "Loading: can run\nOutput done:0: can run\n");
    assert_prints(shell("cd empty; tfctl run ../models/writer.pbtxt >/dev/null; cat note"), "note");
}
END_TEST

START_TEST(what_cannot_be_checked_is_explained) {
    assert_fails(shell("tfctl check nothing"), BAD_MODEL, "cannot open");
    assert_fails(shell("tfctl check digits/samples/0.npy"), BAD_MODEL, "MODEL is");
    assert_fails(shell("tfctl check graphs/wiring.pb --output absent"), USAGE, "absent");
    assert_fails(shell("tfctl check graphs/wiring.pb --output sum:3"), USAGE, "sum:3");
    assert_fails(shell("tfctl check digits/model --output x"), USAGE, "for a graph file");
    assert_fails(shell("tfctl check digits/model --tags train"), USAGE, "serve");
}
END_TEST

START_TEST(loops_are_followed) {
    assert_prints(shell("tfctl check graphs/nested_loops.pb --output total --json"),
                  "{\"ok\":true,\"loading\":{\"ok\":true,\"findings\":[]},"
                  "\"runs\":[{\"name\":\"total\",\"ok\":true,\"findings\":[]}]}\n");
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("check");
    tcase_add_checked_fixture(tcase, daemon_setup, daemon_teardown);
    tcase_add_checked_fixture(tcase, shell_setup, shell_teardown);
    tcase_add_test(tcase, a_sound_model_passes);
    tcase_add_test(tcase, all_that_is_needed_and_lacking_is_named);
    tcase_add_test(tcase, every_foreign_op_is_named);
    tcase_add_test(tcase, a_damaged_checkpoint_stops_loading_alone);
    tcase_add_test(tcase, a_check_writes_no_file);
    tcase_add_test(tcase, what_cannot_be_checked_is_explained);
    tcase_add_test(tcase, loops_are_followed);
    Suite *suite = suite_create("cli/check");
    suite_add_tcase(suite, tcase);
    return suite;
}
