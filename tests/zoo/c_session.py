"""A model in a session of any library with TensorFlow's C API, fed and read as NumPy arrays."""

import ctypes
import time
from collections.abc import Iterable, Sequence
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

STRING, TSTRING_SIZE = 7, 24
DTYPES = {1: "float32", 2: "float64", 3: "int32", 4: "uint8", 9: "int64", 10: "bool"}
RESULTS: dict[str, Any] = {
    "TF_AllocateTensor": c_void_p,
    "TF_Dim": c_int64,
    "TF_GraphOperationByName": c_void_p,
    "TF_LoadSessionFromSavedModel": c_void_p,
    "TF_Message": c_char_p,
    "TF_NewBufferFromString": c_void_p,
    "TF_NewGraph": c_void_p,
    "TF_NewImportGraphDefOptions": c_void_p,
    "TF_NewSession": c_void_p,
    "TF_NewSessionOptions": c_void_p,
    "TF_NewStatus": c_void_p,
    "TF_StringGetDataPointer": c_void_p,
    "TF_StringGetSize": c_size_t,
    "TF_TensorByteSize": c_size_t,
    "TF_TensorData": c_void_p,
}


class Port(ctypes.Structure):
    _fields_ = [("operation", c_void_p), ("index", c_int)]


class Failure(Exception):
    pass


class Model:
    def __init__(
        self, library: str, path: Path, tags: Sequence[str] = ("serve",), config: bytes = b""
    ) -> None:
        """`path` is a SavedModel or a GraphDef, and `config` a ConfigProto."""
        self.tf = tf = ctypes.CDLL(library)
        for name, result in RESULTS.items():
            getattr(tf, name).restype = result
        self.status, self.graph = c_void_p(tf.TF_NewStatus()), c_void_p(tf.TF_NewGraph())
        options = c_void_p(tf.TF_NewSessionOptions())
        tf.TF_SetConfig(options, config, c_size_t(len(config)), self.status)
        if path.is_dir():
            names = (c_char_p * len(tags))(*map(str.encode, tags))
            arguments = (options, None, bytes(path), names, len(tags), self.graph, None)
            self.session = c_void_p(tf.TF_LoadSessionFromSavedModel(*arguments, self.status))
        else:
            self.import_graph(path.read_bytes())
            self.session = c_void_p(tf.TF_NewSession(self.graph, options, self.status))
        tf.TF_DeleteSessionOptions(options)
        self.check_status()

    def import_graph(self, graph_def: bytes) -> None:
        buffer = c_void_p(self.tf.TF_NewBufferFromString(graph_def, c_size_t(len(graph_def))))
        options = c_void_p(self.tf.TF_NewImportGraphDefOptions())
        self.tf.TF_GraphImportGraphDef(self.graph, buffer, options, self.status)
        self.tf.TF_DeleteImportGraphDefOptions(options)
        self.tf.TF_DeleteBuffer(buffer)
        self.check_status()

    def close(self) -> None:
        self.tf.TF_DeleteSession(self.session, self.status)
        self.tf.TF_DeleteGraph(self.graph)
        self.tf.TF_DeleteStatus(self.status)

    def check_status(self) -> None:
        if self.tf.TF_GetCode(self.status):
            raise Failure(self.tf.TF_Message(self.status).decode(errors="replace"))

    def ports(self, names: list[str]) -> Any:
        parts = (name.encode().split(b":") for name in names)
        find = self.tf.TF_GraphOperationByName
        return (Port * len(names))(*(Port(find(self.graph, node), int(i)) for node, i in parts))

    def to_tensor(self, array: Any) -> c_void_p:
        is_text = array.dtype.kind in "SO"
        dtype = STRING if is_text else next(k for k, v in DTYPES.items() if v == array.dtype)
        size = c_size_t(array.size * TSTRING_SIZE if is_text else array.nbytes)
        dims = array.ctypes.shape_as(c_int64)
        tensor = c_void_p(self.tf.TF_AllocateTensor(dtype, dims, array.ndim, size))
        data = self.tf.TF_TensorData(tensor)
        if not is_text:
            ctypes.memmove(data, array.tobytes(), array.nbytes)
            return tensor
        for i, text in enumerate(array.ravel().tolist()):
            element = c_void_p(data + i * TSTRING_SIZE)
            self.tf.TF_StringInit(element)
            self.tf.TF_StringCopy(element, text, c_size_t(len(text)))
        return tensor

    def to_array(self, tensor: c_void_p) -> Any:
        tf = self.tf
        shape = [tf.TF_Dim(tensor, i) for i in range(tf.TF_NumDims(tensor))]
        data, size = tf.TF_TensorData(tensor), tf.TF_TensorByteSize(tensor)
        dtype = tf.TF_TensorType(tensor)
        if dtype != STRING:
            return np.frombuffer(ctypes.string_at(data, size), DTYPES[dtype]).reshape(shape)
        texts = [
            ctypes.string_at(tf.TF_StringGetDataPointer(element), tf.TF_StringGetSize(element))
            for element in map(c_void_p, range(data, data + size, TSTRING_SIZE))
        ]
        return np.array(texts, bytes).reshape(shape)

    def run(self, feeds: dict[str, Any], fetches: list[str]) -> list[Any]:
        return self.run_for(0, feeds, fetches)[0]

    def run_for(
        self, seconds: float, feeds: dict[str, Any], fetches: list[str]
    ) -> tuple[list[Any], list[int]]:
        """Repeats a run. Gives the last answers, and the nanoseconds that each call took."""
        values = (c_void_p * len(feeds))(*map(self.to_tensor, feeds.values()))
        results = (c_void_p * len(fetches))()
        inputs = (self.ports(list(feeds)), values, len(feeds))
        outputs = (self.ports(fetches), results, len(fetches))
        arguments = (self.session, None, *inputs, *outputs, None, 0, None, self.status)
        session_run = self.tf.TF_SessionRun
        times: list[int] = []
        end = time.monotonic() + seconds
        while not times or time.monotonic() < end:
            self.delete_tensors(results)
            start = time.perf_counter_ns()
            session_run(*arguments)
            times.append(time.perf_counter_ns() - start)
            self.check_status()
        arrays = [self.to_array(c_void_p(result)) for result in results]
        self.delete_tensors([*values, *results])
        return arrays, times

    def delete_tensors(self, tensors: Iterable[Any]) -> None:
        for tensor in filter(None, tensors):
            self.tf.TF_DeleteTensor(c_void_p(tensor))
