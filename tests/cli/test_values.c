// How tfctl reads, converts and writes values, seen through a graph that returns its input.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/exit_codes.h"
#include "support/daemon.h"
#include "support/shell.h"
#include "support/suite.h"

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
// The `data, size` of a string literal that may hold zeros.
#define BYTES(literal) literal, sizeof(literal) - 1

static Outcome echo(const char *type, const char *value, const char *options) {
    return shell("tfctl run graphs/each_type.pb --input '%s=%s' --output %s_out %s", type, value,
                 type, options);
}

static void assert_echoes(const char *type, const char *value, const char *json) {
    char expected[1024];
    snprintf(expected, sizeof expected, "{\"%s_out\":%s}\n", type, json);
    assert_prints(echo(type, value, "--json"), expected);
}

// Each is printed just as it is written.
static const struct {
    const char *type;
    const char *json;
} EXACT[] = {
    {"bool", "[true,false]"},
    {"int8", "[-128,127]"},
    {"int16", "[-32768,32767]"},
    {"int32", "[[[-2147483648],[2147483647]],[[0],[1]]]"},
    {"int64", "[-9223372036854775808,9223372036854775807,9007199254740993]"},
    {"uint8", "255"},
    {"uint16", "[[],[]]"},
    {"uint32", "[4294967295]"},
    {"uint64", "[18446744073709551615]"},
    {"qint8", "[-3]"},
    {"float16", "[0.1,6.55e+04,6e-08,-0.0,2047.0,\"NaN\",\"-Infinity\"]"},
    {"bfloat16", "[0.1,3.39e+38,-2.5,\"Infinity\"]"},
    {"float32", "[0.1,1.0,-0.0,3.4028235e+38,1.1754944e-38,16777216.0,0.3333333,7.038531e-26]"},
    {"float64", "[0.1,0.30000000000000004,1.7976931348623157e+308,\"NaN\"]"},
    {"complex64", "[{\"real\":1.5,\"imag\":-0.1}]"},
    {"complex128", "{\"real\":\"Infinity\",\"imag\":0.1}"},
    {"string", "[\"\",\"a=b \\\"NaN\\\" \\\\\",\"né😀\",\"a\\u0000\\u001b\\n\\u009b\\u202ez\"]"},
    {"string", "[{\"b64\":\"/w==\"},{\"b64\":\"wIA=\"},{\"b64\":\"AO2ggA==\"}]"},
};

START_TEST(json_survives_a_run_and_a_npy_file) {
    const char *type = EXACT[_i].type;
    assert_echoes(type, EXACT[_i].json, EXACT[_i].json);
    char file[64];
    snprintf(file, sizeof file, "@out/%s_out.npy", type);
    ck_assert_int_eq(echo(type, EXACT[_i].json, "--outdir out").code, 0);
    assert_echoes(type, file, EXACT[_i].json);
}
END_TEST

START_TEST(json_may_be_spelled_in_other_ways) {
    assert_echoes("float32", "[NaN, -Infinity,Infinity, 1E2, true, 0.100000001490116]",
                  "[\"NaN\",\"-Infinity\",\"Infinity\",100.0,1.0,0.1]");
    assert_echoes("int32", " [ 2.0, 1e3, -0 ] ", "[2,1000,0]");
    assert_echoes("bool", "[0, 1]", "[false,true]");
    assert_echoes("float16", "[2049, 2051, 1e-9]", "[2048.0,2052.0,0.0]");
    assert_echoes("complex64", "[2, {\"imag\": 1, \"real\": 0}]",
                  "[{\"real\":2.0,\"imag\":0.0},{\"real\":0.0,\"imag\":1.0}]");
    assert_echoes("string", "[{\"b64\": \"aGk=\"}, \"\\ud83d\\ude00\"]", "[\"hi\",\"😀\"]");

    scratch_write("bom", BYTES("\xef\xbb\xbf[1,\r\n 2]\r\n"));
    scratch_write("utf16.NPY", BYTES("\xff\xfe[\0\"\0\xe9\0\"\0]\0"));
    assert_echoes("int8", "@bom", "[1,2]");
    assert_echoes("string", "@utf16.NPY", "[\"é\"]");
}
END_TEST

