"""The steps of one recorded graph."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial, reduce
from operator import xor

from passlens.core.debugger.history import Cursor, Status, Step
from passlens.core.debugger.provenance import Attempt, Place, Provenance
from passlens.core.dialects.recorded import ItemReader
from passlens.core.diff import changes
from passlens.core.diff.pairing import Pairing
from passlens.core.graph import Delta, Graph, Kind, Node
from passlens.core.record.descent import Descent
from passlens.core.record.events import Item, Miss
from passlens.core.record.replica import Replica
from passlens.core.rewrite.inheritance import handed_on

_FEW_NODES = 4
"""A batch that touches no more operations than this is one step."""


class GraphHistory:
    """`items` are what the graph is made of, and `version` rises whenever it really changes."""

    def __init__(self, reader: ItemReader, items: Iterable[Item], name: str = "") -> None:
        self.name = name
        self.is_internal = False
        """Whether the graph is a runtime's own copy, which the program never holds."""
        self.items = Counter(items)
        self.fingerprint = fingerprint_of(self.items)
        self.version = 0
        self.steps: list[Step] = []
        self.attempts: list[Attempt] = []
        self._reader = reader
        fragment = reader.read((), self.items)
        self._header = fragment.graph.info
        self._replica = Replica(fragment.graph.info)
        self.graph.apply(reader.with_order(self.graph, self._replica.follow(fragment)))
        self._by_name: tuple[int, dict[str, int]] = -1, {}
        self._start: Graph | None = None

    @property
    def graph(self) -> Graph:
        return self._replica.graph

    @property
    def start(self) -> Graph:
        """The graph before the first step. It leaves room for the ids of all later nodes."""
        start = (self.graph if self._start is None else self._start).fork()
        start.revision, start.original_weight_bytes = 0, start.weight_bytes
        start.next_id, start.files = self.graph.next_id, frozenset()
        return start

    def take(
        self,
        gone: Iterable[Item],
        new: Iterable[Item],
        name: str,
        source: Provenance,
        *,
        restating: bool = True,
        makers: Mapping[str, tuple[Place, ...]] | None = None,
        origins: Mapping[str, str] | None = None,
    ) -> None:
        """Make a step of an edit, or several if its source says that it is to be split.

        `makers` has, by a new node's name, the stack that made it, and `origins` the old node
        that it came from.
        """
        net = Counter(new)
        net.subtract(gone)
        had = {item for item in net if self.items[item] > 0}
        self.items.update(net)
        self.fingerprint ^= fingerprint_of(had ^ {item for item in net if self.items[item] > 0})
        went = [item for item, more in net.items() if more < 0 and self.items[item] <= 0]
        came = [item for item, more in net.items() if more > 0 and self.items[item] == more]
        for item in went:
            del self.items[item]
        fragment = self._reader.read(went, came)
        delta = self._replica.follow(fragment, restating=restating)
        delta = self._reader.with_order(self.graph, delta)
        header, self._header = self._header, fragment.graph.info
        if not delta:
            return
        if header == self._header and not replace(delta, info=None):
            return  # a conversion respelled the header earlier, and this edit left it alone
        self.version += 1
        is_conversion = not restating and delta.info is not None
        if self._start is None and not is_conversion and _only_builds(self.graph, delta):
            self.graph.apply(delta)
            return
        self._start = self._start or self.graph.fork()
        if origins and self._descend(delta, name, source, makers or {}, origins):
            return
        if not (
            source.split
            and not fragment.retyped  # half of such a change is no valid graph
            and _size(self.graph, delta) > _FEW_NODES
            and self._split(delta, name, source, makers or {})
        ):
            source = _made_by(delta, source, makers or {})
            self._add(delta, name, source if restating is False else replace(source, split=""))

    def note(self, miss: Miss) -> None:
        found = (self._named(name) for name in miss.names)
        nodes = tuple(dict.fromkeys(node for node in found if node is not None))
        names = tuple(self.graph[node].label for node in nodes)
        self.attempts.append(
            Attempt(len(self.steps), miss.rule, nodes, names, miss.reason, miss.place)
        )

    def _named(self, name: str) -> int | None:
        if (producer := self._replica.producer(name)) is not None:
            return producer
        if self._by_name[0] != self.version:
            self._by_name = self.version, {node.name: node.id for node in self.graph}
        return self._by_name[1].get(name)

    def _add(self, delta: Delta, name: str, source: Provenance, nodes: Iterable[int] = ()) -> None:
        graph = self.graph
        nodes = tuple(nodes) or _nodes_of(graph, delta)
        names = tuple(graph[node].label for node in nodes)
        graph.apply(delta := handed_on(delta, graph))
        anchor, cursor = nodes[0] if nodes else -1, Cursor(owner=name)
        about = name, Status.APPLIED, anchor, nodes, names
        self.steps.append(
            Step(*about, delta=delta, cursor=cursor, op_count=graph.op_count, source=source)
        )

    def _descend(
        self,
        delta: Delta,
        name: str,
        source: Provenance,
        makers: Mapping[str, tuple[Place, ...]],
        origins: Mapping[str, str],
    ) -> bool:
        graph, target = self.graph, self.graph.fork()
        target.apply(delta)
        if any(each.of_kind(Kind.MISSING) or each.levels.cycles for each in (graph, target)):
            return False
        descent = Descent(graph, target, origins)
        for piece in descent.pieces(partial(self._reader.with_order, graph)):
            stacks = [makers[node] for node in piece.names if node in makers]
            self._add(piece.delta, name, _with_stacks(source, stacks), piece.nodes)
        self._replica.move_to(graph, descent.ids)
        return True

    def _split(
        self, delta: Delta, name: str, source: Provenance, makers: Mapping[str, tuple[Place, ...]]
    ) -> bool:
        """Let the diff find the rewrites in a batch. It fails unless it ends on the same graph."""
        target, reached = self.graph.fork(), self.graph.fork()
        target.apply(delta)
        if any(target.of_kind(Kind.MISSING)) or target.levels.cycles:
            return False
        outcomes = changes(self.graph, target, name)
        for outcome in outcomes:
            reached.apply(outcome.delta or Delta())
        ids = Pairing(reached, target).old_of
        edges = {
            e._replace(source=ids.get(e.source, -1), target=ids.get(e.target, -1))
            for e in target.edges()
        }
        if (
            len(outcomes) < 2
            or not len(ids) == len(reached) == len(target)
            or edges != {*reached.edges()}
        ):
            return False
        # The diff may have given a new node another name, for the time being.
        own_makers = {
            reached[old].name: makers[target[new].name]
            for new, old in ids.items()
            if target[new].name in makers
        }
        for outcome in outcomes:
            piece = outcome.delta or Delta()
            self._add(piece, name, _made_by(piece, source, own_makers), outcome.nodes)
        pairs = ((reached[old], _renamed(reached[old], target[new])) for new, old in ids.items())
        if renamed := tuple((old, new) for old, new in pairs if old != new):
            self._add(Delta(changed=renamed), name, source)
        self._replica.move_to(self.graph, ids)
        return True


