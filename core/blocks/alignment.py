"""Lays a match over the same place in another block, and says what differs there."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum

from passlens.core.dialects import definition_of
from passlens.core.graph import Graph, Kind, Node, Tensor, Value
from passlens.core.rewrite.pattern import show

_MOST_COMPARED_ELEMENTS = 12


class Aspect(StrEnum):
    OP = "op"
    ATTRIBUTE = "attribute"
    CONSTANT = "constant"
    WIRING = "wiring"
    READER = "reader"


@dataclass(frozen=True, slots=True)
class Difference:
    """`node` is in the odd block and `peer` in the other. `found` and `usual` are a word or two."""

    aspect: Aspect
    text: str
    node: int
    peer: int
    found: str
    usual: str

    def __str__(self) -> str:
        return self.text


class Alignment:
    """Walks from two nodes in step, as far as the match around the first one reaches.

    `pairs` gives the counterpart of each node of the match. `extras` are the nodes that have none.
    """

    def __init__(self, graph: Graph, match: Collection[int], peer: int, node: int) -> None:
        self._graph, self._match = graph, match
        self.pairs: dict[int, int] = {}
        self.extras: list[int] = []
        self.differences: list[Difference] = []
        self._inputs: dict[Value, Value] = {}
        self._queue: deque[int] = deque()
        self._pair(peer, node)
        while self._queue:
            while self._queue:
                at = self._queue.popleft()
                self._compare(graph[at], graph[self.pairs[at]])
            for at in list(self.pairs):
                self._pair_readers(at)
        for at in self.pairs:
            if any(reader in match for reader in graph.successors(at)):
                self._compare_readers(at)

    @property
    def score(self) -> float:
        graph = self._graph
        same = sum(graph[a].full_op == graph[b].full_op for a, b in self.pairs.items())
        return same - len(self.differences) / 2

    def _pair(self, peer: int, node: int) -> None:
        self.pairs[peer] = node
        self._queue.append(peer)

    def _note(
        self, aspect: Aspect, text: str, node: Node, peer: Node, found: str, usual: str
    ) -> None:
        self.differences.append(Difference(aspect, text, node.id, peer.id, found, usual))

    def _compare(self, peer: Node, node: Node) -> None:
        graph = self._graph
        same_op = peer.full_op == node.full_op
        if same_op:
            self._compare_attributes(peer, node)
        else:
            text = f"{node.label} is {node.full_op}, not {peer.full_op}"
            self._note(Aspect.OP, text, node, peer, node.op, peer.op)
        usual, found = list(graph.inputs(peer.id)), list(graph.inputs(node.id))
        if self._likeness(usual, found[1::-1]) > self._likeness(usual, found) and len(found) > 1:
            found[:2] = found[1::-1]
            text = f"{node.label} has its first two inputs in the other order"
            self._note(Aspect.WIRING, text, node, peer, "swapped", "in order")
        if same_op and (has := sum(map(bool, found))) != (wants := sum(map(bool, usual))):
            text = f"the number of inputs of {node.label} is {has}, not {wants}"
            self._note(Aspect.WIRING, text, node, peer, f"{has} in", f"{wants} in")
        for theirs, ours in zip(usual, found, strict=False):
            if theirs and ours:
                self._compare_input(peer, node, theirs, ours)

    def _likeness(self, usual: Sequence[Value | None], found: Sequence[Value | None]) -> int:
        """Of the first two inputs. What feeds the match from outside may be any op."""
        likeness = 0
        for theirs, ours in zip(usual[:2], found, strict=False):
            if theirs and ours:
                a, b = self._graph[theirs.node], self._graph[ours.node]
                likeness += bool(a.data and b.data) or (a.id in self._match and a.op == b.op)
        return likeness

    def _compare_attributes(self, peer: Node, node: Node) -> None:
        native, opsets = definition_of(node.dialect).native, self._graph.info.opsets
        usual, found = (native.significant_attrs(each, opsets) for each in (peer, node))
        for name in dict.fromkeys([*usual, *found]):
            if repr(found.get(name)) != repr(usual.get(name)):
                has, wants = (_spell(attrs.get(name)) for attrs in (found, usual))
                text = f"{name} of {node.label} is {has}, not {wants}"
                self._note(Aspect.ATTRIBUTE, text, node, peer, f"{name} {has}", f"{name} {wants}")

    def _compare_input(self, peer: Node, node: Node, theirs: Value, ours: Value) -> None:
        graph = self._graph
        usual, found = graph[theirs.node], graph[ours.node]
        port = f"port {graph.inputs(node.id).index(ours)} of {node.label}"
        if usual.data or found.data:
            has, wants = _constants(found.data, usual.data)
            if has != wants:
                text = f"{port} is {has}, not {wants}"
                self._note(Aspect.CONSTANT, text, node, peer, has, wants)
            return
        if usual.id in self._match and usual.id not in self.pairs and found.kind is Kind.OP:
            self._follow(peer, node, usual, found)
            return
        if usual.id in self.pairs:
            expected = Value(self.pairs[usual.id], theirs.port)
        elif usual.id in self._match:
            text = f"{port} comes from {found.label}, not from {usual.full_op}"
            self._note(Aspect.OP, text, node, peer, f"no {usual.op}", f"reads {usual.op}")
            return
        else:
            expected = self._inputs.setdefault(theirs, ours)
        if ours != expected:
            has, wants = graph.tensor_name(ours), graph.tensor_name(expected)
            text = f'{port} is "{has}", not "{wants}"'
            self._note(Aspect.WIRING, text, node, peer, "other input", "same input")

    def _follow(self, peer: Node, node: Node, usual: Node, found: Node) -> None:
        """Pair two producers, unless one side has a node in between that the other lacks."""
        if usual.full_op != found.full_op:
            behind, ahead = self._first_source(found), self._first_source(usual)
            if behind and behind.full_op == usual.full_op:
                self.extras.append(found.id)
                text = f"an extra {found.full_op}, {found.label}, comes before {node.label}"
                self._note(Aspect.OP, text, found, peer, "extra", f"reads {usual.op}")
                found = behind
            elif ahead and ahead.id in self._match and ahead.full_op == found.full_op:
                text = f"no {usual.full_op} comes before {node.label}"
                self._note(Aspect.OP, text, node, usual, f"no {usual.op}", "only here")
                usual = ahead
        if usual.id not in self.pairs:
            self._pair(usual.id, found.id)

    def _first_source(self, node: Node) -> Node | None:
        first = next(iter(self._graph.inputs(node.id)), None)
        return first and self._graph[first.node]

    def _readers(self, node: int) -> list[Node]:
        edges = self._graph.out_edges(node)
        return self._graph.in_order({edge.target for edge in edges if edge.carries_data})

    def _pair_readers(self, peer: int) -> None:
        """A recorded step's first node need not be the last of its match."""
        for reader in self._readers(peer):
            if reader.id in self._match and reader.id not in self.pairs:
                taken = {*self.pairs.values(), *self.extras}
                free = [n for n in self._readers(self.pairs[peer]) if n.id not in taken]
                alike = [n for n in free if n.full_op == reader.full_op] or free
                if alike and alike[0].kind is Kind.OP:
                    self._pair(reader.id, alike[0].id)

    def _compare_readers(self, at: int) -> None:
        peer, node = self._graph[at], self._graph[self.pairs[at]]
        usual = Counter(n.full_op for n in self._readers(at) if n.id not in self._match)
        taken = {*self.pairs.values(), *self.extras}
        others = [reader for reader in self._readers(node.id) if reader.id not in taken]
        if len(others) <= usual.total():
            return
        surplus = Counter(reader.full_op for reader in others) - usual
        reader = next(reader for reader in reversed(others) if reader.full_op in surplus)
        self.extras.append(reader.id)
        text = f"{node.label} is also read by {reader.label}"
        if reader.kind is Kind.OUTPUT:
            text = f"{node.label} is also an output"
        self._note(Aspect.READER, text, reader, peer, "extra reader", "no extra reader")


def _constants(found: Tensor | None, usual: Tensor | None) -> tuple[str, str]:
    """Two equal texts, unless they differ as more than weights, which differ in every block."""
    if found is None or usual is None:
        return ("computed", "a constant") if usual else ("a constant", "computed")
    if repr(found) != repr(usual) or not (found.readable and usual.readable):
        return repr(found), repr(usual)
    is_setting = found.size == 1 or (found.dtype is not None and found.dtype.kind in "iub")
    if not is_setting or found.size > _MOST_COMPARED_ELEMENTS:
        return "", ""
    return show(found.array), show(usual.array)


def _spell(attribute: object) -> str:
    if isinstance(attribute, float):
        return f"{attribute:.7g}"
    return "not set" if attribute is None else show(attribute)
