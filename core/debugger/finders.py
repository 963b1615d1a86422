"""Where each pass of a pipeline matches, at the point that the history has reached."""

from __future__ import annotations

from collections.abc import Mapping

from passlens.core.adapters.black_box import BlackBox
from passlens.core.debugger.extensions import Extensions
from passlens.core.debugger.history import History, Status, Step
from passlens.core.debugger.pipeline import Pipeline
from passlens.core.debugger.playback import Playback
from passlens.core.debugger.tool_runs import ToolRuns
from passlens.core.errors import UsageError
from passlens.core.graph import Graph
from passlens.core.process.rules.link import Link
from passlens.core.process.tasks import Task, require_inference
from passlens.core.rewrite import GraphView
from passlens.core.rewrite.finding import LoggingFinder, RuleFinder
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.core.rewrite.passes import Finder, Pass
from passlens.core.rewrite.workspace import Workspace
from passlens.core.rule_text.clock import Clock


class Finders:
    """Keeps a finder for each pass, and puts a trace's next step before what they find."""

    def __init__(
        self, graph: Graph, history: History, pipeline: Pipeline, extensions: Extensions
    ) -> None:
        self.pipeline = pipeline
        self.playback = Playback((), pipeline)
        self._graph, self._history = graph, history
        self._tool_runs: dict[Pass, ToolRuns] = {}
        self.use(extensions)

    def use(self, extensions: Extensions) -> None:
        """Start afresh with other rules and shape functions. What tools have given is kept."""
        self.extensions = extensions
        self.space = Workspace(self._graph, extensions.shapes)
        self._finders: dict[Pass, Finder] = {}
        for runs in self._tool_runs.values():
            runs.move_to(self.space)
        for each, runs in self._tool_runs.items():
            if each not in self.pipeline.passes and (task := runs.task):
                task.stop()

    def __getitem__(self, pass_name: str) -> Finder:
        each = self.pipeline[pass_name]
        if isinstance(each, BlackBox):
            if each not in self._tool_runs:
                self._tool_runs[each] = ToolRuns(each, self.space, self._history)
            return self._tool_runs[each]
        if each not in self._finders:
            self._finders[each] = each.finder(self.space)
        return self._finders[each]

    def drop(self, each: Pass) -> None:
        """Forget what a pass has found and refused, now that it has left the pipeline."""
        if isinstance(finder := self._finders.pop(each, None), RuleFinder):
            finder.close()
        noted = self._history.refusals
        self._history.refusals = {key: noted[key] for key in noted if key[0] != each.name}

    @property
    def tasks(self) -> list[Task]:
        """Users' code and tools that are running. Any thread may ask."""
        host = self.extensions.host
        found = [*(runs.task for runs in list(self._tool_runs.values())), host and host.task]
        return list(dict.fromkeys(task for task in found if task))

    def stop_tasks(self, *, tools: bool = True) -> None:
        """A rule that has only just been asked is left to answer."""
        host = self.extensions.host
        for task in self.tasks:
            if task.is_slow if host and task is host.task else tools:
                task.stop()

    @property
    def halted(self) -> list[str]:
        """What has been stopped or has crashed, and is left alone until `retry`."""
        tools = [each.name for each, runs in self._tool_runs.items() if runs.was_stopped]
        slow = [each.name for each in self._finders if Clock.has_run_out(each, self.space)]
        if (host := self.extensions.host) is None:
            return [*tools, *slow]
        return [*Link.of(host, self.space).halted, *host.halts.reasons, *tools, *slow]

    def retry(self) -> None:
        if host := self.extensions.host:
            host.retry()
        for runs in self._tool_runs.values():
            runs.retry()
        self.use(self.extensions)

    def obstacle(self, pass_name: str) -> str:
        """Why the pass does not run on this graph, if it does not: its format or its condition."""
        if reason := self.pipeline.held_back.get(pass_name):
            return reason
        return self.pipeline[pass_name].obstacle(GraphView(self.space))

    def first(self, pass_name: str) -> Outcome | None:
        """The match or error that the pass would take next."""
        if offer := self.offer(pass_name):
            return offer
        if self.obstacle(pass_name):
            return None
        return self[pass_name].first(self._history.settled[pass_name])

    def refreshed(self, match: Outcome) -> Outcome:
        """The outcome at the same place, for the graph as it stands."""
        offer = self.offer(match.pass_name)
        if offer and offer.anchor == match.anchor:
            return offer
        if match.anchor not in self._graph:
            raise UsageError(f"that match of {match.pass_name} is no longer in the graph")
        outcome = self[match.pass_name].at(match.anchor)
        require_inference()
        return outcome

    def outcomes(self, pass_name: str, verdict: Verdict) -> list[Outcome]:
        """A pass's matches, refusals or errors, in file order."""
        idle = pass_name not in self.pipeline.on and self._would_start_tool(pass_name)
        found = {} if idle or self.obstacle(pass_name) else self[pass_name].outcomes(verdict)
        listed = sorted(found.values(), key=lambda outcome: self._graph[outcome.anchor].place)
        offer = self.offer(pass_name)
        if offer is None or offer.verdict is not verdict:
            return listed
        if offer.anchor not in found:
            return [offer, *listed]
        return [offer if each.anchor == offer.anchor else each for each in listed]

    def found(self, pass_name: str, verdict: Verdict) -> Mapping[int, Outcome]:
        """The finder's own outcomes, by anchor. It starts no tool before its turn."""
        is_early = self._would_start_tool(pass_name) and not self._is_due(pass_name)
        return {} if is_early or self.obstacle(pass_name) else self[pass_name].outcomes(verdict)

    def count(self, pass_name: str, verdict: Verdict = Verdict.MATCHES) -> int:
        """Like `len(outcomes(...))`, but it costs only what the last steps touched.

        A black box counts as 0 until its turn comes, since only running it would tell.
        """
        offer = self.offer(pass_name)
        offered = int(offer is not None and offer.verdict is verdict)
        if self._would_start_tool(pass_name) and not self._is_due(pass_name):
            return offered
        return (
            offered
            if self.obstacle(pass_name)
            else len(self[pass_name].outcomes(verdict)) or offered
        )

    def rule_finder(self, pass_name: str) -> LoggingFinder | None:
        """The finder that `outcomes` reads, if it is one that logs its changes."""
        if self.offer(pass_name) or self.obstacle(pass_name):
            return None
        return finder if isinstance(finder := self[pass_name], LoggingFinder) else None

    def prepare(self, pass_name: str, nodes: int) -> bool:
        """Do a slice of a pass's matching ahead of time, and say whether any is left."""
        return not self.obstacle(pass_name) and self[pass_name].work(nodes)

    def note_refusals(self, pass_name: str) -> None:
        if self.obstacle(pass_name):
            return
        noted = self._history.refusals
        for anchor, found in self[pass_name].outcomes(Verdict.REFUSED).items():
            if (pass_name, anchor) not in noted:
                refusal = Step(
                    pass_name, Status.REFUSED, anchor, found.nodes, found.names, reason=found.reason
                )
                noted[pass_name, anchor] = self._history.position, refusal

    @property
    def recorded_next(self) -> Step | None:
        """The step of a trace that would be taken next."""
        return self.playback.next_step(self._history, self.pipeline)

    def offer(self, pass_name: str | None = None) -> Outcome | None:
        """The recorded step as a match, if it is one of this pass."""
        step = self.recorded_next
        if step is None or pass_name not in (None, step.pass_name):
            return None
        return self.playback.offer(step, self._graph)

    def is_recorded_next(self, match: Outcome | None) -> bool:
        return match is not None and match is self.offer()

    def _would_start_tool(self, pass_name: str) -> bool:
        if not isinstance(self.pipeline[pass_name], BlackBox):
            return False
        finder = self[pass_name]
        return isinstance(finder, ToolRuns) and not finder.is_known

    def _is_due(self, pass_name: str) -> bool:
        """Whether the pass is on, and nothing in this round is to be done before it."""
        pipeline = self.pipeline
        start, end = pipeline.cursor_after(self._history.last).turn, pipeline.turn_of(pass_name)
        if pass_name not in pipeline.on or end < start:
            return False
        return not any(self.first(turn.runs.name) for turn in pipeline.turns[start:end])
