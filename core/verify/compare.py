"""Tells rounding from breakage.

Beyond `allowance`, a small error is still rounding if nudging the inputs moves the original by at
least a sixteenth as much, as it does where sums cancel.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import ml_dtypes
import numpy as np

from passlens.core.graph import Array, DType, Shape
from passlens.core.verify.engines import Data
from passlens.core.verify.tolerance import Tolerance
from passlens.core.wording import counted

_WORST_SHOWN = 8
_NOISE_MARGIN = 16
_SCALE_SAMPLE = 4096
_MOST_ROUNDING = 2**-6
_TIPPED_SHARE = 0.02
_MASKED = -9000
"""Attention masks add -10,000 or less to a score."""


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
    # Nothing is computed in 8 bits or fewer. Such types store codes, as integers do.
    steps = [float(_limits(t).eps) for t in dtypes if is_float(t) and t.itemsize > 1]
    step = max(steps, default=0.0)
    # Narrow types are summed in a wider one and rounded once; wide ones round at every addition.
    return min(step * (8 if step > 1e-6 else 256), _MOST_ROUNDING)


def are_few(count: int, size: int, allowed: float) -> bool:
    """Whether a rounding might tip so many values over the steps of an 8-bit quantiser."""
    return size > 1 and count <= max(1, size * min(max(_TIPPED_SHARE, 32 * allowed), 0.25))


def is_blank(data: object) -> bool:
    """Whether it holds no finite number, so that comparing it shows next to nothing."""
    if isinstance(data, list):
        return all(map(is_blank, data))
    if not isinstance(data, np.ndarray):
        return False
    if not data.size or not is_float(data.dtype):
        return not data.size
    return not (np.isfinite(data.flat[0]) or np.isfinite(data).any())


def is_flat(data: object) -> bool:
    """Whether it has several elements, and no two finite ones that differ.

    Beside NaN or infinity, zeros do not count: they are what is left where the rest overflowed.
    """
    if not isinstance(data, np.ndarray) or data.size == 1 or data.dtype == object:
        return is_blank(data)
    for part in (data.flat[:: data.size // 64 + 1], data):  # a glance settles nearly all
        finite = part[np.isfinite(part)] if is_float(data.dtype) else part.reshape(-1)
        if finite.size < part.size:
            finite = finite[finite != 0]
        if (finite != finite[:1]).any():
            return False
    return True


def compare(
    before: Data,
    after: Data,
    allowed: float,
    nudged: Sequence[Data] = (),
    tipped: Sequence[Data] = (),
    tolerance: Tolerance | None = None,
) -> Difference:
    """`nudged` holds what the original gave on inputs a few float steps away, as a yardstick.

    `tipped` is the same from further away. A few elements may jump to a value that it has.
    A `tolerance` takes the place of `allowed`.
    """
    if isinstance(before, np.ndarray) and isinstance(after, np.ndarray):
        like = [n for n in nudged if isinstance(n, np.ndarray) and n.shape == before.shape]
        found = _compare_arrays(before, after, allowed, like, tolerance)
        if tipped and found.agreement is Agreement.DIFFERS and not found.structural:
            return _as_jumps(before, after, allowed, tipped) or found
        return found
    if isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        return worst_of(
            compare(a, b, allowed, tolerance=tolerance) for a, b in zip(before, after, strict=True)
        )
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


def _compare_arrays(
    before: Array,
    after: Array,
    allowed: float,
    nudged: list[Array],
    tolerance: Tolerance | None = None,
) -> Difference:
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
    typical = _typical_size(a)  # a sum near zero carries the error of its terms
    gap = np.abs(a - b)
    error = gap / np.maximum(size + typical, float(_limits(before.dtype).tiny))
    if special.any():
        error[special] = np.inf
        return _describe(before, after, error, special, "gained or lost a NaN or an infinity")
    if not gap.any():
        return SAME
    wrong = error > allowed if tolerance is None else gap > tolerance.bound(size, typical, allowed)
    if wrong.any() and nudged:
        peers = finite & (size <= 1000 * (typical + size[wrong].max()))
        moved = [np.abs(_wide(other)[peers] - a[peers]) for other in nudged]
        noise = max(float(move[np.isfinite(move)].max(initial=0)) for move in moved)
        # One value that tips over a quantiser's step is no excuse for a thousand.
        noisy = sum(np.count_nonzero(move > gap[wrong].min() / _NOISE_MARGIN) for move in moved)
        if np.count_nonzero(wrong) <= _NOISE_MARGIN * noisy:
            wrong &= gap > _NOISE_MARGIN * noise
    if wrong.any():
        how = f"changed, by up to {gap[wrong].max():.3g}"
        return _describe(
            before, after, error, wrong, f"{how}, beyond {tolerance}" if tolerance else how
        )
    what, zeros_moved = f"is off by up to {gap.max():.2g}", bool(((a == 0) != (b == 0)).any())
    what = f"{what}, within {tolerance}" if tolerance else what
    return Difference(Agreement.ROUNDING, what, float(error.max()), zeros_moved=zeros_moved)


def _typical_size(values: Array) -> float:
    """The median, without zeros and without masked elements, which may well be the majority."""
    sizes = np.abs(values[(values != 0) & (values.real > _MASKED)])
    if not sizes.size:
        return float(np.abs(values).min())
    return float(np.median(sizes[:: len(sizes) // _SCALE_SAMPLE | 1]))


def _as_jumps(
    before: Array, after: Array, allowed: float, tipped: Sequence[Data]
) -> Difference | None:
    if before.dtype == object:
        return None

    def same(other: Array) -> Array:
        if not is_float(after.dtype):
            return np.asarray(other == after).reshape(-1)
        return np.isclose(_wide(other), _wide(after), allowed, 0, equal_nan=True)

    jumped = np.zeros(before.size, bool)
    for other in tipped:
        if isinstance(other, np.ndarray) and other.shape == before.shape:
            jumped |= same(other)
    jumped &= ~same(before)
    rest = _compare_arrays(
        before, np.where(jumped.reshape(before.shape), before, after), allowed, []
    )
    count = int(jumped.sum())
    if rest.agreement is Agreement.DIFFERS or not are_few(count, before.size, allowed):
        return None
    what = f"has {count:,} of {counted(before.size, 'element')} that a rounding tips over a step"
    return Difference(Agreement.ROUNDING, what, allowed)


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


def nudge(data: Data, seed: int, share: float = 0.0, steps_of: Iterable[DType] = ()) -> Data:
    """Move each float up or down, by a share of what rounding explains or else by one step.

    That is a step of its own type, or of a coarser one among `steps_of`.
    """
    if not isinstance(data, np.ndarray) or not is_float(data.dtype) or data.dtype.itemsize == 1:
        return data
    signs = np.random.default_rng(seed).integers(0, 2, data.shape, np.int8) * 2 - 1
    step = share * allowance([data.dtype]) or max(
        float(_limits(dtype).eps) for dtype in (data.dtype, *steps_of)
    )
    wide = np.result_type(np.float32, data.dtype if data.dtype.kind in "fc" else np.float32)
    with np.errstate(over="ignore"):
        moved = np.asarray(data.astype(wide) * (1 + signs.astype(wide) * step)).astype(data.dtype)
    # Whole numbers may be scales, counts or masks, which are exact.
    return np.where(np.isfinite(moved) & (data != np.round(data)), moved, data)
