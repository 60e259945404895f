#include "server/settings.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <syslog.h>
#include <unistd.h>

#include "base/util.h"
#include "server/log.h"

#define MAX_SECONDS 1e9

#define DEFAULTS                                                                                   \
    {                                                                                              \
        .socket = SYSTEM_SOCKET, .mode = 0600, .allow_groups = DEFAULT_GROUP,                      \
        .worker_confinement = CONFINEMENT_FULL, .user_memory = UNLIMITED,                          \
        .user_connections = 4096, .user_threads = 2048, .user_queue = 16384,                       \
        .model_linger_seconds = 60, .model_memory_budget = 1 << 30, .stop_grace_seconds = 3,       \
        .worker_timeout_seconds = 60, .log_level = LOG_NOTICE,                                     \
    }

Settings settings = DEFAULTS;

typedef struct Setting Setting;

typedef struct ValueType {
    const char *name;
    const char *expected; // completes "'x' is not "
    bool (*parse)(const Setting *setting, const char *text, void *ret);
    void (*copy)(void *target, const void *source);
    const char *words[8]; // for parse_word(), by their values
} ValueType;

struct Setting {
    const char *name;
    size_t offset;
    const ValueType *type;
    const char *meaning;
    uint64_t minimum;
    char letter;
    bool fixed; // only a restart changes it
};

static void copy_text(void *target, const void *source) {
    snprintf(target, SETTING_TEXT_SIZE, "%s", (const char *)source);
}

static void copy_number(void *target, const void *source) {
    *(_Atomic uint64_t *)target = *(const _Atomic uint64_t *)source;
}

static void copy_seconds(void *target, const void *source) {
    *(_Atomic double *)target = *(const _Atomic double *)source;
}

static bool parse_text(const Setting *setting, const char *text, void *ret) {
    (void)setting;
    copy_text(ret, text);
    return strlen(text) < SETTING_TEXT_SIZE;
}

static bool parse_word(const Setting *setting, const char *text, void *ret) {
    for (size_t i = 0; i < COUNT_OF(setting->type->words); i++) {
        if (setting->type->words[i] && streq(setting->type->words[i], text)) {
            *(_Atomic uint64_t *)ret = i;
            return true;
        }
    }
    return false;
}

// Returns what follows the digits, or NULL if there are none or too many.
static const char *read_digits(const char *text, int base, uint64_t *ret) {
    char *end = NULL;
    errno = 0;
    *ret = strtoull(text, &end, base);
    return isdigit((unsigned char)*text) && !errno ? end : NULL;
}

static bool parse_mode(const Setting *setting, const char *text, void *ret) {
    (void)setting;
    uint64_t mode = 0;
    const char *rest = read_digits(text, 8, &mode);
    *(_Atomic uint64_t *)ret = mode;
    return rest && !*rest && mode <= 0777;
}

// Each of `units` is 1024 times the last.
static bool parse_amount(const char *text, const char *units, void *ret) {
    uint64_t amount = UNLIMITED;
    const char *rest = streq(text, "unlimited") ? "" : read_digits(text, 10, &amount);
    const char *unit = rest && *rest && !rest[1] ? strchr(units, *rest) : NULL;
    if (!rest || (*rest && !unit))
        return false;
    if (unit && __builtin_mul_overflow(amount, UINT64_C(1024) << 10 * (unit - units), &amount))
        return false;
    *(_Atomic uint64_t *)ret = amount;
    return true;
}

static bool parse_count(const Setting *setting, const char *text, void *ret) {
    (void)setting;
    return parse_amount(text, "", ret);
}

static bool parse_size(const Setting *setting, const char *text, void *ret) {
    (void)setting;
    return parse_amount(text, "KMGT", ret);
}

static bool parse_seconds(const Setting *setting, const char *text, void *ret) {
    (void)setting;
    char *end = NULL;
    double seconds = strtod(text, &end);
    *(_Atomic double *)ret = seconds;
    return end != text && !*end && seconds >= 0 && seconds <= MAX_SECONDS;
}

static bool parse_timeout(const Setting *setting, const char *text, void *ret) {
    if (streq(text, "never"))
        return parse_seconds(setting, "0", ret);
    return parse_seconds(setting, text, ret) && *(_Atomic double *)ret > 0;
}

static const ValueType PATH = {"PATH", "short enough", parse_text, copy_text};
static const ValueType NAMES = {"NAMES", "short enough", parse_text, copy_text};
static const ValueType MODE = {"OCTAL", "a mode such as 660", parse_mode, copy_number};
static const ValueType COUNT = {"COUNT", "a whole number or 'unlimited'", parse_count, copy_number};
static const ValueType SIZE = {"SIZE", "a size such as 512M or 4G, or 'unlimited'", parse_size,
                               copy_number};
static const ValueType SECONDS = {"SECONDS", "a time in seconds", parse_seconds, copy_seconds};
static const ValueType TIMEOUT = {"SECONDS", "a positive time in seconds, or 'never'",
                                  parse_timeout, copy_seconds};
static const ValueType CONFINEMENT = {"LEVEL", "'full', 'debuggable' or 'none'", parse_word,
                                      copy_number,
                                      .words = {[CONFINEMENT_NONE] = "none",
                                                [CONFINEMENT_DEBUGGABLE] = "debuggable",
                                                [CONFINEMENT_FULL] = "full"}};
static const ValueType PRIORITY = {
    "LEVEL", "'error', 'warning', 'notice', 'info' or 'debug'", parse_word, copy_number,
    .words = {[LOG_ERR] = "error", "warning", "notice", "info", "debug"}};

