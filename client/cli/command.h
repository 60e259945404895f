// tfctl's commands, and the handling of arguments that they share.
#pragma once

#include <getopt.h>

#include "base/error.h"

typedef struct Command {
    const char *name;
    const char *summary; // in lower case
    const char *help;    // names every option, as bash's completion reads it, and has examples
    // argv[0] is the command's name. main() has dealt with --help.
    Error *(*run)(int argc, char **argv);
} Command;

#define COMMAND(name) extern const Command name;
#include "commands/list.inc"
#undef COMMAND

// Steps through long options as getopt_long() does. `*ret` is the option's `val`, or 0 at the end.
Error *next_option(int argc, char **argv, const struct option *options, int *ret);
// After the options, the one argument that must be left.
Error *only_operand(int argc, char **argv, const char *what, const char **ret);

// Ends the process with EXIT_TIMED_OUT after `seconds`, unless deadline_clear() comes first.
// The daemon then cancels the run, as it does for any client that goes away.
Error *deadline_set(const char *seconds);
void deadline_clear(void);
