// TF_CheckpointReader, on a copy of tests/models/checkpoint.
#include <fcntl.h>
#include <unistd.h>

#include "support/building.h"
#include "support/daemon.h"
#include "support/eager.h"
#include "support/reference.h"
#include "support/suite.h"
#include "tensorflow/c/c_api_experimental.h"

static TF_CheckpointReader *reader;

static void setup(void) {
    building_setup();
    scratch_copy("tests/models/checkpoint", "copy");
    reader = TF_NewCheckpointReader(scratch_path("copy/plain"), status);
    assert_ok(status);
}

static void teardown(void) {
    TF_DeleteCheckpointReader(reader);
    building_teardown();
}

static TF_Tensor *get(const char *name) {
    TF_Tensor *tensor = TF_CheckpointReaderGetTensor(reader, name, status);
    assert_ok(status);
    return tensor;
}

START_TEST(names_are_in_order_and_slices_are_not_among_them) {
    int count = TF_CheckpointReaderSize(reader);
    ck_assert_int_eq(count, 24);
    const char *previous = "a";
    for (int i = 0; i < count; i++) {
        const char *name = TF_CheckpointReaderGetVariable(reader, i);
        ck_assert_str_gt(name, previous);
        ck_assert(TF_CheckpointReaderHasTensor(reader, name));
        previous = name;
    }
    ck_assert(!TF_CheckpointReaderHasTensor(reader, "absent"));
}

START_TEST(types_and_shapes_are_listed) {
    int64_t dims[2];
    ck_assert_int_eq(TF_CheckpointReaderGetVariableDataType(reader, "words"), TF_STRING);
    ck_assert_int_eq(TF_CheckpointReaderGetVariableNumDims(reader, "scalar"), 0);
    ck_assert_int_eq(TF_CheckpointReaderGetVariableNumDims(reader, "quilt"), 2);
    TF_CheckpointReaderGetVariableShape(reader, "quilt", dims, 2, status);
    assert_ok(status);
    ck_assert(dims[0] == 4 && dims[1] == 6);
    TF_CheckpointReaderGetVariableShape(reader, "quilt", dims, 1, status);
    assert_status(status, TF_INVALID_ARGUMENT, "");
}

START_TEST(slices_from_two_shards_are_joined) {
    TF_Tensor *grid = get("grid"), *quilt = get("quilt");
    ck_assert_float_eq(((float *)TF_TensorData(grid))[23], 23);
    assert_same_tensor(quilt, grid);
    TF_DeleteTensor(grid);
    TF_DeleteTensor(quilt);
    if (!on_tfd()) // libtensorflow cannot join strings
        return;
    TF_Tensor *words = get("words");
    ck_assert_str_eq(TF_StringGetDataPointer((TF_TString *)TF_TensorData(words) + 2), "last");
    TF_DeleteTensor(words);
}

START_TEST(what_is_missing_is_not_found) {
    ck_assert_ptr_null(TF_CheckpointReaderGetTensor(reader, "absent", status));
    assert_status(status, TF_NOT_FOUND, "absent");
    ck_assert_ptr_null(TF_NewCheckpointReader(scratch_path("copy/absent"), status));
    assert_status(status, TF_NOT_FOUND, "absent");
    if (!on_tfd()) // libtensorflow aborts
        return;
    ck_assert_int_eq(TF_CheckpointReaderGetVariableNumDims(reader, "absent"), -1);
    ck_assert_ptr_null(TF_CheckpointReaderGetVariable(reader, TF_CheckpointReaderSize(reader)));
}

START_TEST(a_reader_outlasts_the_daemon_and_the_directory_it_was_opened_from) {
    TF_DeleteCheckpointReader(reader);
    int top = open(".", O_PATH | O_CLOEXEC);
    ck_assert_int_eq(chdir(scratch_path("copy")), 0);
    reader = TF_NewCheckpointReader("snappy", status);
    ck_assert(fchdir(top) == 0 && close(top) == 0);
    daemon_kill();
    ck_assert(TF_CheckpointReaderHasTensor(reader, "empty"));
    daemon_restart();
    TF_Tensor *empty = get("empty");
    assert_shape(empty, DIMS(0, 3));
    TF_DeleteTensor(empty);
}

static void save_grid(TF_Tensor *grid) {
    const char *const texts[] = {scratch_path("copy/plain"), "grid", ""};
    eager_setup();
    TFE_Op *save = op_on("SaveV2", INPUTS(handle_of(make_strings(&texts[0], SCALAR)),
                                          handle_of(make_strings(&texts[1], DIMS(1))),
                                          handle_of(make_strings(&texts[2], DIMS(1)))));
    TFE_OpAddInputList(save, INPUTS(handle_of(grid)), 1, status);
    must_execute(save);
    eager_teardown();
}

// With the same shape, nothing else would show that a program had mixed two checkpoints.
START_TEST(a_later_save_is_never_read) {
    save_grid(_i ? make_floats(NULL, DIMS(4, 6)) : make_floats(NULL, DIMS(2)));
    ck_assert_ptr_null(TF_CheckpointReaderGetTensor(reader, "grid", status));
    assert_status(status, TF_DATA_LOSS, "changed");
    ck_assert_ptr_null(TF_CheckpointReaderGetTensor(reader, "quilt", status));
    assert_status(status, TF_DATA_LOSS, "changed");
}

Suite *test_suite(void) {
    TCase *tcase = tcase_create("checkpoint reader");
    tcase_add_checked_fixture(tcase, setup, teardown);
    tcase_add_test(tcase, names_are_in_order_and_slices_are_not_among_them);
    tcase_add_test(tcase, types_and_shapes_are_listed);
    tcase_add_test(tcase, slices_from_two_shards_are_joined);
    tcase_add_test(tcase, what_is_missing_is_not_found);
    if (on_tfd()) {
        tcase_add_test(tcase, a_reader_outlasts_the_daemon_and_the_directory_it_was_opened_from);
        tcase_add_loop_test(tcase, a_later_save_is_never_read, 0, 2);
    }
    Suite *suite = suite_create("checkpoint reader");
    suite_add_tcase(suite, tcase);
    return suite;
}
