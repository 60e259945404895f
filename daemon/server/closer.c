#include "server/closer.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/frame.h"
#include "server/thread.h"

enum {
    MAX_THREADS = 16,
    MAX_WAITING = 4096,
    INTERRUPTION = SIGURG,
};

typedef struct Slot {
    pthread_t thread;
    bool is_taken;
} Slot;

static struct {
    pthread_mutex_t lock;
    Slot slots[MAX_THREADS];
    int waiting[MAX_WAITING];
    size_t waiting_count;
} closer = {.lock = PTHREAD_MUTEX_INITIALIZER};

// -1 when there is none, and the slot is then free.
static int take_waiting(Slot *slot) {
    LOCKED(&closer.lock);
    slot->is_taken = closer.waiting_count > 0;
    return slot->is_taken ? closer.waiting[--closer.waiting_count] : -1;
}

static void *close_waiting(void *slot) {
    for (int descriptor; (descriptor = take_waiting(slot)) >= 0;)
        close(descriptor);
    return NULL;
}

static bool start_thread(Slot *slot) {
    slot->is_taken = pthread_create(&slot->thread, NULL, close_waiting, slot) == 0;
    if (slot->is_taken)
        pthread_detach(slot->thread);
    return slot->is_taken;
}

// A signal ends a socket's lingering, which frees a thread when all are stuck.
static bool find_thread(void) {
    for (int i = 0; i < MAX_THREADS; i++)
        if (!closer.slots[i].is_taken)
            return start_thread(&closer.slots[i]);
    for (int i = 0; i < MAX_THREADS; i++)
        pthread_kill(closer.slots[i].thread, INTERRUPTION);
    return true;
}

static bool hand_over(int descriptor) {
    LOCKED(&closer.lock);
    if (!find_thread() || closer.waiting_count == MAX_WAITING)
        return false;
    closer.waiting[closer.waiting_count++] = descriptor;
    return true;
}

void closer_close(int descriptor) {
    bool is_memory = fcntl(descriptor, F_GET_SEALS) >= 0;
    if (is_memory || !hand_over(descriptor))
        close(descriptor);
}

// Nothing arrives after the shutdown, and a descriptor comes with at least one byte.
void closer_hang_up(int socket) {
    int unread = 0;
    if (shutdown(socket, SHUT_RDWR) == 0 && ioctl(socket, FIONREAD, &unread) == 0 && unread == 0)
        close(socket);
    else
        closer_close(socket);
}

static void on_interruption(int signal) {
    (void)signal;
}

void closer_init(void) {
    struct sigaction action = {.sa_handler = on_interruption, .sa_flags = SA_RESTART};
    sigaction(INTERRUPTION, &action, NULL);
    frame_set_closer(closer_close);
}
