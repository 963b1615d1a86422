"""What passes between the two processes. Weights stay with the parent until a rule reads them."""

from __future__ import annotations

import copyreg
import dataclasses
import io
import itertools
import pickle
import struct
from collections.abc import Callable, Mapping
from enum import IntEnum
from functools import partial
from operator import attrgetter
from typing import IO, Any
from weakref import WeakValueDictionary

import numpy as np

from passlens.core.graph import Array, Delta, Fact, Graph, Node, Tensor
from passlens.core.graph.node import Output
from passlens.core.graph.storage import Span
from passlens.core.graph.tensor import DType
from passlens.core.rewrite.outcome import Outcome

_HEADER = struct.Struct("<BQ")
_SENT_ELEMENTS = 64
_SMALL_BYTES = 256 << 10


class Frame(IntEnum):
    """Either side may call the other. A `PRINT` gets no answer."""

    CALL = 0
    RESULT = 1
    FAILURE = 2
    PRINT = 3


def send(stream: IO[bytes], frame: Frame, data: bytes) -> None:
    stream.write(_HEADER.pack(frame, len(data)))
    stream.write(data)
    stream.flush()


def receive(stream: IO[bytes]) -> tuple[int, bytes]:
    header = stream.read(_HEADER.size)
    if len(header) == _HEADER.size:
        frame, size = _HEADER.unpack(header)
        if len(data := stream.read(size)) == size:
            return frame, data
    raise EOFError


def _by_fields(kind: Any) -> Callable[[Any], Any]:
    """Several times as quick as the way in which frozen dataclasses pickle themselves."""
    values = attrgetter(*(field.name for field in dataclasses.fields(kind)))
    return lambda thing: (kind, values(thing))


def _as_view(content: Span | memoryview) -> Any:
    return _view, (bytes(content),)


def _view(data: bytes) -> memoryview:
    return memoryview(data)


_REDUCERS: dict[type, Callable[[Any], Any]] = {
    **{kind: _by_fields(kind) for kind in (Node, Output, Fact, Delta, Outcome)},
    Span: _as_view,
    memoryview: _as_view,
}


def _dumps(message: object, reducers: Mapping[type, Callable[[Any], Any]]) -> bytes:
    buffer = io.BytesIO()
    pickler = pickle.Pickler(buffer, protocol=5)
    pickler.dispatch_table = {**copyreg.dispatch_table, **_REDUCERS, **reducers}
    pickler.dump(message)
    return buffer.getvalue()


def _tensor(*description: object) -> None:
    """Stands in a pickle for the receiver's way to find a tensor."""


def _node(node: int) -> None:
    """Stands in a pickle for a look into the receiver's graph."""


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, lookups: Mapping[str, Callable[..., object]]) -> None:
        super().__init__(io.BytesIO(data))
        self._lookups = lookups

    def find_class(self, module: str, name: str) -> Any:
        if module == __name__ and name in self._lookups:
            return self._lookups[name]
        return super().find_class(module, name)


class Lender:
    """The parent's end. It sends a tensor as a key, by which the child can ask for the values."""

    def __init__(self) -> None:
        self._tensors: WeakValueDictionary[int, Tensor] = WeakValueDictionary()
        self._keys: dict[int, int] = {}
        self._fresh = itertools.count()

    def __getitem__(self, key: int) -> Tensor:
        return self._tensors[key]

    def dumps(self, message: object, lent: dict[int, Tensor]) -> bytes:
        """The keys are good for as long as the caller keeps `lent`."""
        return _dumps(message, {Tensor: partial(self._lend, lent)})

    def loads(self, data: bytes, graph: Graph | None) -> Any:
        nodes = {} if graph is None else {"_node": graph.__getitem__}
        return _Unpickler(data, {"_tensor": self.__getitem__, **nodes}).load()

    def _lend(self, lent: dict[int, Tensor], tensor: Tensor) -> Any:
        key = self._keys.get(id(tensor), -1)
        if self._tensors.get(key) is not tensor:
            key = self._keys[id(tensor)] = next(self._fresh)
            self._tensors[key] = tensor
        lent[key] = tensor
        dtype, readable, values = tensor.dtype, tensor.readable, None
        # Shapes and axes are read by nearly every rule, and asking for each would take longer.
        if readable and dtype is not None and dtype.kind == "i" and tensor.size <= _SENT_ELEMENTS:
            values = tensor.array.tobytes()
        flags = not readable, tensor.is_external
        return _tensor, (key, dtype, tensor.shape, tensor.problem, *flags, values)


class _Borrowed(Tensor):
    __slots__ = ("_fetch", "_was_external", "key")

    def __init__(
        self,
        fetch: Callable[[int, str], Any],
        key: int,
        dtype: DType | None,
        shape: tuple[int, ...],
        problem: str,
        withheld: bool,
        is_external: bool,
        values: bytes | None,
    ) -> None:
        def load() -> Array:
            array: Array = (
                fetch(key, "array") if values is None else np.ndarray(shape, dtype, values)
            )
            return array

        super().__init__(dtype, shape, load, problem=problem)
        self._withheld = withheld
        self.key, self._fetch, self._was_external = key, fetch, is_external

    @property
    def origin(self) -> object:
        return self._fetch(self.key, "origin")

    @property
    def is_external(self) -> bool:
        return self._was_external


class Borrower:
    """The child's end. What it was lent goes back as a key, and what it made goes by value."""

    def __init__(self, fetch: Callable[[int, str], Any]) -> None:
        self._fetch = fetch
        self._tensors: WeakValueDictionary[int, Tensor] = WeakValueDictionary()

    def dumps(self, message: object, graph: Graph | None = None) -> bytes:
        """The nodes of `graph` go as their ids, so that the parent gets its very own objects."""
        whole = _REDUCERS[Node]

        def reduce_node(node: Node) -> Any:
            is_shared = graph is not None and node.id in graph and graph[node.id] is node
            return (_node, (node.id,)) if is_shared else whole(node)

        return _dumps(message, {Node: reduce_node, Tensor: _by_value, _Borrowed: _by_key})

    def loads(self, data: bytes) -> Any:
        return _Unpickler(data, {"_tensor": self._borrow}).load()

    def _borrow(self, key: int, *description: Any) -> Tensor:
        if (tensor := self._tensors.get(key)) is None:
            tensor = self._tensors[key] = _Borrowed(self._fetch, key, *description)
        return tensor


def _by_key(tensor: _Borrowed) -> Any:
    return _tensor, (tensor.key,)


def _by_value(tensor: Tensor) -> Any:
    if not tensor.readable:
        return _unreadable, (tensor.dtype, tensor.shape, tensor.origin, tensor.problem)
    return _made, (tensor.array, tensor.origin if tensor.nbytes < _SMALL_BYTES else None)


def _made(array: Array, origin: object) -> Tensor:
    held = Tensor.of(array)
    return held if origin is None else Tensor(held.dtype, held.shape, lambda: held.array, origin)


def _unreadable(
    dtype: DType | None, shape: tuple[int, ...], origin: object, problem: str
) -> Tensor:
    return Tensor(dtype, shape, lambda: np.empty(0), origin, problem, compact=True)
