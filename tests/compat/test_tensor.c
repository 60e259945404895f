// TF_Tensor. No daemon is needed.
#include "support/api.h"
#include "support/reference.h"
#include "support/suite.h"

static _Alignas(64) float memory[32];

typedef struct Freed {
    int count;
    void *data;
    size_t length;
} Freed;

static void record_free(void *data, size_t length, void *arg) {
    Freed *freed = arg;
    *freed = (Freed){freed->count + 1, data, length};
}

START_TEST(types_have_tensorflows_sizes) {
    const size_t sizes[] = {0, 4, 8,  4, 1, 2, 1, 0, 8, 8, 1, 1, 1, 4, 2, 2,
                            2, 2, 16, 2, 0, 0, 4, 8, 1, 1, 1, 1, 1, 1, 1, 0};
    for (size_t type = 0; type < sizeof sizes / sizeof *sizes; type++)
        ck_assert_uint_eq(TF_DataTypeSize((TF_DataType)type), sizes[type]);
    ck_assert_uint_eq(TF_DataTypeSize((TF_DataType)-1), 0);
}
END_TEST

START_TEST(an_allocated_tensor_describes_itself) {
    TF_Tensor *tensor = TF_AllocateTensor(TF_INT16, DIMS(2, 3), 100);
    ck_assert_int_eq(TF_TensorType(tensor), TF_INT16);
    assert_shape(tensor, DIMS(2, 3));
    if (on_tfd()) // libtensorflow aborts
        ck_assert(TF_Dim(tensor, 2) == -1 && TF_Dim(tensor, -1) == -1);
    ck_assert_int_eq(TF_TensorElementCount(tensor), 6);
    ck_assert_uint_eq(TF_TensorByteSize(tensor), 100);
    ck_assert(TF_TensorIsAligned(tensor));
    ck_assert_uint_eq((uintptr_t)TF_TensorData(tensor) & (TF_TensorDefaultAlignment() - 1), 0);
    memset(TF_TensorData(tensor), 1, 100);
    ck_assert_ptr_eq(TF_TensorMaybeMove(tensor), tensor);
    TF_DeleteTensor(tensor);
}
END_TEST

START_TEST(an_empty_tensor_has_a_data_pointer) {
    TF_Tensor *tensor = _i ? TF_NewTensor(TF_FLOAT, DIMS(3, 0), NULL, 0, NULL, NULL)
                           : TF_AllocateTensor(TF_FLOAT, DIMS(3, 0), 0);
    ck_assert_ptr_nonnull(TF_TensorData(tensor));
    ck_assert_int_eq(TF_TensorElementCount(tensor), 0);
    TF_DeleteTensor(tensor);
}
END_TEST

START_TEST(aligned_data_is_used_in_place) {
    Freed freed = {0};
    TF_Tensor *tensor = TF_NewTensor(TF_FLOAT, DIMS(4), memory, 20, record_free, &freed);
    ck_assert_ptr_eq(TF_TensorData(tensor), memory);
    ck_assert_ptr_null(TF_TensorMaybeMove(tensor));
    ck_assert_int_eq(freed.count, 0);
    TF_DeleteTensor(tensor);
    ck_assert(freed.count == 1 && freed.data == memory && freed.length == 20);
}
END_TEST

START_TEST(other_data_is_copied_and_given_back_at_once) {
    Freed freed = {0};
    memory[1] = 7;
    TF_Tensor *tensor = TF_NewTensor(TF_FLOAT, SCALAR, memory + 1, 4, record_free, &freed);
    ck_assert(freed.count == 1 && freed.data == memory + 1 && freed.length == 4);
    memory[1] = 8;
    assert_floats(tensor, FLOATS(7), SCALAR);
    TF_DeleteTensor(tensor);
    ck_assert_int_eq(freed.count, 1);
}
END_TEST

// libtensorflow refuses only the first.
static const struct {
    int64_t dims[2];
    int rank;
    size_t length;
} impossible[] = {
    {{2, 3}, 2, 23},         {{-1, 3}, 2, 24},     {{-2, -3}, 2, 24},     {{2, 3}, -1, 24},
    {{INT64_MAX, 2}, 2, 24}, {{1LL << 62}, 1, 24}, {{2, 3}, 2, SIZE_MAX},
};

