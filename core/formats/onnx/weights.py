"""Constant data, inside the model file or beside it."""

from __future__ import annotations

import itertools
import math
import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

import numpy as np
import onnx
from onnx import numpy_helper

from passlens.core.errors import ModelError, one_line
from passlens.core.formats.files import atomic_write
from passlens.core.formats.onnx.types import dtype_of
from passlens.core.graph import Array, Graph, Tensor

_INLINE_LIMIT = 2**31 - 2**27  # protobuf's 2 GB, less room for the nodes
_SMALL = 1024  # shape inference in onnx and onnxruntime cannot read external constants
_PAGE = 4096


@dataclass(frozen=True, slots=True)
class External:
    """Where a tensor's bytes lie. The mapping stays valid even if the file is replaced."""

    proto: onnx.TensorProto
    file: Path
    data: memoryview


class WeightSource:
    """Makes lazy tensors for one model."""

    def __init__(self, model: Path) -> None:
        self._model = model
        self._mapped: dict[str, memoryview] = {}

    @property
    def files(self) -> frozenset[Path]:
        return frozenset((self._model.parent / location).absolute() for location in self._mapped)

    def tensor(self, proto: onnx.TensorProto) -> Tensor:
        dtype, shape = dtype_of(proto.data_type), tuple(proto.dims[:])
        origin: onnx.TensorProto | External = proto
        problem = ""
        try:
            if min(shape, default=0) < 0:
                raise ModelError(f'the constant "{proto.name}" has a negative size')
            if proto.data_location == onnx.TensorProto.EXTERNAL:
                origin = self._external(proto)
            elif dtype is not None and dtype.kind in "biuf":
                _check_count(proto, math.prod(shape), dtype.itemsize)
        except ModelError as error:
            problem = str(error)
        return Tensor(dtype, shape, lambda: _array(origin), origin, problem)

    def _external(self, proto: onnx.TensorProto) -> External:
        fields = {entry.key: entry.value for entry in proto.external_data}
        location = fields.get("location", "")
        if not isinstance(location, str) or not location.isprintable() or not location:
            raise ModelError(f'the weights of "{proto.name}" have no valid location')
        data = self._map(location)
        offset, length = fields.get("offset", "0"), fields.get("length", "")
        if not all(map(_is_count, (offset, length or "0"))):
            raise ModelError(f'the weights of "{proto.name}" have no valid offset and length')
        end = int(offset) + int(length) if length else len(data)
        if max(end, int(offset)) > len(data):
            raise ModelError(f"{location} is too short for the weights of {self._model.name}")
        return External(proto, self._model.parent / location, data[int(offset) : end])

    def _map(self, location: str) -> memoryview:
        if location not in self._mapped:
            keeps = f"{self._model.name} keeps its weights in {location}"
            # The path is judged as written: a Hugging Face cache links to files in another folder.
            written = PureWindowsPath(location)
            if written.anchor or ".." in written.parts:
                raise ModelError(f"{keeps}, but that path may not leave the model's folder")
            file = self._model.parent / location
            if not file.is_file():
                raise ModelError(f"{keeps}, which is not beside it")
            with file.open("rb") as stream:
                size = os.fstat(stream.fileno()).st_size
                mapping = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) if size else b""
            self._mapped[location] = memoryview(mapping)
        return self._mapped[location]


def _check_count(proto: onnx.TensorProto, needed: int, itemsize: int) -> None:
    """Large raw data is checked only when it is loaded, since measuring it would copy it."""
    if not proto.HasField("raw_data"):
        held = len(getattr(proto, onnx.helper.tensor_dtype_to_field(proto.data_type)))
    else:
        held = len(proto.raw_data) // itemsize if needed * itemsize < _PAGE else needed
    if held and held != needed:
        name = f'the constant "{proto.name}"'
        raise ModelError(f"{name} has a shape of {needed:,} values, but holds {held:,}")


def _is_count(text: str | bytes) -> bool:
    return isinstance(text, str) and text.isdecimal() and len(text) < 20


def held_tensor(origin: onnx.TensorProto | External) -> Tensor:
    """A tensor whose bytes are at hand, so that no file is looked for."""
    proto = origin.proto if isinstance(origin, External) else origin
    return Tensor(dtype_of(proto.data_type), tuple(proto.dims), lambda: _array(origin), origin)


