"""Gathers the comparisons of a measurement, and turns them into its report.

Clipping that the next Relu or Clip would do anyway is no local noise, though that tensor's total
shows it. A Reshape or Transpose that reuses a scale adds nothing.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from passlens.core.accuracy.across.causes import conversion_cause
from passlens.core.accuracy.causes import cause_of
from passlens.core.accuracy.noise import Noise
from passlens.core.accuracy.pairing import Counterpart, Pair, Pairing
from passlens.core.accuracy.report import NodeAccuracy, OutputAccuracy, Report, WeightError
from passlens.core.accuracy.running import Tensors
from passlens.core.dialects import definition_of
from passlens.core.dialects.quantisation import Conversion
from passlens.core.dialects.structure import scopes_of
from passlens.core.errors import UsageError
from passlens.core.graph import Array, Graph, Shape, Value
from passlens.core.verify.compare import is_float
from passlens.core.verify.engines import Failure

_PROBLEMS_SHOWN = 5
_SWAPPED = "only the first model has quantisers; give the original first, or the figures mislead"


def compared(
    pair: Pair, exact: Tensors, found: Tensors, problems: dict[str, None], name: str
) -> Iterator[tuple[Array, Array]]:
    """Both sides' real values in each batch. What cannot be compared is noted in `problems`."""
    for x, y in zip(exact[pair.before], found[pair.after], strict=True):
        if isinstance(x, Failure):
            problems[f"the first model does not run: {x.message}"] = None
        elif isinstance(y, Failure):
            problems[f"the second model does not run: {y.message}"] = None
        elif not isinstance(x, np.ndarray) or not isinstance(y, np.ndarray):
            continue
        elif x.shape != (real := pair.real(y)).shape:
            problems[f'"{name}" is {Shape(x.shape)} and then {Shape(y.shape)}'] = None
        elif not is_float(x.dtype):
            yield x, real if pair.axes else y
        elif is_float(real.dtype):
            yield x, real
        else:
            problems[f'"{name}" became {y.dtype}, with no scale that is known'] = None


class OutputNoise:
    """Compares the models' outputs."""

    def __init__(self, outputs: Mapping[str, Pair]) -> None:
        self._outputs = outputs
        self._noise: defaultdict[str, Noise] = defaultdict(Noise)
        self._changed, self._counts = Counter[str](), Counter[str]()
        self.problems: dict[str, None] = {}

    def add(self, exact: Tensors, found: Tensors) -> None:
        for name, pair in self._outputs.items():
            for x, y in compared(pair, exact, found, self.problems, name):
                if is_float(x.dtype):
                    self._noise[name].add(x, y)
                else:
                    self._changed[name] += int(np.count_nonzero(x != y))
                    self._counts[name] += x.size

    def result(self) -> tuple[OutputAccuracy, ...]:
        changed = {name: self._changed[name] / n for name, n in self._counts.items() if n}
        return tuple(
            OutputAccuracy(name, self._noise[name].db, changed.get(name)) for name in self._outputs
        )


