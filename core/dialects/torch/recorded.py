"""Reads the items of a recorded FX graph, which the probe's `fx_items.py` describes."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np

from passlens.core.dialects.recorded import Fragment, ItemReader, Links
from passlens.core.dialects.torch.arguments import to_attribute
from passlens.core.dialects.torch.behaviour import behaviour
from passlens.core.dialects.torch.effects import control_edges
from passlens.core.dialects.torch.files.expressions import parse
from passlens.core.dialects.torch.files.values import DTYPES, SCALARS, Types, dump
from passlens.core.graph import (
    BODY,
    CONTROL,
    Array,
    Delta,
    Dialect,
    Edge,
    Fact,
    Graph,
    Kind,
    ModelInfo,
    Node,
    Output,
    Scope,
    Tensor,
    Value,
)

if TYPE_CHECKING:
    from passlens.core.record.events import Edit, Item

_DTYPES = {dtype.name: dtype for dtype in DTYPES.values()}
_OPS = {Kind.INPUT: "placeholder", Kind.CONSTANT: "get_attr", Kind.OUTPUT: "output"}
_NO_VALUES = "some weights had no plain values to record, as fake and quantised tensors have none"


class FxItems(ItemReader):
    def __init__(self) -> None:
        self._called: dict[str, Any] = {}
        self._values: dict[str, Item] = {}
        self._tensors: dict[Hashable, Tensor] = {}
        self._places: dict[Item, tuple[str, str]] = {}
        self._has_writes = False

    def take_call(self, item: Item) -> None:
        self._called = _plain(item)

    def read(self, gone: Iterable[Item], new: Iterable[Item]) -> Fragment:
        stale: list[Hashable] = []
        for item in gone:
            self._places.pop(item, None)
            if item.kind in ("input", "output"):
                stale += ((item, at) for at in range(len(_plain(item))))
            elif item.kind in ("node", "weight"):
                stale.append(item)
        draft, nodes = _Draft(lambda key: self._tensor(self._values[key])), dict[Hashable, int]()
        for item in sorted(new, key=lambda item: _RANKS.get(item.kind, 0)):
            plain = _plain(item)
            if item.kind == "after":
                self._places[item] = plain[0], plain[1]
            elif item.kind == "values":
                self._values[plain["name"]] = item
            elif item.kind == "weight":
                nodes[item] = draft.constant(plain["name"], self._tensor(item))
            elif item.kind == "node":
                nodes[item] = draft.call(plain)
            elif item.kind == "input":
                for at, end in enumerate(plain):
                    stated = end["stated"] or self._called.get(end["name"])
                    nodes[item, at] = draft.input(end["name"], stated)
            else:
                for at, end in enumerate(plain):
                    nodes[item, at] = draft.output(end)
        return Fragment(draft.graph(), nodes, stale, {})

    def with_order(self, graph: Graph, delta: Delta) -> Delta:
        changing = [*delta.removed, *delta.added, *(n for pair in delta.changed for n in pair)]
        does = [behaviour(node) for node in changing]
        self._has_writes |= any(each.writes for each in does)
        cut, made = (
            [edge for edge in edges if edge.target_port != CONTROL]
            for edges in (delta.removed_edges, delta.added_edges)
        )
        had = {e for node in delta.removed for e in graph.in_edges(node.id)}
        had |= {e for node in delta.removed for e in graph.out_edges(node.id)}
        is_due = self._has_writes or any(edge.target_port == CONTROL for edge in had)
        if is_due or any(each.ordered for each in does):
            had = set(graph.edges())
            nodes = {node.id: node for node in graph}
            nodes |= {n.id: n for n in (*delta.added, *(new for _, new in delta.changed))}
            for node in delta.removed:
                del nodes[node.id]
            old = {edge for edge in had if edge.target_port == CONTROL}
            wanted = set(control_edges(self._in_turn(nodes), [*had.difference(old, cut), *made]))
            cut += sorted(old - wanted)
            made += sorted(wanted - old)
        return replace(delta, removed_edges=tuple(cut), added_edges=tuple(made))

    def interface(self, items: Iterable[Item]) -> Hashable:
        (inputs,) = (item for item in items if item.kind == "input")
        return tuple(end["name"] for end in _plain(inputs))

    def links(self, item: Item) -> Links:
        if item.kind not in _RANKS:
            return Links()
        plain = _plain(item)
        if item.kind == "node":
            return Links([name for name, _ in plain["outputs"]], plain["reads"])
        if item.kind == "weight":
            return Links([plain["name"]])
        if item.kind == "input":
            return Links([end["name"] for end in plain])
        return Links((), [end["reads"] for end in plain if "reads" in end])

    def is_rewrite(self, edits: Sequence[Edit]) -> bool:
        gone, new = (
            Counter(_but_for_inputs(i) for items in sides for i in items if i.kind in _RANKS)
            for sides in ([edit.gone for edit in edits], [edit.new for edit in edits])
        )
        return bool(new) and gone != new

    def _in_turn(self, nodes: dict[int, Node]) -> list[Node]:
        """With the order in which the program runs them, where a new node has an old one's."""
        following = {previous: name for name, previous in self._places.values()}
        turns: dict[str, int] = {}
        name = following.get("")
        while name is not None and name not in turns:
            turns[name], name = len(turns), following.get(name)
        return [
            replace(node, order=turns.get(node.name, node.order))
            if node.kind is Kind.OP and node.scope is None
            else node
            for node in nodes.values()
        ]

    def _tensor(self, item: Item) -> Tensor:
        """Equal values are one tensor, whatever they are called, so a trace holds them once."""
        fact = _fact(_plain(item)["stated"]) or Fact()
        dtype, shape = fact.dtype, (fact.shape.static if fact.shape else None) or ()

        def load() -> Array:
            return np.ndarray(shape, dtype, item.file.read(*item.data_span))

        problem = "" if item.data_span[1] or 0 in shape else _NO_VALUES
        key = item.data_span, str(dtype), shape
        return self._tensors.setdefault(key, Tensor(dtype, shape, load, problem=problem))


