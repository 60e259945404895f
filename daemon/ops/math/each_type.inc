// Includes the file named by TEMPLATE once for each type that kernels compute in. Other types are
// widened to one of these. A template sees the type T, NAME(name), the IS_ conditions, and the
// loop makers below, of which UNARY and BINARY are vectorised for float. MAPPED uses a
// VectorFunction for float, and its expression for the rest.
// NOLINTBEGIN(readability-duplicate-include)

#define KIND_FLOAT 1
#define KIND_SIGNED 2
#define KIND_UNSIGNED 3
#define KIND_COMPLEX 4
#define IS_FLOAT (KIND == KIND_FLOAT)
#define IS_SIGNED (KIND == KIND_SIGNED)
#define IS_UNSIGNED (KIND == KIND_UNSIGNED)
#define IS_COMPLEX (KIND == KIND_COMPLEX)
#define IS_INTEGER (IS_SIGNED || IS_UNSIGNED)

#define SLOW_BINARY(name, expression) BINARY_LOOP(NAME(name), T, T, expression)
#define UNARY(name, expression) UNARY_AS(T, name, expression)
#define BINARY(name, expression) BINARY_AS(T, name, expression)

#define IS_FLOAT32 1
#define CLONED VECTOR_CLONES
#define UNARY_AS(Out, name, expression) FAST_UNARY_LOOP(NAME(name), Out, T, expression)
#define BINARY_AS(Out, name, expression) FAST_BINARY_LOOP(NAME(name), Out, T, expression)
#define MAPPED(name, function, expression)                                                         \
    LOOP(NAME(name), vector_map(function, span->out, span->in[0], span->count);)

#define T float
#define KIND KIND_FLOAT
#define NAME(name) name##_float
#include TEMPLATE
#undef T
#undef KIND
#undef NAME

#undef IS_FLOAT32
#undef CLONED
#undef UNARY_AS
#undef BINARY_AS
#undef MAPPED
#define IS_FLOAT32 0
#define CLONED
#define UNARY_AS(Out, name, expression) UNARY_LOOP(NAME(name), Out, T, expression)
#define BINARY_AS(Out, name, expression) BINARY_LOOP(NAME(name), Out, T, expression)
#define MAPPED(name, function, expression) UNARY(name, expression)

#define T double
#define KIND KIND_FLOAT
#define NAME(name) name##_double
#include TEMPLATE
#undef T
#undef KIND
#undef NAME

#define T int32_t
#define KIND KIND_SIGNED
#define NAME(name) name##_int32
#include TEMPLATE
#undef T
#undef KIND
#undef NAME

#define T int64_t
#define KIND KIND_SIGNED
#define NAME(name) name##_int64
#include TEMPLATE
#undef T
#undef KIND
#undef NAME

#define T uint64_t
#define KIND KIND_UNSIGNED
#define NAME(name) name##_uint64
#include TEMPLATE
#undef T
#undef KIND
#undef NAME

#define T double complex
#define KIND KIND_COMPLEX
#define NAME(name) name##_complex
#include TEMPLATE
#undef T
#undef KIND
#undef NAME

// NOLINTEND(readability-duplicate-include)
