// The text is parsed twice, to learn the shape and then to fill the tensor, so no tree is built.
// YAJL hands over numbers as text, which keeps 64-bit integers exact.
#include "formats/json.h"

#include <ctype.h>
#include <math.h>
#include <resolv.h>
#include <string.h>
#include <yajl/yajl_parse.h>

// The members of an object that stands for one element.
typedef enum Member {
    MEMBER_B64 = 1,
    MEMBER_REAL = 2,
    MEMBER_IMAG = 4,
} Member;

typedef struct Reader {
    const ElementType *type;
    Shape shape;
    TF_Tensor *tensor; // NULL while learning the shape
    size_t element_count;
    int depth;
    int64_t items[MAX_RANK]; // so far, in each open array
    bool in_object;
    Member member; // whose value comes next
    unsigned members_seen;
    Error *error;
} Reader;

// The callbacks return false to stop the parser.

static bool stop(Reader *reader, Error *error) {
    reader->error = error;
    return false;
}

static bool stop_unexpected(Reader *reader, const char *what) {
    return stop(reader, error_bad_input("expected %s, got %s", reader->type->name, what));
}

static bool stop_at_object(Reader *reader) {
    stop_unexpected(reader, "a JSON object");
    error_hint(reader->error,
               "give one input's value alone, such as [[1, 2]]; the only objects are "
               "{\"b64\": ...} and {\"real\": ..., \"imag\": ...}");
    return false;
}

static bool stop_at_uneven_nesting(Reader *reader) {
    return stop(reader, error_bad_input("expected every element inside %d levels of arrays",
                                        reader->shape.rank));
}

static void count_item(Reader *reader) {
    if (reader->depth > 0)
        reader->items[reader->depth - 1]++;
}

static bool start_element(Reader *reader) {
    if (reader->in_object)
        return true;
    if (reader->shape.rank == UNKNOWN)
        reader->shape.rank = reader->depth;
    if (reader->depth != reader->shape.rank)
        return stop_at_uneven_nesting(reader);
    count_item(reader);
    reader->element_count++;
    return true;
}

static void *current_element(const Reader *reader) {
    return tensor_element(reader->tensor, reader->element_count - 1);
}

static bool stop_at_misfit(Reader *reader, const char *text) {
    return stop(reader, error_bad_input("%.40s does not fit in %s", text, reader->type->name));
}

static bool put_number(Reader *reader, long double real, const char *text) {
    if (reader->type->kind == KIND_STRING)
        return stop_unexpected(reader, text);
    if (!start_element(reader))
        return false;
    if (!reader->tensor)
        return true;
    Number value = number_load(reader->type, current_element(reader));
    *(reader->in_object && reader->member == MEMBER_IMAG ? &value.imag : &value.real) = real;
    return number_store(reader->type, value, current_element(reader)) ||
           stop_at_misfit(reader, text);
}

static bool put_base64(Reader *reader, const char *text, size_t size) {
    AUTO_FREE char *encoded = allocated(strndup(text, size));
    AUTO_FREE unsigned char *bytes = allocate(size + 1, 1);
    int length = strlen(encoded) == size ? b64_pton(encoded, bytes, size + 1) : -1;
    if (length < 0)
        return stop(reader, error_bad_input("expected padded base64, got \"%.40s\"", encoded));
    TF_StringCopy(current_element(reader), (const char *)bytes, (size_t)length);
    return true;
}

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

static int on_null(void *reader) {
    return stop_unexpected(reader, "null");
}

static int on_boolean(void *reader, int value) {
    return put_number(reader, value, value ? "true" : "false");
}

static int on_number(void *context, const char *digits, size_t size) {
    Reader *reader = context;
    AUTO_FREE char *text = allocated(strndup(digits, size));
    long double value = 0;
    if (reader->tensor && !real_parse(reader->type, text, &value))
        return stop_at_misfit(reader, text);
    return put_number(reader, value, text);
}