static const struct {
    const char *type;
    const char *json;
    const char *message;
} BAD_JSON[] = {
    {"int32", "[1, 2.5]", "line 1, column 7: 2.5 does not fit in int32"},
    {"uint8", "[0,\n256]", "line 2, column 3: 256 does not fit in uint8"},
    {"uint8", "-1", "-1 does not fit"},
    {"int64", "9223372036854775808", "does not fit"},
    {"uint64", "18446744073709551616", "does not fit"},
    {"int32", "NaN", "NaN does not fit"},
    {"bool", "2", "does not fit"},
    {"float16", "65520", "does not fit"},
    {"float32", "1e39", "1e39 does not fit in float32"},
    {"float64", "1e99999", "does not fit"},
    {"float32", "[[1, 2], [3]]", "expected 2 items as in the rows before, got 1"},
    {"float32", "[[], [3]]", "expected 0 items"},
    {"float32", "[[1], 2]", "inside 2 levels"},
    {"float32", "[1, [2]]", "inside 1 levels"},
    {"float32", "[null]", "expected float32, got null"},
    {"float32", "[\"1,5\"]", "expected float32, got the string \"1,5\""},
    {"float32", "{\"x\": [1]}", "expected the name of an input, got 'x'"},
    {"float32", "[1, 2", "not JSON"},
    {"float32", "[1,\n]", "line 2, column 1: not JSON: remove the comma"},
    {"float32", "// row\n[1]", "comment"},
    {"float32", "[1] # row", "remove the comment"},
    {"float32", "```json\n[1]\n```", "remove the Markdown fence"},
    {"float32", "[1] [2]", "not JSON"},
    {"float32", "1,5", "not JSON"},
    {"float32", "", "not JSON"},
    {"float32", "digits/samples/0.npy", "write @digits/samples/0.npy"},
    {"float32", "@nowhere", "cannot open nowhere: No such file"},
    {"float32", "@digits", "cannot read digits: Is a directory"},
    {"float32", "@-",
     "standard input: expected .npy, .npz, JSON, CSV, PNG, JPEG or WAV, got an empty"},
    {"float32", "@graphs/affine.pb", "got none of those"},
    {"string", "hello", "'[\"some text\"]'"},
    {"string", "[1]", "expected string, got 1"},
    {"string", "\"\\ud83d and more\"", "half of a surrogate pair"},
    {"string", "\"\\ude00\"", "half of a surrogate pair"},
    {"string", "{\"b64\": \"!\"}", "base64"},
    {"string", "{}", "got a JSON object"},
    {"complex64", "{\"real\": 1, \"real\": 2}", "got a JSON object"},
};

START_TEST(bad_json_is_explained) {
    for (int i = 0; i < COUNT(BAD_JSON); i++)
        assert_fails(echo(BAD_JSON[i].type, BAD_JSON[i].json, ""), BAD_INPUT, BAD_JSON[i].message);
    static char deep[100000];
    scratch_write("deep", memset(deep, '[', sizeof deep), sizeof deep);
    assert_fails(echo("float32", "@deep", ""), BAD_INPUT, "nest more than");
}
END_TEST

// Writes the file "array", and returns its size.
static size_t write_npy(int version, const char *header, const char *data, size_t size) {
    char file[512] = "\x93NUMPY";
    file[6] = (char)version;
    file[8] = (char)strlen(header);
    char *end = mempcpy(stpcpy(file + (version == 1 ? 10 : 12), header), data, size);
    scratch_write("array", file, (size_t)(end - file));
    return (size_t)(end - file);
}

static size_t write_array(const char *descr, const char *shape, const char *data, size_t size) {
    char header[128];
    snprintf(header, sizeof header, "{'descr': %s, 'fortran_order': False, 'shape': %s, }  \n",
             descr, shape);
    return write_npy(1, header, data, size);
}

typedef struct ArrayCase {
    const char *descr;
    const char *shape;
    const char *data;
    size_t size;
    const char *type;
    const char *result; // JSON, or part of the error
} ArrayCase;

