"""Measures the noise at every node, a piece of the models and a few batches at a time.

Each piece is run in the original, in the other model, and there again with every counterpart cut
off from the others and fed exact tensors. A counterpart that takes integers or float16 cannot be
fed those, so it is compared with the original's op on the same rounded inputs.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice

import numpy as np

from passlens.core.accuracy.batches import Batch, Batches
from passlens.core.accuracy.findings import Findings
from passlens.core.accuracy.pairing import Counterpart, Pair, Pairing
from passlens.core.accuracy.report import Report
from passlens.core.accuracy.running import (
    Runner,
    Tensors,
    hides_rounding,
    inputs_of,
    severed,
    stacked,
)
from passlens.core.accuracy.weights import weight_errors
from passlens.core.errors import UsageError
from passlens.core.graph import DType, Graph, Value
from passlens.core.verify.compare import is_float
from passlens.core.verify.evaluation import Results, size_of

Progress = Callable[[int, int], None]
"""Is told how much is done, and of how much. It may raise to call the work off."""

_PIECE_BYTES = 8 << 20
_WEIGHT_BYTES = 16 << 20
_LIVE_BYTES = 8 << 20
_FIRST_PIECE = 8
_LONGEST_PIECE = 128
_MOST_BATCHES = 32


def measure(pairing: Pairing, batches: Batches, runner: Runner, progress: Progress) -> Report:
    """Raises UsageError if nothing can be compared."""
    if not pairing.counterparts:
        raise UsageError("the models have no operation in common, so there is nothing to pair")
    measurement = _Measurement(pairing, runner)
    source, count = runner.batches(pairing.before, batches), len(pairing.counterparts)
    done, size = 0, 1
    while group := list(islice(source, size)):
        for reached in measurement.run(group, with_weights=not done):
            progress(done * count + reached * len(group), len(batches) * count)
        done += len(group)
        # Loading a piece costs more than running it, so batches share it as far as memory allows.
        size = min(max(_LIVE_BYTES // measurement.live_bytes, 1), _MOST_BATCHES)
    return measurement.findings.report(batches.warnings, done)


class _Measurement:
    def __init__(self, pairing: Pairing, runner: Runner) -> None:
        self._pairing, self._runner = pairing, runner
        self.findings = Findings(pairing)
        self.live_bytes = 1
        """The most that one batch has needed to pass from one piece to the next."""
        self._dtypes: dict[Value, DType] = {}
        self._exact: Tensors = {}
        self._total: Tensors = {}
        self._samples = 0
        self._strict_before, self._strict_after = map(
            hides_rounding, (pairing.before, pairing.after)
        )
        self._last_exact: defaultdict[Value, int] = defaultdict(int)
        self._last_total: defaultdict[Value, int] = defaultdict(int)
        for at, each in enumerate(pairing.counterparts):
            self._last_exact.update(dict.fromkeys([*each.reads, *_befores(each.inputs)], at))
            self._last_total.update(dict.fromkeys(_afters(each.inputs), at))
        ends, count = [*pairing.inputs, *pairing.outputs.values()], len(pairing.counterparts)
        self._last_exact.update(dict.fromkeys(_befores(ends), count))
        self._last_total.update(dict.fromkeys(_afters(ends), count))

    def run(self, group: Sequence[Batch], with_weights: bool) -> Iterator[int]:
        """Gives the number of counterparts that are done, after each piece."""
        pairing, self._samples = self._pairing, len(group)
        self._exact = stacked(group)
        self._total = inputs_of(pairing, self._exact)
        at, length = 0, _FIRST_PIECE
        while piece := self._piece(pairing.counterparts[at : at + length]):
            if with_weights:
                for each, error in weight_errors(pairing, piece, self._runner.constants):
                    self.findings.add_weight(each, error)
            at += len(piece)
            produced = self._run_piece(piece, at)
            fitting = len(piece) * _PIECE_BYTES // max(produced, 1)
            length = max(min(fitting, 2 * length, _LONGEST_PIECE), 1)
            yield at
        outputs = pairing.outputs.values()
        exact = self._exact_of(outputs)
        total = self._total_of(outputs)
        self.findings.outputs.add(exact, total)

    def _piece(self, counterparts: Sequence[Counterpart]) -> Sequence[Counterpart]:
        graph, weights = self._pairing.before, 0
        for count, each in enumerate(counterparts):
            sources = (graph[v.node].data for op in each.ops for v in graph.inputs(op) if v)
            weights += sum(data.nbytes for data in sources if data is not None)
            if weights > _WEIGHT_BYTES:
                return counterparts[: max(count, 1)]
        return counterparts

    def _run_piece(self, piece: Sequence[Counterpart], end: int) -> int:
        """Returns how many bytes the original gave."""
        results = [pair for each in piece for pair in each.results]
        pairs = [*results, *(pair for each in piece for pair in (*each.inputs, *each.charged))]
        exact = self._exact
        exact |= self._exact_of(pairs)
        total = self._total | self._total_of(pairs)
        for pair in pairs:
            if (dtype := _dtype(total[pair.after])) is not None:
                self._dtypes[pair.after] = dtype
        pending = []
        for each in piece:
            self.findings.add_total(each, exact, total)
            if all(_is_same(exact[pair.before], total[pair.after]) for pair in each.inputs):
                self.findings.add_local(each, exact, total)  # it had exact inputs already
            elif self._can_run_locally(each):
                pending.append(each)
        self._total = {v: data for v, data in total.items() if self._last_total[v] >= end}
        del total
        self._run_locally(pending)
        self._exact = {v: data for v, data in exact.items() if self._last_exact[v] >= end}
        live = sum(map(size_of, self._exact.values())) // self._samples
        self.live_bytes = max(self.live_bytes, live)
        return sum(size_of(exact[value]) for value in set(_befores(results)))

    def _exact_of(self, pairs: Iterable[Pair]) -> Tensors:
        graph, given = self._pairing.before, self._exact.get
        return self._compute(graph, _befores(pairs), given, self._strict_before)

    def _total_of(self, pairs: Iterable[Pair]) -> Tensors:
        graph, given = self._pairing.after, self._total.get
        return self._compute(graph, _afters(pairs), given, self._strict_after)

    def _run_locally(self, piece: Sequence[Counterpart]) -> None:
        graph, slots = self._severed_after

        def held(value: Value) -> Results | None:
            return self._held(slots[value]) if value in slots else None

        # A lone node has no tensor inside it whose rounding an engine could skip.
        chains = {each.head for each in piece if self._strict_after and len(each.nodes) > 1}
        local: Tensors = {}
        for strict in (False, True):
            part = (each for each in piece if (each.head in chains) is strict)
            wanted = (pair.after for each in part for pair in each.results)
            local |= self._compute(graph, wanted, held, strict)
        reference = self._exact | self._on_rounded_inputs(piece)
        for each in piece:
            self.findings.add_local(each, reference, local)

    def _on_rounded_inputs(self, piece: Sequence[Counterpart]) -> Tensors:
        """The original's results, where a counterpart cannot take exact inputs."""
        rounded = [each for each in piece if any(map(self._is_rounded, each.inputs))]
        if not rounded:
            return {}
        graph, slots = self._severed_before
        wanted = (pair.before for each in rounded for pair in each.results)
        return self._compute(
            graph, wanted, lambda v: self._as_seen(slots[v]) if v in slots else None
        )

    @cached_property
    def _severed_after(self) -> tuple[Graph, dict[Value, Pair]]:
        parts = (
            (each.nodes, {pair.after: pair for pair in each.inputs})
            for each in self._pairing.counterparts
        )
        return severed(self._pairing.after, parts)

    @cached_property
    def _severed_before(self) -> tuple[Graph, dict[Value, Pair]]:
        def cuts(each: Counterpart) -> dict[Value, Pair]:
            unread = {value: Pair(value, Value(-1)) for value in each.reads}
            return unread | {pair.before: pair for pair in each.inputs}

        parts = ((each.ops, cuts(each)) for each in self._pairing.counterparts)
        return severed(self._pairing.before, parts)

    def _can_run_locally(self, each: Counterpart) -> bool:
        """Real numbers cannot be given to an input that takes integers of an unknown scale."""
        plain = (pair for pair in each.inputs if self._is_real(pair) and not pair.is_stored)
        dtypes = (self._dtypes[pair.after] for pair in plain if pair.after in self._dtypes)
        return any(map(self._is_real, each.results)) and all(map(is_float, dtypes))

    def _is_real(self, pair: Pair) -> bool:
        dtype = _dtype(self._exact[pair.before])
        return dtype is not None and is_float(dtype)

    def _is_rounded(self, pair: Pair) -> bool:
        own = self._dtypes.get(pair.after)
        if own is None or not self._is_real(pair):
            return False
        return pair.is_passed_on or own != _dtype(self._exact[pair.before])

    def _held(self, pair: Pair) -> Results | None:
        """An exact tensor, in the type in which the other model has it."""
        exact, dtype = self._exact.get(pair.before), self._dtypes.get(pair.after)
        if exact is None or dtype is None:
            return exact
        return tuple(pair.held(x, dtype) if isinstance(x, np.ndarray) else x for x in exact)

    def _as_seen(self, pair: Pair) -> Results | None:
        """The real numbers that `_held` stands for."""
        exact = self._exact.get(pair.before)
        if exact is None or not self._is_rounded(pair):
            return exact
        held, dtype = self._held(pair) or (), _dtype(exact)
        return tuple(pair.real(x).astype(dtype) if isinstance(x, np.ndarray) else x for x in held)

    def _compute(
        self,
        graph: Graph,
        wanted: Iterable[Value],
        given: Callable[[Value], Results | None],
        node_by_node: bool = False,
    ) -> Tensors:
        return self._runner.compute(graph, wanted, given, self._samples, node_by_node)


def _befores(pairs: Iterable[Pair]) -> list[Value]:
    return [pair.before for pair in pairs]


def _afters(pairs: Iterable[Pair]) -> list[Value]:
    return [pair.after for pair in pairs]


def _is_same(exact: Results, found: Results) -> bool:
    return _dtype(exact) == _dtype(found) and all(
        isinstance(x, np.ndarray) and isinstance(y, np.ndarray) and np.array_equal(x, y)
        for x, y in zip(exact, found, strict=True)
    )


def _dtype(results: Results) -> DType | None:
    return next((data.dtype for data in results if isinstance(data, np.ndarray)), None)
