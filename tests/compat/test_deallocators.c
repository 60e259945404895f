// When the deallocators of buffers and tensors run, and with what, as libtensorflow has it.
#include <pthread.h>
#include <stdalign.h>

#include "support/api.h"
#include "support/daemon.h"
#include "support/suite.h"

static struct {
    int calls;
    void *data;
    size_t length;
    pthread_t thread;
} seen;

static alignas(64) float numbers[32];

static void note_buffer(void *data, size_t length) {
    seen.calls++;
    seen.data = data;
    seen.length = length;
    seen.thread = pthread_self();
}

static void note_tensor(void *data, size_t length, void *arg) {
    ck_assert_ptr_eq(arg, &seen);
    note_buffer(data, length);
}

static void assert_one_call(const void *data, size_t length) {
    ck_assert_int_eq(seen.calls, 1);
    ck_assert_ptr_eq(seen.data, data);
    ck_assert_uint_eq(seen.length, length);
}

START_TEST(a_buffer_is_deallocated_as_it_then_is) {
    TF_Buffer *buffer = TF_NewBuffer();
    *buffer = (TF_Buffer){"garbled", 7, note_buffer};
    TF_Graph *graph = TF_NewGraph();
    TF_Status *status = TF_NewStatus();
    import_graph_def(graph, buffer, status);
    ck_assert_int_eq(TF_GetCode(status), TF_INVALID_ARGUMENT);
    buffer->data = NULL;
    buffer->length = 0;
    TF_DeleteBuffer(buffer);
    assert_one_call(NULL, 0);
    TF_DeleteStatus(status);
    TF_DeleteGraph(graph);
}
END_TEST

START_TEST(aligned_data_is_used_until_the_tensor_goes) {
    TestModel model = open_test_graph("store");
    TF_Tensor *x = TF_NewTensor(TF_FLOAT, DIMS(1, 2), numbers, 8, note_tensor, &seen);
    numbers[0] = 1;
    TF_Tensor *y = must_fetch(&model, "negated", FEEDS({"x", x}));
    assert_floats(y, FLOATS(-1, 0), DIMS(1, 2));
    ck_assert_int_eq(seen.calls, 0);
    TF_DeleteTensor(x);
    assert_one_call(numbers, 8);
    TF_DeleteTensor(y);
    close_test_model(&model);
}
END_TEST

static void *delete_tensor(void *tensor) {
    TF_DeleteTensor(tensor);
    ck_assert(seen.calls == 1 && pthread_equal(seen.thread, pthread_self()));
    return NULL;
}

START_TEST(the_thread_that_lets_go_deallocates) {
    TF_Tensor *x = TF_NewTensor(TF_FLOAT, DIMS(2), numbers, 8, note_tensor, &seen);
    pthread_t other;
    ck_assert_int_eq(pthread_create(&other, NULL, delete_tensor, x), 0);
    ck_assert_int_eq(pthread_join(other, NULL), 0);
    assert_one_call(numbers, 8);
}
END_TEST

START_TEST(other_data_is_copied_and_deallocated_at_once) {
    TF_Tensor *x = TF_NewTensor(TF_FLOAT, DIMS(2), numbers + 1, 8, note_tensor, &seen);
    assert_one_call(numbers + 1, 8);
    ck_assert_ptr_ne(TF_TensorData(x), numbers + 1);
    TF_DeleteTensor(x);
    ck_assert_int_eq(seen.calls, 1);
}
END_TEST

START_TEST(data_that_is_too_short_is_deallocated) {
    ck_assert_ptr_null(TF_NewTensor(TF_FLOAT, DIMS(3), numbers, 8, note_tensor, &seen));
    assert_one_call(numbers, 8);
}
END_TEST

START_TEST(strings_stay_where_they_are_and_whose_they_are) {
    TF_TString *string = (TF_TString *)(numbers + 2);
    TF_TString_Init(string);
    TF_TString_Resize(string, 100, 'x');
    TF_Tensor *x = TF_NewTensor(TF_STRING, SCALAR, string, sizeof *string, note_tensor, &seen);
    ck_assert_ptr_eq(TF_TensorData(x), string);
    TF_DeleteTensor(x);
    assert_one_call(string, sizeof *string);
    ck_assert_uint_eq(TF_TString_GetSize(string), 100);
    TF_TString_Dealloc(string);
}
END_TEST

START_TEST(deleting_null_is_harmless) {
    TF_DeleteStatus(NULL);
    TF_DeleteBuffer(NULL);
    TF_DeleteTensor(NULL);
    TF_DeleteGraph(NULL);
    TF_DeleteSessionOptions(NULL);
    TF_DeleteImportGraphDefOptions(NULL);
    TF_DeleteFunction(NULL);
    TF_DeleteDeviceList(NULL);
    TF_Status *status = TF_NewStatus();
    TF_SetStatus(status, TF_INTERNAL, "used");
    TF_DeleteSession(NULL, status);
    assert_ok(status);
    TF_DeleteStatus(status);
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("deallocators");
    tcase_add_checked_fixture(tcase, daemon_setup, daemon_teardown);
    tcase_add_test(tcase, a_buffer_is_deallocated_as_it_then_is);
    tcase_add_test(tcase, aligned_data_is_used_until_the_tensor_goes);
    tcase_add_test(tcase, the_thread_that_lets_go_deallocates);
    tcase_add_test(tcase, other_data_is_copied_and_deallocated_at_once);
    tcase_add_test(tcase, data_that_is_too_short_is_deallocated);
    tcase_add_test(tcase, strings_stay_where_they_are_and_whose_they_are);
    tcase_add_test(tcase, deleting_null_is_harmless);
    Suite *suite = suite_create("compat/deallocators");
    suite_add_tcase(suite, tcase);
    return suite;
}
