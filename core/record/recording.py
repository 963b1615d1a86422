"""From the logs in a folder to a debugger for each graph that changed."""

from __future__ import annotations

import secrets
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from threading import Lock
from types import FunctionType, ModuleType

from passlens.core.debugger.debugger import Debugger, internals
from passlens.core.debugger.history import Cursor, Step
from passlens.core.debugger.pipeline import Pipeline
from passlens.core.debugger.provenance import Attempt, Place, Program, RecordedGraph
from passlens.core.debugger.record import Record, Source
from passlens.core.errors import UsageError
from passlens.core.record import probe
from passlens.core.record.assembly import Assembly
from passlens.core.record.events import ProcessLog
from passlens.core.record.history import GraphHistory
from passlens.core.record.launch import WATCHED
from passlens.core.trace.passes import recorded_pass

NOTHING_CHANGED = f"no graph changed; {WATCHED}"

_DEPTH, _MOST_HELD = 2, 100
_RECORDING = Lock()


@dataclass
class Recording:
    """`debuggers` has one for each graph that changed. `remarks` are about the recording itself."""

    debuggers: list[Debugger] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    graphs: dict[str, Debugger] = field(default_factory=dict)
    """The same debuggers by name, in the order in which their graphs first changed."""

    @property
    def debugger(self) -> Debugger:
        """The graph that the user's own code changed most, or else the one with the most steps."""
        if not self.debuggers:
            raise UsageError("; ".join([NOTHING_CHANGED, *self.remarks]))
        return self.debuggers[0]


@contextmanager
def record() -> Iterator[Recording]:
    """Record what the block does to graphs. The recording is filled in when the block ends."""
    recording, failure = Recording(), None
    with _alone(), TemporaryDirectory(prefix="passlens-", ignore_cleanup_errors=True) as folder:
        recorder = probe.start(folder)
        try:
            recorder.begin_block()
            caller = sys._getframe(2)  # past contextlib's own
            variables = {**caller.f_globals, **caller.f_locals}
            recorder.watch_among(_within(v for name, v in variables.items() if name[:2] != "__"))
            del caller, variables
            yield recording
        except BaseException as error:
            failure = error
            raise
        finally:
            recorder.stop(failure)
            read = read_recording(Path(folder))
            recording.debuggers, recording.remarks = read.debuggers, read.remarks
            recording.graphs = read.graphs


@contextmanager
def _alone() -> Iterator[None]:
    if not _RECORDING.acquire(blocking=False):
        raise UsageError("a recording is already under way")
    try:
        yield
    finally:
        _RECORDING.release()


def _within(values: Iterable[object]) -> list[object]:
    """The values, and what they hold, as in `models["small"]` or `self.model`."""
    found = level = {id(value): value for value in values}
    for _ in range(_DEPTH):
        level = {id(each): each for value in level.values() for each in _held_by(value)}
        found = found | level
    return list(found.values())


def _held_by(value: object) -> Iterable[object]:
    if isinstance(value, list | tuple | dict):
        return islice(value.values() if isinstance(value, dict) else value, _MOST_HELD)
    if isinstance(value, type | ModuleType | FunctionType):
        return ()
    try:
        return islice(object.__getattribute__(value, "__dict__").values(), _MOST_HELD)
    except AttributeError:
        return ()


def read_recording(folder: Path, command: Sequence[str] = (), failure: str = "") -> Recording:
    """`failure` says how the command ended, if badly."""
    recording, names = Recording(), Counter[str]()
    weights: dict[str, tuple[int, ...]] = {}
    for path in sorted(folder.glob("*.events")):
        log = ProcessLog(path)
        assembly = Assembly(log)
        recording.remarks += (note for note in assembly.notes if note not in recording.remarks)
        ending = log.failure or failure, log.failure_stack
        program = Program(tuple(command or log.argv), *ending, tuple(assembly.notes))
        name = PureWindowsPath(log.argv[0]).name if log.argv else ""
        for each in assembly.histories:
            if each.steps or each.attempts:
                title = stem = each.name or "graph"
                while title in recording.graphs:
                    names[stem] += 1
                    title = f"{stem} ({names[stem] + 1})"
                recording.graphs[title] = _debugger_of(each, program, name)
                weights[title] = not each.is_internal, *_weight(recording.graphs[title])
    titles = sorted(weights, key=weights.__getitem__, reverse=True)
    recording.debuggers = [recording.graphs[title] for title in titles]
    if len(recording.debuggers) > 1:
        _introduce(recording)
    return recording


def _introduce(recording: Recording) -> None:
    """Tell each graph of the others."""
    siblings = dict(enumerate(recording.debuggers, start=1))
    numbers = {id(each): number for number, each in siblings.items()}
    graphs = tuple(
        RecordedGraph(numbers[id(each)], name, len(each.steps))
        for name, each in recording.graphs.items()
    )
    identity = secrets.token_hex(8)
    for number, each in siblings.items():
        record = internals(each).record
        program = record.program or Program()
        record.program = replace(program, graphs=graphs, number=number, identity=identity)
        record.siblings = siblings


def _debugger_of(history: GraphHistory, program: Program, name: str) -> Debugger:
    tried: list[Step | Attempt] = [*history.steps, *history.attempts]
    names = dict.fromkeys(each.pass_name for each in tried)
    pipeline = Pipeline(tuple(map(recorded_pass, names)), frozenset(names))
    record = Record(Source(name), program=replace(program, attempts=tuple(history.attempts)))
    debugger = Debugger(history.start, pipeline, record=record)
    steps = list(_in_rounds(history.steps, pipeline))
    internals(debugger).stepper.replay(steps, len(steps))
    return debugger


def _in_rounds(steps: Sequence[Step], pipeline: Pipeline) -> Iterator[Step]:
    """A program has no schedule, so its whole run is one round."""
    for step in steps:
        yield replace(step, cursor=Cursor(1, pipeline.position(step.pass_name), step.pass_name))


def _weight(debugger: Debugger) -> tuple[int, int, int]:
    program = internals(debugger).record.program or Program()
    edits = (step.source.stack[0] for step in debugger.steps if step.source and step.source.stack)
    tries = (each.place for each in program.attempts if each.place)
    return _count_own(edits), _count_own(tries), len(debugger.steps)


def _count_own(places: Iterable[Place]) -> int:
    return sum("-packages" not in place.excerpt.file for place in places)
