"""The values in a SavedModel's `variables` folder, read when they are needed."""

from __future__ import annotations

import io
import math
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from passlens.core import limits
from passlens.core.dialects.foreign import is_lfs_pointer
from passlens.core.dialects.tensorflow.files.tensors import DTYPES
from passlens.core.dialects.tensorflow.saved_model.messages import Entry, Header
from passlens.core.dialects.tensorflow.saved_model.table import read_table, read_varint, slice_key
from passlens.core.errors import ModelError, one_line
from passlens.core.graph import Array, DType, Tensor
from passlens.core.graph.storage import DataFile, Span, held_if_small

MAX_INDEX_BYTES = 256 << 20
_FILES_KEPT_OPEN = 128
_CHECKSUM_BYTES = 4


class Checkpoint:
    def __init__(self, folder: Path) -> None:
        self._index = index = _present(folder / "variables" / "variables.index")
        limits.require_within(index, index.stat().st_size, MAX_INDEX_BYTES, "bytes")
        try:
            self._entries = dict(islice(read_table(index.read_bytes()), limits.MAX_TENSORS + 1))
            header = Header.FromString(self._entries.get(b"", b""))
        except (ValueError, DecodeError) as error:
            raise ModelError(f"{index} is cut off or damaged: {one_line(error)}") from error
        limits.require_within(index, len(self._entries), limits.MAX_TENSORS, "tensors")
        if header.endianness:
            raise ModelError(f"{index} is big-endian, which passlens does not read")
        self._shard_count: int = header.num_shards
        self._shards: dict[int, DataFile] = {}

    @property
    def files(self) -> set[Path]:
        return {self._index.absolute(), *(file.path for file in self._shards.values())}

    def tensor(self, key: bytes, part: bytes = b"") -> Tensor:
        """`part` is the spelling of a partitioned variable's share, such as `4 6 0,2:-`."""
        name = one_line(key.decode(errors="replace"), 160)
        if key not in self._entries:
            raise ModelError(f'{self._index} lacks the variable "{name}"')
        try:
            entry = Entry.FromString(self._entries[key])
            whole = self._joined(key, entry) if entry.slices else self._stored(entry)
            return _share(whole, part.decode()) if part else whole
        except (ValueError, KeyError, DecodeError) as error:
            raise ModelError(f'{self._index} has a damaged entry for "{name}"') from error

    def _stored(self, entry: Any) -> Tensor:
        dtype, shape = _type_of(entry)
        if min(entry.offset, entry.size) < 0:
            raise ValueError("it has no place")
        file = self._shard(entry.shard_id)
        if (end := entry.offset + entry.size) > file.size:
            raise ModelError(
                f"{file.path} is cut off: it has {file.size:,} bytes, but needs {end:,}"
            )
        span = Span(file, entry.offset, entry.size)
        if dtype is None:
            problem = "a variable is of a type that numpy cannot hold"
            return Tensor(None, shape, lambda: np.empty(0), problem=problem)
        if dtype.hasobject:
            return Tensor.of(_strings(bytes(span), shape))
        if entry.size != math.prod(shape) * dtype.itemsize:
            raise ValueError("its size and shape do not agree")
        content = held_if_small(span)
        return Tensor(
            dtype,
            shape,
            lambda: np.frombuffer(bytes(content), dtype).reshape(shape),
            external=content,
        )

    def _joined(self, key: bytes, entry: Any) -> Tensor:
        """A tensor that is stored in slices, which may lie in several shards."""
        dtype, shape = _type_of(entry)
        parts: dict[bytes, tuple[tuple[slice, ...], Tensor]] = {}
        for each in entry.slices:
            extents = [(e.start, e.length if e.HasField("length") else -1) for e in each.extent]
            own = slice_key(key, extents)
            box, part = _box(extents, shape), self._stored(Entry.FromString(self._entries[own]))
            if (part.dtype, part.shape) != (dtype, _shape_of(box)):
                raise ValueError("a slice is not as it is listed")
            parts[own] = box, part
        if sum(part.size for _, part in parts.values()) != math.prod(shape):
            raise ValueError("its slices do not fill it")

        def load() -> Array:
            whole = np.zeros(shape, dtype)
            for box, part in parts.values():
                whole[box] = part.array
            return whole

        return Tensor(dtype, shape, load)

    def _shard(self, number: int) -> DataFile:
        if number not in self._shards:
            path = self._index.with_suffix(f".data-{number:05}-of-{self._shard_count:05}")
            keep_open = len(self._shards) < _FILES_KEPT_OPEN
            self._shards[number] = DataFile(_present(path), keep_open=keep_open)
        return self._shards[number]


def _present(path: Path) -> Path:
    if not path.is_file():
        raise ModelError(f"{path} is missing, and the model's variables with it")
    if is_lfs_pointer(path):
        raise ModelError(f"{path} is a Git LFS pointer; fetch the variables with `git lfs pull`")
    return path


def _type_of(entry: Any) -> tuple[DType | None, tuple[int, ...]]:
    shape = tuple(dim.size for dim in entry.shape.dim)
    if min(shape, default=0) < 0 or len(shape) > limits.MAX_RANK:
        raise ValueError("it has no shape")
    if math.prod(size or 1 for size in shape) >= 1 << 58:
        raise ValueError("numpy has no such shape")
    return DTYPES.get(entry.dtype), shape


def _strings(data: bytes, shape: tuple[int, ...]) -> Array:
    """All the lengths come first, and then a checksum of them."""
    stream = io.BytesIO(data)
    lengths = [read_varint(stream) for _ in range(math.prod(shape))]
    if stream.seek(_CHECKSUM_BYTES, io.SEEK_CUR) + sum(lengths) != len(data):
        raise ValueError("its strings do not fill it")
    return np.array([stream.read(length) for length in lengths], object).reshape(shape)


def _share(whole: Tensor, spelling: str) -> Tensor:
    pairs = (
        text.replace("-", "0,-1").split(",") for text in spelling.rpartition(" ")[2].split(":")
    )
    box = _box([(int(start), int(length)) for start, length in pairs], whole.shape)
    return Tensor(whole.dtype, _shape_of(box), lambda: whole.array[box].copy(), None, whole.problem)


def _box(extents: list[tuple[int, int]], shape: tuple[int, ...]) -> tuple[slice, ...]:
    box = []
    for (start, length), size in zip(extents, shape, strict=True):
        stop = size if length == -1 else start + length
        if not 0 <= start <= stop <= size:
            raise ValueError("a slice lies outside its tensor")
        box.append(slice(start, stop))
    return tuple(box)


def _shape_of(box: tuple[slice, ...]) -> tuple[int, ...]:
    return tuple(part.stop - part.start for part in box)
