"""A pass that only hands back a finished model. Its steps are the differences."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from passlens.core.dialects import definition_of
from passlens.core.errors import ModelError
from passlens.core.formats import FactLookup
from passlens.core.graph import Graph, find_faults
from passlens.core.graph.ends import model_ends
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.core.rewrite.passes import Finder, Pass
from passlens.core.rewrite.workspace import Workspace

Transform = Callable[[Graph, FactLookup | None], Graph]
"""Gives the tool's result. The facts are None if the graph is still as it was read.

A tool that knows that it changes nothing may give the graph itself.
"""


@dataclass(frozen=True, eq=False)
class BlackBox(Pass):
    """`function` is only shown. `about` describes a tool that has no docstring to do so."""

    transform: Transform = field(kw_only=True)
    about: str = field(kw_only=True, default="")

    @property
    def doc(self) -> str:
        return self.about or super().doc

    def finder(self, space: Workspace) -> Finder:
        raise TypeError("a black box follows the history, so only a debugger can step through it")

    def run(self, space: Workspace) -> Graph | Outcome:
        """The tool's result, or else the error."""
        graph = space.graph
        try:
            result = self.transform(graph, space.facts if graph.revision else None)
            if result is not graph and (defect := _defect(result)) and not _defect(graph):
                raise ModelError(f"its result is not a valid model: {defect}")
        except (Exception, SystemExit) as error:
            return self.failure(graph, self.verdict_of(error)[1])
        return result

    def failure(self, graph: Graph, reason: str) -> Outcome:
        end = next(iter(model_ends(graph) or graph))
        return Outcome(self.name, Verdict.ERROR, end.id, (end.id,), (end.label,), {}, reason)


def _defect(graph: Graph) -> str:
    if faults := find_faults(graph):
        return faults[0].message
    if not model_ends(graph):
        return "it has no outputs"
    return definition_of(graph.info.format).adapters.defect(graph)
