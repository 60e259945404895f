#include "formats/json_parser.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

static const struct {
    const char *bare;
    const char *quoted;
    double value;
} NOT_FINITE[] = {
    {"NaN", "\"NaN\"", NAN},
    {"Infinity", "\"Infinity\"", INFINITY},
    {"-Infinity", "\"-Infinity\"", -INFINITY},
    {NULL},
};

bool json_not_finite(Span word, double *ret) {
    for (int i = 0; NOT_FINITE[i].bare; i++) {
        *ret = NOT_FINITE[i].value;
        if (span_equals(word, NOT_FINITE[i].bare))
            return true;
    }
    return false;
}

// The size of the text before the first bare NaN or infinity, and which that is, if there is one.
static size_t find_not_finite(Span text, int *ret_which) {
    if (!memchr(text.data, 'N', text.size) && !memchr(text.data, 'I', text.size))
        return text.size;
    bool in_string = false;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (c == '"')
            in_string = !in_string;
        else if (in_string)
            i += c == '\\';
        else if (c == 'N' || c == 'I' || (c == '-' && i + 1 < text.size && text.data[i + 1] == 'I'))
            for (*ret_which = 0; NOT_FINITE[*ret_which].bare; ++*ret_which)
                if (span_starts_with(span_after(text, i), NOT_FINITE[*ret_which].bare))
                    return i;
    }
    return text.size;
}

static bool feed(yajl_handle parser, Span text) {
    return yajl_parse(parser, (const unsigned char *)text.data, text.size) == yajl_status_ok;
}

// Python writes NaN and the infinities bare, and YAJL knows only JSON, so it gets them in quotes.
static bool feed_all(JsonParser *parser) {
    Span *text = &parser->rest;
    for (;;) {
        int which = 0;
        size_t size = parser->has_strings ? text->size : find_not_finite(*text, &which);
        bool parsed = feed(parser->handle, (Span){text->data, size});
        *text = span_after(*text, parsed ? size : yajl_get_bytes_consumed(parser->handle));
        if (!parsed)
            return false;
        parser->in_substitute = true;
        if (text->size == 0)
            return yajl_complete_parse(parser->handle) == yajl_status_ok;
        *text = span_after(*text, strlen(NOT_FINITE[which].bare));
        if (!feed(parser->handle, span_of(NOT_FINITE[which].quoted)))
            return false;
        parser->in_substitute = false;
    }
}

// Names the usual ways of writing almost-JSON, which YAJL's own messages do not.
static const char *common_mistake(Span parsed) {
    if (parsed.size == 0)
        return NULL;
    char last = parsed.data[--parsed.size];
    while (parsed.size > 0 && isspace((unsigned char)parsed.data[parsed.size - 1]))
        parsed.size--;
    if ((last == ']' || last == '}') && parsed.size > 0 && parsed.data[parsed.size - 1] == ',')
        return "remove the comma before the closing bracket";
    return last == '#'    ? "remove the comment"
           : last == '`'  ? "remove the Markdown fence"
           : last == '\'' ? "strings need double quotes"
                          : NULL;
}

static Error *syntax_error(const JsonParser *parser, Span parsed) {
    const char *mistake = common_mistake(parsed);
    if (mistake)
        return error_bad_input("not JSON: %s", mistake);
    char *reason = allocated(yajl_get_error(parser->handle, 0, NULL, 0));
    const char *colon = strstr(reason, ": "); // after the kind of error
    const char *start = colon ? colon + 2 : reason;
    Error *error = error_bad_input("not JSON: %.*s", (int)strcspn(start, ".\n"), start);
    yajl_free_error(parser->handle, (unsigned char *)reason);
    if (parser->json.is_line)
        return error;
    return error_hint(error, "a value is JSON such as %s, or @FILE",
                      parser->has_strings ? "'[\"some text\"]'" : "'[[1, 2], [3, 4]]'");
}

static Error *prefix_position(Error *error, Span before, bool is_line) {
    size_t line = 1;
    size_t column = 0;
    for (size_t i = 0; i < before.size; i++, column++) {
        if (i > 0 && before.data[i - 1] == '\n') {
            line++;
            column = 0;
        }
    }
    column += column == 0;
    return is_line && line == 1 ? error_prefix(error, "column %zu", column)
                                : error_prefix(error, "line %zu, column %zu", line, column);
}

Error *json_parse(JsonParser *parser, const yajl_callbacks *callbacks, void *context) {
    parser->handle = allocated(yajl_alloc(callbacks, NULL, context));
    parser->rest = parser->json.text;
    bool valid = feed_all(parser);
    Span parsed = {parser->json.document, (size_t)(parser->rest.data - parser->json.document)};
    if (!valid && !parser->error)
        parser->error = syntax_error(parser, parsed);
    yajl_free(parser->handle);
    return valid ? NULL : prefix_position(parser->error, parsed, parser->json.is_line);
}

// 'H' or 'L' if `text` starts with the escape of a high or a low surrogate.
static char surrogate_at(Span text) {
    if (text.size < strlen("\\uD800") || strncasecmp(text.data, "\\uD", 3) != 0 ||
        text.data[1] != 'u' || !isxdigit((unsigned char)text.data[3]) || text.data[3] < '8')
        return 0;
    return tolower((unsigned char)text.data[3]) < 'c' ? 'H' : 'L';
}

// YAJL would quietly turn half of a surrogate pair into other text.
static Error *check_surrogates(Span text, bool is_line) {
    const size_t escape_size = strlen("\\uD800");
    for (size_t i = 0; i < text.size; i++) {
        const char *escape = memchr(text.data + i, '\\', text.size - i);
        if (!escape)
            break;
        i = (size_t)(escape - text.data);
        char half = surrogate_at(span_after(text, i));
        if (half == 'H' && surrogate_at(span_after(text, i + escape_size)) == 'L')
            i += escape_size;
        else if (half)
            return prefix_position(
                error_bad_input("%.6s is half of a surrogate pair", text.data + i),
                (Span){text.data, i + 1}, is_line);
        i++;
    }
    return NULL;
}

Error *json_open(Span text, bool is_line, char **ret_storage, Json *ret) {
    if (text_has_utf16_mark(text)) {
        *ret_storage = text_to_utf8("UTF-16", text, &text.size);
        text.data = *ret_storage;
    } else if (span_starts_with(text, UTF8_MARK)) {
        text = span_after(text, strlen(UTF8_MARK));
    }
    if (!text.data || !text_is_utf8(text) || memchr(text.data, '\0', text.size))
        return error_hint(error_bad_input("expected JSON, got text that is not UTF-8"),
                          "save it as UTF-8");
    *ret = (Json){span_trim(text), text.data, is_line};
    return check_surrogates(text, is_line);
}
