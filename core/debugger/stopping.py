"""What ends a run early: the user's breakpoints, and rules that would never stop."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import PureWindowsPath

from passlens.core.debugger.history import History, Step
from passlens.core.debugger.provenance import Place, Provenance
from passlens.core.graph import Delta, Graph, Node
from passlens.core.rewrite.outcome import Outcome
from passlens.core.rewrite.passes import Pass
from passlens.core.rule_text.budget import Budget

_GENERATIONS = 8
_SPARE_STEPS = 50


@dataclass
class Breakpoints:
    """A run stops before a pass's first step in a row and before a step that touches a node, by
    id, so that the step can be previewed. It stops after an error. If the step that made a node
    is dropped and its pass makes the node anew, the breakpoint moves to the new id.

    In a recording it also stops before each step that one of the `lines` makes, itself or through
    a call. A line is a pair such as `("optimise.py", 52)`, whose file is the end of a path.
    """

    passes: set[str] = field(default_factory=set)
    nodes: set[int] = field(default_factory=set)
    on_error: bool = True
    lines: set[tuple[str, int]] = field(default_factory=set)

    def hit(
        self,
        graph: Graph,
        coming: Outcome | Step,
        last: Step | None,
        source: Provenance | None = None,
    ) -> str:
        """Why to stop before this match, if there is a reason. A recorded one has a `source`."""
        if source and (place := next(filter(self._is_at, source.places), None)):
            return f"a breakpoint on {place}"
        if coming.pass_name in self.passes and (last is None or last.pass_name != coming.pass_name):
            return f"a breakpoint on {coming.pass_name}"
        if not self.nodes:
            return ""
        delta = coming.delta or Delta()
        if made := [node for node in delta.added if node.id in self.nodes]:
            return f"a breakpoint on {made[0].label}, which {coming.pass_name} makes"
        if hits := sorted(filter(graph.__contains__, self.nodes & {*coming.nodes, *delta.touched})):
            return f"a breakpoint on {graph[hits[0]].label}, which {coming.pass_name} touches"
        return ""

    def _is_at(self, place: Place) -> bool:
        ends = (PureWindowsPath(file).parts for file, line in self.lines if line == place.line)
        return any(PureWindowsPath(place.excerpt.file).parts[-len(end) :] == end for end in ends)


def made_anew(nodes: Iterable[int], history: History, change: Outcome | Step) -> dict[int, Node]:
    """For each of these nodes whose step is not in force, the like node that a change makes."""
    found = {}
    for birth in filter(None, map(history.unborn, nodes)):
        if change.delta and change.pass_name == birth.step.pass_name:
            for node in change.delta.added:
                if (node.label, node.op) == (birth.node.label, birth.node.op):
                    found[birth.node.id] = node
    return found


class RunawayGuard:
    """Notices rewrites of rewrites that never make the graph smaller.

    Such a step is one generation further from the original than the nodes that it works on.
    Ordinary passes take few steps beyond the first generations, however large the model is.
    """

    def __init__(self, graph: Graph, passes: Sequence[Pass], history: History) -> None:
        self._budget = Budget(graph, passes, history.steps[0] if history.position else None)
        self._finite = {each.name for each in passes if each.finite}
        self._allowed = _SPARE_STEPS + len(graph)
        self._generation: Counter[int] = Counter()
        self._late: list[tuple[str, int]] = []
        self._suspects = 0

    def see(self, step: Step) -> None:
        if step.pass_name in self._finite:
            return
        delta = step.delta
        self._budget.see(step.pass_name, step.anchor, delta)
        changed = [node.id for node, _ in delta.changed]
        worked_on = (*step.nodes, *changed, *(node.id for node in delta.removed))
        generation = max((self._generation[node] for node in worked_on), default=0)
        gained = delta.ops_gained
        grows = gained > 0 or (gained == 0 and len(delta.added) >= len(delta.removed))
        generation += grows
        for node in (step.anchor, *changed, *(node.id for node in delta.added)):
            self._generation[node] = generation
        if generation > _GENERATIONS:
            self._late.append((step.pass_name, step.op_count))
            self._suspects += grows

    @property
    def diagnosis(self) -> str:
        """Why the run must be stopped, if it must."""
        if self._suspects <= self._allowed:
            return self._budget.diagnosis
        recent = self._late[len(self._late) // 2 :]
        names = list(dict.fromkeys(name for name, _ in recent))
        who = " and ".join(sorted(names))
        if recent[-1][1] - recent[0][1] > len(recent) / 8:
            return f"{who} would grow the graph for ever"
        return (
            f"{who} keeps rewriting its own result" if len(names) == 1 else f"{who} undo each other"
        )
