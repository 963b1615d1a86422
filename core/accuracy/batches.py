"""The inputs on which accuracy is measured. Files are read one at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from passlens.core.advice import GIVE_FEEDS
from passlens.core.errors import UsageError
from passlens.core.graph import NOTHING_KNOWN, Array, Fact, Graph, Value
from passlens.core.graph.ends import model_inputs
from passlens.core.verify.samples import bind_feeds, candidates, check_dims, read_feeds

Feeds: TypeAlias = str | PathLike[str] | Mapping[str, Array] | Sequence[Mapping[str, Array]] | None
"""An .npz file, a folder of them, arrays by name, or a list of such batches."""
Batch: TypeAlias = Mapping[Value, Array]

_GENERATED = "the inputs are generated, and say little about calibration"


class Batches:
    """Values for the inputs of `graph`. Without feeds, there is one generated batch."""

    def __init__(self, graph: Graph, feeds: Feeds, dims: Mapping[str, int]) -> None:
        check_dims(graph, dims)
        self._graph, self._dims = graph, dims
        self._sources = _sources(feeds)
        self._generated: Batch | None = None
        self._lacks: list[str] = []
        if self._sources:
            self._read(self._sources[0])

    @property
    def warnings(self) -> list[str]:
        return self._lacks if self._sources else [f"{_GENERATED}; {GIVE_FEEDS}"]

    @property
    def files(self) -> list[Path]:
        return [source for source in self._sources if isinstance(source, Path)]

    def __len__(self) -> int:
        return len(self._sources) or 1

    def each(self, runs: Callable[[Batch], bool]) -> Iterator[Batch]:
        """`runs` says whether the model takes a generated batch."""
        if self._sources:
            yield from map(self._read, self._sources)
            return
        if self._generated is None:
            tries = (batch for batch in self._candidates({}) if runs(batch))
            self._generated = next(tries, None) or next(self._candidates({}))
        yield self._generated

    def _read(self, source: Path | Mapping[str, Array]) -> Batch:
        arrays = read_feeds(source) if isinstance(source, Path) else source
        try:
            bound = bind_feeds(self._graph, arrays)
        except UsageError as error:
            raise UsageError(f"{source}: {error}") if isinstance(source, Path) else error from None
        for node in model_inputs(self._graph):
            warning = f'the feeds lack "{node.label}", so it is generated'
            if node.id not in bound and node.data is None and warning not in self._lacks:
                self._lacks.append(warning)
        return next(self._candidates(bound))

    def _candidates(self, bound: Mapping[int, Array]) -> Iterator[Batch]:
        def stated(value: Value) -> Fact:
            return self._graph[value.node].outputs[0].stated or NOTHING_KNOWN

        return candidates(self._graph, stated, 0, bound, self._dims)


def _sources(feeds: Feeds) -> Sequence[Path | Mapping[str, Array]]:
    if not isinstance(feeds, str | PathLike):
        return [] if not feeds else [feeds] if isinstance(feeds, Mapping) else feeds
    path = Path(feeds)
    if not path.is_dir():
        return [path]
    if files := sorted(file for file in path.glob("*.npz") if not file.name.startswith(".")):
        return files
    raise UsageError(f"{path} holds no .npz files")
