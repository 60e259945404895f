// tfctl's commands for looking into a model, timing it, and keeping values in the daemon.
#include <stdlib.h>

#include "cli/exit_codes.h"
#include "support/api.h"
#include "support/daemon.h"
#include "support/shell.h"
#include "support/suite.h"
#include "tfd/client.h"

// Prints a Python expression of `it`, the JSON that a command printed.
static Outcome query(const char *command, const char *expression) {
    return shell("%s | python3 -c 'import json, sys; it = json.load(sys.stdin); print(%s)'",
                 command, expression);
}

START_TEST(the_highest_version_is_the_model) {
    scratch_copy("tests/cli/models/choices", "my models/9");
    scratch_copy("tests/cli/models/plain", "my models/10");
    scratch_write("my models/11/unfinished", "", 0);
    assert_prints(shell("tfctl run 'my models' --input 3 --json"), "{\"neg\":-3}\n");
    assert_prints(shell("tfctl show 'my models/' | sed -n 1p"),
                  "my models/10: SavedModel, 302 B\n");
}
END_TEST

START_TEST(a_pinned_name_is_a_model) {
    TestModel affine = open_test_graph("affine");
    TFD_PinModel("affine", affine.graph, NULL);
    close_test_model(&affine);
    assert_prints(shell("tfctl run affine --input [1,1] --json"), "{\"y\":[[15.0,27.0,39.0]]}\n");
    assert_prints(shell("tfctl check affine >/dev/null"), "");
    assert_fails(shell("tfctl run afine"), BAD_MODEL, "pinned name: affine");

    TF_Graph *graph = TF_NewGraph();
    TF_Status *status = TF_NewStatus();
    TF_SessionOptions *options = TF_NewSessionOptions();
    TF_DeleteSession(TF_LoadSessionFromSavedModel(
                         options, NULL, scratch_copy("client/examples/digits/model", "gone"),
                         (const char *[]){"serve"}, 1, graph, NULL, status),
                     status);
    TFD_PinModel("reader", graph, status);
    ck_assert_msg(TF_GetCode(status) == TF_OK, "%s", TF_Message(status));
    assert_prints(shell("rm -r gone; tfctl show reader | grep tfctl"),
                  "  tfctl run reader --input image=sample\n");
    assert_prints(
        shell("tfctl run reader --input image=@digits/samples/7.npy --top 1 | awk '{print $2}'"),
        "7\n");
    TF_DeleteSessionOptions(options);
    TF_DeleteStatus(status);
    TF_DeleteGraph(graph);
}
END_TEST

START_TEST(show_describes_a_node) {
    assert_prints(shell("tfctl show graphs/affine.pb --node product:0"),
                  "product: MatMul\n"
                  "  input     x:0  float32 [?, 2]  Placeholder\n"
                  "  input     weights:0  float32 [2, 3]  Const\n"
                  "  output    product:0  float32 [?, 3]\n"
                  "  consumer  y  BiasAdd\n");
    assert_prints(query("tfctl show models/choices --node b --json",
                        "it[\"op\"], it[\"outputs\"][0][\"shape\"], sorted(c[\"name\"] for c in "
                        "it[\"consumers\"])"),
                  "Placeholder None ['add', 'sub']\n");
    assert_fails(shell("tfctl show graphs/affine.pb --node Weight"), USAGE,
                 "names like it: weights");
    assert_fails(shell("tfctl show graphs/affine.pb --node zz"), USAGE, "its nodes: x, ");
    assert_prints(
        shell("tfctl show models/choices --tags gpu,train --signature square | grep -c Signature"),
        "1\n");
}
END_TEST

