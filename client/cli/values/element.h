// The types of tensor elements, and single numbers of any of them.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/text.h"
#include "tensorflow/c/c_api.h"

// The letters are NumPy's.
typedef enum Kind {
    KIND_OPAQUE = 0, // tfctl can neither make nor show such a value
    KIND_BOOL = 'b',
    KIND_SIGNED = 'i',
    KIND_UNSIGNED = 'u',
    KIND_FLOAT = 'f',
    KIND_COMPLEX = 'c',
    KIND_STRING = 'S',
} Kind;

typedef struct ElementType {
    const char *name;
    TF_DataType dtype;
    Kind kind;
    size_t size;
} ElementType;

// Accepts any number, and gives a reference type's own type.
const ElementType *element_type(int dtype) __attribute__((returns_nonnull));
// NumPy's numeric type of this kind and size, or NULL.
const ElementType *element_type_find(Kind kind, size_t size);
// NULL if no type that tfctl can make has this name.
const ElementType *element_type_named(const char *name);
// The type of a complex number's two parts. Any other type is its own part.
const ElementType *element_part(const ElementType *type);

// Holds every value of every numeric type exactly.
typedef struct Number {
    long double real;
    long double imag;
} Number;

Number number_load(const ElementType *type, const void *element);
// Rounds to a floating-point type. False if the value would change in any other way.
bool number_store(const ElementType *type, Number value, void *element);

// Reads a well-formed decimal number for storing as `type`. False if it is far too large for that.
bool real_parse(const ElementType *type, Span digits, long double *ret);

typedef struct RealText {
    char text[48];
} RealText;

// Writes a value of `type`, or of its part, with as few digits as will read back the same.
RealText real_format(const ElementType *type, long double value);
