"""The .bin file: constants come out of it on demand, and go into a new one untouched."""

from __future__ import annotations

import math
import mmap
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from passlens.core.errors import ModelError
from passlens.core.formats.foreign import is_lfs_pointer
from passlens.core.formats.openvino.spelling import DTYPES, element_type, is_count, parse_shape
from passlens.core.graph import Array, DType, Tensor

BODY_CONSTANTS = "body constants"
"""The attribute that holds the constants inside a layer's bodies. No XML name has a space."""

_NIBBLES = (DTYPES["i4"], DTYPES["u4"])
_WIDEST_ELEMENT = 8


class WeightsFile:
    """Mapped at once, so that the data outlives a save that replaces the file."""

    def __init__(self, model: Path) -> None:
        self.model = model
        self.path = model.with_suffix(".bin")
        self.content = memoryview(b"")
        keeps = f"{model.name} keeps its weights in {self.path.name}, which"
        self._shortage = f"{keeps} is cut off"
        if not self.path.is_file():
            self._shortage = f"{keeps} is not beside it"
        elif is_lfs_pointer(self.path):
            self._shortage = f"{keeps} is a Git LFS pointer; fetch it with `git lfs pull`"
        elif self.path.stat().st_size:
            with self.path.open("rb") as stream:
                self.content = memoryview(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))

    def tensor(self, data: Mapping[str, str], owner: str) -> Tensor:
        """The constant that a Const layer's <data> describes."""
        kind = data.get("element_type", "")
        dtype = None if kind == "string" else DTYPES.get(kind)
        stated = parse_shape(data.get("shape", ""))
        shape = None if stated is None else stated.static
        offset, size = data.get("offset", "").strip(), data.get("size", "").strip()
        if shape is None or not (is_count(offset) and is_count(size)):
            problem = f"the constant {owner} lacks a valid shape, offset or size"
            return Tensor(dtype, shape or (), lambda: np.empty(0), problem=problem)
        stored = Stored(self, int(offset), int(size), kind)
        problem = ""
        if stored.size and stored.offset + stored.size > len(self.content):
            problem = self._shortage
        elif dtype is not None and stored.size < (needed := _byte_count(dtype, shape)):
            problem = f"the constant {owner} holds {size} bytes, but its shape needs {needed}"
        return Tensor(dtype, shape, lambda: _unpack(stored, dtype, shape), stored, problem)


@dataclass(frozen=True, slots=True)
class Stored:
    """Where a constant was read from."""

    file: WeightsFile
    offset: int
    size: int
    element_type: str

    @property
    def content(self) -> memoryview:
        return self.file.content[self.offset : self.offset + self.size]


class WeightsPlan:
    """Gives each constant its place in a new .bin. Those with the same bytes share one.

    With `verbatim`, the new file is a copy of the one that every constant came from.
    """

    def __init__(self, verbatim: WeightsFile | None) -> None:
        self._verbatim = verbatim
        self._offsets: dict[memoryview | bytes, int] = {}
        self._chunks: list[memoryview | bytes] = [verbatim.content] if verbatim else []
        self._end = 0

    def place(self, tensor: Tensor) -> dict[str, str]:
        """Reserve room, and return the fields of the Const layer's <data>."""
        if tensor.problem:
            raise ModelError(tensor.problem)
        origin = tensor.origin
        content: memoryview | bytes
        if isinstance(origin, Stored):
            kind, content = origin.element_type, origin.content
        else:
            kind, content = element_type(tensor.array.dtype), _pack(tensor.array)
        if self._verbatim and isinstance(origin, Stored):
            offset = origin.offset
        elif content in self._offsets:
            offset = self._offsets[content]
        else:
            padding = -self._end % _WIDEST_ELEMENT
            offset = self._offsets[content] = self._end + padding
            self._chunks += [bytes(padding), content]
            self._end += padding + len(content)
        return {
            "element_type": kind,
            "shape": ", ".join(map(str, tensor.shape)),
            "offset": str(offset),
            "size": str(len(content)),
        }

    def write(self, stream: BinaryIO) -> None:
        stream.writelines(self._chunks)


def _byte_count(dtype: DType, shape: tuple[int, ...]) -> int:
    count = math.prod(shape)
    return (count + 1) // 2 if dtype in _NIBBLES else count * dtype.itemsize


def _unpack(stored: Stored, dtype: DType | None, shape: tuple[int, ...]) -> Array:
    if dtype is None:
        raise ModelError(f"numpy cannot hold a constant of type {stored.element_type}")
    raw = np.frombuffer(stored.content[: _byte_count(dtype, shape)], np.uint8)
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
