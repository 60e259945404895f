#include "server/child.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util.h"
#include "server/history.h"
#include "server/loop.h"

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

static void free_if_gone(Child *child) {
    if (child->is_polled || !child->has_exited)
        return;
    LIST_REMOVE(child, link);
    frame_done(&child->incoming);
    outbox_done(&child->outbox);
    free(child);
    if (LIST_EMPTY(&children))
        loop_await_children(NULL);
}

static void on_poll_closed(uv_handle_t *handle) {
    Child *child = handle->data;
    child->is_polled = false;
    free_if_gone(child);
}

static void hang_up(Child *child) {
    if (child->control < 0)
        return;
    uv_close((uv_handle_t *)&child->poll, on_poll_closed);
    close(child->control);
    child->control = -1;
    outbox_done(&child->outbox);
    child->hooks->on_hangup(child);
}

void child_kill(Child *child) {
    if (!child->has_exited)
        kill(child->pid, SIGKILL);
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

static void reap(Child *child) {
    int outcome = 0;
    if (child->has_exited || waitpid(child->pid, &outcome, WNOHANG) == 0)
        return;
    if (WIFSIGNALED(outcome))
        history_add(child->user.uid, INCIDENT_WORKER_DIED, "worker %d died: %s", child->pid,
                    strsignal(WTERMSIG(outcome)));
    else if (outcome != 0)
        history_add(child->user.uid, INCIDENT_WORKER_DIED, "worker %d exited with status %d",
                    child->pid, WEXITSTATUS(outcome));
    child->has_exited = true;
    free_if_gone(child);
}

// One signal may stand for several.
static void reap_all(void) {
    for (Child *child = child_first(), *next; child; child = next) {
        next = LIST_NEXT(child, link);
        reap(child);
    }
}

// By exec, since OpenMP does not survive a fork; of this very file, even if it has been replaced.
// Not by uv_spawn, which learns of an exit through a signal handler.
static int spawn(Child *child, int control) {
    char identity[32];
    snprintf(identity, sizeof identity, "%u:%u", child->user.uid, child->user.gid);
    char *arguments[] = {"tfd", "--worker", identity, NULL};
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    error = posix_spawn_file_actions_adddup2(&actions, control, CONTROL_DESCRIPTOR);
    for (int unused = STDIN_FILENO; unused <= STDOUT_FILENO && !error; unused++)
        error = posix_spawn_file_actions_addopen(&actions, unused, "/dev/null", O_RDWR, 0);
    if (!error)
        error = posix_spawn(&child->pid, "/proc/self/exe", &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

Status *child_start(const struct ucred *user, const ChildHooks *hooks, Child **ret) {
    AUTO_FREE Child *unspawned = calloc(1, sizeof *unspawned);
    int pair[2];
    if (!unspawned || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return status_from_errno(errno, "cannot prepare a worker");
    Child *child = unspawned;
    child->user = *user;
    child->hooks = hooks;
    child->control = -1;
    int error = spawn(child, pair[1]);
    close(pair[1]);
    if (!error) {
        unspawned = NULL;
        LIST_INSERT_HEAD(&children, child, link);
        loop_await_children(reap_all);
        error = uv_poll_init(uv_default_loop(), &child->poll, pair[0]);
    }
    if (error) {
        close(pair[0]);
        return status_from_errno(error, "cannot start a worker");
    }
    child->poll.data = child;
    child->is_polled = true;
    child->control = pair[0];
    watch_control(child, true);
    history_add(user->uid, INCIDENT_WORKER_STARTED, "worker %d started", child->pid);
    *ret = child;
    return NULL;
}
