"""The parent's hold on the process that runs some files of rules."""

from __future__ import annotations

import os
import sys
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

from passlens.core.errors import PasslensError, one_line
from passlens.core.graph import Graph, Tensor
from passlens.core.inference.call import Call, Infer, InferenceError
from passlens.core.process import tasks
from passlens.core.process.child import CrashError
from passlens.core.process.rules import launch, terminal, wire
from passlens.core.process.rules.files import RulesError
from passlens.core.process.rules.messages import Loaded, OpDescription
from passlens.core.process.rules.wire import Frame
from passlens.core.process.tasks import Task

_MOST_CRASHES = 3


class HaltedError(PasslensError):
    """The code was stopped, or has crashed too often, and so was not run."""


class Halts:
    """What is not to be run again until the user asks, each with the reason."""

    def __init__(self) -> None:
        self.reasons: dict[str, str] = {}
        self._crashes: Counter[str] = Counter()

    def note(self, what: str, reason: str, *, at_once: bool) -> None:
        self._crashes[what] += 1
        if at_once or self._crashes[what] >= _MOST_CRASHES:
            self.reasons[what] = reason

    def check(self, what: str) -> None:
        if what in self.reasons:
            raise HaltedError(self.reasons[what])

    def clear(self) -> None:
        self.reasons.clear()
        self._crashes.clear()


@dataclass(frozen=True, slots=True)
class Failure:
    """`node` is where the code had got to, or `NOWHERE`."""

    reason: str
    node: int
    stopped: bool


@dataclass(slots=True)
class Request:
    """`message` is called once the child is free, and `failed` if no answer comes.

    `key` gives the same for requests that have the same answer, so that a late one can be kept.
    """

    what: str
    message: Callable[[Connection], tuple[object, ...] | None]
    failed: Callable[[Failure], None]
    key: Callable[[], Hashable] | None = None
    graph: Graph | None = None
    place: str = ""
    shapes: Mapping[str, Infer] = field(default_factory=dict)
    lent: dict[int, Tensor] = field(default_factory=dict)
    ahead: bytes = b""
    """A message to send as soon as the reply is in, so that both processes work at once."""
    follows: bytes = b""
    """If this was sent ahead, its reply is the answer, and `message` gives None."""


class Connection:
    """One process, and what has been agreed with it."""

    def __init__(self) -> None:
        self.process = launch.start()
        self.lender = wire.Lender()
        self.has_files = False
        self.sent_ahead: Request | None = None
        self.late: dict[Hashable, tuple[int, bytes]] = {}
        self.dropped: list[int] = []
        """The replicas that nobody needs any more."""

    def exchange(self, data: bytes, request: Request) -> tuple[int, bytes]:
        process = self.process
        if data:
            wire.send(process.requests, Frame.CALL, data)
        while True:
            frame, data = wire.receive(process.replies)
            if frame == Frame.PRINT:
                terminal.show(*self.lender.loads(data, None))
            elif frame == Frame.CALL:
                wire.send(process.requests, *self._serve(data, request))
            else:
                return frame, data

    def result(self, reply: tuple[int, bytes], graph: Graph | None = None) -> Any:
        try:
            result = self.lender.loads(reply[1], graph)
        except Exception as error:
            problem = f"it gave something that only its own file knows: {one_line(error)}"
            raise PasslensError(problem) from error
        if reply[0] == Frame.FAILURE:
            raise result
        return result

    def _serve(self, data: bytes, request: Request) -> tuple[Frame, bytes]:
        try:
            match self.lender.loads(data, None):
                case "tensor", key, part:
                    result = getattr(self.lender[key], part)
                case "infer", op, Call() as call:
                    result = request.shapes[op](call)
                case _:
                    result = sys.stdin.readline()
            return Frame.RESULT, self.lender.dumps(result, request.lent)
        except Exception as error:
            kind = InferenceError if isinstance(error, InferenceError) else PasslensError
            return Frame.FAILURE, self.lender.dumps(kind(str(error)), {})


