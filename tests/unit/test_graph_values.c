// Constants, and what is known of shapes and values when a graph is imported.
#include <sys/resource.h>

#include "unit/graph_text.h"

#define VECTOR(type, length, values) CONSTANT("c", type, OF_SHAPE(DIM(length)) " " values)
#define BYTES(type, ...) (const type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})
#define FOUR_DIMS DIM(1) DIM(1) DIM(1) DIM(1)
#define TOO_MANY_DIMS FOUR_DIMS FOUR_DIMS FOUR_DIMS FOUR_DIMS DIM(1)
#define RECORDED(shapes) ATTR("_output_shapes", "list { " shapes " }")
#define X PLACEHOLDER("x", "FLOAT", DIM(-1) DIM(3))

// clang-format off
static const struct {
    const char *text;
    const void *data;
    size_t size;
} constants[] = {
    {VECTOR("FLOAT", 3, "float_val: [1, 2.5]"), BYTES(float, 1, 2.5F, 2.5F)},
    {VECTOR("FLOAT", 1, "float_val: [1, 2, 3]"), BYTES(float, 1)},
    {VECTOR("DOUBLE", 2, ""), BYTES(double, 0, 0)},
    {VECTOR("DOUBLE", 2, "double_val: -0.0"), BYTES(double, -0.0, -0.0)},
    {VECTOR("INT8", 2, "int_val: [-128, 5]"), BYTES(int8_t, -128, 5)},
    {VECTOR("UINT16", 2, "int_val: 65535"), BYTES(uint16_t, 65535, 65535)},
    {VECTOR("QINT32", 1, "int_val: -7"), BYTES(int32_t, -7)},
    {VECTOR("INT64", 1, "int64_val: -5000000000"), BYTES(int64_t, -5000000000)},
    {VECTOR("UINT32", 1, "uint32_val: 4294967295"), BYTES(uint32_t, UINT32_MAX)},
    {VECTOR("UINT64", 1, "uint64_val: 18446744073709551615"), BYTES(uint64_t, UINT64_MAX)},
    {VECTOR("HALF", 2, "half_val: 15360"), BYTES(uint16_t, 0x3c00, 0x3c00)},
    {VECTOR("BFLOAT16", 1, "half_val: 49024"), BYTES(uint16_t, 0xbf80)},
    {VECTOR("COMPLEX64", 2, "scomplex_val: [1, 2]"), BYTES(float, 1, 2, 1, 2)},
    {VECTOR("COMPLEX128", 1, "dcomplex_val: [1, 2, 3]"), BYTES(double, 1, 2)},
    {VECTOR("BOOL", 3, "bool_val: [false, true]"), BYTES(uint8_t, 0, 1, 1)},
    {VECTOR("BOOL", 2, "tensor_content: '\\000\\007'"), BYTES(uint8_t, 0, 1)},
    {VECTOR("INT16", 1, "tensor_content: '\\001\\002' int_val: 9"), BYTES(int16_t, 0x201)},
    {VECTOR("INT32", 0, "int_val: 1"), "", 0},
};

static const struct {
    const char *text;
    const char *message;
} invalid_graphs[] = {
    {VECTOR("FLOAT", 1, "tensor_content: 'abc'"), "3 bytes are not the content"},
    {VECTOR("STRING", 1000000000, "tensor_content: 'abc'"), "3 bytes are not the content"},
    {VECTOR("STRING", 1, "tensor_content: '\\003ab'"), "too short"},
    {VECTOR("STRING", 1, "tensor_content: '\\001ab'"), "too long"},
    {VECTOR("FLOAT", -1, ""), "not the shape of a tensor"},
    {CONSTANT("c", "FLOAT", OF_SHAPE(DIM(4294967296) DIM(4294967296))), "too many elements"},
    {NODE("c", "Const", CONST_ATTRS("INT8", "") TYPE("dtype", "DOUBLE")), "its value is int8"},
    {X NODE("y", "Identity", "input: 'x'" RECORDED("shape {}")), "contradicts output 0"},
    {X NODE("y", "IdentityN", "input: ['x', 'x']" RECORDED("shape {}")), "1 shapes for 2"},
    {X PLACEHOLDER("p", "BOOL", DIM(1)) NODE("y", "Switch", "input: ['x', 'p']"), "rank 0"},
    {X NODE("y", "PlaceholderWithDefault", "input: 'x'" ATTR("shape", "shape {}")), "incompatible"},
};

