"""Chooses the engine for a graph, and turns whatever goes wrong into a `Failure`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Self

from passlens.core.dialects import definition_of
from passlens.core.errors import PasslensError, reason_of
from passlens.core.graph import Dialect, Graph, Kind
from passlens.core.process.child import CrashError
from passlens.core.verify.engines.interpreter import Interpreter
from passlens.core.verify.engines.results import Cause, Data, Failure

if TYPE_CHECKING:
    from passlens.core.dialects.runtime import Engine


_UNFIT = "the nodes cannot be handed to a runtime, as when an attribute is damaged"


class Engines:
    """For one thread at a time, except that any thread may `close` it to abort a run."""

    def __init__(self, timeout: float = 60, python: Path | None = None) -> None:
        self._timeout, self._python = timeout, python
        self._interpreter = Interpreter(timeout, self._engine_of)
        self._engines: dict[Dialect, Engine] = {}
        self._closed = False
        self._lock = Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def warm_up(self, dialect: Dialect) -> None:
        """Start the dialect's child process, if it always needs one, and do not wait for it."""
        with suppress(CrashError):  # the first run reports it
            self._engine_of(dialect).start()

    def run(self, graph: Graph, feeds: Sequence[Mapping[int, Data]]) -> list[list[Data] | Failure]:
        """The graph's outputs for each feed, which maps input nodes to data. Never raises."""
        try:
            if failure := _gap(graph):
                return [failure] * len(feeds)
            dialect = graph.info.format
            is_pure = graph.op_count and all(node.dialect == dialect for node in graph)
            if is_pure and (rows := self._engine_of(dialect).run(graph, feeds)) is not None:
                return rows
            return [self._interpreter.run(graph, feed) for feed in feeds]
        except CrashError as error:
            failure = Failure(Cause.CRASHED, str(error))
        except MemoryError:
            failure = Failure(Cause.CRASHED, "there is not enough memory")
        except Exception as error:  # the graph never reached an engine, so it is not shown wrong
            failure = Failure(Cause.UNSUPPORTED, reason_of(error, _UNFIT))
        return [failure] * len(feeds)

    def load(self, graph: Graph) -> Failure | None:
        """Why a whole model does not load, which its pieces may not show."""
        try:
            return self._engine_of(graph.info.format).load(graph)
        except CrashError as error:
            return Failure(Cause.CRASHED, str(error))
        except PasslensError as error:
            return Failure(Cause.UNSUPPORTED, str(error))

    def close(self) -> None:
        """Every later run fails."""
        with self._lock:
            self._closed = True
        self._interpreter.close()
        for engine in self._engines.values():
            engine.close()

    def _engine_of(self, dialect: Dialect) -> Engine:
        runtime = definition_of(dialect).runtime
        with self._lock:
            if self._closed:
                raise CrashError("the run was stopped")
            if dialect not in self._engines:
                self._engines[dialect] = runtime.engine(self._timeout, self._python)
            return self._engines[dialect]


def _gap(graph: Graph) -> Failure | None:
    for node in graph.of_kind(Kind.MISSING):
        return Failure(Cause.INVALID, f'nothing defines "{node.label}"')
    return None
