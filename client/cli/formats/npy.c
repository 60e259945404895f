// A file is the magic string, two version bytes, the header's length, the header (a Python dict
// literal) and the elements.
#include "formats/npy.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

static const char MAGIC[] = "\x93NUMPY";

enum {
    MAGIC_SIZE = sizeof MAGIC - 1,
    LENGTH_OFFSET = MAGIC_SIZE + 2,
    DATA_ALIGNMENT = 64,
    NATIVE_ORDER = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>',
};

typedef struct Header {
    const ElementType *type;
    size_t item_size;
    char byte_order;
    bool unicode;
    bool fortran_order;
    Shape shape;
} Header;

// The header's syntax. Each function consumes what it accepts.

static void skip_space(Span *text) {
    while (text->size > 0 && isspace((unsigned char)text->data[0]))
        *text = span_after(*text, 1);
}

static bool accept_token(Span *text, const char *token) {
    skip_space(text);
    if (!span_starts_with(*text, token))
        return false;
    *text = span_after(*text, strlen(token));
    return true;
}

static bool accept_string(Span *text, Span *ret) {
    if (!accept_token(text, "'") && !accept_token(text, "\""))
        return false;
    const char *end = memchr(text->data, text->data[-1], text->size);
    if (!end)
        return false;
    *ret = (Span){text->data, (size_t)(end - text->data)};
    *text = span_after(*text, ret->size + 1);
    return true;
}

static bool accept_size(Span *text, int64_t *ret) {
    skip_space(text);
    size_t length = 0;
    for (*ret = 0; length < text->size && isdigit((unsigned char)text->data[length]); length++)
        if (__builtin_mul_overflow(*ret, 10, ret) ||
            __builtin_add_overflow(*ret, text->data[length] - '0', ret))
            return false;
    *text = span_after(*text, length);
    return length > 0;
}

static bool accept_bool(Span *text, bool *ret) {
    *ret = accept_token(text, "True");
    return *ret || accept_token(text, "False");
}

static bool accept_shape(Span *text, Shape *ret) {
    if (!accept_token(text, "("))
        return false;
    for (ret->rank = 0; !accept_token(text, ")");) {
        if (ret->rank == MAX_RANK || !accept_size(text, &ret->dims[ret->rank++]))
            return false;
        accept_token(text, "L"); // from Python 2
        if (!accept_token(text, ","))
            return accept_token(text, ")");
    }
    return true;
}

// Reads a type string such as "<f4" or "|S12".
static Error *parse_type(Span name, Header *header) {
    Span rest = name;
    header->byte_order = NATIVE_ORDER;
    if (accept_token(&rest, "<") || accept_token(&rest, ">"))
        header->byte_order = rest.data[-1];
    else if (!accept_token(&rest, "|"))
        accept_token(&rest, "=");
    if (accept_token(&rest, "O"))
        return error_hint(error_bad_input("the array holds pickled Python objects"),
                          "save it with a plain dtype, such as array.astype(str)");

    int kind = rest.size > 0 ? rest.data[0] : 0;
    rest = span_after(rest, kind != 0);
    int64_t size;
    if (accept_size(&rest, &size) && rest.size == 0 && size > 0 && size <= INT32_MAX) {
        header->unicode = kind == 'U';
        header->item_size = (size_t)size * (header->unicode ? 4 : 1);
        header->type = header->unicode || kind == KIND_STRING
                           ? element_type(TF_STRING)
                           : element_type_find((Kind)kind, (size_t)size);
    }
    if (header->type)
        return NULL;
    return error_hint(error_bad_input("no tensor has the dtype '%.*s'", (int)name.size, name.data),
                      "save the array as numbers of up to 64 bits, booleans or strings");
}

