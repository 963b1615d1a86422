"""Tells rounding from breakage."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import ml_dtypes
import numpy as np

from passlens.core.graph import Array, DType, Shape
from passlens.core.verify.engines import Data

_WORST_SHOWN = 8
_NOISE_MARGIN = 16
_SCALE_SAMPLE = 4096


class Agreement(StrEnum):
    EXACT = "exact"
    ROUNDING = "rounding"
    DIFFERS = "differs"
    UNCHECKED = "unchecked"


@dataclass(frozen=True, slots=True)
class Element:
    index: tuple[int, ...]
    before: object
    after: object


@dataclass(frozen=True, slots=True)
class Difference:
    """How one tensor changed. `error` is the largest, relative to the element and its peers.

    `histogram` counts the elements by the decimal exponent of that error; equal ones are left out.
    """

    agreement: Agreement
    what: str = ""
    error: float = 0.0
    before: str = ""
    after: str = ""
    size: int = 0
    worst: tuple[Element, ...] = ()
    histogram: tuple[tuple[int, int], ...] = ()
    structural: bool = False
    """Whether the type, the shape or the places of NaN and infinity changed."""
    zeros_moved: bool = False


SAME = Difference(Agreement.EXACT)


def is_float(dtype: DType) -> bool:
    return dtype.kind in "fc" or "float" in dtype.name


def _limits(dtype: DType) -> np.finfo[Any]:
    limits: np.finfo[Any] = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
    return limits


def allowance(dtypes: Iterable[DType]) -> float:
    """The relative error that rounding explains, for the coarsest of these types."""
    steps = [float(_limits(dtype).eps) for dtype in dtypes if is_float(dtype)]
    step = max(steps, default=0.0)
    # Narrow types are summed in a wider one and rounded once; wide ones round at every addition.
    return step * (8 if step > 1e-6 else 256)


def compare(before: Data, after: Data, allowed: float, nudged: Sequence[Data] = ()) -> Difference:
    """`nudged` holds what the original gave on inputs a few float steps away, as a yardstick."""
    if isinstance(before, np.ndarray) and isinstance(after, np.ndarray):
        like = [n for n in nudged if isinstance(n, np.ndarray) and n.shape == before.shape]
        return _compare_arrays(before, after, allowed, like)
    if isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        return worst_of(compare(a, b, allowed) for a, b in zip(before, after, strict=True))
    return SAME if before is None and after is None else _other_type(before, after)


def worst_of(differences: Iterable[Difference]) -> Difference:
    return max(differences, key=severity, default=SAME)


def severity(difference: Difference) -> tuple[int, float]:
    return list(Agreement).index(difference.agreement), difference.error


def type_text(data: Data) -> str:
    if isinstance(data, np.ndarray):
        return f"{'string' if data.dtype == object else data.dtype}{Shape(data.shape)}"
    return "nothing" if data is None else f"a sequence of {len(data)}"


def _other_type(before: Data, after: Data) -> Difference:
    was, now = type_text(before), type_text(after)
    return Difference(
        Agreement.DIFFERS, f"was {was} and is {now}", np.inf, was, now, structural=True
    )


def _compare_arrays(before: Array, after: Array, allowed: float, nudged: list[Array]) -> Difference:
    if (before.dtype, before.shape) != (after.dtype, after.shape):
        return _other_type(before, after)
    if np.array_equal(before, after):
        return SAME
    if not is_float(before.dtype):
        wrong = np.asarray(before != after).reshape(-1)
        return _describe(before, after, wrong * 1.0, wrong, "changed")
    a, b = _wide(before), _wide(after)
    finite = np.isfinite(a) & np.isfinite(b)
    special = ~finite & (a != b) & ~(np.isnan(a) & np.isnan(b))
    a, b = np.where(finite, a, 0), np.where(finite, b, 0)
    size = np.abs(a)
    # A sum near zero carries the error of its terms. The median is safe from masks of -1e38.
    sample = size[:: len(size) // _SCALE_SAMPLE | 1]
    typical = float(np.median(sample[sample > 0])) if sample.any() else float(size.max())
    gap = np.abs(a - b)
    error = gap / np.maximum(size + typical, float(_limits(before.dtype).tiny))
    if special.any():
        error[special] = np.inf
        return _describe(before, after, error, special, "gained or lost a NaN or an infinity")
    if not gap.any():
        return SAME
    wrong = error > allowed
    if wrong.any() and nudged:
        peers = finite & (size <= 1000 * (typical + size[wrong].max()))
        moved = (np.abs(_wide(other)[peers] - a[peers]) for other in nudged)
        noise = max(float(move[np.isfinite(move)].max(initial=0)) for move in moved)
        wrong &= gap > _NOISE_MARGIN * noise
    if wrong.any():
        return _describe(before, after, error, wrong, f"changed, by up to {gap[wrong].max():.3g}")
    what, zeros_moved = f"is off by up to {gap.max():.2g}", bool(((a == 0) != (b == 0)).any())
    return Difference(Agreement.ROUNDING, what, float(error.max()), zeros_moved=zeros_moved)


def _wide(array: Array) -> Array:
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64).reshape(-1)


def _describe(before: Array, after: Array, error: Array, wrong: Array, how: str) -> Difference:
    places = np.flatnonzero(wrong)
    worst = []
    for place in places[np.argsort(-error[places], kind="stable")[:_WORST_SHOWN]]:
        index = tuple(int(at) for at in np.unravel_index(place, before.shape))
        worst.append(Element(index, *(np.asarray(side[index]).item() for side in (before, after))))
    exponents = np.clip(np.floor(np.log10(error[error > 0])), -12, 3).astype(int)
    bins, counts = np.unique(exponents, return_counts=True)
    return Difference(
        Agreement.DIFFERS,
        f"has {len(places):,} of {before.size:,} elements that {how}",
        float(error.max()),
        type_text(before),
        type_text(after),
        before.size,
        tuple(worst),
        tuple(zip(bins.tolist(), counts.tolist(), strict=True)),
        structural=bool(np.isinf(error).any()),
    )


def nudge(data: Data, seed: int) -> Data:
    """Move each float by about one step of its type, up or down."""
    if not isinstance(data, np.ndarray) or not is_float(data.dtype):
        return data
    signs = np.random.default_rng(seed).integers(0, 2, data.shape, np.int8) * 2 - 1
    step = float(_limits(data.dtype).eps)
    wide = np.result_type(np.float32, data.dtype if data.dtype.kind in "fc" else np.float32)
    with np.errstate(over="ignore"):
        moved = np.asarray(data.astype(wide) * (1 + signs.astype(wide) * step)).astype(data.dtype)
    # Whole numbers may be scales, counts or masks, which are exact.
    return np.where(np.isfinite(moved) & (data != np.round(data)), moved, data)
