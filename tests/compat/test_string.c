// TF_TString: its layout, its inline functions and their exported twins, and its way through a run.
#include "support/api.h"
#include "support/daemon.h"
#include "support/reference.h"
#include "support/suite.h"

static const char text[] = "0123456789\0abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

static void assert_string(const TF_TString *string, TF_TString_Type type, const char *bytes,
                          size_t size) {
    ck_assert_int_eq(TF_StringGetType(string), type);
    ck_assert_uint_eq(TF_StringGetSize(string), size);
    ck_assert(memcmp(TF_StringGetDataPointer(string), bytes, size) == 0);
    if (type == TF_TSTR_SMALL || type == TF_TSTR_LARGE) {
        ck_assert(TF_StringGetDataPointer(string)[size] == '\0');
        ck_assert_uint_ge(TF_StringGetCapacity(string), size);
    }
}

static TF_TString_Type type_for(size_t size) {
    return size <= 22 ? TF_TSTR_SMALL : TF_TSTR_LARGE;
}

static void add_reference(TStringOwnerCApi *owner) {
    ++*(int *)owner->obj;
}

static bool drop_reference(TStringOwnerCApi *owner) {
    ck_assert_int_gt(*(int *)owner->obj, 0);
    return --*(int *)owner->obj == 0;
}

static int references;
static TStringOwnerCApi owner = {add_reference, drop_reference, &references};

START_TEST(the_layout_is_tensorflows) {
    union {
        TF_TString string;
        uint8_t bytes[24];
        uintptr_t words[3];
    } value;
    TF_StringInit(&value.string);
    TF_StringCopy(&value.string, "hi", 2);
    ck_assert_mem_eq(value.bytes, "\x08hi", 4);
    TF_StringCopy(&value.string, text, 40);
    ck_assert(value.words[0] == (40 << 2 | 1) && value.words[1] == 47);
    ck_assert_uint_eq(value.words[2], (uintptr_t)TF_StringGetDataPointer(&value.string));
    TF_StringCopy(&value.string, text, 22);
    TF_StringAssignView(&value.string, text, 5);
    ck_assert(value.words[0] == (5 << 2 | 3) && value.words[1] == (uintptr_t)text);
    if (on_tfd()) // older code leaves the owner unwritten
        ck_assert_uint_eq(value.words[2], 0);
}
END_TEST

START_TEST(resizing_keeps_the_leading_bytes) {
    for (size_t from = 0; from < sizeof text; from++) {
        for (size_t to = 0; to < sizeof text; to++) {
            char expected[sizeof text];
            memset(expected, '-', sizeof expected);
            memcpy(expected, text, from);
            TF_TString string;
            TF_TString_Init(&string);
            (_i ? TF_TString_AssignView : TF_TString_Copy)(&string, text, from);
            TF_TString_Resize(&string, to, '-');
            assert_string(&string, type_for(to), expected, to);
            TF_StringDealloc(&string);
        }
    }
}
END_TEST

START_TEST(a_string_can_be_appended_to_itself) {
    char expected[3 << 6];
    for (size_t i = 0; i < sizeof expected; i++)
        expected[i] = text[i % 3];
    TF_TString string;
    TF_TString_Init(&string);
    TF_TString_AppendN(&string, text, 3);
    for (size_t size = 6; size <= sizeof expected; size *= 2) {
        TF_TString_Append(&string, &string);
        assert_string(&string, type_for(size), expected, size);
    }
    TF_TString_Copy(&string, TF_TString_GetDataPointer(&string) + 1,
                    TF_TString_GetSize(&string) - 1);
    assert_string(&string, TF_TSTR_LARGE, expected + 1, sizeof expected - 1);
    TF_TString_Dealloc(&string);
}
END_TEST

START_TEST(an_impossible_size_changes_nothing) {
    TF_TString string;
    TF_TString_Init(&string);
    TF_TString_Copy(&string, text, 4);
    ck_assert_ptr_null(TF_TString_ResizeUninitialized(&string, SIZE_MAX));
    assert_string(&string, TF_TSTR_SMALL, text, 4);
}
END_TEST

START_TEST(an_offset_string_is_assigned_as_a_view) {
    struct {
        TF_TString string;
        char bytes[4];
    } packed = {.string.u.offset = {.size = 3 << 2 | TF_TSTR_OFFSET, .offset = 24}, .bytes = "abc"};
    assert_string(&packed.string, TF_TSTR_OFFSET, "abc", 3);
    TF_TString copy;
    TF_TString_Init(&copy);
    TF_TString_Assign(&copy, &packed.string);
    assert_string(&copy, TF_TSTR_VIEW, "abc", 3);
    TF_TString_GetMutableDataPointer(&copy)[0] = 'x';
    assert_string(&copy, TF_TSTR_SMALL, "xbc", 3);
    ck_assert_str_eq(packed.bytes, "abc");
}
END_TEST

START_TEST(a_large_string_is_copied_by_assign_and_handed_over_by_move) {
    TF_TString strings[3] = {0};
    TF_TString_Copy(&strings[0], text, 50);
    const char *bytes = TF_TString_GetDataPointer(&strings[0]);
    TF_TString_Assign(&strings[1], &strings[0]);
    ck_assert_ptr_ne(TF_TString_GetDataPointer(&strings[1]), bytes);
    TF_TString_Move(&strings[2], &strings[0]);
    TF_TString_Move(&strings[2], &strings[2]);
    ck_assert_ptr_eq(TF_TString_GetDataPointer(&strings[2]), bytes);
    assert_string(&strings[0], TF_TSTR_SMALL, "", 0);
    for (int i = 1; i < 3; i++) {
        assert_string(&strings[i], TF_TSTR_LARGE, text, 50);
        TF_TString_Dealloc(&strings[i]);
    }
}
END_TEST

