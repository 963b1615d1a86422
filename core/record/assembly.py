"""Turns a process's log into a history for each graph that it changed.

One model passes through many objects: it is copied, converted, and handed to native code. Each
object carries on the history of the one that it came from, unless that has since moved on.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from passlens.core.debugger.provenance import PassRun, Provenance
from passlens.core.dialects import definition_of
from passlens.core.dialects.recorded import ItemReader
from passlens.core.errors import PasslensError
from passlens.core.record.events import Birth, Edit, Item, Miss, ProcessLog
from passlens.core.record.gathering import gathered
from passlens.core.record.grouping import Group, Grouping, function_name
from passlens.core.record.history import GraphHistory, fingerprint_of

_BATCH = "the program made these changes in one go"
_UNSEEN = "no hook saw these changes, which were made by the time of this line"
_SPLIT_BECAUSE = {
    "new file": "another process, or native code, wrote this file",
    "bytes": "native code made these changes",
    "native": "native code made these changes",
    "rebuilt": "the program built the graph anew",
    "built": "the program built the model anew",
}


@dataclass(eq=False)
class _Object:
    """A graph object of the program. It has a history once it, or one made from it, changes."""

    dialect: str
    items: Counter[Item]
    name: str = ""
    call: Item | None = None
    history: GraphHistory | None = None
    version: int = 0
    was_converted: bool = False
    is_internal: bool = False
    group: Group | None = None
    pending: list[Edit] = field(default_factory=list)


class Assembly:
    def __init__(self, log: ProcessLog) -> None:
        self.histories: list[GraphHistory] = []
        self.notes = list(log.notes)
        self._objects: dict[int, _Object] = {}
        self._latest: dict[_Object, None] = {}
        self._states: set[int] = set()
        self._holders: dict[GraphHistory, _Object] = {}
        self._calls = _shared_calls(log)
        dialects = {each.graph: each.dialect for each in log.events if isinstance(each, Birth)}
        self._grouping = Grouping(
            (each for each in log.events if isinstance(each, Edit)),
            lambda edits: _reader(dialects[edits[0].graph]).is_rewrite(edits),
        )
        try:
            for event in gathered(log.events, self._grouping, lambda at: _reader(dialects[at])):
                self._take(event)
            self._settle_all()
        except PasslensError as error:
            self.notes.append(f"the recording ends where the graph cannot be read: {error}")

    def _take(self, event: Birth | Edit | Miss) -> None:
        if isinstance(event, Birth):
            self._settle_all()
            self._objects[event.graph] = self._born(event)
        elif isinstance(event, Miss):
            self._settle(self._objects[event.graph])
            self._history_of(self._objects[event.graph]).note(event)
        elif _is_side_effect(event, self._objects[event.graph]):
            own = self._objects[event.graph]
            own.items = own.items + Counter(event.new) - Counter(event.gone)
            return
        else:
            own, group = self._objects[event.graph], self._grouping.group_of(event.author)
            if event.unseen or group != own.group:
                self._settle(own)
            own.group = None if event.unseen else group
            own.pending.append(event)
        self._latest.pop(self._objects[event.graph], None)
        self._latest[self._objects[event.graph]] = None

    def _settle_all(self) -> None:
        for each in self._latest:
            self._settle(each)

    def _settle(self, own: _Object) -> None:
        """Make a step of the object's pending edits."""
        if not own.pending:
            return
        edits, own.pending, history = own.pending, [], self._history_of(own)
        first, group = edits[0], own.group or self._grouping.group_of(edits[0].author)
        gone = [item for edit in edits for item in edit.gone]
        new = [item for edit in edits for item in edit.new]
        lines = tuple(dict.fromkeys(place for edit in edits for place in edit.lines))
        split = (first.why or _UNSEEN) if first.unseen else _BATCH * group.is_batch
        history.take(
            gone, new, group.name, Provenance(first.author.stack, lines, group.passes, split)
        )
        own.items, own.version = history.items, history.version
        self._states.add(history.fingerprint)

    def _history_of(self, own: _Object) -> GraphHistory:
        """The history that the object's next change belongs to."""
        history = own.history
        if history is not None and own.version == history.version:
            self._hand_over(history, own, "copy", Provenance())
        else:
            reader = _reader(own.dialect)
            if own.call is not None:
                reader.take_call(own.call)
            history = own.history = GraphHistory(reader, own.items, own.name)
            own.items, own.version, self._holders[history] = history.items, 0, own
            history.is_internal = own.is_internal
            self.histories.append(history)
        return history

    def _hand_over(
        self,
        history: GraphHistory,
        heir: _Object,
        name: str,
        by: Provenance,
        birth: Birth | None = None,
    ) -> None:
        if (holder := self._holders[history]) is heir:
            return
        holder.items = was = history.items.copy()
        gone, new = (was - heir.items).elements(), (heir.items - was).elements()
        makers, origins = (birth.makers, birth.origins) if birth else (None, None)
        history.take(gone, new, name, by, restating=False, makers=makers, origins=origins)
        heir.history, heir.items, heir.version = history, history.items, history.version
        self._holders[history] = heir

    def _born(self, birth: Birth) -> _Object:
        own = _Object(birth.dialect, Counter(birth.items), birth.name, self._calls.get(birth.graph))
        own.is_internal = birth.origin == "internal"
        parent = self._parent_of(birth, own)
        self._states.add(fingerprint_of(own.items))
        if parent is not None:
            own.name = parent.name or own.name
            parent.was_converted |= birth.origin == "converted"
            stack, passes = birth.author.stack, birth.author.passes
            where = function_name(stack[0].excerpt) if stack else birth.origin
            name = birth.author.rule or (passes[-1].name if passes else where)
            split = _SPLIT_BECAUSE.get(birth.origin, "a library converted the model")
            by = Provenance(stack, stack[:1], passes or (PassRun(name, -birth.graph),), split)
            self._hand_over(self._history_of(parent), own, name, by, birth)
        return own

    def _parent_of(self, birth: Birth, own: _Object) -> _Object | None:
        given = None if birth.parent is None else self._objects[birth.parent]
        if given is not None and birth.origin in ("copy", "converted", "native", "rebuilt"):
            return given
        if birth.origin in ("text", "file", "internal"):
            return None
        reader = _reader(birth.dialect)
        interface = reader.interface(own.items)
        recent = [each for each in reversed(self._latest) if each.dialect == birth.dialect]
        recent = [each for each in recent if not each.is_internal]
        alike = [
            e
            for e in (*filter(None, [given]), *recent[:20])
            if reader.interface(e.items) == interface
        ]
        if same := next((each for each in alike if each.items == own.items), None):
            return same
        if fingerprint_of(own.items) in self._states:  # an earlier state, loaded again to compare
            return None
        if birth.origin == "built":
            alike = [each for each in alike if _is_made_of(birth.items, each.items)]
        return next(iter(alike), None)


def _shared_calls(log: ProcessLog) -> dict[int, Item]:
    """A graph takes the inputs of those that it was made from, or that were made from it."""
    firsts: dict[int, int] = {}
    for birth in (each for each in log.events if isinstance(each, Birth)):
        firsts[birth.graph] = birth.graph if birth.parent is None else firsts[birth.parent]
    calls = {firsts[graph]: item for graph, item in reversed(log.calls.items())}
    return {graph: calls[first] for graph, first in firsts.items() if first in calls}


def _reader(dialect: str) -> ItemReader:
    return definition_of(dialect).item_reader()


def _is_side_effect(edit: Edit, own: _Object) -> bool:
    """A converted graph shares tensors with its source, and may rename them there."""
    is_left_behind = own.history is not None and own.version != own.history.version
    is_unowned = edit.unseen and not edit.author.rule and not own.pending
    return own.was_converted and is_left_behind and is_unowned


def _is_made_of(new: Sequence[Item], old: Counter[Item]) -> bool:
    """Whether a third of the nodes are taken as they were. Two tests' models may share a few."""
    nodes = [item for item in new if item.kind == "node"]
    return 3 * sum(item in old for item in nodes) >= max(len(nodes), 2)
