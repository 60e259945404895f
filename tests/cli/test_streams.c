// tfctl stream.
#include <float.h>
#include <math.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "cli/exit_codes.h"
#include "support/daemon.h"
#include "support/footprint.h"
#include "support/shell.h"
#include "support/stats.h"
#include "support/suite.h"

static Outcome stream(const char *rows, const char *arguments) {
    scratch_write("rows", rows, strlen(rows));
    return shell("tfctl stream %s <rows", arguments);
}

static void assert_ends(Outcome outcome, int code, const char *out, const char *err) {
    ck_assert_str_eq(outcome.out, out);
    ck_assert_msg(outcome.code == code && strstr(outcome.err, err), "%d: %s", outcome.code,
                  outcome.err);
}

START_TEST(each_row_gives_a_result_of_its_own_form) {
    assert_prints(
        stream("[1,1]\n\n{\"x\": [0,0]}\n[[1,0],[0,1]]\n{\n  \"x\": [\n    0, 0\n  ]\n}\n",
               "graphs/affine.pb"),
        "{\"y\":[15.0,27.0,39.0]}\n{\"y\":[10.0,20.0,30.0]}\n"
        "{\"y\":[[11.0,22.0,33.0],[14.0,25.0,36.0]]}\n{\"y\":[10.0,20.0,30.0]}\n");
    assert_prints(stream("f0;f1\n1;1\n0;0,5\n", "graphs/affine.pb"),
                  "y_0,y_1,y_2\n15.0,27.0,39.0\n12.0,22.5,33.0\n");
    assert_prints(stream("1\t1\n", "graphs/affine.pb"), "y_0\ty_1\ty_2\n15.0\t27.0\t39.0\n");
    assert_prints(stream("1,1\n", "graphs/affine.pb --json --top 1"),
                  "{\"index\":[2],\"score\":[39.0]}\n");
    assert_prints(stream("\"a\"\n\"b\"\n", "models/columns --signature text --format csv"),
                  "name\na\nb\n");
    assert_prints(stream("a,\"\n\n", "models/columns --signature text --input-format lines"),
                  "{\"name\":[\"a,\\\"\"]}\n{\"name\":[\"\"]}\n");
    assert_prints(stream("id,size\nx,4\ny,\n", "models/examples"), "id,size\nx,4.0\ny,-1.0\n");
    assert_prints(stream("[{\"xy\": [1,2]}, {\"xy\": [3,4]}]", "models/columns --output xy"),
                  "{\"xy\":[1,2]}\n{\"xy\":[3,4]}\n");
    assert_prints(stream("", "graphs/affine.pb"), "");
    assert_prints(stream("f0,f1\n", "graphs/affine.pb"), "");
}
END_TEST

START_TEST(requests_are_answered_as_tensorflow_serving_does) {
    assert_prints(stream("{\"instances\": [[1,1],[0,0]]}\n{\"inputs\": {\"x\": [[0,0]]}}\n",
                         "graphs/affine.pb"),
                  "{\"predictions\":[[15.0,27.0,39.0],[10.0,20.0,30.0]]}\n{\"outputs\":[[10.0,20.0,"
                  "30.0]]}\n");
    assert_prints(stream("{\"instances\": [{\"id\": \"a\", \"size\": 1}, {\"id\": \"b\"}]}\n",
                         "models/examples"),
                  "{\"predictions\":[{\"id\":\"a\",\"size\":1.0},{\"id\":\"b\",\"size\":-1.0}]}\n");
}
END_TEST

START_TEST(a_request_may_name_another_signature) {
    const char *requests = "{\"signature_name\": \"sum\", \"inputs\": [1, 2]}\n[1,2]\n"
                           "{\"signature_name\": \"running\", \"instances\": [1, 2]}\n"
                           "{\"signature_name\": \"none\", \"inputs\": 1}\n";
    assert_ends(stream(requests, "models/columns --signature one"), USAGE,
                "{\"outputs\":3.0}\n{\"one\":[1.0,2.0]}\n{\"predictions\":[1.0,3.0]}\n",
                "row 4 (line 4): the model has no signature 'none'");
    assert_fails(stream(requests, "models/columns --signature one --format csv"), BAD_INPUT,
                 "for the signature 'sum'");
}
END_TEST

