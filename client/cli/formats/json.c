// The text is parsed twice, to learn the shape and then to fill the tensor, so no tree is built.
// YAJL hands over numbers as text, which keeps 64-bit integers exact.
#include "formats/json.h"

#include <resolv.h>
#include <string.h>

#include "formats/json_floats.h"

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
    JsonParser parser;
} Reader;

// The callbacks return false to stop the parser.

static bool stop(Reader *reader, Error *error) {
    reader->parser.error = error;
    return false;
}

static bool stop_unexpected(Reader *reader, const char *what) {
    return stop(reader, error_bad_input("expected %s, got %s", reader->type->name, what));
}

static bool stop_at_object(Reader *reader) {
    stop_unexpected(reader, "a JSON object");
    error_hint(reader->parser.error,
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

static bool stop_at_misfit(Reader *reader, Span text) {
    AUTO_FREE char *copy = span_copy(text);
    return stop(reader, error_bad_input("%.40s does not fit in %s", copy, reader->type->name));
}

static bool put_number(Reader *reader, long double real, Span text) {
    if (reader->type->kind == KIND_STRING) {
        AUTO_FREE char *copy = span_copy(text);
        return stop_unexpected(reader, copy);
    }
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

static int on_null(void *reader) {
    return stop_unexpected(reader, "null");
}

static int on_boolean(void *reader, int value) {
    return put_number(reader, value, span_of(value ? "true" : "false"));
}

static int on_number(void *context, const char *digits, size_t size) {
    Reader *reader = context;
    Span text = {digits, size};
    long double value = 0;
    if (reader->tensor && !real_parse(reader->type, text, &value))
        return stop_at_misfit(reader, text);
    return put_number(reader, value, text);
}

// JavaScript and protobuf write a 64-bit integer as a string, since a double cannot hold it.
static bool is_quoted_integer(const ElementType *type, Span text) {
    if (type->dtype != TF_INT64 && type->dtype != TF_UINT64)
        return false;
    AUTO_FREE char *digits = span_copy(span_after(text, span_starts_with(text, "-")));
    return *digits && strspn(digits, "0123456789") == text.size - (text.data[0] == '-');
}

static int on_string(void *context, const unsigned char *bytes, size_t size) {
    Reader *reader = context;
    Span text = {(const char *)bytes, size};
    if (reader->type->kind != KIND_STRING) {
        double value;
        if (json_not_finite(text, &value))
            return put_number(reader, value, text);
        if (is_quoted_integer(reader->type, text))
            return on_number(reader, text.data, size);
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

static Error *parse(Reader *reader, Json json) {
    reader->element_count = 0;
    reader->parser = (JsonParser){.json = json, .has_strings = reader->type->kind == KIND_STRING};
    return json_parse(&reader->parser, &CALLBACKS, reader);
}

Error *json_read(Json json, const ElementType *type, TF_Tensor **ret) {
    if (type->dtype == TF_FLOAT && (*ret = json_read_floats(json.text)))
        return NULL;
    Reader reader = {.type = type, .shape.rank = UNKNOWN};
    for (int i = 0; i < MAX_RANK; i++)
        reader.shape.dims[i] = UNKNOWN;
    TRY(parse(&reader, json));
    AUTO_TENSOR TF_Tensor *tensor = reader.tensor = tensor_new(type, &reader.shape);
    TRY(parse(&reader, json));
    *ret = take(&tensor);
    return NULL;
}

static bool can_read(Json json, int dtype) {
    AUTO_TENSOR TF_Tensor *tensor = NULL;
    Error *error = json_read(json, element_type(dtype), &tensor);
    error_free(error);
    return tensor != NULL;
}

const ElementType *json_natural_type(Json json) {
    AUTO_FREE char *text = span_copy(json.text);
    char first = text[strspn(text, "[ \t\r\n")];
    if ((first == 't' || first == 'f') && can_read(json, TF_BOOL))
        return element_type(TF_BOOL);
    if (!strpbrk(text, ".eENI\""))
        return element_type(can_read(json, TF_INT64) ? TF_INT64 : TF_UINT64);
    if (!strchr(text, '"') || can_read(json, TF_DOUBLE))
        return element_type(TF_DOUBLE);
    return element_type(can_read(json, TF_COMPLEX128) ? TF_COMPLEX128 : TF_STRING);
}
