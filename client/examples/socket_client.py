"""Runs a SavedModel on float32 numbers, with nothing but a socket and tfd.proto.

    protoc -Iproto --python_out=client/examples proto/tfd.proto
    python3 client/examples/socket_client.py MODEL INPUT_TENSOR OUTPUT_TENSOR SIZE,... NUMBER...

The daemon must be running, and $TFD_SOCKET must name its socket.
"""

import itertools
import os
import socket
import struct
import sys
from typing import Any

from tfd_pb2 import Answer, Event, Request, Response, Tensor

FLOAT32 = 1
NOT_FOUND, PERMISSION_DENIED, UNIMPLEMENTED = 5, 7, 12


def answer(event: Event) -> Answer:
    """The daemon opens no file, so it asks for those that it needs."""
    try:
        match event.WhichOneof("kind"):
            case "stat_file":
                os.stat(event.stat_file.path)
                return Answer(is_directory=os.path.isdir(event.stat_file.path))
            case "open_file":
                return Answer(size=os.path.getsize(event.open_file.path))
            case "read_file":
                with open(event.read_file.path, "rb") as file:
                    file.seek(event.read_file.offset)
                    return Answer(data=file.read(event.read_file.size))
    except OSError as error:
        code = PERMISSION_DENIED if isinstance(error, PermissionError) else NOT_FOUND
        return Answer(code=code, message=str(error.strerror).encode())
    return Answer(code=UNIMPLEMENTED)


class Client:
    def __init__(self, path: str) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(path)
        self.incoming = self.socket.makefile("rb")
        self.ids = itertools.count(1)
        self.call(hello={"version": 1})

    def send(self, request: Request) -> None:
        data = request.SerializeToString()
        self.socket.sendall(struct.pack("<I", len(data)) + data)

    def call(self, **kind: Any) -> Response:
        """Sends one request, answers its events and returns its reply."""
        number = next(self.ids)
        self.send(Request(id=number, **kind))
        while header := self.incoming.read(4):
            response = Response.FromString(self.incoming.read(struct.unpack("<I", header)[0]))
            if response.code:
                sys.exit(response.message.decode(errors="replace"))
            if response.id != number:
                continue
            if not response.HasField("event"):
                return response
            self.send(Request(id=number, answer=answer(response.event)))
        sys.exit("the daemon has gone")


def main() -> None:
    model, feed, fetch, sizes, *numbers = sys.argv[1:]
    graph, session = 1, 2
    client = Client(os.environ["TFD_SOCKET"])
    client.call(new_graph={"graph": graph})
    load = {"graph": graph, "session": session, "directory": os.fsencode(model), "tags": ["serve"]}
    client.call(load_saved_model=load)

    content = struct.pack(f"{len(numbers)}f", *map(float, numbers))
    value = Tensor(dtype=FLOAT32, dims=map(int, sizes.split(",")), content=content)
    ports = {"feeds": [{"name": feed}], "fetches": [{"name": fetch}]}
    reply = client.call(run={"session": session, "feed_values": [value], **ports})
    for index, (number,) in enumerate(struct.iter_unpack("f", reply.outputs.values[0].content)):
        print(index, number)


if __name__ == "__main__":
    main()
