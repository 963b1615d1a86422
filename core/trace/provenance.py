"""What a recording knows of its program, to JSON and back."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from passlens.core.debugger.provenance import (
    Attempt,
    Excerpt,
    PassRun,
    Place,
    Program,
    Provenance,
    RecordedGraph,
)
from passlens.core.trace import fields as f
from passlens.core.trace.fields import Fields
from passlens.core.trace.graphs import read_id


class CodeTable:
    """Numbers the excerpts as they are met, so that a trace holds each once."""

    def __init__(self) -> None:
        self._numbers: dict[Excerpt, int] = {}

    def places(self, places: Iterable[Place]) -> list[tuple[int, int]]:
        numbers = self._numbers
        return [(numbers.setdefault(excerpt, len(numbers)), line) for excerpt, line in places]

    def spelled(self) -> list[dict[str, Any]]:
        return [
            f.present(file=each.file, function=each.function, first=each.first, lines=each.lines)
            for each in self._numbers
        ]


def read_excerpt(value: object) -> Excerpt:
    fields = Fields(value)
    file, function = fields.get("file", f.text, ""), fields.get("function", f.text, "")
    return Excerpt(file, function, fields.need("first", f.natural), fields.listed("lines", f.text))


def spell_source(source: Provenance, code: CodeTable) -> dict[str, Any]:
    stack, edits = code.places(source.stack), code.places(source.edits)
    return f.present(stack=stack, edits=edits, passes=source.passes, split=source.split)


def read_source(value: object, code: Sequence[Excerpt]) -> Provenance:
    def run(value: object) -> PassRun:
        name, number = f.items(value, 2)
        return PassRun(f.text(name), f.integer(number))

    fields = Fields(value)
    stack, edits = _places(fields, "stack", code), _places(fields, "edits", code)
    return Provenance(stack, edits, fields.listed("passes", run), fields.get("split", f.text, ""))


def spell_program(program: Program, code: CodeTable) -> dict[str, Any]:
    attempts = [
        {"position": each.position, "pass": each.pass_name}
        | f.present(
            nodes=each.nodes,
            names=each.names,
            reason=each.reason,
            stack=code.places(filter(None, [each.place])),
        )
        for each in program.attempts
    ]
    return f.present(
        command=program.command,
        failure=program.failure,
        stack=code.places(program.failure_stack),
        remarks=program.remarks,
        attempts=attempts,
        graphs=[[each.number, each.name, each.steps] for each in program.graphs],
        number=program.number if program.graphs else None,
        identity=program.identity,
    )


def read_program(value: object, code: Sequence[Excerpt], steps: int) -> Program:
    def attempt(value: object) -> Attempt:
        fields = Fields(value)
        return Attempt(
            fields.need("position", lambda position: f.integer(position, 0, steps)),
            fields.need("pass", f.text),
            fields.listed("nodes", read_id),
            fields.listed("names", f.text),
            fields.get("reason", f.text, ""),
            next(iter(_places(fields, "stack", code)), None),
        )

    def graph(value: object) -> RecordedGraph:
        number, name, count = f.items(value, 3)
        return RecordedGraph(f.integer(number, 1), f.text(name), f.natural(count))

    fields = Fields(value)
    return Program(
        fields.listed("command", f.text),
        fields.get("failure", f.text, ""),
        _places(fields, "stack", code),
        fields.listed("remarks", f.text),
        fields.listed("attempts", attempt),
        fields.listed("graphs", graph),
        fields.get("number", lambda number: f.integer(number, 1), 1),
        fields.get("identity", f.text, ""),
    )


def _places(fields: Fields, name: str, code: Sequence[Excerpt]) -> tuple[Place, ...]:
    def place(value: object) -> Place:
        excerpt, line = f.items(value, 2)
        return Place(code[f.integer(excerpt, 0, len(code) - 1)], f.natural(line))

    return fields.listed(name, place)