static Error *parse_header(Span text, Header *ret) {
    Span type = {0};
    bool has_order = false;
    bool has_shape = false;
    bool valid = accept_token(&text, "{");
    for (Span key; valid && accept_string(&text, &key); accept_token(&text, ",")) {
        valid = accept_token(&text, ":");
        if (valid && span_equals(key, "descr") && accept_token(&text, "["))
            return error_hint(error_bad_input("the array has named fields"),
                              "save each field as an array of its own");
        if (span_equals(key, "descr"))
            valid = valid && accept_string(&text, &type);
        else if (span_equals(key, "fortran_order"))
            valid = has_order = valid && accept_bool(&text, &ret->fortran_order);
        else
            valid = has_shape =
                valid && span_equals(key, "shape") && accept_shape(&text, &ret->shape);
    }
    valid = valid && accept_token(&text, "}");
    skip_space(&text);
    if (!valid || text.size > 0 || !type.data || !has_order || !has_shape)
        return error_bad_input("the .npy header is malformed: expected a dict of descr, "
                               "fortran_order and shape");
    return parse_type(type, ret);
}

// Reads everything before the elements, and leaves those in `file`.
static Error *read_header(Span *file, Header *ret) {
    const uint8_t *bytes = (const uint8_t *)file->data;
    size_t start = LENGTH_OFFSET + sizeof(uint32_t);
    size_t length = 0;
    if (file->size >= start) {
        int version = bytes[MAGIC_SIZE];
        if (version < 1 || version > 3)
            return error_bad_input("expected .npy version 1, 2 or 3, got %d", version);
        start = LENGTH_OFFSET + (version == 1 ? sizeof(uint16_t) : sizeof(uint32_t));
        for (size_t i = start; i-- > LENGTH_OFFSET;)
            length = length << 8 | bytes[i];
    }
    if (file->size < start || file->size - start < length)
        return error_bad_input("the .npy file is truncated: it ends inside its header");
    Span text = {file->data + start, length};
    *file = span_after(*file, start + length);
    return parse_header(text, ret);
}

static Error *check_data_size(const Header *header, size_t actual) {
    // Even beside a zero, the other sizes must have a product that a tensor can work with.
    int64_t size = (int64_t)header->item_size;
    bool empty = false;
    for (int i = 0; i < header->shape.rank; i++) {
        if (header->shape.dims[i] == 0)
            empty = true;
        else if (__builtin_mul_overflow(size, header->shape.dims[i], &size))
            return error_bad_input("the .npy header names an impossibly large shape");
    }
    size_t expected = empty ? 0 : (size_t)size;
    if (actual == expected)
        return NULL;
    AUTO_FREE char *shape = shape_format(&header->shape);
    return error_bad_input("the .npy file is %s: expected %zu bytes of data for %s %s, got %zu",
                           actual < expected ? "truncated" : "too long", expected,
                           header->type->name, shape, actual);
}

// Where the file has the element that is number `index` in row-major order.
static size_t stored_index(const Header *header, size_t index) {
    if (!header->fortran_order)
        return index;
    size_t stored = 0;
    for (int axis = header->shape.rank; axis-- > 0;) {
        size_t size = (size_t)header->shape.dims[axis];
        stored = stored * size + index % size;
        index /= size;
    }
    return stored;
}

static void read_number(const Header *header, const char *item, char *element) {
    // Part sizes are powers of two, so flipping an offset's low bits reverses each part.
    size_t flip = header->byte_order == NATIVE_ORDER ? 0 : element_part(header->type)->size - 1;
    for (size_t i = 0; i < header->item_size; i++)
        element[i] = item[i ^ flip];
    if (header->type->kind == KIND_BOOL)
        element[0] = (char)(element[0] != 0);
}

static bool read_string(const Header *header, const char *item, TF_TString *element) {
    Span text = {item, header->item_size};
    AUTO_FREE char *utf8 = NULL;
    if (header->unicode) {
        utf8 = text_to_utf8(header->byte_order == '<' ? "UTF-32LE" : "UTF-32BE", text, &text.size);
        if (!utf8)
            return false;
        text.data = utf8;
    }
    while (text.size > 0 && text.data[text.size - 1] == '\0')
        text.size--;
    TF_StringCopy(element, text.data, text.size);
    return true;
}

