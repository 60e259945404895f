// What programs do with the library, each from its first call to its last deletion.
#pragma once

typedef enum Pace {
    PACE_QUICK,
    PACE_SLOW,
    PACE_RESTARTS, // the daemon, in each trial
} Pace;

typedef struct Scenario {
    const char *name;
    void (*run)(const void *context);
    const void *context;
    Pace pace;
} Scenario;

extern const Scenario scenarios[];
extern const int scenario_count;