static const ArrayCase GOOD_ARRAYS[] = {
    {"'|b1'", "(3,)", BYTES("\0\1\7"), "bool", "[false,true,true]"},
    {"'|b1'", "(1,)", BYTES("\1"), "float32", "[1.0]"},
    {"'|i1'", "()", BYTES("\xff"), "int64", "-1"},
    {"'|u1'", "(1, 1)", BYTES("\xff"), "float16", "[[255.0]]"},
    {"'<i2'", "(1,)", BYTES("\1\2"), "int16", "[513]"},
    {"'>i2'", "(1,)", BYTES("\1\2"), "int16", "[258]"},
    {"'>u8'", "(1,)", BYTES("\xff\xff\xff\xff\xff\xff\xff\xfe"), "uint64",
     "[18446744073709551614]"},
    {"'>f2'", "(2,)", BYTES("\xc1\0\0\1"), "float64", "[-2.5,5.9604644775390625e-08]"},
    {"'>f4'", "(1,)", BYTES("\x40\x40\0\0"), "uint8", "[3]"},
    {"'<f8'", "(1,)", BYTES("\x9a\x99\x99\x99\x99\x99\xb9\x3f"), "float32", "[0.1]"},
    {"'>c8'", "()", BYTES("\x3f\x80\0\0\xc0\0\0\0"), "complex128", "{\"real\":1.0,\"imag\":-2.0}"},
    {"'|S3'", "(2,)", BYTES("a\0b\xff\0\0"), "string", "[\"a\\u0000b\",{\"b64\":\"/w==\"}]"},
    {"'<U2'", "(1,)", BYTES("\xe9\0\0\0\0\0\0\0"), "string", "[\"é\"]"},
    {"'>U1'", "()", BYTES("\0\1\xf6\0"), "string", "\"😀\""},
    {"'<f8'", "(0,)", BYTES(""), "string", "[]"},
};

START_TEST(npy_files_of_every_kind_are_read) {
    for (const ArrayCase *c = GOOD_ARRAYS; c < GOOD_ARRAYS + COUNT(GOOD_ARRAYS); c++) {
        write_array(c->descr, c->shape, c->data, c->size);
        assert_echoes(c->type, "@array", c->result);
    }
    for (int version = 1; version <= 3; version++) {
        write_npy(version, "{\"shape\":(2L,3L,2L),\"fortran_order\":True,\"descr\":\"u1\"}",
                  BYTES("\0\6\2\10\4\12\1\7\3\11\5\13"));
        assert_echoes("uint8", "@array", "[[[0,1],[2,3],[4,5]],[[6,7],[8,9],[10,11]]]");
    }
}
END_TEST

static const ArrayCase BAD_ARRAYS[] = {
    {"'<f4'", "(2,)", BYTES("\0\0\0\0\0\0\0\x3f"), "int32", "0.5 (element 1) does not fit"},
    {"'<i4'", "()", BYTES("\1\0\0\1"), "float32", "16777217 (element 0) does not fit"},
    {"'|i1'", "()", BYTES("\xff"), "uint64", "expected uint64, got int8"},
    {"'>f8'", "()", BYTES("\x7f\0\0\0\0\0\0\0"), "float32", "does not fit"},
    {"'>c8'", "()", BYTES("\0\0\0\0\x40\0\0\0"), "float32", "does not fit"},
    {"'|S1'", "()", BYTES("1"), "int32", "expected int32, got string"},
    {"'<U1'", "()", BYTES("\0\xd8\0\0"), "string", "not valid Unicode"},
    {"'<f4'", "(2,)", BYTES("\0\0\0\0"), "float32", "truncated: expected 8 bytes"},
    {"'|u1'", "(1,)", BYTES("\0\0"), "uint8", "too long"},
    {"'|O'", "(1,)", BYTES("\x80"), "string", "pickled"},
    {"[('a', '<f4')]", "()", BYTES("\0\0\0\0"), "float32", "named fields"},
    {"'<M8[s]'", "(0,)", BYTES(""), "int64", "no tensor has the dtype '<M8[s]'"},
    {"'<f3'", "(0,)", BYTES(""), "float32", "no tensor has the dtype"},
    {"''", "(0,)", BYTES(""), "float32", "no tensor has the dtype"},
    {"'|S0'", "(99999999999,)", BYTES(""), "string", "no tensor has the dtype"},
    {"'<f4'", "(4294967296, 4294967296)", BYTES(""), "float32", "impossibly large"},
    {"'<f4'", "(99999999999999999999,)", BYTES(""), "float32", "malformed"},
    {"'<f4'", "(-1,)", BYTES(""), "float32", "malformed"},
    {"'<f4'", "(1 1)", BYTES("\0\0\0\0"), "float32", "malformed"},
    {"'<f4", "()", BYTES("\0\0\0\0"), "float32", "malformed"},
};

