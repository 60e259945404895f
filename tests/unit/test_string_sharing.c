// Ops that move strings pass on their bytes, and copy none.
#include "base/util.h"
#include "ops/evaluate.h"
#include "ops/resources.h"
#include "support/suite.h"
#include "unit/graph_text.h"

static Tensor words;
static Resources *resources;

static void setup(void) {
    must(resources_new(&resources));
    must(tensor_new(DT_STRING, &(Shape){1, {2}}, &words));
    must(tstring_set((TString *)words.data, "first", 5));
    must(tstring_set((TString *)words.data + 1, "second", 6));
}

static void teardown(void) {
    resources_free(resources);
    tensor_done(&words);
}

// The op's one output, or nothing if `dtype` is DT_INVALID.
static Tensor evaluate(const char *op, Attrs attrs, DType dtype, const Tensor *const *in,
                       int count) {
    Tensor result = {dtype};
    must(op_evaluate(op_find(op), op, &attrs, in, count, &(Tensor *){&result}, dtype != DT_INVALID,
                     resources, NULL));
    return result;
}

static void assert_ends_in_second_word(Tensor result) {
    const TString *last = (const TString *)result.data + tensor_count(&result) - 1;
    ck_assert_ptr_eq(last->data, ((const TString *)words.data)[1].data);
    tensor_done(&result);
}

START_TEST(moving_ops_share_bytes) {
    const Tensor zero = {DT_INT32, &(int32_t){0}};
    const Tensor one = {DT_INT32, &(int32_t){1}};
    const Attrs none = {0};
    assert_ends_in_second_word(
        evaluate("Identity", none, DT_STRING, (const Tensor *[]){&words}, 1));
    assert_ends_in_second_word(
        evaluate("Gather", none, DT_STRING, (const Tensor *[]){&words, &one}, 2));
    assert_ends_in_second_word(
        evaluate("ConcatV2", none, DT_STRING, (const Tensor *[]){&words, &words, &zero}, 3));
}
END_TEST

START_TEST(a_table_shares_its_values_bytes) {
    const Attr types[] = {
        {"key_dtype", ATTR_TYPE, .count = 1, .types = &(DType){DT_INT64}},
        {"value_dtype", ATTR_TYPE, .count = 1, .types = &(DType){DT_STRING}},
    };
    const Tensor keys = {DT_INT64, (int64_t[]){7, 8}, .shape = {1, {2}}};
    const Tensor fallback = {DT_STRING, &(TString){0}};
    const Attrs none = {0};
    CLEANUP(tensor_done)
    Tensor table = evaluate("HashTableV2", (Attrs){types, 2}, DT_RESOURCE, NULL, 0);
    evaluate("LookupTableImportV2", none, DT_INVALID, (const Tensor *[]){&table, &keys, &words}, 3);
    assert_ends_in_second_word(evaluate("LookupTableFindV2", none, DT_STRING,
                                        (const Tensor *[]){&table, &keys, &fallback}, 3));
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("string sharing");
    TCase *tcase = tcase_create("string sharing");
    tcase_add_checked_fixture(tcase, setup, teardown);
    tcase_add_test(tcase, moving_ops_share_bytes);
    tcase_add_test(tcase, a_table_shares_its_values_bytes);
    suite_add_tcase(suite, tcase);
    return suite;
}
