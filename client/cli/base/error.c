#include "base/error.h"

#include <string.h>

#include "base/terminal.h"
#include "base/text.h"

static Error *error_new_va(ExitCode code, const char *pattern, va_list arguments)
    __attribute__((format(printf, 2, 0)));

static Error *error_new_va(ExitCode code, const char *pattern, va_list arguments) {
    Error *error = allocate(1, sizeof *error);
    error->code = code;
    error->message = format_va(pattern, arguments);
    return error;
}

Error *error_new(ExitCode code, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    Error *error = error_new_va(code, pattern, arguments);
    va_end(arguments);
    return error;
}

Error *error_bad_input(const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    Error *error = error_new_va(EXIT_BAD_INPUT, pattern, arguments);
    va_end(arguments);
    return error;
}

Error *error_from_status(const TF_Status *status, ExitCode code) {
    if (TF_GetCode(status) == TF_OK)
        return NULL;
    TF_Code cause = TF_GetCode(status);
    Error *error =
        error_new(cause == TF_UNAVAILABLE ? EXIT_NO_DAEMON : code, "%s", TF_Message(status));
    error->cause = cause;
    return error;
}

Error *error_prefix(Error *error, const char *pattern, ...) {
    if (!error)
        return NULL;
    va_list arguments;
    va_start(arguments, pattern);
    char *message = format_va(pattern, arguments);
    va_end(arguments);
    join(&message, ": ", error->message);
    free(error->message);
    error->message = message;
    return error;
}

Error *error_hint(Error *error, const char *pattern, ...) {
    if (!error)
        return NULL;
    va_list arguments;
    va_start(arguments, pattern);
    free(error->hint);
    error->hint = format_va(pattern, arguments);
    va_end(arguments);
    return error;
}

// Messages quote names from models and files, so all of their text is escaped.
static void print_line(Style emphasis, const char *lead, const char *text) {
    AUTO_FREE char *safe = text_escape(text);
    fprintf(stderr, "%s%s%s %s\n", style(stderr, emphasis), lead, style(stderr, STYLE_PLAIN), safe);
}

void warn(const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    AUTO_FREE char *message = format_va(pattern, arguments);
    va_end(arguments);
    static char *last; // a file that is read in two ways would say the same twice
    if (last && strcmp(last, message) == 0)
        return;
    print_line(STYLE_BOLD, "tfctl: warning:", message);
    free(last);
    last = take(&message);
}

void error_free(Error *error) {
    if (!error)
        return;
    free(error->message);
    free(error->hint);
    free(error);
}

int error_report(Error *error) {
    if (!error)
        return EXIT_SUCCESS;
    print_line(STYLE_ERROR, "tfctl:", error->message);
    if (error->hint)
        print_line(STYLE_PLAIN, "      ", error->hint);
    ExitCode code = error->code;
    error_free(error);
    return (int)code;
}
