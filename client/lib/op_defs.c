#include "op_defs.h"

#include "attr_value.h"
#include "base/util.h"
#include "buffer.h"
#include "custom_ops.h"
#include "tensorflow/c/c_api_experimental.h"

void op_defs_done(OpDefs *op_defs) {
    map_done(&op_defs->by_name);
    arena_done(&op_defs->arena);
}

// `graph` may be NULL, and `name` empty for every op.
static bool ask_op_list(Errand *errand, TF_Graph *graph, const char *name, Wire *ret,
                        TF_Status *status) {
    if (!errand_begin(errand, false, status))
        return false;
    tfd_GetOpDefs request = {.name = from_text(name)};
    if (graph)
        request.graph = graph_locate(graph, errand->call.connection, status);
    return (!graph || request.graph) && ask_serialized(&errand->call, tfd_Request_get_op_defs_tag,
                                                       tfd_GetOpDefs_fields, &request, ret, status);
}

static bool check_name(const char *name, TF_Status *status) {
    if (!name)
        return FAIL(status, TF_INVALID_ARGUMENT, "the op's name is NULL");
    return *name || FAIL(status, TF_NOT_FOUND, "no op has an empty name");
}

static const Wire *keep(OpDefs *op_defs, const char *name, Wire bytes) {
    process_lock();
    Wire copy = {arena_copy(&op_defs->arena, bytes.data, bytes.size, 1), bytes.size};
    Wire *kept = arena_copy(&op_defs->arena, &copy, 1, sizeof copy);
    const char *key = arena_strdup(&op_defs->arena, name);
    bool is_kept = copy.data && kept && key && map_put_text(&op_defs->by_name, key, kept);
    process_unlock();
    return is_kept ? kept : NULL;
}

bool op_def_find(TF_Graph *graph, const char *name, Wire *ret, TF_Status *status) {
    process_lock();
    const Wire *op_def = map_get_text(&graph->op_defs.by_name, name);
    process_unlock();
    if (!op_def) {
        CLEANUP(errand_done) Errand errand = {0};
        Wire list;
        if (!ask_op_list(&errand, graph, name, &list, status))
            return false;
        op_def = keep(&graph->op_defs, name, find_bytes(list, LIST_ITEM));
        if (!op_def)
            return fail_no_memory(status);
    }
    *ret = *op_def;
    return true;
}

void op_def_forget(TF_Graph *graph, const char *name) {
    process_lock();
    map_remove(&graph->op_defs.by_name, name, strlen(name));
    process_unlock();
}

void TF_GraphGetOpDef(TF_Graph *graph, const char *op_name, TF_Buffer *op_def, TF_Status *status) {
    status_reset(status);
    Wire bytes;
    if (graph_check(graph, status) && check_name(op_name, status) &&
        check_result_buffer(op_def, "OpDef", status) && op_def_find(graph, op_name, &bytes, status))
        buffer_fill(op_def, bytes.data, bytes.size, status);
}

int TF_OpIsStateful(const char *op_type, TF_Status *status) {
    status_reset(status);
    CLEANUP(errand_done) Errand errand = {0};
    Wire list;
    return check_name(op_type, status) && ask_op_list(&errand, NULL, op_type, &list, status) &&
           find_number(find_bytes(list, LIST_ITEM), OP_DEF_IS_STATEFUL);
}

// A copy that is never freed, and that is made only once for each text.
static const char *intern(Wire text, TF_Status *status) {
    static Map texts;
    process_lock();
    char *copy = map_get(&texts, text.data, text.size);
    if (!copy && (copy = strndup((const char *)text.data, text.size)) &&
        !map_put_text(&texts, copy, copy))
        free(take_pointer(&copy));
    process_unlock();
    if (!copy)
        fail_no_memory(status);
    return copy;
}

const char *TF_GetNumberAttrForOpListInput(const char *op_type, int index, TF_Status *status) {
    status_reset(status);
    CLEANUP(errand_done) Errand errand = {0};
    Wire list, input;
    if (!check_name(op_type, status) || !ask_op_list(&errand, NULL, op_type, &list, status))
        return NULL;
    Wire op_def = find_bytes(list, LIST_ITEM);
    for (int i = 0; next_bytes(&op_def, OP_DEF_INPUT, &input); i++) {
        if (i != index)
            continue;
        if (find_bytes(input, ARG_NUMBER_ATTR).size > 0)
            return intern(find_bytes(input, ARG_NUMBER_ATTR), status);
        status_format(status, TF_NOT_FOUND, "no attribute counts input %d of %s", index, op_type);
        return NULL;
    }
    status_format(status, TF_INVALID_ARGUMENT, "%s has no input %d", op_type, index);
    return NULL;
}

TF_Buffer *TF_GetAllOpList(void) {
    CLEANUP(errand_done) Errand errand = {0};
    Wire list;
    if (!ask_op_list(&errand, NULL, "", &list, NULL))
        return NULL;
    CLEANUP(writer_done) Writer all = {0};
    write_raw(&all, list.data, list.size);
    custom_ops_write_list(&all);
    return writer_check(&all, NULL) ? buffer_from(written(&all), NULL) : NULL;
}

static TF_Buffer *get_kernels(const char *name, TF_Status *status) {
    CLEANUP(errand_done) Errand errand = {0};
    Wire list;
    bool got =
        errand_begin(&errand, false, status) &&
        ask_serialized(&errand.call, tfd_Request_get_kernel_defs_tag, tfd_GetKernelDefs_fields,
                       &(tfd_GetKernelDefs){from_text(name)}, &list, status);
    return got ? buffer_from(list, status) : NULL;
}

TF_Buffer *TF_GetAllRegisteredKernels(TF_Status *status) {
    status_reset(status);
    return get_kernels("", status);
}

TF_Buffer *TF_GetRegisteredKernelsForOp(const char *name, TF_Status *status) {
    status_reset(status);
    return name && *name ? get_kernels(name, status) : buffer_from(text_bytes(""), status);
}

// Lists of inputs and outputs

int arg_length(const TF_Operation *oper, Wire arg_def) {
    Wire count_attr = find_bytes(arg_def, ARG_NUMBER_ATTR);
    Wire name = count_attr.size ? count_attr : find_bytes(arg_def, ARG_TYPE_LIST_ATTR);
    if (name.size == 0)
        return 1;
    Attribute attr;
    if (!operation_attr(oper, name, &attr))
        return 0;
    uint64_t length = count_attr.size ? find_number(attr.value, VALUE_INT)
                                      : (uint64_t)attr_value_open(attr.value).count;
    return length <= INT32_MAX ? (int)length : 0;
}

static int list_length(TF_Operation *oper, uint32_t tag, const char *name, TF_Status *status) {
    status_reset(status);
    Wire op_def, arg_def;
    if (!operation_check_named(oper, name, status) ||
        !op_def_find(oper->graph, oper->type, &op_def, status))
        return -1;
    if (find_named(op_def, tag, text_bytes(name), &arg_def))
        return arg_length(oper, arg_def);
    status_format(status, TF_INVALID_ARGUMENT, "%s has no %s named '%s'", oper->type,
                  tag == OP_DEF_INPUT ? "input" : "output", name);
    return -1;
}

int TF_OperationInputListLength(TF_Operation *oper, const char *name, TF_Status *status) {
    return list_length(oper, OP_DEF_INPUT, name, status);
}

int TF_OperationOutputListLength(TF_Operation *oper, const char *name, TF_Status *status) {
    return list_length(oper, OP_DEF_OUTPUT, name, status);
}