START_TEST(graph_writes_graphviz) {
    assert_prints(shell("tfctl graph graphs/affine.pb --node product"),
                  "digraph model {\n"
                  "  node [shape=box];\n"
                  "  \"x\" [label=\"x\\nPlaceholder\", shape=ellipse];\n"
                  "  \"weights\" [label=\"weights\\nConst\", color=gray, fontcolor=gray40];\n"
                  "  \"product\" [label=\"product\\nMatMul\"];\n"
                  "  \"x\" -> \"product\" [label=\"float32 [?, 2]\"];\n"
                  "  \"weights\" -> \"product\" [label=\"float32 [2, 3]\"];\n"
                  "}\n");
    shell("echo 'node { name: \"a\" op: \"NoOp\" } node { name: \"b\" op: \"NoOp\" input: \"^a\" "
          "}' >order.pbtxt");
    assert_prints(shell("tfctl graph order.pbtxt | grep -- '->'"),
                  "  \"a\" -> \"b\" [style=dashed];\n");
    assert_prints(shell("tfctl show order.pbtxt --node a"), "a: NoOp\n  before    b  NoOp\n");
}
END_TEST

START_TEST(saved_model_clis_show_flags_work) {
    assert_prints(shell("tfctl show --dir models/choices"),
                  "The given SavedModel contains the following tag-sets:\n'gpu, train'\n'serve'\n");
    assert_prints(shell("tfctl show --dir models/choices --tag_set train,gpu | tail -n +2"),
                  "SignatureDef key: \"clash\"\nSignatureDef key: \"square\"\n");
    assert_prints(shell("tfctl show --dir=digits/model --tag_set=serve "
                        "--signature_def=serving_default | sed -n 2,5p"),
                  "  inputs['image'] tensor_info:\n"
                  "      dtype: DT_FLOAT\n"
                  "      shape: (-1, 8, 8, 1)\n"
                  "      name: serving_default_image:0\n");
    assert_prints(shell("tfctl show --dir digits/model --all | grep ^signature_def"),
                  "signature_def['__saved_model_init_op']:\nsignature_def['serving_default']:\n");
    assert_fails(shell("tfctl show --dir digits/model --tag_set serve --signature_def x"), USAGE,
                 "its signatures: serving_default");
}
END_TEST

START_TEST(saved_model_clis_run_flags_work) {
    shell("tfctl run graphs/each_type.pb --input int8=[[5,7],[1,2]] --output int8_out --out a.npz; "
          "echo 1 >b.json");
    const char *run =
        "tfctl run --dir models/choices --tag_set serve --signature_def serving_default "
        "--inputs 'left=a.npz[int8_out];right=b.json' --outdir out";
    assert_prints(shell("%s", run), "Result for output key difference:\n[[4.0 6.0]\n [0.0 1.0]]\n"
                                    "Output difference is saved to out/difference.npy\n"
                                    "Result for output key sum:\n[[6.0 8.0]\n [2.0 3.0]]\n"
                                    "Output sum is saved to out/sum.npy\n");
    assert_fails(shell("%s", run), FAILED, "--overwrite");
    ck_assert_int_eq(shell("%s --overwrite", run).code, 0);
    assert_fails(shell("%s --input_exprs 'left=np.ones(2)'", run), USAGE, "evaluate Python");
    assert_fails(shell("%s --inputs left", run), USAGE, "NAME=FILE");
}
END_TEST

