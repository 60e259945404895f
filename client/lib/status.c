#include "status.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/util.h"
#include "tensorflow/c/c_api_experimental.h"

struct Payload {
    Payload *next;
    const char *value; // follows the key
    char key[];
};

static void drop_payload(Payload **link) {
    Payload *payload = *link;
    *link = payload->next;
    free(payload);
}

void status_reset(TF_Status *status) {
    if (!status || status->code == TF_OK)
        return;
    while (status->payloads)
        drop_payload(&status->payloads);
    free(status->message);
    *status = (TF_Status){.code = TF_OK};
}

void status_format(TF_Status *status, TF_Code code, const char *format, ...) {
    if (!status)
        return;
    char *message = NULL;
    va_list args;
    va_start(args, format);
    if (code == TF_OK || vasprintf(&message, format, args) < 0)
        message = NULL;
    va_end(args);
    status_reset(status);
    status->code = (unsigned)code <= TF_UNAUTHENTICATED ? code : TF_UNKNOWN;
    status->message = message;
}

void status_prefix(TF_Status *status, const char *context) {
    if (status)
        status_format(status, status->code, "%s: %s", context, TF_Message(status));
}

// The errno values behind each code, as libtensorflow assigns them. Each row ends in zeros.
static const int errors_by_code[][16] = {
    [TF_CANCELLED] = {ECANCELED},
    [TF_INVALID_ARGUMENT] = {E2BIG, EDESTADDRREQ, EDOM, EFAULT, EILSEQ, EINVAL, ENAMETOOLONG,
                             ENOPROTOOPT, ENOSTR, ENOTSOCK, ENOTTY, EPROTOTYPE, ESPIPE},
    [TF_DEADLINE_EXCEEDED] = {ETIME, ETIMEDOUT},
    [TF_NOT_FOUND] = {ENODEV, ENOENT, ENXIO, ESRCH},
    [TF_ALREADY_EXISTS] = {EADDRNOTAVAIL, EALREADY, EEXIST},
    [TF_PERMISSION_DENIED] = {EACCES, EPERM, EROFS},
    [TF_RESOURCE_EXHAUSTED] = {EDQUOT, EMFILE, EMLINK, ENFILE, ENOBUFS, ENODATA, ENOMEM, ENOSPC,
                               ENOSR, EUSERS},
    [TF_FAILED_PRECONDITION] = {EADDRINUSE, EBADF, EBUSY, ECHILD, EISCONN, EISDIR, ENOTBLK,
                                ENOTCONN, ENOTDIR, ENOTEMPTY, EPIPE, ESHUTDOWN, ETXTBSY},
    [TF_ABORTED] = {EDEADLK, ESTALE},
    [TF_OUT_OF_RANGE] = {EFBIG, EOVERFLOW, ERANGE},
    [TF_UNIMPLEMENTED] = {EAFNOSUPPORT, ENOSYS, EOPNOTSUPP, EPFNOSUPPORT, EPROTONOSUPPORT,
                          ESOCKTNOSUPPORT, EXDEV},
    [TF_UNAVAILABLE] = {EAGAIN, ECONNABORTED, ECONNREFUSED, ECONNRESET, EHOSTDOWN, EHOSTUNREACH,
                        EINTR, ENETDOWN, ENETRESET, ENETUNREACH, ENOLCK, ENOLINK, ENONET},
};

const char *describe_errno(int error, char ret[static ERRNO_TEXT_SIZE]) {
    errno = error;
    snprintf(ret, ERRNO_TEXT_SIZE, "%m");
    return ret;
}

TF_Code code_from_errno(int error) {
    if (error == 0)
        return TF_OK;
    for (size_t code = 0; code < COUNT_OF(errors_by_code); code++)
        for (const int *member = errors_by_code[code]; *member; member++)
            if (*member == error)
                return (TF_Code)code;
    return TF_UNKNOWN;
}

TF_Status *TF_NewStatus(void) {
    return calloc(1, sizeof(TF_Status));
}

void TF_DeleteStatus(TF_Status *status) {
    status_reset(status);
    free(status);
}

TF_Code TF_GetCode(const TF_Status *status) {
    return status ? status->code : TF_INVALID_ARGUMENT;
}

const char *TF_Message(const TF_Status *status) {
    return status && status->message ? status->message : "";
}

void TF_SetStatus(TF_Status *status, TF_Code code, const char *message) {
    status_format(status, code, "%s", message ? message : "");
}

void TF_MakeInternalErrorStatus(TF_Status *status, const char *message) {
    TF_SetStatus(status, TF_INTERNAL, message);
}

void TF_SetStatusFromIOError(TF_Status *status, int error_code, const char *context) {
    errno = error_code;
    status_format(status, code_from_errno(error_code), "%s; %m", context ? context : "");
}

void TF_SetPayload(TF_Status *status, const char *key, const char *value) {
    if (!status || status->code == TF_OK || !key || !value)
        return;
    size_t key_size = strlen(key) + 1, value_size = strlen(value) + 1;
    Payload *payload = malloc(sizeof *payload + key_size + value_size);
    if (!payload)
        return;
    memcpy(payload->key, key, key_size);
    payload->value = memcpy(payload->key + key_size, value, value_size);

    Payload **link = &status->payloads;
    while (*link && !streq((*link)->key, key))
        link = &(*link)->next;
    if (*link)
        drop_payload(link);
    payload->next = *link;
    *link = payload;
}

void TF_ForEachPayload(const TF_Status *status, TF_PayloadVisitor visitor, void *capture) {
    if (!status || !visitor)
        return;
    for (const Payload *payload = status->payloads; payload; payload = payload->next)
        visitor(payload->key, payload->value, capture);
}
