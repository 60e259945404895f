// Command lines that people try first: each works, or says what would.
#include "cli/exit_codes.h"
#include "support/daemon.h"
#include "support/shell.h"
#include "support/suite.h"

static void write_files(void) {
    shell("printf '[1,1]\\n[0,0]\\n' >rows.jsonl; mkdir -p export; cp -r digits/model export/");
}

static const char *const STREAMS[] = {
    "stream graphs/affine.pb @rows.jsonl",
    "stream graphs/affine.pb --input @rows.jsonl",
    "stream graphs/affine.pb --input @- <rows.jsonl",
    "run graphs/affine.pb --input @- --format jsonl <rows.jsonl",
    "run graphs/affine.pb --input x=@rows.jsonl --out out.jsonl && cat out.jsonl",
    NULL,
};

START_TEST(rows_may_be_given_to_either_command) {
    for (const char *const *command = STREAMS; *command; command++)
        assert_prints(shell("tfctl %s", *command),
                      "{\"y\":[15.0,27.0,39.0]}\n{\"y\":[10.0,20.0,30.0]}\n");
}
END_TEST

static const struct {
    const char *command;
    int code;
    const char *advice;
} MISTAKES[] = {
    {"run graphs/affine.pb rows.jsonl", USAGE, "tfctl stream MODEL rows.jsonl"},
    {"run graphs/affine.pb x=1", USAGE, "write --input x=1"},
    {"run graphs/affine.pb --stream", USAGE, "tfctl stream MODEL"},
    {"run graphs/affine.pb <rows.jsonl", FAILED, "pipe rows to 'tfctl stream'"},
    {"run graphs/affine.pb --top-k 1", USAGE, "try --top,"},
    {"run graphs/affine.pb -o y.npy", USAGE, " --out,"},
    {"run graphs/affine.pb --output y.npy", USAGE, "--out writes a file"},
    {"run graphs/affine.pb --input [1,2] --shape ?,1", BAD_INPUT, "as in [[1], [2]]"},
    {"stream graphs/affine.pb --input x=@rows.jsonl </dev/null", USAGE, "tfctl stream MODEL FILE"},
    {"stream graphs/affine.pb <<<oops", BAD_INPUT, "line 1: input 'x': expected the columns"},
    {"stream graphs/affine.pb <<<$'[[1,1],\\n[0,0]]'", BAD_INPUT, "must be on one line"},
    {"stream models/columns --signature text <<<hello", BAD_INPUT, "--input-format lines"},
    {"put n -1", USAGE, "put -- before a negative number"},
    {"show export", BAD_MODEL, "try export/model"},
    {"show export/model/variables", BAD_MODEL, "try export/model/variables/.."},
    {NULL},
};

START_TEST(a_mistake_is_answered_with_the_right_command) {
    for (int i = 0; MISTAKES[i].command; i++)
        assert_fails(shell("tfctl %s", MISTAKES[i].command), MISTAKES[i].code, MISTAKES[i].advice);
}
END_TEST

START_TEST(a_64_bit_integer_may_be_in_quotes) {
    const char *run = "tfctl run graphs/each_type.pb --json --output";
    assert_prints(shell("%s int64_out --input '[\"-9007199254740993\"]'", run),
                  "{\"int64_out\":[-9007199254740993]}\n");
    assert_fails(shell("%s int64_out --input '\"1x\"'", run), BAD_INPUT, "got the string");
    assert_fails(shell("%s uint64_out --input '\"-1\"'", run), BAD_INPUT, "does not fit");
}
END_TEST

START_TEST(a_text_graph_may_be_utf16_and_have_no_inputs) {
    shell("echo \"node { name: 'c' op: 'Const' attr { key: 'dtype' value { type: DT_INT32 } } "
          "attr { key: 'value' value { tensor { dtype: DT_INT32 int_val: 7 } } } }\" >c.pbtxt");
    assert_prints(shell("iconv -f UTF-8 -t UTF-16 c.pbtxt >wide.pbtxt; "
                        "printf '{}\\n{}\\n' | tfctl stream wide.pbtxt --output c"),
                  "{\"c\":7}\n{\"c\":7}\n");
}
END_TEST

START_TEST(a_text_graphs_lines_may_end_in_cr) {
    shell("printf '# x\\rnode { name: \"n\" op: \"NoOp\" }\\r' >cr.pbtxt");
    assert_prints(shell("tfctl show cr.pbtxt --node n | sed -n 1p"), "n: NoOp\n");
    assert_fails(shell("echo '}' >>cr.pbtxt; tfctl show cr.pbtxt"), BAD_MODEL, "line 3, column 1");
}
END_TEST

START_TEST(a_sparse_value_is_three_tensors) {
    static const char MODEL[] =
        "meta_graphs { meta_info_def { tags: 'serve' } graph_def {"
        "  node { name: 'i' op: 'Placeholder' attr { key: 'dtype' value { type: DT_INT64 } } }"
        "  node { name: 'v' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }"
        "  node { name: 's' op: 'Placeholder' attr { key: 'dtype' value { type: DT_INT64 } } }"
        "  node { name: 'zero' op: 'Const' attr { key: 'dtype' value { type: DT_FLOAT } }"
        "         attr { key: 'value' value { tensor { dtype: DT_FLOAT } } } }"
        "  node { name: 'y' op: 'SparseToDense' input: ['i', 's', 'v', 'zero'] } }"
        "  signature_def { key: 'serving_default' value {"
        "    inputs { key: 'x' value { dtype: DT_FLOAT coo_sparse { indices_tensor_name: 'i:0'"
        "             values_tensor_name: 'v:0' dense_shape_tensor_name: 's:0' } } }"
        "    outputs { key: 'y' value { name: 'y:0' dtype: DT_FLOAT } } } } }";
    scratch_write("sparse/saved_model.pbtxt", MODEL, sizeof MODEL - 1);
    assert_prints(shell("tfctl run sparse --input x.indices=[[1,0]] --input x.values=[7] "
                        "--input x.dense_shape=[2,2] --json"),
                  "{\"y\":[[0.0,0.0],[7.0,0.0]]}\n");
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("guesses");
    tcase_add_checked_fixture(tcase, daemon_setup, daemon_teardown);
    tcase_add_checked_fixture(tcase, shell_setup, shell_teardown);
    tcase_add_checked_fixture(tcase, write_files, NULL);
    tcase_add_test(tcase, rows_may_be_given_to_either_command);
    tcase_add_test(tcase, a_mistake_is_answered_with_the_right_command);
    tcase_add_test(tcase, a_64_bit_integer_may_be_in_quotes);
    tcase_add_test(tcase, a_text_graph_may_be_utf16_and_have_no_inputs);
    tcase_add_test(tcase, a_text_graphs_lines_may_end_in_cr);
    tcase_add_test(tcase, a_sparse_value_is_three_tensors);
    Suite *suite = suite_create("cli/guesses");
    suite_add_tcase(suite, tcase);
    return suite;
}
