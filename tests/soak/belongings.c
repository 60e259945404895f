#include "soak/belongings.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "soak/runs.h"
#include "tfd/client.h"

enum {
    EAGER_LENGTH = 1000, // too long to come with a reply, so the daemon has the only copy
    MAX_PUBLICATIONS = 32,
    NAME_SIZE = 32,
};

// A session of the saved affine model, whose bias starts as (10, 20). A session that was silently
// loaded again would therefore go on answering.
static struct {
    TestModel model;
    float shift; // the sum of the writes that succeeded
    Moment first_write;
} variable;

static struct {
    TFE_Context *context;
    TFE_TensorHandle *multiple; // of pattern 0
    float factor;
    Moment computed;
} eager;

static struct {
    pid_t owners[MAX_PUBLICATIONS]; // of those whose deallocator has yet to run; else 0
    Moment published;               // of the one that has the name
} store;

static TF_Tensor *pair(float first, float second) {
    TF_Tensor *tensor = new_tensor(TF_FLOAT, DIMS(2));
    memcpy(TF_TensorData(tensor), FLOATS(first, second), 2 * sizeof(float));
    return tensor;
}

static void shift_bias(TF_Status *status) {
    float amount = (float)(1 + below(9)), shift = variable.shift + amount;
    TF_Output input = port(&variable.model, "shift_by");
    TF_Output output = port(&variable.model, "StatefulPartitionedCall_1");
    TF_Tensor *by = pair(amount, -amount), *expected = pair(10 + shift, 20 - shift), *bias = NULL;
    TF_SessionRun(variable.model.session, NULL, &input, &by, 1, &output, &bias, 1, NULL, 0, NULL,
                  status);
    if (TF_GetCode(status) == TF_OK) {
        check_answer("written variable", bias, expected, 0);
        variable.shift = shift;
    }
    TF_DeleteTensor(by);
    TF_DeleteTensor(expected);
}

static void drop_variable(void) {
    model_close(&variable.model);
    variable.shift = 0;
}

void write_variable(void) {
    if (!variable.model.session && !model_open(SAVED_AFFINE, &variable.model))
        return;
    Moment start = this_moment();
    if (variable.shift == 0)
        variable.first_write = start;
    TF_Status *status = TF_NewStatus();
    shift_bias(status);
    if (variable.shift > 0 && was_lost(status, variable.first_write)) {
        shift_bias(status);
        if (TF_GetCode(status) != TF_DATA_LOSS && succeeded(status, start))
            fault("a session that was lost came back");
        drop_variable();
    } else if (succeeded(status, start) && below(20) == 0) {
        drop_variable();
    }
    TF_DeleteStatus(status);
}

static void drop_multiple(void) {
    TFE_DeleteTensorHandle(eager.multiple);
    eager.multiple = NULL;
    eager.factor = 1;
}

static void drop_context(void) {
    drop_multiple();
    TFE_DeleteContext(eager.context);
    eager.context = NULL;
}

// The next multiple, or NULL.
static TFE_TensorHandle *add_pattern(TF_Status *status) {
    TFE_Op *op = TFE_NewOp(eager.context, "AddV2", status);
    if (!op)
        return NULL;
    TF_Tensor *tensor = pattern(0, EAGER_LENGTH);
    TFE_TensorHandle *term = TFE_NewTensorHandle(tensor, status), *sum = NULL;
    TFE_OpAddInput(op, eager.multiple ? eager.multiple : term, status);
    TFE_OpAddInput(op, term, status);
    TFE_Execute(op, &sum, &(int){1}, status);
    TFE_DeleteOp(op);
    TFE_DeleteTensorHandle(term);
    TF_DeleteTensor(tensor);
    return sum;
}

static void check_multiple(TF_Status *status) {
    TF_Tensor *actual = TFE_TensorHandleResolve(eager.multiple, status);
    if (!actual)
        return;
    TF_Tensor *expected = pattern(0, EAGER_LENGTH);
    for (int i = 0; i < EAGER_LENGTH; i++)
        ((float *)TF_TensorData(expected))[i] *= eager.factor;
    check_answer("eager sum", actual, expected, 0);
    TF_DeleteTensor(expected);
}

