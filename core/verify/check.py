"""The result of a numeric check."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from passlens.core.graph import DType
from passlens.core.verify.compare import SAME, Agreement, Difference, compare, severity
from passlens.core.verify.engines import Cause, Failure
from passlens.core.verify.evaluation import Results


@dataclass(frozen=True, slots=True)
class Check:
    """`tensor` changed most. `difference` says how, and `sample` on which inputs."""

    verdict: Agreement
    reason: str = ""
    tensor: str = ""
    difference: Difference = field(default=SAME, repr=False)
    sample: int = field(default=0, repr=False)

    def __str__(self) -> str:
        return f"{self.verdict}: {self.reason}" if self.reason else self.verdict

    @property
    def passed(self) -> bool:
        return self.verdict in (Agreement.EXACT, Agreement.ROUNDING)


def unchecked(reason: str) -> Check:
    return Check(Agreement.UNCHECKED, reason)


def dtypes_in(*groups: Sequence[Results]) -> set[DType]:
    tensors = (data for group in groups for results in group for data in results)
    return {data.dtype for data in tensors if isinstance(data, np.ndarray)}


def judge(
    names: Sequence[str],
    before: Sequence[Results],
    after: Sequence[Results],
    allowed: float,
    nudged: Sequence[Sequence[Results]] = (),
) -> Check:
    """Compare each tensor in each sample that the original could run.

    It passes only if every tensor was compared in at least one sample.
    """
    checks, gaps = [], []
    for at, name in enumerate(names):
        excuses = []
        for sample, (was, now) in enumerate(zip(before[at], after[at], strict=True)):
            if isinstance(was, Failure):
                excuses.append(f"the original cannot be run: {was.message}")
            elif isinstance(now, Failure) and now.cause is not Cause.INVALID:
                gaps.append(f"the result cannot be run: {now.message}")
            elif isinstance(now, Failure):
                broken = Difference(Agreement.DIFFERS, error=np.inf, structural=True)
                reason = f"the result does not run: {now.message}"
                checks.append(Check(Agreement.DIFFERS, reason, name, broken, sample))
            else:
                others = [d for run in nudged if not isinstance(d := run[at][sample], Failure)]
                found = compare(was, now, allowed, others)
                reason = found.what and f'"{name}" {found.what}'
                checks.append(Check(found.agreement, reason, name, found, sample))
        gaps += excuses[:1] * (len(excuses) == len(before[at]))
    worst = max(
        checks, key=lambda check: severity(check.difference), default=Check(Agreement.EXACT)
    )
    return unchecked(gaps[0]) if gaps and worst.passed else worst