START_TEST(values_are_stored_listed_and_removed) {
    assert_prints(shell("tfctl ls && tfctl ls --json"), "[]\n");
    assert_prints(
        shell("tfctl put big [9007199254740993] && tfctl put half [[0.5]] --dtype float16 && "
              "tfctl put 'a b' hello --string && tfctl put seven @- <digits/samples/7.npy && "
              "head -c 2000 digits/model/saved_model.pb | tee bytes | tfctl put bytes @- && tfctl "
              "ls"),
        "NAME   DTYPE    SHAPE      SIZE    HOLDERS  KEPT\n"
        "a b    string   []         5 B     0        yes\n"
        "big    int64    [1]        8 B     0        yes\n"
        "bytes  uint8    [2000]     2.0 kB  0        yes\n"
        "half   float16  [1, 1]     2 B     0        yes\n"
        "seven  uint8    [8, 8, 1]  64 B    0        yes\n");
    assert_prints(query("tfctl ls --json", "it[2]"),
                  "{'name': 'bytes', 'dtype': 'uint8', 'shape': [2000], 'bytes': 2000, 'holders': "
                  "0, 'kept': True}\n");
    assert_prints(shell("tfctl get 'a b' && tfctl get big --json && tfctl get half"),
                  "hello[9007199254740993]\nhalf: float16 [1, 1]\n  [[0.5]]\n");
    assert_prints(
        shell("tfctl get bytes | cmp - bytes && tfctl get bytes --out b.csv && cmp b.csv bytes && "
              "tfctl get seven --out 7.npy && cmp 7.npy digits/samples/7.npy"),
        "");
    assert_fails(shell("tfctl put big 1"), FAILED, "--overwrite");
    assert_prints(
        shell("for value in '[true]' '[1, 2.5, NaN]' '[\"e\"]' '{\"real\": 1, \"imag\": 2}'; do "
              "tfctl put big \"$value\" --overwrite && tfctl get big --json; done"),
        "[true]\n[1.0,2.5,\"NaN\"]\n[\"e\"]\n{\"real\":1.0,\"imag\":2.0}\n");
    assert_fails(shell("tfctl rm 'a b' none seven bytes"), USAGE, "none");
    assert_fails(shell("tfctl get seven"), USAGE, "the stored names: big, half");
    assert_prints(shell("tfctl rm --force none big half && tfctl ls"), "");
}
END_TEST

START_TEST(a_run_takes_and_gives_stored_tensors) {
    assert_prints(shell("tfctl put x [1,1] && tfctl run graphs/affine.pb --input store:x --store y "
                        "&& tfctl get y --json && tfctl get x --json"),
                  "[[15.0,27.0,39.0]]\n[1,1]\n");
    assert_fails(shell("tfctl run graphs/affine.pb --input store:x --store y"), FAILED,
                 "--overwrite");
    assert_fails(shell("tfctl run graphs/affine.pb --input store:z"), BAD_INPUT,
                 "the stored names: x, y");
    const char *run = "tfctl run models/choices --input left=store:x --input right=1";
    assert_fails(shell("%s --store z", run), USAGE, "one of difference, sum");
    assert_prints(shell("%s --store sum=y --overwrite && tfctl get y --json", run),
                  "[[2.0,2.0]]\n");
    assert_prints(shell("tfctl put b hi --buffer && tfctl run models/columns --signature text "
                        "--input store:b --json"),
                  "{\"name\":[[\"hi\"]]}\n");
}
END_TEST

START_TEST(bench_makes_the_runs_that_it_reports) {
    assert_prints(query("tfctl bench digits/model --runs 50 --concurrency 3 --batch 2 --json",
                        "it[\"runs\"], it[\"concurrency\"], (times := "
                        "list(it[\"latency_us\"].values())) == sorted(times), times[0] > 0"),
                  "50 3 True True\n");
    assert_prints(
        shell("tfctl bench graphs/affine.pb --seconds 0.01 | awk 'NR > 1 {print $1}' | xargs"),
        "min p50 p90 p99 max\n");
    assert_fails(shell("tfctl bench models/columns --signature divide"), FAILED, "zero");
    assert_fails(shell("tfctl bench digits/model --concurrency 0"), USAGE, "from 1 up");
}
END_TEST

START_TEST(profile_times_each_step) {
    assert_prints(
        query("tfctl profile graphs/count_up.pb --input 7 --runs 2 --json --trace trace.json",
              "[step[\"calls\"] for step in it if step[\"op\"] == \"Less\"], "
              "round(sum(step[\"share\"] for step in it), 2)"),
        "[8] 1.0\n");
    assert_prints(query("cat trace.json", "sum(e[\"name\"] == \"Less\" and e[\"ts\"] >= 0 <= "
                                          "e[\"dur\"] for e in it[\"traceEvents\"])"),
                  "16\n");
    assert_prints(shell("tfctl profile digits/model --by-op | sed -n 1p | xargs"),
                  "TIME SHARE CALLS OP\n");
}
END_TEST

