// The element of a string tensor: immutable, counted bytes. Copies and substrings share them.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "base/buffer.h"

// All zeros is the empty string. The bytes do not end in NUL, and `data` may be NULL if empty.
typedef struct TString {
    const char *data;
    size_t size;
    Buffer *owner;
} TString;

// Each of these first releases what `string` held.
void tstring_done(TString *string);
Status *tstring_set(TString *string, const void *data, size_t size);
// `size` uninitialised bytes, for the caller to fill before anyone else sees the string.
Status *tstring_allocate(TString *string, size_t size, char **ret_data);
// Bytes that lie inside `owner`, which gains a reference.
void tstring_view(TString *string, Buffer *owner, const char *data, size_t size);
void tstring_share(TString *string, const TString *source);

// For arrays. Neighbours tend to have one owner, which is then counted once.
void tstrings_share(TString *strings, const TString *sources, size_t count);
// Leaves the strings dangling.
void tstrings_release(const TString *strings, size_t count);

static inline bool tstring_equal(const TString *a, const TString *b) {
    return a->size == b->size && (a->size == 0 || memcmp(a->data, b->data, a->size) == 0);
}

// A malloc'ed, NUL-terminated copy; INVALID_ARGUMENT if the string holds a NUL itself.
Status *tstring_to_text(const TString *string, char **ret);