class Host:
    """Any thread may ask it. A process that has ended is replaced, and runs the same text."""

    def __init__(self, sources: Mapping[Path, bytes], python: Path | None = None) -> None:
        self.halts = Halts()
        """Of shape functions and kernels. Those of passes are kept for each graph."""
        self.retries = 0
        self.task: Task | None = None
        self.loaded: dict[Path, Loaded] = {}
        self._sources, self._python = sources, python
        self._surroundings = os.path.abspath(os.curdir), dict(os.environ), list(sys.argv)  # noqa: PTH100
        self._shape_ops: list[str] = []
        self._connection: Connection | None = None
        self._asking = Lock()

    def load(self) -> None:
        """Run the files for the first time."""
        connection = self._connection = Connection()
        task = tasks.current_task.get() or Task("")
        try:
            with task.ended_by(connection.process.kill):
                self.loaded = self._run_files(connection, task)
        except (EOFError, OSError) as error:
            connection.process.end()
            fate = "was stopped" if task.stopped else connection.process.fate
            raise RulesError(f"{task.what} {fate} while it was being imported") from error
        except BaseException:
            connection.process.end()
            raise
        things = (thing for each in self.loaded.values() for thing in each.things)
        ops = {t.op for t in things if isinstance(t, OpDescription) and not t.is_kernel}
        self._shape_ops = sorted(ops)

    def ask(self, request: Request) -> Any:
        """Raises CrashError if the child died or was stopped, once `failed` has heard of it."""
        is_patient = tasks.patience.get() is None
        known = self._connection
        if not is_patient and known and request.key and (late := known.late.get(request.key())):
            return known.result(late, request.graph)
        running = self.task
        limit = running.patience_left if running else tasks.PATIENCE_SECONDS
        if not self._asking.acquire(timeout=-1 if is_patient else limit):
            raise tasks.still_running(self.task)
        try:
            self._settle_ahead(request, is_patient)
            connection = self._connected()
            message = request.message(connection)
            data = b"" if message is None else connection.lender.dumps(message, request.lent)
            task = self.task = tasks.current_task.get() or Task(request.what)
        except BaseException:
            self._asking.release()
            raise
        if is_patient:
            return connection.result(self._finish(connection, data, request, task), request.graph)

        finish = partial(
            self._finish, connection, data, request, task, request.key and request.key()
        )
        reply = tasks.result_in_time(tasks.in_background(finish), task)
        return connection.result(reply, request.graph)

    def retry(self) -> None:
        """Let all that was stopped, or has crashed, run again."""
        self.halts.clear()
        self.retries += 1

    def rest(self) -> None:
        """End the process, unless it is at work. Another starts if there is a question again."""
        if self._asking.acquire(blocking=False):
            connection, self._connection = self._connection, None
            self._asking.release()
            if connection is not None:
                connection.process.end()

    def _settle_ahead(self, request: Request, is_patient: bool) -> None:
        """Drop a reply that nobody wants. A crash on the way to it recurs if somebody does."""
        connection = self._connection
        earlier = connection.sent_ahead if connection else None
        if not (connection and earlier) or earlier.ahead is request.follows:
            return
        process, connection.sent_ahead, self._connection = connection.process, None, None
        if is_patient and process.is_alive:
            task = Task(earlier.what, partial(self._place, process, earlier))
            with suppress(EOFError, OSError), task.ended_by(process.kill):
                connection.exchange(b"", earlier)
                self._connection = connection
                return
        process.end()

    def _connected(self) -> Connection:
        if self._connection is None or not self._connection.process.is_alive:
            self._connection = Connection()
        return self._connection

    def _run_files(self, connection: Connection, task: Task) -> dict[Path, Loaded]:
        def call(*message: object) -> Any:
            request = Request(task.what, lambda _: message, lambda _: None)
            data = connection.lender.dumps(message, request.lent)
            return connection.result(connection.exchange(data, request))

        loaded = {}
        for path, source in self._sources.items():
            task.what = path.name
            call("enter", *self._surroundings)
            loaded[path] = call("load", path, source, self._python)
        connection.has_files = True
        return loaded

    def _finish(
        self,
        connection: Connection,
        data: bytes,
        request: Request,
        task: Task,
        key: Hashable = None,
    ) -> tuple[int, bytes]:
        process = connection.process
        try:
            with task.ended_by(process.kill):
                if not connection.has_files:
                    self._run_files(connection, task)
                task.what, task.place = request.what, partial(self._place, process, request)
                reply = connection.exchange(data, request)
                connection.sent_ahead = request if request.ahead else None
                if request.ahead:
                    wire.send(process.requests, Frame.CALL, request.ahead)
            if key is not None and task.seconds > tasks.PATIENCE_SECONDS / 2:
                connection.late[key] = reply
        except (EOFError, OSError, PasslensError) as error:
            process.end()
            self._connection = None
            fate = str(error) if isinstance(error, PasslensError) else f"it {process.fate}"
            raise self._blame(process, request, task, fate) from error
        except BaseException:  # the reply that is still to come would answer the next request
            process.end()
            self._connection = None
            raise
        finally:
            self.task = None
            self._asking.release()
        return reply

    def _place(self, process: launch.Process, request: Request) -> str:
        node, number = _node_name(process, request), process.marks[launch.SHAPE_FUNCTION]
        if number == launch.NOWHERE or request.graph is None:
            return node
        return f"{node}, in {shape_function_name(self._shape_ops[number])},"

    def _blame(
        self, process: launch.Process, request: Request, task: Task, fate: str
    ) -> CrashError:
        place = _node_name(process, request)
        reason = f"it was stopped after {task.seconds:.0f} s" if task.stopped else fate
        reason += place and f" at {place}"
        node, number, _ = process.marks
        if number == launch.NOWHERE:
            request.failed(Failure(reason, node, task.stopped))
        else:
            self.halts.note(shape_function_name(self._shape_ops[number]), reason, at_once=True)
        return CrashError(reason)


def _node_name(process: launch.Process, request: Request) -> str:
    node, shape_function, inferred = process.marks
    graph, at = request.graph, node if shape_function == launch.NOWHERE else inferred
    return graph[at].label if graph is not None and at in graph else request.place


def shape_function_name(op: str) -> str:
    return f"the shape function for {op}"
