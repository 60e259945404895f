#include "base/options.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/files.h"

static const double MAX_SECONDS = 1e8;

static Error *with_help_hint(Error *error, const char *command) {
    return error_hint(error, "see 'tfctl %s --help'", command);
}

static Error *unknown_option(const char *command, const char *given, const struct option *options) {
    Error *error = error_new(EXIT_USAGE, "cannot use the option '%s'", given);
    if (isdigit((unsigned char)given[1]))
        return error_hint(error, "put -- before a negative number");
    AUTO_FREE char *names = NULL;
    AUTO_FREE char *similar = NULL;
    Span word = span_of(given + strspn(given, "-"));
    for (const struct option *option = options; option->name; option++) {
        join(&names, ", --", option->name);
        if (span_starts_with(word, option->name) ||
            strncmp(option->name, word.data, word.size) == 0)
            join(&similar, ", --", option->name);
    }
    return similar ? error_hint(error, "try --%s, or see 'tfctl %s --help'", similar, command)
                   : error_hint(error, "'tfctl %s' takes --%s, --help", command, names);
}

// `*ret` is the option's `val`, or 0 at the end.
static Error *next_option(int argc, char **argv, const struct option *options, int *ret) {
    int found = getopt_long(argc, argv, ":", options, NULL);
    *ret = found == -1 ? 0 : found;
    if (found == ':')
        return with_help_hint(error_new(EXIT_USAGE, "%s needs a value", argv[optind - 1]), argv[0]);
    if (found != '?')
        return NULL;
    // Within a word such as -xy, optind has not moved on.
    AUTO_FREE char *given =
        optopt > ' ' && optopt <= '~' ? format("-%c", optopt) : format("%s", argv[optind - 1]);
    return unknown_option(argv[0], given, options);
}

Error *only_operand(int argc, char **argv, const char *what, const char **ret) {
    if (optind == argc)
        return with_help_hint(error_new(EXIT_USAGE, "expected a %s", what), argv[0]);
    if (optind + 1 < argc)
        return with_help_hint(error_new(EXIT_USAGE, "expected one %s, got '%s' and '%s'", what,
                                        argv[optind], argv[optind + 1]),
                              argv[0]);
    *ret = argv[optind];
    return NULL;
}

static void on_deadline(int signal_number) {
    static const char MESSAGE[] = "tfctl: timed out; allow more time with --timeout\n";
    (void)signal_number;
    ssize_t ignored = write(STDERR_FILENO, MESSAGE, sizeof MESSAGE - 1);
    (void)ignored;
    staging_abandon(); // NOLINT(bugprone-signal-handler): it only unlinks
    _exit(EXIT_TIMED_OUT);
}

static Error *parse_seconds(const char *option, const char *text, double *ret) {
    char *end;
    *ret = fmin(strtod(text, &end), MAX_SECONDS);
    if (*end || !strchr("0123456789.", *text) || *ret <= 0)
        return error_new(EXIT_USAGE, "--%s takes seconds, such as 30 or 0.5, not '%s'", option,
                         text);
    return NULL;
}

static Error *deadline_set(const char *seconds) {
    double value;
    TRY(parse_seconds("timeout", seconds, &value));
    int64_t microseconds = (int64_t)ceil(value * 1e6);
    struct itimerval timer = {.it_value = {microseconds / 1000000, microseconds % 1000000}};
    signal(SIGALRM, on_deadline);
    setitimer(ITIMER_REAL, &timer, NULL);
    return NULL;
}

void deadline_clear(void) {
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

static Error *parse_count(const char *option, const char *text, long *ret) {
    char *end;
    *ret = strtol(text, &end, 10);
    if (*end || *ret < 1 || *ret > INT_MAX)
        return error_new(EXIT_USAGE, "--%s takes a whole number from 1 up, not '%s'", option, text);
    return NULL;
}

// An option that has nowhere to go is --timeout.
static Error *apply(const Option *option, const char *value) {
    if (option->count)
        return parse_count(option->name, value, option->count);
    if (option->seconds)
        return parse_seconds(option->name, value, option->seconds);
    if (option->flag)
        *option->flag = true;
    else if (option->text)
        *option->text = value;
    else if (option->list)
        words_add(option->list, value);
    else
        return deadline_set(value);
    return NULL;
}

static void flatten(const Option *table, Option **all, size_t *count) {
    for (const Option *option = table; option->name || option->more; option++) {
        if (option->more)
            flatten(option->more, all, count);
        else
            *(Option *)array_push(all, count, sizeof *option) = *option;
    }
}

Error *options_parse(int argc, char **argv, const Option *table) {
    // Past every character, so that none is taken for one of getopt's own answers.
    const int first_value = UCHAR_MAX + 1;
    AUTO_FREE Option *all = NULL;
    size_t count = 0;
    flatten((Option[]){{.more = table}, {"timeout"}, {0}}, &all, &count);
    AUTO_FREE struct option *known = allocate(count + 1, sizeof *known);
    for (size_t i = 0; i < count; i++)
        known[i] = (struct option){all[i].name, all[i].flag ? no_argument : required_argument, NULL,
                                   first_value + (int)i};
    for (;;) {
        int found;
        TRY(next_option(argc, argv, known, &found));
        if (!found)
            return NULL;
        TRY(apply(&all[found - first_value], optarg));
    }
}
