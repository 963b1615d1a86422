"""What is known about a tensor without running the model."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from passlens.core.graph.dims import Dim, Shape
from passlens.core.graph.tensor import Array, DType, Tensor

MAX_ELEMENTS = 64
"""Integer tensors up to this size are followed element by element, since they may be shapes."""


@dataclass(frozen=True, slots=True, eq=False)
class Fact:
    """Each field is None where it is not known.

    `data` is the constant value. `symbolic` holds the flattened elements of a small integer tensor
    that is not constant, such as a shape. `container` is the format's own description of a value
    that is no tensor, such as a sequence.
    """

    dtype: DType | None = None
    shape: Shape | None = None
    data: Tensor | None = None
    symbolic: tuple[Dim, ...] | None = None
    container: bytes = b""

    @classmethod
    def of(cls, dtype: DType | None, shape: Iterable[Dim] | None) -> Fact:
        return cls(dtype, None if shape is None else Shape(shape))

    @classmethod
    def constant(cls, data: Tensor | Array) -> Fact:
        tensor = data if isinstance(data, Tensor) else Tensor.of(data)
        return cls(tensor.dtype, Shape(tensor.shape), tensor if tensor.readable else None)

    @classmethod
    def of_elements(cls, dtype: DType, shape: Iterable[int], elements: Iterable[Dim]) -> Fact:
        """Describe an integer tensor by its elements. It is a constant if all are numbers."""
        sizes, items = tuple(shape), tuple(elements)
        if all(isinstance(item, int) for item in items):
            return cls.constant(np.array(items, np.int64).astype(dtype).reshape(sizes))
        return cls(dtype, Shape(sizes), symbolic=items)

    @property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    @property
    def const(self) -> Array | None:
        return None if self.data is None else self.data.array

    @property
    def elements(self) -> tuple[Dim, ...] | None:
        """The flattened elements of a small integer tensor, whether numbers or symbols."""
        return self.symbolic or self.ints

    @property
    def ints(self) -> tuple[int, ...] | None:
        """The flattened elements of a small integer constant."""
        if self.data is None or self.data.size > MAX_ELEMENTS:
            return None
        array = self.data.array
        return tuple(array.reshape(-1).tolist()) if array.dtype.kind in "iu" else None

    def type_only(self) -> Fact:
        return Fact(self.dtype, container=self.container)

    def contradicts(self, other: Fact) -> bool:
        """Whether the types, the ranks or two sizes that are numbers differ."""
        if self.dtype is not None and other.dtype is not None and self.dtype != other.dtype:
            return True
        if self.shape is None or other.shape is None:
            return False
        return len(self.shape) != len(other.shape) or any(
            isinstance(a, int) and isinstance(b, int) and a != b
            for a, b in zip(self.shape, other.shape, strict=True)
        )

    def _key(self) -> tuple[object, ...]:
        # numpy reads None as float64, so dtypes are not compared directly.
        unknown = self.dtype is None
        return unknown, self.dtype, self.shape, self.data, self.symbolic, self.container

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Fact) and self._key() == other._key())

    def __hash__(self) -> int:
        return hash((self.shape, self.data, self.symbolic))

    def __str__(self) -> str:
        if self.container:
            return "not a tensor"
        kind = "?" if self.dtype is None else "string" if self.dtype == object else self.dtype.name
        return f"{kind}{'' if self.shape is None else self.shape}"


NOTHING_KNOWN = Fact()
