"""Exports the benchmark's Keras models, each with sample inputs and TensorFlow's answers.

Usage: export_models.py DIRECTORY [MODEL...]. Each model gets a folder there, holding:

    saved_model/   what model.export() writes
    model.keras    for convert_models.py
    inputs.f32     the samples, one after another, as raw floats
    outputs.f32    the logits for each sample
    samples.txt    tensor names, samples, logits per sample, and a sample's rank and sizes
    flops.txt      the arithmetic in one sample's products and convolutions
"""

import math
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from tensorflow.core.protobuf import saved_model_pb2

Floats: TypeAlias = NDArray[np.float32]

SAMPLES = 8
# Answers to different samples must lie this far apart, relative to the largest logit. It is a
# hundred times the error that the benchmark allows, so a stale answer cannot pass.
MIN_DISTANCE = 1e-2


def mlp() -> keras.Model:
    dense = keras.layers.Dense
    return keras.Sequential([keras.Input([64]), dense(128, "relu"), dense(128, "relu"), dense(10)])


def lstm() -> keras.Model:
    layers = keras.layers
    return keras.Sequential(
        [
            keras.Input([100, 40]),
            layers.LSTM(128, return_sequences=True),
            layers.LSTM(128),
            layers.Dense(10),
        ]
    )


def encoder() -> keras.Model:
    """The layers of a small BERT, on tokens that are already embedded."""
    layers = keras.layers
    width, heads = 384, 12
    tokens = x = keras.Input([128, width])
    for _ in range(6):
        attended = layers.MultiHeadAttention(heads, width // heads)(x, x)
        x = layers.LayerNormalization()(x + attended)
        widened = layers.Dense(4 * width, "gelu")(x)
        x = layers.LayerNormalization()(x + layers.Dense(width)(widened))
    return keras.Model(tokens, layers.Dense(10)(layers.GlobalAveragePooling1D()(x)))


MODELS: dict[str, Callable[[], keras.Model]] = {
    "mlp": mlp,
    "lstm": lstm,
    "mobilenet_v2": lambda: keras.applications.MobileNetV2(
        weights=None, classifier_activation=None
    ),
    "encoder": encoder,
    "resnet50": lambda: keras.applications.ResNet50(weights=None, classifier_activation=None),
}


def make_samples(shape: tuple[int, ...], random: np.random.Generator) -> Floats:
    """Noise, over coarse blotches for images, which pooling would otherwise make all alike."""
    samples = random.normal(size=(SAMPLES, *shape))
    if len(shape) == 3:
        blotches = random.normal(size=(SAMPLES, 4, 4, shape[2]))
        samples = 0.3 * samples + tf.image.resize(blotches, shape[:2]).numpy()
    return samples.astype(np.float32)


def stand_in_for_training(model: keras.Model, batch: Floats, random: np.random.Generator) -> None:
    """Gives a fresh network the kind of weights that make mistakes visible.

    Its biases and scales start as zeros and ones, which hide a runtime that drops them, and with
    its initial batch-norm statistics a deep network answers every input alike.
    """
    for weight in model.weights:
        if weight.name in ("bias", "beta", "gamma"):
            weight.assign_add(random.uniform(-0.2, 0.2, weight.shape).astype(np.float32))
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    model(batch, training=True)


def tensor_names(saved_model: Path) -> tuple[str, str]:
    proto = saved_model_pb2.SavedModel.FromString((saved_model / "saved_model.pb").read_bytes())
    signature = proto.meta_graphs[0].signature_def["serving_default"]
    (feed,), (fetch,) = signature.inputs.values(), signature.outputs.values()
    return feed.name, fetch.name


def layer_flops(layer: keras.Layer) -> int:
    """Twice the multiply-adds: each weight of a kernel is used once at each position."""
    kernels = sum(math.prod(w.shape) for w in layer.weights if "kernel" in w.name)
    if not kernels:
        return 0
    is_recurrent = isinstance(layer, keras.layers.RNN)
    positions = math.prod((layer.input if is_recurrent else layer.output).shape[1:-1])
    if isinstance(layer, keras.layers.MultiHeadAttention):
        kernels += 2 * positions * layer.num_heads * layer.key_dim
    return 2 * kernels * positions


def check_answers_differ(name: str, answers: Floats) -> None:
    distances = np.abs(answers[:, None] - answers[None]).max(axis=-1)
    closest = distances[~np.eye(SAMPLES, dtype=bool)].min() / np.abs(answers).max()
    if not closest > MIN_DISTANCE:
        sys.exit(f"{name}: two samples' answers differ by only {closest:.1e} of the largest")


def export(name: str, folder: Path) -> None:
    keras.utils.set_random_seed(0)
    random = np.random.default_rng(0)
    model = MODELS[name]()
    shape = model.input_shape[1:]
    stand_in_for_training(model, make_samples(shape, random), random)
    samples = make_samples(shape, random)
    answers = model(samples, training=False).numpy()
    check_answers_differ(name, answers)

    shutil.rmtree(folder, ignore_errors=True)
    model.export(str(folder / "saved_model"), verbose=False)
    model.save(folder / "model.keras")
    samples.tofile(folder / "inputs.f32")
    answers.tofile(folder / "outputs.f32")
    fields = [*tensor_names(folder / "saved_model"), *answers.shape, len(shape), *shape]
    (folder / "samples.txt").write_text(" ".join(map(str, fields)) + "\n")
    (folder / "flops.txt").write_text(f"{sum(map(layer_flops, model.layers))}\n")


def main() -> None:
    for name in sys.argv[2:] or MODELS:
        export(name, Path(sys.argv[1]) / name)


if __name__ == "__main__":
    main()
