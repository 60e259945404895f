#include "eager_context.h"

#include <pb_encode.h>

#include "base/util.h"
#include "buffer.h"
#include "client.h"
#include "devices.h"
#include "errand.h"
#include "fields.h"
#include "function.h"
#include "session.h"
#include "tensorflow/c/eager/c_api_experimental.h"

enum {
    // Dropped values wait for the next op only while they, and the list of them, are smaller.
    MAX_DROPPED_BYTES = 32 << 20,
    MAX_DROPPED_LIST = 4096,
};

struct TFE_ContextOptions {
    TF_SessionOptions *session;
    EagerSettings settings;
};

typedef struct Callee {
    Signature *signature;
    int additions; // of a function, less its removals; guarded by the gate
} Callee;

static const EagerSettings default_settings = {.policy = TFE_DEVICE_PLACEMENT_SILENT};

// Options

TFE_ContextOptions *TFE_NewContextOptions(void) {
    AUTO_FREE TFE_ContextOptions *options = malloc(sizeof *options);
    if (!options)
        return NULL;
    *options = (TFE_ContextOptions){TF_NewSessionOptions(), default_settings};
    return options->session ? take_pointer(&options) : NULL;
}

void TFE_DeleteContextOptions(TFE_ContextOptions *options) {
    if (options)
        TF_DeleteSessionOptions(options->session);
    free(options);
}

void TFE_ContextOptionsSetConfig(TFE_ContextOptions *options, const void *proto, size_t length,
                                 TF_Status *status) {
    TF_SetConfig(options ? options->session : NULL, proto, length, status);
}

void TFE_ContextOptionsSetAsync(TFE_ContextOptions *options, unsigned char enable) {
    if (options)
        options->settings.is_async = enable;
}

void TFE_ContextOptionsSetDevicePlacementPolicy(TFE_ContextOptions *options,
                                                TFE_ContextDevicePlacementPolicy policy) {
    if (options)
        options->settings.policy = policy;
}

// Lifetime

static void callee_free(Callee **callee) {
    if (*callee)
        signature_release(&(*callee)->signature);
    free(take_pointer(callee));
}

bool context_begin(const TFE_Context *context, TF_Status *status) {
    status_reset(status);
    return context || FAIL(status, TF_INVALID_ARGUMENT, "the context is NULL");
}

TFE_Context *context_ref(TFE_Context *context) {
    context->refs++;
    return context;
}

void context_release(TFE_Context **reference) {
    TFE_Context *context = take_pointer(reference);
    if (!context || --context->refs > 0)
        return;
    CLEANUP(client_release) Connection *connection = client_current();
    if (connection)
        connection_delete(connection, context->id);
    TF_DeleteSession(context->home, NULL);
    size_t cursor = 0;
    for (Callee *callee; (callee = map_next(&context->callees, &cursor));)
        callee_free(&callee);
    map_done(&context->callees);
    own_settings_free(context->own_settings);
    writer_done(&context->dropped.numbers);
    state_log_done(&context->state);
    free(context);
}

static bool edit(Connection *connection, const tfd_EditContext *request, TF_Status *status) {
    CLEANUP(call_done) Call call = {.connection = connection};
    return call_ask(&call, tfd_Request_edit_context_tag, tfd_EditContext_fields, request, -1,
                    status);
}

static bool send_function(Connection *connection, uint64_t id, const Signature *function,
                          TF_Status *status) {
    tfd_EditContext request = {.context = id, .add_function = from_bytes(&function->function_def)};
    return edit(connection, &request, status);
}

// With the gate, under which alone callees come and go.
static bool send_functions(TFE_Context *context, Connection *connection, uint64_t id,
                           TF_Status *status) {
    size_t cursor = 0;
    for (const Callee *callee; (callee = map_next(&context->callees, &cursor));)
        if (callee->additions > 0 && !send_function(connection, id, callee->signature, status))
            return false;
    return true;
}

// With the gate.
static uint64_t attach(TFE_Context *context, Connection *connection, TF_Status *status) {
    if (connection_owns(connection, context->id))
        return context->id;
    tfd_NewContext request = {.context = connection_new_id(connection),
                              .session = session_attach(context->home, connection, status)};
    CLEANUP(call_done) Call call = {.connection = connection};
    if (!request.session ||
        !call_ask(&call, tfd_Request_new_context_tag, tfd_NewContext_fields, &request, -1, status))
        return 0;
    if (!send_functions(context, connection, request.context, status)) {
        connection_delete(connection, request.context);
        return 0;
    }
    process_lock();
    context->id = request.context;
    context->dropped.numbers.size = context->dropped.bytes = 0;
    state_log_restart(&context->state);
    process_unlock();
    return request.context;
}

uint64_t context_attach(TFE_Context *context, Connection *connection, TF_Status *status) {
    uint64_t id = context->id;
    if (connection_owns(connection, id))
        return id;
    gate_enter(&context->gate);
    id = attach(context, connection, status);
    gate_leave(&context->gate);
    return id;
}

