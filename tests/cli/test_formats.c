// Images, sounds, archives and raw bytes as inputs, and every format of output.
#include "cli/exit_codes.h"
#include "support/daemon.h"
#include "support/shell.h"
#include "support/suite.h"

static void make_files(void) {
    scratch_copy("tests/cli/make_files.py", "make_files.py");
    assert_prints(shell("python3 make_files.py"), "");
}

// Prints the value that an input of this type gets.
static Outcome feed(const char *type, const char *file, const char *options) {
    return shell("tfctl run graphs/each_type.pb --output %s_out --input '@%s' --json %s | cut -d: "
                 "-f2- | sed 's/}$//'",
                 type, file, options);
}

START_TEST(an_image_takes_the_layout_of_its_input) {
    assert_prints(feed("uint8", "colour.png", ""), "[[[1,2,3],[100,200,0]]]\n");
    assert_prints(feed("uint8", "colour.png", "--shape ?,?,?,3"), "[[[[1,2,3],[100,200,0]]]]\n");
    assert_prints(feed("uint8", "colour.png", "--shape 1,3,?,?"),
                  "[[[[1,100]],[[2,200]],[[3,0]]]]\n");
    assert_prints(feed("uint8", "colour.png", "--shape ?,6"), "[[1,2,3,100,200,0]]\n");
    assert_prints(feed("uint8", "Grey As Colour.PNG", "--shape ?,2"), "[[0,51]]\n");
    assert_prints(feed("uint8", "grey.png", "--shape ?,?,3"), "[[[0,0,0],[51,51,51]]]\n");
    assert_prints(feed("float32", "grey.png", "--pixels -1,1"), "[[[-1.0],[-0.6]]]\n");
    assert_prints(feed("uint16", "deep.png", ""), "[[[0],[13107]]]\n");
}
END_TEST

START_TEST(an_image_is_the_same_however_it_was_saved) {
    assert_prints(feed("uint8", "palette.png", "--shape 1,2,3"), "[[[1,2,3],[100,200,0]]]\n");
    assert_prints(feed("uint8", "opaque.png", "--shape 1,2,3"), "[[[1,2,3],[100,200,0]]]\n");
    assert_prints(feed("float32", "deep.png", ""), "[[[0.0],[51.0]]]\n");
    assert_prints(feed("uint8", "Grey As Colour.PNG", "--shape 1,2,1"), "[[[0],[51]]]\n");
    assert_prints(
        shell("tfctl run models/jpeg.pbtxt --input '[[[90],[90]]]' --format raw >photo.png"), "");
    assert_prints(feed("uint8", "photo.png", ""), "[[[90],[90]]]\n");
}
END_TEST

START_TEST(an_image_loses_nothing_unless_asked) {
    assert_fails(feed("uint8", "colour.png", "--shape 1,2,1"), BAD_INPUT,
                 "in grey, got one in colour");
    assert_fails(feed("uint8", "clear.png", "--shape 1,2,3"), BAD_INPUT, "without transparency");
    assert_fails(feed("uint8", "grey.png", "--shape 1,4,1"), BAD_INPUT,
                 "4 wide and 1 high, got one of 2 by 1");
    assert_fails(feed("int8", "colour.png", ""), BAD_INPUT, "does not fit");
    assert_prints(feed("uint8", "colour.png", "--shape 1,2,1 --fit"), "[[[2],[147]]]\n");
    assert_prints(feed("float32", "grey.png", "--shape 1,4,1 --fit"),
                  "[[[0.0],[12.75],[38.25],[51.0]]]\n");
    assert_prints(feed("uint8", "grey.png", "--shape ?,9 --fit"), "[[0,26,51,0,26,51,0,26,51]]\n");
    shell("head -c 45 colour.png >cut.png");
    assert_fails(feed("uint8", "cut.png", ""), BAD_INPUT, "cut.png");
}
END_TEST

START_TEST(sound_of_any_width_gives_the_same_samples) {
    static const char *const FILES[] = {"8.wav", "16.wav", "24.wav", "float.wav", NULL};
    for (const char *const *file = FILES; *file; file++)
        assert_prints(feed("float32", *file, ""), "[[0.5],[-0.25]]\n");
    assert_prints(feed("float32", "16.wav", "--shape ?,?"), "[[0.5,-0.25]]\n");
    assert_prints(feed("float32", "16.wav", "--shape ?,1"), "[[0.5],[-0.25]]\n");
    assert_prints(feed("float32", "16.wav", "--shape ?,2,1"), "[[[0.5],[-0.25]]]\n");
    assert_prints(feed("int16", "24.wav", "--shape ?"), "[16384,-8192]\n");
    assert_prints(feed("float32", "stereo.wav", "--shape ?,2"), "[[0.5,-0.25]]\n");
    assert_fails(feed("float32", "stereo.wav", "--shape ?"), BAD_INPUT, "1 samples in 2 channels");
    assert_fails(feed("float32", "16.wav", "--shape 1,3"), BAD_INPUT, "expected shape [1, 3]");
    shell("head -c -2 16.wav >cut.wav");
    assert_fails(feed("float32", "cut.wav", ""), BAD_INPUT, "truncated");
}
END_TEST

