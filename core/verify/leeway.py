"""The error that a step may make on purpose."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from passlens.core.graph import Delta, DType, Node
from passlens.core.verify.compare import allowance, is_float


@dataclass(frozen=True, slots=True)
class Leeway:
    """A relative error, and what a verdict calls it.

    A step that `narrows` gives up range as well, so only real tensors can judge it.
    """

    error: float = 0.0
    name: str = "the rule's own tolerance"
    narrows: bool = False


def narrowing(delta: Delta) -> Leeway:
    """The rounding of the new weights' type, if it is coarser than any that they replace."""
    old = allowance(_float_types([*delta.removed, *(node for node, _ in delta.changed)]))
    new = allowance(_float_types([*delta.added, *(node for _, node in delta.changed)]))
    return Leeway(new, "the new type's rounding", narrows=True) if 0 < old < new else Leeway()


def _float_types(nodes: Iterable[Node]) -> list[DType]:
    dtypes = (node.data.dtype for node in nodes if node.data is not None)
    return [dtype for dtype in dtypes if dtype is not None and is_float(dtype)]
