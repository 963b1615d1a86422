"""The user's own bound on a float's change."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING

from passlens.core.errors import UsageError

if TYPE_CHECKING:
    from passlens.core.graph import Array


@dataclass(frozen=True, slots=True)
class Tolerance:
    """As in `numpy.allclose`: a float may move by `atol + rtol * abs(original)`."""

    rtol: float | None = None
    atol: float | None = None

    @classmethod
    def of(cls, rtol: float | str | None, atol: float | str | None) -> Tolerance | None:
        """None if neither is given. Raises UsageError for a bad one."""
        if rtol is None and atol is None:
            return None
        return cls(_number("rtol", rtol), _number("atol", atol))

    def __str__(self) -> str:
        parts = (("rtol", self.rtol), ("atol", self.atol))
        return " and ".join(f"{name} {number:g}" for name, number in parts if number is not None)

    def bound(self, sizes: Array, typical: float, rounding: float) -> Array:
        """Without `rtol`, the type's `rounding` serves. Without `atol`, a `typical` size does."""
        rtol = rounding if self.rtol is None else self.rtol
        return rtol * sizes + (rtol * typical if self.atol is None else self.atol)


def _number(name: str, given: object) -> float | None:
    if given is None:
        return None
    try:
        number = float(given) if isinstance(given, str | Real) else math.nan
    except (ValueError, OverflowError):
        number = math.nan
    if not 0 <= number < math.inf:
        raise UsageError(f'{name} takes a number from 0 up, such as 1e-3, not "{str(given)[:40]}"')
    return number
