"""How the values of a weight changed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from passlens.core.errors import ModelError
from passlens.core.graph.delta import Delta
from passlens.core.graph.graph import Graph
from passlens.core.graph.node import Kind, Node
from passlens.core.graph.tensor import Array, Tensor
from passlens.core.wording import counted

_PIECE = 1 << 18


@dataclass(frozen=True)
class WeightChange:
    """`nodes` read the weight. `before` and `after` are its type and shape, as text.

    `changed` counts elements, and is None if they cannot be compared one by one. `box` gives, for
    each axis, the first and the last index of one that changed. `largest` is the largest finite
    change, and `not_finite` counts the elements that gained or lost a NaN or an infinity.
    """

    name: str
    new_name: str
    nodes: tuple[str, ...]
    before: str
    after: str
    size: int
    changed: int | None = None
    box: tuple[tuple[int, int], ...] = ()
    largest: float = 0.0
    not_finite: int = 0
    where: str = ""

    def __str__(self) -> str:
        return f'"{self.name}", read by {self.readers}: {self.how}'

    @property
    def readers(self) -> str:
        more = f" and {len(self.nodes) - 1:,} more" if len(self.nodes) > 1 else ""
        return f"{self.nodes[0]}{more}" if self.nodes else "no node"

    @property
    def how(self) -> str:
        parts = [f"{self.before} became {self.after}"] * (self.before != self.after)
        if self.changed:
            parts.append(f"{self.changed:,} of {counted(self.size, 'element')} changed")
            parts += [self.where] * bool(self.where)
            if self.largest:
                parts.append(f"by {'up to ' * (self.changed > 1)}{self.largest:.3g}")
            if self.not_finite:
                parts.append(f"{self.not_finite:,} to or from a NaN or an infinity")
        return ", ".join(parts) or "its stored bytes changed"

    def as_json(self) -> dict[str, Any]:
        return {**vars(self), "nodes": list(self.nodes), "box": [list(ends) for ends in self.box]}


@dataclass(frozen=True)
class Replacement:
    """A constant, the other one that takes its place, and the nodes that read it there."""

    old: Node
    new: Node
    readers: tuple[Node, ...]

    @property
    def tensors(self) -> tuple[Tensor, Tensor]:
        assert self.old.data is not None
        assert self.new.data is not None
        return self.old.data, self.new.data

    def measure(self) -> WeightChange:
        """This reads both, a piece at a time."""
        old, new = self.tensors
        labels = tuple(node.label for node in self.readers)
        named = self.old.label, self.new.label, labels, repr(old), repr(new), old.size
        if old.shape != new.shape or not (old.readable and new.readable):
            return WeightChange(*named)
        count, special, largest = 0, 0, 0.0
        low, high = list(old.shape), [-1] * len(old.shape)
        try:
            for places, was, now in changed_elements(old, new):
                count += len(places)
                for axis, index in enumerate(np.unravel_index(places, old.shape) if low else ()):
                    low[axis] = min(low[axis], int(index.min()))
                    high[axis] = max(high[axis], int(index.max()))
                if was.dtype != object and now.dtype != object:
                    with np.errstate(all="ignore"):
                        gaps = np.abs(_wide(was) - _wide(now))
                    finite = gaps[np.isfinite(gaps)]
                    special += len(gaps) - len(finite)
                    largest = max(largest, float(finite.max(initial=0)))
        except ModelError:  # the file has changed since it was opened
            return WeightChange(*named)
        box = tuple(zip(low, high, strict=True)) if count else ()
        return WeightChange(*named, count, box, largest, special, _place(box, old.shape))


def changed_elements(old: Tensor, new: Tensor) -> Iterator[tuple[Array, Array, Array]]:
    """Flat indices with their old and new values, in pieces. The shapes must be equal."""
    for at, (was, now) in enumerate(zip(old.pieces(_PIECE), new.pieces(_PIECE), strict=True)):
        if was.dtype == object or now.dtype == object:
            differs = was != now
        elif was.dtype == now.dtype:
            bits = f"u{was.itemsize}" if was.itemsize <= 8 else f"V{was.itemsize}"
            differs = was.view(bits) != now.view(bits)
        else:
            a, b = _wide(was), _wide(now)
            differs = (a != b) & ~(np.isnan(a) & np.isnan(b))
        if len(places := np.flatnonzero(differs)):
            yield places + at * _PIECE, was[places], now[places]


def replacements(graph: Graph, delta: Delta) -> list[Replacement]:
    """The constants that a delta gives other values. The graph may be from before it or after."""
    gone = {node.id: node for node in (*delta.removed, *(old for old, _ in delta.changed))}
    come = {node.id: node for node in (*delta.added, *(new for _, new in delta.changed))}

    def old(node: int) -> Node:
        return gone.get(node) or graph[node]

    readers: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
    cut = {(e.target, e.target_port): e.source for e in delta.removed_edges if e.carries_data}
    for edge in delta.added_edges:
        if (source := cut.get((edge.target, edge.target_port))) is not None:
            readers[source, edge.source].append(edge.target)
    for node, _ in delta.changed:
        if node.data is not None:
            readers[node.id, node.id] += (n for n in graph.successors(node.id) if n in graph)
    # A tool may make a reader anew, and leave only the weight's name.
    named = {node.label: node.id for node in delta.added if node.kind is Kind.CONSTANT}
    for node in delta.removed:
        if node.data is not None and (pair := (node.id, named.get(node.label, -1)))[1] >= 0:
            readers[pair] = readers[pair] or [at for (at, _), n in cut.items() if n == node.id]
    found = []
    for (was, now), nodes in readers.items():
        one, other = old(was), come.get(now) or graph[now]
        if one.data is None or other.data is None or _are_alike(one.data, other.data):
            continue
        if was == now or one.kind is other.kind is Kind.CONSTANT:
            found.append(Replacement(one, other, tuple(map(old, dict.fromkeys(nodes)))))
    return found


def _are_alike(one: Tensor, other: Tensor) -> bool:
    """Those that cannot be read are told apart by type and shape alone."""
    if one.readable and other.readable:
        return one == other
    return (one.dtype, one.shape) == (other.dtype, other.shape)


def _wide(values: Array) -> Array:
    return values.astype(np.complex128 if values.dtype.kind == "c" else np.float64)


def _place(box: tuple[tuple[int, int], ...], shape: tuple[int, ...]) -> str:
    """Empty if the changes are all over the tensor."""
    whole = [high - low + 1 == size for (low, high), size in zip(box, shape, strict=False)]
    if all(whole):
        return ""
    if all(low == high for low, high in box):
        return f"at [{', '.join(str(low) for low, _ in box)}]"
    if len(box) == 2 and any(whole):
        noun, (low, high) = ("row", box[0]) if whole[1] else ("column", box[1])
        return f"in {noun} {low}" if low == high else f"within {noun}s {low} to {high}"
    slices = (
        ":" if full else str(low) if low == high else f"{low}:{high + 1}"
        for (low, high), full in zip(box, whole, strict=True)
    )
    return f"within [{', '.join(slices)}]"
