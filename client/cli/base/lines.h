// Reading text a line at a time, in constant memory, from a file or a pipe.
#pragma once

#include <iconv.h>

#include "base/error.h"
#include "base/text.h"

// Lines end in LF, CRLF or CR. The text is UTF-8, or UTF-16 with a byte-order mark.
typedef struct Lines {
    size_t number;       // of the last line, from 1
    uint64_t bytes_read; // from the file
    uint64_t file_size;  // 0 if unknown
    // If set, called whenever the next line has yet to arrive. Its error is lines_next()'s.
    Error *(*before_waiting)(void *context);
    void *context;

    FILE *file;
    Bytes raw;                // read, and not yet decoded
    Bytes text;               // decoded
    size_t start, last_start; // of the next line and of the last, in `text`
    iconv_t from_utf16;       // or NULL
    bool encoding_known, ended;
    char terminator; // 0 before the first
} Lines;

// Takes `file`.
void lines_init(Lines *lines, FILE *file);
void lines_done(Lines *lines);

// The next line without its ending, which holds until the next call. At the end, its data is NULL.
Error *lines_next(Lines *lines, Span *ret);
// Makes the last line the next again.
void lines_unread(Lines *lines);
