"""`passlens run MODEL -o OUT`"""

from __future__ import annotations

import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from passlens.core.errors import ModelError, UsageError
from passlens.core.wording import counted
from passlens.viewer.cli.checking import ReproducerOption, prepare_checks, verify_steps
from passlens.viewer.cli.options import ModelOptions, takes_model_options
from passlens.viewer.cli.terminal import print_table, say, with_progress

if TYPE_CHECKING:
    from passlens.core.debugger import Debugger
    from passlens.core.debugger.outputs import Output

_FAULTS_SHOWN = 10


@takes_model_options
def run(
    options: ModelOptions,
    model: Annotated[Path, Argument(help="The model to rewrite.")],
    output: Annotated[Path, Option("--output", "-o", help="Where to write the result.")],
    report: Annotated[Path | None, Option(help="Write every step to this JSON file.")] = None,
    trace: Annotated[
        Path | None, Option(metavar="F.passlens", help="Write the history, to open on the page.")
    ] = None,
    keep_going: Annotated[
        bool, Option("--keep-going", help="Go on past errors and differences, and write the model.")
    ] = False,
    verify: Annotated[
        bool, Option("--verify", help="Check each step's numbers, and the whole model's.")
    ] = False,
    reproducer: ReproducerOption = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Allow OUT, or the trace, to be the input.")
    ] = False,
) -> None:
    """Run the passes and write the rewritten model."""
    from passlens.core.debugger import Status, internals
    from passlens.core.debugger.outputs import Output, is_among

    debugger = options.load(model)
    result = Output.model("--output", debugger.graph, output)
    outputs = [result]
    if report is not None:
        outputs.append(Output("--report", [report]))
    if trace is not None:
        outputs.append(Output.trace("--trace", trace))
    if reproducer is not None:
        outputs.append(Output.reproducer("--reproducer", reproducer))
    refuse_outputs(debugger, outputs, overwrite)
    if not is_recorded(debugger):
        refuse_faults(debugger, model)
    before, verify = sum(internals(debugger).ops_before.values()), verify or reproducer is not None
    if verify:
        prepare_checks(debugger)
    steps = list(
        with_progress(debugger, internals(debugger).scheduler.running(keep_going=keep_going))
    )
    errors = [step for step in steps if step.status is Status.ERROR]
    _print_counts(debugger)
    if not errors:
        say(f"stopped: {debugger.stopped}")
    differences = verify_steps(debugger, reproducer) if verify else []
    if is_recorded(debugger) and not differences:
        differences = [fault.message for fault in debugger.faults()[:_FAULTS_SHOWN]]
    if report is not None:
        write_report(debugger, report)
    if trace is not None:
        embed = any(is_among(file, internals(debugger).files_read) for file in result.files) or None
        notes = debugger.save_trace(trace, embed=embed, overwrite_input=overwrite)
        say("; ".join([f"wrote {trace}", *notes]))
    findings = [*(f"{step.pass_name}: {step.reason}" for step in errors), *differences]
    for finding in findings:
        say(f"error: {finding}", problem=True)
    if findings and not keep_going:
        say("no model was written; --keep-going writes it all the same", problem=True)
        raise Exit(1)
    for note in debugger.save(output, overwrite_input=overwrite):
        say(f"note: {note}")
    say(f"wrote {output}: {counted(debugger.graph.op_count, 'node')}, from {before:,}")
    raise Exit(1 if findings else 0)


def refuse_outputs(debugger: Debugger, outputs: list[Output], overwrite: bool = False) -> None:
    from passlens.core.debugger import internals
    from passlens.core.debugger.outputs import check_outputs

    check_outputs(outputs, internals(debugger).files_read, overwrite=overwrite, leave="--overwrite")


def is_recorded(debugger: Debugger) -> bool:
    """A fault in such a graph is a finding about the program, and no reason to refuse its trace."""
    from passlens.core.debugger import internals

    return any(step.source for step in internals(debugger).history.steps)


def refuse_faults(debugger: Debugger, model: Path) -> None:
    if faults := [fault.message for fault in debugger.faults()]:
        more = [f"and {len(faults) - _FAULTS_SHOWN} more"] * (len(faults) > _FAULTS_SHOWN)
        raise ModelError(f"{model} is broken: {'; '.join(faults[:_FAULTS_SHOWN] + more)}")


def write_report(debugger: Debugger, path: Path) -> None:
    from passlens.core.formats.files import atomic_write

    try:
        with atomic_write(path) as stream:
            stream.write(json.dumps(debugger.report(), indent=1).encode())
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from error


def _print_counts(debugger: Debugger) -> None:
    from passlens.core.debugger import Status, internals

    counts = Counter(
        (step.pass_name, step.status) for step in internals(debugger).history.with_refusals()
    )
    shown = (Status.APPLIED, Status.REFUSED, Status.ERROR)
    rows: list[list[str | int]] = []
    for each in debugger.pipeline.passes:
        if each.name in debugger.pipeline.on and each.suits(debugger.graph.info.format):
            numbers = [counts[each.name, status] for status in shown]
            obstacle = "" if any(numbers) else internals(debugger).finders.obstacle(each.name)
            if obstacle or any(numbers):
                rows.append([each.name, *numbers, obstacle and f"skipped: {obstacle}"])
    if rows:
        print_table(["pass", "applied", "refused", "errors", ""], rows)
