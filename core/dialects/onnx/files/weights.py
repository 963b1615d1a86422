"""Constant data, inside the model file or beside it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

import numpy as np
import onnx
from google.protobuf.message import Message
from onnx import numpy_helper

from passlens.core.dialects.onnx.files.types import dtype_of
from passlens.core.errors import ModelError, one_line
from passlens.core.graph import Array, Graph, Tensor
from passlens.core.graph.storage import Content, DataFile, Span, chunks, held_if_small
from passlens.core.wording import counted

_INLINE_LIMIT = 2**31 - 2**27  # protobuf's 2 GB, less room for the nodes
_SMALL = 1024
_LONGEST_SIZES = 1 << 20
_SIZE_TYPES = (np.dtype(np.int32), np.dtype(np.int64))
_SIZED_BY_FLOATS = ("OneHot", "Range", "Resize", "Upsample")
_PAGE = 4096
_OPEN_FILES = 128  # a model may have a file for each tensor, and macOS allows 256
_PACKED_BITS = {"int2": 2, "uint2": 2, "int4": 4, "uint4": 4, "float4": 4, "float6": 6}
_LEADS_TO_TENSORS = {
    "FunctionProto": ("node", "attribute_proto"),
    "TrainingInfoProto": ("initialization", "algorithm"),
    "GraphProto": ("node", "initializer", "sparse_initializer"),
    "NodeProto": ("attribute",),
    "AttributeProto": ("t", "tensors", "sparse_tensor", "sparse_tensors", "g", "graphs"),
    "SparseTensorProto": ("values", "indices"),
}


@dataclass(frozen=True, slots=True)
class External:
    """Where a tensor's bytes lie."""

    proto: onnx.TensorProto
    file: Path
    data: Content


class WeightSource:
    """Makes lazy tensors for one model."""

    def __init__(self, model: Path) -> None:
        self._model = model
        self._opened: dict[str, DataFile] = {}

    @property
    def files(self) -> frozenset[Path]:
        return frozenset(file.path for file in self._opened.values())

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
        external = origin.data if isinstance(origin, External) else None
        return Tensor(dtype, shape, lambda: _array(origin), origin, problem, external=external)

    def embed(self, message: Message) -> None:
        """Move external weights into a message that is kept as bytes, and saved as it is."""
        if not isinstance(message, onnx.TensorProto):
            fields = _LEADS_TO_TENSORS[message.DESCRIPTOR.name]
            for field, value in message.ListFields():
                if field.name in fields:
                    for inner in [value] if isinstance(value, Message) else value:
                        self.embed(inner)
        elif message.data_location == onnx.TensorProto.EXTERNAL:
            _inline(self._external(message), message)

    def _external(self, proto: onnx.TensorProto) -> External:
        fields = {entry.key: entry.value for entry in proto.external_data}
        location = fields.get("location", "")
        if not isinstance(location, str) or not location.isprintable() or not location:
            raise ModelError(f'the weights of "{proto.name}" have no valid location')
        file = self._open(location)
        offset, length = fields.get("offset", "0"), fields.get("length", "")
        if not all(map(_is_count, (offset, length or "0"))):
            raise ModelError(f'the weights of "{proto.name}" have no valid offset and length')
        start = int(offset)
        size = int(length or "0") or _byte_count(proto, max(file.size - start, 0))
        if size and start + size > file.size:
            raise ModelError(f"{location} is too short for the weights of {self._model.name}")
        data = held_if_small(Span(file, start, size))
        return External(proto, self._model.parent / location, data)

    def _open(self, location: str) -> DataFile:
        if location not in self._opened:
            keeps = f"{self._model.name} keeps its weights in {location}"
            # The path is judged as written: a Hugging Face cache links to files in another folder.
            written = PureWindowsPath(location)
            if written.anchor or ".." in written.parts:
                raise ModelError(f"{keeps}, but that path may not leave the model's folder")
            file = self._model.parent / location
            if not file.is_file():
                raise ModelError(f"{keeps}, which is not beside it")
            self._opened[location] = DataFile(file, keep_open=len(self._opened) < _OPEN_FILES)
        return self._opened[location]


def _byte_count(proto: onnx.TensorProto, rest_of_file: int) -> int:
    """The length of a tensor that states none."""
    dtype = dtype_of(proto.data_type)
    if dtype is None or dtype.hasobject or min(proto.dims, default=0) < 0:
        return rest_of_file
    bits = _PACKED_BITS.get(dtype.name.partition("_")[0], 8 * dtype.itemsize)
    return (math.prod(proto.dims) * bits + 7) // 8


