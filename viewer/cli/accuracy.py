"""`passlens accuracy BEFORE AFTER`"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from passlens.core.errors import UsageError
from passlens.core.wording import counted
from passlens.viewer.cli.curing import CureOptions
from passlens.viewer.cli.options import (
    DimOption,
    ModelOptions,
    NoBrowserOption,
    PortOption,
    PythonOption,
)
from passlens.viewer.cli.terminal import counting, print_json, print_table, say

if TYPE_CHECKING:
    from passlens.core.accuracy.accuracy import Accuracy
    from passlens.core.accuracy.report import Report

_NAMES_SHOWN = 10


def accuracy(
    before: Annotated[Path, Argument(help="The original model.")],
    after: Annotated[Path, Argument(help="Its quantised, float16 or converted form.")],
    feeds: Annotated[
        Path | None, Option(metavar="F.npz|FOLDER", help="Real inputs: one batch, or a folder.")
    ] = None,
    top: Annotated[int, Option(min=1, metavar="N", help="How many nodes to list.")] = 10,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with every node.")] = False,
    keep: Annotated[
        list[str] | None, Option(metavar="A,B", help="Keep these nodes or scopes in float.")
    ] = None,
    with_readers: Annotated[
        bool, Option("--with-readers", help="Keep their quantised readers in float too.")
    ] = False,
    target: Annotated[
        float | None, Option(metavar="DB", help="Search for nodes to keep, to reach this ratio.")
    ] = None,
    most: Annotated[
        int | None, Option(min=1, metavar="N", help="The most nodes that the search may keep.")
    ] = None,
    trials: Annotated[
        int | None, Option(min=1, metavar="N", help="The most sets that the search may try.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="OUT", help="Write the cured model.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Allow OUT to be an input.")] = False,
    outputs: Annotated[
        list[str] | None, Option(metavar="A:0,B", help="The tensors to keep.")
    ] = None,
    input: Annotated[
        list[str] | None, Option(metavar="NAME=1x3x224x224", help="Fix an input's shape.")
    ] = None,
    dim: DimOption = None,
    python: PythonOption = None,
    show: Annotated[bool, Option("--open", help="Open the page instead of printing.")] = False,
    port: PortOption = None,
    no_browser: NoBrowserOption = False,
) -> None:
    """Find the nodes at which a quantised or float16 model loses accuracy."""
    options = ModelOptions(outputs=outputs, input=input, dim=dim, feeds=feeds, python=python)
    if show and as_json:
        raise UsageError("give --open or --json, not both")
    if show and output:
        raise UsageError("--open writes no model; save it from the page, or leave out --open")
    curing = CureOptions(keep or [], with_readers, target, most, trials, output, overwrite)
    with options.load_accuracy(before, after) as found:
        cured = curing.cure(found)
        if show:
            from passlens.viewer.server.server import serve

            serve(found.debugger, host=None, port=port, open_browser=not no_browser)
            return
        report = _measured(found)
        written = curing.save(found)
    for warning in report.warnings:
        say(f"warning: {warning}", problem=True)
    if as_json:
        print_json(report.as_json() | ({"cure": cured.as_json()} if cured else {}), indent=1)
    else:
        _describe(report, top)
        if cured:
            cured.describe()
    for line in written:
        say(line, problem=as_json)
    raise Exit(1 if report.first_overflow or (cured and cured.shortfall) else 0)


def _measured(found: Accuracy) -> Report:
    with counting("measuring", lambda: 100) as advance:
        return found.measure(lambda done, total: advance(100 * done // total))


def _describe(report: Report, top: int) -> None:
    from passlens.core.accuracy.report import db_text

    rows = [
        (
            node.name,
            node.op,
            "overflow" if node.overflow else db_text(node.local_db),
            db_text(node.total_db),
            f"{node.clipped:.1%}" if node.clipped else "",
            node.cause,
        )
        for node in report.ranked[:top]
    ]
    if rows:
        print_table(["Node", "Op", "Local dB", "Total dB", "Clipped", "Likely cause"], rows)
    measured = sum(node.local_db is not None for node in report.nodes)
    batches = counted(report.batches, "batch", "batches")
    say(f"{len(report.ranked):,} of {measured:,} measured nodes add noise, on {batches}")
    for output in report.outputs[:_NAMES_SHOWN]:
        say(f"output {output.name}: {output}")
    if hidden := report.outputs[_NAMES_SHOWN:]:
        say(f"and {counted(len(hidden), 'more output')}")
    if report.first_overflow:
        say(f"first overflow: {report.first_overflow.name}")
    _list("not paired in the first model", report.unpaired)
    _list("not paired in the second model", report.unpaired_after)


def _list(what: str, names: Sequence[str]) -> None:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if names[_NAMES_SHOWN:] else ""
    if names:
        say(f"{what}: {', '.join(names[:_NAMES_SHOWN])}{more}")
