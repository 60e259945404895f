#include "server/listener.h"

#include <errno.h>
#include <inttypes.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/util.h"
#include "server/access.h"
#include "server/endpoint.h"
#include "server/history.h"
#include "server/loop.h"
#include "server/roster.h"

enum {
    ACCEPT_RETRY_MS = 250,
    // Longer than a worker waits for the requests that it has cancelled.
    STOP_PATIENCE_MS = 5000,
};

typedef enum Phase {
    PHASE_LISTENING,
    PHASE_WITHDRAWN, // serving only the clients that came as the idle time ran out
    PHASE_DRAINING,
    PHASE_CANCELLING,
} Phase;

static struct {
    Phase phase;
    const SettingSources *sources;
    Access access;
    Endpoint endpoint;
    uv_poll_t poll;
    uv_timer_t retry;
    uv_timer_t idle;
    uv_timer_t patience;
    uv_timer_t watchdog;
} listener;

static void admit(int client) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    Status *refusal = getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0
                          ? status_from_errno(errno, "cannot identify a client")
                          : access_check(&listener.access, client, &peer);
    if (!refusal) {
        roster_hand_over(client, &peer);
        return;
    }
    log_incident(INCIDENT_REFUSED, "refused a connection: %s", refusal->message);
    roster_turn_away(client, refusal);
}

// Returns 0, or the errno of accepting.
static int accept_client(void) {
    int client = TEMP_FAILURE_RETRY(accept4(listener.endpoint.socket, NULL, NULL, SOCK_CLOEXEC));
    if (client < 0)
        return errno;
    admit(client);
    return 0;
}

static void withdraw(void) {
    listener.phase = PHASE_WITHDRAWN;
    uv_poll_stop(&listener.poll);
    uv_timer_stop(&listener.retry);
    uv_timer_stop(&listener.idle);
    endpoint_withdraw(&listener.endpoint);
}

static void on_patience_over(uv_timer_t *timer) {
    (void)timer;
    roster_kill_all();
}

static void drain(void) {
    if (listener.phase == PHASE_LISTENING)
        withdraw();
    listener.phase = PHASE_DRAINING;
    uint64_t patience_ms = seconds_as_ms(settings.stop_grace_seconds) + STOP_PATIENCE_MS;
    sd_notifyf(false, "STOPPING=1\nEXTEND_TIMEOUT_USEC=%" PRIu64,
               (patience_ms + STOP_PATIENCE_MS) * 1000);
    log_incident(INCIDENT_STOPPING, "stopping");
    roster_drain_all();
    loop_repeat(&listener.patience, on_patience_over, patience_ms);
}

// A second signal cuts the grace period short.
static void on_stop_signal(void) {
    if (listener.phase < PHASE_DRAINING) {
        drain();
    } else if (listener.phase == PHASE_DRAINING) {
        listener.phase = PHASE_CANCELLING;
        roster_cancel_all();
        loop_repeat(&listener.patience, on_patience_over, STOP_PATIENCE_MS);
    }
}

static void check_idle(void);

// An inherited socket stays open, but a client that waits there would need another daemon started.
static void on_idle_over(uv_timer_t *timer) {
    (void)timer;
    if (!listener.endpoint.inherited || accept_client() != 0)
        withdraw();
    while (!listener.endpoint.inherited && accept_client() == 0)
        continue;
    check_idle();
}

static void check_idle(void) {
    bool unused = roster_connection_count() == 0;
    uint64_t idle_ms = seconds_as_ms(settings.exit_when_idle);
    if (unused && listener.phase == PHASE_WITHDRAWN)
        drain();
    else if (unused && listener.phase == PHASE_LISTENING && idle_ms > 0 && !roster_has_objects())
        uv_timer_start(&listener.idle, on_idle_over, idle_ms, 0);
    else
        uv_timer_stop(&listener.idle);
}

static void watch_socket(uv_timer_t *timer);

static void on_client(uv_poll_t *poll, int poll_error, int events) {
    (void)events;
    int error = poll_error ? -poll_error : accept_client();
    if (error && error != EAGAIN && error != ECONNABORTED) {
        // The client stays in the backlog, and would wake the loop again at once.
        log_line("cannot accept a client: %s", strerror(error));
        uv_poll_stop(poll);
        uv_timer_start(&listener.retry, watch_socket, ACCEPT_RETRY_MS, 0);
    }
    check_idle();
}

static void watch_socket(uv_timer_t *timer) {
    (void)timer;
    uv_poll_start(&listener.poll, UV_READABLE, on_client);
}

// An account that has gone, or whose directory server is down, must not lock out the others.
static void apply_settings(void) {
    access_done(&listener.access);
    Status *unknown = access_init(&settings, &listener.access);
    if (unknown)
        log_incident(INCIDENT_WARNING, "%s", unknown->message);
    status_free(unknown);
    roster_apply_settings();
    check_idle();
}

static Status *reload(void) {
    Settings fresh;
    TRY(settings_load(listener.sources, &fresh));
    const char *fixed = settings_keep_fixed(&fresh);
    settings_adopt(&fresh);
    if (fixed)
        log_incident(INCIDENT_WARNING, "only a restart changes '%s'", fixed);
    apply_settings();
    log_incident(INCIDENT_RELOADED, "reloaded the settings");
    return NULL;
}

static void on_reload_signal(void) {
    if (listener.phase != PHASE_LISTENING)
        return;
    sd_notifyf(false, "RELOADING=1\nMONOTONIC_USEC=%" PRId64, monotonic_ns() / 1000);
    bool failed = log_outcome(status_prefix(reload(), "keeping the old settings"));
    sd_notifyf(false, "READY=1\nSTATUS=%s", failed ? "The last reload failed" : "");
}

// From the loop, so that systemd notices when that is stuck.
static void feed_watchdog(uv_timer_t *timer) {
    (void)timer;
    sd_notify(false, "WATCHDOG=1");
}

static void start_watchdog(void) {
    uint64_t timeout_us = 0;
    if (sd_watchdog_enabled(true, &timeout_us) > 0)
        loop_repeat(&listener.watchdog, feed_watchdog, timeout_us / 3000 + 1);
}

static Status *serve(uv_loop_t *loop) {
    int error = uv_poll_init(loop, &listener.poll, listener.endpoint.socket);
    if (error) {
        endpoint_withdraw(&listener.endpoint);
        return status_from_errno(error, "cannot watch the socket");
    }
    uv_timer_init(loop, &listener.retry);
    uv_timer_init(loop, &listener.idle);
    uv_update_time(loop);
    watch_socket(NULL);
    apply_settings();
    start_watchdog();
    log_incident(INCIDENT_STARTED, "tfd " TFD_VERSION " listens on %s",
                 listener.endpoint.inherited ? "systemd's socket" : settings.socket);
    sd_notify(false, "READY=1");
    uv_run(loop, UV_RUN_DEFAULT);
    return NULL;
}

static void remember(Incident incident, const char *text) {
    history_add(NO_USER, incident, "%s", text);
}

Status *listener_run(const SettingSources *sources) {
    listener.sources = sources;
    TRY(roster_open(check_idle));
    TRY(loop_open(on_stop_signal, on_reload_signal));
    TRY(endpoint_open(&listener.endpoint, settings.socket, (mode_t)settings.mode));
    log_set_sink(remember);
    Status *status = serve(uv_default_loop());
    log_set_sink(NULL);
    loop_close();
    close(listener.endpoint.socket);
    access_done(&listener.access);
    history_clear();
    return status;
}
