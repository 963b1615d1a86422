"""The distribution of one tensor in both models."""

from __future__ import annotations

from collections.abc import Iterator

import ml_dtypes
import numpy as np

from passlens.core.accuracy.batches import Batches
from passlens.core.accuracy.findings import compared
from passlens.core.accuracy.noise import masked
from passlens.core.accuracy.pairing import Pair, Pairing
from passlens.core.accuracy.report import Histograms
from passlens.core.accuracy.running import Runner
from passlens.core.errors import UsageError
from passlens.core.graph import Array
from passlens.core.verify.compare import is_float

_KEPT_BYTES = 32 << 20


def histograms(
    pairing: Pairing, pair: Pair, batches: Batches, runner: Runner, bins: int
) -> Histograms:
    """The edges need every batch, so the models run twice if the values are too many to keep."""
    name, problems = pairing.before.tensor_name(pair.before), dict[str, None]()
    limits = pair.encoding.range if pair.encoding else None

    def values() -> Iterator[list[Array]]:
        nonlocal limits
        for exact, found in runner.both(pairing, [pair], batches):
            for x, y in compared(pair, exact, found, problems, name):
                if not is_float(x.dtype):
                    raise UsageError(f'"{name}" holds {x.dtype}, not real numbers')
                if limits is None and y.dtype.itemsize < x.dtype.itemsize:
                    most = float(ml_dtypes.finfo(y.dtype).max)  # type: ignore[no-untyped-call]
                    limits = -most, most
                x, y = x.astype(np.float64), y.astype(np.float64)
                shown = ~masked(x)
                yield [side[shown & np.isfinite(side)] for side in (x, y)]

    kept, size, low, high = [], 0, np.inf, -np.inf
    for sides in values():
        size += sum(side.nbytes for side in sides)
        kept += [sides] if size <= _KEPT_BYTES else []
        low = min(low, *(side.min(initial=low) for side in sides))
        high = max(high, *(side.max(initial=high) for side in sides))
    if low > high:
        raise UsageError(next(iter(problems), f'"{name}" has no finite values'))
    margin = max(abs(low), 1) / 2 if np.isclose(low, high, rtol=1e-9, atol=0) else 0
    edges, counts = np.linspace(low - margin, high + margin, bins + 1), np.zeros((2, bins), int)
    for sides in kept if size <= _KEPT_BYTES else values():
        counts += [np.histogram(side, edges)[0] for side in sides]
    return Histograms(name, edges, counts[0], counts[1], limits)