void compute_eagerly(void) {
    Moment start = this_moment();
    TF_Status *status = TF_NewStatus();
    if (!eager.context) {
        TFE_ContextOptions *options = TFE_NewContextOptions();
        eager.context = TFE_NewContext(options, status);
        eager.factor = 1;
        TFE_DeleteContextOptions(options);
    }
    TFE_TensorHandle *sum = eager.context ? add_pattern(status) : NULL;
    if (sum) {
        TFE_DeleteTensorHandle(eager.multiple);
        eager.multiple = sum;
        eager.factor++;
        eager.computed = start;
        check_multiple(status);
    }
    if (eager.multiple && was_lost(status, eager.computed))
        drop_multiple();
    else if (succeeded(status, start) && below(20) == 0)
        drop_context();
    TF_DeleteStatus(status);
}

// An object holds the pattern of its publisher's process id.
static void name_object(pid_t publisher, char ret[static NAME_SIZE]) {
    snprintf(ret, NAME_SIZE, "soak/%d", publisher);
}

static void deallocate(void *data, size_t length, void *context) {
    (void)length;
    pid_t *owner = context;
    if (*owner != getpid())
        fault("a deallocator ran %s", *owner ? "in a child" : "twice");
    *owner = 0;
    free(data);
    board->tallies[DEALLOCATIONS]++;
}

static int count_owned(void) {
    int count = 0;
    for (int i = 0; i < MAX_PUBLICATIONS; i++)
        count += store.owners[i] == getpid();
    return count;
}

static TF_Tensor *counted_pattern(int length) {
    pid_t *owner = store.owners;
    while (*owner == getpid())
        owner++;
    *owner = getpid();
    TF_Tensor *values = pattern(getpid(), length);
    size_t size = TF_TensorByteSize(values);
    void *data = memcpy(aligned_alloc(64, size), TF_TensorData(values), size);
    TF_DeleteTensor(values);
    return TF_NewTensor(TF_FLOAT, DIMS(length), data, size, deallocate, owner);
}

static void remove_object(TF_Status *status) {
    if (store.published.pid != getpid())
        return;
    char name[NAME_SIZE];
    name_object(getpid(), name);
    Moment start = this_moment();
    TFD_RemoveObject(name, status);
    if (TF_GetCode(status) != TF_NOT_FOUND || !disturbed_since(store.published))
        succeeded(status, start);
    store.published = (Moment){0};
}

void publish_object(void) {
    TF_Status *status = TF_NewStatus();
    remove_object(status);
    do
        TFD_DispatchEvents(count_owned() == MAX_PUBLICATIONS ? -1 : 0, NULL);
    while (count_owned() == MAX_PUBLICATIONS);
    char name[NAME_SIZE];
    name_object(getpid(), name);
    TF_Tensor *tensor = counted_pattern(16 << below(14));
    Moment start = this_moment();
    TFD_PublishTensor(name, tensor, 0, status);
    if (succeeded(status, start))
        store.published = start;
    else
        TF_DeleteTensor(tensor);
    TF_DeleteStatus(status);
}

void use_published_object(void) {
    pid_t publisher = board->seats[below(board->seat_count)].pid;
    char name[NAME_SIZE];
    name_object(publisher, name);
    Moment start = this_moment();
    TF_Status *status = TF_NewStatus();
    TF_Tensor *got = TFD_GetTensor(name, status);
    if (TF_GetCode(status) != TF_NOT_FOUND && succeeded(status, start)) {
        check_answer("published tensor", pattern(publisher, (int)TF_Dim(got, 0)), got, 0);
        run_plainly(negation_job(got));
    }
    TF_DeleteStatus(status);
}

void give_up_belongings(void) {
    drop_variable();
    drop_context();
    TF_Status *status = TF_NewStatus();
    remove_object(status);
    TF_DeleteStatus(status);
    while (count_owned() > 0)
        TFD_DispatchEvents(-1, NULL);
}
