// Executors. Every op has ended by the time that TFE_Execute returns, so one is only a flag.
#include "base/util.h"
#include "eager_context.h"
#include "tensorflow/c/eager/c_api_experimental.h"

struct TFE_Executor {
    bool is_async;
};

TFE_Executor *TFE_NewExecutor(bool is_async, bool streams, int max_pending) {
    (void)streams, (void)max_pending;
    TFE_Executor *executor = malloc(sizeof *executor);
    if (executor)
        executor->is_async = is_async;
    return executor;
}

void TFE_DeleteExecutor(TFE_Executor *executor) {
    free(executor);
}

bool TFE_ExecutorIsAsync(TFE_Executor *executor) {
    return executor && executor->is_async;
}

void TFE_ExecutorWaitForAllPendingNodes(TFE_Executor *executor, TF_Status *status) {
    status_reset(status);
    if (!executor)
        status_format(status, TF_INVALID_ARGUMENT, "the executor is NULL");
}

void TFE_ExecutorClearError(TFE_Executor *executor) {
    (void)executor;
}

void TFE_ContextAsyncWait(TFE_Context *context, TF_Status *status) {
    context_begin(context, status);
}

// Each thread's own settings

typedef struct OwnSettings {
    pthread_t thread;
    EagerSettings settings;
    struct OwnSettings *next;
} OwnSettings;

void own_settings_free(OwnSettings *first) {
    for (OwnSettings *next; first; first = next) {
        next = first->next;
        free(first);
    }
}

// With the lock.
static OwnSettings *find_own(const TFE_Context *context) {
    OwnSettings *own = context->own_settings;
    while (own && !pthread_equal(own->thread, pthread_self()))
        own = own->next;
    return own;
}

static EagerSettings get_settings(const TFE_Context *context) {
    if (!context)
        return (EagerSettings){.policy = TFE_DEVICE_PLACEMENT_SILENT};
    process_lock();
    const OwnSettings *own = find_own(context);
    EagerSettings settings = own ? own->settings : context->settings;
    process_unlock();
    return settings;
}

static void set_settings(TFE_Context *context, EagerSettings settings) {
    AUTO_FREE OwnSettings *fresh = context ? malloc(sizeof *fresh) : NULL;
    if (!fresh)
        return;
    process_lock();
    *fresh = (OwnSettings){pthread_self(), settings, context->own_settings};
    OwnSettings *own = find_own(context);
    if (own)
        own->settings = settings;
    else
        context->own_settings = take_pointer(&fresh);
    process_unlock();
}

void TFE_ContextSetExecutorForThread(TFE_Context *context, TFE_Executor *executor) {
    EagerSettings settings = get_settings(context);
    settings.is_async = TFE_ExecutorIsAsync(executor);
    set_settings(context, settings);
}

TFE_Executor *TFE_ContextGetExecutorForThread(TFE_Context *context) {
    return TFE_NewExecutor(get_settings(context).is_async, true, 0);
}

void TFE_ContextSetThreadLocalDevicePlacementPolicy(TFE_Context *context,
                                                    TFE_ContextDevicePlacementPolicy policy) {
    EagerSettings settings = get_settings(context);
    settings.policy = policy;
    set_settings(context, settings);
}

TFE_ContextDevicePlacementPolicy TFE_ContextGetDevicePlacementPolicy(TFE_Context *context) {
    return get_settings(context).policy;
}
