"""A process that has only ctypes, and runs one of export_models.py's models.

Usage: sharing_client.py LIBRARY FOLDER

For each line of input, which has a batch size, it runs the model, checks the answer and prints the
nanoseconds taken. The first time includes loading the library and the model.
"""

import array
import ctypes
import math
import sys
import time
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

TF_FLOAT = 1
TOLERANCE = 1e-3


class Output(ctypes.Structure):
    _fields_ = (("operation", c_void_p), ("index", c_int))


class Client:
    def __init__(self, library: str, folder: Path) -> None:
        self.library = ctypes.CDLL(library)
        feed, fetch, _, width, _, *dims = (folder / "samples.txt").read_text().split()
        self.dims = [int(dim) for dim in dims]
        with (folder / "inputs.f32").open("rb") as inputs:
            self.sample = inputs.read(4 * math.prod(self.dims))
        self.expected = array.array("f", (folder / "outputs.f32").read_bytes()[: 4 * int(width)])
        self.status = self.call("TF_NewStatus")
        self.graph = self.call("TF_NewGraph")
        options = self.call("TF_NewSessionOptions")
        path, tags = bytes(folder / "saved_model"), (c_char_p * 1)(b"serve")
        self.session = self.checked(
            "TF_LoadSessionFromSavedModel", options, None, path, tags, 1, self.graph, None
        )
        self.feed, self.fetch = self.find(feed), self.find(fetch)

    def call(self, name: str, *arguments: Any) -> c_void_p:
        function = getattr(self.library, name)
        function.restype = c_void_p
        return c_void_p(function(*arguments))

    def checked(self, name: str, *arguments: Any) -> c_void_p:
        result = self.call(name, *arguments, self.status)
        if self.library.TF_GetCode(self.status):
            sys.exit(ctypes.string_at(self.call("TF_Message", self.status)).decode())
        return result

    def find(self, tensor: str) -> Any:
        name, index = tensor.split(":")
        operation = self.call("TF_GraphOperationByName", self.graph, name.encode())
        return ctypes.pointer(Output(operation, int(index)))

    def run(self, batch: int) -> None:
        data, dims = self.sample * batch, (c_int64 * (len(self.dims) + 1))(batch, *self.dims)
        x, y = (
            self.call("TF_AllocateTensor", TF_FLOAT, dims, len(dims), c_size_t(len(data))),
            c_void_p(),
        )
        ctypes.memmove(self.call("TF_TensorData", x), data, len(data))
        feeds, fetches = (self.feed, ctypes.byref(x), 1), (self.fetch, ctypes.byref(y), 1)
        self.checked("TF_SessionRun", self.session, None, *feeds, *fetches, None, 0, None)
        answer = ctypes.cast(self.call("TF_TensorData", y), POINTER(ctypes.c_float))
        error = max(abs(answer[i] - value) for i, value in enumerate(self.expected))
        if not error <= TOLERANCE * max(map(abs, self.expected)):
            sys.exit(f"the answer is off by {error}")
        self.call("TF_DeleteTensor", x)
        self.call("TF_DeleteTensor", y)


def main() -> None:
    client = None
    for line in sys.stdin:
        start = time.perf_counter_ns()
        client = client or Client(sys.argv[1], Path(sys.argv[2]))
        client.run(int(line))
        print(time.perf_counter_ns() - start, flush=True)


if __name__ == "__main__":
    main()
