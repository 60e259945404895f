"""Write test_objects/, which tfjs-node's specs read and its package lacks. Needs TensorFlow."""

import shutil
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

OBJECTS = Path(__file__).parent / "test_objects"
# Two frames of 2 x 2 pixels.
FRAMES = np.uint8(
    [
        [[[238, 101, 0], [50, 50, 50]], [[100, 50, 0], [200, 100, 50]]],
        [[[200, 100, 50], [34, 68, 102]], [[170, 0, 102], [255, 255, 255]]],
    ]
)

Body = Callable[..., Any]


def save(name: str, dtype: str, bodies: dict[str, Body], inputs: str = "x") -> None:
    """Each body is a signature. It gets a variable that holds 1, and then the inputs."""
    module = tf.Module()
    module.one = tf.Variable(1, dtype="int32" if dtype == "uint8" else dtype)
    specs = [tf.TensorSpec(None, dtype, name) for name in inputs]

    def trace(body: Body) -> Any:
        return tf.function(lambda *values: body(module.one, *values)).get_concrete_function(*specs)

    directory = OBJECTS / "saved_model" / name
    tf.saved_model.save(module, str(directory), {key: trace(body) for key, body in bodies.items()})
    (directory / "fingerprint.pb").unlink()
    (directory / "assets").rmdir()


def times(factor: int) -> Body:
    return lambda one, x: one * factor * tf.cast(x, one.dtype)


def make_models() -> None:
    default = "serving_default"
    save("times_three_float", "float32", {default: times(3)})
    save("times_two_int", "int32", {default: times(2)})
    save("uint8_multiply", "uint8", {default: times(6)})
    save("int64_multiply", "int64", {default: times(6)})
    save("module_with_multiple_signatures", "float32", {default: times(3), "timestwo": times(2)})
    save("model_single_input_multi_output", "int32", {default: lambda one, x: (x + x, one * x)})
    save("model_multi_output", "int32", {default: lambda one, x, y: (x + x, one * y)}, "xy")


def bmp() -> bytes:
    rows = b"".join(row[:, ::-1].tobytes().ljust(8, b"\0") for row in FRAMES[0][::-1])
    return struct.pack("<2sI4xIIiiHH24x", b"BM", 54 + len(rows), 54, 40, 2, 2, 1, 24) + rows


def gif() -> bytes:
    """Each pixel has its own colour among 128, which makes each LZW code one byte."""
    data = b"GIF89a" + struct.pack("<HHBxx", 2, 2, 0xF6) + FRAMES.tobytes().ljust(3 * 128, b"\0")
    for first in (0, 4):
        codes = bytes([128, *range(first, first + 4), 129])
        data += struct.pack("<c4xHHxBB", b",", 2, 2, 7, len(codes)) + codes + b"\0"
    return data + b";"


def make_images() -> None:
    opaque = np.pad(FRAMES[0], [(0, 0), (0, 0), (0, 1)], constant_values=255)
    jpeg = tf.io.encode_jpeg(FRAMES[0], quality=100, chroma_downsampling=False)
    images = {
        "image_png_test.png": tf.io.encode_png(FRAMES[0]).numpy(),
        "image_png_4_channel_test.png": tf.io.encode_png(opaque).numpy(),
        "image_jpeg_test.jpeg": jpeg.numpy(),
        "image_bmp_test.bmp": bmp(),
        "gif_test.gif": gif(),
    }
    (OBJECTS / "images").mkdir()
    for name, data in images.items():
        (OBJECTS / "images" / name).write_bytes(data)


if __name__ == "__main__":
    shutil.rmtree(OBJECTS, ignore_errors=True)
    make_models()
    make_images()