_RANKS = {"input": 1, "weight": 2, "node": 3, "output": 4}


class _Draft:
    """The nodes of a fragment. Outside bodies, each tensor that is read is a missing node."""

    def __init__(self, values: Callable[[str], Tensor]) -> None:
        self._values, self._ids = values, count()
        self._nodes: list[Node] = []
        self._reads: list[tuple[Scope | None, str, int, int]] = []
        self._edges: list[Edge] = []

    def graph(self) -> Graph:
        defined: dict[tuple[Scope | None, str], Value] = {
            (node.scope, output.name): Value(node.id, port)
            for node in self._nodes
            if node.scope is not None and node.kind is not Kind.OUTPUT
            for port, output in enumerate(node.outputs)
        }
        for scope, name, reader, port in self._reads:
            if (scope, name) not in defined:
                defined[scope, name] = Value(self._add(Kind.MISSING, Output(name), scope))
            self._edges.append(Edge(*defined[scope, name], reader, port))
        return Graph(ModelInfo(Dialect.TORCH), sorted(self._nodes, key=_id), self._edges)

    def input(self, name: str, stated: Any, scope: Scope | None = None) -> int:
        return self._add(Kind.INPUT, Output(name, _fact(stated)), scope)

    def constant(self, name: str, data: Tensor, scope: Scope | None = None) -> int:
        output = Output(name, Fact.of(data.dtype, data.shape))
        return self._add(Kind.CONSTANT, output, scope, data)

    def output(self, end: Any, scope: Scope | None = None) -> int:
        name, value = end["name"], end.get("value")
        if scope is not None and (dtype := SCALARS.get(type(value).__name__)):
            self.constant(f"{name}.value", Tensor.of(np.array(value, dtype)), scope)
            end = {"reads": f"{name}.value"}
        stated = None if "reads" in end else Fact(container=b"none")
        at = self._add(Kind.OUTPUT, Output(name, stated), scope)
        if "reads" in end:
            self._reads.append((scope, end["reads"], at, 0))
        return at

    def call(self, plain: Any, scope: Scope | None = None) -> int:
        at = next(self._ids)
        self._reads += ((scope, name, at, port) for port, name in enumerate(plain["reads"]))
        for name, body in plain["bodies"].items():
            self._body(body, Scope(at, name))
        self._nodes.append(
            Node(
                at,
                plain["op"],
                Dialect.TORCH,
                plain["name"],
                attrs={name: to_attribute(value) for name, value in plain["arguments"].items()},
                outputs=tuple(Output(name, _fact(stated)) for name, stated in plain["outputs"]),
                domain=plain["domain"],
                version=plain["version"],
                scope=scope,
                order=at,
                native=dump({"metadata": plain["metadata"]}).encode(),
                isolated=bool(plain["bodies"]),
            )
        )
        return at

    def _body(self, body: Any, scope: Scope) -> None:
        for end in body["inputs"]:
            self.input(end["name"], end["stated"], scope)
        for name, key in body["weights"].items():
            self.constant(name, self._values(key), scope)
        for plain in body["nodes"]:
            self.call(plain, scope)
        for end in body["outputs"]:
            self._edges.append(Edge(self.output(end, scope), BODY, scope.owner, BODY))

    def _add(
        self, kind: Kind, output: Output, scope: Scope | None, data: Tensor | None = None
    ) -> int:
        at, about = next(self._ids), (_OPS.get(kind, "Missing"), Dialect.TORCH, output.name, kind)
        self._nodes.append(Node(at, *about, outputs=(output,), scope=scope, order=at, data=data))
        return at


def _id(node: Node) -> int:
    return node.id


def _plain(item: Item) -> Any:
    return json.loads(item.encoded)


def _fact(stated: Any) -> Fact | None:
    if stated is None:
        return None
    dtype, sizes, *value = stated
    if value:
        return Fact.of_elements(_DTYPES[dtype], (), [parse(value[0], Types({}).named)])
    shape = (size if isinstance(size, int) else parse(size, Types({}).named) for size in sizes)
    return Fact.of(_DTYPES.get(dtype), shape)


def _but_for_inputs(item: Item) -> Hashable:
    if item.kind == "output":
        return len(_plain(item))
    return dump(_plain(item) | {"reads": []}) if item.kind == "node" else item
