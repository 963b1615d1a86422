"""Opens a model with the options that every command shares."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from passlens.core.debugger.debugger import Debugger, internals
from passlens.core.debugger.extensions import Extensions, RuleSource
from passlens.core.debugger.interface import layout_delta, shape_delta, with_stated_shapes
from passlens.core.debugger.outputs import InputFile, model_files
from passlens.core.debugger.record import LoadOptions
from passlens.core.debugger.rewrites import (
    build_pipeline,
    compile_rewrites,
    text_rules,
    with_unnamed,
)
from passlens.core.debugger.snapshots import leading_through, read_snapshots, snapshot_files
from passlens.core.dialects import definition_of
from passlens.core.editing.literals import parse_sizes
from passlens.core.errors import UsageError
from passlens.core.formats import adopt_model, parse_model, read_model, signatures_of, whole_model
from passlens.core.graph import Array, Graph
from passlens.core.process.interpreters import checked_python
from passlens.core.rule_text import parse
from passlens.core.trace.archive import is_trace
from passlens.core.verify.tolerance import Tolerance

ModelSource: TypeAlias = str | PathLike[str] | object
"""A path, or a model in memory of a type that some format adopts."""


def load(
    model: ModelSource,
    *,
    against: ModelSource | None = None,
    rules: RuleSource | Sequence[RuleSource] = (),
    rewrites: str | Sequence[str] = (),
    passes: Iterable[str] | None = None,
    skip: Iterable[str] = (),
    order: Sequence[str] = (),
    layout: str | None = None,
    opset: int | None = None,
    signature: str | None = None,
    outputs: Sequence[str] = (),
    inputs: Mapping[str, str | Sequence[int | str]] | None = None,
    feeds: str | Path | Mapping[str, Array] | None = None,
    dims: Mapping[str, int] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    trace_model: str | Path | None = None,
    python: str | Path | None = None,
) -> Debugger:
    """Open a model file, a trace or an `onnx.ModelProto`, with the command line's options.

    `rules` holds Python files, or passes, shape functions and kernels themselves, and `rewrites`
    holds rules as text. With `against`, or a folder of snapshots, the only passes are those that
    lead to the other models. Checks run in the interpreter `python`, on each runtime that it has.
    """
    tolerance = Tolerance.of(rtol, atol)
    texts = [parse(text).text for text in _names(rewrites)]
    interpreter = None if python is None else checked_python(python)
    sources = rules if isinstance(rules, list | tuple) else [rules]
    extensions = Extensions.load(sources, interpreter)  # type: ignore[arg-type]
    only = None if passes is None else _names(passes)
    files_read: list[InputFile] = []
    shapes = {
        name: tuple(parse_sizes(shape) if isinstance(shape, str) else shape)
        for name, shape in (inputs or {}).items()
    }

    def read(source: ModelSource) -> Graph:
        # A SavedModel may be compared with its frozen graph, which has no signatures.
        chosen = signature if source is model or (signature and _has_signatures(source)) else None
        graph = read_source(source, _names(outputs), trace_model, chosen)
        files_read.extend(model_files(_path_of(source), graph, other=True))
        if layout is not None:
            graph.apply(layout_delta(graph, layout))
        for name, shape in shapes.items():
            graph.apply(with_stated_shapes(graph, shape_delta(graph, name, shape)))
        return graph

    if isinstance(model, str) and (parsed := parse_model(model)) is not None:
        model = parsed
    path = _path_of(model)
    if path and against is None and is_trace(path):
        if layout or opset or outputs or inputs or signature:
            raise UsageError(f"{path} is a trace, so its layout, opset, inputs and outputs are set")
        debugger = _from_trace(path, extensions, trace_model)
        added = [debugger.add_rewrite(text) for text in texts]
        only = with_unnamed(only, [text_rules(debugger.pipeline)[name] for name in added])
        debugger.pipeline = debugger.pipeline.narrowed(only, _names(skip)).ordered(order)
        internals(debugger).verification.python = interpreter
        if tolerance:
            internals(debugger).verification.set_tolerance(tolerance)
        if feeds or dims:
            debugger.set_feeds(feeds, dims)
        return debugger
    files = snapshot_files(path) if path and against is None else []
    if against is None and not files:
        build = partial(build_pipeline, extensions, only, _names(skip), opset, interpreter)
        if texts:
            graph = read(model)
            pipeline = build(compile_rewrites(texts, graph, extensions, opset))
        else:
            pipeline = build([])  # first, so that a wrong name is told before a long read
            graph = read(model)
        if opset is not None:
            definition_of(graph.info.format).passes.check_upgradable(graph.info, opset)
    elif opset is not None:
        raise UsageError("an opset cannot be set for a diff or for snapshots")
    elif against is not None:
        graph = read(model)
        pipeline = leading_through(graph, {"diff": read(against)}, only, _names(skip))
    else:
        path, versions = files[0], read_snapshots(files, read)
        graph = versions.pop(path.stem)
        pipeline = leading_through(graph, versions, only, _names(skip))
    debugger = Debugger(graph, pipeline.ordered(order), path, extensions)
    parts = internals(debugger)
    parts.verification.python = interpreter
    parts.verification.set_tolerance(tolerance)
    own = {each.path for each in parts.files_read}
    parts.files_read += [each for each in files_read if each.path not in own]
    rule_files = tuple(file.name for file in extensions.files)
    parts.record.options = LoadOptions(
        layout, opset, (*_names(outputs),), shapes, rule_files, signature
    )
    if feeds or dims:
        debugger.set_feeds(feeds, dims)
    return debugger


def _from_trace(path: Path, extensions: Extensions, moved: str | Path | None) -> Debugger:
    from passlens.core.trace.opening import open_trace

    return open_trace(path, extensions, None if moved is None else Path(moved))


def read_source(
    model: ModelSource,
    outputs: Sequence[str] = (),
    trace_model: str | Path | None = None,
    signature: str | None = None,
) -> Graph:
    if isinstance(model, str | PathLike) and is_trace(Path(model)):
        if outputs:
            raise UsageError(f"{model} is a trace, so its outputs are set")
        return _from_trace(Path(model), Extensions(), trace_model).graph.fork()
    if isinstance(model, str | PathLike):
        return read_model(Path(model), outputs, signature)
    if signature is not None:
        raise UsageError("only a SavedModel has a signature to choose")
    return adopt_model(model, outputs)


def _path_of(model: ModelSource) -> Path | None:
    return whole_model(Path(model)) if isinstance(model, str | PathLike) else None


def _has_signatures(model: ModelSource) -> bool:
    return (path := _path_of(model)) is not None and bool(signatures_of(path))


def _names(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
