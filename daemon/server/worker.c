#include "server/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/cancel.h"
#include "proto/cpus.h"
#include "runtime/team.h"
#include "server/closer.h"
#include "server/confine.h"
#include "server/janitor.h"
#include "server/loop.h"
#include "server/metrics.h"
#include "server/model_cache.h"
#include "server/operator_requests.h"
#include "server/pool.h"
#include "server/quota.h"
#include "server/store.h"
#include "server/stream.h"
#include "server/thread.h"
#include "server/uplink.h"

// How long cancelled requests have to finish before the process ends without them.
#define STOP_PATIENCE_NS INT64_C(3000000000)

// ThreadSanitizer cannot see libgomp's synchronisation.
#ifdef __SANITIZE_THREAD__
#define MAX_TEAM_SIZE 1
#else
#define MAX_TEAM_SIZE INT32_MAX
#endif

static uv_poll_t control;
static Frame incoming;
static bool leaving;

// A failure to report means that the listener has gone, which reading finds out.
static void report(ControlType type, uint64_t number) {
    uplink_send((ControlHeader){type, .number = number}, (Wire){0});
}

// The loop ends with the last connection.
static void leave(double grace_seconds) {
    if (!leaving)
        report(CONTROL_LEAVING, 0);
    leaving = true;
    uv_unref((uv_handle_t *)&control);
    stream_drain_all(seconds_as_ms(grace_seconds));
}

static void drain(void) {
    leave(settings.stop_grace_seconds);
}

static void report_closed(void) {
    janitor_trim_soon();
    report(CONTROL_CLOSED, !store_is_empty() || model_cache_has_pins());
}

// The listener finds another worker for a socket that is not adopted.
static void adopt(int socket) {
    if (leaving) {
        closer_close(socket);
        return;
    }
    report(CONTROL_ADOPTED, 0);
    if (socket >= 0) {
        stream_open(control.loop, socket, report_closed);
        return;
    }
    log_line("a connection was dropped: the worker has too many open descriptors");
    report_closed();
}

static void obey(ControlHeader header, Wire body) {
    switch (header.type) {
    case CONTROL_SETTINGS:
        settings_adopt((const Settings *)body.data);
        quota_apply_settings();
        model_cache_review();
        break;
    case CONTROL_CONNECTION:
        adopt(frame_take_descriptor(&incoming));
        break;
    case CONTROL_PING:
        report(CONTROL_PONG, 0);
        break;
    case CONTROL_DRAIN:
        drain();
        break;
    case CONTROL_CANCEL:
        leave(0);
        break;
    case CONTROL_QUESTION:
        operator_answer(header, (const Question *)body.data);
        break;
    default:
        survey_deliver(header, body);
    }
}

static void on_control_ready(uv_poll_t *poll, int error, int events) {
    (void)events;
    ControlHeader header;
    Wire body;
    if (!error)
        error = frame_receive(CONTROL_DESCRIPTOR, MSG_DONTWAIT, &incoming);
    if (!error && control_unpack(&incoming, &header, &body)) {
        obey(header, body);
    } else if (error == -ENOMEM && frame_skip(CONTROL_DESCRIPTOR, &incoming) == 0) {
        survey_lose_answer(); // all else fits where the first settings did
    } else if (error != -EAGAIN) {
        uv_poll_stop(poll);
        stream_close_all(); // the daemon has died: its clients must not take that for a cancel
    }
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

static Status *receive_settings(void) {
    ControlHeader header;
    Wire body;
    if (frame_receive(CONTROL_DESCRIPTOR, 0, &incoming) < 0 ||
        !control_unpack(&incoming, &header, &body) || header.type != CONTROL_SETTINGS ||
        body.size != sizeof(Settings))
        return status_new(CODE_UNAVAILABLE, "a worker got no settings from its listener");
    settings_adopt((const Settings *)body.data);
    return NULL;
}

static void assume_identity(uid_t uid, gid_t gid) {
    if (uid != 0 && geteuid() == 0 &&
        (setgroups(0, NULL) < 0 || setgid(gid) < 0 || setuid(uid) < 0))
        log_line("the worker stays root's: %s", strerror(errno));
}

// Where there is no seccomp, as under some emulators, the daemon can still serve its own user.
static Status *confine(bool serves_own_user) {
    Status *status = confine_self((Confinement)settings.worker_confinement);
    if (!serves_own_user)
        return status_prefix(status, "worker_confinement cannot be met");
    log_outcome(status_prefix(status, "the worker is not confined"));
    return NULL;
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

static int choose_team_size(void) {
    int cpus = (int)min64(cpus_available(), MAX_TEAM_SIZE);
    return settings.user_threads < (uint64_t)cpus ? (int)settings.user_threads : cpus;
}

Status *worker_run(uid_t uid, gid_t gid) {
    prctl(PR_SET_NAME, "tfd"); // and not "exe", by which it was started
    TRY(receive_settings());
    log_set_sink(uplink_report);
    operator_set_user(uid);
    bool serves_own_user = uid == geteuid();

    // No file can be opened after these.
    int threads = choose_team_size();
    metrics_open();
    assume_identity(uid, gid);
    TRY(confine(serves_own_user));

    TRY(loop_open(drain, NULL));
    TRY(watch_control());
    quota_apply_settings();
    TRY(janitor_start());
    TRY(model_cache_start());
    TRY(pool_start());
    TRY(team_start(threads));

    uv_run(uv_default_loop(), UV_RUN_DEFAULT);

    loop_close();
    frame_done(&incoming);
    stop_threads();
    return NULL;
}