// A running sum shows which rows were in one batch.
START_TEST(rows_are_batched_where_the_model_allows) {
    assert_prints(stream("age\n1\n1\n1\n", "models/columns --signature running --batch 2"),
                  "running\n1.0\n2.0\n1.0\n");
    assert_prints(stream("age\n1\n2\n", "models/columns --signature sum"), "sum\n1.0\n2.0\n");
    assert_prints(stream("[1,2]\n[3,4]\n", "models/columns --signature one"),
                  "{\"one\":[1.0,2.0]}\n{\"one\":[3.0,4.0]}\n");
    assert_prints(stream("age\n1\n2\n", "models/columns --signature scaled --input factor=3"),
                  "scaled\n3.0\n6.0\n");
    assert_prints(stream("age,factor\n1,2\n3,4\n", "models/columns --signature scaled"),
                  "scaled\n2.0\n12.0\n");
    assert_prints(stream("[1]\n[2]\n[3,4]\n", "graphs/each_type.pb --output int8_out --shape ?,?"),
                  "{\"int8_out\":[1]}\n{\"int8_out\":[2]}\n{\"int8_out\":[3,4]}\n");
    assert_prints(shell("seq 50000 | sed 's/.*/&,7/' >rows; cat rows | tfctl stream "
                        "models/columns --output xy | tail -n +2 | cmp - rows"),
                  "");
}
END_TEST

// Each reads the file "rows", and prints the results.
static const struct {
    const char *row;
    const char *command;
    const char *result;
} long_streams[] = {
    {"1,1", "tfctl stream graphs/affine.pb rows --out r.csv && tail -n +2 r.csv", "15.0,27.0,39.0"},
    {"1,1", "cat rows | tfctl stream graphs/affine.pb | tail -n +2", "15.0,27.0,39.0"},
    {"{\"x\": [1,1]}", "cat rows | tfctl stream graphs/affine.pb", "{\"y\":[15.0,27.0,39.0]}"},
};

// The most memory that any command of this test has had, once that stream has run too.
static long peak_kib_after(int stream_index, int rows) {
    char expected[64];
    snprintf(expected, sizeof expected, "%7d %s\n", rows, long_streams[stream_index].result);
    assert_prints(shell("head -%d <(yes '%s') >rows && { %s; } | uniq -c", rows,
                        long_streams[stream_index].row, long_streams[stream_index].command),
                  expected);
    struct rusage usage;
    ck_assert_int_eq(getrusage(RUSAGE_CHILDREN, &usage), 0);
    return usage.ru_maxrss;
}

// The margin is less than the further rows take in any form.
START_TEST(ten_times_the_rows_take_no_more_memory) {
    // Where huge pages are the default, resident memory would move in steps of 2 MiB.
    ck_assert_int_eq(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0), 0);
    long peak_kib = peak_kib_after(_i, 100000);
    ck_assert_int_le(peak_kib_after(_i, 1000000), peak_kib + 2048);
}
END_TEST

START_TEST(a_co_process_answers_each_line_and_keeps_its_state) {
    assert_prints(shell("coproc tfctl stream graphs/running_total.pb --init reset --output add "
                        "--keep-going 2>/dev/null; "
                        "for line in 1 oops 2; do echo $line >&${COPROC[1]}; read -r -u "
                        "${COPROC[0]}; echo \"${REPLY:0:16}\"; done"),
                  "{\"add\":101.0}\n{\"error\":\"row 2 \n{\"add\":103.0}\n");
    assert_prints(
        shell("coproc tfctl stream graphs/affine.pb; printf 'f0,f1\\r\\n0,0\\r\\n\\r\\n1,' "
              ">&${COPROC[1]}; head -2 <&${COPROC[0]}; "
              "echo 1 >&${COPROC[1]}; head -1 <&${COPROC[0]}"),
        "y_0,y_1,y_2\n10.0,20.0,30.0\n15.0,27.0,39.0\n");
}
END_TEST

