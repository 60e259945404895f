// Writing tensors as text.
#include <inttypes.h>
#include <stdio.h>

#include "ops/array/real.h"
#include "ops/text/composer.h"
#include "ops/text/number.h"
#include "ops/text/strings.h"

enum {
    MAX_FIELD = 1 << 20 // as a width or a precision
};

// A printf format that takes a width, a precision and one value.
typedef struct Field {
    char format[sizeof "%0*.*lld"];
    int width;
    int precision;
} Field;

static const char *conversion_for(DType dtype, bool scientific, bool shortest) {
    switch (dtype_class(dtype)) {
    case CLASS_SIGNED:
        return "lld";
    case CLASS_UNSIGNED:
        return "llu";
    case CLASS_FLOAT:
    case CLASS_COMPLEX:
        return shortest ? "g" : scientific ? "e" : "f";
    case CLASS_BOOL:
    case CLASS_STRING:
        return "s";
    default:
        return NULL;
    }
}

static Status *prepare_as_string(Preparation *preparation) {
    const Attrs *attrs = preparation->attrs;
    DType dtype = preparation->in[0]->dtype;
    bool scientific = attr_bool(attrs, "scientific"), shortest = attr_bool(attrs, "shortest");
    int64_t width = attr_int(attrs, "width"), precision = attr_int(attrs, "precision");
    const char *fill = attr_string(attrs, "fill");
    const char *conversion = conversion_for(dtype, scientific, shortest);
    if (!conversion)
        return unsupported_dtype(dtype);
    bool is_real = dtype_class(dtype) == CLASS_FLOAT || dtype_class(dtype) == CLASS_COMPLEX;
    if (!is_real && dtype != DT_STRING && (scientific || shortest || precision >= 0))
        return status_invalid("%s has no notation or precision to choose", dtype_name(dtype));
    if (scientific && shortest)
        return status_invalid("the notation cannot be both scientific and shortest");
    if (strlen(fill) > 1 || !strchr(" +-0#", *fill))
        return status_invalid("the fill must be one of ' ', '+', '-', '0' and '#'");
    if (width > MAX_FIELD || precision > MAX_FIELD)
        return status_invalid("the width and the precision can be at most %d", MAX_FIELD);
    Field *field = preparation->state;
    *field = (Field){.width = (int)max64(width, 0), .precision = (int)max64(precision, -1)};
    snprintf(field->format, sizeof field->format, "%%%s*.*%s", fill, conversion);
    return NULL;
}

// Element `i` of a tensor that is not complex. The format is one that `prepare` has vetted.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
static void write_field(Composer *composer, const Field *field, const Tensor *tensor, int64_t i) {
    if (tensor->dtype == DT_STRING) {
        const TString *string = tensor_at(tensor, i);
        if (field->width == 0)
            composer_append(composer, string);
        else
            composer_printf(composer, field->format, field->width,
                            (int)min64((int64_t)string->size, INT32_MAX),
                            string->size ? string->data : "");
    } else if (tensor->dtype == DT_BOOL) {
        composer_printf(composer, "%s", tensor_int(tensor, i) ? "true" : "false");
    } else if (dtype_class(tensor->dtype) == CLASS_FLOAT) {
        composer_printf(composer, field->format, field->width, field->precision,
                        tensor_real(tensor, i));
    } else {
        composer_printf(composer, field->format, field->width, -1,
                        (long long)tensor_int(tensor, i));
    }
}
#pragma GCC diagnostic pop

static Status *run_as_string(Call *call) {
    const Tensor *input = call->in[0];
    const Tensor parts = {input->dtype == DT_COMPLEX64 ? DT_FLOAT : DT_DOUBLE, input->data};
    CLEANUP(composer_done) Composer composer = composer_for(call, 0);
    for (int64_t i = 0, count = tensor_count(input); i < count; i++) {
        if (dtype_class(input->dtype) == CLASS_COMPLEX) {
            composer_bytes(&composer, "(", 1);
            write_field(&composer, call->state, &parts, 2 * i);
            composer_bytes(&composer, ",", 1);
            write_field(&composer, call->state, &parts, 2 * i + 1);
            composer_bytes(&composer, ")", 1);
        } else {
            write_field(&composer, call->state, input, i);
        }
        TRY(composer_next(&composer));
    }
    return composer_finish(&composer);
}