// The context to oneself, and in the daemon.
typedef struct Visit {
    TFE_Context *context;
    Connection *connection;
    uint64_t id; // 0 on failure
} Visit;

static Visit visit_begin(TFE_Context *context, TF_Status *status) {
    Connection *connection = context_begin(context, status) ? client_connect(status) : NULL;
    if (!connection)
        return (Visit){0};
    gate_enter(&context->gate);
    return (Visit){context, connection, attach(context, connection, status)};
}

static void visit_end(Visit *visit) {
    if (visit->context)
        gate_leave(&visit->context->gate);
    client_release(&visit->connection);
}

static bool open_context(TFE_Context *context, const TFE_ContextOptions *options,
                         TF_Status *status) {
    context->home = session_new_for_context(options ? options->session : NULL, status);
    if (!context->home)
        return false;
    CLEANUP(visit_end) Visit visit = visit_begin(context, status);
    return visit.id;
}

TFE_Context *TFE_NewContext(const TFE_ContextOptions *options, TF_Status *status) {
    status_reset(status);
    CLEANUP(context_release) TFE_Context *context = calloc(1, sizeof *context);
    if (!context) {
        fail_no_memory(status);
        return NULL;
    }
    context->refs = 1;
    context->settings = options ? options->settings : default_settings;
    return open_context(context, options, status) ? take_pointer(&context) : NULL;
}

void TFE_DeleteContext(TFE_Context *context) {
    context_release(&context);
}

// Ops and functions

static Signature *find_known(TFE_Context *context, const char *name) {
    process_lock();
    const Callee *callee = map_get_text(&context->callees, name);
    Signature *signature = callee ? signature_ref(callee->signature) : NULL;
    process_unlock();
    return signature;
}

// With the gate. Makes sure that the callee can be added once the daemon has agreed.
static Callee *callee_new(TFE_Context *context, Signature *signature, TF_Status *status) {
    process_lock();
    bool has_room = map_reserve(&context->callees, 1);
    process_unlock();
    Callee *callee = signature && has_room ? calloc(1, sizeof *callee) : NULL;
    if (callee) {
        callee->signature = signature;
    } else {
        signature_release(&signature);
        fail_no_memory(status);
    }
    return callee;
}

// With the gate. Takes the callee unless one has its name, and returns the one that is listed.
static Callee *list_callee(TFE_Context *context, Callee **callee) {
    const char *name = (*callee)->signature->name;
    process_lock();
    Callee *listed = map_get_text(&context->callees, name);
    if (!listed) {
        listed = take_pointer(callee);
        map_put_text(&context->callees, name, listed);
    }
    process_unlock();
    return listed;
}

static Signature *describe_op(TFE_Context *context, const char *name, TF_Status *status) {
    CLEANUP(visit_end) Visit visit = visit_begin(context, status);
    CLEANUP(call_done) Call call = {.connection = visit.connection};
    Wire op_list = {0};
    tfd_DescribeOp request = {.context = visit.id, .name = from_text(name)};
    if (!visit.id || !ask_serialized(&call, tfd_Request_describe_op_tag, tfd_DescribeOp_fields,
                                     &request, &op_list, status))
        return NULL;
    Signature *signature = signature_from_op_def(find_bytes(op_list, LIST_ITEM));
    CLEANUP(callee_free) Callee *callee = callee_new(context, signature, status);
    return callee ? signature_ref(list_callee(context, &callee)->signature) : NULL;
}

Signature *context_find(TFE_Context *context, const char *name, TF_Status *status) {
    if (!context || !name) {
        status_format(status, TF_INVALID_ARGUMENT, "the %s is NULL",
                      name ? "context" : "op's name");
        return NULL;
    }
    Signature *signature = find_known(context, name);
    return signature ? signature : describe_op(context, name, status);
}

static bool add_function(TFE_Context *context, Wire function_def, TF_Status *status) {
    if (!function_def.data || function_def.size == 0)
        return FAIL(status, TF_INVALID_ARGUMENT, "the function is NULL or empty");
    CLEANUP(visit_end) Visit visit = visit_begin(context, status);
    if (!visit.id)
        return false;
    CLEANUP(callee_free)
    Callee *callee = callee_new(context, signature_from_function_def(function_def), status);
    if (!callee)
        return false;
    const Callee *namesake = map_get_text(&context->callees, callee->signature->name);
    if (namesake && namesake->additions == 0)
        return FAIL(status, TF_INVALID_ARGUMENT, "function '%s' has the name of an op",
                    callee->signature->name);
    if (!send_function(visit.connection, visit.id, callee->signature, status))
        return false;
    list_callee(context, &callee)->additions++;
    return true;
}

void TFE_ContextAddFunctionDef(TFE_Context *context, const char *function_def, size_t size,
                               TF_Status *status) {
    status_reset(status);
    add_function(context, (Wire){(const uint8_t *)function_def, size}, status);
}

void TFE_ContextAddFunction(TFE_Context *context, TF_Function *function, TF_Status *status) {
    status_reset(status);
    add_function(context, function ? function->definition : (Wire){0}, status);
}

