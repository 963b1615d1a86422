"""The `passlens` command."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable, Sequence

import typer

from passlens.core.errors import PasslensError, RuleTextError
from passlens.viewer.cli.accuracy import accuracy
from passlens.viewer.cli.bisect import bisect
from passlens.viewer.cli.blocks import blocks
from passlens.viewer.cli.diff import diff
from passlens.viewer.cli.edit import edit, rule
from passlens.viewer.cli.export import export
from passlens.viewer.cli.find import find
from passlens.viewer.cli.grade import grade
from passlens.viewer.cli.lineage import lineage
from passlens.viewer.cli.open_page import open_page
from passlens.viewer.cli.passes import passes
from passlens.viewer.cli.record import record
from passlens.viewer.cli.run import run
from passlens.viewer.cli.signals import INTERRUPTED, unwinding_on_signals
from passlens.viewer.cli.streams import tolerant_streams
from passlens.viewer.cli.terminal import say, say_mistake
from passlens.viewer.cli.why import why

# A graph is millions of objects that stay, and by default the collector walks them again and again.
_OBJECTS_PER_COLLECTION = 200_000

_COMMANDS: dict[str, Callable[..., None]] = {
    "open": open_page,
    "run": run,
    "passes": passes,
    "find": find,
    "why": why,
    "blocks": blocks,
    "bisect": bisect,
    "diff": diff,
    "accuracy": accuracy,
    "lineage": lineage,
    "edit": edit,
    "rule": rule,
    "grade": grade,
    "export": export,
    "record": record,
}

app = typer.Typer(
    help="A visual debugger for neural-network graph rewrites. `passlens MODEL` opens the page.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _name, _command in _COMMANDS.items():
    # What follows the first word of a recorded command is that command's own.
    app.command(_name, context_settings={"allow_interspersed_args": _command is not record})(
        _command
    )


def main(arguments: Sequence[str] | None = None) -> None:
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    words = list(sys.argv[1:] if arguments is None else arguments)
    if not words or words[0] not in (*_COMMANDS, "-h", "--help"):
        words.insert(0, "open")
    with tolerant_streams() as out, unwinding_on_signals() as interruption:
        status = _perform(words)
        out.flush()
        if status == INTERRUPTED:
            status = interruption.status
        elif out.problem:
            say(f"error: cannot write to standard output: {out.problem}", problem=True)
            status = 2
    sys.exit(status)


def _perform(words: list[str]) -> int:
    try:
        return app(words, prog_name="passlens", standalone_mode=False) or 0
    except KeyboardInterrupt:  # before typer has begun to listen for it
        return INTERRUPTED
    except RuleTextError as error:
        say_mistake(error)
    except PasslensError as error:
        say(f"error: {error}", problem=True)
    except typer.TyperException as error:
        say(f"error: {error.format_message()}", problem=True)
    return 2