static void write_quoted(Composer *composer, const TString *string) {
    static const char special[] = "\n\r\t\"'\\", letters[] = "nrt\"'\\";
    composer_bytes(composer, "\"", 1);
    for (size_t i = 0; i < string->size; i++) {
        uint8_t byte = (uint8_t)string->data[i];
        const char *found = memchr(special, byte, sizeof special - 1);
        if (found || byte < ' ' || byte == 0x7f)
            composer_printf(composer, found ? "\\%c" : "\\%03o",
                            found ? letters[found - special] : byte);
        else
            composer_bytes(composer, &byte, 1);
    }
    composer_bytes(composer, "\"", 1);
}

static Status *write_element(Composer *composer, const Tensor *tensor, int64_t i) {
    DTypeClass class = dtype_class(tensor->dtype);
    if (class == CLASS_STRING)
        write_quoted(composer, tensor_at(tensor, i));
    else if (class == CLASS_FLOAT)
        composer_printf(composer, "%s", real_text(tensor_real(tensor, i), tensor->dtype).text);
    else if (class == CLASS_SIGNED)
        composer_printf(composer, "%" PRId64, tensor_int(tensor, i));
    else if (class == CLASS_UNSIGNED || class == CLASS_BOOL)
        composer_printf(composer, "%" PRIu64, (uint64_t)tensor_int(tensor, i));
    else
        return unsupported_dtype(tensor->dtype);
    return NULL;
}

// Shows `edge` items at each end of an axis, nested as NumPy prints them.
static Status *summarize(Composer *composer, const Tensor *tensor, int axis, int64_t index,
                         int64_t edge) {
    int rank = tensor->shape.rank;
    if (axis == rank)
        return write_element(composer, tensor, index);
    int64_t length = tensor->shape.dims[axis];
    composer_bytes(composer, "[", 1);
    for (int64_t i = 0; i < length; i++) {
        if (i > 0 || edge == 0) {
            for (int k = axis + 1; k < rank; k++)
                composer_bytes(composer, "\n", 1);
            composer_printf(composer, "%*s", axis == rank - 1 ? 1 : axis + 1, "");
        }
        if (i == edge && length - edge > edge) {
            composer_bytes(composer, "...", 3);
            i = length - edge - 1;
        } else {
            TRY(summarize(composer, tensor, axis + 1, index * length + i, edge));
        }
    }
    composer_bytes(composer, "]", 1);
    return composer_check(composer);
}

// TensorFlow shows no complex numbers, only a mark for each of the first few.
static void summarize_complex(Composer *composer, const Tensor *tensor, int64_t shown) {
    bool has_brackets = tensor->shape.rank > 0;
    composer_bytes(composer, "[", has_brackets);
    for (int64_t i = 0; i < shown; i++)
        composer_printf(composer, "%s", i > 0 ? " ?" : "?");
    if (shown < tensor_count(tensor))
        composer_bytes(composer, "...", 3);
    composer_bytes(composer, "]", has_brackets);
}

static Status *run_format(Call *call) {
    TString rest = attr_text(call->attrs, "template"), mark = attr_text(call->attrs, "placeholder");
    int64_t edge = attr_int(call->attrs, "summarize");
    CLEANUP(composer_done) Composer composer = composer_for(call, 0);
    for (int i = 0; i <= call->in_count; i++) {
        const char *found =
            rest.size && mark.size ? memmem(rest.data, rest.size, mark.data, mark.size) : NULL;
        if ((found != NULL) != (i < call->in_count))
            return status_invalid("the template must have %d placeholders", call->in_count);
        if (!found)
            break;
        size_t size = (size_t)(found - rest.data);
        composer_bytes(&composer, rest.data, size);
        int64_t count = tensor_count(call->in[i]), shown = edge < 0 ? count : min64(edge, count);
        if (dtype_class(call->in[i]->dtype) == CLASS_COMPLEX)
            summarize_complex(&composer, call->in[i], shown);
        else if (count > 0 || call->in[i]->dtype != DT_BOOL) // TensorFlow omits even the brackets
            TRY(summarize(&composer, call->in[i], 0, 0, shown));
        rest = substring(&rest, size + mark.size, rest.size);
    }
    composer_append(&composer, &rest);
    TRY(composer_next(&composer));
    return composer_finish(&composer);
}

const Op string_format_ops[] = {
    {"AsString", infer_unchanged, run_as_string, .prepare = prepare_as_string,
     .state_size = sizeof(Field)},
    {"StringFormat", infer_scalars, run_format},
    {0},
};
