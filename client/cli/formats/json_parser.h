// JSON text: YAJL with Python's NaN and Infinity, and with errors that say where and why.
#pragma once

#include <yajl/yajl_parse.h>

#include "base/error.h"
#include "base/text.h"

// One value in a borrowed document.
typedef struct Json {
    Span text;
    const char *document; // where positions count from
    bool is_line;         // whose number the caller will give
} Json;

// Takes UTF-8, or UTF-16 with a byte-order mark. The caller frees `*ret_storage`, if it is set.
Error *json_open(Span text, bool is_line, char **ret_storage, Json *ret);

// Set the first two members.
typedef struct JsonParser {
    Json json;
    bool has_strings; // and no numbers, so that NaN is a mistake
    Error *error;     // a callback sets it before it returns false
    yajl_handle handle;
    Span rest;
    bool in_substitute; // the parser reads text that is not the document's
} JsonParser;

// NaN and the infinities reach the callbacks as strings.
Error *json_parse(JsonParser *parser, const yajl_callbacks *callbacks, void *context);
// Whether `word` is one of those.
bool json_not_finite(Span word, double *ret);
