// The base types that have logic of their own.
#include "base/arena.h"
#include "base/map.h"
#include "base/tensor.h"
#include "base/util.h"
#include "base/wire.h"
#include "support/suite.h"

static Code code_of(Status *status) {
    Code code = status ? status->code : CODE_OK;
    status_free(status);
    return code;
}

START_TEST(a_status_gains_context) {
    Status *status = status_prefix(status_invalid("%d is odd", 3), "node '%s'", "x");
    ck_assert_str_eq(status->message, "node 'x': 3 is odd");
    ck_assert_int_eq(code_of(status), CODE_INVALID_ARGUMENT);
    ck_assert_ptr_null(status_prefix(NULL, "unused"));
    ck_assert_int_eq(code_of(status_prefix(status_no_memory(), "x")), CODE_RESOURCE_EXHAUSTED);
}
END_TEST

START_TEST(a_map_agrees_with_an_array_under_random_changes) {
    enum {
        KEYS = 300
    };
    int keys[KEYS];
    bool present[KEYS] = {0};
    Map map = {0};
    unsigned seed = 1;
    for (int i = 0; i < KEYS; i++)
        keys[i] = i;
    for (int round = 0; round < 20000; round++) {
        int *key = &keys[rand_r(&seed) % KEYS];
        void *expected = present[*key] ? key : NULL;
        if (map_get(&map, key, sizeof *key) != expected)
            ck_abort_msg("key %d is wrong in round %d", *key, round);
        present[*key] = rand_r(&seed) % 2;
        if (present[*key] ? !map_put(&map, key, sizeof *key, key)
                          : map_remove(&map, key, sizeof *key) != expected)
            ck_abort_msg("changing key %d failed in round %d", *key, round);
    }
    size_t cursor = 0;
    size_t count = 0;
    for (const int *value; (value = map_next(&map, &cursor)); count++)
        ck_assert(present[*value]);
    ck_assert_uint_eq(count, map.count);
    map_done(&map);
}
END_TEST

START_TEST(a_large_arena_goes_on_apart_from_the_heap) {
    const size_t sizes[] = {1000, 3 << 20, 1000, 100000};
    const int counts[] = {6000, 2, 3000, 2};
    Arena arena = {0}, owner = {0};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        for (int k = 0; k < counts[i]; k++) {
            char *item = arena_alloc(&arena, 1, sizes[i]);
            ck_assert(item && item[0] == 0 && memcmp(item, item + 1, sizes[i] - 1) == 0);
            memset(item, 1, sizes[i]);
        }
    }
    arena_absorb(&owner, &arena);
    ck_assert_uint_gt(arenas_mapped_size(), 10 << 20);
    arena_done(&owner);
    ck_assert_uint_eq(arenas_mapped_size(), 0);
}
END_TEST

START_TEST(an_arena_keeps_what_it_absorbs) {
    Arena arena = {0};
    Arena other = {0};
    Buffer *buffer = NULL;
    ck_assert_ptr_null(buffer_new(1, &buffer));
    ck_assert(arena_hold(&other, &buffer->object));
    const char *text = arena_printf(&other, "%s-%d", "a", 1);
    arena_absorb(&arena, &other);
    arena_done(&other);
    ck_assert_str_eq(text, "a-1");
    ck_assert(!object_is_unique(&buffer->object));
    ck_assert_ptr_null(arena_alloc(&arena, SIZE_MAX / 2, 4));
    arena_done(&arena);
    ck_assert(object_is_unique(&buffer->object));
    buffer_unref(buffer);
}
END_TEST

static const struct {
    Shape a;
    Shape b;
    const char *broadcast; // NULL if they do not fit
    const char *merged;
} shape_pairs[] = {
    {{2, {2, 1}}, {1, {3}}, "[2,3]", NULL},   {{2, {2, 3}}, {2, {UNKNOWN, 3}}, "[2,3]", "[2,3]"},
    {{1, {UNKNOWN}}, {1, {1}}, "[?]", "[1]"}, {{1, {0}}, {1, {1}}, "[0]", NULL},
    {{1, {2}}, {1, {3}}, NULL, NULL},         {{UNKNOWN}, {0}, "<unknown>", "[]"},
};