// The shape is that of "y".
static const struct {
    const char *text;
    const char *shape;
} shapes[] = {
    {PLACEHOLDER("y", "FLOAT", "") "versions { producer: 21 }", "<unknown>"},
    {PLACEHOLDER("y", "FLOAT", "") "versions { producer: 22 }", "[]"},
    {PLACEHOLDER("y", "FLOAT", TOO_MANY_DIMS), "<unknown>"},
    {X NODE("y", "Identity", "input: 'x'" RECORDED("shape {" DIM(5) DIM(-1) "}")), "[5,3]"},
    {X NODE("y", "Enter", "input: 'x'" ATTR("frame_name", "s: 'f'")), "<unknown>"},
    {X NODE("y", "Enter", "input: 'x'" ATTR("frame_name", "s: 'f'") ATTR("is_constant", "b: true")),
     "[?,3]"},
    {X PLACEHOLDER("z", "FLOAT", DIM(4) DIM(3)) NODE("y", "Merge", "input: ['z', 'x']"), "[?,3]"},
    // A shape that is known in part.
    {X NODE("s", "Shape", "input: 'x'") NODE("i", "Identity", "input: 's'")
     CONSTANT("zero", "FLOAT", "") NODE("y", "Fill", "input: ['i', 'zero']"), "[?,3]"},
    // One that takes a kernel to compute.
    {CONSTANT("a", "INT32", "int_val: 2") CONSTANT("b", "INT32", "int_val: 8")
     NODE("r", "Range", "input: ['a', 'b', 'a']") NODE("y", "Fill", "input: ['r', 'a']"), "[2,4,6]"},
    // A default can be overridden.
    {VECTOR("INT32", 2, "int_val: 4") CONSTANT("zero", "FLOAT", "")
     NODE("d", "PlaceholderWithDefault", "input: 'c'" ATTR("shape", "shape {" DIM(2) "}"))
     NODE("y", "Fill", "input: ['d', 'zero']"), "[?,?]"},
    // More dimensions than a tensor here can have.
    {VECTOR("INT32", 17, "int_val: 1") CONSTANT("zero", "FLOAT", "")
     NODE("y", "Fill", "input: ['c', 'zero']"), "<unknown>"},
};
// clang-format on

START_TEST(constant_is_decoded) {
    must(import(constants[_i].text));
    const Tensor *tensor = tensor_named("c");
    ck_assert_ptr_nonnull(tensor->data);
    ck_assert_ptr_eq(attr_tensor(&node_named("c")->attrs, "value")->data, tensor->data);
    ck_assert_uint_eq(tensor_bytes(tensor), constants[_i].size);
    ck_assert_mem_eq(tensor->data, constants[_i].data, constants[_i].size);
}

START_TEST(strings_are_decoded) {
    must(import(_i ? VECTOR("STRING", 3, "string_val: ['', 'a\\000b']")
                   : VECTOR("STRING", 3, "tensor_content: '\\000\\003\\003a\\000ba\\000b'")));
    const TString *strings = tensor_named("c")->data;
    ck_assert_uint_eq(strings[0].size, 0);
    for (int i = 1; i < 3; i++)
        ck_assert(tstring_equal(&strings[i], &(TString){"a\0b", 3}));
}

static long peak_kilobytes(void) {
    struct rusage usage;
    ck_assert_int_eq(getrusage(RUSAGE_SELF, &usage), 0);
    return usage.ru_maxrss;
}

START_TEST(a_gigabyte_of_zeros_takes_no_memory) {
    long before = peak_kilobytes();
    must(import(VECTOR("INT64", 125000000, "int64_val: 0")));
    ck_assert_int_eq(tensor_int(tensor_named("c"), 124999999), 0);
    ck_assert_int_lt(peak_kilobytes() - before, 250000);
}

START_TEST(constants_that_cannot_be_held_still_import) {
    must(import(VECTOR("FLOAT", 1000000000000, "float_val: 1") CONSTANT("v", "VARIANT", "")
                    CONSTANT("f", "FLOAT8_E5M2", "")
                        CONSTANT("r", "FLOAT", OF_SHAPE(TOO_MANY_DIMS))));
    ck_assert_int_eq(tensor_named("c")->shape.dims[0], 1000000000000);
    for (int id = 0; id < 4; id++)
        ck_assert_ptr_null(graph_node(graph, id)->outputs[0].tensor.data);
}

START_TEST(invalid_graph_is_refused) {
    must_fail(import(invalid_graphs[_i].text), CODE_INVALID_ARGUMENT, invalid_graphs[_i].message);
}

START_TEST(shape_is_inferred) {
    must(import(shapes[_i].text));
    ShapeText shape = shape_text(&tensor_named("y")->shape);
    ck_assert_str_eq(shape.text, shapes[_i].shape);
}

START_TEST(only_small_pure_values_are_computed) {
    // clang-format off
    must(import(VECTOR("INT32", 1, "int_val: 2") CONSTANT("n", "INT32", OF_SHAPE(DIM(1)) "int_val: 999")
        CONSTANT("one", "INT32", "int_val: 1") CONSTANT("no", "BOOL", "")
        NODE("small", "Fill", "input: ['c', 'one']")
        NODE("large", "Fill", "input: ['n', 'one']")
        NODE("random", "RandomUniform", "input: 'c'" TYPE("dtype", "FLOAT"))
        NODE("branch", "Switch", "input: ['c', 'no']")));
    // clang-format on
    ck_assert_int_eq(tensor_int(tensor_named("small"), 1), 1);
    ck_assert_ptr_null(tensor_named("large")->data);
    ck_assert_ptr_null(tensor_named("random")->data);
    ck_assert_ptr_null(tensor_named("branch:1")->data);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("graph values");
    TCase *tcase = graph_case(suite);
    tcase_add_loop_test(tcase, constant_is_decoded, 0, COUNT_OF(constants));
    tcase_add_loop_test(tcase, strings_are_decoded, 0, 2);
    tcase_add_loop_test(tcase, invalid_graph_is_refused, 0, COUNT_OF(invalid_graphs));
    tcase_add_loop_test(tcase, shape_is_inferred, 0, COUNT_OF(shapes));
    tcase_add_test(tcase, a_gigabyte_of_zeros_takes_no_memory);
    tcase_add_test(tcase, constants_that_cannot_be_held_still_import);
    tcase_add_test(tcase, only_small_pure_values_are_computed);
    return suite;
}
