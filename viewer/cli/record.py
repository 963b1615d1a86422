"""`passlens record -- COMMAND`"""

from __future__ import annotations

import os
import signal
from concurrent import futures
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Argument, Exit, Option

from passlens.core.errors import PasslensError, UsageError
from passlens.core.process.interpreters import checked_python
from passlens.core.record.launch import WATCHED, launch
from passlens.core.verify.tolerance import Tolerance
from passlens.core.wording import counted
from passlens.viewer.cli.options import (
    AtolOption,
    DimOption,
    FeedsOption,
    HostOption,
    ModelOptions,
    NoBrowserOption,
    PortOption,
    PrefixOption,
    PythonOption,
    RtolOption,
)
from passlens.viewer.cli.run import write_report
from passlens.viewer.cli.terminal import say


def record(
    command: Annotated[
        list[str] | None, Argument(metavar="-- COMMAND...", help="What to run.")
    ] = None,
    output: Annotated[
        Path, Option("--output", "-o", metavar="TRACE", help="Where to write the trace.")
    ] = Path("recording.passlens"),
    report: Annotated[Path | None, Option(help="Write every step to this JSON file.")] = None,
    show: Annotated[bool, Option("--open", help="Then open the page on the trace.")] = False,
    port: PortOption = None,
    host: HostOption = None,
    prefix: PrefixOption = None,
    no_browser: NoBrowserOption = False,
    python: PythonOption = None,
    feeds: FeedsOption = None,
    dim: DimOption = None,
    rtol: RtolOption = None,
    atol: AtolOption = None,
) -> None:
    """Run a program unchanged, and record each rewrite that it makes to a graph."""
    if not command:
        raise UsageError(f"give a command, as in `passlens record -- python x.py`; {WATCHED}")
    # The check imports most of passlens, which should not take memory while the program runs.
    with futures.ProcessPoolExecutor(1) as child:
        words = [*command, *([str(feeds)] if feeds else [])]
        child.submit(_refuse_outputs, output, report, words).result()
    Tolerance.of(rtol, atol)
    if python is not None:
        checked_python(python)
    with _private_folder() as folder:
        ending = launch(command, Path(folder))
        status = ending if ending >= 0 else 128 - ending
        try:
            is_saved = _save(Path(folder), command, ending, output, report)
        except PasslensError as error:
            say(f"error: {error}", problem=True)
            raise Exit(status or 2) from error
    if show and is_saved:
        from passlens.viewer.server.server import serve

        options = ModelOptions(python=python, feeds=feeds, dim=dim, rtol=rtol, atol=atol)
        debugger = options.load(output)
        serve(debugger, host=host, port=port, prefix=prefix, open_browser=not no_browser)
    raise Exit(status)


def _private_folder() -> TemporaryDirectory[str]:
    try:
        return TemporaryDirectory(prefix="passlens-", ignore_cleanup_errors=True)
    except OSError as error:
        raise UsageError(f"cannot make a temporary folder: {error.strerror}") from error


def _refuse_outputs(trace: Path, report: Path | None, words: list[str]) -> None:
    """Which files the program reads and writes is not known, so any that may be one is spared."""
    from passlens.core.debugger.outputs import Output, check_outputs
    from passlens.core.formats import all_formats
    from passlens.core.trace.archive import SUFFIX, is_trace

    outputs = [Output.trace("--output", trace), *([Output("--report", [report])] if report else [])]
    check_outputs(outputs, [])
    named = {os.path.realpath(part) for word in words for part in (word, word.partition("=")[2])}
    models = {suffix for each in all_formats() for suffix in (*each.suffixes, *each.side_suffixes)}
    for output in outputs:
        path = os.path.realpath(output.files[0])
        if path in named:
            loss = "the command names"
        elif Path(path).suffix.lower() in (*models, ".py"):
            loss = "has the name of a model or a script"
        else:
            continue
        raise UsageError(
            f"{output.name} would write {output.files[0]}, which {loss}; choose another name"
        )
    if trace.suffix != SUFFIX and trace.exists() and trace.stat().st_size and not is_trace(trace):
        raise UsageError(f"{trace} is there already, and is not a trace; choose another name")


def _failure(ending: int) -> str:
    if ending < 0:
        name = next((each.name for each in signal.Signals if each == -ending), f"signal {-ending}")
        return f"the program was ended by {name}"
    return f"the program exited with status {ending}" if ending else ""


def _save(folder: Path, command: list[str], ending: int, output: Path, report: Path | None) -> bool:
    """Whether there was anything to save."""
    from passlens.core.record.recording import NOTHING_CHANGED, read_recording
    from passlens.core.trace.siblings import numbered

    recording = read_recording(folder, command, _failure(ending))
    if not recording.debuggers:
        say(f"passlens: {'; '.join([NOTHING_CHANGED, *recording.remarks])}", problem=True)
        return False
    for remark in recording.remarks:
        say(f"passlens: {remark}", problem=True)
    if ending:
        lost = ", though its very last edits may be missing" * (0 > ending != -signal.SIGINT)
        say(f"passlens: {_failure(ending)}; the trace goes up to there{lost}", problem=True)
    said: set[str] = set()
    names = {id(debugger): name for name, debugger in recording.graphs.items()}
    for number, debugger in enumerate(recording.debuggers, start=1):
        path = numbered(output, number)
        _refuse_outputs(path, report, command)
        notes, count = debugger.save_trace(path, embed=True), len(debugger.steps)
        steps = counted(count, "step")
        which = f' of "{names[id(debugger)]}"' * (len(names) > 1)
        notes = [note for note in notes if note not in said]
        said.update(notes)
        say("; ".join([f"passlens: wrote {path}: {steps}{which}", *notes]), problem=True)
        if number == 1 and report is not None:
            write_report(debugger, report)
    return True
