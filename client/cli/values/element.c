#include "values/element.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "values/decimal.h"

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold every 64-bit integer");

enum {
    REFERENCE_OFFSET = 100,
};

// NumPy's types come first. The last row stands for every type that is not listed.
static const ElementType TYPES[] = {
    {"bool", TF_BOOL, KIND_BOOL, 1},
    {"int8", TF_INT8, KIND_SIGNED, 1},
    {"int16", TF_INT16, KIND_SIGNED, 2},
    {"int32", TF_INT32, KIND_SIGNED, 4},
    {"int64", TF_INT64, KIND_SIGNED, 8},
    {"uint8", TF_UINT8, KIND_UNSIGNED, 1},
    {"uint16", TF_UINT16, KIND_UNSIGNED, 2},
    {"uint32", TF_UINT32, KIND_UNSIGNED, 4},
    {"uint64", TF_UINT64, KIND_UNSIGNED, 8},
    {"float16", TF_HALF, KIND_FLOAT, 2},
    {"float32", TF_FLOAT, KIND_FLOAT, 4},
    {"float64", TF_DOUBLE, KIND_FLOAT, 8},
    {"complex64", TF_COMPLEX64, KIND_COMPLEX, 8},
    {"complex128", TF_COMPLEX128, KIND_COMPLEX, 16},
    {"bfloat16", TF_BFLOAT16, KIND_FLOAT, 2},
    {"qint8", TF_QINT8, KIND_SIGNED, 1},
    {"qint16", TF_QINT16, KIND_SIGNED, 2},
    {"qint32", TF_QINT32, KIND_SIGNED, 4},
    {"quint8", TF_QUINT8, KIND_UNSIGNED, 1},
    {"quint16", TF_QUINT16, KIND_UNSIGNED, 2},
    {"string", TF_STRING, KIND_STRING, sizeof(TF_TString)},
    {"resource", TF_RESOURCE, KIND_OPAQUE, 0},
    {"variant", TF_VARIANT, KIND_OPAQUE, 0},
    {"unknown", 0, KIND_OPAQUE, 0},
};

const ElementType *element_type(int dtype) {
    const ElementType *type = TYPES;
    while (type->dtype && (int)type->dtype != dtype && (int)type->dtype + REFERENCE_OFFSET != dtype)
        type++;
    return type;
}

const ElementType *element_type_find(Kind kind, size_t size) {
    for (const ElementType *type = TYPES; type->kind != KIND_STRING; type++)
        if (type->kind == kind && type->size == size)
            return type;
    return NULL;
}

const ElementType *element_type_named(const char *name) {
    for (const ElementType *type = TYPES; type->kind != KIND_OPAQUE; type++)
        if (strcmp(type->name, name) == 0)
            return type;
    return NULL;
}

const ElementType *element_part(const ElementType *type) {
    return type->kind == KIND_COMPLEX ? element_type_find(KIND_FLOAT, type->size / 2) : type;
}

// A 16-bit float: a sign bit, then the exponent, then `fraction_bits`.
typedef struct ShortFormat {
    int fraction_bits;
    int min_exponent; // of the smallest normal number
    unsigned infinity;
} ShortFormat;

static ShortFormat short_format(const ElementType *type) {
    return type->dtype == TF_HALF ? (ShortFormat){10, -14, 0x7c00} : (ShortFormat){7, -126, 0x7f80};
}

static double short_decode(ShortFormat format, unsigned bits) {
    unsigned magnitude = bits & 0x7fff;
    unsigned binade = magnitude >> format.fraction_bits;
    binade -= binade > 0; // subnormal numbers are as far apart as the first normal ones
    double value = ldexp(magnitude - (binade << format.fraction_bits),
                         (int)binade + format.min_exponent - format.fraction_bits);
    if (magnitude >= format.infinity)
        value = magnitude == format.infinity ? INFINITY : NAN;
    return bits & 0x8000 ? -value : value;
}

static uint16_t short_encode(ShortFormat format, double value) {
    if (isnan(value))
        return 0x7fff;
    double magnitude = fmin(fabs(value), DBL_MAX);
    int exponent = ilogb(fmax(magnitude, ldexp(1, format.min_exponent)));
    // Rounding up carries from the fraction into the exponent.
    double bits = ldexp(exponent - format.min_exponent, format.fraction_bits) +
                  rint(ldexp(magnitude, format.fraction_bits - exponent));
    return (uint16_t)((signbit(value) ? 0x8000 : 0) | (unsigned)fmin(bits, format.infinity));
}

typedef union Bits {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float f32;
    double f64;
} Bits;