START_TEST(bad_npy_files_are_explained) {
    for (const ArrayCase *c = BAD_ARRAYS; c < BAD_ARRAYS + COUNT(BAD_ARRAYS); c++) {
        write_array(c->descr, c->shape, c->data, c->size);
        assert_fails(echo(c->type, "@array", ""), BAD_INPUT, c->result);
    }
    write_npy(1, "{'descr': '|u1', 'shape': ()}", BYTES("\0"));
    assert_fails(echo("uint8", "@array", ""), BAD_INPUT, "malformed");
    write_npy(4, "{}", BYTES(""));
    assert_fails(echo("uint8", "@array", ""), BAD_INPUT, "version 1, 2 or 3, got 4");
    scratch_write("array", BYTES("PK\3\4"));
    assert_fails(echo("uint8", "@array", ""), BAD_INPUT, ".npz");
}
END_TEST

START_TEST(a_npy_file_cut_anywhere_is_called_truncated) {
    size_t whole = write_array("'<i2'", "(2,)", BYTES("\1\0\2\0"));
    for (size_t size = 1; size < whole; size += size < 14 || size + 8 > whole ? 1 : 7)
        assert_fails(
            shell("head -c %zu array | tfctl run graphs/each_type.pb --input int16=@-", size),
            BAD_INPUT, "truncated");
}
END_TEST

START_TEST(npy_files_are_written_as_numpy_writes_them) {
    assert_prints(echo("uint8", "@digits/samples/7.npy", "--outdir a/b"), "a/b/uint8_out.npy\n");
    assert_prints(shell("cmp a/b/uint8_out.npy digits/samples/7.npy && ls -A a/b"),
                  "uint8_out.npy\n");
}
END_TEST

START_TEST(a_failure_leaves_earlier_files_as_they_were) {
    scratch_write("out/int8_out.npy", BYTES("old"));
    assert_fails(
        echo("int8", "1", "--input 'string=\"a\\u0000\"' --output string_out --outdir out"), 1,
        "ends in a zero byte");
    assert_prints(shell("ls -A out && cat out/*"), "int8_out.npy\nold");
}
END_TEST

START_TEST(the_summary_is_short_and_safe_for_a_terminal) {
    assert_prints(echo("float32", "[[1, 2.5], [NaN, 4]]", ""), "float32_out: float32 [2, 2]\n"
                                                               "  [[1.0, 2.5],\n"
                                                               "   [NaN, 4.0]]\n");
    assert_prints(echo("string", "[\"\\u001b[2Jé\", {\"b64\": \"/w==\"}]", ""),
                  "string_out: string [2]\n  [\"\\x1b[2Jé\", \"\\xff\"]\n");
    shell("echo [$(seq -s, 1000)] >many");
    assert_prints(echo("int32", "@many", ""),
                  "int32_out: int32 [1000]\n"
                  "  [1, 2, 3, ..., 998, 999, 1000]\n"
                  "  min 1 (element 0), max 1000 (element 999), mean 500.5\n");
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("values");
    tcase_add_checked_fixture(tcase, daemon_setup, daemon_teardown);
    tcase_add_checked_fixture(tcase, shell_setup, shell_teardown);
    tcase_add_loop_test(tcase, json_survives_a_run_and_a_npy_file, 0, COUNT(EXACT));
    tcase_add_test(tcase, json_may_be_spelled_in_other_ways);
    tcase_add_test(tcase, bad_json_is_explained);
    tcase_add_test(tcase, npy_files_of_every_kind_are_read);
    tcase_add_test(tcase, bad_npy_files_are_explained);
    tcase_add_test(tcase, a_npy_file_cut_anywhere_is_called_truncated);
    tcase_add_test(tcase, npy_files_are_written_as_numpy_writes_them);
    tcase_add_test(tcase, a_failure_leaves_earlier_files_as_they_were);
    tcase_add_test(tcase, the_summary_is_short_and_safe_for_a_terminal);
    Suite *suite = suite_create("cli/values");
    suite_add_tcase(suite, tcase);
    return suite;
}
