"""The one object that the page, the commands and Python all drive."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from passlens.core.debugger.history import Cursor, History, Status, Step
from passlens.core.debugger.interface import layout_delta
from passlens.core.debugger.pipeline import Pipeline
from passlens.core.errors import UsageError, unknown_name
from passlens.core.formats import write_model
from passlens.core.graph import Delta, Fault, Graph, Kind, Node, find_faults
from passlens.core.ops.facts import Facts
from passlens.core.rewrite import GraphView
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.core.rewrite.passes import Finder, Pass
from passlens.core.rewrite.workspace import Workspace


class Debugger:
    """A graph, a pipeline and a history. It is not safe to call from two threads at once."""

    def __init__(
        self, graph: Graph, pipeline: Pipeline | None = None, path: Path | None = None
    ) -> None:
        self.graph = graph
        self.pipeline = pipeline or Pipeline.build()
        self.path = path
        self.history = History()
        self.journal: list[Delta] = []
        """Every delta that the graph has been through, undoing included, for views to follow."""
        self._space = Workspace(graph)
        self._finders: dict[Pass, Finder] = {}
        self._ops_before = graph.op_counts()
        self._changed_on_loading = graph.revision > 0

    @property
    def facts(self) -> Facts:
        return self._space.facts

    @property
    def steps(self) -> list[Step]:
        """The steps in force."""
        return self.history.done

    @property
    def cursor(self) -> Cursor:
        last = self.history.last
        return last.cursor if last else Cursor()

    def faults(self) -> list[Fault]:
        return find_faults(self.graph)

    def node(self, name: str) -> Node:
        """Find a node by its name, or else by the name of a tensor that it produces."""
        nodes = sorted(self.graph, key=lambda node: (node.kind is Kind.OUTPUT, node.place))
        named = (node for node in nodes if node.label == name)
        producing = (n for n in nodes for output in n.outputs if name and output.name == name)
        found = next(named, None) or next(producing, None)
        if found is None:
            raise unknown_name("node", name, (node.label for node in nodes))
        return found

    def search(self, text: str) -> list[Node]:
        """The nodes whose name, op or tensor holds the text, in any case. Exact hits come first."""
        wanted, hits = text.strip().casefold(), []
        for node in self.graph if wanted else ():
            names = [n.casefold() for n in (node.label, node.op, *(o.name for o in node.outputs))]
            if any(wanted in name for name in names):
                hits.append((wanted not in names, node.kind is Kind.CONSTANT, node.place, node))
        return [hit[-1] for hit in sorted(hits, key=lambda hit: hit[:-1])]

    def obstacle(self, pass_name: str) -> str:
        """Why the pass does not run on this graph, if it does not: its format or its condition."""
        return self.pipeline[pass_name].obstacle(GraphView(self._space))

    def matches(self, pass_name: str) -> list[Outcome]:
        """Where a pass would fire on the graph as it stands, whether or not it is its turn."""
        return self.outcomes(pass_name, Verdict.MATCHES)

    def outcomes(self, pass_name: str, verdict: Verdict) -> list[Outcome]:
        """A pass's matches, refusals or errors, in file order."""
        found = {} if self.obstacle(pass_name) else self._finder(pass_name).outcomes(verdict)
        return sorted(found.values(), key=lambda outcome: self.graph[outcome.anchor].place)

    def count(self, pass_name: str, verdict: Verdict = Verdict.MATCHES) -> int:
        """Like `len(outcomes(...))`, but it costs only what the last steps touched."""
        return 0 if self.obstacle(pass_name) else len(self._finder(pass_name).outcomes(verdict))

    def prepare(self, pass_name: str, nodes: int) -> bool:
        """Do a slice of a pass's matching ahead of time, and say whether any is left."""
        return not self.obstacle(pass_name) and self._finder(pass_name).work(nodes)

    def upcoming(self, pass_name: str | None = None) -> Outcome | None:
        """The match or error that `step` would take next, or else the next of one pass."""
        if pass_name is not None:
            return self._first(self.pipeline[pass_name])
        found = self._advance()
        return found and found[0]

    def preview(self, match: Outcome | None = None) -> Delta | None:
        """What a match, or else the next step, would change. Nothing is changed."""
        outcome = self.upcoming() if match is None else self._refresh(match)
        return None if outcome is None else outcome.delta

    def step(self) -> Step | None:
        """Apply the next rewrite, or record the next error. None means that nothing is left."""
        found = self._advance()
        return found and self._take(*found)

    def apply(self, match: Outcome) -> Step:
        """Apply one match, in or out of turn."""
        outcome = self._refresh(match)
        if outcome.verdict not in (Verdict.MATCHES, Verdict.ERROR):
            raise UsageError(f"{match.pass_name} does not match there: {outcome.reason}")
        return self._take(outcome, self.cursor, manual=True)

    def skip(self, match: Outcome) -> Step:
        """Leave a match alone from now on. Like any step, this can be undone."""
        return self._take(self._refresh(match), self.cursor, manual=True, skip=True)

    def set_layout(self, layout: str) -> Step:
        """Say whether the graph is NCHW or NHWC. This is a step, so it can be undone."""
        return self._edit_by_hand("set-layout", layout_delta(self.graph, layout))

    def is_settled(self, match: Outcome) -> bool:
        """Whether the match was skipped, or its error already recorded."""
        return match.anchor in self.history.settled[match.pass_name]

    def running(self, pass_name: str | None = None, *, keep_going: bool = False) -> Iterator[Step]:
        """Take steps one by one: all that are left, or those of one pass.

        It ends after an error unless `keep_going` is set.
        """
        while step := self.step() if pass_name is None else self._step_in(pass_name):
            yield step
            if step.status is Status.ERROR and not keep_going:
                return

    def run(self, pass_name: str | None = None, *, keep_going: bool = False) -> list[Step]:
        return list(self.running(pass_name, keep_going=keep_going))

    def undo(self) -> Step | None:
        if self.history.position == 0:
            return None
        step = self.history.back()
        self._enact(step, step.delta.inverse())
        return step

    def redo(self) -> Step | None:
        if self.history.position == len(self.history.steps):
            return None
        step = self.history.forward()
        self._enact(step, step.delta)
        return step

    def jump(self, position: int) -> None:
        """Go to the point after this many steps. Later ones can still be redone."""
        if not 0 <= position <= len(self.history.steps):
            raise UsageError(f"there is no step {position}; there are {len(self.history.steps)}")
        while self.history.position > position:
            self.undo()
        while self.history.position < position:
            self.redo()

    def reset(self) -> None:
        self.jump(0)

    def save(self, path: str | Path, *, overwrite_input: bool = False) -> list[str]:
        """Write the graph as it stands. Returns notes on anything that had to be spelled out."""
        path = Path(path)
        if not overwrite_input and self.is_input(path):
            raise UsageError(f"{path} is the model that is open; save it under another name")
        return write_model(self.graph, path, self.facts if self._edited else None)

    def is_input(self, path: Path) -> bool:
        own = self.path
        return own is not None and own.exists() and path.exists() and path.samefile(own)

    def report(self) -> dict[str, Any]:
        """The op counts and the steps, as plain data for JSON."""
        steps = [
            {"pass": s.pass_name, "status": s.status, "nodes": list(s.names), "reason": s.reason}
            for s in self.history.with_refusals()
            if s.status is not Status.SKIPPED
        ]
        return {"ops_before": self._ops_before, "ops_after": self.graph.op_counts(), "steps": steps}

    @property
    def _edited(self) -> bool:
        return self._changed_on_loading or self.history.position > 0

    def _finder(self, pass_name: str) -> Finder:
        each = self.pipeline[pass_name]
        if each not in self._finders:
            self._finders[each] = each.finder(self._space)
        return self._finders[each]

    def _first(self, each: Pass) -> Outcome | None:
        if self.obstacle(each.name):
            return None
        return self._finder(each.name).first(self.history.settled[each.name])

    def _refresh(self, match: Outcome) -> Outcome:
        if match.anchor not in self.graph:
            raise UsageError(f"that match of {match.pass_name} is no longer in the graph")
        return self._finder(match.pass_name).at(match.anchor)

    def _advance(self) -> tuple[Outcome, Cursor] | None:
        """Find the next thing to do. Rounds repeat until one changes nothing."""
        turns = self.pipeline.turns
        round_, start, changed = self.cursor
        while True:
            for at in range(start, len(turns)):
                turn = turns[at]
                if self.obstacle(turn.owner.name):
                    continue
                if outcome := self._first(turn.runs):
                    return outcome, Cursor(round_, at, changed)
                self._note_refusals(turn.runs.name)
            if not changed:
                return None
            round_, start, changed = round_ + 1, 0, False

    def _step_in(self, pass_name: str) -> Step | None:
        outcome = self._first(self.pipeline[pass_name])
        if outcome is None:
            self._note_refusals(pass_name)
            return None
        scheduled = self._advance()
        if scheduled is not None and scheduled[0].pass_name == pass_name:
            return self._take(*scheduled)
        return self._take(outcome, self.cursor, manual=True)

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

    def _edit_by_hand(self, name: str, delta: Delta) -> Step:
        if not delta:
            raise UsageError("that would change nothing")
        nodes = tuple(after for _, after in delta.changed)
        ids, names = tuple(node.id for node in nodes), tuple(node.label for node in nodes)
        outcome = Outcome(name, Verdict.MATCHES, next(iter(ids), -1), ids, names, delta=delta)
        return self._take(outcome, self.cursor, manual=True)

    def _take(
        self, outcome: Outcome, cursor: Cursor, *, manual: bool = False, skip: bool = False
    ) -> Step:
        delta = Delta() if skip or outcome.delta is None else outcome.delta
        status = Status.SKIPPED if skip else Status.APPLIED if delta else Status.ERROR
        added, removed = (sum(n.kind is Kind.OP for n in ns) for ns in (delta.added, delta.removed))
        step = Step(
            outcome.pass_name,
            status,
            outcome.anchor,
            outcome.nodes,
            outcome.names,
            outcome.roles,
            outcome.reason,
            delta,
            cursor._replace(changed=cursor.changed or bool(delta)),
            self.graph.op_count + added - removed,
            manual,
        )
        self.history.append(step)
        self.redo()
        return step

    def _enact(self, step: Step, delta: Delta) -> None:
        if delta:
            self._space.apply(delta)
            self.journal.append(delta)
        else:
            self._finder(step.pass_name).revisit(step.anchor)