START_TEST(a_bad_row_is_reported_by_its_number) {
    const char *divide = "models/columns --signature divide";
    assert_ends(stream("[1,2]\n\n[1]\n[1,2]\n", divide), BAD_INPUT, "{\"quotient\":[1,1]}\n",
                "row 2 (line 3): input 'xy': expected a row of [?, 2], got [1]");
    assert_ends(stream("[1,2]\n[1,\n", divide), BAD_INPUT, "{\"quotient\":[1,1]}\n",
                "row 2 (line 2): input 'xy': column 3: not JSON");
    assert_ends(stream("[1,2]\n[0,2]\n[1,2]\n", divide), FAILED, "{\"quotient\":[1,1]}\n",
                "row 2 (line 2): node 'quotient'");
    assert_ends(stream("1,2\n\"3,4\n", divide), BAD_INPUT, "quotient_0,quotient_1\n1,1\n",
                "never closed");
    assert_ends(
        stream("f0,f1\n1\n1,2\n1,2,3\n", "models/columns --signature divide --keep-going"),
        BAD_INPUT,
        "quotient_0,quotient_1,error\n,,\"row 1 (line 2): expected 2 fields, got 1\"\n1,1,\n"
        ",,\"row 3 (line 4): expected 2 fields, got 3\"\n",
        "2 of 3 rows failed");
    assert_ends(stream("[1]\n[1,2]\n", "graphs/each_type.pb --output int8_out --format csv"),
                FAILED, "int8_out\n1\n", "row 2 (line 2): output 'int8_out' has 2");
}
END_TEST

START_TEST(no_ending_leaves_half_a_file) {
    shell("mkdir out; echo old >out/r.csv");
    assert_fails(stream("1,2\n1,x\n", "graphs/affine.pb --out out/r.csv"), BAD_INPUT, "row 2");
    assert_fails(shell("yes 1,2 | tfctl stream graphs/affine.pb --out out/r.csv --timeout 0.3"),
                 TIMED_OUT, "timed out");
    Outcome killed = shell("coproc { exec tfctl stream graphs/affine.pb --out out/r.csv; }; "
                           "pid=$!; echo 1,2 >&${COPROC[1]}; "
                           "until [ -e out/.tfctl-* ]; do sleep 0.01; done; kill $pid; wait $pid");
    ck_assert_int_eq(killed.code, 128 + SIGTERM);
    assert_prints(shell("ls -A out; cat out/r.csv"), "r.csv\nold\n");
    assert_fails(stream("1,2\n", "graphs/affine.pb >/dev/full"), FAILED, "No space left");
    assert_prints(shell("yes 0,0 | tfctl stream graphs/affine.pb | head -1; true"),
                  "y_0,y_1,y_2\n");
}
END_TEST

START_TEST(an_interrupt_cancels_the_run_in_the_daemon) {
    Outcome outcome = shell(
        "set -m; tfctl run graphs/count_up.pb --input 1e18 & "
        "until [[ $(tfctl ps) == *run* ]]; do sleep 0.01; done; kill -INT $!; wait $! || exit");
    ck_assert_int_eq(outcome.code, 128 + SIGINT);
    wait_for_stat(TFD_STAT_RUNS, 0);
}
END_TEST

static Outcome on_terminal(const char *command) {
    return shell("TERM=xterm NO_COLOR= SHELL=/bin/bash script -qec '%s' /dev/null", command);
}

