"""Fourier transforms, WAV files, spectrograms and MFCCs."""

import struct

import numpy as np

from draw import Draw
from harness import Cases, constant, fed, op

PRECISIONS = (("float32", "complex64"), ("float64", "complex128"))
SUFFIXES = {1: "", 2: "2D", 3: "3D"}
TOLERANCE = {"float32": (1e-4, 2e-4), "float64": (1e-10, 1e-10)}


def transform_lengths(draw: Draw) -> Cases:
    """Every radix, and lengths with a large prime factor."""
    for length in (1, 2, 3, 4, 5, 6, 7, 8, 12, 30, 31, 32, 37, 45, 64, 74, 101, 128, 400):
        real, complex_ = draw.choice(PRECISIONS) if length < 100 else PRECISIONS[0]
        batch = draw.choice([[], [2], [9]]) if length < 10 else []
        types = {"Treal": real, "Tcomplex": complex_}
        spectrum = draw.values(complex_, [*batch, length // 2 + 1])
        for case in (
            op(draw.choice(["FFT", "IFFT"]), draw.values(complex_, [*batch, length])),
            op("RFFT", draw.values(real, [*batch, length]), [length], **types),
            op("IRFFT", spectrum, [length], **types),
        ):
            yield case.within(*TOLERANCE[real])


def transform_axes(draw: Draw) -> Cases:
    for axes, suffix in SUFFIXES.items():
        for real, complex_ in PRECISIONS:
            types = {"Treal": real, "Tcomplex": complex_}
            shape = draw.shape(0, 1, max_dim=2) + draw.shape(axes, axes, max_dim=5, empty=0)
            lengths = [draw.integer(max(dim - 1, 1), dim) for dim in shape[-axes:]]
            longer = [*lengths[:-1], draw.integer(1, 2 * shape[-1] - 1)]
            for case in (
                op(f"FFT{suffix}", draw.values(complex_, shape)),
                op(f"IFFT{suffix}", draw.values(complex_, shape)),
                op(f"RFFT{suffix}", draw.values(real, shape), lengths, **types),
                op(f"IRFFT{suffix}", draw.values(complex_, shape), longer, **types),
            ):
                yield case.within(*TOLERANCE[real])
    yield op("RFFT", draw.values("float32", [11, 74]), [74]).within(*TOLERANCE["float32"])


def odd_transforms(draw: Draw) -> Cases:
    signal, spectrum = draw.values("float32", [2, 4]), draw.values("complex64", [2, 3])
    yield op("FFT3D", spectrum)
    yield op("FFT", spectrum[:, :0])
    yield op("RFFT", signal[:0], [4])
    yield op("RFFT", signal[:, :0], [0])
    yield op("RFFT", signal, [5])
    yield op("RFFT", signal, fed([-2], [1]))
    yield op("RFFT", signal, [2, 4])
    yield op("RFFT", signal, [4], Tcomplex="complex128")
    yield op("IRFFT", spectrum, [6])
    yield op("IRFFT2D", spectrum, [3, 4])


def _chunk(name: bytes, body: bytes) -> bytes:
    return name + struct.pack("<I", len(body)) + body


def _format(channels: int, *, bits: int = 16, code: int = 1, extra: bytes = b"") -> bytes:
    frame = channels * bits // 8
    fields = struct.pack("<HHIIHH", code, channels, 8000, 8000 * frame, frame, bits)
    return _chunk(b"fmt ", fields + extra)


def _wav(*chunks: bytes) -> bytes:
    return _chunk(b"RIFF", b"WAVE" + b"".join(chunks))


def wav_decoding(draw: Draw) -> Cases:
    data = _chunk(b"data", draw.rng.bytes(36))
    for channels in (1, 2, 3):
        for samples in (-1, 0, 4, 20):
            wanted = {"desired_samples": samples, "desired_channels": draw.choice([-1, 1, 4])}
            yield op("DecodeWav", _wav(_format(channels), data), **wanted).exact()
    whole = _wav(_format(1), data)
    for contents in (
        _wav(_chunk(b"JUNK", b"1234"), _format(2, extra=b"\0\0"), _chunk(b"LIST", b"ab"), data),
        _wav(_format(1), data, _chunk(b"LIST", b"abcd")[:-2]),
        _wav(_format(1), _chunk(b"data", b"")),
        _wav(_chunk(b"what", b""), _format(1), data),
        _wav(_format(1), data, data),
        _wav(_format(1)),
        _wav(_format(0), data),
        _wav(_format(5), data),
        _wav(_format(1, bits=8), data),
        _wav(_format(1, code=3), data),
        _wav(_format(1, extra=b"1234"), data),
        *(whole[:size] for size in (0, 10, 30, 42, 50)),
    ):
        yield op("DecodeWav", contents).exact()
    yield op("DecodeWav", whole, desired_samples=-2)
    yield op("DecodeWav", [whole])


def wav_encoding(draw: Draw) -> Cases:
    for shape in ([9, 1], [7, 3], [0, 2], [2, 0], [4]):
        yield op("EncodeWav", draw.values("float32", shape, -1.2, 1.2, special=True), 44100)
    for rate in (0, -1):
        yield op("EncodeWav", [[0.5]], rate)


def spectrograms(draw: Draw) -> Cases:
    for window, stride, samples in (
        (2, 1, 12),
        (8, 3, 40),
        (11, 20, 64),
        (30, 7, 29),
        (96, 32, 130),
    ):
        audio = draw.values("float32", [samples, draw.integer(1, 3)], -1, 1)
        settings = {"window_size": window, "stride": stride, "magnitude_squared": draw.chance()}
        yield op("AudioSpectrogram", audio, **settings)
    yield op("AudioSpectrogram", audio, window_size=1, stride=1)
    yield op("AudioSpectrogram", audio, window_size=4, stride=0)
    yield op("AudioSpectrogram", audio[0], window_size=4, stride=1)


def mfccs(draw: Draw) -> Cases:
    for bins, rate, filters in ((129, 16000, 40), (33, 8000, 13), (65, 22050, 20), (17, 4000, 13)):
        powers = draw.values("float32", [draw.integer(1, 2), 2, bins], 0, 9)
        yield op("Mfcc", powers, rate, filterbank_channel_count=filters)
    limits = {"lower_frequency_limit": 0.0, "upper_frequency_limit": 1500.0}
    yield op("Mfcc", powers, 4000, filterbank_channel_count=5, dct_coefficient_count=5, **limits)
    yield op("Mfcc", np.zeros([1, 1, 65], np.float32), 16000)
    yield op("Mfcc", powers[:, :0], 16000)
    yield op("Mfcc", powers, 0)
    yield op("Mfcc", powers[..., :1], 16000)
    yield op("Mfcc", powers, 16000, dct_coefficient_count=41)
    yield op("Mfcc", powers, 16000, lower_frequency_limit=5000.0)
    yield op("Mfcc", constant(powers[0]), 16000)


def named_axes(draw: Draw) -> Cases:
    for count in 1, 2, 3:
        signal = draw.values("complex64", [2, 3, draw.integer(2, 5), draw.integer(2, 6)])
        lengths, axes = list(signal.shape[-count:]), list(range(-count, 0))
        given = [axis + 4 * draw.chance() for axis in axes]
        half = np.fft.rfftn(signal.real, lengths, axes).astype(np.complex64)
        for name, x, transform, dtype in [
            ("FFTND", signal, np.fft.fftn, np.complex64),
            ("IFFTND", signal, np.fft.ifftn, np.complex64),
            ("RFFTND", signal.real, np.fft.rfftn, np.complex64),
            ("IRFFTND", half, np.fft.irfftn, np.float32),
        ]:
            answer = transform(x, lengths, axes).astype(dtype)
            yield op(name, x, lengths, given).gives(answer).within(1e-5, 1e-4)
