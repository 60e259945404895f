// tfctl exec
#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <unistd.h>

#include "command.h"

static const char HELP[] =
    "Usage: tfctl exec [--] PROGRAM [ARGUMENT...]\n"
    "Runs a program that was built for libtensorflow on tfd, even one that finds that\n"
    "library by an rpath or opens it by its full path. The same goes for the programs that\n"
    "it starts. The exit status is the program's, or 127 if it is not found.\n"
    "\n"
    "Examples:\n"
    "  tfctl exec -- ./classify cat.jpg\n"
    "  tfctl exec -- go test ./...\n";

static Error *prepend(const char *variable, const char *item) {
    const char *before = getenv(variable);
    AUTO_FREE char *value = before && *before ? format("%s:%s", item, before) : format("%s", item);
    if (setenv(variable, value, true) != 0)
        return error_new(EXIT_FAILED, "cannot set %s: %s", variable, strerror(errno));
    return NULL;
}

// The build tree and an installation have the same layout.
static Error *set_environment(void) {
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return error_new(EXIT_FAILED, "cannot find tfctl's own file: %s", strerror(errno));
    AUTO_FREE char *directory = format("%s/lib/tfd", dirname(dirname(self)));
    AUTO_FREE char *redirect = format("%s/redirect.so", directory);
    if (access(redirect, R_OK) != 0)
        return error_new(EXIT_FAILED, "cannot read %s: %s", redirect, strerror(errno));
    if (strchr(directory, ':'))
        return error_new(EXIT_FAILED, "the dynamic linker cannot use %s, which has a colon",
                         directory);
    TRY(prepend("LD_AUDIT", redirect));
    // With an auditor, glibc sizes thread-local storage before it has seen the program's libraries.
    // This is enough for jemalloc, and little enough for threads with small stacks.
    TRY(prepend("GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=4096"));
    // For programs that search for the file themselves.
    return prepend("LD_LIBRARY_PATH", directory);
}

static Error *exec(int argc, char **argv) {
    int first = argc > 1 && strcmp(argv[1], "--") == 0 ? 2 : 1;
    if (first == argc || (first == 1 && argv[1][0] == '-'))
        return error_hint(error_new(EXIT_USAGE, "expected a PROGRAM"), "see 'tfctl exec --help'");
    TRY(set_environment());
    execvp(argv[first], argv + first);
    return error_new(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_START, "cannot run %s: %s",
                     argv[first], strerror(errno));
}

const Command EXEC_COMMAND = {"exec", "run a program that was built for libtensorflow", HELP, exec,
                              .passes_arguments_on = true};
