#include "ops/onednn/primitive.h"

#include <pthread.h>
#include <string.h>

#include "base/parallel.h"

static dnnl_engine_t engine;
static dnnl_status_t engine_status;

static void create_engine(void) {
    // Plans hold their own primitives, so the cache need only serve ops that prepare as they run.
    dnnl_set_primitive_cache_capacity(64);
    engine_status = dnnl_engine_create(&engine, dnnl_cpu, 0);
}

static Status *start_engine(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_engine);
    return onednn_check(engine_status);
}

// Describing and compiling both go through oneDNN's cache, in whose keys ThreadSanitizer finds
// races in 2.6. Running a primitive takes no lock.
static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;

Status *primitive_describe(Primitive *primitive, const Request *request) {
    TRY(start_engine());
    pthread_mutex_lock(&cache_lock);
    Status *status = request_describe(engine, request, &primitive->description);
    pthread_mutex_unlock(&cache_lock);
    return status;
}

Status *primitive_compile(Primitive *primitive) {
    pthread_mutex_lock(&cache_lock);
    dnnl_status_t status = dnnl_primitive_create(&primitive->handle, primitive->description);
    pthread_mutex_unlock(&cache_lock);
    return onednn_check(status);
}

Status *primitive_init_reorder(Primitive *primitive, BorrowedLayout from, BorrowedLayout to) {
    TRY(start_engine());
    pthread_mutex_lock(&cache_lock);
    dnnl_status_t status =
        dnnl_reorder_primitive_desc_create(&primitive->description, from, engine, to, engine, NULL);
    pthread_mutex_unlock(&cache_lock);
    TRY(onednn_check(status));
    return primitive_compile(primitive);
}

void primitive_done(Primitive *primitive) {
    dnnl_primitive_destroy(primitive->handle);
    dnnl_primitive_desc_destroy(primitive->description);
    *primitive = (Primitive){0};
}

bool primitive_is_tuned(const Primitive *primitive) {
    const char *name = "ref";
    dnnl_primitive_desc_query(primitive->description, dnnl_query_impl_info_str, 0, (void *)&name);
    const char *gemm = strstr(name, "gemm"); // but "brgemm" is their best
    return !strstr(name, "ref") && !(gemm && (gemm == name || gemm[-1] == ':'));
}

BorrowedLayout primitive_layout(const Primitive *primitive, int role) {
    return dnnl_primitive_desc_query_md(primitive->description, dnnl_query_exec_arg_md, role);
}

Status *primitive_run(const Primitive *primitive, Binding *binding, const Argument *arguments,
                      int count) {
    if (!binding->stream)
        TRY(onednn_check(dnnl_stream_create(&binding->stream, engine, dnnl_stream_default_flags)));
    for (int i = 0; i < count; i++) {
        dnnl_exec_arg_t *bound = &binding->arguments[i];
        bound->arg = arguments[i].role;
        if (!bound->memory)
            TRY(onednn_check(dnnl_memory_create(&bound->memory,
                                                primitive_layout(primitive, bound->arg), engine,
                                                DNNL_MEMORY_NONE)));
        TRY(onednn_check(dnnl_memory_set_data_handle(bound->memory, (void *)arguments[i].data)));
    }
    parallel_hand_to_openmp();
    TRY(onednn_check(
        dnnl_primitive_execute(primitive->handle, binding->stream, count, binding->arguments)));
    return onednn_check(dnnl_stream_wait(binding->stream));
}

void binding_done(Binding *binding) {
    for (int i = 0; i < MAX_ARGUMENTS; i++)
        dnnl_memory_destroy(binding->arguments[i].memory);
    dnnl_stream_destroy(binding->stream);
}
