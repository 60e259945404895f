// tfctl's commands: choosing a model, its signature and its tensors, and how failures end.
#include <signal.h>
#include <string.h>

#include "cli/exit_codes.h"
#include "support/daemon.h"
#include "support/shell.h"
#include "support/suite.h"

START_TEST(help_and_version_need_no_daemon) {
    daemon_stop();
    assert_prints(shell("tfctl --version | cut -d' ' -f1,2"), "tfctl " TFD_VERSION "\n");
    assert_prints(shell("tfctl --help | grep -c Examples"), "1\n");
    assert_prints(shell("tfctl run model --help | grep Usage | cut -c-16"), "Usage: tfctl run\n");
    assert_prints(shell("tfctl help show | grep Usage | cut -c-17"), "Usage: tfctl show\n");
    assert_fails(shell("tfctl show digits/model"), NO_DAEMON, daemon_socket_path());
    assert_fails(shell("tfctl run graphs/affine.pb"), NO_DAEMON, daemon_socket_path());
}
END_TEST

START_TEST(wrong_usage_is_explained) {
    assert_fails(shell("tfctl"), USAGE, "Usage:");
    assert_fails(shell("tfctl rnu"), USAGE, "the commands: show, graph, check, run");
    assert_fails(shell("tfctl run"), USAGE, "expected a MODEL");
    assert_fails(shell("tfctl show a b"), USAGE, "got 'a' and 'b'");
    assert_fails(shell("tfctl show a --jason"), USAGE, "takes --json, --node");
    assert_fails(shell("tfctl show a -xy"), USAGE, "'-x'");
    assert_fails(shell("tfctl run a --input"), USAGE, "--input needs a value");
    assert_fails(shell("tfctl run a --timeout 1m"), USAGE, "takes seconds");
    assert_fails(shell("tfctl run a --input x=@- --input y=@-"), USAGE, "only one input");
    assert_fails(shell("tfctl run graphs/affine.pb --tags serve"), USAGE, "graph file");
}
END_TEST

START_TEST(show_lists_a_saved_model) {
    assert_prints(shell("tfctl show digits/model"),
                  "digits/model: SavedModel, 78.9 kB\n"
                  "\n"
                  "Signature serving_default, tags: serve\n"
                  "  input   image          float32  [?, 8, 8, 1]  serving_default_image:0\n"
                  "  output  probabilities  float32  [?, 10]       StatefulPartitionedCall:0\n"
                  "  tfctl run digits/model --input image=sample\n"
                  "\n"
                  "In place of sample, write JSON or @FILE: .npy, .npz, CSV, PNG, JPEG or WAV.\n");
    assert_prints(shell("tfctl show models/choices | grep ^Signature"),
                  "Signature it's\\x1b[2J, tags: serve\n"
                  "Signature serving_default, tags: serve\n"
                  "Signature clash, tags: gpu,train\n"
                  "Signature square, tags: gpu,train\n");
}
END_TEST

START_TEST(show_guesses_where_there_is_no_signature) {
    assert_prints(shell("tfctl show graphs/wiring.pb | sed -n 3,9p"),
                  "Likely inputs and outputs\n"
                  "  input   pairs     float32  [?, 5, 2]    pairs:0\n"
                  "  input   anything  int64    (any shape)  anything:0\n"
                  "  output  sum       float32  [?, 5]       sum:0\n"
                  "  output  square    float32  [?, 5]       square:0\n"
                  "  output  size      int32    []           size:0\n"
                  "  tfctl run graphs/wiring.pb --input pairs=sample"
                  " --input anything=sample\n");
    assert_prints(
        shell("tfctl show --json graphs/affine.pb | sed s/$(wc -c <graphs/affine.pb)/SIZE/"),
        "{\"format\":\"GraphDef\",\"path\":\"graphs/affine.pb\",\"bytes\":SIZE,"
        "\"graphs\":[{\"tags\":[],\"signatures\":[{\"name\":null,"
        "\"inputs\":[{\"key\":\"x\",\"tensor\":\"x:0\",\"dtype\":\"float32\","
        "\"shape\":[-1,2]}],"
        "\"outputs\":[{\"key\":\"y\",\"tensor\":\"y:0\",\"dtype\":\"float32\","
        "\"shape\":[-1,3]}],"
        "\"command\":\"tfctl run graphs/affine.pb --input x=sample\"}]}]}\n");
    assert_prints(shell("tfctl show models/plain | grep tfctl"),
                  "  tfctl run models/plain --input a=sample\n");
    assert_prints(shell("tfctl run models/plain --input 3 --json"), "{\"neg\":-3}\n");
}
END_TEST

