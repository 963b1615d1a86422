"""What the commands print. Names from a model are never read as markup or as control codes."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from typing import TYPE_CHECKING, TextIO, cast

from passlens.core.wording import counted
from passlens.viewer.cli.streams import encodable

if TYPE_CHECKING:
    from io import TextIOWrapper

    from passlens.core.debugger import Debugger, Step
    from passlens.core.errors import RuleTextError

_REDRAW_SECONDS = 0.1
_AROUND_MISTAKE = 100
_json_stream: ContextVar[TextIO | None] = ContextVar("json_stream", default=None)


def say(message: str, *, problem: bool = False) -> None:
    print(_printable(message), file=sys.stderr if problem else sys.stdout, flush=True)


def say_mistake(error: RuleTextError) -> None:
    """The line of a rule's text, carets under the mistake, and the sentence."""
    text, start = error.text.replace("\t", " ").replace("\r", " "), error.start
    before = text[:start].rpartition("\n")[2][-_AROUND_MISTAKE:]
    rest = text[start : start + _AROUND_MISTAKE].partition("\n")[0]
    indent, width = (len(_printable(part)) for part in (before, rest[: error.end - start]))
    say(f"  {before}{rest}", problem=True)
    say(f"  {' ' * indent}{'^' * max(width, 1)}", problem=True)
    say(f"error: {error}", problem=True)


@contextmanager
def json_only() -> Iterator[None]:
    """Keep standard output for `print_json`. What rules print goes to standard error."""
    token = _json_stream.set(sys.stdout)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _json_stream.reset(token)


def print_json(answer: object, indent: int | None = None) -> None:
    print(json.dumps(answer, indent=indent), file=_json_stream.get())


def print_source(source: str) -> None:
    """Python reads a file as UTF-8, whatever the encoding of the stream that wrote it."""
    if not sys.stdout.isatty():
        cast("TextIOWrapper", sys.stdout).reconfigure(encoding="utf-8")
    print(source, end="")


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str | int]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    listed = list(rows)
    for at, heading in enumerate(headings):
        numeric = any(isinstance(row[at], int) for row in listed)
        last = at == len(headings) - 1
        table.add_column(heading, justify="right" if numeric else "left", no_wrap=not last)
    for row in listed:
        table.add_row(*map(_cell, row))
    width = None if sys.stdout.isatty() else 200
    console = Console(markup=False, emoji=False, highlight=False, width=width)
    for line in console.render_lines(table, pad=False):
        print("".join(segment.text for segment in line).rstrip(), flush=True)


def with_progress(debugger: Debugger, steps: Iterator[Step]) -> Iterator[Step]:
    """Show a bar that fills once for each round of the schedule."""
    if not sys.stderr.isatty():
        yield from steps
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    from passlens.core.debugger import internals

    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    # A bar that redraws itself would wipe out what is being typed at a rule's breakpoint().
    by_itself, drawn = not internals(debugger).finders.extensions.files, 0.0
    console = Console(stderr=True, highlight=False, markup=False)
    with Progress(*columns, console=console, transient=True, auto_refresh=by_itself) as bar:
        task = bar.add_task("matching", total=len(debugger.pipeline.turns))
        for step in steps:
            text = f"round {step.cursor.round}, {step.pass_name}, {counted(step.op_count, 'node')}"
            bar.update(task, completed=step.cursor.turn, description=text)
            if not by_itself and time.monotonic() > drawn + _REDRAW_SECONDS:
                bar.refresh()
                drawn = time.monotonic()
            yield step


@contextmanager
def counting(description: str, total: Callable[[], int]) -> Iterator[Callable[[int], None]]:
    """Show a bar, and give the function that says how many are done."""
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done: bar.update(task, completed=done, total=total())


def _cell(content: str | int) -> str:
    """Escapes are put in before the columns are measured."""
    if isinstance(content, int):
        return f"{content:,}"
    return encodable(_printable(content), sys.stdout)


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
