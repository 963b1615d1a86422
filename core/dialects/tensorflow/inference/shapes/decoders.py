"""The front ends of models that take files: decoders of images and sound, and spectra."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from passlens.core.dialects.tensorflow.inference.shapes.operands import (
    FLOAT32,
    INT32,
    STRING,
    ShapeRule,
    checked_sizes,
    exactly,
    ranked,
    type_attr,
)
from passlens.core.graph import UNKNOWN, Dim, Fact
from passlens.core.inference.call import Call, InferenceError

_UINT8 = np.dtype(np.uint8)


def _wanted(call: Call, attr: str) -> Dim:
    """A size that is not positive is left to the file."""
    size: int = call.node.attrs.get(attr, 0)
    return size if size > 0 else UNKNOWN


def _image(call: Call) -> Fact:
    dtype, shape = type_attr(call, "dtype", _UINT8), (UNKNOWN, UNKNOWN, _wanted(call, "channels"))
    if call.node.op == "DecodeImage" and call.node.attrs.get("expand_animations", True):
        return Fact(dtype)  # a GIF has an axis of frames
    return Fact.of(dtype, shape)


def _cropped(call: Call) -> Fact:
    _, _, height, width = exactly(4, call.input(1), "the window")
    return Fact.of(_UINT8, checked_sizes((height, width, _wanted(call, "channels"))))


def _wav(call: Call) -> list[Fact]:
    shape = _wanted(call, "desired_samples"), _wanted(call, "desired_channels")
    return [Fact.of(FLOAT32, shape), Fact.of(INT32, ())]


def _spectrogram(call: Call) -> Fact:
    samples, channels = ranked(call.input(0), 2, "the audio")
    window, stride = call.node.attrs["window_size"], call.node.attrs["stride"]
    if window < 2 or stride < 1:
        raise InferenceError("the window must be 2 or more, and the stride 1 or more")
    frames = max((samples - window) // stride + 1, 0) if isinstance(samples, int) else UNKNOWN
    padded = 1 << (window - 1).bit_length()
    return Fact.of(FLOAT32, (channels, frames, padded // 2 + 1))


def _mfcc(call: Call) -> Fact:
    channels, frames, _ = ranked(call.input(0), 3, "the spectrogram")
    count = call.node.attrs.get("dct_coefficient_count", 13)
    return Fact.of(FLOAT32, checked_sizes((channels, frames, count)))


def _raw(call: Call) -> Fact:
    shape = call.input(0).shape
    return Fact.of(type_attr(call, "out_type"), None if shape is None else (*shape, UNKNOWN))


def _png(call: Call) -> Fact:
    shape = call.input(0).shape
    return Fact.of(STRING, None if shape is None else shape[:-3])


RULES: Mapping[str, ShapeRule] = {
    **dict.fromkeys(("DecodeBmp", "DecodeImage", "DecodeJpeg", "DecodePng"), _image),
    **dict.fromkeys(("EncodeJpeg", "EncodeWav"), lambda call: Fact.of(STRING, ())),
    "AudioSpectrogram": _spectrogram,
    "DecodeAndCropJpeg": _cropped,
    "DecodeBase64": lambda call: Fact(STRING, call.input(0).shape),
    "DecodeGif": lambda call: Fact.of(_UINT8, (UNKNOWN, UNKNOWN, UNKNOWN, 3)),
    "DecodeRaw": _raw,
    "DecodeWav": _wav,
    "EncodePng": _png,
    "Mfcc": _mfcc,
}
