// Text from models and files, made safe for a terminal, a shell or JSON.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

// Bytes that belong to someone else, and need not end in NUL.
typedef struct Span {
    const char *data;
    size_t size;
} Span;

Span span_of(const char *text);
bool span_equals(Span span, const char *text);
bool span_starts_with(Span span, const char *prefix);
// What follows the first `count` bytes, which the span must have.
Span span_after(Span span, size_t count);
// Without white space at either end.
Span span_trim(Span span);
// A copy that ends in NUL. The caller frees it.
char *span_copy(Span span);

#define UTF8_MARK "\xef\xbb\xbf"

bool text_has_utf16_mark(Span text);
// Whether it has a control character other than white space, as a serialized protobuf does.
bool text_is_binary(Span text);
bool text_is_utf8(Span text);
// Whether it is UTF-8 that has no control character but tabs and line feeds.
bool text_is_plain(Span text);
// Whether they are one name as people type it: in any case, with a space or hyphen for '_'.
bool text_is_like(Span text, const char *name);
// Converts from an encoding that iconv knows. NULL if `text` is not valid in it.
char *text_to_utf8(const char *encoding, Span text, size_t *ret_size);

// A copy in which control characters and bytes that are not UTF-8 are written as \xNN.
char *text_escape(const char *text);

// `text` as a JSON string. The caller frees it.
char *text_to_json(const char *text);
// Such as "1.5 MB". The caller frees it.
char *text_of_bytes(uint64_t bytes);
// Such as "1.50 ms". The caller frees it.
char *text_of_seconds(double seconds);
// How many characters it has.
int text_width(const char *text);

// Prints `text` in double quotes. Bytes that are not UTF-8 become U+FFFD.
void text_print_json(FILE *out, Span text);
// The same for a reader at a terminal, who sees such bytes as \xNN.
void text_print_quoted(FILE *out, Span text);
// Prints one word of a shell command, quoted if it needs to be.
void text_print_shell_word(FILE *out, const char *word);
