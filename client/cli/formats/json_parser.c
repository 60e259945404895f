#include "formats/json_parser.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum {
    MAX_DEPTH = 300, // a tensor of the highest rank, in a request's body
};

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

// Finding the members of an array or an object

typedef struct Splitter {
    JsonParser parser;
    JsonMembers *members;
    int depth;
    char *key;         // of the member that is being read
    const char *start; // of the punctuation before it
} Splitter;

// The end of the token that a callback is told about.
static const char *token_end(const JsonParser *parser) {
    return parser->rest.data +
           (parser->in_substitute ? 0 : yajl_get_bytes_consumed(parser->handle));
}

static int end_value(void *context) {
    Splitter *splitter = context;
    if (splitter->depth != 1)
        return true;
    const char *start = splitter->start;
    while (*start == ',' || *start == ':' || isspace((unsigned char)*start))
        start++;
    splitter->start = token_end(&splitter->parser);
    JsonMembers *members = splitter->members;
    JsonMember *member = array_push(&members->items, &members->count, sizeof *member);
    *member = (JsonMember){take(&splitter->key), splitter->parser.json};
    member->value.text = (Span){start, (size_t)(splitter->start - start)};
    return true;
}

static int on_boolean(void *splitter, int value) {
    (void)value;
    return end_value(splitter);
}

static int on_number(void *splitter, const char *digits, size_t size) {
    (void)digits, (void)size;
    return end_value(splitter);
}

static int on_string(void *splitter, const unsigned char *bytes, size_t size) {
    return on_number(splitter, (const char *)bytes, size);
}

static int on_key(void *context, const unsigned char *bytes, size_t size) {
    Splitter *splitter = context;
    if (splitter->depth == 1) {
        splitter->key = span_copy((Span){(const char *)bytes, size});
        splitter->start = token_end(&splitter->parser);
    }
    return true;
}

static int on_open(void *context) {
    Splitter *splitter = context;
    if (splitter->depth++ == 0)
        splitter->start = token_end(&splitter->parser);
    if (splitter->depth > MAX_DEPTH)
        splitter->parser.error = error_bad_input("values nest more than %d deep", MAX_DEPTH);
    return !splitter->parser.error;
}

static int on_close(void *context) {
    Splitter *splitter = context;
    splitter->depth--;
    return end_value(splitter);
}

static bool has_any(Span text, const char *characters) {
    for (; *characters; characters++)
        if (memchr(text.data, *characters, text.size))
            return true;
    return false;
}

// Consumes `open`, and all up to `close` if that has nothing in it that could hide a `close`.
static bool accept_simple(Span *text, const char *open, char close, Span *ret) {
    Span rest = span_trim(*text);
    if (!span_starts_with(rest, open))
        return false;
    const char *end = memchr(rest.data + 1, close, rest.size - 1);
    if (!end)
        return false;
    *ret = (Span){rest.data, (size_t)(end + 1 - rest.data)};
    *text = span_trim(span_after(rest, ret->size));
    return !has_any((Span){ret->data + 1, ret->size - 2}, "\"\\[{");
}

// A short cut for an object of flat lists, as most lines of a stream are (make bench-cli).
static bool split_lists(Json json, JsonMembers *ret) {
    Span rest = json.text, key, list;
    for (const char *lead = "{"; span_starts_with(rest, lead); lead = ",") {
        rest = span_after(rest, 1);
        if (!accept_simple(&rest, "\"", '"', &key) || !span_starts_with(rest, ":"))
            return false;
        rest = span_after(rest, 1);
        if (!accept_simple(&rest, "[", ']', &list))
            return false;
        *(JsonMember *)array_push(&ret->items, &ret->count, sizeof *ret->items) = (JsonMember){
            span_copy((Span){key.data + 1, key.size - 2}), {list, json.document, json.is_line}};
    }
    return ret->count > 0 && span_equals(rest, "}");
}

Error *json_split(Json json, JsonMembers *ret) {
    static const yajl_callbacks CALLBACKS = {
        .yajl_null = end_value,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_open,
        .yajl_map_key = on_key,
        .yajl_end_map = on_close,
        .yajl_start_array = on_open,
        .yajl_end_array = on_close,
    };
    if (split_lists(json, ret))
        return NULL;
    json_members_done(ret);
    Splitter splitter = {.parser.json = json, .members = ret};
    Error *error = json_parse(&splitter.parser, &CALLBACKS, &splitter);
    free(splitter.key);
    return error;
}

void json_members_done(JsonMembers *members) {
    for (size_t i = 0; i < members->count; i++)
        free(members->items[i].key);
    free(members->items);
    *members = (JsonMembers){0};
}

bool json_is_valid(Span text) {
    CLEANUP(json_members_done) JsonMembers members = {0};
    Error *error = json_split((Json){text, text.data}, &members);
    bool valid = !error;
    error_free(error);
    return valid;
}

bool json_is_sequence(Span text) {
    size_t size = 0;
    while (size < text.size && text.data[size] != '\n' && text.data[size] != '\r')
        size++;
    if (size == text.size)
        return false;
    // As jq prints, each of them may take several lines.
    return json_is_valid((Span){text.data, size}) || memmem(text.data, text.size, "\n}\n{", 4);
}
