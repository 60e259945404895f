#include "server/loop.h"

#include <errno.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "server/log.h"

// Signals come by descriptor, and none by libuv's handlers. ThreadSanitizer defers a handler, and
// drops it if the signal has gone to a thread that is ending.
static int signals = -1;
static uv_poll_t watcher;
static void (*stop)(void);
static void (*reload)(void);
static void (*reap)(void);

static void on_signal(uv_poll_t *poll, int error, int events) {
    (void)poll;
    (void)events;
    struct signalfd_siginfo info;
    if (error || read(signals, &info, sizeof info) <= 0)
        return;
    if (info.ssi_signo == SIGTERM || info.ssi_signo == SIGINT)
        stop();
    else if (info.ssi_signo == SIGHUP && reload)
        reload();
    else if (info.ssi_signo == SIGCHLD && reap)
        reap();
}

Status *loop_open(void (*on_stop)(void), void (*on_reload)(void)) {
    uv_loop_t *loop = uv_default_loop();
    if (!loop)
        return status_new(CODE_RESOURCE_EXHAUSTED, "cannot make an event loop");
    stop = on_stop;
    reload = on_reload;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); // whoever started the daemon may have ignored it
    // This replaces the inherited mask, as the library starts a daemon from any thread of any
    // program. It stays to the end, so that a second signal cannot make a clean end a violent one.
    sigset_t handled;
    sigemptyset(&handled);
    sigaddset(&handled, SIGTERM);
    sigaddset(&handled, SIGINT);
    sigaddset(&handled, SIGHUP);
    sigaddset(&handled, SIGCHLD);
    pthread_sigmask(SIG_SETMASK, &handled, NULL);
    signals = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK);
    int error = signals < 0 ? errno : uv_poll_init(loop, &watcher, signals);
    if (error)
        return status_from_errno(error, "cannot watch for signals");
    uv_poll_start(&watcher, UV_READABLE, on_signal);
    uv_unref((uv_handle_t *)&watcher);
    return NULL;
}

void loop_await_children(void (*on_exits)(void)) {
    reap = on_exits;
    if (reap)
        uv_ref((uv_handle_t *)&watcher);
    else
        uv_unref((uv_handle_t *)&watcher);
}

void loop_repeat(uv_timer_t *timer, uv_timer_cb on_tick, uint64_t interval_ms) {
    if (!timer->loop)
        uv_timer_init(uv_default_loop(), timer);
    uv_unref((uv_handle_t *)timer);
    if (interval_ms > 0)
        uv_timer_start(timer, on_tick, interval_ms, interval_ms);
    else
        uv_timer_stop(timer);
}

static void close_handle(uv_handle_t *handle, void *context) {
    (void)context;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

void loop_close(void) {
    uv_loop_t *loop = uv_default_loop();
    uv_walk(loop, close_handle, NULL);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
    close(signals);
}
