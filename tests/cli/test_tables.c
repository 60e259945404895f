// Tables and JSON rows as people save them, read by `tfctl run`.
#include <string.h>

#include "cli/exit_codes.h"
#include "support/daemon.h"
#include "support/shell.h"
#include "support/suite.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

static Outcome run_file(const char *model, const char *name, const char *text,
                        const char *options) {
    scratch_write(name, text, strlen(text));
    return shell("tfctl run models/%s --input '@%s' --json %s", model, name, options);
}

static Outcome run_table(const char *text, const char *options) {
    return run_file("columns", "my table.CSV", text, options);
}

static const char PEOPLE[] =
    "{\"age\":[1.5,-20.0],\"name\":[[\"Zoë\"],[\"b c\"]],\"xy\":[[1,2],[3,4]]}\n";

static const char *const SAME_PEOPLE[] = {
    "age,name,xy_0,xy_1\n1.5,Zoë,1,2\n-20,b c,3,4\n",
    "\xef\xbb\xbf\"age\",name,xy_0,\"xy_1\"\r\n\"1.5\",\"Zoë\",1,\"2\"\r\n-2E+01,\"b c\",3,\"4\"",
    "age,name,xy_0,xy_1\r1.5,Zoë,1,2\r-20,b c,3,4\r",
    "age,name,xy_0,xy_1\r\r\n1.5,Zoë,1,2\r\r\n-20,b c,3,4\r\r\n",
    "AGE ;Name;XY[0];XY[1];\n1,500;Zoë;1;2;\n-20,0;b c;3;4;\n",
    "sep=;\nage;name;xy0;xy1\n1.5;Zoë;1;2\n-20;b c;3.0;4\n",
    "age\tname\txy.1\txy.2\n1,5\tZoë\t1\t2\n-20\tb c\t3\t4\n",
    "age, name, xy_0, xy_1\n1.5, \"Zoë\", 1, 2\n-20, b c, 3, 4\n",
    "People, 2024\nAge\n\n,,,\nage,name,xy_0,xy_1\n\n\"1,5\",Zoë,1,2\n,,,\n  \n-20,b c,3,4\n\n",
    ",xy_1,\"a,\nb\",name,xy_0,age\n0,2,\"a\n\"\"b\"\"\",Zoë,1,1.5\n1,4,5\" pipe,b c,3,-20\n",
    "age,name,xy_0,xy_1\n1.5,Zoë,1,2\nage,name,xy_0,xy_1\n-20,b c,3,4\n",
};

START_TEST(a_table_is_the_same_however_it_was_saved) {
    for (size_t i = 0; i < COUNT(SAME_PEOPLE); i++)
        assert_prints(run_table(SAME_PEOPLE[i], ""), PEOPLE);
    assert_prints(
        shell("iconv -f UTF-8 -t UTF-16 my*CSV | tfctl run models/columns --input @- --json"),
        PEOPLE);
}
END_TEST

static const char *const SAME_NUMBERS[] = {
    "1.5,2,3\n4,5,6\n",
    "f8,f09,f10\n1.5,2,3\n4,5,6\n",
    "triple_2,id,triple_0,triple_1\n3,x,1.5,2\n6,y,4,5\n",
    "Survey, 2024\n\nV1;V2;V3\n1,5;2;3\n4;5;6\n",
    "Survey\n1,5;2;3\n4;5;6\n",
    ",0,1,2\n0,1.5,2,3\n1,4,5,6\n",
    "# f0 f1 f2\n1.500000000000000000e+00 2 3\n  4   5   6\n",
};

