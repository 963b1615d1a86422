"""One set of engines for many debuggers, so that their number does not multiply the processes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from threading import Lock

from passlens.core.graph import Graph
from passlens.core.verify.engines.dispatch import Engines
from passlens.core.verify.engines.results import Data, Failure


class SharedEngines(Engines):
    """Any thread may use it, and runs take turns. Only its owner can end it, with `shut_down`."""

    def __init__(self, python: Path | None = None) -> None:
        super().__init__(python=python)
        self._turn = Lock()

    def run(self, graph: Graph, feeds: Sequence[Mapping[int, Data]]) -> list[list[Data] | Failure]:
        with self._turn:
            return super().run(graph, feeds)

    def close(self) -> None:
        """Others may still need it."""

    def shut_down(self) -> None:
        super().close()
