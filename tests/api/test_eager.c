// What eager execution does because its values are in a daemon.
#include <pthread.h>
#include <unistd.h>

#include "support/daemon.h"
#include "support/eager.h"
#include "support/footprint.h"
#include "support/stats.h"
#include "support/suite.h"
#include "tensorflow/c/eager/c_api_experimental.h"

enum {
    LARGE = 1000 // floats, too many to come with a reply
};

// These two leave the handle to the caller, and may be called by any thread.
static TFE_TensorHandle *run_and_delete(TFE_Op *op, TF_Status *status) {
    TFE_TensorHandle *result = NULL;
    TFE_Execute(op, &result, &(int){1}, status);
    TFE_DeleteOp(op);
    return result;
}

static TFE_TensorHandle *add(TFE_TensorHandle *a, TFE_TensorHandle *b, TF_Status *status) {
    TFE_Op *op = TFE_NewOp(eager_context, "AddV2", status);
    TFE_OpAddInput(op, a, status);
    TFE_OpAddInput(op, b, status);
    return run_and_delete(op, status);
}

START_TEST(a_deleted_value_goes_with_the_next_op) {
    TFE_TensorHandle *one = filled(LARGE, 1);
    filled(256, 1);
    ck_assert_int_eq(daemon_stat(TFD_STAT_VALUES), 1);
    TFE_DeleteTensorHandle(add(one, one, eager_status));
    ck_assert_int_eq(daemon_stat(TFD_STAT_VALUES), 2);
    filled(1, 1);
    ck_assert_int_eq(daemon_stat(TFD_STAT_VALUES), 1);

    TFE_TensorHandle *huge = run_and_delete(
        op_on("Fill", INPUTS(handle_of(make_tensor(TF_INT32, &(int){8 << 20}, DIMS(1))),
                             handle_of(make_int32(0)))),
        eager_status);
    ck_assert_int_eq(daemon_stat(TFD_STAT_VALUES), 2);
    TFE_DeleteTensorHandle(huge);
    ck_assert_int_eq(daemon_stat(TFD_STAT_VALUES), 1);
}
END_TEST

enum {
    MAX_HANDLES = 1 << 22,
    COPIES = 1 << 10,
};

static void copy_many(TFE_TensorHandle *value, TFE_TensorHandle *ret[static COPIES]) {
    TFE_TensorHandle *inputs[COPIES];
    for (int i = 0; i < COPIES; i++)
        inputs[i] = value;
    TFE_Op *op = op_on("IdentityN", NULL);
    TFE_OpAddInputList(op, inputs, COPIES, eager_status);
    TFE_Execute(op, ret, &(int){COPIES}, eager_status);
    TFE_DeleteOp(op);
}

START_TEST(a_context_keeps_only_so_many_values) {
    static TFE_TensorHandle *copies[MAX_HANDLES];
    TFE_TensorHandle *one = filled(LARGE, 1);
    int count = 0;
    for (; count < MAX_HANDLES; count += COPIES) {
        copy_many(one, copies + count);
        if (TF_GetCode(eager_status) != TF_OK)
            break;
    }
    assert_status(eager_status, TF_RESOURCE_EXHAUSTED, "at most 4194304 computed handles");
    ck_assert_int_eq(count, MAX_HANDLES - COPIES);
    ck_assert_int_eq(daemon_stat(TFD_STAT_VALUES), count + 1);

    TFE_DeleteTensorHandle(copies[0]);
    copy_many(one, copies + count);
    assert_ok(eager_status);
    assert_handle_filled(copies[MAX_HANDLES - 1], LARGE, 1);
    for (int i = 1; i < MAX_HANDLES; i++)
        TFE_DeleteTensorHandle(copies[i]);
}
END_TEST

START_TEST(a_repeated_op_reuses_its_plan) {
    TFE_TensorHandle *one = filled(LARGE, 1), *small = filled(2, 1);
    int64_t plans = daemon_stat(TFD_STAT_PLANS_MADE);
    TFE_TensorHandle *sum = one;
    for (int i = 1; i < 50; i++)
        sum = must_execute(op_on("AddV2", INPUTS(sum, one)));
    assert_handle_filled(sum, LARGE, 50);
    ck_assert_int_eq(daemon_stat(TFD_STAT_PLANS_MADE), plans + 1);

    // Another shape and another op get one each, and push out none.
    for (int i = 0; i < 5; i++) {
        assert_handle_filled(must_execute(op_on("AddV2", INPUTS(small, small))), 2, 2);
        assert_handle_filled(must_execute(op_on("Sub", INPUTS(sum, one))), LARGE, 49);
        assert_handle_filled(must_execute(op_on("AddV2", INPUTS(sum, one))), LARGE, 51);
    }
    ck_assert_int_eq(daemon_stat(TFD_STAT_PLANS_MADE), plans + 3);
}
END_TEST

