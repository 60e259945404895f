#include "base/buffer.h"
#include "base/util.h"
#include "runtime/memory_plan.h"
#include "support/suite.h"

START_TEST(a_chain_needs_room_for_two_links) {
    MemoryBlock blocks[50];
    for (int i = 0; i < 50; i++)
        blocks[i] = (MemoryBlock){1000, i, i + 1};
    size_t size = 0;
    ck_assert_ptr_null(memory_plan(blocks, COUNT_OF(blocks), &size));
    ck_assert_uint_eq(size, 2 * 1024);
}
END_TEST

START_TEST(neighbouring_gaps_join) {
    MemoryBlock blocks[] = {{64, 0, 1}, {64, 0, 2}, {64, 0, 1}, {64, 0, 9}, {192, 3, 4}};
    size_t size = 0;
    ck_assert_ptr_null(memory_plan(blocks, COUNT_OF(blocks), &size));
    ck_assert_uint_eq(size, 256);
    ck_assert_uint_eq(blocks[4].offset, 0);
}
END_TEST

START_TEST(a_total_that_overflows_is_refused) {
    const size_t huge = (size_t)1 << 62;
    MemoryBlock blocks[] = {{huge, 0, 1}, {huge, 0, 1}, {huge, 0, 1}, {huge, 0, 1}};
    size_t size = 0;
    Status *status = memory_plan(blocks, COUNT_OF(blocks), &size);
    ck_assert(status && status->code == CODE_RESOURCE_EXHAUSTED);
    status_free(status);
}
END_TEST

START_TEST(thousands_of_gaps_are_all_used_again) {
    enum {
        GAPS = 3000
    };
    static MemoryBlock blocks[3 * GAPS];
    for (int i = 0; i < GAPS; i++) {
        blocks[2 * i] = (MemoryBlock){128, 0, 1};
        blocks[2 * i + 1] = (MemoryBlock){64, 0, 3};
        blocks[2 * GAPS + i] = (MemoryBlock){128, 2, 3};
    }
    size_t size = 0;
    ck_assert_ptr_null(memory_plan(blocks, COUNT_OF(blocks), &size));
    ck_assert_uint_eq(size, GAPS * (128 + 64));
}
END_TEST

static bool collide(const MemoryBlock *a, const MemoryBlock *b) {
    return a->size > 0 && b->size > 0 && a->first <= b->last && b->first <= a->last &&
           a->offset < b->offset + b->size && b->offset < a->offset + a->size;
}

START_TEST(blocks_in_use_together_never_overlap) {
    MemoryBlock blocks[400];
    unsigned seed = (unsigned)_i;
    for (int i = 0; i < 400; i++)
        blocks[i] = (MemoryBlock){rand_r(&seed) % 8 * (size_t)(rand_r(&seed) % 500), i / 2,
                                  i / 2 + rand_r(&seed) % 20};
    size_t size = 0;
    ck_assert_ptr_null(memory_plan(blocks, COUNT_OF(blocks), &size));
    for (int i = 0; i < 400; i++) {
        ck_assert_uint_eq(blocks[i].offset % BUFFER_ALIGNMENT, 0);
        ck_assert_uint_le(blocks[i].offset + blocks[i].size, size);
        for (int k = 0; k < i; k++)
            if (collide(&blocks[i], &blocks[k]))
                ck_abort_msg("blocks %d and %d overlap", k, i);
    }
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("memory plan");
    TCase *tcase = tcase_create("memory plan");
    tcase_add_test(tcase, a_chain_needs_room_for_two_links);
    tcase_add_test(tcase, neighbouring_gaps_join);
    tcase_add_test(tcase, thousands_of_gaps_are_all_used_again);
    tcase_add_test(tcase, a_total_that_overflows_is_refused);
    tcase_add_loop_test(tcase, blocks_in_use_together_never_overlap, 0, 5);
    suite_add_tcase(suite, tcase);
    return suite;
}
