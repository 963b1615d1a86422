"""`passlens grade EXERCISE --rewrite TEXT`"""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from passlens.core.errors import UsageError
from passlens.viewer.cli.options import PythonOption
from passlens.viewer.cli.terminal import json_only, print_json, say


def grade(
    exercise: Annotated[Path | None, Argument(help="A trace that holds an exercise.")] = None,
    lesson: Annotated[
        str | None, Option(metavar="NAME", help="A built-in exercise, such as first-rule.")
    ] = None,
    rewrite: Annotated[
        list[str] | None, Option(metavar="'A => B'", help="The answer, as text.")
    ] = None,
    rules: Annotated[
        list[Path] | None, Option(metavar="FILE", help="The answer, as a Python file. It is run.")
    ] = None,
    python: PythonOption = None,
    as_json: Annotated[bool, Option("--json", help="Print the grade as JSON.")] = False,
) -> None:
    """Grade an answer to an exercise. The exit status is 1 if any part fails."""
    from passlens.core.debugger import load
    from passlens.viewer.examples import lesson_named

    if (exercise is None) == (lesson is None):
        raise UsageError("give either a trace that holds an exercise or --lesson")
    if not rewrite and not rules:
        raise UsageError("give the answer with --rewrite or --rules")
    with json_only() if as_json else nullcontext():
        debugger = load(
            lesson_named(lesson).path if lesson is not None else exercise, python=python
        )
        found = debugger.grade(rewrite or (), rules=rules or ())
        if as_json:
            print_json(found.as_json())
        else:
            for part in found.parts:
                say(str(part))
    if not found.passed:
        raise Exit(1)
