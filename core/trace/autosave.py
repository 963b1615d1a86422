"""Unsaved work, kept in the user's state folder. Each save writes only the steps that are new.

A draft is a folder: batches of steps, and a head that lists them and is replaced last. It holds no
model, so it is tied to the model's files and to how this release numbers their nodes.
Its writer holds a lock in it, which the system releases however the process ends. No other session
touches a locked draft, and none locks a draft again once its writer has let go.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import platformdirs

from passlens.core.debugger.debugger import Debugger, internals
from passlens.core.debugger.history import Step
from passlens.core.debugger.record import Record
from passlens.core.debugger.rewrites import SavedRule, saved_rules, with_saved_rules
from passlens.core.dialects.native import weights_file
from passlens.core.dialects.registry import DialectError
from passlens.core.errors import RuleTextError
from passlens.core.formats.files import atomic_write
from passlens.core.graph import Delta, Node
from passlens.core.trace import fields as f
from passlens.core.trace.archive import FORMAT, DataSink, TraceError, reading, write_archive
from passlens.core.trace.fields import DamageError, Fields
from passlens.core.trace.migration import Migration, packed_nodes, renumbered
from passlens.core.trace.opening import read_steps
from passlens.core.trace.passes import with_stand_ins
from passlens.core.trace.saving import nodes_before
from passlens.core.trace.steps import spell_step
from passlens.core.trace.tensors import (
    TensorReader,
    TensorTable,
    spell_tensor,
    tensors_in,
)

if TYPE_CHECKING:
    from filelock import BaseFileLock

DRAFTS_KEPT = 20
_BYTES_KEPT = 2 << 30
_HASHED_UP_TO = 16 << 20
_HEAD = "head.json"
_LOCK = "lock"
_LOCKING_SECONDS = 5
_GLANCE_SECONDS = 0.02
"""A session that is only trying a lock has let go of it by then."""


def drafts_folder() -> Path:
    state = os.environ.get("PASSLENS_STATE") or platformdirs.user_state_dir("passlens")
    return Path(state, "autosave")


@dataclass(frozen=True, slots=True)
class Work:
    """A copy of the history that another thread may write."""

    steps: Sequence[Step]
    position: int
    notes: Mapping[int, str]
    title: str
    rules: Sequence[SavedRule]

    @classmethod
    def of(cls, debugger: Debugger) -> Work:
        history, title = internals(debugger).history, internals(debugger).record.title
        rules = saved_rules(debugger.pipeline)
        return cls(tuple(history.steps), history.position, debugger.notes, title, rules)


@dataclass(frozen=True, slots=True)
class Draft:
    folder: Path
    saved_at: float
    by_hand: int
    notes: int
    rules: int

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


@dataclass(slots=True)
class _Batch:
    name: str
    steps: list[Step]
    tensors_before: int


class Drafts:
    """The drafts of one model. `write` and `clear` are for one thread, and touch only our own."""

    def __init__(self, debugger: Debugger) -> None:
        self._root, self._key = drafts_folder(), _key_of(debugger)
        self._own = self._root / f"{self._key}-{secrets.token_hex(6)}"
        self._opened_with = list(debugger.graph), debugger.steps
        self._batches: list[_Batch] = []
        self._table: TensorTable | None = None
        self._lock: BaseFileLock | None = None

    def left_behind(self) -> Draft | None:
        """The latest that a session wrote which has since ended."""
        found = []
        for folder in self._root.glob(f"{self._key}-*"):
            with contextlib.suppress(OSError, ValueError, DamageError):
                head, saved_at = _head_in(folder), (folder / _HEAD).stat().st_mtime
                notes = len(head.need("notes", f.items))
                if folder != self._own and not _is_live(folder):
                    by_hand, rules = head.need("by_hand", f.natural), head.listed("rules", f.items)
                    found.append(Draft(folder, saved_at, by_hand, notes, len(rules)))
        return max(found, key=lambda draft: draft.saved_at, default=None)

    def write(self, work: Work) -> None:
        try:
            if not self._own.is_dir():
                self._root.mkdir(0o700, parents=True, exist_ok=True)
                self._own.mkdir()
                self.close()
                self._lock = _lock_in(self._own)
                self._lock.acquire(timeout=_LOCKING_SECONDS)
                self._batches, self._table = [], None
                _prune(self._root, self._own)
            self._catch_up(work.steps)
            head = {
                "format": FORMAT,
                "numbering": self._numbering,
                "batches": [[batch.name, len(batch.steps)] for batch in self._batches],
                "position": work.position,
                "by_hand": sum(step.manual for step in work.steps),
                "notes": list(work.notes.items()),
                "title": work.title,
                "rules": work.rules,
            }
            with atomic_write(self._own / _HEAD) as stream:
                stream.write(json.dumps(head).encode())
            listed = {batch.name for batch in self._batches}
            for stale in [path for path in self._own.glob("*.steps") if path.name not in listed]:
                stale.unlink()
        except OSError as error:
            raise TraceError(f"cannot write {self._own}: {error.strerror}") from error

    def clear(self) -> None:
        with contextlib.suppress(OSError):  # first, so that it is never on offer
            (self._own / _HEAD).unlink()
        self.close()
        shutil.rmtree(self._own, ignore_errors=True)

    def close(self) -> None:
        """Leave our draft for a later session."""
        if self._lock is not None:
            self._lock.release()

    def restore(self, draft: Draft, debugger: Debugger) -> None:
        """Put the draft in the place of the debugger's history. A failure changes nothing."""
        if not draft.folder.is_dir():
            raise TraceError("another session has restored or discarded that work")
        graph = debugger.graph.fork()
        graph.apply(debugger.changes_between(internals(debugger).history.position, 0))
        spelled: list[object] = []
        try:
            head = _head_in(draft.folder)
            is_packed = head.need("numbering", f.text) != self._numbering
            start = list(packed_nodes(graph)) if is_packed else self._start
            if head.need("numbering", f.text) != _numbering_of(start):
                raise DamageError("another version of passlens wrote it")
            tensors = TensorTable(tensors_in(start)).tensors
            for name, count in head.need("batches", f.each(lambda pair: f.items(pair, 2))):
                path = draft.folder / Path(f.text(name)).name
                with reading(path) as (batch, data):
                    tensors += batch.need("tensors", f.each(TensorReader(path, data)))
                    spelled += batch.need("steps", f.items)[: f.natural(count)]
            migration = None
            if is_packed:  # its new nodes took the ids that functions and bodies now have
                last, gap = start[-1].id, graph.next_id
                spelled = [renumbered(s, lambda n: n + gap * (n > last)) for s in spelled]
                migration = Migration(graph, spelled)
            elif head.get("format", f.natural, 1) == 1:
                migration = Migration(graph, spelled)
            steps = read_steps(spelled, graph, tensors, Record(), migration)
            position = head.need("position", lambda at: f.integer(at, 0, len(steps)))
            pairs = head.need("notes", f.each(lambda pair: f.items(pair, 2)))
            notes = {f.integer(number, 0, len(steps)): f.text(text) for number, text in pairs}
            title = head.need("title", f.text)
            pipeline = with_saved_rules(debugger.pipeline, head.listed("rules", _read_rule), graph)
        except (OSError, ValueError, DamageError, DialectError, RuleTextError) as error:
            raise TraceError(f"the work in {draft.folder} cannot be restored: {error}") from error
        debugger.graph.next_id = graph.next_id
        debugger.pipeline = with_stand_ins(pipeline, steps)
        internals(debugger).stepper.replay(steps, position)
        debugger.note(0, "", title=title)
        for number, text in notes.items():
            debugger.note(number, text)

    @cached_property
    def _start(self) -> list[Node]:
        nodes, steps = self._opened_with
        return nodes_before(nodes, Delta.composed(step.delta for step in steps))

    @cached_property
    def _numbering(self) -> str:
        return _numbering_of(self._start)

    def _new_table(self) -> TensorTable:
        return TensorTable(tensors_in(self._start))

    def _catch_up(self, steps: Sequence[Step]) -> None:
        table, batches = self._table or self._new_table(), self._batches
        written = sum(len(batch.steps) for batch in batches)
        while written and (written > len(steps) or batches[-1].steps[-1] is not steps[written - 1]):
            written -= 1
            batches[-1].steps.pop()
            if not batches[-1].steps:
                table.keep(batches.pop().tensors_before)
        self._table, before = table, len(table.tensors)
        if written == len(steps):
            return

        def compose(sink: DataSink) -> dict[str, Any]:
            spelled = [spell_step(step, table) for step in steps[written:]]
            tensors = [spell_tensor(tensor, sink) for tensor in table.tensors[before:]]
            return {"steps": spelled, "tensors": tensors}

        name = f"{secrets.token_hex(6)}.steps"
        try:
            write_archive(self._own / name, compose)
        except Exception:
            table.keep(before)
            raise
        batches.append(_Batch(name, list(steps[written:]), before))


