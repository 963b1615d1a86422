"""Chooses the engine for a graph, and turns whatever goes wrong into a `Failure`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from threading import Lock
from typing import TYPE_CHECKING, Self

from passlens.core.errors import PasslensError, one_line
from passlens.core.graph import Dialect, Graph, Kind
from passlens.core.process.child import CrashError
from passlens.core.verify.engines.interpreter import Interpreter
from passlens.core.verify.engines.results import Cause, Data, Failure

if TYPE_CHECKING:
    from passlens.core.dialects.onnx.engine.engine import OnnxEngine


class Engines:
    """For one thread at a time, except that any thread may `close` it to abort a run."""

    def __init__(self, timeout: float = 60) -> None:
        self._timeout = timeout
        self._interpreter = Interpreter(timeout)
        self._onnx: OnnxEngine | None = None
        self._closed = False
        self._lock = Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def warm_up(self, dialect: Dialect) -> None:
        """Start the dialect's child process, if it always needs one, and do not wait for it."""
        if dialect is Dialect.ONNX:
            with suppress(CrashError):  # the first run reports it
                self._onnx_engine().runtime.start()

    def run(self, graph: Graph, feeds: Sequence[Mapping[int, Data]]) -> list[list[Data] | Failure]:
        """The graph's outputs for each feed, which maps input nodes to data. Never raises."""
        try:
            if failure := _gap(graph):
                return [failure] * len(feeds)
            if graph.info.format is Dialect.ONNX and graph.op_count:
                return self._onnx_engine().run(graph, feeds)
            return [self._interpreter.run(graph, feed) for feed in feeds]
        except CrashError as error:
            failure = Failure(Cause.CRASHED, str(error))
        except MemoryError:
            failure = Failure(Cause.CRASHED, "there is not enough memory")
        except Exception as error:  # the graph never reached an engine, so it is not shown wrong
            failure = Failure(Cause.UNSUPPORTED, one_line(error))
        return [failure] * len(feeds)

    def load(self, graph: Graph) -> Failure | None:
        """Why a whole ONNX model does not load, which its pieces may not show."""
        if graph.info.format is not Dialect.ONNX:
            return None
        try:
            return self._onnx_engine().load(graph)
        except CrashError as error:
            return Failure(Cause.CRASHED, str(error))
        except PasslensError as error:
            return Failure(Cause.UNSUPPORTED, str(error))

    def close(self) -> None:
        """Every later run fails."""
        with self._lock:
            self._closed = True
        self._interpreter.close()
        if self._onnx is not None:
            self._onnx.runtime.close()

    def _onnx_engine(self) -> OnnxEngine:
        from passlens.core.dialects.onnx.engine.engine import OnnxEngine

        with self._lock:
            if self._closed:
                raise CrashError("onnxruntime was stopped")
            if self._onnx is None:
                self._onnx = OnnxEngine(self._timeout)
            return self._onnx


def _gap(graph: Graph) -> Failure | None:
    for node in graph.of_kind(Kind.MISSING):
        return Failure(Cause.INVALID, f'nothing defines "{node.label}"')
    return None
