"""Finds the first rewrite that changes a model's results."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from passlens.core.debugger.history import Step
from passlens.core.debugger.verifier import Verifier
from passlens.core.verify.check import Check
from passlens.core.verify.compare import Agreement

_JUMP = 8
"""One step is to blame if it makes the outputs' error this many times larger."""


@dataclass(frozen=True, slots=True)
class Bisection:
    """`number` is that of `first_bad` or, if roundings add up, of the step with the largest."""

    first_bad: Step | None
    number: int | None
    check: Check
    summary: str

    @property
    def differs(self) -> bool:
        return self.check.verdict is Agreement.DIFFERS


def bisect(
    verifier: Verifier, steps: Sequence[Step], progress: Callable[[int], None] = lambda done: None
) -> Bisection:
    """Check each step by itself. If all pass and yet the outputs differ, search by those."""
    verifier.whole(steps, 0)  # while the recording is that of the original
    checks: dict[int, Check] = {}
    unfelt: list[int] = []
    for at, step in enumerate(steps):
        if step.delta:
            check = checks[at + 1] = verifier.check(steps, at, step)
            if check.verdict is Agreement.DIFFERS:
                if not (_only_recounts(step, check) and verifier.whole(steps, at + 1).passed):
                    return _blame(steps, at + 1, check)
                unfelt.append(at + 1)
        progress(at + 1)
    whole = verifier.whole(steps, len(steps))
    if whole.verdict is not Agreement.DIFFERS:
        passed = sum(check.passed for check in checks.values()) + len(unfelt)
        steps_meant = "step" if passed == len(checks) else "step that could be checked"
        summary = f"no {steps_meant} changes the results: {passed} of {len(checks)} were checked"
        summary += f"; the whole model: {whole}"
        for number in unfelt:
            summary += (
                f". Step {number}, {_where(steps[number - 1])}, changes integers inside the model "
                f"but no output: {checks[number].reason}"
            )
        unreached = [n for n, check in checks.items() if check.weight and n not in unfelt]
        for number in unreached:
            summary += f". Step {number}, {_where(steps[number - 1])}, is {checks[number]}"
        return Bisection(None, None, checks[unreached[0]] if unreached else whole, summary)
    points = [0, *(n for n, step in enumerate(steps, 1) if not verifier.is_amid_batch(step))]
    good, bad, at_good, at_bad = 0, len(points) - 1, 0.0, whole
    while bad - good > 1:
        middle = (good + bad) // 2
        check = verifier.whole(steps, points[middle])
        if check.verdict is Agreement.DIFFERS:
            bad, at_bad = middle, check
        else:
            good, at_good = middle, check.difference.error
    rounded = [number for number, check in checks.items() if check.verdict is Agreement.ROUNDING]
    if at_bad.difference.error > _JUMP * at_good or len(rounded) < 2:
        return _blame(steps, points[good] + 1, at_bad)
    largest = max(rounded, key=lambda number: checks[number].difference.error)
    summary = (
        f"no single step is wrong, but the roundings of {len(rounded)} add up: {whole.reason}. "
        f"The largest is step {largest}, {_where(steps[largest - 1])}: {checks[largest].reason}"
    )
    return Bisection(None, largest, whole, summary)


def _only_recounts(step: Step, check: Check) -> bool:
    """Whether a recorded step changed only integers, as when it writes -1 for a Reshape's size."""
    worst = check.difference.worst
    is_integer = bool(worst) and all(type(each.after) is int for each in worst)
    return step.source is not None and is_integer and not check.difference.structural


def _blame(steps: Sequence[Step], number: int, check: Check) -> Bisection:
    step = steps[number - 1]
    summary = f"step {number}, {_where(step, check)}, changes the results: {check.reason}"
    return Bisection(step, number, check, summary)


def _where(step: Step, check: Check | None = None) -> str:
    names = (check and check.weight and check.weight.nodes) or step.names
    where = f"{step.pass_name} at {names[0]}" if names else step.pass_name
    return f"{where} ({step.source.stack[0]})" if step.source and step.source.stack else where