static int on_string(void *context, const unsigned char *bytes, size_t size) {
    Reader *reader = context;
    Span text = {(const char *)bytes, size};
    if (reader->type->kind != KIND_STRING) {
        for (int i = 0; NOT_FINITE[i].bare; i++)
            if (span_equals(text, NOT_FINITE[i].bare))
                return put_number(reader, NOT_FINITE[i].value, NOT_FINITE[i].bare);
        AUTO_FREE char *what = format("the string \"%.*s\"", size < 40 ? (int)size : 40, text.data);
        return stop_unexpected(reader, what);
    }
    if (!start_element(reader))
        return false;
    if (reader->tensor && reader->in_object)
        return put_base64(reader, text.data, size);
    if (reader->tensor)
        TF_StringCopy(current_element(reader), text.data, size);
    return true;
}

static unsigned members_of(const ElementType *type) {
    return type->kind == KIND_STRING    ? MEMBER_B64
           : type->kind == KIND_COMPLEX ? MEMBER_REAL | MEMBER_IMAG
                                        : 0;
}

static int on_start_object(void *context) {
    Reader *reader = context;
    if (reader->in_object || !members_of(reader->type))
        return stop_at_object(reader);
    if (!start_element(reader))
        return false;
    reader->in_object = true;
    reader->members_seen = 0;
    return true;
}

static int on_key(void *context, const unsigned char *bytes, size_t size) {
    Reader *reader = context;
    Span key = {(const char *)bytes, size};
    reader->member = span_equals(key, "b64")    ? MEMBER_B64
                     : span_equals(key, "real") ? MEMBER_REAL
                     : span_equals(key, "imag") ? MEMBER_IMAG
                                                : 0;
    if (!(reader->member & members_of(reader->type) & ~reader->members_seen))
        return stop_at_object(reader);
    reader->members_seen |= reader->member;
    return true;
}

static int on_end_object(void *context) {
    Reader *reader = context;
    reader->in_object = false;
    return reader->members_seen == members_of(reader->type) || stop_at_object(reader);
}

static int on_start_array(void *context) {
    Reader *reader = context;
    if (reader->in_object)
        return stop_at_object(reader);
    if (reader->depth == reader->shape.rank)
        return stop_at_uneven_nesting(reader);
    if (reader->depth == MAX_RANK)
        return stop(reader, error_bad_input("arrays nest more than %d deep", MAX_RANK));
    count_item(reader);
    reader->items[reader->depth++] = 0;
    return true;
}

static int on_end_array(void *context) {
    Reader *reader = context;
    if (reader->shape.rank == UNKNOWN)
        reader->shape.rank = reader->depth;
    int64_t items = reader->items[--reader->depth];
    int64_t *expected = &reader->shape.dims[reader->depth];
    if (*expected != UNKNOWN && *expected != items)
        return stop(reader, error_bad_input("expected %lld items as in the rows before, got %lld",
                                            (long long)*expected, (long long)items));
    *expected = items;
    return true;
}

static const yajl_callbacks CALLBACKS = {
    .yajl_null = on_null,
    .yajl_boolean = on_boolean,
    .yajl_number = on_number,
    .yajl_string = on_string,
    .yajl_start_map = on_start_object,
    .yajl_map_key = on_key,
    .yajl_end_map = on_end_object,
    .yajl_start_array = on_start_array,
    .yajl_end_array = on_end_array,
};