START_TEST(the_commands_that_show_prints_can_be_pasted) {
    scratch_copy("tests/cli/models/choices", "my model's");
    shell("echo [1,2] >left.npy; echo 1 >right.npy; echo 3 >x.npy");
    assert_prints(shell("tfctl show digits/model | grep tfctl | bash -e | sed -n 1p"),
                  "probabilities: float32 [1, 10]\n");
    assert_prints(shell("tfctl show my* | sed -n 's/^  tfctl run .*/& --json/p' | "
                        "sed -E 's/(left|right|x)=sample/\\1=@\\1.npy/g; s/=sample/=5/' | bash -e"),
                  "{\"../\\u001b]0;title\\u0007\":-5.0}\n"
                  "{\"difference\":[[0.0,1.0]],\"sum\":[[2.0,3.0]]}\n"
                  "{\"y/1\":9,\"y:1\":3}\n"
                  "{\"y\":9}\n");
}
END_TEST

START_TEST(names_from_a_model_stay_harmless) {
    const char *run = "tfctl run models/choices --signature $'it\\'s\\e[2J' --input 1";
    assert_prints(shell("%s", run), "../\\x1b]0;title\\x07: float32 []\n  -1.0\n");
    assert_prints(shell("%s --outdir out", run), "out/_.__]0;title_.npy\n");
    assert_fails(shell("%s --output z", run), USAGE, "its outputs: ../\\x1b]0;title\\x07\n");
    assert_fails(
        shell(
            "tfctl run models/choices --tags gpu,train --signature clash --input x=2 --outdir new"),
        FAILED, "both be written to new/y_1.npy");
    assert_prints(shell("ls -A new"), "");
}
END_TEST

START_TEST(run_takes_keys_and_tensor_names) {
    assert_prints(shell("tfctl run models/choices/saved_model.pbtxt --input left=[5,7] --input b=1 "
                        "--output sum --output neg:0 --output sum --json"),
                  "{\"sum\":[[6.0,8.0]],\"neg:0\":[[-5.0,-7.0]]}\n");
    assert_prints(shell("tfctl run models/choices --tags 'train, gpu' --signature square "
                        "--input [2,3] --json"),
                  "{\"y\":[4,9]}\n");
    assert_prints(
        shell("tfctl run models/choices --input left=[5,7] --input a=[[5,7]] --output neg --json"),
        "{\"neg\":[[-5.0,-7.0]]}\n");
    assert_prints(shell("tfctl run graphs/affine.pb --input product:0=[[1,1,1]] --json"),
                  "{\"y\":[[11.0,21.0,31.0]]}\n");
    assert_prints(shell("tfctl run graphs/running_total.pb --init reset --input 5 --output add"),
                  "add: float32 []\n  105.0\n");
}
END_TEST

START_TEST(a_missing_batch_dimension_is_added) {
    const char *run = "tfctl run graphs/affine.pb --json --input";
    assert_prints(shell("echo [1,1] | %s @-", run), "{\"y\":[[15.0,27.0,39.0]]}\n");
    assert_prints(shell("%s [[1,1]]", run), "{\"y\":[[15.0,27.0,39.0]]}\n");
    assert_prints(shell("%s []", run), "{\"y\":[]}\n");
    assert_fails(shell("%s [1,2,3,4]", run), BAD_INPUT, "'x': expected shape [?, 2], got [4]");
    assert_fails(shell("%s [[[1,2]]]", run), BAD_INPUT, "got [1, 1, 2]");
}
END_TEST

