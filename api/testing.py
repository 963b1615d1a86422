"""Assertions about rules, for pytest and for marking homework. A failure says why."""

from __future__ import annotations

from typing import TYPE_CHECKING

from passlens.core.debugger import Debugger, Status, internals, load
from passlens.core.rewrite.outcome import Verdict
from passlens.core.rewrite.passes import Pass
from passlens.core.wording import counted

if TYPE_CHECKING:
    from passlens.core.debugger.loading import ModelSource

__all__ = ["assert_fires", "assert_no_match", "assert_refuses", "assert_same_results"]


def assert_fires(
    rule: Pass, model: ModelSource | Debugger, at: str | None = None, *, times: int | None = None
) -> Debugger:
    """The rule fires, on a match that holds the node `at` if given. Returns the rewritten model."""
    __tracebackhide__ = True
    debugger = _open(rule, model)
    if at is not None:
        _expect(debugger, rule, at, Verdict.MATCHES)
    steps = debugger.run(rule.name)
    for step in steps:
        if step.status is Status.ERROR:
            raise AssertionError(str(step))
    if not steps and times != 0:
        refusals = debugger.outcomes(rule.name, Verdict.REFUSED)
        near = [each.reason for each in refusals] or [
            m.reason for m in debugger.near_misses(rule.name)
        ]
        why = internals(debugger).finders.obstacle(rule.name) or next(
            iter(near), "no node resembles its pattern"
        )
        raise AssertionError(f"{rule.name} did not fire: {why}")
    if times is not None and len(steps) != times:
        raise AssertionError(f"{rule.name} fired {counted(len(steps), 'time')}, not {times}")
    return debugger


def assert_refuses(
    rule: Pass, model: ModelSource | Debugger, at: str | None = None, *, because: str = ""
) -> None:
    """The pattern fits and the rule refuses, with `because` in its reason.

    Without `at`, it must refuse somewhere and fire nowhere.
    """
    __tracebackhide__ = True
    debugger = _open(rule, model)
    if at is not None:
        reasons = [_expect(debugger, rule, at, Verdict.REFUSED)]
    else:
        _expect_none(debugger, rule, Verdict.MATCHES, Verdict.ERROR)
        reasons = [each.reason for each in debugger.outcomes(rule.name, Verdict.REFUSED)]
    if not reasons:
        raise AssertionError(f"{rule.name} did not refuse: its pattern fits nowhere")
    if not any(because in reason for reason in reasons):
        raise AssertionError(f'{rule.name} refused because {reasons[0]}, not "{because}"')


def assert_no_match(rule: Pass, model: ModelSource | Debugger, at: str | None = None) -> None:
    """The rule does not fire, at the node or anywhere, whether by its pattern or by refusing."""
    __tracebackhide__ = True
    debugger = _open(rule, model)
    if at is None:
        _expect_none(debugger, rule, Verdict.MATCHES, Verdict.ERROR)
    else:
        _expect(debugger, rule, at, Verdict.NO_MATCH, Verdict.REFUSED, Verdict.SKIPPED)


def assert_same_results(debugger: Debugger) -> None:
    """Every step taken so far was checked, and none changed the results beyond rounding."""
    __tracebackhide__ = True
    try:
        for number, step in enumerate(debugger.steps, start=1):
            if step.delta and not (check := debugger.check(number)).passed:
                raise AssertionError(f"step {number}, {step}: {check}")
        if (whole := debugger.check_whole()).verdict == "differs":
            raise AssertionError(f"the whole model {whole}")
    finally:
        debugger.close()


def _open(rule: Pass, model: ModelSource | Debugger) -> Debugger:
    return model if isinstance(model, Debugger) else load(model, rules=[rule])


def _expect(debugger: Debugger, rule: Pass, node: str, *verdicts: Verdict) -> str:
    __tracebackhide__ = True
    found = debugger.explain(rule.name, node)
    if found.verdict not in verdicts:
        raise AssertionError(f'expected "{verdicts[0]}" at {node}, but got {found}')
    return found.reason


def _expect_none(debugger: Debugger, rule: Pass, *verdicts: Verdict) -> None:
    __tracebackhide__ = True
    for verdict in verdicts:
        for found in debugger.outcomes(rule.name, verdict):
            what = "fires" if verdict is Verdict.MATCHES else f"fails ({found.reason})"
            raise AssertionError(f"{rule.name} {what} at {found.names[0]}")