// The size of the text before the first bare NaN or infinity, and which that is, if there is one.
static size_t find_not_finite(Span text, int *ret_which) {
    bool in_string = false;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (c == '"')
            in_string = !in_string;
        else if (in_string)
            i += c == '\\';
        else if (c == 'N' || c == 'I' || c == '-')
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
// Leaves in `text` what the parser did not reach.
static bool feed_all(yajl_handle parser, Span *text, bool numeric) {
    for (;;) {
        int which = 0;
        size_t size = numeric ? find_not_finite(*text, &which) : text->size;
        bool parsed = feed(parser, (Span){text->data, size});
        *text = span_after(*text, parsed ? size : yajl_get_bytes_consumed(parser));
        if (!parsed)
            return false;
        if (text->size == 0)
            return yajl_complete_parse(parser) == yajl_status_ok;
        if (!feed(parser, span_of(NOT_FINITE[which].quoted)))
            return false;
        *text = span_after(*text, strlen(NOT_FINITE[which].bare));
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

static Error *syntax_error(yajl_handle parser, const ElementType *type, Span parsed) {
    const char *mistake = common_mistake(parsed);
    if (mistake)
        return error_bad_input("not JSON: %s", mistake);
    char *reason = allocated(yajl_get_error(parser, 0, NULL, 0));
    const char *colon = strstr(reason, ": "); // after the kind of error
    const char *start = colon ? colon + 2 : reason;
    Error *error = error_bad_input("not JSON: %.*s", (int)strcspn(start, ".\n"), start);
    yajl_free_error(parser, (unsigned char *)reason);
    return error_hint(error, "a value is JSON such as %s, or @FILE for a .npy or JSON file",
                      type->kind == KIND_STRING ? "'[\"some text\"]'" : "'[[1, 2], [3, 4]]'");
}

static Error *prefix_position(Error *error, Span before) {
    size_t line = 1;
    size_t column = 0;
    for (size_t i = 0; i < before.size; i++, column++) {
        if (i > 0 && before.data[i - 1] == '\n') {
            line++;
            column = 0;
        }
    }
    return error_prefix(error, "line %zu, column %zu", line, column ? column : 1);
}

static Error *parse(Reader *reader, Span text) {
    yajl_handle parser = allocated(yajl_alloc(&CALLBACKS, NULL, reader));
    Span rest = text;
    reader->element_count = 0;
    bool valid = feed_all(parser, &rest, reader->type->kind != KIND_STRING);
    Span parsed = {text.data, text.size - rest.size};
    if (!valid && !reader->error)
        reader->error = syntax_error(parser, reader->type, parsed);
    yajl_free(parser);
    return valid ? NULL : prefix_position(reader->error, parsed);
}

// 'H' or 'L' if `text` starts with the escape of a high or a low surrogate.
static char surrogate_at(Span text) {
    if (text.size < strlen("\\uD800") || strncasecmp(text.data, "\\uD", 3) != 0 ||
        text.data[1] != 'u' || !isxdigit((unsigned char)text.data[3]) || text.data[3] < '8')
        return 0;
    return tolower((unsigned char)text.data[3]) < 'c' ? 'H' : 'L';
}

// YAJL would quietly turn half of a surrogate pair into other text.
static Error *check_surrogates(Span text) {
    const size_t escape_size = strlen("\\uD800");
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] != '\\')
            continue;
        char half = surrogate_at(span_after(text, i));
        if (half == 'H' && surrogate_at(span_after(text, i + escape_size)) == 'L')
            i += escape_size;
        else if (half)
            return prefix_position(
                error_bad_input("%.6s is half of a surrogate pair", text.data + i),
                (Span){text.data, i + 1});
        i++;
    }
    return NULL;
}

Error *json_read(Span text, const ElementType *type, TF_Tensor **ret) {
    AUTO_FREE char *utf8 = NULL;
    if (span_starts_with(text, "\xff\xfe") || span_starts_with(text, "\xfe\xff")) {
        utf8 = text_to_utf8("UTF-16", text, &text.size);
        text.data = utf8;
    } else if (span_starts_with(text, "\xef\xbb\xbf")) {
        text = span_after(text, 3);
    }
    if (!text.data || !text_is_utf8(text) || memchr(text.data, '\0', text.size))
        return error_hint(error_bad_input("expected .npy or JSON, got neither, or text that is not "
                                          "UTF-8"),
                          "save the value with numpy.save, or as JSON in UTF-8");
    TRY(check_surrogates(text));

    Reader reader = {.type = type, .shape.rank = UNKNOWN};
    for (int i = 0; i < MAX_RANK; i++)
        reader.shape.dims[i] = UNKNOWN;
    TRY(parse(&reader, text));
    AUTO_TENSOR TF_Tensor *tensor = reader.tensor = tensor_new(type, &reader.shape);
    TRY(parse(&reader, text));
    *ret = take(&tensor);
    return NULL;
}
