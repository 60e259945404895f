#include "formats/print.h"

#include <math.h>
#include <resolv.h>

#include "base/terminal.h"

enum {
    SUMMARY_MAX_ELEMENTS = 100, // larger tensors are abridged
    SUMMARY_EDGE_ITEMS = 3,     // at each end of an abridged axis
    SUMMARY_MAX_STRING = 200,   // bytes
    SUMMARY_INDENT = 2,
    NUMPY_MAX_ELEMENTS = 1000,
};

typedef struct Printer {
    FILE *out;
    const TF_Tensor *tensor;
    const ElementType *type;
    const char *elements;
    int rank;
    bool json;
    bool abridged;
    bool as_numpy; // no commas, and no indent
} Printer;

char *print_base64(Span bytes) {
    size_t size = bytes.size / 3 * 4 + 5;
    AUTO_FREE char *encoded = allocate(size, 1);
    b64_ntop((const unsigned char *)bytes.data, bytes.size, encoded, size);
    return format("{\"b64\":\"%s\"}", encoded);
}

static void print_string(const Printer *printer, Span text) {
    if (printer->json && text_is_utf8(text)) {
        text_print_json(printer->out, text);
    } else if (printer->json) {
        AUTO_FREE char *object = print_base64(text);
        fputs(object, printer->out);
    } else if (text.size <= SUMMARY_MAX_STRING) {
        text_print_quoted(printer->out, text);
    } else {
        text_print_quoted(printer->out, (Span){text.data, SUMMARY_MAX_STRING});
        fprintf(printer->out, "... (%zu bytes)", text.size);
    }
}

static void print_real(const Printer *printer, const char *lead, long double value) {
    if (*lead)
        fputs(lead, printer->out);
    if (printer->json && !isfinite(value))
        fprintf(printer->out, "\"%s\"", real_format(printer->type, value).text);
    else
        fputs(real_format(printer->type, value).text, printer->out);
}

static void print_element(const Printer *printer, size_t index) {
    if (printer->type->kind == KIND_STRING) {
        print_string(printer, tensor_string(printer->tensor, index));
        return;
    }
    Number value = number_load(printer->type, printer->elements + index * printer->type->size);
    if (printer->type->kind != KIND_COMPLEX) {
        print_real(printer, "", value.real);
    } else if (printer->json) {
        print_real(printer, "{\"real\":", value.real);
        print_real(printer, ",\"imag\":", value.imag);
        putc('}', printer->out);
    } else {
        print_real(printer, "", value.real);
        print_real(printer, value.imag < 0 ? "-" : "+", fabsl(value.imag));
        putc('i', printer->out);
    }
}

static void print_separator(const Printer *printer, int axis) {
    if (printer->json)
        putc(',', printer->out);
    else if (axis == printer->rank - 1)
        fputs(printer->as_numpy ? " " : ", ", printer->out);
    else if (printer->as_numpy)
        fprintf(printer->out, "\n%s%*s", axis < printer->rank - 2 ? "\n" : "", axis + 1, "");
    else
        fprintf(printer->out, ",\n%*s", SUMMARY_INDENT + axis + 1, "");
}

// Prints number `index` of the arrays that start at `axis`.
static void print_array(const Printer *printer, int axis, size_t index) {
    if (axis == printer->rank) {
        print_element(printer, index);
        return;
    }
    size_t size = (size_t)TF_Dim(printer->tensor, axis);
    // Only the last two axes show several items at each end, so that the summary fits a screen.
    size_t edge = axis >= printer->rank - 2 ? SUMMARY_EDGE_ITEMS : 1;
    putc('[', printer->out);
    for (size_t i = 0; i < size; i++) {
        if (i > 0)
            print_separator(printer, axis);
        if (printer->abridged && i == edge && size > 2 * edge + 1) {
            fputs("...", printer->out);
            i = size - edge - 1;
        } else {
            print_array(printer, axis + 1, index * size + i);
        }
    }
    putc(']', printer->out);
}

static void print_range(const Printer *printer) {
    long double min = INFINITY;
    long double max = -INFINITY;
    long double sum = 0;
    size_t min_index = 0;
    size_t max_index = 0;
    size_t nans = 0;
    size_t count = tensor_count(printer->tensor);
    for (size_t i = 0; i < count; i++) {
        long double value =
            number_load(printer->type, printer->elements + i * printer->type->size).real;
        nans += isnan(value) != 0;
        sum += value;
        if (value < min)
            min = value, min_index = i;
        if (value > max)
            max = value, max_index = i;
    }
    fprintf(printer->out, "%*s", SUMMARY_INDENT, "");
    if (nans > 0)
        fprintf(printer->out, "%zu of %zu elements are NaN\n", nans, count);
    else
        fprintf(printer->out, "min %s (element %zu), max %s (element %zu), mean %.6Lg\n",
                real_format(printer->type, min).text, min_index,
                real_format(printer->type, max).text, max_index, sum / (long double)count);
}

static Printer printer_for(FILE *out, const TF_Tensor *tensor, bool json) {
    return (Printer){out, tensor, tensor_type(tensor), TF_TensorData(tensor), TF_NumDims(tensor),
                     json};
}

void print_tensor_json(FILE *out, const TF_Tensor *tensor, int64_t row) {
    Printer printer = printer_for(out, tensor, true);
    print_array(&printer, row == WHOLE ? 0 : 1, row == WHOLE ? 0 : (size_t)row);
}

void print_results_json(FILE *out, const Results *results, int64_t row) {
    putc('{', out);
    for (size_t i = 0; i < results->count; i++) {
        if (i > 0)
            putc(',', out);
        text_print_json(out, span_of(results->items[i].name));
        putc(':', out);
        print_tensor_json(out, results->items[i].value, row);
    }
    putc('}', out);
}

void print_numbers(FILE *out, const TF_Tensor *tensor, size_t first, size_t count, char separator) {
    Printer printer = printer_for(out, tensor, false);
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            putc(separator, out);
        print_element(&printer, first + i);
    }
}

void print_tensor_as_numpy(FILE *out, const TF_Tensor *tensor) {
    Printer printer = printer_for(out, tensor, false);
    printer.abridged = tensor_count(tensor) > NUMPY_MAX_ELEMENTS;
    printer.as_numpy = true;
    print_array(&printer, 0, 0);
    putc('\n', out);
}

void print_tensor_summary(FILE *out, const char *name, const TF_Tensor *tensor) {
    Printer printer = printer_for(out, tensor, false);
    printer.abridged = tensor_count(tensor) > SUMMARY_MAX_ELEMENTS;
    AUTO_FREE char *safe_name = text_escape(name);
    Shape shape = shape_of(tensor);
    AUTO_FREE char *sizes = shape_format(&shape);
    fprintf(out, "%s%s%s: %s %s\n", style(out, STYLE_BOLD), safe_name, style(out, STYLE_PLAIN),
            printer.type->name, sizes);
    if (tensor_count(tensor) == 0)
        return;
    fprintf(out, "%*s", SUMMARY_INDENT, "");
    print_array(&printer, 0, 0);
    putc('\n', out);
    if (printer.abridged && printer.type->kind != KIND_STRING && printer.type->kind != KIND_COMPLEX)
        print_range(&printer);
}
