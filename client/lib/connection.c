#include "connection.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/util.h"
#include "pending.h"

enum {
    // An id is the connection's serial number, followed by this many bits that count its objects.
    OBJECT_BITS = 40,
    // Then an event loop has its turn.
    FRAMES_PER_PUMP = 256,
};

Connection *connection_new(int socket, const char *path, TF_Status *status) {
    static uint64_t last_serial;
    Connection *connection = malloc(sizeof *connection);
    char *path_copy = strdup(path);
    if (!connection || !path_copy) {
        free(connection);
        free(path_copy);
        close(socket);
        fail_no_memory(status);
        return NULL;
    }
    *connection = (Connection){.socket = socket,
                               .path = path_copy,
                               .refs = 1,
                               .last_object = ++last_serial << OBJECT_BITS,
                               .sending = PTHREAD_MUTEX_INITIALIZER};
    return connection;
}

void connection_free(Connection *connection) {
    close(connection->socket);
    free(connection->path);
    free(connection->farewell);
    map_done(&connection->pending);
    frame_done(&connection->partial);
    free(connection);
}

// The reader wakes to the end of the stream, and wakes the next as it leaves. The daemon ends the
// connection's lanes, which wakes the threads on those.
void connection_break(Connection *connection) {
    connection->broken = true;
    shutdown(connection->socket, SHUT_RDWR);
}

bool connection_fail(Connection *connection, int error, TF_Status *status) {
    if (error == -EMSGSIZE)
        return FAIL(status, TF_RESOURCE_EXHAUSTED, "the request is larger than a message's 2 GiB");
    connection_break(connection);
    if (error == -ENOMEM)
        return fail_no_memory(status);
    process_lock();
    const char *reason = connection->farewell;
    process_unlock();
    if (!reason && (error == -ECONNRESET || error == -EPIPE))
        reason = "it has stopped or crashed";
    if (!reason && error == -EAGAIN)
        reason = "it does not answer";
    char text[ERRNO_TEXT_SIZE];
    return FAIL(status, TF_UNAVAILABLE, "lost the connection to tfd at %s: %s", connection->path,
                reason ? reason : describe_errno(-error, text));
}

void connection_probe(Connection *connection) {
    struct pollfd hangup = {.fd = connection->socket, .events = POLLRDHUP};
    if (TEMP_FAILURE_RETRY(poll(&hangup, 1, 0)) > 0)
        connection->broken = true;
}

uint64_t connection_new_id(Connection *connection) {
    return ++connection->last_object;
}

uint64_t connection_new_ids(Connection *connection, int count) {
    return atomic_fetch_add(&connection->last_object, (uint64_t)count) + 1;
}

bool connection_owns(const Connection *connection, uint64_t id) {
    return id >> OBJECT_BITS == connection->last_object >> OBJECT_BITS;
}

// The daemon stops reading from a client that leaves much unread, and replies that no thread waits
// for would stay so.
static int send_and_pump(Connection *connection, const Writer *request, int descriptor) {
    for (size_t sent = 0;;) {
        int error = frame_send_from(connection->socket, MSG_DONTWAIT, request->data, request->size,
                                    descriptor, &sent);
        if (error != -EAGAIN)
            return error;
        struct pollfd ready = {.fd = connection->socket, .events = POLLIN | POLLOUT};
        if (poll(&ready, 1, -1) > 0 && ready.revents & POLLIN)
            connection_pump(connection);
    }
}

static int send_frame(Connection *connection, const Writer *request, int descriptor,
                      bool is_notice) {
    pthread_mutex_lock(&connection->sending);
    uint64_t frame = ++connection->last_frame;
    int error = -ECONNRESET;
    if (!connection->broken)
        error = connection->pending_count > 0
                    ? send_and_pump(connection, request, descriptor)
                    : frame_send(connection->socket, request->data, request->size, descriptor);
    if (error && error != -EMSGSIZE)
        connection_break(connection); // before anything can follow half a frame
    if (!error)
        connection->delivered_frame = frame;
    if (!error && is_notice)
        connection->last_notice++;
    pthread_mutex_unlock(&connection->sending);
    return error;
}

int connection_send(Connection *connection, const Writer *request, int descriptor) {
    return send_frame(connection, request, descriptor, false);
}

void connection_notify(Connection *connection, uint32_t tag, const pb_msgdesc_t *fields,
                       const void *message) {
    CLEANUP(writer_done) Writer notice = {0};
    write_message(&notice, tag, fields, message);
    if (notice.failed || send_frame(connection, &notice, -1, true) < 0)
        connection_break(connection);
}

void connection_delete(Connection *connection, uint64_t id) {
    if (connection_owns(connection, id))
        connection_notify(connection, tfd_Request_delete_tag, tfd_Delete_fields,
                          &(tfd_Delete){.object = id});
}

