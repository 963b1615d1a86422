"""The numeric checks that `run --verify` and `bisect` share."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from passlens.viewer.cli.terminal import counting, say

if TYPE_CHECKING:
    from passlens.core.debugger import Debugger

ReproducerOption = Annotated[
    Path | None,
    Option(metavar="FOLDER", help="Write the first failing region there, as a tiny model."),
]

_DIFFERENCES_SHOWN = 10


def prepare_checks(debugger: Debugger) -> None:
    """Start the engine now, so that it loads while the passes run."""
    from passlens.core.debugger import internals

    internals(debugger).verification.verifier  # noqa: B018


def verify_steps(debugger: Debugger, reproducer: Path | None) -> list[str]:
    """Check every step and then the whole model. Print the counts, and return the findings."""
    from passlens.core.debugger import internals
    from passlens.core.verify.compare import Agreement

    steps, checks = debugger.steps, {}
    with counting("checking", lambda: len(steps)) as advance:
        internals(debugger).verification.verifier.whole(steps, 0)
        for number, step in enumerate(steps, start=1):
            if step.delta:
                checks[number] = debugger.check(number)
            advance(number)
        whole = debugger.check_whole()
    counts = Counter(check.verdict for check in checks.values())
    say(f"steps: {', '.join(f'{counts[verdict]:,} {verdict}' for verdict in Agreement)}")
    for number, check in checks.items():
        if check.verdict is Agreement.UNCHECKED:
            say(f"the first unchecked is step {number}, {steps[number - 1]}: {check.reason}")
            break
    say(f"whole model: {whole}")
    bad = [number for number, check in checks.items() if check.verdict is Agreement.DIFFERS]
    if bad and reproducer is not None:
        write_reproducer(debugger, bad[0], reproducer)
    findings = [f"step {n}, {steps[n - 1]}: {checks[n].reason}" for n in bad[:_DIFFERENCES_SHOWN]]
    if not bad and whole.verdict is Agreement.DIFFERS:
        return [debugger.bisect().summary]
    return findings


def write_reproducer(debugger: Debugger, number: int, folder: Path) -> None:
    names = ", ".join(path.name for path in debugger.reproduce(number, folder))
    say(f"wrote {folder}: {names}", problem=True)
