"""Where each pass of a pipeline matches, at the point that the history has reached."""

from __future__ import annotations

from collections.abc import Iterator

from passlens.core.adapters.black_box import BlackBox
from passlens.core.debugger.extensions import Extensions
from passlens.core.debugger.history import Cursor, History, Status, Step
from passlens.core.debugger.pipeline import Pipeline
from passlens.core.debugger.tool_runs import ToolRuns
from passlens.core.errors import UsageError
from passlens.core.graph import Graph
from passlens.core.ops.facts import Facts
from passlens.core.rewrite import GraphView
from passlens.core.rewrite.finding import RuleFinder
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.core.rewrite.passes import Finder, Pass
from passlens.core.rewrite.workspace import Workspace


class Matching:
    """The part of `Debugger` that keeps a finder for each pass. It never changes the graph."""

    def __init__(self, graph: Graph, pipeline: Pipeline, extensions: Extensions) -> None:
        self.graph = graph
        self.history = History()
        self.pipeline = pipeline
        """Assign another to switch or reorder passes. The history stays."""
        self._tool_runs: dict[Pass, ToolRuns] = {}
        self._extend(extensions)

    @property
    def facts(self) -> Facts:
        return self._space.facts

    @property
    def cursor(self) -> Cursor:
        last, pipeline = self.history.last, self.pipeline
        if last is None or last.cursor.owner not in pipeline:
            return Cursor(last.cursor.round if last else 1)
        cursor = last.cursor
        if [t.owner.name for t in pipeline.turns[cursor.turn : cursor.turn + 1]] == [cursor.owner]:
            return cursor
        return cursor._replace(turn=pipeline.turn_of(cursor.owner))  # the pipeline has changed

    def obstacle(self, pass_name: str) -> str:
        """Why the pass does not run on this graph, if it does not: its format or its condition."""
        if reason := self.pipeline.held_back.get(pass_name):
            return reason
        return self.pipeline[pass_name].obstacle(GraphView(self._space))

    def matches(self, pass_name: str) -> list[Outcome]:
        """Where a pass would fire on the graph as it stands, whether or not it is its turn."""
        return self.outcomes(pass_name, Verdict.MATCHES)

    def outcomes(self, pass_name: str, verdict: Verdict) -> list[Outcome]:
        """A pass's matches, refusals or errors, in file order."""
        idle = pass_name not in self.pipeline.on and self._would_start_tool(pass_name)
        found = (
            {} if idle or self.obstacle(pass_name) else self._finder(pass_name).outcomes(verdict)
        )
        return sorted(found.values(), key=lambda outcome: self.graph[outcome.anchor].place)

    def rule_finder(self, pass_name: str) -> RuleFinder | None:
        """The finder that `outcomes` reads, if it is one that logs its changes."""
        finder = None if self.obstacle(pass_name) else self._finder(pass_name)
        return finder if isinstance(finder, RuleFinder) else None

    def count(self, pass_name: str, verdict: Verdict = Verdict.MATCHES) -> int:
        """Like `len(outcomes(...))`, but it costs only what the last steps touched.

        A black box counts as 0 until its turn comes, since only running it would tell.
        """
        if self._would_start_tool(pass_name) and not self._is_due(pass_name):
            return 0
        return 0 if self.obstacle(pass_name) else len(self._finder(pass_name).outcomes(verdict))

    def prepare(self, pass_name: str, nodes: int) -> bool:
        """Do a slice of a pass's matching ahead of time, and say whether any is left."""
        return not self.obstacle(pass_name) and self._finder(pass_name).work(nodes)

    def seeking(self, nodes: int) -> Iterator[None]:
        """Do the matching that `upcoming` needs, with a pause after every so many nodes."""
        turns, at = self.pipeline.turns, self.cursor.turn
        for turn in (*turns[at:], *turns[:at]):
            if self.obstacle(turn.owner.name) or self.obstacle(turn.runs.name):
                continue
            while self._finder(turn.runs.name).seek(nodes):
                yield
            if self._first(turn.runs):
                return

    def is_settled(self, match: Outcome) -> bool:
        """Whether the match was skipped, or its error already recorded."""
        return match.anchor in self.history.settled[match.pass_name]

    def _extend(self, extensions: Extensions) -> None:
        self.extensions = extensions
        self._space = Workspace(self.graph, extensions.shapes)
        self._finders: dict[Pass, Finder] = {}
        for runs in self._tool_runs.values():
            runs.move_to(self._space)

    def _finder(self, pass_name: str) -> Finder:
        each = self.pipeline[pass_name]
        if isinstance(each, BlackBox):
            if each not in self._tool_runs:
                self._tool_runs[each] = ToolRuns(each, self._space, self.history)
            return self._tool_runs[each]
        if each not in self._finders:
            self._finders[each] = each.finder(self._space)
        return self._finders[each]

    def _would_start_tool(self, pass_name: str) -> bool:
        if not isinstance(self.pipeline[pass_name], BlackBox):
            return False
        finder = self._finder(pass_name)
        return isinstance(finder, ToolRuns) and not finder.is_known

    def _is_due(self, pass_name: str) -> bool:
        """Whether the pass is on, and nothing in this round is to be done before it."""
        start, end = self.cursor.turn, self.pipeline.turn_of(pass_name)
        if pass_name not in self.pipeline.on or end < start:
            return False
        return not any(self._first(turn.runs) for turn in self.pipeline.turns[start:end])

    def _first(self, each: Pass) -> Outcome | None:
        if self.obstacle(each.name):
            return None
        return self._finder(each.name).first(self.history.settled[each.name])

    def _refresh(self, match: Outcome) -> Outcome:
        if match.anchor not in self.graph:
            raise UsageError(f"that match of {match.pass_name} is no longer in the graph")
        return self._finder(match.pass_name).at(match.anchor)

    def _note_refusals(self, pass_name: str) -> None:
        if self.obstacle(pass_name):
            return
        noted = self.history.refusals
        for anchor, found in self._finder(pass_name).outcomes(Verdict.REFUSED).items():
            if (pass_name, anchor) not in noted:
                refusal = Step(
                    pass_name, Status.REFUSED, anchor, found.nodes, found.names, reason=found.reason
                )
                noted[pass_name, anchor] = self.history.position, refusal
