"""From a trace to a debugger."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from passlens.core.debugger.debugger import Debugger, internals
from passlens.core.debugger.extensions import Extensions
from passlens.core.debugger.history import Step
from passlens.core.debugger.provenance import Excerpt
from passlens.core.debugger.record import LoadOptions, Record, Source
from passlens.core.graph import Graph, Tensor
from passlens.core.trace import fields as f
from passlens.core.trace.archive import reading
from passlens.core.trace.exercises import read_exercise
from passlens.core.trace.fields import DamageError, Fields
from passlens.core.trace.graphs import read_graph, read_id
from passlens.core.trace.migration import FIRST_WITH_BODIES, Migration
from passlens.core.trace.passes import read_pipeline
from passlens.core.trace.provenance import read_excerpt, read_program, read_source
from passlens.core.trace.reference import ReferredModel
from passlens.core.trace.steps import read_check, read_refusal, read_step
from passlens.core.trace.tensors import TensorReader
from passlens.core.verify.tolerance import Tolerance

_FARTHEST = 1e9


def open_trace(path: Path, extensions: Extensions, moved: Path | None = None) -> Debugger:
    """`moved` is the new place of the model that the trace refers to."""
    with reading(path) as (document, data):
        model = document.need("model", Fields)
        referred = model.get("files", lambda files: ReferredModel(files, path, moved), None)
        reader = TensorReader(path, data, referred.constant if referred else None)
        tensors = list(document.need("tensors", f.each(reader)))
        graph = document.need("start", lambda start: read_graph(start, tensors))
        options = document.need("options", Fields)
        record = Record(
            referred.source if referred else Source(Path(model.get("name", f.text, "")).name),
            _read_options(options),
            document.get("title", f.text, ""),
            positions=dict(document.listed("positions", _read_position)),
        )
        record.notes.put(None, document.get("note", f.text, "") or None)
        spelled, migration = document.need("steps", f.items), None
        if document.need("format", f.natural) < FIRST_WITH_BODIES:
            migration = Migration(graph, spelled)
            migration.start()
        code = document.listed("code", read_excerpt)
        steps = read_steps(spelled, graph, tensors, record, migration, code)
        record.program = document.get("program", lambda p: read_program(p, code, len(steps)), None)
        record.exercise = document.get("exercise", lambda each: read_exercise(each, graph), None)
        opset = record.options.opset
        pipeline = document.need(
            "pipeline", lambda p: read_pipeline(p, steps, extensions, opset, graph)
        )
        position = document.need("position", lambda at: f.integer(at, 0, len(steps)))
        refusals = document.listed("refusals", lambda r: read_refusal(r, len(steps)))
        feeds = options.by_name("feeds", f.entry(tensors))
        dims = options.by_name("dims", f.natural)
        tolerance = Tolerance.of(
            *(options.get(name, _read_bound, None) for name in ("rtol", "atol"))
        )
    graph.revision = int(bool(record.options.layout or record.options.inputs))
    if referred:
        graph.files = referred.files
    debugger = Debugger(graph, pipeline, path, extensions, record)
    parts = internals(debugger)
    parts.stepper.replay(steps, position)
    parts.history.refusals = {(step.pass_name, step.anchor): (at, step) for at, step in refusals}
    if feeds or dims or tolerance:
        from passlens.core.verify.samples import Settings

        parts.verification.settings = Settings(
            {name: feed.array for name, feed in feeds.items()}, dims, tolerance=tolerance
        )
    return debugger


def _read_bound(spelled: object) -> float | None:
    if (bound := f.real(spelled)) < 0:
        raise f.DamageError("a number is out of range")
    return bound


def read_steps(
    spelled: list[object],
    graph: Graph,
    tensors: list[Tensor],
    record: Record,
    migration: Migration | None,
    code: Sequence[Excerpt] = (),
) -> list[Step]:
    """Each is tried on the graph, which ends as it began."""
    steps = []
    for number, value in enumerate(spelled, start=1):
        try:
            step, fields = read_step(value, graph, tensors, migration), Fields(value)
            if source := fields.get("source", lambda source: read_source(source, code), None):
                step = replace(step, source=source)
            record.notes.put(step, fields.get("note", f.text, "") or None)
            record.checks.put(step, fields.get("check", read_check, None))
        except DamageError as error:
            raise DamageError(f"step {number}: {error}") from None
        steps.append(step)
    for step in reversed(steps):
        graph.apply(step.delta.inverse())
    return steps


def _read_options(fields: Fields) -> LoadOptions:
    return LoadOptions(
        fields.get("layout", f.text, None),
        fields.get("opset", lambda opset: f.integer(opset, 1, 1000), None),
        fields.listed("outputs", f.text),
        fields.by_name("inputs", f.each(_read_size)),
        fields.listed("rules", f.text),
        fields.get("signature", f.text, None),
    )


def _read_size(value: object) -> int | str:
    return f.text(value) if isinstance(value, str) else f.integer(value)


def _read_position(value: object) -> tuple[int, tuple[float, float]]:
    node, x, y = f.items(value, 3)
    if max(abs(f.real(x)), abs(f.real(y))) > _FARTHEST:
        raise DamageError("a box is too far away")
    return read_id(node), (f.real(x), f.real(y))
