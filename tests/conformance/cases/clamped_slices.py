"""XLA's slices, which TensorFlow compiles on demand wherever they stand."""

from draw import INDEX_TYPES, Draw, array
from harness import Cases, op


def slices(draw: Draw) -> Cases:
    for dtype in ("float32", "int32", "int64", "bool", "float16", "complex128") * 3:
        x = draw.tensor(dtype)
        index_type = draw.choice(INDEX_TYPES)
        start = array([draw.integer(-2, dim + 1) for dim in x.shape], index_type)
        sizes = [draw.integer(min(1, dim), dim) for dim in x.shape]
        yield op("XlaDynamicSlice", x, start, array(sizes, index_type)).exact()
        yield op("XlaDynamicUpdateSlice", x, draw.values(dtype, sizes), start).exact()


def misfits(draw: Draw) -> Cases:
    x = draw.values("float32", [2, 3])
    for start, sizes in ([0, 0], [2, 4]), ([0], [1, 1]), ([0, 0], [1]), ([0, 0], [1, 0]):
        yield op("XlaDynamicSlice", x, start, sizes)
        yield op("XlaDynamicUpdateSlice", x, draw.values("float32", sizes), start)
    yield op("XlaDynamicSlice", x, [0, 0], [1, -1])