def _check_count(proto: onnx.TensorProto, needed: int, itemsize: int) -> None:
    """Large raw data is checked only when it is loaded, since measuring it would copy it."""
    if not proto.HasField("raw_data"):
        held = len(getattr(proto, onnx.helper.tensor_dtype_to_field(proto.data_type)))
    else:
        held = len(proto.raw_data) // itemsize if needed * itemsize < _PAGE else needed
    if held and held != needed:
        name = f'the constant "{proto.name}"'
        raise ModelError(f"{name} has a shape of {counted(needed, 'value')}, but holds {held:,}")


def _is_count(text: str | bytes) -> bool:
    return isinstance(text, str) and text.isdecimal() and len(text) < 20


def held_tensor(origin: onnx.TensorProto | External) -> Tensor:
    """A tensor whose bytes are at hand, so that no file is looked for."""
    proto = origin.proto if isinstance(origin, External) else origin
    dtype, external = (
        dtype_of(proto.data_type),
        origin.data if isinstance(origin, External) else None,
    )
    return Tensor(dtype, tuple(proto.dims), lambda: _array(origin), origin, external=external)


def _array(origin: onnx.TensorProto | External) -> Array:
    proto = origin.proto if isinstance(origin, External) else origin
    try:
        if proto.data_type == onnx.TensorProto.STRING:
            return np.array(list(proto.string_data), object).reshape(tuple(proto.dims))
        if isinstance(origin, External):
            dtype = onnx.helper.tensor_dtype_to_np_dtype(proto.data_type)
            if dtype.kind in "biu" or dtype.itemsize > 1:
                return np.frombuffer(bytes(origin.data), dtype).reshape(tuple(proto.dims))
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


def tensors_to_keep_apart(graph: Graph) -> set[int]:
    """The ids of those that go in a file of weights: none, unless the model had or needs one.

    Shape inference in onnx and onnxruntime cannot read an external constant, so whatever it may
    want stays in the model, as do the attributes of ops.
    """
    if not graph.had_external_weights and fits_in_one_file(graph):
        return set()
    apart, inside = set(), set()
    for node in graph:
        if node.op in _SIZED_BY_FLOATS:
            operands = graph.inputs(node.id)[node.op in ("Resize", "Upsample") :]
            inside |= {id(graph[value.node].data) for value in operands if value}
        if (data := node.data) is None or data.dtype == object:
            continue
        may_be_sizes = data.dtype in _SIZE_TYPES and data.nbytes <= _LONGEST_SIZES
        if not may_be_sizes and data.nbytes >= (1 if data.is_external else _SMALL):
            apart.add(id(data))
    return apart - inside


class WeightSink:
    """Fills in tensors: inside the model, or those whose ids are in `apart`, in the stream."""

    def __init__(
        self, stream: BinaryIO | None = None, name: str = "", apart: Collection[int] = ()
    ) -> None:
        self._stream = stream
        self._name = name
        self._apart = apart

    def store(self, tensor: Tensor, into: onnx.TensorProto) -> None:
        if tensor.problem:
            raise ModelError(tensor.problem)
        origin, stream = tensor.origin, self._stream if id(tensor) in self._apart else None
        if isinstance(origin, External):
            if stream is None:
                _inline(origin, into)
            else:
                into.CopyFrom(origin.proto)
                self._append(stream, origin.data, into)
            return
        if not isinstance(origin, onnx.TensorProto):
            origin = numpy_helper.from_array(tensor.array)
        if stream is None or origin.string_data:
            into.CopyFrom(origin)
            return
        raw = origin if origin.HasField("raw_data") else numpy_helper.from_array(tensor.array)
        # Protobuf frees a message's memory only as a whole, so the data never enters this one.
        into.data_type = origin.data_type
        into.dims.extend(origin.dims)
        into.metadata_props.extend(origin.metadata_props)
        if origin.doc_string:
            into.doc_string = origin.doc_string
        self._append(stream, memoryview(raw.raw_data), into)

    def _append(self, stream: BinaryIO, data: Content, into: onnx.TensorProto) -> None:
        if len(data) >= _PAGE:  # runtimes map aligned weights instead of copying them
            stream.write(bytes(-stream.tell() % _PAGE))
        fields = {"location": self._name, "offset": stream.tell(), "length": len(data)}
        stream.writelines(chunks(data))
        into.data_location = onnx.TensorProto.EXTERNAL
        into.ClearField("external_data")
        for key, value in fields.items():
            into.external_data.add(key=key, value=str(value))
