"""Has the example train on tfd, and TensorFlow read the checkpoint and give the same answers.

Usage: check_training.py TRAIN
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf


def lines() -> Any:
    """The pictures for which the example prints its answers."""
    images = np.zeros((3, 8, 8), np.float32)
    images[0, 3, :] = images[1, :, 3] = 1
    images[2] = np.roll(np.eye(8), 3, axis=1)
    return images[..., np.newaxis]


def answers(prefix: str) -> Any:
    weight = tf.train.load_checkpoint(prefix).get_tensor
    x = tf.nn.relu(tf.nn.conv2d(lines(), weight("conv/kernel"), 1, "SAME") + weight("conv/bias"))
    x = tf.reshape(tf.nn.max_pool2d(x, 2, 2, "SAME"), [3, -1])
    return tf.nn.softmax(x @ weight("dense/kernel") + weight("dense/bias")).numpy()


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        for optimizer in ("sgd", "momentum", "adam"):
            prefix = str(Path(directory, optimizer))
            output = subprocess.check_output([sys.argv[1], optimizer, prefix], text=True)
            printed = [[float(p) for p in line.split()[1:]] for line in output.splitlines()[-3:]]
            np.testing.assert_allclose(printed, answers(prefix), rtol=1e-4)
    print("TensorFlow gives the same answers from the weights that tfd trained")


if __name__ == "__main__":
    main()