START_TEST(an_impossible_tensor_is_null_and_its_data_is_given_back) {
    const int64_t *dims = impossible[_i].dims;
    int rank = impossible[_i].rank;
    size_t length = impossible[_i].length;
    ck_assert_ptr_null(TF_AllocateTensor(TF_FLOAT, dims, rank, length));
    Freed freed = {0};
    ck_assert_ptr_null(TF_NewTensor(TF_FLOAT, dims, rank, memory, length, record_free, &freed));
    ck_assert_int_eq(freed.count, 1);
}
END_TEST

START_TEST(a_shape_can_be_replaced) {
    TF_Tensor *tensor = make_floats(FLOATS(1, 2, 3, 4), DIMS(4));
    TF_SetShape(tensor, DIMS(2, 1, 2));
    if (on_tfd()) // libtensorflow aborts
        TF_SetShape(tensor, DIMS(-4));
    assert_floats(tensor, FLOATS(1, 2, 3, 4), DIMS(2, 1, 2));
    TF_DeleteTensor(tensor);
}
END_TEST

START_TEST(a_bitcast_shares_data_until_its_last_user_goes) {
    TF_Status *status = TF_NewStatus();
    Freed source_freed = {0}, target_freed = {0};
    TF_Tensor *from = TF_NewTensor(TF_FLOAT, DIMS(4), memory, 16, record_free, &source_freed);
    TF_Tensor *to = TF_NewTensor(TF_BOOL, SCALAR, memory + 16, 1, record_free, &target_freed);
    TF_TensorBitcastFrom(from, TF_INT64, to, DIMS(1, 2), status);
    assert_ok(status);
    ck_assert_int_eq(target_freed.count, 1);
    TF_DeleteTensor(from);

    TF_TensorBitcastFrom(to, TF_UINT8, to, DIMS(16), status);
    assert_ok(status);
    ck_assert(TF_TensorType(to) == TF_UINT8 && TF_TensorData(to) == memory);
    assert_shape(to, DIMS(16));
    ck_assert_int_eq(source_freed.count, 0);
    TF_DeleteTensor(to);
    ck_assert(source_freed.count == 1 && target_freed.count == 1);
    TF_DeleteStatus(status);
}
END_TEST

START_TEST(a_bitcast_must_keep_the_size) {
    TF_Status *status = TF_NewStatus();
    TF_Tensor *from = make_floats(NULL, DIMS(6)), *to = make_floats(FLOATS(5), SCALAR);
    TF_TensorBitcastFrom(from, TF_DOUBLE, to, DIMS(6), status);
    assert_status(status, TF_INVALID_ARGUMENT, "size");
    TF_TensorBitcastFrom(from, TF_STRING, to, DIMS(1), status);
    assert_status(status, TF_INVALID_ARGUMENT, "size");
    assert_floats(to, FLOATS(5), SCALAR);
    TF_TensorBitcastFrom(from, TF_INT32, to, DIMS(6), status);
    ck_assert_ptr_null(TF_TensorMaybeMove(from));
    TF_DeleteTensor(to);
    ck_assert_ptr_eq(TF_TensorMaybeMove(from), from);
    TF_DeleteTensor(from);
    TF_DeleteStatus(status);
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("tensor");
    tcase_add_test(tcase, types_have_tensorflows_sizes);
    tcase_add_test(tcase, an_allocated_tensor_describes_itself);
    tcase_add_loop_test(tcase, an_empty_tensor_has_a_data_pointer, 0, on_tfd() ? 2 : 1);
    tcase_add_test(tcase, aligned_data_is_used_in_place);
    tcase_add_test(tcase, other_data_is_copied_and_given_back_at_once);
    tcase_add_loop_test(tcase, an_impossible_tensor_is_null_and_its_data_is_given_back, 0,
                        on_tfd() ? sizeof impossible / sizeof *impossible : 1);
    tcase_add_test(tcase, a_shape_can_be_replaced);
    tcase_add_test(tcase, a_bitcast_shares_data_until_its_last_user_goes);
    tcase_add_test(tcase, a_bitcast_must_keep_the_size);
    Suite *suite = suite_create("tensor");
    suite_add_tcase(suite, tcase);
    return suite;
}
