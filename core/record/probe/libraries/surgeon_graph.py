"""Watches a graphsurgeon graph.

A program removes a node by disconnecting it, and leaves it to `cleanup`. So a node counts as gone
once it has no outputs, or once it has lost an input and no output of the graph depends on it.
"""

from __future__ import annotations

import operator
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..log import Log
from ..recorder import Watcher
from .onnx_items import difference, ends_item, model_item
from .surgeon_items import Encoder, header_of, names_of, values_of

_SMALL_BYTES = 1 << 16
_MOST_REREADS = 3
"""How often a larger weight is hashed again because the program had its array in hand."""
_MOST_CUT = 4
"""Of the nodes that lost an input and are still in use, older ones are taken to be meant so."""

_owners: dict[int, dict[Part, None]] = {}
_watchers: dict[int, SurgeonWatcher] = {}


class Part:
    """A node with its subgraphs, a function, or the graph's own inputs and outputs."""

    def __init__(self, watcher: SurgeonWatcher, value: Any) -> None:
        self.watcher, self.value = watcher, value
        self.items: list[int] = []
        self.held: list[Any] = []
        self.tensors: dict[str, Any] = {}
        self.reads: list[str] = []
        self.writes: list[str] = []
        self.domains: set[str] = set()
        self.intact: tuple[str, int] = "", 0
        """Its op, and how many inputs it has had as that."""

    def hold(self, objects: list[Any]) -> None:
        for each in self.held:
            if (parts := _owners.get(id(each))) is not None:
                parts.pop(self, None)
                if not parts:
                    del _owners[id(each)]
        self.held = objects
        for each in objects:
            _owners.setdefault(id(each), {})[self] = None


