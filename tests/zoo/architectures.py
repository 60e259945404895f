"""Networks of other kinds than keras.applications has, with random weights."""

from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import numpy as np
from exhibit import Exhibit, export_all
from export_models import make_samples, stand_in_for_training
from keras import layers, ops


def normalized(layer: Any, x: Any) -> Any:
    return layers.ReLU()(layers.BatchNormalization()(layer(x)))


def converted(x: Any) -> Any:
    """Mobile blocks with their channels first, as converters from ONNX write them."""

    def convolve(layer: Any, x: Any) -> Any:
        if layer.kernel_size[0] > 1:
            x = ops.pad(x, [[0, 0], [0, 0], [1, 1], [1, 1]])
        y = ops.transpose(layer(ops.transpose(x, [0, 2, 3, 1])), [0, 3, 1, 2])
        return layers.BatchNormalization(axis=1)(y)

    x = ops.relu6(convolve(layers.Conv2D(16, 3, 2), x))
    for filters, stride in ((24, 2), (24, 1), (32, 2), (32, 1), (64, 2), (64, 1), (96, 1)):
        y = ops.relu6(convolve(layers.Conv2D(6 * x.shape[1], 1), x))
        y = ops.relu6(convolve(layers.DepthwiseConv2D(3, stride), y))
        y = convolve(layers.Conv2D(filters, 1), y)
        x = x + y if y.shape == x.shape else y
    return layers.Dense(10)(ops.mean(x, [2, 3]))


def wavenet(x: Any) -> Any:
    x = layers.Conv1D(64, 1)(x)
    for rate in (1, 2, 4, 8, 16, 32):
        fresh, gate = (
            layers.Conv1D(64, 3, dilation_rate=rate, padding="causal", activation=activation)(x)
            for activation in ("tanh", "sigmoid")
        )
        x = x + layers.Conv1D(64, 1)(fresh * gate)
    return layers.Dense(10)(x)


def unet(x: Any) -> Any:
    skipped = []
    for filters in (16, 32, 64):
        skipped.append(normalized(layers.Conv2D(filters, 3, padding="same"), x))
        x = layers.MaxPool2D()(skipped[-1])
    for rate in (2, 4):
        x = normalized(layers.SeparableConv2D(128, 3, padding="same", dilation_rate=rate), x)
    for filters in (64, 32, 16):
        x = layers.Concatenate()([layers.Conv2DTranspose(filters, 2, 2)(x), skipped.pop()])
        x = normalized(layers.Conv2D(filters, 3, padding="same"), x)
    return layers.Conv2D(3, 1)(x)


def generator(x: Any) -> Any:
    x = layers.Reshape((4, 4, 256))(layers.Dense(4 * 4 * 256)(x))
    for filters in (128, 64, 32):
        x = normalized(layers.Conv2DTranspose(filters, 4, 2, "same"), x)
    return layers.Conv2DTranspose(3, 4, 2, "same", activation="tanh")(x)


def video(x: Any) -> Any:
    for filters in (16, 32, 64):
        x = layers.MaxPool3D()(normalized(layers.Conv3D(filters, 3, padding="same"), x))
    return layers.Dense(10)(layers.Flatten()(x))


def sentences(x: Any) -> Any:
    found = [ops.max(layers.Conv1D(100, taps, activation="relu")(x), 1) for taps in (3, 4, 5)]
    return layers.Dense(10)(ops.concatenate(found, -1))


def denoiser(x: Any) -> Any:
    """Blocks with group normalisation, as diffusion models have."""
    x = layers.Conv2D(64, 3, padding="same")(x)
    for _ in range(3):
        y = x
        for _ in range(2):
            y = layers.Conv2D(64, 3, padding="same")(ops.silu(layers.GroupNormalization(32)(y)))
        x = x + y
    return layers.Conv2D(4, 3, padding="same")(x)


Network = Callable[[Any], Any]
INPUT_SHAPES: dict[Network, tuple[int, ...]] = {
    converted: (3, 224, 224),
    wavenet: (512, 8),
    unet: (128, 128, 3),
    generator: (100,),
    video: (16, 32, 32, 3),
    sentences: (100, 300),
    denoiser: (32, 32, 4),
}


def exhibit_of(network: Network) -> Exhibit:
    shape = INPUT_SHAPES[network]
    random = np.random.default_rng(0)
    x = keras.Input(shape, name="x")
    model = keras.Model(x, network(x))
    stand_in_for_training(model, make_samples(shape, random), random)
    return Exhibit(model, {"x": make_samples(shape, random)[:3]})


if __name__ == "__main__":
    export_all({network.__name__: partial(exhibit_of, network) for network in INPUT_SHAPES})
