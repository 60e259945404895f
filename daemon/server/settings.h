// What an administrator can set. One table in settings.c gives each setting its line in the config
// file, its flag and its help; systemd/tfd.conf explains them all.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

#define UNLIMITED UINT64_MAX
#define DEFAULT_GROUP "tfd"
#define SYSTEM_DIRECTORY "/run/tfd"
#define SYSTEM_SOCKET SYSTEM_DIRECTORY "/tfd.sock"

enum {
    SETTING_TEXT_SIZE = 1024,
    SETTING_COUNT = 15,
};

typedef enum Confinement {
    CONFINEMENT_NONE,
    CONFINEMENT_DEBUGGABLE, // all of it but being non-dumpable
    CONFINEMENT_FULL,
} Confinement;

// A reload can change a number at any moment, so any thread may read one. Texts are the loop's.
typedef struct Settings {
    char socket[SETTING_TEXT_SIZE];
    _Atomic uint64_t mode;
    _Atomic double exit_when_idle; // 0 for never

    char allow_groups[SETTING_TEXT_SIZE];
    char allow_users[SETTING_TEXT_SIZE];
    _Atomic uint64_t worker_confinement; // a Confinement

    _Atomic uint64_t user_memory;
    _Atomic uint64_t user_connections;
    _Atomic uint64_t user_threads;
    _Atomic uint64_t user_queue;

    _Atomic double model_linger_seconds;
    _Atomic uint64_t model_memory_budget;

    _Atomic double stop_grace_seconds;
    _Atomic double worker_timeout_seconds; // 0 for never
    _Atomic uint64_t log_level;            // as in syslog.h
} Settings;

// Those in force, in the listener and in each worker.
extern Settings settings;

// Puts `fresh` in force.
void settings_adopt(const Settings *fresh);

// Where settings come from. Flags override the file, which overrides the defaults.
typedef struct SettingSources {
    const char *file; // or NULL
    bool file_may_be_absent;
    const char *flags[SETTING_COUNT]; // by the index of their setting; NULL if not given
} SettingSources;

// A failure names the line or the flag at fault.
Status *settings_load(const SettingSources *sources, Settings *ret);

// Gives `fresh` the values in force of the settings that only a restart changes. Returns the name
// of one that differed, or NULL.
const char *settings_keep_fixed(Settings *fresh);

typedef struct SettingHelp {
    char flag[32]; // without its leading dashes
    char letter;   // of the short flag, or 0
    const char *value_name;
    const char *meaning;
} SettingHelp;

SettingHelp setting_help(size_t index);

static inline uint64_t seconds_as_ms(double seconds) {
    return (uint64_t)(seconds * 1000 + 0.999);
}
