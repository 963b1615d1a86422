"""The result of a numeric check."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from passlens.core.graph import DType
from passlens.core.graph.weights import WeightChange
from passlens.core.verify.compare import SAME, Agreement, Difference, compare, is_blank, severity
from passlens.core.verify.engines import Cause, Data, Failure
from passlens.core.verify.evaluation import Results
from passlens.core.verify.tolerance import Tolerance

_FAULTS = {Cause.INVALID: "does not run", Cause.UNDEFINED: "does not load"}


@dataclass(frozen=True, slots=True)
class Check:
    """`tensor` changed most. `difference` says how, and `sample` on which inputs.

    `weight` is a changed weight that is to blame, or that no sample reached.
    """

    verdict: Agreement
    reason: str = ""
    tensor: str = ""
    difference: Difference = field(default=SAME, repr=False)
    sample: int = field(default=0, repr=False)
    weight: WeightChange | None = field(default=None, repr=False)
    overflow: str = field(default="", repr=False)
    """The node that overflows first, if that is why it differs."""

    def __str__(self) -> str:
        return f"{self.verdict}: {self.reason}" if self.reason else self.verdict

    @property
    def passed(self) -> bool:
        return self.verdict in (Agreement.EXACT, Agreement.ROUNDING)


def unchecked(reason: str) -> Check:
    return Check(Agreement.UNCHECKED, reason)


def broken(reason: str, tensor: str, sample: int = 0) -> Check:
    """The verdict on a result that leaves nothing to measure."""
    difference = Difference(Agreement.DIFFERS, error=np.inf, structural=True)
    return Check(Agreement.DIFFERS, reason, tensor, difference, sample)


def dtypes_in(*groups: Sequence[Results]) -> set[DType]:
    tensors = (data for group in groups for results in group for data in results)
    return {data.dtype for data in tensors if isinstance(data, np.ndarray)}


def judge(
    names: Sequence[str],
    before: Sequence[Results],
    after: Sequence[Results],
    allowed: float,
    nudged: Sequence[Sequence[Results]] = (),
    tipped: Sequence[Sequence[Results]] = (),
    *,
    settled: Callable[[int], bool],
    tolerance: Tolerance | None = None,
) -> Check:
    """Compare each tensor in each sample that the original could run.

    It passes only if every tensor was compared in at least one sample. One that is empty or has no
    finite number counts only if it is `settled`, by position: no other input would fill it.
    """
    checks, gaps = [], []
    for at, name in enumerate(names):
        excuses, blanks = [], []
        for sample, (was, now) in enumerate(zip(before[at], after[at], strict=True)):
            if isinstance(was, Failure):
                excuses.append(f"the original cannot be run: {was.message}")
            elif isinstance(now, Failure) and now.cause not in _FAULTS:
                gaps.append(f"the result cannot be run: {now.message}")
            elif isinstance(now, Failure):
                checks.append(
                    broken(f"the result {_FAULTS[now.cause]}: {now.message}", name, sample)
                )
            else:
                near, far = (_column(runs, at, sample) for runs in (nudged, tipped))
                found = compare(was, now, allowed, near, far, tolerance)
                blanks += [was] * is_blank(was)
                reason = found.what and f'"{name}" {found.what}'
                checks.append(Check(found.agreement, reason, name, found, sample))
        if len(excuses) == len(before[at]):
            gaps += excuses[:1]
        elif len(excuses) + len(blanks) == len(before[at]) and not settled(at):
            filled = any(isinstance(data, np.ndarray) and data.size for data in blanks)
            lack = "holds no finite number" if filled else "is empty"
            gaps.append(f'nothing was compared, since "{name}" {lack} in every sample')
    worst = max(
        checks, key=lambda check: severity(check.difference), default=Check(Agreement.EXACT)
    )
    return unchecked(gaps[0]) if gaps and worst.passed else worst


def _column(runs: Sequence[Sequence[Results]], at: int, sample: int) -> list[Data]:
    return [data for run in runs if not isinstance(data := run[at][sample], Failure)]
