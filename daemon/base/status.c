#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static Status no_memory = {CODE_RESOURCE_EXHAUSTED, "out of memory"};

static Status *status_format(Code code, const char *format, va_list args) {
    char *message = NULL;
    Status *status = malloc(sizeof *status);
    if (!status || vasprintf(&message, format, args) < 0) {
        free(status);
        return &no_memory;
    }
    *status = (Status){code, message};
    return status;
}

Status *status_new(Code code, const char *format, ...) {
    va_list args;
    va_start(args, format);
    Status *status = status_format(code, format, args);
    va_end(args);
    return status;
}

Status *status_invalid(const char *format, ...) {
    va_list args;
    va_start(args, format);
    Status *status = status_format(CODE_INVALID_ARGUMENT, format, args);
    va_end(args);
    return status;
}

Status *status_unimplemented(const char *format, ...) {
    va_list args;
    va_start(args, format);
    Status *status = status_format(CODE_UNIMPLEMENTED, format, args);
    va_end(args);
    return status;
}

Status *status_no_memory(void) {
    return &no_memory;
}

void status_free(Status *status) {
    if (!status || status == &no_memory)
        return;
    free((char *)status->message);
    free(status);
}

Status *status_prefix(Status *status, const char *format, ...) {
    if (!status)
        return NULL;
    char *context = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&context, format, args);
    va_end(args);
    if (length < 0) {
        status_free(status);
        return &no_memory;
    }
    Status *longer = status_new(status->code, "%s: %s", context, status->message);
    free(context);
    status_free(status);
    return longer;
}
