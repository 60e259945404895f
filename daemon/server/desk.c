#include "server/desk.h"

#include "base/cancel.h"
#include "proto/cpus.h"
#include "server/thread.h"

enum {
    MAX_DESKS = 128,
    HELD_UP_NS = 1000 * 1000,
    // Only a thread that sleeps on a lane's socket learns that it has closed.
    QUIET_NS = 10 * 1000 * 1000,
    // A crowd is so many lanes, served at a pace that no computing thread beside them would allow.
    MIN_CROWD = 8,
    CROWD_SAMPLE = 1024, // requests
    CROWD_SAMPLE_NS = CROWD_SAMPLE * 25 * 1000,
};

typedef struct Queue {
    Visitor *first;
    Visitor *last;
    int count;
} Queue;

// A thread's part in desks.
typedef struct Clerk {
    Spinner spinner;
    Desk *desk;
    Visitor *found;
} Clerk;

// The two queues together hold one lane for each thread that is inside desk_trade.
struct Desk {
    _Alignas(64) pthread_mutex_t lock;
    pthread_cond_t work;
    Queue watched;
    Queue dismissed; // for resting threads to take
    const Clerk *clerk;
    uint64_t looks;
    int64_t last_arrival;
    uint64_t arrivals;
    int64_t sample_start;
    bool is_crowded;
    bool has_deputy; // a resting thread that checks on the clerk
    _Atomic int visitors;
};

static Desk desks[MAX_DESKS];
static int desk_count;
static _Thread_local Clerk self;

static void push(Queue *queue, Visitor *visitor) {
    *(queue->count++ ? &queue->last->next : &queue->first) = visitor;
    queue->last = visitor;
}

static Visitor *pop(Queue *queue) {
    Visitor *first = queue->first;
    queue->first = first->next;
    queue->count--;
    return first;
}

// The clients need the other half of the cores.
static void open_desks(void) {
    desk_count = (int)min64(max64(cpus_available() / 2, 1), MAX_DESKS);
    for (int i = 0; i < desk_count; i++) {
        pthread_mutex_init(&desks[i].lock, NULL);
        pthread_cond_init(&desks[i].work, NULL);
    }
}

static Desk *join_least_busy(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_desks);
    Desk *best = desks;
    for (Desk *desk = desks; desk < desks + desk_count && best->visitors > 0; desk++)
        if (desk->visitors < best->visitors)
            best = desk;
    best->visitors++;
    return best;
}

static void dismiss_all(Desk *desk) {
    while (desk->watched.count > 0)
        push(&desk->dismissed, pop(&desk->watched));
    desk->clerk = NULL;
    pthread_cond_signal(&desk->work);
}

// True when the clerk has found a request, or has lost its place.
static bool look_around(void *context) {
    Clerk *clerk = context;
    Desk *desk = clerk->desk;
    LOCKED(&desk->lock);
    if (desk->clerk != clerk)
        return true;
    desk->looks++;
    for (int left = desk->watched.count; left > 0 && !clerk->found; left--) {
        Visitor *visitor = pop(&desk->watched);
        if (lane_has_turn(&visitor->lane)) {
            clerk->found = visitor;
        } else if (desk->last_arrival - visitor->arrival < QUIET_NS) {
            push(&desk->watched, visitor);
        } else {
            push(&desk->dismissed, visitor);
            pthread_cond_signal(&desk->work);
        }
    }
    return clerk->found != NULL;
}

static bool needs_clerk(const Desk *desk) {
    return !desk->clerk && desk->watched.count > 0;
}

static void check_on_clerk(Desk *desk) {
    uint64_t looks = desk->looks;
    desk->has_deputy = true;
    bool woken = wait_until(&desk->work, &desk->lock, monotonic_ns() + HELD_UP_NS);
    desk->has_deputy = false;
    if (!woken && desk->looks == looks)
        dismiss_all(desk);
}

static void rest(Desk *desk) {
    while (desk->dismissed.count == 0 && !needs_clerk(desk)) {
        if (desk->has_deputy)
            pthread_cond_wait(&desk->work, &desk->lock);
        else
            check_on_clerk(desk);
    }
    // There may be work for the next one too, or the deputy's place.
    pthread_cond_signal(&desk->work);
}

// Returns a lane that this thread is to sleep on, or NULL once it is the clerk.
static Visitor *await_work(Desk *desk) {
    if (desk->clerk != &self && !needs_clerk(desk))
        rest(desk);
    if (desk->clerk == &self || needs_clerk(desk)) {
        desk->clerk = &self;
        return NULL;
    }
    Visitor *visitor = pop(&desk->dismissed);
    visitor->desk = NULL;
    visitor->lane.spinner.in_crowd = false;
    desk->visitors--;
    return visitor;
}

static void count_arrival(Desk *desk, int64_t now) {
    desk->last_arrival = now;
    bool is_brisk = now - desk->sample_start < CROWD_SAMPLE_NS;
    if (is_brisk && ++desk->arrivals < CROWD_SAMPLE)
        return;
    desk->is_crowded = is_brisk && desk->visitors >= MIN_CROWD;
    desk->sample_start = now;
    desk->arrivals = 0;
}

static Visitor *arrive(Desk *desk, Visitor *visitor) {
    visitor->arrival = monotonic_ns();
    LOCKED(&desk->lock);
    count_arrival(desk, visitor->arrival);
    self.spinner.in_crowd = visitor->lane.spinner.in_crowd = desk->is_crowded;
    push(&desk->watched, visitor);
    return await_work(desk);
}

static Visitor *stop_watching(Desk *desk) {
    LOCKED(&desk->lock);
    if (desk->clerk == &self)
        dismiss_all(desk);
    return await_work(desk);
}

Visitor *desk_trade(Visitor *visitor) {
    if (!visitor->desk)
        visitor->desk = join_least_busy();
    Desk *desk = self.desk = visitor->desk;
    Visitor *next = arrive(desk, visitor);
    while (!next) {
        spin_until(&self.spinner, look_around, &self);
        next = self.found ? take_pointer(&self.found) : stop_watching(desk);
    }
    return next;
}

void desk_leave(Visitor *visitor) {
    Desk *desk = take_pointer(&visitor->desk);
    if (!desk)
        return;
    visitor->lane.spinner.in_crowd = false;
    desk->visitors--;
    LOCKED(&desk->lock);
    if (desk->clerk == &self) {
        desk->clerk = NULL;
        pthread_cond_signal(&desk->work);
    }
}