def _read_rule(value: object) -> SavedRule:
    name, text, on = f.items(value, 3)
    return SavedRule(f.text(name), f.text(text), f.flag(on))


def _numbering_of(nodes: Sequence[Node]) -> str:
    return _digest([(node.id, node.op, node.label, *node.attrs) for node in nodes])


def _lock_in(folder: Path) -> BaseFileLock:
    from filelock import FileLock  # slow to import, and most sessions never need it

    return FileLock(folder / _LOCK, thread_local=False)


def _is_live(folder: Path) -> bool:
    """A draft from a release that took no locks has no such file."""
    if not (folder / _LOCK).exists():
        return False
    try:
        with _lock_in(folder).acquire(timeout=_GLANCE_SECONDS, poll_interval=_GLANCE_SECONDS / 4):
            return False
    except TimeoutError:
        return True


def _saved_at(folder: Path) -> int:
    """Trying a lock may change the date of its folder."""
    head = folder / _HEAD
    return (head if head.exists() else folder).stat().st_mtime_ns


def _head_in(folder: Path) -> Fields:
    return Fields(json.loads((folder / _HEAD).read_bytes()))


def _key_of(debugger: Debugger) -> str:
    tensors, options = list(tensors_in(debugger.graph)), internals(debugger).record.options
    if (path := internals(debugger).path) is None:
        small = (t for t in tensors if t.readable and t.nbytes <= _HASHED_UP_TO >> 4)
        model: list[object] = [debugger.graph.op_counts(), *(tensor.digest for tensor in small)]
    else:
        weights = {file for file in map(weights_file, tensors) if file} - {path}
        if path.is_dir():
            weights = set(debugger.graph.files)
        model = [_stamp(file) for file in (path, *sorted(weights))]
        model += [options.signature] if options.signature else []
    return _digest([model, options.layout, options.outputs, options.inputs])


def _stamp(file: Path) -> object:
    """A large file goes by its size and date, since hashing it would hold up the first picture."""
    try:
        status = file.stat()
        if status.st_size > _HASHED_UP_TO:
            return status.st_size, status.st_mtime_ns
        return hashlib.sha256(file.read_bytes()).digest()
    except OSError:
        return file.name


def _digest(things: object) -> str:
    return hashlib.sha256(ascii(things).encode()).hexdigest()[:24]


def _prune(root: Path, own: Path) -> None:
    with contextlib.suppress(OSError):  # another server may be pruning too
        others = [folder for folder in root.glob("*-*") if folder != own and folder.is_dir()]
        others.sort(key=_saved_at, reverse=True)
        size = 0
        for newer, folder in enumerate(others, start=1):
            size += sum(file.stat().st_size for file in folder.iterdir())
            is_surplus = newer >= DRAFTS_KEPT or (newer > 1 and size > _BYTES_KEPT)
            if is_surplus and not _is_live(folder):
                shutil.rmtree(folder, ignore_errors=True)
