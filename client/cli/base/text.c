#include "base/text.h"

#include <ctype.h>
#include <iconv.h>
#include <string.h>

#include "base/memory.h"

enum {
    NOT_UTF8 = -1,
    REPLACEMENT_CHARACTER = 0xfffd,
};

Span span_of(const char *text) {
    return (Span){text, strlen(text)};
}

bool span_starts_with(Span span, const char *prefix) {
    return span.size >= strlen(prefix) && memcmp(span.data, prefix, strlen(prefix)) == 0;
}

bool span_equals(Span span, const char *text) {
    return span.size == strlen(text) && span_starts_with(span, text);
}

Span span_after(Span span, size_t count) {
    return (Span){span.data + count, span.size - count};
}

Span span_trim(Span span) {
    while (span.size > 0 && isspace((unsigned char)span.data[0]))
        span = span_after(span, 1);
    while (span.size > 0 && isspace((unsigned char)span.data[span.size - 1]))
        span.size--;
    return span;
}

char *span_copy(Span span) {
    return memcpy(allocate(span.size + 1, 1), span.data, span.size);
}

static int fold(char c) {
    return c == '-' || isspace((unsigned char)c) ? '_' : tolower((unsigned char)c);
}

bool text_is_like(Span text, const char *name) {
    size_t same = 0;
    while (same < text.size && name[same] && fold(text.data[same]) == fold(name[same]))
        same++;
    return same == text.size && !name[same];
}

bool text_has_utf16_mark(Span text) {
    return span_starts_with(text, "\xff\xfe") || span_starts_with(text, "\xfe\xff");
}

typedef struct Character {
    int32_t code; // NOT_UTF8 for a single byte that starts no character
    Span bytes;
} Character;

static Character decode(Span text) {
    static const int32_t SMALLEST[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const uint8_t *bytes = (const uint8_t *)text.data;
    Character invalid = {NOT_UTF8, {text.data, 1}};
    if (bytes[0] < 0x80)
        return (Character){bytes[0], {text.data, 1}};
    size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || size > text.size)
        return invalid;
    int32_t code = bytes[0] & (0x7f >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return invalid;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    if (code < SMALLEST[size] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        return invalid;
    return (Character){code, {text.data, size}};
}

static bool next_character(Span *text, Character *ret) {
    if (text->size == 0)
        return false;
    *ret = decode(*text);
    *text = span_after(*text, ret->bytes.size);
    return true;
}

// False for whatever could move the cursor, command a terminal or reorder a line.
static bool is_printable(int32_t code) {
    return code >= 0x20 && !(code >= 0x7f && code <= 0x9f) && !(code >= 0x2028 && code <= 0x202e) &&
           !(code >= 0x2066 && code <= 0x2069);
}

bool text_is_binary(Span text) {
    for (size_t i = 0; i < text.size; i++)
        if (iscntrl((unsigned char)text.data[i]) && !isspace((unsigned char)text.data[i]))
            return true;
    return false;
}

bool text_is_utf8(Span text) {
    for (uint64_t word; text.size >= sizeof word; text = span_after(text, sizeof word)) {
        memcpy(&word, text.data, sizeof word);
        if (word & 0x8080808080808080)
            break;
    }
    for (Character c; next_character(&text, &c);)
        if (c.code == NOT_UTF8)
            return false;
    return true;
}

bool text_is_plain(Span text) {
    for (Character c; next_character(&text, &c);)
        if (!is_printable(c.code) && c.code != '\n' && c.code != '\t')
            return false;
    return true;
}

char *text_to_utf8(const char *encoding, Span text, size_t *ret_size) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return NULL;
    size_t room = 3 * text.size; // the most that any encoding grows
    AUTO_FREE char *result = allocate(room + 1, 1);
    char *in = (char *)text.data;
    char *out = result;
    size_t converted = iconv(converter, &in, &text.size, &out, &room);
    iconv_close(converter);
    if (converted == (size_t)-1)
        return NULL;
    *ret_size = (size_t)(out - result);
    return take(&result);
}

// Prints `text` with a backslash before each character of `reserved`.
static void print_escaped(FILE *out, Span text, const char *reserved, bool json) {
    for (Character c; next_character(&text, &c);) {
        if (is_printable(c.code)) {
            if (c.code < 0x80 && strchr(reserved, c.code))
                putc('\\', out);
            fwrite(c.bytes.data, 1, c.bytes.size, out);
        } else if (c.code == '\n' || c.code == '\t') {
            fputs(c.code == '\n' ? "\\n" : "\\t", out);
        } else if (json) {
            fprintf(out, "\\u%04x", c.code == NOT_UTF8 ? REPLACEMENT_CHARACTER : c.code);
        } else {
            for (size_t i = 0; i < c.bytes.size; i++)
                fprintf(out, "\\x%02x", (uint8_t)c.bytes.data[i]);
        }
    }
}

char *text_escape(const char *text) {
    char *result = NULL;
    size_t size;
    FILE *out = allocated(open_memstream(&result, &size));
    print_escaped(out, span_of(text), "", false);
    return allocated(fclose(out) == 0 ? result : NULL);
}

static void print_in_quotes(FILE *out, Span text, bool json) {
    putc('"', out);
    print_escaped(out, text, "\"\\", json);
    putc('"', out);
}

void text_print_json(FILE *out, Span text) {
    print_in_quotes(out, text, true);
}

char *text_to_json(const char *text) {
    char *result = NULL;
    size_t size;
    FILE *out = allocated(open_memstream(&result, &size));
    text_print_json(out, span_of(text));
    return allocated(fclose(out) == 0 ? result : NULL);
}

char *text_of_bytes(uint64_t bytes) {
    if (bytes < 1000)
        return format("%u B", (unsigned)bytes);
    const char *prefix = "kMGTPE";
    double value = (double)bytes / 1000;
    for (; value >= 999.95; prefix++)
        value /= 1000;
    return format("%.1f %cB", value, *prefix);
}

char *text_of_seconds(double seconds) {
    return seconds < 1e-3 ? format("%.2f µs", seconds * 1e6)
           : seconds < 1  ? format("%.2f ms", seconds * 1e3)
                          : format("%.2f s", seconds);
}

int text_width(const char *text) {
    int width = 0;
    Span rest = span_of(text);
    for (Character c; next_character(&rest, &c);)
        width++;
    return width;
}

void text_print_quoted(FILE *out, Span text) {
    print_in_quotes(out, text, false);
}

void text_print_shell_word(FILE *out, const char *word) {
    static const char PLAIN[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+=@%/.,:";
    AUTO_FREE char *escaped = text_escape(word);
    if (word[0] && !word[strspn(word, PLAIN)]) {
        fputs(word, out);
    } else if (strcmp(escaped, word) == 0 && !strchr(word, '\'')) {
        fprintf(out, "'%s'", word);
    } else {
        fputs("$'", out);
        print_escaped(out, span_of(word), "'\\", false);
        putc('\'', out);
    }
}
