"""`passlens record -- COMMAND`"""

from __future__ import annotations

import signal
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from passlens.viewer.cli.run import write_report
from passlens.viewer.cli.terminal import say

if TYPE_CHECKING:
    from passlens.core.record.recording import Recording


def record(
    command: Annotated[list[str], Argument(metavar="-- COMMAND...", help="What to run.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="TRACE", help="Where to write the trace.")
    ] = Path("recording.passlens"),
    report: Annotated[Path | None, Option(help="Write every step to this JSON file.")] = None,
) -> None:
    """Run a program unchanged, and record each rewrite that it makes to a graph."""
    from passlens.core.record.launch import launch

    with TemporaryDirectory(prefix="passlens-", ignore_cleanup_errors=True) as folder:
        reading = "passlens.core.record.recording"
        status = launch(command, Path(folder), meanwhile=lambda: import_module(reading))
        from passlens.core.record.recording import read_recording

        _save(read_recording(Path(folder), command, _failure(status)), output, report)
    raise Exit(status if status >= 0 else 128 - status)


def _failure(status: int) -> str:
    if status < 0:
        return f"the program was ended by {signal.Signals(-status).name}"
    return f"the program exited with status {status}" if status else ""


def _save(recording: Recording, output: Path, report: Path | None) -> None:
    from passlens.core.record.recording import NOTHING_CHANGED

    for remark in (
        recording.remarks if recording.debuggers else [NOTHING_CHANGED, *recording.remarks]
    ):
        say(f"passlens: {remark}", problem=True)
    for number, debugger in enumerate(recording.debuggers, start=1):
        path = output if number == 1 else output.with_stem(f"{output.stem}.{number}")
        debugger.save_trace(path, embed=True)
        say(f"passlens: wrote {path}: {len(debugger.steps):,} steps", problem=True)
    if report is not None and recording.debuggers:
        write_report(recording.debugger, report)