START_TEST(the_only_input_takes_all_the_columns) {
    const char *expected = "{\"triple\":[[1.5,2.0,3.0],[4.0,5.0,6.0]]}\n";
    for (size_t i = 0; i < COUNT(SAME_NUMBERS); i++)
        assert_prints(run_table(SAME_NUMBERS[i], "--signature triple"), expected);
    assert_prints(run_table("Id,f0,f1,f2\nx,1.5,2,3\ny,4,5,6\n", "--signature triple --ignore id"),
                  expected);
    assert_prints(
        run_table("Survey\nC;id;a;b\n3;x;1,5;2\n6;y;4;5\n", "--signature triple --columns a,b,c"),
        expected);
    assert_fails(run_table("a,b,d\n1,2,3\n", "--signature triple --columns a,b,c"), BAD_INPUT,
                 "expected one column 'c', got 0");
    ck_assert_ptr_nonnull(
        strstr(run_table("1.234;2;3\n", "--signature triple").err, "separates thousands"));
    Outcome unnamed = run_table("c,a,b\n1.5,2,3\n4,5,6\n", "--signature triple");
    ck_assert_str_eq(unnamed.out, expected);
    ck_assert_ptr_nonnull(strstr(unnamed.err, "in the file's order (c, a, b)"));
    assert_prints(run_table("f1,f10,f2\n1.5,2,3\n4,5,6\n", "--signature triple --header 1"),
                  expected);
    assert_prints(run_table("0,1,2\n1.5,2,3\n4,5,6\n", "--signature triple --header 1"), expected);
    assert_prints(run_table("1,500\t2\t3\n4\t5\t6\n", "--signature triple --decimal ,"), expected);
    assert_prints(run_table("0,1,2\n", "--signature triple --header none"),
                  "{\"triple\":[[0.0,1.0,2.0]]}\n");
    assert_prints(run_table("age\n1,5\n", "--signature sum --delimiter ';'"), "{\"sum\":1.5}\n");
    assert_prints(run_table("TRUE,-inf,nan\n", "--signature triple"),
                  "{\"triple\":[[1.0,\"-Infinity\",\"NaN\"]]}\n");
    assert_prints(run_table("a\n b \n", "--signature text --header none"),
                  "{\"name\":[[\"a\"],[\" b \"]]}\n");
}
END_TEST

static const struct {
    const char *signature, *text, *message;
} BAD_TABLES[] = {
    {"triple", "1,2,3\n4,x,6\n", "row 2 (line 2): column 2: expected float32, got 'x'"},
    {"triple", "x,2,3\n4,5,6\n", "row 1 (line 1): column 1"},
    {"triple", "NA,NA,NA\n4,5,6\n", "row 1 (line 1)"},
    {"triple", "a,b,c\nx,y,z\n4,5,6\n", "line 2 may be the header, or a bad row"},
    {"triple", "a,b,c\n\n1,,3\n", "row 1 (line 3): column 'b': expected float32, got an empty"},
    {"triple", "a,b,c\n1,2\n4,5,6\n", "row 1 (line 2): expected 3 fields, got 2"},
    {"triple", "a,b,c\n1,5,2,3\n4,5,6\n", "row 1 (line 2): expected 3 fields, got 4"},
    {"triple", "a,b,c\n1,2,3\n4,5,6,7\n", "expected 3 fields, got 4"},
    {"triple", "id,a,b,c\n0,1,2,3\n", "the headings are id, a, b, c; --ignore"},
    {"triple", "f1,f10,f2\n1,2,3\n", "numbers are out of order"},
    {"sum", "who,age\na,1\n\nTOTAL:,1\n", "row 2 (line 4): this may be a spreadsheet's totals"},
    {"triple", "0,1,2\n4,5,6\n", "may be a header or a row"},
    {"triple", "1,234\t2\t3\n", "may be a decimal mark or separate thousands"},
    {"triple", "1,5;1.234;3\n", "expected ',' as the decimal mark, got 1.234"},
    {"triple", "1,2,\"1,234.5\"\n", "no thousands separators"},
    {"triple", "1,2,3\n1,2,50%\n", "got '50%'"},
    {"triple", "1,2,1e39\n", "1e39 does not fit in float32"},
    {"triple", "1,2,3\n\"4,5,6\n7,8,9\n", "line 2 opens a quote that is never closed"},
    {"triple", "1,2,3\n4,\"5\"5,6\n", "field 2 has a misplaced quote"},
    {"text", "```csv\nname\na\n```\n", "remove the Markdown fence"},
    {"triple", "a,b,c\n", "expected rows, got none"},
    {"sum", "age\n1,5\n", "--delimiter ';'"},
    {"one", "1,2\n3,4\n", "expected shape [1, 2], got [2, 2]"},
    {"divide", "1,2.5\n", "2.5 does not fit in int64"},
    {"text", "title\nhello\n", "call the column name"},
    {"text", "name\nZo\xeb\n", "expected UTF-8"},
    {"scaled", "age,factor\n1,2\n3,4\n", "one row at a time"},
    {"serving_default", "age,nome,xy_0,xy_1\n1,a,2,3\n", "expected a column for name"},
    {"serving_default", "age,Age,name,xy_0,xy_1\n1,1,a,2,3\n", "'Age' is repeated"},
    {"serving_default", "age,name,xy_0,xy_2\n1,a,2,3\n", "'xy_2' is repeated or out of sequence"},
    {"serving_default", "1,a,2,3\n", "must name the columns after the inputs: age, name, xy"},
};