class SurgeonWatcher(Watcher):
    dialect = "onnx"

    def __init__(self, gs: Any, graph: Any, folder: Path) -> None:
        self.graph, self.folder, self.encoder = graph, folder, Encoder(gs)
        self.touched: dict[Part, None] = {}
        self._root = Part(self, None)
        self._members: list[Any] = []
        self._parts: dict[int, Part] = {}
        self._users: defaultdict[str, dict[Part, None]] = defaultdict(dict)
        self._readers: defaultdict[str, dict[Part, None]] = defaultdict(dict)
        self._writers: Counter[str] = Counter()
        self._domains: Counter[str] = Counter()
        self._undefined: set[str] = set()
        self._cut: dict[Part, None] = {}
        self._left_out: set[Part] = set()
        self._shown: dict[object, list[int]] = {}
        self._hashed: dict[str, tuple[Any, int]] = {}
        self._rereads: Counter[str] = Counter()
        _watchers[id(graph)] = self

    def forget_values(self, constant: Any) -> None:
        self._hashed.pop(constant.name, None)

    def may_reread(self, constant: Any) -> bool:
        self._rereads[constant.name] += 1
        size = getattr(values_of(constant), "nbytes", 0)
        return size <= _SMALL_BYTES or self._rereads[constant.name] <= _MOST_REREADS

    def changes(self, log: Log, *, whole: bool) -> tuple[list[int], list[int]]:
        if self.graph is None:
            return [], []
        touched, self.touched = self.touched, {}
        names: dict[str, None] = {}
        gone = self._list_again(touched)
        if whole:
            touched = dict.fromkeys((self._root, *self._parts.values()))
            self._hashed = {n: x for n, x in self._hashed.items() if hasattr(x[0], "load")}
        domains = set(+self._domains)
        for part in gone:
            touched.pop(part, None)
            self._unlink(part, names)
            part.hold([])
            part.items, part.tensors = [], {}
        for part in touched:
            self._look_at(part, log, names)
        for name in names:
            self._note_if_undefined(name)
        was_left_out, self._left_out = self._left_out, self._disconnected()
        for part in [part for part in self._cut if part not in self._left_out][:-_MOST_CUT]:
            del self._cut[part]
            part.intact = "", 0
        now: dict[object, list[int]] = {}
        if self._root in touched or domains != set(+self._domains):
            now[None] = [model_item(log, header_of(self.graph, +self._domains))]
        for part in (*gone, *touched, *(was_left_out ^ self._left_out)):
            now[part] = [] if part in self._left_out else part.items
            names.update(dict.fromkeys(part.tensors))
        now.update((name, self._items_of_tensor(name, log)) for name in names if name)
        before = [item for key in now for item in self._shown.pop(key, ())]
        self._shown.update((key, items) for key, items in now.items() if items)
        return difference(before, (item for items in now.values() for item in items))

    def is_abandoned(self) -> bool:
        # The count includes this reference, the root's, and that of the call.
        return self.graph is None or sys.getrefcount(self.graph) <= 3

    def close(self) -> None:
        for part in (self._root, *self._parts.values()):
            part.hold([])
            part.value, part.tensors = None, {}
        if _watchers.get(id(self.graph)) is self:
            del _watchers[id(self.graph)]
        self.graph, self._members, self._parts, self._hashed = None, [], {}, {}
        self.encoder.promised.clear()

    def _list_again(self, touched: dict[Part, None]) -> list[Part]:
        """Mark the new nodes and functions as touched, and return those that went."""
        members = [*self.encoder.nodes_of(self.graph), *getattr(self.graph, "functions", ())]
        if len(members) == len(self._members) and all(map(operator.is_, members, self._members)):
            return []
        self._members, now = members, dict(zip(map(id, members), members))
        gone = [self._parts.pop(key) for key in self._parts.keys() - now.keys()]
        for key in [key for key in now if key not in self._parts]:
            self._parts[key] = Part(self, now[key])
            touched[self._parts[key]] = None
        return gone

    def _look_at(self, part: Part, log: Log, names: dict[str, None]) -> None:
        self._unlink(part, names)
        encoder, value = self.encoder, self.graph if part is self._root else part.value
        encoder.met, encoder.domains = [value], set()
        tensors = [*value.inputs, *value.outputs]
        if part is self._root:
            part.reads, part.writes = names_of(value.outputs), names_of(value.inputs)
            part.items = [
                ends_item(log, kind, [encoder.stated(tensor) for tensor in ends])
                for kind, ends in (("input", value.inputs), ("output", value.outputs))
            ]
        elif isinstance(value, encoder.gs.Graph):
            part.items = [log.item("function", encoder.function(value).SerializeToString())]
            tensors = []
        elif value.outputs:
            proto = encoder.node(value)
            part.items = [log.item("node", proto.SerializeToString())]
            part.reads, part.writes = _reads_of(proto), list(filter(None, proto.output))
            outer = encoder.outer.intersection(part.reads[len(proto.input) :])
            constants = (each for each in encoder.met if isinstance(each, encoder.gs.Constant))
            tensors += (each for each in constants if each.name in outer)
            if part.intact[0] != proto.op_type or part.intact[1] <= len(proto.input):
                part.intact = proto.op_type, len(proto.input)
            else:
                self._cut[part] = None
        else:
            part.items, tensors = [], []
        part.tensors, part.domains = dict(zip(names_of(tensors), tensors)), encoder.domains
        part.hold(encoder.met)
        encoder.met = []
        for each in part.held:  # a graph that was built by hand and has become a subgraph
            if _watchers.get(id(each), self) is not self:
                _watchers[id(each)].close()
        self._link(part, names)

    def _link(self, part: Part, names: dict[str, None]) -> None:
        for name in part.tensors:
            self._users[name][part] = None
        for name in part.reads:
            self._readers[name][part] = None
        self._writers.update(part.writes)
        self._domains.update(part.domains)
        names.update(dict.fromkeys((*part.tensors, *part.reads)))

    def _unlink(self, part: Part, names: dict[str, None]) -> None:
        for name in part.tensors:
            self._users[name].pop(part, None)
        for name in part.reads:
            self._readers[name].pop(part, None)
        self._writers.subtract(part.writes)
        self._domains.subtract(part.domains)
        self._cut.pop(part, None)
        names.update(dict.fromkeys((*part.tensors, *part.reads)))
        part.reads, part.writes = [], []

    def _note_if_undefined(self, name: str) -> None:
        is_read = name and self._readers[name]
        if is_read and not self._writers[name] and self._constant(name, ()) is None:
            self._undefined.add(name)
        else:
            self._undefined.discard(name)

    def _constant(self, name: str, without: Iterable[Part]) -> Any:
        """Of several with one name it is the newest, which is the likeliest to stay."""
        tensors = (part.tensors[name] for part in self._users[name] if part not in without)
        constants = [each for each in tensors if isinstance(each, self.encoder.gs.Constant)]
        return constants[-1] if constants else None

    def _disconnected(self) -> set[Part]:
        """The nodes that have lost an input and lead to no output, with all that they lead to."""
        dead: set[Part] = set()
        live = {self._root}
        starved = (part for name in self._undefined for part in self._readers[name])
        for start in (*self._cut, *starved) if self._root.reads else ():
            came_from: dict[Part, Part | None] = {start: None}
            waiting = [start]
            while waiting and waiting[-1] not in live:
                part = waiting.pop()
                for reader in (each for name in part.writes for each in self._readers[name]):
                    if reader not in came_from and reader not in dead:
                        came_from[reader] = part
                        waiting.append(reader)
            if not waiting:
                dead.update(came_from)
            on_path = waiting[-1] if waiting else None
            while on_path is not None:
                live.add(on_path)
                on_path = came_from[on_path]
        return dead

    def _items_of_tensor(self, name: str, log: Log) -> list[int]:
        if (constant := self._constant(name, self._left_out)) is not None:
            values = values_of(constant)
            if name not in self._hashed or self._hashed[name][0] is not values:
                self._hashed[name] = values, self.encoder.weight_item(log, constant, self.folder)
            return [self._hashed[name][1]]
        self._hashed.pop(name, None)
        user = next((part for part in self._users[name] if name in part.writes), None)
        if user is None or name in self._root.tensors or user.tensors[name].dtype is None:
            return []
        stated, self.encoder.met = self.encoder.stated(user.tensors[name]), []
        return [log.item("type", stated.SerializeToString())]


def watcher_of(graph: object) -> SurgeonWatcher | None:
    return _watchers.get(id(graph))


def parts_with(key: int) -> list[Part]:
    """The parts that can change through the node, tensor or graph with this id."""
    return list(_owners.get(key, ()))


def _reads_of(node: Any) -> list[str]:
    """Its inputs, and what its subgraphs take from outside."""
    reads = list(node.input)
    for body in (each.g for each in node.attribute if each.HasField("g")):
        own = {each.name for each in (*body.input, *body.initializer)}
        own.update(name for inner in body.node for name in inner.output)
        read = [*(name for inner in body.node for name in _reads_of(inner))]
        reads += (name for name in (*read, *(o.name for o in body.output)) if name not in own)
    return reads
