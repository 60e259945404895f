// The memory that the soak's supervisor shares with its clients, and how a client judges a status.
//
// Clients do without Check, which writes a record for each assertion that holds.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

#include "tensorflow/c/c_api.h"

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

enum {
    MAX_CLIENTS = 256
};

typedef enum Tally {
    RIGHT_ANSWERS,
    CANCELLED_RUNS,
    LATE_RUNS,
    UNAVAILABLE_CALLS,
    LOST_STATES,
    SESSIONS_OPENED,
    DEALLOCATIONS,
    FORKS,
    CLIENTS_KILLED,
    TALLY_COUNT
} Tally;

typedef struct Seat {
    _Atomic pid_t pid;
    _Atomic int64_t busy_since_ms;   // 0 between rounds
    const char *_Atomic last_choice; // a literal, so the same in every process
} Seat;

typedef struct Board {
    // A kill has settled once no new call can meet the dead worker.
    atomic_int kills_begun;
    atomic_int kills_settled;
    atomic_bool closing; // clients tidy up and leave
    atomic_bool faulted;
    atomic_long tallies[TALLY_COUNT];
    Seat seats[MAX_CLIENTS];
    int seat_count;
} Board;

extern Board *board;

// Says what is wrong, fails the soak and ends this process.
_Noreturn void fault(const char *format, ...) __attribute__((format(printf, 1, 2)));

int64_t now_ms(void);
// Random, from 0 to `limit` - 1.
int below(int limit);

typedef struct Moment {
    pid_t pid;
    int kills_settled;
} Moment;

Moment this_moment(void);
// Whether what the daemon had for this process then may be gone, through a kill or a fork.
bool disturbed_since(Moment moment);

// Whether a call that was made after `start` worked. It may fail only with UNAVAILABLE, and only if
// a worker has been killed meanwhile.
bool succeeded(const TF_Status *status, Moment start);
// Whether a call failed with DATA_LOSS, as it may only if the state that it needs, which dates from
// `made`, has been disturbed.
bool was_lost(const TF_Status *status, Moment made);
