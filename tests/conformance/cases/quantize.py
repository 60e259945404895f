"""Quantisation, real and simulated."""

from typing import Any

from draw import Array, Draw
from harness import Cases, fed, op

MODES = ("MIN_COMBINED", "MIN_FIRST", "SCALED")


def _ranges(draw: Draw, x: Array, axis: int, dtype: str = "float32") -> tuple[Array, Array]:
    shape = [] if axis == -1 else [x.shape[axis]]
    low = draw.rng.uniform(-4, 1, shape).astype(dtype)
    return low, (low.clip(0) + draw.rng.uniform(0.5, 4, shape)).astype(dtype)


def fake_quant(draw: Draw) -> Cases:
    for _ in range(6):
        x = draw.tensor("float32", min_rank=1, max_rank=3)
        attrs = {"num_bits": draw.choice([2, 4, 8, 16]), "narrow_range": draw.chance()}
        low, high = _ranges(draw, x, -1)
        yield op("FakeQuantWithMinMaxArgs", x, min=float(low), max=float(high), **attrs)
        yield op("FakeQuantWithMinMaxVars", x, low, high, **attrs)
        yield op("FakeQuantWithMinMaxVarsPerChannel", x, *_ranges(draw, x, x.ndim - 1), **attrs)
    x = draw.values("float32", [2, 3])
    yield op("FakeQuantWithMinMaxVars", x, 0.0, 0.0)
    yield op("FakeQuantWithMinMaxVars", x, [0.0, 0.0], 1.0)
    yield op("FakeQuantWithMinMaxVars", x, 0.0, 1.0, num_bits=17)
    yield op("FakeQuantWithMinMaxArgs", x, min=1.0, max=1.0)
    yield op("FakeQuantWithMinMaxVarsPerChannel", x, [0.0, 0.0], [1.0, 1.0])


def real_quant(draw: Draw) -> Cases:
    for mode in MODES:
        for dtype in ("qint8", "quint8", "qint16", "quint16", "qint32"):
            x = draw.values("float32", [3, 2, 4])
            axis = -1 if mode == "MIN_FIRST" else draw.integer(-1, 2)
            attrs: dict[str, Any] = {"mode": mode, "axis": axis, "narrow_range": draw.chance()}
            codes = draw.values(dtype, x.shape, -30000, 30000)
            ranked = fed(codes, [None] * 3)  # TensorFlow takes an axis only if it knows the rank
            yield op("Dequantize", ranked, *_ranges(draw, x, axis), **attrs).within(1e-5, 1e-5)
            if mode == "SCALED" and draw.chance():
                attrs["round_mode"] = "HALF_TO_EVEN"
            if dtype != "qint32":  # whose ends overflow in TensorFlow
                yield op("QuantizeV2", x, *_ranges(draw, x, axis), T=dtype, **attrs)
    x = draw.values("float32", [2, 3])
    yield op("Dequantize", draw.values("quint8", [5], 0, 255), -1.0, 2.0, dtype="bfloat16")
    yield op("Dequantize", draw.values("quint8", [5]), [0.0], [1.0], axis=0)
    yield op("QuantizeV2", x, 0.0, 0.0, T="quint8")
    yield op("QuantizeV2", x, 1.0, 0.0, T="quint8")
    yield op("QuantizeV2", x, 0.0, 1.0, T="quint8", round_mode="HALF_TO_EVEN")
    yield op("QuantizeV2", x, [0.0], [1.0], T="quint8", axis=2)


def round_trips(draw: Draw) -> Cases:
    for dtype in ("float32", "float64") * 4:
        x = draw.values(dtype, [3, 2, 4])
        axis, bits = draw.integer(-1, 2), draw.choice([3, 8, 12])
        flags = ("signed_input", "range_given", "narrow_range")
        attrs: dict[str, Any] = {"axis": axis} | {flag: draw.chance() for flag in flags}
        inputs = (x, *_ranges(draw, x, axis, dtype))
        yield op("QuantizeAndDequantizeV3", *inputs, bits, **attrs)
        attrs["round_mode"] = draw.choice(["HALF_TO_EVEN", "HALF_UP"])
        attrs["range_given"] &= axis == -1  # TensorFlow refuses given ranges along an axis
        for kind in ("QuantizeAndDequantizeV2", "QuantizeAndDequantizeV4"):
            yield op(kind, *inputs, num_bits=bits, **attrs)
    x = draw.values("float32", [2, 3])
    yield op("QuantizeAndDequantizeV2", x, 1.0, 0.0, range_given=True)
    yield op("QuantizeAndDequantizeV2", x, 0.0, 1.0, num_bits=0)
    yield op("QuantizeAndDequantizeV3", x, 0.0, 1.0, 70)


def first_round_trip(draw: Draw) -> Cases:
    for is_given in (False, True) * 2:
        attrs = {"signed_input": draw.chance(), "num_bits": draw.integer(2, 8)}
        x = draw.values(draw.choice(["float32", "float64"]), [3, 4])
        case = op(
            "QuantizeAndDequantize", x, range_given=is_given, input_min=-1.5, input_max=3.0, **attrs
        )
        yield case.written_by(21)
