"""Finds the tensor of the original that each tensor of a converted model stands for.

It goes down the converted model, and gives each paired tensor the original's values, so that a
change spoils only the stretch that it is in. A tensor that differs is paired if the original's
values, put in its place, make what follows agree better. A name only says what to try first:
converters hand names on to other ops, and exporters number theirs afresh.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice

import numpy as np

from passlens.core.accuracy.across.ends import plain
from passlens.core.accuracy.across.flow import Flow, Paths, is_real
from passlens.core.accuracy.across.likeness import (
    EXACT_DB,
    Likeness,
    Sketches,
    to_other,
    usual_orders,
)
from passlens.core.accuracy.running import Runner, Tensors
from passlens.core.graph import Array, Graph, Value
from passlens.core.verify.compare import is_flat
from passlens.core.verify.evaluation import Results, size_of

_ALIKE_DB = 20.0
_BETTER_DB = 3.0
_NEAR = 48
"""How many tensors below the last pairs may be the partner of one that differs."""
_AHEAD = 16
_GUESSES = 3
_PIECE_BYTES = 16 << 20
_LONGEST_PIECE = 64


class Original:
    """The first model's tensors on one batch."""

    def __init__(self, paths: Paths, runner: Runner, batch: Tensors) -> None:
        self.paths, self.flow, self.sketches = paths, Flow(paths, runner, batch.get), Sketches()
        values, length = iter(paths.place), 4
        while piece := list(islice(values, length)):
            rows = self.flow.compute(piece)
            for value, (data,) in zip(piece, rows, strict=True):
                if is_real(data):
                    self.sketches.add(value, data)
            fitting = len(piece) * _PIECE_BYTES // max(sum(map(size_of, rows)), 1)
            length = max(min(fitting, 2 * length, _LONGEST_PIECE), 1)