START_TEST(only_a_terminal_gets_progress_and_colour) {
    shell("yes 1,2 | head -300 >rows.csv");
    Outcome shown = on_terminal("tfctl stream graphs/affine.pb rows.csv --out r.csv");
    ck_assert_msg(strstr(shown.out, "#] 100%  256 rows") && strstr(shown.out, "300 rows in"), "%s",
                  shown.out);
    ck_assert_ptr_null(strstr(on_terminal("tfctl stream graphs/affine.pb rows.csv").out, "rows"));
    ck_assert_ptr_nonnull(strstr(on_terminal("tfctl show graphs/affine.pb").out, "\033[1mLikely"));
    ck_assert_ptr_null(strchr(on_terminal("NO_COLOR=1 tfctl show graphs/affine.pb").out, '\033'));
    ck_assert_ptr_nonnull(strstr(
        on_terminal("tfctl run graphs/affine.pb --input [1,1] --format npy").out, "would garble"));
}
END_TEST

static float random_float(unsigned short *seed) {
    for (;;) {
        uint32_t bits = (uint32_t)jrand48(seed);
        float value;
        memcpy(&value, &bits, sizeof value);
        if (isnormal(value) && fabsf(value) < FLT_MAX)
            return bits & 1 ? value : (float)(erand48(seed) * 100);
    }
}

// Each row has a float in few digits and in many, and a number beside halfway to the next float.
START_TEST(floats_are_read_and_written_as_the_c_library_does) {
    FILE *rows = fopen(scratch_path("rows.csv"), "w"),
         *expected = fopen(scratch_path("expected"), "w");
    unsigned short seed[3] = {1, 2, 3};
    for (int i = 0; i < 3 * 20000; i++) {
        float value = random_float(seed);
        double halfway = ((double)value + nextafterf(value, INFINITY)) / 2;
        char text[512];
        snprintf(text, sizeof text, "%.*g", i % 3 == 2 ? 14 + i % 11 : 1 + i % 20,
                 i % 3 == 2 ? halfway : value * 0.9);
        fprintf(rows, "%s%c", text, i % 3 == 2 ? '\n' : ',');
        value = strtof(text, NULL);
        int digits = FLT_DIG;
        do
            snprintf(text, sizeof text, "%.*g", digits++, value);
        while (strtof(text, NULL) != value);
        fprintf(expected, "%s%s%c", text, strpbrk(text, ".e") ? "" : ".0", i % 3 == 2 ? '\n' : ',');
    }
    ck_assert(fclose(rows) == 0 && fclose(expected) == 0);
    assert_prints(shell("tfctl stream models/columns rows.csv --signature triple | tail -n +2 | "
                        "diff - expected | head"),
                  "");
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("streams");
    tcase_add_checked_fixture(tcase, daemon_setup, daemon_teardown);
    tcase_add_checked_fixture(tcase, shell_setup, shell_teardown);
    tcase_add_test(tcase, each_row_gives_a_result_of_its_own_form);
    tcase_add_test(tcase, requests_are_answered_as_tensorflow_serving_does);
    tcase_add_test(tcase, a_request_may_name_another_signature);
    tcase_add_test(tcase, rows_are_batched_where_the_model_allows);
    if (!IS_SANITIZED) // they keep what is freed
        tcase_add_loop_test(tcase, ten_times_the_rows_take_no_more_memory, 0,
                            sizeof long_streams / sizeof *long_streams);
    tcase_add_test(tcase, a_co_process_answers_each_line_and_keeps_its_state);
    tcase_add_test(tcase, a_bad_row_is_reported_by_its_number);
    tcase_add_test(tcase, no_ending_leaves_half_a_file);
    tcase_add_test(tcase, an_interrupt_cancels_the_run_in_the_daemon);
    tcase_add_test(tcase, only_a_terminal_gets_progress_and_colour);
    tcase_add_test(tcase, floats_are_read_and_written_as_the_c_library_does);
    Suite *suite = suite_create("cli/streams");
    suite_add_tcase(suite, tcase);
    return suite;
}
