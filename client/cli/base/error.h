// What went wrong, what to try, and the exit code. A NULL Error means success.
#pragma once

#include "base/memory.h"

// docs/tfctl.1 promises these numbers.
typedef enum ExitCode {
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_BAD_MODEL = 3,
    EXIT_BAD_INPUT = 4,
    EXIT_NO_DAEMON = 5,
    EXIT_TIMED_OUT = 6,
    EXIT_CANNOT_START = 126, // as from a shell
    EXIT_NOT_FOUND = 127,
} ExitCode;

typedef struct Error {
    ExitCode code;
    char *message;
    char *hint;    // or NULL
    TF_Code cause; // if it came from a status
} Error;

#define NEW_ERROR __attribute__((returns_nonnull, warn_unused_result))

// Whoever receives an error returns it or reports it.
Error *error_new(ExitCode code, const char *pattern, ...) PRINTF_LIKE(2) NEW_ERROR;
Error *error_bad_input(const char *pattern, ...) PRINTF_LIKE(1) NEW_ERROR;
// NULL if the status is OK. A daemon that cannot be reached overrides `code`.
Error *error_from_status(const TF_Status *status, ExitCode code);

// Each changes `error` and returns it. NULL stays NULL.
Error *error_prefix(Error *error, const char *pattern, ...) PRINTF_LIKE(2);
Error *error_hint(Error *error, const char *pattern, ...) PRINTF_LIKE(2);

// Says on stderr what the user should know, though it stops nothing.
void warn(const char *pattern, ...) PRINTF_LIKE(1);

void error_free(Error *error);

// Prints the error on stderr, frees it and returns its exit code, which is 0 for NULL.
int error_report(Error *error);

#define TRY(expression)                                                                            \
    do {                                                                                           \
        Error *try_error = (expression);                                                           \
        if (try_error)                                                                             \
            return try_error;                                                                      \
    } while (0)
