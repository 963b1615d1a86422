"""The .bin file: constants come out of it on demand, and go into a new one untouched."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from passlens.core.dialects.foreign import is_lfs_pointer
from passlens.core.dialects.openvino.files.spelling import (
    DTYPES,
    element_type,
    is_count,
    parse_shape,
)
from passlens.core.errors import ModelError
from passlens.core.graph import Array, DType, Tensor
from passlens.core.graph.storage import Content, DataFile, Span, chunks, held_if_small
from passlens.core.wording import counted

_NIBBLES = (DTYPES["i4"], DTYPES["u4"])
_WIDEST_ELEMENT = 8


class WeightsFile:
    """Opened at once, so that the data outlives a save that replaces the file."""

    file: DataFile | None = None

    def __init__(self, model: Path, file: DataFile | None = None) -> None:
        """`file` has the weights, if they are not beside the model."""
        self.model = model
        self.path = model.with_suffix(".bin")
        self.content: Content = memoryview(b"")
        keeps = f"{model.name} keeps its weights in {self.path.name}, which"
        self._shortage = f"{keeps} is cut off"
        if file is not None:
            self.file, self.content = file, Span(file, 0, file.size)
        elif not self.path.is_file():
            self._shortage = f"{keeps} is not beside it"
        elif is_lfs_pointer(self.path):
            self._shortage = f"{keeps} is a Git LFS pointer; fetch it with `git lfs pull`"
        else:
            self.file = DataFile(self.path)
            self.content = Span(self.file, 0, self.file.size)

    def tensor(self, data: Mapping[str, str], owner: str) -> Tensor:
        """The constant that a Const layer's <data> describes."""
        kind = data.get("element_type", "")
        dtype = None if kind == "string" else DTYPES.get(kind)
        stated = parse_shape(data.get("shape", ""))
        shape = None if stated is None else stated.static
        if kind in ("dynamic", "undefined") and shape == (0,):
            dtype = DTYPES["f32"]  # it stands for an input that is left out
        offset, size = data.get("offset", "").strip(), data.get("size", "").strip()
        if shape is None or not (is_count(offset) and is_count(size)):
            problem = f"the constant {owner} lacks a valid shape, offset or size"
            return Tensor(dtype, shape or (), lambda: np.empty(0), problem=problem)
        start, end = int(offset), int(offset) + int(size)
        stored = Stored(self, start, int(size), kind, held_if_small(self.content[start:end]))
        problem = ""
        if stored.size and end > len(self.content):
            problem = self._shortage
        elif dtype is not None and stored.size < (needed := _byte_count(dtype, shape)):
            problem = (
                f"the constant {owner} holds {counted(stored.size, 'byte')}, "
                f"but its shape needs {needed}"
            )
        return Tensor(
            dtype,
            shape,
            lambda: _unpack(stored, dtype, shape),
            stored,
            problem,
            external=stored.data,
        )


class HeldWeights(WeightsFile):
    """Stands for a .bin, and opens none."""

    def __init__(self, source: Path, content: memoryview) -> None:
        self.model = self.path = source
        self.content = content


@dataclass(frozen=True, slots=True)
class Stored:
    """Where a constant was read from."""

    file: WeightsFile
    offset: int
    size: int
    element_type: str
    data: Content

    @property
    def content(self) -> bytes:
        return bytes(self.data)


class WeightsPlan:
    """Gives each constant its place in a new .bin. Those with the same bytes share one.

    With `verbatim`, the new file is a copy of the one that every constant came from.
    """

    def __init__(self, verbatim: WeightsFile | None) -> None:
        if verbatim and verbatim.file and verbatim.file.check():
            verbatim = None  # the constants may all be small enough to be at hand
        self._verbatim = verbatim
        self._offsets: dict[bytes, int] = {}
        self._parts: list[Content | Tensor] = [verbatim.content] if verbatim else []
        self._end = 0

    def place(self, tensor: Tensor) -> dict[str, str]:
        """Reserve room, and return the fields of the Const layer's <data>."""
        if tensor.problem:
            raise ModelError(tensor.problem)
        origin = tensor.origin
        content: Content
        if isinstance(origin, Stored):
            kind, content = origin.element_type, origin.data
        else:
            kind, content = element_type((array := tensor.array).dtype), memoryview(_pack(array))
        if self._verbatim and isinstance(origin, Stored):
            offset = origin.offset
        elif (digest := _digest(content)) in self._offsets:
            offset = self._offsets[digest]
        else:
            padding = -self._end % _WIDEST_ELEMENT
            offset = self._offsets[digest] = self._end + padding
            self._parts += [
                memoryview(bytes(padding)),
                content if isinstance(origin, Stored) else tensor,
            ]
            self._end += padding + len(content)
        return {
            "element_type": kind,
            "shape": ", ".join(map(str, tensor.shape)),
            "offset": str(offset),
            "size": str(len(content)),
        }

    def write(self, stream: BinaryIO) -> None:
        for part in self._parts:
            stream.writelines([_pack(part.array)] if isinstance(part, Tensor) else chunks(part))


def _digest(content: Content) -> bytes:
    digest = hashlib.sha256()
    for chunk in chunks(content):
        digest.update(chunk)
    return digest.digest()


def _byte_count(dtype: DType, shape: tuple[int, ...]) -> int:
    count = math.prod(shape)
    return (count + 1) // 2 if dtype in _NIBBLES else count * dtype.itemsize


def _unpack(stored: Stored, dtype: DType | None, shape: tuple[int, ...]) -> Array:
    if dtype is None:
        raise ModelError(f"numpy cannot hold a constant of type {stored.element_type}")
    raw = np.frombuffer(bytes(stored.data[: _byte_count(dtype, shape)]), np.uint8)
    if dtype in _NIBBLES:
        raw = np.stack([raw & 15, raw >> 4], axis=1).reshape(-1)[: math.prod(shape)]
    return raw.view(dtype).reshape(shape)


def _pack(array: Array) -> bytes:
    if array.dtype == object:
        items = [item.encode() if isinstance(item, str) else item for item in array.flat]
        ends = np.cumsum([0, *map(len, items)])
        return np.array([len(items), *ends], "<i4").tobytes() + b"".join(items)
    if array.dtype in _NIBBLES:
        nibbles = np.pad(array.reshape(-1).view(np.uint8) & 15, (0, array.size % 2))
        array = nibbles[::2] | nibbles[1::2] << 4
    return array.tobytes()
