#include "autostart.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util.h"

// Long enough that a series of short programs finds its models still loaded.
#define IDLE_SECONDS "60"

enum {
    LAUNCHER_STACK_SIZE = 256 * 1024
};

// In a section of its own, which `make install` rewrites with the installed daemon's path.
__attribute__((section(".tfd_daemon"))) static const char DEFAULT_DAEMON[PATH_MAX] = DAEMON_PATH;

// The library, or the program that it is linked into. Empty if unknown.
static char own_file[PATH_MAX];

// At load, because the loader's name for it may be relative to a directory that the program leaves.
__attribute__((constructor)) static void find_own_file(void) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number
    const void *in_program = (const void *)getauxval(AT_PHDR);
    Dl_info own, program;
    bool is_shared = dladdr(own_file, &own) && dladdr(in_program, &program) &&
                     own.dli_fbase != program.dli_fbase;
    if (!realpath(is_shared ? own.dli_fname : "/proc/self/exe", own_file))
        own_file[0] = '\0';
}

// A search that climbs directories must not end at a program that a stranger has put there.
static bool is_trusted_program(const char *path) {
    struct stat program, library;
    if (stat(path, &program) < 0 || !S_ISREG(program.st_mode) || access(path, X_OK) < 0)
        return false;
    return program.st_uid == 0 || program.st_uid == geteuid() ||
           (stat(own_file, &library) == 0 && program.st_uid == library.st_uid);
}

// A name without a slash is looked up in $PATH.
static const char *find_daemon(char buffer[static PATH_MAX]) {
    const char *chosen = secure_getenv("TFD_DAEMON");
    if (chosen && *chosen)
        return strchr(chosen, '/') && realpath(chosen, buffer) ? buffer : chosen;

    // From lib, from lib/tfd or lib/ARCH, and from lib/ARCH/tfd.
    static const char *const places[] = {"../bin/tfd", "../../bin/tfd", "../../../bin/tfd"};
    const char *slash = strrchr(own_file, '/');
    for (size_t i = 0; slash && i < COUNT_OF(places); i++) {
        int size =
            snprintf(buffer, PATH_MAX, "%.*s/%s", (int)(slash - own_file), own_file, places[i]);
        if (size < PATH_MAX && is_trusted_program(buffer))
            return buffer;
    }
    return is_trusted_program(DEFAULT_DAEMON) ? DEFAULT_DAEMON : "tfd";
}

// These speak of the caller's descriptors, service and address space.
static bool is_callers_own(const char *variable) {
    static const char *const prefixes[] = {"LD_PRELOAD=", "LISTEN_", "NOTIFY_SOCKET=", "WATCHDOG_",
                                           "CONFIGURATION_DIRECTORY="};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(variable, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static char **daemon_environment(void) {
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **kept = calloc(count + 1, sizeof *kept);
    for (size_t i = 0, next = 0; kept && i < count; i++)
        if (!is_callers_own(environ[i]))
            kept[next++] = environ[i];
    return kept;
}

typedef struct Launch {
    char *const *arguments;
    char **environment;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    pid_t daemon;
} Launch;

// False if there is no memory.
static bool plan_isolation(Launch *launch, const char *directory, const char *log_path) {
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_setsigmask(&launch->attributes, &none);
    posix_spawnattr_setsigdefault(&launch->attributes, &all);
    posix_spawnattr_setflags(&launch->attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_t *actions = &launch->actions;
    return !posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) &&
           !posix_spawn_file_actions_addopen(actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0) &&
           !posix_spawn_file_actions_addopen(actions, STDERR_FILENO, log_path,
                                             O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600) &&
           !posix_spawn_file_actions_addchdir_np(actions, directory);
}

// The launcher's descriptors are copies, which a sanitizer's close() would take for the program's.
static void close_inherited_descriptors(void) {
    struct rlimit limit;
    if (syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0) == 0 ||
        getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return;
    for (rlim_t descriptor = STDERR_FILENO + 1; descriptor < limit.rlim_cur; descriptor++)
        syscall(SYS_close, descriptor); // before Linux 5.9
}

// Its exit status is an errno, and its exit makes the daemon an orphan.
static int launcher_main(void *argument) {
    Launch *launch = argument;
    close_inherited_descriptors();
    return posix_spawnp(&launch->daemon, launch->arguments[0], &launch->actions,
                        &launch->attributes, launch->arguments, launch->environment);
}

#ifdef __GLIBC__
// glibc's other name for clone, which sanitizers do not mistake for a fork.
int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...);
#define clone __clone
#endif

// The launcher borrows this thread's memory while the thread waits. Unlike a fork it copies
// nothing, runs no fork handler and raises no SIGCHLD, and the program's own wait() cannot see it.
static int run_launcher(Launch *launch) {
    AUTO_FREE char *stack = malloc(LAUNCHER_STACK_SIZE);
    if (!stack)
        return ENOMEM;
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    pid_t launcher =
        clone(launcher_main, stack + LAUNCHER_STACK_SIZE, CLONE_VM | CLONE_VFORK, launch);
    int error = launcher < 0 ? errno : 0;
    int outcome = 0;
    if (launcher > 0 && TEMP_FAILURE_RETRY(waitpid(launcher, &outcome, __WCLONE)) > 0)
        error = WIFEXITED(outcome) ? WEXITSTATUS(outcome) : EINTR;
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    return error;
}

static int watch_process(pid_t pid) {
    int watch = (int)syscall(SYS_pidfd_open, pid, 0);
    return watch < 0 && errno == ESRCH ? eventfd(1, EFD_CLOEXEC) : watch;
}

bool autostart(const char *socket_path, const char *log_path, int *ret_watch, TF_Status *status) {
    char buffer[PATH_MAX];
    const char *program = find_daemon(buffer);
    // A path that is too long to bind is given from inside its directory.
    bool fits = strlen(socket_path) < sizeof(((struct sockaddr_un *)NULL)->sun_path);
    const char *name = fits ? socket_path : strrchr(socket_path, '/') + 1;
    AUTO_FREE char *directory = strndup(socket_path, fits ? 1 : (size_t)(name - socket_path));
    const char *arguments[] = {program, "--socket", name, "--exit-when-idle", IDLE_SECONDS, NULL};
    AUTO_FREE char **environment = daemon_environment();
    Launch launch = {.arguments = (char *const *)arguments, .environment = environment};
    posix_spawn_file_actions_init(&launch.actions);
    posix_spawnattr_init(&launch.attributes);
    bool planned = environment && directory && plan_isolation(&launch, directory, log_path);
    int error = planned ? run_launcher(&launch) : ENOMEM;
    posix_spawn_file_actions_destroy(&launch.actions);
    posix_spawnattr_destroy(&launch.attributes);
    errno = error;
    if (error)
        return FAIL(status, TF_UNAVAILABLE,
                    "cannot reach tfd at %s, nor start %s: %m; set TFD_DAEMON to the tfd program",
                    socket_path, program);
    *ret_watch = watch_process(launch.daemon);
    return true;
}
