"""Random ops that take parameters. Seeded and stateless ones give TensorFlow's very numbers."""

from typing import Any

import numpy as np
import tensorflow as tf

from cases.sampling import _attrs, _key, _seed
from draw import Array, Draw, array
from harness import Cases, fed, graph, op

FLOATS = ("float32", "float64", "float16")
COUNTS = (*FLOATS, "int32", "int64")
raw = tf.raw_ops


def _among(draw: Draw, options: list[float], dtype: str, shape: list[int]) -> Array:
    return array(draw.rng.choice(options, shape), dtype)


def gammas(draw: Draw) -> Cases:
    # TensorFlow flushes denormals on its own threads, as tfd does, but not on the recorder's.
    denormal = 2.0**-126
    for dtype in FLOATS * 2:
        batch, samples = draw.shape(0, 2, empty=0), draw.shape(0, 2)
        alpha = _among(draw, [0.05, 0.5, 1, 1.1, 3, 200], dtype, batch)
        shape = array(samples + batch, "int32")
        yield op("RandomGamma", array(samples, "int64"), alpha, **_attrs(draw)).within(0, denormal)
        yield op("StatelessRandomGammaV2", shape, _seed(draw), alpha).within(0, denormal)
        yield op("StatelessRandomGammaV3", shape, *_key(draw), alpha).within(0, denormal)
    yield op("StatelessRandomGammaV2", [200, 2], _seed(draw), [0.1, 1.01]).exact()
    yield op("StatelessRandomGammaV2", [2, 3], _seed(draw), [1.0, 2.0])
    yield op("RandomGamma", [-2], 1.0)


def poissons(draw: Draw) -> Cases:
    for dtype in COUNTS * 2:
        batch, samples, result = draw.shape(0, 2, empty=0), draw.shape(0, 2), draw.choice(COUNTS)
        rate = _among(draw, [-1, 0, 0.5, 3, 9.9, 10, 47, 5000], dtype, batch)
        shape = array(samples + batch, "int32")
        yield op(
            "RandomPoissonV2", array(samples, "int32"), rate, dtype=result, **_attrs(draw)
        ).exact()
        yield op("StatelessRandomPoisson", shape, _seed(draw), rate, dtype=result).exact()
    yield op("StatelessRandomPoisson", [300, 2], _seed(draw), [10.0, 1e6], dtype="int32")
    yield op("StatelessRandomPoisson", [1], _seed(draw), np.float32("inf"), dtype="float32")
    yield op("StatelessRandomPoisson", [3], _seed(draw), [1.0, 2.0], dtype="int32")
    old = op("RandomPoisson", [3], [2.0, 20.0], **_attrs(draw))
    yield old.written_by(24).exact()


def binomials(draw: Draw) -> Cases:
    for dtype in FLOATS * 3:
        left, right = ([max(dim, 1) for dim in dims] for dims in draw.broadcastable(max_rank=2))
        counts = _among(draw, [0, 1, 7, 20, 33, 1000], dtype, left)
        chances = _among(draw, [0, 0.01, 0.3, 0.5, 0.7, 0.99, 1], dtype, right)
        shape = array([*draw.shape(0, 2), *np.broadcast_shapes(left, right)], "int32")
        result = draw.choice(COUNTS)
        yield op(
            "StatelessRandomBinomial", shape, _seed(draw), counts, chances, dtype=result
        ).exact()
    yield op("StatelessRandomBinomial", [300, 3], _seed(draw), [21.0, 25.5, 1e5], 0.52)
    yield op("StatelessRandomBinomial", [1], _seed(draw), 3.0, np.nan, dtype="float32")
    yield op("StatelessRandomBinomial", [3], _seed(draw), [1.0, 2.0], [0.1, 0.2, 0.3])


def truncated_normals(draw: Draw) -> Cases:
    bounds = [(-2, 2), (-0.5, 0.75), (1, 1.25), (2, np.inf), (-np.inf, -1), (-9, -3), (-np.inf, 4)]
    for dtype in FLOATS * 2:
        least, most = array(draw.sample(bounds, 5), dtype).T
        mean, deviation = draw.values(dtype, [], -0.3, 0.3), draw.values(dtype, [5], 0.8, 1.2)
        parameters = mean, deviation, least, most
        yield op("ParameterizedTruncatedNormal", [5, 7], *parameters, **_attrs(draw)).exact()
        yield op("StatelessParameterizedTruncatedNormal", [7, 5], _seed(draw), *parameters).exact()
    yield op("ParameterizedTruncatedNormal", [3, 70], 0.0, 1.0, 0.5, 9.0, **_attrs(draw)).exact()
    for faulty in (0.0, 0.0, 1.0, 2.0), (0.0, 1.0, 2.0, 1.0), ([0.0] * 2, 1.0, 1.0, 2.0):
        yield op("ParameterizedTruncatedNormal", [3], *faulty)
        yield op("StatelessParameterizedTruncatedNormal", [3], _seed(draw), *faulty)


