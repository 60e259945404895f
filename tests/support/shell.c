#include "support/shell.h"

#include <check.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/scratch.h"

// Of the last command.
static char *command, *out, *err;

static void link_into_scratch(const char *target, const char *name) {
    char absolute[PATH_MAX];
    ck_assert_msg(realpath(target, absolute), "%s is missing", target);
    ck_assert_int_eq(symlink(absolute, scratch_path(name)), 0);
}

void shell_setup(void) {
    link_into_scratch(BUILD_DIR, "build");
    link_into_scratch(BUILD_DIR "/tests/graphs", "graphs");
    link_into_scratch("tests/cli/models", "models");
    link_into_scratch("client/examples/digits", "digits");
}

void shell_teardown(void) {
    free(command);
    free(out);
    free(err);
    command = out = err = NULL;
}

static int run_command(void) {
    static char script[] = "PATH=$PWD/build/bin:$PWD/build/examples:$PATH; eval \"$0\"";
    // A job that the last command left behind may still write to the old files.
    unlink(scratch_path("stdout"));
    unlink(scratch_path("stderr"));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, scratch_dir());
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    int flags = O_WRONLY | O_CREAT | O_TRUNC;
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "stdout", flags, 0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "stderr", flags, 0600);
    char *argv[] = {"bash", "-o", "pipefail", "-c", script, command, NULL};
    pid_t pid;
    int status;
    ck_assert_int_eq(posix_spawnp(&pid, argv[0], &actions, NULL, argv, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    ck_assert_int_eq(waitpid(pid, &status, 0), pid);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

Outcome shell(const char *pattern, ...) {
    char *next; // may be made from the last command's output
    va_list arguments;
    va_start(arguments, pattern);
    ck_assert_int_ge(vasprintf(&next, pattern, arguments), 0);
    va_end(arguments);
    shell_teardown();
    command = next;

    int code = run_command();
    out = read_whole_file(scratch_path("stdout"), NULL);
    err = read_whole_file(scratch_path("stderr"), NULL);
    ck_assert_msg(!strstr(err, "Sanitizer") && !strstr(err, "runtime error:"), "%.500s\n%.2000s",
                  command, err);
    return (Outcome){code, out, err};
}

void assert_prints(Outcome outcome, const char *expected) {
    ck_assert_msg(outcome.code == 0 && strcmp(outcome.out, expected) == 0 && !outcome.err[0],
                  "%.500s\nshould print:\n%.1000s\nbut ended with %d after:\n%.1000s%.1000s",
                  command, expected, outcome.code, outcome.out, outcome.err);
}

void assert_fails(Outcome outcome, int code, const char *text) {
    ck_assert_msg(
        outcome.code == code && !outcome.out[0] && strstr(outcome.err, text),
        "%.500s\nshould end with %d and say: %s\nbut ended with %d after:\n%.1000s%.1000s", command,
        code, text, outcome.code, outcome.out, outcome.err);
}
