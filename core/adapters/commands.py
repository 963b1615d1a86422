"""Black boxes that are programs."""

from __future__ import annotations

import re
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Unpack

from passlens.core.adapters.black_box import BlackBox
from passlens.core.dialects import definition_of
from passlens.core.errors import ModelError, PasslensError, UsageError
from passlens.core.formats import (
    FactLookup,
    read_model,
    usual_suffix,
    write_model,
)
from passlens.core.graph import Graph
from passlens.core.graph.ends import model_ends
from passlens.core.process.groups import kill_group
from passlens.core.process.tasks import Task, current_task
from passlens.core.rewrite.passes import Options, Phase, pass_fields

TIMEOUT_SECONDS = 600
_MESSAGE_LINES = 3
_MESSAGE_LENGTH = 240
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_PATH_START = r"(?:[A-Za-z]:\\(?!\\)|\.\.?\\(?![\s\\])|\\\\(?=[\w?.][\w.$-]*\\\w))"
_BACKSLASHES = re.compile(
    rf"""(?P<kept>
        (?<=")(?<!\\"){_PATH_START}[^"]*     # a Windows path in quotes
      | (?<![^\s=]){_PATH_START}[^\s"']*     # or without
      | \\(?=[\w.{{-])                       # one before what never needs escaping
    ) | \\.                                  # an escape, as in a shell
    """,
    re.VERBOSE,
)


class ToolError(PasslensError):
    """A program failed to give a model."""


@dataclass(frozen=True, eq=False)
class CommandPass(BlackBox):
    @property
    def source(self) -> str:
        return str(self.transform)

    @property
    def source_file(self) -> str:
        return ""  # a failure is the program's, and has no line in any Python file


def command_pass(
    command: str | Sequence[str | Path],
    *,
    timeout: float = TIMEOUT_SECONDS,
    **options: Unpack[Options],
) -> BlackBox:
    """Make a pass from a program that reads the file `{in}` and writes `{out}`.

    Text is split into words as a shell would split it, but no shell runs, and a Windows path
    keeps its backslashes.
    """
    try:
        words = _split(command) if isinstance(command, str) else list(map(str, command))
    except ValueError as error:
        raise UsageError(f"cannot split the command {command}: {error}") from error
    line = " ".join(words)
    for field in ("{in}", "{out}"):
        if field not in line:
            raise UsageError(f'the command "{line}" has no {field}; write it as CMD {{in}} {{out}}')
    given: Options = {"name": "tool", "phase": Phase.FRONT, **options}
    fields: dict[str, Any] = pass_fields(command_pass, given)
    return CommandPass(transform=Program(tuple(words), timeout), about=f"Runs {line}", **fields)


def _split(command: str) -> list[str]:
    """The backslashes to keep pass through shlex as NUL, which no argument can hold."""
    if "\0" in command:
        raise ValueError("it holds a NUL character")
    hidden = _BACKSLASHES.sub(lambda m: m[0].replace("\\", "\0") if m["kept"] else m[0], command)
    return [word.replace("\0", "\\") for word in shlex.split(hidden)]


@dataclass(frozen=True)
class Program:
    """A command line, as the `transform` of a black box."""

    words: tuple[str, ...]
    timeout: float

    def __str__(self) -> str:
        return " ".join(self.words)

    def __call__(self, graph: Graph, facts: FactLookup | None) -> Graph:
        dialect = graph.info.format
        suffix = usual_suffix(dialect)
        ends = [] if definition_of(dialect).conventions.states_outputs else model_ends(graph)
        with TemporaryDirectory(prefix="passlens-", ignore_cleanup_errors=True) as folder:
            source, target = Path(folder, f"in{suffix}"), Path(folder, f"out{suffix}")
            write_model(graph, source, facts)
            words = [
                w.replace("{in}", str(source)).replace("{out}", str(target)) for w in self.words
            ]
            log = Path(folder, "log")
            failure = self._run(words, log) or ("" if target.exists() else "wrote no model")
            if failure:
                raise ToolError(": ".join(filter(None, [f"it {failure}", _last_words(log)])))
            try:
                return read_model(target, [end.name for end in ends])
            except PasslensError as error:
                raise ModelError(str(error).replace(str(target), "its result")) from error

    def _run(self, words: list[str], log: Path) -> str:
        """Say how it failed, if it did."""
        with log.open("wb") as output, log.with_suffix(".err").open("wb") as errors:
            try:
                process = subprocess.Popen(
                    words,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=errors,
                    start_new_session=True,
                )
            except OSError as error:
                advice = "install it, or give its full path"
                raise ToolError(f"{words[0]} cannot start: {error.strerror}; {advice}") from error
        task = current_task.get() or Task(words[0])
        try:
            with task.ended_by(partial(kill_group, process)):
                code = process.wait(self.timeout)
        except subprocess.TimeoutExpired:
            return f"did not finish in {self.timeout:g} s"
        finally:
            kill_group(process)
            process.wait()
        if task.stopped:
            return f"was stopped after {task.seconds:.0f} s"
        if code < 0:
            return f"crashed with signal {-code}"
        return f"failed with exit code {code}" if code else ""


def _last_words(log: Path) -> str:
    """The end of its errors, or else of its output, without the frames of a Python traceback."""
    texts = (file.read_text(errors="replace").strip() for file in (log.with_suffix(".err"), log))
    text = _COLOURS.sub("", next(filter(None, texts), ""))
    _, traceback, text = text.rpartition("Traceback (most recent call last):")
    lines = [line for line in text.splitlines() if line.strip()]
    if traceback:
        lines = [line for line in lines if not line.startswith(" ")][:_MESSAGE_LINES]
    message = " ".join(" ".join(lines[-_MESSAGE_LINES:]).split())
    return (
        message
        if traceback or len(message) <= _MESSAGE_LENGTH
        else f"…{message[-_MESSAGE_LENGTH:]}"
    )