START_TEST(each_view_holds_one_reference_to_its_owner) {
    TF_TString strings[3] = {0};
    TF_TString_AssignViewWithOwner(&strings[0], text, 40, &owner);
    TF_TString_Assign(&strings[1], &strings[0]);
    TF_TString_Assign(&strings[1], &strings[0]);
    ck_assert_int_eq(references, 2);
    TF_TString_Move(&strings[2], &strings[1]);
    TF_TString_Dealloc(&strings[1]);
    ck_assert_int_eq(references, 2);
    TF_TString_Reserve(&strings[2], 30);
    assert_string(&strings[2], TF_TSTR_LARGE, text, 40);
    ck_assert_int_eq(references, 1);
    TF_TString_Assign(&strings[2], &strings[0]);
    TF_TString_ResizeUninitialized(&strings[2], 2);
    ck_assert_int_eq(references, 1);
    TF_StringDealloc(&strings[0]);
    ck_assert_int_eq(references, 0);
}
END_TEST

static bool drop_but_not_the_last(TStringOwnerCApi *shared) {
    ck_assert(!drop_reference(shared));
    return false;
}

START_TEST(the_new_reference_comes_before_the_old_one_goes) {
    TStringOwnerCApi wary = {add_reference, drop_but_not_the_last, &references};
    TF_TString string = {0};
    TF_TString_AssignViewWithOwner(&string, text, 40, &wary);
    TF_TString_AssignViewWithOwner(&string, text + 1, 30, &wary);
    ck_assert_int_eq(references, 1);
    wary.unref = drop_reference;
    TF_TString_AssignView(&string, text, 5);
    TF_TString_Dealloc(&string);
    ck_assert_int_eq(references, 0);
}
END_TEST

START_TEST(a_tensor_releases_only_strings_that_it_allocated) {
    TF_Tensor *allocated = TF_AllocateTensor(TF_STRING, DIMS(3), 3 * sizeof(TF_TString));
    TF_TString *strings = TF_TensorData(allocated);
    assert_string(&strings[2], TF_TSTR_SMALL, "", 0);
    TF_TString_AssignViewWithOwner(&strings[1], text, 40, &owner);
    TF_StringCopy(&strings[0], text, 40);
    TF_StringDealloc(&strings[0]);

    TF_Tensor *borrowed = TF_NewTensor(TF_STRING, SCALAR, &strings[1], sizeof *strings, NULL, NULL);
    ck_assert_ptr_eq(TF_TensorData(borrowed), &strings[1]);
    TF_DeleteTensor(borrowed);
    ck_assert_int_eq(references, 1);
    TF_DeleteTensor(allocated);
    ck_assert_int_eq(references, 0);
}
END_TEST

START_TEST(all_four_kinds_are_fed_and_come_back_owned) {
    struct {
        TF_TString strings[4];
        char bytes[sizeof text];
    } packed = {0};
    const size_t sizes[] = {12, 50, 30, 40};
    memcpy(packed.bytes, text, sizeof text);
    TF_TString_Copy(&packed.strings[0], text, sizes[0]);
    TF_TString_Copy(&packed.strings[1], text, sizes[1]);
    packed.strings[2].u.offset =
        (TF_TString_Offset){sizes[2] << 2 | TF_TSTR_OFFSET, 2 * sizeof(TF_TString)};
    TF_TString_AssignViewWithOwner(&packed.strings[3], text, sizes[3], &owner);

    TestModel model = open_test_graph("each_type");
    TF_Tensor *fed = TF_NewTensor(TF_STRING, DIMS(4), &packed, sizeof packed, NULL, NULL);
    TF_Tensor *fetched = must_fetch(&model, "string_out", FEEDS({"string", fed}));
    for (int i = 0; i < 4; i++) {
        assert_string((TF_TString *)TF_TensorData(fetched) + i, type_for(sizes[i]), text, sizes[i]);
        TF_TString_Dealloc(&packed.strings[i]);
    }
    ck_assert_int_eq(references, 0);
    TF_DeleteTensor(fed);
    TF_DeleteTensor(fetched);
    close_test_model(&model);
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("string");
    tcase_add_test(tcase, the_layout_is_tensorflows);
    tcase_add_loop_test(tcase, resizing_keeps_the_leading_bytes, 0, 2);
    tcase_add_test(tcase, a_string_can_be_appended_to_itself);
    tcase_add_test(tcase, an_impossible_size_changes_nothing);
    tcase_add_test(tcase, an_offset_string_is_assigned_as_a_view);
    tcase_add_test(tcase, a_large_string_is_copied_by_assign_and_handed_over_by_move);
    if (on_tfd()) { // libtensorflow 2.19's views have no owner
        tcase_add_test(tcase, each_view_holds_one_reference_to_its_owner);
        tcase_add_test(tcase, the_new_reference_comes_before_the_old_one_goes);
        tcase_add_test(tcase, a_tensor_releases_only_strings_that_it_allocated);
    }
    Suite *suite = suite_create("string");
    suite_add_tcase(suite, tcase);
    TCase *runs = tcase_create("runs");
    tcase_add_checked_fixture(runs, daemon_setup, daemon_teardown);
    if (on_tfd())
        tcase_add_test(runs, all_four_kinds_are_fed_and_come_back_owned);
    suite_add_tcase(suite, runs);
    return suite;
}
