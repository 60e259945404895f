#include "server/history.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/util.h"

enum {
    RING_SIZE = 256,
    LOGGED_PER_SECOND = 20, // of one user's incidents of one kind
};

typedef struct History {
    struct History *next;
    Tally tally;
    Throttle throttles[INCIDENT_COUNT];
    uint64_t count;
    HistoryEntry ring[RING_SIZE];
} History;

static History *histories;

static History *history_for(uid_t user) {
    for (History *each = histories; each; each = each->next)
        if (each->tally.user == user)
            return each;
    History *history = calloc(1, sizeof *history);
    if (history) {
        history->tally.user = user;
        history->next = histories;
        histories = history;
    }
    return history;
}

static uint64_t next_time_us(void) {
    static int64_t last;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    last = max64((int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000, last + 1);
    return (uint64_t)last;
}

void history_add(uid_t user, Incident incident, const char *format, ...) {
    char text[LOG_TEXT_SIZE], logged[LOG_TEXT_SIZE];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);

    History *history = history_for(user);
    if (!history) {
        log_write(incident, user, text);
        return;
    }
    HistoryEntry *entry = &history->ring[history->count++ % RING_SIZE];
    *entry = (HistoryEntry){next_time_us(), user, incident};
    escape_text(text, entry->text, sizeof entry->text);
    history->tally.counts[incident]++;
    if (throttle_pass(&history->throttles[incident], LOGGED_PER_SECOND, text, logged))
        log_write(incident, user, logged);
}

static bool may_read(uid_t reader, const History *history) {
    uint64_t user = history->tally.user;
    return reader == 0 || reader == (user == NO_USER ? geteuid() : user);
}

void history_write_entries(uid_t reader, uint64_t after_us, Writer *writer) {
    for (const History *each = histories; each; each = each->next)
        for (uint64_t i = 0; i < each->count && i < RING_SIZE && may_read(reader, each); i++)
            if (each->ring[i].time_us > after_us)
                writer_append(writer, &each->ring[i], sizeof each->ring[i]);
}

void history_write_tallies(uid_t reader, Writer *writer) {
    for (const History *each = histories; each; each = each->next)
        if (may_read(reader, each))
            writer_append(writer, &each->tally, sizeof each->tally);
}

void history_clear(void) {
    while (histories) {
        History *next = histories->next;
        free(histories);
        histories = next;
    }
}
