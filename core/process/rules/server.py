"""The program of the child: it holds the objects of users' files, and answers the parent."""

from __future__ import annotations

import dataclasses
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import IO, Any

from passlens.core.adapters.black_box import BlackBox
from passlens.core.adapters.commands import Program
from passlens.core.advice import answer_page
from passlens.core.errors import PasslensError, one_line
from passlens.core.graph import Array, Graph, Node
from passlens.core.inference.call import Call, Infer, InferenceError, Inferred
from passlens.core.process.rules import launch, wire
from passlens.core.process.rules.files import RulesError, by_name, load_file
from passlens.core.process.rules.messages import (
    Applied,
    Loaded,
    OpDescription,
    PassDescription,
    Revisited,
    Start,
)
from passlens.core.process.rules.replica import Replica
from passlens.core.process.rules.terminal import ForwardedInput, ForwardedOutput
from passlens.core.process.rules.wire import Frame
from passlens.core.rewrite.custom_ops import Kernel, ShapeFunction
from passlens.core.rewrite.outcome import Outcome
from passlens.core.rewrite.passes import Pass
from passlens.core.rewrite.workspace import Workspace

_OBJECTS_PER_COLLECTION = 200_000  # a graph is millions of objects that stay
_ORPHAN_SECONDS = 0.5
_PLAIN_FIELDS = [
    f.name for f in dataclasses.fields(Pass) if f.name not in ("function", "condition")
]