static bool remove_function(TFE_Context *context, const char *name, TF_Status *status) {
    CLEANUP(visit_end) Visit visit = visit_begin(context, status);
    if (!visit.id)
        return false;
    Callee *callee = map_get_text(&context->callees, name);
    if (!callee || callee->additions == 0)
        return FAIL(status, TF_INVALID_ARGUMENT, "the context has no function named '%s'", name);
    if (callee->additions > 1)
        return callee->additions--;
    tfd_EditContext request = {.context = visit.id, .remove_function = from_text(name)};
    if (!edit(visit.connection, &request, status))
        return false;
    process_lock();
    map_remove(&context->callees, name, strlen(name));
    process_unlock();
    callee_free(&callee);
    return true;
}

void TFE_ContextRemoveFunction(TFE_Context *context, const char *name, TF_Status *status) {
    status_reset(status);
    remove_function(context, name ? name : "", status);
}

static Signature *find_function(TFE_Context *context, const char *name, TF_Status *status) {
    if (!context_begin(context, status))
        return NULL;
    CLEANUP(signature_release) Signature *signature = name ? find_known(context, name) : NULL;
    if (signature && signature->function_def.size > 0)
        return take_pointer(&signature);
    status_format(status, TF_NOT_FOUND, "the context has no function named '%s'", name ? name : "");
    return NULL;
}

unsigned char TFE_ContextHasFunction(TFE_Context *context, const char *name) {
    CLEANUP(signature_release) Signature *function = find_function(context, name, NULL);
    return function != NULL;
}

void TFE_ContextGetFunctionDef(TFE_Context *context, const char *name, TF_Buffer *function_def,
                               TF_Status *status) {
    CLEANUP(signature_release) Signature *function = find_function(context, name, status);
    if (function && check_result_buffer(function_def, "FunctionDef", status))
        buffer_fill(function_def, function->function_def.data, function->function_def.size, status);
}

TF_Function *TFE_ContextGetFunction(TFE_Context *context, const char *name, TF_Status *status) {
    CLEANUP(signature_release) Signature *function = find_function(context, name, status);
    return function ? function_new(function->function_def, status) : NULL;
}

void TFE_ContextClearCaches(TFE_Context *context) {
    CLEANUP(visit_end) Visit visit = visit_begin(context, NULL);
    if (!visit.id)
        return;
    edit(visit.connection, &(tfd_EditContext){.context = visit.id, .clear_caches = true}, NULL);
    process_lock();
    state_log_forgive(&context->state);
    process_unlock();
}

// Dropped values

static bool encode_packed(pb_ostream_t *stream, const pb_field_t *field, void *const *arg) {
    const Writer *numbers = *arg;
    return pb_encode_tag(stream, PB_WT_STRING, field->tag) &&
           pb_encode_string(stream, numbers->data, numbers->size);
}

void send_dropped(Connection *connection, uint64_t id, const Writer *numbers) {
    tfd_DropValues notice = {.context = id,
                             .values = {.funcs.encode = encode_packed, .arg = (void *)numbers}};
    if (numbers->size > 0 && connection_owns(connection, id))
        connection_notify(connection, tfd_Request_drop_values_tag, tfd_DropValues_fields, &notice);
}

Writer context_take_dropped(TFE_Context *context, uint64_t id) {
    Writer numbers = {0};
    process_lock();
    if (context->id == id) {
        numbers = context->dropped.numbers;
        context->dropped = (Dropped){0};
    }
    process_unlock();
    return numbers;
}

// With no memory to list it, a value stays until the context ends.
void context_drop(TFE_Context *context, uint64_t id, uint64_t value, size_t bytes) {
    Dropped *dropped = &context->dropped;
    process_lock();
    if (context->id == id) {
        write_varint(&dropped->numbers, value);
        dropped->bytes += bytes;
    }
    bool can_wait = dropped->bytes < MAX_DROPPED_BYTES && dropped->numbers.size < MAX_DROPPED_LIST;
    process_unlock();
    if (can_wait)
        return;
    CLEANUP(writer_done) Writer numbers = context_take_dropped(context, id);
    CLEANUP(client_release) Connection *connection = client_current();
    if (connection)
        send_dropped(connection, id, &numbers);
}

// What matters little with one device

TF_DeviceList *TFE_ContextListDevices(TFE_Context *context, TF_Status *status) {
    status_reset(status);
    return device_list_new(context, status);
}

void TFE_HostAddressSpace(TFE_Context *context, TF_Buffer *name) {
    (void)context;
    const char *device = CPU_DEVICE;
    buffer_fill(name, device, (size_t)(strrchr(device, '/') - device), NULL);
}

void TFE_ContextExportRunMetadata(TFE_Context *context, TF_Buffer *buffer, TF_Status *status) {
    if (context_begin(context, status) && buffer_check_empty(buffer, "RunMetadata", status))
        buffer_fill(buffer, NULL, 0, status);
}
