"""What a teacher asks of a rule."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from passlens.core.errors import UsageError, unknown_name
from passlens.core.graph import Graph, Kind, Node

MOST_PLACES = 24
LONGEST_TEXT = 2000

NamedPlaces: TypeAlias = str | Iterable[str] | Mapping[str, str]
"""The names of nodes, perhaps each with a hint."""


@dataclass(frozen=True, slots=True)
class Place:
    """A node of the model at its start. The `hint` is shown to a student who gets it wrong."""

    node: int
    hint: str = ""


@dataclass(frozen=True, slots=True)
class Exercise:
    """A rule must `fire` at some places, `spare` others, and keep the model's results.

    It must leave the model `without` these ops, and with at most `most_nodes` operations.
    `start` is the text that the student begins with.
    """

    task: str
    fire: tuple[Place, ...]
    spare: tuple[Place, ...] = ()
    start: str = ""
    without: tuple[str, ...] = ()
    most_nodes: int | None = None

    def validate(self, graph: Graph) -> None:
        """Raise if this is no exercise on the graph, which stands at its start."""
        places = (*self.fire, *self.spare)
        if not self.task.strip():
            raise UsageError("an exercise needs a task")
        if not self.fire:
            raise UsageError("an exercise needs a node at which the rule must fire")
        if max(len(places), len(self.without)) > MOST_PLACES:
            raise UsageError(f"an exercise may name at most {MOST_PLACES} nodes, and as many ops")
        if max(map(len, (self.task, self.start, *(each.hint for each in places)))) > LONGEST_TEXT:
            raise UsageError(f"a text of an exercise may have at most {LONGEST_TEXT:,} characters")
        nodes = [place.node for place in places]
        for node in nodes:
            if node not in graph:
                raise UsageError(f"no node has the id {node}")
            if graph[node].kind is not Kind.OP:
                raise UsageError(f"{graph[node].label} is no operation, so no rule fires there")
            if nodes.count(node) > 1:
                raise UsageError(f"the exercise names {graph[node].label} twice")
        ops = graph.op_counts()
        for op in self.without:
            if op not in ops:
                raise unknown_name("op in this model", op, ops)
        for place in self.spare:
            if (spared := graph[place.node]).op in self.without:
                raise UsageError(f"{spared.label} must stay, so not every {spared.op} can go")
        if self.most_nodes is not None and not (
            type(self.most_nodes) is int and self.most_nodes >= 0
        ):
            raise UsageError(f"most_nodes must be a whole number, not {self.most_nodes!r}")


def places_of(named: NamedPlaces, find: Callable[[str], Node]) -> tuple[Place, ...]:
    names = [named] if isinstance(named, str) else named
    hints = names if isinstance(names, Mapping) else dict.fromkeys(names, "")
    return tuple(Place(find(name).id, hint) for name, hint in hints.items())
