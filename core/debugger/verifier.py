"""Checks the steps of a history."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

from passlens.core.debugger.batches import Batches, faults_made_by, run_around, wiring_faults
from passlens.core.debugger.finders import Finders
from passlens.core.debugger.history import KEEP_IN_FLOAT, Step
from passlens.core.errors import PasslensError
from passlens.core.graph import Delta, Kind, Node, Value
from passlens.core.graph.ends import model_outputs
from passlens.core.graph.weights import Replacement
from passlens.core.inference.facts import Facts
from passlens.core.rewrite.outcome import Outcome
from passlens.core.verify.check import Check, broken, unchecked
from passlens.core.verify.compare import Agreement
from passlens.core.verify.engines import Engines
from passlens.core.verify.evaluation import Evaluator, Results
from passlens.core.verify.leeway import Leeway, narrowing
from passlens.core.verify.loadable import check_layers
from passlens.core.verify.local import LocalChecker, Trial
from passlens.core.verify.recording import Recording
from passlens.core.verify.region import around_changed_weights, is_local
from passlens.core.verify.reproducer import write_reproducer
from passlens.core.verify.samples import Settings
from passlens.core.verify.weights import blamed, changed_weights, unless_unreached, with_old_weight
from passlens.core.verify.whole import Baseline

_MOST_BATCHES = 6
"""How many ever larger batches are run, and then the largest, before a step takes the blame."""


class Verifier:
    """Works on a copy of the graph, so another thread may go on stepping the debugger.

    A point in time is given as `steps` and a `position` in them; pass a list that will not change.
    Only `known` and `close` may be called while another call is under way.
    """

    def __init__(
        self,
        finders: Finders,
        steps: list[Step],
        settings: Settings | None = None,
        engines: Engines | None = None,
    ) -> None:
        self._settings = settings or Settings()
        self._graph = finders.space.graph.fork()
        self._facts = Facts(self._graph, finders.extensions.shapes)
        self._evaluator = Evaluator(engines or Engines(), finders.extensions.kernels)
        self._evaluator.engines.warm_up(self._graph.info.format)
        self._passes = {each.name: each for each in finders.pipeline.passes}
        self._in_force = steps
        self._checks: dict[int, tuple[Delta, Check]] = {}
        self._checked_widely: set[int] = set()
        self._unfinished: set[int] = set()
        self._last: tuple[Delta, Trial] | None = None
        self._recording: Recording | None = None
        self._baseline: tuple[Step | None, Baseline] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def engines(self) -> Engines:
        return self._evaluator.engines

    def close(self) -> None:
        self._evaluator.engines.close()

    def give_way(self, wait: Callable[[], None] | None) -> None:
        """Have `wait` called between the pieces of a long computation."""
        self._evaluator.give_way = wait

    def known(self, change: Step | Outcome) -> Check | None:
        """The result for a step or a match, if it has been checked."""
        found = self._checks.get(id(change.delta))
        return None if found is None else found[1]

    def check(self, steps: Sequence[Step], position: int, change: Step | Outcome) -> Check:
        """Check a step or a match that was made for the graph after `position` steps."""
        delta = change.delta
        if not delta:
            return unchecked("it changed nothing")
        if (found := self.known(change)) is not None:
            return found
        self._seek(steps, position)
        if isinstance(change, Step) and change.source is not None:
            self._check_recorded(steps, position)
        else:
            self._checks[id(delta)] = delta, self._check(delta, change)
        return self._checks[id(delta)][1]

    def is_amid_batch(self, step: Step) -> bool:
        """Whether the step is known to leave the graph as its pass did not mean it to stay."""
        return id(step.delta) in self._unfinished

    def whole(self, steps: Sequence[Step], position: int) -> Check:
        """Compare the outputs after `position` steps with those of the model as it was opened.

        If a step changed the model's inputs, the comparison starts after the last that did.
        """
        if any(step.pass_name == KEEP_IN_FLOAT for step in steps[:position]):
            return unchecked("keeping nodes in float has changed the numbers on purpose")
        start = max(
            (at + 1 for at in range(position) if _changes_inputs(steps[at].delta)), default=0
        )
        origin = steps[start - 1] if start else None
        try:
            if self._baseline is None or self._baseline[0] is not origin:
                self._seek(steps, start)
                self._baseline = origin, self._new_baseline()
            self._seek(steps, position)
            if (faults := wiring_faults(self._graph)) and self._baseline[1].is_sound:
                return broken(faults[0].message, "")
            stated = (self._leeway(step).error for step in steps[start:position])
            return self._baseline[1].compare(self._graph, max(stated, default=0.0))
        except PasslensError as error:
            return unchecked(str(error))

    def tensor(self, steps: Sequence[Step], position: int, value: Value) -> Results:
        """What flows along an edge, in each sample."""
        self._seek(steps, position)
        return self._recorded()([value])[0]

    def reproduce(
        self, steps: Sequence[Step], position: int, change: Step | Outcome, folder: Path
    ) -> list[Path]:
        self._seek(steps, position)
        title = f"{change.pass_name} at {', '.join(change.names)}"
        trial = self._trial(change.delta or Delta(), change)
        return write_reproducer(trial, title, folder, self._settings.tolerance)

    def _check_recorded(self, steps: Sequence[Step], position: int) -> None:
        """A step that fails alone is judged with those of its pass that may make up for it."""
        step, run = steps[position], run_around(steps, position)
        faults = faults_made_by(self._graph, step.delta)
        own = broken(faults[0].message, "") if faults else self._check(step.delta, step)
        if own.verdict is Agreement.DIFFERS or wiring_faults(self._graph):
            for at in range(run.start, position):  # the batch may have begun earlier
                self.check(steps, at, steps[at])
            if self.known(step) is not None:
                return
        if own.verdict is not Agreement.DIFFERS or position + 1 == run.stop:
            self._checks[id(step.delta)] = step.delta, own
            return
        self._seek(steps, position)
        batches = Batches(self._graph, steps, range(position, run.stop))
        lead = last = position
        while lead <= last:  # steps amid a batch are checked here, where the graph is still sound
            if steps[lead].delta and self.known(steps[lead]) is None:
                batch, check = self._best_batch(steps, batches, lead)
                self._give_verdicts(steps, lead, batch, check)
                last = max(last, batch[-1])
            lead += 1

    def _best_batch(
        self, steps: Sequence[Step], batches: Batches, lead: int
    ) -> tuple[list[int], Check]:
        """The smallest batch that passes, or else the smallest that leaves no fault."""

        def tried(batch: list[int]) -> tuple[list[int], Check]:
            nodes = dict.fromkeys(node for at in batch for node in steps[at].nodes)
            together = replace(steps[lead], nodes=tuple(nodes))
            return batch, self._check(batches.delta_of(batch), together)

        trials: list[tuple[list[int], Check]] = []
        largest, fault = None, ""
        for batch, faults in batches.growing_from(lead):
            if faults:
                fault = fault or faults[0].message
            elif len(trials) < _MOST_BATCHES:
                trials.append(tried(batch))
                if trials[-1][1].passed or trials[0][1].verdict is Agreement.UNCHECKED:
                    return trials[-1]
            else:
                largest = batch
        if largest is not None and (trial := tried(largest))[1].passed:
            return trial
        return trials[0] if trials else ([lead], broken(fault, ""))

    def _give_verdicts(
        self, steps: Sequence[Step], lead: int, batch: list[int], check: Check
    ) -> None:
        """Of a wrong batch, only the step that began it takes the blame."""
        others = check
        if len(batch) > 1:
            note = f"in a batch of {len(batch)} steps, from {batch[0] + 1} to {batch[-1] + 1}"
            others = check = replace(check, reason=", ".join(filter(None, (check.reason, note))))
            if check.verdict is Agreement.DIFFERS:
                others = unchecked(f"it is in one batch with step {lead + 1}, which differs")
            self._checked_widely.update(id(steps[at].delta) for at in batch)
            self._unfinished.update(id(step.delta) for step in steps[lead : batch[-1]])
        for at in batch:
            delta = steps[at].delta
            self._checks.setdefault(id(delta), (delta, check if at == lead else others))

    def _check(self, delta: Delta, change: Step | Outcome) -> Check:
        try:
            return self._compare(delta, change)
        except PasslensError as error:
            return unchecked(str(error))

    def _compare(self, delta: Delta, change: Step | Outcome) -> Check:
        if change.pass_name == KEEP_IN_FLOAT:
            return unchecked("it changes the numbers on purpose")
        if _changes_inputs(delta):
            return unchecked("it changes the model's inputs")
        gone = sorted(_outputs_among(delta.removed) - _outputs_among(delta.added))
        if gone and change.pass_name in self._passes:  # an edit by hand means to cut
            return broken(f'the output "{gone[0]}" is gone', gone[0])
        new = (*delta.added, *(node for _, node in delta.changed))
        if rejected := check_layers(self._graph.info, self._graph, new, self._evaluator.kernels):
            return rejected
        if not is_local(self._graph, delta):
            self._checked_widely.add(id(delta))
        elif not _changes_opsets(delta):
            self._last = delta, self._trial(delta, change)
            return self._last[1].check
        # Any node may mean something else in another opset or after a write: no region would do.
        baseline, after = self._new_baseline(), self._graph.fork()
        after.apply(delta)
        check = baseline.compare(after, self._leeway(change).error)
        weights = changed_weights(self._graph, delta)
        if check.verdict is Agreement.DIFFERS:
            return blamed(check, weights)

        def is_felt(each: Replacement) -> bool:
            return baseline.compare(with_old_weight(after, each)) != check

        return unless_unreached(check, weights, is_felt) if check.passed else check

    def _trial(self, delta: Delta, change: Step | Outcome) -> Trial:
        leeway = self._leeway(change)
        checker = LocalChecker(
            self._graph, self._facts, self._evaluator, self._recorded(), self._settings, leeway
        )
        trial = checker.check(delta, change.nodes)
        is_recorded = isinstance(change, Step) and change.source is not None
        if not is_recorded or trial.check.verdict is not Agreement.DIFFERS:
            return trial
        # A recorded step does not say what it matched, and one weight may make up for another.
        nodes = around_changed_weights(self._graph, delta, change.nodes)
        if nodes and (wider := checker.check(delta, nodes)).check.passed:
            self._checked_widely.add(id(delta))
            return wider
        return trial

    def _leeway(self, change: Step | Outcome) -> Leeway:
        if (maker := self._passes.get(change.pass_name)) is None:
            return Leeway()
        if maker.may_narrow and change.delta:
            return narrowing(change.delta)
        return Leeway(maker.tolerance)

    def _new_baseline(self) -> Baseline:
        fresh = self._recording is None
        recording = self._recorded()
        outputs = recording(list(model_outputs(self._graph).values())) if fresh else None
        return Baseline(
            self._graph.fork(), self._evaluator, recording.inputs, outputs, self._settings.tolerance
        )

    def _recorded(self) -> Recording:
        if self._recording is None:
            self._recording = Recording(self._graph, self._facts, self._evaluator, self._settings)
        return self._recording

    def _seek(self, steps: Sequence[Step], position: int) -> None:
        own, doubtful = self._in_force, set()
        while own and (len(own) > position or own[-1] is not steps[len(own) - 1]):
            step = own.pop()
            doubtful |= self._apply(step.delta.inverse(), step)
        for at in range(len(own), position):
            own.append(steps[at])
            doubtful |= self._apply(steps[at].delta, steps[at])
        if self._recording is not None:
            present = (self._graph[node] for node in doubtful if node in self._graph)
            self._recording.forget(present, downstream=True)

    def _apply(self, delta: Delta, step: Step) -> set[int]:
        """Return the nodes below which the recorded tensors can no longer be trusted."""
        graph = self._graph
        graph.apply(delta)
        self._facts.update(delta)
        if _changes_inputs(delta):
            self._recording = None
        if self._recording is None:
            return set()
        self._recording.forget(delta.removed, downstream=False)
        check = self.known(step)
        if check is None or not check.passed or id(step.delta) in self._checked_widely:
            return delta.touched
        # After a step that passed, what lies below it still holds, to within rounding.
        inner = {node.id for node, _ in delta.changed} | delta.touched.intersection(step.nodes)
        kept = [node for node in step.nodes if node in graph]
        inner.update([node for node in kept if not inner.isdisjoint(graph.predecessors(node))])
        self._recording.forget((graph[node] for node in inner if node in graph), downstream=False)
        if self._last is not None and self._last[0] is delta:
            trial = self._last[1]
            for value, results in zip(trial.region.results, trial.after, strict=False):
                if graph[value.node].kind is Kind.OP:
                    self._recording.keep(value, results)
        return set()


def _changes_inputs(delta: Delta) -> bool:
    """An input may just go, but not turn into a weight, as one that has a default often does."""
    weights = {node.label for node in delta.added if node.kind is Kind.CONSTANT}
    frozen = (node for node in delta.removed if node.label in weights)
    nodes = (*delta.added, *(node for node, _ in delta.changed))
    return any(node.kind is Kind.INPUT and node.scope is None for node in (*nodes, *frozen))


def _outputs_among(nodes: Sequence[Node]) -> set[str]:
    return {node.name for node in nodes if node.kind is Kind.OUTPUT and node.scope is None}


def _changes_opsets(delta: Delta) -> bool:
    if delta.info is None:
        return False
    before, after = (info.opsets for info in delta.info)
    return any(after.get(domain, version) != version for domain, version in before.items())