START_TEST(an_archives_arrays_go_by_name) {
    assert_prints(shell("tfctl run models/choices --input @two.npz --output sum --json"),
                  "{\"sum\":[[6.0,8.0]]}\n");
    assert_prints(feed("int32", "one.npz", ""), "[1,2]\n");
    assert_prints(feed("int32", "two.npz[left]", ""), "[5,7]\n");
    assert_fails(feed("int32", "two.npz", ""), BAD_INPUT, "as in '@two.npz[right]'");
    assert_fails(feed("int32", "two.npz[up]", ""), BAD_INPUT, "its arrays: right, left");
    shell("head -c -30 one.npz >cut.npz; sed 's/\\x01\\x02PK/\\x01\\x03PK/' one.npz >changed.npz");
    assert_fails(feed("int32", "cut.npz", ""), BAD_INPUT, "damaged or truncated");
    assert_fails(feed("int32", "changed.npz", ""), BAD_INPUT, "damaged or truncated");
}
END_TEST

START_TEST(a_string_input_takes_any_file) {
    shell("printf '[1,\\n' >code.py; printf '\\xff\\0' >bytes; echo '[\"a\"]' >list.json; : "
          ">empty.txt");
    assert_prints(feed("string", "code.py", "--shape ?"), "[\"[1,\\n\"]\n");
    assert_prints(feed("string", "bytes", ""), "{\"b64\":\"/wA=\"}\n");
    assert_prints(feed("string", "empty.txt", ""), "\"\"\n");
    assert_prints(feed("string", "list.json", ""), "[\"a\"]\n");
    assert_prints(feed("string", "list.json", "--input-format raw"), "\"[\\\"a\\\"]\\n\"\n");
    assert_prints(shell("tfctl run models/columns --signature text --input @- --format raw <16.wav "
                        "| cmp - 16.wav"),
                  "");
}
END_TEST

static const char COLUMNS[] =
    "tfctl run models/columns --input age=[1.5,NaN] --input 'name=[[\"a\"],[\"b\"]]' "
    "--input xy=[[1,2],[3,9007199254740993]]";

START_TEST(each_format_reads_back_as_it_was_written) {
    static const char *const NAMES[] = {"a b.NPZ", "x.json", "x.csv", "x.tsv", NULL};
    for (const char *const *name = NAMES; *name; name++)
        assert_prints(shell("%s --out '%s' && tfctl run models/columns --input '@%s' --json",
                            COLUMNS, *name, *name),
                      "{\"age\":[1.5,\"NaN\"],\"name\":[[\"a\"],[\"b\"]],\"xy\":[[1,2],[3,"
                      "9007199254740993]]}\n");
    assert_prints(shell("cat x.csv"), "age,name,xy_0,xy_1\n1.5,a,1,2\nNaN,b,3,9007199254740993\n");
    assert_prints(
        shell("%s --format npz | cat >piped.npz && python3 -m zipfile -e piped.npz unzipped && "
              "%s --outdir plain >/dev/null && diff -r plain unzipped",
              COLUMNS, COLUMNS),
        "");
    assert_prints(shell("%s --outdir o --format csv", COLUMNS),
                  "o/age.csv\no/name.csv\no/xy.csv\n");
    assert_prints(
        shell(
            "tfctl run graphs/affine.pb --input [1,1] --format npy | tfctl run graphs/each_type.pb "
            "--output float32_out --input @- --format csv | tail -1"),
        "15.0,27.0,39.0\n");
}
END_TEST

START_TEST(an_output_becomes_an_image) {
    const char *run = "tfctl run graphs/each_type.pb --output float32_out --out out.png --input";
    assert_prints(shell("%s [[[[1,2,3],[100,200,0]]]]", run), "");
    assert_prints(feed("uint8", "out.png", ""), "[[[1,2,3],[100,200,0]]]\n");
    assert_prints(shell("%s [[[[0,0.2,2,-1,1]]]] --pixels 0,1", run), "");
    assert_prints(feed("uint8", "out.png", "--shape ?,5"), "[[0,51,255,0,255]]\n");
    assert_fails(shell("%s [[0.5]]", run), FAILED, "--pixels 0,1");
    assert_fails(shell("%s [1,2]", run), FAILED, "expected one image");
    assert_prints(feed("uint8", "out.png", "--shape ?,5"), "[[0,51,255,0,255]]\n");
}
END_TEST