bool inbox_put(Inbox *inbox, Frame *frame) {
    if (!array_reserve(&inbox->frames, &inbox->capacity, inbox->frame_count + 1, sizeof *frame))
        return false;
    inbox->frames[inbox->frame_count++] = *frame;
    *frame = (Frame){0};
    if (inbox->sleeper)
        pthread_cond_signal(inbox->sleeper);
    return true;
}

bool inbox_take(Inbox *inbox, Frame *ret) {
    if (inbox->frame_count == 0)
        return false;
    *ret = inbox->frames[0];
    memmove(inbox->frames, inbox->frames + 1, --inbox->frame_count * sizeof *ret);
    return true;
}

void inbox_done(Inbox *inbox) {
    for (size_t i = 0; i < inbox->frame_count; i++)
        frame_done(&inbox->frames[i]);
    free(inbox->frames);
}

void connection_add_inbox(Connection *connection, Inbox *inbox, uint64_t request) {
    process_lock();
    *inbox = (Inbox){.request = request, .next = connection->inboxes};
    connection->inboxes = inbox;
    process_unlock();
}

void connection_remove_inbox(Connection *connection, Inbox *inbox) {
    process_lock();
    Inbox **link = &connection->inboxes;
    while (*link != inbox)
        link = &(*link)->next;
    *link = inbox->next;
    process_unlock();
    inbox_done(inbox);
}

// With the lock. A Response that concerns no request.
static void take_news(Connection *connection, const Response *response, Frame *frame) {
    tfd_Event event = {0};
    if (response->kind == tfd_Response_event_tag &&
        read_message(response->body, tfd_Event_fields, &event) && event.has_released) {
        pending_deliver(connection, event.released.request, frame);
    } else if (response->message.size && !connection->farewell) {
        connection->farewell =
            strndup((const char *)response->message.data, response->message.size);
        connection->farewell_code = (TF_Code)response->code;
    }
}

// With the lock. Takes the frame if someone waits for it.
static int deliver(Connection *connection, const Response *response, Frame *frame) {
    if (response->id == 0) {
        take_news(connection, response, frame);
        return 0;
    }
    Inbox *inbox = connection->inboxes;
    while (inbox && inbox->request != response->id)
        inbox = inbox->next;
    bool taken = inbox ? inbox_put(inbox, frame) : pending_deliver(connection, response->id, frame);
    return taken ? 0 : -EPROTO;
}

// With the lock, which is given up while reading. `flags` is 0 or MSG_DONTWAIT.
static int read_for_all(Connection *connection, int flags) {
    connection->has_reader = true;
    Frame frame = connection->partial;
    connection->partial = (Frame){0};
    process_unlock();
    Response response;
    int error = frame_receive(connection->socket, flags, &frame);
    if (error == -EMSGSIZE || (!error && !read_response((Wire){frame.data, frame.size}, &response)))
        error = -EPROTO;
    process_lock();
    connection->has_reader = false;
    if (error == -EAGAIN && flags) {
        connection->partial = frame;
        return error;
    }
    if (!error)
        error = deliver(connection, &response, &frame);
    frame_done(&frame);
    if (error) {
        connection->read_failed = true;
        connection_break(connection);
        pending_abandon(connection);
    }
    return error;
}

static void await_reader(Inbox *inbox) {
    pthread_cond_t woken = PTHREAD_COND_INITIALIZER;
    inbox->sleeper = &woken;
    process_wait(&woken);
    inbox->sleeper = NULL;
    pthread_cond_destroy(&woken);
}

static void appoint_reader(Connection *connection) {
    for (Inbox *inbox = connection->inboxes; inbox; inbox = inbox->next) {
        if (inbox->sleeper) {
            pthread_cond_signal(inbox->sleeper);
            return;
        }
    }
}

int connection_receive(Connection *connection, Inbox *inbox, Frame *frame) {
    frame_done(frame);
    int error = 0;
    process_lock();
    while (!error && inbox->frame_count == 0) {
        if (connection->has_reader)
            await_reader(inbox);
        else
            error = connection->read_failed ? -ECONNRESET : read_for_all(connection, 0);
    }
    if (!error)
        inbox_take(inbox, frame);
    if (!connection->has_reader)
        appoint_reader(connection);
    process_unlock();
    return error;
}

void connection_pump(Connection *connection) {
    process_lock();
    for (int i = 0; i < FRAMES_PER_PUMP && !connection->has_reader && !connection->read_failed; i++)
        if (read_for_all(connection, MSG_DONTWAIT) < 0)
            break;
    if (!connection->has_reader)
        appoint_reader(connection);
    process_unlock();
}
