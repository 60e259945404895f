#include "base/lines.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_SIZE = 256 * 1024,
};

void lines_init(Lines *lines, FILE *file) {
    *lines = (Lines){.file = file};
    struct stat info;
    if (fstat(fileno(file), &info) == 0 && S_ISREG(info.st_mode))
        lines->file_size = (uint64_t)info.st_size;
    bytes_reserve(&lines->text, READ_SIZE);
}

void lines_done(Lines *lines) {
    if (lines->file && lines->file != stdin)
        fclose(lines->file);
    if (lines->from_utf16)
        iconv_close(lines->from_utf16);
    bytes_done(&lines->raw);
    bytes_done(&lines->text);
}

static void drop_start(Bytes *bytes, size_t count) {
    bytes->size -= count;
    memmove(bytes->data, bytes->data + count, bytes->size);
}

static Error *read_into(Lines *lines, Bytes *bytes) {
    struct pollfd input = {fileno(lines->file), POLLIN};
    if (poll(&input, 1, 0) == 0) {
        if (lines->before_waiting)
            TRY(lines->before_waiting(lines->context));
        poll(&input, 1, -1); // in case the descriptor does not block
    }
    ssize_t size = TEMP_FAILURE_RETRY(read(input.fd, bytes_reserve(bytes, READ_SIZE), READ_SIZE));
    if (size < 0)
        return error_bad_input("cannot read it: %s", strerror(errno));
    bytes->size += (size_t)size;
    lines->bytes_read += (size_t)size;
    lines->ended = size == 0;
    return NULL;
}

static Error *find_encoding(Lines *lines) {
    Span start = {lines->raw.data, lines->raw.size};
    if (!lines->ended && start.size < strlen(UTF8_MARK) && (unsigned char)start.data[0] >= 0xef)
        return NULL;
    lines->encoding_known = true;
    if (span_starts_with(start, UTF8_MARK))
        drop_start(&lines->raw, strlen(UTF8_MARK));
    if (!text_has_utf16_mark(start))
        return NULL;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return error_bad_input("this system cannot convert UTF-16: save the file as UTF-8");
    lines->from_utf16 = converter;
    return NULL;
}

static Error *decode(Lines *lines) {
    if (!lines->from_utf16) {
        bytes_append(&lines->text, lines->raw.data, lines->raw.size);
        lines->raw.size = 0;
        return NULL;
    }
    size_t left = lines->raw.size;
    size_t room = 2 * left;
    char *in = lines->raw.data;
    char *out = bytes_reserve(&lines->text, room);
    // EINVAL is a character that the next read will complete.
    if (iconv(lines->from_utf16, &in, &left, &out, &room) == (size_t)-1 &&
        (errno != EINVAL || lines->ended))
        return error_bad_input("the text starts as UTF-16, but is damaged or cut short");
    lines->text.size = (size_t)(out - lines->text.data);
    drop_start(&lines->raw, lines->raw.size - left);
    return NULL;
}

static Error *read_more(Lines *lines) {
    if (lines->start > 0)
        drop_start(&lines->text, lines->start);
    lines->start = 0;
    if (lines->encoding_known && !lines->from_utf16)
        return read_into(lines, &lines->text);
    TRY(read_into(lines, &lines->raw));
    if (!lines->encoding_known)
        TRY(find_encoding(lines));
    return lines->encoding_known ? decode(lines) : NULL;
}

// The first line's ending is taken to be every line's.
static const char *find_ending(Lines *lines, Span text) {
    for (size_t i = 0; !lines->terminator && i < text.size; i++) {
        if (text.data[i] == '\n' ||
            (text.data[i] == '\r' && i + 1 < text.size && !strchr("\r\n", text.data[i + 1])))
            lines->terminator = text.data[i];
    }
    return lines->terminator ? memchr(text.data, lines->terminator, text.size) : NULL;
}

Error *lines_next(Lines *lines, Span *ret) {
    Span rest;
    const char *ending;
    for (size_t searched = 0;; searched = rest.size - (rest.size > 0)) {
        rest = (Span){lines->text.data + lines->start, lines->text.size - lines->start};
        ending = find_ending(lines, span_after(rest, searched));
        if (ending || lines->ended)
            break;
        TRY(read_more(lines));
    }
    *ret =
        (Span){rest.size > 0 ? rest.data : NULL, ending ? (size_t)(ending - rest.data) : rest.size};
    lines->last_start = lines->start;
    lines->start += ret->size + (ending != NULL);
    lines->number += rest.size > 0;
    while (ret->size > 0 && ret->data[ret->size - 1] == '\r')
        ret->size--;
    return NULL;
}

void lines_unread(Lines *lines) {
    lines->number -= lines->start > lines->last_start;
    lines->start = lines->last_start;
}
