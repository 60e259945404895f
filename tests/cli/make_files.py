"""Writes small images, sounds and archives into the current directory, as other programs do."""

import struct
import zipfile
import zlib
from pathlib import Path

GREY, COLOUR, PALETTE, COLOUR_AND_ALPHA = 0, 2, 3, 6


def chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png(name: str, kind: int, row: list[int], depth: int = 8, palette: bytes = b"") -> None:
    """An image two pixels wide and one high."""
    samples = struct.pack(f">{len(row)}{'B' if depth == 8 else 'H'}", *row)
    Path(name).write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", 2, 1, depth, kind, 0, 0, 0))
        + (chunk(b"PLTE", palette) if palette else b"")
        + chunk(b"IDAT", zlib.compress(b"\0" + samples))
        + chunk(b"IEND", b"")
    )


def wav(name: str, samples: bytes, width: int, channels: int = 1, encoding: int = 1) -> None:
    frame = width * channels
    layout = struct.pack("<HHIIHH", encoding, channels, 8000, 8000 * frame, frame, 8 * width)
    parts = [(b"fmt ", layout), (b"LIST", b"INFO"), (b"data", samples)]
    body = b"WAVE" + b"".join(kind + struct.pack("<I", len(data)) + data for kind, data in parts)
    Path(name).write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)


def npy(*values: int) -> bytes:
    header = f"{{'descr': '|u1', 'fortran_order': False, 'shape': ({len(values)},)}}\n".encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + bytes(values)


def npz(name: str, method: int, **arrays: bytes) -> None:
    with zipfile.ZipFile(name, "w", method) as archive:
        for key, content in arrays.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as file:
                file.write(content)


def main() -> None:
    png("grey.png", GREY, [0, 51])
    png("deep.png", GREY, [0, 51 * 257], depth=16)
    png("Grey As Colour.PNG", COLOUR, [0, 0, 0, 51, 51, 51])
    png("colour.png", COLOUR, [1, 2, 3, 100, 200, 0])
    png("palette.png", PALETTE, [1, 0], palette=bytes([100, 200, 0, 1, 2, 3]))
    png("opaque.png", COLOUR_AND_ALPHA, [1, 2, 3, 255, 100, 200, 0, 255])
    png("clear.png", COLOUR_AND_ALPHA, [1, 2, 3, 255, 100, 200, 0, 9])

    wav("8.wav", bytes([192, 96]), 1)
    wav("16.wav", struct.pack("<2h", 16384, -8192), 2)
    wav("24.wav", bytes([0, 0, 0x40, 0, 0, 0xE0]), 3)
    wav("float.wav", struct.pack("<2f", 0.5, -0.25), 4, encoding=3)
    wav("stereo.wav", struct.pack("<2h", 16384, -8192), 2, channels=2)

    npz("one.npz", zipfile.ZIP_STORED, arr_0=npy(1, 2))
    npz("two.npz", zipfile.ZIP_DEFLATED, right=npy(1), left=npy(5, 7))


if __name__ == "__main__":
    main()
