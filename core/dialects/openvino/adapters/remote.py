"""Our end of the process that holds a file of OpenVINO's passes, and a copy of the graph."""

from __future__ import annotations

import io
import math
import sys
from pathlib import Path
from typing import Any

from passlens.core.dialects.openvino.adapters.hosted.messages import TAG, Described
from passlens.core.dialects.openvino.files.parsing import freeze
from passlens.core.dialects.openvino.files.weights import WeightsPlan
from passlens.core.dialects.openvino.files.writer import to_net
from passlens.core.errors import ModelError, PasslensError, one_line
from passlens.core.graph import Graph, Tensor
from passlens.core.process.child import Child, CrashError

_ALIGNMENT = 8


class Remote:
    """After a crash, the next question starts a new process and sends everything again."""

    _sent: Graph | None
    _revision: int
    _weights: _SentOnce

    def __init__(self, path: Path, source: bytes, python: Path | None) -> None:
        self._file = str(path), source
        self._child = Child("OpenVINO", Path(__file__).with_name("worker.py"), math.inf, python)
        self._forget()
        self.described = [Described(*each) for each in self._ask("load", *self._file)]
        self._is_loaded = True

    def ask(self, graph: Graph, *question: object) -> Any:
        if not self._is_loaded:
            self._ask("load", *self._file)
            self._is_loaded = True
        if self._sent is not graph or self._revision != graph.revision:
            self._send(graph)
        return self._ask(*question)

    def _send(self, graph: Graph) -> None:
        weights, self._sent = self._weights, None
        net = to_net(graph, None, weights, lambda node, name: f"{node.id}{TAG}{name}")
        try:
            self._ask("take", freeze(net), *weights.unsent())
        except CrashError:
            raise
        except PasslensError as error:
            raise ModelError(f"OpenVINO cannot read the model: {error}") from error
        self._sent, self._revision = graph, graph.revision

    def _ask(self, *question: object) -> Any:
        try:
            result, problem, printed, complained = self._child.ask(*question)
        except CrashError:
            self._forget()
            raise
        for text, stream in ((printed, sys.stdout), (complained, sys.stderr)):
            if text:
                print(text, end="", file=stream, flush=True)
        if problem:
            raise PasslensError(one_line(problem))
        return result

    def _forget(self) -> None:
        self._is_loaded = False
        self._sent = None
        self._revision = 0
        self._weights = _SentOnce()


class _SentOnce(WeightsPlan):
    """A .bin that only grows, so that a step sends no weights but its own."""

    def __init__(self) -> None:
        super().__init__(None)
        self._placed: dict[int, tuple[Tensor, dict[str, str]]] = {}
        self._start, self._unsent = 0, io.BytesIO()

    def place(self, tensor: Tensor) -> dict[str, str]:
        if id(tensor) not in self._placed:
            alone, plain = WeightsPlan(None), tensor
            if tensor.readable:  # its origin is in another process, and holds the whole file
                array = tensor.array
                plain = Tensor(tensor.dtype, tensor.shape, lambda: array)
            fields = alone.place(plain) | {"offset": str(self._start + self._unsent.tell())}
            alone.write(self._unsent)
            self._unsent.write(bytes(-self._unsent.tell() % _ALIGNMENT))
            self._placed[id(tensor)] = tensor, fields
        return dict(self._placed[id(tensor)][1])

    def unsent(self) -> tuple[int, bytes]:
        start, data = self._start, self._unsent.getvalue()
        self._start, self._unsent = start + len(data), io.BytesIO()
        return start, data
