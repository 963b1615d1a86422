"""From a debugger to a trace."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from passlens.core.debugger.attempts import standing_attempts
from passlens.core.debugger.internals import Internals
from passlens.core.graph import Delta, Edge, ModelInfo, Node, Tensor
from passlens.core.trace import fields as f
from passlens.core.trace.archive import DataSink, write_archive
from passlens.core.trace.exercises import spell_exercise
from passlens.core.trace.graphs import spell_graph
from passlens.core.trace.migration import format_for
from passlens.core.trace.passes import spell_pipeline
from passlens.core.trace.provenance import CodeTable, spell_program, spell_source
from passlens.core.trace.reference import spell_files
from passlens.core.trace.steps import spell_check, spell_refusal, spell_step
from passlens.core.trace.tensors import (
    TensorTable,
    spell_reference,
    spell_tensor,
)

EMBEDDED_UP_TO = 64 << 20
_ALWAYS_EMBEDDED = 1024


def starting_graph(parts: Internals) -> tuple[ModelInfo, list[Node], list[Edge]]:
    graph, since = parts.graph, parts.history.changes_between(0, parts.history.position)
    new = set(since.added_edges)
    edges = [*(edge for edge in graph.edges() if edge not in new), *since.removed_edges]
    return since.info[0] if since.info else graph.info, nodes_before(graph, since), edges


def nodes_before(now: Iterable[Node], since: Delta) -> list[Node]:
    nodes = {node.id: node for node in (*now, *since.removed, *(n for n, _ in since.changed))}
    for node in since.added:
        del nodes[node.id]
    return [nodes[node] for node in sorted(nodes)]


def save_trace(parts: Internals, path: Path, embed: bool | None) -> list[str]:
    record, history, table = parts.record, parts.history, TensorTable()
    info, nodes, edges = starting_graph(parts)
    start = spell_graph(info, nodes, edges, table)
    large = [tensor for tensor in table.tensors if _may_be_left_out(tensor)]
    if embed is None:
        embed = sum(tensor.nbytes for tensor in large) <= EMBEDDED_UP_TO
    files = [] if embed else spell_files(record.source, large, path)
    left_out = {id(tensor) for tensor in large} if files else set()
    steps, code = [], CodeTable()
    for step in history.steps:
        check, note = parts.verification.known(step), record.notes.get(step)
        source = step.source and spell_source(step.source, code)
        extras = f.present(check=check and spell_check(check), note=note, source=source)
        steps.append(spell_step(step, table) | extras)
    if program := record.program:
        program = replace(program, attempts=standing_attempts(program, history.steps))
    document = {
        "model": f.present(name=record.source.name, files=files),
        "options": _spell_options(parts, table),
        "pipeline": spell_pipeline(parts.finders.pipeline),
        "start": start,
        "steps": steps,
        "position": history.position,
        **f.present(
            program=program and spell_program(program, code),
            code=code.spelled(),
            title=record.title,
            exercise=record.exercise and spell_exercise(record.exercise),
            note=record.notes.get(None),
            refusals=[spell_refusal(*entry) for entry in history.refusals.values()],
            positions=[[node, *map(float, spot)] for node, spot in record.positions.items()],
        ),
    }

    def compose(sink: DataSink) -> dict[str, Any]:
        tensors = [
            spell_reference(tensor) if id(tensor) in left_out else spell_tensor(tensor, sink)
            for tensor in table.tensors
        ]
        return {**document, "tensors": tensors}

    added = (node for step in history.steps for node in step.delta.added)
    write_archive(path, compose, format_for([*nodes, *added]))
    notes = sorted({tensor.problem for tensor in table.tensors if tensor.problem})
    if "code" in document:
        notes.append("it holds lines of the program's source code")
    if files:
        notes.append(f"the trace refers to {files[0]['path']}, and does not open without it")
    return notes


def _may_be_left_out(tensor: Tensor) -> bool:
    is_numeric = tensor.readable and tensor.dtype != object
    return is_numeric and tensor.origin is not None and tensor.nbytes > _ALWAYS_EMBEDDED


def _spell_options(parts: Internals, table: TensorTable) -> dict[str, Any]:
    options, settings = (
        parts.record.options,
        parts.verification.settings,
    )
    feeds = settings.feeds if settings else {}
    tolerance = parts.verification.tolerance
    return f.present(
        layout=options.layout,
        opset=options.opset,
        outputs=options.outputs,
        signature=options.signature,
        inputs={
            name: [size if isinstance(size, str) else int(size) for size in shape]
            for name, shape in options.inputs.items()
        },
        rules=options.rules,
        dims=settings and {name: int(size) for name, size in settings.dims.items()},
        rtol=tolerance and tolerance.rtol,
        atol=tolerance and tolerance.atol,
        feeds={name: table.number(Tensor.of(array)) for name, array in feeds.items()},
    )
