// tfd [--config FILE] [--check-config] [--SETTING VALUE]...
//
// The library starts a daemon as `tfd --socket PATH --exit-when-idle SECONDS`, detached, in a
// directory that it has made, and then retries connect() while that gives ENOENT or ECONNREFUSED.
// Any number may be started at once: one serves, and the others exit with status 1. A stale socket
// is replaced. A connect() that succeeds is always served, even as the idle time runs out.
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/util.h"
#include "server/access.h"
#include "server/closer.h"
#include "server/endpoint.h"
#include "server/listener.h"
#include "server/log.h"
#include "server/worker.h"

enum {
    EXIT_USAGE = 2,
    // What getopt_long() gives for a setting with no short flag, plus its index.
    FIRST_SETTING = 256,
};

static const struct option OTHER_OPTIONS[] = {
    {"config", required_argument, NULL, 'c'},
    {"check-config", no_argument, NULL, 't'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {"worker", required_argument, NULL, 'w'}, // UID:GID; how the listener starts a worker
    {0},
};

typedef struct Arguments {
    SettingSources sources;
    bool only_check;
    const char *worker;
} Arguments;

static _Noreturn void exit_misused(void) {
    fputs("Try 'tfd --help'.\n", stderr);
    exit(EXIT_USAGE);
}

static _Noreturn void exit_after_printing(void) {
    exit(fflush(stdout) || ferror(stdout) ? EXIT_FAILURE : EXIT_SUCCESS);
}

static void print_option(char letter, const char *flag, const char *value, const char *meaning) {
    char both[64];
    snprintf(both, sizeof both, "%s %s", flag, value);
    if (letter)
        printf("  -%c, --%-31s %s\n", letter, both, meaning);
    else
        printf("      --%-31s %s\n", both, meaning);
}

static void print_help(void) {
    puts("Usage: tfd [OPTION]...\n"
         "Run TensorFlow models for the programs that connect to a Unix socket.\n");
    print_option('c', "config", "FILE", "read the settings from this file");
    print_option('t', "check-config", "", "check the settings, and exit");
    print_option('h', "help", "", "show this text");
    print_option('V', "version", "", "show the version");
    puts("\nThese override the settings of the same names in the file:");
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        SettingHelp help = setting_help(i);
        print_option(help.letter, help.flag, help.value_name, help.meaning);
    }
    puts("\ntfd stays in the foreground. It ends on SIGTERM or SIGINT, and reloads on SIGHUP.\n"
         "See tfd(8).");
}

static void apply_option(int option, Arguments *arguments) {
    switch (option) {
    case 'c':
        arguments->sources.file = optarg;
        break;
    case 't':
        arguments->only_check = true;
        break;
    case 'w':
        arguments->worker = optarg;
        break;
    case 'h':
        print_help();
        exit_after_printing();
    case 'V':
        puts("tfd " TFD_VERSION);
        exit_after_printing();
    default:
        exit_misused();
    }
}

static Arguments parse_arguments(int argc, char **argv) {
    SettingHelp help[SETTING_COUNT];
    struct option options[SETTING_COUNT + COUNT_OF(OTHER_OPTIONS)];
    for (int i = 0; i < SETTING_COUNT; i++) {
        help[i] = setting_help((size_t)i);
        options[i] = (struct option){help[i].flag, required_argument, NULL,
                                     help[i].letter ? help[i].letter : FIRST_SETTING + i};
    }
    memcpy(&options[SETTING_COUNT], OTHER_OPTIONS, sizeof OTHER_OPTIONS);

    Arguments arguments = {0};
    for (int option; (option = getopt_long(argc, argv, "s:m:i:c:thV", options, NULL)) != -1;) {
        size_t index = 0;
        while (index < SETTING_COUNT && options[index].val != option)
            index++;
        if (index < SETTING_COUNT)
            arguments.sources.flags[index] = optarg;
        else
            apply_option(option, &arguments);
    }
    if (optind < argc) {
        log_line("'%s' is not an option", argv[optind]);
        exit_misused();
    }
    return arguments;
}

static bool is_under(const char *variable, const char *rest, char ret[static PATH_MAX]) {
    const char *directory = getenv(variable);
    return directory && *directory == '/' &&
           snprintf(ret, PATH_MAX, "%s/%s", directory, rest) < PATH_MAX;
}

// systemd names the directory, since its dynamic user is neither root nor has a home. A user's
// directory that cannot be entered is another's, left in the environment by `su`.
static const char *default_config(void) {
    static char path[PATH_MAX];
    if (is_under("CONFIGURATION_DIRECTORY", "tfd.conf", path))
        return path;
    if (geteuid() == 0)
        return "/etc/tfd/tfd.conf";
    bool named = is_under("XDG_CONFIG_HOME", "tfd/tfd.conf", path) ||
                 is_under("HOME", ".config/tfd/tfd.conf", path);
    return named && (access(path, F_OK) == 0 || errno != EACCES) ? path : NULL;
}

static Status *load_settings(SettingSources *sources) {
    sources->file_may_be_absent = !sources->file;
    if (!sources->file)
        sources->file = default_config();
    Settings loaded;
    TRY(settings_load(sources, &loaded));
    settings_adopt(&loaded);
    return NULL;
}

static Status *check_settings(const char *file) {
    CLEANUP(access_done) Access admitted = {0};
    TRY(status_prefix(endpoint_check_path(settings.socket), "socket"));
    TRY(access_init(&settings, &admitted));
    if (file && access(file, F_OK) == 0)
        printf("%s is valid\n", file);
    else
        printf("there is no %s, so the defaults apply\n", file ? file : "config file");
    return NULL;
}

// Otherwise a client's socket could become stderr.
static void fill_standard_descriptors(void) {
    int descriptor = 0;
    while (descriptor >= 0 && descriptor <= STDERR_FILENO)
        descriptor = open("/dev/null", O_RDWR);
    if (descriptor >= 0)
        close(descriptor);
}

// Each connection, lane and open file takes one, and nothing here uses select().
static void raise_descriptor_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

static Status *run_worker(const char *identity) {
    char *end = NULL;
    uid_t uid = (uid_t)strtoul(identity, &end, 10);
    if (*end != ':')
        return status_invalid("'%s' is not UID:GID", identity);
    return worker_run(uid, (gid_t)strtoul(end + 1, NULL, 10));
}

int main(int argc, char **argv) {
    Arguments arguments = parse_arguments(argc, argv);
    closer_init();
    if (arguments.worker)
        return log_outcome(run_worker(arguments.worker));
    fill_standard_descriptors();
    if (log_outcome(load_settings(&arguments.sources)))
        return EXIT_USAGE;
    if (arguments.only_check)
        return log_outcome(check_settings(arguments.sources.file)) ? EXIT_USAGE : EXIT_SUCCESS;
    raise_descriptor_limit();
    return log_outcome(listener_run(&arguments.sources));
}