START_TEST(a_value_outlives_its_context_and_serves_another) {
    TFE_TensorHandle *one = filled(LARGE, 1);
    TFE_Context *first = eager_context;
    eager_context = TFE_NewContext(NULL, eager_status);
    TFE_TensorHandle *two = add(one, one, eager_status);
    TFE_DeleteContext(eager_context);
    eager_context = first;
    ck_assert_int_eq(daemon_stat(TFD_STAT_CONTEXTS), 2);
    assert_handle_filled(two, LARGE, 2);
    TFE_DeleteTensorHandle(two);
    ck_assert_int_eq(daemon_stat(TFD_STAT_CONTEXTS), 1);
    wait_for_stat(TFD_STAT_VALUES, 1);
}
END_TEST

START_TEST(a_handle_of_a_tensor_needs_no_daemon) {
    daemon_stop();
    assert_handle_holds(handle_of(make_floats(FLOATS(1, 2), DIMS(2))), FLOATS(1, 2), DIMS(2));
    ck_assert_ptr_null(TFE_NewContext(NULL, eager_status));
    assert_status(eager_status, TF_UNAVAILABLE, "");
}
END_TEST

typedef struct Handles {
    TFE_TensorHandle *small, *large, *variable;
} Handles;

static Handles use_context(void) {
    add_unary_function("negate", "Neg");
    Handles handles = {filled(2, 1), filled(LARGE, 1), must_execute(variable_op("weights"))};
    must_execute(op_on("AssignVariableOp", INPUTS(handles.variable, handles.small)));
    return handles;
}

static void check_what_is_lost(Handles handles) {
    assert_handle_filled(must_execute(op_on("negate", INPUTS(handles.small))), 2, -1);
    assert_handle_filled(filled(LARGE, 5), LARGE, 5);
    ck_assert_int_eq(TFE_TensorHandleDim(handles.large, 0, eager_status), LARGE);
    ck_assert_ptr_null(TFE_TensorHandleResolve(handles.large, eager_status));
    assert_status(eager_status, TF_DATA_LOSS, "did not survive");
    TFE_Op *ops[] = {op_on("Neg", INPUTS(handles.large)), read_op(handles.variable),
                     variable_op("weights")};
    for (int i = 0; i < 3; i++) {
        try_execute(ops[i]);
        assert_status(eager_status, TF_DATA_LOSS, "did not survive");
    }
    must_execute(variable_op("other"));
    TFE_ContextClearCaches(eager_context);
    try_execute(read_op(must_execute(variable_op("weights"))));
    assert_status(eager_status, TF_FAILED_PRECONDITION, "weights");
}

START_TEST(a_context_carries_on_after_a_restart) {
    Handles handles = use_context();
    daemon_restart();
    check_what_is_lost(handles);
}
END_TEST

START_TEST(a_context_carries_on_in_a_child) {
    Handles handles = use_context();
    pid_t child = fork();
    if (child == 0) {
        check_what_is_lost(handles);
        eager_teardown();
        _exit(0);
    }
    assert_child_succeeds(child);
    assert_handle_filled(handles.large, LARGE, 1);
    assert_handle_filled(must_execute(read_op(handles.variable)), 2, 1);
}
END_TEST

static void *cancel_when_running(void *manager) {
    wait_for_stat(TFD_STAT_RUNS, 1);
    TFE_CancellationManagerStartCancel(manager);
    return NULL;
}

// Goes on for as long as its argument is not 0.
static TFE_Op *endless_op(void) {
    add_unary_function("same", "Identity");
    add_unary_function("negate", "Neg");
    TFE_Op *op = op_on("While", NULL);
    TFE_OpAddInputList(op, INPUTS(handle_of(make_floats(FLOATS(1), SCALAR))), 1, eager_status);
    TFE_OpSetAttrFunctionName(op, "cond", "same", 4);
    TFE_OpSetAttrFunctionName(op, "body", "negate", 6);
    return op;
}

START_TEST(cancelling_stops_an_op) {
    TFE_CancellationManager *manager = TFE_NewCancellationManager();
    TFE_Op *op = endless_op();
    TFE_OpSetCancellationManager(op, manager, eager_status);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, cancel_when_running, manager), 0);
    try_execute(op);
    assert_status(eager_status, TF_CANCELLED, "");
    pthread_join(thread, NULL);
    ck_assert_int_eq(daemon_stat(TFD_STAT_RUNS), 0);

    TFE_TensorHandle *one = filled(LARGE, 1);
    TFE_DeleteTensorHandle(add(one, one, eager_status));
    op = op_on("Neg", INPUTS(one));
    TFE_OpSetCancellationManager(op, manager, eager_status);
    try_execute(op);
    assert_status(eager_status, TF_CANCELLED, "");
    ck_assert_int_eq(daemon_stat(TFD_STAT_VALUES), 1);
    TFE_DeleteCancellationManager(manager);
}
END_TEST

