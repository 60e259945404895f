"""The products of transformers, which the planner rewrites and fuses, and near misses."""

from collections.abc import Callable

import tensorflow as tf

from bulk import digest, varying, weights
from draw import Draw
from harness import Cases, GraphCase, Tensor, graph


def _einsum(equation: str, a: Tensor, b: Tensor) -> Tensor:
    return tf.raw_ops.Einsum(inputs=[a, b], equation=equation)


def _dense_chain(g: GraphCase, length: int, size: int) -> list[Tensor]:
    """A product with weights, and then reshapes among what could be its epilogue."""
    draw = g.draw
    x = varying(g, 2, length, 4)
    products: list[Callable[[], Tensor]] = [
        lambda: tf.tensordot(x, weights(g, 4, 2 * size), 1),
        lambda: x @ weights(g, 4, 2 * size),
        lambda: tf.matmul(x, weights(g, 2 * size, 4), adjoint_b=True),
        lambda: x @ weights(g, 2, 4, 2 * size),
        lambda: _einsum("abc,cde->abde", x, weights(g, 4, 2, size)),
        lambda: _einsum("...c,cd->...d", x, weights(g, 4, 2 * size)),
        lambda: _einsum("abc,cde->abed", x, weights(g, 4, 2, size)),
        lambda: _einsum("abc,dc->bad", x, weights(g, 2 * size, 4)),
    ]
    links: list[Callable[[Tensor], Tensor]] = [
        lambda y: tf.reshape(y, [2, length, 2, size]),
        lambda y: tf.reshape(y, [2 * length, -1]),
        lambda y: tf.reshape(y, [-1, 4]),
        lambda y: y + weights(g, *y.shape[-1:]),
        lambda y: y + weights(g, *y.shape[-2:]),
        lambda y: y * weights(g, *y.shape[-2:]),
        lambda y: y * weights(g, y.shape[-2], 1),
        lambda y: y + varying(g, *y.shape),
        lambda y: draw.choice([tf.nn.gelu, tf.nn.relu, tf.nn.silu])(y),
    ]
    chain = [draw.choice(products)()]
    for _ in range(draw.integer(1, 5)):
        chain.append(draw.choice(links)(chain[-1]))
    return chain


def dense_layers(draw: Draw) -> Cases:
    for _ in range(40):
        with graph(draw, "a dense layer on a sequence") as g:
            chain = _dense_chain(g, draw.choice([1, 4, 9]), draw.choice([4, 40]))
            g.run(digest(chain[-1]))
            g.run(digest(chain[-1]), digest(draw.choice(chain)))
        yield g.within(1e-4, 1e-4)


def transposed_products(draw: Draw) -> Cases:
    def operand(g: GraphCase, shape: list[int]) -> Tensor:
        order = draw.sample(range(4), 4)
        return tf.transpose(varying(g, *(shape[order.index(i)] for i in range(4))), order)

    for _ in range(20):
        with graph(draw, "a product among transposes") as g:
            flip_a, flip_b = draw.chance(0.3), draw.chance()
            a = operand(g, [2, 3, 5, 4] if flip_a else [2, 3, 4, 5])
            b = operand(g, [draw.choice([2, 2, 1]), 3, *([7, 5] if flip_b else [5, 7])])
            product = tf.matmul(a, b, adjoint_a=flip_a, adjoint_b=flip_b)
            order = [*draw.sample(range(3), 3), 3] if draw.chance() else draw.sample(range(4), 4)
            result = digest(tf.transpose(product, order))
            g.run(result)
            g.run(result, digest(draw.choice([a, b, product])))
        yield g.within(1e-4, 1e-4)


def _weigh(g: GraphCase, scores: Tensor) -> Tensor:
    *heads, queries, keys = scores.shape
    forms: list[Callable[[Tensor], Tensor]] = [
        tf.nn.softmax,
        lambda s: tf.nn.softmax(s * 0.3),
        lambda s: tf.nn.softmax(s / 3 + varying(g, heads[0], *[1] * len(heads), keys) + 1e-9),
        lambda s: tf.nn.softmax(tf.where(varying(g, queries, keys) > 0.0123, s, -1e9)),
        lambda s: tf.nn.softmax(s + weights(g, *s.shape)) * varying(g, queries, 1),
        lambda s: tf.nn.softmax(s + s),
        lambda s: tf.nn.softmax(s, -2),
        tf.sigmoid,
    ]
    return g.draw.choice(forms)(scores)


def _by_matmul(g: GraphCase, q: Tensor, k: Tensor, v: Tensor) -> list[Tensor]:
    q, k, v = (tf.transpose(x, [0, 2, 1, 3]) for x in (q, k, v))
    scores = tf.matmul(q, k, transpose_b=True)
    shares = _weigh(g, scores)
    return [scores, shares, tf.transpose(shares @ v, [0, 2, 1, 3])]


def _as_keras_2(g: GraphCase, q: Tensor, k: Tensor, v: Tensor) -> list[Tensor]:
    scores = _einsum("aecd,abcd->acbe", k, q)
    shares = _weigh(g, scores)
    return [scores, shares, _einsum("acbe,aecd->abcd", shares, v)]


def _as_keras_3(g: GraphCase, q: Tensor, k: Tensor, v: Tensor) -> list[Tensor]:
    scores = _einsum("BTNH,BSNH->BNTS", q, k)
    shares = _weigh(g, scores)
    second = g.draw.choice(["BSNH,BNTS->BTNH"] * 3 + ["BSNH,BNTS->BHNT", "BSNH,BNTS->BTH"])
    return [scores, shares, _einsum(second, v, shares)]


def _with_shared_keys(g: GraphCase, q: Tensor, k: Tensor, v: Tensor) -> list[Tensor]:
    scores = _einsum("BTNH,BSH->BNTS", q, k[:, :, 0])
    shares = _weigh(g, scores)
    return [scores, shares, _einsum("BNTS,BSH->BTNH", shares, v[:, :, 0])]


def attention_layers(draw: Draw) -> Cases:
    for form in [_by_matmul, _as_keras_2, _as_keras_3, _with_shared_keys] * 10:
        with graph(draw, "attention") as g:
            batch, heads = draw.integer(1, 2), draw.integer(1, 3)
            queries, keys = draw.choice([2, 7, 20, 101]), draw.choice([1, 7, 20, 64, 600])
            depth, width = draw.choice([1, 5, 16]), draw.choice([1, 5, 32, 70])
            q, k = varying(g, batch, queries, heads, depth), varying(g, batch, keys, heads, depth)
            *between, out = form(g, q, k, varying(g, batch, keys, heads, width))
            g.run(digest(out))
            g.run(digest(out), digest(draw.choice(between)))
        yield g.within(2e-4, 2e-4)
