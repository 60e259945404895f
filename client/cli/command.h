// tfctl's commands.
#pragma once

#include "base/options.h"

typedef struct Command {
    const char *name;
    const char *summary; // in lower case
    const char *help;    // names every option, as bash's completion reads it, and has examples
    // argv[0] is the command's name. main() has dealt with --help.
    Error *(*run)(int argc, char **argv);
    bool passes_arguments_on; // so --help is its own only at the start
} Command;

#define COMMAND(name) extern const Command name;
#include "commands/list.inc"
#undef COMMAND
