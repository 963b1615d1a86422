"""Checks one delta, by running just its region before and after."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from passlens.core.graph import Delta, Fact, Graph, Kind, Value
from passlens.core.graph.ends import model_ends
from passlens.core.ops.facts import Facts
from passlens.core.verify.check import Check, dtypes_in, judge
from passlens.core.verify.compare import Agreement, allowance, nudge
from passlens.core.verify.cutout import Cutout
from passlens.core.verify.engines import Failure
from passlens.core.verify.evaluation import Evaluator, Results
from passlens.core.verify.recording import SAMPLES, Recording
from passlens.core.verify.region import Region, region_of
from passlens.core.verify.samples import RECIPES, Generator, Integers, Settings

_NUDGES = 2
_LOOKAHEAD = 3
_MOST_EXTRA_NODES = 32
_NOISE_CAP = 0.02


@dataclass(frozen=True)
class Trial:
    """A check together with what it ran, which is all that a reproducer needs.

    `after` holds the region's new results, if they came from real tensors.
    """

    check: Check
    region: Region
    inputs: Mapping[Value, Results]
    after: list[Results]


@dataclass
class LocalChecker:
    graph: Graph
    facts: Facts
    evaluator: Evaluator
    recording: Recording
    settings: Settings

    def check(self, delta: Delta, involved: Collection[int], tolerance: float) -> Trial:
        region = region_of(self.graph, delta, involved)
        if not region.names:
            nothing = Check(Agreement.EXACT, "it changes no tensor that anything reads")
            return Trial(nothing, region, {}, [])
        trial = self._on_real_tensors(region, tolerance)
        if trial.check.verdict is Agreement.UNCHECKED and _lacks_inputs(trial.inputs):
            return self._on_generated_tensors(delta, involved, region, tolerance)
        if trial.check.verdict is Agreement.ROUNDING and trial.check.difference.zeros_moved:
            return self._looking_further(delta, involved, tolerance) or trial
        return trial

    def _on_real_tensors(self, region: Region, tolerance: float) -> Trial:
        boundary = region.boundary
        return self._try(
            region, dict(zip(boundary, self.recording(boundary), strict=True)), tolerance
        )

    def _try(self, region: Region, inputs: Mapping[Value, Results], tolerance: float) -> Trial:
        before, after = self._run(region.before, inputs), self._run(region.after, inputs)
        rounding = allowance(dtypes_in(list(inputs.values()), before))
        check = judge(region.names, before, after, max(rounding, tolerance))
        if check.verdict is Agreement.DIFFERS and check.difference.error < _NOISE_CAP:
            # Sums that cancel lose more digits than the type alone explains.
            nudged = [self._run(region.before, _nudged(inputs, seed)) for seed in range(_NUDGES)]
            check = judge(region.names, before, after, max(rounding, tolerance), nudged)
        if check.passed and rounding < check.difference.error <= tolerance:
            check = replace(check, reason=f"{check.reason}, within the rule's own tolerance")
        return Trial(check, region, inputs, after)

    def _run(self, side: Cutout, inputs: Mapping[Value, Results]) -> list[Results]:
        graph = side.graph
        ends = model_ends(graph)
        wanted = [value for end in ends for value in graph.inputs(end.id) if value]
        given = {Value(node): inputs[value] for node, value in side.inputs.items()}
        return self.evaluator.compute(graph, wanted, given.get, SAMPLES)

    def _looking_further(
        self, delta: Delta, involved: Collection[int], tolerance: float
    ) -> Trial | None:
        """Between 1e-9 and 0 is mere rounding, until a Log or a Div reads it."""
        graph, extra = self.graph, set(involved)
        frontier = {node for node in delta.touched if node in graph}
        for _ in range(_LOOKAHEAD + 1):
            extra |= frontier
            if len(extra) > len(involved) + len(delta.touched) + _MOST_EXTRA_NODES:
                break
            trial = self._on_real_tensors(region_of(graph, delta, extra), tolerance)
            if trial.check.verdict is Agreement.DIFFERS and trial.check.difference.structural:
                return trial
            if not trial.check.difference.zeros_moved:
                break
            frontier = {reader for node in frontier for reader in graph.successors(node)} - extra
        return None

    def _on_generated_tensors(
        self, delta: Delta, involved: Collection[int], region: Region, tolerance: float
    ) -> Trial:
        graph, extra = self.graph, set(involved)
        for _ in range(_MOST_EXTRA_NODES):
            # A tensor that follows from another cannot be made up independently of it.
            sources = {value.node for value in region.boundary}
            following = {b for a in sources for b in sources - {a} if graph.levels.reaches(a, b)}
            following = {n for n in following if graph[n].kind is Kind.OP and not graph[n].domain}
            if following <= extra:
                break
            extra |= following
            region = region_of(graph, delta, extra)
        for integers in Integers:
            recipes = (replace(ladder[0], integers=integers) for ladder in RECIPES)
            makers = [Generator(r, seed, self.settings.dims) for seed, r in enumerate(recipes)]
            inputs: dict[Value, Results] = {
                value: tuple(m.tensor(self._guess(value), graph.tensor_name(value)) for m in makers)
                for value in region.boundary
            }
            trial = self._try(region, inputs, tolerance)
            if trial.check.verdict is not Agreement.UNCHECKED:
                note = ", ".join(filter(None, [trial.check.reason, "on generated tensors"]))
                return replace(trial, check=replace(trial.check, reason=note), after=[])
        return trial

    def _guess(self, value: Value) -> Fact:
        """Where nothing is known, a tensor like the one that it was computed from will do."""
        fact, source = self.facts(value), value
        for _ in range(_MOST_EXTRA_NODES):
            first = next(iter(self.graph.inputs(source.node)), None)
            if (fact.shape is not None and fact.dtype is not None) or first is None:
                break
            source, like = first, self.facts(first)
            dtype = like.dtype if fact.dtype is None else fact.dtype
            fact = Fact(dtype, like.shape if fact.shape is None else fact.shape)
        return fact


def _lacks_inputs(inputs: Mapping[Value, Results]) -> bool:
    return any(isinstance(data, Failure) for results in inputs.values() for data in results)


def _nudged(inputs: Mapping[Value, Results], seed: int) -> dict[Value, Results]:
    return {
        value: tuple(
            nudge(data, seed) if isinstance(data, np.ndarray) else data for data in results
        )
        for value, results in inputs.items()
    }