def streams(draw: Draw) -> Cases:
    with graph(draw, "streams move on as far as TensorFlow's") as g:
        seeds, box = _attrs(draw), [[[0.1, 0.2, 0.8, 0.9]]]
        nodes = [
            raw.RandomGamma(shape=[3], alpha=[0.5, 2.0], **seeds),
            raw.RandomPoissonV2(shape=[3], rate=[2.0, 30.0], **seeds),
            raw.ParameterizedTruncatedNormal(
                shape=[2, 3], means=[0.0, 1.0], stdevs=1.0, minvals=-2.0, maxvals=2.0, **seeds
            ),
            raw.SampleDistortedBoundingBox(image_size=[40, 50, 3], bounding_boxes=box, **seeds),
        ]
        g.run(nodes)
        g.run(nodes)
    yield g.exact()


def generators(draw: Draw) -> Cases:
    with graph(draw, "the older ops of a generator") as g:
        state = tf.Variable(draw.values("int64", [3], -99, 99))
        source: dict[str, Any] = {"resource": state.handle, "algorithm": 1, "shape": [3, 2]}
        bounds = {"minval": np.int64(-3), "maxval": np.int64(50)}
        g.run(state.initializer)
        g.run(raw.StatefulStandardNormalV2(**source))
        g.run(raw.StatefulTruncatedNormal(**source, dtype=tf.float64))
        g.run(raw.StatefulUniform(**source))
        g.run(raw.StatefulUniformFullInt(**source))
        g.run(raw.StatefulUniformInt(**source, **bounds))
        g.run(raw.StatefulRandomBinomial(**source, counts=[5.0, 90.0], probs=0.4))
        g.run(state.read_value())
    yield g.exact()
    yield op("NonDeterministicInts", [2, 3]).any_values()


def permutations(draw: Draw) -> Cases:
    for dtype in "int32", "int64", "uint32", "uint64":
        last = draw.choice([0, 9, 1000, 2**16, 2**16 + 1, 2**31 - 1])
        indices = draw.values(dtype, draw.choice([[], [4]]), 0, last)
        seeds = draw.values(draw.choice(["int32", "uint64"]), draw.choice([[3], [4, 3]]), -9, 2**40)
        rounds = draw.choice([4, 8, 30])
        yield op(
            "RandomIndexShuffle",
            indices,
            fed(seeds, seeds.shape),
            array(last, dtype),
            rounds=rounds,
        )
    yield op("RandomIndexShuffle", array([5, 2**62], "int64"), [1, 2, 3], array(2**63 - 1, "int64"))
    for index, seed in (-1, [1, 2, 3]), (10, [1, 2, 3]), (1, [1, 2]), ([[1]], [1, 2, 3]):
        yield op("RandomIndexShuffle", index, seed, 9)


def fractional_pools(draw: Draw) -> Cases:
    for name in "FractionalAvgPool", "FractionalMaxPool":
        for dtype in ("float32", "float64", "int32", "int64") * 2:
            images = draw.values(dtype, [2, draw.integer(4, 11), draw.integer(4, 9), 2], -9, 9)
            ratios = [1, *draw.sample([1, 1.2, 1.44, 1.73, 2, 2.6], 2), 1]
            flags = {"pseudo_random": draw.chance(), "overlapping": draw.chance()}
            yield op(
                name, images, pooling_ratio=ratios, deterministic=True, **flags, **_attrs(draw)
            )
        yield op(name, images, pooling_ratio=ratios).any_values()
        yield op(name, images, pooling_ratio=ratios, seed=1)
        for faulty in [1, 0.5, 1, 1], [1, 20, 1, 1], [1] * 5:
            yield op(name, images, pooling_ratio=faulty)


def crops(draw: Draw) -> Cases:
    for _ in range(10):
        size = array(
            [draw.integer(1, 300), draw.integer(1, 300), 3], draw.choice(["int16", "int64"])
        )
        boxes = np.sort(draw.values("float32", [1, draw.integer(0, 2), 4], 0, 1))
        covered = draw.choice([0.0, 0.1, 0.9])
        attrs = {
            "aspect_ratio_range": draw.choice([[0.75, 1.33], [0.2, 6.0]]),
            "area_range": draw.choice([[0.05, 1.0], [0.3, 0.35]]),
            "max_attempts": draw.choice([2, 100]),
            "use_image_if_no_bounding_boxes": draw.chance(0.8),
        }
        yield op("StatelessSampleDistortedBoundingBox", size, boxes, covered, _seed(draw), **attrs)
        yield op("SampleDistortedBoundingBoxV2", size, boxes, covered, **attrs, **_attrs(draw))
    yield op("SampleDistortedBoundingBox", [9, 9, 3], [[[0.0, 0.0, 1.0, 2.0]]])
    yield op("SampleDistortedBoundingBox", [9, 9], [[[0.0, 0.0, 1.0, 1.0]]])