class Findings:
    def __init__(self, pairing: Pairing) -> None:
        self._pairing = pairing
        self.outputs = OutputNoise(pairing.outputs)
        self._problems = self.outputs.problems
        self._local: defaultdict[Value, Noise] = defaultdict(Noise)
        self._total: defaultdict[Value, Noise] = defaultdict(Noise)
        self._weights: defaultdict[int, list[WeightError]] = defaultdict(list)

    def add_weight(self, counterpart: Counterpart, error: WeightError) -> None:
        self._weights[counterpart.lead].append(error)

    def add_total(self, counterpart: Counterpart, exact: Tensors, found: Tensors) -> None:
        for pair in counterpart.results:
            for x, y in self._floats(pair, exact, found):
                self._total[pair.after].add(x, y)
        for pair in counterpart.charged:
            for x, y in self._floats(pair, exact, found):
                self._total[pair.after].add(x, y, pair.encoding)

    def add_local(self, counterpart: Counterpart, reference: Tensors, found: Tensors) -> None:
        for pair in counterpart.results:
            for x, y in self._floats(pair, reference, found):
                if pair.bounds:
                    x, y = np.clip(x, *pair.bounds), np.clip(y, *pair.bounds)
                self._local[pair.after].add(x, y, pair.encoding)

    def _floats(self, pair: Pair, exact: Tensors, found: Tensors) -> Iterator[tuple[Array, Array]]:
        name = self._pairing.before.tensor_name(pair.before)
        both = compared(pair, exact, found, self._problems, name)
        return ((x, y) for x, y in both if is_float(x.dtype))

    def report(self, warnings: Sequence[str], batches: int) -> Report:
        before, after = self._pairing.before, self._pairing.after
        problems = list(self._problems)
        if not any(noise.db is not None for noise in self._total.values()):
            why = problems[0] if problems else "no paired tensor holds a finite real number"
            raise UsageError(f"nothing could be compared: {why}")
        if hidden := problems[_PROBLEMS_SHOWN:]:
            problems[_PROBLEMS_SHOWN:] = [f"{len(hidden):,} more things could not be compared"]
        if before.info.format is after.info.format and _quantises(before) > _quantises(after):
            problems.insert(0, _SWAPPED)
        depths: dict[int, int] = {}
        nodes: list[NodeAccuracy] = []
        for each in self._pairing.counterparts:
            for op in each.ops:
                above = (depths.get(source, -1) for source in before.predecessors(op))
                depths[op] = max(above, default=-1) + 1
            nodes += self._nodes(each, depths)
        return Report(
            tuple(nodes),
            self.outputs.result(),
            tuple(before[node].label for node in self._pairing.unpaired),
            tuple(after[node].label for node in self._pairing.unpaired_after),
            (*warnings, *problems),
            batches,
        )

    def _nodes(self, each: Counterpart, depths: Mapping[int, int]) -> Iterator[NodeAccuracy]:
        before = self._pairing.before
        total = _noisiest(each.results, self._total)[1]
        for node in map(before.__getitem__, each.ops):
            scope, depth = scopes_of(node), depths[node.id]
            found = NodeAccuracy(
                node.id, node.label, node.full_op, scope, depth, each.nodes, total_db=total.db
            )
            if node.id == each.lead:
                yield self._with_local(found, each, total)
            else:
                yield replace(found, merged_into=before[each.lead].label)

    def _with_local(self, node: NodeAccuracy, each: Counterpart, total: Noise) -> NodeAccuracy:
        before, after = self._pairing.before, self._pairing.after
        pair, local = _noisiest(each.results, self._local)
        # It computes in the narrowest type that it takes, even if its result is cast back.
        dtypes = (self._total[own.after].dtype for own in (*each.inputs, *each.charged))
        known = [dtype for dtype in (local.dtype, *dtypes) if dtype is not None]
        local = replace(local, dtype=min(known, key=lambda dtype: dtype.itemsize, default=None))
        weights = self._weights[each.lead]
        charged = [
            (before.tensor_name(own.before), self._total[own.after], own.encoding)
            for own in each.charged
        ]
        conversion = definition_of(after.info.format).quantisation.conversion
        is_dynamic = any(conversion(after[n]) is Conversion.DYNAMIC for n in each.nodes)
        cause = cause_of(local, pair.encoding if pair else None, weights, charged, is_dynamic)
        if not cause and before.info.format is not after.info.format:
            cause = conversion_cause(self._pairing, each, local.db)
        is_first = total.broken and not any(self._total[own.after].broken for own in each.inputs)
        if is_first and not local.broken:
            cause = "it gives inf or NaN, but only with the noise that its inputs have gathered"
        return replace(
            node,
            local_db=local.db,
            clipped=max([local.clipped, *(noise.clipped for _, noise, _ in charged)]),
            overflow=bool(local.broken or is_first),
            underflow=local.underflow,
            weights=tuple(weights),
            cause=cause,
        )


def _quantises(graph: Graph) -> bool:
    conversion = definition_of(graph.info.format).quantisation.conversion
    return any(conversion(node) not in (None, Conversion.CAST) for node in graph)


def _noisiest(pairs: Sequence[Pair], noise: Mapping[Value, Noise]) -> tuple[Pair | None, Noise]:
    def db(pair: Pair) -> tuple[bool, float]:
        found = noise[pair.after].db
        return found is None, math.inf if found is None else found

    pair = min(pairs, key=db, default=None)
    return pair, Noise() if pair is None else noise[pair.after]
