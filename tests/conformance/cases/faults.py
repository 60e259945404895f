"""Invalid cases for the ops that mutants.py cannot spoil: bad attributes, mostly."""

from typing import Any

import numpy as np
import tensorflow as tf

from draw import Draw, array
from harness import Cases, constant, fed, graph, op

raw = tf.raw_ops


def attributes(draw: Draw) -> Cases:
    x = draw.values("float32", [2, 3])
    yield op("AccumulateNV2", [x, x[:1]], shape=[2, 3])
    yield op("ApproxTopK", constant(x), k=4)
    for recall in (0.0, 2.0):
        yield op("ApproxTopK", constant(x), k=1, recall_target=recall)
    yield op("QuantizeAndDequantize", x, num_bits=0).written_by(21)
    yield op("QuantizeAndDequantize", x, range_given=True, input_min=1.0).written_by(21)
    yield op("StaticRegexFullMatch", ["a"], pattern="(")
    yield op("StaticRegexReplace", ["a"], pattern="[a", rewrite="b")
    yield op("StringLength", ["a"], unit="WORD")
    yield op("UnicodeDecodeWithOffsets", ["a"], input_encoding="no such encoding")
    yield op("UnicodeDecodeWithOffsets", [b"\xff"], input_encoding="UTF-8", errors="strict")
    for name in ("StringToHashBucket", "StringToHashBucketFast"):
        yield op(name, ["a"], num_buckets=0)
    yield op("_TensorToHashBucketFast", [1], num_buckets=0)
    yield op("_UnaryOpsComposition", x, op_names=[])
    for name in ("MutableHashTableOfTensors", "MutableHashTableOfTensorsV2"):
        yield op(name, key_dtype=tf.int64, value_dtype=tf.float32, value_shape=[2, 2])


def operands(draw: Draw) -> Cases:
    for name in ("FFT2D", "IFFT2D"):
        yield op(name, draw.values("complex64", [4]))
    yield op("UnsortedSegmentJoin", ["a"], 0, 1)
    yield op("StatelessRandomBinomial", [0, 3], [1, 2], [4.0, 5.0], [0.5, 0.5])
    yield op("ParallelDynamicStitch", [[0, 1]], [[1.0, 2.0, 3.0]])
    yield op("ParallelDynamicStitch", [[0], [1]], [[[1.0]], [[2.0, 3.0]]])
    attrs: dict[str, Any] = {"sparse_types": [], "dense_shapes": [tf.TensorShape([1])]}
    required = [array([], "int64")]
    for examples, names in ([""], ["a"]), (["bad"], ["a"]), ([""], ["a", "b"]), ("", ["a"]):
        yield op("ParseExample", examples, names, [], ["x"], required, **attrs)


def ill_typed(draw: Draw) -> Cases:
    """All that can be wrong with an op that takes any shape and any values."""
    numeric = """Abs Acos Acosh Angle Asin Asinh Atan Atanh BesselI0 BesselI0e BesselI1 BesselI1e
        BesselJ0 BesselJ1 BesselK0 BesselK0e BesselK1 BesselK1e BesselY0 BesselY1 Ceil ComplexAbs
        Conj Cos Cosh Dawsn Digamma Elu Erf Erfc Erfinv Exp Expint Expm1 FresnelCos FresnelSin Imag
        Inv Invert IsFinite IsInf IsNan L2Loss LeakyRelu Lgamma Log Log1p LogicalNot Ndtri Neg
        OnesLike PopulationCount Real Reciprocal Relu Relu6 Rint Round Rsqrt Selu Sigmoid Sign Sin
        Sinh Softplus Softsign Spence Sqrt Square Tan Tanh UnicodeScript"""
    for name in numeric.split():
        yield op(name, draw.values("string", [2]))
    for name in ("EncodeBase64", "StringStrip"):
        yield op(name, draw.values("float32", [2]))
    for name in ("Shape", "Size"):
        yield op(name, [1.0], out_type=tf.float32)
    yield op("ShapeN", [[1.0]], out_type=tf.float32)


def file_names(draw: Draw) -> Cases:
    with graph(draw, "a table from no file name, by reference") as g:
        table = raw.HashTable(key_dtype=tf.string, value_dtype=tf.int64)
        name = g.input(fed(array([], "string"), None))
        g.run(
            raw.InitializeTableFromTextFile(
                table_handle=table, filename=name, key_index=-2, value_index=-1
            )
        )
    yield g


def calls(draw: Draw) -> Cases:
    def add_pair() -> Any:
        function = tf.function(lambda x: x + [1.0, 2.0], autograph=False)
        return function.get_concrete_function(tf.TensorSpec(None, tf.float32))

    for name in ("PartitionedCall", "StatefulPartitionedCall", "Case", "StatelessCase"):
        with graph(draw, f"{name} of a function that fails") as g:
            x = [g.input(fed(np.ones(3, "float32"), None))]
            if "Case" in name:
                given = {"branch_index": 0, "input": x, "branches": [add_pair()]}
            else:
                given = {"args": x, "f": add_pair()}
            g.run(getattr(raw, name)(Tout=[tf.float32], **given))
        yield g


def old_state(draw: Draw) -> Cases:
    with graph(draw, "popping an empty Stack") as g:
        g.run(raw.StackPop(handle=raw.Stack(elem_type=tf.float32), elem_type=tf.float32))
    yield g
    with graph(draw, "pushing another type") as g:
        g.run(raw.StackPush(handle=raw.Stack(elem_type=tf.float32), elem=1))
    yield g
    with graph(draw, "reading a Variable that has no value") as g:
        g.run(tf.identity(raw.Variable(shape=[2], dtype=tf.float32)))
    yield g
    with graph(draw, "a vector for a Variable that is declared a scalar") as g:
        scalar = raw.Variable(shape=[], dtype=tf.int32)
        for validate in (True, False):
            g.run(raw.Assign(ref=scalar, value=[1, 2], validate_shape=validate))
    yield g
