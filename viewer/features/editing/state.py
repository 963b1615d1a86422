"""Several nodes selected together, and the other places where they occur."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from passlens.core.debugger import Debugger, internals
from passlens.core.rewrite.outcome import Outcome
from passlens.viewer.session.view import Mode

if TYPE_CHECKING:
    from passlens.viewer.session.session import Session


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


def selected_nodes(session: Session) -> list[int]:
    """The inspected node, and those that were added to it."""
    node, picked = session.selected, session.selection.picked
    nodes = () if node is None else sorted(picked) if node in picked else [node]
    return [each for each in nodes if each in session.graph]


def shown_occurrences(session: Session) -> list[Outcome] | None:
    """The other places where the selection occurs, while they are on show."""
    shown = session.view.is_in(Mode.EDITING) and session.selected is not None
    return session.selection.places(session.debugger) if shown else None