static long double load_real(const ElementType *type, const void *element) {
    Bits bits = {.u64 = 0};
    size_t size = type->size;
    memcpy(&bits, element, size);
    if (type->kind == KIND_FLOAT)
        return size == 2   ? short_decode(short_format(type), bits.u16)
               : size == 4 ? bits.f32
                           : bits.f64;
    uint64_t value = size == 1 ? bits.u8 : size == 2 ? bits.u16 : size == 4 ? bits.u32 : bits.u64;
    if (type->kind == KIND_BOOL)
        return value != 0;
    if (type->kind == KIND_SIGNED && value >> (8 * size - 1))
        return (long double)value - ldexpl(1, 8 * (int)size);
    return (long double)value;
}

static bool store_float(const ElementType *type, long double value, void *element) {
    Bits bits = type->size == 2   ? (Bits){.u16 = short_encode(short_format(type), (double)value)}
                : type->size == 4 ? (Bits){.f32 = (float)value}
                                  : (Bits){.f64 = (double)value};
    memcpy(element, &bits, type->size);
    return isinf(value) || !isinf(load_real(type, element));
}

static bool store_integer(const ElementType *type, long double value, void *element) {
    bool is_signed = type->kind == KIND_SIGNED;
    long double limit = type->kind == KIND_BOOL ? 2 : ldexpl(1, 8 * (int)type->size - is_signed);
    if (!(value >= (is_signed ? -limit : 0) && value < limit) || value != truncl(value))
        return false;
    uint64_t word = is_signed ? (uint64_t)(int64_t)value : (uint64_t)value;
    Bits bits = type->size == 1   ? (Bits){.u8 = (uint8_t)word}
                : type->size == 2 ? (Bits){.u16 = (uint16_t)word}
                : type->size == 4 ? (Bits){.u32 = (uint32_t)word}
                                  : (Bits){.u64 = word};
    memcpy(element, &bits, type->size);
    return true;
}

Number number_load(const ElementType *type, const void *element) {
    const ElementType *part = element_part(type);
    Number value = {load_real(part, element), 0};
    if (type->kind == KIND_COMPLEX)
        value.imag = load_real(part, (const char *)element + part->size);
    return value;
}

bool number_store(const ElementType *type, Number value, void *element) {
    const ElementType *part = element_part(type);
    if (type->kind == KIND_COMPLEX)
        return store_float(part, value.real, element) &&
               store_float(part, value.imag, (char *)element + part->size);
    if (value.imag != 0)
        return false;
    return (type->kind == KIND_FLOAT ? store_float : store_integer)(type, value.real, element);
}

bool real_parse(const ElementType *type, Span digits, long double *ret) {
    // Parsing straight to the type rounds once.
    const ElementType *part = element_part(type);
    float single;
    if (part->dtype == TF_FLOAT && decimal_to_float(digits, '.', &single)) {
        *ret = single;
        return true;
    }
    AUTO_FREE char *text = span_copy(digits);
    *ret = part->dtype == TF_FLOAT    ? strtof(text, NULL)
           : part->kind == KIND_FLOAT ? strtod(text, NULL)
                                      : strtold(text, NULL);
    return isfinite(*ret);
}

static bool reads_back(const ElementType *type, const char *text, long double value) {
    long double parsed;
    Bits stored;
    return real_parse(type, span_of(text), &parsed) && store_float(type, parsed, &stored) &&
           load_real(type, &stored) == value;
}

static void write_shortest(const ElementType *type, long double value, RealText *ret) {
    // Up to this many digits always survive, so %g's dropping of zeros finds any shorter form.
    int digits = type->size == 8 ? DBL_DIG : type->size == 4 ? FLT_DIG : 2;
    do
        snprintf(ret->text, sizeof ret->text, "%.*g", digits, (double)value);
    while (!reads_back(type, ret->text, value) && ++digits <= DBL_DECIMAL_DIG);
}

static RealText format_finite_float(const ElementType *type, long double value) {
    RealText result;
    if (type->dtype != TF_FLOAT || !decimal_from_float((float)value, result.text))
        write_shortest(type, value, &result);
    size_t whole = strcspn(result.text, ".e");
    if (!result.text[whole])
        memcpy(result.text + whole, ".0", sizeof ".0");
    return result;
}

RealText real_format(const ElementType *type, long double value) {
    const ElementType *part = element_part(type);
    if (isnan(value))
        return (RealText){"NaN"};
    if (isinf(value))
        return value > 0 ? (RealText){"Infinity"} : (RealText){"-Infinity"};
    if (part->kind == KIND_BOOL)
        return value != 0 ? (RealText){"true"} : (RealText){"false"};
    if (part->kind == KIND_FLOAT)
        return format_finite_float(part, value);
    RealText result;
    if (value < 0)
        snprintf(result.text, sizeof result.text, "%lld", (long long)value);
    else
        snprintf(result.text, sizeof result.text, "%llu", (unsigned long long)value);
    return result;
}