def fingerprint_of(items: Iterable[Item]) -> int:
    """Of distinct items. An item's own hash is its address, and those would cancel out."""
    return reduce(xor, (hash(hex(id(item))) for item in items), 0)


def _made_by(
    delta: Delta, source: Provenance, makers: Mapping[str, tuple[Place, ...]]
) -> Provenance:
    """A step of a graph that was built anew has the lines that built its nodes."""
    nodes = sorted((*delta.added, *(new for _, new in delta.changed)), key=lambda node: node.place)
    stacks = [stack for n in nodes if n.kind is Kind.OP and (stack := makers.get(n.name))]
    return _with_stacks(source, stacks)


def _with_stacks(source: Provenance, stacks: list[tuple[Place, ...]]) -> Provenance:
    if not stacks:
        return source
    return replace(source, stack=stacks[-1], edits=tuple(dict.fromkeys(s[0] for s in stacks)))


def _renamed(node: Node, like: Node) -> Node:
    """The diff takes no step for a name."""
    if node.kind is not Kind.OP:
        return node
    outputs = zip(node.outputs, like.outputs, strict=True)
    return replace(node, name=like.name, outputs=tuple(replace(a, name=b.name) for a, b in outputs))


def _only_builds(graph: Graph, delta: Delta) -> bool:
    """Building is no step: neither setting a header, nor adding to a graph that is not whole."""
    if any(node.kind is not Kind.MISSING for node in delta.removed):
        return False
    if graph.of_kind(Kind.OUTPUT) and not all(_is_untyped_end(old) for old, _ in delta.changed):
        return False
    if not (delta.added or delta.added_edges or delta.removed_edges):
        return True
    return not graph.of_kind(Kind.OUTPUT) or bool(graph.of_kind(Kind.MISSING))


def _is_untyped_end(node: Node) -> bool:
    return node.kind in (Kind.INPUT, Kind.OUTPUT) and node.outputs[0].stated is None


def _size(graph: Graph, delta: Delta) -> int:
    added = sum(node.kind is Kind.OP for node in delta.added)
    return max(added, sum(graph[n].kind is Kind.OP for n in delta.touched if n in graph))


def _nodes_of(graph: Graph, delta: Delta) -> tuple[int, ...]:
    """Those that the step removes or changes, or else rewires, or else builds on."""
    own = [*delta.removed, *(node for node, _ in delta.changed)]
    rewired = graph.in_order(node for node in delta.touched if node in graph)
    read = graph.in_order({edge.source for edge in delta.added_edges if edge.source in graph})
    for nodes in (own, rewired):
        if ops := [node.id for node in nodes if node.kind is Kind.OP]:
            return tuple(ops)
    return tuple(node.id for node in own or rewired or read)
