// The strided copy, against a loop that moves one element at a time.
#include "base/util.h"
#include "ops/array/strided.h"
#include "support/suite.h"

static const DType widths[] = {DT_UINT8, DT_HALF, DT_FLOAT, DT_DOUBLE, DT_COMPLEX128};

// Below and above the sizes at which copies are tiled, shared among threads and cut by columns.
static const Shape shapes[] = {
    {0},           {1, {70001}},      {2, {3, 66000}},      {2, {66000, 3}},
    {2, {67, 35}}, {3, {5, 90, 131}}, {5, {3, 1, 4, 2, 9}},
};

static int64_t below(unsigned *seed, int64_t limit) {
    return rand_r(seed) % limit;
}

static Tensor noise(DType dtype, const Shape *shape, unsigned *seed) {
    Tensor tensor;
    ck_assert_ptr_null(tensor_new(dtype, shape, &tensor));
    uint32_t state = (uint32_t)rand_r(seed);
    for (size_t i = 0, size = tensor_bytes(&tensor); i < size; i++, state = state * 1664525 + 1)
        ((uint8_t *)tensor.data)[i] = (uint8_t)(state >> 24);
    return tensor;
}

static View random_view(const Shape *shape, unsigned *seed) {
    View view = view_of(shape);
    int order[MAX_RANK] = {0};
    for (int i = 0; i < view.rank; i++) {
        int64_t half = view.dims[i] / 2, change = below(seed, 8);
        if (change == 0)
            view_reverse(&view, i);
        else if (change <= 2 && half > 0)
            view_slice(&view, i, 1, half, change);
        int other = (int)below(seed, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    view_permute(&view, order);
    if (below(seed, 4) == 0)
        view_repeat(&view, (int)below(seed, view.rank + 1), 2);
    return view;
}

static int64_t place_in(const View *view, int64_t index) {
    int64_t place = view->offset;
    for (int i = view->rank - 1; i >= 0; index /= view->dims[i--])
        place += index % view->dims[i] * view->strides[i];
    return place;
}

static void check_read(const Tensor *source, const View *view) {
    Shape shape;
    CLEANUP(tensor_done) Tensor target = {0};
    ck_assert_ptr_null(shape_from_dims(view->dims, view->rank, &shape));
    ck_assert_ptr_null(tensor_new_zeros(source->dtype, &shape, &target));
    StridedCopy copy;
    strided_plan_read(source->dtype, view, &copy);
    ck_assert_ptr_null(strided_run(&copy, target.data, source->data, NULL));
    size_t width = dtype_size(source->dtype);
    for (int64_t i = 0, count = shape_count(&shape); i < count; i++)
        if (memcmp(tensor_at(&target, i), tensor_at(source, place_in(view, i)), width) != 0)
            ck_abort_msg("element %d of %s is wrong", (int)i, shape_text(&shape).text);
}

START_TEST(views_are_read_in_order) {
    unsigned seed = (unsigned)_i;
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        CLEANUP(tensor_done) Tensor source = noise(widths[_i], &shapes[i], &seed);
        for (int round = 0; round < 8; round++) {
            View view = random_view(&shapes[i], &seed);
            check_read(&source, &view);
        }
    }
}
END_TEST

START_TEST(a_long_copy_is_whole_or_cancelled) {
    Shape shape = shape_matrix(2, 5000001);
    CLEANUP(tensor_done) Tensor target = {0};
    ck_assert_ptr_null(tensor_new_zeros(DT_UINT8, &shape, &target));
    Cancel cancel = {0};
    ck_assert_ptr_null(tensor_fill(&target, &(uint8_t){7}, &cancel));
    ck_assert_ptr_null(memchr(target.data, 0, tensor_bytes(&target)));

    cancel_fire(&cancel, "stop");
    Status *status = tensor_fill(&target, NULL, &cancel);
    ck_assert_int_eq(status ? status->code : CODE_OK, CODE_CANCELLED);
    status_free(status);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("copies");
    tcase_add_loop_test(tests, views_are_read_in_order, 0, COUNT_OF(widths));
    tcase_add_test(tests, a_long_copy_is_whole_or_cancelled);
    Suite *suite = suite_create("strided");
    suite_add_tcase(suite, tests);
    return suite;
}
