// Inside the library a call that can fail takes the caller's TF_Status, which may be NULL, and
// returns false or NULL once it has set it. Entry points reset it first.
#pragma once

#include <stdbool.h>

#include "tensorflow/c/tf_status.h"

typedef struct Payload Payload;

// Zeroed, it is TF_OK; status_reset() frees what it holds.
struct TSL_Status {
    TF_Code code;
    char *message; // NULL if empty, or if there was no memory for it
    Payload *payloads;
};

void status_reset(TF_Status *status);

// The arguments may point into the message that is being replaced.
void status_format(TF_Status *status, TF_Code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// Puts "context: " in front of an error's message.
void status_prefix(TF_Status *status, const char *context);

// Sets the status and is false, visibly so to compilers and analysers.
#define FAIL(status, code, ...) (status_format(status, code, __VA_ARGS__), false)

static inline bool fail_no_memory(TF_Status *status) {
    return FAIL(status, TF_RESOURCE_EXHAUSTED, "out of memory in the client");
}

TF_Code code_from_errno(int error);

enum {
    ERRNO_TEXT_SIZE = 128
};

// Returns `ret`. In place of strerror_r(), whose result is a pointer in glibc and a number in musl.
const char *describe_errno(int error, char ret[static ERRNO_TEXT_SIZE]);