#define NAMED(member) #member, offsetof(Settings, member)

static const Setting table[] = {
    {NAMED(socket), &PATH, "listen here", .letter = 's', .fixed = true},
    {NAMED(mode), &MODE, "the socket's permissions", .letter = 'm', .fixed = true},
    {NAMED(exit_when_idle), &TIMEOUT, "exit after this long without a client", .letter = 'i'},
    {NAMED(allow_groups), &NAMES, "admit the members of these groups"},
    {NAMED(allow_users), &NAMES, "admit these users too; * is everyone"},
    {NAMED(worker_confinement), &CONFINEMENT, "full, debuggable or none"},
    {NAMED(user_memory), &SIZE, "the memory that one user may hold", .minimum = 16 << 20},
    {NAMED(user_connections), &COUNT, "the connections that one user may have", .minimum = 1},
    {NAMED(user_threads), &COUNT, "the threads that may serve one user", .minimum = 2},
    {NAMED(user_queue), &COUNT, "one user's requests that may wait for one", .minimum = 1},
    {NAMED(model_linger_seconds), &SECONDS, "keep an unused model this long"},
    {NAMED(model_memory_budget), &SIZE, "the memory for one user's unused models"},
    {NAMED(stop_grace_seconds), &SECONDS, "on stopping, let runs go on this long"},
    {NAMED(worker_timeout_seconds), &TIMEOUT, "kill a worker that is stuck this long"},
    {NAMED(log_level), &PRIORITY, "error, warning, notice, info or debug"},
};

_Static_assert(COUNT_OF(table) == SETTING_COUNT, "settings.h counts the settings");

static void *value_in(const Settings *values, const Setting *setting) {
    return (char *)values + setting->offset;
}

void settings_adopt(const Settings *fresh) {
    for (const Setting *each = table; each < table + SETTING_COUNT; each++)
        each->type->copy(value_in(&settings, each), value_in(fresh, each));
}

const char *settings_keep_fixed(Settings *fresh) {
    const char *changed = NULL;
    for (const Setting *each = table; each < table + SETTING_COUNT; each++) {
        if (!each->fixed)
            continue;
        void *wanted = value_in(fresh, each), *kept = value_in(&settings, each);
        bool is_text = each->type->copy == copy_text;
        if (is_text ? !streq(wanted, kept) : memcmp(wanted, kept, sizeof(uint64_t)) != 0)
            changed = each->name;
        each->type->copy(wanted, kept);
    }
    return changed;
}

SettingHelp setting_help(size_t index) {
    const Setting *setting = &table[index];
    SettingHelp help = {"", setting->letter, setting->type->name, setting->meaning};
    snprintf(help.flag, sizeof help.flag, "%s", setting->name);
    for (char *underscore; (underscore = strchr(help.flag, '_'));)
        *underscore = '-';
    return help;
}

static Status *assign(const Setting *setting, const char *text, Settings *values) {
    void *value = value_in(values, setting);
    if (!setting->type->parse(setting, text, value))
        return status_invalid("'%.100s' is not %s", text, setting->type->expected);
    if (setting->minimum && *(_Atomic uint64_t *)value < setting->minimum)
        return status_invalid("'%s' is less than %" PRIu64, text, setting->minimum);
    return NULL;
}

static char *trim(char *text) {
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

// A comment starts at a # that follows no other character of a word.
static void cut_comment(char *line) {
    for (char *mark = line; (mark = strchr(mark, '#')); mark++) {
        if (mark == line || isspace((unsigned char)mark[-1])) {
            *mark = '\0';
            return;
        }
    }
}

static Status *read_line(char *line, size_t length, Settings *values) {
    if (strlen(line) != length)
        return status_invalid("this is not text");
    cut_comment(line);
    char *value = line;
    const char *name = trim(strsep(&value, "="));
    if (!value)
        return *name ? status_invalid("expected NAME = VALUE, got '%.100s'", name) : NULL;
    for (const Setting *each = table; each < table + SETTING_COUNT; each++)
        if (streq(each->name, name))
            return status_prefix(assign(each, trim(value), values), "%s", name);
    return status_invalid("there is no setting '%.100s'", name);
}

static Status *read_lines(FILE *file, const char *path, Settings *values) {
    AUTO_FREE char *line = NULL;
    size_t capacity = 0, number = 0;
    for (ssize_t length; (length = getline(&line, &capacity, file)) >= 0;)
        TRY(status_prefix(read_line(line, (size_t)length, values), "%s:%zu", path, ++number));
    return feof(file) ? NULL : status_from_errno(errno, path);
}

static Status *read_file(const SettingSources *sources, Settings *values) {
    FILE *file = fopen(sources->file, "re");
    if (!file && sources->file_may_be_absent && (errno == ENOENT || errno == ENOTDIR))
        return NULL;
    if (!file)
        return status_from_errno(errno, sources->file);
    Status *status = read_lines(file, sources->file, values);
    fclose(file);
    return status;
}

Status *settings_load(const SettingSources *sources, Settings *ret) {
    *ret = (Settings)DEFAULTS;
    const char *socket = getenv("TFD_SOCKET");
    if (socket && *socket)
        copy_text(ret->socket, socket);
    if (geteuid() == 0)
        ret->mode = 0666;
    if (sources->file)
        TRY(read_file(sources, ret));
    for (size_t i = 0; i < SETTING_COUNT; i++)
        if (sources->flags[i])
            TRY(status_prefix(assign(&table[i], sources->flags[i], ret), "--%s",
                              setting_help(i).flag));
    return NULL;
}
