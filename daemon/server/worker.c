#include "server/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/cancel.h"
#include "proto/cpus.h"
#include "runtime/team.h"
#include "server/control.h"
#include "server/janitor.h"
#include "server/log.h"
#include "server/loop.h"
#include "server/model_cache.h"
#include "server/pool.h"
#include "server/store.h"
#include "server/stream.h"
#include "server/thread.h"

// How long cancelled requests have to finish before the process ends without them.
#define STOP_PATIENCE_NS INT64_C(3000000000)

// ThreadSanitizer cannot see libgomp's synchronisation.
#ifdef __SANITIZE_THREAD__
#define TEAM_SIZE 1
#else
#define TEAM_SIZE cpus_available()
#endif

static uv_poll_t control;
static Frame incoming;

static void worker_stop(void) {
    uv_poll_stop(&control);
    stream_wind_down_all();
}

// A failure to report means that the listener has gone, which reading finds out.
static void report_closed(void) {
    bool keeps_nothing = store_is_empty() && !model_cache_has_pins();
    control_send(CONTROL_DESCRIPTOR, keeps_nothing ? CONTROL_STORE_EMPTY : CONTROL_STORE_USED, -1);
    control_send(CONTROL_DESCRIPTOR, CONTROL_CLOSED, -1);
}

static void adopt(int socket) {
    control_send(CONTROL_DESCRIPTOR, CONTROL_ADOPTED, -1);
    if (socket >= 0) {
        stream_open(control.loop, socket, report_closed);
        return;
    }
    log_line("a connection was dropped: the worker has too many open descriptors");
    report_closed();
}

static void on_control_ready(uv_poll_t *poll, int error, int events) {
    (void)poll;
    (void)events;
    if (!error)
        error = frame_receive(CONTROL_DESCRIPTOR, MSG_DONTWAIT, &incoming);
    if (!error && control_is(&incoming, CONTROL_CONNECTION))
        adopt(frame_take_descriptor(&incoming));
    else if (error && error != -EAGAIN)
        worker_stop();
}

static Status *watch_control(void) {
    int error = uv_poll_init(uv_default_loop(), &control, CONTROL_DESCRIPTOR);
    if (!error)
        error = uv_poll_start(&control, UV_READABLE, on_control_ready);
    // libuv has made it non-blocking, but a report must not be lost, and the listener always reads.
    if (!error && fcntl(CONTROL_DESCRIPTOR, F_SETFL, 0) < 0)
        error = errno;
    return error ? status_from_errno(error, "cannot use the control socket") : NULL;
}

static void assume_identity(uid_t uid, gid_t gid) {
    if (uid == geteuid())
        return;
    if (geteuid() == 0 && (setgroups(0, NULL) < 0 || setgid(gid) < 0 || setuid(uid) < 0))
        log_line("the worker for user %u stays root's: %s", uid, strerror(errno));
    // Workers that share the service's account must not read each other's memory.
    prctl(PR_SET_DUMPABLE, 0);
}

static void stop_threads(void) {
    pool_stop();
    store_clear();
    model_cache_stop();
    janitor_stop();
    if (!threads_wait(monotonic_ns() + STOP_PATIENCE_NS)) {
        log_line("a worker is ending with requests that did not stop");
        _exit(EXIT_SUCCESS);
    }
    team_stop();
}

Status *worker_run(uid_t uid, gid_t gid) {
    prctl(PR_SET_NAME, "tfd"); // and not "exe", by which it was started
    assume_identity(uid, gid);
    TRY(loop_open(worker_stop));
    TRY(watch_control());
    TRY(janitor_start());
    TRY(model_cache_start());
    TRY(pool_start());
    TRY(team_start(TEAM_SIZE));

    uv_run(uv_default_loop(), UV_RUN_DEFAULT);

    loop_close();
    frame_done(&incoming);
    stop_threads();
    return NULL;
}