static void *count_up(void *one) {
    TF_Status *status = TF_NewStatus();
    TFE_TensorHandle *sum = TFE_TensorHandleCopySharingTensor(one, status);
    for (int i = 1; i < 200; i++) {
        TFE_TensorHandle *next = add(sum, one, status);
        TFE_DeleteTensorHandle(sum);
        sum = next;
        if (i % 50 == 0)
            TFE_ContextClearCaches(eager_context);
    }
    TF_DeleteStatus(status);
    return sum;
}

START_TEST(threads_share_a_context) {
    TFE_TensorHandle *one = filled(LARGE, 1);
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, count_up, one), 0);
    for (int i = 0; i < 4; i++) {
        void *sum = NULL;
        pthread_join(threads[i], &sum);
        assert_handle_filled(keep(sum), LARGE, 200);
    }
    filled(1, 1);
    ck_assert_int_eq(daemon_stat(TFD_STAT_VALUES), 5);
}
END_TEST

// Each op and its inputs are over 1000 nodes, so the daemon's graph is replaced on the way.
START_TEST(state_and_functions_outlast_the_cache) {
    Handles handles = use_context();
    TFE_TensorHandle *inputs[1020];
    for (int i = 0; i < 1020; i++)
        inputs[i] = handles.small;
    for (int count = 1000; count < 1020; count++) {
        TFE_Op *op = op_on("AddN", NULL);
        TFE_OpAddInputList(op, inputs, count, eager_status);
        assert_handle_filled(must_execute(op), 2, (float)count);
    }
    TFE_TensorHandle *value = must_execute(read_op(must_execute(variable_op("weights"))));
    assert_handle_filled(must_execute(op_on("negate", INPUTS(value))), 2, -1);
}
END_TEST

START_TEST(misuse_gives_a_status) {
    TF_Status *status = eager_status;
    ck_assert_ptr_null(TFE_NewOp(NULL, "Neg", status));
    assert_status(status, TF_INVALID_ARGUMENT, "context is NULL");
    ck_assert_ptr_null(TFE_NewOp(eager_context, "", status));
    assert_status(status, TF_NOT_FOUND, "empty");
    ck_assert_ptr_null(TFE_NewTensorHandle(NULL, status));
    assert_status(status, TF_INVALID_ARGUMENT, "tensor is NULL");
    TFE_OpSetAttrInt(NULL, "N", 1);
    try_execute(NULL);
    assert_status(status, TF_INVALID_ARGUMENT, "op is NULL");
    TFE_ContextAddFunction(eager_context, NULL, status);
    assert_status(status, TF_INVALID_ARGUMENT, "NULL");

    TFE_TensorHandle *one = filled(1, 1);
    TFE_TensorHandleDim(one, 1, status);
    assert_status(status, TF_INVALID_ARGUMENT, "no dimension 1");
    TFE_Op *op = op_on("Squeeze", INPUTS(one));
    TFE_OpAddInput(op, NULL, status);
    assert_status(status, TF_INVALID_ARGUMENT, "input 1 is NULL");
    TFE_OpSetAttrIntList(op, "squeeze_dims", NULL, 1);
    try_execute(op);
    assert_status(status, TF_INVALID_ARGUMENT, "squeeze_dims");
    try_execute(op_on("MatMul", INPUTS(one, one)));
    ck_assert_pstr_eq(strstr(TF_Message(status), "MatMul: "), TF_Message(status));
    ck_assert_ptr_null(TFE_TensorHandleResolve(must_execute(variable_op(NULL)), status));
    assert_status(status, TF_UNIMPLEMENTED, "resource");
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("eager");
    tcase_add_checked_fixture(tcase, daemon_setup, daemon_teardown);
    tcase_add_checked_fixture(tcase, eager_setup, eager_teardown);
    tcase_add_test(tcase, a_deleted_value_goes_with_the_next_op);
    if (!IS_SANITIZED) // which would take several gigabytes
        tcase_add_test(tcase, a_context_keeps_only_so_many_values);
    tcase_add_test(tcase, a_repeated_op_reuses_its_plan);
    tcase_add_test(tcase, a_value_outlives_its_context_and_serves_another);
    tcase_add_test(tcase, a_handle_of_a_tensor_needs_no_daemon);
    tcase_add_test(tcase, a_context_carries_on_after_a_restart);
    tcase_add_test(tcase, a_context_carries_on_in_a_child);
    tcase_add_test(tcase, cancelling_stops_an_op);
    tcase_add_test(tcase, threads_share_a_context);
    tcase_add_test(tcase, state_and_functions_outlast_the_cache);
    tcase_add_test(tcase, misuse_gives_a_status);
    Suite *suite = suite_create("eager");
    suite_add_tcase(suite, tcase);
    return suite;
}
