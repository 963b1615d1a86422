"""Finds a model's repeated blocks, such as `layers.0` to `layers.3`, from its nodes' scopes."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from passlens.core.dialects.structure import scopes_of
from passlens.core.graph import Kind, Node

Scopes: TypeAlias = tuple[str, ...]

_LEAST_OPS = 2
_MOST_DIGITS = 9


class Place(NamedTuple):
    """Where in its block a node lies. The same node of another block has an equal place."""

    scopes: Scopes
    op: str

    def __str__(self) -> str:
        return f"{self.op} in {'.'.join(self.scopes)}" if self.scopes else self.op


@dataclass(eq=False)
class Block:
    scopes: Scopes
    number: int
    family: Family = field(repr=False)
    _module: _Module = field(repr=False)

    @cached_property
    def orders(self) -> dict[Place, list[int]]:
        """The positions in the file of the nodes at each place, before any step."""
        return self._module.places()

    @property
    def name(self) -> str:
        return ".".join(self.scopes)

    def count(self, place: Place) -> int:
        return len(self.orders.get(place, ()))

    def position(self, place: Place, node: Node, beside: Block) -> float:
        """How far through its scope a node lies, from 0 to 1, to find it in another block.

        Only the nodes of its own op count, if the two blocks have equally many of those.
        """
        if node.full_op == place.op and self.count(place) == beside.count(place) > 0:
            near = [self.orders[place]]
        else:
            near = [each for other, each in self.orders.items() if other.scopes == place.scopes]
        return sum(bisect_left(each, node.order) for each in near) / max(sum(map(len, near)), 1)

    def has_scope(self, scopes: Scopes) -> bool:
        return any(place.scopes == scopes for place in self.orders)


@dataclass(eq=False)
class Family:
    """Blocks whose names differ only by their last number, in the order of that."""

    name: str
    blocks: list[Block] = field(default_factory=list, repr=False)


class _Module:
    __slots__ = ("inner", "ops")

    def __init__(self) -> None:
        self.ops: Sequence[Node] = ()
        self.inner: defaultdict[str, _Module] = defaultdict(_Module)

    def places(self, scopes: Scopes = ()) -> dict[Place, list[int]]:
        found: dict[Place, list[int]] = {}
        for node in self.ops:
            found.setdefault(Place(scopes, node.full_op), []).append(node.order)
        for orders in found.values():
            orders.sort()
        for name, module in self.inner.items():
            found |= module.places((*scopes, name))
        return found

    def series(self) -> dict[str, list[tuple[int, str]]]:
        """The numbers and names of the inner modules, by what comes before the number."""
        found: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
        for name in self.inner:
            stem = name.rstrip("0123456789")
            if 0 < len(name) - len(stem) <= _MOST_DIGITS:
                found[stem].append((int(name[len(stem) :]), name))
        return {stem: sorted(members) for stem, members in found.items()}


class Blocks:
    """The outermost families. A stage that is nothing but a family of blocks is no block itself."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        by_scopes: defaultdict[Scopes, list[Node]] = defaultdict(list)
        for node in nodes:
            if node.kind is Kind.OP:
                by_scopes[scopes_of(node)].append(node)
        root = _Module()
        for scopes, ops in by_scopes.items():
            module = root
            for name in scopes:
                module = module.inner[name]
            module.ops = ops
        self.families = _families(root, ())
        self._ops = sum(map(len, by_scopes.values()))
        self._by_scopes = {b.scopes: b for family in self.families for b in family.blocks}

    @cached_property
    def are_prominent(self) -> bool:
        """Whether there is more to them than a pair or two in a model that is mostly otherwise."""
        if any(len(family.blocks) > 2 for family in self.families):
            return True
        places = (orders for block in self._by_scopes.values() for orders in block.orders.values())
        return 2 * sum(map(len, places)) > self._ops

    def locate(self, node: Node) -> tuple[Block, Place] | None:
        scopes = scopes_of(node) if node.kind is Kind.OP else ()
        for depth in range(1, len(scopes) + 1):
            if block := self._by_scopes.get(scopes[:depth]):
                return block, Place(scopes[depth:], node.full_op)
        return None


def _families(module: _Module, scopes: Scopes) -> list[Family]:
    found: list[Family] = []
    taken: set[str] = set()
    for stem, members in module.series().items():
        if len(members) < 2 or any(_is_stage(module.inner[name]) for _, name in members):
            continue
        family = Family(".".join((*scopes, stem)).rstrip("._-") or "blocks")
        family.blocks = [
            Block((*scopes, name), number, family, module.inner[name]) for number, name in members
        ]
        if _repeat(block.orders for block in family.blocks):
            found.append(family)
            taken.update(name for _, name in members)
    for name, inner in module.inner.items():
        if name not in taken:
            found += _families(inner, (*scopes, name))
    return found


def _is_stage(module: _Module) -> bool:
    """Whether it only lists blocks, as in `layer1.0`. A block may be just `conv1` and `conv2`."""
    series = module.series()
    if module.ops or len(series) != 1:
        return False
    ((stem, members),) = series.items()
    is_list = not stem[-1:].isalpha() and len(members) == len(module.inner)
    return is_list and _repeat(module.inner[name].places() for _, name in members)


def _repeat(blocks: Iterable[dict[Place, list[int]]]) -> bool:
    """Whether some block has most of its ops in common with the next, or with the next but one."""
    counts = map(_op_counts, blocks)
    before: Counter[str] = Counter()
    for one, other in pairwise(counts):
        if _alike(one, other) or _alike(before, other):
            return True
        before = one
    return False


def _op_counts(places: dict[Place, list[int]]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for place, orders in places.items():
        counts[place.op] += len(orders)
    return counts


def _alike(one: Counter[str], other: Counter[str]) -> bool:
    shared = (one & other).total()
    return shared >= _LEAST_OPS and 2 * shared >= max(one.total(), other.total())
