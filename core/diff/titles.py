"""Says what a step of a diff does, where that is a change of number format."""

from __future__ import annotations

from collections.abc import Sequence

from passlens.core.dialects.traits import Trait
from passlens.core.graph import Delta, Kind, Node

_MOST_OPS = 3


def title_of(delta: Delta, involved: Sequence[Node], converted: str) -> str:
    """Empty for any other step. `converted` is the type that the layer takes, if it takes one."""
    new = [node for node in delta.added if node.kind is Kind.OP]
    if not (new or converted):
        return ""
    ops = list(dict.fromkeys(n.op if n.kind is Kind.OP else "the input" for n in involved))
    what = ", ".join(ops[:_MOST_OPS]) + ", …" * (len(ops) > _MOST_OPS)
    if converted:
        return f"{what} in {converted}"
    stored = [node.data for node in delta.added if node.data is not None]
    codes = [d for d in stored if d.dtype is not None and d.dtype.itemsize == 1 and d.dtype != bool]
    had_floats = any(node.data is not None and node.data.size > 1 for node in delta.removed)
    is_packed = had_floats and any(each.size > 1 for each in codes)
    if not (is_packed or any(map(Trait.QUANTISES.includes, (*new, *delta.removed)))):
        return ""
    fused = [n.op for n in new if not Trait.QUANTISES.includes(n) and any(op in n.op for op in ops)]
    if fused:
        return f"{what} quantised, as {', '.join(list(dict.fromkeys(fused))[:_MOST_OPS])}"
    if not (is_packed or any(map(Trait.QUANTISES.includes, new))):
        return ""
    return f"{what} quantised" + (f" to {max(codes, key=lambda d: d.size).dtype}" if codes else "")
