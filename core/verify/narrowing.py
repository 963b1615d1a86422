"""The rounding that comes with storing a layer in a narrower float type."""

from __future__ import annotations

from collections.abc import Iterable

from passlens.core.graph import Delta, DType, Node
from passlens.core.verify.compare import allowance, is_float


def narrowed_rounding(delta: Delta) -> float:
    """That of the new weights' type, if it is coarser than any that they replace, or else 0."""
    old = allowance(_float_types([*delta.removed, *(node for node, _ in delta.changed)]))
    new = allowance(_float_types([*delta.added, *(node for _, node in delta.changed)]))
    return new if 0 < old < new else 0.0


def _float_types(nodes: Iterable[Node]) -> list[DType]:
    dtypes = (node.data.dtype for node in nodes if node.data is not None)
    return [dtype for dtype in dtypes if dtype is not None and is_float(dtype)]
