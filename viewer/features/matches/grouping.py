"""A pass's matches, sorted into groups of those that are alike."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass, field
from operator import attrgetter

from passlens.core.debugger import Debugger, internals
from passlens.core.graph import Fact, Node, Tensor
from passlens.core.rewrite.outcome import Outcome
from passlens.viewer.scene.listing import Listing, Place

_MOST_COMPARED = 32  # nodes of a match, and ports of a node
_by_rank = attrgetter("rank")


@dataclass(eq=False, slots=True)
class Group:
    """`rank` orders the groups. It stays as members go, so that stepping moves no row."""

    likeness: Hashable
    rank: tuple[Place, int]
    places: list[Place] = field(default_factory=list)


class Grouping:
    """It follows a listing a slice at a time, since shapes may have to be inferred."""

    def __init__(self, debugger: Debugger, listing: Listing) -> None:
        self._debugger, self._listing = debugger, listing
        self._parts = internals(debugger)
        self.groups: list[Group] = []
        self._by_likeness: dict[Hashable, Group] = {}
        self._filed: dict[int, tuple[Group, Place]] = {}
        self._waiting: deque[int] = deque()
        self._read = self._made = 0

    @property
    def pending(self) -> bool:
        return bool(self._waiting) or self._read < len(self._listing.log)

    def group_of(self, match: Outcome) -> Group:
        return self._filed[match.anchor][0]

    def index_of(self, group: Group) -> int:
        return bisect_left(self.groups, group.rank, key=_by_rank)

    def advance(self, count: int) -> None:
        """Take in up to this many of the listing's changes."""
        log = self._listing.log
        self._waiting += dict.fromkeys(log[self._read :])
        self._read = len(log)
        for _ in range(min(count, len(self._waiting))):
            anchor = self._waiting.popleft()
            former = self._filed.pop(anchor, None)
            if former:
                del former[0].places[bisect_left(former[0].places, former[1])]
            if match := self._listing.at(anchor):
                self._file(match)
            if former and not former[0].places:
                del self.groups[self.index_of(former[0])], self._by_likeness[former[0].likeness]

    def _file(self, match: Outcome) -> None:
        graph = self._debugger.graph
        nodes = (self._likeness(graph[n]) for n in match.nodes[:_MOST_COMPARED] if n in graph)
        likeness, place = (match.verdict, len(match.nodes), *nodes), graph[match.anchor].place
        if (group := self._by_likeness.get(likeness)) is None:
            self._made += 1
            group = self._by_likeness[likeness] = Group(likeness, (place, self._made))
            insort(self.groups, group, key=_by_rank)
        insort(group.places, place)
        self._filed[match.anchor] = group, place

    def _likeness(self, node: Node) -> Hashable:
        facts = self._parts.facts
        inputs = self._debugger.graph.inputs(node.id)[:_MOST_COMPARED]
        outputs = map(facts.of_node(node.id).output, range(len(node.outputs))[:_MOST_COMPARED])
        attributes = sorted(
            (name, repr(value.shape if isinstance(value, Tensor) else value))
            for name, value in node.attrs.items()
            if not name.startswith("_")  # TensorFlow's notes, which name other nodes
        )
        ports = tuple(value and _form(facts(value)) for value in inputs)
        return node.full_op, tuple(attributes), ports, tuple(map(_form, outputs))


def _form(fact: Fact) -> Hashable:
    """Free sizes count as alike, since exporters give each its own name."""
    sizes = (size if isinstance(size, int) else None for size in fact.shape or ())
    return str(fact.dtype), None if fact.shape is None else tuple(sizes)
