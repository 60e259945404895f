#include "rows/cell.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "formats/json.h"
#include "values/decimal.h"

static const char DIGITS[] = "0123456789";

static bool read_word(Span cell, long double *ret) {
    static const struct {
        const char *word;
        double value;
    } WORDS[] = {{"true", 1},       {"false", 0},           {"nan", NAN},
                 {"inf", INFINITY}, {"infinity", INFINITY}, {NULL}};
    bool negative = span_starts_with(cell, "-");
    Span word = span_after(cell, negative || span_starts_with(cell, "+"));
    for (int i = 0; WORDS[i].word; i++) {
        *ret = negative ? -WORDS[i].value : WORDS[i].value;
        if (text_is_like(isfinite(*ret) ? cell : word, WORDS[i].word))
            return true;
    }
    return false;
}

bool cell_is_missing(Span cell) {
    static const char *const WORDS[] = {"", "NA", "N/A", "#N/A", "null", "None", NULL};
    for (const char *const *word = WORDS; *word; word++)
        if (text_is_like(span_trim(cell), *word))
            return true;
    return false;
}

bool cell_is_numeric(Span cell) {
    AUTO_FREE char *text = span_copy(span_trim(cell));
    const char *start = text + strspn(text, "+-.,($");
    long double value;
    return read_word(span_of(text), &value) ||
           (isdigit((unsigned char)*start) && !start[strspn(start, "0123456789+-.,eE%)' ")]);
}

// Whether `text` is a plain decimal number. Finds its mark, or NULL.
static bool find_mark(char *text, char **ret) {
    text += *text == '-' || *text == '+';
    size_t digits = strspn(text, DIGITS);
    char *rest = text + digits;
    *ret = *rest == '.' || *rest == ',' ? rest++ : NULL;
    digits += strspn(rest, DIGITS);
    rest += strspn(rest, DIGITS);
    if (*rest == 'e' || *rest == 'E') {
        rest += 1 + (rest[1] == '-' || rest[1] == '+');
        digits *= isdigit((unsigned char)*rest) != 0;
        rest += strspn(rest, DIGITS);
    }
    return digits > 0 && !*rest;
}

// As in 1,234.
static bool may_group_thousands(const char *text, const char *mark) {
    const char *first = text + strspn(text, "+-");
    return mark > first && mark - first <= 3 && *first != '0' && strlen(mark + 1) == 3 &&
           strspn(mark + 1, DIGITS) == 3;
}

static Error *settle_mark(Notation *notation, const char *text, const char *mark) {
    if (notation->mark && notation->mark != *mark)
        return error_hint(
            error_bad_input("expected '%c' as the decimal mark, got %.40s", notation->mark, text),
            "save all numbers with one decimal mark and no thousands separator");
    if (!notation->mark && *mark == ',' && !notation->semicolons && may_group_thousands(text, mark))
        return error_hint(
            error_bad_input("in %s, the comma may be a decimal mark or separate thousands", text),
            "give --decimal , or save the numbers without thousands separators");
    if (!notation->mark && *mark == '.' && notation->semicolons && may_group_thousands(text, mark))
        warn(
            "taking the point in %s as a decimal mark, though beside semicolons it often separates "
            "thousands; --decimal . confirms it",
            text);
    notation->mark = *mark;
    return NULL;
}

static Error *not_a_number(const char *text, const ElementType *type) {
    Error *error = *text ? error_bad_input("expected %s, got '%.40s'", type->name, text)
                         : error_bad_input("expected %s, got an empty field", type->name);
    return error_hint(error, "%s",
                      cell_is_missing(span_of(text))
                          ? "fill in the missing value, or remove the row; NaN is read as such"
                          : "numbers must be plain ASCII, such as -1234.5: no units, and no "
                            "thousands separators");
}

static Error *read_number(Span cell, const ElementType *type, Notation *notation, void *element) {
    AUTO_FREE char *text = span_copy(cell);
    Number value = {0};
    bool fits = read_word(cell, &value.real);
    if (!fits) {
        char *mark;
        if (strlen(text) != cell.size || !find_mark(text, &mark))
            return not_a_number(text, type);
        if (mark) {
            TRY(settle_mark(notation, text, mark));
            *mark = '.';
        }
        fits = real_parse(type, span_of(text), &value.real);
    }
    if (fits && number_store(type, value, element))
        return NULL;
    return error_bad_input("%.*s does not fit in %s", cell.size < 40 ? (int)cell.size : 40,
                           cell.data, type->name);
}

static Error *read_string(Span cell, TF_TString *element) {
    if (!text_is_utf8(cell))
        return error_hint(
            error_bad_input("expected UTF-8, got text in another encoding"),
            "save the file as CSV UTF-8, or convert it: iconv -f WINDOWS-1252 -t UTF-8");
    AUTO_TENSOR TF_Tensor *binary = NULL;
    if (span_starts_with(cell, "{\"b64\":")) {
        TRY(json_read((Json){cell, cell.data, true}, element_type(TF_STRING), &binary));
        cell = tensor_string(binary, 0);
    }
    TF_StringCopy(element, cell.data, cell.size);
    return NULL;
}

Error *cell_read(Span cell, const ElementType *type, Notation *notation, void *element) {
    if (type->dtype == TF_FLOAT && decimal_to_float(cell, notation->mark, element))
        return NULL;
    return type->kind == KIND_STRING ? read_string(cell, element)
                                     : read_number(span_trim(cell), type, notation, element);
}
