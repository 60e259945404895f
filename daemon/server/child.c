#include "server/child.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/util.h"
#include "server/history.h"

enum {
    FRAMES_PER_TURN = 32, // then the other workers have theirs
    MAX_UNSENT = 256 << 20,
};

static LIST_HEAD(, Child) children;

Child *child_first(void) {
    return LIST_FIRST(&children);
}

Child *child_serving(uid_t user) {
    FOR_EACH_CHILD (child) {
        if (child->user.uid == user && child->control >= 0 && !child->leaving)
            return child;
    }
    return NULL;
}

static void on_handle_closed(uv_handle_t *handle) {
    Child *child = handle->data;
    if (--child->open_handles > 0)
        return;
    LIST_REMOVE(child, link);
    frame_done(&child->incoming);
    outbox_done(&child->outbox);
    free(child);
}

static void hang_up(Child *child) {
    if (child->control < 0)
        return;
    uv_close((uv_handle_t *)&child->poll, on_handle_closed);
    close(child->control);
    child->control = -1;
    outbox_done(&child->outbox);
    child->hooks->on_hangup(child);
}

void child_kill(Child *child) {
    if (uv_is_active((uv_handle_t *)&child->process))
        uv_process_kill(&child->process, SIGKILL);
}

// False at the end of the stream, or if it makes no sense.
static bool read_messages(Child *child) {
    for (int i = 0; i < FRAMES_PER_TURN && child->control >= 0; i++) {
        int error = frame_receive(child->control, MSG_DONTWAIT, &child->incoming);
        if (child->incoming.size > sizeof(ControlHeader) + CONTROL_MAX_BODY)
            return false;
        if (error)
            return error == -EAGAIN;
        ControlHeader header;
        Wire body;
        if (!control_unpack(&child->incoming, &header, &body))
            return false;
        child->hooks->on_message(child, header, body);
    }
    return true;
}

static void on_control_ready(uv_poll_t *poll, int error, int events);

// After a failure, the loop reads what the worker has already said, and then the end.
static void watch_control(Child *child, bool sent) {
    if (!sent) {
        outbox_done(&child->outbox);
        shutdown(child->control, SHUT_RDWR);
    }
    uv_poll_start(&child->poll, UV_READABLE | (child->outbox.size > 0 ? UV_WRITABLE : 0),
                  on_control_ready);
}

static void on_control_ready(uv_poll_t *poll, int error, int events) {
    Child *child = poll->data;
    if (events & UV_WRITABLE)
        watch_control(child, outbox_flush(&child->outbox, child->control));
    if (!read_messages(child) || error)
        hang_up(child);
}

static void send_frame(Child *child, ControlHeader header, Wire body, int descriptor) {
    CLEANUP(frame_done) Frame frame = {0};
    bool packed = control_pack(header, body, &frame);
    frame.descriptor = descriptor;
    frame.has_descriptor = descriptor >= 0;
    if (child->control >= 0)
        watch_control(child, packed && child->outbox.size < MAX_UNSENT &&
                                 outbox_send(&child->outbox, child->control, &frame));
}

void child_tell(Child *child, ControlHeader header, Wire body) {
    send_frame(child, header, body, -1);
}

bool child_offer(Child *child, int socket) {
    int copy = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    if (copy >= 0)
        send_frame(child, (ControlHeader){CONTROL_CONNECTION}, (Wire){0}, copy);
    return copy >= 0;
}

static void on_child_exit(uv_process_t *process, int64_t status, int signal) {
    uid_t user = ((Child *)process->data)->user.uid;
    if (signal)
        history_add(user, INCIDENT_WORKER_DIED, "worker %d died: %s", process->pid,
                    strsignal(signal));
    else if (status)
        history_add(user, INCIDENT_WORKER_DIED, "worker %d exited with status %d", process->pid,
                    (int)status);
    uv_close((uv_handle_t *)process, on_handle_closed);
}

// By exec, since OpenMP does not survive a fork; of this very file, even if it has been replaced.
static int spawn(Child *child, int control) {
    char identity[32];
    snprintf(identity, sizeof identity, "%u:%u", child->user.uid, child->user.gid);
    char *arguments[] = {"tfd", "--worker", identity, NULL};
    uv_stdio_container_t descriptors[] = {
        [STDERR_FILENO] = {UV_INHERIT_FD, .data.fd = STDERR_FILENO},
        [CONTROL_DESCRIPTOR] = {UV_INHERIT_FD, .data.fd = control},
    };
    uv_process_options_t options = {.file = "/proc/self/exe",
                                    .args = arguments,
                                    .stdio = descriptors,
                                    .stdio_count = COUNT_OF(descriptors),
                                    .exit_cb = on_child_exit};
    int error = uv_spawn(uv_default_loop(), &child->process, &options);
    child->process.data = child;
    child->open_handles++;
    LIST_INSERT_HEAD(&children, child, link);
    if (error)
        uv_close((uv_handle_t *)&child->process, on_handle_closed);
    return error;
}

Status *child_start(const struct ucred *user, const ChildHooks *hooks, Child **ret) {
    AUTO_FREE Child *unspawned = calloc(1, sizeof *unspawned);
    int pair[2];
    if (!unspawned || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return status_from_errno(errno, "cannot prepare a worker");
    Child *child = take_pointer(&unspawned);
    child->user = *user;
    child->hooks = hooks;
    child->control = -1;
    int error = spawn(child, pair[1]);
    close(pair[1]);
    if (!error)
        error = uv_poll_init(uv_default_loop(), &child->poll, pair[0]);
    if (error) {
        close(pair[0]);
        return status_from_errno(error, "cannot start a worker");
    }
    child->poll.data = child;
    child->open_handles++;
    child->control = pair[0];
    watch_control(child, true);
    history_add(user->uid, INCIDENT_WORKER_STARTED, "worker %d started", child->process.pid);
    *ret = child;
    return NULL;
}
