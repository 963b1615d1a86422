"""Constant data, loaded only when somebody looks at it."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from passlens.core.errors import ModelError, one_line
from passlens.core.limits import MAX_EXPANDED_BYTES, MAX_RANK

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]

_KEPT_ELEMENTS = 4096
_HASHED_ELEMENTS = 64


class Tensor:
    """An immutable array. Text has the dtype `object` and holds bytes.

    `origin` is the reader's own record of the data, which lets its writer copy it untouched.
    `problem` says why the data cannot be loaded, if it cannot. A `compact` tensor is stored as
    fewer values than its shape holds; a huge one is never loaded, though nothing is wrong with it.
    """

    __slots__ = ("_array", "_digest", "_load", "_withheld", "dtype", "origin", "problem", "shape")

    def __init__(
        self,
        dtype: DType | None,
        shape: tuple[int, ...],
        load: Callable[[], Array],
        origin: object = None,
        problem: str = "",
        *,
        compact: bool = False,
    ) -> None:
        self.dtype = dtype
        self.shape = shape
        self.origin = origin
        self.problem = problem
        self._withheld = len(shape) > MAX_RANK or (compact and self.nbytes > MAX_EXPANDED_BYTES)
        self._load = load
        self._array: Array | None = None
        self._digest: bytes | None = None

    @classmethod
    def of(cls, values: ArrayLike) -> Tensor:
        """Hold a private copy of the values."""
        array = np.array(values, order="C")
        return cls(array.dtype, array.shape, lambda: array)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * (self.dtype.itemsize if self.dtype is not None else 1)

    @property
    def readable(self) -> bool:
        """False if the data is missing, too large to expand, or more than numpy can hold."""
        return self.dtype is not None and not self.problem and not self._withheld

    @property
    def array(self) -> Array:
        """The values, read-only. Large ones are loaded anew each time, to keep memory flat."""
        if self._array is not None:
            return self._array
        if self.problem:
            raise ModelError(self.problem)
        if self._withheld:
            raise ModelError(f"the constant {one_line(self, 80)} is too large to expand")
        array = self._load().view()
        array.flags.writeable = False
        if array.size <= _KEPT_ELEMENTS:
            self._array = array
        return array

    @property
    def digest(self) -> bytes:
        """A hash of the bits, so -0.0 differs from 0.0 and NaN equals itself."""
        if self._digest is None:
            array = self.array
            if array.dtype == object:
                self._digest = hashlib.sha256(repr(array.tolist()).encode()).digest()
            else:
                bits = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
                self._digest = hashlib.sha256(bits.data).digest()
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
