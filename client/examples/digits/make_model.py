"""Trains the demo's digit classifier and writes it, with samples, beside this script.

Needs TensorFlow 2.19 and scikit-learn. The data is scikit-learn's copy of "Optical Recognition of
Handwritten Digits" by E. Alpaydin and C. Kaynak (UCI Machine Learning Repository, CC BY 4.0):
1,797 images of 8 by 8 pixels, each from 0 (paper) to 16 (ink).

    model/              the SavedModel
    samples/N.npy       an image of the digit N that training did not see
    samples/answers.txt TensorFlow's ten probabilities for each sample, a row for each
"""

import shutil
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from sklearn.datasets import load_digits

HERE = Path(__file__).parent
HELD_OUT = 360


def build() -> keras.Model:
    layers = keras.layers
    return keras.Sequential(
        [
            keras.Input([8, 8, 1]),
            layers.Rescaling(1 / 16),
            layers.Conv2D(16, 3, padding="same", use_bias=False),
            layers.BatchNormalization(momentum=0.9),
            layers.ReLU(),
            layers.MaxPooling2D(),
            layers.Flatten(),
            layers.Dense(10, activation="softmax"),
        ]
    )


def train(images: NDArray[np.float32], labels: NDArray[np.int64]) -> keras.Model:
    model = build()
    model.compile(keras.optimizers.Adam(3e-3), "sparse_categorical_crossentropy")
    model.fit(images, labels, epochs=25, verbose=0)
    # A copy that was never compiled carries no optimizer state into the export.
    trained = build()
    trained.set_weights(model.get_weights())
    return trained


def export(model: keras.Model, folder: Path) -> None:
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint(
        "serving_default",
        lambda image: {"probabilities": model(image)},
        [tf.TensorSpec([None, 8, 8, 1], tf.float32, name="image")],
    )
    shutil.rmtree(folder, ignore_errors=True)
    archive.write_out(str(folder), verbose=False)


def main() -> None:
    keras.utils.set_random_seed(0)
    digits = load_digits()
    images, labels = digits.images[..., None].astype(np.float32), digits.target
    model = train(images[:-HELD_OUT], labels[:-HELD_OUT])
    export(model, HERE / "model")

    images, labels = images[-HELD_OUT:], labels[-HELD_OUT:]
    answers = model(images).numpy()
    print(f"{(answers.argmax(axis=1) == labels).sum()} of {HELD_OUT} held-out images are right")

    (HERE / "samples").mkdir(exist_ok=True)
    firsts = [np.flatnonzero(labels == digit)[0] for digit in range(10)]
    for digit, index in enumerate(firsts):
        np.save(HERE / "samples" / f"{digit}.npy", images[index].astype(np.uint8))
    np.savetxt(HERE / "samples" / "answers.txt", answers[firsts], fmt="%.6e")

    seven = np.rint(images[firsts[7]] * 255 / 16).astype(np.uint8)
    (HERE / "samples" / "7.png").write_bytes(tf.io.encode_png(seven).numpy())
    header = ",".join(["digit", *(f"p{i}" for i in range(64))])
    table = np.column_stack([range(10), images[firsts].reshape(10, -1)])
    np.savetxt(HERE / "samples" / "all.csv", table, "%d", ",", header=header, comments="")


if __name__ == "__main__":
    main()
