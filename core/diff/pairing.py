"""Decides which node of one graph is which node of the other."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import islice

from passlens.core.diff.side import Numbering, Side
from passlens.core.errors import UsageError
from passlens.core.graph import Graph, Kind, Node, Value

_Key = Callable[[Side, Node], Hashable]
_NEARBY = 24
_SHORTEST_WEIGHT = 8


class Pairing:
    """Exact structure decides first, then names, then neighbours.

    `old_of` and `new_of` map the ids of paired nodes. Constants pair only if they are equal.
    `names_hold` says whether nodes that are surely the same are mostly called the same.
    """

    def __init__(self, before: Graph, after: Graph) -> None:
        check_formats(before, after)
        numbers = Numbering()
        self.old, self.new = Side(before, numbers), Side(after, numbers)
        self.old_of: dict[int, int] = {}
        self.new_of: dict[int, int] = {}
        self._left = [self.old.order, self.new.order]
        self._pair_interface()
        self._pair_by(lambda side, node: side.context[node.id], ties=True, constants=True)
        self._pair_by(lambda side, node: (side.origin[node.id], _tensor(side, node)))
        self._pair_by(lambda side, node: side.origin[node.id])
        self.names_hold = self._do_names_hold()
        if self.names_hold:
            self._pair_by(lambda side, node: node.name and (node.name, _tensor(side, node)))
            self._pair_by(_tensor)
            self._pair_by(lambda side, node: node.name)
        self._pair_by(_weights)
        for nearby in (False, True):
            self._pair_upwards()
            self._pair_downwards(nearby)
        self._pair_by(lambda side, node: node.name or _tensor(side, node), ties=True)
        self._pair_upwards()
        self._part_strangers()
        self._pair_constants()

    def counterpart(self, value: Value | None) -> Value | None:
        """The old value in the place of a new one, if its node is paired."""
        if value is None or value.node not in self.old_of:
            return None
        return Value(self.old_of[value.node], value.port)

    def _pair(self, old: int, new: int) -> bool:
        if old in self.new_of or new in self.old_of or self.old.sort[old] != self.new.sort[new]:
            return False
        was, now = self.old.graph[old].scope, self.new.graph[new].scope
        taken = was and now and (was.owner in self.new_of or now.owner in self.old_of)
        if taken and not self._share_scope(old, new):
            return False
        self.new_of[old], self.old_of[new] = new, old
        if self.old.graph.owned_by(old):
            for one, other in zip(self.old.ends(old), self.new.ends(new), strict=True):
                self._pair(one.id, other.id)
        return True

    def _share_scope(self, old: int, new: int) -> bool:
        was, now = self.old.graph[old].scope, self.new.graph[new].scope
        return self.new_of.get(was.owner) == now.owner if was and now else was == now

    def _pair_interface(self) -> None:
        for kind in (Kind.INPUT, Kind.OUTPUT, Kind.MISSING, Kind.FUNCTION):
            old, new = (
                [node for node in side.graph.of_kind(kind) if node.scope is None]
                for side in (self.old, self.new)
            )
            named = defaultdict(list)
            for node in reversed(old):
                named[node.name].append(node.id)
            for node in new:
                if named[node.name]:
                    self._pair(named[node.name].pop(), node.id)
            old = [node for node in old if node.id not in self.new_of]
            new = [node for node in new if node.id not in self.old_of]
            for one, other in zip(old, new, strict=True) if len(old) == len(new) else ():
                self._pair(one.id, other.id)
        inputs = [node.id for node in self.old.ends(None) if node.kind is Kind.INPUT]
        self.old.trace({node: node for node in inputs})
        self.new.trace({self.new_of[node]: node for node in inputs if node in self.new_of})

    def _pair_by(self, key: _Key, *, ties: bool = False, constants: bool = False) -> None:
        """Pair the nodes that are alone with their key, or with `ties` all, in file order."""
        kinds = (Kind.OP, Kind.CONSTANT) if constants else (Kind.OP,)
        groups: defaultdict[tuple[int, Hashable], tuple[list[int], list[int]]]
        groups = defaultdict(lambda: ([], []))
        for at, (side, paired) in enumerate(((self.old, self.new_of), (self.new, self.old_of))):
            self._left[at] = [node for node in self._left[at] if node not in paired]
            for node in self._left[at]:
                if (record := side.graph[node]).kind in kinds:
                    groups[side.sort[node], key(side, record)][at].append(node)
        for (_, found), (old, new) in groups.items():
            if found != "" and (ties or len(old) == len(new) == 1):
                for one, other in zip(old, new, strict=False):
                    self._pair(one, other)

    def _do_names_hold(self) -> bool:
        pairs = ((self.old.graph[old], self.new.graph[new]) for old, new in self.new_of.items())
        kept = [
            _tensor(self.old, old) == _tensor(self.new, new)
            for old, new in pairs
            if old.kind is Kind.OP
        ]
        if kept:
            return 2 * sum(kept) >= len(kept)
        old, new = (
            {
                name
                for node in side.graph.of_kind(Kind.OP)
                for name in (node.label, node.tensor_name(0))
            }
            for side in (self.old, self.new)
        )
        return 2 * len(old & new) > min(len(old), len(new))

    def _pair_upwards(self) -> None:
        """Operations of one sort that paired nodes read at the same port."""
        graph = self.new.graph
        unpaired = (n for n in self._left[1] if n not in self.old_of and graph[n].kind is Kind.OP)
        for new in reversed(self._readers(unpaired)):
            for was, now in self._sources(new):
                if graph[now].kind is Kind.OP:
                    self._pair(was, now)

    def _readers(self, sources: Iterable[int]) -> list[int]:
        found = {reader for node in sources for reader in self.new.graph.successors(node)}
        return [node for node in self.new.order if node in found]

    def _sources(self, new: int) -> Iterator[tuple[int, int]]:
        if new in self.old_of:
            inputs = self.old.graph.inputs(self.old_of[new]), self.new.graph.inputs(new)
            yield from ((a.node, b.node) for a, b in zip(*inputs, strict=False) if a and b)

    def _pair_downwards(self, nearby: bool) -> None:
        """Operations that read paired nodes: at the same ports, or else through a few others."""
        old, new = self.old, self.new
        waiting: defaultdict[Hashable, list[int]] = defaultdict(list)
        for node in reversed(old.order):
            if node not in self.new_of and old.graph[node].kind is Kind.OP:
                for key in _reading(old, node, lambda value: value):
                    waiting[key].append(node)
        for node in new.order:
            if node in self.old_of or new.graph[node].kind is not Kind.OP:
                continue
            exact, loose = _reading(new, node, self.counterpart)
            for candidates in (waiting[exact], waiting[loose] if nearby else []):
                while candidates and node not in self.old_of:
                    self._pair(candidates.pop(), node)
            for other in self._below(node) if nearby and node not in self.old_of else ():
                if old.look[other] == new.look[node]:
                    self._pair(other, node)

    def _below(self, new: int) -> list[int]:
        """The unpaired old operations a little below what a new one reads."""
        graph, values = self.old.graph, self.new.graph.inputs(new)
        sources = (self.counterpart(v) for v in values if not self.new.is_constant(v))
        found = [value.node for value in sources if value]
        start = len(found)
        for node in islice(found, _NEARBY):
            readers = islice(graph.successors(node), _NEARBY)
            found += (n for n in readers if n not in self.new_of and graph[n].kind is Kind.OP)
        return found[start:]

    def _part_strangers(self) -> None:
        """Nodes in bodies stay paired only if the owners of the bodies are."""
        graph = self.new.graph
        inner = (graph[node] for node in self.old_of if graph[node].scope)
        for node in sorted(inner, key=lambda node: len(list(graph.enclosing(node.scope)))):
            if not self._share_scope(self.old_of[node.id], node.id):
                del self.new_of[self.old_of.pop(node.id)]
        for owner in [node for node in self.old_of if graph.owned_by(node)]:
            ends = self.old.ends(self.old_of[owner]), self.new.ends(owner)
            for one, other in zip(*ends, strict=True):
                self._pair(one.id, other.id)

    def _pair_constants(self) -> None:
        old, new = self.old, self.new
        wanted = {node.id for node in new.graph.of_kind(Kind.CONSTANT)} - self.old_of.keys()
        candidates = [pair for node in self._readers(wanted) for pair in self._sources(node)]
        for was, now in sorted(
            (pair for pair in candidates if pair[1] in wanted),
            key=lambda pair: old.graph[pair[0]].label != new.graph[pair[1]].label,
        ):
            if old.look[was] == new.look[now] and self._share_scope(was, now):
                self._pair(was, now)
        spare = defaultdict(list)
        for node in reversed(old.graph.of_kind(Kind.CONSTANT)):
            if node.id not in self.new_of:
                owner = node.scope and (self.new_of.get(node.scope.owner), node.scope.name)
                spare[old.look[node.id], owner].append(node.id)
        for node in new.graph.in_order(wanted - self.old_of.keys()):
            if equal := spare[new.look[node.id], node.scope]:
                self._pair(equal.pop(), node.id)


def check_formats(before: Graph, after: Graph) -> None:
    if before.info.format is not after.info.format:
        formats = f"{before.info.format} and {after.info.format}"
        raise UsageError(f"a diff needs two models of one format, and these are {formats}")


def _tensor(side: Side, node: Node) -> str:
    return side.tensor_name(Value(node.id))


def _weights(side: Side, node: Node) -> Hashable:
    """Small constants are too common to tell nodes apart."""
    sources = (side.graph[value.node] for value in side.graph.inputs(node.id) if value)
    large = (n for n in sources if n.data is not None and n.data.size >= _SHORTEST_WEIGHT)
    return tuple(side.look[source.id] for source in large) or ""


def _reading(
    side: Side, node: int, as_old: Callable[[Value], Value | None]
) -> tuple[Hashable, Hashable]:
    """What a node does to which tensors: with its attributes and constants, and without."""
    values = [value for value in side.graph.inputs(node) if value]
    tensors = tuple(as_old(value) for value in values if not side.is_constant(value))
    constants = tuple(side.look[value.node] for value in values if side.is_constant(value))
    return (side.sort[node], tensors, side.look[node], constants), (side.sort[node], tensors)