bool npy_detect(Span file) {
    return file.size > 0 &&
           memcmp(file.data, MAGIC, file.size < MAGIC_SIZE ? file.size : MAGIC_SIZE) == 0;
}

Error *npy_read(Span file, TF_Tensor **ret) {
    Header header = {0};
    TRY(read_header(&file, &header));
    TRY(check_data_size(&header, file.size));

    AUTO_TENSOR TF_Tensor *tensor = tensor_new(header.type, &header.shape);
    char *element = TF_TensorData(tensor);
    for (size_t i = 0, count = tensor_count(tensor); i < count; i++, element += header.type->size) {
        const char *item = file.data + stored_index(&header, i) * header.item_size;
        if (header.type->kind != KIND_STRING)
            read_number(&header, item, element);
        else if (!read_string(&header, item, (TF_TString *)element))
            return error_bad_input("string %zu is not valid Unicode", i);
    }
    *ret = take(&tensor);
    return NULL;
}

static void write_header(FILE *out, const TF_Tensor *tensor, Kind kind, size_t item_size) {
    int rank = TF_NumDims(tensor);
    AUTO_FREE char *sizes = NULL;
    for (int i = 0; i < rank; i++) {
        AUTO_FREE char *size = format("%" PRId64 "%s", TF_Dim(tensor, i), rank == 1 ? "," : "");
        join(&sizes, ", ", size);
    }
    AUTO_FREE char *dict = format("{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (%s), }",
                                  kind == KIND_STRING || item_size == 1 ? '|' : NATIVE_ORDER, kind,
                                  item_size, sizes ? sizes : "");
    int start = LENGTH_OFFSET + sizeof(uint16_t);
    int length = ((start + (int)strlen(dict)) / DATA_ALIGNMENT + 1) * DATA_ALIGNMENT - start;
    fprintf(out, "%s%c%c%c%c%-*s\n", MAGIC, 1, 0, length & 0xff, length >> 8, length - 1, dict);
}

static Error *write_strings(FILE *out, const TF_Tensor *tensor) {
    size_t count = tensor_count(tensor);
    size_t width = 1;
    for (size_t i = 0; i < count; i++) {
        Span text = tensor_string(tensor, i);
        if (text.size > 0 && text.data[text.size - 1] == '\0')
            return error_hint(
                error_new(EXIT_FAILED, "string %zu ends in a zero byte, which .npy would lose", i),
                "--json keeps every byte");
        width = text.size > width ? text.size : width;
    }
    write_header(out, tensor, KIND_STRING, width);
    for (size_t i = 0; i < count; i++) {
        Span text = tensor_string(tensor, i);
        fwrite(text.data, 1, text.size, out);
        for (size_t written = text.size; written < width; written++)
            putc('\0', out);
    }
    return NULL;
}

static void write_as_floats(FILE *out, const TF_Tensor *tensor) {
    write_header(out, tensor, KIND_FLOAT, sizeof(float));
    for (size_t i = 0; i < tensor_count(tensor); i++) {
        float value = (float)number_load(tensor_type(tensor), tensor_element(tensor, i)).real;
        fwrite(&value, sizeof value, 1, out);
    }
}

Error *npy_write(FILE *out, const TF_Tensor *tensor) {
    const ElementType *type = tensor_type(tensor);
    if (type->kind == KIND_STRING)
        return write_strings(out, tensor);
    if (type->dtype == TF_BFLOAT16) {
        write_as_floats(out, tensor);
    } else {
        write_header(out, tensor, type->kind, type->size);
        fwrite(TF_TensorData(tensor), type->size, tensor_count(tensor), out);
    }
    return NULL;
}
