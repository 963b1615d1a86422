"""Reads a StridedSlice's masks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from passlens.core.graph import Dim, Node
from passlens.core.inference.call import InferenceError
from passlens.core.wording import counted

Subscript: TypeAlias = Dim | slice | None
"""As in numpy: a number takes one element and drops the axis, and None adds an axis."""


def subscripts(
    node: Node, rank: int, begin: Sequence[Dim], end: Sequence[Dim], strides: Sequence[Dim]
) -> tuple[Subscript, ...]:
    """The slice as a numpy index that covers every axis of the input."""

    def masked(name: str, at: int) -> bool:
        return bool(node.attrs.get(f"{name}_mask", 0) >> at & 1)

    if not len(begin) == len(end) == len(strides):
        raise InferenceError("begin, end and strides differ in length")
    index: list[Subscript] = []
    ellipsis = None
    for at, (start, stop, step) in enumerate(zip(begin, end, strides, strict=True)):
        if masked("ellipsis", at):
            if ellipsis is not None:
                raise InferenceError("the slice has more than one ellipsis")
            ellipsis = len(index)
        elif masked("new_axis", at):
            index.append(None)
        elif step == 0:
            raise InferenceError("a stride is 0")
        elif masked("shrink_axis", at):
            index.append(start)
        else:
            from_edge, to_edge = masked("begin", at), masked("end", at)
            index.append(slice(None if from_edge else start, None if to_edge else stop, step))
    used = sum(item is not None for item in index)
    if used > rank:
        raise InferenceError(
            f"the slice indexes {counted(used, 'axis', 'axes')}, but the input has {rank}"
        )
    gap = len(index) if ellipsis is None else ellipsis
    return (*index[:gap], *[slice(None, None, 1)] * (rank - used), *index[gap:])
