#include "ops/variable.h"

#include <pthread.h>

#include "base/util.h"

typedef enum Folding {
    FOLDING_ALLOWED,
    FOLDING_DONE,
    FOLDING_BARRED,
} Folding;

struct Variable {
    Object object;
    Resources *resources;
    pthread_mutex_t lock;
    Tensor value;
    Folding folding;
    char name[];
};

static void variable_destroy(Object *object) {
    Variable *variable = (Variable *)object;
    tensor_done(&variable->value);
    pthread_mutex_destroy(&variable->lock);
    free(variable);
}

const ObjectClass variable_class = {"variable", variable_destroy};

Status *variable_new(Resources *resources, const char *name, const Attrs *attrs, Object **ret) {
    (void)attrs;
    size_t name_size = strlen(name) + 1;
    Variable *variable = calloc(1, sizeof *variable + name_size);
    if (!variable)
        return status_no_memory();
    object_init(&variable->object, &variable_class);
    variable->resources = resources;
    pthread_mutex_init(&variable->lock, NULL);
    memcpy(variable->name, name, name_size);
    *ret = &variable->object;
    return NULL;
}

Status *variable_copy(Variable *variable, Resources *resources, Object **ret) {
    TRY(variable_new(resources, variable->name, NULL, ret));
    ((Variable *)*ret)->value = variable->value;
    buffer_ref(variable->value.buffer);
    return NULL;
}

Tensor *variable_sealed_value(Variable *variable) {
    return &variable->value;
}

Status *variable_from_handle(const Tensor *handle, Variable **ret) {
    Object *object = NULL;
    TRY(tensor_object(handle, &variable_class, &object));
    *ret = (Variable *)object;
    return NULL;
}

Status *variable_uninitialized(const Variable *variable) {
    return status_new(CODE_FAILED_PRECONDITION,
                      "variable %s has no value: run its initializer or restore it first",
                      variable->name);
}

bool variable_is_initialized(Variable *variable) {
    pthread_mutex_lock(&variable->lock);
    bool initialized = variable->value.data != NULL;
    pthread_mutex_unlock(&variable->lock);
    return initialized;
}

Status *variable_read(Variable *variable, Tensor *ret) {
    pthread_mutex_lock(&variable->lock);
    Status *status = variable->value.data ? tensor_share(&variable->value, ret)
                                          : variable_uninitialized(variable);
    pthread_mutex_unlock(&variable->lock);
    return status;
}

bool variable_fold(Variable *variable, Tensor *ret) {
    pthread_mutex_lock(&variable->lock);
    bool folds = variable->value.data && variable->folding != FOLDING_BARRED;
    if (folds) {
        variable->folding = FOLDING_DONE;
        buffer_ref(variable->value.buffer);
        *ret = variable->value;
    }
    pthread_mutex_unlock(&variable->lock);
    return folds;
}

Tensor *variable_begin_write(Variable *variable) {
    pthread_mutex_lock(&variable->lock);
    if (variable->folding == FOLDING_DONE) {
        variable->folding = FOLDING_BARRED;
        resources_advance_epoch(variable->resources);
    }
    return &variable->value;
}

void variable_end_write(Variable *variable) {
    pthread_mutex_unlock(&variable->lock);
}
