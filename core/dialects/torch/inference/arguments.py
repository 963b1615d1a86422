"""A call's arguments as a rule reads them, whether they were given by name or by position."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np

from passlens.core.dialects.torch.arguments import SLOT_TYPES, to_plain
from passlens.core.dialects.torch.behaviour import argument
from passlens.core.graph import UNKNOWN, Dim, DType, Fact, Shape
from passlens.core.inference.call import Call, InferenceError


class NotKnownError(Exception):
    """The rule cannot tell."""


class Arguments:
    def __init__(self, call: Call) -> None:
        self.node = call.node
        self._call = call

    def get(self, position: int, *called: str, default: Any = None) -> Any:
        """What another node computes is a `Fact`, and a sequence a list."""
        return self._resolved(to_plain(argument(self.node, position, *called, default=default)))

    def tensor(self, position: int = 0, *called: str) -> Fact:
        found = self.get(position, *(called or ("self", "input")))
        if not isinstance(found, Fact):
            raise NotKnownError
        return found

    def shape(self, position: int = 0, *called: str) -> Shape:
        if (shape := self.tensor(position, *called).shape) is None:
            raise NotKnownError
        return shape

    def integer(self, position: int, *called: str, default: int | None = None) -> int:
        if type(found := self.get(position, *called, default=default)) is not int:
            raise NotKnownError
        return found

    def sizes(self, position: int, *called: str) -> list[Dim]:
        """The last argument, whose items a method may also take one by one."""
        found = self.get(position, *called)
        if isinstance(found, list):
            return [size_of(item) for item in found]
        if found is None or (isinstance(found, Fact) and found.rank != 0):
            raise NotKnownError
        found = [found]
        while (name := f"arg{position + len(found)}") in self.node.attrs:
            found.append(self.get(-1, name))
        return [size_of(item) for item in found]

    def _resolved(self, plain: Any) -> Any:
        if isinstance(plain, list):
            return [self._resolved(item) for item in plain]
        if not isinstance(plain, dict):
            return plain
        ((tag, held),) = plain.items()
        if tag in SLOT_TYPES:
            return self._call.input(held)
        return self._resolved(held) if tag == "tuple" else plain


Rule: TypeAlias = Callable[[Arguments], Fact]


def size_of(item: Any) -> Dim:
    if isinstance(item, Fact):
        return item.elements[0] if item.rank == 0 and item.elements else UNKNOWN
    if type(item) is not int:
        raise NotKnownError
    return item


def axis_in(shape: Shape, axis: Dim, spare: int = 0) -> int:
    rank = len(shape) + spare
    if not isinstance(axis, int) or not rank:
        raise NotKnownError
    if not -rank <= axis < rank:
        raise InferenceError(f"{shape} has no dimension {axis}")
    return axis % rank


def dtype_named(given: Any) -> DType:
    try:
        found: DType = np.dtype(getattr(ml_dtypes, given["torch"], given["torch"]))
    except (TypeError, KeyError, ValueError, SyntaxError):
        raise NotKnownError from None
    return found