START_TEST(a_doubtful_table_is_never_misread) {
    for (size_t i = 0; i < COUNT(BAD_TABLES); i++) {
        scratch_write("t.csv", BAD_TABLES[i].text, strlen(BAD_TABLES[i].text));
        assert_fails(shell("tfctl run models/columns --input @t.csv --signature %s",
                           BAD_TABLES[i].signature),
                     BAD_INPUT, BAD_TABLES[i].message);
    }
}
END_TEST

START_TEST(totals_are_skipped_or_kept_on_request) {
    const char *table = "who,age\na,1\nb,2\nGrand Total,3\n";
    assert_prints(run_table(table, "--signature sum --totals skip"), "{\"sum\":3.0}\n");
    assert_prints(run_table(table, "--signature sum --totals keep"), "{\"sum\":6.0}\n");
    assert_prints(run_table("who,land,age\nTotal,France,3\n", "--signature sum"),
                  "{\"sum\":3.0}\n");
}
END_TEST

START_TEST(a_table_may_be_one_item_of_a_batch) {
    const char *run = "printf '1,2\\n3,4\\n' | tfctl run graphs/each_type.pb --output int8_out "
                      "--input @- --json --shape";
    assert_prints(shell("%s ?,2,2", run), "{\"int8_out\":[[[1,2],[3,4]]]}\n");
    assert_prints(shell("%s 1,?,2", run), "{\"int8_out\":[[[1,2],[3,4]]]}\n");
    ck_assert_ptr_nonnull(strstr(shell("%s ?,?,2", run).err, "a series of one step"));
    assert_fails(shell("%s ?,3,2", run), BAD_INPUT, "a row of [?, 3, 2]");
}
END_TEST

// Lists of floats have a reader of their own, which must be no more lenient than the other.
START_TEST(a_list_of_floats_is_strictly_json) {
    static const char *const BAD[] = {
        "[1,2,+3]",  "[1,2,.3]", "[1,2,3.]", "[1,2,03]",   "[1,2,-]",   "[1,,3]",   "[1,2,3,]",
        "[1,2,3 4]", "[1,2,3]]", "[1,2,3e]", "[1,2,1e39]", "[[1,2],3]", "[1,2,3],", "[1,2,3]}"};
    const char *run = "tfctl run models/columns --signature triple --json --input";
    for (size_t i = 0; i < COUNT(BAD); i++)
        assert_fails(shell("%s '{\"triple\":%s}'", run, BAD[i]), BAD_INPUT, "column");
    assert_prints(shell("%s '{ \"triple\" : [[-0, 0.5e1,1E-2]] }'", run),
                  "{\"triple\":[[-0.0,5.0,0.01]]}\n");
}
END_TEST

#define ZOE "{\"age\": 1.5, \"name\": \"Zo\\u00eb\", \"xy\": [1, 2]}"
#define OTHER "{\"xy:0\": [3, 4], \"AGE\": -20, \"name\": [\"b c\"]}"
#define BY_NAME "{\"age\": [1.5, -20], \"name\": [[\"Zoë\"], [\"b c\"]], \"xy\": [[1, 2], [3, 4]]}"

START_TEST(json_names_inputs_in_every_usual_way) {
    assert_prints(run_file("columns", "a.json", BY_NAME, ""), PEOPLE);
    assert_prints(run_file("columns", "a.json", "[" ZOE ",\n" OTHER "]", ""), PEOPLE);
    assert_prints(run_file("columns", "a.jsonl", "[" ZOE ",\n" OTHER "]", ""), PEOPLE);
    assert_prints(run_file("columns", "a.json", ZOE "\n" OTHER, ""), PEOPLE);
    assert_prints(run_file("columns", "rows", ZOE "\n" OTHER, ""), PEOPLE);
    assert_prints(run_file("columns", "a.JSONL", ZOE "\r\n\r\n" OTHER, ""), PEOPLE);
    assert_prints(run_file("columns", "a.json", "{\"instances\": [" ZOE "," OTHER "]}", ""),
                  PEOPLE);
    assert_prints(run_file("columns", "a.json",
                           "{\"signature_name\": \"serving_default\", \"inputs\": " BY_NAME "}",
                           ""),
                  PEOPLE);
    assert_prints(
        run_file("columns", "a.json", "{\"instances\": [NaN, -Infinity]}", "--signature running"),
        "{\"running\":[\"NaN\",\"NaN\"]}\n");

    assert_fails(run_file("columns", "a.json", "# note\n" BY_NAME, ""), BAD_INPUT,
                 "remove the comment");
    assert_fails(run_file("columns", "a.jsonl", "{\"age\": 1}", ""), BAD_INPUT,
                 "row 1 (line 1): expected a value for 'name'");
    assert_fails(run_file("columns", "a.json", "{\"agee\": 1}", ""), BAD_INPUT,
                 "the names: age, name, xy");
    assert_fails(run_file("columns", "a.json", "{\"age\": 1, \"age\": 2}", ""), BAD_INPUT,
                 "given twice");
    assert_fails(run_file("columns", "a.json", "[" ZOE ",\n{\"age\": \"x\"}]", ""), BAD_INPUT,
                 "row 2: input 'age': line 2, column");
    assert_fails(run_file("columns", "a.json", "[" ZOE ", {\"age\": 1}]", ""), BAD_INPUT,
                 "row 2: cannot be in one batch");
    const char *for_sum = "{\"signature_name\": \"sum\", \"inputs\": [1, 2]}";
    assert_prints(run_file("columns", "a.json", for_sum, ""), "{\"sum\":3.0}\n");
    assert_fails(run_file("columns", "a.json", for_sum, "--signature one"), BAD_INPUT,
                 "for the signature 'sum'");
}
END_TEST