class Matcher:
    """`found` maps tensors of the converted model, starting from its `inputs`."""

    def __init__(
        self,
        original: Original,
        after: Paths,
        runner: Runner,
        inputs: Mapping[Value, Likeness],
        outputs: Iterable[tuple[Value, Value]],
    ) -> None:
        self._original, self._before, self._after = original, original.paths, after
        self.found = dict(inputs)
        self._ends = {theirs: ours for ours, theirs in outputs}
        self._taken = {*self._ends.values(), *(each.before for each in inputs.values())}
        graph = after.side.graph
        stated = {value: graph[value.node].outputs[0].stated for value in inputs}
        self._dtypes = {value: fact.dtype for value, fact in stated.items() if fact}
        self.flow = Flow(after, runner, self._exact)
        self._tops: dict[Value, set[Value]] = {v: {each.before} for v, each in inputs.items()}
        """For each tensor, the partners of the nearest paired tensors above it."""
        self._named: dict[str, Value] = {
            name: value
            for value in self._before.place
            for name in _names(self._before.side.graph, value)
        }

    def run(self, progress: Callable[[float], None]) -> None:
        for done, value in enumerate(self._after.place):
            progress(done / len(self._after.place))
            sources = self._after.side.reads[value.node]
            self._tops[value] = {top for source in sources for top in self._tops.get(source, ())}
            (data,) = self.flow(value)
            if is_real(data) and (partner := self._partner(value, data)):
                self.found[value], self._dtypes[value] = partner, data.dtype
                self._tops[value] = {partner.before}
                self._taken.add(partner.before)
                if partner.db < EXACT_DB:
                    self.flow.forget_below(value)

    def _exact(self, value: Value) -> Results | None:
        if (partner := self.found.get(value)) is None:
            return None
        (data,) = row = self._original.flow(partner.before)
        if not isinstance(data, np.ndarray):
            return row
        return (
            to_other(data, partner.axes).astype(self._dtypes.get(value) or data.dtype, copy=False),
        )

    def _partner(self, value: Value, data: Array) -> Likeness | None:
        alike = list(self._original.sketches.like(data))
        if value in self._ends:
            own = (each for each in alike if each.before == self._ends[value])
            return max(own, key=lambda each: max(each.db, _ALIKE_DB), default=None)
        tops, before = self._tops[value], self._before
        named = {self._named.get(name) for name in _names(self._after.side.graph, value)}
        near = set(islice(before.below(tops), _NEAR))

        def is_open(each: Likeness) -> bool:
            """Pairs keep to the order of both graphs."""
            taken = each.before in self._taken
            return not taken and not any(before.leads(each.before, top) for top in tops)

        def rank(each: Likeness) -> tuple[bool, bool, int]:
            return each.before not in near, each.before not in named, before.place[each.before]

        if exact := [each for each in alike if each.db >= EXACT_DB and is_open(each)]:
            best = min(exact, key=rank)
            # Zeros look like any other zeros, and a lone number says little of its own.
            if not is_flat(data) and (data.size > 1 or best.before in near):
                return best
            return best if best.before in named & near else None
        if any(each.db >= EXACT_DB and each.before in tops for each in alike):
            return None  # it is a copy, or in another layout
        likely = [e for e in alike if (e.before in near or e.before in named) and is_open(e)]
        return self._changed(value, data, sorted(likely, key=rank), named)

    def _changed(
        self, value: Value, data: Array, likely: list[Likeness], named: set[Value | None]
    ) -> Likeness | None:
        """The partner of a tensor that equals none of the original's."""
        if not likely or (usual := _best(self._ratios(self.flow, value, None))) >= EXACT_DB:
            return None
        closest = sorted(likely, key=lambda each: -each.db)[:_GUESSES]
        best, most = None, max(usual + _BETTER_DB, _ALIKE_DB)
        # Values that are far off cannot tell the order of equal axes, so the usual ones are tried.
        first = list(dict.fromkeys(each.before for each in likely))[:_GUESSES]
        usual_axes = usual_orders(data.ndim)
        guesses = {*closest, *(e for e in likely if e.before in first and e.axes in usual_axes)}
        for guess in sorted(guesses, key=lambda each: (self._before.place[each.before], -each.db)):
            db = _best(self._ratios_if(value, data, guess))
            if db >= EXACT_DB or db > most:
                best, most = guess, db + _BETTER_DB
            if db >= EXACT_DB:
                break
        if best is None:
            # What follows may be changed too, and then it cannot bear a name out.
            believed = (each for each in closest if each.before in named and each.db >= _ALIKE_DB)
            return next((each for each in believed if each.db >= usual - _BETTER_DB), None)
        forms = [each for each in likely if each.before == best.before]
        if len(forms) == 1 or max(each.db for each in forms) >= _ALIKE_DB:
            return max(forms, key=lambda each: each.db)
        # An op such as Relu bears out any order of equal axes, so it takes a longer look.
        return max(
            forms,
            key=lambda each: sum(db >= _ALIKE_DB for db in self._ratios_if(value, data, each)),
        )

    def _ratios_if(self, value: Value, data: Array, guess: Likeness) -> Iterator[float]:
        """Those of the next tensors, if this one had the values of the guess."""
        (exact,) = self._original.flow(guess.before)
        if is_real(exact):
            flow = self.flow.supposing(value, to_other(exact, guess.axes).astype(data.dtype))
            yield from self._ratios(flow, value, guess.before)

    def _ratios(self, flow: Flow, value: Value, partner: Value | None) -> Iterator[float]:
        """For each of the next few tensors, its best ratio with any that is below `partner`."""
        for later in islice(self._after.below([value]), _AHEAD):
            (data,) = flow(later)
            if not is_real(data) or is_flat(data):
                continue
            best = -math.inf
            for other, _, db in self._original.sketches.like(data):
                is_free = other not in self._taken or other == self._ends.get(later)
                if db > best and is_free and (not partner or self._before.leads(partner, other)):
                    best = db
            yield best


def _best(ratios: Iterator[float]) -> float:
    """Each costs a run, so it goes only a little past the first that is good."""
    best, left = -math.inf, _GUESSES
    for db in ratios:
        best = max(best, db)
        left -= best >= _ALIKE_DB
        if best >= EXACT_DB or left < 0:
            break
    return best


def _names(graph: Graph, value: Value) -> set[str]:
    label = graph[value.node].label
    return {plain(graph.tensor_name(value)), plain(f"{label}:{value.port}")}