static void assert_combined(Status *(*combine)(const Shape *, const Shape *, Shape *),
                            const Shape *a, const Shape *b, const char *expected) {
    Shape result;
    ck_assert_int_eq(code_of(combine(a, b, &result)), expected ? CODE_OK : CODE_INVALID_ARGUMENT);
    if (expected) {
        ShapeText text = shape_text(&result);
        ck_assert_str_eq(text.text, expected);
    }
}

START_TEST(partial_shapes_combine_either_way_round) {
    const Shape *a = &shape_pairs[_i].a;
    const Shape *b = &shape_pairs[_i].b;
    assert_combined(shape_broadcast, a, b, shape_pairs[_i].broadcast);
    assert_combined(shape_broadcast, b, a, shape_pairs[_i].broadcast);
    assert_combined(shape_merge, a, b, shape_pairs[_i].merged);
    assert_combined(shape_merge, b, a, shape_pairs[_i].merged);
}
END_TEST

START_TEST(impossible_tensors_are_refused) {
    Tensor tensor;
    const int64_t huge = INT64_C(1) << 40;
    ck_assert_int_eq(code_of(tensor_new(DT_FLOAT, &(Shape){3, {huge, 0, huge}}, &tensor)),
                     CODE_INVALID_ARGUMENT);
    ck_assert_int_eq(code_of(tensor_new(DT_FLOAT, &(Shape){2, {huge, 1024}}, &tensor)),
                     CODE_RESOURCE_EXHAUSTED);
    ck_assert_int_eq(code_of(tensor_new((DType)99, &(Shape){0}, &tensor)), CODE_UNIMPLEMENTED);
}
END_TEST

START_TEST(copied_strings_share_their_bytes) {
    Tensor first;
    Tensor second;
    TString word = {0};
    ck_assert_ptr_null(tstring_set(&word, "a\0b", 3));
    ck_assert_ptr_null(tensor_new(DT_STRING, &(Shape){1, {5}}, &first));
    elements_fill(DT_STRING, first.data, &word, 5);
    ck_assert_ptr_null(tensor_share(&first, &second));
    ck_assert_ptr_null(tensor_make_unique(&second));
    ck_assert_ptr_ne(first.data, second.data);
    ck_assert_ptr_eq(((const TString *)second.data)[4].data, word.data);
    tensor_done(&first);
    tensor_done(&second);
    ck_assert(object_is_unique(&word.owner->object));
    tstring_done(&word);
}
END_TEST

START_TEST(a_truncated_field_is_not_consumed) {
    const uint8_t message[] = {0x08, 0xac, 0x02, 0x12, 0x02, 'h', 'i', 0x1a, 0x05, 'x'};
    Wire wire = {message, sizeof message};
    WireField field;
    ck_assert(wire_next(&wire, &field) && field.number == 1 && field.value == 300);
    ck_assert(wire_next(&wire, &field) && field.number == 2 && field.bytes.size == 2);
    ck_assert(!wire_next(&wire, &field));
    ck_assert_uint_eq(wire.size, 3);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("base");
    TCase *tcase = tcase_create("base");
    tcase_add_test(tcase, a_status_gains_context);
    tcase_add_test(tcase, a_map_agrees_with_an_array_under_random_changes);
    tcase_add_test(tcase, an_arena_keeps_what_it_absorbs);
    tcase_add_test(tcase, a_large_arena_goes_on_apart_from_the_heap);
    tcase_add_loop_test(tcase, partial_shapes_combine_either_way_round, 0, COUNT_OF(shape_pairs));
    tcase_add_test(tcase, impossible_tensors_are_refused);
    tcase_add_test(tcase, copied_strings_share_their_bytes);
    tcase_add_test(tcase, a_truncated_field_is_not_consumed);
    suite_add_tcase(suite, tcase);
    return suite;
}