// The library that the programs were built for is a stand-in, whose version is "real".
static void build_programs(void) {
    static const char LIBRARY[] = "const char *TF_Version(void) { return \"real\"; }";
    static const char LINKED[] = "int puts(const char *); const char *TF_Version(void); int "
                                 "main(void) { puts(TF_Version()); }";
    scratch_write("library.c", LIBRARY, sizeof LIBRARY - 1);
    scratch_write("linked.c", LINKED, sizeof LINKED - 1);
    assert_prints(
        shell("echo 'VERS_1.0 { TF_*; };' >symbols && "
              "cc -shared -fPIC library.c -Wl,-soname,libtensorflow.so.2,--version-script,symbols "
              "-o libtensorflow.so.2 && "
              "cc %s linked.c libtensorflow.so.2 -Wl,--disable-new-dtags,-rpath,$PWD -o linked",
              SANITIZER_FLAGS),
        "");
}

START_TEST(exec_overrides_an_rpath) {
    build_programs();
    assert_prints(
        shell("echo '__thread char room[3000]; char *get(void) { return room; }' >allocator.c && "
              "cc -shared -fPIC -ftls-model=initial-exec allocator.c -o allocator.so && "
              "tfctl exec env LD_PRELOAD=./allocator.so true"),
        "");
#ifdef __SANITIZE_THREAD__
    setenv("GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=1000000", 1);
#endif
    assert_prints(shell("LD_LIBRARY_PATH=build/lib/tfd ./linked"), "real\n");
    assert_prints(shell("tfctl --version | grep -c \"API $(tfctl exec -- ./linked))\""), "1\n");
    assert_prints(shell("mkdir -p 'my usr'/{bin,lib} && cp build/bin/tfctl my*/bin && cp -a "
                        "build/lib/{tfd,*.so.1} my*/lib && "
                        "my*/bin/tfctl exec sh -c 'LD_DEBUG=files ./linked --help' 2>&1 | grep -c "
                        "'calling init.*my usr/lib/tfd/libtensorflow.so.2'"),
                  "1\n");
    ck_assert_int_eq(shell("tfctl exec sh -c 'exit 42'").code, 42);
    assert_fails(shell("tfctl exec -- ./nothing"), 127, "No such file");
    assert_fails(shell("tfctl exec --"), USAGE, "expected a PROGRAM");
}
END_TEST

START_TEST(the_python_client_needs_only_the_socket) {
    scratch_copy("proto/tfd.proto", "tfd.proto");
    scratch_copy("client/examples/socket_client.py", "client.py");
    assert_prints(shell("protoc --python_out=. tfd.proto && /usr/bin/python3 client.py "
                        "digits/model serving_default_image:0 "
                        "StatefulPartitionedCall:0 1,8,8,1 $(sed -n 's/^7,//p' "
                        "digits/samples/all.csv | tr , ' ') | "
                        "sort -g -k2 | awk 'END {print NR, $1, ($2 > 0.99)}'"),
                  "10 7 1\n");
    assert_fails(shell("/usr/bin/python3 client.py nowhere x y 1 0"), 1, "nowhere");
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("tools");
    tcase_add_checked_fixture(tcase, daemon_setup, daemon_teardown);
    tcase_add_checked_fixture(tcase, shell_setup, shell_teardown);
    tcase_add_test(tcase, the_highest_version_is_the_model);
    tcase_add_test(tcase, a_pinned_name_is_a_model);
    tcase_add_test(tcase, show_describes_a_node);
    tcase_add_test(tcase, graph_writes_graphviz);
    tcase_add_test(tcase, saved_model_clis_show_flags_work);
    tcase_add_test(tcase, saved_model_clis_run_flags_work);
    tcase_add_test(tcase, values_are_stored_listed_and_removed);
    tcase_add_test(tcase, a_run_takes_and_gives_stored_tensors);
    tcase_add_test(tcase, bench_makes_the_runs_that_it_reports);
    tcase_add_test(tcase, profile_times_each_step);
    tcase_add_test(tcase, exec_overrides_an_rpath);
    tcase_add_test(tcase, the_python_client_needs_only_the_socket);
    Suite *suite = suite_create("cli/tools");
    suite_add_tcase(suite, tcase);
    return suite;
}
