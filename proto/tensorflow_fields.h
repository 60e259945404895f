// Field numbers of tensorflow.proto, for the code at both ends that reads or writes it in place.
#pragma once

#include <stdint.h>

enum {
    ENTRY_KEY = 1, // of any map
    ENTRY_VALUE = 2,
    LIST_ITEM = 1, // of an OpList, a KernelList or an ApiDefs

    RUN_OPTIONS_TRACE_LEVEL = 1,
    RUN_OPTIONS_TIMEOUT_MS = 2,

    SHAPE_DIM = 2,
    SHAPE_UNKNOWN_RANK = 3,
    DIM_SIZE = 1,

    TENSOR_DTYPE = 1,
    TENSOR_SHAPE = 2,
    TENSOR_CONTENT = 4,
    TENSOR_FLOATS = 5,
    TENSOR_DOUBLES = 6,
    TENSOR_INTS = 7,
    TENSOR_STRINGS = 8,
    TENSOR_COMPLEX64S = 9,
    TENSOR_INT64S = 10,
    TENSOR_BOOLS = 11,
    TENSOR_COMPLEX128S = 12,
    TENSOR_HALVES = 13,
    TENSOR_UINT32S = 16,
    TENSOR_UINT64S = 17,

    // An AttrValue's list has the same fields, but for LIST_FUNCTION.
    VALUE_LIST = 1,
    VALUE_STRING = 2,
    VALUE_INT = 3,
    VALUE_FLOAT = 4,
    VALUE_BOOL = 5,
    VALUE_TYPE = 6,
    VALUE_SHAPE = 7,
    VALUE_TENSOR = 8,
    VALUE_PLACEHOLDER = 9,
    VALUE_FUNCTION = 10,
    LIST_FUNCTION = 9,
    NAMED_ATTRS_NAME = 1,
    NAMED_ATTRS_ATTR = 2,

    GRAPH_NODE = 1,
    GRAPH_LIBRARY = 2,
    GRAPH_VERSIONS = 4,
    VERSIONS_PRODUCER = 1,
    VERSIONS_MIN_CONSUMER = 2,

    NODE_NAME = 1,
    NODE_OP = 2,
    NODE_INPUT = 3,
    NODE_DEVICE = 4,
    NODE_ATTR = 5,
    NODE_FULL_TYPE = 7,

    LIBRARY_FUNCTION = 1,
    LIBRARY_GRADIENT = 2,
    GRADIENT_OF = 1,
    GRADIENT_FUNCTION = 2,

    FUNCTION_SIGNATURE = 1,
    FUNCTION_NODE = 3,
    FUNCTION_RESULT = 4,
    FUNCTION_ATTR = 5,
    FUNCTION_CONTROL_RESULT = 6,
    FUNCTION_ARG_ATTRS = 7,
    ARG_ATTRS_ATTR = 1,

    OP_DEF_NAME = 1,
    OP_DEF_INPUT = 2,
    OP_DEF_OUTPUT = 3,
    OP_DEF_ATTR = 4,
    OP_DEF_SUMMARY = 5,
    OP_DEF_DESCRIPTION = 6,
    OP_DEF_DEPRECATION = 8,
    OP_DEF_IS_AGGREGATE = 16,
    OP_DEF_IS_STATEFUL = 17,
    OP_DEF_IS_COMMUTATIVE = 18,
    OP_DEF_ALLOWS_UNINITIALIZED = 19,
    OP_DEF_CONTROL_OUTPUT = 20,
    DEPRECATION_VERSION = 1,
    DEPRECATION_EXPLANATION = 2,

    ARG_NAME = 1,
    ARG_DESCRIPTION = 2,
    ARG_TYPE = 3,
    ARG_TYPE_ATTR = 4,
    ARG_NUMBER_ATTR = 5,
    ARG_TYPE_LIST_ATTR = 6,
    ARG_IS_REF = 16,

    ATTR_DEF_NAME = 1,
    ATTR_DEF_TYPE = 2,
    ATTR_DEF_DEFAULT = 3,
    ATTR_DEF_DESCRIPTION = 4,
    ATTR_DEF_HAS_MINIMUM = 5,
    ATTR_DEF_MINIMUM = 6,
    ATTR_DEF_ALLOWED = 7,

    KERNEL_OP = 1,
    KERNEL_DEVICE_TYPE = 2,
    KERNEL_CONSTRAINT = 3,
    KERNEL_LABEL = 5,
    KERNEL_PRIORITY = 6,
    CONSTRAINT_NAME = 1,
    CONSTRAINT_ALLOWED = 2,
};

#define CPU_DEVICE "/job:localhost/replica:0/task:0/device:CPU:0"

// An attribute that lists the nodes with which one shares a device, each after the prefix.
#define COLOCATION_ATTR "_class"
#define COLOCATION_PREFIX "loc:@"

// The GraphDef version of the TensorFlow that the op signatures came from.
enum {
    GRAPH_DEF_VERSION = 2129
};

// A VarHandleOp with this shared_name makes a new variable each time.
#define ANONYMOUS_SHARED_NAME "cd2c89b7-88b7-44c8-ad83-06c2a9158347"

// The list in which a TensorProto holds elements of that DataType.
static inline uint32_t tensor_list_field(uint32_t dtype) {
    static const uint8_t fields[] = {
        [1] = TENSOR_FLOATS,     [2] = TENSOR_DOUBLES,      [7] = TENSOR_STRINGS,
        [8] = TENSOR_COMPLEX64S, [9] = TENSOR_INT64S,       [10] = TENSOR_BOOLS,
        [14] = TENSOR_HALVES,    [18] = TENSOR_COMPLEX128S, [19] = TENSOR_HALVES,
        [22] = TENSOR_UINT32S,   [23] = TENSOR_UINT64S,
    };
    return dtype < sizeof fields && fields[dtype] ? fields[dtype] : TENSOR_INTS;
}
