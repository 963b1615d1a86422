"""Constant data, loaded only when somebody looks at it."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from passlens.core.errors import FileChangedError, ModelError, one_line
from passlens.core.graph.storage import Content, DataFile, Span, spill
from passlens.core.limits import MAX_EXPANDED_BYTES, MAX_RANK

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]

_KEPT_ELEMENTS = 4096
_HASHED_ELEMENTS = 64
_HASHED_PIECE = 1 << 16
_SPILLED_BYTES = 256 << 10


class Tensor:
    """An immutable array. Text has the dtype `object` and holds bytes.

    `origin` is the reader's own record of the data, which lets its writer copy it untouched.
    `problem` says why the data cannot be loaded, if it cannot. A `compact` tensor is stored as
    fewer values than its shape holds; a huge one is never loaded, though nothing is wrong with it.
    `external` is its bytes, if they came from a file of weights. Those of a `strided` tensor are
    not its values in order.
    """

    __slots__ = (
        "__weakref__",
        "_digest",
        "_dtype",
        "_external",
        "_is_kept",
        "_load",
        "_origin",
        "_problem",
        "_shape",
        "_strided",
        "_withheld",
    )

    def __init__(
        self,
        dtype: DType | None,
        shape: tuple[int, ...],
        load: Callable[[], Array],
        origin: object = None,
        problem: str = "",
        *,
        compact: bool = False,
        external: Content | None = None,
        strided: bool = False,
    ) -> None:
        self._dtype = dtype
        self._shape = shape
        self._origin = origin
        self._problem = problem
        self._external = external
        self._strided = strided
        self._withheld = len(shape) > MAX_RANK or (compact and self.nbytes > MAX_EXPANDED_BYTES)
        self._load = load
        self._is_kept = False
        self._digest: bytes | None = None

    @classmethod
    def of(cls, values: ArrayLike) -> Tensor:
        """Hold a private copy of the values. A large one waits in a temporary file."""
        array = np.asarray(values, order="C")
        tensor = cls(array.dtype, array.shape, _copies_of(array))
        tensor._is_kept = True
        return tensor

    @property
    def dtype(self) -> DType | None:
        return self._dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def origin(self) -> object:
        return self._origin

    @property
    def problem(self) -> str:
        external = self._external
        return self._problem or (external.file.problem if isinstance(external, Span) else "")

    @property
    def is_external(self) -> bool:
        return self._external is not None

    @property
    def file(self) -> DataFile | None:
        """The file of weights that the values have yet to be read from, if there is one."""
        file = self._external.file if isinstance(self._external, Span) else None
        return file if isinstance(file, DataFile) else None

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    @property
    def nbytes(self) -> int:
        return self.size * (self.dtype.itemsize if self.dtype is not None else 1)

    @property
    def readable(self) -> bool:
        """False if the data is missing, too large to expand, or more than numpy can hold."""
        return self.dtype is not None and not self.problem and not self._withheld

    @property
    def array(self) -> Array:
        """The values, read-only. Nothing that is done to one array shows in the next.

        Large ones are loaded anew each time, to keep memory flat.
        """
        if problem := self.problem:
            raise ModelError(problem) if self._problem else FileChangedError(problem)
        if self._withheld:
            raise ModelError(f"the constant {one_line(self, 80)} is too large to expand")
        array = self._load()
        if not self._is_kept and array.size <= _KEPT_ELEMENTS:
            self._load, self._is_kept = _copies_of(array), True
        if array.flags.writeable:
            array = array.view()
            array.flags.writeable = False
        return array

    def pieces(self, length: int) -> Iterator[Array]:
        """The values in order, `length` at a time. From a file of weights, no more are held."""
        dtype, stored = self.dtype, self._external
        is_plain = dtype != np.dtype(object) and not self._strided and self.readable
        if is_plain and dtype is not None and stored and len(stored) == self.nbytes > length:
            step = length * dtype.itemsize
            for start in range(0, len(stored), step):
                yield np.frombuffer(bytes(stored[start : start + step]), dtype)
        else:
            flat = np.ascontiguousarray(self.array).reshape(-1)
            yield from (flat[start : start + length] for start in range(0, len(flat), length))

    @property
    def digest(self) -> bytes:
        """A hash of the bits, so -0.0 differs from 0.0 and NaN equals itself."""
        if self._digest is None:
            hashed = hashlib.sha256()
            if self.dtype == object:
                hashed.update(repr(self.array.tolist()).encode())
            elif self.size <= _HASHED_PIECE:
                hashed.update(self.array.tobytes())
            else:
                for piece in self.pieces(_HASHED_PIECE):
                    hashed.update(piece.view(np.uint8).data)
            self._digest = hashed.digest()
        return self._digest

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        return (
            isinstance(other, Tensor)
            and self.readable
            and other.readable
            and (self.dtype, self.shape) == (other.dtype, other.shape)
            and self.digest == other.digest
        )

    def __hash__(self) -> int:
        # By shape alone, a cache keyed on many small biases would compare each with all the rest.
        return hash(self.digest if self.readable and self.size <= _HASHED_ELEMENTS else self.shape)

    def __repr__(self) -> str:
        return f"{self.dtype}[{','.join(map(str, self.shape))}]"


def _copies_of(array: Array) -> Callable[[], Array]:
    """Arrays over `bytes`: a flag alone can be set back, and guards neither shape nor dtype."""
    dtype, shape = array.dtype, array.shape
    if dtype.hasobject:
        return array.copy().copy
    if array.nbytes < _SPILLED_BYTES:
        data = array.tobytes()
        return lambda: np.ndarray(shape, dtype, data)
    content = spill(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return lambda: np.ndarray(shape, dtype, bytes(content))
