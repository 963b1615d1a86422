"""Opens a model with the options that every command shares."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from passlens.core.debugger.debugger import Debugger
from passlens.core.debugger.interface import layout_delta, shape_delta
from passlens.core.debugger.pipeline import Pipeline
from passlens.core.formats import read_model


def load(
    model: str | Path,
    *,
    passes: Iterable[str] | None = None,
    skip: Iterable[str] = (),
    layout: str | None = None,
    outputs: Sequence[str] = (),
    inputs: Mapping[str, Sequence[int]] | None = None,
) -> Debugger:
    """Open a model file. The options are those of the command line."""
    pipeline = Pipeline.build(only=passes, skip=skip)
    path = Path(model)
    graph = read_model(path, outputs)
    if layout is not None:
        graph.apply(layout_delta(graph, layout))
    for name, shape in (inputs or {}).items():
        graph.apply(shape_delta(graph, name, shape))
    return Debugger(graph, pipeline, path)
