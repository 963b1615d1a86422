"""Sums that compare a tensor with its exact values, over any number of batches."""

from __future__ import annotations

import math
from dataclasses import dataclass

import ml_dtypes
import numpy as np

from passlens.core.dialects.quantisation import Encoding
from passlens.core.graph import Array, DType

_LEAST_MASK = -9000.0
_MASKING_GAP = 15.0
"""A Softmax gives next to nothing for a value that is this far below the others."""
_HALF_MAX = 65504.0


def masked(values: Array) -> Array:
    """Where attention masks are: at -inf, near the end of a type, or at a lone -1e4 or -1e9."""
    found = values <= -1e30
    rest = values[np.isfinite(values) & ~found]
    least = float(rest.min(initial=0))
    if least > _LEAST_MASK:
        return np.asarray(found)
    usual = (10.0 ** round(math.log10(-least)), _HALF_MAX)
    near = values <= least * 0.98
    others = float(np.abs(values[np.isfinite(values) & ~near]).max(initial=0))
    is_mask = any(abs(least / each + 1) < 0.01 for each in usual) and others < -least / 50
    return np.asarray(near if is_mask else found)


def ratio_db(signal: float, noise: float) -> float:
    if not noise:
        return math.inf
    if not signal or not math.isfinite(noise):
        return -math.inf
    return 10 * (math.log10(signal) - math.log10(noise))


@dataclass(slots=True)
class Noise:
    """Masks, and values that are not finite in the original, are left out of the sums.

    `broken` counts the values that became infinite or NaN, and `lost` the masks that no longer
    mask. `low` and `high` bound the exact values.
    """

    count: int = 0
    signal: float = 0.0
    noise: float = 0.0
    low: float = math.inf
    high: float = -math.inf
    broken: int = 0
    masks: int = 0
    lost: int = 0
    below: int = 0
    above: int = 0
    clipping_noise: float = 0.0
    flushed: int = 0
    dtype: DType | None = None

    @property
    def db(self) -> float | None:
        if self.broken:
            return -math.inf
        if not self.count + self.masks:
            return None
        return min(ratio_db(self.signal, self.noise), ratio_db(self.masks, self.lost))

    @property
    def peak(self) -> float:
        return max(-self.low, self.high, 0.0)

    @property
    def clipped(self) -> float:
        return (self.below + self.above) / max(self.count, 1)

    @property
    def underflow(self) -> float:
        return self.flushed / max(self.count, 1)

    def add(self, exact: Array, found: Array, encoding: Encoding | None = None) -> None:
        """Both hold real numbers, in one shape. With `encoding`, what it clips is counted."""
        self.dtype = found.dtype
        if not exact.size:
            return
        wide: DType = np.dtype("float64" if exact.dtype == np.float64 else "float32")
        x, y = exact.astype(wide, copy=False), found.astype(wide, copy=False)
        with np.errstate(all="ignore"):
            low, high = float(x.min()), float(x.max())
            error = x - y
            signal, noise = float(np.vdot(x, x)), float(np.vdot(error, error))
            kept = None
            if not (low > _LEAST_MASK and 1e-20 < signal < math.inf and noise < math.inf):
                kept = self._ordinary(x, y)
                plain, error = x[kept].astype(np.float64), x[kept].astype(np.float64) - y[kept]
                low, high = plain.min(initial=math.inf), plain.max(initial=-math.inf)
                signal, noise = float(plain @ plain), float(np.nansum(error * error))
            self.count += error.size
            self.signal += signal
            self.noise += noise
            self.low, self.high = min(self.low, float(low)), max(self.high, float(high))
            if encoding is not None:
                self._count_clipped(x, y, kept, encoding, (low, high))
            elif found.dtype.itemsize < exact.dtype.itemsize and "float" in found.dtype.name:
                limits = ml_dtypes.finfo(found.dtype)  # type: ignore[no-untyped-call]
                tiny = np.abs(x) < float(limits.smallest_subnormal)
                self.flushed += int(np.count_nonzero(tiny & (y == 0) & (x != 0)))

    def _ordinary(self, x: Array, y: Array) -> Array:
        masks = masked(x)
        kept = np.isfinite(x) & ~masks
        self.broken += int(np.count_nonzero(kept & ~np.isfinite(y) | masks & np.isnan(y)))
        self.masks += int(np.count_nonzero(masks))
        level = float(x[kept].max()) if kept.any() else 0.0
        self.lost += int(np.count_nonzero(y[masks] > level - _MASKING_GAP))
        return np.asarray(kept)

    def _count_clipped(
        self, x: Array, y: Array, kept: Array | None, encoding: Encoding, span: tuple[float, float]
    ) -> None:
        if encoding.scale.size == 1:
            first, last = encoding.steps(np.array(span))
            if first >= encoding.least - 1 and last <= encoding.most + 1:
                return
        # Rounding the zero point moves a range by up to half a step, which clips nothing of note.
        steps, counted = encoding.steps(x), True if kept is None else kept
        below, above = (steps < encoding.least - 1) & counted, (steps > encoding.most + 1) & counted
        self.below += int(np.count_nonzero(below))
        self.above += int(np.count_nonzero(above))
        error = (x[below | above] - y[below | above]).astype(np.float64)
        self.clipping_noise += float(error @ error)