class Server:
    """Each public method but `serve` is a request."""

    def __init__(self, requests: IO[bytes], replies: IO[bytes], marks: memoryview) -> None:
        self._requests, self._replies, self._marks = requests, replies, marks
        self._sending, self._calling = threading.Lock(), threading.RLock()
        self._wire = wire.Borrower(partial(self._call, "tensor"))
        self._things: list[Pass | ShapeFunction | Kernel] = []
        self._passes: dict[str, Pass] = {}
        self._shapes: dict[str, Infer] = {}
        self._kernels: dict[str, Kernel] = {}
        self._replicas: dict[int, Replica] = {}
        self._shared: Graph | None = None

    def serve(self) -> None:
        sys.stdout = ForwardedOutput(partial(self._print, False))
        sys.stderr = ForwardedOutput(partial(self._print, True))
        sys.stdin = ForwardedInput(partial(self._call, "read_line"))
        while True:
            _, data = wire.receive(self._requests)
            self._marks[launch.NODE], self._shared = launch.NOWHERE, None
            try:
                name, *arguments = self._wire.loads(data)
                result = getattr(self, name)(*arguments)
                reply = Frame.RESULT, self._wire.dumps(result, self._shared)
            except BaseException as error:
                kind = type(error) if type(error) in (RulesError, InferenceError) else PasslensError
                reply = Frame.FAILURE, self._wire.dumps(kind(one_line(error, 2000)))
            self._send(*reply)

    def enter(self, folder: str, environment: Mapping[str, str], argv: list[str]) -> None:
        """A process that replaces another finds things as the first one did."""
        with suppress(OSError):
            os.chdir(folder)
        os.environ.update(environment)
        sys.argv[:] = argv

    def load(self, path: Path, source: bytes, python: Path | None) -> Loaded:
        found, hosted = load_file(path, source, python)
        fresh = [t for t in {id(t): t for t in found}.values() if t not in self._things]
        self._things += fresh
        self._passes = by_name(self._things)
        shapes = {each.op: each for each in self._things if isinstance(each, ShapeFunction)}
        self._shapes = {
            op: partial(self._marked, at, shapes[op]) for at, op in enumerate(sorted(shapes))
        }
        self._kernels = {each.op: each for each in self._things if isinstance(each, Kernel)}
        files = (
            vars(m).get("__file__") for m in list(sys.modules.values()) if type(m) is ModuleType
        )
        beside = [f for f in files if isinstance(f, str) and os.path.dirname(f) == str(path.parent)]  # noqa: PTH120
        return Loaded(
            [_describe(thing) for thing in fresh], not found, [*beside, *map(str, hosted)]
        )

    def ask(
        self,
        key: int,
        start: Start | None,
        dropped: Sequence[int],
        changes: Sequence[Applied | Revisited],
        next_id: int,
        on_trial: bool,
        question: tuple[Any, ...],
    ) -> tuple[object, int]:
        """Bring a replica up to date, and put a question to it."""
        for old in dropped:
            self._replicas.pop(old, None)
        if start is not None:
            answer_page(start.is_for_page)
            space = self._workspace(start.graph, start.shapes)
            self._replicas[key] = Replica(space, self._passes, start.failed)
        replica = self._replicas[key]
        replica.follow(changes)
        graph = self._shared = replica.space.graph
        graph.next_id, replica.space.on_trial = max(graph.next_id, next_id), on_trial
        return getattr(replica, question[0])(*question[1:]), graph.next_id

    def again(self, key: int, question: tuple[Any, ...]) -> tuple[object, int]:
        """Go on as though the step that was just offered had been taken."""
        if (replica := self._replicas.get(key)) is None or not replica.take_last_offer():
            return None, 0
        return self.ask(key, None, (), (), 0, False, question)

    def infer(self, op: str, call: Call) -> Inferred:
        return self._shapes[op](call)

    def compute(self, op: str, node: Node, inputs: Sequence[Array | None]) -> list[Array]:
        return self._kernels[op](node, inputs)

    def transform(self, name: str, graph: Graph, shapes: Mapping[str, bool]) -> Graph | Outcome:
        tool = self._passes[name]
        assert isinstance(tool, BlackBox)
        return tool.run(self._workspace(graph, shapes))

    def _workspace(self, graph: Graph, shapes: Mapping[str, bool]) -> Workspace:
        custom: dict[str, Infer] = {
            op: self._shapes[op] if is_own else partial(self._call, "infer", op)
            for op, is_own in shapes.items()
        }
        return Workspace(graph, custom, self._marks[launch.NODE : launch.NODE + 1])

    def _marked(self, number: int, function: ShapeFunction, call: Call) -> Inferred:
        marks = self._marks
        marks[launch.SHAPE_NODE], marks[launch.SHAPE_FUNCTION] = call.node.id, number
        try:
            return function(call)
        finally:
            marks[launch.SHAPE_FUNCTION] = launch.NOWHERE

    def _call(self, *request: object) -> Any:
        with self._calling:  # a rule may read weights from several threads
            self._send(Frame.CALL, self._wire.dumps(request))
            frame, data = wire.receive(self._requests)
        if frame == Frame.FAILURE:
            raise self._wire.loads(data)
        return self._wire.loads(data)

    def _print(self, is_error: bool, text: str) -> None:
        self._send(Frame.PRINT, self._wire.dumps((is_error, text)))

    def _send(self, frame: Frame, data: bytes) -> None:
        with self._sending:
            wire.send(self._replies, frame, data)


def _describe(thing: Pass | ShapeFunction | Kernel) -> PassDescription | OpDescription:
    if not isinstance(thing, Pass):
        return OpDescription(thing.op, isinstance(thing, Kernel))
    transform = thing.transform if isinstance(thing, BlackBox) else None
    return PassDescription(
        {name: getattr(thing, name) for name in _PLAIN_FIELDS},
        thing.doc,
        thing.source,
        thing.source_file,
        thing.source_line,
        thing.pattern_ops,
        thing.condition is not None,
        transform is not None,
        transform if isinstance(transform, Program) else None,
    )


def _follow_parent(parent: int) -> None:
    """A rule that loops would never notice that the pipe has closed."""
    while os.getppid() == parent:
        time.sleep(_ORPHAN_SECONDS)
    os._exit(0)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    threading.Thread(target=_follow_parent, args=(os.getppid(),), daemon=True).start()
    with suppress(EOFError, OSError):
        marks = launch.open_marks(path := Path(sys.argv[1]))
        with suppress(OSError):  # on Windows that has to wait for the end
            path.unlink()
        Server(requests, replies, marks).serve()
    os._exit(0)
