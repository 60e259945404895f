#include "client.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/util.h"
#include "custom_ops.h"
#include "dial.h"
#include "lanes.h"
#include "pending.h"

enum {
    // A daemon that went away between calls must not fail the next one, so the socket is looked at
    // first. Calls in quick succession skip that system call: no daemon restarts this fast.
    PROBE_INTERVAL_NS = 250 * 1000,
    // An idle daemon may exit just as it is reached. The next attempt starts another.
    HELLO_ATTEMPTS = 3,
};

static Connection *current; // guarded by the process lock; holds a reference
static Gate connecting;
static _Atomic int64_t next_probe_time;

static void destroy(Connection *connection) {
    lanes_free(connection);
    connection_free(connection);
}

void client_release(Connection **connection) {
    if (*connection && --(*connection)->refs == 0)
        destroy(*connection);
}

// The threads that held the other references are not in this process.
static void forget_parent(void) {
    pending_forget_parent();
    if (current)
        destroy(take_pointer(&current));
}

__attribute__((constructor)) static void prepare_for_forks(void) {
    process_on_fork(forget_parent);
}

Connection *client_current(void) {
    process_lock();
    Connection *connection = current && !current->broken ? current : NULL;
    if (connection)
        connection->refs++;
    process_unlock();
    return connection;
}

static void set_current(Connection *connection) {
    process_lock();
    CLEANUP(client_release) Connection *old = current;
    current = connection;
    if (connection)
        connection->refs++;
    process_unlock();
}

static bool wants_descriptors(void) {
    const char *transport = secure_getenv("TFD_TRANSPORT");
    return !transport || !streq(transport, "socket");
}

static bool say_hello(Connection *connection, TF_Status *status) {
    int ends[2] = {-1, -1};
    bool offered = wants_descriptors() && pipe2(ends, O_CLOEXEC) == 0;
    Wire program = {(const uint8_t *)program_invocation_short_name,
                    strlen(program_invocation_short_name)};
    tfd_Hello hello = {.version = tfd_Version_VERSION_CURRENT,
                       .features = offered ? tfd_Feature_FEATURE_DESCRIPTORS : 0,
                       .software = from_text("libtfclient " TFD_VERSION),
                       .program = from_bytes(&program)};
    tfd_Hello reply = {0};
    CLEANUP(call_done) Call call = {.connection = connection};
    bool answered =
        call_ask(&call, tfd_Request_hello_tag, tfd_Hello_fields, &hello, ends[0], status) &&
        call_read(&call, tfd_Response_hello_tag, tfd_Hello_fields, &reply, status);
    if (offered) {
        close(ends[0]);
        close(ends[1]);
    }
    if (answered && reply.version != hello.version)
        return FAIL(status, TF_FAILED_PRECONDITION,
                    "tfd at %s speaks protocol %u and this library %u; upgrade the older one",
                    connection->path, reply.version, hello.version);
    connection->passes_descriptors = reply.features & hello.features;
    return answered;
}

// The daemon may have said so, and hung up, before the hello could be sent.
static bool was_turned_away(Connection *connection, TF_Status *status) {
    connection_pump(connection);
    TF_Code code = connection->farewell_code;
    if (!connection->farewell ||
        (code != TF_PERMISSION_DENIED && code != TF_RESOURCE_EXHAUSTED && code != TF_UNAVAILABLE))
        return false;
    status_format(status, code, "tfd at %s refused the connection: %s", connection->path,
                  connection->farewell);
    return true;
}

static Connection *open_connection(TF_Status *status) {
    int64_t deadline = monotonic_ns() + (int64_t)DIAL_PATIENCE_S * 1000 * 1000 * 1000;
    for (int attempt = 0; attempt < HELLO_ATTEMPTS && monotonic_ns() < deadline; attempt++) {
        status_reset(status);
        char path[PATH_MAX];
        int socket = dial(path, status);
        Connection *connection = socket < 0 ? NULL : connection_new(socket, path, status);
        if (!connection)
            return NULL;
        if (say_hello(connection, status)) {
            dial_set_patience(socket, 0);
            return connection;
        }
        bool final = was_turned_away(connection, status);
        destroy(connection);
        if (final)
            break;
    }
    return NULL;
}

// Takes over the reference.
static Connection *if_alive(Connection *connection) {
    int64_t now = monotonic_ns();
    if (!connection || now < next_probe_time)
        return connection;
    connection_probe(connection);
    next_probe_time = now + PROBE_INTERVAL_NS;
    if (!connection->broken)
        return connection;
    client_release(&connection);
    return NULL;
}

static Connection *find_or_open(TF_Status *status) {
    gate_enter(&connecting);
    Connection *connection = client_current();
    if (!connection) {
        connection = open_connection(status);
        set_current(connection);
    }
    gate_leave(&connecting);
    return connection;
}

static Connection *make_ready(Connection *connection, TF_Status *status) {
    if (!connection)
        connection = find_or_open(status);
    if (connection)
        custom_ops_announce(connection);
    return connection;
}

Connection *client_connect(TF_Status *status) {
    return make_ready(if_alive(client_current()), status);
}

// A program that forwards the socket may go on accepting bytes for a daemon that has gone.
Connection *client_connect_unprobed(TF_Status *status) {
    Connection *connection = client_current();
    bool is_direct = connection && connection->passes_descriptors;
    return make_ready(is_direct ? connection : if_alive(connection), status);
}
