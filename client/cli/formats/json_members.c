#include "formats/json_members.h"

#include <ctype.h>
#include <string.h>

enum {
    MAX_DEPTH = 300, // a tensor of the highest rank, in a request's body
};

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
