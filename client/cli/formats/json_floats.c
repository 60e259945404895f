#include "formats/json_floats.h"

#include <string.h>

#include "values/decimal.h"

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

// JSON forbids +1, .5, 1. and 01, which a table may have. `number` ends before its text does.
static bool is_strict(Span number) {
    const char *c = number.data + (number.data[0] == '-');
    if (!is_digit(*c) || (*c == '0' && is_digit(c[1])))
        return false;
    while (is_digit(*c))
        c++;
    return *c != '.' || is_digit(c[1]);
}

static int64_t count_items(Span list) {
    int64_t count = 1;
    const char *end = list.data + list.size;
    for (const char *c = list.data; (c = memchr(c, ',', (size_t)(end - c))); c++)
        count++;
    return count;
}

static bool read_items(Span list, float *ret) {
    const char *end = list.data + list.size;
    for (const char *start = list.data, *stop = NULL; stop != end; start = stop + 1) {
        stop = memchr(start, ',', (size_t)(end - start));
        stop = stop ? stop : end;
        start += *start == ' ';
        Span number = {start, (size_t)(stop - start)};
        if (!is_strict(number) || !decimal_to_float(number, '.', ret++))
            return false;
    }
    return true;
}

TF_Tensor *json_read_floats(Span text) {
    Shape shape;
    for (shape.rank = 0; shape.rank < MAX_RANK && text.size > 2 && text.data[0] == '[' &&
                         text.data[text.size - 1] == ']';) {
        shape.dims[shape.rank++] = 1;
        text = (Span){text.data + 1, text.size - 2};
    }
    if (shape.rank == 0 || memchr(text.data, '[', text.size))
        return NULL;
    shape.dims[shape.rank - 1] = count_items(text);
    AUTO_TENSOR TF_Tensor *tensor = tensor_new(element_type(TF_FLOAT), &shape);
    return read_items(text, TF_TensorData(tensor)) ? take(&tensor) : NULL;
}
