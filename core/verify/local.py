"""Checks one delta, by running just its region before and after.

If a real tensor is empty, not finite or all alike, the region also gets generated ones: signed,
between 0 and 1, and in the hundreds. One with a Clip, Min or Max always gets the last kind. Tensors
that follow only from sizes and constants keep their values. A difference on generated tensors is
dismissed if it goes away once up to three layers of producers are included, since a rule may know
that a Relu is never negative.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, product, starmap

import numpy as np

from passlens.core.dialects.hints import hints
from passlens.core.graph import Delta, Fact, Graph, Kind, Value
from passlens.core.graph.ends import model_ends
from passlens.core.graph.weights import Replacement
from passlens.core.inference.facts import Facts
from passlens.core.verify.check import Check, dtypes_in, judge
from passlens.core.verify.compare import Agreement, allowance, is_flat, nudge, severity
from passlens.core.verify.cutout import Cutout
from passlens.core.verify.dependence import follows_data, is_always_empty
from passlens.core.verify.engines import Failure
from passlens.core.verify.evaluation import Evaluator, Results
from passlens.core.verify.extremes import extreme_inputs
from passlens.core.verify.leeway import Leeway
from passlens.core.verify.overflow import Computation, check_overflow
from passlens.core.verify.recording import SAMPLES, Recording
from passlens.core.verify.region import Region, region_of
from passlens.core.verify.samples import (
    RECIPES,
    Floats,
    Generator,
    Integers,
    Settings,
    Sizes,
    size_ranges,
)
from passlens.core.verify.weights import (
    aim,
    blamed,
    changed_weights,
    is_looked_up,
    unless_unreached,
    with_old_weight,
)

_NUDGES = 2
_TIPS = (0.25, -0.25)
_LOOKAHEAD = 3
_LOOKBACK = 3
_MOST_EXTRA_NODES = 32
_NOISE_CAP = 0.02
_MOST_CALLS = 32


@dataclass(frozen=True)
class Trial:
    """A check together with what it ran, which is all that a reproducer needs.

    `after` holds the region's new results, if they came from real tensors. It is `vague` if a
    tensor that follows the data was empty, not finite or all alike, in every sample.
    """

    check: Check
    region: Region
    inputs: Mapping[Value, Results]
    after: list[Results]
    vague: bool = False


@dataclass
class LocalChecker:
    graph: Graph
    facts: Facts
    evaluator: Evaluator
    recording: Recording
    settings: Settings
    leeway: Leeway

    def check(self, delta: Delta, involved: Collection[int]) -> Trial:
        trial = self._on_samples(delta, involved)
        weights = changed_weights(self.graph, delta)
        if trial.check.verdict is Agreement.DIFFERS:
            return replace(trial, check=blamed(trial.check, weights))
        return self._on_weights(trial, weights) if trial.check.passed else trial

    def _on_weights(self, passed: Trial, weights: list[Replacement]) -> Trial:
        """Results that agree say nothing of the changed elements that they do not depend on."""
        region, trials = passed.region, [passed]
        weights = [each for each in weights if each.old.id in region.before.graph]

        def attempt(inputs: Mapping[Value, Results]) -> Check:
            trials[0] = self._try(region, inputs)
            return trials[0].check

        def is_felt(each: Replacement) -> bool:
            if each.new.id not in region.after.graph:
                return True
            restored = replace(region.after, graph=with_old_weight(region.after.graph, each))
            now = passed.after or self._run(region.after, passed.inputs)
            then = self._run(restored, passed.inputs)
            found = judge(region.names, now, then, 0, settled=lambda at: True)
            return found.verdict is not Agreement.EXACT

        for each in weights:
            if check := aim(region.before, passed.inputs, each, attempt):
                return replace(trials[0], check=check, after=[])
        check = max(passed.check, trials[0].check, key=lambda found: severity(found.difference))
        rest = [each for each in weights if not is_looked_up(region.before, each)]
        return replace(passed, check=unless_unreached(check, rest, is_felt))

    def _on_samples(self, delta: Delta, involved: Collection[int]) -> Trial:
        region = region_of(self.graph, delta, involved)
        if not region.names:
            nothing = Check(Agreement.EXACT, "it changes no tensor that anything reads")
            return Trial(nothing, region, {}, [])
        trial = self._on_real_tensors(region)
        old, new = (_computation(side, trial.inputs) for side in (region.before, region.after))
        if overflow := check_overflow(self.evaluator, region.names, old, new, SAMPLES):
            return replace(trial, check=overflow)
        if trial.check.verdict is Agreement.DIFFERS or (self.leeway.narrows and trial.check.passed):
            return trial
        if not trial.check.passed:
            if not (trial.vague or _lacks_inputs(trial.inputs)):
                return trial
            return self._on_generated_tensors(delta, involved, trial, [*Floats]) or trial
        if trial.check.verdict is Agreement.ROUNDING and trial.check.difference.zeros_moved:
            trial = self._looking_further(delta, involved) or trial
        if trial.check.passed and (styles := self._still_to_try(trial)):
            second = self._on_generated_tensors(delta, involved, trial, styles)
            trial = second if second and not second.check.passed else trial
        if trial.check.passed:
            trial = self._on_extreme_integers(trial) or trial
        if trial.check.passed:
            trial = self._in_each_call(delta, involved, trial)
        return trial

    def _in_each_call(self, delta: Delta, involved: Collection[int], passed: Trial) -> Trial:
        """A step in a function may hold for the tensors and attributes of only some calls."""
        graph = self.graph
        if (function := graph.function_around(graph[passed.region.originals[0].node])) is None:
            return passed
        stacks = list(islice(self.facts.calls.stacks(function), _MOST_CALLS + 1))
        for stack in stacks[:_MOST_CALLS] if len(stacks) > 1 else ():
            region = region_of(graph, delta, involved, stack)
            tensors = self.recording.in_call(region.boundary, stack)
            trial = self._try(region, dict(zip(region.boundary, tensors, strict=True)))
            if trial.check.verdict is Agreement.DIFFERS:
                return _noted(trial, f"in the call {' > '.join(call.label for call in stack)}")
        if len(stacks) > _MOST_CALLS:
            return _noted(passed, f"in the first {_MOST_CALLS} calls")
        return passed

    def _still_to_try(self, real: Trial) -> list[Floats]:
        """The floats to generate, if the real tensors may have left part of the region idle."""
        side = real.region.before.graph
        nodes = [node for node in side.of_kind(Kind.OP) if node.scope is None]
        inner = [v for node in nodes for v in side.inputs(node.id) if v and v.node in self.graph]
        inner = [value for value in inner if side[value.node].kind is Kind.OP]
        if real.vague or self._are_vague(zip(inner, self.recording(inner), strict=True)):
            return [*Floats]
        bounded = (Value(node.id) for node in nodes if node.op in hints(node).bounds)
        return [Floats.LARGE] * any(self._follows_data(value) for value in bounded)

    def _follows_data(self, value: Value) -> bool:
        return follows_data(self.graph, value, self.facts.calls if self.graph.functions else None)

    def _are_vague(self, tensors: Iterable[tuple[Value, Results]]) -> bool:
        return any(_are_flat(row) and self._follows_data(value) for value, row in tensors)

    def _on_real_tensors(self, region: Region) -> Trial:
        return self._try(region, self._real(region))

    def _real(self, region: Region) -> dict[Value, Results]:
        boundary = region.boundary
        return dict(zip(boundary, self.recording(boundary), strict=True))

    def _try(self, region: Region, inputs: Mapping[Value, Results]) -> Trial:
        before, after = self._run(region.before, inputs), self._run(region.after, inputs)
        operands = {value: inputs[value] for value in _operands(region)}
        rounding = allowance(dtypes_in(list(operands.values()), before))

        def moved(seed: int, share: float = 0) -> list[Results]:
            return self._run(region.before, {**inputs, **_nudged(operands, seed, share)})

        def settled(at: int) -> bool:
            value = region.originals[at]
            return is_always_empty(self.facts(value)) or not self._follows_data(value)

        seen = (*inputs.items(), *zip(region.originals, before, strict=True))
        if given := self.settings.tolerance:
            check = judge(region.names, before, after, rounding, settled=settled, tolerance=given)
            return Trial(check, region, inputs, after, self._are_vague(seen))
        allowed = max(rounding, self.leeway.error)
        verdict = partial(judge, region.names, before, after, allowed, settled=settled)
        check = verdict()
        if check.verdict is Agreement.DIFFERS and check.difference.error < _NOISE_CAP:
            # Sums that cancel lose more digits than the type alone explains.
            check = verdict([moved(seed) for seed in range(_NUDGES)])
        if check.verdict is Agreement.DIFFERS and not check.difference.structural:
            # A quantiser in the region turns a rounding into a whole step.
            tipped = verdict(tipped=list(starmap(moved, product(range(_NUDGES), _TIPS))))
            check = tipped if tipped.passed else check
        if check.passed and rounding < check.difference.error <= self.leeway.error:
            check = replace(check, reason=f"{check.reason}, within {self.leeway.name}")
        return Trial(check, region, inputs, after, self._are_vague(seen))

    def _run(self, side: Cutout, inputs: Mapping[Value, Results]) -> list[Results]:
        run = _computation(side, inputs)
        samples = max(map(len, inputs.values()), default=SAMPLES)
        return self.evaluator.compute(run.graph, run.wanted, run.given.get, samples)

    def _on_extreme_integers(self, real: Trial) -> Trial | None:
        """The trial, if it differs."""
        inputs = extreme_inputs(self.graph, self.evaluator, real.inputs, self.recording.inputs)
        trial = inputs and self._try(real.region, inputs)
        differs = trial and trial.check.verdict is Agreement.DIFFERS
        return _noted(trial, "on extreme integers") if trial and differs else None

    def _looking_further(self, delta: Delta, involved: Collection[int]) -> Trial | None:
        """Between 1e-9 and 0 is mere rounding, until a Log or a Div reads it."""
        graph, extra = self.graph, set(involved)
        frontier = {node for node in delta.touched if node in graph}
        for _ in range(_LOOKAHEAD + 1):
            extra |= frontier
            if len(extra) > len(involved) + len(delta.touched) + _MOST_EXTRA_NODES:
                break
            trial = self._on_real_tensors(region_of(graph, delta, extra))
            if trial.check.verdict is Agreement.DIFFERS and trial.check.difference.structural:
                return trial
            if not trial.check.difference.zeros_moved:
                break
            frontier = {reader for node in frontier for reader in graph.successors(node)} - extra
        return None

    def _on_generated_tensors(
        self,
        delta: Delta,
        involved: Collection[int],
        real: Trial,
        styles: list[Floats],
    ) -> Trial | None:
        """None if they tell nothing either."""
        graph, nodes = self.graph, set(involved)
        trial = self._generated_trial(delta, nodes, styles)
        if trial is None or trial.check.passed or _lacks_inputs(real.inputs):
            return trial
        # The rule may rely on what makes its inputs, as when it knows that a Relu is not negative.
        wider = trial
        for _ in range(_LOOKBACK):
            makers = {v.node for v in wider.region.boundary if graph[v.node].kind is Kind.OP}
            nodes |= makers
            found = self._generated_trial(delta, nodes, styles) if makers else None
            if found is None or (found.check.passed and found.vague):
                break
            if found.check.passed:
                return found
            wider = found
        return trial

    def _generated_trial(
        self, delta: Delta, involved: set[int], styles: list[Floats]
    ) -> Trial | None:
        graph, extra = self.graph, set(involved)
        region = region_of(graph, delta, extra)
        for _ in range(_MOST_EXTRA_NODES):
            # A tensor that follows from another cannot be made up independently of it.
            sources = {value.node for value in region.boundary}
            following = {b for a in sources for b in sources - {a} if graph.levels.reaches(a, b)}
            following = {n for n in following if graph[n].kind is Kind.OP and not graph[n].domain}
            if following <= extra:
                break
            extra |= following
            region = region_of(graph, delta, extra)
        best: Trial | None = None
        for inputs in self._generated(region, styles):
            trial = _noted(self._try(region, inputs), "on generated tensors")
            if trial.check.verdict is Agreement.DIFFERS:
                return trial
            if trial.check.passed and (best is None or best.vague > trial.vague):
                best = trial
        return best

    def _generated(self, region: Region, styles: list[Floats]) -> Iterator[dict[Value, Results]]:
        """Inputs to try. Where the real ones have elements, these have their shapes."""
        graph, real = self.graph, self._real(region)
        shaped = all(isinstance(d, np.ndarray) and d.size for row in real.values() for d in row)
        kept = {v: row for v, row in real.items() if shaped and not self._follows_data(v)}
        types = [self._guess(value).dtype for value in real.keys() - kept.keys()]
        counts = any(dtype is not None and dtype.kind in "iu" for dtype in types)
        plans = product(
            [Sizes.ALIKE] if shaped else [Sizes.BY_SYMBOL, Sizes.ALIKE],
            Integers if counts else [Integers.SIGNED],
            styles,
        )

        def like(value: Value, sample: int) -> Fact:
            data = real[value][sample]
            if shaped and isinstance(data, np.ndarray):
                return Fact.of(data.dtype, data.shape)
            return self._guess(value)

        for sizes, integers, floats in plans:
            recipes = (
                replace(ladder[0], sizes=sizes, integers=integers, floats=floats)
                for ladder in RECIPES
            )
            dims, ranges = self.settings.dims, size_ranges(graph)
            makers = [Generator(r, seed, dims, ranges) for seed, r in enumerate(recipes)]
            yield {
                value: kept.get(value)
                or tuple(m.tensor(like(value, m.seed), graph.tensor_name(value)) for m in makers)
                for value in real
            }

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


def _computation(side: Cutout, inputs: Mapping[Value, Results]) -> Computation:
    graph = side.graph
    wanted = [value for end in model_ends(graph) for value in graph.inputs(end.id) if value]
    return Computation(graph, wanted, {Value(n): inputs[v] for n, v in side.inputs.items()})


def _lacks_inputs(inputs: Mapping[Value, Results]) -> bool:
    return any(isinstance(data, Failure) for results in inputs.values() for data in results)


def _are_flat(results: Results) -> bool:
    computed = [data for data in results if not isinstance(data, Failure)]
    switches = [
        d for d in computed if isinstance(d, np.ndarray) and d.dtype == bool and d.size == 1
    ]
    if switches and len(switches) == len(computed):
        return len({bool(data.any()) for data in switches}) == 1
    return bool(computed) and all(map(is_flat, computed))


def _operands(region: Region) -> list[Value]:
    """The inputs that are computed with in their own type, and not merely converted."""
    graph = region.before.graph
    return [
        value
        for node, value in region.before.inputs.items()
        if any(r.op not in hints(r).conversions for r in graph.in_order(graph.successors(node)))
    ]


def _noted(trial: Trial, note: str) -> Trial:
    reason = ", ".join(filter(None, [trial.check.reason, note]))
    return replace(trial, check=replace(trial.check, reason=reason), after=[])


def _nudged(inputs: Mapping[Value, Results], seed: int, share: float) -> dict[Value, Results]:
    return {
        value: tuple(
            nudge(data, seed, share) if isinstance(data, np.ndarray) else data for data in results
        )
        for value, results in inputs.items()
    }
