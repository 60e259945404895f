"""Writes export_models.py's models in the other runtimes' formats too: float32, batch 1.

Usage: convert_models.py FOLDER/model.keras...
"""

import sys
from pathlib import Path
from typing import Any

import keras
import openvino
import tensorflow as tf
import tf2onnx
from peer_run import ONNX_FILE, OPENVINO_FILE, TFLITE_FILE, read_samples
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2


def gelu_by_erf(x: Any) -> Any:
    """Keras writes GELU with Erfc, which ONNX lacks. This is the form that the others fuse."""
    return 0.5 * x * (1.0 + tf.math.erf(x / 2**0.5))


def frozen_function(folder: Path, spec: Any) -> Any:
    model = keras.saving.load_model(folder / "model.keras")
    for layer in model.layers:
        if getattr(layer, "activation", None) is keras.activations.gelu:
            layer.activation = gelu_by_erf
    function = tf.function(lambda x: model(x, training=False)).get_concrete_function(spec)
    return convert_variables_to_constants_v2(function, lower_control_flow=False)


def convert(folder: Path) -> None:
    inputs, _ = read_samples(folder)
    spec = tf.TensorSpec(inputs.shape[1:], name="x")
    frozen = frozen_function(folder, spec)

    tf2onnx.convert.from_graph_def(
        frozen.graph.as_graph_def(),
        input_names=[tensor.name for tensor in frozen.inputs],
        output_names=[tensor.name for tensor in frozen.outputs],
        opset=18,
        output_path=str(folder / ONNX_FILE),
    )

    model = openvino.convert_model(folder / "saved_model", input=[list(inputs.shape[1:])])
    openvino.save_model(model, folder / OPENVINO_FILE, compress_to_fp16=False)

    converter = tf.lite.TFLiteConverter.from_concrete_functions([frozen])
    (folder / TFLITE_FILE).write_bytes(converter.convert())


if __name__ == "__main__":
    for name in sys.argv[1:]:
        convert(Path(name).parent)
