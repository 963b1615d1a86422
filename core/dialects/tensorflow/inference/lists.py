"""What is known of a TensorList or a TensorArray. A `Fact` holds it as its `container`."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace
from typing import TypeAlias

from passlens.core.graph import UNKNOWN, Dim, Fact

Numbers: TypeAlias = tuple[int, ...] | None
"""A shape with -1 for a size that is unknown or that varies, or None if the rank is."""


@dataclass(frozen=True, slots=True)
class ListFact:
    """TensorFlow holds each element to `declared`. `written` covers those that were put in."""

    length: int = -1
    declared: Numbers = None
    written: Numbers = None
    is_blank: bool = False  # nothing was put in

    @classmethod
    def of(cls, fact: Fact) -> ListFact:
        if not fact.container.startswith(b"["):
            return cls()
        length, declared, written, is_blank = json.loads(fact.container)
        return cls(length, numbers(declared), numbers(written), is_blank)

    @property
    def fact(self) -> Fact:
        return Fact(container=json.dumps(astuple(self)).encode())

    def holding(self, shape: Iterable[Dim] | None) -> ListFact:
        new = numbers(shape)
        written = new if self.is_blank else common(self.written, new)
        return replace(self, written=written, is_blank=False)


def numbers(shape: Iterable[Dim] | None) -> Numbers:
    return None if shape is None else tuple(n if isinstance(n, int) else -1 for n in shape)


def sizes(shape: Numbers) -> tuple[Dim, ...] | None:
    return None if shape is None else tuple(UNKNOWN if n < 0 else n for n in shape)


def common(one: Numbers, other: Numbers) -> Numbers:
    if one is None or other is None or len(one) != len(other):
        return None
    return tuple(a if a == b else -1 for a, b in zip(one, other, strict=True))


def either_list(one: Fact, other: Fact) -> Fact:
    """What holds whichever of two lists arrives."""
    first, second = ListFact.of(one), ListFact.of(other)
    both = first if second.is_blank else first.holding(sizes(second.written))
    length = first.length if first.length == second.length else -1
    return replace(both, length=length, declared=common(first.declared, second.declared)).fact