def _array(origin: onnx.TensorProto | External) -> Array:
    proto = origin.proto if isinstance(origin, External) else origin
    try:
        if proto.data_type == onnx.TensorProto.STRING:
            return np.array(list(proto.string_data), object).reshape(tuple(proto.dims))
        if isinstance(origin, External):
            dtype = onnx.helper.tensor_dtype_to_np_dtype(proto.data_type)
            if dtype.kind in "biuf" and dtype.itemsize > 1:
                return np.frombuffer(origin.data, dtype).reshape(tuple(proto.dims))
            proto = onnx.TensorProto()
            _inline(origin, proto)
        return numpy_helper.to_array(proto)
    except (ValueError, TypeError, KeyError) as error:
        raise ModelError(
            f'the constant "{proto.name}" is damaged: {one_line(error, 80)}'
        ) from error


def _inline(origin: External, into: onnx.TensorProto) -> None:
    into.CopyFrom(origin.proto)
    into.ClearField("data_location")
    into.ClearField("external_data")
    into.raw_data = bytes(origin.data)


def weights_path(graph: Graph, model: Path) -> Path:
    """Where a save puts the weights: never in a file that the graph was read from."""
    files = {t.origin.file for t in _tensors(graph) if isinstance(t.origin, External)}
    sources = {file.resolve() for file in files | graph.files}
    paths = (model.with_name(f"{model.name}.data{number or ''}") for number in itertools.count())
    return next(path for path in paths if path.resolve() not in sources)


def fits_in_one_file(graph: Graph) -> bool:
    return len(graph.info.native) + sum(map(_stored_size, _tensors(graph))) < _INLINE_LIMIT


def _tensors(graph: Graph) -> Iterator[Tensor]:
    for node in graph:
        held = {id(t): t for t in (node.data, *node.attrs.values()) if isinstance(t, Tensor)}
        yield from held.values()  # a Constant has its tensor in both places


def _stored_size(tensor: Tensor) -> int:
    """Integers that are not raw bytes take up to ten bytes each."""
    origin = tensor.origin
    if isinstance(origin, onnx.TensorProto):
        listed = len(origin.int32_data) + len(origin.int64_data) + len(origin.uint64_data)
        return max(tensor.nbytes, 10 * listed, sum(map(len, origin.string_data)))
    return tensor.nbytes


class WeightSink:
    """Fills in tensors: inside the model, or if it has a stream, in a file of weights."""

    def __init__(self, stream: BinaryIO | None = None, name: str = "") -> None:
        self._stream = stream
        self.name = name

    @classmethod
    @contextmanager
    def beside(cls, model: Path, graph: Graph) -> Iterator[WeightSink]:
        """Weights go in a file of their own if they came from one, or are too large to embed."""
        if not any(isinstance(t.origin, External) for t in _tensors(graph)) and fits_in_one_file(
            graph
        ):
            yield cls()
            return
        name = weights_path(graph, model).name
        with atomic_write(model.with_name(name)) as stream:
            yield cls(stream, name)

    def store(self, tensor: Tensor, into: onnx.TensorProto) -> None:
        if tensor.problem:
            raise ModelError(tensor.problem)
        origin = tensor.origin
        if isinstance(origin, External):
            if self._stream is None:
                _inline(origin, into)
            else:
                into.CopyFrom(origin.proto)
                self._append(self._stream, origin.data, into)
            return
        if not isinstance(origin, onnx.TensorProto):
            origin = numpy_helper.from_array(tensor.array)
        if self._stream is None or tensor.nbytes < _SMALL or origin.string_data:
            into.CopyFrom(origin)
            return
        raw = origin if origin.HasField("raw_data") else numpy_helper.from_array(tensor.array)
        # Protobuf frees a message's memory only as a whole, so the data never enters this one.
        into.data_type = origin.data_type
        into.dims.extend(origin.dims)
        into.metadata_props.extend(origin.metadata_props)
        if origin.doc_string:
            into.doc_string = origin.doc_string
        self._append(self._stream, memoryview(raw.raw_data), into)

    def _append(self, stream: BinaryIO, data: memoryview, into: onnx.TensorProto) -> None:
        if len(data) >= _PAGE:  # runtimes map aligned weights instead of copying them
            stream.write(bytes(-stream.tell() % _PAGE))
        fields = {"location": self.name, "offset": stream.tell(), "length": len(data)}
        stream.write(data)
        into.data_location = onnx.TensorProto.EXTERNAL
        into.ClearField("external_data")
        for key, value in fields.items():
            into.external_data.add(key=key, value=str(value))