START_TEST(a_format_that_cannot_serve_is_explained) {
    assert_fails(shell("%s --out x.npy", COLUMNS), USAGE,
                 "choose one with --output: age, name, xy");
    assert_fails(shell("%s --out x.xlsx", COLUMNS), USAGE, "it takes summary, json, jsonl, csv");
    assert_fails(shell("%s --json --format csv", COLUMNS), USAGE, "got both");
    assert_fails(shell("%s --out nowhere/x.csv", COLUMNS), FAILED, "cannot write nowhere/x.csv");
    assert_prints(shell("ls -A | grep -c 'tfctl-\\|^x\\.' || true"), "0\n");
}
END_TEST

START_TEST(a_link_or_a_device_is_written_through) {
    assert_prints(shell("echo old >real; chmod 600 real; ln -s real link.csv; %s --output age "
                        "--out link.csv && "
                        "stat -c %%a real && cat real",
                        COLUMNS),
                  "600\nage\n1.5\nNaN\n");
    assert_prints(shell("%s --output age --format csv --out >(cat) | cat", COLUMNS),
                  "age\n1.5\nNaN\n");
}
END_TEST

START_TEST(strings_in_a_table_stay_text) {
    shell("%s", "echo "
                "'[[\"=1+1\"],[\"@x\"],[\"-2\"],[\"a,\\\"b\\\"\"],[\"\"],[\"\\u001b[2J\"],[\"-1+"
                "x\"]]' >names.json");
    assert_prints(
        shell("tfctl run models/columns --signature text --input @names.json --format csv"),
        "name\n'=1+1\n'@x\n-2\n\"a,\"\"b\"\"\"\n\"\"\n\"{\"\"b64\"\":\"\"G1sySg==\"\"}\"\n'-1+x\n");
    assert_prints(shell("tfctl run models/columns --signature text --input @names.json --out n.csv "
                        "&& sed -i \"/^'/d\" n.csv &&"
                        "tfctl run models/columns --signature text --input @n.csv --json"),
                  "{\"name\":[[\"-2\"],[\"a,\\\"b\\\"\"],[\"\"],[\"\\u001b[2J\"]]}\n");
}
END_TEST

START_TEST(top_lists_the_best_classes) {
    const char *run = "tfctl run models/columns --signature triple --input [[1,3,2],[5,5,9]]";
    shell("printf '\\xef\\xbb\\xbfant\\r\\nbee \\r\\n\\r\\ncat\\r\\n\\r\\n' >labels; head -2 "
          "labels >few");
    assert_prints(shell("%s --top 2 --json", run),
                  "{\"index\":[[1,2],[2,0]],\"score\":[[3.0,2.0],[9.0,5.0]]}\n");
    assert_prints(shell("%s --top 1 --labels labels --format csv", run),
                  "label,index,score\nbee,1,3.0\ncat,2,9.0\n");
    assert_prints(shell("%s --labels labels | tr -s ' '", run),
                  "3.0 1 bee\n2.0 2 cat\n1.0 0 ant\n\n9.0 2 cat\n5.0 0 ant\n5.0 1 bee\n");
    assert_fails(shell("%s --labels few", run), BAD_INPUT,
                 "expected 3 labels, one for each score, got 2");
    assert_fails(shell("tfctl run models/choices --input left=[1,2] --input right=1 --top 1"),
                 USAGE, "difference, sum");
    assert_prints(
        shell("tfctl run graphs/each_type.pb --input float32=[1,2] --input 'string=[\"a\",\"b\"]' "
              "--output float32_out --output string_out --top 1 --format csv"),
        "label,index,score\nb,1,2.0\n");
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("formats");
    tcase_add_checked_fixture(tcase, daemon_setup, daemon_teardown);
    tcase_add_checked_fixture(tcase, shell_setup, shell_teardown);
    tcase_add_checked_fixture(tcase, make_files, NULL);
    tcase_add_test(tcase, an_image_takes_the_layout_of_its_input);
    tcase_add_test(tcase, an_image_is_the_same_however_it_was_saved);
    tcase_add_test(tcase, an_image_loses_nothing_unless_asked);
    tcase_add_test(tcase, sound_of_any_width_gives_the_same_samples);
    tcase_add_test(tcase, an_archives_arrays_go_by_name);
    tcase_add_test(tcase, a_string_input_takes_any_file);
    tcase_add_test(tcase, each_format_reads_back_as_it_was_written);
    tcase_add_test(tcase, an_output_becomes_an_image);
    tcase_add_test(tcase, a_format_that_cannot_serve_is_explained);
    tcase_add_test(tcase, a_link_or_a_device_is_written_through);
    tcase_add_test(tcase, strings_in_a_table_stay_text);
    tcase_add_test(tcase, top_lists_the_best_classes);
    Suite *suite = suite_create("cli/formats");
    suite_add_tcase(suite, tcase);
    return suite;
}