START_TEST(a_wrong_name_lists_the_right_ones) {
    const char *run = "tfctl run models/choices";
    assert_fails(shell("%s --tags train", run), USAGE, "--tags 'serve' or --tags 'gpu,train'");
    assert_fails(shell("%s --signature predict", run), USAGE, "serving_default");
    assert_fails(shell("%s --tags gpu,train", run), USAGE, "its signatures: clash, square");
    assert_fails(shell("%s --input lift=1", run), USAGE, "its inputs: left, right");
    assert_fails(shell("%s --input 1", run), USAGE, "inputs: left, right");
    assert_fails(shell("%s --output add:1", run), USAGE, "its outputs: difference, sum");
    assert_fails(shell("%s --input right=1 --input b:0=2", run), USAGE,
                 "'right' and 'b:0' are one tensor");
    assert_fails(shell("%s --init start", run), USAGE, "no node 'start'");
    assert_fails(shell("%s --input right=1", run), FAILED, "given for left (float32 [?, 2])");
}
END_TEST

START_TEST(a_bad_model_is_explained) {
    assert_fails(shell("tfctl show nowhere"), BAD_MODEL, "cannot open nowhere");
    assert_fails(shell("tfctl show digits"), BAD_MODEL, "saved_model.pb");
    assert_fails(shell("tfctl show /dev/null"), BAD_MODEL, "is empty");
    assert_fails(shell("tfctl show graphs/no_such_op.pb"), BAD_MODEL, "Frobnicate");
    assert_fails(shell("head -c 99 graphs/affine.pb >cut; tfctl run cut"), BAD_MODEL, "GraphDef");
    assert_fails(shell("printf 'node {\\n name 7' >text; tfctl show text"), BAD_MODEL, "line 2");
    assert_fails(shell("printf '\\x89HDF' >keras; tfctl show keras"), BAD_MODEL, "model.export()");
    assert_fails(shell("cp digits/model/saved_model.pb renamed; tfctl show renamed"), BAD_MODEL,
                 "must be called saved_model.pb");
    assert_fails(shell("head -c 9999 renamed >saved_model.pb; tfctl run saved_model.pb"), BAD_MODEL,
                 "saved_model.pb");
}
END_TEST

START_TEST(a_failed_run_says_why) {
    assert_fails(shell("tfctl run graphs/fallible.pb --input 0 --output quotient"), FAILED, "zero");
    assert_fails(shell("tfctl run graphs/accelerated.pb --output core"), FAILED,
                 "TPUOrdinalSelector");
    assert_fails(shell("tfctl run graphs/count_up.pb --input 1e18 --timeout 0.2"), TIMED_OUT,
                 "timed out");
    assert_prints(shell("tfctl run graphs/count_up.pb --input 9 --timeout 100 --json"),
                  "{\"count\":9}\n");
}
END_TEST

START_TEST(output_that_cannot_be_written) {
    const char *run = "tfctl run graphs/fallible.pb --input 60 --output cube --json";
    assert_fails(shell("%s >/dev/full", run), FAILED, "No space left");
    assert_fails(shell("touch file; %s --outdir file", run), FAILED, "Not a directory");
    Outcome closed_pipe = shell("trap '' PIPE; %s | true", run);
    ck_assert_int_eq(closed_pipe.code, 128 + SIGPIPE);
    ck_assert_str_eq(closed_pipe.err, "");
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("commands");
    tcase_add_checked_fixture(tcase, daemon_setup, daemon_teardown);
    tcase_add_checked_fixture(tcase, shell_setup, shell_teardown);
    tcase_add_test(tcase, help_and_version_need_no_daemon);
    tcase_add_test(tcase, wrong_usage_is_explained);
    tcase_add_test(tcase, show_lists_a_saved_model);
    tcase_add_test(tcase, show_guesses_where_there_is_no_signature);
    tcase_add_test(tcase, the_commands_that_show_prints_can_be_pasted);
    tcase_add_test(tcase, names_from_a_model_stay_harmless);
    tcase_add_test(tcase, run_takes_keys_and_tensor_names);
    tcase_add_test(tcase, a_missing_batch_dimension_is_added);
    tcase_add_test(tcase, a_wrong_name_lists_the_right_ones);
    tcase_add_test(tcase, a_bad_model_is_explained);
    tcase_add_test(tcase, a_failed_run_says_why);
    tcase_add_test(tcase, output_that_cannot_be_written);
    Suite *suite = suite_create("cli/commands");
    suite_add_tcase(suite, tcase);
    return suite;
}
