"""What `session_run -w` does, for the runtimes that have no TensorFlow C API.

Usage: peer_run.py RUNTIME THREADS FOLDER SECONDS

Each runtime is driven by the call that does the least in Python, on buffers that are bound
beforehand.
"""

import importlib
import itertools
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

ONNX_FILE, OPENVINO_FILE, TFLITE_FILE = "model.onnx", "model.xml", "model.tflite"
TOLERANCE = 1e-4
WARM_UP_SECONDS = 0.05


@dataclass
class Runner:
    """Only `run` is timed."""

    feed: Callable[[Any], object]
    run: Callable[[], object]
    fetch: Callable[[], Any]


def read_samples(folder: Path) -> tuple[Any, Any]:
    """The inputs and the answers, each a batch of one."""
    _, _, count, _, _, *sizes = (folder / "samples.txt").read_text().split()
    inputs = np.fromfile(folder / "inputs.f32", np.float32)
    outputs = np.fromfile(folder / "outputs.f32", np.float32)
    return inputs.reshape(int(count), 1, *map(int, sizes)), outputs.reshape(int(count), 1, -1)


def onnx_runtime(module: Any, folder: Path, threads: int) -> Runner:
    options = module.SessionOptions()
    options.intra_op_num_threads = threads
    session = module.InferenceSession(folder / ONNX_FILE, options, ["CPUExecutionProvider"])
    source, target = (np.zeros_like(array[0]) for array in read_samples(folder))
    binding = session.io_binding()
    wrap = module.OrtValue.ortvalue_from_numpy
    binding.bind_ortvalue_input(session.get_inputs()[0].name, wrap(source))
    binding.bind_ortvalue_output(session.get_outputs()[0].name, wrap(target))
    return Runner(
        lambda x: np.copyto(source, x), lambda: session.run_with_iobinding(binding), lambda: target
    )


def open_vino(module: Any, folder: Path, threads: int) -> Runner:
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": threads,
    }
    model = module.Core().compile_model(folder / OPENVINO_FILE, "CPU", settings)
    request = model.create_infer_request()
    infer = super(module.InferRequest, request).infer
    return Runner(
        lambda x: np.copyto(request.get_input_tensor().data, x),
        lambda: infer({}, share_outputs=True, decode_strings=False),
        lambda: request.get_output_tensor().data,
    )


def lite_rt(module: Any, folder: Path, threads: int) -> Runner:
    interpreter = module.Interpreter(str(folder / TFLITE_FILE), num_threads=threads)
    interpreter.allocate_tensors()
    source = interpreter.get_input_details()[0]["index"]
    target = interpreter.get_output_details()[0]["index"]
    return Runner(
        lambda x: interpreter.set_tensor(source, x),
        interpreter.invoke,
        lambda: interpreter.get_tensor(target),
    )


RUNTIMES = {
    "ONNX Runtime": ("onnxruntime", onnx_runtime),
    "OpenVINO": ("openvino", open_vino),
    "LiteRT": ("ai_edge_litert.interpreter", lite_rt),
}


def run_for(runner: Runner, samples: tuple[Any, Any], seconds: float) -> list[int]:
    times = []
    end = time.monotonic() + seconds
    for sample, expected in itertools.cycle(zip(*samples, strict=True)):
        runner.feed(sample)
        start = time.perf_counter_ns()
        runner.run()
        times.append(time.perf_counter_ns() - start)
        error = np.abs(runner.fetch() - expected).max() / np.abs(expected).max()
        if not error <= TOLERANCE:
            sys.exit(f"wrong answer: off by {error:.1e} of the largest logit")
        if time.monotonic() >= end:
            break
    return times


def main() -> None:
    runtime, threads, folder, seconds = sys.argv[1:]
    module_name, load = RUNTIMES[runtime]
    module = importlib.import_module(module_name)
    samples = read_samples(Path(folder))
    start = time.perf_counter_ns()
    runner = load(module, Path(folder), int(threads))
    run_for(runner, samples, 0)
    load_time = time.perf_counter_ns() - start
    run_for(runner, samples, WARM_UP_SECONDS)
    print(module.__file__, load_time, sep="\n", flush=True)
    for _ in sys.stdin:
        print(*run_for(runner, samples, float(seconds)), "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
