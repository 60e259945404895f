// TF_Buffer. No daemon is needed.
#include "support/api.h"
#include "support/reference.h"
#include "support/suite.h"

static int free_count;
static TF_Buffer freed;

static void record_free(void *data, size_t length) {
    free_count++;
    freed = (TF_Buffer){.data = data, .length = length};
}

START_TEST(a_new_buffer_is_empty) {
    TF_Buffer *buffer = TF_NewBuffer();
    ck_assert(!buffer->data && !buffer->length && !buffer->data_deallocator);
    TF_DeleteBuffer(buffer);
}
END_TEST

START_TEST(a_buffer_from_a_string_owns_a_copy) {
    char text[] = "a\0b";
    TF_Buffer *buffer = TF_NewBufferFromString(text, 3);
    text[0] = 'x';
    TF_Buffer fields = TF_GetBuffer(buffer);
    ck_assert_uint_eq(fields.length, 3);
    ck_assert_mem_eq(fields.data, "a\0b", 3);
    ck_assert(fields.data == buffer->data && fields.data_deallocator);
    TF_DeleteBuffer(buffer);
}
END_TEST

START_TEST(an_empty_string_still_has_data) {
    TF_Buffer *buffer = TF_NewBufferFromString(NULL, 0);
    ck_assert(buffer->data && buffer->length == 0);
    TF_DeleteBuffer(buffer);
}
END_TEST

START_TEST(a_length_that_cannot_be_allocated_gives_null) {
    ck_assert_ptr_null(TF_NewBufferFromString("", SIZE_MAX));
}
END_TEST

START_TEST(the_deallocator_gets_the_current_fields_once) {
    const TF_Buffer cases[] = {{"abc", 3, record_free}, {NULL, 0, record_free}};
    TF_Buffer *buffer = TF_NewBuffer();
    *buffer = cases[_i];
    free_count = 0;
    TF_DeleteBuffer(buffer);
    ck_assert_int_eq(free_count, 1);
    ck_assert(freed.data == cases[_i].data && freed.length == cases[_i].length);
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("buffer");
    tcase_add_test(tcase, a_new_buffer_is_empty);
    tcase_add_test(tcase, a_buffer_from_a_string_owns_a_copy);
    tcase_add_test(tcase, an_empty_string_still_has_data);
    tcase_add_loop_test(tcase, the_deallocator_gets_the_current_fields_once, 0, 2);
    if (on_tfd()) // libtensorflow crashes
        tcase_add_test(tcase, a_length_that_cannot_be_allocated_gives_null);
    Suite *suite = suite_create("buffer");
    suite_add_tcase(suite, tcase);
    return suite;
}
