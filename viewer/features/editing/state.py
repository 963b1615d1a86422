"""Several nodes selected together, and the other places where they occur."""

from __future__ import annotations

from dataclasses import dataclass, field

from passlens.core.debugger import Debugger, internals
from passlens.core.rewrite.outcome import Outcome


@dataclass(frozen=True, slots=True)
class Occurrences:
    """`moment` is the length of the debugger's journal when they were found."""

    places: list[Outcome]
    moment: int


@dataclass
class Selection:
    """`picked` is empty unless nodes were added to the inspected one."""

    picked: set[int] = field(default_factory=set)
    exact: bool = False
    found: Occurrences | None = None
    at: int | None = None
    rule: str = ""

    def pick(self, nodes: set[int]) -> None:
        self.picked, self.found, self.at = nodes, None, None

    def places(self, debugger: Debugger) -> list[Outcome] | None:
        """The occurrences, unless the graph has changed since they were asked for."""
        found = self.found
        return (
            found.places
            if found and found.moment == len(internals(debugger).history.journal)
            else None
        )