START_TEST(rows_are_packed_into_examples) {
    const char *old = "--signature old";
    const char *parsed = "{\"size\":[2.5,-1.0],\"tags\":[\"a\",\"b\",\"c\"]}\n";
    assert_prints(
        run_file("examples", "e.csv", "Size;label;tags_0;tags_1\n2,5;1;a;b\n;0;c;\n", old), parsed);
    assert_prints(
        run_file("examples", "e.json",
                 "[{\"size\": 2.5, \"tags\": [\"a\", \"b\"]}, {\"size\": null, \"tags\": \"c\"}]",
                 old),
        parsed);
    assert_prints(
        run_file("examples", "e.json",
                 "{\"inputs\": [{\"size\": 2.5, \"tags\": [\"a\", \"b\"]}, {\"tags\": \"c\"}]}",
                 old),
        parsed);
    assert_prints(run_file("examples", "e.csv", "id,size\nx,4\ny,NA\n", ""),
                  "{\"id\":[\"x\",\"y\"],\"size\":[4.0,-1.0]}\n");
    assert_prints(
        shell("tfctl run models/examples --input 'examples=[{\"size\": 3}]' --output size --json"),
        "{\"size\":[3.0]}\n");
    assert_prints(shell("tfctl run models/examples --input '{\"b64\": "
                        "\"ChIKEAoEc2l6ZRIIEgYKBAAAQEA=\"}' --output size --json"),
                  "{\"size\":[3.0]}\n");

    assert_prints(
        shell("tfctl show models/examples --features %s --json | tr -d ' \\n'", old),
        "[{\"name\":\"tags\",\"dtype\":\"string\"},{\"name\":\"size\",\"dtype\":\"float32\"}]");
    assert_fails(shell("tfctl show models/columns --features"), USAGE, "takes tf.Examples");
    assert_prints(shell("tfctl run models/examples --input sample --json %s", old),
                  "{\"size\":[0.0],\"tags\":[\"\"]}\n");

    Outcome gap = run_file("examples", "e.csv", "sise,tags\n1,a\n", old);
    ck_assert_str_eq(gap.err, "tfctl: warning: no column has the name of these features: size\n");
    assert_fails(run_file("examples", "e.csv", "a,b\n1,2\n", old), BAD_INPUT, "tags, size");
    assert_fails(run_file("examples", "e.json", "{\"size\": \"big\"}", old), BAD_INPUT,
                 "feature 'size'");
}
END_TEST

START_TEST(a_request_without_instances_is_an_empty_batch) {
    assert_prints(run_file("columns", "none.json", "{\"instances\": []}", ""),
                  "{\"age\":[],\"name\":[],\"xy\":[]}\n");
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("tables");
    tcase_add_checked_fixture(tcase, daemon_setup, daemon_teardown);
    tcase_add_checked_fixture(tcase, shell_setup, shell_teardown);
    tcase_add_test(tcase, a_table_is_the_same_however_it_was_saved);
    tcase_add_test(tcase, the_only_input_takes_all_the_columns);
    tcase_add_test(tcase, a_doubtful_table_is_never_misread);
    tcase_add_test(tcase, totals_are_skipped_or_kept_on_request);
    tcase_add_test(tcase, a_table_may_be_one_item_of_a_batch);
    tcase_add_test(tcase, a_list_of_floats_is_strictly_json);
    tcase_add_test(tcase, json_names_inputs_in_every_usual_way);
    tcase_add_test(tcase, rows_are_packed_into_examples);
    tcase_add_test(tcase, a_request_without_instances_is_an_empty_batch);
    Suite *suite = suite_create("cli/tables");
    suite_add_tcase(suite, tcase);
    return suite;
}
