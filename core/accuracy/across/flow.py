"""The tensors of one model on one batch, computed on demand and kept within a budget."""

from __future__ import annotations

from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeGuard

import numpy as np

from passlens.core.accuracy.anchors import Side, results
from passlens.core.accuracy.running import Runner
from passlens.core.dialects.hints import hints
from passlens.core.graph import Array, Value
from passlens.core.verify.compare import is_float
from passlens.core.verify.evaluation import Results, size_of

_BUDGET = 96 << 20


def is_real(data: object) -> TypeGuard[Array]:
    if not isinstance(data, np.ndarray) or not data.size:
        return False
    return is_float(data.dtype) and data.dtype.kind != "c"


class Paths:
    """The tensors that follow from the values of a model's inputs, and not from sizes alone."""

    def __init__(self, side: Side) -> None:
        self.side = side
        self.place: dict[Value, int] = {}
        others = {node.id for node in side.ops}
        for node in side.ops:
            sources = (v for v in side.reads[node.id] if v.node not in side.fixed)
            follows = any(v in self.place or v.node not in others for v in sources)
            if follows and node.op not in hints(node).read_sizes:
                read = [value for value in results(node) if side.readers[value]]
                self.place.update(dict.fromkeys(read, len(self.place)))

    def below(self, starts: Iterable[Value]) -> Iterator[Value]:
        """Nearest first."""
        waiting = deque(starts)
        seen = set(waiting)
        while waiting:
            for reader in self.side.readers[waiting.popleft()]:
                for value in results(reader):
                    if value in self.place and value not in seen:
                        seen.add(value)
                        waiting.append(value)
                        yield value

    def leads(self, first: Value, second: Value) -> bool:
        return first.node != second.node and self.side.graph.levels.reaches(first.node, second.node)


class Flow:
    """`pinned` gives the tensors that are not to be computed, and None for the others."""

    def __init__(
        self, paths: Paths, runner: Runner, pinned: Callable[[Value], Results | None]
    ) -> None:
        self._paths, self._runner, self._pinned = paths, runner, pinned
        self._kept: OrderedDict[Value, Results] = OrderedDict()
        self._bytes = 0

    def __call__(self, value: Value) -> Results:
        return self.given(value) or self.compute([value])[0]

    def compute(self, values: Sequence[Value]) -> list[Results]:
        found = self._runner.compute(self._paths.side.graph, values, self.given, 1)
        for value, row in found.items():
            self._drop(value)
            self._kept[value] = row
            self._bytes += size_of(row)
        while self._bytes > _BUDGET and len(self._kept) > 1:
            self._drop(next(iter(self._kept)))
        return [found[value] for value in values]

    def given(self, value: Value) -> Results | None:
        if (pinned := self._pinned(value)) is None and value in self._kept:
            self._kept.move_to_end(value)
            return self._kept[value]
        return pinned

    def supposing(self, value: Value, data: Array) -> Flow:
        """The flow in which one tensor has other values."""

        def pinned(other: Value) -> Results | None:
            if other == value:
                return (data,)
            return None if self._paths.leads(value, other) else self.given(other)

        return Flow(self._paths, self._runner, pinned)

    def forget_below(self, value: Value) -> None:
        for other in [other for other in self._kept if self._paths.leads(value, other)]:
            self._drop(other)

    def _drop(self, value: Value) -> None:
        self._bytes -= size_of(self._kept.pop(value, ()))
