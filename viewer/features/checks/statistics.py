"""A tensor, summed up for the inspector."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from passlens.core.graph import Array
from passlens.core.verify.compare import type_text
from passlens.core.verify.engines import Data, Failure

_BINS = 24


@dataclass(frozen=True, slots=True)
class Statistics:
    """`low`, `high`, `mean` and `histogram` are of the finite elements, and need at least one."""

    kind: str = ""
    problem: str = ""
    values: str = ""
    size: int = 0
    zeros: int = 0
    nans: int = 0
    infinities: int = 0
    low: float = 0.0
    high: float = 0.0
    mean: float = 0.0
    histogram: tuple[int, ...] = ()


def statistics_of(data: Data | Failure) -> Statistics:
    if isinstance(data, Failure):
        return Statistics(problem=data.message)
    if not isinstance(data, np.ndarray):
        return Statistics(type_text(data), values="\n".join(map(type_text, (data or [])[:40])))
    found = Statistics(type_text(data), values=array_text(data), size=data.size)
    if data.dtype.kind in "OSUc":
        return found
    numbers = data.astype(np.float64).reshape(-1)
    finite, nans = numbers[np.isfinite(numbers)], int(np.isnan(numbers).sum())
    zeros, infinities = int((finite == 0).sum()), data.size - finite.size - nans
    found = replace(found, zeros=zeros, nans=nans, infinities=infinities)
    if not finite.size:
        return found
    low, high = float(finite.min()), float(finite.max())
    # Halved, because the distance between two finite numbers may be infinite.
    shares = (finite / 2 - low / 2) / (high / 2 - low / 2 or 1)
    counts = np.histogram(shares, _BINS if high > low else 1, (0, 1))[0]
    mean = float((finite / finite.size).sum())
    return replace(found, low=low, high=high, mean=mean, histogram=tuple(counts.tolist()))


def array_text(array: Array) -> str:
    text = np.array2string(array, 44, 5, separator=", ", threshold=200, edgeitems=2)
    return text if len(text) <= 4000 else text[:4000] + "…"
