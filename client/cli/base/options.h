// Reading a command's arguments.
#pragma once

#include <getopt.h>
#include <stdbool.h>

#include "base/error.h"

// Set one of the pointers, which says what the option takes and where that goes.
typedef struct Option {
    const char *name;
    bool *flag;
    const char **text;
    Words *list;               // of an option that may be repeated
    long *count;               // 1 or more
    double *seconds;           // more than 0
    const struct Option *more; // in place of a name: another table
} Option;

// Reads the options of a table that ends with {0}, and --timeout. The operands start at `optind`.
Error *options_parse(int argc, char **argv, const Option *table);
// After the options, the one argument that must be left.
Error *only_operand(int argc, char **argv, const char *what, const char **ret);

// --timeout ends the process with EXIT_TIMED_OUT, unless this comes first. The daemon then cancels
// the run, as it does for any client that goes away.
void deadline_clear(void);
