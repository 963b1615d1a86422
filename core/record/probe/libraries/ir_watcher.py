"""Follows an onnx-ir model, or a bare graph, looking only at the parts that were touched."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..log import Log
from ..recorder import Watcher
from .ir_items import Names, Writer, bodies_of, graphs_in
from .onnx_items import difference

_holders: dict[int, dict[Part, None]] = {}


class Part:
    """What some items are written from, with all the objects through which it can change."""

    __slots__ = ("held", "items", "kind", "subject", "values", "watcher")

    def __init__(self, watcher: IrWatcher, kind: str, subject: Any) -> None:
        self.watcher, self.kind, self.subject = watcher, kind, subject
        self.items: list[int] = []
        self.held: list[Any] = []
        self.values: tuple[Any, ...] = ()
        """Those that it gives the main graph."""

    def hold(self, objects: Iterable[Any]) -> None:
        for each in self.held:
            holders = _holders[id(each)]
            del holders[self]
            if not holders:
                del _holders[id(each)]
        self.held = list({id(each): each for each in objects if each is not None}.values())
        for each in self.held:
            _holders.setdefault(id(each), {})[self] = None


def parts_holding(thing: object) -> list[Part]:
    return list(_holders.get(id(thing), ()))


def watcher_of(model_or_graph: object) -> IrWatcher | None:
    return next((p.watcher for p in parts_holding(model_or_graph) if p.kind == "model"), None)


class IrWatcher(Watcher):
    dialect = "onnx"

    def __init__(self, model: Any, graph: Any, folder: Path) -> None:
        """`model` is None for a bare graph."""
        self.model, self.graph, self.folder = model, graph, folder
        self.names = Names()
        self.attempts: set[object] = set()
        self._writer = Writer(self.names, folder)
        self._parts: dict[tuple[str, int], Part] = {}
        self._touched: dict[Part, None] = {}
        self._unhooked: object = None

    def touch(self, kind: str, subject: Any = None) -> None:
        """Look at this next time. It may turn out to be new to the graph, or to have left it."""
        if (key := (kind, id(subject))) not in self._parts:
            self._parts[key] = Part(self, kind, subject)
        self._touched[self._parts[key]] = None

    def touch_types(self) -> None:
        self._touched.update(
            (part, None)
            for part in self._parts.values()
            if part.kind in ("input", "output", "type")
        )

    def changes(self, log: Log, *, whole: bool) -> tuple[list[int], list[int]]:
        is_another = self.model is not None and self.model.graph is not self.graph
        if is_another:
            self.graph = self.model.graph
        if whole or is_another:
            self._touch_all()
        self._touch_unhooked()
        self._touch_renamed()
        touched, self._touched = self._touched, {}
        before = [item for part in touched for item in part.items]
        self._writer.begin(log, afresh=whole)
        for part in touched:
            if self._belongs(part):
                part.hold(self._objects_of(part))
                part.items = self._items_of(part)
            else:
                self._drop(part)
        return difference(before, (item for part in touched for item in part.items))

    def has_become_a_body(self) -> bool:
        """A graph built by hand may be meant for an If or a function, whose model follows it."""
        return self.model is None and len(parts_holding(self.graph)) > 1

    def is_abandoned(self) -> bool:
        # The counts allow for the watcher, its part, the call, and the graph's own objects.
        if self.model is not None and sys.getrefcount(self.model) > 3:
            return False
        ends = {*self.graph.inputs, *self.graph.outputs, *self.graph.initializers.values()}
        own = len(self.graph) + len(ends) + 3 + (self.model is not None)
        return sys.getrefcount(self.graph) <= own + 3

    def close(self) -> None:
        for part in list(self._parts.values()):
            self._drop(part)
        self._touched.clear()
        self.names = Names()
        self._writer = Writer(self.names, self.folder)
        self.model = self.graph = self._unhooked = None

    def _functions(self) -> list[Any]:
        return [] if self.model is None else list(self.model.functions.values())

    def _touch_all(self) -> None:
        self._touched = {}
        for kind in ("model", "input", "output"):
            self.touch(kind)
        for value in self.graph.initializers.values():
            self.touch("weight", value)
        for node in self.graph:
            self.touch("node", node)
        self._touched.update(dict.fromkeys(self._parts.values()))

    def _touch_unhooked(self) -> None:
        """Opsets and functions are in plain dictionaries, which a pass may keep hold of."""
        now = dict(self.graph.opset_imports), list(map(id, self._functions()))
        if now != self._unhooked:
            self._unhooked = now
            self.touch("model")
            known = {p.subject for p in self._parts.values() if p.kind == "function"}
            present = self._functions()
            for function in (*known.difference(present), *(f for f in present if f not in known)):
                self.touch("function", function)

    def _touch_renamed(self) -> None:
        """A value's name in the items depends on which others have the same."""
        values: list[Any] = []
        for part in list(self._touched):
            before, part.values = part.values, self._values_of(part)
            values += (*before, *part.values)
            if part.kind == "node":
                for value in (*before, *part.values):
                    self.touch("type", value)
        for value in self.names.update(values, self._defines):
            self._touched.update((p, None) for p in parts_holding(value) if p.watcher is self)

    def _defines(self, value: Any) -> bool:
        if (node := value.producer()) is not None:
            return node.graph is self.graph
        return value.graph is self.graph and (value.is_initializer() or value.is_graph_input())

    def _belongs(self, part: Part) -> bool:
        kind, subject = part.kind, part.subject
        if kind == "node":
            return subject.graph is self.graph
        if kind == "type":
            return subject.producer() is not None and self._defines(subject)
        if kind == "weight":
            return self.graph.initializers.get(subject.name) is subject
        return kind != "function" or any(each is subject for each in self._functions())

    def _values_of(self, part: Part) -> tuple[Any, ...]:
        if part.kind == "node":
            return tuple(part.subject.outputs)
        if part.kind == "input":
            return tuple(self.graph.inputs)
        return (part.subject,) if part.kind == "weight" else ()

    def _objects_of(self, part: Part) -> list[Any]:
        kind, subject = part.kind, part.subject
        if kind == "model":
            return [self.model, self.graph, self.graph.initializers]
        if kind in ("input", "output"):
            ends = getattr(self.graph, kind + "s")
            return [ends, *ends, *(value.shape for value in ends)]
        if kind == "function":
            return [subject, subject.attributes, *_objects_in(subject.graph)]
        if kind == "node":
            inner = (each for body in bodies_of(subject) for each in _objects_in(body))
            return [*_objects_at(subject), *inner]
        return [subject]

    def _items_of(self, part: Part) -> list[int]:
        kind, subject, writer = part.kind, part.subject, self._writer
        if kind == "model":
            return writer.model(self.model, self.graph)
        if kind in ("input", "output"):
            return writer.ends(kind, getattr(self.graph, kind + "s"))
        if kind == "function":
            return writer.function(subject, subject.graph)
        return {"node": writer.node, "weight": writer.weight, "type": writer.type}[kind](subject)

    def _drop(self, part: Part) -> None:
        part.hold([])
        part.items = []
        del self._parts[part.kind, id(part.subject)]
        if part.kind == "weight":
            self._writer.forget(part.subject)


def _objects_at(node: Any) -> list[Any]:
    return [node, node.attributes, *node.attributes.values(), *node.inputs, *node.outputs]


def _objects_in(body: Any) -> list[Any]:
    found: list[Any] = []
    for graph in graphs_in(body):
        found += (graph, graph.inputs, graph.outputs, graph.initializers)
        found += (*graph.inputs, *graph.outputs, *graph.initializers.values())
        found += (each for node in graph for each in _objects_at(node))
    return found
