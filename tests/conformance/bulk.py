"""Large tensors in small recordings: a graph makes them from one fed number, and sums them up."""

import math
from collections.abc import Sequence

import tensorflow as tf

from harness import GraphCase, Tensor, fed

MAX_PLAIN_ELEMENTS = 24


def _waves(shape: Sequence[int], rate: float, phase: Tensor | float) -> Tensor:
    places = tf.range(math.prod(shape), dtype=tf.float32)
    return tf.reshape(tf.sin(places * rate + phase), shape)


def varying(g: GraphCase, *shape: int) -> Tensor:
    """Floats in [-1, 1] that the planner cannot fold."""
    if math.prod(shape) <= MAX_PLAIN_ELEMENTS:
        return g.input(fed(g.draw.values("float32", shape, -1, 1), shape))
    phase = g.input(fed(g.draw.values("float32", [], 0, 6), []))
    return _waves(shape, g.draw.integer(70, 290) / 100, phase)


def weights(g: GraphCase, *shape: int) -> Tensor:
    """The same, but constant."""
    return _waves(shape, g.draw.integer(70, 290) / 100, g.draw.integer(0, 60) / 10)


def digest(x: Tensor) -> Tensor:
    """A few sums that any element, or any two changing places, would alter."""
    count = x.shape.num_elements()
    if count <= MAX_PLAIN_ELEMENTS:
        return x
    probes = _waves([count, 3], 0.913, 0.5) / math.sqrt(count)
    return tf.reshape(x, [1, count]) @ probes
