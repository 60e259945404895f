#include "server/roster.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/util.h"
#include "server/child.h"
#include "server/closer.h"
#include "server/history.h"
#include "server/loop.h"
#include "server/message.h"
#include "server/relay.h"
#include "server/settings.h"

enum {
    // Counting pings rather than time spares the workers when it is the listener that has slept.
    PINGS_PER_TIMEOUT = 4
};

static void (*changed)(void);
static uv_timer_t pinger;
static bool stopping;

static void ping_workers(uv_timer_t *timer) {
    (void)timer;
    FOR_EACH_CHILD (child) {
        if (child->unanswered_pings++ != PINGS_PER_TIMEOUT) {
            child_tell(child, (ControlHeader){CONTROL_PING}, (Wire){0});
            continue;
        }
        history_add(child->user.uid, INCIDENT_PROBLEM,
                    "worker %d has been stuck for worker_timeout_seconds (%g), and is killed",
                    child->pid, settings.worker_timeout_seconds);
        child_kill(child);
    }
}

static void send_settings(Child *child) {
    child_tell(child, (ControlHeader){CONTROL_SETTINGS}, CONTROL_BODY(settings));
}

void roster_apply_settings(void) {
    loop_repeat(&pinger, ping_workers,
                seconds_as_ms(settings.worker_timeout_seconds / PINGS_PER_TIMEOUT));
    FOR_EACH_CHILD (child) {
        send_settings(child);
    }
}

// libgomp reads these when it is loaded, so a worker cannot set them for itself. Only the team's
// leader runs anything with more than one thread, and its team sleeps after about 0.5 ms. The team
// places its own threads, as a confined libgomp could not.
Status *roster_open(void (*on_change)(void)) {
    changed = on_change;
    if (setenv("OMP_NUM_THREADS", "1", 1) < 0 || setenv("OMP_WAIT_POLICY", "active", 1) < 0 ||
        setenv("GOMP_SPINCOUNT", "10000", 1) < 0)
        return status_no_memory();
    unsetenv("OMP_PROC_BIND");
    unsetenv("OMP_PLACES");
    unsetenv("GOMP_CPU_AFFINITY");
    return NULL;
}

// A new socket has room for one short frame.
void roster_turn_away(int socket, Status *reason) {
    CLEANUP(frame_done) Frame frame = {0};
    failure_pack(0, reason, false, &frame);
    if (frame.size > 0)
        frame_send_from(socket, MSG_DONTWAIT, frame.data, frame.size, -1, &(size_t){0});
    closer_hang_up(socket);
}

static int take_waiting(Child *child) {
    int socket = child->waiting[child->first_waiting];
    child->first_waiting = (child->first_waiting + 1) % MAX_WAITING;
    child->waiting_count--;
    return socket;
}

static void offer_first(Child *child) {
    while (child->waiting_count > 0 && !child_offer(child, child->waiting[child->first_waiting]))
        roster_turn_away(take_waiting(child),
                         status_new(CODE_RESOURCE_EXHAUSTED, "the daemon is out of descriptors"));
}

// If this worker never got as far as adopting, another would not either.
static void let_leave(Child *child) {
    child->leaving = true;
    while (child->waiting_count > 0) {
        int socket = take_waiting(child);
        if (stopping)
            closer_close(socket); // the worker may have begun to use it
        else if (child->has_adopted)
            roster_hand_over(socket, &child->user);
        else
            roster_turn_away(socket, status_new(CODE_UNAVAILABLE,
                                                "its worker did not start; see the daemon's log"));
    }
}

static void on_hangup(Child *child) {
    child->adopted_count = 0;
    child->has_objects = false;
    let_leave(child);
    changed();
}

static void on_adopted(Child *child) {
    if (child->waiting_count == 0)
        return;
    closer_close(take_waiting(child));
    child->adopted_count++;
    child->has_adopted = true;
    offer_first(child);
}

static void on_closed(Child *child, bool has_objects) {
    child->adopted_count -= child->adopted_count > 0;
    child->has_objects = has_objects;
    changed();
}

static void on_message(Child *child, ControlHeader header, Wire body) {
    switch (header.type) {
    case CONTROL_ADOPTED:
        on_adopted(child);
        break;
    case CONTROL_CLOSED:
        on_closed(child, header.number);
        break;
    case CONTROL_PONG:
        child->unanswered_pings = 0;
        break;
    case CONTROL_LEAVING:
        let_leave(child);
        break;
    case CONTROL_INCIDENT:
        if (header.number < INCIDENT_STARTED)
            history_add(child->user.uid, (Incident)header.number, "%.*s", (int)body.size,
                        body.data);
        break;
    case CONTROL_ASK:
        relay_question(child, header, body);
        break;
    case CONTROL_ANSWER:
        relay_answer(child, header, body);
        break;
    default:
        break;
    }
}

static const ChildHooks hooks = {on_message, on_hangup};

static Status *enqueue(int socket, const struct ucred *user) {
    Child *child = child_serving(user->uid);
    if (!child) {
        TRY(child_start(user, &hooks, &child));
        send_settings(child);
    }
    if (child->waiting_count + child->adopted_count >= settings.user_connections)
        return status_new(CODE_RESOURCE_EXHAUSTED,
                          "this user has all the connections that user_connections allows (%" PRIu64
                          ")",
                          settings.user_connections);
    if (child->waiting_count == MAX_WAITING)
        return status_new(CODE_RESOURCE_EXHAUSTED, "this user's worker takes no connections");
    child->waiting[(child->first_waiting + child->waiting_count++) % MAX_WAITING] = socket;
    if (child->waiting_count == 1)
        offer_first(child);
    return NULL;
}

void roster_hand_over(int socket, const struct ucred *user) {
    Status *status = enqueue(socket, user);
    if (!status)
        return;
    history_add(user->uid, INCIDENT_REFUSED, "refused a connection: %s", status->message);
    roster_turn_away(socket, status);
}

size_t roster_connection_count(void) {
    size_t count = 0;
    FOR_EACH_CHILD (child) {
        count += child->waiting_count + child->adopted_count;
    }
    return count;
}

bool roster_has_objects(void) {
    FOR_EACH_CHILD (child) {
        if (child->has_objects)
            return true;
    }
    return false;
}

void roster_drain_all(void) {
    stopping = true;
    FOR_EACH_CHILD (child) {
        child_tell(child, (ControlHeader){CONTROL_DRAIN}, (Wire){0});
    }
}

void roster_cancel_all(void) {
    FOR_EACH_CHILD (child) {
        child_tell(child, (ControlHeader){CONTROL_CANCEL}, (Wire){0});
    }
}

void roster_kill_all(void) {
    FOR_EACH_CHILD (child) {
        child_kill(child);
    }
}
